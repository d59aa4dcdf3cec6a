package oozie

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"skep/internal/journal"
	"skep/workflow/action"
	"skep/workflow/app"
	"skep/workflow/core"
	"skep/workflow/script"
)

// nodeAttempt is the work of one attempt at a workflow's action.
type nodeAttempt struct {
	*Service
	core.Task
}

// update changes the node, unless the attempt is no longer its own.
func (n nodeAttempt) update(txn *journal.Txn, apply func(*Job, *Node) error) error {
	job, err := Find(txn, n.Entity)
	if job == nil || job.Node(n.Part) == nil || job.Node(n.Part).Token != n.Token {
		return cmp.Or[error](err, core.ErrReplaced)
	}
	if apply != nil {
		err = apply(job, job.Node(n.Part))
		job.save(txn)
	}
	return err
}

func (n nodeAttempt) record(txn *journal.Txn, result action.Result, failure error) error {
	return n.update(txn, func(job *Job, node *Node) error {
		for _, line := range result.Log {
			job.Log.Append(core.Line{Time: line.Time, Text: node.Name + ": " + line.Text})
		}
		node.Status, node.Token, node.Data, node.Counters, node.External = Done, "", result.Data, result.Counters, result.Jobs
		if failure != nil {
			node.ErrorMessage = cmp.Or(core.Cause(failure), "it failed")
			_, node.Fatal = errors.AsType[expressionError](failure)
		}
		return nil
	})
}

// Work runs an action. If its work is a commit, that commit also holds its outcome.
func (m workflows) Work(ctx context.Context, task core.Task) {
	n := nodeAttempt{m.Service, task}
	a, job, err := n.prepare(ctx)
	switch {
	case err != nil:
		a = &action.Action{}
	case a.Name == action.SubWorkflow:
		err = n.startChild(ctx, job, a)
	default:
		err = m.Actions.Run(ctx, a)
	}
	if err == nil || !script.IsInterruption(ctx, err) {
		core.Conclude(ctx, m.Journal, func(txn *journal.Txn) error { return n.record(txn, a.Result, err) })
	}
}

func (n nodeAttempt) prepare(ctx context.Context) (*action.Action, *Job, error) {
	view := n.Journal.View()
	job, err := Find(view, n.Entity)
	if job == nil {
		return nil, nil, cmp.Or[error](err, core.ErrReplaced)
	}
	graph, err := job.Graph(view)
	if err != nil {
		return nil, nil, err
	}
	w, err := worldOf(view, job)
	if err != nil || graph.Node(n.Part) == nil {
		return nil, nil, cmp.Or[error](err, core.ErrReplaced)
	}
	a, err := job.newAction(graph, graph.Node(n.Part), n.source(ctx, w.user), w.user, job.scope(w, n.now()).Expand)
	if err != nil {
		return nil, nil, err
	}
	a.Fence = func(txn *journal.Txn) error { return n.update(txn, nil) }
	a.Record = func(txn *journal.Txn) error { return n.record(txn, a.Result, nil) }
	return a, job, nil
}

func (n nodeAttempt) startChild(ctx context.Context, parent *Job, a *action.Action) error {
	if parent.Depth >= maxWorkflowDepth {
		return fmt.Errorf("sub-workflows are nested more than %d deep", maxWorkflowDepth)
	}
	draft, err := n.load(a.Source, a.User, childConfig(a))
	if err != nil {
		return err
	}
	return n.Journal.Update(ctx, func(txn *journal.Txn) error {
		return n.update(txn, func(job *Job, node *Node) error {
			child, err := change{txn, n.now()}.create(draft, job.ID)
			if err != nil {
				return err
			}
			child.Depth, node.Child, node.Token = job.Depth+1, child.ID, ""
			change{txn, n.now()}.startBelow(child, job.Status == Suspended)
			return nil
		})
	})
}

// childConfig gives the properties of a sub-workflow.
func childConfig(a *action.Action) app.Properties {
	config := app.Merge(a.Child("configuration").Properties())
	if a.Child("propagate-configuration") != nil {
		config = app.Merge(a.Job, config)
	}
	if config[app.WorkflowPath] = a.Text("app-path"); a.Text("app-path") != "" {
		if location, err := app.Locate(a.Text("app-path"), a.Folder); err == nil {
			config[app.WorkflowPath] = location
		}
	}
	return config
}

// startBelow starts and saves a workflow, in the state of the job that has made it.
func (c change) startBelow(child *Job, suspended bool) {
	if c.setStatus(child, Running); suspended {
		c.setStatus(child, Suspended)
	}
	child.save(c)
}

// Work makes an action's workflow, in the commit that says so. An action thereby has one workflow, whatever crashes.
func (m coordinators) Work(ctx context.Context, task core.Task) {
	number, _ := strconv.Atoi(task.Part) // The step wrote it.
	draft, failure := m.loadWorkflowOf(ctx, task.Entity, number)
	if failure != nil && script.IsInterruption(ctx, failure) {
		return
	}
	core.Conclude(ctx, m.Journal, func(txn *journal.Txn) error {
		c := change{txn, m.now()}
		job, a, err := findAction(txn, task.Entity, number)
		if err != nil || a.Token != task.Token {
			return core.ErrReplaced
		}
		var workflow *Job
		if err = failure; err == nil {
			workflow, err = c.create(draft, a.ID())
		}
		if err != nil {
			c.finishAction(job, a, Failed, core.Cause(err))
			job.save(txn)
		} else {
			c.startBelow(workflow, job.IsSuspended)
			a.Workflow, a.Token, a.Started = workflow.ID, "", c.now
			c.setActionStatus(job, a, Running)
		}
		a.save(txn)
		return nil
	})
}

func findAction(state journal.Reader, id string, number int) (job *Job, a *Action, err error) {
	if job, err = Find(state, id); job != nil {
		a, err = job.Action(state, number)
	}
	if a == nil {
		return nil, nil, cmp.Or[error](err, core.ErrReplaced)
	}
	return job, a, nil
}

func (s *Service) loadWorkflowOf(ctx context.Context, id string, number int) (*draft, error) {
	view := s.Journal.View()
	job, a, err := findAction(view, id, number)
	if err != nil || a.Data == nil {
		return nil, cmp.Or[error](err, core.ErrReplaced)
	}
	plan, err := job.Plan(view)
	if err != nil {
		return nil, err
	}
	config, err := a.occasion(plan).Workflow(*a.Data)
	if err != nil {
		return nil, err
	}
	w, err := worldOf(view, job)
	if err != nil {
		return nil, err
	}
	return s.load(s.source(ctx, w.user), w.user, config)
}
