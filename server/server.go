// Package server wires the parts of Skep into a running process, and owns its configuration and listeners.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"

	"skep/engine"
	"skep/exec/job"
	"skep/internal/audit"
	"skep/internal/auth"
	"skep/internal/datadir"
	"skep/internal/rpc"
	"skep/internal/tool"
	"skep/internal/vfs"
	"skep/server/config"
	"skep/server/node"
	"skep/workflow"
)

// Config describes a server.
type Config struct {
	*config.Config
	Role config.Role
	// Password becomes the administrator's at the first start. If it is empty, one is made and kept in the data folder.
	Password string
	Logger   *slog.Logger
	// Schedules is what the scheduler runs, and Clock, which may be nil, its time.
	Schedules workflow.Scope
	Clock     vfs.Clock
}

// Embedded describes a cluster of one that listens on any free loopback ports.
func Embedded(data string) Config {
	settings := config.Defaults()
	settings.Data, settings.PG, settings.HTTP = data, "127.0.0.1:0", "127.0.0.1:0"
	return Config{Config: settings, Role: config.Serve}
}

// Server is a master, a worker, or both in one process.
type Server struct {
	// PG and HTTP are where it listens, and are nil if it does not. RPC is empty if it does not.
	PG, HTTP net.Addr
	RPC      string
	// TLS is set if clients on other hosts must use it.
	TLS bool

	config    Config
	node      *node.Node
	dir       *datadir.Dir
	users     *auth.Users
	audit     *audit.Log
	engine    *engine.Engine
	tools     map[string]tool.Tool
	scheduler *workflow.Scheduler
	// httpCertificate is set if the HTTP port uses TLS.
	httpCertificate []byte
	// closers run in reverse order.
	closers []func() error
}

// Start returns once the server has joined its cluster and accepts clients. It fails with datadir.ErrInUse if another
// process has the folder.
func Start(ctx context.Context, settings Config) (*Server, error) {
	if settings.Logger == nil {
		settings.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{config: settings}
	steps := []func(context.Context) error{s.startNode, s.openEngine, s.openTools, s.ensureAdministrator, s.startUpkeep, s.startScheduler, s.listen}
	if !settings.Role.Is(config.Master) {
		steps = []func(context.Context) error{s.startNode, s.listenAsWorker}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	return s, nil
}

func (s *Server) onClose(stop func()) {
	s.closers = append(s.closers, func() error {
		stop()
		return nil
	})
}

// Close ends every connection and gives up the data folder.
func (s *Server) Close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	s.closers = nil
	return err
}

func (s *Server) startNode(ctx context.Context) (err error) {
	if s.node, err = node.Start(ctx, node.Options{Config: s.config.Config, Role: s.config.Role, Kinds: jobKinds, BriefKind: job.KindName, Logger: s.config.Logger}); err != nil {
		return err
	}
	s.dir, s.closers = s.node.Dir, append(s.closers, s.node.Close)
	if address := s.node.RPC.Address(); address != rpc.Local {
		s.RPC = string(address)
	}
	return s.withdraw()
}

func (s *Server) openEngine(ctx context.Context) (err error) {
	n := s.node
	if s.audit, err = audit.Open(s.dir.Path(audit.FileName), s.config.Logger); err != nil {
		return err
	}
	s.closers = append(s.closers, s.audit.Close)
	s.audit.Serve(n.RPC)
	s.users = auth.NewUsers(n.Journal)
	s.engine, err = engine.New(ctx, engine.Config{
		Journal: n.Journal, FS: n.FS, Cluster: n.Cluster, WorkerMemory: n.WorkerMemory, DataFolder: s.config.Data, Logger: s.config.Logger,
		Settings: s.config.Settings, Audit: s.audit,
	})
	return err
}
