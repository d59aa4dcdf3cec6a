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
		"a long cycle":     {"WITH RECURSIVE r(n) AS (SELECT 0 UNION SELECT m FROM r, LATERAL (VALUES (n / 2), (least(n + 1, 599))) v(m)) SELECT count(*) FROM r", "600"},
		"a large median":   {"SELECT median((n * 37) % 1001) FROM generate_series(0, 1000) g(n)", "500"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := session.try(c.query); err != nil || !slices.Equal(got, []string{c.want}) {
				t.Errorf("got %v, %v; want %s", got, err, c.want)
			}
		})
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
