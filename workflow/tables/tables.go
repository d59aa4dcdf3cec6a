// Package tables shows the scheduler's state as tables of the schema sys. A user sees what they own; an administrator, all.
package tables

import (
	"context"
	"time"

	"skep/engine"
	"skep/exec/calendar"
	"skep/internal/auth"
	"skep/internal/vfs"
	"skep/sql/types"
	"skep/workflow/alert"
	"skep/workflow/recur"
)

type row = []types.Value

// reader makes the rows of one table.
type reader struct {
	engine.SystemRead
	now  time.Time
	rows []row
}

func (r *reader) add(values ...types.Value) { r.rows = append(r.rows, values) }

// wanted returns the one value that the query wants of a column, if it has one.
func (r *reader) wanted(column string) (string, bool) {
	value, found := r.Equal[column]
	return value.Bytes, found && !value.Null
}

func (r *reader) sees(owner string) bool { return auth.Held(r.User, auth.Object{Owner: owner}) != 0 }

// All lists the tables.
func All(clock vfs.Clock) []engine.SystemTable {
	table := func(name, summary, columns string, fills ...func(*reader) error) engine.SystemTable {
		return engine.SystemTable{Name: name, Summary: summary, Columns: columns, Rows: func(_ context.Context, read engine.SystemRead) ([]row, error) {
			r := &reader{SystemRead: read, now: clock.Now()}
			for _, fill := range fills {
				if err := fill(r); err != nil {
					return nil, err
				}
			}
			return r.rows, nil
		}}
	}
	return []engine.SystemTable{
		table("schedules", "scheduled queries, and Oozie's coordinators",
			"schedule:text kind:text title:text owner:text state:text timing:text time_zone:text next_run:timestamptz "+
				"last_run:timestamptz last_state:text waits_for:text definition:text created:timestamptz",
			(*reader).queries, (*reader).coordinators),
		table("schedule_runs", "each schedule's runs, by nominal time",
			"schedule:text nominal_time:timestamptz nominal_date:date state:text trigger:text attempts:int4 created:timestamptz "+
				"started:timestamptz ended:timestamptz late:bool waiting_for:text error:text action_id:text job_id:text",
			(*reader).queryRuns, (*reader).coordinatorRuns),
		table("schedule_logs", "what each run of a scheduled query did",
			"schedule:text nominal_time:timestamptz line:int4 logged:timestamptz message:text", (*reader).queryLogs),
		table("missing_runs", "the past nominal times that have no run that succeeded, and why",
			"schedule:text nominal_time:timestamptz nominal_date:date state:text reason:text", (*reader).missingQueryRuns, (*reader).missingCoordinatorRuns),
		table("lineage", "the tables that each scheduled query and view reads and writes",
			"kind:text name:text access:text table_schema:text table_name:text", (*reader).queryLineage, (*reader).viewLineage),
		table("alerts", "the emails and webhook calls of the last week",
			"id:text raised:timestamptz event:text source:text nominal_time:timestamptz summary:text channel:text target:text "+
				"state:text attempts:int4 error:text", (*reader).alerts),
		table("oozie_jobs", "Oozie's workflows, coordinators and bundles",
			"job_id:text kind:text name:text owner:text state:text parent_id:text path:text reruns:int4 created:timestamptz started:timestamptz "+
				"ended:timestamptz error:text", (*reader).jobs),
		table("oozie_logs", "what each of Oozie's jobs did", "job_id:text line:int4 logged:timestamptz message:text", (*reader).jobLogs),
		table("workflow_nodes", "each workflow's nodes; one that has not been reached has no state",
			"job_id:text node:text type:text state:text transition:text started:timestamptz ended:timestamptz retries:int4 external_id:text "+
				"error_code:text error:text", (*reader).nodes),
		table("workflow_edges", "the transitions between each workflow's nodes",
			"job_id:text source:text target:text label:text condition:text taken:bool", (*reader).edges),
		table("slas", "what Oozie's jobs and actions were expected to do, and did",
			"job_id:text subject:text nominal_time:timestamptz should_start:timestamptz should_end:timestamptz started:timestamptz "+
				"ended:timestamptz state:text events:text", (*reader).slas),
	}
}

func (r *reader) alerts() error {
	alerts, err := alert.List(r.State)
	for _, a := range alerts {
		if r.sees(a.Owner) {
			r.add(types.TextOrNull(a.ID), instant(a.Raised), types.TextOrNull(a.Kind), types.TextOrNull(a.Source), instant(a.Nominal), types.TextOrNull(a.Summary), types.TextOrNull(a.Channel), types.TextOrNull(a.Shown()),
				types.TextOrNull(a.State), types.IntValue(a.Attempts), types.TextOrNull(a.Error))
		}
	}
	return err
}

func instant(t time.Time) types.Value {
	if t.IsZero() {
		return types.NullValue
	}
	return types.Value{Int: t.UnixMicro()}
}

func date(t time.Time, zone *time.Location) types.Value {
	return types.Value{Int: calendar.DateOf(recur.Wall(t, zone).UnixMicro())}
}
