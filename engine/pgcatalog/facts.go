package pgcatalog

import (
	"context"
	_ "embed"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"skep/exec/files"
	"skep/internal/auth"
	"skep/internal/journal"
	"skep/metastore"
	"skep/planner/catalog"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/pgtypes"
	"skep/sql/types"
)

// Facts is what one statement's session can see. Each function is called only if the statement needs it.
type Facts struct {
	Principal auth.Principal
	SessionID uint32
	// SearchPath lists schemas by their stored names, the session's temporary one first.
	SearchPath []string
	Schemas    func() ([]*metastore.Schema, error)
	Tables     func() ([]*metastore.Table, error)
	// Size gives a table's bytes, and its rows or -1.
	Size func(*metastore.Table) (bytes, rows int64, err error)
	// Settings lists name, value and summary.
	Settings func() [][]string
	Sessions func() []Activity
	// Users holds the users and roles, and Object says who may use a table.
	Users  journal.Reader
	Object func(*metastore.Table) auth.Object

	// made holds the base tables that the statement has asked for.
	made map[string]*catalog.Table
}

// Activity is what a session is doing.
type Activity struct {
	ID                             uint32
	User, Application, State, Text string
	Connected, Started             time.Time
}

// PostgreSQL's own numbers.
const (
	catalogOID     = 11
	informationOID = 13207
	adminOID       = 10
)

type row = []types.Value

func noRows(context.Context, catalog.Equal) ([]row, error) { return nil, nil }

func text(s string) types.Value { return types.Value{Bytes: s} }

func optional(s string) types.Value { return types.Value{Bytes: s, Null: s == ""} }

func integer[N ~int | ~int32 | ~int64 | ~uint32](n N) types.Value { return types.Value{Int: int64(n)} }

// derivedOID numbers an object that has no number of its own, always in the same way.
func derivedOID(parts ...string) types.Value {
	const first = 1 << 14
	hash := fnv.New32a()
	hash.Write([]byte(strings.Join(parts, "\x00")))
	return integer(first + hash.Sum32()%(math.MaxInt32-first))
}

func roleOID(name string) types.Value {
	if name == auth.Administrator {
		return integer(adminOID)
	}
	return derivedOID("role", name)
}

var baseTables = map[string]struct {
	columns string
	rows    func(*Facts) ([]row, error)
}{
	"session":       {"id:int role:oid name:text admin:bool", (*Facts).session},
	"keywords":      {"word:text", keywords},
	"roles":         {"oid:oid name:text admin:bool login:bool", (*Facts).roles},
	"members":       {"role:oid member:oid direct:bool", (*Facts).members},
	"rights":        {"relation:oid role:oid privilege:text", (*Facts).rights},
	"grants":        {"relation:oid grantee:text privilege:text", (*Facts).grants},
	"column_grants": {"relation:oid number:int name:text grantee:text role:oid", (*Facts).columnGrants},
	"settings":      {"name:text setting:text summary:text", (*Facts).settings},
	"activity":      {"pid:int role:text application:text state:text query:text connected:timestamptz started:timestamptz", (*Facts).activity},
	"schemas":       {"oid:oid name:text owner:oid comment:text position:int temporary:bool acl:text[]", (*Facts).schemas},
	"relations": {"oid:oid namespace:oid schema:text name:text kind:text owner:oid owner_name:text comment:text columns:int " +
		"checks:int definition:text temporary:bool visible:bool acl:text[]", (*Facts).relations},
	"columns":     {"relation:oid number:int name:text type:oid modifier:int not_null:bool initial:text acl:text[]", (*Facts).columns},
	"notes":       {"relation:oid number:int initial:text comment:text", (*Facts).notes},
	"constraints": {"oid:oid relation:oid name:text kind:text columns:int2[] definition:text enforced:bool", (*Facts).constraints},
	"sizes":       {"relation:oid bytes:int8 row_count:int8", (*Facts).sizes},
	"types": {"oid:oid array_oid:oid element:oid size:int kind:text category:text name:text prefix:text spelling:text",
		func(*Facts) ([]row, error) { return typeRows(), nil }},
}

