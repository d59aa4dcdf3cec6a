package bind

import (
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// earlier binds a table as it was. Its files never change, so a write does not come to depend on them.
func (b *Binder) earlier(reference *ast.Table) relation {
	table := b.lookUp(reference.ObjectName)
	if table.AsOf == nil {
		fail(reference, sqlerr.WrongObjectType, "%q has no earlier versions: only managed tables have", table.Name)
	}
	moment := catalog.Moment{ByTime: reference.AsOf.ByTime}
	moment.Value = b.Constant(reference.AsOf.Value, moment.Type())
	// A parameter has no value while only the columns are wanted.
	if !moment.Value.Null || b.Parameters != nil {
		var err error
		table, err = table.AsOf(moment)
		check(reference.AsOf.Value, err)
	}
	return b.scan(table, b.contents(reference, table))
}
