package function

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/sentences"
	"github.com/clipperhouse/uax29/v2/words"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// ofText declares a function from text to text.
func ofText(manual Manual, apply func(string) string) declaration {
	return declaration{Manual: manual, typing: takes(aText).gives(types.String), body: func(r *row) { r.setText(apply(r.text(0))) }}
}

var textEditing = []declaration{
	{
		Manual:    Manual{"concat_ws(separator, text, ...)", "Joins texts, and arrays of text, leaving out NULLs.", "concat_ws('-', 'a', NULL, 'b')", "a-b"},
		seesNulls: true, body: joinWithSeparator, shortcut: quickJoin(true),
		typing: takes(aText).repeating(func(_ *call, arg Arg) (types.Type, bool) {
			if arg.Type.Kind == types.KindArray {
				return types.Array(types.String), true
			}
			return types.String, true
		}).gives(types.String),
	},
	padding(Manual{"lpad(text, length[, fill])", "Fills on the left, or cuts, to a length. An empty fill gives NULL in hive.",
		"lpad('7', 3, '0')", "007"}, true),
	padding(Manual{"rpad(text, length[, fill])", "Fills on the right, or cuts, to a length.", "rpad('a', 4, 'xy')", "axyx"}, false),
	{
		Manual: Manual{"repeat(text, n)", "The text n times.", "repeat('ab', 2)", "abab"},
		typing: takes(aText, anInteger).gives(types.String), kernel: repetition(func(r *row) (string, int64) { return r.text(0), r.int(1) }),
	},
	{
		Manual: Manual{"space(n)", "n spaces.", "length(space(3))", "3"},
		typing: takes(anInteger).gives(types.String), kernel: repetition(func(r *row) (string, int64) { return " ", r.int(0) }),
	},
	{
		Manual: Manual{"reverse(text)", "The characters backwards.", "reverse('skep')", "peks"},
		typing: takes(aText).gives(types.String), body: func(r *row) { r.setAppended(appendReversed(r.buffer(), r.text(0))) },
	},
	ofText(Manual{"initcap(text)", "A capital after each space, and small letters elsewhere.", "initcap('ann o-TOOLE')", "Ann O-toole"},
		capitalize(unicode.IsSpace)).in(inHive),
	ofText(Manual{"initcap(text)", "A capital at the start of each run of letters and digits.", "initcap('ann o-TOOLE')", "Ann O-Toole"},
		capitalize(func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })).in(inPostgres),
	{
		Manual: Manual{"replace(text, old, new)", "Replaces every occurrence.", "replace('banana', 'an', 'o')", "booa"},
		typing: takes(aText, aText, aText).gives(types.String),
		body: func(r *row) {
			text, old, replacement := r.text(0), r.text(1), r.text(2)
			if len(replacement) > len(old) && old != "" && !r.hasRoom(int64(strings.Count(text, old))*int64(len(replacement))) {
				return
			}
			buffer := r.buffer()
			for old != "" {
				at := strings.Index(text, old)
				if at < 0 {
					break
				}
				buffer, text = append(append(buffer, text[:at]...), replacement...), text[at+len(old):]
			}
			r.setAppended(append(buffer, text...))
		},
	},
	{
		Manual: Manual{"translate(text, from, to)", "Swaps characters for those at the same place in to, or drops them.",
			"translate('abcd', 'abc', '12')", "12d"},
		typing: takes(aText, aText, aText).gives(types.String),
		body: func(r *row) {
			from, to := []rune(r.text(1)), []rune(r.text(2))
			r.setText(strings.Map(func(c rune) rune {
				if at := slices.Index(from, c); at >= len(to) {
					return -1
				} else if at >= 0 {
					return to[at]
				}
				return c
			}, r.text(0)))
		},
	},
	{
		Manual: Manual{"overlay(text PLACING new FROM start [FOR length])", "Replaces a part.", "overlay('skep' PLACING 'te' FROM 2)", "step"},
		typing: takes(aText, aText, anInteger).optional(anInteger).gives(types.String),
		body: func(r *row) {
			text, start, length := r.text(0), r.int(2), r.intOr(3, int64(r.length(r.text(1))))
			if start < 1 || start > math.MaxInt32 {
				r.invalid("the start of overlay must be a positive integer")
				return
			}
			r.setText(r.part(text, 0, start-1) + r.text(1) + r.part(text, max(start-1+min(length, math.MaxInt32), 0), math.MaxInt64))
		},
	},
	{
		Manual: Manual{"ascii(text)", "The code of the first character, or 0.", "ascii('A')", "65"},
		typing: takes(aText).gives(types.Int),
		body: func(r *row) {
			c, size := utf8.DecodeRuneInString(r.text(0))
			r.setInt(int64(c) * int64(vector.Bit(size > 0)))
		},
	},
	{
		Manual: Manual{"chr(n)", "The character with the code n modulo 256.", "chr(321)", "A"},
		only:   inHive, typing: takes(aDouble).gives(types.String),
		body: func(r *row) {
			if n := saturate(r.float(0)); n >= 0 {
				r.setText(string(rune(n % 256)))
			}
		},
	},
	{
		Manual: Manual{"chr(n)", "The character with a Unicode code.", "chr(233)", "é"},
		only:   inPostgres, typing: takes(anInteger).gives(types.String),
		body: func(r *row) {
			if n := r.int(0); n < 1 || n > unicode.MaxRune || !utf8.ValidRune(rune(n)) {
				r.fail(sqlerr.CharacterNotInRepertoire, "%d is not a character's code", n)
			} else {
				r.setText(string(rune(n)))
			}
		},
	},
	{
		Manual: Manual{"sentences(text[, language[, country]])", "An array of sentences, each an array of words.",
			"sentences('Hello there! How are you?')", `[["Hello","there"],["How","are","you"]]`},
		typing: takes(aText).optional(aText, aText).gives(types.Array(types.Array(types.String))), body: splitSentences,
	},
}

