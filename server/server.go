// Package server wires the parts of Skep into a running process, and owns its configuration and listeners.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"

	"skep/dfs"
	"skep/engine"
	"skep/engine/storage"
	"skep/exec/column"
	"skep/exec/job"
	"skep/internal/auth"
	"skep/internal/datadir"
	"skep/internal/journal"
	"skep/internal/memory"
	"skep/mrruntime"
)

// Config describes a server.
type Config struct {
	// Data is the data folder, which is made if it is missing.
	Data string
	// PG and HTTP are addresses to listen on. Port 0 picks one, and an empty HTTP serves none.
	PG, HTTP string
	// Memory is the budget for queries and caches in bytes, or zero for DefaultMemory.
	Memory int64
	// MaxConnections is wire.DefaultMaxConnections if zero.
	MaxConnections int
	// Password becomes the administrator's at the first start. If it is empty, one is made and kept in the data folder.
	Password string
	Logger   *slog.Logger
}

// Server is a master and a worker in one process.
type Server struct {
	// PG and HTTP are where it listens. HTTP is nil if it does not.
	PG, HTTP net.Addr
	// TLS is set if clients on other hosts must use it.
	TLS bool

	config  Config
	dir     *datadir.Dir
	journal *journal.Journal
	fs      *dfs.FS
	cluster mrruntime.Cluster
	users   *auth.Users
	engine  *engine.Engine
	// closers run in reverse order.
	closers []func() error
}

// Start returns once the server accepts clients. It fails with datadir.ErrInUse if another process has the folder.
func Start(ctx context.Context, config Config) (*Server, error) {
	if config.Memory == 0 {
		config.Memory = DefaultMemory()
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{config: config}
	for _, step := range []func(context.Context) error{s.openFolder, s.openEmbedded, s.openEngine, s.ensureAdministrator, s.listen} {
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

func (s *Server) openFolder(context.Context) (err error) {
	if s.dir, err = datadir.Open(s.config.Data); err != nil {
		return err
	}
	s.closers = append(s.closers, s.dir.Close)
	return s.withdraw()
}

// openEmbedded starts the journal, the DFS and the runtime of a cluster of one.
func (s *Server) openEmbedded(ctx context.Context) (err error) {
	if s.journal, err = journal.Open(ctx, journal.Config{Dir: s.dir, Logger: s.config.Logger}); err != nil {
		return err
	}
	s.closers = append(s.closers, s.journal.Close)
	embedded, err := dfs.OpenEmbedded(ctx, s.journal, s.dir)
	if err != nil {
		return err
	}
	s.fs = embedded.FS
	s.onClose(embedded.Close)

	budget := memory.NewBudget(s.config.Memory)
	kind := job.NewKind(storage.NewStore(s.fs.Client(), s.journal.Node()), column.NewCache(budget))
	local, err := mrruntime.NewLocal(mrruntime.LocalConfig{
		Kinds: map[string]mrruntime.Kind{job.KindName: kind}, Budget: budget, Scratch: s.dir.Path("scratch"),
	})
	if err != nil {
		return err
	}
	s.cluster = local
	s.onClose(local.Close)
	return nil
}

func (s *Server) openEngine(ctx context.Context) (err error) {
	s.users = auth.NewUsers(s.journal)
	s.engine, err = engine.New(ctx, engine.Config{
		Journal: s.journal, FS: s.fs, Cluster: s.cluster, WorkerMemory: s.config.Memory, DataFolder: s.config.Data, Logger: s.config.Logger,
	})
	return err
}
