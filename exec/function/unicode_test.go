package function

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"skep/exec/internal/sample"
	"skep/sql/dialect"
	"skep/sql/spelling"
	"skep/sql/types"
)

func TestTextLoopsAgreeWithTheStandardLibrary(t *testing.T) {
	valid := []string{"a", "Z", "@[`{", "plain text", "é", "Я", "ß", "玩", "ḁ"}
	odd := append([]string{"ı", "ɐ", "K", "ह", "한", "𐐀", "\ufffd", "\x80", "\xc3", "\xc1\x81", "\xe7\x8e", "\xe0\x80\x80", "\xed\xa0\x80", "\xff"}, valid...)
	source := sample.New(5)
	for try := range 60000 {
		text := pieces(source, 10, [][]string{valid, odd, append(odd[try%14:][:1:1], valid...)}[try%3]...)
		reversed := []rune(text)
		slices.Reverse(reversed)
		if countCharacters(text) != utf8.RuneCountInString(text) || string(appendReversed(nil, text)) != string(reversed) ||
			string(upperCase.append([]byte("x"), text)) != "x"+strings.ToUpper(text) || string(lowerCase.append(nil, text)) != strings.ToLower(text) {
			t.Fatalf("%q", text)
		}
	}
}

func TestEveryCharacterChangesCase(t *testing.T) {
	for c := range rune(0x20000) {
		if text := string(c); string(upperCase.append(nil, text)) != strings.Map(unicode.ToUpper, text) ||
			string(lowerCase.append(nil, text)) != strings.Map(unicode.ToLower, text) {
			t.Fatalf("%U", c)
		}
	}
}

func TestCaseIsNotChangedAcrossRows(t *testing.T) {
	halves := column(types.String, types.Value{Bytes: "é"[:1]}, types.Value{Bytes: "é"[1:]})
	if out, err := evaluate("upper", dialect.Hive, 2, halves); err != nil || string(out.Bytes(0))+string(out.Bytes(1)) != "\ufffd\ufffd" {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestReplaceAgreesWithTheStandardLibrary(t *testing.T) {
	source := sample.New(6)
	text := func(most int) types.Value { return types.Value{Bytes: pieces(source, most, "a", "b", "é")} }
	for range 3000 {
		whole, old, replacement := text(12), text(2), text(3)
		want := whole.Bytes
		if old.Bytes != "" {
			want = strings.ReplaceAll(want, old.Bytes, replacement.Bytes)
		}
		out, err := evaluate("replace", dialect.Hive, 1, column(types.String, whole), column(types.String, old), column(types.String, replacement))
		if err != nil || string(out.Bytes(0)) != want {
			t.Fatalf("%q, %q, %q: got %+v, %v", whole.Bytes, old.Bytes, replacement.Bytes, out, err)
		}
	}
}

func TestEditDistanceAgreesWithTheWholeTable(t *testing.T) {
	source := sample.New(9)
	for range 5000 {
		a, b := pieces(source, 70, "a", "b", "c"), pieces(source, 70, "a", "b", "d")
		if got, want := editDistance(a, b), spelling.Distance(a, b); got != want {
			t.Fatalf("%q and %q: got %d, want %d", a, b, got, want)
		}
	}
}