// Columns reads a list of name:type.
func Columns(list string) (columns []catalog.Column) {
	for column := range strings.FieldsSeq(list) {
		name, typeName, _ := strings.Cut(column, ":")
		columns = append(columns, catalog.Column{Column: files.Column{Name: name, Type: must(parser.Type(typeName, dialect.Postgres))}})
	}
	return columns
}

func (f *Facts) baseTable(name string) *catalog.Table {
	base, found := baseTables[name]
	if !found || f.made[name] != nil {
		return f.made[name]
	}
	table := &catalog.Table{Schema: baseSchema, Name: name, Dialect: dialect.Postgres, Columns: Columns(base.columns)}
	all := sync.OnceValues(func() ([]row, error) { return base.rows(f) })
	table.Rows = func(_ context.Context, equal catalog.Equal) ([]row, error) {
		if id, one := equal["relation"]; one {
			return base.rows(f.only(id))
		}
		return all()
	}
	if f.made == nil {
		f.made = map[string]*catalog.Table{}
	}
	f.made[name] = table
	return table
}

// only gives the facts of one table.
func (f *Facts) only(id types.Value) *Facts {
	narrowed := *f
	narrowed.Tables = func() ([]*metastore.Table, error) {
		tables, err := f.Tables()
		return slices.DeleteFunc(slices.Clone(tables), func(table *metastore.Table) bool { return int64(table.ID) != id.Int }), err
	}
	return &narrowed
}

func (f *Facts) session() ([]row, error) {
	return []row{{integer(f.SessionID), roleOID(f.Principal.Name), text(f.Principal.Name), types.BoolValue(f.Principal.Admin)}}, nil
}

func keywords(*Facts) (rows []row, _ error) {
	for _, word := range parser.ReservedWords() {
		rows = append(rows, row{text(word)})
	}
	return rows, nil
}

func (f *Facts) settings() (rows []row, _ error) {
	for _, setting := range f.Settings() {
		rows = append(rows, row{text(setting[0]), text(setting[1]), text(setting[2])})
	}
	return rows, nil
}

func (f *Facts) activity() (rows []row, _ error) {
	for _, a := range f.Sessions() {
		if f.Principal.Admin || a.User == f.Principal.Name {
			rows = append(rows, row{
				integer(a.ID), text(a.User), text(a.Application), text(a.State), text(a.Text),
				integer(a.Connected.UnixMicro()), integer(a.Started.UnixMicro()),
			})
		}
	}
	return rows, nil
}

func (f *Facts) schemas() ([]row, error) {
	schemas, err := f.Schemas()
	system := []*metastore.Schema{
		{ID: catalogOID, Name: Schema, Owner: auth.Administrator, Comment: "system catalog schema"},
		{ID: informationOID, Name: informationSchema, Owner: auth.Administrator},
	}
	var rows []row
	for _, schema := range slices.Concat(system, schemas) {
		position := slices.Index(f.SearchPath, schema.Name)
		rows = append(rows, row{
			integer(schema.ID), text(schema.Name), roleOID(schema.Owner), optional(schema.Comment),
			{Int: int64(max(position, 0)), Null: position < 0}, types.BoolValue(schema.Master != ""), schemaACL(schema),
		})
	}
	return rows, err
}

func (f *Facts) relations() (rows []row, _ error) {
	schemas, err := f.Schemas()
	if err != nil {
		return nil, err
	}
	tables, err := f.Tables()
	namespaces := map[string]metastore.ID{Schema: catalogOID, informationSchema: informationOID}
	inherited := map[string]auth.Grants{}
	for _, schema := range schemas {
		namespaces[schema.Name], inherited[schema.Name] = schema.ID, schema.Grants
	}
	// A name is visible in the first schema on the path that has it.
	firstHome := map[string]int{}
	for _, table := range tables {
		if position := slices.Index(f.SearchPath, table.Schema) + 1; position > 0 && (firstHome[table.Name] == 0 || position < firstHome[table.Name]) {
			firstHome[table.Name] = position
		}
	}
	for _, r := range relations() {
		rows = append(rows, row{
			integer(r.oid), integer(namespaces[r.schema]), text(r.schema), text(r.name), text(r.kind), integer(adminOID), text(auth.Administrator),
			types.NullValue, integer(len(r.columns)), integer(0), types.NullValue, types.BoolValue(false), types.BoolValue(r.schema == Schema),
			types.NullValue,
		})
	}
	for _, table := range tables {
		kind, definition, checks := "r", "", 0
		if table.View != nil {
			kind, definition = "v", table.View.SQL+";"
		}
		for _, constraint := range table.Constraints {
			if constraint.Enforced {
				checks++
			}
		}
		visible := firstHome[table.Name] > 0 && f.SearchPath[firstHome[table.Name]-1] == table.Schema
		rows = append(rows, row{
			integer(table.ID), integer(namespaces[table.Schema]), text(table.Schema), text(table.Name), text(kind), roleOID(table.Owner),
			text(table.Owner), optional(table.Comment), integer(len(table.Columns) + len(table.PartitionBy)), integer(checks),
			optional(definition), types.BoolValue(table.Shadows != ""), types.BoolValue(visible), tableACL(table, inherited[table.Schema]),
		})
	}
	return rows, err
}

