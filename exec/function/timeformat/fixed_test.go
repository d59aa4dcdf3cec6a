package timeformat

import (
	"math/rand/v2"
	"testing"

	"skep/exec/calendar"
)

func TestFixedFormAgreesWithTheGeneralOne(t *testing.T) {
	random, fixed := rand.New(rand.NewPCG(1, 0)), 0
	for try := range 6000 {
		compile, parts := Java, []string{"yyyy", "MM", "dd", "HH", "mm", "ss", "-", " ", "'T'", "' x'", "'1'", "d"}
		if try%2 == 0 {
			compile, parts = Postgres, []string{"YYYY", "MM", "DD", "HH24", "MI", "SS", "/", " ", `"T"`, `" x"`, `""`, "FMDD"}
		}
		var pattern string
		for _, at := range random.Perm(len(parts))[:1+random.IntN(6)] {
			pattern += parts[at]
		}
		layout, err := compile(pattern)
		if err != nil || layout.fixed == nil {
			continue
		}
		general := &Layout{items: layout.items, loose: layout.loose}
		fixed++
		for range 10 {
			wall := calendar.MinDate*calendar.Day + random.Int64N((calendar.MaxDate-calendar.MinDate)*calendar.Day)
			text := general.Append(nil, wall, nil)
			if got := layout.Append(nil, wall, nil); string(got) != string(text) {
				t.Fatalf("%s: got %s, want %s", pattern, got, text)
			}
			if random.IntN(2) == 0 {
				text[random.IntN(len(text))] = "0123469 -:"[random.IntN(10)]
			}
			got, _, gotOK := layout.Parse(string(text))
			if want, _, ok := general.Parse(string(text)); gotOK != ok || ok && got != want {
				t.Fatalf("%q as %q: got %d, %v; want %d, %v", text, pattern, got, gotOK, want, ok)
			}
		}
	}
	if fixed < 1000 {
		t.Errorf("only %d layouts were fixed", fixed)
	}
}
