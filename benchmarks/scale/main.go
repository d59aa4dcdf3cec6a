// Command scale checks that cost follows the work: skewed keys beside uniform ones, and one day among very many partitions.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"strings"
	"time"

	"skep/benchmarks/internal/rig"
)

// Each is the key of row n, among a million.
var distributions = []struct{ name, key string }{
	{"uniform", "n * 7919 % 1000003"},
	{"half one key", "CASE WHEN n % 2 = 0 THEN 42 ELSE n * 7919 % 1000003 END"},
	{"half NULL", "CASE WHEN n % 2 = 1 THEN n * 7919 % 1000003 END"},
}

// Each query accounts for every row once.
var queries = []struct{ name, sql string }{
	{"broadcast join", "SELECT count(coalesce(label, '')) FROM facts LEFT JOIN labels USING (k)"},
	{"shuffle join", "SET LOCAL broadcast_joins = off; SELECT count(coalesce(label, '')) FROM facts LEFT JOIN labels USING (k)"},
	{"GROUP BY", "SELECT sum(c) FROM (SELECT count(*) AS c, max(v) AS m FROM facts GROUP BY k) g WHERE m >= 0"},
	{"count DISTINCT", "SELECT sum(c) FROM (SELECT count(DISTINCT n) AS c FROM facts GROUP BY k) g"},
	{"window", "SELECT count(*) FROM (SELECT rank() OVER w AS r, sum(v) OVER w AS s FROM facts WINDOW w AS (PARTITION BY k ORDER BY v)) w WHERE r + s > 0"},
}

func main() {
	log.SetFlags(0)
	rows := flag.Int("rows", 10_000_000, "rows of the skewed tables, or 0 to leave them out")
	partitions := flag.Int("partitions", 100_000, "partitions, a multiple of 100, or 0 to leave them out")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	memory := flag.String("memory", "", "a memory limit, such as 1GiB")
	flag.Parse()
	var flags []string
	if *memory != "" {
		flags = []string{"--memory", *memory}
	}
	err := rig.WithServer(*binary, func(server *rig.Skep, _ string) error {
		conn, err := server.Connect()
		if err == nil && *rows > 0 {
			err = raceSkew(conn, *rows)
		}
		if err == nil && *partitions > 0 {
			err = planOneDay(conn, *partitions)
		}
		return err
	}, flags...)
	if err != nil {
		log.Fatal(err)
	}
}

func isNumber(want int) func([][]string) error {
	return func(rows [][]string) error { return rig.SameRows(rows, [][]string{{fmt.Sprint(want)}}) }
}

func raceSkew(conn *rig.Conn, rows int) error {
	err := rig.Run(conn, "CREATE TABLE labels AS SELECT n - 1 AS k, 'label ' || n AS label FROM generate_series(1, 1000003) g(n)")
	uniform := make([]float64, len(queries))
	for d, distribution := range distributions {
		err = errors.Join(err, rig.Run(conn, "DROP TABLE IF EXISTS facts PURGE", fmt.Sprintf(
			"CREATE TABLE facts AS SELECT n, %s AS k, n * 31 %% 9973 AS v FROM generate_series(1, %d::bigint) g(n)", distribution.key, rows)))
		for q := 0; q < len(queries) && err == nil; q++ {
			var took float64
			if took, err = rig.MedianTime(conn, queries[q].sql, 3, isNumber(rows)); d == 0 {
				uniform[q] = took
			}
			fmt.Printf("%-14s%-16s%8.0f ms%7.2fx uniform's time\n", distribution.name, queries[q].name, took, took/uniform[q])
		}
	}
	return err
}

func planOneDay(conn *rig.Conn, partitions int) error {
	const stores, daysAtOnce = 100, 100
	insert := func(first, last int) string {
		return fmt.Sprintf("INSERT INTO sales SELECT 1, DATE '2020-01-01' + d::int, s FROM generate_series(%d, %d) days(d), generate_series(1, %d) stores(s)", first, last, stores)
	}
	days, started := partitions/stores, time.Now()
	err := rig.Run(conn, "SET hive.exec.max.dynamic.partitions = 100000", "CREATE TABLE sales (n int) PARTITIONED BY (day date, store int)")
	for first := 0; first < days && err == nil; first += daysAtOnce {
		err = rig.Run(conn, insert(first, min(first+daysAtOnce, days)-1))
	}
	if err != nil {
		return err
	}
	fmt.Printf("%d partitions were written in %.0f s\n", partitions, time.Since(started).Seconds())
	const oneDay = "SELECT sum(n) FROM sales WHERE day = DATE '2020-01-02'"
	pruned := func(rows [][]string) error {
		if !strings.Contains(fmt.Sprint(rows), fmt.Sprintf(" %d of ", stores)) {
			return fmt.Errorf("the plan reads other files: %v", rows)
		}
		return nil
	}
	first, firstErr := rig.MedianTime(conn, "EXPLAIN "+oneDay, 0, pruned)
	planning, planErr := rig.MedianTime(conn, "EXPLAIN "+oneDay, 21, pruned)
	running, runErr := rig.MedianTime(conn, oneDay, 21, isNumber(stores))
	insertErr := rig.Run(conn, insert(days, days))
	afterWrite, err := rig.MedianTime(conn, "EXPLAIN "+oneDay, 0, pruned)
	fmt.Printf("one day plans in %.1f ms (%.1f the first time, %.1f just after a write), and runs in %.1f ms\n", planning, first, afterWrite, running)
	return errors.Join(firstErr, planErr, runErr, insertErr, err)
}
