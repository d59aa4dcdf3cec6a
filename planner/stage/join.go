package stage

import (
	"fmt"
	"slices"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/logical"
	"skep/sql/types"
)

// table is a join's build side, sent to the tasks that will probe it.
type table struct {
	spec plan.JoinTable
	edge edge
	name string
}

// A hint says that a join further up drops every row whose column matches no value of a table's key.
type hint struct {
	table  *table
	key    int
	column plan.Column
}

func hintsOn(hints []hint, columns logical.Set) []hint {
	return slices.DeleteFunc(slices.Clone(hints), func(h hint) bool { return !columns.Has(h.column) })
}

// alsoOn adds to hints each of known that is on one column, for another that equals it.
func alsoOn(hints, known []hint, column, equal plan.Column) []hint {
	hints = slices.Clip(hints)
	for _, h := range known {
		if h.column == column {
			if h.column = equal; !slices.Contains(hints, h) {
				hints = append(hints, h)
			}
		}
	}
	return hints
}

// use gives the table's place among those of the stage.
func (p *pipe) use(t *table) int {
	if at := slices.IndexFunc(p.Tables, func(other plan.JoinTable) bool { return other.ID == t.spec.ID }); at >= 0 {
		return at
	}
	spec := t.spec
	spec.Input = p.addInput(t.edge)
	p.Tables = append(p.Tables, spec)
	return len(p.Tables) - 1
}

// hashJoin is a logical join with its sides and conditions sorted out.
type hashJoin struct {
	*logical.Node
	probe, build *logical.Node
	// flipped says that the left side is built, though its rows are the ones that are kept.
	flipped              bool
	probeKeys, buildKeys []*plan.Expr
	nullSafe             []bool
	residual             []*plan.Expr
	test, banded         *plan.Expr
	nullAware            bool
}

func (b *builder) analyze(n *logical.Node) *hashJoin {
	j := &hashJoin{Node: n, probe: n.Inputs[0], build: n.Inputs[1], test: n.Test}
	mayFlip := n.Kind != logical.Single && n.Test == nil
	// Building on the kept side costs a second pass over it, so it must be clearly the smaller.
	margin := 1.5
	if n.Kind == logical.Inner || n.Kind == logical.Full {
		margin = 1
	}
	if mayFlip && b.model.Rows(j.probe)*margin < b.model.Rows(j.build) {
		j.probe, j.build, j.flipped = j.build, j.probe, true
	}
	conditions := n.Conditions
	if len(conditions) == 0 && n.Test != nil && n.Test.IsCall(function.Equal) {
		if _, _, j.nullAware = logical.EquiJoin(n.Test, j.probe.Output(), j.build.Output()); j.nullAware {
			conditions, j.test = []*plan.Expr{n.Test}, nil
		}
	}
	for _, condition := range conditions {
		if ofProbe, ofBuild, ok := logical.EquiJoin(condition, j.probe.Output(), j.build.Output()); ok {
			j.probeKeys, j.buildKeys = append(j.probeKeys, ofProbe), append(j.buildKeys, ofBuild)
			j.nullSafe = append(j.nullSafe, condition.Func == function.NotDistinct)
		} else {
			j.residual = append(j.residual, condition)
		}
	}
	return j
}

// keepsBuild reports whether the build rows must be read again, for those that did or did not match.
func (j *hashJoin) keepsBuild() bool {
	return j.Kind == logical.Full || j.flipped && j.Kind != logical.Inner
}

func (j *hashJoin) physicalKind() plan.JoinKind {
	switch {
	case j.Kind == logical.Inner || j.Kind == logical.Left && j.flipped:
		return plan.InnerJoin
	case j.Kind == logical.Left || j.Kind == logical.Full:
		return plan.OuterJoin
	case j.flipped:
		return plan.SilentJoin
	}
	return map[logical.JoinKind]plan.JoinKind{
		logical.Semi: plan.SemiJoin, logical.Anti: plan.AntiJoin, logical.Mark: plan.MarkJoin, logical.Single: plan.SingleJoin,
	}[j.Kind]
}

