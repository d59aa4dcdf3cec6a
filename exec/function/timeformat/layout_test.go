package timeformat

import (
	"testing"
	"time"

	"skep/exec/internal/sample"
	"skep/sql/types"
)

func TestAgreesWithTheStandardLibrary(t *testing.T) {
	source, zone := sample.New(1), time.FixedZone("", -9000)
	for _, c := range []struct {
		compile         func(string) (*Layout, error)
		pattern, layout string
	}{
		{Java, "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "2006-01-02T15:04:05.000000Z07:00"},
		{Java, "EEEE, MMMM d yyyy h:mm:ss.SSSSSS a Z", "Monday, January 2 2006 3:04:05.000000 PM -0700"},
		{Java, "yyyyDDDHHmmss.SSSSSS 'o''clock' EEE", "2006002150405.000000 o'clock Mon"},
		{Postgres, `YYYY-MM-DD"T"HH24:MI:SS.USOF`, "2006-01-02T15:04:05.000000-07:00"},
		{Postgres, "Dy FMDD FMMonth YYYY HH12:MI:SS.US am", "Mon 2 January 2006 03:04:05.000000 pm"},
	} {
		layout, err := c.compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		for range 2000 {
			wall := source.Value(types.Timestamp).Int
			want := time.UnixMicro(wall).Add(9000 * time.Second).In(zone).Format(c.layout)
			if got := string(layout.Append(nil, wall, zone)); got != want {
				t.Fatalf("%s: got %s, want %s", c.pattern, got, want)
			}
			if back, _, ok := layout.Parse(want); !ok || back != wall {
				t.Fatalf("%s does not read %s back", c.pattern, want)
			}
		}
	}
}

func TestWeeksAtTheTurnOfAYear(t *testing.T) {
	wall := time.Date(2019, 12, 29, 0, 0, 0, 0, time.UTC).UnixMicro()
	java, _ := Java("YYYY w W F")
	postgres, _ := Postgres("IYYY IW ID WW")
	if got := string(postgres.Append(append(java.Append(nil, wall, nil), '|'), wall, nil)); got != "2020 1 5 5|2019 52 7 52" {
		t.Error(got)
	}
}

func TestRefusesWhatNamesNoTime(t *testing.T) {
	layout, _ := Java("yyyy-MM-dd HH:mm")
	for _, text := range []string{"2023-02-29 00:00", "2024-01-01 24:00", "2024-01-01 00:60", "2024-01-01", "2024-01-01 00:00x", ""} {
		if _, _, ok := layout.Parse(text); ok {
			t.Errorf("read %q", text)
		}
	}
	for _, pattern := range []string{"yyyy-tt", "'open", "MMMMMM"} {
		if _, err := Java(pattern); err == nil {
			t.Errorf("compiled %q", pattern)
		}
	}
}

func FuzzLayouts(f *testing.F) {
	f.Add("yyyy-MM-dd'T'HH:mm:ss.SSS XXX", "2024-02-29T13:45:30.123 +01:00", int64(0))
	f.Add(`FMDay, IW "of" IYYY TZ`, "Monday, 9 of 2024 UTC", int64(-1))
	f.Fuzz(func(t *testing.T, pattern, text string, wall int64) {
		for _, compile := range []func(string) (*Layout, error){Java, Postgres} {
			if layout, err := compile(pattern); err == nil {
				layout.Parse(string(layout.Append(nil, wall, nil)))
				if wall, _, ok := layout.Parse(text); ok && time.UnixMicro(wall).Year() > 10000 {
					t.Errorf("%q by %q is past the last year", text, pattern)
				}
			}
		}
	})
}
