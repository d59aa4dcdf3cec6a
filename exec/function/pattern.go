package function

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"skep/exec/convert"
	"skep/exec/function/like"
	"skep/exec/vector"
	"skep/sql/sqlerr"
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
			return func(text string) bool { return compiled.Match(strings.ToLower(text)) }, err
		}),
	},
	{
		Manual: Manual{"text SIMILAR TO pattern [ESCAPE character]", "LIKE with | * + ? {m,n} ( ) and [ ].",
			"'abc' SIMILAR TO '%(b|d)_'", "true"},
		names: "similar_to", typing: matching,
		kernel: escapedPattern(func(pattern, escape string) (func(string) bool, error) {
			compiled, err := compileRegexp(similarToRegexp(pattern, escape))
			return compiled.MatchString, err
		}),
	},
	{
		Manual: Manual{"text RLIKE regexp", "Whether any part of the text matches. Also written REGEXP, and ~ in postgres.",
			"'skep' RLIKE 'k.p$'", "true"},
		names: "rlike regexp regexp_like", typing: takes(aText, aText).gives(types.Boolean),
		kernel: compiling(1, compileRegexp, matchRegexp),
	},
	{
		Manual: Manual{"text ~* regexp", "RLIKE in any letter case.", "'Skep' ~* '^s'", "true"},
		names:  "~*", typing: takes(aText, aText).gives(types.Boolean),
		kernel: compiling(1, func(pattern string) (*regexp.Regexp, error) { return compileRegexp("(?i)" + pattern) }, matchRegexp),
	},
}

func matchRegexp(r *row, pattern *regexp.Regexp) { r.setBool(pattern.MatchString(r.text(0))) }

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

// javaSyntax finds the escapes, and among them those that Java spells otherwise than RE2 does.
var javaSyntax = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\p\{(?:Alpha|Digit|Alnum|Upper|Lower|Punct|Space|Blank|Cntrl|XDigit|Print|Graph|ASCII)\}|\\.|\[\^?|\]`)

func translateJavaRegexp(pattern string) string {
	inClass := false
	return javaSyntax.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case token[0] != '\\':
			inClass = token[0] == '['
		case token == `\Z`:
			return `\z`
		case len(token) == 6 && token[1] == 'u':
			return `\x{` + token[2:] + "}"
		case len(token) > 6:
			class := "[:" + strings.ToLower(token[3:len(token)-1]) + ":]"
			if !inClass {
				class = "[" + class + "]"
			}
			return class
		}
		return token
	})
}

// compileRegexp uses RE2, which matches in linear time, and so has no look-around and no back-references.
func compileRegexp(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(translateJavaRegexp(pattern))
	if err == nil {
		return compiled, nil
	}
	failure := sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression %q", convert.Excerpt(pattern))
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		failure = failure.WithDetail("%s: %s", cause.Code, convert.Excerpt(cause.Expr))
	}
	return nil, failure.WithHint("Look-around, back-references and possessive quantifiers are not supported.")
}
