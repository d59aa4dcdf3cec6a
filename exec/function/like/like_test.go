package like

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"skep/exec/vector"
	"skep/sql/types"
)

func randomText(random *rand.Rand, pieces []string, most int) (parts []string) {
	for range random.IntN(most + 1) {
		parts = append(parts, pieces[random.IntN(len(pieces))])
	}
	return parts
}

func TestAgreesWithRegularExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	rows := vector.New(types.String)
	for range 300 {
		rows.AppendValue(types.Value{Bytes: strings.Join(randomText(random, []string{"a", "a", "b", "c", "é", "%", "\n"}, 9), "")})
	}
	reversed := vector.New(types.String)
	reversed.Gather(rows, []int32{200, 100, 0})
	translate := strings.NewReplacer(`\%`, "%", "%", ".*", "_", ".")
	out := make([]int64, rows.Len)
	for range 1500 {
		pattern := strings.Join(randomText(random, []string{"a", "b", "ab", "é", "%", "%", "%", "_", `\%`}, 6), "")
		reference := regexp.MustCompile("^(?s:" + translate.Replace(pattern) + ")$")
		compiled, err := Compile(pattern, `\`)
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range []*vector.Vector{rows, reversed} {
			compiled.MatchAll(out[:v.Len], v.Spans, v.Data)
			for i := range v.Len {
				if want := reference.Match(v.Bytes(i)); (out[i] == 1) != want {
					t.Fatalf("%q LIKE %q should be %v", v.Bytes(i), pattern, want)
				}
			}
		}
	}
}

func TestIndexAgreesWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	letters := []string{"a", "b", "c"}
	for range 20000 {
		text, needle := strings.Join(randomText(random, letters, 200), ""), "a"+strings.Join(randomText(random, letters, 7), "")
		if got, want := index(text, needle), strings.Index(text, needle); got != want {
			t.Fatalf("%q in %q: got %d, want %d", needle, text, got, want)
		}
	}
}
