package wire_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"skep/server"
)

const password = "test password"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startServer(t testing.TB, maxConnections int) *server.Server {
	settings := server.Embedded(t.TempDir())
	if settings.Password = password; maxConnections > 0 {
		settings.MaxConnections = maxConnections
	}
	s := must(server.Start(t.Context(), settings))
	t.Cleanup(func() { s.Close() })
	return s
}

func configFor(s *server.Server, options string) *pgx.ConnConfig {
	return must(pgx.ParseConfig(fmt.Sprintf("host=127.0.0.1 port=%d user=skep dbname=skep password='%s' sslmode=prefer %s",
		s.PG.(*net.TCPAddr).Port, password, options)))
}

func connect(t testing.TB, s *server.Server, options string) *pgx.Conn {
	conn := must(pgx.ConnectConfig(t.Context(), configFor(s, options)))
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return fmt.Sprint(err)
}

func scalar[T any](t testing.TB, conn *pgx.Conn, sql string, args ...any) (value T) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), sql, args...).Scan(&value); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return value
}

// endless is a query that takes far longer than any test.
const endless = "SELECT sum(a * b % 7) FROM generate_series(1, 1000000) a(a), generate_series(1::bigint, 1000000) b(b)"

func TestLogin(t *testing.T) {
	s := startServer(t, 2)
	for options, want := range map[string]string{
		"password=wrong": "28P01", "user=nobody": "28P01", "dbname=other": "3D000",
		"options='-c dialect=mysql'": "22023", "client_encoding=LATIN1": "0A000",
	} {
		if _, err := pgx.ConnectConfig(t.Context(), configFor(startServer(t, 0), options)); codeOf(err) != want {
			t.Errorf("%s: got %v, want %s", options, err, want)
		}
	}
	hive := connect(t, s, "options='-c dialect=hive' max_protocol_version=3.2 sslmode=disable")
	if got := scalar[float64](t, hive, "SELECT 7 / 2"); got != 3.5 {
		t.Errorf("7 / 2 in hive is %v", got)
	}
	must(hive.Exec(t.Context(), "SET TIME ZONE 'Asia/Tokyo'"))
	if got := hive.PgConn().ParameterStatus("TimeZone"); got != "Asia/Tokyo" {
		t.Errorf("the reported time zone is %q", got)
	}
	connect(t, s, "sslmode=disable")
	if _, err := pgx.ConnectConfig(t.Context(), configFor(s, "sslmode=disable")); codeOf(err) != "53300" {
		t.Errorf("one connection too many: %v", err)
	}
}

// pgx encodes and decodes independently of Skep, so a value that comes back the same in every format was right both ways.
func TestValuesSurviveEveryFormat(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	moment := time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC)
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		for typeName, value := range map[string]any{
			"boolean": true, "smallint": int16(-3), "int": int32(-1 << 31), "bigint": int64(1<<63 - 1), "real": float32(0.1),
			"float8": -1e-300, "text": "naïve 'text'", "varchar(4)": "four", "bytea": []byte{0, 255, '\\'},
			"date": moment.Truncate(24 * time.Hour), "timestamp": moment, "timestamptz": moment,
			"interval": pgtype.Interval{Months: -14, Days: 3, Microseconds: 5, Valid: true},
			"int[]":    []*int32{new(int32(1)), nil}, "text[]": []string{"a,b", `"`, ""}, "bigint[]": []int64{},
		} {
			got := reflect.New(reflect.TypeOf(value))
			err := conn.QueryRow(t.Context(), "SELECT $1::"+typeName, mode, value).Scan(got.Interface())
			if when, ok := got.Interface().(*time.Time); ok {
				*when = when.UTC()
			}
			if err != nil || !reflect.DeepEqual(got.Elem().Interface(), value) {
				t.Errorf("%s by %s: got %v, %v", typeName, mode, got.Elem(), err)
			}
		}
	}
}

