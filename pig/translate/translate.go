// Package translate turns Pig Latin into the syntax trees that SQL's binder takes. It owns Pig's types and semantics:
// each alias becomes a common table, and all that follows is the planner's.
package translate

import (
	"cmp"
	"fmt"
	"slices"

	"skep/engine"
	"skep/pig/latin"
	"skep/sql/ast"
	"skep/sql/types"
)

// maxStatements bounds a script.
const maxStatements = 2000

// Step is one thing that a script does. Exactly one of Flow, Print, Remove and Setting is set.
type Step struct {
	Line int
	// Flow gives lines to print, or stores rows.
	Flow          *engine.Flow
	Print, Remove string
	// Setting is the name that SET gives Value to.
	Setting, Value string
}

// Columns finds the columns of a query over the warehouse's tables.
type Columns func(*ast.Query) ([]types.Field, error)

type translator struct {
	columnsOf   Columns
	line        int
	relations   map[string]*relation
	definitions map[string]*latin.Function
	allTexts    map[string]engine.Text
	names, work int
	sizes       map[ast.Expr]int
	// needs is what the query in the making has referred to.
	needs

	steps []Step
	// stores wait to run as one job, which reads what they share once.
	stores     []ast.InsertTarget
	storesNeed needs
	storesLine int
}

func (t *translator) fail(format string, args ...any) { latin.Fail(t.line, format, args...) }

// Script checks a whole script, and gives the steps that run it.
func Script(statements []*latin.Statement, columns Columns) (_ []Step, err error) {
	defer latin.Recover(&err)
	t := &translator{
		columnsOf: columns, relations: map[string]*relation{}, definitions: map[string]*latin.Function{},
		allTexts: map[string]engine.Text{}, sizes: map[ast.Expr]int{},
	}
	for i, s := range statements {
		if t.line = s.Line; i == maxStatements {
			t.fail("a script can have at most %d statements", maxStatements)
		}
		t.statement(s)
	}
	t.flush()
	return t.steps, nil
}

func (t *translator) statement(s *latin.Statement) {
	switch s.Verb {
	case "DEFINE":
		t.definitions[s.Alias] = s.Using
	case "SPLIT":
		t.split(s)
	case "SET":
		t.steps = append(t.steps, Step{Line: t.line, Setting: s.Alias, Value: s.Text})
	case "EXEC":
		t.flush()
	case "RMF":
		t.flush()
		t.steps = append(t.steps, Step{Line: t.line, Remove: s.Text})
	case "DESCRIBE":
		r := t.input(s.Inputs[0])
		description := fmt.Sprintf("%s: {%s}", s.Inputs[0].Alias, describe(r.fields))
		if isOpen(r.fields) {
			description = fmt.Sprintf("Schema for %s unknown.", s.Inputs[0].Alias)
		}
		t.steps = append(t.steps, Step{Line: t.line, Print: description})
	case "DUMP", "EXPLAIN":
		t.dump(t.input(s.Inputs[0]), s.Verb == "EXPLAIN")
	case "STORE":
		r := t.input(s.Inputs[0])
		t.needs = needs{}
		t.stores, t.storesLine = append(t.stores, t.store(r, s)), cmp.Or(t.storesLine, t.line)
		t.storesNeed = needs{append(t.storesNeed.tables, t.tables...), append(t.storesNeed.texts, t.texts...)}
	default:
		if loads(s) {
			// It may read what has just been stored.
			t.flush()
		}
		t.relations[s.Alias] = t.relation(s)
	}
}

func loads(s *latin.Statement) bool {
	return s != nil && (s.Verb == "LOAD" || slices.ContainsFunc(s.Inputs, func(in latin.Input) bool { return loads(in.Inline) }))
}

func (t *translator) dump(r *relation, explain bool) {
	t.flush()
	t.needs = needs{}
	query, flow := t.lines(r, "(", ",", ")"), &engine.Flow{}
	query.With, flow.Texts = t.gather(t.needs)
	if flow.Statement = query; explain {
		flow.Statement = &ast.Explain{Statement: query}
	}
	t.steps = append(t.steps, Step{Line: t.line, Flow: flow})
}

func (t *translator) flush() {
	if t.stores != nil {
		with, texts := t.gather(t.storesNeed)
		t.steps = append(t.steps, Step{Line: t.storesLine, Flow: &engine.Flow{Statement: &ast.Insert{With: with, Targets: t.stores}, Texts: texts}})
	}
	t.stores, t.storesNeed, t.storesLine = nil, needs{}, 0
}

// gather finds all that a statement needs, directly or not.
func (t *translator) gather(direct needs) (*ast.With, map[string]engine.Text) {
	texts, seen := map[string]engine.Text{}, map[*table]bool{}
	with := &ast.With{}
	var visit func(needs)
	visit = func(n needs) {
		for _, key := range n.texts {
			texts[key] = t.allTexts[key]
		}
		for _, needed := range n.tables {
			if !seen[needed] {
				seen[needed] = true
				visit(needed.needs)
				with.Tables = append(with.Tables, ast.CommonTable{Name: needed.name, Query: needed.query})
			}
		}
	}
	visit(direct)
	return with, texts
}
