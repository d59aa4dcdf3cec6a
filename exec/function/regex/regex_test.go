package regex

import (
	"strings"
	"testing"

	"skep/sql/sqlerr"
)

func TestSplit(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`,`, "a,,b,", "a||b|"},
		{``, "aé", "a|é"},
		{`\p{Punct}|[\p{Digit}x]`, "a.b1c", "a|b|c"},
		{`\u00e9`, "aéb", "a|b"},
		{`(?<=é),(?!c)`, "é,b,é,c", "é|b,é,c"},
		{`(.)\1`, "abbcéé", "a|c|"},
		{`(?=\p{Upper})`, "OneTwo", "One|Two"},
	} {
		p, err := Compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if parts, err := p.Split(c.text, -1); err != nil || strings.Join(parts, "|") != c.want {
			t.Errorf("%q by %s: got %q, %v", c.text, c.pattern, parts, err)
		}
	}
}

func TestInvalidPatterns(t *testing.T) {
	for _, pattern := range []string{"(", "(?=", "[a-z&&[^b]]", `\`} {
		if _, err := Compile(pattern); !sqlerr.HasCode(err, sqlerr.InvalidRegularExpression) {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

func TestBacktrackingHasATimeLimit(t *testing.T) {
	p, _ := Compile(`^(a+)+(?=b)`)
	p.backtracking.MatchTimeout /= 100
	if _, err := p.Match(strings.Repeat("a", 64)); !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}
