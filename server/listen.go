package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"skep/console"
	"skep/dfs"
	"skep/dfs/webhdfs"
	"skep/internal/audit"
	"skep/internal/auth"
	"skep/server/toolcall"
	"skep/transfer/backup"
	"skep/wire"
	"skep/workflow/rest"
)

// A request for TunnelPath that asks to upgrade to TunnelProtocol becomes a PostgreSQL connection, with its own login.
// Client commands thereby need only the HTTP address.
const (
	TunnelPath     = "/sql"
	TunnelProtocol = "postgres"
)

func (s *Server) bind(ctx context.Context, flag, address string) (net.Listener, *tls.Config, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("%w (choose another address with %s)", err, flag)
	}
	s.onClose(func() { listener.Close() })
	if listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return listener, nil, nil
	}
	s.TLS = true
	security, err := loadCertificate(s.dir.Path(certificateFile), s.dir.Path(keyFile))
	return listener, security, err
}

func (s *Server) listen(ctx context.Context) error {
	listener, security, err := s.bind(ctx, "--pg", s.config.PG)
	if err != nil {
		return err
	}
	s.PG = listener.Addr()
	postgres := wire.NewServer(wire.Config{
		Engine: s.engine, Users: s.users, Audit: s.audit, TLS: security, MaxConnections: s.config.MaxConnections, Logger: s.config.Logger,
	})
	s.onClose(postgres.Close)
	files, tools, pages := s.node.Handler(s.authenticate), s.toolHandler(), s.consoleHandler()
	if err := s.serveHTTP(ctx, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.URL.Path == TunnelPath {
			tunnel(postgres, w, r)
		} else if r.Method == http.MethodPost && r.URL.Path == backup.Path {
			backup.Handler{FS: s.node.FS, Cluster: s.dir.ClusterID(), Authenticate: s.authenticate}.ServeHTTP(w, r)
		} else if strings.HasPrefix(r.URL.Path, rest.Prefix) {
			s.oozieHandler().ServeHTTP(w, r)
		} else if strings.HasPrefix(r.URL.Path, toolcall.Prefix) {
			tools.ServeHTTP(w, r)
		} else if console.Serves(r.URL.Path) {
			pages.ServeHTTP(w, r)
		} else {
			files.ServeHTTP(w, r)
		}
	}); err != nil {
		return err
	}
	if err := s.announce(); err != nil {
		return err
	}
	go postgres.Serve(listener)
	return nil
}

func (s *Server) listenAsWorker(ctx context.Context) error {
	return s.serveHTTP(ctx, s.node.Handler(nil).ServeHTTP)
}

func (s *Server) authenticate(request *http.Request) (dfs.Principal, error) {
	login, password, given := request.BasicAuth()
	if !given {
		return dfs.Principal{}, fmt.Errorf("%w: send a user and password with HTTP Basic authentication", webhdfs.ErrLogin)
	}
	return s.checkLogin(request, login, password)
}

func (s *Server) checkLogin(request *http.Request, login, password string) (dfs.Principal, error) {
	who, valid, err := s.users.Check(request.Context(), login, password)
	entry := audit.Entry{Event: audit.HTTPLogin, User: who.Name, Outcome: audit.OK, From: request.RemoteAddr}
	if !valid {
		entry.User, entry.Outcome = login, audit.Failed
	}
	s.audit.Record(entry)
	if err == nil && !valid {
		time.Sleep(auth.FailedLoginDelay)
		err = fmt.Errorf("%w: password authentication failed for user %q", webhdfs.ErrLogin, login)
	}
	return dfs.As(who), err
}

func (s *Server) serveHTTP(ctx context.Context, routes http.HandlerFunc) error {
	if s.config.HTTP == "" {
		return nil
	}
	listener, security, err := s.bind(ctx, "--http", s.config.HTTP)
	if err != nil {
		return err
	}
	if s.HTTP = listener.Addr(); security != nil {
		listener, s.httpCertificate = tls.NewListener(listener, security), security.Certificates[0].Certificate[0]
	}
	web := &http.Server{
		Handler: routes, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
	}
	s.onClose(func() { web.Close() })
	go func() {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.config.Logger.Error("the HTTP port has stopped", "error", err)
		}
	}()
	return nil
}

func tunnel(postgres *wire.Server, w http.ResponseWriter, r *http.Request) {
	if !strings.EqualFold(r.Header.Get("Upgrade"), TunnelProtocol) {
		w.Header().Set("Upgrade", TunnelProtocol)
		http.Error(w, "This address is for skep sql.", http.StatusUpgradeRequired)
		return
	}
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+TunnelProtocol+"\r\n\r\n"); err != nil {
		conn.Close()
		return
	}
	postgres.Adopt(conn)
}
