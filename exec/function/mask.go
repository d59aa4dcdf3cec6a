package function

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"skep/exec/calendar"
	"skep/sql/types"
)

var masks = []declaration{
	masking(Manual{"mask(value[, upper[, lower[, digit[, other[, number[, day[, month[, year]]]]]]]])",
		"Hides text, an integer or a date. The options replace each kind of character, an integer's digits and a date's parts; -1 keeps them.",
		"mask('Ab-12')", "Xx-nn"}, nil),
	masking(Manual{"mask_first_n(value[, n, ...])", "Hides the first n characters, by default 4. Takes mask's options.",
		"mask_first_n('123456')", "nnnn56"}, func(at, _, n int64) bool { return at < n }),
	masking(Manual{"mask_last_n(value[, n, ...])", "Hides the last n characters.", "mask_last_n('123456')", "12nnnn"},
		func(at, length, n int64) bool { return length-at <= n }),
	masking(Manual{"mask_show_first_n(value[, n, ...])", "Hides all but the first n characters.", "mask_show_first_n('123456')", "1234nn"},
		func(at, _, n int64) bool { return at >= n }),
	masking(Manual{"mask_show_last_n(value[, n, ...])", "Hides all but the last n characters.", "mask_show_last_n('123456')", "nn3456"},
		func(at, length, n int64) bool { return length-at > n }),
	{
		Manual: Manual{"mask_hash(value)", "The SHA-256 digest of text; NULL for any other type.", "left(mask_hash('ABC'), 8)", "b5d4045c"},
		typing: takes(anything).then(func(_ *call, args []types.Type) (types.Type, error) {
			if args[0].Kind == types.KindChar {
				return maskedType(args[0]), nil
			}
			return types.String, nil
		}),
		body: func(r *row) {
			if r.args[0].Type.IsText() {
				digest := sha256.Sum256([]byte(r.padded()))
				r.setAppended(hex.AppendEncode(r.buffer(), digest[:]))
			} else {
				r.setNull()
			}
		},
	},
}

// maskedType makes a CHAR the longest that Hive has, as Hive does.
func maskedType(t types.Type) types.Type {
	if t.Kind == types.KindChar {
		t.Length = max(t.Length, 255)
	}
	return t
}

// padded reads argument 0 with the trailing spaces that a CHAR stands for.
func (r *row) padded() string {
	if t := r.args[0].Type; t.Kind == types.KindChar {
		return r.text(0) + strings.Repeat(" ", max(int(t.Length)-utf8.RuneCountInString(r.text(0)), 0))
	}
	return r.text(0)
}

const unmasked = -1

// The options of a mask, in order.
const (
	maskUpper = iota
	maskLower
	maskDigit
	maskOther
	maskNumber
	maskDay
	maskMonth
	maskYear
)

// masking takes the rule for which places are hidden, given a count; nil hides all and takes no count.
func masking(manual Manual, hides func(at, length, n int64) bool) declaration {
	s := takes(anything)
	if hides != nil {
		s = s.optional(anInteger)
	}
	first := len(s.parameters)
	for range maskYear + 1 {
		s = s.optional(shownAsText)
	}
	typing := s.then(func(_ *call, args []types.Type) (types.Type, error) { return maskedType(args[0]), nil })
	return declaration{Manual: manual, typing: typing, body: func(r *row) {
		m := mask{r, first, func(at, length int) bool { return hides == nil || hides(int64(at), int64(length), r.intOr(1, 4)) }}
		switch t := r.args[0].Type; {
		case t.IsText():
			m.text()
		case t.IsInteger():
			m.integer()
		case t.Kind == types.KindDate:
			m.date()
		default:
			r.setNull()
		}
	}}
}

type mask struct {
	*row
	firstOption int
	hides       func(at, length int) bool
}

func (m mask) character(option int, fallback rune) rune {
	text := m.textOr(m.firstOption+option, "")
	if text == "-1" {
		return unmasked
	}
	for _, c := range text {
		return c
	}
	return fallback
}

func (m mask) number(option, least, most, fallback int) int {
	n, err := strconv.Atoi(m.textOr(m.firstOption+option, ""))
	if err != nil || n != unmasked && (n < least || n > most) {
		return fallback
	}
	return n
}

func (m mask) text() {
	characters := []rune(m.padded())
	for at, c := range characters {
		replacement := m.character(maskOther, unmasked)
		switch {
		case unicode.IsUpper(c):
			replacement = m.character(maskUpper, 'X')
		case unicode.IsLower(c):
			replacement = m.character(maskLower, 'x')
		case unicode.IsDigit(c):
			replacement = m.character(maskDigit, 'n')
		}
		if replacement != unmasked && m.hides(at, len(characters)) {
			characters[at] = replacement
		}
	}
	text := string(characters)
	if m.result.Kind == types.KindChar {
		text = strings.TrimRight(text, " ")
	}
	m.setText(text)
}

// integer keeps the low bits of a result that is too large, as Hive does: the value is meant to be meaningless.
func (m mask) integer() {
	digits, negative := strings.CutPrefix(strconv.FormatInt(m.int(0), 10), "-")
	replacement := m.number(maskNumber, 0, 9, 1)
	if replacement == unmasked {
		replacement = 1
	}
	var n int64
	for at := range len(digits) {
		digit := int(digits[at] - '0')
		if m.hides(at, len(digits)) {
			digit = replacement
		}
		n = 10*n + int64(digit)
	}
	if negative {
		n = -n
	}
	least, most := m.result.IntegerRange()
	m.setInt((n-least)&(most-least) + least)
}

// date takes a month that counts from 0, as Hive does.
func (m mask) date() {
	year, month, day := calendar.Civil(m.int(0))
	if n := m.number(maskDay, 1, 31, 1); n != unmasked {
		day = n
	}
	if n := m.number(maskMonth, 0, 11, 0); n != unmasked {
		month = n + 1
	}
	if n := m.number(maskYear, 0, 9999, 0); n != unmasked {
		year = n
	}
	m.setDate(calendar.Date(year, month, min(day, calendar.DaysInMonth(year, month))), 0)
}
