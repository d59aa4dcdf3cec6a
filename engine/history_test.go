package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"skep/internal/auth"
	"skep/internal/rpc"
)

func tidyAt(t *testing.T, e *Engine, now time.Time) {
	t.Helper()
	if err := e.tidy(t.Context(), now, mergedBytes); err != nil {
		t.Fatal(err)
	}
	// One round ends the stagings and deletes the blocks that nothing needs.
	if err := e.config.FS.UpkeepOnce(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func countKeys(e *Engine, prefix string) (count int) {
	for range e.config.Journal.View().Scan(prefix) {
		count++
	}
	return count
}

func (s *testSession) expect(query, want string) {
	s.t.Helper()
	if got := s.run(query); got != want {
		s.t.Fatalf("%s gave\n%s\nwant\n%s", query, got, want)
	}
}

var noCache = map[string]string{"column_cache": "off"}

// Whatever is done, each version reads as the table did when it was current, and in the end no block is left.
func TestEveryVersionStaysAsItWas(t *testing.T) {
	t.Parallel()
	const rows, head = "SELECT * FROM t%s ORDER BY 1, 2", "SELECT max(version) FROM sys.table_history WHERE table_name = 't'"
	for seed := range uint64(3) {
		random, e := rand.New(rand.NewPCG(seed, 8)), newEngine(t)
		s := connect(t, e, auth.Administrator, noCache)
		s.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT); CREATE TABLE other LIKE t")
		seen := map[int]string{1: ""}
		for step, last := 0, 1; step < 70; step++ {
			p := random.IntN(3)
			earlier := 1 + random.IntN(last)
			statements := []string{
				fmt.Sprintf("DELETE FROM t WHERE n %% 3 = %d", p), fmt.Sprintf("UPDATE t SET n = n + 100 WHERE p = %d", p),
				fmt.Sprintf("ALTER TABLE t DROP IF EXISTS PARTITION (p = %d)", p), "ALTER TABLE t COMPACT 'major'", "DROP TABLE t; UNDROP TABLE t",
				fmt.Sprintf("RESTORE TABLE t TO VERSION AS OF %d", earlier),
				fmt.Sprintf("INSERT INTO t VALUES (0, %d); ALTER TABLE other EXCHANGE PARTITION (p = %[1]d) WITH TABLE t; ALTER TABLE other DROP PARTITION (p = %[1]d) PURGE", p),
			}
			statement := fmt.Sprintf("INSERT INTO t VALUES (%d, %d)", step, p)
			if choice := random.IntN(3 * len(statements)); choice < len(statements) {
				statement = statements[choice]
			}
			if s.run(statement); statement[0] == 'R' {
				s.expect(fmt.Sprintf(rows, ""), seen[earlier])
			}
			for range 2 {
				last = must(strconv.Atoi(s.run(head)))
				seen[last] = s.run(fmt.Sprintf(rows, ""))
				tidyAt(t, e, time.Now())
			}
		}
		for version, want := range seen {
			s.expect(fmt.Sprintf(rows, fmt.Sprint(" FOR SYSTEM_VERSION AS OF ", version)), want)
		}
		present := s.run(fmt.Sprintf(rows, ""))
		tidyAt(t, e, time.Now().Add(7*24*time.Hour))
		s.expect("SELECT count(*), sum(files) FROM sys.table_history WHERE table_name = 't'", fmt.Sprintf("1\t%d", countKeys(e, "dfs/b/")))
		s.expect(fmt.Sprintf(rows, ""), present)
		s.run("DROP TABLE t, other")
		tidyAt(t, e, time.Now().Add(7*24*time.Hour))
		if left := countKeys(e, "meta/") + countKeys(e, "dfs/b/") + countKeys(e, "dfs/x/"); left != 0 {
			t.Errorf("seed %d: %d records are left", seed, left)
		}
	}
}

func TestHistoryLastsSevenDays(t *testing.T) {
	e := newEngine(t)
	s := connect(t, e, auth.Administrator, noCache)
	s.run("CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE gone AS SELECT 1 AS n")
	s.run("INSERT OVERWRITE TABLE t SELECT 2; DROP TABLE gone")
	first := s.run("SELECT committed FROM sys.table_history WHERE version = 1")
	tidyAt(t, e, time.Now().Add(7*24*time.Hour-time.Minute))
	s.expect("SELECT n, (SELECT count(*) FROM sys.dropped_tables) FROM t FOR SYSTEM_TIME AS OF '"+first+"'", "1\t1")

	reader := connect(t, e, auth.Administrator, noCache)
	reader.run("BEGIN; SELECT * FROM t")
	tidyAt(t, e, time.Now().Add(7*24*time.Hour))
	s.expect("SELECT min(version), (SELECT count(*) FROM sys.dropped_tables) FROM sys.table_history", "2\t0")
	reader.expect("SELECT * FROM t FOR SYSTEM_VERSION AS OF 1", "1")
	// It may even restore what has expired since it began.
	reader.run("RESTORE TABLE t TO VERSION AS OF 1; COMMIT")
	tidyAt(t, e, time.Now().Add(7*24*time.Hour))
	s.expect("SELECT * FROM t", "1")
}

func TestCompactionFailsNoWrite(t *testing.T) {
	t.Parallel()
	for write, want := range map[string]string{
		"UPDATE t SET n = n + 100 WHERE n = 3":                                                   "12\t166",
		"INSERT INTO t VALUES (50, 1); DELETE FROM t WHERE n IN (1, 50)":                         "11\t65",
		"INSERT OVERWRITE TABLE t PARTITION (p = 1) SELECT sum(n) FROM t":                        "1\t66",
		"ALTER TABLE t DROP PARTITION (p = 1)":                                                   "0\tNULL",
		"ALTER TABLE t ALTER COLUMN n SET NOT NULL":                                              "12\t66",
		"ALTER TABLE t RENAME TO u; DELETE FROM u WHERE n = 5; ALTER TABLE u RENAME TO t":        "11\t61",
		"ALTER TABLE t PARTITION (p = 1) RENAME TO PARTITION (p = 2); DELETE FROM t WHERE n = 5": "11\t61",
	} {
		for _, days := range []string{"7", "0"} {
			e := newEngine(t)
			s, writer, reader := connect(t, e, auth.Administrator, noCache), connect(t, e, auth.Administrator, noCache), connect(t, e, auth.Administrator, noCache)
			s.run("CREATE TABLE t (n INT) PARTITIONED BY (p INT) TBLPROPERTIES ('history.days' = '" + days + "')")
			for n := range 12 {
				s.run(fmt.Sprintf("INSERT INTO t VALUES (%d, 1)", n))
			}
			reader.run("BEGIN; SELECT 1 FROM t LIMIT 0")
			writer.run("BEGIN; " + write)
			tidyAt(t, e, time.Now())
			s.expect("SELECT operation, rows, files FROM sys.table_history ORDER BY version DESC LIMIT 1", "COMPACT\t12\t1")
			writer.run("COMMIT")
			tidyAt(t, e, time.Now().Add(8*24*time.Hour))
			s.expect("SELECT count(*), sum(n) FROM t", want)
			reader.expect("SELECT count(*), sum(n) FROM t", "12\t66")
		}
	}
}

func TestWritersAndReadersOutrunUpkeep(t *testing.T) {
	t.Parallel()
	e := newEngine(t)
	s := connect(t, e, auth.Administrator, noCache)
	s.run("CREATE TABLE t (n INT, amount INT) TBLPROPERTIES ('history.days' = '0'); INSERT INTO t VALUES (0, 0)")
	ctx, stop := context.WithCancel(t.Context())
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	defer stop()
	upkeep.Go(func() {
		for rpc.Pause(ctx, time.Millisecond) == nil {
			if err := errors.Join(e.tidy(t.Context(), time.Now(), mergedBytes), e.config.FS.UpkeepOnce(t.Context())); err != nil {
				t.Error(err)
			}
		}
	})
	for n := 1; n <= 120; n++ {
		// A transaction block is not tried again, so any conflict would show.
		s.run(fmt.Sprintf("BEGIN; INSERT INTO t VALUES (%d, 1); UPDATE t SET amount = amount - 1 WHERE n = %d; COMMIT", n, n/2))
		s.expect("SELECT count(*), count(DISTINCT n), sum(amount) FROM t", fmt.Sprintf("%d\t%[1]d\t0", n+1))
	}
}

func TestCompactionKeepsTheOrderOfRows(t *testing.T) {
	e := newEngine(t)
	s := connect(t, e, auth.Administrator, map[string]string{"many_tasks": "on"})
	s.run("CREATE TABLE t (n int, filler text)")
	const inOrder = "SELECT count(*) FILTER (WHERE n <> place), count(DISTINCT file) FROM (SELECT n, input__file__name AS file, row_number() OVER () AS place FROM t) rows"
	first := 1
	for _, rows := range []int{10, 10, 10, 100_000, 10, 10, 10} {
		s.run(fmt.Sprintf("INSERT INTO t SELECT n, md5(n::text) FROM generate_series(%d, %d) g(n) ORDER BY n", first, first+rows-1))
		first += rows
		if err := e.tidy(t.Context(), time.Now(), 1<<20); err != nil {
			t.Fatal(err)
		}
	}
	if got := s.run(inOrder); !strings.HasPrefix(got, "0\t") || !strings.Contains(s.run("SHOW HISTORY t"), "COMPACT") {
		t.Errorf("misplaced rows and files: %s", got)
	}
	if got := s.run("ALTER TABLE t COMPACT; " + inOrder); got != "0\t1" {
		t.Errorf("after COMPACT: %s", got)
	}
}
