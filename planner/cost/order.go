package cost

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
)

const (
	// maxRelations is how many plans are ordered together; a larger join is ordered in parts.
	maxRelations = 64
	// maxExhaustive is the largest join for which every order is tried.
	maxExhaustive = 9
)

// What a row costs on each side of a join, and as its output.
const (
	buildCost  = 3
	probeCost  = 0.3
	outputCost = 1
)

// relations has a bit for each of the plans being joined.
type relations uint64

type graph struct {
	*Model
	leaves  []*logical.Node
	classes []*class
	edges   []edge
	// overlaps correct the estimate for pairs that are joined on several keys.
	overlaps []edge
}

// A class is columns that must all be equal. Its members are in rising order of distinct values.
type class struct {
	members  []member
	in       relations
	nullSafe bool
}

type member struct {
	expr     *plan.Expr
	in       relations
	distinct float64
}

// An edge is any other condition.
type edge struct {
	condition   *plan.Expr
	needs       relations
	selectivity float64
}

// tree is an order for some of the relations.
type tree struct {
	covers       relations
	rows, cost   float64
	probe, build *tree
}

// OrderJoins reorders every group of inner joins, putting the smaller side of each on the right.
func (m *Model) OrderJoins(n *logical.Node) *logical.Node {
	if n.Op != logical.Join || n.Kind != logical.Inner {
		return n.MapInputs(m.OrderJoins)
	}
	g := &graph{Model: m}
	budget := maxRelations - 1
	conditions := g.flatten(n, &budget)
	g.connect(conditions)
	var best *tree
	if len(g.leaves) <= maxExhaustive {
		best = g.exhaustive()
	}
	if best == nil {
		best = g.greedy()
	}
	return g.node(best)
}

func (g *graph) flatten(n *logical.Node, budget *int) []*plan.Expr {
	if n.Op != logical.Join || n.Kind != logical.Inner || *budget == 0 {
		g.leaves = append(g.leaves, g.OrderJoins(n))
		return nil
	}
	*budget--
	return slices.Concat(g.flatten(n.Inputs[0], budget), g.flatten(n.Inputs[1], budget), n.Conditions)
}

func (g *graph) needs(e *plan.Expr) (needed relations) {
	for i, leaf := range g.leaves {
		if leaf.Output().Touches(e) {
			needed |= 1 << i
		}
	}
	return needed
}

func (g *graph) connect(conditions []*plan.Expr) {
	for _, condition := range conditions {
		needs := g.needs(condition)
		isEquality := condition.IsCall(function.Equal) || condition.IsCall(function.NotDistinct)
		switch {
		case isEquality && condition.Args[0].Op == plan.OpColumn && condition.Args[1].Op == plan.OpColumn && bits.OnesCount64(uint64(needs)) == 2:
			g.equate(condition)
		case bits.OnesCount64(uint64(needs)) < 2:
			// Only a condition that must not move, such as a volatile one, has been left this high.
			g.edges = append(g.edges, edge{condition: condition, needs: 1<<len(g.leaves) - 1, selectivity: 1})
		default:
			g.edges = append(g.edges, edge{condition: condition, needs: needs, selectivity: g.selectivity([]*plan.Expr{condition})})
		}
	}
	for _, c := range g.classes {
		slices.SortStableFunc(c.members, func(a, b member) int { return cmp.Compare(a.distinct, b.distinct) })
		g.equateWithinLeaves(c)
	}
	g.findOverlaps()
}

// equate merges the classes of two columns. One plain equality in a class rules out NULL for all its members.
func (g *graph) equate(condition *plan.Expr) {
	merged := &class{nullSafe: condition.Func == function.NotDistinct}
	for _, column := range condition.Args {
		isColumn := func(m member) bool { return m.expr.Column == column.Column }
		if at := slices.IndexFunc(g.classes, func(c *class) bool { return slices.ContainsFunc(c.members, isColumn) }); at >= 0 {
			old := g.classes[at]
			merged.members, merged.in, merged.nullSafe = append(merged.members, old.members...), merged.in|old.in, merged.nullSafe && old.nullSafe
			g.classes = slices.Delete(g.classes, at, at+1)
		} else if !slices.ContainsFunc(merged.members, isColumn) {
			in := g.needs(column)
			merged.members, merged.in = append(merged.members, member{expr: column, in: in, distinct: g.keyCount(column, g.Rows(g.leaf(in)))}), merged.in|in
		}
	}
	g.classes = append(g.classes, merged)
}

func (g *graph) leaf(one relations) *logical.Node { return g.leaves[bits.TrailingZeros64(uint64(one))] }

func (c *class) equal(a, b member) *plan.Expr {
	if c.nullSafe {
		return plan.Test(function.NotDistinct, a.expr, b.expr)
	}
	return plan.Test(function.Equal, a.expr, b.expr)
}

// equateWithinLeaves leaves a class with one member for each relation.
func (g *graph) equateWithinLeaves(c *class) {
	var kept []member
	for _, m := range c.members {
		if at := slices.IndexFunc(kept, func(other member) bool { return other.in == m.in }); at >= 0 {
			g.leaves[bits.TrailingZeros64(uint64(m.in))] = g.leaf(m.in).Where(c.equal(kept[at], m))
		} else {
			kept = append(kept, m)
		}
	}
	c.members = kept
}

func (c *class) memberIn(set relations) member {
	return c.members[slices.IndexFunc(c.members, func(m member) bool { return m.in&set != 0 })]
}

