package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"skep/internal/auth"
	"skep/internal/journal"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Scheduler carries out the statements about schedules.
type Scheduler interface {
	// Execute returns rows only for BACKFILL, with the columns of BackfillColumns.
	Execute(ScheduleCall, ast.ScheduleStatement) ([][]string, error)
	// ForgetUser names something of a user's that may still run. If there is nothing, it removes their history.
	ForgetUser(txn *journal.Txn, user string) (owned string, _ error)
}

// BackfillColumns name the text columns of what BACKFILL returns.
var BackfillColumns = []string{"step", "schedule", "nominal_time", "previous_state"}

// SetScheduler must be called before any session starts.
func (e *Engine) SetScheduler(scheduler Scheduler) { e.scheduler = scheduler }

// ScheduleCall is what a Scheduler has of the statement's session and transaction.
type ScheduleCall struct {
	User auth.Principal
	// Catalog is the transaction. The scheduler writes through its Carry.
	Catalog *metastore.Txn
	// Settings are those that a schedule keeps: the dialect, zone and search path, and what changes HiveQL's answers.
	Settings map[string]string
	Notice   func(string)

	x *execution
}

func (x *execution) runScheduleStatement(statement ast.ScheduleStatement) (*Result, error) {
	if x.engine.scheduler == nil {
		return nil, sqlerr.Unsupported(statement.Command() + " without a scheduler")
	}
	backfill, isBackfill := statement.(*ast.Backfill)
	if !isBackfill || !backfill.DryRun {
		if err := x.checkWritable(); err != nil {
			return nil, err
		}
	}
	call := ScheduleCall{User: x.user, Catalog: x.store, Settings: x.lastingSettings(), Notice: x.notice, x: x}
	rows, err := x.engine.scheduler.Execute(call, statement)
	if isBackfill {
		return textRows(statement.Command(), BackfillColumns, rows), err
	}
	return done(statement.Command()), err
}

func (x *execution) lastingSettings() map[string]string {
	kept := maps.Collect(x.settings.each)
	maps.DeleteFunc(kept, func(key, _ string) bool {
		return settingsByKey[key] == nil || key != "max_recursion_rows" && !strings.HasPrefix(key, "hive.") && !strings.HasPrefix(key, "mapred")
	})
	var path []string
	for _, schema := range x.settings.searchPath {
		path = append(path, quoteForPostgres(x.canonicalSchema(schema)))
	}
	kept["dialect"], kept["search_path"] = x.settings.given("dialect"), strings.Join(path, ", ")
	kept["timezone"], _ = x.settings.lookup("timezone")
	return kept
}

// refuseOwnerOfSchedules keeps a later user of the same name from inheriting them.
func (e *Engine) refuseOwnerOfSchedules(txn *journal.Txn, user string) error {
	if e.scheduler == nil {
		return nil
	}
	owned, err := e.scheduler.ForgetUser(txn, user)
	if owned != "" {
		return sqlerr.New(sqlerr.DependentObjectsExist, "role %q owns %s", user, owned).WithHint("Drop or kill it, or give it to another with EXECUTED AS.")
	}
	return err
}

// RunAndRecord runs a script as one transaction, whose commit also holds what record writes. record may be called more
// than once, and the script has no effect if it fails.
func (s *Session) RunAndRecord(ctx context.Context, text string, consume func(*Result) error, record func(*journal.Txn) error) (err error) {
	defer s.rollback()
	s.ensureTransaction()
	for script := parser.NewScript(text); script.More(); {
		parsed, _, err := s.parseNext(script)
		if err != nil {
			return err
		}
		if parsed.Statement == nil {
			continue
		}
		if err := checkInOneTransaction(parsed.Statement); err != nil {
			return err
		}
		result, err := s.execute(ctx, parsed, Arguments{}, false)
		if err == nil {
			err = consume(result)
		}
		if err != nil {
			return err
		}
	}
	store, err := s.snapshot(ctx)
	if err == nil {
		err = store.Carry("the run", record)
	}
	if err != nil {
		return err
	}
	return s.commit(ctx)
}

func checkInOneTransaction(statement ast.Statement) error {
	if _, controls := statement.(*ast.Transaction); controls {
		return sqlerr.New(sqlerr.ActiveTransaction, "a scheduled script cannot begin or end transactions").WithHint("Leave out BEGIN and COMMIT.")
	}
	return nil
}

// PartitionedTable finds a table that the user may know of, and checks that it is partitioned by the columns.
func (c ScheduleCall) PartitionedTable(name ast.ObjectName, columns []string) (TableName, error) {
	table, err := c.x.baseTable(name, auth.See)
	if err != nil {
		return TableName{}, err
	}
	for _, column := range columns {
		if columnIndex(table.PartitionBy, column) < 0 {
			return TableName{}, notPartitionedBy(table, column)
		}
	}
	return TableName{table.Schema, table.Name}, nil
}

func notPartitionedBy(table *metastore.Table, column string) error {
	return sqlerr.New(sqlerr.UndefinedColumn, "%q is not a partition column of %q", column, table.Name)
}

// HasPartition reports whether a table exists and has a partition with the given values of some of its columns.
func HasPartition(state journal.Reader, who auth.Principal, name TableName, values map[string]string) (bool, error) {
	if name.Schema == hiveDefaultSchema {
		name.Schema = metastore.DefaultSchema
	}
	schema, table, err := metastore.FindTable(state, name.Schema, name.Name)
	if table == nil {
		return false, err
	}
	object := auth.Object{Name: "table " + table.Name, Owner: table.Owner, Grants: table.Grants, Inherited: schema.Grants}
	if err := auth.Authorize(who, auth.See, object); err != nil && !readsSomeColumn(who, table) {
		return false, err
	}
	parts := make([]string, len(table.PartitionBy))
	for _, column := range slices.Sorted(maps.Keys(values)) {
		i := columnIndex(table.PartitionBy, column)
		if i < 0 {
			return false, notPartitionedBy(table, column)
		}
		value, err := parsePartitionText(table.PartitionBy[i].Type, values[column])
		if err != nil {
			return false, err
		}
		parts[i] = newPartition(&metastore.Table{PartitionBy: table.PartitionBy[i : i+1]}, []types.Value{value}).Name
	}
	leading := parts[:slices.Index(append(parts, ""), "")]
	for partition := range metastore.PartitionNames(state, table, strings.Join(leading, "/")) {
		if slices.EqualFunc(parts, strings.Split(partition, "/"), func(wanted, found string) bool { return wanted == "" || wanted == found }) {
			return true, nil
		}
	}
	return false, nil
}
