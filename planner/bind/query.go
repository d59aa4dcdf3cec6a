package bind

import (
	"slices"
	"strconv"

	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/ast"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Query binds a query whose rows go to the client.
func (b *Binder) Query(query *ast.Query) {
	result := b.query(query, nil)
	if len(result.columns) > maxResultColumns {
		fail(query, sqlerr.TooManyColumns, "a result may have at most %d columns", maxResultColumns)
	}
	for _, column := range result.columns {
		b.Columns = append(b.Columns, types.Field{Name: column.name, Type: column.expr.Type})
	}
	b.q.Roots = append(b.q.Roots, logical.Root{Plan: result.node, Exprs: result.exprs(), Sink: plan.Sink{Client: true}})
}

// query binds a query. The columns of its result are any expressions over its plan.
func (b *Binder) query(query *ast.Query, outer *scope) relation {
	check(query, b.ctx.Err())
	defer b.with(query.With, outer)()
	if s, ok := query.Body.(*ast.Select); ok && s.Transform == nil {
		return b.limit(b.selectBlock(s, query, outer), query)
	}
	result := b.body(query.Body, outer)
	k := b.newBlock(result, outer, "the ORDER BY of a set operation")
	k.outputs = result.columns
	sorting := k.sorting(query, nil)
	k.flush()
	result.node = k.node
	return b.limit(b.sorted(result, sorting), query)
}

func (b *Binder) body(body ast.Body, outer *scope) relation {
	switch body := body.(type) {
	case *ast.Select:
		if body.Transform != nil {
			return b.transform(body, outer)
		}
		return b.selectBlock(body, &ast.Query{}, outer)
	case *ast.Query:
		return b.query(body, outer)
	case *ast.Values:
		return b.values(body, outer, nil)
	}
	return b.setOperation(body.(*ast.SetOperation), outer)
}

// commonTable is an entry of a WITH clause. Next is the one declared before it.
type commonTable struct {
	name string
	read func() relation
	next *commonTable
}

// with brings a WITH clause into sight, until the returned function is called.
func (b *Binder) with(with *ast.With, outer *scope) (leave func()) {
	before := b.commons
	if with != nil {
		for i, table := range with.Tables {
			if slices.ContainsFunc(with.Tables[:i], func(other ast.CommonTable) bool { return other.Name == table.Name }) {
				fail(table, sqlerr.DuplicateAlias, "WITH query name %q is given more than once", table.Name)
			}
			var result relation
			if union, ok := table.Query.Body.(*ast.SetOperation); ok && with.Recursive && union.Operator == ast.Union {
				result = b.recursive(table, union, outer)
			}
			if result.node == nil {
				result = b.query(table.Query, outer)
			}
			result = result.aliased(table, ast.Alias{Name: table.Name, Columns: table.Columns})
			b.commons = &commonTable{name: table.Name, read: b.share(table.Name, result), next: b.commons}
		}
	}
	return func() { b.commons = before }
}

func (b *Binder) checkWidths(at placed, first, other relation) {
	if len(first.columns) != len(other.columns) {
		fail(at, sqlerr.SyntaxError, "the queries of a set operation have %d and %d columns", len(first.columns), len(other.columns))
	}
}

// align converts the columns of some relations to common types.
func (b *Binder) align(at placed, relations []relation) ([]*logical.Node, [][]plan.Column) {
	rows := make([][]*plan.Expr, len(relations))
	for i, r := range relations {
		b.checkWidths(at, relations[0], r)
		rows[i] = r.exprs()
	}
	b.unifyColumns(at, rows)
	nodes, sources := make([]*logical.Node, len(relations)), make([][]plan.Column, len(relations))
	for i, r := range relations {
		nodes[i], sources[i] = b.q.Materialize(r.node, rows[i]...)
	}
	return nodes, sources
}

func (b *Binder) unifyColumns(at placed, rows [][]*plan.Expr) {
	column := make([]*plan.Expr, len(rows))
	for c := range rows[0] {
		for i, row := range rows {
			column[i] = row[c]
		}
		for i, e := range b.unify(at, column...) {
			rows[i][c] = e
		}
	}
}

func (b *Binder) setOperation(op *ast.SetOperation, outer *scope) relation {
	// A chain of like unions is one operation, so that a thousand branches cost a thousand and not its square.
	bodies, first := []ast.Body{op.Right}, op.Left
	for inner, ok := first.(*ast.SetOperation); ok && op.Operator == ast.Union && inner.Operator == ast.Union && (inner.All || !op.All); inner, ok = first.(*ast.SetOperation) {
		bodies, first = append(bodies, inner.Right), inner.Left
	}
	var relations []relation
	for _, body := range slices.Backward(append(bodies, first)) {
		relations = append(relations, b.body(body, outer))
	}
	nodes, sources := b.align(op, relations)
	if op.Operator == ast.Union {
		node := b.q.Union(nodes, sources)
		result := relations[0].over(node, b.q.Refs(node.Columns))
		if !op.All {
			result.node = node.Distinct(node.Columns)
		}
		return result
	}
	result := relations[0].over(nil, b.q.Refs(sources[0]))
	if op.All {
		// The nth copy of a row is matched with the nth copy on the other side.
		for i := range nodes {
			nodes[i] = b.q.NumberRows(nodes[i], sources[i], nil)
			sources[i] = slices.Concat(sources[i], nodes[i].Columns)
		}
	} else {
		nodes[0] = nodes[0].Distinct(sources[0])
	}
	kind := logical.Semi
	if op.Operator == ast.Except {
		kind = logical.Anti
	}
	result.node = logical.NewJoin(kind, nodes[0], nodes[1], b.q.NullSafeEqual(sources[0], sources[1])...)
	return result
}

// values binds a list of rows. If item is given, it binds each value, and to its column's type.
func (b *Binder) values(values *ast.Values, outer *scope, item func(k *block, column int, e ast.Expr) *plan.Expr) relation {
	rows, nodes := make([][]*plan.Expr, len(values.Rows)), make([]*logical.Node, len(values.Rows))
	oneRow := logical.OneRow()
	for i, row := range values.Rows {
		k := b.newBlock(relation{node: oneRow}, outer, "VALUES")
		for c, e := range row {
			if item != nil {
				rows[i] = append(rows[i], item(k, c, e))
			} else {
				rows[i] = append(rows[i], k.expr(e))
			}
		}
		k.flush()
		nodes[i] = k.node
	}
	if item == nil {
		b.unifyColumns(values, rows)
	}
	var result relation
	constants := &logical.Node{Op: logical.Values}
	for c, e := range rows[0] {
		name := "column" + strconv.Itoa(c+1)
		if values.Names != nil && values.Names[c] != "" {
			name = values.Names[c]
		} else if b.Dialect.HiveOutput {
			name = "col" + strconv.Itoa(c+1)
		}
		result.columns, constants.Columns = append(result.columns, named{name: name}), append(constants.Columns, b.q.NewColumn(name, e.Type))
	}
	inputs, sources := []*logical.Node{constants}, [][]plan.Column{constants.Columns}
	for i, row := range rows {
		if slices.ContainsFunc(row, func(e *plan.Expr) bool { return e.Op != plan.OpConst }) || len(inputs) > 1 {
			node, columns := b.q.Materialize(nodes[i], row...)
			inputs, sources = append(inputs, node), append(sources, columns)
			continue
		}
		constant := make([]types.Value, len(row))
		for c, e := range row {
			constant[c] = *e.Value
		}
		constants.Rows = append(constants.Rows, constant)
	}
	node := constants
	if len(inputs) > 1 {
		node = b.q.Union(inputs, sources)
	}
	return result.over(node, b.q.Refs(node.Columns))
}
