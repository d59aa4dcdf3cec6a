package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"skep/workflow"
	"skep/workflow/el"
	"skep/workflow/query"
)

// backfill is what skep backfill was asked for.
type backfill struct {
	name, day, from, to                  string
	only, missing, force, dryRun, noWait bool
}

func newBackfillCommand() *cobra.Command {
	var t target
	var b backfill
	command := &cobra.Command{
		Use:   "backfill SCHEDULE (--day DATE | --from DATE --to DATE)",
		Short: "Rerun a scheduled query for a day or a range, and then everything downstream of it",
		Example: "  skep backfill load_sales --from 2025-03-01 --to 2025-03-31 --dry-run\n" +
			"  skep backfill load_sales --day 2025-03-14",
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			defer func() { err = errors.Join(err, t.close()) }()
			if b.name = args[0]; !b.dryRun && !b.noWait {
				t.schedules = new(workflow.QueriesOnly)
			}
			return b.run(command.Context(), &t, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	t.addFlags(command)
	flags := command.Flags()
	flags.StringVar(&b.day, "day", "", "one nominal `date` or time, in the schedule's zone")
	flags.StringVar(&b.from, "from", "", "the first nominal `date` or time")
	flags.StringVar(&b.to, "to", "", "the last nominal `date` or time")
	flags.BoolVar(&b.dryRun, "dry-run", false, "list the runs, and start none")
	flags.BoolVar(&b.only, "only", false, "leave out what is downstream")
	flags.BoolVar(&b.missing, "missing", false, "leave out the times that have succeeded")
	flags.BoolVar(&b.force, "force", false, "also rerun what would add its rows a second time")
	flags.BoolVar(&b.noWait, "no-wait", false, "return once the runs are queued")
	command.MarkFlagsRequiredTogether("from", "to")
	command.MarkFlagsOneRequired("day", "from")
	command.MarkFlagsMutuallyExclusive("day", "from")
	return command
}

func (b backfill) statement() string {
	words := []string{"BACKFILL", pgx.Identifier{b.name}.Sanitize(), "FROM", dollarQuote(cmp.Or(b.day, b.from)), "TO", dollarQuote(cmp.Or(b.day, b.to))}
	for word, wanted := range map[string]bool{"ONLY": b.only, "MISSING": b.missing, "FORCE": b.force, "DRY RUN": b.dryRun} {
		if wanted {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func (b backfill) run(ctx context.Context, t *target, out, messages io.Writer) error {
	conn, err := t.connect(ctx, map[string]string{"dialect": "postgres", "application_name": "skep backfill"}, func(notice *pgconn.Notice) {
		fmt.Fprintf(messages, "%s: %s\n", notice.Severity, notice.Message)
	})
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	planned, err := textQuery(ctx, conn, b.statement())
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if b.dryRun {
		fmt.Fprintln(table, "step\tschedule\tnominal time\tstate now")
		for _, run := range planned {
			fmt.Fprintln(table, strings.Join(run, "\t"))
		}
		return table.Flush()
	}
	fmt.Fprintf(messages, "Queued %d run(s). Stopping this command does not cancel them.\n", len(planned))
	if b.noWait {
		return nil
	}
	return errors.Join(awaitRuns(ctx, conn, planned, table, messages), table.Flush())
}

const runsOfSchedule = `SELECT CAST(extract(epoch FROM nominal_time) AS bigint), state, coalesce(waiting_for, error)
	FROM sys.schedule_runs WHERE schedule = $1 ORDER BY nominal_time`

// bySecond keys the local times that BACKFILL lists by their instants, as runsOfSchedule gives them.
func bySecond(ctx context.Context, conn *pgconn.PgConn, name string, times []string) (map[string]string, error) {
	rows, err := textQuery(ctx, conn, "SELECT time_zone FROM sys.schedules WHERE schedule = $1", name)
	if rows == nil {
		return nil, cmp.Or(err, fmt.Errorf("scheduled query %q has been dropped", name))
	}
	zone, err := el.Zone(rows[0][0])
	keyed := map[string]string{}
	for i := 0; i < len(times) && err == nil; i++ {
		var instant time.Time
		instant, _, err = query.ReadSpan(times[i], zone)
		keyed[strconv.FormatInt(instant.Unix(), 10)] = times[i]
	}
	return keyed, err
}

// awaitRuns follows the rows of a BACKFILL to their end, one schedule after another, and fails unless all went well.
func awaitRuns(ctx context.Context, conn *pgconn.PgConn, planned [][]string, out, messages io.Writer) (failure error) {
	var names []string
	times := map[string][]string{}
	for _, run := range planned {
		if times[run[1]] == nil {
			names = append(names, run[1])
		}
		times[run[1]] = append(times[run[1]], run[2])
	}
	fmt.Fprintln(out, "schedule\tsucceeded\tskipped\tfailed")
	for _, name := range names {
		ended, err := awaitSchedule(ctx, conn, name, times[name], messages)
		if err != nil {
			return err
		}
		counts := map[string]int{}
		for _, run := range ended {
			if counts[run[1]]++; run[1] != "SUCCEEDED" && run[1] != "SKIPPED" {
				fmt.Fprintf(messages, "%s for %s: %s: %s\n", name, run[0], run[1], run[2])
				failure = exitCode(1)
			}
		}
		fmt.Fprintln(out, strings.Join([]string{name, strconv.Itoa(counts["SUCCEEDED"]), strconv.Itoa(counts["SKIPPED"]), strconv.Itoa(counts["FAILED"] + counts["KILLED"])}, "\t"))
	}
	return failure
}

func awaitSchedule(ctx context.Context, conn *pgconn.PgConn, name string, times []string, messages io.Writer) (ended [][]string, _ error) {
	const patience = 5 * time.Second
	wanted, err := bySecond(ctx, conn, name, times)
	if err != nil {
		return nil, err
	}
	lastCount, lastChange := 0, time.Now()
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		runs, err := textQuery(ctx, conn, runsOfSchedule, name)
		if err != nil {
			return nil, err
		}
		var open []string
		ended = nil
		for _, run := range runs {
			switch run[0] = wanted[run[0]]; {
			case run[0] == "":
			case run[1] != "WAITING" && run[1] != "RUNNING":
				ended = append(ended, run)
			case open == nil || run[1] == "RUNNING":
				open = run
			}
		}
		switch {
		case open == nil && len(ended) < len(times):
			return nil, fmt.Errorf("the runs of %q are no longer on record", name)
		case open == nil:
			return ended, nil
		case len(ended) != lastCount:
			lastCount, lastChange = len(ended), time.Now()
		case open[1] == "WAITING" && !lastChange.IsZero() && time.Since(lastChange) > patience:
			fmt.Fprintf(messages, "%s for %s is waiting for %s.\n", name, open[0], open[2])
			lastChange = time.Time{}
		}
		time.Sleep(pause)
	}
}
