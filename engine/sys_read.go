package engine

import (
	"context"

	"skep/engine/pgcatalog"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// ReadSystemTable gives the rows of a table of sys that a query would see, but runs no job: it answers when every worker
// is busy or down, and adds nothing to the history. equal holds text that wanted rows have, and other rows may come too.
func (s *Session) ReadSystemTable(ctx context.Context, name string, equal map[string]string) (fields []types.Field, rows [][]types.Value, err error) {
	table, found := s.engine.systemTables[name]
	if !found {
		return nil, nil, sqlerr.New(sqlerr.UndefinedTable, "there is no table %s.%s", sysSchema, name)
	}
	hints := catalog.Equal{}
	for _, column := range pgcatalog.Columns(table.Columns) {
		fields = append(fields, types.Field{Name: column.Name, Type: column.Type})
		if text, given := equal[column.Name]; given && column.Type.IsText() {
			hints[column.Name] = types.Value{Bytes: text}
		}
	}
	err = s.guarded(ctx, s.deadline(), func(ctx context.Context) error {
		x := s.newExecution(parser.Parsed{}, Arguments{})
		if err := x.admit(&ast.Query{}); err != nil {
			return err
		}
		if err := x.openCatalog(ctx); err != nil {
			return err
		}
		rows, err = x.sysTable(name).Rows(ctx, hints)
		return err
	})
	if err != nil {
		s.Fail()
		return nil, nil, err
	}
	return fields, rows, s.Sync(ctx)
}

// Setting is what SHOW would give, even in a transaction that has failed.
func (s *Session) Setting(name string) string {
	value, _ := s.settings.lookup(name)
	return value
}
