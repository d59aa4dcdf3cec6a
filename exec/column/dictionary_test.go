package column

import (
	"slices"
	"testing"

	"skep/exec/vector"
	"skep/sql/types"
)

func TestDictionariesOfTheSameStringsAreShared(t *testing.T) {
	share := func(words ...string) (*vector.Vector, []int32) {
		dictionary := vector.New(types.String)
		for _, word := range words {
			dictionary.AppendValue(types.Value{Bytes: word})
		}
		return Share(dictionary)
	}
	first, _ := share("ab", "c", "")
	second, codes := share("c", "", "ab", "c")
	if first != second || !slices.Equal(codes, []int32{2, 0, 1, 2}) {
		t.Errorf("the same strings in another order have codes %v, and share a dictionary: %v", codes, first == second)
	}
	if other, _ := share("", "a", "bc"); other == first {
		t.Error("the same bytes, cut in other places, share a dictionary")
	}
}
