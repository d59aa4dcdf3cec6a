package wire_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Debian's packages put the drivers here.
const (
	jdbcDriver = "/usr/share/java/postgresql.jar"
	python     = "/usr/bin/python3"
)

func need(t *testing.T, what string, probe ...string) {
	if err := exec.Command(probe[0], probe[1:]...).Run(); err == nil {
		return
	}
	if os.Getenv("SKEP_TEST_REQUIRE_PROGRAMS") != "" {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed", what)
}

func TestRealClients(t *testing.T) {
	s := startServer(t, 0)
	port := s.PG.(*net.TCPAddr).Port
	must(connect(t, s, "").Exec(t.Context(), `CREATE TABLE sales (id bigint NOT NULL, amount decimal(8,2), day date, note varchar(9));
		INSERT INTO sales SELECT n, n * 0.25, DATE '2020-01-01' + n::int, NULL FROM generate_series(1, 100) s(n)`))
	expect := func(t *testing.T, want string, command ...string) {
		client := exec.CommandContext(t.Context(), command[0], command[1:]...)
		client.Env = append(os.Environ(), "PGHOST=127.0.0.1", fmt.Sprint("PGPORT=", port), "PGUSER=skep", "PGDATABASE=skep", "PGPASSWORD="+password)
		if output, err := client.CombinedOutput(); err != nil || strings.TrimSpace(string(output)) != strings.TrimSpace(want) {
			t.Errorf("%v: got\n%s\nwant%s", err, output, want)
		}
	}
	t.Run("psql", func(t *testing.T) {
		need(t, "psql", "psql", "--version")
		expect(t, `
public|skep
public|sales|table|skep
id|bigint||not null|
amount|numeric(8,2)|||
day|date|||
note|character varying(9)|||
1,0.25,2020-01-02,`, "psql", "-XAt", "-c", `\dn`, "-c", `\dt`, "-c", `\d sales`, "-c", `\df`, "-c", `\copy (SELECT * FROM sales WHERE id = 1) TO STDOUT csv`)
	})
	t.Run("psql in detail", func(t *testing.T) {
		need(t, "psql", "psql", "--version")
		must(connect(t, s, "").Exec(t.Context(), `CREATE SCHEMA other; CREATE TABLE other.empty (n int); COMMENT ON TABLE other.empty IS 'none yet';
			COMMENT ON COLUMN other.empty.n IS 'a count'; CREATE VIEW other.v AS SELECT 1 AS one; CREATE ROLE analysts`))
		expect(t, `
other|empty|table|skep|permanent|heap|0 bytes|none yet
n|integer||||plain|||a count
other|v|view|skep
COPY 2
3`, "bash", "-c", `printf '1\n2\n' | psql -XAt -c '\dt+ other.*' -c '\d+ other.empty' -c '\dv other.*' \
			-c '\copy other.empty FROM pstdin' -c 'SELECT sum(n) FROM other.empty'`)
		must(connect(t, s, "").Exec(t.Context(), "GRANT INSERT ON other.empty TO analysts; GRANT SELECT (n) ON other.empty TO PUBLIC"))
		expect(t, "other|empty|table|skep=arwd/skep\nanalysts=a/skep|n:\n  =r/skep|\nother|v|view|||", "psql", "-XAt", "-c", `\dp other.*`)
		// The later columns depend on psql's version.
		expect(t, "skep|skep\nanalysts|Cannot login\nskep|Superuser", "bash", "-c", `psql -XAt -c '\l' -c '\du' | cut -d '|' -f 1,2`)
	})
	t.Run("psqlODBC", func(t *testing.T) {
		need(t, "pyodbc or psqlODBC", python, "-c", "import pyodbc; assert 'PostgreSQL Unicode' in pyodbc.drivers()")
		expect(t, `
public sales TABLE
id int8 19 0
amount numeric 8 1
day date 10 1
note varchar 9 1
2 0.50 2020-01-03 None
101 é`, python, "testdata/odbc.py")
	})
	t.Run("pandas", func(t *testing.T) {
		need(t, "pandas or SQLAlchemy", python, "-c", "import pandas, psycopg2, sqlalchemy")
		expect(t, `
[[1, 0.25], [2, 0.5]]
True`, python, "testdata/frames.py")
	})
	t.Run("pgjdbc", func(t *testing.T) {
		need(t, "a JDK", "javac", "-version")
		need(t, "pgjdbc", "test", "-f", jdbcDriver)
		want := "\nsales\nid int8 19\namount numeric 8\nday date 13\nnote varchar 9\n"
		for id := 1; id <= 7; id++ {
			want += fmt.Sprintf("%d %.2f 2020-01-%02d\n", id, float64(id)/4, id+1)
		}
		expect(t, want+"103\n100", "java", "-cp", jdbcDriver, "testdata/Jdbc.java", fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/skep", port), password)
	})
	t.Run("python", func(t *testing.T) {
		need(t, "psycopg, psycopg2 or SQLAlchemy", python, "-c", "import psycopg, psycopg2, sqlalchemy")
		expect(t, `
2 0.50 2020-01-03
2 0.50 2020-01-03
[('a\tb',), ('c',)] [(None,)]
100 it's a \
['sales'] ['id BIGINT', 'amount NUMERIC(8, 2)', 'day DATE', 'note VARCHAR(9)']`, python, "testdata/drivers.py")
	})
}