// passHints spreads the hints from above to the columns that the join makes equal.
func (j *hashJoin) passHints(hints []hint) []hint {
	if j.Kind == logical.Full || j.nullAware {
		return nil
	}
	known := hints
	for i, ofProbe := range j.probeKeys {
		if ofBuild := j.buildKeys[i]; ofProbe.Op == plan.OpColumn && ofBuild.Op == plan.OpColumn {
			hints = alsoOn(alsoOn(hints, known, ofProbe.Column, ofBuild.Column), known, ofBuild.Column, ofProbe.Column)
		}
		// Only where unmatched rows are dropped do equalities chain: a LEFT JOIN b ON a.x = b.k AND a.y = b.k keeps x <> y.
		if j.Kind == logical.Inner {
			known = hints
		}
	}
	return hints
}

// withKeys gives the fragment a column for each key, and drops what is not needed.
func (b *builder) withKeys(f *fragment, keys []*plan.Expr, needed logical.Set) []plan.Column {
	layout := only(f.layout, needed)
	exprs, columns := b.q.Refs(layout), make([]plan.Column, len(keys))
	for i, key := range keys {
		if columns[i] = key.Column; key.Op != plan.OpColumn {
			columns[i] = b.q.NewColumn("key", key.Type)
		} else if key = b.q.Ref(key.Column); slices.Contains(layout, key.Column) {
			continue
		}
		layout, exprs = append(layout, columns[i]), append(exprs, key)
	}
	b.project(f, layout, exprs)
	return columns
}

func (j *hashJoin) canShuffle() bool { return len(j.buildKeys) > 0 && !j.nullAware }

// partitions is 1 for a broadcast join, and otherwise the number of ways in which both sides are shuffled.
func (b *builder) partitions(j *hashJoin, layout []plan.Column) int {
	buildRows, probeRows := b.model.Rows(j.build), b.model.Rows(j.probe)
	tooLarge := b.holds(buildRows, layout) > float64(b.cluster.Memory)/8 || b.cluster.NoBroadcast
	costlyToCopy := buildRows > rowsPerReducer && buildRows*float64(b.cluster.Workers-1) > buildRows+probeRows
	if slices.Contains(b.shuffled, b.tables) {
		// Its size is not known, but it is at least a quarter of the memory.
		const leastPartitions = 16
		return max(leastPartitions, b.reducers(max(buildRows, probeRows)))
	}
	if !j.canShuffle() || !tooLarge && !costlyToCopy {
		return 1
	}
	return max(2, b.reducers(buildRows))
}

func (b *builder) join(n *logical.Node, needed logical.Set, hints []hint) *fragment {
	j := b.analyze(n)
	if union := b.unionOfAlternatives(j, needed); union != nil {
		return b.cut(union, needed, hints)
	}
	b.computeOnBuild(j)
	hints = j.passHints(hints)
	checked := needed.Union(logical.ColumnsOf(append(j.residual, j.test)...))

	built := b.cut(j.build, checked.Union(n.Uses()), hintsOn(hints, j.build.Output()))
	keys := b.withKeys(built, j.buildKeys, checked)
	var band *plan.Band
	if value, bounds := j.findBand(); value != nil {
		j.banded, band = value, b.withBand(built, bounds)
	}
	b.tables++
	partitions := b.partitions(j, built.layout)
	t := &table{spec: plan.JoinTable{
		ID: b.tables, Broadcast: partitions == 1, Types: b.types(built.layout), Keys: placeColumns(built.layout, keys), NullSafe: j.nullSafe,
		Band: band,
	}}
	if t.spec.Broadcast {
		if t.edge = b.send(built, plan.Broadcast, nil, 1); j.canShuffle() {
			t.spec.MaxBytes = b.cluster.Memory / 4
		}
		hints = append(b.newHints(j, t), hints...)
	} else {
		t.edge = b.send(built, plan.Hash, keys, partitions)
	}
	t.name = built.pipes[len(built.pipes)-1].Name

	f := b.cut(j.probe, needed.Union(n.Uses()), hintsOn(hints, j.probe.Output()))
	probeKeys := j.probeKeys
	if !t.spec.Broadcast {
		columns := b.withKeys(f, probeKeys, checked)
		f, probeKeys = b.shuffle(f, plan.Hash, columns, partitions), b.q.Refs(columns)
	}
	marks := b.probe(j, f, t, built.layout, probeKeys, needed)
	if !j.keepsBuild() {
		return f
	}
	rest := b.buildRows(j, t, built.layout, marks)
	if !j.Kind.EmitsRight() {
		for _, p := range f.pipes {
			b.close(p, plan.Sink{}, func() string { return "Shuffle: the rows that matched" })
		}
		return rest
	}
	exprs := b.q.Refs(f.layout)
	for i, e := range exprs {
		if !j.build.Output().Has(e.Column) {
			exprs[i] = plan.Null(e.Type)
		}
	}
	b.project(rest, f.layout, exprs)
	return b.bounded(&fragment{pipes: append(f.pipes, rest.pipes...), layout: f.layout}, n)
}

