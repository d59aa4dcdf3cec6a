package engine

import (
	"fmt"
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
