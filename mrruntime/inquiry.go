package mrruntime

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"skep/internal/auth"
	"skep/internal/rpc"
	"skep/mrruntime/history"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

const (
	peekTimeout    = 500 * time.Millisecond
	inquiryTimeout = 3 * time.Second
)

var (
	findJobsMethod = rpc.Method[history.Query, []history.Job]("mr.FindJobs")
	killJobMethod  = rpc.Method[killRequest, bool]("mr.KillJob")
)

type killRequest struct{ ID, By string }

// askAll calls several nodes at once. One that does not answer in time is left out.
func askAll[Request, Response any](ctx context.Context, node *rpc.Node, others []rpc.Address, patience time.Duration,
	method rpc.Method[Request, Response], request Request) ([]Response, error) {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	responses, failures := make([]Response, len(others)), make([]error, len(others))
	var calls sync.WaitGroup
	for i, address := range others {
		calls.Go(func() {
			var err error
			if responses[i], err = method.Call(limited, node, address, request); !errors.Is(err, rpc.ErrUnreachable) && limited.Err() == nil {
				failures[i] = err
			}
		})
	}
	calls.Wait()
	return responses, cmp.Or(ctx.Err(), errors.Join(failures...))
}

func (m *Master) allMasters() []rpc.Address {
	all := []rpc.Address{m.config.Node.Address()}
	if m.config.Masters != nil && all[0] != rpc.Local {
		all = append(all, m.config.Masters()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Jobs finds the running and past jobs of every master that answers, the latest first. Only an administrator sees
// those of other users.
func (m *Master) Jobs(ctx context.Context, who auth.Principal, query history.Query) ([]history.Job, error) {
	if auth.Authorize(who, auth.Administer, auth.Object{}) != nil {
		if query.User != "" && query.User != who.Name {
			return nil, nil
		}
		query.User = who.Name
	}
	lists, err := askAll(ctx, m.config.Node, m.allMasters(), inquiryTimeout, findJobsMethod, query)
	found := lists[0]
	for _, more := range lists[1:] {
		found = append(found, more...)
	}
	slices.SortFunc(found, func(a, b history.Job) int { return cmp.Compare(b.Started, a.Started) })
	return found, err
}

// FindJob is Jobs for one that must exist.
func (m *Master) FindJob(ctx context.Context, who auth.Principal, id string, depth history.Depth) (history.Job, error) {
	if id != "" {
		if found, err := m.Jobs(ctx, who, history.Query{ID: id, Depth: depth}); err != nil {
			return history.Job{}, err
		} else if len(found) > 0 {
			return found[0], nil
		}
	}
	return history.Job{}, sqlerr.New(sqlerr.UndefinedObject, "%s has no job %q", who.Name, id)
}

// Kill ends a job that the user can see, on whichever master it runs. It reports false if the job was over already.
func (m *Master) Kill(ctx context.Context, who auth.Principal, id string) (bool, error) {
	if _, err := m.FindJob(ctx, who, id, history.Summaries); err != nil {
		return false, err
	}
	killed, err := askAll(ctx, m.config.Node, m.allMasters(), inquiryTimeout, killJobMethod, killRequest{id, who.Name})
	return slices.Contains(killed, true), err
}

func (m *Master) openJobs(query history.Query) (open []*job) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.jobs {
		if query.Picks(&history.Summary{ID: j.id, User: j.spec.User, State: query.State}) {
			open = append(open, j)
		}
	}
	return open
}

func (m *Master) serveFindJobs(ctx context.Context, query history.Query) ([]history.Job, error) {
	// A job that ends between these two steps is found twice, and none is missed.
	open := m.openJobs(query)
	found, err := m.config.History.Find(query)
	isOpen := map[string]bool{}
	for _, j := range open {
		isOpen[j.id] = true
	}
	found = slices.DeleteFunc(found, func(past history.Job) bool { return isOpen[past.ID] })
	described := make([]history.Job, len(open))
	var calls sync.WaitGroup
	for i, j := range open {
		calls.Go(func() { described[i] = j.Describe(ctx, query.Depth) })
	}
	calls.Wait()
	return append(found, slices.DeleteFunc(described, func(j history.Job) bool { return !query.Picks(&j.Summary) })...), err
}

func (m *Master) serveKillJob(ctx context.Context, request killRequest) (bool, error) {
	open := m.openJobs(history.Query{ID: request.ID})
	if len(open) != 1 {
		return false, nil
	}
	// An attempt on another worker cannot answer once it is killed, and its log may say why it hung.
	j := open[0]
	live := j.peek(ctx, true)
	m.lock()
	defer m.unlock()
	for id, notes := range live {
		if a := j.attempts[id]; a != nil && a.ended.IsZero() {
			a.notes = notes
		}
	}
	running := j.scheduled.Err == nil && !j.sealed
	if running {
		m.scheduler.Fail(j.scheduled, sqlerr.New(sqlerr.QueryCanceled, "%s was killed by %s", j.id, request.By))
	}
	return running, nil
}

func (j *job) peek(ctx context.Context, logs bool) map[schedule.AttemptID]attemptNotes {
	m := j.master
	m.mu.Lock()
	var busy []rpc.Address
	for _, a := range j.attempts {
		if a.ended.IsZero() && !slices.Contains(busy, a.address) {
			busy = append(busy, a.address)
		}
	}
	m.mu.Unlock()
	live := map[schedule.AttemptID]attemptNotes{}
	answers, _ := askAll(ctx, m.config.Node, busy, peekTimeout, peekMethod, peekRequest{j.key(), logs}) // Silence only hides progress.
	for _, answer := range answers {
		maps.Copy(live, answer)
	}
	return live
}

func (j *job) Describe(ctx context.Context, depth history.Depth) history.Job {
	var live map[schedule.AttemptID]attemptNotes
	if depth > history.Summaries {
		live = j.peek(ctx, depth == history.Logs)
	}
	j.master.mu.Lock()
	defer j.master.mu.Unlock()
	return j.describe(depth, live)
}