// newHints offers the build side's keys to the scans of the probe side, if unmatched probe rows are dropped.
func (b *builder) newHints(j *hashJoin, t *table) (hints []hint) {
	if kind := j.physicalKind(); kind != plan.InnerJoin && kind != plan.SemiJoin && kind != plan.SilentJoin {
		return nil
	}
	for i, key := range j.probeKeys {
		if key.Op == plan.OpColumn && !key.Type.IsNested() {
			hints = append(hints, hint{table: t, key: i, column: key.Column})
		}
	}
	return hints
}

// probe adds the join to the probe side's pipes, and gives the edge of their marks.
func (b *builder) probe(j *hashJoin, f *fragment, t *table, built []plan.Column, keys []*plan.Expr, needed logical.Set) edge {
	both := slices.Concat(f.layout, built, j.Columns)
	spec := plan.Join{Kind: j.physicalKind(), Keys: placeExprs(f.layout, keys...), Test: placeExprs(both, j.test)[0], NullAware: j.nullAware, MarksBuild: j.keepsBuild()}
	if spec.Banded = placeExprs(f.layout, j.banded)[0]; j.residual != nil {
		spec.Residual = placeExprs(both, plan.And(j.residual...))[0]
	}
	if f.layout = only(both, needed); spec.Kind == plan.SilentJoin {
		f.layout = nil
	}
	spec.Output = placeColumns(both, f.layout)
	marks := edge{kind: t.edge.kind, partitions: t.edge.partitions}
	for _, p := range f.pipes {
		own := spec
		if own.Table = p.use(t); own.MarksBuild {
			out := p.addOutput(marks.partitions)
			own.MarksOutput, marks.from = out.output, append(marks.from, out)
		}
		p.Operators = append(p.Operators, plan.Operator{Join: &own})
		p.steps = append(p.steps, func() string {
			conditions := j.Conditions
			if j.Test != nil {
				conditions = append(slices.Clip(conditions), j.Test)
			}
			return fmt.Sprintf("Hash join (%s) with %s on %s%s", j.Kind, t.name, b.show(plan.And(conditions...)), b.expected(j.Node))
		})
	}
	return marks
}

// buildRows reads the build side again, keeping the rows that the join's kind calls for.
func (b *builder) buildRows(j *hashJoin, t *table, built []plan.Column, marks edge) *fragment {
	tasks := t.edge.partitions
	if t.spec.Broadcast {
		tasks = b.reducers(b.model.Rows(j.build))
	}
	p := b.newPipe(plan.Source{}, tasks, func() string { return "Read the rows of " + t.name + " with their marks" })
	p.Source.BuildRows = &plan.BuildRows{Rows: p.addInput(t.edge), Marks: p.addInput(marks), Broadcast: t.spec.Broadcast}
	if j.Kind == logical.Mark {
		return &fragment{pipes: []*pipe{p}, layout: slices.Concat(built, j.Columns)}
	}
	mark := b.q.NewColumn("matched", types.Boolean)
	f, condition := &fragment{pipes: []*pipe{p}, layout: append(slices.Clip(built), mark)}, b.q.Ref(mark)
	if j.Kind != logical.Semi {
		condition = plan.Test(function.Not, condition)
	}
	b.filter(f, condition, built)
	return f
}
