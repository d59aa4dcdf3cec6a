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

func TestOldJobsLoseTheirDetailsFirst(t *testing.T) {
	folder := t.TempDir()
	add := func(from, to int) {
		s := Open(folder, "sql")
		defer s.Close()
		for i := from; i < to; i++ {
			s.Add(Job{Summary{ID: fmt.Sprint(i), Kind: "sql", State: Succeeded}, Detail{Attempts: []Attempt{{Log: "log"}}}})
		}
	}
	add(0, segmentJobs)
	details, _ := filepath.Glob(filepath.Join(folder, "brief", "*"+detailsExtension))
	if err := os.Truncate(details[0], maxDetailBytes+1); err != nil {
		t.Fatal(err)
	}
	add(segmentJobs, segmentJobs+1)
	s := Open(folder, "sql")
	defer s.Close()
	for id, attempts := range map[int]int{0: 0, segmentJobs: 1} {
		if found, err := s.Find(Query{ID: fmt.Sprint(id), Depth: Logs}); err != nil || len(found) != 1 || len(found[0].Detail.Attempts) != attempts {
			t.Errorf("job %d: %v, %v", id, found, err)
		}
	}
}
