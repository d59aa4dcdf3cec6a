package stage

import (
	"fmt"
	"slices"

	"skep/exec/plan"
	"skep/planner/logical"
)

// cut gives a fragment with n's rows, and at least the needed columns of its output. It may leave out any row that the
// hints rule out.
func (b *builder) cut(n *logical.Node, needed logical.Set, hints []hint) *fragment {
	needed = needed.Intersect(n.Output())
	var f *fragment
	switch n.Op {
	case logical.Scan:
		f = b.scan(n, needed, hints)
	case logical.Values:
		f = b.values(n)
	case logical.Join:
		f = b.join(n, needed, hints)
	case logical.Aggregate:
		f = b.aggregate(n, hintsOn(hints, logical.SetOf(n.Keys...)))
	case logical.Combine:
		f = b.combine(b.cut(n.Inputs[0], n.Uses(), hintsOn(hints, logical.SetOf(n.Keys...))), n, n.Columns)
	case logical.Union:
		f = b.union(n, hints)
	case logical.Reuse:
		f = b.reuse(n)
	case logical.Recursive:
		f = b.recursive(n)
	case logical.LastRound:
		seed := b.seeds[n.Loop]
		seed.from = []port{{pipe: seed.from[0].pipe, allRounds: n.AllRounds}}
		f = b.receive(seed, n.Columns)
	case logical.Transform:
		f = b.cut(n.Inputs[0], n.Uses(), nil)
		b.project(f, n.Columns, n.Exprs)
		f.add(plan.Operator{Transform: n.Program}, func() string { return fmt.Sprintf("Transform using %q", n.Program.Command) })
	case logical.Limit:
		f = b.limit(n, needed)
	case logical.Window:
		f = b.window(n, needed, hintsOn(hints, logical.SetOf(n.Keys...)))
	default:
		f = b.passThrough(n, needed, hints)
	}
	if n.IsVolatile() {
		f.unrepeatable()
	}
	return f
}

// input cuts n's only input, and keeps just what is needed by n or above it.
func (b *builder) input(n *logical.Node, needed logical.Set, hints []hint) *fragment {
	needed = needed.Union(n.Uses())
	return b.narrow(b.cut(n.Inputs[0], needed, hints), needed)
}

func (b *builder) passThrough(n *logical.Node, needed logical.Set, hints []hint) *fragment {
	if n.Op == logical.Compute {
		for i, e := range n.Exprs {
			if e.Op == plan.OpColumn {
				hints = alsoOn(hints, hints, n.Columns[i], e.Column)
			}
		}
	}
	hints = hintsOn(hints, n.Inputs[0].Output())
	if n.Op == logical.Sort {
		return b.totalOrder(n, needed, hints)
	}
	if n.Op == logical.Distribute {
		return b.sort(b.grouped(b.input(n, needed, hints), n), n.Order, plan.NoLimit)
	}
	f := b.cut(n.Inputs[0], needed.Union(n.Uses()), hints)
	kept := only(f.layout, needed)
	switch n.Op {
	case logical.Filter:
		b.filter(f, plan.And(n.Conditions...), kept)
	case logical.Compute:
		b.project(f, slices.Concat(kept, n.Columns), slices.Concat(b.q.Refs(kept), n.Exprs))
	case logical.Generate:
		spec := &plan.Generate{
			Func: n.Func, Args: placeExprs(f.layout, n.Exprs...), Types: b.types(n.Columns),
			Outer: n.Kind == logical.Left, Output: placeColumns(f.layout, kept),
		}
		f.add(plan.Operator{Generate: spec}, func() string { return fmt.Sprintf("Generate %s(%s)", n.Func, b.show(n.Exprs...)) })
		f.layout = slices.Concat(kept, n.Columns)
	}
	return f
}

func (b *builder) filter(f *fragment, condition *plan.Expr, kept []plan.Column) {
	spec := &plan.Filter{Condition: placeExprs(f.layout, condition)[0], Output: placeColumns(f.layout, kept)}
	f.add(plan.Operator{Filter: spec}, func() string { return "Filter " + b.show(condition) })
	f.layout = kept
}

func (b *builder) values(n *logical.Node) *fragment {
	source := plan.Source{Values: &plan.Values{Types: b.types(n.Columns), Rows: n.Rows}}
	return &fragment{layout: n.Columns, pipes: []*pipe{b.newPipe(source, 1, func() string { return fmt.Sprintf("Values: %d rows", len(n.Rows)) })}}
}

// grouped brings together the rows that agree on n's keys.
func (b *builder) grouped(f *fragment, n *logical.Node) *fragment {
	if f.groups(n.Keys) {
		return f
	}
	return b.shuffle(f, plan.Hash, n.Keys, b.smallReducers(b.model.Rows(n.Inputs[0])))
}

