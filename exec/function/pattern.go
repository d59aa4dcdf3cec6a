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
		names:  "ilike", typing: matching, shortcut: quickCaselessLike,
		kernel: escapedPattern(func(pattern, escape string) (func(string) bool, error) {
			compiled, err := like.Compile(strings.ToLower(pattern), strings.ToLower(escape))
			var lowered []byte
			return func(text string) bool {
				lowered = lowerCase.append(lowered[:0], text)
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

// constantLike gives the pattern and the escape, if both are constants.
func (s *site) constantLike() (pattern, escape string, fixed bool) {
	given, fixed := constant(s.args, 1)
	if len(s.args) == 2 {
		return given.Bytes, defaultEscape, fixed
	}
	character, fixedEscape := constant(s.args, 2)
	return given.Bytes, character.Bytes, fixed && fixedEscape
}

func newLike(s *site) (Kernel, error) {
	pattern, escape, fixed := s.constantLike()
	if !fixed {
		return escapedPattern(func(pattern, escape string) (func(string) bool, error) {
			compiled, err := like.Compile(pattern, escape)
			return compiled.Match, err
		})(s)
	}
	compiled, err := like.Compile(pattern, escape)
	return func(args []*vector.Vector, out *vector.Vector) error {
		compiled.MatchAll(out.Ints, args[0].Spans, args[0].Data)
		return nil
	}, err
}

func quickCaselessLike(s *site) shortcut {
	pattern, escape, fixed := s.constantLike()
	compiled, err := like.Compile(strings.ToLower(pattern), strings.ToLower(escape))
	if !fixed || err != nil {
		return nil
	}
	lower, lowered := lowerCase.shortcut(s), vector.New(types.String)
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if lowered.Reset(out.Len); !lower(args, lowered) {
			return false
		}
		compiled.MatchAll(out.Ints, lowered.Spans, lowered.Data)
		return true
	}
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
