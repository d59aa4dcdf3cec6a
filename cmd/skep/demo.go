package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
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

var (
	demoStores = []string{"Bath", "Cardiff", "Leeds", "Oxford", "York"}
	// demoProducts have their prices in pence.
	demoProducts = []struct {
		name  string
		price int
	}{
		{"Honey, clover, 340 g", 650}, {"Honey, heather, 227 g", 925}, {"Honeycomb", 1180}, {`Beeswax candle, 8"`, 745},
		{"Mead, dry", 1595}, {"Lip balm", 295}, {"Straw skep", 6400}, {"Wildflower seeds", 350},
	}
)

// writeSalesFiles makes the same year of files each time, with the blemishes of real exports.
func writeSalesFiles(folder string) (days, rows int, err error) {
	random := rand.New(rand.NewPCG(2025, 1))
	for day := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC); day.Year() == 2025; day = day.AddDate(0, 0, 1) {
		records := [][]string{{"order_id", "sold_at", "store", "product", "quantity", "unit_price"}}
		for range 400 + 50*int(day.Month()) + random.IntN(200) {
			rows++
			records = append(records, demoSale(random, rows, day))
		}
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(records); err != nil {
			return 0, 0, err
		}
		if err := os.WriteFile(filepath.Join(folder, day.Format("sales-2006-01-02.csv")), []byte(text.String()), 0o600); err != nil {
			return 0, 0, err
		}
		days++
	}
	return days, rows, nil
}

func demoSale(random *rand.Rand, order int, day time.Time) []string {
	storeIndex := random.IntN(len(demoStores))
	product := demoProducts[random.IntN(len(demoProducts))]
	if random.IntN(2) == 0 {
		product = demoProducts[storeIndex] // each store has a favourite
	}
	store, price := demoStores[storeIndex], fmt.Sprintf("%d.%02d", product.price/100, product.price%100)
	switch random.IntN(200) {
	case 0:
		store = strings.ToUpper(store) + " "
	case 1:
		price = ""
	}
	soldAt := day.Add(9*time.Hour + time.Duration(random.IntN(9*3600))*time.Second)
	return []string{strconv.Itoa(order), soldAt.Format(time.DateTime), store, product.name, strconv.Itoa(1 + random.IntN(4)), price}
}
