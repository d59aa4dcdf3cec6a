package function

import (
	"strings"

	"skep/exec/function/regex"
	"skep/exec/vector"
	"skep/sql/types"
)

var textArray = types.Array(types.String)

var regexps = []declaration{
	{
		Manual: Manual{"regexp_extract(text, regexp[, group])", "A group of the first match, by default group 1; empty if nothing matches.",
			"regexp_extract('ab12', '([a-z]+)([0-9]+)', 2)", "12"},
		typing: takes(aText, aText).optional(anInteger).gives(types.String),
		kernel: compiling(1, regex.Compile, func(r *row, pattern *regex.Pattern) {
			if match := r.firstMatch(pattern); match != nil {
				if text, ok := r.group(match, r.intOr(2, 1)); ok {
					r.setText(text)
				} else {
					r.setNull()
				}
			}
		}),
	},
	{
		Manual: Manual{"regexp_extract_all(text, regexp[, group])", "A group of every match.", "regexp_extract_all('a1b22', '([0-9]+)')", `["1","22"]`},
		typing: takes(aText, aText).optional(anInteger).gives(textArray),
		kernel: compiling(1, regex.Compile, func(r *row, pattern *regex.Pattern) {
			for _, match := range r.matches(pattern, -1) {
				r.appendTextOrNull(r.group(match, r.intOr(2, 1)))
			}
		}),
	},
	{
		Manual: Manual{"regexp_replace(text, regexp, new)", "Replaces every match; $1 is a group.", "regexp_replace('ab', '(.)', '$1-')", "a-b-"},
		only:   inHive, typing: takes(aText, aText, aText).gives(types.String),
		kernel: compiling(1, regex.Compile, func(r *row, pattern *regex.Pattern) { replaceMatches(r, pattern, '$', -1) }),
	},
	{
		Manual: Manual{"regexp_replace(text, regexp, new[, flags])", `Replaces the first match, or all with the flag g; \1 is a group.`,
			`regexp_replace('aaa', 'a', 'b')`, "baa"},
		only: inPostgres, typing: takes(aText, aText, aText).optional(aText).gives(types.String),
		kernel: flagged(3, func(r *row, pattern *regex.Pattern) {
			replaceMatches(r, pattern, '\\', 1-2*vector.Bit(strings.Contains(r.textOr(3, ""), "g")))
		}),
	},
	{
		Manual: Manual{"regexp_match(text, regexp[, flags])", "The groups of the first match, or NULL.", "regexp_match('ab12', '([a-z]+)(.)')", `["ab","1"]`},
		typing: takes(aText, aText).optional(aText).gives(textArray),
		kernel: flagged(2, func(r *row, pattern *regex.Pattern) {
			match := r.firstMatch(pattern)
			if match == nil {
				r.setNull()
			}
			for group := min(1, pattern.Groups()); group < len(match)/2; group++ {
				r.appendTextOrNull(r.group(match, int64(group)))
			}
		}),
	},
	{
		Manual: Manual{"substring(text FROM regexp)", "The first match, or its first group.", "substring('ab12' FROM '[0-9]+')", "12"},
		names:  "substring", variant: "regexp", only: inPostgres, typing: takes(aText, aText).gives(types.String),
		kernel: flagged(2, func(r *row, pattern *regex.Pattern) {
			match, group := r.firstMatch(pattern), min(1, pattern.Groups())
			if match == nil || match[2*group] < 0 {
				r.setNull()
			} else {
				r.setText(r.text(0)[match[2*group]:match[2*group+1]])
			}
		}),
	},
	{
		Manual: Manual{"regexp_count(text, regexp)", "Counts matches.", "regexp_count('banana', 'an')", "2"},
		typing: takes(aText, aText).gives(types.Int),
		kernel: compiling(1, regex.Compile, func(r *row, pattern *regex.Pattern) {
			r.setInt(int64(len(r.matches(pattern, -1))))
		}),
	},
	{
		Manual: Manual{"split(text, regexp)", "The parts between matches.", "split('a1b22', '[0-9]+')", `["a","b",""]`},
		names:  "split regexp_split_to_array", typing: takes(aText, aText).gives(textArray),
		shortcut: func(s *site) shortcut {
			source, _ := constant(s.args, 1)
			if pattern, err := regex.Compile(source.Bytes); err == nil {
				return s.quickSplit(pattern.Literal(), true)
			}
			return nil
		},
		kernel: compiling(1, regex.Compile, func(r *row, pattern *regex.Pattern) {
			for _, part := range r.split(pattern, r.text(0), -1) {
				r.appendText(part)
			}
		}),
	},
	{
		Manual: Manual{"str_to_map(text[, between[, within]])", "A map from entries parted by regular expressions, by default , and :.",
			"str_to_map('a:1,b')", `{"a":"1","b":null}`},
		typing: takes(aText).optional(aText, aText).gives(types.Map(types.String, types.String)), kernel: stateful(newTextToMap),
	},
}

// group reports false if the group took no part in the match.
func (r *row) group(match []int, group int64) (string, bool) {
	if group < 0 || group >= int64(len(match)/2) {
		r.invalid("the regular expression has no group %d", group)
		return "", false
	}
	if match[2*group] < 0 {
		return "", false
	}
	return r.text(0)[match[2*group]:match[2*group+1]], true
}

func (r *row) appendTextOrNull(text string, present bool) {
	if r.appendText(text); !present && r.err == nil {
		r.out.Children[0].SetNull(r.out.Children[0].Len - 1)
	}
}

