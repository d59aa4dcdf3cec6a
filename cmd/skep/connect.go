package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/spf13/cobra"

	"skep/engine"
	"skep/internal/auth"
	"skep/internal/datadir"
	"skep/server"
	"skep/server/config"
	"skep/workflow"
)

const connectTimeout = 15 * time.Second

// target is the warehouse that a client command works on.
type target struct {
	url, data string
	memory    config.Size
	// schedules is what runs while the data folder is open in this process. If it is nil, nothing does.
	schedules *workflow.Scope
	// embedded is set while the data folder is open in this process.
	embedded *server.Server
}

func (t *target) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&t.url, "server", "", "the HTTP `address` of a server (default $SKEP_SERVER); log in with SKEP_USER and SKEP_PASSWORD")
	t.addFolderFlags(command)
	command.MarkFlagsMutuallyExclusive("server", "data")
}

func (t *target) addFolderFlags(command *cobra.Command) {
	command.Flags().StringVar(&t.data, "data", "", "a data `folder`: use the server that runs on it, or else open it here (default "+defaultData+")")
	command.Flags().Var(&t.memory, "memory", "memory for queries and caches, if the folder is opened here (default: half of the machine's)")
}

// remote is the address of the target's server, or "" if the target is a folder.
func (t *target) remote() string {
	if t.data != "" {
		return ""
	}
	return cmp.Or(t.url, os.Getenv("SKEP_SERVER"))
}

func loginFor(address string) (user, password string, err error) {
	if password = os.Getenv(passwordVariable); password == "" {
		err = fmt.Errorf("set %s to log in to %s", passwordVariable, address)
	}
	return cmp.Or(os.Getenv("SKEP_USER"), auth.Administrator), password, err
}

// connect opens a session with the given settings. The target must be closed, also after an error.
func (t *target) connect(ctx context.Context, settings map[string]string, onNotice func(*pgconn.Notice)) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig("host=127.0.0.1 sslmode=disable")
	if err != nil {
		return nil, err
	}
	config.Database, config.RuntimeParams, config.ConnectTimeout = engine.Database, settings, connectTimeout
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { onNotice(notice) }
	address := t.remote()
	if address == "" {
		return t.connectToFolder(ctx, config)
	}
	if config.User, config.Password, err = loginFor(address); err != nil {
		return nil, err
	}
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return dialTunnel(ctx, address) }
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", address, rootCause(err))
	}
	return conn, nil
}

// rootCause drops the driver's account of an address that it did not really dial.
func rootCause(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return errors.New(refusal.Message)
	}
	if failure, ok := errors.AsType[dialError](err); ok {
		return failure.error
	}
	return err
}

func (t *target) connectToFolder(ctx context.Context, config *pgconn.Config) (conn *pgconn.PgConn, err error) {
	data := cmp.Or(t.data, defaultData)
	// The process that has the folder may be starting or stopping.
	for deadline := time.Now().Add(connectTimeout); ; time.Sleep(20 * time.Millisecond) {
		if err = t.openFolder(ctx, data); err != nil && !errors.Is(err, datadir.ErrInUse) {
			return nil, err
		}
		address, missing := server.FindAddress(data)
		if missing == nil {
			conn, err = connectTo(ctx, config, address)
		}
		if _, refused := errors.AsType[*pgconn.PgError](err); conn != nil || refused || t.embedded != nil || time.Now().After(deadline) {
			return conn, rootCause(cmp.Or(err, missing))
		}
	}
}

func (t *target) openFolder(ctx context.Context, data string) (err error) {
	settings := server.Embedded(data)
	settings.Memory, settings.Password = t.memory, os.Getenv(passwordVariable)
	settings.Schedules = *cmp.Or(t.schedules, new(workflow.Nothing))
	_, missing := os.Stat(data)
	t.embedded, err = server.Start(ctx, settings)
	if err == nil {
		limitHeap(t.memory)
	}
	switch {
	case err == nil && missing != nil:
		// It may be a slip of the path, or of the working folder.
		fmt.Fprintf(os.Stderr, "Made a new, empty warehouse in %s\n", data)
	case errors.Is(err, datadir.ErrInUse) && datadir.IsWorkers(data):
		return fmt.Errorf("%s is a worker's folder: give a master's, or --server", data)
	}
	return err
}

func connectTo(ctx context.Context, config *pgconn.Config, address server.Address) (*pgconn.PgConn, error) {
	config.User, config.Password = address.Login, address.Password
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address.PG)
		if err != nil {
			return nil, dialError{err}
		}
		return conn, nil
	}
	if host, _, _ := net.SplitHostPort(address.PG); !net.ParseIP(host).IsLoopback() {
		// The server is on this host, and SCRAM proves that it is the one that wrote the address.
		config.TLSConfig = &tls.Config{InsecureSkipVerify: true}
	}
	return pgconn.ConnectConfig(ctx, config)
}

func (t *target) close() error {
	if t.embedded == nil {
		return nil
	}
	return t.embedded.Close()
}
