package expr

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// blendNode is a CASE, AND or OR whose arguments are so cheap that to compute them for every row costs less than
// to sort out the rows that need them. An error may concern a row that does not, so the lazy node then takes over.
type blendNode struct {
	env    function.Env
	expr   *plan.Expr
	args   *Program
	lazy   node
	out    *vector.Vector
	truths []int64
}

func isNumberLike(t types.Type) bool {
	return t.Layout() <= types.LayoutFloat && t.Kind != types.KindInterval
}

func blends(e *plan.Expr) bool {
	const maxNodes = 40
	// One costly result of a rare condition is best left to the rows that have it.
	if e.Op == plan.OpCase && len(e.Args) == 3 && e.Args[1].Exceeds(3) {
		return false
	}
	return len(e.Args) > 1 && !e.Exceeds(maxNodes) && !e.Any(func(part *plan.Expr) bool {
		return !isNumberLike(part.Type) || part.Op == plan.OpCall && !function.TraitsOf(part.Func).Cheap
	})
}

func (n *blendNode) eval(in *vector.Batch) (*vector.Vector, error) {
	if n.lazy == nil {
		args, err := n.args.Eval(in)
		if err == nil && !slices.ContainsFunc(args.Columns, func(v *vector.Vector) bool { return v.Highs != nil }) {
			n.out.Reset(in.Len)
			n.blend(args.Columns)
			return withoutIdleNulls(n.out), nil
		}
		if n.lazy, err = newLazyNode(n.env, n.expr); err != nil {
			return nil, err
		}
	}
	return n.lazy.eval(in)
}

// words shows floats as their bits.
func words(v *vector.Vector) []int64 {
	if v.Type.IsFloating() {
		return vector.FloatWords(v.Floats)
	}
	return v.Ints
}

// blend starts from the last argument, and lays each earlier one over it.
func (n *blendNode) blend(args []*vector.Vector) {
	last := len(args) - 1
	below := words(args[last])
	n.out.Nulls = args[last].Nulls
	for i := last - 1; i >= 0; i, below = i-1, words(n.out) {
		if value := args[i]; n.expr.Op == plan.OpCase {
			i--
			n.overlay(args[i], value, below)
		} else {
			n.connect(value, below)
		}
	}
}

// overlay takes value in the rows where a condition is true.
func (n *blendNode) overlay(condition, value *vector.Vector, below []int64) {
	truths := condition.Ints
	if condition.Nulls != nil {
		n.truths = vector.Resize(n.truths, len(truths))
		for i, null := range vector.BoolBytes(condition.Nulls) {
			n.truths[i] = truths[i] &^ int64(null)
		}
		truths = n.truths
	}
	if vector.Choose(words(n.out), truths, words(value), below); value.Nulls == nil && n.out.Nulls == nil {
		return
	}
	nulls := vector.BoolBytes(n.out.WritableNulls())[:len(truths)]
	for i, truth := range truths {
		nulls[i] ^= (nulls[i] ^ uint8(vector.Bit(value.IsNull(i)))) & uint8(truth&1)
	}
}

// connect is AND, or OR as an AND of the opposites.
func (n *blendNode) connect(value *vector.Vector, below []int64) {
	out, flip := n.out.Ints, int64(vector.Bit(n.expr.Op == plan.OpOr))
	above, below := value.Ints[:len(out)], below[:len(out)]
	if value.Nulls == nil && n.out.Nulls == nil {
		if flip == 0 {
			vector.Choose(out, above, below, above)
		} else {
			vector.Choose(out, above, above, below)
		}
		return
	}
	nulls := n.out.WritableNulls()[:len(out)]
	for i := range out {
		nullAbove, nullBelow := int64(vector.Bit(value.IsNull(i))), int64(vector.Bit(nulls[i]))
		undecided := (above[i] ^ flip | nullAbove) & (below[i] ^ flip | nullBelow) & 1
		out[i], nulls[i] = undecided^flip, undecided&(nullAbove|nullBelow) != 0
	}
}
