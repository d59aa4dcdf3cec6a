package dfs

import (
	"errors"
	"path"
	"slices"
	"strings"
)

const maxGlobAlternatives = 10_000

// IsGlob reports whether a path holds a pattern.
func IsGlob(name string) bool { return strings.ContainsAny(name, `*?[{\`) }

// Glob returns the paths that match a pattern of *, ?, [a-z], [^a-z] and {a,b}, sorted. A backslash quotes the next
// character. No match is not an error.
func (t Tree) Glob(pattern string) (matches []Status, err error) {
	alternatives, err := ExpandBraces(pattern)
	if err != nil {
		return nil, err
	}
	for _, alternative := range alternatives {
		if alternative, err = Resolve(alternative, t.who.Name); err != nil {
			return nil, err
		}
		found, err := t.match(alternative)
		if err != nil {
			return nil, err
		}
		matches = append(matches, found...)
	}
	slices.SortFunc(matches, func(a, b Status) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(matches, func(a, b Status) bool { return a.Path == b.Path }), nil
}

func (t Tree) match(pattern string) (matches []Status, err error) {
	if !IsGlob(pattern) {
		return t.appendIfExists(nil, pattern)
	}
	folders, err := t.match(path.Dir(pattern))
	part := path.Base(pattern)
	if _, bad := MatchName(part, ""); bad != nil {
		return nil, bad
	}
	for i := 0; i < len(folders) && err == nil; i++ {
		if !folders[i].IsDir {
			continue
		}
		if !IsGlob(part) {
			matches, err = t.appendIfExists(matches, join(folders[i].Path, part))
			continue
		}
		var children []Status
		children, err = t.Children(folders[i])
		for _, child := range children {
			if matched, _ := MatchName(part, child.Name()); matched {
				matches = append(matches, child)
			}
		}
	}
	return matches, err
}

func (t Tree) appendIfExists(matches []Status, name string) ([]Status, error) {
	status, err := t.Stat(name)
	if errors.Is(err, ErrNotFound) {
		return matches, nil
	}
	return append(matches, status), err
}

// MatchName matches one name against a pattern without braces.
func MatchName(pattern, name string) (bool, error) {
	matched, err := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	if err != nil {
		return false, fail(ErrInvalid, pattern, "Illegal file pattern: %s", pattern)
	}
	return matched, nil
}

// ExpandBraces turns a pattern with {a,b} into patterns without.
func ExpandBraces(pattern string) (expanded []string, err error) {
	if len(pattern) > MaxPathBytes {
		return nil, fail(ErrInvalid, "", "a pattern can have at most %d bytes", MaxPathBytes)
	}
	for pending := []string{pattern}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		cuts, closed := firstGroup(next)
		switch {
		case cuts == nil:
			expanded = append(expanded, next)
		case !closed:
			return nil, fail(ErrInvalid, pattern, "Illegal file pattern: unclosed group in %s", pattern)
		}
		for i := len(cuts) - 1; i > 0; i-- {
			pending = append(pending, next[:cuts[0]]+next[cuts[i-1]+1:cuts[i]]+next[cuts[len(cuts)-1]+1:])
		}
		if len(expanded)+len(pending) > maxGlobAlternatives {
			return nil, fail(ErrInvalid, pattern, "a pattern can have at most %d alternatives", maxGlobAlternatives)
		}
	}
	return expanded, nil
}

// firstGroup returns the offsets of the first group's braces, and of its own commas between them.
func firstGroup(pattern string) (cuts []int, closed bool) {
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 0:
			if depth--; depth == 0 {
				return append(cuts, i), true
			}
		}
	}
	return cuts, false
}

// SplitList cuts a list of paths at the commas outside a pattern's braces.
func SplitList(list string) (items []string) {
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '{':
			depth++
		case c == '}':
			depth--
		case c == ',' && (depth <= 0 || i == len(list)):
			if item := strings.TrimSpace(list[start:i]); item != "" {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}
