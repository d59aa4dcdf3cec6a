package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// purgeProperty makes DROP delete an external table's files.
const purgeProperty = "external.table.purge"

func ownsExternalData(table *metastore.Table) bool { return isTrue(table.Properties[purgeProperty]) }

func (x *execution) createTable(ctx context.Context, create *ast.CreateTable) (*Result, error) {
	if create.Query != nil {
		return x.write(ctx, create)
	}
	table, err := x.declareTable(create)
	if table == nil || err != nil {
		return done("CREATE TABLE"), err
	}
	if err := x.declareColumns(table, create, create.Columns, create.PartitionBy); err != nil {
		return nil, err
	}
	return done("CREATE TABLE"), x.addTable(ctx, table)
}

// newRelation starts a table or a view, and returns the one that has its name, if any.
func (x *execution) newRelation(name ast.ObjectName, temporary bool) (table, present *metastore.Table, home *metastore.Schema, err error) {
	schemaName, last, err := splitName(name.Parts)
	if err == nil {
		err = checkName(last)
	}
	switch {
	case err != nil:
	case schemaName == "" || schemaName == temporarySchema:
		temporary = temporary || schemaName != ""
		home, err = x.currentSchema()
	default:
		home, err = x.schemaNamed(schemaName)
	}
	if err != nil {
		return nil, nil, nil, sqlerr.From(err).At(name.Offset())
	}
	table = &metastore.Table{
		ID: x.store.NewID(), Name: last, Owner: x.client.Principal.Name, Created: time.Now().Unix(), Dialect: x.settings.dialect.Name,
	}
	if temporary || home.Master != "" {
		table.Shadows = home.Name
		home, err = x.ownTemporarySchema()
	} else if err = x.authorizeSchema(auth.Create, home); err == nil {
		err = x.grantDefaults(table, home)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	table.Schema = home.Name
	present, err = x.store.Table(home.Name, last)
	return table, present, home, err
}

// refuseDuplicate is the error, or with IF NOT EXISTS the notice, for a name that is taken.
func (x *execution) refuseDuplicate(name ast.ObjectName, ifNotExists bool) error {
	if ifNotExists {
		x.notice(fmt.Sprintf("relation %q already exists, skipping", name.Last()))
		return nil
	}
	return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", name.Last()).At(name.Offset())
}

// declareTable makes all of a definition but its columns. It returns nil if IF NOT EXISTS leaves nothing to do.
func (x *execution) declareTable(create *ast.CreateTable) (*metastore.Table, error) {
	table, present, home, err := x.newRelation(create.Name, create.Temporary)
	if err != nil {
		return nil, err
	}
	if present != nil {
		return nil, x.refuseDuplicate(create.Name, create.IfNotExists)
	}
	if create.Like != nil {
		if err := x.copyDefinition(table, *create.Like); err != nil {
			return nil, err
		}
	}
	if table.Storage, err = declareStorage(table.Storage, create.Storage); err != nil {
		return nil, err
	}
	if table.Storage.StoredAs == "" && create.Storage.RowFormat != nil {
		table.Storage.StoredAs = storedAsText
	}
	table.Properties = withProperties(table.Properties, create.Properties)
	table.Comment = cmp.Or(create.Comment, table.Properties["comment"])
	declaredExternal := create.External || isTrue(table.Properties["EXTERNAL"])
	delete(table.Properties, "comment")
	delete(table.Properties, "EXTERNAL")
	table.External = declaredExternal || create.Location != ""
	if table.External && (!declaredExternal || table.Shadows != "" && create.Location == "") {
		// As in Hive 4, a table with a LOCATION is what the folder holds, and DROP deletes that.
		table.Properties[purgeProperty] = "true"
	}
	table.Location = home.Location + "/" + folderName(table.Name)
	switch {
	case create.Location != "":
		table.Location, err = x.resolveFolder(create.Location)
	case !table.External:
		table.Location, err = x.managedFolder(table.Location)
	}
	if err != nil {
		return nil, err
	}
	return table, checkStorage(table, metastore.Partition{})
}

// resolveFolder is resolveLocation for a table's or a partition's folder, which the session must be able to read.
func (x *execution) resolveFolder(path string) (string, error) {
	location, err := x.resolveLocation(path, false)
	if err != nil {
		return "", err
	}
	if location == "/" || location == "file:///" {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "the root folder cannot be a LOCATION")
	}
	_, err = x.lister().Children(location)
	return location, err
}

func (x *execution) managedFolder(wanted string) (string, error) {
	folder, err := x.store.FreeFolder(wanted)
	if err == nil && folder != wanted {
		x.notice(fmt.Sprintf("%s is in use and is left alone; the table's files go to %s", wanted, folder))
	}
	return folder, err
}

func (x *execution) copyDefinition(table *metastore.Table, name ast.ObjectName) error {
	original, err := x.relation(name, auth.See)
	if err != nil {
		return err
	}
	model := original.Clone()
	table.Columns, table.PartitionBy, table.LastColumnID = model.Columns, model.PartitionBy, model.LastColumnID
	table.Storage, table.Buckets, table.Dialect = storageOf(model, metastore.Partition{}), model.Buckets, model.Dialect
	if model.View != nil {
		table.Storage = metastore.Storage{}
	}
	return nil
}

