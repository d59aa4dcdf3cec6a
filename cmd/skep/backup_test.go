package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/server"
)

// keepMoving moves money between two tables, a commit at a time, until stop is called.
func keepMoving(t *testing.T, w warehouse) (stop func()) {
	config := must(pgconn.ParseConfig("host=127.0.0.1 sslmode=disable dbname=skep"))
	conn := must(connectTo(t.Context(), config, must(server.FindAddress(w.data))))
	done := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		defer conn.Close(t.Context())
		for n := 1; ; n++ {
			select {
			case <-done:
				return
			default:
			}
			move := fmt.Sprintf("BEGIN; UPDATE bank SET balance = balance - %d; INSERT INTO paid VALUES (%[1]d); COMMIT", n)
			if _, err := conn.Exec(t.Context(), move).ReadAll(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	return func() {
		close(done)
		writer.Wait()
	}
}

func TestBackupDuringWritesRestoresOneSnapshot(t *testing.T) {
	t.Parallel()
	w, place := startWarehouse(t, t.TempDir()), t.TempDir()
	ann := w.as("ann")
	// Without history, the files of a backup's snapshot are removed while it runs.
	w.sql(`CREATE TABLE bank (balance BIGINT) TBLPROPERTIES ('history.days' = '0'); INSERT INTO bank VALUES (1000000); CREATE TABLE paid (amount INT);
		INSERT INTO paid VALUES (0); CREATE VIEW total AS SELECT (SELECT balance FROM bank) + (SELECT sum(amount) FROM paid) AS n; GRANT SELECT ON total TO ann;
		CREATE TABLE gone AS SELECT 'é' AS s; DROP TABLE gone; CREATE TABLE big AS SELECT md5(string(n)) AS s FROM generate_series(1, 300000) g(n)`)
	ann.put("/user/ann/notes", "private")
	ann.says(1, "Superuser", "backup", place)
	stop := keepMoving(t, w)
	for range 3 {
		w.run("backup", place)
	}
	stop()
	// Or the background might merge the small files between the next two.
	w.sql("ALTER TABLE paid COMPACT")
	w.run("backup", place)
	w.says(0, "Copied 0 new blocks", "backup", place)
	names := strings.Fields(w.run("restore", "--list", place))
	for _, name := range names[1:3] {
		data := filepath.Join(t.TempDir(), "new")
		w.run("restore", place, "--backup", name, "--data", data)
		w.says(1, "empty folder", "restore", place, "--data", data)
		restored := startWarehouse(t, data)
		same(t, restored.sql("UNDROP TABLE gone; SELECT * FROM gone; SELECT count(DISTINCT s) FROM big; INSERT INTO paid VALUES (0); SELECT * FROM paid FOR SYSTEM_VERSION AS OF 2"), "é\n300000\n0")
		restored.says(0, "HEALTHY", "fsck", "/")
		restored.user = "ann"
		same(t, restored.sql("SELECT n FROM total")+" "+restored.run("dfs", "-cat", "notes"), "1000000 private")
		restored.says(1, "permission denied", "sql", "-e", "SELECT * FROM bank")
		if identity := "identity.json"; strings.Contains(string(must(os.ReadFile(filepath.Join(data, identity)))), strings.Split(string(must(os.ReadFile(filepath.Join(w.data, identity)))), "cluster")[1]) {
			t.Error("the restored cluster has the old one's id")
		}
	}

	w.says(0, "Deleted 5 older", "backup", place, "--keep", "1")
	victim, data := must(filepath.Glob(place + "/blocks/*"))[0], t.TempDir()
	content := must(os.ReadFile(victim))
	content[len(content)/2] ^= 1
	save(t, "", victim, string(content))
	w.says(1, victim+": it is damaged", "restore", place, "--data", data)
	w.says(1, "did not finish", "sql", "--data", data, "-e", "SELECT 1")
	w.says(0, "was damaged", "backup", place, "--verify")
	w.run("restore", place, "--data", data)
	same(t, sql(t, data, "SELECT n FROM total"), "1000000")
	w.says(1, "not a data folder", "backup", place, "--data", filepath.Join(data, "typo"))
}

func TestKeepSparesTheBackupsOfOtherClustersAndRuns(t *testing.T) {
	t.Parallel()
	place, first, second := t.TempDir(), t.TempDir(), t.TempDir()
	must(0, os.Mkdir(place+"/blocks", 0o700))
	underWay, abandoned := save(t, place, "blocks/1-1", ""), save(t, place, "blocks/1-2", "")
	must(0, os.Chtimes(abandoned, time.Time{}, time.Now().AddDate(0, 0, -8)))
	for _, data := range []string{first, second} {
		sql(t, data, "CREATE TABLE t AS SELECT '"+data+"' AS s")
		expectOutcome(t, skep(t, "backup", "--data", data, "--keep", "1", place), 0, "Copied 1 new")
	}
	same(t, strings.Join(must(filepath.Glob(place+"/blocks/1-[12]")), " "), underWay)
	names, _, _ := outcome(skep(t, "restore", "--list", place))
	restored := t.TempDir()
	expectOutcome(t, skep(t, "restore", "--data", restored, "--backup", strings.Fields(names)[0], place), 0, "Restored")
	same(t, sql(t, restored, "SELECT s FROM t"), first)
}

func TestABackupCopiesTheAuditLog(t *testing.T) {
	t.Parallel()
	data, place := t.TempDir(), t.TempDir()
	w := startWarehouse(t, data)
	save(t, data, "audit-2025-01-01T00-00-00.000.log", "older\n")
	for _, table := range []string{"first", "second"} {
		w.sql("CREATE TABLE " + table + "_table (n INT)")
		w.run("backup", place, "--keep", "1")
	}
	var copied string
	for _, name := range must(filepath.Glob(place + "/audit/*")) {
		copied += string(must(os.ReadFile(name)))
	}
	if !strings.HasPrefix(copied, "older\n") || strings.Count(copied, "_table") != 2 {
		t.Errorf("the copies hold %s", copied)
	}
}
