// Package stage cuts a logical plan into the stages of a MapReduce job, and gives every column its position.
//
// A shuffle costs more than most queries, so a pipeline is cut only where rows must meet: small join sides are broadcast,
// aggregates combine map-side, and whatever already runs in one task stays there.
package stage

import (
	"fmt"
	"math"
	"slices"

	"skep/exec/plan"
	"skep/planner/cost"
	"skep/planner/logical"
	"skep/sql/types"
)

// Cluster is what the job will run on.
type Cluster struct {
	Workers, Slots int
	// Memory is one worker's budget, in bytes.
	Memory int64
	// ManyTasks and NoBroadcast are for tests: they give small tables the plans of large ones. NoRewrites skips what is optional.
	ManyTasks, NoBroadcast, NoRewrites bool
}

// A pipe is a stage that can still take more operators.
type pipe struct {
	*plan.Stage
	index int
	edges []edge
	steps []func() string
	// hinted lists the hints that its scan has taken.
	hinted []hint
}

// An edge is the outputs that make one input. Their stages may not have their places in the job yet.
type edge struct {
	kind       plan.EdgeKind
	from       []port
	partitions int
}

type port struct {
	pipe      *pipe
	output    int
	allRounds bool
}

// A fragment is the pipes whose rows together are those of a logical node.
type fragment struct {
	pipes  []*pipe
	layout []plan.Column
	// hashed, if set, lists columns such that rows that agree on them are in one task.
	hashed []plan.Column
}

func (f *fragment) isOneTask() bool { return len(f.pipes) == 1 && f.pipes[0].Tasks == 1 }

// groups reports whether rows with equal keys are in one task already.
func (f *fragment) groups(keys []plan.Column) bool {
	return f.isOneTask() || f.hashed != nil && logical.SetOf(f.hashed...).Minus(logical.SetOf(keys...)).IsEmpty()
}

func positions(layout []plan.Column) func(plan.Column) plan.Column {
	places := make(map[plan.Column]plan.Column, len(layout))
	for i, column := range layout {
		places[column] = plan.Column(i)
	}
	return func(column plan.Column) plan.Column {
		place, ok := places[column]
		if !ok {
			panic(fmt.Sprintf("column %d is not among %v", column, layout))
		}
		return place
	}
}

func placeColumns(layout, columns []plan.Column) []plan.Column {
	place, placed := positions(layout), make([]plan.Column, len(columns))
	for i, column := range columns {
		placed[i] = place(column)
	}
	return placed
}

func placeExprs(layout []plan.Column, exprs ...*plan.Expr) []*plan.Expr {
	place, placed := positions(layout), make([]*plan.Expr, len(exprs))
	for i, e := range exprs {
		if e != nil {
			placed[i] = e.Renumber(place)
		}
	}
	return placed
}

func placeOrder(layout []plan.Column, order []plan.SortKey) []plan.SortKey {
	place, placed := positions(layout), slices.Clone(order)
	for i := range placed {
		placed[i].Column = place(order[i].Column)
	}
	return placed
}

func only(layout []plan.Column, needed logical.Set) []plan.Column {
	return slices.DeleteFunc(slices.Clone(layout), func(column plan.Column) bool { return !needed.Has(column) })
}

func (f *fragment) add(operator plan.Operator, describe func() string) {
	for _, p := range f.pipes {
		p.Operators, p.steps = append(p.Operators, operator), append(p.steps, describe)
	}
}

func (f *fragment) unrepeatable() {
	for _, p := range f.pipes {
		p.Unrepeatable = true
	}
}

type builder struct {
	q       *logical.Query
	model   *cost.Model
	cluster Cluster
	closed  []*pipe
	tables  int
	// shuffled lists the tables that have proved too large to broadcast.
	shuffled []int
	// held adds up the bytes that the job's tables and sorts are expected to take.
	held   float64
	shared map[*logical.Shared]sharedRows
	// seeds has the first round of each recursive query that is being cut.
	seeds map[int]edge
}

type sharedRows struct {
	edge   edge
	layout []plan.Column
}

// Cut makes the job for a query.
func Cut(q *logical.Query, model *cost.Model, cluster Cluster) *plan.Job {
	return cutShuffling(q, model, cluster, nil)
}

