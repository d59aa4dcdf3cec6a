package function

import (
	"math"
	"slices"
	"strings"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

var textBasics = []declaration{
	{
		Manual: Manual{"length(text)", "Counts characters, or the bytes of a binary.", "length('héllo')", "5"},
		names:  "length char_length character_length", typing: takes(textOrBinary).gives(types.Int), cannotFail: true,
		body: func(r *row) { r.setInt(int64(r.length(r.text(0)))) },
		shortcut: everywhere(func(args []*vector.Vector, out *vector.Vector) bool {
			text, _, dense := extent(args[0])
			return dense && isASCII(text) && spanLengths(args, out)
		}),
	},
	{
		Manual: Manual{"octet_length(text)", "Counts bytes.", "octet_length('héllo')", "6"},
		typing: takes(textOrBinary).gives(types.Int), cannotFail: true, body: func(r *row) { r.setInt(int64(len(r.text(0)))) },
	},
	{
		Manual: Manual{"bit_length(text)", "Counts bits.", "bit_length('ab')", "16"},
		typing: takes(textOrBinary).gives(types.BigInt), body: func(r *row) { r.setInt(8 * int64(len(r.text(0)))) },
	},
	{
		Manual: Manual{"upper(text)", "In capitals.", "upper('skep')", "SKEP"},
		names:  "upper ucase", typing: takes(aText).gives(types.String), body: upperCase.body, shortcut: upperCase.shortcut,
	},
	{
		Manual: Manual{"lower(text)", "In small letters.", "lower('SKEP')", "skep"},
		names:  "lower lcase", typing: takes(aText).gives(types.String), body: lowerCase.body, shortcut: lowerCase.shortcut,
	},
	{
		Manual: Manual{"substr(text, start[, length])", "A part, counting from 1; a negative start counts from the end.",
			"substr('hello', -3, 2)", "ll"},
		names: "substr substring mid", only: inHive, typing: substringTyping, cannotFail: true, kernel: slicing(hiveSubstring),
	},
	{
		Manual: Manual{"substr(text, start[, length])", "A part, counting from 1; positions before the first are empty.",
			"substr('hello', 0, 2)", "h"},
		names: "substr substring", only: inPostgres, typing: substringTyping, kernel: slicing(postgresSubstring),
	},
	trimming(Manual{"trim(text[, characters])", "Without the characters, by default spaces, at both ends.", "trim('xxaxb', 'x')", "axb"},
		"trim btrim", strings.Trim),
	trimming(Manual{"ltrim(text[, characters])", "Without the characters at the start.", "ltrim('  a')", "a"}, "", strings.TrimLeft),
	trimming(Manual{"rtrim(text[, characters])", "Without the characters at the end.", "rtrim('1.500', '0')", "1.5"}, "", strings.TrimRight),
	{
		Manual: Manual{"a || b", "The texts joined; NULL if either is.", "'sk' || 'ep'", "skep"},
		names:  "||", body: concatenate, shortcut: quickJoin(false),
		typing: takes(anything, anything).then(func(c *call, args []types.Type) (types.Type, error) {
			hasText := slices.ContainsFunc(c.args, func(arg Arg) bool { return arg.Type.Layout() == types.LayoutBytes || isNull(arg) })
			if args[0].IsNested() || args[1].IsNested() || !hasText && !c.dialect.ImplicitTextConversion {
				return types.Null, errMismatch
			}
			return concatenatedType(c, args)
		}),
	},
	{
		Manual: Manual{"concat(text, ...)", "The texts joined; NULL if any is.", "concat('a', 1, 'b')", "a1b"},
		only:   inHive, typing: takes(anything).repeating(anything).then(concatenatedType), body: concatenate, shortcut: quickJoin(false),
	},
	{
		Manual: Manual{"concat(text, ...)", "The texts joined, leaving out NULLs.", "concat('a', NULL, 1)", "a1"},
		only:   inPostgres, typing: takes(shownAsText).repeating(shownAsText).gives(types.String), seesNulls: true, body: concatenate, shortcut: quickJoin(false),
	},
}

var substringTyping = takes(textOrBinary, anInteger).optional(anInteger).givesFirst()

func spanLengths(args []*vector.Vector, out *vector.Vector) bool {
	mapEach(out.Ints, args[0].Spans, func(span vector.Span) int64 { return int64(span.Len) })
	return true
}

// length counts in the units of argument 0: characters, or a binary's bytes.
func (r *row) length(text string) int {
	if r.args[0].Type.Kind == types.KindBinary {
		return len(text)
	}
	return countCharacters(text)
}

// part skips and then keeps so many units of argument 0; neither count is negative.
func (r *row) part(text string, skip, keep int64) string {
	size := int64(len(text))
	if r.args[0].Type.Kind == types.KindBinary {
		text = text[min(skip, size):]
		return text[:min(keep, int64(len(text)))]
	}
	if skip > 0 {
		text = text[convert.CharOffset(text, int(min(skip, size))):]
	}
	if keep >= int64(len(text)) {
		return text
	}
	return text[:convert.CharOffset(text, int(keep))]
}

func hiveSubstring(r *row, text string) string {
	start, count := r.int(1), r.intOr(2, math.MaxInt32)
	if start != int64(int32(start)) || count != int64(int32(count)) {
		r.setNull()
		return ""
	}
	skip := max(start-1, 0)
	if start < 0 {
		skip = start + int64(r.length(text))
	}
	if skip < 0 || count <= 0 {
		return ""
	}
	return r.part(text, skip, count)
}

func postgresSubstring(r *row, text string) string {
	start, count := max(r.int(1), math.MinInt32), r.intOr(2, math.MaxInt64)
	if count < 0 {
		r.invalid("negative substring length not allowed")
		return ""
	}
	return r.part(text, max(start-1, 0), max(count+min(start-1, 0), 0))
}

func trimming(manual Manual, names string, trim func(text, characters string) string) declaration {
	return declaration{
		Manual: manual, names: names, typing: takes(aText).optional(aText).gives(types.String), cannotFail: true,
		kernel: slicing(func(r *row, text string) string { return trim(text, r.textOr(1, " ")) }),
	}
}

func concatenatedType(_ *call, args []types.Type) (types.Type, error) {
	result := types.String
	if !slices.ContainsFunc(args, func(t types.Type) bool { return t.Kind != types.KindBinary }) {
		result = types.Binary
	}
	for i := range args {
		args[i] = result
	}
	return result, nil
}

func concatenate(r *row) {
	size := 0
	for n := range r.in {
		if !r.null(n) {
			size += len(r.bytes(n))
		}
	}
	if !r.hasRoom(int64(size)) {
		return
	}
	buffer := slices.Grow(r.buffer(), size)
	for n := range r.in {
		if !r.null(n) {
			buffer = append(buffer, r.bytes(n)...)
		}
	}
	r.setAppended(buffer)
}

// quickJoin joins texts of which none is NULL. If separated is set, the first goes between the others.
func quickJoin(separated bool) func(*site) shortcut {
	const move = 32 // one move of a fixed size is far cheaper than a call; the next overwrites what it writes too many
	return func(s *site) shortcut {
		var parts []*vector.Vector
		return func(args []*vector.Vector, out *vector.Vector) bool {
			parts = parts[:0]
			for n, arg := range args {
				if arg.Type.IsNested() || arg.Nulls != nil {
					return false
				}
				if separated && n > 1 {
					parts = append(parts, args[0])
				}
				if !separated || n > 0 {
					parts = append(parts, arg)
				}
			}
			var size int64
			for _, part := range parts {
				for _, span := range part.Spans {
					size += int64(span.Len)
				}
			}
			if size > s.resultLimit()/2 {
				return false
			}
			data, at := slices.Grow(out.Data, int(size)+move)[:size+move], uint32(0)
			for i := range out.Spans {
				start := at
				for _, part := range parts {
					span := part.Spans[i]
					if text := part.Data[span.Start:]; span.Len <= move && len(text) >= move {
						*(*[move / 2]byte)(data[at:]) = *(*[move / 2]byte)(text)
						*(*[move / 2]byte)(data[at+move/2:]) = *(*[move / 2]byte)(text[move/2:])
					} else {
						copy(data[at:], text[:span.Len])
					}
					at += span.Len
				}
				out.Spans[i] = vector.Span{Start: start, Len: at - start}
			}
			out.SetData(data[:size])
			return true
		}
	}
}
