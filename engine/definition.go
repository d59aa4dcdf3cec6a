package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/types"
)

// This file writes the HiveQL that SHOW CREATE gives.

func backticked(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func hiveString(text string) string {
	quoted := []byte{'\''}
	for _, c := range []byte(strings.ToValidUTF8(text, "")) {
		switch {
		case c == '\'' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c < ' ':
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	if len(text) == 1 && text[0] >= 0x80 {
		quoted = fmt.Appendf(quoted, `\%03o`, text[0])
	}
	return string(quoted) + "'"
}

func typeDefinition(t types.Type) string {
	if !t.IsNested() {
		return t.String()
	}
	parts := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		if parts[i] = typeDefinition(field.Type); plainName.MatchString(field.Name) {
			parts[i] = field.Name + ":" + parts[i]
		} else if t.Kind == types.KindStruct {
			parts[i] = backticked(field.Name) + ":" + parts[i]
		}
	}
	keyword, _, _ := strings.Cut(t.String(), "<")
	return keyword + "<" + strings.Join(parts, ",") + ">"
}

func columnDefinitions(columns []metastore.Column, typed bool) []string {
	definitions := make([]string, len(columns))
	for i, column := range columns {
		definitions[i] = backticked(column.Name)
		if typed {
			definitions[i] += " " + typeDefinition(column.Type)
		}
		if column.NotNull {
			definitions[i] += " NOT NULL"
		}
		if column.Default != "" {
			definitions[i] += " DEFAULT " + column.Default
		}
		if column.Comment != "" {
			definitions[i] += " COMMENT " + hiveString(column.Comment)
		}
	}
	return definitions
}

func namesOf(table *metastore.Table, ids []int32) []string {
	names := make([]string, len(ids))
	for _, column := range table.AllColumns() {
		for i, id := range ids {
			if id == column.ID {
				names[i] = column.Name
			}
		}
	}
	return names
}

func nameList(table *metastore.Table, ids []int32, descending []bool) string {
	names := namesOf(table, ids)
	for i := range names {
		if names[i] = backticked(names[i]); i < len(descending) && descending[i] {
			names[i] += " DESC"
		}
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func constraintDefinition(table *metastore.Table, constraint metastore.Constraint) string {
	definition := constraint.Kind + " " + nameList(table, constraint.Columns, nil)
	switch ast.ConstraintKind(constraint.Kind) {
	case ast.Check:
		definition = constraint.Kind + " " + constraint.Text
	case ast.ForeignKey:
		definition += " REFERENCES " + constraint.Text
	}
	if !constraint.Enforced {
		definition += " DISABLE NOVALIDATE"
	}
	return definition
}

// block gives a heading and its items in parentheses, one a line, or nothing if there are none.
func block(heading string, items []string) []string {
	if len(items) == 0 {
		return nil
	}
	lines := []string{heading + " ("}
	for _, item := range items[:len(items)-1] {
		lines = append(lines, "  "+item+",")
	}
	return append(lines, "  "+items[len(items)-1]+")")
}

func propertyBlock(heading string, properties map[string]string) []string {
	var items []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		items = append(items, hiveString(key)+"="+hiveString(properties[key]))
	}
	return block(heading, items)
}

func clause(keyword, text string) []string {
	if text == "" {
		return nil
	}
	return []string{keyword + " " + hiveString(text)}
}

func (x *execution) tableDefinition(table *metastore.Table) []string {
	heading, name := "CREATE ", backticked(x.shownSchema(cmp.Or(table.Shadows, table.Schema)))+"."+backticked(table.Name)
	if table.Shadows != "" {
		heading += "TEMPORARY "
	}
	if table.View != nil {
		return slices.Concat(block(heading+"VIEW "+name, columnDefinitions(table.Columns, false)), clause("COMMENT", table.Comment),
			propertyBlock("TBLPROPERTIES", table.Properties), strings.Split("AS "+table.View.SQL, "\n"))
	}
	location := ""
	if table.External {
		heading, location = heading+"EXTERNAL ", table.Location
	}
	items := columnDefinitions(table.Columns, true)
	for _, constraint := range table.Constraints {
		items = append(items, "CONSTRAINT "+backticked(constraint.Name)+" "+constraintDefinition(table, constraint))
	}
	return slices.Concat(block(heading+"TABLE "+name, items), clause("COMMENT", table.Comment),
		block("PARTITIONED BY", columnDefinitions(table.PartitionBy, true)), bucketDefinition(table), storageDefinition(table.Storage),
		clause("LOCATION", location), propertyBlock("TBLPROPERTIES", table.Properties))
}

func bucketDefinition(table *metastore.Table) []string {
	buckets := table.Buckets
	if buckets == nil {
		return nil
	}
	line := "CLUSTERED BY " + nameList(table, buckets.Columns, nil)
	if len(buckets.SortedBy) > 0 {
		line += " SORTED BY " + nameList(table, buckets.SortedBy, buckets.Descending)
	}
	return []string{fmt.Sprintf("%s INTO %d BUCKETS", line, buckets.Count)}
}

func storageDefinition(storage metastore.Storage) []string {
	if storage.SerDe == "" && len(storage.Properties) > 0 {
		storage.SerDe = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
	}
	lines := append(clause("ROW FORMAT SERDE", storage.SerDe), propertyBlock("WITH SERDEPROPERTIES", storage.Properties)...)
	if storage.StoredAs != "" {
		lines = append(lines, "STORED AS "+strings.ToUpper(storage.StoredAs))
	}
	return lines
}

func (x *execution) schemaDefinition(schema *metastore.Schema) []string {
	return slices.Concat([]string{"CREATE DATABASE " + backticked(x.shownSchema(schema.Name))}, clause("COMMENT", schema.Comment),
		clause("LOCATION", schema.Location), propertyBlock("WITH DBPROPERTIES", schema.Properties))
}
