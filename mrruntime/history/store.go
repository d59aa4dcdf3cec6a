package history

import (
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"time"
)

const (
	flushAfter = 200 * time.Millisecond
	// maxPending bounds the memory of jobs that wait for a disk that does not keep up. Later ones go unrecorded.
	maxPending = 50_000
	// briefMicros is the time within which a successful query counts as brief.
	briefMicros = 1_000_000
)

// Store holds past jobs. It is safe for concurrent use, and a nil Store holds nothing.
type Store struct {
	mu      sync.Mutex
	pending []Job
	closed  bool

	disk sync.Mutex
	// Brief queries have a shelf of their own, so that a busy dashboard does not push out the nightly jobs.
	brief, others shelf
	briefKind     string
}

// Open reads nothing until the history is used. Jobs of briefKind that succeed at once are bounded apart from the rest.
func Open(folder, briefKind string) *Store {
	// A long job is written twice: see Add.
	return &Store{
		brief: shelf{folder: filepath.Join(folder, "brief"), keep: 10_000}, others: shelf{folder: filepath.Join(folder, "others"), keep: 20_000},
		briefKind: briefKind,
	}
}

// Add records a job. It takes the place of an earlier record with its id.
func (s *Store) Add(job Job) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.pending) == maxPending {
		return
	}
	if s.pending = append(s.pending, job); len(s.pending) == 1 {
		time.AfterFunc(flushAfter, s.flushLocking)
	}
}

func (s *Store) flushLocking() {
	s.disk.Lock()
	defer s.disk.Unlock()
	s.flush()
}

func (s *Store) flush() {
	s.mu.Lock()
	pending := s.pending
	s.pending = nil
	s.mu.Unlock()
	var brief, others []*Job
	for i := range pending {
		if job := &pending[i]; job.Kind == s.briefKind && job.State == Succeeded && job.Ended-job.Started < briefMicros {
			brief = append(brief, job)
		} else {
			others = append(others, job)
		}
	}
	if err := errors.Join(s.brief.add(brief), s.others.add(others)); err != nil {
		slog.Warn("cannot write the history of jobs", "error", err)
	}
}

// Find returns the jobs that a query picks, in no order.
func (s *Store) Find(query Query) (found []Job, err error) {
	if s == nil {
		return nil, nil
	}
	s.disk.Lock()
	defer s.disk.Unlock()
	s.flush()
	seen := map[string]bool{}
	isLatest := func(job *Summary) bool {
		if query.ID != "" && query.ID != job.ID || seen[job.ID] {
			return false
		}
		seen[job.ID] = true
		return query.Picks(job)
	}
	if found, err = s.brief.find(nil, isLatest, query.Depth); err != nil {
		return nil, err
	}
	return s.others.find(found, isLatest, query.Depth)
}

// Close writes what is pending.
func (s *Store) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.flushLocking()
}
