package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func randomPattern(random *rand.Rand, depth int) string {
	one := func(of ...string) string { return of[random.IntN(len(of))] }
	var pattern string
	for range 1 + random.IntN(3) {
		atom := one("a", "b", "ab", "é", ".", "(?s:.)", "[ab]", "[^a]", `\w`, `\S`, "(?i:k)", `\pL`, `\x{FFFD}`, "^", "$", `\b`, `\B`, "(?m:^)", "(?m:$)", "()")
		if depth > 0 && random.IntN(3) == 0 {
			atom = one("(", "(?:") + randomPattern(random, depth-1) + one("", "|", "|"+randomPattern(random, depth-1)) + ")"
		}
		pattern += atom + one("", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}")
	}
	return pattern
}

func checkQuick(t *testing.T, p *Pattern, text string, limit int) (sure bool) {
	got, err := p.Find(text, limit)
	want := p.linear.FindAllStringSubmatchIndex(text, limit)
	if err != nil || !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("%s in %q: got %v, want %v", p.linear, text, got, want)
	}
	sure = p.quick != nil && p.quick.steps >= 0
	if matches, _ := p.Match(text); matches != (want != nil) {
		t.Fatalf("%s in %q: Match gives %v", p.linear, text, matches)
	}
	return sure
}

func TestQuickMatcherAgreesWithPackageRegexp(t *testing.T) {
	random, sure := rand.New(rand.NewPCG(1, 0)), 0
	letters := []string{"a", "a", "b", "b", " ", "\n", "K", "é", "玩", "\u212a", "\xff", "\x80"}
	for range 4000 {
		p := newLinear(regexp.MustCompile(randomPattern(random, 2)))
		for try := range 20 {
			var text string
			for range random.IntN(12) {
				text += letters[random.IntN([]int{7, 10, 12}[try%3])]
			}
			sure += bit(checkQuick(t, p, text, []int{-1, 1, 2}[random.IntN(3)]))
		}
	}
	if sure < 50000 {
		t.Errorf("the quick matcher answered only %d times", sure)
	}
}

func TestQuickMatcherGivesUpOnCostlyPatterns(t *testing.T) {
	for _, pattern := range []string{`(a+)+[bc]`, `(a|aa)*[bc]`, `a*a*a*[bc]`, `((a))*$`} {
		if checkQuick(t, newLinear(regexp.MustCompile(pattern)), strings.Repeat("a", 5000), -1) {
			t.Errorf("%s was answered", pattern)
		}
	}
}

func TestAutomatonWithTooManyStates(t *testing.T) {
	random, p := rand.New(rand.NewPCG(2, 0)), newLinear(regexp.MustCompile(`a[ab]{10}$`))
	for range 300 {
		text := make([]byte, 30)
		for i := range text {
			text[i] = "ab"[random.IntN(2)]
		}
		checkQuick(t, p, string(text), 1)
	}
	if len(p.automaton.states) != maxStates+1 {
		t.Errorf("there are %d states", len(p.automaton.states))
	}
}

func FuzzQuickMatcher(f *testing.F) {
	f.Add(`(\w+)@(?:a|b)*?\.é$`, "x me@ab.é")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if linear, err := regexp.Compile(pattern); err == nil {
			checkQuick(t, newLinear(linear), text, -1)
		}
	})
}
