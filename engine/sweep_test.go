package engine

import (
	"testing"
	"time"

	"skep/internal/auth"
)

func TestCachesLetGoOfFilesThatAreNoLongerCurrent(t *testing.T) {
	e, worker := newEngineAndWorker(t, nil)
	s := connect(t, e, auth.Administrator, map[string]string{"dialect": "hive"})
	const rows = "SELECT n FROM generate_series(1, 1000) g(n)"
	cached := func() int64 {
		for range 2 {
			worker.kind.Sweep(t.Context(), e.files.Outdated)
		}
		return worker.cache.Size()
	}
	s.run("CREATE TABLE kept AS " + rows + "; SELECT sum(n) FROM kept")
	kept := cached()
	if kept == 0 {
		t.Fatal("a current file is not cached")
	}
	for _, change := range []struct{ table, statement string }{
		{"TABLE t (n BIGINT)", "INSERT OVERWRITE TABLE t " + rows},
		{"TABLE t (n BIGINT)", "DELETE FROM t WHERE n = 1"},
		{"TABLE t (n BIGINT)", "ALTER TABLE t COMPACT"},
		{"TABLE t (n BIGINT)", "DROP TABLE t"},
		{"EXTERNAL TABLE t (n BIGINT) STORED AS PARQUET LOCATION '/t'", "INSERT OVERWRITE TABLE t " + rows},
	} {
		s.run("DROP TABLE IF EXISTS t; CREATE " + change.table + "; INSERT INTO t " + rows + "; INSERT INTO t " + rows + "; SELECT sum(n) FROM t")
		before := cached()
		s.run(change.statement)
		if after := cached(); before <= kept || after != kept {
			t.Errorf("%s: the cache held %d bytes, then %d, and %d are current", change.statement, before, after, kept)
		}
	}
	if err := e.tidy(t.Context(), time.Now(), mergedBytes); err != nil || len(e.contents.tables) != 1 {
		t.Errorf("the master keeps the contents of %d tables: %v", len(e.contents.tables), err)
	}
}