// inGroups also sorts the rows, by n's keys and then its order.
func (b *builder) inGroups(f *fragment, n *logical.Node) *fragment {
	b.holds(b.model.Rows(n.Inputs[0]), f.layout)
	var order []plan.SortKey
	for _, key := range n.Keys {
		order = append(order, plan.SortKey{Column: key})
	}
	return b.sort(b.grouped(f, n), append(order, n.Order...), plan.NoLimit)
}

func (b *builder) sort(f *fragment, order []plan.SortKey, limit int64) *fragment {
	if len(order) == 0 {
		return f
	}
	f.add(plan.Operator{Sort: &plan.Sort{Keys: placeOrder(f.layout, order), Limit: limit}}, func() string {
		if limit == plan.NoLimit {
			return "Sort by " + b.showOrder(order)
		}
		return fmt.Sprintf("Top %d by %s", limit, b.showOrder(order))
	})
	return f
}

func (b *builder) limit(n *logical.Node, needed logical.Set) *fragment {
	most := int64(plan.NoLimit)
	if n.Bounds.Count != plan.NoLimit {
		most = n.Bounds.Offset + n.Bounds.Count
	}
	apply := func(f *fragment, bounds plan.Limit) {
		f.add(plan.Operator{Limit: &bounds}, func() string { return fmt.Sprintf("Limit %d offset %d", bounds.Count, bounds.Offset) })
	}
	var f *fragment
	if sort := n.Inputs[0]; sort.Op == logical.Sort && most != plan.NoLimit {
		if f = b.input(sort, needed, nil); !f.isOneTask() {
			b.sort(f, sort.Order, most)
		}
		f = b.sort(b.gather(f), sort.Order, most)
	} else {
		if f = b.input(n, needed, nil); !f.isOneTask() {
			apply(f, plan.Limit{Count: most})
		}
		f = b.gather(f)
	}
	apply(f, n.Bounds)
	return f
}

func (b *builder) placeCalls(n *logical.Node, layout []plan.Column) []plan.WindowCall {
	place := positions(layout)
	return n.MapExprs(func(e *plan.Expr) *plan.Expr { return e.Renumber(place) }).Calls
}

// branch cuts one input of a union, with the union's columns.
func (b *builder) branch(n *logical.Node, i int, hints []hint) *fragment {
	var renamed []hint
	for _, h := range hints {
		if at := slices.Index(n.Columns, h.column); at >= 0 {
			h.column = n.Sources[i][at]
			renamed = append(renamed, h)
		}
	}
	f := b.cut(n.Inputs[i], logical.SetOf(n.Sources[i]...), renamed)
	b.project(f, n.Columns, b.q.Refs(n.Sources[i]))
	return f
}

// maxPipes is how many branches of a union each get a copy of what follows it; more than that are merged first.
const maxPipes = 16

func (b *builder) union(n *logical.Node, hints []hint) *fragment {
	all := &fragment{layout: n.Columns}
	for i := range n.Inputs {
		all.pipes = append(all.pipes, b.branch(n, i, hints).pipes...)
	}
	return b.bounded(all, n)
}

func (b *builder) bounded(f *fragment, n *logical.Node) *fragment {
	if len(f.pipes) > maxPipes {
		return b.shuffle(f, plan.Spread, nil, b.reducers(b.model.Rows(n)))
	}
	return f
}

func (b *builder) reuse(n *logical.Node) *fragment {
	rows, done := b.shared[n.Shared]
	if !done {
		f := b.cut(n.Shared.Plan, n.Shared.Needed, nil)
		rows.layout = b.narrow(f, n.Shared.Needed).layout
		rows.edge = b.send(f, plan.Spread, nil, b.reducers(b.model.Rows(n)))
		b.shared[n.Shared] = rows
	}
	f := b.receive(rows.edge, rows.layout)
	b.project(f, n.Columns, b.q.Refs(n.Sources[0]))
	return f
}

func (b *builder) recursive(n *logical.Node) *fragment {
	// A round ends in a stage of its own, whose only output the driver can swap for the seed's.
	oneStage := func(f *fragment) edge { return b.send(b.shuffle(f, plan.Gather, nil, 1), plan.Gather, nil, 1) }
	seed := oneStage(b.branch(n, 0, nil))
	// What the rounds share with the rest of the query runs once, before them.
	n.Inputs[1].Any(func(inner *logical.Node) bool {
		if inner.Op == logical.Reuse && !inner.Shared.Plan.Any(func(part *logical.Node) bool { return part.Op == logical.LastRound && part.Loop == n.Loop }) {
			b.reuse(inner)
		}
		return false
	})
	b.seeds[n.Loop] = seed
	first := len(b.closed)
	rounds := oneStage(b.branch(n, 1, nil))
	rounds.from[0].pipe.Loop = &plan.Loop{First: first, Seed: seed.from[0].pipe.index}
	rounds.from = slices.Concat(seed.from, rounds.from)
	return b.receive(rounds, n.Columns)
}
