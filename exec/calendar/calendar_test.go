package calendar

import (
	"testing"
	"time"
)

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	for days := MinDate - 1000; days <= MaxDate+1000; days += 3 {
		want := time.Unix(days*86400, 0).UTC()
		year, month, day := Civil(days)
		isoYear, week := ISOWeek(days)
		wantISOYear, wantWeek := want.ISOWeek()
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || Date(year, month, day) != days ||
			Weekday(days) != int(want.Weekday()) || DayOfYear(days) != want.YearDay() || isoYear != wantISOYear || week != wantWeek ||
			time.Unix((LastOfMonth(days)+1)*86400, 0).UTC().Day() != 1 {
			t.Fatalf("%v: got %d-%d-%d, week %d of %d", want, year, month, day, week, isoYear)
		}
	}
	if MinDate != Date(0, 1, 1) || MaxDate != Date(9999, 12, 31) {
		t.Error("the bounds are wrong")
	}
}

func TestAddMonths(t *testing.T) {
	if AddMonths(Date(2024, 3, 31), -13) != Date(2023, 2, 28) || ValidDate(AddMonths(0, 1<<62)) {
		t.Error("a short month or an overflow is mishandled")
	}
}

func TestInstantAroundClockChanges(t *testing.T) {
	zone, _ := Zone("America/New_York")
	for name, c := range map[string]struct{ wall, hoursBehind int64 }{
		"skipped":    {Date(2024, 3, 10)*Day + 150*Minute, 5},
		"just after": {Date(2024, 3, 10)*Day + 3*Hour, 4},
		"repeated":   {Date(2024, 11, 3)*Day + 90*Minute, 4},
		"winter":     {Date(2024, 11, 3)*Day + 2*Hour, 5},
	} {
		if got := Instant(c.wall, zone) - c.wall; got != c.hoursBehind*Hour {
			t.Errorf("%s: %d hours behind", name, got/Hour)
		}
	}
}

func TestZone(t *testing.T) {
	for name, minutes := range map[string]int64{"Z": 0, "utc": 0, "+05:30": 330, "-0800": -480, "GMT+8": 480, "JST": 540, "Asia/Kolkata": 330} {
		if zone, ok := Zone(name); !ok || Offset(0, zone) != minutes*Minute {
			t.Errorf("%s: got %v", name, zone)
		}
	}
	for _, name := range []string{"", "Local", "+25", "+", "Mars/Olympus", "../zone"} {
		if _, ok := Zone(name); ok {
			t.Errorf("found %q", name)
		}
	}
}
