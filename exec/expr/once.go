package expr

import "skep/exec/vector"

// onceNode is a call on constants that was not folded. It computes one row, whose bytes all rows then share.
type onceNode struct {
	call     *callNode
	done     bool
	repeated vector.Vector
	view     vector.Vector
}

func (n *onceNode) eval(in *vector.Batch) (*vector.Vector, error) {
	one := &n.call.out
	if in.Len == 0 {
		return vector.Of(one.Type), nil
	}
	if !n.done {
		for i, slot := range n.call.slots {
			n.call.args[i] = &vector.Vector{Type: slot.value.Type}
			n.call.args[i].Slice(slot.value, 0, 1)
		}
		if err := n.call.run(1); err != nil {
			return nil, err
		}
		n.done, n.repeated.Type, n.view.Type = true, one.Type, one.Type
	}
	if n.repeated.Len < in.Len {
		n.repeated.Gather(one, make([]int32, in.Len))
	}
	n.view.Slice(&n.repeated, 0, in.Len)
	return &n.view, nil
}
