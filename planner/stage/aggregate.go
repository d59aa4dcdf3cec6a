package stage

import (
	"fmt"
	"slices"

	"skep/exec/aggregate"
	"skep/exec/plan"
	"skep/planner/logical"
)

func (b *builder) aggregate(n *logical.Node, hints []hint) *fragment {
	states, combines := []plan.Column(nil), n.Order == nil
	for _, call := range n.Calls {
		stateTypes, ok := aggregate.StateTypes(call.AggregateCall)
		combines = combines && ok
		for _, t := range stateTypes {
			states = append(states, b.q.NewColumn("state", t))
		}
	}
	layout := slices.Concat(n.Keys, states)
	b.holds(b.model.Rows(n), layout)
	if combines && !b.cluster.NoRewrites {
		if early := b.combineBeforeJoins(n, states); early != nil {
			f := b.cut(early, logical.SetOf(layout...), hints)
			b.project(f, layout, b.q.Refs(layout))
			return b.merge(f, n)
		}
	}
	f := b.cut(n.Inputs[0], n.Uses(), hints)
	if !combines {
		f = b.inGroups(b.narrow(f, n.Uses()), n)
	}
	if f.groups(n.Keys) {
		return b.addAggregate(f, n, plan.Aggregate{Phase: plan.Complete, Sorted: !combines}, n.Columns)
	}
	return b.merge(b.combine(f, n, states), n)
}

// combine gives each task's groups, with their states.
func (b *builder) combine(f *fragment, n *logical.Node, states []plan.Column) *fragment {
	spec := plan.Aggregate{Phase: plan.Partial}
	if len(n.Keys) > 0 {
		spec.RowsPerGroup = b.model.Rows(n.Inputs[0]) / b.model.Rows(n)
	}
	return b.addAggregate(f, n, spec, states)
}

// merge takes n's keys and then its states, and gives its results.
func (b *builder) merge(f *fragment, n *logical.Node) *fragment {
	if !f.groups(n.Keys) {
		reducers := b.smallReducers
		if b.model.Dense(n.Keys, b.model.Rows(n)) {
			reducers = b.reducers
		}
		f = b.shuffle(f, plan.Hash, n.Keys, reducers(b.model.Rows(n)))
	}
	return b.addAggregate(f, n, plan.Aggregate{Phase: plan.Final}, n.Columns)
}

func (b *builder) addAggregate(f *fragment, n *logical.Node, spec plan.Aggregate, results []plan.Column) *fragment {
	spec.Keys = placeExprs(f.layout, b.q.Refs(n.Keys)...)
	// A Final phase reads states, and needs only the types of the arguments.
	calls := n.Calls
	if spec.Phase != plan.Final {
		calls = b.placeCalls(n, f.layout)
	}
	for _, call := range calls {
		spec.Calls = append(spec.Calls, call.AggregateCall)
	}
	name := map[plan.Phase]string{plan.Complete: "Aggregate", plan.Partial: "Partial aggregate", plan.Final: "Final aggregate"}[spec.Phase]
	f.add(plan.Operator{Aggregate: &spec}, func() string {
		return fmt.Sprintf("%s [%s] by [%s]%s", name, b.showCalls(n.Calls), b.names(n.Keys), b.expected(n))
	})
	f.layout = slices.Concat(n.Keys, results)
	return f
}
