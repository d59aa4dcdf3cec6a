package avro

import (
	"bytes"
	"encoding/json"
	"slices"

	"skep/exec/calendar"
	"skep/exec/vector"
	"skep/sql/types"
)

// countedJulian reports whether Spark or Hive wrote a file in the Julian calendar. Their early releases say nothing of it,
// and are known by the schemas that they make up.
func countedJulian(metadata map[string]string) bool {
	if proleptic, stated := metadata["writer.proleptic"]; stated {
		return proleptic == "false"
	}
	if _, stated := metadata["org.apache.spark.version"]; stated {
		julian, _ := calendar.SparkCountedJulian(metadata)
		return julian
	}
	type field struct{ Type, Default json.RawMessage }
	var schema struct {
		Name, Namespace string
		Fields          []field
	}
	text := []byte(metadata["avro.schema"])
	if json.Unmarshal(text, &schema) != nil || bytes.Contains(text, []byte("local-timestamp")) {
		return false
	}
	unlikeHives := func(f field) bool { return !bytes.HasPrefix(f.Type, []byte(`["null",`)) || string(f.Default) != "null" }
	return schema.Name == "topLevelRecord" ||
		schema.Namespace != "" && !slices.ContainsFunc(schema.Fields, unlikeHives) && !bytes.Contains(text, []byte("-micros")) && !bytes.Contains(text, []byte(`": `))
}

// leaveJulian spares timestamps without a zone, which came after the change of calendar.
func leaveJulian(v *vector.Vector) {
	for _, child := range v.Children {
		leaveJulian(child)
	}
	convert := map[types.Kind]func(int64) int64{types.KindDate: calendar.FromJulian, types.KindTimestampTZ: calendar.TimestampFromJulian}[v.Type.Kind]
	for i := 0; convert != nil && i < v.Len; i++ {
		v.Ints[i] = convert(v.Ints[i])
	}
}
