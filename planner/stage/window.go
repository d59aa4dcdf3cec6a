package stage

import (
	"fmt"
	"slices"

	"skep/exec/plan"
	"skep/planner/logical"
)

func (b *builder) window(n *logical.Node, needed logical.Set, hints []hint) *fragment {
	var f *fragment
	switch wanted := float64(n.Bounds.Count) * b.model.Groups(n.Inputs[0], logical.SetOf(n.Keys...)); {
	case wanted > 0 && (2*wanted < b.model.Rows(n) || b.cluster.ManyTasks):
		f = b.leadersOf(b.input(n, needed, hints), n, wanted)
	case len(n.Keys) == 0:
		f = b.gather(b.totalOrder(n, needed, hints))
	default:
		f = b.inGroups(b.input(n, needed, hints), n)
	}
	spec := &plan.Window{Partition: placeColumns(f.layout, n.Keys), Order: placeOrder(f.layout, n.Order), Calls: b.placeCalls(n, f.layout)}
	f.add(plan.Operator{Window: spec}, func() string {
		return fmt.Sprintf("Window %s by [%s] in order [%s]", b.showCalls(n.Calls), b.names(n.Keys), b.showOrder(n.Order))
	})
	f.layout = slices.Concat(f.layout, n.Columns)
	return f
}

// leadersOf sorts only the rows that may have a rank that is wanted. If those are few, the rest are not even shuffled.
func (b *builder) leadersOf(f *fragment, n *logical.Node, wanted float64) *fragment {
	const mostInCache = 200_000
	thin := func(f *fragment) *fragment {
		spec := &plan.Leaders{Partition: placeColumns(f.layout, n.Keys), By: placeOrder(f.layout, n.Order)[0], Count: int(n.Bounds.Count)}
		f.add(plan.Operator{Leaders: spec}, func() string {
			return fmt.Sprintf("Keep the first %d of each [%s] by %s", spec.Count, b.names(n.Keys), b.showOrder(n.Order[:1]))
		})
		return f
	}
	if rows := b.model.Rows(n.Inputs[0]); !f.groups(n.Keys) && wanted < mostInCache && 4*wanted*float64(b.cluster.Slots) < rows {
		f = b.shuffle(thin(f), plan.Hash, n.Keys, b.smallReducers(wanted*float64(b.cluster.Slots)))
	}
	return b.inGroups(thin(b.grouped(f, n)), n)
}
