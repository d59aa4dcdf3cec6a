package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"skep/internal/auth"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// description is the rows of DESCRIBE, each of three cells.
type description [][]string

func (d *description) add(cells ...string) { *d = append(*d, append(cells, "", "", "")[:3]) }

func (d *description) addSection(title string) {
	d.add()
	d.add("# " + title)
}

func (d *description) addColumns(columns []metastore.Column) {
	for _, column := range columns {
		d.add(column.Name, column.Type.String(), column.Comment)
	}
}

func (d *description) addProperties(title string, properties map[string]string) {
	d.add(title)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		d.add("", key, properties[key])
	}
}

func (d description) result() *Result {
	return textRows("DESCRIBE", []string{"col_name", "data_type", "comment"}, d)
}

func (x *execution) describe(ctx context.Context, describe *ast.Describe) (*Result, error) {
	switch describe.Kind {
	case ast.SchemaObject:
		return x.describeSchema(describe)
	case ast.MacroObject:
		return x.describeFunction(describe.Name.Last(), describe.Extended)
	}
	table, err := x.relation(describe.Name, auth.See)
	if err != nil {
		return nil, err
	}
	if describe.Column != nil {
		return describeColumn(table, describe.Column)
	}
	var partition metastore.Partition
	if describe.Partition != nil {
		if err := x.authorizePartitionNames(table); err != nil {
			return nil, err
		}
		if partition, err = x.onePartition(ctx, table, describe.Partition); err != nil {
			return nil, err
		}
	}
	var d description
	if d.addColumns(table.Columns); !describe.Extended {
		d.addColumns(table.PartitionBy)
	}
	if len(table.PartitionBy) > 0 {
		d.addSection("Partition Information")
		d.add("# col_name", "data_type", "comment")
		d.addColumns(table.PartitionBy)
	}
	if describe.Extended {
		err = x.addDetails(&d, table, partition)
	}
	return d.result(), err
}

// describeColumn follows a path through structs, arrays ($elem$) and maps ($key$, $value$).
func describeColumn(table *metastore.Table, path []string) (*Result, error) {
	found := findColumn(table, path[0])
	if found == nil {
		return nil, undefinedColumn(table, path[0])
	}
	column := *found
	for _, name := range path[1:] {
		i := slices.IndexFunc(column.Type.Fields, func(field types.Field) bool { return field.Name == name })
		switch kind := column.Type.Kind; {
		case kind == types.KindArray && name == "$elem$", kind == types.KindMap && name == "$key$":
			i = 0
		case kind == types.KindMap && name == "$value$":
			i = 1
		case i < 0:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "%s has no field %q", column.Type, name)
		}
		column = metastore.Column{Name: name, Type: column.Type.Fields[i].Type}
	}
	var d description
	if column.Type.Kind != types.KindStruct {
		d.addColumns([]metastore.Column{column})
		return d.result(), nil
	}
	for _, field := range column.Type.Fields {
		d.add(field.Name, field.Type.String())
	}
	return d.result(), nil
}

func tableType(table *metastore.Table) string {
	switch {
	case table.View != nil:
		return "VIRTUAL_VIEW"
	case table.External:
		return "EXTERNAL_TABLE"
	}
	return "MANAGED_TABLE"
}

func (x *execution) addDetails(d *description, table *metastore.Table, partition metastore.Partition) error {
	d.addSection("Detailed Table Information")
	d.add("Database:", x.shownSchema(cmp.Or(table.Shadows, table.Schema)))
	d.add("Owner:", table.Owner)
	d.add("CreateTime:", time.Unix(table.Created, 0).In(x.settings.zone).Format(time.UnixDate))
	d.add("Table Type:", tableType(table))
	properties := shownProperties(table)
	if table.View != nil {
		d.addProperties("Table Parameters:", properties)
		d.addSection("View Information")
		d.add("Original Query:", table.View.SQL)
		d.add("Dialect:", table.Dialect)
		return nil
	}
	d.add("Location:", table.Folder(partition))
	if err := x.measure(table, partition, properties); err != nil {
		return err
	}
	d.addProperties("Table Parameters:", properties)
	storage, format := storageOf(table, partition), "Parquet"
	if storage.StoredAs == storedAsText {
		format = "text"
	}
	d.addSection("Storage Information")
	d.add("Written As:", format)
	d.add("Declared As:", strings.ToUpper(storage.StoredAs))
	d.add("SerDe Library:", storage.SerDe)
	if table.Buckets != nil {
		d.add("Num Buckets:", strconv.Itoa(table.Buckets.Count))
		d.add("Bucket Columns:", "["+strings.Join(namesOf(table, table.Buckets.Columns), ", ")+"]")
		d.add("Sort Columns:", "["+strings.Join(namesOf(table, table.Buckets.SortedBy), ", ")+"]")
	}
	d.addProperties("Storage Desc Params:", storage.Properties)
	if len(table.Constraints) > 0 {
		d.addSection("Constraints")
	}
	for _, constraint := range table.Constraints {
		d.add(constraint.Name, constraintDefinition(table, constraint))
	}
	return nil
}

