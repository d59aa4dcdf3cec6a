package function

import (
	"regexp"
	"strings"

	"skep/exec/convert"
	"skep/exec/function/like"
	"skep/exec/function/regex"
	"skep/exec/vector"
	"skep/sql/types"
)

const defaultEscape = `\`

var matching = takes(aText, aText).optional(aText).gives(types.Boolean)

var patternOperators = []declaration{
	{
		Manual: Manual{"text LIKE pattern [ESCAPE character]", "Whether all the text matches; % is any text and _ any character.",
			"'skep' LIKE 's_e%'", "true"},
		names: string(Like), typing: matching, kernel: newLike,
	},
	{
		Manual: Manual{"text ILIKE pattern [ESCAPE character]", "LIKE in any letter case.", "'Skep' ILIKE 's%'", "true"},
		names:  "ilike", typing: matching,
		kernel: escapedPattern(func(pattern, escape string) (func(string) bool, error) {
			compiled, err := like.Compile(strings.ToLower(pattern), strings.ToLower(escape))
			var lowered []byte
			return func(text string) bool {
				lowered = appendRecased(lowered[:0], text, 'A', strings.ToLower)
				return compiled.Match(convert.View(lowered))
			}, err
		}),
	},
	{
		Manual: Manual{"text SIMILAR TO pattern [ESCAPE character]", "LIKE with | * + ? {m,n} ( ) and [ ].",
			"'abc' SIMILAR TO '%(b|d)_'", "true"},
		names: "similar_to", typing: matching,
		kernel: escapedPattern(func(pattern, escape string) (func(string) bool, error) {
			compiled, err := regexp.Compile(similarToRegexp(pattern, escape))
			if err != nil {
				return nil, badArgument("invalid pattern for SIMILAR TO: %v", err)
			}
			return compiled.MatchString, nil
		}),
	},
	{
		Manual: Manual{"text RLIKE regexp", "Whether any part of the text matches. In hive an empty pattern matches nothing. Also written REGEXP, and ~ in postgres.",
			"'skep' RLIKE 'k.p$'", "true"},
		names: "rlike regexp regexp_like", typing: takes(aText, aText).gives(types.Boolean), partial: true,
		kernel: compiling(1, regex.Compile, matchRegexp),
	},
	{
		Manual: Manual{"text ~* regexp", "RLIKE in any letter case.", "'Skep' ~* '^s'", "true"},
		names:  "~*", typing: takes(aText, aText).gives(types.Boolean),
		kernel: compiling(1, func(pattern string) (*regex.Pattern, error) { return regex.Compile("(?i)" + pattern) }, matchRegexp),
	},
}

func matchRegexp(r *row, pattern *regex.Pattern) {
	var matches bool
	matches, r.err = pattern.Match(r.text(0))
	r.setBool(matches && (!r.lenient || r.text(1) != ""))
}

func newLike(s *site) (Kernel, error) {
	pattern, fixed := constant(s.args, 1)
	escape, fixedEscape := constant(s.args, 2)
	if len(s.args) == 2 {
		escape.Bytes, fixedEscape = defaultEscape, true
	}
	if !fixed || !fixedEscape {
		return escapedPattern(func(pattern, escape string) (func(string) bool, error) {
			compiled, err := like.Compile(pattern, escape)
			return compiled.Match, err
		})(s)
	}
	compiled, err := like.Compile(pattern.Bytes, escape.Bytes)
	return func(args []*vector.Vector, out *vector.Vector) error {
		compiled.MatchAll(out.Ints, args[0].Spans, args[0].Data)
		return nil
	}, err
}

// escapedPattern matches argument 0 against a pattern and an escape that may change from row to row.
func escapedPattern(compile func(pattern, escape string) (func(text string) bool, error)) func(*site) (Kernel, error) {
	return stateful(func(*site) func(*row) {
		var escape string
		last := memo[func(string) bool]{compile: func(pattern string) (func(string) bool, error) { return compile(pattern, escape) }}
		return func(r *row) {
			if current := r.textOr(2, defaultEscape); current != escape {
				escape, last.filled = strings.Clone(current), false
			}
			var match func(string) bool
			if match, r.err = last.get(r.text(1)); r.err == nil {
				r.setBool(match(r.text(0)))
			}
		}
	})
}

func similarToRegexp(pattern, escape string) string {
	var out strings.Builder
	escaped, inClass := false, false
	for _, c := range pattern {
		switch character := string(c); {
		case escaped, !inClass && character != escape && strings.ContainsRune(`.^$\`, c):
			out.WriteString(regexp.QuoteMeta(character))
			escaped = false
		case character == escape:
			escaped = true
		case c == '%' && !inClass:
			out.WriteString(".*")
		case c == '_' && !inClass:
			out.WriteByte('.')
		default:
			inClass = c == '[' || inClass && c != ']'
			out.WriteRune(c)
		}
	}
	return "^(?s:" + out.String() + ")$"
}
