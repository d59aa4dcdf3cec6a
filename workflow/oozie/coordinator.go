package oozie

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/recur"
)

const (
	// maxOpenActions bounds the work of a step.
	maxOpenActions = 1000
	shownMissing   = 20
	// punctuality is how late an action of a coordinator whose execution is NONE may still start.
	punctuality = time.Minute
)

// coordinators is the machine of coordinators.
type coordinators struct{ *Service }

func (coordinators) Prefix() string { return Coordinator.prefix() }

// coordination is a step of a coordinator that has not ended.
type coordination struct {
	stepper
	plan  *app.Coordinator
	world world
}

func (coordinators) Step(step *core.Step) error {
	return stepJob(step, func(s stepper) (err error) {
		if s.job.Status.HasEnded() || s.job.Held {
			return nil
		}
		c := coordination{stepper: s}
		if c.plan, err = s.job.Plan(s); err != nil {
			return err
		}
		if c.world, err = worldOf(s, s.job); err != nil {
			return err
		}
		return c.run()
	})
}

func (c coordination) run() error {
	open, err := c.job.openActions(c)
	if err != nil {
		return err
	}
	before := map[*Action]string{}
	for _, a := range open {
		before[a] = core.Fingerprint(a)
	}
	if open, err = c.makeActions(open); err != nil {
		return err
	}
	for _, a := range open {
		if err := c.advance(a); err != nil {
			return err
		}
	}
	c.startActions(open)
	for _, a := range open {
		if c.observeAction(c.job, a, c.step.Reached); core.Fingerprint(a) != before[a] {
			a.save(c)
		}
	}
	if len(open) > 0 || !c.job.Next.IsZero() {
		c.step.Reached(c.job.Pause)
		c.settle(c.job)
		return nil
	}
	actions, err := c.job.Actions(c.step.Unwatched())
	var statuses []Status
	for _, a := range actions {
		statuses = append(statuses, a.Status)
	}
	c.job.IsSuspended = false
	c.setStatus(c.job, outcomeOf(statuses))
	return err
}

// nextTick returns the nominal time after another, if the coordinator has one.
func (j *Job) nextTick(plan *app.Coordinator, last recur.Tick) (recur.Tick, bool) {
	next := plan.Next(last)
	return next, !j.Stopped && !next.Planned.IsZero() && next.Planned.Before(j.End)
}

// room is how many more actions may be open. An order that is not FIFO must see the newest to choose it.
func (c coordination) room(open []*Action) int {
	limit, counted := c.plan.Throttle, []Status{Waiting, Ready}
	if c.plan.Execution == app.LIFO {
		counted = []Status{Waiting}
	}
	if limit < 1 {
		limit = maxOpenActions
	}
	for _, a := range open {
		if slices.Contains(counted, a.Status) {
			limit--
		}
	}
	return min(limit, maxOpenActions-len(open))
}

func (c coordination) makeActions(open []*Action) ([]*Action, error) {
	job := c.job
	for room := c.room(open); ; room-- {
		tick, more := job.nextTick(c.plan, job.Last)
		if job.Next = (time.Time{}); more {
			job.Next = tick.Nominal
		}
		if !more || room <= 0 || job.IsSuspended || !job.Pause.IsZero() && !tick.Planned.Before(job.Pause) || !c.step.Reached(tick.Nominal) {
			return open, nil
		}
		a := &Action{Job: job.ID, Number: tick.Number, Nominal: tick.Nominal, Actual: c.now, Created: c.now}
		c.setActionStatus(job, a, Waiting)
		job.Last, job.Started, open = tick, cmp.Or(job.Started, c.now), append(open, a)
		if err := c.forget(tick.Number - maxActionsOnRecord); err != nil {
			return nil, err
		}
	}
}

// forget removes an old action, unless it went wrong.
func (c coordination) forget(number int) error {
	old, err := c.job.Action(c.step.Unwatched(), number)
	if old == nil || outcomeOf([]Status{old.Status}) != Succeeded {
		return err
	}
	c.Delete(actionKey(actionPrefix, c.job.ID, number))
	return c.purge(old.Workflow)
}

func (a *Action) occasion(plan *app.Coordinator) app.Occasion {
	return app.Occasion{Coordinator: plan, ID: a.ID(), Nominal: a.Nominal, Actual: a.Actual}
}

