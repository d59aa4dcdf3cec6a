package function

import (
	"strings"
	"testing"

	"skep/exec/internal/sample"
)

func randomJSON(source *sample.Source, depth int) string {
	one := func(of ...string) string { return of[source.IntN(len(of))] }
	kind := source.IntN(4)
	if depth == 0 || kind == 0 {
		return one("1", "0", "-0.5e+3", "12E2", "true", "false", "null", `""`, `"a"`, `"é\n\"\u00e9"`, `"\\"`)
	}
	items := make([]string, source.IntN(4))
	for i := range items {
		if items[i] = one("", " ", "\n\t") + randomJSON(source, depth-1) + one("", " "); kind > 1 {
			items[i] = one(`"a"`, `"a" `, ` "b"`, `"b"`, `"*"`, `""`, `"\u0061"`) + ":" + items[i]
		}
	}
	if kind > 1 {
		return "{" + strings.Join(items, ",") + "}"
	}
	return "[" + strings.Join(items, ",") + "]"
}

func checkScan(t *testing.T, text, written string) (found bool) {
	path, _ := compileJSONPath(written)
	raw, sure := scanJSON(text, path)
	if !sure {
		return false
	}
	got := scannedValue(raw)
	_, valid := parseJSON([]byte(text))
	if want := followPath([]byte(text), path); !valid || got.Type != want.Type || got.Str != want.Str || got.Raw != strings.TrimSpace(want.Raw) {
		t.Fatalf("%s of %q: got %+v, want %+v", written, text, got, want)
	}
	return got.Exists()
}

func TestScanningJSONAgreesWithParsing(t *testing.T) {
	const damage = "{}[]\",:\\-.e0 u\x00\t"
	source, found := sample.New(7), 0
	for try := range 60000 {
		text := randomJSON(source, 3)
		if at := source.IntN(len(text)); try%2 == 0 {
			text = text[:at] + damage[source.IntN(len(damage)):][:source.IntN(2)] + text[at+source.IntN(2):]
		}
		if checkScan(t, text, "$"+pieces(source, 3, ".a", ".b", "['a']", "[0]", "[1]", "[*]")) {
			found++
		}
	}
	if found < 5000 {
		t.Errorf("only %d scans found a value", found)
	}
}

func FuzzScanJSON(f *testing.F) {
	f.Add(`{"a": [1, {"b": "\u00e9"}], "c": -1.5e3}`, "$.a[1].b")
	f.Fuzz(func(t *testing.T, text, path string) { checkScan(t, text, path) })
}
