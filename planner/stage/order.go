package stage

import (
	"fmt"

	"skep/exec/plan"
	"skep/planner/logical"
)

const (
	// minRowsToSortApart is from where several tasks sort faster than one, though their ranges must first be found.
	minRowsToSortApart = 100_000
	samplesPerRange    = 256
)

// totalOrder gives a fragment whose tasks, one after another, have the rows of n's input in n's order.
func (b *builder) totalOrder(n *logical.Node, needed logical.Set, hints []hint) *fragment {
	f, rows := b.input(n, needed, hints), b.model.Rows(n)
	b.holds(rows, f.layout)
	ranges := b.smallReducers(rows)
	if len(n.Order) == 0 || ranges == 1 || rows < minRowsToSortApart && !b.cluster.ManyTasks {
		return b.sort(b.gather(f), n.Order, plan.NoLimit)
	}
	var sampled *fragment
	if !n.Inputs[0].Any(logical.Costly) {
		sampled = b.cut(n.Inputs[0], n.Uses(), hints)
	} else {
		kept, layout := b.send(f, plan.Spread, nil, ranges), f.layout
		f, sampled = b.receive(kept, layout), b.receive(kept, layout)
	}
	keys := make([]plan.Column, len(n.Order))
	for i, key := range n.Order {
		keys[i] = key.Column
	}
	b.project(sampled, keys, b.q.Refs(keys))
	every := int(min(max(rows/samplesPerRange/float64(ranges), 1), 1<<24))
	sampled.add(plan.Operator{Sample: &plan.Sample{Every: every}}, func() string { return fmt.Sprintf("Sample 1 row in %d", every) })
	sampled.unrepeatable()
	sample := b.send(sampled, plan.Broadcast, nil, 1)

	e := edge{kind: plan.Range, partitions: ranges}
	for _, p := range f.pipes {
		out := p.addOutput(ranges)
		e.from = append(e.from, out)
		exchange := &plan.Exchange{Output: out.output, Order: placeOrder(f.layout, n.Order), Sample: p.addInput(sample)}
		b.close(p, plan.Sink{Exchange: exchange}, func() string { return "Shuffle: range of " + b.showOrder(n.Order) })
	}
	return b.sort(b.receive(e, f.layout), n.Order, plan.NoLimit)
}
