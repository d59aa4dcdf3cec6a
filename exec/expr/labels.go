package expr

import (
	"slices"

	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// labelNode is a CASE whose results are constant texts. It gives codes into a dictionary of them, on which later
// functions and groupings are far quicker.
type labelNode struct {
	codes  *slot
	labels *vector.Vector
	out    vector.Vector
}

// labelled gives a CASE that chooses among the labels by number, or nil.
func labelled(e *plan.Expr) (numbered *plan.Expr, labels *vector.Vector) {
	if e.Op != plan.OpCase || e.Type.Layout() != types.LayoutBytes {
		return nil, nil
	}
	args, labels := slices.Clone(e.Args), vector.Of(e.Type, types.Value{})
	for i, arg := range args {
		switch {
		case i%2 == 0 && i < len(args)-1:
		case arg.Op != plan.OpConst:
			return nil, nil
		case arg.IsNull():
			args[i] = plan.Null(types.BigInt)
		default:
			args[i] = plan.BigInt(int64(labels.Len))
			labels.AppendValue(*arg.Value)
		}
	}
	return &plan.Expr{Op: plan.OpCase, Type: types.BigInt, Args: args}, labels.Lasting()
}

func (n *labelNode) eval(in *vector.Batch) (*vector.Vector, error) {
	numbers, codes := n.codes.value, n.out.ResetCodes(in.Len, n.labels)
	for i, number := range numbers.Ints {
		// Under a NULL lies the zero of a NULL constant.
		codes[i] = int32(number)
	}
	n.out.Nulls = numbers.Nulls
	return &n.out, nil
}
