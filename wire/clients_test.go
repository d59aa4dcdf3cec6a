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
