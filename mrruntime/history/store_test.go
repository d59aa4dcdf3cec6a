package history

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestTheHistoryIsBoundedAndSurvivesATornWrite(t *testing.T) {
	folder := t.TempDir()
	add := func(s *Store, id string, state State) {
		s.Add(Job{Summary{ID: id, Kind: "sql", State: state}, Detail{Attempts: []Attempt{{Log: id}}}})
	}
	s := Open(folder, "sql")
	add(s, "nightly", Failed)
	for i := range 12_001 {
		add(s, fmt.Sprint(i), Succeeded)
	}
	s.Close()
	segments, _ := filepath.Glob(filepath.Join(folder, "brief", "*"+summariesExtension))
	if err := os.Truncate(segments[len(segments)-1], 11); err != nil {
		t.Fatal(err)
	}
	s = Open(folder, "sql")
	add(s, "after", Succeeded)
	s.Close()
	s = Open(folder, "sql")
	if all, err := s.Find(Query{}); len(all) != 10_002 || err != nil {
		t.Errorf("%d jobs, %v", len(all), err)
	}
	for id, kept := range map[string]bool{"nightly": true, "0": false, "2000": true, "11999": true, "12000": false, "after": true} {
		found, err := s.Find(Query{ID: id, Depth: Logs})
		if err != nil || (len(found) == 1) != kept || kept && found[0].Detail.Attempts[0].Log != id {
			t.Errorf("%s: %v, %v", id, found, err)
		}
	}
}
