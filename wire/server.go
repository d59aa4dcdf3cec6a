// Package wire speaks PostgreSQL's protocol, version 3: logins, the simple and extended query flows, and cancellation.
// It leaves what statements mean to engine.
package wire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"skep/engine"
	"skep/internal/audit"
	"skep/internal/auth"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// The limits on a client.
const (
	DefaultMaxConnections = 1000
	// MaxMessageBytes leaves room for a longest statement, so that a longer one gets an error and keeps its connection.
	MaxMessageBytes = 4 * parser.MaxStatementBytes
	MaxPortals      = 1000

	maxArrayElements     = 1_000_000
	maxLoginMessageBytes = 4096
	loginTimeout         = 30 * time.Second
)

// Config is what a Server needs.
type Config struct {
	Engine *engine.Engine
	Users  *auth.Users
	// Audit may be nil.
	Audit *audit.Log
	// TLS, if set, is offered to every client and demanded of those that are not on loopback.
	TLS *tls.Config
	// MaxConnections is DefaultMaxConnections if zero.
	MaxConnections int
	Logger         *slog.Logger
}

// Server serves clients' connections.
type Server struct {
	config  Config
	ctx     context.Context
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	mu          sync.Mutex
	connections map[uint32]*connection
	lastID      uint32
}

// NewServer makes a server that has no listener yet.
func NewServer(config Config) *Server {
	if config.MaxConnections == 0 {
		config.MaxConnections = DefaultMaxConnections
	}
	s := &Server{config: config, connections: map[uint32]*connection{}}
	s.ctx, s.stop = context.WithCancelCause(context.Background())
	return s
}

// Serve accepts connections until the listener is closed.
func (s *Server) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Most likely the process is out of file descriptors, which passes.
			s.config.Logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		s.Adopt(conn)
	}
}

// Adopt serves a connection in the background, and closes it.
func (s *Server) Adopt(conn net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Past the limit a client is still read, since it may be cancelling or should be told why it is refused.
	if s.ctx.Err() != nil || len(s.connections) >= 2*s.config.MaxConnections {
		conn.Close()
		return
	}
	for s.lastID = s.lastID%(1<<31-1) + 1; s.connections[s.lastID] != nil; {
		s.lastID++
	}
	c := newConnection(s, conn, s.lastID)
	c.surplus = len(s.connections) >= s.config.MaxConnections
	rand.Read(c.secret[:])
	s.connections[c.id] = c
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, c.id)
	})
}

// Close ends every connection, rolling back what it has not committed, and waits for them.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop(sqlerr.New(sqlerr.AdminShutdown, "terminating connection because the server is stopping"))
	s.mu.Unlock()
	s.running.Wait()
}

func (s *Server) cancel(id uint32, secret []byte) {
	s.mu.Lock()
	target := s.connections[id]
	s.mu.Unlock()
	if target != nil && subtle.ConstantTimeCompare(secret, target.secret[:]) == 1 {
		target.session.Load().Cancel()
	}
}
