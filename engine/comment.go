package engine

import (
	"cmp"

	"skep/internal/auth"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (x *execution) comment(comment *ast.Comment) error {
	switch comment.Kind {
	case ast.MacroObject:
		return sqlerr.Unsupported("a comment on a macro")
	case ast.SchemaObject:
		schema, err := x.schemaNamed(comment.Name.Last())
		if err != nil {
			return err
		}
		schema.Comment = comment.Text
		return cmp.Or(x.authorizeSchema(auth.Define, schema), x.store.PutSchema(schema))
	}
	old, err := x.relation(comment.Name, auth.Define)
	if err != nil {
		return err
	}
	table := old.Clone()
	if comment.Kind != ast.ColumnObject {
		table.Comment = comment.Text
	} else if column := findColumn(table, comment.Column); column != nil {
		column.Comment = comment.Text
	} else {
		return undefinedColumn(table, comment.Column)
	}
	return x.store.AlterTable(old, table)
}
