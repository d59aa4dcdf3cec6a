package oozie

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/sql/sqlerr"
	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/el"
)

// Command is what a user asks of a job.
type Command struct {
	// ID is a job's, or a coordinator's action's. Verb is start, suspend, resume, kill, ignore, rerun or change.
	ID, Verb string
	// Numbers and Times each choose actions of a coordinator, and Coordinators some of a bundle's, by name or ID.
	Numbers      [][2]int
	Times        [][2]time.Time
	Coordinators []string
	// A rerun may be of the nodes that failed only, resolve coord:latest anew, and leave the old output.
	FailedOnly, Refresh, NoCleanup bool
	// SkipNodes are those that a workflow's rerun does not repeat.
	SkipNodes []string
	// Values are those of a change: endtime=...;concurrency=...;pausetime=...;status=...
	Values string

	// replacement is the definition and the properties with which a workflow runs again, if they were read anew.
	replacement *draft
}

func wrongState(format string, args ...any) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, format, args...)
}

// commanding is a command within a transaction.
type commanding struct {
	change
	Command
	by string
	// files edits the DFS as a job's user.
	files func(*Job) (*dfs.Editor, error)
	// affected lists the actions that it has changed.
	affected []*Action
}

// Apply carries out a command within a transaction, and returns the actions of coordinators that it has changed.
func (s *Service) Apply(txn *journal.Txn, who auth.Principal, command Command) ([]*Action, error) {
	id, numberText, isAction := strings.Cut(command.ID, "@")
	job, err := FindOwn(txn, who, id)
	if err != nil {
		return nil, err
	}
	if number, err := strconv.Atoi(numberText); isAction && (err != nil || job.Kind != Coordinator) {
		return nil, invalid("%q is neither a job nor a coordinator's action", command.ID)
	} else if isAction {
		command.Numbers = [][2]int{{number, number}}
	}
	c := &commanding{change: change{txn, s.now()}, Command: command, by: who.Name, files: func(job *Job) (*dfs.Editor, error) {
		w, err := worldOf(txn, job)
		return s.Actions.FS.Edit(txn, dfs.As(w.user)), err
	}}
	job.Log.Add(c.now, "%s asked to %s %s.", who.Name, command.Verb, command.ID)
	err = c.apply(job)
	job.save(txn)
	return c.affected, err
}

// Do is Apply in a commit of its own.
func (s *Service) Do(ctx context.Context, who auth.Principal, command Command) (affected []*Action, _ error) {
	err := s.Journal.Update(ctx, func(txn *journal.Txn) (err error) {
		affected, err = s.Apply(txn, who, command)
		return err
	})
	return affected, err
}

func (c *commanding) apply(job *Job) error {
	chooses := c.Numbers != nil || c.Times != nil
	switch ended := job.Status.HasEnded(); {
	case chooses && job.Kind == Workflow:
		return invalid("a workflow has no nominal times")
	case c.Verb == "rerun" && job.Kind == Workflow:
		return c.rerunWorkflow(job)
	case job.Kind == Bundle && (chooses || c.Verb == "rerun"):
		return c.onMembers(job)
	case chooses || c.Verb == "rerun":
		return c.onActions(job)
	case c.Verb == "change" && job.Kind != Workflow:
		return c.changeValues(job)
	case c.Verb == "ignore" && job.Kind == Coordinator && (job.Status == Killed || job.Status == Failed):
		c.setStatus(job, Ignored)
		return nil
	case c.Verb == "kill" && !ended:
		return c.end(job, Killed, "killed by "+c.by)
	case c.Verb == "start" && job.Status == Prep:
		return c.start(job)
	case c.Verb == "suspend" && !ended && (job.Kind != Workflow || job.Status != Prep):
		return c.suspend(job)
	case c.Verb == "resume" && !ended:
		return c.resume(job)
	}
	return wrongState("cannot %s the %s %s, which is %s", c.Verb, job.Kind.Name(), job.ID, job.Status)
}

func (c *commanding) onMembers(bundle *Job) error {
	members, err := bundle.Coordinators(c)
	for _, name := range c.Coordinators {
		if !slices.ContainsFunc(members, func(member *Job) bool { return member.Name == name || member.ID == name }) {
			return invalid("the bundle has no coordinator %q", name)
		}
	}
	for i := 0; i < len(members) && err == nil; i++ {
		if member := members[i]; c.Coordinators == nil || slices.Contains(c.Coordinators, member.Name) || slices.Contains(c.Coordinators, member.ID) {
			if err = c.onActions(member); errors.Is(err, errNoActions) {
				err = nil
			}
			member.save(c)
		}
	}
	if err != nil || c.affected == nil {
		return cmp.Or[error](err, errNoActions)
	}
	if c.Verb == "rerun" {
		c.settle(bundle)
	}
	return nil
}

var errNoActions = sqlerr.New(sqlerr.UndefinedObject, "no action on record has such a number or nominal time")

