package convert

import (
	"encoding/binary"
	"strings"
	"time"

	"skep/exec/calendar"
)

// cursor reads the parts of a date, a time or an interval. Once a part is missing, failed stays set.
type cursor struct {
	text   string
	at     int
	failed bool
}

func (c *cursor) done() bool { return c.at == len(c.text) }

func (c *cursor) accept(b byte) bool {
	if c.at < len(c.text) && c.text[c.at] == b {
		c.at++
		return true
	}
	return false
}

func (c *cursor) expect(b byte) {
	if !c.accept(b) {
		c.failed = true
	}
}

func (c *cursor) atDigit() bool { return c.at < len(c.text) && isDigit(c.text[c.at]) }

// number reads from one to so many digits.
func (c *cursor) number(most int) int {
	n, start := 0, c.at
	for ; c.at < start+most && c.atDigit(); c.at++ {
		n = n*10 + int(c.text[c.at]-'0')
	}
	if c.at == start {
		c.failed = true
	}
	return n
}

// fraction reads a point and digits, if they are there, as millionths. Further digits are dropped.
func (c *cursor) fraction() (millionths int64) {
	if c.accept('.') {
		for unit := calendar.Second / 10; c.atDigit(); c.at, unit = c.at+1, unit/10 {
			millionths += unit * int64(c.text[c.at]-'0')
		}
	}
	return millionths
}

// afterHour reads MM[:SS[.F]].
func (c *cursor) afterHour() int64 {
	minute, second, fraction := c.number(2), 0, int64(0)
	if c.accept(':') {
		second, fraction = c.number(2), c.fraction()
	}
	if minute > 59 || second > 59 {
		c.failed = true
	}
	return int64(minute)*calendar.Minute + int64(second)*calendar.Second + fraction
}

func (c *cursor) date() int64 {
	year := c.number(4)
	c.expect('-')
	month := c.number(2)
	c.expect('-')
	days, valid := calendar.CheckedDate(year, month, c.number(2))
	if !valid {
		c.failed = true
	}
	return days
}

// digitPairs reads eight bytes laid out as a form, in which 0 stands for a digit. In the result, the byte at the place
// of each digit has the number of two digits that begins there.
func digitPairs(text string, form, digitsAt uint64) (pairs uint64, ok bool) {
	const topHalves, sixes = 0xf0f0f0f0f0f0f0f0, 0x0606060606060606
	digits := binary.LittleEndian.Uint64([]byte(text[:8])) ^ form
	return 10*digits + digits>>8, digits&^digitsAt|(digits|(digits+sixes))&topHalves == 0
}

// parseUsualTime reads a valid YYYY-MM-DD or YYYY-MM-DD HH:MM:SS.
func parseUsualTime(text string) (wall int64, ok bool) {
	const dashes, colons, threePairs = 0x30302d30302d3030, 0x30303a30303a3030, 0xffff00ffff00ffff
	if len(text) != len(time.DateOnly) && len(text) != len(time.DateTime) || !isDigit(text[0]) || !isDigit(text[1]) {
		return 0, false
	}
	date, ok := digitPairs(text[2:], dashes, threePairs)
	days, valid := calendar.CheckedDate(1000*int(text[0]-'0')+100*int(text[1]-'0')+int(byte(date)), int(byte(date>>24)), int(byte(date>>48)))
	if !ok || !valid || len(text) == len(time.DateOnly) {
		return days * calendar.Day, ok && valid
	}
	clock, ok := digitPairs(text[11:], colons, threePairs)
	hour, minute, second := int64(byte(clock)), int64(byte(clock>>24)), int64(byte(clock>>48))
	return days*calendar.Day + (3600*hour+60*minute+second)*calendar.Second, ok && text[10] == ' ' && hour < 24 && minute < 60 && second < 60
}

// ParseTimestamp reads a date, then perhaps a time after a space or a T, then perhaps a time zone. It returns the time
// as written, and the zone or nil.
func ParseTimestamp(text string) (wall int64, zone *time.Location, ok bool) {
	if wall, ok = parseUsualTime(text); ok {
		return wall, nil, true
	}
	c := cursor{text: text}
	wall = c.date() * calendar.Day
	if (c.accept(' ') || c.accept('T')) && c.atDigit() {
		hour := c.number(2)
		if wall += int64(hour) * calendar.Hour; c.accept(':') {
			wall += c.afterHour()
		}
		c.failed = c.failed || hour > 23
	}
	if c.failed || c.done() {
		return wall, nil, !c.failed
	}
	zone, ok = calendar.Zone(trimSpace(text[c.at:]))
	return wall, zone, ok
}

