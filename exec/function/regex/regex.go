// Package regex matches regular expressions as Java and PostgreSQL write them.
//
// Most run in linear time, as RE2 does. Only those with look-around or back-references run on a backtracking engine,
// which is given a time limit.
package regex

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"

	"skep/exec/convert"
	"skep/sql/sqlerr"
)

// Limits on the backtracking engine: the time for one text, and the length of a pattern, which it parses by recursion.
const (
	backtrackingTime  = 2 * time.Second
	backtrackingBytes = 16 << 10
)

// Pattern has exactly one of its engines, linear and backtracking. It is for one goroutine.
type Pattern struct {
	linear       *regexp.Regexp
	backtracking *regexp2.Regexp
	// needed is some text that every match holds. Looking for it is far quicker than matching.
	needed string
	// These, unless they are nil, are tried before linear.
	automaton *automaton
	quick     *quick
	// wasted rises when quick gives up and falls when it answers.
	wasted int
	// literal is the only text that the pattern matches, if there is just one.
	literal string

	slots   []int
	matches [][]int
}

// javaSyntax finds brackets and escapes, and among those the ones that RE2 spells otherwise.
var javaSyntax = regexp.MustCompile(
	`\\u[0-9a-fA-F]{4}|\\p\{(?:Alpha|Digit|Alnum|Upper|Lower|Punct|Space|Blank|Cntrl|XDigit|Print|Graph|ASCII)\}|\\.|\[:\w+:\]|\[\^?|\]`)

func translate(pattern string) string {
	inClass := false
	return javaSyntax.ReplaceAllStringFunc(pattern, func(token string) string {
		switch {
		case strings.HasPrefix(token, "[:"):
		case token[0] != '\\':
			inClass = token[0] == '['
		case token == `\Z`:
			return `\z`
		case token == `\y`:
			return `\b`
		case len(token) == 6 && token[1] == 'u':
			return `\x{` + token[2:] + "}"
		case len(token) > 6:
			class := "[:" + strings.ToLower(token[3:len(token)-1]) + ":]"
			if !inClass {
				class = "[" + class + "]"
			}
			return class
		case token[1] >= 0x80:
			return token[1:]
		}
		return token
	})
}

// Compile reads a pattern.
func Compile(pattern string) (*Pattern, error) {
	translated := translate(pattern)
	failure := sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression %q", convert.Excerpt(pattern))
	if classIntersection.MatchString(translated) {
		return nil, failure.WithDetail("The intersection of character classes is not supported.")
	}
	linear, err := regexp.Compile(translated)
	if err == nil {
		return newLinear(linear), nil
	}
	if len(pattern) <= backtrackingBytes && needsBacktracking.MatchString(pattern) {
		if backtracking, err := regexp2.Compile(translated, regexp2.RE2, regexp2.OptionMaintainCaptureOrder()); err == nil {
			backtracking.MatchTimeout = backtrackingTime
			return &Pattern{backtracking: backtracking}, nil
		}
	}
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		failure = failure.WithDetail("%s: %s", cause.Code, convert.Excerpt(cause.Expr))
	}
	return nil, failure
}

func newLinear(linear *regexp.Regexp) *Pattern {
	// Package regexp has done both without an error.
	parsed, _ := syntax.Parse(linear.String(), syntax.Perl)
	compiled, _ := syntax.Compile(parsed.Simplify())
	p := &Pattern{linear: linear, needed: neededText(parsed), quick: newQuick(compiled, linear.NumSubexp())}
	if parsed.Op == syntax.OpLiteral {
		p.literal = p.needed
	}
	p.automaton = newAutomaton(p.quick)
	return p
}

