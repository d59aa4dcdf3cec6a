package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/server"
)

func connectToProcess(t *testing.T, data string) *pgconn.PgConn {
	config := must(pgconn.ParseConfig("host=127.0.0.1 sslmode=disable dbname=skep"))
	conn := must(connectTo(t.Context(), config, must(server.FindAddress(data))))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

func firstRow(t *testing.T, conn *pgconn.PgConn, script string) (string, error) {
	results, err := conn.Exec(t.Context(), script).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return fmt.Sprintf("%s", results[len(results)-1].Rows[0]), nil
}

// Each overwrite stamps every row with its own number. After kill -9 the table must hold all the rows of one overwrite:
// the last that was acknowledged, or the one that was on its way.
func TestKillDuringInsertOverwrite(t *testing.T) {
	const rows, partitions, kills = 20000, 20, 25
	data, random := t.TempDir(), rand.New(rand.NewPCG(9, 9))
	overwrite := func(conn *pgconn.PgConn, version int) error {
		_, err := firstRow(t, conn, fmt.Sprintf("INSERT OVERWRITE TABLE t SELECT %d, n, n %% %d FROM generate_series(1, %d) s(n)", version, partitions, rows))
		return err
	}
	p := startServe(t, data)
	conn := connectToProcess(t, data)
	must(firstRow(t, conn, "CREATE TABLE t (version int, n int) PARTITIONED BY (p int)"))
	started := time.Now()
	if err := overwrite(conn, 0); err != nil {
		t.Fatal(err)
	}
	usual, acknowledged := time.Since(started), 0
	for range kills {
		killer := time.AfterFunc(time.Duration(random.Int64N(int64(3*usual))), func() { _ = p.Process.Kill() })
		err := error(nil)
		for err == nil {
			if err = overwrite(conn, acknowledged+1); err == nil {
				acknowledged++
			}
		}
		if _, refused := errors.AsType[*pgconn.PgError](err); refused || killer.Stop() {
			t.Fatalf("failed before the kill: %v", err)
		}
		p.kill()
		p, conn = startServe(t, data), connectToProcess(t, data)
		got := must(firstRow(t, conn, "SELECT min(version), max(version), count(*), sum(n), count(DISTINCT p) FROM t"))
		whole := func(version int) string {
			return fmt.Sprint([]int{version, version, rows, rows * (rows + 1) / 2, partitions})
		}
		if got == whole(acknowledged+1) {
			acknowledged++
		} else if got != whole(acknowledged) {
			t.Fatalf("after overwrite %d the table holds %s", acknowledged, got)
		}
	}
}

func TestTheServerOutlivesBadInput(t *testing.T) {
	data, folder := t.TempDir(), t.TempDir()
	startServe(t, data)
	conn := connectToProcess(t, data)
	must(firstRow(t, conn, "INSERT OVERWRITE LOCAL DIRECTORY '"+folder+"/good' STORED AS PARQUET SELECT n, 'row ' || n AS s FROM generate_series(1, 5000) s(n)"))
	good := must(os.ReadFile(must(filepath.Glob(folder + "/good/*"))[0]))
	scrambled := append([]byte{}, good...)
	for i := 100; i < 400; i++ {
		scrambled[i] ^= byte(i)
	}
	expect := func(script, codes, text string) {
		t.Helper()
		_, err := firstRow(t, conn, script)
		if failure, _ := errors.AsType[*pgconn.PgError](err); failure == nil || !strings.Contains(codes, failure.Code) || !strings.Contains(failure.Message, text) {
			t.Errorf("%s: got %v", script, err)
		}
		if got, err := firstRow(t, conn, "SELECT 1"); got != "[1]" {
			t.Fatalf("after %s: %v", script, err)
		}
	}
	expect("SELECT FROM WHERE", "42601", "syntax error")
	expect("SELECT * FROM read_parquet('file://"+folder+"/missing.parquet')", "58P01", "missing.parquet")
	expect("INSERT OVERWRITE LOCAL DIRECTORY '"+data+"' SELECT 1", "42501", "data folder")
	for i, content := range [][]byte{good[:len(good)/2], scrambled, []byte("PAR1 and then nothing of the kind PAR1")} {
		name := filepath.Join(folder, strconv.Itoa(i)+".parquet")
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
		expect("CREATE TABLE t AS SELECT * FROM read_parquet('file://"+name+"')", "22P04 XX001", name)
	}
	expect("SELECT * FROM t", "42P01", "does not exist")
}