func cutShuffling(q *logical.Query, model *cost.Model, cluster Cluster, shuffled []int) *plan.Job {
	cluster.Slots = max(cluster.Slots, 1)
	b := &builder{shuffled: shuffled, q: q, model: model, cluster: cluster, shared: map[*logical.Shared]sharedRows{}, seeds: map[int]edge{}}
	for _, root := range q.Roots {
		b.root(root)
	}
	job := &plan.Job{MemoryShare: b.held / float64(cluster.Memory) / float64(max(cluster.Workers, 1))}
	job.Shuffling = func(table int) *plan.Job { return cutShuffling(q, model, cluster, append(shuffled, table)) }
	restartable := b.canRestart()
	for _, p := range b.closed {
		for i := 0; i < len(p.Tables) && !restartable; i++ {
			p.Tables[i].MaxBytes = 0
		}
		for _, e := range p.edges {
			input := plan.Input{Kind: e.kind}
			for _, from := range e.from {
				input.From = append(input.From, plan.OutputRef{Stage: from.pipe.index, Output: from.output, AllRounds: from.allRounds})
			}
			p.Inputs = append(p.Inputs, input)
		}
		job.Stages = append(job.Stages, p.Stage)
	}
	job.Describe = func(stage int) (lines []string) {
		for _, step := range b.closed[stage].steps {
			lines = append(lines, step())
		}
		return lines
	}
	return job
}

// canRestart reports whether the job runs no program, and builds all its tables before it sends a row.
func (b *builder) canRestart() bool {
	sending := 0
	for _, p := range b.closed {
		if p.Sink.Client {
			sending++
		}
		if sending > 1 || slices.ContainsFunc(p.Operators, func(o plan.Operator) bool { return o.Transform != nil }) {
			return false
		}
	}
	return true
}

func (b *builder) root(root logical.Root) {
	f := b.cut(root.Plan, logical.ColumnsOf(root.Exprs...), nil)
	columns := make([]plan.Column, len(root.Exprs))
	for i, e := range root.Exprs {
		columns[i] = b.q.NewColumn("", e.Type)
		if e.Op == plan.OpColumn {
			b.q.Columns[columns[i]].Name = b.q.Columns[e.Column].Name
		}
	}
	b.project(f, columns, root.Exprs)
	description := "Send to client"
	if write := root.Sink.Write; write != nil {
		description = "Write " + root.Name
		// Bringing each partition's rows to one task gives it one file, not one from every task.
		if keys := columns[len(write.Columns):]; slices.ContainsFunc(root.Exprs[len(write.Columns):], b.varies(root.Plan)) && !f.isOneTask() {
			f = b.shuffle(f, plan.Hash, keys, b.reducers(b.model.Rows(root.Plan)))
		}
	} else if root.Sink.Replace != nil {
		description = "Replace the changed files of " + root.Name
	} else if slices.ContainsFunc(f.pipes, func(p *pipe) bool { return len(p.Outputs) > 0 }) {
		// A stage that streams to the client keeps no output, so it cannot be the one that marks a join's rows.
		f = b.shuffle(f, plan.Spread, nil, b.reducers(b.model.Rows(root.Plan)))
	}
	for _, p := range f.pipes {
		b.close(p, root.Sink, func() string { return description })
	}
}

// varies makes a test for expressions that are not the same in every row of n.
func (b *builder) varies(n *logical.Node) func(*plan.Expr) bool {
	var constant logical.Set
	for i, e := range n.Exprs {
		if n.Op == logical.Compute && e.Op == plan.OpConst {
			constant.Add(n.Columns[i])
		}
	}
	return func(e *plan.Expr) bool { return !constant.Covers(e) }
}

func (b *builder) newPipe(source plan.Source, tasks int, describe func() string) *pipe {
	return &pipe{Stage: &plan.Stage{Source: source, Tasks: tasks}, steps: []func() string{describe}}
}

func (b *builder) close(p *pipe, sink plan.Sink, describe func() string) {
	role := "Reducer"
	if p.Source.Scan != nil || p.Source.Values != nil {
		role = "Map"
	}
	p.index, p.Sink, p.steps = len(b.closed), sink, append(p.steps, describe)
	// A scan uses a hint only while it pays, so what reaches a later stage's join may differ from run to run.
	for _, h := range p.hinted {
		joins := func(o plan.Operator) bool { return o.Join != nil && p.Tables[o.Join.Table].ID == h.table.spec.ID }
		p.Unrepeatable = p.Unrepeatable || !slices.ContainsFunc(p.Operators, joins)
	}
	p.Name = fmt.Sprintf("%s %d", role, p.index+1)
	b.closed = append(b.closed, p)
}

func (p *pipe) addInput(e edge) int {
	p.edges = append(p.edges, e)
	return len(p.edges) - 1
}

