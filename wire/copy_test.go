package wire_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
)

func copyOut(t *testing.T, conn *pgx.Conn, sql string) string {
	var out strings.Builder
	must(conn.PgConn().CopyTo(t.Context(), &out, sql))
	return out.String()
}

func TestCopyFormats(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	must(conn.Exec(t.Context(), `CREATE TABLE t (n int, s text, d decimal(4,1)); CREATE TABLE again (LIKE t);
		INSERT INTO t VALUES (1, E'a\tb\\N\n"c",', 1.5), (2, '', NULL), (3, NULL, -2)`))
	// The texts are laid out as the manual of PostgreSQL's COPY says.
	for options, want := range map[string]string{
		"":                     "1\ta\\tb\\\\N\\n\"c\",\t1.5\n2\t\t\\N\n3\t\\N\t-2.0\n",
		"(FORMAT csv, HEADER)": "n,s,d\n1,\"a\tb\\N\n\"\"c\"\",\",1.5\n2,\"\",\n3,,-2.0\n",
		`WITH CSV DELIMITER ';' NULL '-' ESCAPE '\'`: "1;\"a\tb\\\\N\n\\\"c\\\",\";1.5\n2;;-\n3;-;-2.0\n",
		"(FORMAT binary)": "",
	} {
		data := copyOut(t, conn, "COPY (SELECT * FROM t ORDER BY n) TO STDOUT "+options)
		if want != "" && data != want {
			t.Errorf("%s: got %q, want %q", options, data, want)
		}
		must(conn.Exec(t.Context(), "TRUNCATE again"))
		tag, err := conn.PgConn().CopyFrom(t.Context(), iotest.OneByteReader(strings.NewReader(data)), "COPY again FROM STDIN "+options)
		if err != nil || tag.String() != "COPY 3" || scalar[int](t, conn, "SELECT count(*) FROM (TABLE t INTERSECT TABLE again) x") != 3 {
			t.Errorf("%s: %s, %v", options, tag, err)
		}
	}
}

func TestCopyFromADriver(t *testing.T) {
	const rows = 10000
	conn := connect(t, startServer(t, 0), "")
	must(conn.Exec(t.Context(), "CREATE TABLE t (n tinyint, price decimal(6,2), note text DEFAULT 'none') PARTITIONED BY (day date)"))
	source := pgx.CopyFromSlice(rows, func(i int) ([]any, error) {
		return []any{time.Date(2020, 1, 1+i%3, 0, 0, 0, 0, time.UTC), i % 2, 1.25}, nil
	})
	must(conn.CopyFrom(t.Context(), pgx.Identifier{"t"}, []string{"day", "n", "price"}, source))
	const summary = "SELECT concat_ws(' ', count(DISTINCT day), sum(n), sum(price), min(note)) FROM t"
	if got := scalar[string](t, conn, summary); got != "3 5000 12500.00 none" {
		t.Errorf("got %s", got)
	}
}

func TestAFailedCopyLeavesNothing(t *testing.T) {
	s := startServer(t, 0)
	conn := connect(t, s, "")
	must(conn.Exec(t.Context(), "CREATE TABLE t (n int NOT NULL, s varchar(2))"))
	good := strings.Repeat("1,a\n", 5000)
	for want, bad := range map[string]io.Reader{
		"22P02": strings.NewReader("x,a\n" + good), "22001": strings.NewReader("1,abc"), "22P04": strings.NewReader("1,\"a"),
		"23502": strings.NewReader(",a"), "22021": strings.NewReader("1,\xff"), "57014": iotest.ErrReader(errors.New("the file broke")),
	} {
		if _, err := conn.PgConn().CopyFrom(t.Context(), io.MultiReader(strings.NewReader(good), bad), "COPY t FROM STDIN CSV"); codeOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	quitter := must(connect(t, s, "").PgConn().Hijack())
	defer quitter.Conn.Close()
	if got := exchange(t, quitter, query("SET statement_timeout = 100"), query("COPY t FROM STDIN CSV"), &pgproto3.CopyData{Data: []byte(good)}) +
		" " + exchange(t, quitter); !strings.HasSuffix(got, "ERROR:57014 I") {
		t.Errorf("a client that falls silent: %s", got)
	}
	if n := scalar[int](t, conn, "SELECT count(*) FROM t"); n != 0 {
		t.Errorf("%d rows were kept", n)
	}
}

func TestTerminateBackend(t *testing.T) {
	s := startServer(t, 0)
	victim, conn := connect(t, s, "application_name=victim"), connect(t, s, "")
	if !scalar[bool](t, conn, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1", "victim") {
		t.Error("the session was not found")
	}
	if _, err := victim.PgConn().ReceiveMessage(t.Context()); codeOf(err) != "57P01" {
		t.Errorf("got %v", err)
	}
}

func TestCopySkipsAByteOrderMarkButKeepsAValuesOwn(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	must(conn.Exec(t.Context(), "CREATE TABLE t (s text)"))
	for _, options := range []string{"", "(FORMAT csv)"} {
		for _, data := range []string{"\uFEFFa\r\n", copyOut(t, conn, "COPY (SELECT chr(65279) || 'ab') TO STDOUT "+options), ""} {
			must(conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY t FROM STDIN "+options))
		}
	}
	if got := scalar[string](t, conn, "SELECT string_agg(s, ' ' ORDER BY s) FROM t"); got != "a a \uFEFFab \uFEFFab" {
		t.Errorf("got %q", got)
	}
}
