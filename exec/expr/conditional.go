package expr

import (
	"bytes"
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// Branch evaluates one expression on some rows of a batch, so that the other rows cost nothing and raise no error.
type Branch struct {
	program *Program
	columns []plan.Column
	narrow  vector.Batch
	picked  []vector.Vector
}

// NewBranch prepares e.
func NewBranch(env function.Env, e *plan.Expr) (*Branch, error) {
	b := &Branch{columns: e.Columns()}
	b.narrow.Columns, b.picked = make([]*vector.Vector, len(b.columns)), make([]vector.Vector, len(b.columns))
	var err error
	b.program, err = Compile(env, e.Renumber(func(column plan.Column) plan.Column {
		position, _ := slices.BinarySearch(b.columns, column)
		return plan.Column(position)
	}))
	return b, err
}

func compileBranches(env function.Env, exprs []*plan.Expr) ([]*Branch, error) {
	branches := make([]*Branch, len(exprs))
	for i, e := range exprs {
		var err error
		if branches[i], err = NewBranch(env, e); err != nil {
			return nil, err
		}
	}
	return branches, nil
}

// Columns lists the columns that the expression reads. No other column of a batch need be set.
func (b *Branch) Columns() []plan.Column { return b.columns }

// Eval gives a value for each of rows, which are in rising order and not empty.
func (b *Branch) Eval(in *vector.Batch, rows []int32) (*vector.Vector, error) {
	b.narrow.Len = len(rows)
	for i, column := range b.columns {
		source := in.Columns[column]
		if len(rows) < in.Len {
			b.picked[i].Type = source.Type
			b.picked[i].Gather(source, rows)
			source = &b.picked[i]
		}
		b.narrow.Columns[i] = source
	}
	out, err := b.program.Eval(&b.narrow)
	if err != nil {
		return nil, err
	}
	return out.Columns[0], nil
}

// KeepTrue appends to out[:0] each rows[i] for which condition's row i is true. Out may be rows.
//
//go:noinline
func KeepTrue(out, rows []int32, condition *vector.Vector) []int32 {
	out = vector.Resize(out, len(rows))
	values, n := condition.Ints[:len(rows)], 0
	if condition.Nulls == nil {
		return out[:vector.KeepWhere(out, rows, values, true)]
	}
	nulls := condition.Nulls[:len(rows)]
	for i, row := range rows {
		out[n] = row
		n += int(values[i]) & vector.Bit(!nulls[i])
	}
	return out[:n]
}

// logicNode is AND or OR. An operand sees only the rows that those before it left undecided.
type logicNode struct {
	operands  []*Branch
	decisive  int64
	undecided []int32
	out       *vector.Vector
}

func (n *logicNode) eval(in *vector.Batch) (*vector.Vector, error) {
	n.out.Reset(in.Len)
	truths, decisive := n.out.Ints, n.decisive
	for i := range truths {
		truths[i] = decisive
	}
	n.undecided = vector.Resize(n.undecided, in.Len)
	rows := vector.AllRows(in.Len)
	var unknown []bool
	for _, operand := range n.operands {
		value, err := operand.Eval(in, rows)
		if err != nil {
			return nil, err
		}
		if value.Nulls != nil {
			unknown = n.out.WritableNulls()
		}
		if rows = keepUndecided(n.undecided, rows, value, n.decisive, unknown); len(rows) == 0 {
			break
		}
	}
	for _, row := range rows {
		truths[row] = 1 - decisive
	}
	return n.out, nil
}

//go:noinline
func keepUndecided(out, rows []int32, value *vector.Vector, decisive int64, unknown []bool) []int32 {
	values, n := value.Ints[:len(rows)], 0
	if unknown == nil {
		return out[:vector.KeepWhere(out, rows, values, decisive == 0)]
	}
	for i, row := range rows {
		null := value.IsNull(i)
		undecided := null || values[i] != decisive
		unknown[row] = undecided && (unknown[row] || null)
		out[n] = row
		n += vector.Bit(undecided)
	}
	return out[:n]
}

// assembly puts together a vector whose rows come from several others.
type assembly struct {
	pool, out *vector.Vector
	places    []int32
}

func newAssembly(t types.Type) assembly {
	return assembly{pool: &vector.Vector{Type: t}, out: &vector.Vector{Type: t}}
}

// scatters is true of the layouts whose values can be put straight in their places.
func (a *assembly) scatters() bool {
	return a.out.Type.Layout() <= types.LayoutFloat
}

func (a *assembly) start(rows int) {
	if a.scatters() {
		a.out.Reset(rows)
		return
	}
	a.pool.Reset(0)
	a.places = vector.Resize(a.places, rows)
}

func (a *assembly) add(values *vector.Vector, rows []int32) {
	if a.scatters() {
		a.scatter(values, rows)
		return
	}
	for i, row := range rows {
		a.places[row] = int32(a.pool.Len + i)
	}
	a.pool.Append(values)
}

func (a *assembly) scatter(values *vector.Vector, rows []int32) {
	switch {
	case values.Highs != nil || a.out.Highs != nil:
		for i, row := range rows {
			a.out.SetWide(int(row), values.Wide(i))
		}
	case a.out.Type.IsFloating():
		scatter(a.out.Floats, values.Floats, rows)
	default:
		scatter(a.out.Ints, values.Ints, rows)
	}
	if values.Nulls != nil {
		scatter(a.out.WritableNulls(), values.Nulls, rows)
	} else if a.out.Nulls != nil {
		for _, row := range rows {
			a.out.Nulls[row] = false
		}
	}
}

//go:noinline
func scatter[T any](out, values []T, rows []int32) {
	if len(rows) == len(out) {
		copy(out, values)
		return
	}
	for i, value := range values[:len(rows)] {
		out[rows[i]] = value
	}
}

func (a *assembly) finish() *vector.Vector {
	if !a.scatters() {
		a.out.Gather(a.pool, a.places)
	}
	return withoutIdleNulls(a.out)
}

// withoutIdleNulls drops marks of which none is set, since kernels are quicker without.
func withoutIdleNulls(v *vector.Vector) *vector.Vector {
	if bytes.IndexByte(vector.BoolBytes(v.Nulls), 1) < 0 {
		v.Nulls = nil
	}
	return v
}

type caseNode struct {
	branches []*Branch
	result   assembly
	// prefilled says that the last result costs nothing, so all rows get it first and no list of the rest is needed.
	prefilled        bool
	taken, remaining []int32
}

func (n *caseNode) eval(in *vector.Batch) (*vector.Vector, error) {
	n.result.start(in.Len)
	n.remaining = vector.Resize(n.remaining, in.Len)
	rows := vector.AllRows(in.Len)
	if n.prefilled {
		values, err := n.branches[len(n.branches)-1].Eval(in, rows)
		if err != nil {
			return nil, err
		}
		n.result.add(values, rows)
	}
	for i := 0; len(rows) > 0; i += 2 {
		taken, result := rows, n.branches[i]
		if i+1 < len(n.branches) {
			condition, err := n.branches[i].Eval(in, rows)
			if err != nil {
				return nil, err
			}
			n.taken = KeepTrue(n.taken, rows, condition)
			if taken, result = n.taken, n.branches[i+1]; n.prefilled && i+3 == len(n.branches) {
				rows = nil
			} else {
				rows = keepNotTrue(n.remaining, rows, condition)
			}
		} else {
			rows = nil
		}
		if len(taken) == 0 {
			continue
		}
		values, err := result.Eval(in, taken)
		if err != nil {
			return nil, err
		}
		n.result.add(values, taken)
	}
	return n.result.finish(), nil
}

//go:noinline
func keepNotTrue(out, rows []int32, condition *vector.Vector) []int32 {
	values, n := condition.Ints[:len(rows)], 0
	if condition.Nulls == nil {
		return out[:vector.KeepWhere(out, rows, values, false)]
	}
	for i, row := range rows {
		out[n] = row
		n += int(^values[i]&1) | vector.Bit(condition.IsNull(i))
	}
	return out[:n]
}

type coalesceNode struct {
	first     *slot
	rest      []*Branch
	view      retyped
	result    assembly
	remaining []int32
}

func (n *coalesceNode) eval(in *vector.Batch) (*vector.Vector, error) {
	values := n.first.value
	if values.Nulls == nil || len(n.rest) == 0 {
		return n.view.of(values), nil
	}
	n.result.start(in.Len)
	n.remaining = vector.Resize(n.remaining, in.Len)
	rows := vector.AllRows(in.Len)
	n.result.add(values, rows)
	for _, branch := range n.rest {
		missing, remaining := 0, n.remaining
		for i, null := range values.Nulls {
			remaining[missing] = rows[i]
			missing += vector.Bit(null)
		}
		if rows = n.remaining[:missing]; missing == 0 {
			break
		}
		var err error
		if values, err = branch.Eval(in, rows); err != nil {
			return nil, err
		}
		n.result.add(values, rows)
	}
	return n.result.finish(), nil
}
