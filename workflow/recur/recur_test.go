package recur

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"skep/internal/seeds"
)

// The zones change their clocks at 01:00, at 02:00, at midnight, and by half an hour.
var zoneNames = []string{"Europe/London", "America/Los_Angeles", "America/Sao_Paulo", "Australia/Lord_Howe", "Asia/Kolkata"}

func TestADailyRuleFiresOnceOnEachDay(t *testing.T) {
	seeds.Each(t, 40, func(t *testing.T, random *rand.Rand) {
		zone, _ := time.LoadLocation(zoneNames[random.IntN(len(zoneNames))])
		hour, minute := random.IntN(4), 15*random.IntN(4)
		byCron, err := Cron(fmt.Sprint(minute, " ", hour, " * * *"), zone)
		if err != nil {
			t.Fatal(err)
		}
		for _, rule := range []Rule{byCron, Every(Day, time.Date(2020, 1, 1, hour, minute, 0, 0, time.UTC), zone)} {
			times := slices.Collect(Between(rule, time.Date(2018, 1, 1, 0, 0, 0, 0, zone), time.Date(2019, 1, 1, 0, 0, 0, 0, zone)))
			moved := 0
			for i, fired := range times {
				local := fired.In(zone)
				if local.Hour() != hour || local.Minute() != minute {
					moved++
				}
				if local.YearDay() != i+1 || len(times) != 365 || moved > 1 || i > 0 && !Before(rule, fired).Equal(times[i-1]) {
					t.Fatalf("%02d:%02d in %s fires %d times, the one numbered %d at %s", hour, minute, zone, len(times), i+1, local)
				}
			}
		}
	})
}

func TestAnHourlyRuleFollowsRealTime(t *testing.T) {
	zone, _ := time.LoadLocation("America/Los_Angeles")
	rule, _ := Cron("0 20 * * * ?", zone)
	last := From(rule, time.Date(2045, 1, 1, 0, 0, 0, 0, zone))
	for range 24 * 366 {
		next := rule.After(last)
		if next.Sub(last) != time.Hour {
			t.Fatalf("after %s comes %s", last.In(zone), next.In(zone))
		}
		last = next
	}
}

func TestSkippedTimesKeepTheirOrder(t *testing.T) {
	zone, _ := time.LoadLocation("America/Los_Angeles")
	rule, _ := Cron("10,40 2 * * *", zone)
	var got []string
	for fired := range Between(rule, time.Date(2025, 3, 9, 0, 0, 0, 0, zone), time.Date(2025, 3, 10, 2, 20, 0, 0, zone)) {
		got = append(got, fired.In(zone).Format("02 15:04"))
	}
	if want := []string{"09 03:10", "09 03:40", "10 02:10"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{"0 */10 * * * ? *", "5 4 L-2 * *", "0 0 22-2 LW JAN-MAR ? 2030/2", "0 6 * * 5#3,7", "0 0 0 15W * 6L"} {
		f.Add(seed)
	}
	zone, _ := time.LoadLocation("Europe/London")
	now := time.Date(2025, 10, 26, 0, 30, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if rule, err := Cron(text, zone); err == nil {
			if next := rule.After(now); !next.IsZero() && (!next.After(now) || !From(rule, next).Equal(next)) {
				t.Errorf("%q gives %s", text, next)
			}
		}
	})
}