// neededText gives the longest literal that a pattern cannot match without.
func neededText(part *syntax.Regexp) (text string) {
	switch part.Op {
	case syntax.OpLiteral:
		// Bytes that are not UTF-8 match the replacement character.
		if part.Flags&syntax.FoldCase == 0 && !slices.Contains(part.Rune, utf8.RuneError) {
			return string(part.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, inner := range part.Sub {
			if other := neededText(inner); len(other) > len(text) {
				text = other
			}
		}
	}
	return text
}

// Literal gives the only text that the pattern matches, or "".
func (p *Pattern) Literal() string { return p.literal }

var (
	needsBacktracking = regexp.MustCompile(`\(\?(?:<?[=!]|>|[a-z]*x)|\\[1-9kG]`)
	// Both engines would take Java's [a-z&&[^b]] for something else.
	classIntersection = regexp.MustCompile(`(?:^|[^\\])\[[^\]]*&&\[`)
)

var errTooCostly = sqlerr.New(sqlerr.ProgramLimitExceeded, "a regular expression took more than %v, or too much memory, on one value", backtrackingTime).
	WithHint("Write it without look-around and back-references, so that it runs in linear time.")

// Groups counts the capturing groups.
func (p *Pattern) Groups() int {
	if p.linear != nil {
		return p.linear.NumSubexp()
	}
	return len(p.backtracking.GetGroupNumbers()) - 1
}

// Match reports whether any part of text matches.
func (p *Pattern) Match(text string) (bool, error) {
	if hasNeeded := strings.Contains(text, p.needed); !hasNeeded || p.literal != "" {
		return hasNeeded, nil
	}
	if p.automaton != nil {
		if matches, sure := p.automaton.match(text); sure {
			return matches, nil
		}
	}
	matches, err := p.Find(text, 1)
	return len(matches) > 0, err
}

// Find gives up to limit matches, or all if it is negative. Each has the start and end of the whole and of each group,
// in bytes, or -1 for a group that took no part. They last until the next call.
func (p *Pattern) Find(text string, limit int) (matches [][]int, err error) {
	const mostWasted = 1000
	// The quick matcher looks for a prefix itself.
	if (p.quick == nil || p.needed != p.quick.prefix) && !strings.Contains(text, p.needed) {
		return nil, nil
	}
	if p.quick != nil && p.wasted < mostWasted {
		var sure bool
		if p.slots, sure = p.quick.appendMatches(p.slots[:0], text, limit); sure {
			p.matches = p.matches[:0]
			for at, width := 0, len(p.quick.slots); at < len(p.slots); at += width {
				p.matches = append(p.matches, p.slots[at:at+width])
			}
			p.wasted = max(p.wasted-1, 0)
			return p.matches, nil
		}
		p.wasted++
	}
	if p.linear != nil {
		return p.linear.FindAllStringSubmatchIndex(text, limit), nil
	}
	deadline := time.Now().Add(backtrackingTime)
	match, err := p.backtracking.FindStringMatch(text)
	for err == nil && match != nil {
		var bounds []int
		for _, group := range match.Groups() {
			if len(group.Captures) == 0 {
				bounds = append(bounds, -1, -1)
			} else {
				start, length := group.ByteRange()
				bounds = append(bounds, start, start+length)
			}
		}
		if matches = append(matches, bounds); len(matches) == limit {
			break
		}
		if time.Now().After(deadline) {
			return nil, errTooCostly
		}
		match, err = p.backtracking.FindNextMatch(match)
	}
	if err != nil {
		return nil, errTooCostly
	}
	return matches, nil
}

// Split gives the parts between matches: at most limit, or all if it is negative. An empty match at either end of the
// text parts nothing.
func (p *Pattern) Split(text string, limit int) (parts []string, err error) {
	if p.literal != "" {
		return strings.SplitN(text, p.literal, limit), nil
	}
	// An empty match at the start parts nothing, so limit matches are enough for limit parts.
	matches, err := p.Find(text, limit)
	start := 0
	for _, match := range matches {
		if match[1] > 0 && match[0] < len(text) && len(parts) != limit-1 {
			parts, start = append(parts, text[start:match[0]]), match[1]
		}
	}
	return append(parts, text[start:]), err
}
