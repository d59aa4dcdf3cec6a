package engine

import (
	"slices"
	"strings"
	"testing"

	"skep/internal/auth"
)

// Each query takes a short cut that only large inputs get. Its twin says the same in a way that has none.
func TestShortCutsChangeNoRows(t *testing.T) {
	s := connect(t, newEngine(t), auth.Administrator, nil)
	s.run(`CREATE TABLE t AS SELECT n, CASE WHEN n % 11 > 0 THEN n * 7919 % 1000 END AS k, CASE WHEN n % 13 > 0 THEN 'g' || n % 5 END AS g,
		CASE WHEN n % 17 > 0 THEN DATE '2020-01-01' + (n / 10 - n % 7 * 100)::int END AS day, ((n - 15000) * 0.0125)::decimal(12,4) AS d,
		((n - 15000) * 1234567890123456789012.5)::decimal(30,1) AS wide FROM generate_series(1, 30000) g(n);
		CREATE TABLE bands AS SELECT nullif(n * 37 % 900, 37) AS low, nullif(n * 37 % 900 + n % 40 - 3, 73) AS high FROM generate_series(1, 60) g(n)`)
	for _, c := range []struct{ query, twin, plan string }{
		{
			"SELECT n, sum(k) OVER (PARTITION BY g), count(*) OVER () FROM t",
			"SELECT n, sum(k) OVER (PARTITION BY g ORDER BY n * 0), count(*) OVER (ORDER BY n * 0) FROM t", "Hash join",
		},
		{
			"SELECT n, low FROM t LEFT JOIN bands ON k BETWEEN low AND high WHERE n < 2000",
			"SELECT n, low FROM t LEFT JOIN bands ON k - low >= 0 AND k - high <= 0 WHERE n < 2000", "",
		},
		{"SELECT high, count(n) FROM t FULL JOIN bands ON high > k GROUP BY 1", "SELECT high, count(n) FROM t FULL JOIN bands ON high - k > 0 GROUP BY 1", ""},
		{"SELECT n FROM t WHERE NOT EXISTS (SELECT 1 FROM bands WHERE low < k)", "SELECT n FROM t WHERE k IS NULL OR k <= (SELECT min(low) FROM bands)", ""},
		{"SELECT n, item FROM t, unnest(ARRAY[k, 5]) u(item) WHERE n < 50", "SELECT n, k FROM t WHERE n < 50 UNION ALL SELECT n, 5 FROM t WHERE n < 50", ""},
		{
			"SELECT n, extract(month FROM day), to_char(day, 'DD Mon') FROM t",
			"SELECT n, extract(month FROM day + n * INTERVAL '0 s'), to_char(day + n * INTERVAL '0 s', 'DD Mon') FROM t", "",
		},
		{"SELECT n FROM t WHERE round(d, 2) <> round(d, 2 + n * 0) OR -d + d <> 0", "SELECT 1 WHERE false", ""},
		{"SELECT n FROM t WHERE wide * -7 + wide - d <> round(wide * -6.0, 1) - d OR wide + wide <> round(wide * 2.0, 1) OR sign(wide * -7) <> sign(15000 - n)", "SELECT 1 WHERE false", ""},
		{"SELECT n FROM t WHERE k IN (5, 77, 999) OR g NOT IN ('g1', 'g2', 'g3')", "SELECT n FROM t WHERE k = 5 OR k = 77 OR k = 999 OR g = 'g0' OR g = 'g4'", ""},
		{"SELECT n FROM t ORDER BY g DESC, d::float8 LIMIT 5", "SELECT n FROM t WHERE g IS NULL AND n <= 65", ""},
		{"SELECT upper('aé{`z' || n), lower('@AZ[ and more') FROM t WHERE n = 1", "SELECT 'AÉ{`Z1', '@az[ and more'", ""},
	} {
		got, want := must(s.try(c.query)), must(s.try(c.twin))
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s gives %d rows that differ from its twin's %d", c.query, len(got), len(want))
		}
		if plan := s.run("EXPLAIN " + c.query); !strings.Contains(plan, c.plan) {
			t.Errorf("%s has the plan\n%s", c.query, plan)
		}
	}
}
