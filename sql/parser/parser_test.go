package parser

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
)

func mustParse[T ast.Statement](t *testing.T, text string, d *dialect.Features) T {
	t.Helper()
	parsed, err := Statement(text, d)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed.Statement.(T)
}

func TestGroupingSets(t *testing.T) {
	for clause, want := range map[string]string{
		"a, b":                               "[]",
		"(a + 1) * 2, (b)":                   "[]",
		"ROLLUP (a, b)":                      "[[0 1] [0] []]",
		"a, b WITH CUBE":                     "[[0 1] [0] [1] []]",
		"a, ROLLUP ((b, c))":                 "[[0 1 2] [0]]",
		"a, b GROUPING SETS (b, (b, a), ())": "[[1] [0 1] []]",
		"GROUPING SETS (a, b), CUBE (c)":     "[[0 2] [0] [1 2] [1]]",
	} {
		query := mustParse[*ast.Query](t, "SELECT 1 FROM t GROUP BY "+clause, dialect.Hive)
		if got := fmt.Sprint(query.Body.(*ast.Select).GroupBy.Sets); got != want {
			t.Errorf("GROUP BY %s: got %s, want %s", clause, got, want)
		}
	}
}

func joinShape(source ast.Source) string {
	if join, ok := source.(*ast.Join); ok {
		return "(" + joinShape(join.Left) + " " + joinShape(join.Right) + ")"
	}
	return source.(*ast.Table).Last()
}

func TestJoinNesting(t *testing.T) {
	for _, c := range []struct {
		dialect    *dialect.Features
		from, want string
	}{
		{dialect.Postgres, "a, b RIGHT JOIN c ON true", "(a (b c))"},
		{dialect.Hive, "a, b RIGHT JOIN c ON true", "((a b) c)"},
		{dialect.Hive, "a JOIN b JOIN c ON true", "((a b) c)"},
		{dialect.Postgres, "a LEFT JOIN b JOIN c ON true ON true JOIN d ON true", "((a (b c)) d)"},
		{dialect.Postgres, "a x CROSS JOIN (b NATURAL JOIN c)", "(a (b c))"},
	} {
		query := mustParse[*ast.Query](t, "SELECT 1 FROM "+c.from, c.dialect)
		if got := joinShape(query.Body.(*ast.Select).From); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.from, c.dialect.Name, got, c.want)
		}
	}
}

func TestOnlyAMultiInsertSharesItsSource(t *testing.T) {
	const branch = " INSERT OVERWRITE TABLE t PARTITION (p = 1, q) SELECT a WHERE b"
	single := mustParse[*ast.Insert](t, "FROM s"+branch, dialect.Hive)
	if _, direct := single.Targets[0].Query.Body.(*ast.Select).From.(*ast.Table); !direct || single.From != nil {
		t.Errorf("a single insert does not read its table directly: %+v", single)
	}
	multi := mustParse[*ast.Insert](t, "FROM s"+branch+branch, dialect.Hive)
	if _, shared := multi.Targets[1].Query.Body.(*ast.Select).From.(*ast.SharedSource); !shared || multi.From == nil {
		t.Errorf("a multi-insert does not share its source: %+v", multi)
	}
}

func TestScript(t *testing.T) {
	script := NewScript("-- first\n SELECT ';' ;; SET hivevar:Day = 'a b' ; SELECT `a` /* done */")
	var got []string
	for script.More() {
		parsed, err := script.Next(dialect.Postgres)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprint(parsed.Text, " ", parsed.HiveSyntax))
		if set, ok := parsed.Statement.(*ast.Set); ok && (set.Name != "hivevar:Day" || set.Value != "'a b'") {
			t.Errorf("got %+v", set)
		}
	}
	if want := []string{"SELECT ';' false", "SET hivevar:Day = 'a b' false", "SELECT `a` true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		text     string
		code     sqlerr.Code
		position int
		hint     string
	}{
		{"SELECT 1 +", sqlerr.SyntaxError, 11, "an expression"},
		{"SELECT a FROM WHERE b", sqlerr.SyntaxError, 15, "reserved word"},
		{"SELECT 'abc", sqlerr.SyntaxError, 8, ""},
		{`SELECT 'it\'s'`, sqlerr.SyntaxError, 14, "SET dialect = hive"},
		{"SELECT ${day}", sqlerr.SyntaxError, 8, "--hivevar"},
		{"VALUES (1), (1, 2)", sqlerr.SyntaxError, 13, ""},
		{"SELECT 1::decimal(39)", sqlerr.InvalidParameterValue, 19, ""},
		{"SELECT 1::intt", sqlerr.UndefinedObject, 11, ""},
		{"SELECT sum(a) OVER (ROWS 1 FOLLOWING)", sqlerr.WindowingError, 26, ""},
		{"CREATE FUNCTION f AS 'a.B'", sqlerr.FeatureNotSupported, 8, "MACRO"},
	} {
		_, err := Statement(c.text, dialect.Postgres)
		if err == nil {
			t.Errorf("%s: no error", c.text)
		} else if got := sqlerr.From(err); got.Code != c.code || got.Position != c.position || !strings.Contains(got.Hint, c.hint) {
			t.Errorf("%s: got %#v", c.text, got)
		}
	}
}

