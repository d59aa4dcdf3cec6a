package job

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// StepProfile is what a step of a pipeline emitted, and the time spent in it and not in later steps.
type StepProfile struct {
	Rows, Bytes int64
	Time        time.Duration
}

// StageProfile adds up the tasks of a stage.
type StageProfile struct {
	Steps    []StepProfile
	Attempts int
	Elapsed  time.Duration
	// PeakMemory is that of the task that needed the most, and Spilled counts the bytes that went to disk.
	PeakMemory, Spilled int64
}

// profiler charges time to whichever step is running. With no steps it does nothing.
type profiler struct {
	steps   []StepProfile
	running int
	since   time.Time
}

func (p *pipeline) newProfiler() *profiler {
	if p.settings.Profile {
		p.report.Steps = make([]StepProfile, len(p.stage.Operators)+2)
	}
	return &profiler{steps: p.report.Steps, since: time.Now()}
}

func (c *profiler) switchTo(step int) (previous int) {
	now := time.Now()
	c.steps[c.running].Time += now.Sub(c.since)
	previous, c.running, c.since = c.running, step, now
	return previous
}

func (c *profiler) time(step int, work func() error) error {
	if c.steps != nil {
		defer c.switchTo(c.switchTo(step))
	}
	return work()
}

// into gives the function by which the step before emits to this one.
func (c *profiler) into(step int, next operator.Operator) operator.Emit {
	if c.steps == nil {
		return next.Push
	}
	return func(in *vector.Batch) error {
		c.steps[step-1].Rows += int64(in.Len)
		for _, column := range in.Columns {
			c.steps[step-1].Bytes += payloadBytes(column)
		}
		return c.time(step, func() error { return next.Push(in) })
	}
}

// payloadBytes counts the values alone; a vector's Size includes any larger buffer that its strings lie in.
func payloadBytes(column *vector.Vector) int64 {
	if column.Type.Layout() != types.LayoutBytes {
		return 8 * int64(column.Len)
	}
	var bytes int64
	for row := range column.Len {
		bytes += int64(len(column.Bytes(row)))
	}
	return bytes
}

// Explain shows a job's stages and the edges between them, with what was measured if result has a profile.
func Explain(j *plan.Job, result *Result) []string {
	var lines []string
	for s, stage := range j.Stages {
		head := fmt.Sprintf("%s (%s)", stage.Name, counted(stage.Tasks, "task")) + describeInputs(j, stage)
		if stage.Loop != nil {
			head += fmt.Sprintf("; repeats from %s while it has rows", j.Stages[stage.Loop.First].Name)
		}
		var profile StageProfile
		if result != nil && result.Profile != nil {
			profile = result.Profile[s]
			head += fmt.Sprintf("  [attempts=%d time=%s peak_memory=%d spilled=%d]", profile.Attempts, milliseconds(profile.Elapsed), profile.PeakMemory, profile.Spilled)
		}
		lines = append(lines, head)
		for i, step := range j.Describe(s) {
			if profile.Steps != nil {
				// A sink stores the rows that the step before it emits.
				emitted := profile.Steps[min(i, len(profile.Steps)-2)]
				step += fmt.Sprintf("  [rows=%d bytes=%d time=%s]", emitted.Rows, emitted.Bytes, milliseconds(profile.Steps[i].Time))
			}
			lines = append(lines, "  "+step)
		}
	}
	return lines
}

func describeInputs(j *plan.Job, stage *plan.Stage) string {
	var edges []string
	for _, input := range stage.Inputs {
		for _, from := range input.From {
			edges = append(edges, fmt.Sprintf("%s (%s)", j.Stages[from.Stage].Name, input.Kind))
		}
	}
	if edges == nil {
		return ""
	}
	return " <- " + strings.Join(slices.Compact(edges), ", ")
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2fms", d.Seconds()*1000) }
