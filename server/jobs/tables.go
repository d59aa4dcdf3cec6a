// Package jobs shows the running and past jobs of a cluster: as tables of the schema sys, and as "skep job".
package jobs

import (
	"context"
	"maps"
	"slices"

	"skep/engine"
	"skep/mrruntime"
	"skep/mrruntime/history"
	"skep/sql/types"
)

type row = []types.Value

func instant(at history.Moment) types.Value { return types.Value{Int: int64(at), Null: at == 0} }

func fraction(value float64) types.Value { return types.Value{Float: value} }

func seconds(micros int64) types.Value { return fraction(float64(micros) / 1e6) }

func elapsed(started, ended history.Moment) types.Value {
	if started == 0 || ended == 0 {
		return types.NullValue
	}
	return seconds(int64(ended - started))
}

// Tables are the system tables about jobs.
func Tables(cluster *mrruntime.Master) []engine.SystemTable {
	table := func(name, summary, columns string, depth history.Depth, add func([]row, *history.Job) []row) engine.SystemTable {
		list := func(ctx context.Context, read engine.SystemRead) (rows []row, _ error) {
			query := history.Query{ID: read.Equal["job_id"].Bytes, User: read.Equal["user_name"].Bytes, Depth: depth}
			if depth == history.Summaries {
				query.State = history.State(read.Equal["state"].Bytes)
			}
			found, err := cluster.Jobs(ctx, read.User, query)
			for i := range found {
				rows = add(rows, &found[i])
			}
			return rows, err
		}
		return engine.SystemTable{Name: name, Summary: summary, Columns: "job_id:text " + columns, Rows: list}
	}
	return []engine.SystemTable{
		table("jobs", "running and past jobs",
			"kind:text user_name:text queue:text name:text state:text error:text started:timestamptz ended:timestamptz seconds:float8 tasks:int8 tasks_done:int8",
			history.Summaries, addJob),
		table("job_stages", "the stages of each job",
			"stage:int4 name:text state:text started:timestamptz ended:timestamptz seconds:float8 tasks:int8 tasks_done:int8 attempts:int8 progress:float8 "+
				"output_rows:int8 output_bytes:int8 spilled_bytes:int8 task_seconds:float8 skew:float8",
			history.Details, addStages),
		table("job_edges", "what each stage reads from earlier ones", "from_stage:int4 to_stage:int4 kind:text output_rows:int8 output_bytes:int8", history.Details, addEdges),
		table("job_attempts", "each run of each task",
			"stage:int4 task:int4 attempt:int4 worker:text state:text started:timestamptz ended:timestamptz seconds:float8 progress:float8 "+
				"output_rows:int8 output_bytes:int8 status:text error:text",
			history.Details, addAttempts),
		table("job_counters", "the counters of each stage", "stage:int4 group_name:text name:text value:int8", history.Details, addCounters),
		table("job_logs", "the end of what each attempt wrote to its standard error", "stage:int4 task:int4 attempt:int4 log:text", history.Logs, addLogs),
	}
}

func addJob(rows []row, j *history.Job) []row {
	return append(rows, row{
		types.TextOrNull(j.ID), types.TextOrNull(j.Kind), types.TextOrNull(j.User), types.TextOrNull(j.Queue), types.TextOrNull(j.Name), types.TextOrNull(j.State), types.TextOrNull(j.Error),
		instant(j.Started), instant(j.Ended), elapsed(j.Started, j.Ended), types.IntValue(j.Tasks), types.IntValue(j.TasksDone),
	})
}

func addStages(rows []row, j *history.Job) []row {
	for i, s := range j.Detail.Stages {
		rows = append(rows, row{
			types.TextOrNull(j.ID), types.IntValue(i), types.TextOrNull(s.Name), types.TextOrNull(s.State), instant(s.Started), instant(s.Ended), elapsed(s.Started, s.Ended),
			types.IntValue(s.Tasks), types.IntValue(s.TasksDone), types.IntValue(s.Attempts), fraction(s.Progress),
			types.IntValue(s.Rows), types.IntValue(s.Bytes), types.IntValue(s.SpilledBytes), seconds(s.TaskMicros), {Float: s.Skew(), Null: s.Skew() == 0},
		})
	}
	return rows
}

func addEdges(rows []row, j *history.Job) []row {
	for i, s := range j.Detail.Stages {
		for _, edge := range s.Edges {
			kind := "shuffle"
			if edge.Broadcast {
				kind = "broadcast"
			}
			rows = append(rows, row{types.TextOrNull(j.ID), types.IntValue(edge.From), types.IntValue(i), types.TextOrNull(kind), types.IntValue(edge.Rows), types.IntValue(edge.Bytes)})
		}
	}
	return rows
}

func addAttempts(rows []row, j *history.Job) []row {
	for _, a := range j.Detail.Attempts {
		rows = append(rows, row{
			types.TextOrNull(j.ID), types.IntValue(a.Stage), types.IntValue(a.Task), types.IntValue(a.Number), types.TextOrNull(a.Worker), types.TextOrNull(a.State), instant(a.Started), instant(a.Ended),
			elapsed(a.Started, a.Ended), fraction(a.Progress), types.IntValue(a.Rows), types.IntValue(a.Bytes), types.TextOrNull(a.Status), types.TextOrNull(a.Error),
		})
	}
	return rows
}

func addCounters(rows []row, j *history.Job) []row {
	for i, s := range j.Detail.Stages {
		for _, counter := range slices.Sorted(maps.Keys(s.Counters)) {
			group, name := history.SplitCounterName(counter)
			rows = append(rows, row{types.TextOrNull(j.ID), types.IntValue(i), types.TextOrNull(group), types.TextOrNull(name), types.IntValue(s.Counters[counter])})
		}
	}
	return rows
}

func addLogs(rows []row, j *history.Job) []row {
	for _, a := range j.Detail.Attempts {
		if a.Log != "" {
			rows = append(rows, row{types.TextOrNull(j.ID), types.IntValue(a.Stage), types.IntValue(a.Task), types.IntValue(a.Number), types.TextOrNull(a.Log)})
		}
	}
	return rows
}
