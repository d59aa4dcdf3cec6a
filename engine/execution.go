package engine

import (
	"context"
	"fmt"
	"time"

	"skep/dfs"
	"skep/engine/pgcatalog"
	"skep/exec/convert"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/metastore"
	"skep/mrruntime"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// execution is one attempt at one statement. It is also the planner's catalog.
type execution struct {
	*Session
	parsed    parser.Parsed
	arguments Arguments
	started   time.Time
	// acting is whose rights count: the user's, or within a view its owner's.
	acting auth.Principal
	// alone is set if the statement is the whole of its transaction.
	alone bool
	// irreversible is set once the statement has done something that a rollback does not undo.
	irreversible bool
	// store is set for every statement that looks at the catalog.
	store *metastore.Txn
	// firstListing is the journal as it was before the statement looked at S3.
	firstListing *journal.View

	// resolved holds the tables that the planner has been given, and definitions what they were made from.
	resolved    map[resolution]*catalog.Table
	definitions map[*catalog.Table]*metastore.Table
	// synthetic holds tables that exist for this statement only, under names that no user can write.
	synthetic    map[string]*catalog.Table
	catalogFacts *pgcatalog.Facts
	// onJob, if set, gets each job as it starts.
	onJob func(mrruntime.Job)
}

// resolution is a table as one user reads it.
type resolution struct {
	table metastore.ID
	user  string
}

func (s *Session) newExecution(parsed parser.Parsed, arguments Arguments) *execution {
	s.ensureTransaction()
	return &execution{Session: s, parsed: parsed, arguments: arguments, started: time.Now()}
}

func (s *Session) style() convert.Style {
	return convert.Style{Hive: s.settings.dialect.HiveOutput, Zone: s.settings.zone}
}

func (x *execution) fileUser() dfs.Principal { return dfs.As(x.acting) }

// admit refuses a user who has been dropped, and in a failed transaction all but the ways out.
func (x *execution) admit(statement ast.Statement) error {
	if control, ok := statement.(*ast.Transaction); statement == nil || ok &&
		(control.Action == ast.Commit || control.Action == ast.Rollback || control.Action == ast.RollbackToSavepoint) {
		return nil
	}
	user, err := auth.Lookup(x.engine.config.Journal.View(), x.client.Principal.Name)
	if err != nil {
		return sqlerr.New(sqlerr.InvalidAuthorization, "%v", err)
	}
	x.user, x.acting = user, user
	return x.CheckUsable()
}

func (x *execution) openCatalog(ctx context.Context) (err error) {
	x.store, err = x.snapshot(ctx)
	return err
}

func (x *execution) run(ctx context.Context, statement ast.Statement) (*Result, error) {
	if err := x.admit(statement); err != nil {
		return nil, err
	}
	flow, isFlow := statement.(*Flow)
	if isFlow {
		statement = flow.Statement
	}
	if result, err := x.runInSession(ctx, statement); result != nil || err != nil {
		return result, err
	}
	if err := x.openCatalog(ctx); err != nil {
		return nil, err
	}
	if isFlow {
		return x.runFlow(ctx, flow)
	}
	if result, err := x.runRead(ctx, statement); result != nil || err != nil {
		return result, err
	}
	if err := x.checkWritable(); err != nil {
		return nil, err
	}
	return x.runChange(ctx, statement)
}

func (x *execution) checkWritable() error {
	x.writer = &x.parsed
	x.store.Attribute(x.client.Principal.Name, operationOf(x.parsed.Statement))
	if x.txn.readOnly {
		return sqlerr.New(sqlerr.ReadOnlyTransaction, "cannot write in a read-only transaction")
	}
	return nil
}

// runInSession runs the statements that need no snapshot of their own, and returns nothing for others.
func (x *execution) runInSession(ctx context.Context, statement ast.Statement) (*Result, error) {
	switch statement := statement.(type) {
	case *ast.Set:
		return x.set(statement)
	case *ast.Transaction:
		return x.controlTransaction(ctx, statement)
	case *ast.Prepare:
		return x.prepare(ctx, statement)
	case *ast.Deallocate:
		return x.deallocate(statement.Name)
	case *ast.Discard:
		return x.discard(ctx, statement)
	case *ast.Fetch:
		return x.fetch(ctx, statement)
	case *ast.CloseCursor:
		return x.closeCursor(statement.Name)
	case *ast.NoEffect:
		x.notice(statement.Command + " does nothing: " + statement.Reason)
		return done(statement.Command), nil
	}
	return nil, nil
}

// runRead runs the statements that change nothing of their own accord, and returns nothing for others.
func (x *execution) runRead(ctx context.Context, statement ast.Statement) (*Result, error) {
	switch statement := statement.(type) {
	case *ast.Query:
		if c, arguments, columns := controlQuery(statement); arguments != nil {
			return x.runControl(ctx, c, arguments, columns)
		}
		return x.asBlocks(x.query(ctx, statement))
	case *ast.Explain:
		return x.explain(ctx, statement)
	case *ast.Show:
		return x.showObjects(ctx, statement)
	case *ast.ShowGrants:
		return x.showGrants(statement)
	case *ast.Describe:
		return x.describe(ctx, statement)
	case *ast.Use:
		return x.use(statement)
	case *ast.Execute:
		return x.executePrepared(ctx, statement)
	case *ast.DeclareCursor:
		return x.declareCursor(ctx, statement)
	case *ast.Copy:
		return x.copyRows(ctx, statement)
	case *ast.Analyze:
		return x.analyze(ctx, statement)
	case *ast.Assert:
		return x.assert(ctx, statement)
	case ast.ScheduleStatement:
		return x.runScheduleStatement(statement)
	}
	return nil, nil
}

func (x *execution) runChange(ctx context.Context, statement ast.Statement) (*Result, error) {
	switch statement := statement.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Merge:
		return x.write(ctx, statement)
	case *ast.Load:
		return done("LOAD"), x.load(ctx, statement)
	case *ast.Truncate:
		return done("TRUNCATE TABLE"), x.truncate(ctx, statement)
	case *ast.CreateTable:
		return x.createTable(ctx, statement)
	case *ast.CreateView:
		return done("CREATE VIEW"), x.createView(ctx, statement)
	case *ast.CreateSchema:
		return done("CREATE SCHEMA"), x.createSchema(statement)
	case *ast.AlterSchema:
		return done("ALTER SCHEMA"), x.alterSchema(statement)
	case *ast.CreateMacro:
		return done("CREATE MACRO"), x.createMacro(ctx, statement)
	case *ast.AlterTable:
		return done("ALTER " + string(statement.Kind)), x.alterTable(ctx, statement)
	case *ast.Drop:
		return done("DROP " + string(statement.Kind)), x.drop(statement)
	case *ast.DefineRole:
		return x.defineRole(statement)
	case *ast.DropRole:
		return done("DROP ROLE"), x.dropRoles(statement)
	case *ast.Grant:
		return x.grant(statement)
	case *ast.AlterDefaultPrivileges:
		return done("ALTER DEFAULT PRIVILEGES"), x.alterDefaultPrivileges(statement)
	case *ast.Comment:
		return done("COMMENT"), x.comment(statement)
	case *ast.Restore:
		return done("RESTORE"), x.restore(ctx, statement)
	case *ast.Undrop:
		return done("UNDROP"), x.undrop(statement)
	case *ast.Purge:
		return done("PURGE"), x.purge(statement.Table)
	case *ast.Repair:
		return done("MSCK"), x.repair(statement)
	}
	return nil, fmt.Errorf("no way to run a %T", statement)
}
