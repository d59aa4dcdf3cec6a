package core

import (
	"cmp"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/google/btree"

	"skep/internal/journal"
)

const (
	// stepsPerRound bounds a commit, and so how long a crowd of due entities keeps another waiting.
	stepsPerRound   = 256
	pauseAfterError = 10 * time.Second
)

type entity struct {
	key      string
	machine  Machine
	watches  map[watch]struct{}
	wake     time.Time
	attempts map[Token]*attempt
	dirty    bool
	queued   [lanes]bool
}

type attempt struct {
	Task
	entity *entity
	lane   Lane
}

// Core decides which entities to step. It remembers nothing that the journal cannot give a new leader.
type Core struct {
	machines []Machine
	limits   Limits
	view     *journal.View
	entities map[string]*entity
	dirty    []*entity
	watchers watchers
	timers   *btree.BTreeG[*entity]
	attempts map[Token]*attempt
	used     Limits
	// queues hold the entities that found a lane full, first come first.
	queues [lanes][]*entity
}

// New starts with every entity of the view due for a step.
func New(view *journal.View, limits Limits, machines ...Machine) *Core {
	c := &Core{machines: machines, limits: limits, view: view, entities: map[string]*entity{}, attempts: map[Token]*attempt{}, watchers: newWatchers()}
	c.timers = btree.NewG(16, func(a, b *entity) bool { return cmp.Or(a.wake.Compare(b.wake), strings.Compare(a.key, b.key)) < 0 })
	for _, machine := range machines {
		for key := range view.Scan(machine.Prefix()) {
			c.touch(c.entityAt(key, machine))
		}
	}
	return c
}

func (c *Core) entityAt(key string, machine Machine) *entity {
	if c.entities[key] == nil {
		c.entities[key] = &entity{key: key, machine: machine, attempts: map[Token]*attempt{}}
	}
	return c.entities[key]
}

func (c *Core) touch(e *entity) {
	if !e.dirty {
		e.dirty, c.dirty = true, append(c.dirty, e)
	}
}

// Observe moves on to a newer view, in which the given keys have changed.
func (c *Core) Observe(view *journal.View, changed []string) {
	c.view = view
	for _, key := range changed {
		for _, machine := range c.machines {
			if strings.HasPrefix(key, machine.Prefix()) {
				c.touch(c.entityAt(key, machine))
			}
		}
		for _, e := range c.watchers.of(key) {
			c.touch(e)
		}
	}
}

// SetLimits holds from the next round on. It stops nothing.
func (c *Core) SetLimits(limits Limits) { c.limits = limits }

// Finished notes that work has ended. Whatever it committed must have been observed.
func (c *Core) Finished(token Token) {
	a := c.attempts[token]
	delete(c.attempts, token)
	delete(a.entity.attempts, token)
	c.used[a.lane]--
	c.touch(a.entity)
}

// NextWake is the first time at which an entity is due, or zero.
func (c *Core) NextWake() time.Time {
	if first, ok := c.timers.Min(); ok {
		return first.wake
	}
	return time.Time{}
}

func (c *Core) setWake(e *entity, wake time.Time) {
	if !e.wake.IsZero() {
		c.timers.Delete(e)
	}
	if e.wake = wake; !wake.IsZero() {
		c.timers.ReplaceOrInsert(e)
	}
}

// due takes the entities for a round: first those whose turn in a lane has come.
func (c *Core) due(now time.Time) (due []*entity) {
	for first, ok := c.timers.Min(); ok && !first.wake.After(now); first, ok = c.timers.Min() {
		c.setWake(first, time.Time{})
		c.touch(first)
	}
	for lane, queue := range c.queues {
		turns := max(0, min(len(queue), c.limits[lane]-c.used[lane]))
		for _, e := range queue[:turns] {
			if e.queued[lane] = false; !slices.Contains(due, e) {
				due = append(due, e)
			}
		}
		c.queues[lane] = queue[turns:]
	}
	turns, taken := len(due), min(len(c.dirty), stepsPerRound)
	for _, e := range c.dirty[:taken] {
		if e.dirty = false; !slices.Contains(due[:turns], e) {
			due = append(due, e)
		}
	}
	c.dirty = c.dirty[taken:]
	return due
}

// Round is some steps that are committed together. It must end in Committed or Refused before Core is used again.
type Round struct {
	// Errors are those of steps that had no effect, and will be tried again.
	Errors []error

	core   *Core
	txn    *journal.Txn
	steps  []*Step
	used   Limits
	tokens int
}

// Round steps the entities that are due. It returns nil if there are none.
func (c *Core) Round(now time.Time) *Round {
	due := c.due(now)
	if len(due) == 0 {
		return nil
	}
	r := &Round{core: c, txn: c.view.Begin(), used: c.used}
	for _, e := range due {
		r.step(e, now)
	}
	return r
}

func (r *Round) step(e *entity, now time.Time) {
	s := &Step{
		ID: strings.TrimPrefix(e.key, e.machine.Prefix()), Now: now,
		round: r, entity: e, txn: r.txn.Peek().Begin(), watches: map[watch]struct{}{}, kept: map[Token]bool{},
	}
	r.steps = append(r.steps, s)
	if _, exists := s.txn.Get(e.key); !exists {
		return
	}
	used := r.used
	if err := guardedStep(s); err != nil {
		r.Errors, r.used, s.started, s.wake = append(r.Errors, fmt.Errorf("%s: %w", e.key, err)), used, nil, now.Add(pauseAfterError)
		for token := range e.attempts {
			s.Keep(token)
		}
		return
	}
	writes := s.txn.Batch().Writes
	if len(writes) > 0 {
		r.txn.Require(r.txn.Base().Unchanged(e.key))
	}
	for _, write := range writes {
		if r.txn.Require(r.txn.Base().Unchanged(write.Key)); write.Delete {
			r.txn.Delete(write.Key)
		} else {
			r.txn.Put(write.Key, write.Value)
		}
	}
}

func guardedStep(s *Step) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v\n%s", fault, debug.Stack())
		}
	}()
	return s.entity.machine.Step(s)
}

// Batch is what the round must commit. It may have no writes.
func (r *Round) Batch() journal.Batch { return r.txn.Batch() }

// Refused undoes a round whose commit failed, or may have.
func (r *Round) Refused() {
	for _, s := range r.steps {
		r.core.touch(s.entity)
	}
}

// Launch is work to start.
type Launch struct {
	Machine Machine
	Task    Task
}

// Committed returns the work to start, and the work to stop. Finished must follow for all work that is started.
func (r *Round) Committed() (start []Launch, stop []Token) {
	c := r.core
	for _, s := range r.steps {
		e := s.entity
		c.watchers.replace(e, s.watches)
		c.setWake(e, s.wake)
		for _, token := range slices.Sorted(maps.Keys(e.attempts)) {
			if !s.kept[token] {
				stop = append(stop, token)
			}
		}
		for _, a := range s.started {
			e.attempts[a.Token], c.attempts[a.Token] = a, a
			c.used[a.lane]++
			start = append(start, Launch{e.machine, a.Task})
		}
		for lane, denied := range s.denied {
			if denied && !e.queued[lane] {
				e.queued[lane], c.queues[lane] = true, append(c.queues[lane], e)
			}
		}
		if c.view.Version(e.key) == 0 && len(e.watches) == 0 && len(e.attempts) == 0 && !e.dirty && e.queued == [lanes]bool{} {
			delete(c.entities, e.key)
		}
	}
	return start, stop
}
