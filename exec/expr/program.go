// Package expr is the one expression evaluator. It runs kernels over batches, for operators and constant folding alike.
package expr

import (
	"hash/maphash"
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// Program evaluates some expressions, computing what they have in common once. It is for one goroutine.
type Program struct {
	env   function.Env
	steps []step
	known map[uint64][]*slot
	roots []*slot
	out   vector.Batch
}

// A slot holds a step's result for the current batch.
type slot struct {
	expr  *plan.Expr
	index int
	args  []*slot
	value *vector.Vector
	// constant is set if every row has the same value.
	constant bool
}

type step struct {
	into *slot
	node node
}

type node interface {
	eval(in *vector.Batch) (*vector.Vector, error)
}

// Compile prepares exprs, whose columns are positions in the batches to come.
func Compile(env function.Env, exprs ...*plan.Expr) (*Program, error) {
	p := &Program{env: env, known: map[uint64][]*slot{}, out: vector.Batch{Columns: make([]*vector.Vector, len(exprs))}}
	for _, e := range exprs {
		root, err := p.add(e)
		if err != nil {
			return nil, err
		}
		p.roots = append(p.roots, root)
	}
	return p, nil
}

// Eval gives a column for each expression. They last until the next call, and no longer than in.
func (p *Program) Eval(in *vector.Batch) (*vector.Batch, error) {
	for _, step := range p.steps {
		var err error
		if step.into.value, err = step.node.eval(in); err != nil {
			return nil, err
		}
	}
	p.out.Len = in.Len
	for i, root := range p.roots {
		p.out.Columns[i] = root.value
	}
	return &p.out, nil
}

// Fold evaluates an expression that reads no column.
func Fold(env function.Env, e *plan.Expr) (types.Value, error) {
	p, err := Compile(env, e)
	if err != nil {
		return types.Value{}, err
	}
	out, err := p.Eval(&vector.Batch{Len: 1})
	if err != nil {
		return types.Value{}, err
	}
	return out.Columns[0].Value(0), nil
}

// Folded replaces an operation on constants by its value. It keeps one that fails, since no row may ever reach it, and
// one whose value is large, since every task would get a copy with its plan.
func Folded(env function.Env, e *plan.Expr) *plan.Expr {
	if e.Op < plan.OpCall || slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return arg.Op != plan.OpConst }) || e.IsVolatile() {
		return e
	}
	env.ResultBytes = 64 << 10
	if value, err := Fold(env, e); err == nil {
		return plan.Const(value, e.Type)
	}
	return e
}

var seed = maphash.MakeSeed()

func (p *Program) add(e *plan.Expr) (*slot, error) {
	var args []*slot
	for _, arg := range eagerArgs(e) {
		added, err := p.add(arg)
		if err != nil {
			return nil, err
		}
		args = append(args, added)
	}
	key := fingerprint(e, args)
	for _, earlier := range p.known[key] {
		if slices.Equal(earlier.args, args) && earlier.expr.Equal(e) && !e.IsVolatile() {
			return earlier, nil
		}
	}
	node, err := p.newNode(e, args)
	if err != nil {
		return nil, err
	}
	added := &slot{expr: e, index: len(p.steps), args: args, constant: e.Op == plan.OpConst}
	if call, ok := node.(*callNode); ok && !function.TraitsOf(e.Func).Volatile && !slices.ContainsFunc(args, func(arg *slot) bool { return !arg.constant }) {
		node, added.constant = &onceNode{call: call}, true
	}
	p.steps = append(p.steps, step{into: added, node: node})
	p.known[key] = append(p.known[key], added)
	return added, nil
}

// eagerArgs are the arguments that are evaluated for every row.
func eagerArgs(e *plan.Expr) []*plan.Expr {
	switch {
	case e.IsCall(function.In), e.Op == plan.OpCoalesce:
		// The kernel of IN has its list already, and a long one would be costly to repeat for each row.
		return e.Args[:1]
	case e.Op == plan.OpCall:
		return e.Args
	}
	return nil
}

func fingerprint(e *plan.Expr, args []*slot) uint64 {
	key := maphash.String(seed, string(e.Func)) + uint64(e.Column)<<8 + uint64(e.Op)
	if e.Value != nil {
		key += uint64(e.Value.Int)*31 + maphash.String(seed, e.Value.Bytes) + uint64(int64(e.Value.Float))
	}
	for _, arg := range args {
		key = key*1_000_003 + uint64(arg.index)
	}
	return key
}

func (p *Program) newNode(e *plan.Expr, args []*slot) (node, error) {
	switch e.Op {
	case plan.OpColumn:
		return &columnNode{column: e.Column, view: retyped{t: e.Type}}, nil
	case plan.OpConst:
		return &constNode{value: *e.Value, view: vector.Vector{Type: e.Type}}, nil
	case plan.OpCall:
		return newCallNode(p.env, e, args)
	}
	if numbered, labels := labelled(e); numbered != nil {
		codes, err := p.add(numbered)
		return &labelNode{codes: codes, labels: labels, out: vector.Vector{Type: e.Type}}, err
	}
	if e.Op == plan.OpCoalesce {
		rest, err := compileBranches(p.env, e.Args[1:])
		return &coalesceNode{first: args[0], rest: rest, view: retyped{t: e.Type}, result: newAssembly(e.Type)}, err
	}
	if blends(e) {
		all, err := Compile(p.env, e.Args...)
		return &blendNode{env: p.env, expr: e, args: all, out: vector.New(e.Type)}, err
	}
	return newLazyNode(p.env, e)
}

// newLazyNode takes a CASE, an AND or an OR.
func newLazyNode(env function.Env, e *plan.Expr) (node, error) {
	branches, err := compileBranches(env, e.Args)
	if e.Op == plan.OpCase {
		result := newAssembly(e.Type)
		return &caseNode{branches: branches, result: result, prefilled: result.scatters() && e.Args[len(e.Args)-1].Op < plan.OpCall}, err
	}
	return &logicNode{operands: branches, decisive: int64(vector.Bit(e.Op == plan.OpOr)), out: vector.New(types.Boolean)}, err
}

// retyped shows a vector under a type with the same representation, as when an INT is used as a BIGINT.
type retyped struct {
	t    types.Type
	view *vector.Vector
}

func (r *retyped) of(v *vector.Vector) *vector.Vector {
	if v.Type.Equal(r.t) {
		return v
	}
	if r.view == nil {
		r.view = &vector.Vector{Type: r.t}
	}
	r.view.Slice(v, 0, v.Len)
	return r.view
}

type columnNode struct {
	column plan.Column
	view   retyped
}

func (n *columnNode) eval(in *vector.Batch) (*vector.Vector, error) {
	return n.view.of(in.Columns[n.column]), nil
}

type constNode struct {
	value    types.Value
	repeated *vector.Vector
	view     vector.Vector
}

func (n *constNode) eval(in *vector.Batch) (*vector.Vector, error) {
	if n.repeated == nil {
		n.repeated = vector.Repeat(n.view.Type, n.value, in.Len)
	} else if n.repeated.Len < in.Len {
		n.repeated = vector.Repeat(n.view.Type, n.value, max(in.Len, vector.BatchSize))
	}
	if n.repeated.Len == in.Len {
		return n.repeated, nil
	}
	n.view.Slice(n.repeated, 0, in.Len)
	return &n.view, nil
}
