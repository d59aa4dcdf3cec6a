package wire_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/wire"
)

func TestASilentClientHasThirtySecondsToLogIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := wire.NewServer(wire.Config{})
		defer s.Close()
		client, accepted := net.Pipe()
		s.Adopt(accepted)
		started := time.Now()
		if _, err := io.ReadAll(client); err != nil || time.Since(started) != 30*time.Second {
			t.Errorf("closed after %v, with %v", time.Since(started), err)
		}
	})
}

func TestALongMessageBeforeTheLoginIsRefused(t *testing.T) {
	conn := must(net.Dial("tcp", startServer(t, 0).PG.String()))
	defer conn.Close()
	frontend := pgproto3.NewFrontend(conn, conn)
	frontend.Send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "skep"}})
	must(0, frontend.Flush())
	must(frontend.Receive())
	must(conn.Write(binary.BigEndian.AppendUint32([]byte{'p'}, 5000)))
	if refusal, ok := must(frontend.Receive()).(*pgproto3.ErrorResponse); !ok || refusal.Code != "54000" {
		t.Errorf("got %+v", refusal)
	}
}

func TestPortalsAreBounded(t *testing.T) {
	conn := must(connect(t, startServer(t, 0), "").PgConn().Hijack())
	defer conn.Conn.Close()
	messages := []pgproto3.FrontendMessage{&pgproto3.Parse{Query: "SELECT 1"}, &pgproto3.Bind{}}
	for i := range wire.MaxPortals - 1 {
		messages = append(messages, &pgproto3.Bind{DestinationPortal: fmt.Sprint(i)})
	}
	// The unnamed portal takes its own place.
	got := exchange(t, conn, append(messages, &pgproto3.Bind{}, &pgproto3.Bind{DestinationPortal: "more"}, &pgproto3.Sync{})...)
	if want := "ParseComplete " + strings.Repeat("BindComplete ", wire.MaxPortals+1) + "ERROR:54000 I"; got != want {
		t.Errorf("got ...%s", got[max(len(got)-100, 0):])
	}
}

func TestRowsAndParametersPastALimitAreRefused(t *testing.T) {
	conn := connect(t, startServer(t, 0), "")
	must(conn.Exec(t.Context(), "CREATE TABLE t (s text)"))
	for want, row := range map[string]string{"54011": strings.Repeat(",", 20_000), "54000": strings.Repeat("x", wire.MaxRecordBytes+1)} {
		if _, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(row), "COPY t FROM STDIN (FORMAT csv)"); codeOf(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	const size = "SELECT cardinality($1::text[])"
	for _, array := range []any{make([]string, 1_000_001), "{" + strings.Repeat("a,", 1_000_000) + "a}"} {
		if _, err := conn.Exec(t.Context(), size, array); codeOf(err) != "54000" {
			t.Errorf("a %T gives %v", array, err)
		}
	}
	if got := scalar[int](t, conn, size, `{"\"`+strings.Repeat(",", 1_000_000)+`"}`); got != 1 {
		t.Errorf("got %d elements", got)
	}
}
