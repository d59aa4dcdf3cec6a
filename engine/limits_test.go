package engine

import (
	"strings"
	"testing"
	"testing/synctest"

	"skep/internal/auth"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	e, mebibyte := newEngine(t), strings.Repeat("x", 1<<20)
	const doubling = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r, (VALUES (1), (2)) v(x)) SELECT count(*) FROM r"
	for _, c := range []struct{ code, words, script string }{
		{"54000", "longer than 16777216 bytes", "SELECT '" + strings.Repeat(mebibyte, 17) + "'"},
		{"54000", "more than 3000000 words", "SELECT 1 IN (" + strings.Repeat("1,", 1_600_000) + "1)"},
		{"54001", "more than 2000 levels", "SELECT " + strings.Repeat("(", 100_000) + "1" + strings.Repeat(")", 100_000)},
		{"54001", "expand too far", "CREATE TEMPORARY MACRO m0() 1;" + series(30, "CREATE TEMPORARY MACRO m#() m@() + m@()", ";") + "; SELECT m30()"},
		{"54001", "more than 100 deep", "CREATE VIEW v0 AS SELECT 1 AS n;" + series(102, "CREATE VIEW v# AS SELECT n FROM v@", ";")},
		{"54011", "at most 32767 columns", "SELECT " + series(32_768, "1", ",")},
		{"54011", "at most 10000 columns", "CREATE TABLE wide (" + series(10_001, "c# INT", ",") + ")"},
		{"54001", "more than 4096 grouping sets", "SELECT 1 FROM (VALUES (1)) t(n) GROUP BY CUBE(" + series(40, "n + #", ",") + ")"},
		{"54000", "with its variables", "SET hivevar:a=" + mebibyte + "; SELECT '" + strings.Repeat("${a}", 1000) + "'"},
		{"54001", "more than 40 levels", "SET hivevar:a=x${a}; SELECT '${a}'"},
		{"42P02", "$65535", "SELECT $65536"},
		{"54000", "not ended after 10000 rounds", "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"},
		{"54000", "more than 1000 rows in 9 rounds", "SET max_recursion_rows = 1000;" + doubling},
		{"54000", "more than 10000 partitions", "CREATE TABLE p (a INT) PARTITIONED BY (d INT); INSERT INTO p SELECT n, n FROM generate_series(1, 1000000) g(n)"},
		{"54000", "at most 255 bytes", "CREATE TABLE " + strings.Repeat("a", 256) + " (n INT)"},
		{"42602", "name of a user", "CREATE USER " + strings.Repeat("a", 64)},
		{"22023", "38", "SELECT CAST(1 AS DECIMAL(39))"},
		{"22023", "10485760", "SELECT CAST('' AS VARCHAR(10485761))"},
		{"22023", "255", "CREATE TABLE named (a INT) PARTITIONED BY (d STRING); INSERT INTO named VALUES (1, repeat('/', 100))"},
		{"22023", "1000 levels", "CREATE EXTERNAL TABLE deep (a INT) LOCATION '" + strings.Repeat("/a", 1001) + "'"},
		{"54000", "the results of repeat exceed", "SELECT repeat('x', 2000000000)"},
		{"54000", "the results of lpad exceed", "SELECT lpad('', 1000000, CAST(n AS STRING)) FROM generate_series(1, 2000) g(n)"},
		{"54000", "the results of concat_ws exceed", "SELECT concat_ws(repeat('x', 1000000), split(space(5000), ' '))"},
		{"54000", "string_to_array finds more", "SELECT string_to_array(repeat(' ', 20000000), ' ')"},
		{"54000", "split finds more", "SELECT size(split(repeat(' ', 20000000), ' '))"},
		{"54000", "one group or window frame", "SELECT string_agg(repeat('x', 10000), ',') FROM generate_series(1, 1000000)"},
		{"54000", "the record is longer than 64 MiB", "SELECT * FROM read_csv(" + gzipped(t, "a,b\n1,", mebibyte, 4000) + ", separator => ',')"},
		{"54011", "has more than 10000 columns", "SELECT * FROM read_csv(" + gzipped(t, "", strings.Repeat("a,", 1<<19), 8) + ")"},
		{"54011", "has more than 10000 columns", "SELECT * FROM read_json(" + gzipped(t, "{"+series(10_001, `"k#":1`, ",")+"}", "\n", 1) + ")"},
		{"54000", "at most 10000 variables", series(10_001, "SET hivevar:v#=1", ";")},
		{"54000", "at most 10000 prepared statements", series(10_001, "PREPARE p# AS SELECT 1", ";")},
		{"54000", "at most 100 open cursors", "BEGIN;" + series(101, "DECLARE c# CURSOR FOR SELECT 1", ";")},
	} {
		_, err := connect(t, e, auth.Administrator, nil).try(c.script)
		if !sqlerr.HasCode(err, sqlerr.Code(c.code)) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%.80s: got %.200v; want %s with %q", c.script, err, c.code, c.words)
		}
	}
}

func TestASessionFullOfVariablesCanChangeThem(t *testing.T) {
	session := connect(t, newEngine(t), auth.Administrator, nil)
	if got := session.run(series(MaxVariables, "SET hivevar:v#=1", ";") + "; SET hivevar:v7=2; SELECT ${v7}"); got != "2" {
		t.Errorf("got %s", got)
	}
}

// contested loses every conflict.
type contested struct {
	Scheduler
	attempts int
}

func (c *contested) Execute(ScheduleCall, ast.ScheduleStatement) ([][]string, error) {
	c.attempts++
	return nil, sqlerr.New(sqlerr.SerializationFailure, "a rival has won")
}

func TestAStatementGivesUpAfterSoManyConflicts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, scheduler := newEngine(t), &contested{}
		e.SetScheduler(scheduler)
		_, err := connect(t, e, auth.Administrator, nil).try("DROP SCHEDULED QUERY q")
		if !sqlerr.HasCode(err, sqlerr.SerializationFailure) || scheduler.attempts != MaxAttempts {
			t.Errorf("got %v after %d attempts", err, scheduler.attempts)
		}
	})
}

func TestOperandsThatDoubleAreRefused(t *testing.T) {
	session := connect(t, newEngine(t), auth.Administrator, nil)
	for _, form := range [][2]string{{"nullif(", ", true)"}, {"(", " BETWEEN b AND b)"}, {"(", " IN (b, NOT b))"}, {"CASE ", " WHEN b THEN b WHEN true THEN b END"}} {
		query := "SELECT " + strings.Repeat(form[0], 60) + "b" + strings.Repeat(form[1], 60) + " FROM (VALUES (true)) t(b)"
		if _, err := session.try(query); !sqlerr.HasCode(err, sqlerr.StatementTooComplex) {
			t.Errorf("%s...%s gives %v", form[0], form[1], err)
		}
	}
}
