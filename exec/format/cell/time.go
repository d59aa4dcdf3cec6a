package cell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"skep/exec/convert"
)

// timeSyntax finds three parts of a date, what lies between the first two, and a time of day.
var timeSyntax = regexp.MustCompile(`^(?:[A-Za-z]{3,9}, )?(\d{1,4}|[A-Za-z]{3,9})([-/. ]) ?(\d{1,2}|[A-Za-z]{3,9})(?:[-/. ]|[.,] )(\d{1,4})` +
	`(?:(?:[ T]+|, )(\d{1,2})(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AaPp][Mm])? ?(Z|UTC|GMT|[-+][\d:]+)?)?$`)

func monthNamed(name string) string {
	for month := time.January; month <= time.December; month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return strconv.Itoa(int(month))
		}
	}
	return name
}

// parseTime reads the common spellings of a date with a four-digit year. Only those like 03/04/2024 depend on dayFirst.
func parseTime(text string, dayFirst bool) (wall int64, zone *time.Location, ok bool) {
	parts := timeSyntax.FindStringSubmatch(text)
	if parts == nil {
		return 0, nil, false
	}
	year, month, day := parts[4], parts[1], parts[3]
	switch {
	case len(parts[1]) == 4 && isDigits(parts[1]):
		year, month, day = parts[1], parts[3], parts[4]
	case isDigits(parts[1]) && (dayFirst || parts[2] == "." || !isDigits(parts[3])):
		month, day = day, month
	}
	if !isDigits(month) {
		month = monthNamed(month)
	}
	hour, _ := strconv.Atoi(parts[5])
	if meridiem := strings.ToLower(parts[7]); meridiem != "" {
		if hour > 12 {
			return 0, nil, false
		}
		if hour %= 12; meridiem == "pm" {
			hour += 12
		}
	}
	wall, zone, ok = convert.ParseTimestamp(fmt.Sprintf("%s-%s-%s %d%s%s", year, month, day, hour, strings.Replace(parts[6], ",", ".", 1), parts[8]))
	return wall, zone, ok && len(year) == 4
}