func (c *commanding) isChosen(a *Action) bool {
	return c.Numbers == nil && c.Times == nil && c.Coordinators != nil ||
		slices.ContainsFunc(c.Numbers, func(span [2]int) bool { return span[0] <= a.Number && a.Number <= span[1] }) ||
		slices.ContainsFunc(c.Times, func(span [2]time.Time) bool { return !a.Nominal.Before(span[0]) && !a.Nominal.After(span[1]) })
}

func (c *commanding) onActions(job *Job) error {
	if c.Numbers == nil && c.Times == nil && c.Coordinators == nil {
		return invalid("say which actions to %s, by number or by nominal time", c.Verb)
	}
	actions, err := job.Actions(c)
	if actions = slices.DeleteFunc(actions, func(a *Action) bool { return !c.isChosen(a) }); len(actions) == 0 {
		return cmp.Or[error](err, errNoActions)
	}
	for _, a := range actions {
		switch ended := a.Status.HasEnded(); {
		case c.Verb == "rerun" && ended:
			err = c.rerunAction(job, a)
		case c.Verb == "kill" && !ended:
			err = c.ifLive(a.Workflow, func(workflow *Job) error { return c.end(workflow, Killed, "killed by "+c.by) })
			c.endAction(job, a, Killed, "killed by "+c.by)
		case c.Verb == "kill":
			continue
		case c.Verb == "ignore" && (a.Status == Failed || a.Status == Killed || a.Status == TimedOut):
			c.setActionStatus(job, a, Ignored)
		default:
			err = wrongState("cannot %s the action %s, which is %s", c.Verb, a.ID(), a.Status)
		}
		if err != nil {
			return err
		}
		a.save(c)
		c.affected = append(c.affected, a)
	}
	if c.affected != nil && (c.Verb == "rerun" || job.Status == DoneWithError) {
		c.settle(job)
	}
	return nil
}

func (c *commanding) rerunAction(job *Job, a *Action) error {
	if workflow, err := Find(c, a.Workflow); err != nil {
		return err
	} else if c.FailedOnly && workflow != nil {
		if a.Status == Succeeded {
			return nil
		}
		err = c.restart(workflow)
		workflow.save(c)
		a.Status, a.Ended, a.Error, a.Runs = Running, time.Time{}, "", a.Runs+1
		return err
	}
	if a.Data != nil && !c.NoCleanup {
		if err := c.removeOutputs(job, a); err != nil {
			return err
		}
	}
	*a = Action{Job: a.Job, Number: a.Number, Nominal: a.Nominal, Actual: a.Actual, Created: c.now, Data: a.Data, Runs: a.Runs + 1}
	if c.setActionStatus(job, a, Waiting); c.Refresh {
		a.Actual, a.Data = c.now, nil
	}
	return nil
}

// removeOutputs moves them to the trash in the commit of the rerun, so that nothing downstream sees an old done flag.
func (c *commanding) removeOutputs(job *Job, a *Action) error {
	editor, err := c.files(job)
	for _, name := range slices.Sorted(maps.Keys(a.Data.Outputs)) {
		for _, uri := range a.Data.Outputs[name] {
			location, outside := app.Locate(uri, dfs.Home(job.User))
			if _, missing := editor.Stat(location); err == nil && outside == nil && !errors.Is(missing, dfs.ErrNotFound) {
				_, err = editor.Trash(location)
			}
		}
	}
	if err != nil {
		return wrongState("cannot remove the output of %s: %v. -nocleanup, or NO CLEANUP, leaves it in place", a.ID(), err)
	}
	return nil
}

func (c *commanding) rerunWorkflow(job *Job) error {
	if !job.Status.HasEnded() {
		return wrongState("cannot rerun the workflow %s, which is %s", job.ID, job.Status)
	}
	if d := c.replacement; d != nil {
		job.Name, job.Path, job.Config, job.Defaults = d.Name, d.Path, d.Config, d.Defaults
		core.Save(c, definitionPrefix+job.ID, &d.definition)
	}
	if err := c.restart(job); err != nil {
		return err
	}
	// Its coordinator follows it again.
	id, numberText, _ := strings.Cut(job.Parent, "@")
	number, _ := strconv.Atoi(numberText) // With no number, no action is found.
	if parent, a, err := findAction(c, id, number); err == nil && a.Workflow == job.ID {
		a.Status, a.Ended, a.Error, a.Runs = Running, time.Time{}, "", a.Runs+1
		a.save(c)
		c.settle(parent)
		parent.save(c)
	}
	return nil
}

func (c *commanding) restart(job *Job) error {
	known := slices.Clone(job.Nodes)
	for _, kept := range job.Kept {
		if findNode(known, kept.Name) == nil {
			known = append(known, kept)
		}
	}
	for _, name := range c.SkipNodes {
		if node := findNode(known, name); node == nil || node.Status != OK && node.Status != Error {
			return wrongState("cannot skip the node %q, which has not run to its end", name)
		}
	}
	job.Kept = slices.DeleteFunc(known, func(node *Node) bool {
		skips := slices.Contains(c.SkipNodes, node.Name) || c.FailedOnly && node.Status == OK
		return !skips || slices.Contains([]string{"start", "join"}, node.Type)
	})
	job.Nodes, job.Arrivals, job.LastError, job.Error, job.Started, job.Run = nil, nil, "", "", time.Time{}, job.Run+1
	graph, err := job.Graph(c)
	c.setStatus(job, Running)
	return cmp.Or(err, c.registerSLAs(job, graph))
}

