package timeformat

import (
	"strings"

	"skep/exec/convert"
	"skep/sql/sqlerr"
)

var javaNumbers = map[byte]field{
	'y': year, 'u': year, 'Y': weekYear, 'Q': quarter, 'q': quarter, 'M': month, 'L': month, 'w': week, 'W': weekOfMonth,
	'F': sevenDaysOfMonth, 'd': day, 'D': dayOfYear, 'e': weekdayFromSunday, 'c': weekdayFromSunday,
	'H': hour23, 'k': hour24, 'K': hour11, 'h': hour12, 'm': minute, 's': second,
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

// Java compiles a pattern of DateTimeFormatter, which Hive 4 uses.
func Java(pattern string) (*Layout, error) {
	l := &Layout{}
	for rest := pattern; rest != ""; {
		count := len(rest) - len(strings.TrimLeft(rest, rest[:1]))
		ok := true
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "''"):
			l.addLiteral("'")
			count = 2
		case c == '\'':
			count, ok = l.addQuoted(rest)
		case isLetter(c):
			var it item
			it, ok = javaItem(c, count)
			l.items = append(l.items, it)
		default:
			count = 1
			l.addLiteral(rest[:1])
			ok = !strings.Contains("[]{}#", rest[:1])
		}
		if !ok {
			return nil, sqlerr.New(sqlerr.InvalidDatetimeFormat, "cannot use %q in the date pattern %q",
				convert.Excerpt(rest[:count]), convert.Excerpt(pattern)).WithHint("Put text that stands for itself in single quotes.")
		}
		rest = rest[count:]
	}
	return l.withFixedForm(), nil
}

func (l *Layout) addQuoted(rest string) (length int, closed bool) {
	for end := 1; end < len(rest); end++ {
		if strings.HasPrefix(rest[end:], "''") {
			end++
		} else if rest[end] == '\'' {
			l.addLiteral(strings.ReplaceAll(rest[1:end], "''", "'"))
			return end + 1, true
		}
	}
	return len(rest), false
}

func javaItem(letter byte, count int) (item, bool) {
	letters := map[int]int{4: 0, 5: 1}
	width, special := letters[count]
	if !special {
		width = 3
	}
	colon := ""
	if count%2 == 1 && count > 1 || letter == 'Z' && count == 5 {
		colon = ":"
	}
	switch f, numeric := javaNumbers[letter]; {
	case f == month && count > 2:
		return item{field: monthName, width: width}, count <= 5
	case letter == 'E' || f == weekdayFromSunday && count > 2:
		return item{field: weekdayName, width: width}, count <= 5
	case numeric:
		return item{field: f, width: count, lastDigits: f <= weekYear && count == 2}, count <= 10
	case letter == 'S':
		return item{field: fraction, width: count}, count <= 9
	case letter == 'X' || letter == 'x' || letter == 'Z' && count == 5:
		return item{field: offset, width: count, text: colon, zulu: letter != 'x'}, count <= 5
	case letter == 'Z':
		return item{field: offset, width: 2}, count <= 3
	}
	f, ok := map[byte]field{'a': meridiem, 'G': era, 'V': zoneName, 'z': zoneAbbreviation}[letter]
	return item{field: f}, ok
}

// postgresKeywords has each keyword before any that begins it.
var postgresKeywords = []struct {
	keyword string
	item
}{
	{"YYYY", item{field: year, width: 4}}, {"YYY", item{field: year, width: 3, lastDigits: true}},
	{"YY", item{field: year, width: 2, lastDigits: true}}, {"Y", item{field: year, width: 1, lastDigits: true}},
	{"IYYY", item{field: isoYear, width: 4}}, {"IW", item{field: isoWeek, width: 2}}, {"ID", item{field: weekdayFromMonday, width: 1}},
	{"MONTH", item{field: monthName, padTo: 9}}, {"MON", item{field: monthName, width: 3}}, {"MM", item{field: month, width: 2}},
	{"MI", item{field: minute, width: 2}}, {"MS", item{field: fraction, width: 3}}, {"US", item{field: fraction, width: 6}},
	{"FF1", item{field: fraction, width: 1}}, {"FF2", item{field: fraction, width: 2}}, {"FF3", item{field: fraction, width: 3}},
	{"FF4", item{field: fraction, width: 4}}, {"FF5", item{field: fraction, width: 5}}, {"FF6", item{field: fraction, width: 6}},
	{"DAY", item{field: weekdayName, padTo: 9}}, {"DY", item{field: weekdayName, width: 3}}, {"DDD", item{field: dayOfYear, width: 3}},
	{"DD", item{field: day, width: 2}}, {"D", item{field: weekdayFromSunday, width: 1}}, {"Q", item{field: quarter, width: 1}},
	{"WW", item{field: sevenDaysOfYear, width: 2}}, {"W", item{field: sevenDaysOfMonth, width: 1}},
	{"HH24", item{field: hour23, width: 2}}, {"HH12", item{field: hour12, width: 2}}, {"HH", item{field: hour12, width: 2}},
	{"SSSSS", item{field: secondOfDay, width: 1}}, {"SSSS", item{field: secondOfDay, width: 1}}, {"SS", item{field: second, width: 2}},
	{"AM", item{field: meridiem}}, {"PM", item{field: meridiem}}, {"AD", item{field: era}}, {"BC", item{field: era}},
	{"TZH:TZM", item{field: offset, width: 2, text: ":"}}, {"TZH", item{field: offset, width: 1, text: ":"}},
	{"TZ", item{field: zoneAbbreviation}}, {"OF", item{field: offset, width: 1, text: ":"}},
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}

// Postgres compiles a pattern of to_char and to_timestamp.
func Postgres(pattern string) (*Layout, error) {
	l := &Layout{loose: true}
	for rest := pattern; rest != ""; {
		unpadded := hasPrefixFold(rest, "FM")
		if unpadded {
			rest = rest[2:]
		}
		if it, length := postgresItem(rest, unpadded); length > 0 {
			l.items, rest = append(l.items, it), rest[length:]
			if hasPrefixFold(rest, "TH") && it.field < monthName {
				return nil, sqlerr.Unsupported("the ordinal suffix TH in a date pattern")
			}
		} else if strings.HasPrefix(rest, `"`) {
			var text string
			text, rest, _ = strings.Cut(rest[1:], `"`)
			l.addLiteral(text)
		} else if rest != "" {
			l.addLiteral(rest[:1])
			rest = rest[1:]
		}
	}
	return l.withFixedForm(), nil
}

func postgresItem(rest string, unpadded bool) (it item, length int) {
	for _, known := range postgresKeywords {
		if !hasPrefixFold(rest, known.keyword) {
			continue
		}
		it = known.item
		if written := rest[:len(known.keyword)]; written == known.keyword {
			it.recase = strings.ToUpper
		} else if written[0] >= 'a' {
			it.recase = strings.ToLower
		}
		if unpadded {
			if it.padTo = 0; it.field < fraction && !it.lastDigits {
				it.width = 1
			}
		}
		return it, len(known.keyword)
	}
	return it, 0
}