func TestBinaryNumerics(t *testing.T) {
	conn := connect(t, startServer(t, 0), "").PgConn()
	random, codecs := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	for range 300 {
		digits := make([]byte, 1+random.IntN(37))
		for i := range digits {
			digits[i] = "0000123456789"[random.IntN(13)]
		}
		point := random.IntN(len(digits))
		text := strings.TrimSuffix(fmt.Sprintf("%d%s.%s", random.IntN(10), digits[:point], digits[point+1:]), ".")
		if text = strings.TrimLeft(text, "0"); text == "" || text[0] == '.' {
			text = "0" + text
		} else if random.IntN(2) == 0 {
			text = "-" + text
		}
		var number, back pgtype.Numeric
		if err := number.Scan(text); err != nil {
			t.Fatal(err)
		}
		binary := must(codecs.Encode(pgtype.NumericOID, pgtype.BinaryFormatCode, number, nil))
		result := conn.ExecParams(t.Context(), "SELECT $1, $1", [][]byte{binary}, []uint32{pgtype.NumericOID}, []int16{1}, []int16{0, 1}).Read()
		if result.Err != nil || string(result.Rows[0][0]) != text {
			t.Fatalf("%s arrived as %s: %v", text, result.Rows, result.Err)
		}
		if err := codecs.Scan(pgtype.NumericOID, pgtype.BinaryFormatCode, result.Rows[0][1], &back); err != nil {
			t.Fatal(err)
		}
		if got := must(back.Value()); got != text && number.Int.Sign() != 0 {
			t.Fatalf("%s came back as %v", text, got)
		}
	}
}

func TestParametersAreNotRoundedToTheirColumn(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	must(conn.Exec(t.Context(), "CREATE TABLE t (price decimal(4,1), code varchar(2))"))
	if tag := must(conn.Exec(t.Context(), "INSERT INTO t VALUES ($1, $2)", 1.5, "ab")); tag.String() != "INSERT 0 1" {
		t.Errorf("the tag is %s", tag)
	}
	if n := scalar[int](t, conn, "SELECT count(*) FROM t WHERE price = $1 OR code = $2", 1.54, "abc"); n != 0 {
		t.Errorf("%d rows match", n)
	}
}

