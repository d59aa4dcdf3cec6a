// Package alert tells people of failures and lateness, by email and by webhook. An alert is written in the commit of what
// it reports, and is then sent until it arrives, so it may arrive twice but is not lost.
package alert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"skep/internal/journal"
	"skep/workflow/core"
)

const (
	prefix      = core.Root + "alert/"
	maxAttempts = 20
	keptFor     = 7 * 24 * time.Hour
)

// Event is what happened.
type Event struct {
	// Kind is FAILED, LATE, or the name of one of Oozie's SLA events.
	Kind string
	// Source is the name of a scheduled query, or the ID of a job.
	Source, Owner string
	Nominal       time.Time
	// Summary is one line, and Detail the cause.
	Summary, Detail string
}

// Targets says who is told.
type Targets struct {
	Emails, Webhooks []string
	// Pings are addresses that are fetched with GET, as Oozie's notifications are.
	Pings []string
}

// State is how far an alert has come.
type State string

// The states of an alert.
const (
	Pending State = "PENDING"
	Sent    State = "SENT"
	Failed  State = "FAILED"
)

// Channel is a way of telling.
type Channel string

// The channels.
const (
	Email   Channel = "email"
	Webhook Channel = "webhook"
	Ping    Channel = "ping"
)

// Alert is an event on its way to one target.
type Alert struct {
	Event
	ID       string
	Channel  Channel
	Target   string
	State    State
	Raised   time.Time
	Attempts int
	// NotBefore is when it is next tried, and Error why the last try failed.
	NotBefore time.Time
	Error     string
	Token     core.Token
}

// Raise queues an event for each target.
func Raise(txn core.Txn, now time.Time, event Event, targets Targets) {
	for channel, addresses := range map[Channel][]string{Email: targets.Emails, Webhook: targets.Webhooks, Ping: targets.Pings} {
		for _, target := range addresses {
			id := fmt.Sprintf("%x-%016x", now.UnixMicro(), xxh3.HashString(fmt.Sprint(event, target)))
			core.Save(txn, prefix+id, &Alert{Event: event, ID: id, Channel: channel, Target: target, State: Pending, Raised: now})
		}
	}
}

// List returns the alerts of the last week, oldest first.
func List(state journal.Reader) ([]*Alert, error) { return core.List[Alert](state, prefix) }

// IsEmpty reports whether nobody is told.
func (t Targets) IsEmpty() bool { return len(slices.Concat(t.Emails, t.Webhooks, t.Pings)) == 0 }

// Machine delivers alerts.
type Machine struct {
	Journal *journal.Journal
	Sender  Sender
}

// Prefix implements core.Machine.
func (Machine) Prefix() string { return prefix }

// Step implements core.Machine.
func (Machine) Step(s *core.Step) error {
	a, err := core.Load[Alert](s, prefix+s.ID)
	switch {
	case err != nil:
		return err
	case a.State != Pending:
		if s.Reached(a.Raised.Add(keptFor)) {
			s.Delete(prefix + s.ID)
		}
		return nil
	case s.Keep(a.Token) || !s.Reached(a.NotBefore):
		return nil
	case a.Attempts == maxAttempts:
		a.State = Failed
	default:
		var admitted bool
		if a.Token, admitted = s.Start(core.Delivery, ""); !admitted {
			return nil
		}
		a.Attempts++
		a.NotBefore = s.Now.Add(min(time.Second<<a.Attempts, time.Hour))
	}
	core.Save(s, prefix+s.ID, a)
	return nil
}

// Work implements core.Machine.
func (m Machine) Work(ctx context.Context, task core.Task) {
	key := prefix + task.Entity
	a, _ := core.Load[Alert](m.Journal.View(), key) // The step has just read it.
	if a == nil {
		return
	}
	a.State, a.Error = Sent, ""
	if err := m.Sender.deliver(ctx, a); err != nil {
		a.State, a.Error = Pending, core.Cause(err)
	}
	core.Conclude(ctx, m.Journal, func(txn *journal.Txn) error {
		core.Save(txn, key, a)
		return nil
	})
}

// Forget removes the alerts of a user who is being dropped.
func Forget(txn *journal.Txn, user string) error {
	alerts, err := List(txn)
	for _, a := range alerts {
		if a.Owner == user {
			txn.Delete(prefix + a.ID)
		}
	}
	return err
}
