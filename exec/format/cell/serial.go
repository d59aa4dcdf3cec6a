package cell

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"skep/exec/calendar"
)

// A spreadsheet keeps a time as a count of days. These are the counts, from 1900, of the days that are taken for dates
// unasked: a number in a column of dates must be recent, and one in a column that is only named like dates, plausible.
const (
	firstPlausible = 10_000 // 1927
	firstRecent    = 25_569 // 1970
	lastPlausible  = 73_050 // 2099
)

// serials is the range of the plain numbers that a column has held.
type serials struct {
	count       int
	least, most float64
	hasClock    bool
}

func serialOf(text string) (float64, bool) {
	whole, fraction, hasPoint := strings.Cut(strings.Replace(text, ",", ".", 1), ".")
	if len(whole) > 5 || !isDigits(whole) || hasPoint && !isDigits(fraction) {
		return 0, false
	}
	days, err := strconv.ParseFloat(whole+"."+fraction, 64)
	return days, err == nil
}

func (s *serials) observe(text string) {
	days, ok := serialOf(text)
	if !ok {
		return
	}
	if s.count++; s.count == 1 {
		s.least = days
	}
	s.least, s.most, s.hasClock = min(s.least, days), max(s.most, days), s.hasClock || days != math.Trunc(days)
}

// Serials describes the values of a column that may be a spreadsheet's dates.
type Serials struct {
	// Example is "" if there are none. Recent says that all lie from 1970 to 2099, and HasClock that some have a time of day.
	Example          string
	Recent, HasClock bool
	// Plausible says that they lie from 1927 to 2099, and that the column's other values, if any, are dates.
	Plausible bool
}

// Serials is what the values say of being a spreadsheet's dates.
func (g *Guess) Serials() Serials {
	s := g.serials
	if s.count == 0 {
		return Serials{}
	}
	return Serials{
		Example: strconv.FormatFloat(s.least, 'f', -1, 64), HasClock: s.hasClock || g.hasClock, Recent: s.least >= firstRecent && s.most <= lastPlausible,
		Plausible: s.least >= firstPlausible && s.most <= lastPlausible && s.count+max(g.times.fits[usualWay], g.times.fits[otherWay]) == g.values,
	}
}

var dateName = regexp.MustCompile(`(^|_)(date|datetime|timestamp|day|dt|ts|dob|datum|fecha|birthday|born|created|updated|modified|expires|expiry|due)$|` +
	`^(date|datum|fecha)_|^(time|when|at)$|[a-z]ed_(at|on)$|(birth|ship|order|start|end|due|hire|invoice|commit|receipt|delivery|sale)date$`)

// IsNamedLikeDates reports whether a column's Name is one that people give to dates.
func IsNamedLikeDates(name string) bool {
	return dateName.MatchString(name) && !strings.Contains(name, "per_")
}

// parseSerial reads a count of days in the system of 1900 or of 1904, to the millisecond, which is all that spreadsheets keep.
func parseSerial(text string, system int) (wall int64, ok bool) {
	const firstOfMarch1900 = 61
	days, ok := serialOf(text)
	origin := calendar.Date(1904, 1, 1)
	if system == 1900 {
		// Excel counts a 29 February 1900, and other spreadsheets do not, so they disagree about earlier days.
		origin, ok = calendar.Date(1899, 12, 30), ok && days >= firstOfMarch1900
	}
	millis := days * float64(calendar.Day/calendar.Millisecond)
	// A count that was written with few digits is as near to a whole second as it can be.
	_, fraction, _ := strings.Cut(strings.Replace(text, ",", ".", 1), ".")
	if seconds := math.Round(millis / 1000); math.Abs(seconds*1000-millis) <= 86_400_000/2/math.Pow10(len(fraction)) {
		millis = seconds * 1000
	}
	return origin*calendar.Day + int64(math.Round(millis))*calendar.Millisecond, ok
}
