package function

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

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

func checkScan(t *testing.T, text string, finder *jsonFinder) (found bool) {
	raw, sure := finder.find(text)
	if !sure {
		return false
	}
	got := gjson.Parse(raw)
	if bare, ok := bareJSON(raw); ok && bare != got.Str && (got.Type != gjson.Number || bare != got.Raw) {
		t.Fatalf("%s is not %q", raw, bare)
	}
	_, valid := parseJSON([]byte(text))
	if want := followPath([]byte(text), finder.path); !valid || got.Type != want.Type || got.Str != want.Str || got.Raw != strings.TrimSpace(want.Raw) {
		t.Fatalf("%+v of %q: got %+v, want %+v", finder, text, got, want)
	}
	return got.Exists()
}

func TestScanningJSONAgreesWithParsing(t *testing.T) {
	const damage = "{}[]\",:\\-.e01 u\x00\t"
	source, found, compared := sample.New(7), 0, 0
	for range 8000 {
		original := randomJSON(source, 3)
		finder := &jsonFinder{path: compileJSONPath("$" + pieces(source, 3, ".a", ".b", "['a']", "[0]", "[1]", "[*]"))}
		for try := range 12 {
			text := original
			if at := source.IntN(len(text)); try > 5 {
				text = text[:at] + damage[source.IntN(len(damage)):][:source.IntN(2)] + text[at+source.IntN(2):]
			} else if try > 3 {
				text = strings.NewReplacer("true", randomJSON(source, try-4), "12E2", randomJSON(source, 0)).Replace(text)
			}
			_, alike := finder.compare(text)
			found, compared = found+int(truth(checkScan(t, text, finder))), compared+int(truth(alike && text != original))
		}
	}
	if found < 5000 || compared < 1000 {
		t.Errorf("only %d scans found a value, and %d documents had a known shape", found, compared)
	}
}

func FuzzScanJSON(f *testing.F) {
	f.Add(`{"a": [1, {"b": "\u00e9"}], "c": -1.5e3}`, `{"a": [null, {"b": 7}], "c": ""}`, "$.a[1].b")
	f.Fuzz(func(t *testing.T, first, second, path string) {
		finder := &jsonFinder{path: compileJSONPath(path)}
		for _, text := range []string{first, first, first, first, second} {
			checkScan(t, text, finder)
		}
	})
}
