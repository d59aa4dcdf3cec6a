package oozie

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"skep/internal/auth"
	"skep/internal/journal"
	"skep/workflow/action"
	"skep/workflow/alert"
	"skep/workflow/app"
	"skep/workflow/core"
)

// The properties that say who hears of a job.
const (
	emailProperty      = "skep.alert.email"
	webhookProperty    = "skep.alert.webhook"
	workflowPing       = "oozie.wf.workflow.notification.url"
	nodePing           = "oozie.wf.action.notification.url"
	coordinatorPing    = "oozie.coord.action.notification.url"
	keptAfterItsEnd    = 30 * 24 * time.Hour
	maxInterruptions   = 20
	maxWorkflowDepth   = 50
	maxActionsOnRecord = 2000
)

// change is the transitions that steps and users' commands share. Those that take a job leave saving it to the caller.
type change struct {
	core.Txn
	now time.Time
}

func alertTargets(config app.Properties) alert.Targets {
	return alert.Targets{Emails: action.SplitList(config[emailProperty]), Webhooks: action.SplitList(config[webhookProperty])}
}

// authorizeTargets checks every address that a job's properties would have the server call.
func authorizeTargets(sender alert.Sender, who auth.Principal, config app.Properties) error {
	targets := alertTargets(config)
	for _, property := range []string{workflowPing, nodePing, coordinatorPing} {
		if address := config[property]; address != "" {
			targets.Pings = append(targets.Pings, address)
		}
	}
	return sender.Authorize(who, targets)
}

// ping calls the address of one of Oozie's notifications, with the values in place of their $names.
func (c change) ping(job *Job, property, source string, status Status, values ...string) {
	address := job.Config[property]
	if address == "" {
		return
	}
	values = append(values, "$status", string(status))
	for i := 1; i < len(values); i += 2 {
		values[i] = strings.ReplaceAll(url.QueryEscape(values[i]), ".", "_")
	}
	event := alert.Event{Kind: string(status), Source: source, Owner: job.User, Summary: source + " is " + string(status)}
	alert.Raise(c, c.now, event, alert.Targets{Pings: []string{strings.NewReplacer(values...).Replace(address)}})
}

func (c change) alertOfFailure(job *Job, source string, nominal time.Time, status Status, cause string) {
	summary := fmt.Sprintf("%s (%s) is %s", job.Name, source, status)
	alert.Raise(c, c.now, alert.Event{Kind: "FAILED", Source: source, Owner: job.User, Nominal: nominal, Summary: summary, Detail: cause}, alertTargets(job.Config))
}

func (c change) setStatus(job *Job, status Status) {
	if job.Status == status {
		return
	}
	if job.Status, job.Ended = status, (time.Time{}); status.HasEnded() {
		job.Ended = c.now
	}
	if status == Running {
		job.Started = cmp.Or(job.Started, c.now)
	}
	if job.Log.Add(c.now, "The job is %s.", status); job.Kind == Workflow {
		c.ping(job, workflowPing, job.ID, status, "$jobId", job.ID, "$parentId", job.Parent)
	}
}

// settle gives a coordinator or a bundle that has not ended the status that its state calls for.
func (c change) settle(job *Job) {
	statuses, paused := [3]Status{Running, Suspended, Paused}, !job.Pause.IsZero() && !job.Pause.After(c.now)
	if job.Started.IsZero() {
		statuses = [3]Status{Prep, PrepSuspended, PrepPaused}
	}
	switch {
	case job.IsSuspended:
		c.setStatus(job, statuses[1])
	case paused:
		c.setStatus(job, statuses[2])
	default:
		c.setStatus(job, statuses[0])
	}
}

// outcomeOf is what a job comes to whose parts have all ended.
func outcomeOf(parts []Status) Status {
	parts = slices.Compact(slices.DeleteFunc(parts, func(s Status) bool { return s == Skipped || s == Ignored }))
	switch {
	case len(parts) == 0:
		return Succeeded
	case len(parts) > 1 || parts[0] == TimedOut:
		return DoneWithError
	}
	return parts[0]
}