func (p *pipe) addOutput(partitions int) port {
	p.Outputs = append(p.Outputs, partitions)
	return port{pipe: p, output: len(p.Outputs) - 1}
}

// send ends a fragment's pipes in an edge.
func (b *builder) send(f *fragment, kind plan.EdgeKind, keys []plan.Column, partitions int) edge {
	e := edge{kind: kind, partitions: partitions}
	for _, p := range f.pipes {
		out := p.addOutput(partitions)
		e.from = append(e.from, out)
		b.close(p, plan.Sink{Exchange: &plan.Exchange{Output: out.output, Keys: placeColumns(f.layout, keys)}}, func() string {
			if kind == plan.Hash {
				return "Shuffle: hash of " + b.names(keys)
			}
			return "Shuffle: " + kind.String()
		})
	}
	return e
}

func (b *builder) types(columns []plan.Column) []types.Type { return plan.TypesOf(b.q.Refs(columns)) }

// holds notes that the job keeps some rows in memory, and gives their bytes.
func (b *builder) holds(rows float64, layout []plan.Column) float64 {
	const bytesPerEntry, bytesPerString = 16, 32
	width := float64(bytesPerEntry + 8*len(layout))
	for _, t := range b.types(layout) {
		if t.Layout() > types.LayoutFloat {
			width += bytesPerString
		}
	}
	b.held += rows * width
	return rows * width
}

func (b *builder) receive(e edge, layout []plan.Column) *fragment {
	p := b.newPipe(plan.Source{Shuffle: &plan.Shuffle{Types: b.types(layout)}}, e.partitions, func() string { return "Read shuffle" })
	p.addInput(e)
	return &fragment{pipes: []*pipe{p}, layout: layout}
}

func (b *builder) shuffle(f *fragment, kind plan.EdgeKind, keys []plan.Column, partitions int) *fragment {
	if partitions == 1 || kind == plan.Hash && len(keys) == 0 {
		kind, keys, partitions = plan.Gather, nil, 1
	}
	next := b.receive(b.send(f, kind, keys, partitions), f.layout)
	next.hashed = keys
	return next
}

func (b *builder) gather(f *fragment) *fragment {
	if f.isOneTask() {
		return f
	}
	return b.shuffle(f, plan.Gather, nil, 1)
}

// A second task is worth starting from minRowsPerTask. A reducer's tables should stay near the cache, and a map task
// should be short enough to run again.
const (
	minRowsPerTask   = 8_000
	rowsPerReducer   = 1_000_000
	rowsPerMapTask   = 4_000_000
	maxReducerRounds = 64
	maxMapRounds     = 10_000
)

// tasks is a number that keeps every slot busy to the end.
func (b *builder) tasks(rows, rowsPerTask, maxRounds float64) int {
	slots := float64(b.cluster.Slots)
	if b.cluster.ManyTasks {
		return b.cluster.Slots + 1
	}
	if rows < minRowsPerTask*slots {
		return max(1, int(rows/minRowsPerTask))
	}
	return int(slots * min(math.Ceil(rows/slots/rowsPerTask), maxRounds))
}

func (b *builder) reducers(rows float64) int {
	const budgetPerRow = 2048
	return b.tasks(rows, max(min(rowsPerReducer, float64(b.cluster.Memory)/budgetPerRow), minRowsPerTask), maxReducerRounds)
}

// smallReducers keeps each reducer's hash table or sort within the processor's cache, where tasks cost next to nothing.
func (b *builder) smallReducers(rows float64) int {
	const rowsInCache, maxRounds = 64_000, 32
	if b.cluster.Workers > 1 {
		return b.reducers(rows)
	}
	return max(b.reducers(rows), b.tasks(rows, rowsInCache, maxRounds))
}

// project makes the fragment's rows the given expressions, under the given ids.
func (b *builder) project(f *fragment, columns []plan.Column, exprs []*plan.Expr) {
	if !slices.EqualFunc(b.q.Refs(f.layout), exprs, (*plan.Expr).Equal) {
		f.add(plan.Operator{Project: &plan.Project{Exprs: placeExprs(f.layout, exprs...)}}, func() string { return "Project " + b.show(exprs...) })
	}
	if slices.ContainsFunc(exprs, (*plan.Expr).IsVolatile) {
		f.unrepeatable()
	}
	f.layout = columns
}

// narrow drops the columns that are not needed.
func (b *builder) narrow(f *fragment, needed logical.Set) *fragment {
	kept := only(f.layout, needed)
	b.project(f, kept, b.q.Refs(kept))
	return f
}
