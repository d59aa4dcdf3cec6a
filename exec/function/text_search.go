package function

import (
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf8"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/spelling"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// maxEditCells bounds the work of levenshtein, which grows with the product of the lengths.
const maxEditCells = 1 << 26

var textSearch = []declaration{
	{
		Manual: Manual{"instr(text, part[, start[, occurrence]])", "Where a part occurs, from 1, or 0. A negative start searches backwards.",
			"instr('banana', 'an', 1, 2)", "4"},
		names: "instr strpos", typing: takes(aText, aText).optional(anInteger, anInteger).gives(types.Int),
		body: func(r *row) {
			if r.intOr(3, 1) < 1 {
				r.invalid("the occurrence must be positive")
			}
			r.setInt(locate(r.text(0), r.text(1), r.intOr(2, 1), r.intOr(3, 1)))
		},
	},
	{
		Manual: Manual{"locate(part, text[, start])", "Where a part first occurs, from 1, or 0. Also position(part IN text).",
			"locate('an', 'banana', 3)", "4"},
		names: "locate position", typing: takes(aText, aText).optional(anInteger).gives(types.Int), seesNulls: true,
		body: func(r *row) {
			if r.setInt(0); r.null(0) || r.null(1) {
				r.setNull()
			} else if !r.anyNull() && r.intOr(2, 1) > 0 {
				r.setInt(locate(r.text(1), r.text(0), r.intOr(2, 1), 1))
			}
		},
	},
	{
		Manual: Manual{"starts_with(text, prefix)", "Whether the text begins so.", "starts_with('skep', 'sk')", "true"},
		typing: takes(aText, aText).gives(types.Boolean), body: func(r *row) { r.setBool(strings.HasPrefix(r.text(0), r.text(1))) },
	},
	{
		Manual: Manual{"ends_with(text, suffix)", "Whether the text ends so.", "ends_with('skep', 'ep')", "true"},
		typing: takes(aText, aText).gives(types.Boolean), body: func(r *row) { r.setBool(strings.HasSuffix(r.text(0), r.text(1))) },
	},
	{
		Manual: Manual{"find_in_set(item, list)", "An item's place in a list with commas, from 1, or 0.", "find_in_set('b', 'a,b')", "2"},
		typing: takes(aText, aText).gives(types.Int),
		body:   findInSet,
	},
	{
		Manual:  Manual{"field(value, candidate, ...)", "The place of the first equal candidate, from 1, or 0.", "field('b', 'a', 'b')", "2"},
		variant: "search", seesNulls: true,
		typing: takes(anything, anything).repeating(anything).then(func(c *call, args []types.Type) (types.Type, error) {
			if args[0].IsNested() {
				return types.Null, errMismatch
			}
			_, err := c.unify(c.args, args)
			return types.Int, err
		}),
		body: func(r *row) {
			r.setInt(int64(1 + slices.IndexFunc(r.in[1:], func(candidate *vector.Vector) bool {
				return !r.null(0) && vector.Compare(r.in[0], r.i, candidate, r.i) == 0
			})))
		},
	},
	{
		Manual: Manual{"elt(n, text, ...)", "The text at place n, or NULL.", "elt(2, 'a', 'b')", "b"},
		typing: takes(anInteger, aText).repeating(aText).gives(types.String), seesNulls: true,
		body: func(r *row) {
			if n := r.int(0); r.null(0) || n < 1 || n >= int64(len(r.in)) {
				r.setNull()
			} else {
				r.setFrom(r.in[n], r.i)
			}
		},
	},
	{
		Manual: Manual{"left(text, n)", "The first n characters; if n is negative, all but the last.", "left('skep', 2)", "sk"},
		typing: takes(aText, anInteger).gives(types.String),
		kernel: slicing(func(r *row, text string) string { return r.part(text, 0, r.countOf(text)) }),
	},
	{
		Manual: Manual{"right(text, n)", "The last n characters; if n is negative, all but the first.", "right('skep', 2)", "ep"},
		typing: takes(aText, anInteger).gives(types.String),
		kernel: slicing(func(r *row, text string) string {
			return r.part(text, max(int64(r.length(text))-r.countOf(text), 0), int64(len(text)))
		}),
	},
	{
		Manual: Manual{"substring_index(text, delimiter, n)", "What precedes the nth delimiter; if n is negative, what follows it from the end.",
			"substring_index('a.b.c', '.', 2)", "a.b"},
		typing: takes(aText, aText, anInteger).gives(types.String), kernel: slicing(substringIndex),
	},
	{
		Manual: Manual{"split_part(text, delimiter, n)", "The nth field, from 1; if n is negative, from the end.", "split_part('a,b', ',', 2)", "b"},
		typing: takes(aText, aText, anInteger).gives(types.String), kernel: slicing(splitPart),
	},
	{
		Manual: Manual{"levenshtein(a, b)", "The edit distance.", "levenshtein('kitten', 'sitting')", "3"},
		typing: takes(aText, aText).gives(types.Int),
		body: func(r *row) {
			if len(r.text(0))*len(r.text(1)) > maxEditCells {
				r.fail(sqlerr.ProgramLimitExceeded, "the texts are too long for levenshtein")
			} else {
				r.setInt(int64(editDistance(r.text(0), r.text(1))))
			}
		},
	},
	{
		Manual: Manual{"soundex(text)", "The American Soundex code.", "soundex('Miller')", "M460"},
		typing: takes(aText).gives(types.String), body: soundex,
	},
}

// editDistance holds a column of the usual table in the bits of two words, as its steps up and down (Myers's method), if
// the texts are ASCII and the first is short.
func editDistance(a, b string) int {
	if a == "" || len(a) > 64 || !isASCII(a) || !isASCII(b) {
		return spelling.Distance(a, b)
	}
	var places [utf8.RuneSelf]uint64
	for i := range len(a) {
		places[a[i]%utf8.RuneSelf] |= 1 << i
	}
	up, down := uint64(math.MaxUint64), uint64(0)
	for i := range len(b) {
		equal := places[b[i]%utf8.RuneSelf]
		same := (equal&up + up) ^ up | equal | down
		rises, falls := (down|^(same|up))<<1|1, (same&up)<<1
		up, down = falls|^(same|rises), rises&same
	}
	unused := 64 - len(a)
	return len(b) + bits.OnesCount64(up<<unused) - bits.OnesCount64(down<<unused)
}

// countOf reads argument 1 as a count of characters; a negative one leaves so many out.
func (r *row) countOf(text string) int64 {
	if n := r.int(1); n >= 0 {
		return n
	}
	return max(int64(r.length(text))+r.int(1), 0)
}

func locate(text, part string, start, occurrence int64) int64 {
	if start == 1 && occurrence == 1 && (text == "" || utf8.RuneStart(text[0])) {
		at := strings.Index(text, part)
		return int64(countCharacters(text[:max(at, 0)]) + vector.Bit(at >= 0))
	}
	backwards := start < 0
	if backwards {
		start += int64(countCharacters(text)) + 1
	}
	if start < 1 || start > int64(countCharacters(text))+1 {
		return 0
	}
	at := convert.CharOffset(text, int(start-1))
	for {
		if backwards {
			at = strings.LastIndex(text[:min(at+len(part), len(text))], part)
		} else if found := strings.Index(text[at:], part); found >= 0 {
			at += found
		} else {
			return 0
		}
		if occurrence--; at < 0 || occurrence <= 0 {
			return int64(countCharacters(text[:max(at, 0)]) + vector.Bit(at >= 0))
		}
		if at += 1 - 2*vector.Bit(backwards); at < 0 || at > len(text) {
			return 0
		}
	}
}

func substringIndex(r *row, text string) string {
	delimiter, n := r.text(1), r.int(2)
	if delimiter == "" || n == 0 {
		return ""
	}
	rest := text
	for count := n; count != 0; {
		var at int
		if n > 0 {
			at, count = strings.Index(rest, delimiter), count-1
		} else {
			at, count = strings.LastIndex(rest, delimiter), count+1
		}
		switch {
		case at < 0:
			return text
		case n > 0:
			rest = rest[at+len(delimiter):]
		default:
			rest = rest[:at]
		}
	}
	if n > 0 {
		return text[:len(text)-len(rest)-len(delimiter)]
	}
	return text[len(rest)+len(delimiter):]
}

func splitPart(r *row, text string) string {
	delimiter, n := r.text(1), r.int(2)
	if n == 0 {
		r.invalid("field position must not be zero")
	}
	if delimiter == "" {
		return text[:len(text)*vector.Bit(n == 1 || n == -1)]
	}
	if n < 0 {
		n += int64(strings.Count(text, delimiter)) + 2
	}
	for part := range strings.SplitSeq(text, delimiter) {
		if n--; n == 0 {
			return part
		}
	}
	return ""
}

func findInSet(r *row) {
	var position int64
	for item := range strings.SplitSeq(r.text(1), ",") {
		if position++; item == r.text(0) {
			r.setInt(position)
			return
		}
	}
	r.setInt(0)
}

func soundex(r *row) {
	// The digit of each letter; H and W, marked -, do not part two equal digits as vowels do.
	const digits = "0123012-02245501262301-202"
	var code []byte
	var last byte
	for _, c := range []byte(strings.ToUpper(r.text(0))) {
		if c >= utf8.RuneSelf {
			r.setNull()
			return
		}
		if c < 'A' || c > 'Z' || digits[c-'A'] == '-' && code != nil {
			continue
		}
		digit := digits[c-'A']
		if code == nil {
			code = append(code, c)
		} else if digit != '0' && digit != last {
			code = append(code, digit)
		}
		last = digit
	}
	if code != nil {
		r.setText(string(append(code, "000"...)[:4]))
	}
}
