package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"skep/sql/ast"
	"skep/sql/parser"
	"skep/sql/sqlerr"
)

func (x *execution) set(statement *ast.Set) (*Result, error) {
	change := func(s *settings) (*settings, error) {
		switch {
		case statement.Name == "":
			return x.defaults, nil
		case statement.Reset:
			return s.reset(statement.Name, x.defaults)
		}
		return s.with(statement.Name, x.settingValue(statement))
	}
	current, err := change(x.settings)
	if err != nil {
		return nil, err
	}
	if !statement.Local {
		lasting, err := change(x.txn.lasting)
		if err != nil {
			return nil, err
		}
		x.txn.lasting = lasting
	}
	x.settings = current
	if statement.Reset {
		return done("RESET"), nil
	}
	return done("SET"), nil
}

// settingValue takes the quotes off a value of Skep's own settings. A variable keeps them, as in Hive.
func (x *execution) settingValue(statement *ast.Set) string {
	if strings.EqualFold(statement.Name, "TimeZone") && !x.settings.dialect.HiveOutput {
		return EastOfUTC(statement.Value)
	}
	if !statement.Raw || settingsByKey[settingKey(statement.Name)] == nil {
		return statement.Value
	}
	if e, err := parser.Expression(statement.Value, x.settings.dialect); err == nil {
		if literal, ok := e.(*ast.Literal); ok && literal.Kind == ast.StringLiteral {
			return literal.Text
		}
	}
	return statement.Value
}

func (s *Session) show(known *setting) string {
	if known.current != nil {
		return known.current(s)
	}
	value, _ := s.settings.lookup(known.name)
	return value
}

// allSettings lists name, value and summary, in the order of the names.
func (s *Session) allSettings() [][]string {
	var rows [][]string
	for _, key := range slices.Sorted(maps.Keys(settingsByKey)) {
		known := settingsByKey[key]
		rows = append(rows, []string{known.name, s.show(known), known.summary})
	}
	for key, value := range s.settings.each {
		if settingsByKey[key] == nil {
			rows = append(rows, []string{key, value, ""})
		}
	}
	return rows
}

func (s *Session) setting(name string) (spelling, value string, found bool) {
	if known := settingsByKey[settingKey(name)]; known != nil {
		return known.name, s.show(known), true
	}
	value, found = s.settings.lookup(name)
	return name, value, found
}

func (x *execution) showSetting(name string) (*Result, error) {
	if name == "" {
		return textRows("SHOW", []string{"name", "setting", "description"}, x.allSettings()), nil
	}
	spelling, value, found := x.setting(name)
	if !found {
		return nil, unknownSetting(name)
	}
	return textLines("SHOW", spelling, []string{value}), nil
}

// showAssignments answers Hive's SET without a value.
func (x *execution) showAssignments(name string) *Result {
	var lines []string
	if name == "" {
		for _, row := range x.allSettings() {
			lines = append(lines, row[0]+"="+row[1])
		}
	} else if _, value, found := x.setting(name); found {
		lines = []string{name + "=" + value}
	} else {
		lines = []string{name + " is undefined"}
	}
	return textLines("SHOW", "set", lines)
}

func (x *execution) use(statement *ast.Use) (*Result, error) {
	schema, err := x.schemaNamed(statement.Schema)
	if err != nil {
		return nil, err
	}
	return x.set(&ast.Set{Name: "search_path", Value: quoteForPostgres(schema.Name)})
}

func (x *execution) discard(ctx context.Context, statement *ast.Discard) (*Result, error) {
	if !statement.TemporaryOnly && x.txn.explicit {
		return nil, sqlerr.New(sqlerr.ActiveTransaction, "DISCARD ALL cannot run inside a transaction block")
	}
	if x.temporarySchema != "" {
		store, err := x.snapshot(ctx)
		if err != nil {
			return nil, err
		}
		if err := dropSchemaIfExists(store, x.temporarySchema); err != nil {
			return nil, err
		}
	}
	if statement.TemporaryOnly {
		return done("DISCARD TEMP"), nil
	}
	x.closeCursors(func(*Cursor) bool { return true })
	clear(x.prepared)
	clear(x.macros)
	x.settings, x.txn.lasting = x.defaults, x.defaults
	return done("DISCARD ALL"), nil
}
