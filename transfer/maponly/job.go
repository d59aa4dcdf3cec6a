// Package maponly runs the jobs of distcp and sqoop: one stage of tasks that exchange nothing.
package maponly

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"skep/internal/codec"
	"skep/internal/memory"
	"skep/internal/tool"
	"skep/mrruntime"
)

// Work is what a task does with its split, under the job's plan.
type Work[Plan, Split, Report any] func(ctx context.Context, task mrruntime.Task, plan Plan, split Split) (Report, error)

// OpenJob makes the work a mrruntime.Kind.
func (w Work[Plan, Split, Report]) OpenJob(payload []byte, _ *memory.Budget) (mrruntime.JobRunner, error) {
	plan, err := codec.Decode[Plan](payload)
	return runner[Plan, Split, Report]{w, plan}, err
}

// DecodeBlock is never called, as the tasks have no output.
func (Work[Plan, Split, Report]) DecodeBlock([]byte) (mrruntime.Block, error) {
	return nil, errors.New("a job without reducers has no blocks")
}

type runner[Plan, Split, Report any] struct {
	work Work[Plan, Split, Report]
	plan Plan
}

func (r runner[Plan, Split, Report]) Run(ctx context.Context, task mrruntime.Task) ([]byte, error) {
	split, err := codec.Decode[Split](task.Split())
	if err != nil {
		return nil, err
	}
	report, err := r.work(ctx, task, r.plan, split)
	return codec.Encode(report), err
}

func (runner[Plan, Split, Report]) Close() {}

// Job describes a job. Its Name is kept in the history; its Plan and Splits are not.
type Job[Plan, Split any] struct {
	Kind, Name  string
	Plan        Plan
	Splits      []Split
	SideEffects bool
}

// Run returns each task's report, and notes the job in the outcome.
func Run[Report, Plan, Split any](ctx context.Context, cluster mrruntime.Cluster, call tool.Call, spec Job[Plan, Split], outcome *tool.Outcome) ([]Report, error) {
	if len(spec.Splits) == 0 {
		return nil, nil
	}
	job, err := cluster.Start(ctx, mrruntime.JobSpec{
		Name: cmp.Or(call.Properties["mapreduce.job.name"], call.Properties["mapred.job.name"], spec.Name), User: call.User.Name, Kind: spec.Kind,
		Queue: cmp.Or(call.Properties["mapreduce.job.queuename"], call.Properties["mapred.job.queue.name"]), Payload: codec.Encode(spec.Plan),
	})
	if err != nil {
		return nil, err
	}
	defer job.Close()
	outcome.Jobs = append(outcome.Jobs, job.ID())
	stage := mrruntime.StageSpec{Name: "Map 1", SideEffects: spec.SideEffects}
	for _, split := range spec.Splits {
		stage.Tasks = append(stage.Tasks, mrruntime.TaskSpec{Split: codec.Encode(split)})
	}
	result, err := job.Wait(job.Add(stage))
	err = cmp.Or(err, job.Seal())
	reports := make([]Report, len(result.Reports))
	for i := 0; i < len(reports) && err == nil; i++ {
		reports[i], err = codec.Decode[Report](result.Reports[i])
	}
	return reports, err
}

// Count adds to a counter of an outcome.
func Count(outcome *tool.Outcome, group, name string, amount int64) {
	if outcome.Counters == nil {
		outcome.Counters = map[string]map[string]int64{}
	}
	if outcome.Counters[group] == nil {
		outcome.Counters[group] = map[string]int64{}
	}
	outcome.Counters[group][name] += amount
}

// TakeProperties moves the leading -D options of a call's arguments into a copy of its properties.
func TakeProperties(call tool.Call) tool.Call {
	properties := map[string]string{}
	maps.Copy(properties, call.Properties)
	for len(call.Args) > 0 && strings.HasPrefix(call.Args[0], "-D") {
		setting := call.Args[0][len("-D"):]
		if call.Args = call.Args[1:]; setting == "" && len(call.Args) > 0 {
			setting, call.Args = call.Args[0], call.Args[1:]
		}
		name, value, _ := strings.Cut(setting, "=")
		properties[name] = value
	}
	call.Properties = properties
	return call
}
