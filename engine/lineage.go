package engine

import (
	"cmp"
	"reflect"
	"slices"

	"skep/metastore"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

// TableName is the stored name of a table or a view.
type TableName struct{ Schema, Name string }

func (n TableName) String() string { return n.Schema + "." + n.Name }

// Lineage lists the lasting tables and views that some SQL names.
type Lineage struct {
	Reads, Writes []TableName
	// Appends are those of Writes to which it adds rows without first removing any, so that running it again doubles them.
	Appends []TableName
}

// Lineage checks the syntax of a script that would run with the given settings, and finds its tables. They need not exist yet.
func (c ScheduleCall) Lineage(text string, values map[string]string) (Lineage, error) {
	settings, err := c.x.engine.defaults.withAll(values)
	if err != nil {
		return Lineage{}, err
	}
	// SET and USE run in a session of the script's own, since they change what later statements mean.
	session := &Session{engine: c.x.engine, client: c.x.client, settings: settings, defaults: settings}
	session.ensureTransaction()
	x := &execution{Session: session}
	t := tracer{catalog: c.Catalog}
	for script := parser.NewScript(text); script.More(); {
		parsed, _, err := session.parseNext(script)
		switch statement := parsed.Statement.(type) {
		case nil:
		case *ast.Set:
			_, err = x.set(statement)
		case *ast.Use:
			_, err = x.set(&ast.Set{Name: "search_path", Value: quoteForPostgres(statement.Schema)})
		case ast.ScheduleStatement:
			err = sqlerr.Unsupported(statement.Command() + " in a scheduled query")
		default:
			t.searchPath = session.settings.searchPath
			t.statement(statement)
			err = cmp.Or(t.err, checkInOneTransaction(statement))
		}
		if err != nil {
			return Lineage{}, withoutPosition(err)
		}
	}
	return t.Lineage, nil
}

// ViewSources lists what a view's query names. It is empty for a table.
func ViewSources(catalog *metastore.Txn, name TableName) ([]TableName, error) {
	view, err := catalog.Table(name.Schema, name.Name)
	if view == nil || view.View == nil {
		return nil, err
	}
	query, err := parser.Query(view.View.SQL, dialect.Named(view.Dialect))
	if err != nil {
		return nil, err
	}
	t := tracer{catalog: catalog, searchPath: view.View.SearchPath}
	t.statement(query)
	return t.Reads, t.err
}

type tracer struct {
	Lineage
	catalog    *metastore.Txn
	searchPath []string
	temporary  []string
	// cleared lists the tables from which rows have been removed.
	cleared []TableName
	err     error
}

// resolve takes a table that does not exist to be in the schema where CREATE TABLE would put it.
func (t *tracer) resolve(parts []string) (found TableName, lasting bool) {
	schema, name, err := splitName(parts)
	if t.err = cmp.Or(t.err, err); slices.Contains(t.temporary, name) && schema == "" {
		return found, false
	}
	path := t.searchPath
	if schema != "" {
		path = []string{schema}
	}
	for _, candidate := range path {
		if candidate == hiveDefaultSchema {
			candidate = metastore.DefaultSchema
		}
		table, err := t.catalog.Table(candidate, name)
		if t.err = cmp.Or(t.err, err); table != nil {
			return TableName{candidate, name}, true
		}
		present, err := t.catalog.Schema(candidate)
		if t.err = cmp.Or(t.err, err); found.Name == "" && (present != nil || len(path) == 1) {
			found = TableName{candidate, name}
		}
	}
	return found, found.Name != ""
}

func (t *tracer) note(list *[]TableName, name ast.ObjectName) {
	if table, lasting := t.resolve(name.Parts); lasting && !slices.Contains(*list, table) {
		*list = append(*list, table)
	}
}

func (t *tracer) write(name ast.ObjectName, removes bool) {
	t.note(&t.Writes, name)
	if table, _ := t.resolve(name.Parts); removes {
		t.note(&t.cleared, name)
	} else if !slices.Contains(t.cleared, table) {
		t.note(&t.Appends, name)
	}
}

func (t *tracer) statement(statement ast.Statement) {
	var target *ast.Table
	switch s := statement.(type) {
	case *ast.Insert:
		for _, into := range s.Targets {
			if into.Directory == nil {
				t.write(into.Table, into.Overwrite || into.IfNotExists)
			}
		}
	case *ast.Load:
		t.write(s.Table, s.Overwrite)
	case *ast.Update:
		target = s.Table
		t.note(&t.Writes, target.ObjectName)
	case *ast.Merge:
		target = s.Table
		t.note(&t.Writes, target.ObjectName)
	case *ast.Delete:
		target = s.Table
		t.write(target.ObjectName, true)
	case *ast.Truncate:
		for _, name := range s.Tables {
			t.write(name, true)
		}
	case *ast.AlterTable:
		t.note(&t.Writes, s.Name)
		if _, drops := s.Actions[0].(*ast.DropPartitions); drops {
			t.note(&t.cleared, s.Name)
		}
	case *ast.Repair:
		t.note(&t.Writes, s.Table)
	case *ast.Drop:
		for i := 0; i < len(s.Names) && s.Kind == ast.TableObject; i++ {
			t.note(&t.cleared, s.Names[i])
		}
	case *ast.CreateView:
		t.create(s.Name, s.Temporary, true)
	case *ast.CreateTable:
		t.create(s.Name, s.Temporary, s.Query != nil)
	}
	t.findReads(reflect.ValueOf(statement), target, nil)
}

func (t *tracer) create(name ast.ObjectName, temporary, fills bool) {
	if temporary {
		t.temporary = append(t.temporary, name.Last())
	} else if fills {
		t.note(&t.Writes, name)
	}
}

// findReads walks by reflection, so that no kind of node can hide a subquery. common names the common tables in scope.
func (t *tracer) findReads(node reflect.Value, target *ast.Table, common []string) {
	switch node.Kind() {
	case reflect.Pointer, reflect.Interface:
		if node.IsNil() {
			return
		}
		if table, isTable := reflect.TypeAssert[*ast.Table](node); !isTable {
			t.findReads(node.Elem(), target, common)
		} else if table != target && (len(table.Parts) > 1 || !slices.Contains(common, table.Last())) {
			t.note(&t.Reads, table.ObjectName)
		}
	case reflect.Slice:
		for i := range node.Len() {
			t.findReads(node.Index(i), target, common)
		}
	case reflect.Struct:
		// A With is the first field that holds any table.
		for field, value := range node.Fields() {
			if !field.IsExported() {
				continue
			}
			if with, isWith := reflect.TypeAssert[*ast.With](value); isWith && with != nil {
				common = t.findReadsOfWith(with, slices.Clone(common))
			} else {
				t.findReads(value, target, common)
			}
		}
	}
}

func (t *tracer) findReadsOfWith(with *ast.With, common []string) []string {
	for _, table := range with.Tables {
		visible := common
		if common = append(common, table.Name); with.Recursive {
			visible = common
		}
		t.findReads(reflect.ValueOf(table.Query), nil, visible)
	}
	return common
}
