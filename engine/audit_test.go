package engine

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"skep/internal/audit"
	"skep/internal/auth"
)

func TestAuditLog(t *testing.T) {
	e, path := newEngine(t), filepath.Join(t.TempDir(), audit.FileName)
	e.config.Audit = must(audit.Open(path, e.config.Logger))
	t.Cleanup(func() { e.config.Audit.Close() })
	admin, ann := connect(t, e, auth.Administrator, nil), connect(t, e, "ann", nil)
	read := 0
	expect := func(what string, want ...string) {
		t.Helper()
		text := string(must(os.ReadFile(path)))
		var got []string
		for line := range strings.Lines(text[read:]) {
			var entry audit.Entry
			if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Time.IsZero() {
				t.Fatalf("%s: %v", line, err)
			}
			got = append(got, strings.TrimSpace(fmt.Sprint(entry.User, " ", entry.Outcome, " ", entry.Statement)))
		}
		if read = len(text); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
			t.Errorf("%s logged %q, not %q", what, got, want)
		}
	}
	check := func(s *testSession, script string, want ...string) {
		t.Helper()
		_, err := s.try(script)
		expect(fmt.Sprintf("%s (error: %v)", script, err), want...)
	}
	check(admin, "CREATE TABLE t (a int)", "skep ok CREATE TABLE t (a int)")
	check(admin, "SELECT * FROM t; EXPLAIN INSERT INTO t VALUES (1); SELECT nothing")
	check(admin, "CREATE ROLE ann LOGIN PASSWORD 'secret'", `skep ok CREATE ROLE "ann" LOGIN PASSWORD <redacted>`)
	check(ann, "ALTER USER skep PASSWORD 'secret'", `ann denied ALTER ROLE "skep" PASSWORD <redacted>`)
	check(ann, "SELECT *\nFROM t -- \"}\nLIMIT 1", "ann denied SELECT *\nFROM t -- \"}\nLIMIT 1")
	check(admin, "DROP TABLE absent", "skep failed DROP TABLE absent")
	check(admin, "BEGIN; DELETE FROM t; ROLLBACK", "skep pending DELETE FROM t", "skep rolled_back")
	check(admin, "BEGIN; SAVEPOINT s; DELETE FROM t; ROLLBACK TO s; COMMIT", "skep pending DELETE FROM t", "skep pending ROLLBACK TO s", "skep ok")
	check(admin, "PREPARE p AS DELETE FROM t; EXECUTE p", "skep ok PREPARE p AS DELETE FROM t")
	check(admin, "EXPLAIN ANALYZE INSERT INTO t VALUES (1)", "skep pending EXPLAIN ANALYZE INSERT INTO t VALUES (1)", "skep ok")
	if ann.Prepare(t.Context(), "", "SELECT a FROM t", nil) == nil {
		t.Error("ann prepared a query on t")
	}
	expect("Prepare", "ann denied SELECT a FROM t")
}
