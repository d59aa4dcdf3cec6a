package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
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

// connect opens a session with the given settings. The target must be closed, also after an error.
func (t *target) connect(ctx context.Context, settings map[string]string, onNotice func(*pgconn.Notice)) (*pgconn.PgConn, error) {
	config, err := pgconn.ParseConfig("host=127.0.0.1 sslmode=disable")
	if err != nil {
		return nil, err
	}
	config.Database, config.RuntimeParams, config.ConnectTimeout = engine.Database, settings, connectTimeout
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { onNotice(notice) }
	address := cmp.Or(t.url, os.Getenv("SKEP_SERVER"))
	if t.data != "" || address == "" {
		return t.connectToFolder(ctx, config)
	}
	config.User, config.Password = cmp.Or(os.Getenv("SKEP_USER"), auth.Administrator), os.Getenv(passwordVariable)
	if config.Password == "" {
		return nil, fmt.Errorf("set %s to log in to %s", passwordVariable, address)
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

type dialError struct{ error }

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

// serverURL never gives plain HTTP to another host. A server there takes only TLS, and would say so after the password had gone.
func serverURL(address string) (*url.URL, error) {
	hasScheme := strings.Contains(address, "://")
	if !hasScheme {
		address = "http://" + address
	}
	location, err := url.Parse(address)
	if err != nil || location.Scheme != "http" && location.Scheme != "https" {
		return nil, errors.New("expected an address such as http://" + defaultHTTP)
	}
	if host := location.Hostname(); location.Scheme == "http" && !strings.EqualFold(host, "localhost") && !net.ParseIP(host).IsLoopback() {
		if hasScheme {
			return nil, fmt.Errorf("http:// would send the password to %s unencrypted: use https://, or localhost for this machine", host)
		}
		location.Scheme = "https"
	}
	return location, nil
}

func dialTunnel(ctx context.Context, address string) (net.Conn, error) {
	location, err := serverURL(address)
	if err != nil {
		return nil, dialError{err}
	}
	dial, host := new(net.Dialer).DialContext, net.JoinHostPort(location.Hostname(), cmp.Or(location.Port(), location.Scheme))
	if location.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
	}
	conn, err := dial(ctx, "tcp", host)
	if err != nil {
		return nil, dialError{err}
	}
	if err := upgrade(conn, location.JoinPath("/", server.TunnelPath)); err != nil {
		conn.Close()
		return nil, dialError{fmt.Errorf("it does not answer as Skep's HTTP port: %w", err)}
	}
	return conn, nil
}

func upgrade(conn net.Conn, location *url.URL) error {
	_ = conn.SetDeadline(time.Now().Add(connectTimeout))
	defer func() { _ = conn.SetDeadline(time.Time{}) }()
	location.Path = "/" + strings.TrimPrefix(location.Path, "/")
	request := &http.Request{Method: http.MethodGet, URL: location, Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {server.TunnelProtocol}}}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The server says nothing more until it is spoken to, so the buffer swallows nothing.
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return errors.New(response.Status)
	}
	return nil
}