// flagged compiles argument 1 with PostgreSQL's flags from argument n. There a dot matches a line break too.
func flagged(n int, body func(r *row, pattern *regex.Pattern)) func(*site) (Kernel, error) {
	return stateful(func(s *site) func(*row) {
		last, fixed := memo[*regex.Pattern]{compile: regex.Compile}, s.fixed(1) && s.fixed(n)
		return func(r *row) {
			if fixed && last.value != nil {
				body(r, last.value)
				return
			}
			flags, mode := r.textOr(n, ""), "(?s)"
			if strings.ContainsAny(flags, "nm") {
				mode = "(?m)"
			}
			if strings.Contains(flags, "i") {
				mode += "(?i)"
			}
			var pattern *regex.Pattern
			if strings.Trim(flags, "gicsnm") != "" {
				r.invalid("invalid regular expression flags %q", flags)
			} else if pattern, r.err = last.get(mode + r.text(1)); r.err == nil {
				body(r, pattern)
			}
		}
	})
}

// replaceMatches takes the character that comes before a group's number. A backslash makes any other character plain.
func replaceMatches(r *row, pattern *regex.Pattern, reference byte, limit int) {
	text, template := r.text(0), r.text(2)
	buffer, copied := r.buffer(), 0
	plain := strings.IndexByte(template, '\\') < 0 && strings.IndexByte(template, reference) < 0
	for _, match := range r.matches(pattern, limit) {
		buffer, copied = append(buffer, text[copied:match[0]]...), match[1]
		if plain && r.hasRoom(int64(len(buffer)-len(r.buffer())+len(template))) {
			buffer = append(buffer, template...)
			continue
		}
		for i := 0; i < len(template) && r.hasRoom(int64(len(buffer)-len(r.buffer()))); i++ {
			c, next := template[i], template[min(i+1, len(template)-1)]
			switch escapes := i+1 < len(template); {
			case escapes && c == reference && (next-'0' <= 9 || next == '&' && c == '\\'):
				group := int64(next-'0') * int64(vector.Bit(next != '&'))
				for i++; c == '$' && i+1 < len(template) && template[i+1]-'0' <= 9 &&
					10*group+int64(template[i+1]-'0') <= int64(pattern.Groups()); i++ {
					group = 10*group + int64(template[i+1]-'0')
				}
				if c == '$' || group <= int64(pattern.Groups()) {
					captured, _ := r.group(match, group)
					buffer = append(buffer, captured...)
				}
			case escapes && c == '\\' && (reference == '$' || next == '\\'):
				buffer, i = append(buffer, next), i+1
			default:
				buffer = append(buffer, c)
			}
		}
	}
	r.setAppended(append(buffer, text[copied:]...))
}

// matches searches argument 0.
func (r *row) matches(pattern *regex.Pattern, limit int) (matches [][]int) {
	matches, r.err = pattern.Find(r.text(0), r.withinMatches(limit))
	return ifFew(r, matches)
}

func (r *row) firstMatch(pattern *regex.Pattern) []int {
	if matches := r.matches(pattern, 1); len(matches) > 0 {
		return matches[0]
	}
	return nil
}

func (r *row) split(pattern *regex.Pattern, text string, limit int) []string {
	parts, err := pattern.Split(text, r.withinMatches(limit))
	if err != nil {
		r.err = err
	}
	return ifFew(r, parts)
}

func newTextToMap(*site) func(*row) {
	between, within := memo[*regex.Pattern]{compile: regex.Compile}, memo[*regex.Pattern]{compile: regex.Compile}
	return func(r *row) {
		var betweenEntries, withinEntry *regex.Pattern
		if betweenEntries, r.err = between.get(r.textOr(1, ",")); r.err != nil {
			return
		}
		if withinEntry, r.err = within.get(r.textOr(2, ":")); r.err != nil || r.text(0) == "" {
			return
		}
		var entries types.Value
		places := map[string]int{}
		for _, entry := range r.split(betweenEntries, r.text(0), -1) {
			parts := r.split(withinEntry, entry, 2)
			if _, seen := places[parts[0]]; !seen {
				places[parts[0]] = len(entries.Items) + 1
				entries.Items = append(entries.Items, types.Value{Bytes: parts[0]}, types.Value{})
			}
			entries.Items[places[parts[0]]] = types.Value{Bytes: parts[len(parts)-1], Null: len(parts) == 1}
		}
		r.out.SetValue(r.i, entries)
	}
}

var splitToTable = declaration{
	Manual: Manual{"regexp_split_to_table(text, regexp)", "A row for each part between matches.", "regexp_split_to_table('a b', ' +')", "a; b"},
	typing: takes(aText, aText).gives(oneColumn("regexp_split_to_table", types.String)),
	generator: func(s *site) (Generator, error) {
		last := memo[*regex.Pattern]{compile: regex.Compile}
		var parts []string
		return rowMaker{
			count: func(r *row) int64 {
				var pattern *regex.Pattern
				if r.anyNull() {
					return 0
				}
				if pattern, r.err = last.get(r.text(1)); r.err == nil {
					parts = r.split(pattern, r.text(0), -1)
				}
				return int64(len(parts))
			},
			write: func(_ *row, out []*vector.Vector, from, to int64) {
				for _, part := range parts[from:to] {
					out[0].SetString(out[0].Extend(1), part)
				}
			},
		}.generator(s)
	},
}
