// Package client is how the tools that move data speak SQL to Skep, in the postgres dialect.
package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/types"
)

// Conn is a connection.
type Conn struct{ *pgconn.PgConn }

// Exec runs statements, and counts the rows that the last one changed.
func (c Conn) Exec(ctx context.Context, sql string) (int64, error) {
	results, err := c.PgConn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return 0, err
	}
	return results[len(results)-1].CommandTag.RowsAffected(), nil
}

// Query returns a small result as text, with "" for NULL.
func (c Conn) Query(ctx context.Context, sql string) (rows [][]string, err error) {
	results, err := c.PgConn.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, err
	}
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Columns names a query's columns.
func (c Conn) Columns(ctx context.Context, sql string) (names []string, err error) {
	described, err := c.Prepare(ctx, "", sql, nil)
	if err != nil {
		return nil, err
	}
	for _, field := range described.Fields {
		names = append(names, field.Name)
	}
	return names, nil
}

// Transaction commits what run does, unless it fails.
func (c Conn) Transaction(ctx context.Context, run func() error) error {
	if _, err := c.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	err := run()
	if err == nil {
		_, err = c.Exec(ctx, "COMMIT")
	} else if !c.IsClosed() {
		_, undone := c.Exec(context.WithoutCancel(ctx), "ROLLBACK")
		err = errors.Join(err, undone)
	}
	return err
}

// TableExists also finds a view.
func (c Conn) TableExists(ctx context.Context, name Name) (bool, error) {
	show := "SHOW TABLES"
	if name.Schema != "" {
		show += " IN " + Quote(name.Schema)
	}
	rows, err := c.Query(ctx, show)
	return slices.ContainsFunc(rows, func(row []string) bool { return row[0] == name.Table }), err
}

// EnsureTable is CREATE TABLE IF NOT EXISTS without the notice.
func (c Conn) EnsureTable(ctx context.Context, name Name, definition string) error {
	exists, err := c.TableExists(ctx, name)
	if err == nil && !exists {
		_, err = c.Exec(ctx, "CREATE TABLE "+name.String()+" "+definition)
	}
	return err
}

// Name is a table's name. Schema is "" for the current one.
type Name struct{ Schema, Table string }

// ParseName reads table or schema.table, as SQL does.
func ParseName(text string) (Name, error) {
	if !strings.ContainsAny(text, "\"`") {
		text = `"` + strings.ReplaceAll(strings.ToLower(text), ".", `"."`) + `"` // so that a reserved word will do
	}
	parsed, err := parser.Expression(text, dialect.Postgres)
	name, ok := parsed.(*ast.Name)
	if err != nil || !ok || len(name.Parts) > 2 {
		return Name{}, fmt.Errorf("%s is not a table's name", text)
	}
	if len(name.Parts) == 1 {
		return Name{Table: name.Parts[0]}, nil
	}
	return Name{name.Parts[0], name.Parts[1]}, nil
}

// String spells the name in SQL.
func (n Name) String() string {
	if n.Schema == "" {
		return Quote(n.Table)
	}
	return Quote(n.Schema) + "." + Quote(n.Table)
}

// Quote spells a name in SQL.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Names spells a list of names in SQL.
func Names(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Quote(name)
	}
	return strings.Join(quoted, ", ")
}

// Literal spells text in SQL. It parts a $ from a {, which would be taken for a variable.
func Literal(text string) string {
	return "'" + strings.NewReplacer("'", "''", "${", "$' || '{").Replace(text) + "'"
}

// Type spells a type in the postgres dialect, in which FLOAT has eight bytes.
func Type(t types.Type) string {
	if t.Kind == types.KindFloat {
		return "real"
	}
	return t.String()
}
