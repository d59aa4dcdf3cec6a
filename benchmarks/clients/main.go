// Command clients times what clients do most, on Skep and on PostgreSQL: COPY FROM, fetching a large result, and psql's \d
// among many tables. With -retail it also runs dashboards on many connections while their table is overwritten.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/benchmarks/internal/rig"
)

const definition = "(id bigint, day date, code text, description text, quantity int, price decimal(10,2), sold_at timestamp)"

func main() {
	log.SetFlags(0)
	rows := flag.Int("rows", 5_000_000, "rows to copy and to fetch")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	retail := flag.String("retail", "", "a folder of the UCI Online Retail data, as one CSV file a day")
	flag.Parse()
	err := rig.WithServer(*binary, func(server *rig.Skep, _ string) error {
		err := rig.WithPostgres(func(postgres string) error { return race(server, postgres, *rows) })
		if err == nil && *retail != "" {
			err = runDashboards(server, *retail)
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}

func makeCSV(rows int) []byte {
	var text []byte
	first := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range rows {
		product, at := i*7919%4000, first.Add(time.Duration(i)*6*time.Second)
		text = fmt.Appendf(text, "%d,%s,P%d,\"A fine product, number %d\",%d,%d.%02d,%s\n",
			i, at.Format(time.DateOnly), product, product, 1+i*31%20, product%50, i%100, at.Format(time.DateTime))
	}
	return text
}

// A trial does its work once on a server, and gives the milliseconds that it took.
type trial struct {
	name string
	run  func(url string, conn *pgconn.PgConn) (float64, error)
}

func race(server *rig.Skep, postgres string, rows int) error {
	ctx, csv := context.Background(), makeCSV(rows)
	trials := []trial{
		{"COPY FROM", func(_ string, conn *pgconn.PgConn) (float64, error) {
			if _, err := conn.Exec(ctx, "DROP TABLE IF EXISTS sales; CREATE TABLE sales "+definition).ReadAll(); err != nil {
				return 0, err
			}
			started := time.Now()
			tag, err := conn.CopyFrom(ctx, bytes.NewReader(csv), "COPY sales FROM STDIN (FORMAT csv)")
			return rig.Milliseconds(time.Since(started)), errors.Join(err, expect("rows", int(tag.RowsAffected()), rows))
		}},
		{"fetch", func(_ string, conn *pgconn.PgConn) (float64, error) {
			started, size := time.Now(), 0
			result := conn.ExecParams(ctx, "SELECT * FROM sales", nil, nil, nil, nil)
			for result.NextRow() {
				for _, value := range result.Values() {
					size += len(value) + 1
				}
			}
			_, err := result.Close()
			const quotesPerRow = 2
			return rig.Milliseconds(time.Since(started)), errors.Join(err, expect("bytes", size, len(csv)-quotesPerRow*rows))
		}},
		{`\d`, describe},
	}
	fmt.Printf("%-12s%10s%12s%8s%22s\n", "ms", "skep", "postgresql", "ratio", "skep's peak MiB so far")
	for _, t := range trials {
		ours, skepErr := median(t, server.URL())
		theirs, err := median(t, postgres)
		if err := errors.Join(skepErr, err); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		fmt.Printf("%-12s%10.1f%12.1f%7.2fx%22d\n", t.name, ours, theirs, theirs/ours, server.PeakMemory()>>20)
	}
	return nil
}

func median(t trial, url string) (float64, error) {
	conn, err := pgconn.Connect(context.Background(), url)
	if err != nil {
		return 0, err
	}
	defer conn.Close(context.Background())
	var times [3]float64
	for i := 0; i < len(times) && err == nil; i++ {
		times[i], err = t.run(url, conn)
	}
	slices.Sort(times[:])
	return times[1], err
}

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("got %d %s, want %d", got, what, want)
	}
	return nil
}

// describe takes away the time that psql needs to start and log in.
func describe(url string, conn *pgconn.PgConn) (float64, error) {
	const tables, repeats = 1000, 50
	var script strings.Builder
	for i := range tables {
		fmt.Fprintf(&script, "CREATE TABLE IF NOT EXISTS t%d %s;", i, definition)
	}
	if _, err := conn.Exec(context.Background(), script.String()).ReadAll(); err != nil {
		return 0, err
	}
	psql := func(count int) (float64, error) {
		command, started := exec.Command("psql", "-X", url), time.Now()
		command.Stdin = strings.NewReader(strings.Repeat("\\d t500\n", count))
		output, err := command.Output()
		return rig.Milliseconds(time.Since(started)), errors.Join(err, expect("descriptions", bytes.Count(output, []byte("numeric(10,2)")), count))
	}
	none, startErr := psql(0)
	all, err := psql(repeats)
	return (all - none) / repeats, errors.Join(startErr, err)
}
