package scan

import (
	"context"
	"slices"
	"sync"
	"time"

	"skep/exec/files"
)

// sweepFiles bounds what one sweep asks about.
const sweepFiles = 2000

// Visited lists the files that may have something in a worker's caches. Its zero value is empty, and it is safe for
// concurrent use.
type Visited struct {
	mu    sync.Mutex
	files map[string]*visit
	// turns has the same visits, in the order in which sweeps come to them.
	turns []*visit
}

type visit struct {
	files.Visit
	// recent is set if a scan has read the file since its last turn.
	recent bool
}

// note comes after a scan has filled the caches, so that what it adds during a sweep is found by a later one.
func (v *Visited) note(file files.Ref) {
	v.mu.Lock()
	defer v.mu.Unlock()
	known := v.files[file.Identity]
	if known == nil {
		if known = new(visit); v.files == nil {
			v.files = map[string]*visit{}
		}
		v.files[file.Identity], v.turns = known, append(v.turns, known)
	}
	*known = visit{files.Visit{Path: file.Path, Identity: file.Identity, At: time.Now()}, true}
}

// nextIdle takes the next turns, and returns the files that no scan has read since their last.
func (v *Visited) nextIdle() (idle []files.Visit) {
	v.mu.Lock()
	defer v.mu.Unlock()
	taken := v.turns[:min(len(v.turns), sweepFiles)]
	for _, known := range taken {
		if !known.recent {
			idle = append(idle, known.Visit)
		}
		known.recent = false
	}
	v.turns = append(v.turns[len(taken):], taken...)
	return idle
}

func (v *Visited) forget(identities map[string]bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for identity := range identities {
		delete(v.files, identity)
	}
	v.turns = slices.DeleteFunc(v.turns, func(known *visit) bool { return identities[known.Identity] })
}

// Sweep empties the caches of files that have been replaced or deleted. The worker asks, and is not told, so nothing is missed
// while a master or the worker is away. No answer can make a scan wrong: at worst a file is decoded again.
func (s Sources) Sweep(ctx context.Context, outdated files.Outdated) {
	gone := map[string]bool{}
	for _, file := range outdated(ctx, s.Visited.nextIdle()) {
		gone[file.Identity] = true
	}
	if len(gone) > 0 {
		s.Visited.forget(gone)
		s.Footers.Forget(gone)
		s.Cache.Forget(gone)
	}
}
