package tables

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"skep/engine"
	"skep/sql/types"
	"skep/workflow/query"
)

// eachQuery visits the scheduled queries that the user sees and, by the given column, wants.
func (r *reader) eachQuery(column string, visit func(*query.Schedule) error) (err error) {
	var schedules []*query.Schedule
	if name, one := r.wanted(column); one {
		schedules = make([]*query.Schedule, 1)
		schedules[0], err = query.Find(r.State, name)
	} else {
		schedules, err = query.List(r.State)
	}
	for i := 0; i < len(schedules) && err == nil; i++ {
		if d := schedules[i]; d != nil && r.sees(d.Owner) {
			err = visit(d)
		}
	}
	return err
}

func (r *reader) eachQueryRun(visit func(*query.Schedule, *query.Run)) error {
	return r.eachQuery("schedule", func(d *query.Schedule) error {
		runs, err := d.Runs(r.State)
		for _, run := range runs {
			visit(d, run)
		}
		return err
	})
}

func (r *reader) queries() error {
	return r.eachQuery("schedule", func(d *query.Schedule) error {
		newest, err := d.NewestRun(r.State)
		newest = cmp.Or(newest, &query.Run{})
		state, next := "ACTIVE", d.Next
		if !d.Covers(next) {
			state, next = "ENDED", time.Time{}
		}
		if !d.Suspended.IsZero() {
			state = "SUSPENDED"
		}
		var inputs []string
		for _, input := range d.Inputs {
			inputs = append(inputs, input.String())
		}
		r.add(types.TextOrNull(d.Name), types.TextOrNull("query"), types.TextOrNull(d.Name), types.TextOrNull(d.Owner), types.TextOrNull(state), types.TextOrNull(d.Timing.Text), types.TextOrNull(d.Zone().String()), instant(next),
			instant(newest.Nominal), types.TextOrNull(newest.State), types.TextOrNull(strings.Join(inputs, ", ")), types.TextOrNull(strings.TrimSpace(d.Body)), instant(d.Created))
		return err
	})
}

func (r *reader) queryRuns() error {
	return r.eachQueryRun(func(d *query.Schedule, run *query.Run) {
		r.add(types.TextOrNull(d.Name), instant(run.Nominal), date(run.Nominal, d.Zone()), types.TextOrNull(run.State), types.TextOrNull(run.Trigger), types.IntValue(run.Attempts), instant(run.Created),
			instant(run.Started), instant(run.Ended), types.BoolValue(run.Late), types.TextOrNull(run.WaitingFor), types.TextOrNull(run.Error), types.NullValue, types.NullValue)
	})
}

func (r *reader) queryLogs() error {
	return r.eachQueryRun(func(d *query.Schedule, run *query.Run) {
		for i, line := range run.Log {
			r.add(types.TextOrNull(d.Name), instant(run.Nominal), types.IntValue(i+1), instant(line.Time), types.TextOrNull(line.Text))
		}
	})
}

func (r *reader) missingQueryRuns() error {
	return r.eachQuery("schedule", func(d *query.Schedule) error {
		missing, err := d.Missing(r.State, r.now)
		for _, run := range missing {
			reason := run.Error
			if run.WaitingFor != "" {
				reason = "waiting for " + run.WaitingFor
			}
			r.add(types.TextOrNull(d.Name), instant(run.Nominal), date(run.Nominal, d.Zone()), types.TextOrNull(run.State), types.TextOrNull(reason))
		}
		return err
	})
}

func (r *reader) addLineage(kind, name, access string, tables []engine.TableName) {
	for _, table := range tables {
		r.add(types.TextOrNull(kind), types.TextOrNull(name), types.TextOrNull(access), types.TextOrNull(table.Schema), types.TextOrNull(table.Name))
	}
}

func (r *reader) queryLineage() error {
	return r.eachQuery("name", func(d *query.Schedule) error {
		reads := slices.Clone(d.Lineage.Reads)
		for _, input := range d.Inputs {
			if input.Partition != nil && !slices.Contains(reads, input.Table) {
				reads = append(reads, input.Table)
			}
		}
		r.addLineage("schedule", d.Name, "reads", reads)
		r.addLineage("schedule", d.Name, "writes", d.Lineage.Writes)
		return nil
	})
}

func (r *reader) viewLineage() error {
	tables, err := r.Tables()
	for i := 0; i < len(tables) && err == nil; i++ {
		if view := tables[i]; view.View != nil && view.Shadows == "" {
			name := engine.TableName{Schema: view.Schema, Name: view.Name}
			var sources []engine.TableName
			sources, err = engine.ViewSources(r.Catalog, name)
			r.addLineage("view", name.String(), "reads", sources)
		}
	}
	return err
}
