package wire_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"skep/wire"
)

func query(sql string) *pgproto3.Query { return &pgproto3.Query{String: sql} }

// exchange sends messages, and sums up the answers as far as ReadyForQuery or the end of the connection.
func exchange(t *testing.T, conn *pgconn.HijackedConn, messages ...pgproto3.FrontendMessage) string {
	t.Helper()
	for _, message := range messages {
		conn.Frontend.Send(message)
	}
	if err := conn.Frontend.Flush(); err != nil {
		t.Fatal(err)
	}
	var answers []string
	for {
		message, err := conn.Frontend.Receive()
		switch message := message.(type) {
		case *pgproto3.ReadyForQuery:
			return strings.Join(append(answers, string(message.TxStatus)), " ")
		case *pgproto3.DataRow:
			answers = append(answers, string(message.Values[0]))
		case *pgproto3.CommandComplete:
			answers = append(answers, "("+string(message.CommandTag)+")")
		case *pgproto3.ErrorResponse:
			answers = append(answers, message.Severity+":"+message.Code)
		default:
			if err != nil {
				return strings.Join(answers, " ")
			}
			answers = append(answers, strings.TrimPrefix(fmt.Sprintf("%T", message), "*pgproto3."))
		}
	}
}

func TestExtendedFlow(t *testing.T) {
	conn := must(connect(t, startServer(t, 0), "").PgConn().Hijack())
	defer conn.Conn.Close()
	type messages = []pgproto3.FrontendMessage
	sync, bind := &pgproto3.Sync{}, &pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s"}
	fetch := func(rows uint32) *pgproto3.Execute { return &pgproto3.Execute{Portal: "p", MaxRows: rows} }
	for _, step := range []struct {
		send messages
		want string
	}{
		{messages{query(" -- nothing")}, "EmptyQueryResponse I"},
		{messages{&pgproto3.Parse{}, &pgproto3.Bind{}, &pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, sync},
			"ParseComplete BindComplete NoData EmptyQueryResponse I"},
		{messages{query("BEGIN")}, "(BEGIN) T"},
		{messages{&pgproto3.Parse{Name: "s", Query: "VALUES (1), (2), (3), (4), (5)"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"}, bind, fetch(2), sync},
			"ParseComplete ParameterDescription RowDescription BindComplete 1 2 PortalSuspended T"},
		{messages{query("SELECT 9")}, "RowDescription 9 (SELECT 1) T"},
		{messages{fetch(1), fetch(0), fetch(1), sync}, "3 PortalSuspended 4 5 (SELECT 2) (SELECT 0) T"},
		{messages{bind, fetch(1), sync}, "ERROR:42P03 E"},
		{messages{query("COMMIT")}, "(ROLLBACK) I"},
		{messages{fetch(1), sync}, "ERROR:34000 I"},
		{messages{&pgproto3.Parse{Query: "SELECT 1; SELECT 2"}, &pgproto3.Bind{}, &pgproto3.Execute{}, sync}, "ERROR:42601 I"},
		{messages{&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{{'1'}}}, sync}, "ERROR:08P01 I"},
		{messages{&pgproto3.Parse{Query: "SELECT $1::int"}, &pgproto3.Bind{Parameters: [][]byte{{1}}, ParameterFormatCodes: []int16{1}}, sync},
			"ParseComplete ERROR:22P03 I"},
		{messages{&pgproto3.Close{ObjectType: 'S', Name: "s"}, bind, sync}, "CloseComplete ERROR:26000 I"},
	} {
		if got := exchange(t, conn, step.send...); got != step.want {
			t.Fatalf("%s\n got %s\nwant %s", must(step.send[0].Encode(nil)), got, step.want)
		}
	}
}

func TestBadMessagesEndOnlyTheirConnection(t *testing.T) {
	s := startServer(t, 0)
	for want, message := range map[string][]byte{
		"FATAL:54000": binary.BigEndian.AppendUint32([]byte{'Q'}, wire.MaxMessageBytes+5),
		"FATAL:08P01": {'?', 0, 0, 0, 4},
	} {
		conn := must(connect(t, s, "").PgConn().Hijack())
		must(conn.Conn.Write(message))
		if got := exchange(t, conn); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		conn.Conn.Close()
	}
	scalar[int](t, connect(t, s, ""), "SELECT 1")
}

// Whatever a client that has logged in sends, the server answers without a fault of its own and then lets it go.
func FuzzMessages(f *testing.F) {
	for _, oid := range []uint32{0, 23, 1700, 1007, 1186, 1231} {
		var seed []byte
		for _, message := range []pgproto3.FrontendMessage{
			&pgproto3.Parse{Query: "VALUES ($1), ($1)", ParameterOIDs: []uint32{oid}},
			&pgproto3.Bind{Parameters: [][]byte{{0, 0, 0, 1, 0, 0, 0, 0}}, ParameterFormatCodes: []int16{1}, ResultFormatCodes: []int16{1}},
			&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Sync{}, query("BEGIN"),
		} {
			seed = must(message.Encode(seed))
		}
		f.Add(seed)
	}
	s := startServer(f, 0)
	f.Fuzz(func(t *testing.T, input []byte) {
		conn := must(connect(t, s, "sslmode=disable").PgConn().Hijack()).Conn.(*net.TCPConn)
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(20 * time.Second))
		_, _ = conn.Write(input)
		_ = conn.CloseWrite()
		answer, err := io.ReadAll(conn)
		if timeout, _ := err.(net.Error); timeout != nil && timeout.Timeout() || strings.Contains(string(answer), "CXX000\x00") { //nolint:errorlint // ReadAll does not wrap.
			t.Fatalf("%q: %v", answer, err)
		}
	})
}

func TestAnIdleTransactionExpires(t *testing.T) {
	conn := must(connect(t, startServer(t, 0), "idle_in_transaction_session_timeout=20").PgConn().Hijack())
	defer conn.Conn.Close()
	if got := exchange(t, conn, query("BEGIN")) + " " + exchange(t, conn); got != "(BEGIN) T FATAL:25P03" {
		t.Errorf("got %s", got)
	}
}

// PostgreSQL reads a zone such as GMT-2 as POSIX does, and JDBC turns Java's sign round to suit it.
func TestZonesAndDateOrdersMeanWhatTheyDoInPostgreSQL(t *testing.T) {
	s := startServer(t, 0)
	const noon = "SELECT CAST(CAST('2024-01-01 12:00:00+00' AS timestamptz) AS timestamp)::text"
	config := configFor(s, "")
	config.RuntimeParams["TimeZone"] = "GMT-05:30"
	conn := must(pgx.ConnectConfig(t.Context(), config))
	defer conn.Close(t.Context())
	atStart := scalar[string](t, conn, noon)
	must(conn.Exec(t.Context(), "SET TIME ZONE 'UTC+2'"))
	if afterSet := scalar[string](t, conn, noon); atStart != "2024-01-01 17:30:00" || afterSet != "2024-01-01 10:00:00" {
		t.Errorf("noon is %s, and then %s", atStart, afterSet)
	}
	if _, err := conn.Exec(t.Context(), "SET DateStyle = 'ISO, DMY'"); codeOf(err) != "0A000" {
		t.Errorf("an order of dates that is not followed gave %v", err)
	}
}
