package app

import (
	"fmt"
	"slices"
	"strings"

	"skep/workflow/el"
)

const partitionScheme = "hcat://"

// Partition is what hcat://host/database/table/a=1;b=2 names. The host is ignored.
type Partition struct {
	Database, Table string
	Columns, Values []string
}

// ParsePartition returns nil for an address of another scheme.
func ParsePartition(uri string) (*Partition, error) {
	rest, isPartition := strings.CutPrefix(uri, partitionScheme)
	if !isPartition {
		return nil, nil
	}
	parts := append(strings.SplitN(rest, "/", 4), "")
	if len(parts) < 4 {
		return nil, fmt.Errorf("%s is not of the form hcat://HOST/DATABASE/TABLE/COLUMN=VALUE", uri)
	}
	p := &Partition{Database: strings.ToLower(parts[1]), Table: strings.ToLower(parts[2])}
	for _, term := range strings.FieldsFunc(parts[3], func(c rune) bool { return c == ';' }) {
		column, value, assigns := strings.Cut(term, "=")
		if !assigns {
			return nil, fmt.Errorf("%q in %s is not COLUMN=VALUE", term, uri)
		}
		p.Columns, p.Values = append(p.Columns, strings.ToLower(column)), append(p.Values, value)
	}
	return p, nil
}

// Spec writes the partition's terms, with quoted values that stay text in HiveQL and in Pig.
func (p *Partition) Spec(equals, separator string) string {
	var terms []string
	for i, column := range p.Columns {
		terms = append(terms, column+equals+"'"+strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(p.Values[i])+"'")
	}
	return strings.Join(terms, separator)
}

func partitionFunctions(data Data) map[string]el.Function {
	over := func(events map[string][]string, arity int, each func(*el.Args, *Partition) string, join func([]string) string) el.Function {
		return el.Function{Arity: arity, Call: func(a *el.Args) el.Value {
			var texts []string
			for _, uri := range eventOf(a, events) {
				p, err := ParsePartition(uri)
				if a.Fail(err); p == nil {
					a.Fail(fmt.Errorf("%s is not a partition", uri))
					return nil
				}
				texts = append(texts, each(a, p))
			}
			if texts == nil {
				return el.Null{}
			}
			return el.Text(join(texts))
		}}
	}
	first := func(texts []string) string { return texts[0] }
	database := func(_ *el.Args, p *Partition) string { return p.Database }
	table := func(_ *el.Args, p *Partition) string { return p.Table }
	value := func(a *el.Args, p *Partition) string {
		i := slices.Index(p.Columns, strings.ToLower(a.Text(1)))
		if i < 0 {
			a.Fail(fmt.Errorf("the dataset has no partition column %q", a.Text(1)))
			return ""
		}
		return p.Values[i]
	}
	filter := func(a *el.Args, p *Partition) string {
		if a.Text(1) == "pig" {
			return "(" + p.Spec("==", " AND ") + ")"
		}
		return "(" + p.Spec("=", " AND ") + ")"
	}
	assignments := func(_ *el.Args, p *Partition) string {
		return "'" + strings.ReplaceAll(p.Spec("=", ","), "'", "") + "'"
	}
	return map[string]el.Function{
		"coord:databaseIn": over(data.Inputs, 1, database, first), "coord:databaseOut": over(data.Outputs, 1, database, first),
		"coord:tableIn": over(data.Inputs, 1, table, first), "coord:tableOut": over(data.Outputs, 1, table, first),
		"coord:dataInPartitionMin": over(data.Inputs, 2, value, slices.Min), "coord:dataInPartitionMax": over(data.Inputs, 2, value, slices.Max),
		"coord:dataInPartitionFilter": over(data.Inputs, 2, filter, func(texts []string) string { return strings.Join(texts, " OR ") }),
		"coord:dataInPartitions":      over(data.Inputs, 2, func(_ *el.Args, p *Partition) string { return p.Spec("=", ",") }, first),
		"coord:dataOutPartitions":     over(data.Outputs, 1, assignments, first),
		"coord:dataOutPartitionValue": over(data.Outputs, 2, value, first),
	}
}
