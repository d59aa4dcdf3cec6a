// Package rig starts the engines that the benchmarks compare, and checks their answers.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Null stands for NULL in a result.
const Null = `\N`

// Engine runs SQL, and gives every value of the last result as text.
type Engine interface {
	Query(sql string) ([][]string, error)
}

// Skep is a server process with a data folder of its own.
type Skep struct {
	// Startup is the time from starting the process to the first login.
	Startup   time.Duration
	Binary    string
	url, data string
	process   *exec.Cmd
}

// Build compiles Skep from the folder above into dir.
func Build(dir string) (string, error) {
	binary := filepath.Join(dir, "skep")
	compile := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/skep")
	compile.Env, compile.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return binary, compile.Run()
}

// WithServer lends work a new server and a scratch folder. If binary is "", it builds one.
func WithServer(binary string, work func(server *Skep, scratch string) error, flags ...string) error {
	scratch, err := os.MkdirTemp("", "skep-benchmark-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if binary == "" {
		if binary, err = Build(scratch); err != nil {
			return err
		}
	}
	server, err := Serve(binary, scratch+"/data", flags...)
	if err != nil {
		return err
	}
	defer func() { fmt.Printf("skep: the process held at most %d MiB\n", server.Stop()>>20) }()
	return work(server, scratch)
}

// Serve starts `skep serve` on loopback, and waits until it takes a login.
func Serve(binary, data string, flags ...string) (*Skep, error) {
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	address, password := fmt.Sprint("127.0.0.1:", port), rand.Text()
	s := &Skep{Binary: binary, data: data, url: fmt.Sprintf("postgres://skep:%s@%s/skep?sslmode=disable", password, address)}
	s.process = exec.Command(binary, append([]string{"serve", "--data", data, "--pg", address, "--http", "127.0.0.1:0"}, flags...)...)
	s.process.Env = append(os.Environ(), "SKEP_PASSWORD="+password)
	started := time.Now()
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	if err := awaitLogin(s.url, started); err != nil {
		s.Stop()
		return nil, err
	}
	s.Startup = time.Since(started)
	return s, nil
}

// FreePort finds one on loopback.
func FreePort() (int, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return probe.Addr().(*net.TCPAddr).Port, probe.Close()
}

func awaitLogin(url string, started time.Time) error {
	for ; ; time.Sleep(time.Millisecond) {
		conn, err := Connect(url)
		if err == nil {
			return conn.Close()
		}
		if time.Since(started) > 10*time.Second {
			return fmt.Errorf("the server did not start: %w", err)
		}
	}
}

// Command prepares one of skep's client commands for this server.
func (s *Skep) Command(name string, args ...string) *exec.Cmd {
	command := exec.Command(s.Binary, append([]string{name, "--data", s.data}, args...)...)
	command.Stderr = os.Stderr
	return command
}

// URL logs in as the administrator.
func (s *Skep) URL() string { return s.url }

// PeakMemory is the most bytes that the process has held so far. It is zero except on Linux.
func (s *Skep) PeakMemory() (bytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &bytes)
	return bytes << 10
}

// ProcessorTime is how much the process has used so far. It is zero except on Linux.
func (s *Skep) ProcessorTime() time.Duration {
	const tick, userField = 10 * time.Millisecond, 11
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.process.Process.Pid))
	var user, system time.Duration
	if _, rest, found := strings.Cut(string(status), ") "); found {
		_, _ = fmt.Sscan(strings.Join(strings.Fields(rest)[userField:], " "), &user, &system)
	}
	return (user + system) * tick
}

// Stop ends the server, and gives the most memory that it has held, in bytes.
func (s *Skep) Stop() int64 {
	// On Linux, a child's Maxrss starts at what its parent held, and the parent holds DuckDB.
	peak := s.PeakMemory()
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	if runtime.GOOS == "darwin" {
		return s.process.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	}
	return peak
}

// Conn is a connection over the Postgres wire.
type Conn struct{ wire *pgconn.PgConn }

// Connect logs in, and runs some statements.
func (s *Skep) Connect(setUp ...string) (*Conn, error) { return Connect(s.url, setUp...) }

// Connect logs in to any server that speaks the Postgres protocol.
func Connect(url string, setUp ...string) (*Conn, error) {
	wire, err := pgconn.Connect(context.Background(), url)
	if err != nil {
		return nil, err
	}
	conn := &Conn{wire: wire}
	return conn, Run(conn, setUp...)
}

// Close ends the connection.
func (c *Conn) Close() error { return c.wire.Close(context.Background()) }

// Query implements Engine.
func (c *Conn) Query(sql string) ([][]string, error) {
	results, err := c.wire.Exec(context.Background(), sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	var rows [][]string
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			if row[i] = string(value); value == nil {
				row[i] = Null
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Run runs statements in turn, until one fails.
func Run(engine Engine, statements ...string) error {
	for _, statement := range statements {
		if _, err := engine.Query(statement); err != nil {
			return errors.Join(errors.New(statement), err)
		}
	}
	return nil
}
