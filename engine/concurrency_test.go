package engine

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"skep/dfs"
	"skep/internal/auth"
	"skep/sql/sqlerr"
)

// Outside BEGIN, writers that conflict start again by themselves, so no update is lost and none is refused.
func TestConcurrentWritersLoseNothing(t *testing.T) {
	const writers, rounds = 4, 10
	e := newEngine(t)
	main := connect(t, e, auth.Administrator, nil)
	main.run("CREATE TABLE counter AS SELECT 0 AS n; CREATE TABLE doubled AS SELECT 0 AS n; CREATE TABLE log (n int) PARTITIONED BY (p int)")
	var group sync.WaitGroup
	for range writers {
		s := connect(t, e, auth.Administrator, nil)
		group.Go(func() {
			for round := range rounds {
				for _, statement := range []string{
					"UPDATE counter SET n = n + 1",
					"INSERT OVERWRITE TABLE doubled SELECT n + 2 FROM doubled",
					fmt.Sprintf("BEGIN; INSERT INTO log VALUES (1, %d); COMMIT", round),
				} {
					if _, err := s.try(statement); err != nil {
						t.Errorf("%s: %v", statement, err)
					}
				}
			}
		})
	}
	group.Wait()
	want := fmt.Sprintf("%d\t%d\t%[1]d", writers*rounds, 2*writers*rounds)
	if got := main.run("SELECT counter.n, doubled.n, (SELECT sum(n) FROM log) FROM counter, doubled"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAWriteOfManyPartitionsMakesFewCommits(t *testing.T) {
	e := newEngine(t)
	s := connect(t, e, auth.Administrator, nil)
	s.run("CREATE TABLE t (n int) PARTITIONED BY (p int)")
	rows := make([]string, 300)
	for i := range rows {
		rows[i] = fmt.Sprintf("(%d, %[1]d)", i)
	}
	before := e.config.Journal.View().Index()
	s.run("INSERT OVERWRITE TABLE t VALUES " + strings.Join(rows, ", "))
	written := e.config.Journal.View().Index()
	// One opens the staging and one publishes; the DFS's upkeep may add a few of its own.
	if commits := written - before; commits > 8 {
		t.Errorf("the write made %d commits", commits)
	}
	if got := s.run("SELECT count(DISTINCT p) FROM t"); got != "300" {
		t.Errorf("got %s partitions", got)
	}
}

func TestTheDFSRefusesToChangeAManagedTable(t *testing.T) {
	e := newEngine(t)
	connect(t, e, auth.Administrator, nil).run("CREATE TABLE t (n int); INSERT OVERWRITE TABLE t SELECT 1")
	const folder = "/user/hive/warehouse/t"
	for name, change := range map[string]func(*dfs.Editor) error{
		"remove a file":   func(editor *dfs.Editor) error { return editor.Remove(folder+"/000000_0.parquet", false) },
		"add a folder":    func(editor *dfs.Editor) error { return editor.Mkdirs(folder + "/more") },
		"rename it":       func(editor *dfs.Editor) error { return editor.Rename(folder, "/t") },
		"remove a parent": func(editor *dfs.Editor) error { return editor.Remove("/user/hive", true) },
	} {
		if err := e.config.FS.Update(t.Context(), dfs.System, change); !sqlerr.HasCode(err, sqlerr.InsufficientPrivilege) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if err := e.config.FS.Update(t.Context(), dfs.System, func(editor *dfs.Editor) error { return editor.Mkdirs(folder + "2") }); err != nil {
		t.Errorf("a folder beside it: %v", err)
	}
}

func TestShowCreateTableMakesTheSameTable(t *testing.T) {
	s := connect(t, newEngine(t), auth.Administrator, map[string]string{"dialect": "hive"})
	for _, definition := range []string{
		"CREATE EXTERNAL TABLE t (`a b` MAP<STRING, STRUCT<`x y`: DECIMAL(4,1)>>, c CHAR(2), PRIMARY KEY (c) DISABLE) " +
			`ROW FORMAT DELIMITED FIELDS TERMINATED BY '\376' ESCAPED BY '\\' NULL DEFINED AS '' LOCATION '/a b'`,
		`CREATE TABLE t (a STRING) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde' WITH SERDEPROPERTIES ('separatorChar' = '\t')`,
	} {
		shown := s.run(definition + "; SHOW CREATE TABLE t")
		before := s.run("DESCRIBE t")
		if again := s.run("DROP TABLE t; " + shown + "; SHOW CREATE TABLE t"); again != shown || s.run("DESCRIBE t") != before {
			t.Errorf("%s\nbecame\n%s", shown, again)
		}
		s.run("DROP TABLE t")
	}
}

// Two snapshots take turns with the cached contents, which are patched forwards and backwards.
func TestContentsFollowSmallChangesToManyPartitions(t *testing.T) {
	e := newEngine(t)
	writer, earlier := connect(t, e, auth.Administrator, nil), connect(t, e, auth.Administrator, nil)
	writer.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT n, n AS p FROM generate_series(1, 200) g(n)")
	const totals = "SELECT count(*), sum(n), sum(p) FROM t"
	before := earlier.run("BEGIN; " + totals)
	for _, step := range [][2]string{
		{"INSERT INTO t VALUES (5, 10), (5, 1000)", "202\t20110\t21110"},
		{"INSERT OVERWRITE TABLE t PARTITION (p = 1) SELECT 0", "202\t20109\t21110"},
		{"ALTER TABLE t DROP PARTITION (p = 99)", "201\t20010\t21011"},
		{"DELETE FROM t WHERE n = 10", "200\t20000\t21001"},
		{"ALTER TABLE t PARTITION (p = 2) RENAME TO PARTITION (p = 0)", "200\t20000\t20999"},
	} {
		if got := writer.run(step[0] + "; " + totals); got != step[1] || earlier.run(totals) != before {
			t.Errorf("after %s: got %q, want %q", step[0], got, step[1])
		}
	}
}
