package oozie

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/workflow/action"
	"skep/workflow/alert"
	"skep/workflow/app"
	"skep/workflow/el"
)

// SLA is what is expected of a workflow, one of its actions or a coordinator's action, and what came of it.
type SLA struct {
	// Node is "" for a workflow's own.
	Node    string
	Nominal time.Time
	// ShouldStart, ShouldEnd and MaxDuration are zero if nothing is expected.
	ShouldStart, ShouldEnd time.Time
	MaxDuration            time.Duration
	AlertEvents, Contacts  []string
	Message                string

	Started, Ended time.Time
	// Events holds at most one of each of START_, DURATION_ and END_, with MET or MISS.
	Events []string
}

// Status is decided by the end alone.
func (s *SLA) Status() string {
	switch {
	case slices.Contains(s.Events, "END_MET"):
		return "MET"
	case slices.Contains(s.Events, "END_MISS"):
		return "MISS"
	case s.Started.IsZero():
		return "NOT_STARTED"
	}
	return "IN_PROCESS"
}

// readSLA reads the <sla:info> of an element, and returns nil if it has none.
func readSLA(owner *app.Element, scope el.Scope) (*SLA, error) {
	info, err := owner.Child("info").Map(scope.Expand)
	if info == nil {
		return nil, err
	}
	s := &SLA{
		AlertEvents: action.SplitList(strings.ToUpper(info.Text("alert-events"))), Contacts: action.SplitList(info.Text("alert-contact")),
		Message: info.Text("notification-msg"),
	}
	if s.Nominal, err = el.ParseTime(info.Text("nominal-time")); err != nil {
		return nil, info.Errorf("the SLA's nominal-time: %w", err)
	}
	minutes := func(name string) time.Duration {
		n, bad := strconv.ParseInt(cmp.Or(info.Text(name), "0"), 10, 28)
		if bad != nil {
			err = info.Errorf("the SLA's %s must be a number of minutes, not %q", name, info.Text(name))
		}
		return time.Duration(n) * time.Minute
	}
	if info.Text("should-start") != "" {
		s.ShouldStart = s.Nominal.Add(minutes("should-start"))
	}
	if info.Text("should-end") != "" {
		s.ShouldEnd = s.Nominal.Add(minutes("should-end"))
	}
	s.MaxDuration = minutes("max-duration")
	return s, err
}

// progress is how far the subject of an SLA has come.
type progress struct {
	id             string
	started, ended time.Time
	succeeded      bool
}

// observe decides the events that can now be decided. A miss is known when its time has come, whether or not anything ran.
func (c change) observe(job *Job, s *SLA, p progress, reached func(time.Time) bool) {
	s.Started, s.Ended = p.started, p.ended
	decide := func(kind string, due, actual time.Time, good bool) {
		event := kind + "_MISS"
		switch {
		case slices.Contains(s.Events, event) || slices.Contains(s.Events, kind+"_MET"):
			return
		case good && !actual.IsZero() && (due.IsZero() || !actual.After(due)):
			event = kind + "_MET"
		case actual.IsZero() && p.ended.IsZero() && (due.IsZero() || !reached(due)):
			return
		}
		if s.Events = append(s.Events, event); strings.HasSuffix(event, "_MISS") {
			c.alertOfMiss(job, s, p, event)
		}
	}
	if !s.ShouldStart.IsZero() {
		decide("START", s.ShouldStart, p.started, true)
	}
	if s.MaxDuration > 0 && !p.started.IsZero() {
		decide("DURATION", p.started.Add(s.MaxDuration), p.ended, true)
	}
	decide("END", s.ShouldEnd, p.ended, p.succeeded)
}

func (c change) alertOfMiss(job *Job, s *SLA, p progress, event string) {
	targets, detail := alertTargets(job.Config), s.Message
	if slices.Contains(s.AlertEvents, event) {
		targets.Emails = append(targets.Emails, s.Contacts...)
	}
	if p.started.IsZero() {
		detail = "It has not started.\n" + detail
	}
	summary := fmt.Sprintf("SLA %s of %s (%s) for %s", event, job.Name, p.id, el.FormatTime(s.Nominal))
	alert.Raise(c, c.now, alert.Event{Kind: event, Source: p.id, Owner: job.User, Nominal: s.Nominal, Summary: summary, Detail: detail}, targets)
}

func (c change) observeAction(job *Job, a *Action, reached func(time.Time) bool) {
	if a.SLA != nil {
		c.observe(job, a.SLA, progress{a.ID(), a.Started, a.Ended, a.Status == Succeeded}, reached)
	}
}

// observeWorkflow drops the SLA of a node that a workflow which succeeded had no need of.
func (c change) observeWorkflow(job *Job, reached func(time.Time) bool) {
	job.SLAs = slices.DeleteFunc(job.SLAs, func(s *SLA) bool { return s.Node != "" && job.Status == Succeeded && job.Node(s.Node) == nil })
	for _, s := range job.SLAs {
		p := progress{job.ID, job.Started, job.Ended, job.Status == Succeeded}
		if s.Node != "" {
			node := cmp.Or(job.Node(s.Node), &Node{Ended: job.Ended})
			p = progress{job.ID + "@" + s.Node, node.Started, node.Ended, node.Status == OK}
		}
		c.observe(job, s, p, reached)
	}
}

// Agreement is an SLA with what it is of.
type Agreement struct {
	*SLA
	// Subject is the ID of a job or of an action, and Type Oozie's name for which.
	Subject, Type string
}

// Agreements lists the SLAs of a workflow, or of the given actions of a coordinator.
func (j *Job) Agreements(actions []*Action) (all []Agreement) {
	for _, s := range j.SLAs {
		if s.Node == "" {
			all = append(all, Agreement{s, j.ID, "WORKFLOW_JOB"})
		} else {
			all = append(all, Agreement{s, j.ID + "@" + s.Node, "WORKFLOW_ACTION"})
		}
	}
	for _, a := range actions {
		if a.SLA != nil {
			all = append(all, Agreement{a.SLA, a.ID(), "COORDINATOR_ACTION"})
		}
	}
	return all
}
