package core

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"skep/internal/journal"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

// tick is how soon a change of leader, or a step of the clock, is noticed.
const tick = 200 * time.Millisecond

// Runner drives a Core while this master leads.
type Runner struct {
	Journal  *journal.Journal
	Clock    vfs.Clock
	Logger   *slog.Logger
	Limits   func() Limits
	Machines []Machine
	// Prepare must succeed before a new leader steps anything.
	Prepare func(context.Context) error

	mu      sync.Mutex
	leading bool
	inbox   inbox
	news    chan struct{}
}

type inbox struct {
	view     *journal.View
	changed  []string
	finished []Token
}

// Run returns when the context has ended and all work has stopped.
func (r *Runner) Run(ctx context.Context) {
	r.news = make(chan struct{}, 1)
	r.Journal.Subscribe("", func(view *journal.View, writes []journal.Write) {
		r.post(func(in *inbox) {
			in.view = view
			for i := 0; i < len(writes) && r.leading; i++ {
				in.changed = append(in.changed, writes[i].Key)
			}
		})
	})
	for {
		if r.Journal.IsLeader() {
			if err := r.lead(ctx); err != nil && ctx.Err() == nil {
				r.Logger.Warn("the scheduler cannot start", "error", err)
			}
		}
		if rpc.Pause(ctx, tick) != nil {
			return
		}
	}
}

func (r *Runner) post(add func(*inbox)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	add(&r.inbox)
	select {
	case r.news <- struct{}{}:
	default:
	}
}

// take empties the inbox. Changes are collected only while this master leads.
func (r *Runner) take(leading bool) inbox {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.inbox
	r.inbox, r.leading = inbox{view: taken.view}, leading
	return taken
}

func (r *Runner) lead(ctx context.Context) error {
	if _, err := r.Journal.Sync(ctx); err != nil {
		return err
	}
	if err := r.Prepare(ctx); err != nil {
		return err
	}
	ctx, resign := context.WithCancel(ctx)
	var working sync.WaitGroup
	defer r.take(false)
	defer working.Wait()
	defer resign()
	core, stops := New(r.take(true).view, r.Limits(), r.Machines...), map[Token]context.CancelFunc{}
	for ctx.Err() == nil && r.Journal.IsLeader() {
		in := r.take(true)
		core.Observe(in.view, in.changed)
		core.SetLimits(r.Limits())
		for _, token := range in.finished {
			core.Finished(token)
			stops[token]()
			delete(stops, token)
		}
		round := core.Round(r.Clock.Now().Round(0))
		if round == nil {
			r.sleep(ctx, core.NextWake())
			continue
		}
		start, stop := r.commit(ctx, round)
		for _, token := range stop {
			stops[token]()
		}
		for _, launch := range start {
			life, stop := context.WithCancel(ctx)
			stops[launch.Task.Token] = stop
			working.Go(func() { r.work(life, launch) })
		}
	}
	return nil
}

func (r *Runner) commit(ctx context.Context, round *Round) (start []Launch, stop []Token) {
	for _, err := range round.Errors {
		r.Logger.Error("a scheduled job cannot go on", "error", err)
	}
	if batch := round.Batch(); len(batch.Writes) > 0 {
		if _, err := r.Journal.Commit(ctx, batch); err != nil {
			if round.Refused(); !errors.Is(err, journal.ErrConflict) && rpc.Pause(ctx, tick) == nil {
				r.Logger.Warn("the scheduler cannot write to the journal", "error", err)
			}
			return nil, nil
		}
	}
	return round.Committed()
}

func (r *Runner) work(ctx context.Context, launch Launch) {
	defer func() {
		if fault := recover(); fault != nil {
			r.Logger.Error("scheduled work panicked", "job", launch.Task.Entity, "panic", fault, "stack", string(debug.Stack()))
			_ = rpc.Pause(ctx, pauseAfterError) // It is tried again as soon as it has finished.
		}
		r.post(func(in *inbox) { in.finished = append(in.finished, launch.Task.Token) })
	}()
	launch.Machine.Work(ctx, launch.Task)
}

func (r *Runner) sleep(ctx context.Context, wake time.Time) {
	pause := tick
	if !wake.IsZero() {
		pause = min(pause, wake.Sub(r.Clock.Now()))
	}
	select {
	case <-r.news:
	case <-time.After(pause):
	case <-ctx.Done():
	}
}

// Conclude commits the outcome of work. An outcome that is known must not be lost, so it tries until the work is stopped,
// and once even then.
func Conclude(ctx context.Context, j *journal.Journal, record func(*journal.Txn) error) {
	for {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		err := j.Update(limited, record)
		if cancel(); err == nil || errors.Is(err, ErrReplaced) || rpc.Pause(ctx, tick) != nil {
			return
		}
	}
}
