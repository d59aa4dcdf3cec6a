package expr

import (
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

type callNode struct {
	kernel function.Kernel
	strict bool
	slots  []*slot
	args   []*vector.Vector
	out    vector.Vector

	// varying is the only argument that is not constant, or -1. If it has a dictionary, the kernel runs on that instead.
	varying    int
	dict       *vector.Vector
	dictRows   int
	dictResult *vector.Vector
	dictFailed bool
	// days, unless it is nil, turns that argument's dates into codes, for the same purpose.
	days *dayCodes
}

func newCallNode(env function.Env, e *plan.Expr, slots []*slot) (node, error) {
	kernel, err := function.NewKernel(e.Func, plan.Describe(e.Args), e.Type, env)
	if err != nil {
		return nil, err
	}
	traits := function.TraitsOf(e.Func)
	n := &callNode{kernel: kernel, strict: traits.Strict, slots: slots, varying: -1}
	n.args, n.out.Type = make([]*vector.Vector, len(slots)), e.Type
	varies := func(s *slot) bool { return s.expr.Op != plan.OpConst }
	if first := slices.IndexFunc(slots, varies); first >= 0 && !slices.ContainsFunc(slots[first+1:], varies) &&
		(traits.Strict || e.Func == function.In) && !traits.Volatile && !e.Type.IsNested() {
		if n.varying = first; slots[first].expr.Type.Kind == types.KindDate && !e.IsComparison() {
			n.days = &dayCodes{}
		}
	}
	return n, nil
}

func (n *callNode) eval(in *vector.Batch) (*vector.Vector, error) {
	if n.varying >= 0 {
		arg := n.slots[n.varying].value
		if n.days != nil {
			arg = n.days.encode(arg)
		}
		if arg.Dict != nil && n.evalOnDictionary(arg) {
			return &n.out, nil
		}
	}
	for i, slot := range n.slots {
		n.args[i] = slot.value
	}
	return &n.out, n.run(in.Len)
}

func (n *callNode) run(rows int) error {
	n.out.Reset(rows)
	for _, arg := range n.args {
		arg.Flatten()
		if n.strict {
			n.out.AddNulls(arg.Nulls)
		}
	}
	return n.kernel(n.args, &n.out)
}

func (n *callNode) evalOnDictionary(arg *vector.Vector) bool {
	if arg.Dict != n.dict {
		n.dict, n.dictRows, n.dictResult, n.dictFailed = arg.Dict, 0, nil, false
	}
	if n.dictResult == nil {
		// Waiting until the rows outnumber the entries bounds the waste when few of them are used.
		if n.dictRows += arg.Len; n.dictFailed || n.dictRows < n.dict.Len || n.dict.Len == 0 {
			return false
		}
		if n.dictResult = n.mapDictionary(); n.dictResult == nil {
			n.dictFailed = true
			return false
		}
	}
	if n.out.Type.Layout() == types.LayoutBytes && n.dictResult.Nulls == nil {
		copy(n.out.ResetCodes(arg.Len, n.dictResult), arg.Codes)
	} else {
		n.out.Gather(n.dictResult, arg.Codes)
	}
	n.out.AddNulls(arg.Nulls)
	return true
}

// mapDictionary gives nil on an error, which may concern an entry that no row uses.
func (n *callNode) mapDictionary() *vector.Vector {
	result := vector.New(n.out.Type)
	for from := 0; from < n.dict.Len; from += vector.BatchSize {
		rows := min(vector.BatchSize, n.dict.Len-from)
		for i, slot := range n.slots {
			if i == n.varying {
				n.args[i] = &vector.Vector{Type: slot.expr.Type}
				n.args[i].Slice(n.dict, from, from+rows)
			} else {
				n.args[i] = vector.Repeat(slot.expr.Type, *slot.expr.Value, rows)
			}
		}
		if n.run(rows) != nil {
			return nil
		}
		result.Append(&n.out)
	}
	return result.Lasting()
}