// postgresDates are the other forms of a date that PostgreSQL reads in its default style.
var postgresDates = []string{
	"20060102", "2006/1/2", "2006.1.2", "1/2/2006", "1-2-2006", "2-Jan-2006", "2006-Jan-2",
	"Jan 2 2006", "Jan 2, 2006", "January 2 2006", "January 2, 2006", "2 Jan 2006", "2 January 2006",
}

// respellDate rewrites such a date at the start of text as YYYY-MM-DD.
func respellDate(text string) string {
	if strings.EqualFold(text, "epoch") {
		return "1970-01-01 00:00:00Z"
	}
	words := strings.SplitN(text, " ", 4)
	for _, layout := range postgresDates {
		n := min(strings.Count(layout, " ")+1, len(words))
		if date, err := time.Parse(layout, strings.Join(words[:n], " ")); err == nil {
			return strings.Join(append([]string{date.Format(time.DateOnly)}, words[n:]...), " ")
		}
	}
	return text
}

// ParseTime reads HH:MM[:SS[.F]] as microseconds since midnight.
func ParseTime(text string) (int64, bool) {
	c := cursor{text: text}
	hour := c.number(2)
	c.expect(':')
	micros := int64(hour)*calendar.Hour + c.afterHour()
	return micros, !c.failed && c.done() && hour < 24
}

// AppendPadded writes n, which is not negative, with leading zeros up to a width.
func AppendPadded(dst []byte, n int64, width int) []byte {
	return appendDigits(dst, uint64(n), max(width, 1))
}

func appendPair(dst []byte, before byte, n int64) []byte {
	pair := pairs[n&127]
	return append(dst, before, byte(pair), byte(pair>>8))
}

// AppendDate writes YYYY-MM-DD.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := calendar.Civil(days)
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	if year > 9999 {
		dst, year = AppendInteger(dst, int64(year/10000)), year%10000
	}
	dst = append(dst, "0000-00-00"...)
	date := dst[len(dst)-10:]
	PutPair(date, year/100)
	PutPair(date[2:], year%100)
	PutPair(date[5:], month)
	PutPair(date[8:], day)
	return dst
}

// appendClock writes HH:MM:SS; the hours may exceed a day.
func appendClock(dst []byte, micros uint64) []byte {
	seconds := micros / uint64(calendar.Second)
	hours := seconds / 3600
	if hours > 99 {
		dst, hours = appendDigits(dst, hours/100, 1), hours%100
	}
	dst = append(dst, "00:00:00"...)
	clock := dst[len(dst)-8:]
	PutPair(clock, int(hours))
	PutPair(clock[3:], int(seconds/60%60))
	PutPair(clock[6:], int(seconds%60))
	return dst
}

// appendFraction writes the part of a second, if there is one, without trailing zeros.
func appendFraction(dst []byte, micros uint64) []byte {
	fraction, width := int64(micros%uint64(calendar.Second)), 6
	if fraction == 0 {
		return dst
	}
	for ; fraction%10 == 0; width-- {
		fraction /= 10
	}
	return AppendPadded(append(dst, '.'), fraction, width)
}

// AppendTimestamp writes YYYY-MM-DD HH:MM:SS[.F].
func AppendTimestamp(dst []byte, micros int64) []byte {
	clock := uint64(calendar.TimeOf(micros))
	return appendFraction(appendClock(append(AppendDate(dst, calendar.DateOf(micros)), ' '), clock), clock)
}

func (s Style) appendInstant(dst []byte, instant int64) []byte {
	offset := calendar.Offset(instant, s.Zone)
	dst = AppendTimestamp(dst, instant+offset)
	if s.Hive {
		if instant%calendar.Second == 0 {
			dst = append(dst, ".0"...)
		}
		return append(append(dst, ' '), s.Zone.String()...)
	}
	sign, seconds := byte('+'), offset/calendar.Second
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	dst = appendPair(dst, sign, seconds/3600)
	if seconds%3600 != 0 {
		dst = appendPair(dst, ':', seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = appendPair(dst, ':', seconds%60)
	}
	return dst
}