func (g *graph) findOverlaps() {
	for i := range g.leaves {
		for j := range i {
			a, b := relations(1)<<i, relations(1)<<j
			domain, widest, tableRows := 1.0, 1.0, math.Inf(1)
			for _, c := range g.classes {
				if c.in&a == 0 || c.in&b == 0 {
					continue
				}
				x, y := c.memberIn(a), c.memberIn(b)
				domain, widest = domain*max(x.distinct, y.distinct), max(widest, x.distinct, y.distinct)
				tableRows = min(tableRows, g.tableRows(x.expr, g.Rows(g.leaves[i])), g.tableRows(y.expr, g.Rows(g.leaves[j])))
			}
			if likely := max(widest, tableRows); domain > likely {
				g.overlaps = append(g.overlaps, edge{needs: a | b, selectivity: domain / likely})
			}
		}
	}
}

func (g *graph) setRows(set relations) float64 {
	// Logarithms, because the product of many tables would overflow before the conditions divide it.
	var logRows float64
	for rest := set; rest != 0; rest &= rest - 1 {
		logRows += math.Log(g.Rows(g.leaf(rest)))
	}
	for _, c := range g.classes {
		first := true
		for _, m := range c.members {
			if m.in&set != 0 && !first {
				logRows -= math.Log(m.distinct)
			}
			first = first && m.in&set == 0
		}
	}
	for _, e := range g.edges {
		if e.needs&^set == 0 {
			logRows += math.Log(e.selectivity)
		}
	}
	// Among three relations that share the same keys, only two of the three pairs count.
	var linked relations
	for _, e := range g.overlaps {
		if e.needs&^set == 0 && e.needs&^linked != 0 {
			logRows, linked = logRows+math.Log(e.selectivity), linked|e.needs
		}
	}
	return min(max(math.Exp(logRows), 1), 1e30)
}

// linked reports whether two sets can be joined by hashing.
func (g *graph) linked(a, b relations) bool {
	for _, c := range g.classes {
		if c.in&a != 0 && c.in&b != 0 {
			return true
		}
	}
	for _, e := range g.edges {
		if e.needs&^(a|b) == 0 && e.needs&a != 0 && e.needs&b != 0 && e.condition.IsCall(function.Equal) {
			return true
		}
	}
	return false
}

func joinTrees(a, b *tree, rows float64) tree {
	if a.rows < b.rows {
		a, b = b, a
	}
	cost := a.cost + b.cost + probeCost*a.rows + buildCost*b.rows + outputCost*rows
	return tree{covers: a.covers | b.covers, rows: rows, cost: cost, probe: a, build: b}
}

func (g *graph) leafTree(i int) *tree { return &tree{covers: 1 << i, rows: g.Rows(g.leaves[i])} }

// exhaustive gives the cheapest order without cross products, or nil if there is none.
func (g *graph) exhaustive() *tree {
	best := make([]*tree, 1<<len(g.leaves))
	for i := range g.leaves {
		best[1<<i] = g.leafTree(i)
	}
	for set := relations(1); int(set) < len(best); set++ {
		for part := (set - 1) & set; part > set&^part; part = (part - 1) & set {
			a, b := best[part], best[set&^part]
			if a == nil || b == nil || !g.linked(a.covers, b.covers) {
				continue
			}
			if best[set] == nil {
				best[set] = &tree{rows: g.setRows(set), cost: math.Inf(1)}
			}
			if joined := joinTrees(a, b, best[set].rows); joined.cost < best[set].cost {
				*best[set] = joined
			}
		}
	}
	return best[len(best)-1]
}

// greedy joins, again and again, the two linked trees that shrink the most or grow the least.
func (g *graph) greedy() *tree {
	trees := make([]*tree, len(g.leaves))
	for i := range trees {
		trees[i] = g.leafTree(i)
	}
	sizes := map[relations]float64{}
	for len(trees) > 1 {
		var chosen tree
		score := math.Inf(1)
		for _, crossing := range []bool{false, true} {
			for i, a := range trees {
				for _, b := range trees[:i] {
					if !crossing && !g.linked(a.covers, b.covers) {
						continue
					}
					set := a.covers | b.covers
					if sizes[set] == 0 {
						sizes[set] = g.setRows(set)
					}
					joined := joinTrees(a, b, sizes[set])
					growth := (joined.rows + buildCost*joined.build.rows) / joined.probe.rows
					if crossing {
						growth = joined.rows
					}
					if growth < score {
						chosen, score = joined, growth
					}
				}
			}
			if chosen.covers != 0 {
				break
			}
		}
		trees = append(slices.DeleteFunc(trees, func(t *tree) bool { return t.covers&chosen.covers != 0 }), &chosen)
	}
	return trees[0]
}

func (g *graph) node(t *tree) *logical.Node {
	if t.probe == nil {
		return g.leaf(t.covers)
	}
	var conditions []*plan.Expr
	for _, c := range g.classes {
		if c.in&t.probe.covers != 0 && c.in&t.build.covers != 0 {
			conditions = append(conditions, c.equal(c.memberIn(t.probe.covers), c.memberIn(t.build.covers)))
		}
	}
	for _, e := range g.edges {
		if e.needs&^t.covers == 0 && e.needs&t.probe.covers != 0 && e.needs&t.build.covers != 0 {
			conditions = append(conditions, e.condition)
		}
	}
	n := logical.NewJoin(logical.Inner, g.node(t.probe), g.node(t.build), conditions...)
	g.rows[n] = t.rows
	return n
}
