package bind

import (
	"cmp"
	"slices"

	"skep/exec/files"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/planner/cost"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/types"
)

// defaultPartition is how Hive spells a NULL partition value.
const defaultPartition = "__HIVE_DEFAULT_PARTITION__"

func (b *Binder) lookUp(name ast.ObjectName) *catalog.Table {
	table, err := b.Catalog.Table(b.ctx, name.Parts, b.searchPath)
	check(name, err)
	return table
}

func (b *Binder) table(reference *ast.Table) relation {
	if reference.AsOf != nil {
		return b.earlier(reference)
	}
	for common := b.commons; common != nil && len(reference.Parts) == 1; common = common.next {
		if common.name == reference.Parts[0] {
			return common.read()
		}
	}
	table := b.lookUp(reference.ObjectName)
	var result relation
	switch {
	case table.View != nil:
		result = b.view(reference, table)
	case table.Rows != nil:
		result.node = &logical.Node{Op: logical.Values, List: func(wanted map[int]types.Value) ([][]types.Value, error) {
			equal := catalog.Equal{}
			for i, value := range wanted {
				equal[table.Columns[i].Name] = value
			}
			return table.Rows(b.ctx, equal)
		}}
		for _, column := range table.Columns {
			b.addColumn(&result, types.Field{Name: column.Name, Type: column.Type})
		}
	default:
		contents := b.contents(reference, table)
		b.scanned[[2]string{table.Schema, table.Name}] = contents
		return b.scan(table, contents)
	}
	for i := range result.columns {
		result.columns[i].schema, result.columns[i].table, result.columns[i].virtual = table.Schema, table.Name, table.Columns[i].Hidden
		result.columns[i].denied = table.Columns[i].Denied
	}
	return result
}

// FilesRead lists a table's files if a query in the statement reads it.
func (b *Binder) FilesRead(table *catalog.Table) []files.Ref {
	if contents := b.scanned[[2]string{table.Schema, table.Name}]; contents != nil {
		return filesOf(contents)
	}
	return nil
}

func filesOf(contents *catalog.Contents) (refs []files.Ref) {
	for _, partition := range contents.Partitions {
		for _, file := range partition.Files {
			refs = append(refs, file.Ref)
		}
	}
	return refs
}

func (b *Binder) contents(at placed, table *catalog.Table) *catalog.Contents {
	contents, err := table.Contents(b.ctx)
	check(at, err)
	return contents
}

func (b *Binder) scan(table *catalog.Table, contents *catalog.Contents) relation {
	stored := len(table.Columns) - table.PartitionColumns
	source := &logical.Table{Name: table.Name, Format: table.Format, Partitions: b.withMarkers(table.Columns[stored:], contents.Partitions)}
	for _, partition := range contents.Partitions {
		source.AllFiles += len(partition.Files)
	}
	result := relation{node: &logical.Node{Op: logical.Scan, Table: source}}
	known := contents.Stats
	if sampled := filesToSample(table, contents); len(sampled) > 0 {
		known = b.sampleFiles(source, table.Columns[:stored], sampled)
	}
	rows := cost.TableRows(source)
	// A file's name holds the values of partition columns, so reading it takes every column.
	var anyDenied error
	for i, column := range table.Columns {
		field, stats := plan.ScanColumn{Index: i, Type: column.Type}, types.ColumnStats{Nulls: -1}
		if i >= stored {
			field.Kind, field.Index, stats.Distinct = plan.PartitionColumn, i-stored, int64(len(contents.Partitions))
		} else if source.Stored = append(source.Stored, column.Column); known != nil {
			stats = known[i]
		}
		id := b.addField(result.node, column.Name, field)
		b.q.Columns[id].Stats, b.q.Columns[id].TableRows = stats, rows
		result.columns = append(result.columns, named{schema: table.Schema, table: table.Name, name: column.Name, expr: b.q.Ref(id), denied: column.Denied})
		anyDenied = cmp.Or(anyDenied, column.Denied)
	}
	const fileName = "input__file__name"
	id := b.addField(result.node, fileName, plan.ScanColumn{Kind: plan.FileName, Type: types.String})
	result.columns = append(result.columns, named{schema: table.Schema, table: table.Name, name: fileName, expr: b.q.Ref(id), virtual: true, denied: anyDenied})
	return result
}

func (b *Binder) addField(scan *logical.Node, name string, field plan.ScanColumn) plan.Column {
	id := b.q.NewColumn(name, field.Type)
	scan.Columns, scan.Fields = append(scan.Columns, id), append(scan.Fields, field)
	return id
}

// withMarkers shows NULL partition values as Hive does, in its dialect.
func (b *Binder) withMarkers(columns []catalog.Column, partitions []catalog.Partition) []catalog.Partition {
	copied := false
	for p := 0; b.Dialect.DefaultPartitionMarker && p < len(partitions); p++ {
		for c, value := range partitions[p].Values {
			if !value.Null || columns[c].Type.Kind != types.KindString {
				continue
			}
			if !copied {
				partitions, copied = slices.Clone(partitions), true
			}
			partitions[p].Values = slices.Clone(partitions[p].Values)
			partitions[p].Values[c] = types.Value{Bytes: defaultPartition}
		}
	}
	return partitions
}