func TestErrorsAndNotices(t *testing.T) {
	config, notices := configFor(startServer(t, 0), ""), 0
	config.OnNotice = func(*pgconn.PgConn, *pgconn.Notice) { notices++ }
	conn := must(pgx.ConnectConfig(t.Context(), config))
	defer conn.Close(t.Context())
	_, err := conn.Exec(t.Context(), "SELECT 'é'; SELECT 'é', nothing")
	if failure, _ := errors.AsType[*pgconn.PgError](err); failure == nil || failure.Code != "42703" || failure.Position != 25 {
		t.Errorf("got %#v", err)
	}
	if must(conn.Exec(t.Context(), "DROP TABLE IF EXISTS nothing")); notices != 1 {
		t.Errorf("got %d notices", notices)
	}
	if err := conn.Ping(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestABatchIsOneTransaction(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	must(conn.Exec(t.Context(), "CREATE TABLE t (n int)"))
	for divisor, want := range []int{0, 2} {
		var batch pgx.Batch
		batch.Queue("INSERT INTO t VALUES ($1)", 1)
		batch.Queue("INSERT INTO t VALUES (1 / $1::int)", divisor)
		err := conn.SendBatch(t.Context(), &batch).Close()
		if got := scalar[int](t, conn, "SELECT count(*) FROM t"); got != want {
			t.Errorf("dividing by %d left %d rows: %v", divisor, got, err)
		}
	}
}

func TestAStaleDescriptionIsRefused(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	must(conn.Exec(t.Context(), "CREATE TABLE t AS SELECT 1 AS n"))
	scalar[int](t, conn, "SELECT n FROM t")
	must(conn.Exec(t.Context(), "ALTER TABLE t ALTER n TYPE bigint"))
	if err := conn.QueryRow(t.Context(), "SELECT n FROM t").Scan(new(int)); codeOf(err) != "0A000" {
		t.Errorf("got %v", err)
	}
	if n := scalar[int](t, conn, "SELECT n FROM t"); n != 1 {
		t.Errorf("got %d", n)
	}
}

func TestCancelAndTimeout(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	finished := make(chan error)
	go func() {
		_, err := conn.Exec(t.Context(), endless)
		finished <- err
	}()
	for err := error(nil); err == nil; {
		select {
		case err = <-finished:
			if codeOf(err) != "57014" {
				t.Fatalf("got %v", err)
			}
		case <-time.After(20 * time.Millisecond):
			if err := conn.PgConn().CancelRequest(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
	must(conn.Exec(t.Context(), "SET statement_timeout = 30"))
	if _, err := conn.Exec(t.Context(), endless); codeOf(err) != "57014" || !strings.Contains(err.Error(), "timeout") {
		t.Errorf("got %v", err)
	}
}

func TestHangingUpEndsTheQuery(t *testing.T) {
	s := startServer(t, 1)
	conn := must(connect(t, s, "sslmode=disable").PgConn().Hijack())
	conn.Frontend.SendQuery(query(endless))
	if err := errors.Join(conn.Frontend.Flush(), conn.Conn.Close()); err != nil {
		t.Fatal(err)
	}
	// The server's one place is free again only when the query has stopped.
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		next, err := pgx.ConnectConfig(t.Context(), configFor(s, "sslmode=disable"))
		if err == nil {
			next.Close(t.Context())
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func BenchmarkSelectOne(b *testing.B) {
	conn := connect(b, startServer(b, 0), "").PgConn()
	for b.Loop() {
		must(conn.Exec(b.Context(), "SELECT 1").ReadAll())
	}
}

func TestReadersSeeWholeOverwrites(t *testing.T) {
	const readers, overwrites = 200, 5
	s := startServer(t, 0)
	writer := connect(t, s, "")
	const overwrite = "INSERT OVERWRITE TABLE t SELECT $1::int, n % 10 FROM generate_series(1, 1000) s(n)"
	must(writer.Exec(t.Context(), "CREATE TABLE t (version int) PARTITIONED BY (p int)"))
	must(writer.Exec(t.Context(), overwrite, 0))
	var group sync.WaitGroup
	for range readers {
		conn := connect(t, s, "sslmode=disable")
		group.Go(func() {
			for lowest := 0; lowest < overwrites; time.Sleep(100 * time.Millisecond) {
				var highest, rows int
				err := conn.QueryRow(t.Context(), "SELECT min(version), max(version), count(*) FROM t").Scan(&lowest, &highest, &rows)
				if err != nil || lowest != highest || rows != 1000 {
					t.Errorf("%d rows of versions %d to %d: %v", rows, lowest, highest, err)
					return
				}
			}
		})
	}
	for version := 1; version <= overwrites; version++ {
		must(writer.Exec(t.Context(), overwrite, version))
	}
	group.Wait()
}

func TestUsersLogIn(t *testing.T) {
	s := startServer(t, 0)
	// The verifier is of the password "pencil", with the salt and count of RFC 7677's example.
	const verifier = "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU="
	admin := connect(t, s, "")
	must(admin.Exec(t.Context(), "CREATE USER ann PASSWORD 'first'; CREATE ROLE staff PASSWORD 'first'; ALTER USER ann PASSWORD '"+verifier+"'"))
	if got := scalar[string](t, connect(t, s, "user=ann password=pencil"), "SELECT current_user"); got != "ann" {
		t.Errorf("logged in as %s", got)
	}
	if n := scalar[int](t, connect(t, s, ""), "SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%SCRAM' || '-SHA%'"); n != 0 {
		t.Error("a password shows in pg_stat_activity")
	}
	for _, options := range []string{"user=ann password=first", "user=staff password=first"} {
		if _, err := pgx.ConnectConfig(t.Context(), configFor(s, options+" sslmode=disable")); codeOf(err) != "28P01" {
			t.Errorf("%s: %v", options, err)
		}
	}
}
