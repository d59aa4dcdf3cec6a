package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"skep/benchmarks/internal/rig"
)

// heavyWork needs far more memory than TPC-H's queries. Each entry has Skep's statement, DuckDB's, and a query to check by.
var heavyWork = []struct{ name, skep, duckdb, check string }{
	{
		"sort", "CREATE TABLE heavy AS SELECT * FROM lineitem ORDER BY l_shipdate, l_partkey, l_orderkey, l_linenumber",
		"COPY (SELECT * FROM lineitem ORDER BY l_shipdate, l_partkey, l_orderkey, l_linenumber) TO '$OUT/heavy.parquet'",
		"SELECT l_orderkey, l_linenumber FROM heavy LIMIT 5 OFFSET 1000000",
	},
	{
		"window", "CREATE TABLE heavy AS " + runningTotals, "COPY (" + runningTotals + ") TO '$OUT/heavy.parquet'",
		"SELECT count(*), sum(place), sum(total), max(l_comment) FROM heavy",
	},
	{
		"window of one partition", "CREATE TABLE heavy AS " + oneRunningTotal, "COPY (" + oneRunningTotal + ") TO '$OUT/heavy.parquet'",
		"SELECT count(*), sum(place), sum(total), max(l_comment) FROM heavy",
	},
	{
		"partitioned write", "CREATE TABLE heavy PARTITIONED BY (l_shipdate) AS SELECT * FROM lineitem",
		"COPY lineitem TO '$OUT' (FORMAT parquet, PARTITION_BY l_shipdate)",
		"SELECT count(*), count(DISTINCT l_shipdate), sum(l_quantity) FROM heavy",
	},
}

const runningTotals = `SELECT *, rank() OVER w AS place, sum(l_quantity) OVER w AS total FROM lineitem
	WINDOW w AS (PARTITION BY l_suppkey ORDER BY l_shipdate)`

const oneRunningTotal = "SELECT *, rank() OVER w AS place, sum(l_quantity) OVER w AS total FROM lineitem WINDOW w AS (ORDER BY l_shipdate, l_partkey)"

func seconds(engine rig.Engine, statements ...string) (float64, error) {
	started := time.Now()
	err := rig.Run(engine, statements...)
	return time.Since(started).Seconds(), err
}

func raceHeavy(skep, duckdb rig.Engine, scratch string) error {
	for i, work := range heavyWork {
		out := fmt.Sprintf("%s/heavy%d", scratch, i)
		if err := errors.Join(os.Mkdir(out, 0o777), rig.Run(skep, "SET hive.exec.max.dynamic.partitions = 10000")); err != nil {
			return err
		}
		ours, err := seconds(skep, work.skep)
		if err != nil {
			return err
		}
		fmt.Printf("%s: skep %.1f s", work.name, ours)
		theirs, err := seconds(duckdb, strings.ReplaceAll(work.duckdb, "$OUT", out), "CREATE OR REPLACE VIEW heavy AS FROM '"+out+"/**/*.parquet'")
		if err != nil {
			fmt.Printf("; duckdb failed: %.200v\n", err)
		} else {
			fmt.Printf("; duckdb %.1f s\n", theirs)
			got, skepErr := skep.Query(work.check)
			want, duckdbErr := duckdb.Query(work.check)
			if err := errors.Join(skepErr, duckdbErr, rig.SameRows(got, want)); err != nil {
				return fmt.Errorf("%s: %w", work.name, err)
			}
		}
		if err := errors.Join(rig.Run(skep, "DROP TABLE heavy PURGE"), os.RemoveAll(out)); err != nil {
			return err
		}
	}
	return nil
}

// throughput runs every query once on each of several connections at once, and gives the queries done in a second.
func throughput(s *suite, server *rig.Skep, streams int) (float64, error) {
	failures := make([]error, streams)
	var running sync.WaitGroup
	started := time.Now()
	for stream := range streams {
		running.Go(func() {
			conn, err := server.Connect()
			for i := 0; err == nil && i < len(s.queries); i++ {
				q := s.queries[(i+stream)%len(s.queries)]
				_, err = rig.MedianTime(conn, q.sql, 0, func(rows [][]string) error { return rig.SameSortedRows(rows, q.answer) })
			}
			failures[stream] = err
		})
	}
	running.Wait()
	return float64(streams*len(s.queries)) / time.Since(started).Seconds(), errors.Join(failures...)
}

func reportStreams(s *suite, server *rig.Skep, streams int) error {
	alone, aloneErr := throughput(s, server, 1)
	together, err := throughput(s, server, streams)
	fmt.Printf("%d streams at once have %.0f%% of one stream's throughput\n", streams, 100*together/alone)
	return errors.Join(aloneErr, err)
}
