package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"skep/exec/convert"
	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// defaultPartition is the folder's name for a value that is NULL or empty.
const defaultPartition = "__HIVE_DEFAULT_PARTITION__"

// escapeName makes text one part of a path, as Hive does.
func escapeName(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?[\\]^{\x7f", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// unescapeName leaves a percent sign that starts no escape as it is.
func unescapeName(name string) string {
	var text strings.Builder
	for i := 0; i < len(name); i++ {
		c := name[i]
		if c == '%' && i+2 < len(name) {
			if code, err := strconv.ParseUint(name[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		text.WriteByte(c)
	}
	return text.String()
}

// folderName is escapeName for a table or a schema. Without dots, no table can take the folder of a schema, or "..".
func folderName(name string) string { return strings.ReplaceAll(escapeName(name), ".", "%2E") }

func partitionText(t types.Type, value types.Value) string {
	switch {
	case value.Null:
		return defaultPartition
	case t.Layout() == types.LayoutBytes:
		return value.Bytes
	}
	text := convert.Style{Hive: true}.Format(t, value)
	if t.Kind == types.KindDecimal && t.Scale > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func parsePartitionText(t types.Type, text string) (types.Value, error) {
	if text == defaultPartition || text == "" {
		return types.NullValue, nil
	}
	return convert.Rules{Style: convert.Style{Hive: true}, KeepWhole: true}.Parse(text, t)
}

// newPartition names the partition that has the values, one for each partition column.
func newPartition(table *metastore.Table, values []types.Value) metastore.Partition {
	partition, parts := metastore.Partition{Values: slices.Clone(values)}, make([]string, len(values))
	for i, column := range table.PartitionBy {
		text := partitionText(column.Type, values[i])
		if text == "" || text == defaultPartition {
			partition.Values[i], text = types.NullValue, defaultPartition
		}
		parts[i] = escapeName(column.Name) + "=" + escapeName(text)
	}
	partition.Name = strings.Join(parts, "/")
	return partition
}

// partitionTest is one term of a spec, with its column and value worked out.
type partitionTest struct {
	column   int
	operator string
	value    types.Value
}

func (test partitionTest) passes(partition metastore.Partition) bool {
	value := partition.Values[test.column]
	order := value.Compare(test.value)
	switch test.operator {
	case "=":
		return order == 0
	case "<>":
		// As in SQL, a NULL is neither above, below nor different from a value; Hive's marker stands for IS NOT NULL.
		return order != 0 && !value.Null
	case "<":
		return order < 0 && !test.value.Null
	case "<=":
		return order <= 0 && !test.value.Null
	case ">":
		return order > 0 && !value.Null
	}
	return order >= 0 && !value.Null
}

// partitionTests evaluates a spec. Terms without a value are left out.
func (x *execution) partitionTests(ctx context.Context, table *metastore.Table, spec ast.PartitionSpec) ([]partitionTest, error) {
	if len(spec) > 0 && len(table.PartitionBy) == 0 {
		return nil, notPartitioned(table).At(spec[0].Offset())
	}
	var tests []partitionTest
	for _, term := range spec {
		test := partitionTest{column: columnIndex(table.PartitionBy, term.Column), operator: term.Operator, value: types.NullValue}
		if test.column < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "%q is not a partition column of %q", term.Column, table.Name).At(term.Offset()).
				WithHint("It is partitioned by %s.", strings.Join(columnNames(table.PartitionBy), ", "))
		}
		if term.Value == nil {
			continue
		}
		if literal, ok := term.Value.(*ast.Literal); !ok || literal.Text != defaultPartition {
			var err error
			if test.value, err = x.constant(ctx, term.Value, table.PartitionBy[test.column].Type); err != nil {
				return nil, sqlerr.From(err).At(term.Value.Offset())
			}
		}
		tests = append(tests, test)
	}
	return tests, nil
}

func notPartitioned(table *metastore.Table) *sqlerr.Error {
	return sqlerr.New(sqlerr.WrongObjectType, "%q is not partitioned", table.Name)
}

// wholeSpec reads a spec that gives each partition column one value.
func (x *execution) wholeSpec(ctx context.Context, table *metastore.Table, spec ast.PartitionSpec) (metastore.Partition, error) {
	tests, err := x.partitionTests(ctx, table, spec)
	if err != nil {
		return metastore.Partition{}, err
	}
	values, given := make([]types.Value, len(table.PartitionBy)), map[int]bool{}
	for _, test := range tests {
		values[test.column], given[test.column] = test.value, true
	}
	if len(tests) != len(values) || len(given) != len(values) {
		return metastore.Partition{}, sqlerr.New(sqlerr.SyntaxError, "PARTITION must give one value for each of %s",
			strings.Join(columnNames(table.PartitionBy), ", "))
	}
	return newPartition(table, values), nil
}

// matchingPartitions lists the partitions that a spec, which may be partial or nil, describes.
func (x *execution) matchingPartitions(ctx context.Context, table *metastore.Table, spec ast.PartitionSpec) ([]metastore.Partition, error) {
	tests, err := x.partitionTests(ctx, table, spec)
	if err != nil {
		return nil, err
	}
	partitions, err := x.store.Partitions(table)
	return slices.DeleteFunc(partitions, func(partition metastore.Partition) bool {
		return slices.ContainsFunc(tests, func(test partitionTest) bool { return !test.passes(partition) })
	}), err
}

// somePartitions is matchingPartitions where a spec must match.
func (x *execution) somePartitions(ctx context.Context, table *metastore.Table, spec ast.PartitionSpec) ([]metastore.Partition, error) {
	partitions, err := x.matchingPartitions(ctx, table, spec)
	if err == nil && len(partitions) == 0 && spec != nil {
		err = sqlerr.New(sqlerr.UndefinedObject, "%q has no such partition", table.Name).At(spec[0].Offset())
	}
	return partitions, err
}

// onePartition finds the partition that a whole spec names.
func (x *execution) onePartition(ctx context.Context, table *metastore.Table, spec ast.PartitionSpec) (metastore.Partition, error) {
	wanted, err := x.wholeSpec(ctx, table, spec)
	if err != nil {
		return wanted, err
	}
	present, err := x.store.Partition(table, wanted.Name)
	if err != nil {
		return wanted, err
	}
	if present == nil {
		return wanted, sqlerr.New(sqlerr.UndefinedObject, "%q has no partition %s", table.Name, wanted.Name)
	}
	return *present, nil
}
