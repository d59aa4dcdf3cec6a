package cell

import (
	"testing"

	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/types"
)

func FuzzShortCutsChangeNothing(f *testing.F) {
	for _, text := range []string{
		"0", "-0.5", "127", "128", "-128", "999.99", "1000", "1.", ".5", "1.2.3", "-", "", "1.234", "999999999999999999", "9223372036854775808",
		"2024-02-29", "2023-02-29", "0000-01-01", "2024-13-01", "2024-00-10",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, of := range []types.Type{types.TinyInt, types.BigInt, types.Decimal(5, 2), types.Decimal(38, 2), types.Decimal(38, 30), types.Date} {
			field := files.CheckedField{Type: of}
			quick, general := vector.Of(of, types.Value{}), vector.Of(of, types.Value{})
			if ok := Parser(field)(quick, 0, text); ok != generalParser(field)(general, 0, text) || ok && quick.Value(0).Compare(general.Value(0)) != 0 {
				t.Errorf("%q as %s: %v, %v", text, of, quick.Value(0), general.Value(0))
			}
		}
	})
}