// eachChild applies a transition to the jobs below one that have not ended, and saves them.
func (c change) eachChild(job *Job, apply func(*Job) error) error {
	ids := slices.Clone(job.Members)
	for _, node := range job.Nodes {
		ids = append(ids, node.Child)
	}
	actions, err := job.openActions(c)
	for _, a := range actions {
		ids = append(ids, a.Workflow)
	}
	for _, id := range ids {
		err = cmp.Or(err, c.ifLive(id, apply))
	}
	return err
}

func (c change) ifLive(id string, apply func(*Job) error) error {
	job, err := Find(c, id)
	if job == nil || job.Status.HasEnded() {
		return err
	}
	err = apply(job)
	job.save(c)
	return err
}

// suspend lets what is running finish, and starts nothing more.
func (c change) suspend(job *Job) error {
	if job.Kind != Workflow {
		job.IsSuspended = true
		c.settle(job)
	} else if job.Status == Running {
		c.setStatus(job, Suspended)
	}
	return c.eachChild(job, c.suspend)
}

func (c change) resume(job *Job) error {
	if job.Kind != Workflow {
		job.IsSuspended = false
		c.settle(job)
	} else if job.Status == Suspended {
		c.setStatus(job, Running)
	}
	return c.eachChild(job, c.resume)
}

func (c change) start(job *Job) error {
	switch job.Held = false; job.Kind {
	case Workflow:
		c.setStatus(job, Running)
	case Bundle:
		job.Started = c.now
		c.settle(job)
		return c.eachChild(job, c.start)
	}
	return nil
}

// end also kills all that still runs within the job.
func (c change) end(job *Job, status Status, cause string) error {
	err := c.eachChild(job, func(child *Job) error { return c.end(child, Killed, cause) })
	actions, listErr := job.openActions(c)
	for _, a := range actions {
		c.endAction(job, a, Killed, cause)
		a.save(c)
	}
	for _, node := range job.Nodes {
		if !node.Status.HasEnded() {
			node.Status, node.Ended, node.Token = Killed, c.now, ""
		}
	}
	if job.Error, job.Stopped, job.IsSuspended, job.Next = cause, status == Killed, false, (time.Time{}); cause != "" {
		job.Log.Add(c.now, "%s", cause)
	}
	c.setStatus(job, status)
	return cmp.Or(err, listErr)
}

func (c change) setActionStatus(job *Job, a *Action, status Status) {
	if a.Status != status {
		a.Status = status
		c.ping(job, coordinatorPing, a.ID(), status, "$actionId", a.ID())
	}
}

func (c change) endAction(job *Job, a *Action, status Status, cause string) {
	c.setActionStatus(job, a, status)
	a.Ended, a.Error, a.Token = c.now, cause, ""
	if status == Skipped {
		a.SLA = nil
	}
	c.observeAction(job, a, func(t time.Time) bool { return !t.After(c.now) })
}

// purge removes all that is kept of a job.
func (c change) purge(id string) error {
	job, err := Find(c, id)
	if job == nil {
		return err
	}
	c.Delete(jobKey(id))
	c.Delete(definitionPrefix + id)
	core.DeleteAll(c, actionPrefix+id+"/")
	for _, member := range job.Members {
		err = cmp.Or(err, c.purge(member))
	}
	return err
}

// eachLive visits every job that has not ended.
func eachLive(state journal.Reader, visit func(*Job) error) error {
	for _, kind := range Kinds {
		for job, err := range All(state, kind) {
			if err == nil && !job.Status.HasEnded() {
				err = visit(job)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// SuspendAll holds every job.
func SuspendAll(txn *journal.Txn, now time.Time) error {
	c := change{txn, now}
	return eachLive(txn, func(job *Job) error { return c.ifLive(job.ID, c.suspend) })
}

// OwnedBy returns the ID of a job of a user's that has not ended, or "".
func OwnedBy(state journal.Reader, user string) (id string, _ error) {
	err := eachLive(state, func(job *Job) error {
		if job.User == user {
			id = job.ID
		}
		return nil
	})
	return id, err
}

// Forget removes the jobs of a user who is being dropped, which a later user of the name must not see.
func Forget(txn *journal.Txn, user string) error {
	for _, kind := range Kinds {
		for job, err := range All(txn, kind) {
			if err == nil && job.User == user {
				err = change{Txn: txn}.purge(job.ID)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
