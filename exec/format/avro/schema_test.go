package avro

import "testing"

func TestTypesOfOneNameAreToldApartByNamespace(t *testing.T) {
	row, err := compiler{named: map[string]*codec{}}.compile([]byte(`{"type": "record", "name": "Id", "namespace": "shop", "fields": [
		{"name": "a", "type": {"type": "record", "name": "Price", "fields": [{"name": "n", "type": "long"}]}},
		{"name": "b", "type": {"type": "record", "name": "bank.Price", "fields": [{"name": "n", "type": {"type": "enum", "name": "Id", "symbols": ["x"]}}]}},
		{"name": "c", "type": "Price"},
		{"name": "d", "type": "bank.Id"}]}`), 0)
	const want = "struct<a:struct<n:bigint>,b:struct<n:string>,c:struct<n:bigint>,d:string>"
	if err != nil || row.typ.String() != want {
		t.Errorf("the type is %s, with the error %v", row.typ, err)
	}
}
