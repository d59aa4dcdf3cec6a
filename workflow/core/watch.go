package core

import (
	"slices"
	"strings"
)

type watch struct {
	key      string
	isPrefix bool
}

// watchers finds the entities whose last step read a key.
type watchers struct {
	entities map[watch]map[*entity]struct{}
	// lengths counts the watched prefixes by length: a key has only that many prefixes to look up.
	lengths map[int]int
}

func newWatchers() watchers {
	return watchers{entities: map[watch]map[*entity]struct{}{}, lengths: map[int]int{}}
}

func (w watchers) of(key string) (found []*entity) {
	collect := func(at watch) {
		for e := range w.entities[at] {
			if !e.dirty {
				found = append(found, e)
			}
		}
	}
	collect(watch{key: key})
	for length := range w.lengths {
		if length <= len(key) {
			collect(watch{key[:length], true})
		}
	}
	slices.SortFunc(found, func(a, b *entity) int { return strings.Compare(a.key, b.key) })
	return found
}

func (w watchers) replace(e *entity, watches map[watch]struct{}) {
	for old := range e.watches {
		if _, still := watches[old]; still {
			continue
		}
		if delete(w.entities[old], e); len(w.entities[old]) == 0 {
			delete(w.entities, old)
			w.count(old, -1)
		}
	}
	for at := range watches {
		if w.entities[at] == nil {
			w.entities[at] = map[*entity]struct{}{}
			w.count(at, 1)
		}
		w.entities[at][e] = struct{}{}
	}
	e.watches = watches
}

func (w watchers) count(at watch, change int) {
	if !at.isPrefix {
		return
	}
	if w.lengths[len(at.key)] += change; w.lengths[len(at.key)] == 0 {
		delete(w.lengths, len(at.key))
	}
}