// appendRepeated appends size bytes: text, again and again.
func appendRepeated(buffer []byte, text string, size int) []byte {
	start := len(buffer)
	buffer = slices.Grow(buffer, size)[:start+size]
	for done := start + copy(buffer[start:], text); done < len(buffer); {
		done += copy(buffer[done:], buffer[start:done])
	}
	return buffer
}

func repetition(of func(r *row) (text string, n int64)) func(*site) (Kernel, error) {
	size := func(r *row) int64 {
		text, n := of(r)
		return times(len(text), n)
	}
	return measured(size, func(r *row) {
		text, _ := of(r)
		r.setAppended(appendRepeated(r.buffer(), text, int(size(r))))
	})
}

// padding gives the part of the text that lpad and rpad keep, and the bytes of fill that they add.
func (r *row) padding() (text, fill string, fillBytes int64) {
	text, length, fill := r.text(0), max(r.int(1), 0), r.textOr(2, " ")
	missing := length - int64(r.length(text))
	if missing <= 0 || fill == "" {
		return r.part(text, 0, length), fill, 0
	}
	each := int64(r.length(fill))
	return text, fill, times(len(fill), missing/each) + int64(len(r.part(fill, 0, missing%each)))
}

func padding(manual Manual, left bool) declaration {
	return declaration{
		Manual: manual, partial: true, typing: takes(aText, anInteger).optional(aText).gives(types.String),
		kernel: measured(func(r *row) int64 {
			text, _, fillBytes := r.padding()
			return int64(len(text)) + fillBytes
		}, func(r *row) {
			switch text, fill, fillBytes := r.padding(); {
			case r.lenient && (r.int(1) < 0 || fill == "" && r.int(1) > int64(r.length(text))):
				r.setNull()
			case left:
				r.setAppended(append(appendRepeated(r.buffer(), fill, int(fillBytes)), text...))
			default:
				r.setAppended(appendRepeated(append(r.buffer(), text...), fill, int(fillBytes)))
			}
		}),
	}
}

func capitalize(partsWords func(rune) bool) func(string) string {
	return func(text string) string {
		starts := true
		return strings.Map(func(c rune) rune {
			recased := unicode.ToLower(c)
			if starts {
				recased = unicode.ToTitle(c)
			}
			starts = partsWords(c)
			return recased
		}, text)
	}
}

// joiner builds a row's result from parts.
type joiner struct {
	r         *row
	separator string
	buffer    []byte
	parts     int
}

func (r *row) joiner(separator string) *joiner {
	return &joiner{r: r, separator: separator, buffer: r.buffer()}
}

func (j *joiner) add(part string) {
	if !j.r.hasRoom(int64(len(j.buffer) - len(j.r.buffer()) + len(j.separator) + len(part))) {
		return
	}
	if j.parts++; j.parts > 1 {
		j.buffer = append(j.buffer, j.separator...)
	}
	j.buffer = append(j.buffer, part...)
}

func joinWithSeparator(r *row) {
	if r.null(0) {
		r.setNull()
		return
	}
	size := 0
	r.eachText(func(part string) { size += len(part) + len(r.text(0)) })
	if r.hasRoom(int64(size)) {
		joined := r.joiner(r.text(0))
		joined.buffer = slices.Grow(joined.buffer, size)
		r.eachText(joined.add)
		r.setAppended(joined.buffer)
	}
}

// eachText visits the texts after the first argument, and those in arrays, that are not NULL.
func (r *row) eachText(visit func(string)) {
	for n := 1; n < len(r.in); n++ {
		texts, from, to := r.in[n], r.i, r.i+vector.Bit(!r.null(n))
		if texts.Type.Kind == types.KindArray && !r.null(n) {
			texts = texts.Children[0]
			from, to = r.elements(n)
		}
		for at := from; at < to; at++ {
			if !texts.IsNull(at) {
				visit(convert.View(texts.Bytes(at)))
			}
		}
	}
}

// splitSentences follows Unicode's rules for the ends of sentences and words, whatever the language.
func splitSentences(r *row) {
	for sentence := sentences.FromString(r.text(0)); sentence.Next(); {
		var kept types.Value
		for word := words.FromString(sentence.Value()); word.Next(); {
			if first, _ := utf8.DecodeRuneInString(word.Value()); unicode.IsLetter(first) || unicode.IsDigit(first) {
				kept.Items = append(kept.Items, types.Value{Bytes: word.Value()})
			}
		}
		if !r.countEntry() {
			return
		}
		r.out.Children[0].AppendValue(kept)
	}
}
