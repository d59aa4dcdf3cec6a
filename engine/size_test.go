package engine

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skep/internal/auth"
	"skep/sql/sqlerr"
)

func series(count int, format, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = strings.ReplaceAll(strings.ReplaceAll(format, "#", fmt.Sprint(i+1)), "@", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

func TestLargeStatementsRun(t *testing.T) {
	session := connect(t, newEngine(t), auth.Administrator, nil)
	must(session.try("CREATE TABLE t AS SELECT n FROM generate_series(1, 10) g(n)"))
	for name, c := range map[string]struct{ query, want string }{
		"a long IN list":   {"SELECT count(*) FROM t WHERE n + 5 IN (" + series(100_000, "#0", ", ") + ")", "1"},
		"many branches":    {"SELECT sum(n) FROM (" + series(1000, "SELECT n FROM t WHERE n = #", " UNION ALL ") + ") u", "55"},
		"many tables":      {"SELECT count(*) FROM t t0 " + series(80, "JOIN t t# ON t#.n = t@.n", " "), "10"},
		"many columns":     {"SELECT c5000 FROM (SELECT DISTINCT " + series(1000, "n + # AS c#", ", ") + ", 7 AS c5000 FROM t LIMIT 1) u", "7"},
		"doubling queries": {"WITH w0 AS (SELECT n FROM t), " + series(40, "w# AS (SELECT a.n FROM w@ a JOIN w@ b ON a.n = b.n)", ", ") + " SELECT count(*) FROM w40", "10"},
		"doubling columns": {"WITH w0 AS (SELECT n FROM t), " + series(40, "w# AS (SELECT n + n - n AS n FROM w@)", ", ") + " SELECT n FROM w40 WHERE n = 3", "3"},
		"a large constant": {"SELECT sum(instr(repeat('x', 1000000), chr(120 + n - n))) FROM generate_series(1, 5000) g(n)", "5000"},
		"a large median":   {"SELECT median((n * 37) % 1001) FROM generate_series(0, 1000) g(n)", "500"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := session.try(c.query); err != nil || !slices.Equal(got, []string{c.want}) {
				t.Errorf("got %v, %v; want %s", got, err, c.want)
			}
		})
	}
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

// gzipped writes a head and then so many copies of a piece, and returns the file as an SQL string.
func gzipped(t *testing.T, head, piece string, copies int) string {
	member := func(text string) []byte {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		must(packer.Write([]byte(text)))
		must(0, packer.Close())
		return packed.Bytes()
	}
	name := filepath.Join(t.TempDir(), "rows.gz")
	must(0, os.WriteFile(name, append(member(head), bytes.Repeat(member(piece), copies)...), 0o600))
	return "'file://" + name + "'"
}

func TestWideAndExpandingFilesAreRead(t *testing.T) {
	session := connect(t, newEngine(t), auth.Administrator, nil)
	wide := gzipped(t, series(5000, "c", ",")+"\n", series(5000, "#", ",")+"\n", 3)
	session.run("CREATE TABLE wide AS SELECT * FROM read_csv(" + wide + ", header => true)")
	long := gzipped(t, "n,s\n", strings.Repeat("1,"+strings.Repeat("x", 10_000)+"\n", 100), 50)
	for query, want := range map[string]string{
		"SELECT sum(c_5000) FROM wide": "15000",
		"SELECT sum(c_5000) FROM read_csv(" + wide + ", like_table => 'wide', header => true)": "15000",
		"SELECT sum(n) FROM read_csv(" + long + ")":                                            "5000",
	} {
		if got, err := session.try(query); err != nil || !slices.Equal(got, []string{want}) {
			t.Errorf("%s gives %v, %v; want %s", query, got, err, want)
		}
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	session, mebibyte := connect(t, newEngine(t), auth.Administrator, nil), strings.Repeat("x", 1<<20)
	for want, script := range map[string]string{
		"longer than 16777216 bytes":       "SELECT '" + strings.Repeat(mebibyte, 17) + "'",
		"more than 3000000 words":          "SELECT 1 IN (" + strings.Repeat("1,", 1_600_000) + "1)",
		"more than 2000 levels":            "SELECT " + strings.Repeat("(", 100_000) + "1" + strings.Repeat(")", 100_000),
		"expand too far":                   "CREATE TEMPORARY MACRO m0() 1;" + series(30, "CREATE TEMPORARY MACRO m#() m@() + m@()", ";") + "; SELECT m30()",
		"at most 32767 columns":            "SELECT " + series(32_768, "1", ","),
		"at most 10000 columns":            "CREATE TABLE wide (" + series(10_001, "c# INT", ",") + ")",
		"more than 4096 grouping sets":     "SELECT 1 FROM (VALUES (1)) t(n) GROUP BY CUBE(" + series(40, "n + #", ",") + ")",
		"with its variables":               "SET hivevar:a=" + mebibyte + "; SELECT '" + strings.Repeat("${a}", 1000) + "'",
		"more than 10000 partitions":       "CREATE TABLE p (a INT) PARTITIONED BY (d INT); INSERT INTO p SELECT n, n FROM generate_series(1, 1000000) g(n)",
		"string_to_array finds more":       "SELECT string_to_array(repeat(' ', 20000000), ' ')",
		"at most 255 bytes":                "CREATE TABLE " + strings.Repeat("a", 256) + " (n INT)",
		"the results of repeat exceed":     "SELECT repeat('x', 2000000000)",
		"the results of lpad exceed":       "SELECT lpad('', 1000000, CAST(n AS STRING)) FROM generate_series(1, 2000) g(n)",
		"the results of concat_ws exceed":  "SELECT concat_ws(repeat('x', 1000000), split(space(5000), ' '))",
		"split finds more":                 "SELECT size(split(repeat(' ', 20000000), ' '))",
		"the record is longer than 64 MiB": "SELECT * FROM read_csv(" + gzipped(t, "a,b\n1,", mebibyte, 4000) + ", separator => ',')",
		"has more than 10000 columns":      "SELECT * FROM read_csv(" + gzipped(t, "", strings.Repeat("a,", 1<<19), 8) + ")",
	} {
		if _, err := session.try(script); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(string(sqlerr.From(err).Code), "54") {
			t.Errorf("got %.200v; want an error of class 54 with %q", err, want)
		}
	}
}