// measure adds the figures that Hive keeps among the properties, for the table or for one named partition.
func (x *execution) measure(table *metastore.Table, only metastore.Partition, properties map[string]string) error {
	contents, err := x.contentsOf(table)
	if err != nil {
		return err
	}
	var files, bytes, rows int64
	partitions, counted := map[string]bool{}, true
	for _, group := range contents.Partitions {
		name := newPartition(table, group.Values).Name
		if only.Name != "" && name != only.Name {
			continue
		}
		partitions[name] = true
		for _, file := range group.Files {
			files, bytes, rows, counted = files+1, bytes+file.Size, rows+file.Rows, counted && file.Rows >= 0
		}
	}
	properties["numFiles"], properties["totalSize"] = fmt.Sprint(files), fmt.Sprint(bytes)
	if counted {
		properties["numRows"] = fmt.Sprint(rows)
	}
	if len(table.PartitionBy) > 0 && only.Name == "" {
		properties["numPartitions"] = fmt.Sprint(len(partitions))
	}
	return nil
}

func (x *execution) describeSchema(describe *ast.Describe) (*Result, error) {
	schema, err := x.schemaNamed(describe.Name.Last())
	if err != nil {
		return nil, err
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(schema.Properties)) {
		pairs = append(pairs, key+"="+schema.Properties[key])
	}
	parameters := ""
	if describe.Extended && pairs != nil {
		parameters = "{" + strings.Join(pairs, ", ") + "}"
	}
	return textRows("DESCRIBE", []string{"db_name", "comment", "location", "owner_name", "owner_type", "parameters"},
		[][]string{{x.shownSchema(schema.Name), schema.Comment, schema.Location, schema.Owner, "USER", parameters}}), nil
}

func (x *execution) describeFunction(name string, extended bool) (*Result, error) {
	var lines []string
	if macro := x.userMacro(name); macro != nil {
		parameters := make([]string, len(macro.Parameters))
		for i, parameter := range macro.Parameters {
			parameters[i] = parameter.Name + " " + parameter.Type.String()
		}
		lines = append(lines, fmt.Sprintf("%s(%s) - A macro for %s", name, strings.Join(parameters, ", "), macro.SQL))
	}
	for _, entry := range x.manuals() {
		if !slices.Contains(entry.Names, strings.ToLower(name)) {
			continue
		}
		lines = append(lines, entry.Usage+" - "+entry.Summary)
		if extended && len(entry.Names) > 1 {
			lines = append(lines, "Synonyms: "+strings.Join(entry.Names, ", "))
		}
		if extended && entry.Example != "" {
			lines = append(lines, "Example:", "  > SELECT "+entry.Example+";", "  "+entry.Result)
		}
	}
	if lines == nil {
		return nil, sqlerr.New(sqlerr.UndefinedFunction, "function %q does not exist", name).WithHint("SHOW FUNCTIONS lists them.")
	}
	return textLines("DESCRIBE", "tab_name", lines), nil
}

// analyze only checks its names: statistics are gathered as files are written.
func (x *execution) analyze(ctx context.Context, analyze *ast.Analyze) (*Result, error) {
	if analyze.Table.Parts == nil {
		return done("ANALYZE"), nil
	}
	table, err := x.baseTable(analyze.Table, auth.See)
	if err == nil {
		_, err = x.partitionTests(ctx, table, analyze.Partition)
	}
	return done("ANALYZE"), err
}