func TestLimits(t *testing.T) {
	const n = MaxDepth + 1
	halfChain := strings.Repeat("+1", MaxDepth*2/3)
	for name, text := range map[string]string{
		"parentheses":    "SELECT " + strings.Repeat("(", n) + "1" + strings.Repeat(")", n),
		"prefixes":       "SELECT " + strings.Repeat("NOT ", n) + "a",
		"chain":          "SELECT 1" + strings.Repeat("+1", n),
		"chain in chain": "SELECT (1" + halfChain + ")" + halfChain,
		"casts":          "SELECT 1" + strings.Repeat("::int", n),
		"unions":         "SELECT 1" + strings.Repeat(" UNION SELECT 1", n),
		"joins":          "SELECT 1 FROM t" + strings.Repeat(", t", n),
		"types":          "SELECT a::" + strings.Repeat("array<", n),
		"explains":       strings.Repeat("EXPLAIN ", n),
		"cube":           "SELECT 1 GROUP BY CUBE (a" + strings.Repeat(", a", 64) + ")",
		"size":           "SELECT '" + strings.Repeat("a", MaxStatementBytes) + "'",
	} {
		if _, err := Statement(text, dialect.Postgres); err == nil || sqlerr.From(err).Code[:2] != "54" {
			t.Errorf("%s: got %v", name, err)
		}
	}
	mustParse[*ast.Query](t, "SELECT a"+strings.Repeat(" OR a IN (1, 2)", 10*n), dialect.Postgres)
}

var samples = []string{
	"CREATE OR REPLACE SCHEDULED QUERY q EVERY 2 WEEKS AT 'mon' TIME ZONE 'UTC' STARTS DATE '2025-01-01' WAIT FOR FILE '/a', PARTITION d.t (a = 1) " +
		"TIMEOUT 1 DAY THEN SKIP RETRY 2 TIMES AFTER 1 HOUR DEADLINE 3 HOURS THEN FAIL ALERT EMAIL 'a', WEBHOOK 'b' NO CATCHUP DEFINED AS $$ SELECT 1; $$",
	"ALTER SCHEDULED QUERY q RERUN '2025-01-01' FORCE", "BACKFILL q FROM 'a' TO 'b' ONLY MISSING DRY RUN", "ASSERT (SELECT 1) > 0 AS 'no'",
	"ALTER OOZIE JOB 'x' RERUN FOR 'a' FAILED NO CLEANUP",
	"WITH RECURSIVE c(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM c) SELECT DISTINCT ON (n) c.* FROM c ORDER BY 1 DESC LIMIT 1, 2",
	"SELECT rank() OVER w FROM t TABLESAMPLE (BUCKET 1 OUT OF 2 ON a) x LATERAL VIEW OUTER explode(m) e AS k, v " +
		"LEFT SEMI JOIN u ON a <=> b GROUP BY a, b WITH ROLLUP HAVING 1Y < 2BD WINDOW w AS (DISTRIBUTE BY a) CLUSTER BY a",
	"FROM (FROM s MAP a, b USING 'cat' AS (k int, v)) m INSERT OVERWRITE LOCAL DIRECTORY '/d' STORED AS textfile SELECT * " +
		"INSERT INTO t (a) SELECT CASE WHEN k THEN interval 1 day END",
	"MERGE INTO t USING s ON a = b WHEN MATCHED AND c THEN UPDATE SET a = DEFAULT WHEN NOT MATCHED THEN INSERT VALUES ($1)",
	"CREATE EXTERNAL TABLE IF NOT EXISTS d.t (a int NOT NULL DEFAULT 1 COMMENT 'c', CHECK (a > 0)) PARTITIONED BY (p date) " +
		"CLUSTERED BY (a) SORTED BY (a) INTO 2 BUCKETS ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '/t'",
	"ALTER TABLE t DROP IF EXISTS PARTITION (p < 3), PARTITION (q = 'x') PURGE",
	"ALTER TABLE t CHANGE a b struct<x:int> AFTER c CASCADE",
	"EXPLAIN (ANALYZE, FORMAT text) DELETE FROM t WHERE a = ANY (ARRAY[[1], [2]])",
	"CREATE TEMPORARY MACRO f(x int) x * 2",
	"LOAD DATA LOCAL INPATH 'a' OVERWRITE INTO TABLE t PARTITION (p = 1)",
	"SHOW PARTITIONS t PARTITION (p = 1) WHERE q > 1 ORDER BY q LIMIT 2",
	"COPY t (a, b) FROM STDIN WITH (FORMAT csv, HEADER, NULL '-')",
	"COPY (SELECT 1) TO STDOUT WITH CSV HEADER DELIMITER AS ';' FORCE QUOTE *",
	"GRANT SELECT, ALL PRIVILEGES ON ALL TABLES IN SCHEMA s TO USER a, public",
	"CREATE USER a WITH SUPERUSER ENCRYPTED PASSWORD 'b'",
	"SET LOCAL search_path TO a, b",
	"DECLARE c CURSOR WITH HOLD FOR SELECT * FROM generate_series(1, 2) WITH ORDINALITY g, t TABLESAMPLE (10M)",
}

// Every statement that is cut short anywhere must end in an error or a tree, never in a panic or a loop.
func TestSamplesAndTheirPrefixes(t *testing.T) {
	for _, text := range samples {
		mustParse[ast.Statement](t, text, dialect.Hive)
		for length := range text {
			checkAnyText(t, text[:length])
		}
	}
}

func checkAnyText(t *testing.T, text string) {
	for _, d := range []*dialect.Features{dialect.Hive, dialect.Postgres} {
		parsed, err := Statement(text, d)
		if err != nil {
			if e := sqlerr.From(err); e.Code == sqlerr.InternalError || e.Position > len(text)+1 {
				t.Fatalf("%q: %#v", text, e)
			}
		} else if again, err := Statement(parsed.Text, d); err != nil || again.Text != parsed.Text {
			t.Fatalf("%q parses, but its own text %q gives %v", text, parsed.Text, err)
		}
	}
}

func FuzzStatement(f *testing.F) {
	for _, text := range samples {
		f.Add(text)
	}
	f.Fuzz(checkAnyText)
}
