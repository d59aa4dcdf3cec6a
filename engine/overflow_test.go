package engine

import (
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"skep/internal/auth"
	"skep/internal/vfs"
	"skep/sql/sqlerr"
)

// The rows of these queries have one order, and must keep it however the work is cut up.
func TestOrdersAndWindowsSurvivePagesAndRanges(t *testing.T) {
	e := newEngine(t)
	plain := connect(t, e, auth.Administrator, nil)
	plain.run(`CREATE TABLE t AS SELECT n, CASE WHEN n % 7 > 0 THEN n * 37 % 11 END AS k, n / 150 AS half,
		CASE WHEN n % 50 < 20 THEN 'a long common start ' || n * 13 % 29 END AS s, (n % 9 - 4) * 1e30::decimal(38,0) AS wide,
		TIMESTAMP '2024-01-25' + n * INTERVAL '5 hours' AS at FROM generate_series(1, 200) g(n)`)
	sessions := []*testSession{
		connect(t, e, auth.Administrator, map[string]string{"force_spill": "on", "tiny_batches": "on"}),
		connect(t, e, auth.Administrator, map[string]string{"many_tasks": "on", "fail_first_attempts": "on"}),
	}
	for _, query := range []string{
		"SELECT n FROM t ORDER BY k DESC, s NULLS FIRST, n",
		"SELECT n FROM t ORDER BY s DESC NULLS LAST, n DESC OFFSET 17",
		"SELECT n FROM t ORDER BY wide, n::float8 DESC",
		"SELECT n FROM t WHERE n % 1000 = 777 ORDER BY n",
		"SELECT k, count(*) FROM t GROUP BY k ORDER BY ARRAY[count(*), k]",
		"SELECT string_agg(n::text, ' ') FROM (SELECT n FROM t ORDER BY k, n) sorted",
		`SELECT rank() OVER w, dense_rank() OVER w, cume_dist() OVER w, sum(wide) OVER w, count(DISTINCT s) OVER w, max(s) OVER w,
			sum(n) OVER (w GROUPS BETWEEN 3 PRECEDING AND 1 PRECEDING), min(n) OVER (w RANGE BETWEEN 1 FOLLOWING AND 4 FOLLOWING)
		 FROM t WINDOW w AS (PARTITION BY half ORDER BY k) ORDER BY n`,
		`SELECT ntile(7) OVER w, lag(s, 40, 'none') OVER w, lead(n, k * 9) OVER w, lag(s) IGNORE NULLS OVER w, nth_value(s, 33) IGNORE NULLS OVER w,
			last_value(s) IGNORE NULLS OVER w, median(n) OVER (w ROWS 30 PRECEDING), bit_xor(k) OVER (w ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING),
			max_by(s, n * 7 % 201) OVER (w ROWS BETWEEN 60 PRECEDING AND 20 PRECEDING), count(*) FILTER (WHERE k > 4) OVER ()
		 FROM t WINDOW w AS (ORDER BY n) ORDER BY n`,
		"SELECT count(*) OVER (ORDER BY at RANGE BETWEEN CURRENT ROW AND INTERVAL '1 month' FOLLOWING) FROM t ORDER BY n",
		`SELECT half, median(k), percentile_disc(ARRAY[0, 0.3, 1]) WITHIN GROUP (ORDER BY s DESC), mode() WITHIN GROUP (ORDER BY k DESC),
			percentile(n, 0.9) FILTER (WHERE n > 190), sort_array(collect_set(k)) FROM t GROUP BY half ORDER BY half`,
	} {
		want := must(plain.try(query))
		for i, session := range sessions {
			if got, err := session.try(query); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s\nin session %d: %v\ngot  %q\nwant %q", query, i, err, got, want)
			}
		}
	}
}

func TestAFullScratchDiskFailsOnlyTheQueryThatSpills(t *testing.T) {
	scratch := vfs.NewMemory()
	e := newEngineWithScratch(t, scratch)
	plain, spilling := connect(t, e, auth.Administrator, nil), connect(t, e, auth.Administrator, map[string]string{"force_spill": "on"})
	plain.run("CREATE TABLE t AS SELECT n FROM generate_series(1, 20000) g(n)")
	plain.run("BEGIN; DECLARE waiting CURSOR FOR SELECT n FROM t ORDER BY n DESC; FETCH 1 FROM waiting")
	var writes atomic.Int32
	scratch.SetFault(func(op vfs.Op, _ string) error {
		if op == vfs.OpWrite && writes.Add(1) > 2 {
			return syscall.ENOSPC
		}
		return nil
	})
	const sorted = "SELECT n FROM t ORDER BY -n OFFSET 19999"
	if _, err := spilling.try(sorted); !sqlerr.HasCode(err, sqlerr.DiskFull) || !strings.Contains(err.Error(), "no room on the disk") {
		t.Errorf("the query that spills gives %v", err)
	}
	if got := plain.run("FETCH 1 FROM waiting") + " " + plain.run(sorted); got != "19999 1" {
		t.Errorf("the others give %s", got)
	}
	if scratch.SetFault(nil); spilling.run(sorted) != "1" {
		t.Error("the query is wrong once there is room")
	}
}

func TestAPartitionedWriteThatSpillsMakesFewFiles(t *testing.T) {
	s := connect(t, newEngine(t), auth.Administrator, map[string]string{"force_spill": "on"})
	s.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT n, nullif(n % 50, 7) AS p FROM generate_series(1, 30000) g(n)")
	got := s.run("SELECT count(*), sum(n), count(*) FILTER (WHERE coalesce(p, 7) <> n % 50), count(DISTINCT input__file__name) <= 100 FROM t")
	if got != "30000\t450015000\t0\tt" {
		t.Errorf("got %q", got)
	}
}

func TestABroadcastThatTurnsOutLargeBecomesAShuffle(t *testing.T) {
	e := newEngine(t)
	e.config.WorkerMemory = func() int64 { return 1 << 20 }
	s := connect(t, e, auth.Administrator, nil)
	s.run("CREATE TABLE t AS SELECT n FROM generate_series(1, 40000) g(n)")
	// The planner takes a function for a few rows.
	const join = "SELECT count(*) AS pairs, sum(m) AS total FROM t JOIN generate_series(1, 30000) g(m) ON n = m"
	if planned, ran := s.run("EXPLAIN "+join), s.run("EXPLAIN ANALYZE "+join); !strings.Contains(planned, "(broadcast)") || strings.Contains(ran, "(broadcast)") {
		t.Errorf("planned\n%s\nand ran\n%s", planned, ran)
	}
	const row = "30000\t450015000"
	if got := s.run("CREATE TABLE u AS " + join + "; SELECT * FROM u UNION ALL " + join + " UNION ALL " + join); got != row+"\n"+row+"\n"+row {
		t.Errorf("got %q", got)
	}
}