func (c coordination) advance(a *Action) error {
	switch a.Status {
	case Submitted:
		if !c.step.Keep(a.Token) {
			a.Status, a.Token = Ready, ""
		}
	case Running, Suspended:
		workflow, err := Find(c, a.Workflow)
		if workflow = cmp.Or(workflow, &Job{Status: Failed, Error: "its workflow is no longer on record"}); workflow.Status.HasEnded() {
			c.finish(a, workflow.Status, workflow.Error)
		} else {
			c.setActionStatus(c.job, a, workflow.Status)
		}
		return err
	}
	switch {
	case a.Status == Submitted || c.job.IsSuspended:
	case c.isOvertaken(a):
		c.endAction(c.job, a, Skipped, "")
	case a.Status == Waiting:
		c.checkInputs(a)
	}
	return nil
}

func (c change) finishAction(job *Job, a *Action, status Status, cause string) {
	if c.endAction(job, a, status, cause); status != Succeeded {
		job.Log.Add(c.now, "Action %d is %s: %s", a.Number, status, cause)
		c.alertOfFailure(job, a.ID(), a.Nominal, status, cause)
	}
}

func (c coordination) finish(a *Action, status Status, cause string) {
	c.finishAction(c.job, a, status, cause)
}

// isOvertaken never holds for a rerun, which somebody has asked for.
func (c coordination) isOvertaken(a *Action) bool {
	switch {
	case a.Runs > 0:
		return false
	case c.plan.Execution == app.NoCatchUp:
		return c.step.Reached(a.Nominal.Add(punctuality))
	case c.plan.Execution == app.LastOnly:
		return a.Number < c.job.Last.Number || !c.job.Next.IsZero() && c.step.Reached(c.job.Next)
	}
	return false
}

func (c coordination) checkInputs(a *Action) {
	troubles := map[string]error{}
	occasion := a.occasion(c.plan)
	ready, err := occasion.Resolve(c.now, func(uri string) bool {
		found, err := c.world.exists(uri)
		troubles[uri] = err
		return found
	})
	if a.SLA == nil && err == nil {
		a.SLA, err = readSLA(c.plan.Root.Child("action"), occasion.Scope(ready.Data))
	}
	if err != nil {
		c.finish(a, Failed, core.Cause(err))
		return
	}
	a.Missing = slices.Clone(ready.Missing[:min(len(ready.Missing), shownMissing)])
	for i, uri := range a.Missing {
		if troubles[uri] != nil {
			a.Missing[i] = fmt.Sprintf("%s (%v)", uri, troubles[uri])
		}
	}
	c.step.Reached(ready.Until)
	switch {
	case len(a.Missing) == 0:
		a.Data = cmp.Or(a.Data, &ready.Data)
		c.setActionStatus(c.job, a, Ready)
	case c.plan.Timeout >= 0 && c.step.Reached(a.Created.Add(time.Duration(c.plan.Timeout)*time.Minute)):
		c.finish(a, TimedOut, "timed out waiting for "+strings.Join(a.Missing, ", "))
	}
}

func (c coordination) startActions(open []*Action) {
	active, ready := 0, []*Action{}
	for _, a := range open {
		switch a.Status {
		case Submitted, Running, Suspended:
			active++
		case Ready:
			ready = append(ready, a)
		}
	}
	if c.plan.Execution == app.LIFO {
		if slices.Reverse(ready); !c.job.Next.IsZero() && !c.job.Next.After(c.now) && c.job.Pause.IsZero() && c.room(open) > 0 {
			return // The next step makes newer ones.
		}
	}
	// An action that is on its first run goes ahead of reruns.
	slices.SortStableFunc(ready, func(a, b *Action) int { return cmp.Compare(min(a.Runs, 1), min(b.Runs, 1)) })
	for _, a := range ready {
		if c.job.IsSuspended || c.job.Concurrency >= 0 && active >= c.job.Concurrency {
			return
		}
		token, admitted := c.step.Start(core.Fresh, fmt.Sprint(a.Number))
		if !admitted {
			return
		}
		a.Token, active = token, active+1
		c.setActionStatus(c.job, a, Submitted)
	}
}
