// Package core is the scheduler that scheduled queries, Oozie's jobs and alerts share. All their state is in the journal.
// A Machine looks at one entity's state and the time, and says what to write, what work to start and when to look again.
// Core, which does no I/O, steps an entity again whenever something that it read changes. Runner is the shell round Core
// that owns the clock, the commits and the goroutines, on the master that leads.
//
// Work starts only after the step that started it has been committed, with a token that the entity's state holds. Work
// records its outcome only if the state still holds the token. So an attempt that a new leader has replaced cannot land.
package core

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"skep/internal/journal"
)

// Machine is one kind of entity.
type Machine interface {
	// Prefix starts the key of each entity's main record. The rest of the key is the entity's ID.
	Prefix() string
	// Step must do no I/O. It is called again after its own writes, until it makes none.
	Step(*Step) error
	// Work does a task and records the outcome. If it does not, the next step finds the task lost.
	Work(context.Context, Task)
}

// Lane is a kind of work that has a limit of its own, so that one kind never waits for another.
type Lane uint8

// The lanes.
const (
	Fresh Lane = iota
	Backfill
	Delivery
	lanes
)

// Limits says how many tasks each lane runs at once.
type Limits [lanes]int

// Token names one attempt at some work.
type Token string

// Task is an attempt at a part of an entity's work.
type Task struct {
	Entity, Part string
	Token        Token
}

// Step is one look at an entity. Whatever it reads is watched, and whatever it writes must be unchanged at the commit.
type Step struct {
	ID  string
	Now time.Time

	round   *Round
	entity  *entity
	txn     *journal.Txn
	watches map[watch]struct{}
	wake    time.Time
	started []*attempt
	kept    map[Token]bool
	denied  [lanes]bool
}

// Get implements journal.Reader.
func (s *Step) Get(key string) ([]byte, bool) {
	s.watches[watch{key: key}] = struct{}{}
	return s.txn.Get(key)
}

// Scan implements journal.Reader.
func (s *Step) Scan(prefix string) iter.Seq2[string, []byte] {
	s.watches[watch{key: prefix, isPrefix: true}] = struct{}{}
	return s.Unwatched().Scan(prefix)
}

// Unwatched reads what need not wake the entity when it changes.
func (s *Step) Unwatched() journal.Reader { return s.txn.Peek() }

// Put sets a key.
func (s *Step) Put(key string, value []byte) {
	s.watches[watch{key: key}] = struct{}{}
	s.txn.Put(key, value)
}

// Delete removes a key.
func (s *Step) Delete(key string) {
	s.watches[watch{key: key}] = struct{}{}
	s.txn.Delete(key)
}

// Reached reports whether a time has come. If it has not, the entity is stepped again when it does.
func (s *Step) Reached(moment time.Time) bool {
	if !moment.After(s.Now) {
		return true
	}
	if s.wake.IsZero() || moment.Before(s.wake) {
		s.wake = moment
	}
	return false
}

// Start asks for work, whose token the step must write. If the lane is full, the entity is stepped again when it has room.
func (s *Step) Start(lane Lane, part string) (token Token, admitted bool) {
	r := s.round
	if r.used[lane] >= r.core.limits[lane] {
		s.denied[lane] = true
		return "", false
	}
	r.used[lane]++
	r.tokens++
	// Of all the rounds on one view that start the same work, one at most commits.
	token = Token(strconv.FormatUint(uint64(r.txn.Base().Index()), 10) + "." + strconv.Itoa(r.tokens))
	s.started = append(s.started, &attempt{Task: Task{Entity: s.ID, Part: part, Token: token}, entity: s.entity, lane: lane})
	s.kept[token] = true
	return token, true
}

// Keep reports whether an attempt is under way on this master. Those that a step does not keep are stopped.
func (s *Step) Keep(token Token) bool {
	if _, running := s.entity.attempts[token]; running {
		s.kept[token] = true
	}
	return s.kept[token]
}

// Tasks lists the entity's attempts that were under way on this master before the step.
func (s *Step) Tasks() (tasks []Task) {
	for _, token := range slices.Sorted(maps.Keys(s.entity.attempts)) {
		tasks = append(tasks, s.entity.attempts[token].Task)
	}
	return tasks
}
