package timeformat

import (
	"skep/exec/calendar"
	"skep/exec/convert"
)

// fixedForm is the usual layout, whose every text has the same length: literals, and pairs of digits at known places.
type fixedForm struct {
	// template has zeros for the digits.
	template string
	// pairs is where each number of a time goes, or -1.
	pairs [pairCount]int
	// literals lists the other places.
	literals []int
}

// The pairs of digits of a time.
const (
	centuryPair = iota
	yearPair
	monthPair
	dayPair
	hourPair
	minutePair
	secondPair
	pairCount
)

var pairOf = map[field]int{year: centuryPair, month: monthPair, day: dayPair, hour23: hourPair, minute: minutePair, second: secondPair}

// withFixedForm gives the layout its fixed form, if it has one.
func (l *Layout) withFixedForm() *Layout {
	f := &fixedForm{pairs: [pairCount]int{-1, -1, -1, -1, -1, -1, -1}}
	var template []byte
	for _, it := range l.items {
		pair, isPair := pairOf[it.field]
		switch {
		case it.field == literal && it.text != "":
			for _, c := range []byte(it.text) {
				// Parse would take a digit as part of a number, and in a loose layout a space as padding.
				if c-'0' <= 9 || l.loose && c == ' ' && len(it.text) > 1 {
					return l
				}
				f.literals, template = append(f.literals, len(template)), append(template, c)
			}
		case !isPair || f.pairs[pair] >= 0 || it.lastDigits:
			return l
		case it.field == year && it.width == 4:
			f.pairs[centuryPair], f.pairs[yearPair], template = len(template), len(template)+2, append(template, "0000"...)
		case it.field != year && it.width == 2:
			f.pairs[pair], template = len(template), append(template, "00"...)
		default:
			return l
		}
	}
	f.template, l.fixed = string(template), f
	return l
}

// append takes a time in the years 0 to 9999.
func (f *fixedForm) append(dst []byte, wall int64) []byte {
	dst = append(dst, f.template...)
	text := dst[len(dst)-len(f.template):]
	put := func(pair, n int) {
		if at := f.pairs[pair]; at >= 0 {
			convert.PutPair(text[at:], n)
		}
	}
	y, m, d := calendar.Civil(calendar.DateOf(wall))
	seconds := uint32(calendar.TimeOf(wall) / calendar.Second)
	put(centuryPair, int(uint32(y)/100))
	put(yearPair, int(uint32(y)%100))
	put(monthPair, m)
	put(dayPair, d)
	put(hourPair, int(seconds/3600))
	put(minutePair, int(seconds/60%60))
	put(secondPair, int(seconds%60))
	return dst
}

// parse reads only a valid time that is written just as append writes it.
func (f *fixedForm) parse(text string) (wall int64, ok bool) {
	if len(text) != len(f.template) {
		return 0, false
	}
	for _, at := range f.literals {
		if text[at] != f.template[at] {
			return 0, false
		}
	}
	n := [pairCount]int{centuryPair: 19, yearPair: 70, monthPair: 1, dayPair: 1}
	for pair, at := range &f.pairs {
		if at >= 0 {
			tens, ones := text[at]-'0', text[at+1]-'0'
			if n[pair] = int(10*tens + ones); tens > 9 || ones > 9 {
				return 0, false
			}
		}
	}
	days, ok := calendar.CheckedDate(100*n[centuryPair]+n[yearPair], n[monthPair], n[dayPair])
	seconds := int64(3600*n[hourPair] + 60*n[minutePair] + n[secondPair])
	return days*calendar.Day + seconds*calendar.Second, ok && n[hourPair] < 24 && n[minutePair] < 60 && n[secondPair] < 60
}