// storable gives the type in which a query's column is kept.
func storable(t types.Type) types.Type {
	if t.Kind == types.KindNull {
		return types.String
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = storable(t.Fields[i].Type)
	}
	return t
}

// withFoldedFields puts the names of struct fields in lower case, as Hive does in its default format and not in others.
func withFoldedFields(t types.Type) types.Type {
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i] = types.Field{Name: strings.ToLower(field.Name), Type: withFoldedFields(field.Type)}
	}
	return t
}

// newColumn numbers a column, and checks it against those that the table has.
func newColumn(table *metastore.Table, definition ast.ColumnDefinition) (metastore.Column, error) {
	err := checkName(definition.Name)
	switch {
	case columnIndex(table.Columns, definition.Name) >= 0 || columnIndex(table.PartitionBy, definition.Name) >= 0:
		err = sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", definition.Name)
	case definition.Type.Kind == types.KindNull && table.View == nil:
		err = sqlerr.New(sqlerr.InvalidTableDefinition, "column %q needs a type", definition.Name)
	case len(table.Columns)+len(table.PartitionBy) >= MaxColumns:
		err = sqlerr.New(sqlerr.TooManyColumns, "a table may have at most %d columns", MaxColumns)
	}
	if err != nil {
		return metastore.Column{}, sqlerr.From(err).At(definition.Offset())
	}
	table.LastColumnID++
	return metastore.Column{
		ID: table.LastColumnID, Name: definition.Name, Type: definition.Type, Comment: definition.Comment,
		NotNull: definition.NotNull, Default: definition.Default,
	}, nil
}

func addColumns(table *metastore.Table, list *[]metastore.Column, definitions []ast.ColumnDefinition) error {
	for _, definition := range definitions {
		column, err := newColumn(table, definition)
		if err != nil {
			return err
		}
		*list = append(*list, column)
	}
	return nil
}

func checkPartitionType(name string, t types.Type) error {
	if t.IsNested() || t.IsInterval() || t.Kind == types.KindBinary {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "the partition column %q cannot be of type %s", name, t)
	}
	return nil
}

func (x *execution) declareColumns(table *metastore.Table, create *ast.CreateTable, stored, partitionBy []ast.ColumnDefinition) error {
	if err := cmp.Or(addColumns(table, &table.Columns, stored), addColumns(table, &table.PartitionBy, partitionBy)); err != nil {
		return err
	}
	if len(table.Columns) == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "a table needs at least one column that is not a partition column")
	}
	for _, column := range table.PartitionBy {
		if err := checkPartitionType(column.Name, column.Type); err != nil {
			return err
		}
	}
	if format := table.Storage.StoredAs; format == storedAsText || format == "" && create.Query == nil {
		for i := range table.Columns {
			table.Columns[i].Type = withFoldedFields(table.Columns[i].Type)
		}
	}
	x.applyCSVTypes(table)
	for _, constraint := range create.Constraints {
		if err := x.addConstraint(table, constraint); err != nil {
			return err
		}
	}
	if create.Buckets == nil {
		return nil
	}
	return setBuckets(table, create.Buckets)
}

// applyCSVTypes follows Hive, whose OpenCSVSerde has only strings.
func (x *execution) applyCSVTypes(table *metastore.Table) {
	if className(table.Storage.SerDe) != csvSerDe {
		return
	}
	var changed []string
	for i, column := range table.Columns {
		if column.Type.Kind != types.KindString {
			table.Columns[i].Type, changed = types.String, append(changed, column.Name)
		}
	}
	if changed != nil {
		x.notice("OpenCSVSerde reads every column as STRING, also " + strings.Join(changed, ", "))
	}
}

func columnIDs(table *metastore.Table, names []string) ([]int32, error) {
	columns, ids := table.AllColumns(), make([]int32, len(names))
	for i, name := range names {
		index := columnIndex(columns, name)
		if index < 0 {
			return nil, undefinedColumn(table, name)
		}
		ids[i] = columns[index].ID
	}
	return ids, nil
}

func setBuckets(table *metastore.Table, declared *ast.Buckets) (err error) {
	buckets := &metastore.Buckets{Count: declared.Count}
	var sortedBy []string
	for _, column := range declared.SortedBy {
		sortedBy, buckets.Descending = append(sortedBy, column.Name), append(buckets.Descending, column.Descending)
	}
	if buckets.Columns, err = columnIDs(table, declared.Columns); err == nil {
		buckets.SortedBy, err = columnIDs(table, sortedBy)
	}
	table.Buckets = buckets
	return err
}

// addTable creates a table whose definition is complete.
func (x *execution) addTable(ctx context.Context, table *metastore.Table) error {
	if err := cmp.Or(x.requireRole(table.Owner), x.store.CreateTable(table)); err != nil {
		return err
	}
	if err := x.prepareFolder(table, table.Location); err != nil {
		return err
	}
	return x.checkExpressions(ctx, table)
}
