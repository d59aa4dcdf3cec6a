// Command operators times each family of operators and functions on Skep and on DuckDB's native tables, and checks that they
// give the same rows.
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"
	"slices"
	"strings"

	"skep/benchmarks/internal/rig"
)

// queries has a name, a colon and a query on each line. After " | " comes DuckDB's query, where it differs.
//
//go:embed queries.txt
var queries string

const makeRows = `CREATE TABLE t AS SELECT i AS id, CAST(hash(i, 1) % 10 AS INT) AS few, CAST(hash(i, 2) % 10000 AS INT) AS many,
	CAST(hash(i, 3) % ($ROWS // 4) AS BIGINT) * 1000003 AS most, CAST(floor(10000 / (1 + hash(i, 4) % 10000)) AS INT) AS skewed,
	CASE WHEN hash(i, 5) % 10 = 0 THEN CAST(hash(i, 6) % 1000 AS INT) END AS sparse, (hash(i, 7) % 1000000) / 7.0 AS x,
	CAST((hash(i, 8) % 100000) / 100 AS DECIMAL(10,2)) AS price, CAST(CAST(hash(i, 9) AS VARCHAR) || '.1234' AS DECIMAL(30,4)) AS big,
	DATE '2020-01-01' + CAST(hash(i, 10) % 1500 AS INT) AS day, TIMESTAMP '2020-01-01' + to_seconds(CAST(hash(i, 11) % 100000000 AS BIGINT)) AS moment,
	'Town ' || hash(i, 12) % 200 AS town, md5(CAST(hash(i, 13) % ($ROWS // 2) AS VARCHAR)) AS token,
	'https://shop' || hash(i, 14) % 50 || '.example/items/' || hash(i, 15) % 1000000 || '?page=' || i % 7 AS url,
	CAST(hash(i, 16) % 100000000 AS VARCHAR) AS digits, '{"a": ' || i % 1000 || ', "b": {"c": "v' || hash(i, 17) % 100000 || '"}}' AS doc,
	list_transform(range(CAST(hash(i, 18) % 6 AS BIGINT)), lambda n: CAST(hash(i, n) % 100 AS INT)) AS items, {a: i % 100, b: 'n' || i % 13} AS pair,
	['Zoë', 'Łukasz', 'Дарья', 'José', 'Søren', '美咲', 'Ann'][1 + CAST(hash(i, 19) % 7 AS INT)] || ' Müller-' || hash(i, 20) % 1000000 || ' from Αθήνα' AS person,
	CAST(TIMESTAMP '2020-01-01' + to_seconds(CAST(hash(i, 21) % 100000000 AS BIGINT)) AS VARCHAR) AS stamp,
	MAP {'os': 'v' || hash(i, 22) % 9, 'user': 'u' || hash(i, 23) % 100000} AS tags
	FROM range($ROWS) r(i)`

func main() {
	log.SetFlags(0)
	rows := flag.Int("rows", 3_000_000, "rows in the table")
	runs := flag.Int("runs", 3, "timed runs of each query, after one to warm up")
	only := flag.String("queries", "", "a regular expression for the names of the queries to run")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err == nil {
		err = rig.WithServer(*binary, func(server *rig.Skep, dir string) error { return run(server, dir, *rows, *runs, wanted) })
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(server *rig.Skep, dir string, rows, runs int, wanted *regexp.Regexp) error {
	duckdb, err := rig.OpenDuckDB(dir + "/native.duckdb")
	if err == nil {
		err = rig.Run(duckdb, strings.ReplaceAll(makeRows, "$ROWS", fmt.Sprint(rows)), "CHECKPOINT", "COPY t TO '"+dir+"/t.parquet'")
	}
	if err != nil {
		return err
	}
	skep, err := server.Connect("CREATE TABLE t AS SELECT * FROM read_parquet('file://" + dir + "/t.parquet')")
	if err != nil {
		return err
	}
	fmt.Printf("%-24s%10s%10s%8s\n", "ms", "skep", "duckdb", "ratio")
	var ratios []float64
	var failures []error
	for line := range strings.Lines(queries) {
		name, both, _ := strings.Cut(line, ": ")
		if !wanted.MatchString(name) {
			continue
		}
		sql := strings.Split(both, " | ")
		var want [][]string
		theirs, duckdbErr := rig.MedianTime(duckdb, sql[len(sql)-1], runs, func(rows [][]string) error { want = rows; return nil })
		ours, err := rig.MedianTime(skep, sql[0], runs, func(rows [][]string) error { return rig.SameRowsInAnyOrder(rows, want) })
		if err := errors.Join(duckdbErr, err); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			continue
		}
		ratios = append(ratios, theirs/ours)
		fmt.Printf("%-24s%10.1f%10.1f%7.2fx\n", name, ours, theirs, theirs/ours)
	}
	if len(ratios) > 0 {
		fmt.Printf("skep is %.2fx as fast, and %.2fx at worst\n", rig.GeometricMean(ratios), slices.Min(ratios))
	}
	return errors.Join(failures...)
}
