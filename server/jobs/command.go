package jobs

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"skep/internal/auth"
	"skep/internal/tool"
	"skep/mrruntime"
	"skep/mrruntime/history"
)

// Usage is the help of "skep job".
const Usage = `  skep job list [all]   the running jobs, or the past ones too
  skep job status ID    a job's state, progress, stages and counters
  skep job logs ID      what its tasks wrote to their standard error
  skep job kill ID      end it; nothing of it is published

SQL queries are jobs too. Users see their own jobs, and administrators all.

Example:
  skep job list all | head`

// Command is "skep job".
type Command struct{ Cluster *mrruntime.Master }

// verb also takes the spelling of "mapred job", as in -list.
func verb(args []string) string { return strings.TrimPrefix(args[0], "-") }

// Check implements tool.Tool.
func (Command) Check(args []string) error {
	switch {
	case len(args) == 1 && verb(args) == "list", len(args) == 2 && verb(args) == "list" && args[1] == "all":
	case len(args) == 2 && (verb(args) == "status" || verb(args) == "logs" || verb(args) == "kill"):
	default:
		return errors.New("expected list [all], status ID, logs ID or kill ID")
	}
	return nil
}

// Run implements tool.Tool.
func (c Command) Run(ctx context.Context, call tool.Call) (_ tool.Outcome, err error) {
	if err := c.Check(call.Args); err != nil {
		return tool.Outcome{}, err
	}
	out := bufio.NewWriterSize(call.Stdout, 64<<10)
	switch verb(call.Args) {
	case "list":
		err = c.list(ctx, call.User, len(call.Args) == 2, out)
	case "status":
		err = c.status(ctx, call.User, call.Args[1], out)
	case "logs":
		err = c.logs(ctx, call.User, call.Args[1], out)
	case "kill":
		err = c.kill(ctx, call.User, call.Args[1], out)
	}
	return tool.Outcome{}, cmp.Or(err, out.Flush())
}

// printable keeps one user's text from sending commands to another's terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

func oneLine(text string) string {
	const width = 80
	letters := []rune(strings.Join(strings.Fields(printable(text)), " "))
	if len(letters) > width {
		return string(letters[:width-3]) + "..."
	}
	return string(letters)
}

func clock(at history.Moment) string { return time.UnixMicro(int64(at)).UTC().Format(time.RFC3339) }

func took(started, ended history.Moment) string {
	if started == 0 {
		return "-"
	}
	micros := cmp.Or(ended, history.Moment(time.Now().UnixMicro())) - started
	return (time.Duration(micros) * time.Microsecond).Round(time.Millisecond).String()
}

func jobTook(j *history.Job) string {
	if j.State != history.Running && j.Ended == 0 {
		return "-"
	}
	return took(j.Started, j.Ended)
}

func newTable(out io.Writer, header string) *tabwriter.Writer {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.ReplaceAll(header, " ", "\t"))
	return table
}

func (c Command) list(ctx context.Context, who auth.Principal, all bool, out io.Writer) error {
	query := history.Query{State: history.Running}
	if all {
		query.State = ""
	}
	found, err := c.Cluster.Jobs(ctx, who, query)
	if err != nil {
		return err
	}
	table := newTable(out, "ID STATE STARTED TIME TASKS USER QUEUE KIND NAME")
	for _, j := range found {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d/%d\t%s\t%s\t%s\t%s\n",
			j.ID, j.State, clock(j.Started), jobTook(&j), j.TasksDone, j.Tasks, oneLine(j.User), oneLine(j.Queue), j.Kind, oneLine(j.Name))
	}
	return table.Flush()
}

func (c Command) status(ctx context.Context, who auth.Principal, id string, out io.Writer) error {
	j, err := c.Cluster.FindJob(ctx, who, id, history.Details)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Job: %s\nName: %s\nKind: %s\nUser: %s\nQueue: %s\nState: %s\nStarted: %s\nTime: %s\n",
		j.ID, printable(j.Name), j.Kind, oneLine(j.User), oneLine(j.Queue), j.State, clock(j.Started), jobTook(&j))
	if j.Error != "" {
		fmt.Fprintf(out, "Error: %s\n", printable(j.Error))
	}
	if j.Detail.Stages == nil {
		return nil
	}
	fmt.Fprintf(out, "Progress: %s\n", j.Detail.ProgressLine())
	table := newTable(out, "STAGE STATE TASKS ATTEMPTS TIME ROWS BYTES SPILLED SKEW")
	for _, s := range j.Detail.Stages {
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%d\t%s\t%d\t%d\t%d\t%.1f\n",
			s.Name, s.State, s.TasksDone, s.Tasks, s.Attempts, took(s.Started, s.Ended), s.Rows, s.Bytes, s.SpilledBytes, s.Skew())
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, a := range j.Detail.Attempts {
		if a.State == history.Running && a.Status != "" {
			fmt.Fprintf(out, "%s: %s\n", attemptName(&j, a), oneLine(a.Status))
		}
	}
	_, err = io.WriteString(out, printable(j.Detail.CounterLines()))
	return err
}

func attemptName(j *history.Job, a history.Attempt) string {
	return fmt.Sprintf("%s, task %d, attempt %d, on %s", j.Detail.Stages[a.Stage].Name, a.Task, a.Number, a.Worker)
}

func (c Command) logs(ctx context.Context, who auth.Principal, id string, out io.Writer) error {
	j, err := c.Cluster.FindJob(ctx, who, id, history.Logs)
	for _, a := range j.Detail.Attempts {
		if a.Log != "" || a.Error != "" {
			cause, _, _ := strings.Cut(a.Error, "\n")
			fmt.Fprintf(out, "== %s: %s\n", attemptName(&j, a), strings.TrimSuffix(string(a.State)+": "+printable(cause), ": "))
		}
		if a.Log != "" {
			fmt.Fprintln(out, printable(strings.TrimSuffix(a.Log, "\n")))
		}
	}
	return err
}

func (c Command) kill(ctx context.Context, who auth.Principal, id string, out io.Writer) error {
	killed, err := c.Cluster.Kill(ctx, who, id)
	if err == nil && !killed {
		return fmt.Errorf("%s is over already", id)
	}
	if err == nil {
		fmt.Fprintln(out, "Killed job", id)
	}
	return err
}
