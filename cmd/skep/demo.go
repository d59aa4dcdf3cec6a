package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"skep/server"
	"skep/workflow"
)

// demoScript has steps that are parted by blank lines, each under a comment that is its title.
//
//go:embed demo.sql
var demoScript string

func newDemoCommand() *cobra.Command {
	var t target
	command := &cobra.Command{
		Use:     "demo",
		Short:   "Make a year of daily sales files, run a HiveQL job on them and show the results",
		Example: "  skep demo --data trial",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			defer func() { err = errors.Join(err, t.close()) }()
			t.data, t.schedules = cmp.Or(t.data, defaultData), new(workflow.QueriesOnly)
			return runDemo(command.Context(), &t, command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	t.addFolderFlags(command)
	return command
}

func runDemo(ctx context.Context, t *target, out, messages io.Writer) error {
	folder, err := os.MkdirTemp("", "skep-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	days, rows, err := writeSalesFiles(folder)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "Made %d daily CSV files with %d sales.\n", days, rows)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	c, err := openClient(ctx, t, table, messages)
	if err != nil {
		return err
	}
	defer c.close()
	c.silent = true
	if err := c.runScript(ctx, "SET hive.cli.print.header = true; SET hivevar:files TO "+dollarQuote(folder)); err != nil {
		return err
	}
	for step := range strings.SplitSeq(demoScript, "\n\n") {
		title, _, _ := strings.Cut(strings.TrimPrefix(step, "-- "), "\n")
		fmt.Fprintf(out, "\n== %s\n", title)
		started := time.Now()
		if err := cmp.Or(c.runScript(ctx, step), awaitDemoBackfill(ctx, c), table.Flush()); err != nil {
			return err
		}
		fmt.Fprintf(out, "(%.2f s)\n", time.Since(started).Seconds())
	}
	return printNextSteps(out, t)
}

func awaitDemoBackfill(ctx context.Context, c *client) error {
	for {
		open, err := textQuery(ctx, c.conn, "SELECT 1 FROM sys.schedule_runs WHERE schedule = 'demo_store_days' AND trigger = 'backfill' AND ended IS NULL")
		if open == nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func printNextSteps(out io.Writer, t *target) error {
	data, address := "", defaultPG
	if t.data != defaultData {
		data = " --data " + shellQuote(t.data)
	}
	fmt.Fprintf(out, "\nThe tables demo.raw_sales, demo.sales and demo.store_days are in %s. Query them in HiveQL:\n  skep sql%s --database demo\n", t.data, data)
	fmt.Fprintln(out, "or from any PostgreSQL client:")
	if t.embedded != nil {
		fmt.Fprintf(out, "  skep serve%s &\n", data)
	} else if running, err := server.FindAddress(t.data); err == nil {
		address = running.PG
	} else {
		return err
	}
	printPsqlLine(out, address, server.PasswordFile(t.data))
	return nil
}
