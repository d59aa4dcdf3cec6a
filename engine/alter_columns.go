package engine

import (
	"cmp"
	"fmt"
	"slices"

	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func findColumn(table *metastore.Table, name string) *metastore.Column {
	for _, columns := range [][]metastore.Column{table.Columns, table.PartitionBy} {
		if i := columnIndex(columns, name); i >= 0 {
			return &columns[i]
		}
	}
	return nil
}

func (x *execution) alterColumnList(table *metastore.Table, action *ast.AddColumns) error {
	definitions := action.Columns
	if action.IfNotExists {
		definitions = slices.DeleteFunc(slices.Clone(definitions), func(d ast.ColumnDefinition) bool { return findColumn(table, d.Name) != nil })
	}
	if slices.ContainsFunc(definitions, func(d ast.ColumnDefinition) bool { return d.Default != "" }) {
		if err := x.adoptDialect(table); err != nil {
			return err
		}
	}
	old := table.Columns
	if action.Replace {
		table.Columns = nil
	}
	if err := addColumns(table, &table.Columns, definitions); err != nil {
		return err
	}
	if x.applyCSVTypes(table); action.Replace {
		if err := x.inheritColumns(table, old); err != nil {
			return err
		}
	}
	return x.addConstraints(table, action.Constraints)
}

// inheritColumns gives replacing columns the data of the old ones: by name in a table declared as Parquet, and by
// position in any other, as in Hive.
func (x *execution) inheritColumns(table *metastore.Table, old []metastore.Column) error {
	if len(table.Columns) == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a table needs at least one column")
	}
	for position, before := range old {
		if table.Storage.StoredAs == storedAsParquet {
			position = columnIndex(table.Columns, before.Name)
		}
		kept := position >= 0 && position < len(table.Columns)
		if !kept || table.Columns[position].Name != before.Name {
			if err := refuseIfUsed(table, before, kept); err != nil {
				return err
			}
		}
		if kept {
			table.Columns[position].ID = before.ID
			if err := x.checkRetype(table, before, table.Columns[position].Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// refuseIfUsed keeps a column that a constraint or the buckets need. Only a check, which is text, minds a new name.
func refuseIfUsed(table *metastore.Table, column metastore.Column, onlyRenamed bool) error {
	for _, constraint := range table.Constraints {
		if slices.Contains(constraint.Columns, column.ID) && (!onlyRenamed || constraint.Kind == string(ast.Check)) {
			return sqlerr.New(sqlerr.DependentObjectsExist, "constraint %q uses column %q", constraint.Name, column.Name).
				WithHint("Drop the constraint first.")
		}
	}
	if b := table.Buckets; !onlyRenamed && b != nil && slices.Contains(slices.Concat(b.Columns, b.SortedBy), column.ID) {
		return sqlerr.New(sqlerr.DependentObjectsExist, "the table is clustered by column %q", column.Name).
			WithHint("ALTER TABLE ... NOT CLUSTERED first.")
	}
	return nil
}

// widens reports whether every value of one type has an exact counterpart in another.
func widens(from, to types.Type) bool {
	switch {
	case from.IsNested() || to.IsNested():
		if from.Kind != to.Kind || len(from.Fields) > len(to.Fields) {
			return false
		}
		return slices.EqualFunc(from.Fields, to.Fields[:len(from.Fields)], func(a, b types.Field) bool {
			return a.Name == b.Name && widens(a.Type, b.Type)
		})
	case from.Equal(to):
		return true
	case to.Kind == types.KindString:
		return from.Kind != types.KindBinary
	case to.IsText():
		return from.IsText() && from.Length > 0 && from.Length <= to.Length
	case to.Kind == types.KindDecimal && (from.IsInteger() || from.Kind == types.KindDecimal):
		exact := from.AsDecimal()
		return exact.Scale <= to.Scale && exact.Precision-exact.Scale <= to.Precision-to.Scale
	case to.IsInteger() || to.IsFloating():
		// Hive counts floats as wider than every integer.
		return from.IsNumeric() && from.Kind < to.Kind
	}
	return from.Kind == types.KindDate && to.Kind == types.KindTimestamp
}

// checkRetype refuses a new type that stored values might not fit. Text is read anew, whatever the type.
func (x *execution) checkRetype(table *metastore.Table, column metastore.Column, to types.Type) error {
	if column.Type.Equal(to) {
		return nil
	}
	narrows, err := x.anyFile(table, func(_ metastore.Partition, file metastore.File) bool {
		held := heldColumn(file, 0, column.ID)
		return held != nil && !widens(held.Type, to)
	})
	if narrows {
		return sqlerr.New(sqlerr.DatatypeMismatch, "column %q holds %s values, which %s might not keep exactly", column.Name, column.Type, to).
			WithHint("A column can be widened in place. For any other change, CREATE TABLE AS with a CAST.")
	}
	return err
}

func (x *execution) changeColumn(table *metastore.Table, change *ast.ChangeColumn) error {
	if change.Default != nil && *change.Default != "" {
		if err := x.adoptDialect(table); err != nil {
			return err
		}
	}
	column := findColumn(table, change.Column)
	if column == nil {
		return undefinedColumn(table, change.Column).At(change.Offset())
	}
	if err := x.renameColumn(table, column, cmp.Or(change.NewName, column.Name)); err != nil {
		return err
	}
	if change.Type != nil {
		err := x.checkRetype(table, *column, *change.Type)
		if columnIndex(table.PartitionBy, column.Name) >= 0 {
			err = checkPartitionType(column.Name, *change.Type)
		}
		if err != nil {
			return err
		}
		column.Type = *change.Type
	}
	column.Comment = *cmp.Or(change.Comment, &column.Comment)
	column.Default = *cmp.Or(change.Default, &column.Default)
	column.NotNull = *cmp.Or(change.NotNull, &column.NotNull)
	x.applyCSVTypes(table)
	if change.First || change.After != "" {
		if err := moveColumn(table, column.Name, change.After); err != nil {
			return err
		}
	}
	return x.addConstraints(table, change.Constraints)
}

func (x *execution) renameColumn(table *metastore.Table, column *metastore.Column, name string) error {
	switch {
	case name == column.Name:
		return nil
	case findColumn(table, name) != nil:
		return sqlerr.New(sqlerr.DuplicateColumn, "column %q of %q already exists", name, table.Name)
	case columnIndex(table.PartitionBy, column.Name) >= 0:
		return sqlerr.Unsupported("renaming a partition column")
	case table.External && storageOf(table, metastore.Partition{}).StoredAs != storedAsText:
		x.notify(sqlerr.New(sqlerr.Warning, "an external table's Parquet files are read by name: those without %q give NULL", name))
	}
	err := cmp.Or(checkName(name), refuseIfUsed(table, *column, true))
	column.Name = name
	return err
}

// moveColumn puts a stored column after another, or first.
func moveColumn(table *metastore.Table, name, after string) error {
	from := columnIndex(table.Columns, name)
	if from < 0 {
		return sqlerr.Unsupported("moving a partition column")
	}
	column := table.Columns[from]
	table.Columns = slices.Delete(table.Columns, from, from+1)
	to := columnIndex(table.Columns, after) + 1
	if to == 0 && after != "" {
		return undefinedColumn(table, after)
	}
	table.Columns = slices.Insert(table.Columns, to, column)
	return nil
}

func (x *execution) dropColumn(table *metastore.Table, drop *ast.DropColumn) error {
	i := columnIndex(table.Columns, drop.Column)
	switch {
	case columnIndex(table.PartitionBy, drop.Column) >= 0:
		return sqlerr.Unsupported("dropping a partition column")
	case i < 0 && drop.IfExists:
		x.notice(fmt.Sprintf("column %q does not exist, skipping", drop.Column))
		return nil
	case i < 0:
		return undefinedColumn(table, drop.Column)
	case len(table.Columns) == 1:
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a table needs at least one column")
	}
	text, err := x.anyFile(table, func(_ metastore.Partition, file metastore.File) bool { return file.Text })
	if text || table.External && storageOf(table, metastore.Partition{}).StoredAs == storedAsText {
		return sqlerr.Unsupported("dropping a column of text files, which are read by position").WithHint("Use CREATE TABLE AS, or REPLACE COLUMNS.")
	}
	err = cmp.Or(err, refuseIfUsed(table, table.Columns[i], false))
	table.Columns = slices.Delete(table.Columns, i, i+1)
	return err
}
