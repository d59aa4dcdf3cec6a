// Command schedule measures the scheduler: a backfill of a folder of daily sales files through the three steps of
// examples/daily-sales/schedule.sql, the cost of idle schedules, and how soon a run starts once its data is there.
package main

import (
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/benchmarks/internal/rig"
)

type benchmark struct {
	server *rig.Skep
	conn   *rig.Conn
}

func main() {
	log.SetFlags(0)
	files := flag.String("files", "", "a folder of files named DATE.csv, with the columns of the Online Retail data")
	schedules := flag.Int("schedules", 10_000, "idle schedules")
	idle := flag.Duration("idle", 150*time.Second, "how long to watch them; Go collects garbage at least every two minutes")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	flag.Parse()
	err := rig.WithServer(*binary, func(server *rig.Skep, _ string) error {
		conn, err := server.Connect()
		if err != nil {
			return err
		}
		b := benchmark{server, conn}
		if err := b.backfill(*files); err != nil {
			return err
		}
		if err := b.idle(*schedules, *idle); err != nil {
			return err
		}
		return b.latency()
	})
	if err != nil {
		log.Fatal(err)
	}
}

func (b benchmark) skep(command string, args ...string) error {
	if err := b.server.Command(command, args...).Run(); err != nil {
		return fmt.Errorf("skep %s: %w", command, err)
	}
	return nil
}

func (b benchmark) backfill(folder string) error {
	names, _ := filepath.Glob(filepath.Join(folder, "*.csv")) // The pattern is sound.
	if folder == "" || len(names) == 0 {
		return errors.New("-files must name a folder of daily files")
	}
	want, err := unitsByDay(names)
	err = errors.Join(err, b.skep("dfs", "-mkdir", "/inbox"), b.skep("dfs", "-put", folder, "/inbox/sales"), b.skep("sql", "-S", "-f", "../examples/daily-sales/schedule.sql"))
	if err != nil {
		return err
	}
	started := time.Now()
	if err := b.skep("backfill", "clean_sales", "--from", want[0][0], "--to", want[len(want)-1][0]); err != nil {
		return err
	}
	elapsed := time.Since(started)
	got, err := b.conn.Query("SELECT day, units FROM day_totals ORDER BY day")
	if err = errors.Join(err, rig.SameRows(got, want)); err == nil {
		fmt.Printf("backfill of %d days through 3 steps: %.1f s\n", len(names), elapsed.Seconds())
	}
	return err
}

// unitsByDay works the last step's answer out from the files, without SQL.
func unitsByDay(names []string) (days [][]string, _ error) {
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		records, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
		if err != nil {
			return nil, err
		}
		units := 0
		for _, record := range records[1:] {
			if quantity, _ := strconv.Atoi(record[3]); !strings.HasPrefix(record[0], "A") {
				units += quantity
			}
		}
		days = append(days, []string{strings.TrimSuffix(filepath.Base(name), ".csv"), strconv.Itoa(units)})
	}
	return days, nil
}

// idle has half of the schedules wait for their time, and half for a file.
func (b benchmark) idle(count int, period time.Duration) error {
	var script strings.Builder
	for i := range count {
		fmt.Fprintf(&script, "CREATE SCHEDULED QUERY idle_%d EVERY DAY STARTS '%s' WAIT FOR FILE '/inbox/%d/${nominal_date}' AS SELECT 1;",
			i, time.Now().UTC().Add(time.Duration(i%2)*12*time.Hour-time.Hour).Format(time.DateTime), i)
	}
	if err := rig.Run(b.conn, script.String()); err != nil {
		return err
	}
	if _, err := b.await("SELECT count(*) FROM sys.schedule_runs WHERE waiting_for LIKE 'file /inbox/%' HAVING count(*) >= " + strconv.Itoa(count/2)); err != nil {
		return err
	}
	// The DFS is still clearing up after the backfill.
	time.Sleep(10 * time.Second)
	before, started := b.server.ProcessorTime(), time.Now()
	time.Sleep(period)
	fmt.Printf("%d idle schedules: %.2f%% of a core\n", count, 100*(b.server.ProcessorTime()-before).Seconds()/time.Since(started).Seconds())
	return nil
}

func (b benchmark) await(query string) ([][]string, error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if rows, err := b.conn.Query(query); len(rows) > 0 || err != nil {
			return rows, err
		}
	}
	return nil, errors.New("no row came of " + query)
}

// latency runs among the idle schedules, and counts from before the data is written until a client sees the run done.
func (b benchmark) latency() error {
	const runs = 50
	var times []float64
	for i := range runs {
		name := fmt.Sprint("prompt_", i)
		err := rig.Run(b.conn, fmt.Sprintf("CREATE SCHEDULED QUERY %s EVERY DAY WAIT FOR FILE '/arrivals/%[1]s/*' AS SELECT 1; ALTER SCHEDULED QUERY %[1]s EXECUTE", name))
		own := "SELECT 1 FROM sys.schedule_runs WHERE schedule = '" + name + "' AND "
		if _, waitErr := b.await(own + "waiting_for IS NOT NULL"); err != nil || waitErr != nil {
			return errors.Join(err, waitErr)
		}
		started := time.Now()
		err = rig.Run(b.conn, "INSERT OVERWRITE DIRECTORY '/arrivals/"+name+"' SELECT 1")
		if _, waitErr := b.await(own + "state = 'SUCCEEDED'"); err != nil || waitErr != nil {
			return errors.Join(err, waitErr)
		}
		times = append(times, rig.Milliseconds(time.Since(started)))
	}
	slices.Sort(times)
	fmt.Printf("from writing a file to the end of the run that waits for it: %.0f ms, and %.0f ms at worst of %d\n", times[runs/2], times[runs-1], runs)
	return nil
}
