// Package engine runs statements. It owns sessions and their settings, transactions, DDL, and the way from a statement
// through a plan and a job to a commit. It leaves the protocol to wire, planning to planner and stored state to metastore.
package engine

import (
	"context"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"

	"skep/dfs"
	"skep/engine/storage"
	"skep/internal/audit"
	"skep/internal/journal"
	"skep/metastore"
	"skep/mrruntime"
	"skep/sql/sqlerr"
)

// Database is the name of the one PostgreSQL database.
const Database = "skep"

// Config is what an Engine runs on.
type Config struct {
	Journal *journal.Journal
	FS      *dfs.FS
	Cluster mrruntime.Cluster
	// WorkerMemory returns one worker's budget in bytes, for the planner.
	WorkerMemory func() int64
	// DataFolder is the server's own folder, which statements may not write to. It may be empty.
	DataFolder string
	Logger     *slog.Logger
	// Audit may be nil.
	Audit *audit.Log
	// Settings are what every session starts with.
	Settings map[string]string
}

// Engine is the SQL side of one master. It is safe for concurrent use.
type Engine struct {
	config    Config
	defaults  *settings
	store     *metastore.Store
	files     *storage.Store
	contents  contentsCache
	summaries summaryCache
	// scheduler may be nil.
	scheduler Scheduler
	// systemTables are those of the schema sys, by name.
	systemTables map[string]SystemTable

	mu       sync.Mutex
	sessions map[*Session]struct{}
}

// New starts an engine, and drops the temporary tables that this master's last run left behind.
func New(ctx context.Context, config Config) (*Engine, error) {
	node := config.Journal.Node()
	storage.ServeDisk(node)
	e := &Engine{config: config, store: metastore.New(config.Journal, config.FS), files: storage.NewStore(config.FS.Client(), node)}
	e.sessions, e.systemTables = map[*Session]struct{}{}, map[string]SystemTable{}
	e.AddSystemTables(e.listOfSystemTables())
	e.AddSystemTables(e.historyTables()...)
	e.AddSystemTables(catalogTables()...)
	var err error
	if e.defaults, err = initialSettings.withAll(config.Settings); err != nil {
		return nil, err
	}
	if err := e.dropTemporarySchemas(ctx, ""); err != nil {
		// The DFS may be in safe mode, which must not keep the server from starting.
		config.Logger.Warn("cannot drop old temporary tables", "error", err)
	}
	return e, ctx.Err()
}

// dropTemporarySchemas drops the named temporary schema, or all the orphans.
func (e *Engine) dropTemporarySchemas(ctx context.Context, name string) error {
	txn, err := e.store.Begin(ctx)
	if err != nil {
		return err
	}
	defer txn.Rollback()
	schemas, err := txn.Schemas()
	for i := 0; i < len(schemas) && err == nil; i++ {
		if schema := schemas[i]; name == schema.Name || name == "" && e.isOrphan(schema) {
			err = dropSchemaIfExists(txn, schema.Name)
		}
	}
	if err != nil {
		return err
	}
	return txn.Commit(ctx)
}

// isOrphan reports, as this master starts, whether a temporary schema is its own or that of a master that has gone for good.
func (e *Engine) isOrphan(schema *metastore.Schema) bool {
	j := e.config.Journal
	return schema.Master != "" && !slices.ContainsFunc(j.Members(), func(other journal.Member) bool { return other.ID == schema.Master && other.ID != j.NodeID() })
}

// bug turns a recovered panic into an error. Some limits are raised by panics that carry their own.
func (e *Engine) bug(fault any) error {
	if limit, ok := fault.(*sqlerr.Error); ok {
		return limit
	}
	e.config.Logger.Error("a statement panicked", "panic", fault, "stack", string(debug.Stack()))
	return sqlerr.New(sqlerr.InternalError, "internal error: %v", fault).WithHint("This is a bug in Skep. The server's log has the details.")
}
