package server

import (
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/wire"
)

// The certificate is only used off loopback, so the test gives it to a listener of its own.
func TestClientsCanVerifyTheMadeCertificate(t *testing.T) {
	config := Embedded(t.TempDir())
	config.Password = "password"
	s, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	certificate := filepath.Join(t.TempDir(), certificateFile)
	security, err := loadCertificate(certificate, filepath.Join(t.TempDir(), keyFile))
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	postgres := wire.NewServer(wire.Config{Engine: s.engine, Users: s.users, TLS: security, Logger: slog.New(slog.DiscardHandler)})
	defer postgres.Close()
	go postgres.Serve(listener)

	conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("host=127.0.0.1 port=%d user=skep password=password sslmode=verify-full sslrootcert='%s'",
		listener.Addr().(*net.TCPAddr).Port, certificate))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if results, err := conn.Exec(t.Context(), "SELECT 6 * 7").ReadAll(); err != nil || string(results[0].Rows[0][0]) != "42" {
		t.Errorf("got %v, %v", results, err)
	}
}
