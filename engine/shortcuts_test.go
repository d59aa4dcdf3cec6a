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
		{
			"SELECT n, low, high FROM t JOIN bands ON (k = low OR n = high AND low > 5 OR k = high) AND n < low + 3000",
			"SELECT n, low, high FROM t JOIN bands ON (k - low = 0 OR n - high = 0 AND low > 5 OR k - high = 0) AND n < low + 3000", "not(coalesce(",
		},
		{
			"SELECT count(*) FROM t JOIN (SELECT low, max(high) AS high FROM bands GROUP BY 1) b ON k = low OR k = high",
			"SELECT count(*) FROM t JOIN (SELECT low, max(high) AS high FROM bands GROUP BY 1) b ON k - low = 0 OR k - high = 0", "(spread)",
		},
		{
			"SELECT n FROM t WHERE d > (SELECT avg(d) FROM t o WHERE o.k = t.k)",
			"SELECT n FROM (SELECT n, k, d, avg(d) OVER (PARTITION BY k) AS mean FROM t) w WHERE d > mean AND k IS NOT NULL", "Project k, sum, count, decimal_avg",
		},
		{"SELECT n FROM t WHERE k IS NOT NULL ORDER BY d::float8 DESC LIMIT 2", "VALUES (30000), (29999)", ""},
		{"SELECT n FROM t ORDER BY n * 7919 % 30011, n LIMIT 300", "SELECT n FROM (SELECT n FROM t ORDER BY n * 7919 % 30011, n OFFSET 0) s LIMIT 300", ""},
		{
			"SELECT n, r FROM (SELECT n, row_number() OVER (PARTITION BY k ORDER BY day DESC, n) r FROM t) w WHERE r = 1",
			"SELECT n, r FROM (SELECT n, row_number() OVER (PARTITION BY k ORDER BY day DESC, n) r FROM t) w WHERE r + 0 = 1", "Keep the first 1 ",
		},
		{
			"SELECT n, r FROM (SELECT n, rank() OVER (PARTITION BY g ORDER BY k NULLS LAST) r FROM t) w WHERE r < 40",
			"SELECT n, r FROM (SELECT n, rank() OVER (PARTITION BY g ORDER BY k NULLS LAST) r FROM t) w WHERE r + 0 < 40", "Keep the first 39 ",
		},
		{
			"SELECT n, r FROM (SELECT n, row_number() OVER (ORDER BY wide DESC) r FROM t) w WHERE r <= 2",
			"VALUES (30000, 1), (29999, 2)", "Keep the first 2 ",
		},
		{"SELECT n, c FROM (SELECT n, rank() OVER (ORDER BY n) r, count(*) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING) + lead(n) OVER (ORDER BY n) c FROM t) w WHERE r = 1", "VALUES (1, 3)", ""},
		{
			"SELECT n, sum(k::float8) OVER (PARTITION BY g ORDER BY n ROWS BETWEEN 9 PRECEDING AND 2 PRECEDING), sum(k::float8) OVER (ORDER BY day RANGE INTERVAL '1 day' PRECEDING) FROM t",
			"SELECT n, sum(k) OVER (PARTITION BY g ORDER BY n ROWS BETWEEN 9 PRECEDING AND 2 PRECEDING)::float8, sum(k) OVER (ORDER BY day RANGE INTERVAL '1 day' PRECEDING)::float8 FROM t", "",
		},
		{"SELECT sum(x) OVER (ORDER BY i ROWS 1 PRECEDING) FROM (VALUES (1, 1e300::float8), (2, 1), (3, 2), (4, 4)) v(i, x)", "VALUES (1e300::float8), (1e300), (3), (6)", ""},
		{
			"SELECT k, max_by(g, wide), min(wide), max(d::float8), min(g) FROM t GROUP BY k",
			"SELECT k, (array_agg(g ORDER BY n DESC))[1], (array_agg(wide ORDER BY n))[1], max(d)::float8, (array_agg(g ORDER BY g))[1] FROM t GROUP BY k", "",
		},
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

func TestCombiningBeforeJoinsChangesNoRows(t *testing.T) {
	e := newEngine(t)
	s, plain := connect(t, e, auth.Administrator, nil), connect(t, e, auth.Administrator, map[string]string{"plan_rewrites": "off"})
	// Customer 0 is unknown, and has sales with no quantity. Customers up to 20 are listed twice.
	s.run(`CREATE TABLE sales AS SELECT nullif(n % 200, 7) AS customer, n % 3 AS shop, sign(n % 200)::int * (1 + n % 5) AS quantity, nullif(n % 97, 3) AS amount
		FROM generate_series(1, 120000) g(n);
		CREATE TABLE customers AS SELECT 1 + n % 199 AS id, 'c' || nullif(n % 150, 9) AS name, n % 4 AS region FROM generate_series(0, 218) g(n);
		CREATE TABLE regions AS SELECT n AS id, 'r' || n AS title FROM generate_series(1, 3) g(n)`)
	for query, early := range map[string]bool{
		"SELECT name, shop, sum(amount), count(*), min(amount), avg(amount) FROM sales JOIN customers ON customer = id GROUP BY 1, 2":                true,
		"SELECT name, sum(amount / quantity) FROM sales JOIN customers ON customer = id GROUP BY 1":                                                  true,
		"SELECT upper(name), count(amount) FILTER (WHERE shop = 1) FROM sales LEFT JOIN customers ON customer = id AND region > 0 GROUP BY 1":        true,
		"SELECT title, name, max(amount) FROM sales JOIN customers c ON customer = c.id JOIN regions r ON region = r.id GROUP BY 1, 2":               true,
		"SELECT name, sum(twice) FROM (SELECT name, 2 * amount AS twice FROM sales JOIN customers ON customer = id AND shop <> region) s GROUP BY 1": true,
		"SELECT name, sum(amount * region) FROM sales JOIN customers ON customer = id GROUP BY 1":                                                    false,
		"SELECT name, count(*) FROM sales FULL JOIN customers ON customer = id GROUP BY 1":                                                           false,
		"SELECT name, median(amount) FROM sales JOIN customers ON customer = id GROUP BY 1":                                                          false,
	} {
		got, want := must(s.try(query)), must(plain.try(query))
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s gives %d rows that differ from the plain plan's %d", query, len(got), len(want))
		}
		plan := s.run("EXPLAIN " + query)
		if _, after, _ := strings.Cut(plan, "Partial aggregate"); strings.Contains(after, "Hash join") != early {
			t.Errorf("%s has the plan\n%s", query, plan)
		}
	}
}
