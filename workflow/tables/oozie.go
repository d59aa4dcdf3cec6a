package tables

import (
	"cmp"
	"strings"
	"time"

	"skep/sql/types"
	"skep/workflow/el"
	"skep/workflow/oozie"
)

// eachJob visits the jobs of some kinds that the user sees and, by the given column, wants.
func (r *reader) eachJob(column string, kinds []oozie.Kind, visit func(*oozie.Job) error) error {
	id, one := r.wanted(column)
	for _, kind := range kinds {
		jobs := oozie.All(r.State, kind)
		if one {
			jobs = func(yield func(*oozie.Job, error) bool) { yield(oozie.Find(r.State, id)) }
		}
		for job, err := range jobs {
			if job != nil && job.Kind == kind && job.Authorize(r.User) == nil {
				err = visit(job)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	coordinators = []oozie.Kind{oozie.Coordinator}
	workflows    = []oozie.Kind{oozie.Workflow}
)

func (r *reader) eachAction(visit func(*oozie.Job, *oozie.Action, *time.Location)) error {
	return r.eachJob("schedule", coordinators, func(job *oozie.Job) error {
		zone, _ := el.Zone(job.Zone) // It was known when the job was submitted.
		actions, err := job.Actions(r.State)
		for _, a := range actions {
			visit(job, a, zone)
		}
		return err
	})
}

func (r *reader) coordinators() error {
	return r.eachJob("schedule", coordinators, func(job *oozie.Job) error {
		newest, err := job.Action(r.State, job.Last.Number)
		definition, definitionErr := job.Definition(r.State)
		if err = cmp.Or(err, definitionErr); err == nil {
			r.add(types.TextOrNull(job.ID), types.TextOrNull("coordinator"), types.TextOrNull(job.Name), types.TextOrNull(job.User), types.TextOrNull(job.Status), types.TextOrNull(job.Timing()), types.TextOrNull(job.Zone), instant(job.Next),
				instant(job.Last.Nominal), types.TextOrNull(cmp.Or(newest, &oozie.Action{}).Status), types.NullValue, types.TextOrNull(definition.Text), instant(job.Created))
		}
		return err
	})
}

func waitingFor(a *oozie.Action) string {
	switch a.Status {
	case oozie.Waiting:
		return strings.Join(a.Missing, ", ")
	case oozie.Ready:
		return "its turn"
	}
	return ""
}

func (r *reader) coordinatorRuns() error {
	return r.eachAction(func(job *oozie.Job, a *oozie.Action, zone *time.Location) {
		trigger := "schedule"
		if a.Runs > 0 {
			trigger = "backfill"
		}
		late := a.SLA != nil && strings.Contains(strings.Join(a.SLA.Events, " "), "_MISS")
		r.add(types.TextOrNull(job.ID), instant(a.Nominal), date(a.Nominal, zone), types.TextOrNull(a.Status), types.TextOrNull(trigger), types.IntValue(a.Runs+1), instant(a.Created),
			instant(a.Started), instant(a.Ended), types.BoolValue(late), types.TextOrNull(waitingFor(a)), types.TextOrNull(a.Error), types.TextOrNull(a.ID()), types.TextOrNull(a.Workflow))
	})
}

func (r *reader) missingCoordinatorRuns() error {
	return r.eachAction(func(job *oozie.Job, a *oozie.Action, zone *time.Location) {
		reason := a.Error
		if waiting := waitingFor(a); waiting != "" {
			reason = "waiting for " + waiting
		}
		if a.Status != oozie.Succeeded && a.Status != oozie.Running && a.Status != oozie.Submitted {
			r.add(types.TextOrNull(job.ID), instant(a.Nominal), date(a.Nominal, zone), types.TextOrNull(a.Status), types.TextOrNull(reason))
		}
	})
}

func (r *reader) jobs() error {
	return r.eachJob("job_id", oozie.Kinds, func(job *oozie.Job) error {
		r.add(types.TextOrNull(job.ID), types.TextOrNull(job.Kind.Name()), types.TextOrNull(job.Name), types.TextOrNull(job.User), types.TextOrNull(job.Status), types.TextOrNull(job.Parent), types.TextOrNull(job.Path), types.IntValue(job.Run),
			instant(job.Created), instant(job.Started), instant(job.Ended), types.TextOrNull(job.Error))
		return nil
	})
}

func (r *reader) jobLogs() error {
	return r.eachJob("job_id", oozie.Kinds, func(job *oozie.Job) error {
		for i, line := range job.Log {
			r.add(types.TextOrNull(job.ID), types.IntValue(i+1), instant(line.Time), types.TextOrNull(line.Text))
		}
		return nil
	})
}

func (r *reader) nodes() error {
	return r.eachJob("job_id", workflows, func(job *oozie.Job) error {
		graph, err := job.Graph(r.State)
		for i := 0; err == nil && i < len(graph.Nodes); i++ {
			definition := graph.Nodes[i]
			node := cmp.Or(job.Node(definition.ID), &oozie.Node{})
			r.add(types.TextOrNull(job.ID), types.TextOrNull(definition.ID), types.TextOrNull(definition.Type()), types.TextOrNull(node.Status), types.TextOrNull(node.Transition), instant(node.Started), instant(node.Ended),
				types.IntValue(node.Retries), types.TextOrNull(node.ExternalID()), types.TextOrNull(node.ErrorCode), types.TextOrNull(node.ErrorMessage))
		}
		return err
	})
}

func (r *reader) edges() error {
	return r.eachJob("job_id", workflows, func(job *oozie.Job) error {
		graph, err := job.Graph(r.State)
		for i := 0; err == nil && i < len(graph.Nodes); i++ {
			definition := graph.Nodes[i]
			node := cmp.Or(job.Node(definition.ID), &oozie.Node{})
			for _, edge := range definition.Edges {
				taken := node.Transition == edge.To && (edge.Label == "error") == (node.Status == oozie.Error) || edge.Label == "path" && node.Status == oozie.OK
				r.add(types.TextOrNull(job.ID), types.TextOrNull(definition.ID), types.TextOrNull(edge.To), types.TextOrNull(edge.Label), types.TextOrNull(edge.Condition), types.BoolValue(taken))
			}
		}
		return err
	})
}

func (r *reader) slas() error {
	return r.eachJob("job_id", oozie.Kinds, func(job *oozie.Job) error {
		actions, err := job.Actions(r.State)
		for _, a := range job.Agreements(actions) {
			r.add(types.TextOrNull(job.ID), types.TextOrNull(a.Subject), instant(a.Nominal), instant(a.ShouldStart), instant(a.ShouldEnd), instant(a.Started), instant(a.Ended),
				types.TextOrNull(a.Status()), types.TextOrNull(strings.Join(a.Events, ",")))
		}
		return err
	})
}