func (f *Facts) columns() (rows []row, _ error) {
	tables, err := f.Tables()
	for _, table := range tables {
		for i, column := range table.AllColumns() {
			modifier := pgtypes.Modifier(column.Type)
			if table.View != nil && column.Type.Precision == types.MaxPrecision {
				// Such a column is computed, which PostgreSQL shows as a bare numeric.
				modifier = -1
			}
			rows = append(rows, row{
				integer(table.ID), integer(i + 1), text(column.Name), integer(pgtypes.Of(column.Type, false)), integer(modifier),
				types.BoolValue(column.NotNull), optional(column.Default), acl(table.Owner, table.ColumnGrants[column.ID], ""),
			})
		}
	}
	return rows, err
}

// notes lists only the columns that have a default or a comment, which are few.
func (f *Facts) notes() (rows []row, _ error) {
	tables, err := f.Tables()
	for _, table := range tables {
		for i, column := range table.AllColumns() {
			if column.Default != "" || column.Comment != "" {
				rows = append(rows, row{integer(table.ID), integer(i + 1), optional(column.Default), optional(column.Comment)})
			}
		}
	}
	return rows, err
}

func (f *Facts) constraints() (rows []row, _ error) {
	tables, err := f.Tables()
	for _, table := range tables {
		for _, constraint := range table.Constraints {
			var numbers types.Value
			var names []string
			for _, id := range constraint.Columns {
				columns := table.AllColumns()
				i := slices.IndexFunc(columns, func(column metastore.Column) bool { return column.ID == id })
				numbers.Items, names = append(numbers.Items, integer(i+1)), append(names, columns[i].Name)
			}
			definition := constraint.Kind + " (" + strings.Join(names, ", ") + ")"
			if constraint.Kind == "CHECK" {
				definition = "CHECK " + constraint.Text
			} else if constraint.Text != "" {
				definition += " REFERENCES " + constraint.Text
			}
			rows = append(rows, row{
				derivedOID(table.Schema, table.Name, constraint.Name), integer(table.ID), text(constraint.Name), text(constraint.Kind),
				numbers, text(definition), types.BoolValue(constraint.Enforced),
			})
		}
	}
	return rows, err
}

func (f *Facts) sizes() (rows []row, _ error) {
	tables, err := f.Tables()
	for i := 0; i < len(tables) && err == nil; i++ {
		var bytes, count int64
		bytes, count, err = f.Size(tables[i])
		rows = append(rows, row{integer(tables[i].ID), integer(bytes), integer(count)})
	}
	return rows, err
}

//go:embed types.txt
var typesText string

var typeRows = sync.OnceValue(func() (rows []row) {
	for _, words := range records(typesText) {
		oid, array, name, spelling := integer(number(words[0])), integer(number(words[1])), words[5], strings.Join(words[7:], " ")
		rows = append(rows, row{oid, array, integer(0), integer(number(words[2])), text(words[3]), text(words[4]), text(name), text(words[6]), text(spelling)})
		if array.Int != 0 {
			rows = append(rows, row{array, integer(0), oid, integer(-1), text(words[3]), text("A"), text("_" + name), text("array_"), text(spelling + "[]")})
		}
	}
	return rows
})