func (c *commanding) changeValues(job *Job) error {
	for assignment := range strings.SplitSeq(c.Values, ";") {
		name, value, _ := strings.Cut(assignment, "=")
		if err := c.changeValue(job, strings.TrimSpace(name), strings.TrimSpace(value)); err != nil {
			return err
		}
	}
	members, err := job.Coordinators(c)
	for i := 0; i < len(members) && err == nil; i++ {
		if !members[i].Stopped {
			err = c.changeValues(members[i])
			members[i].save(c)
		}
	}
	if job.Status != Ignored && !job.Stopped {
		c.settle(job)
	}
	return err
}

func (c *commanding) changeValue(job *Job, name, value string) (err error) {
	switch {
	case name == "status" && Status(value) == Ignored && (job.Status == Killed || job.Status == Failed):
		c.setStatus(job, Ignored)
	case name == "status" && Status(value) == Running && job.Kind == Coordinator:
		job.Stopped, job.Error = false, ""
		c.settle(job)
	case job.Stopped || job.Status == Ignored:
		return wrongState("cannot change the job %s, which has been killed; status=RUNNING brings it back", job.ID)
	case name == "pausetime" && strings.Trim(value, `'"`) == "":
		job.Pause = time.Time{}
	case name == "pausetime":
		job.Pause, err = el.ParseTime(value)
	case name == "endtime":
		if job.End, err = el.ParseTime(value); err == nil && !job.End.After(job.Last.Planned) {
			return wrongState("the end must come after the last action's nominal time, %s", el.FormatTime(job.Last.Planned))
		}
	case name == "concurrency":
		job.Concurrency, err = strconv.Atoi(value)
	default:
		return invalid("cannot change %s to %q: endtime, concurrency, pausetime and status can be changed", name, value)
	}
	if err != nil {
		return invalid("%s: %v", name, err)
	}
	return nil
}

// reload reads a job's application again, with some of its properties changed, with the rights of its own user.
func (s *Service) reload(ctx context.Context, who auth.Principal, id string, kind Kind, changed app.Properties) (*Job, *draft, error) {
	view, err := s.Journal.Sync(ctx)
	if err != nil {
		return nil, nil, err
	}
	job, err := FindOwn(view, who, id)
	if err != nil {
		return nil, nil, err
	}
	w, err := worldOf(view, job)
	if err != nil || job.Kind != kind {
		return nil, nil, cmp.Or(err, invalid("%s is not a %s", id, kind.Name()))
	}
	config := app.Merge(job.Config, changed)
	for _, other := range Kinds {
		if other != kind {
			delete(config, kindFacts[other].property)
		}
	}
	d, _, err := s.loadChecked(ctx, w.user, config)
	return job, d, err
}

// Rerun runs a workflow again as its files now are. Its properties say which nodes are skipped.
func (s *Service) Rerun(ctx context.Context, who auth.Principal, id string, changed app.Properties) error {
	const failedProperty, skipProperty = "oozie.wf.rerun.failnodes", "oozie.wf.rerun.skip.nodes"
	failed, byFailure := changed[failedProperty]
	skipped, byName := changed[skipProperty]
	if byFailure == byName {
		return invalid("a rerun needs exactly one of %s and %s", failedProperty, skipProperty)
	}
	_, d, err := s.reload(ctx, who, id, Workflow, changed)
	if err == nil {
		_, err = s.Do(ctx, who, Command{ID: id, Verb: "rerun", FailedOnly: strings.EqualFold(failed, "true"), SkipNodes: action.SplitList(skipped), replacement: d})
	}
	return err
}

// Update gives a coordinator its file as it now is, and new properties. Its nominal times stay.
func (s *Service) Update(ctx context.Context, who auth.Principal, id string, changed app.Properties, dryRun bool) error {
	old, d, err := s.reload(ctx, who, id, Coordinator, changed)
	if err == nil && (d.Frequency != old.Frequency || !d.Start.Equal(old.Start) || d.Zone != old.Zone) {
		err = invalid("an update cannot change a coordinator's frequency, start or time zone")
	}
	if err != nil || dryRun {
		return err
	}
	return s.Journal.Update(ctx, func(txn *journal.Txn) error {
		job, err := FindOwn(txn, who, id)
		if err != nil {
			return err
		}
		job.Path, job.Config, job.Concurrency = d.Path, d.Config, d.Concurrency
		job.Log.Add(s.now(), "%s updated the definition.", who.Name)
		core.Save(txn, definitionPrefix+id, &d.definition)
		job.save(txn)
		return nil
	})
}
