package stats

import (
	"strings"
	"testing"
	"unicode/utf8"

	"skep/exec/vector"
	"skep/sql/types"
)

func TestLongTextIsBoundedByShortText(t *testing.T) {
	for _, text := range []string{strings.Repeat("z", 200), "a" + strings.Repeat("é", 100)} {
		got := Of(vector.Of(types.String, types.Value{Bytes: text}, types.NullValue))
		least, most := got.Min.Bytes, got.Max.Bytes
		if !got.HasRange || got.Nulls != 1 || least > text || most < text || len(least+most) > 2*MaxBoundBytes || !utf8.ValidString(least+most) {
			t.Errorf("got %+v", got)
		}
	}
	if got := Of(vector.Of(types.Binary, types.Value{Bytes: strings.Repeat("\xff", 100)})); got.HasRange {
		t.Errorf("nothing short comes after all ones, but got %+v", got.Max)
	}
}
