package window

import (
	"slices"
	"sort"

	"skep/exec/aggregate"
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// frames gives each row's frame.
func (w *windower) frames(frame plan.Frame) ([]span, error) {
	start, err := w.boundFinder(frame.Unit, frame.Start, 0)
	if err != nil {
		return nil, err
	}
	end, err := w.boundFinder(frame.Unit, frame.End, 1)
	if err != nil {
		return nil, err
	}
	frames := make([]span, w.sorted.Len)
	w.eachRow(func(at place) {
		from := start(at)
		frames[at.row] = span{from, max(from, end(at))}
	})
	return frames, nil
}

// boundFinder finds a frame's first row if past is 0, and the row after its last if past is 1.
func (w *windower) boundFinder(unit plan.FrameUnit, bound plan.Bound, past int32) (func(place) int32, error) {
	shift := func(index int32, within span) int32 {
		return int32(max(int64(within.from), min(int64(within.to), int64(index+past)+max(min(bound.Offset, 1<<32), -1<<32))))
	}
	switch {
	case bound.Unbounded:
		return func(at place) int32 { return at.partition.from + past*at.partition.len() }, nil
	case unit == plan.RowsFrame:
		return func(at place) int32 { return shift(at.row, at.partition) }, nil
	case bound.Edge == nil:
		return func(at place) int32 { return w.peers[shift(at.group, at.groups)] }, nil
	}
	values, err := w.evaluate(bound.Key, bound.Edge)
	return func(at place) int32 {
		return at.partition.from + int32(sort.Search(int(at.partition.len()), func(i int) bool {
			return order.Compare(w.spec.Order[0], values.Columns[0], int(at.partition.from)+i, values.Columns[1], int(at.row)) >= int(past)
		}))
	}, err
}

// aggregate applies an aggregate to each distinct frame, in the cheapest way that the frames' shape allows.
func (w *windower) aggregate(call plan.AggregateCall, args *vector.Batch, frames []span, out *vector.Vector) error {
	if aggregateInOnePass(call, args, frames, out) {
		return nil
	}
	var distinct []span
	frameOf := make([]int32, len(frames))
	for row, frame := range frames {
		if row == 0 || frame != frames[row-1] {
			distinct = append(distinct, frame)
		}
		frameOf[row] = int32(len(distinct) - 1)
	}
	var rows int64
	for _, frame := range distinct {
		rows += int64(frame.len())
	}
	results := vector.New(call.Type)
	_, combines := aggregate.StateTypes(call)
	var err error
	switch {
	case rows <= 16*int64(len(frames)):
		err = w.aggregateEach(call, args, distinct, results)
	case combines:
		err = w.aggregateByTree(call, args, distinct, results)
	default:
		err = w.aggregateGrowing(call, args, distinct, results)
	}
	out.Gather(results, frameOf)
	return err
}

// feeder collects pairs of a group and a row, and hands them on a batch at a time.
type feeder struct {
	source, picked *vector.Batch
	groups, rows   []int32
	take           func(groups []int32, rows *vector.Batch) error
	err            error
}

func newFeeder(source *vector.Batch, take func([]int32, *vector.Batch) error) *feeder {
	return &feeder{source: source, picked: vector.NewBatch(source.Types()), take: take}
}

func (f *feeder) add(group int, rows span) {
	for row := rows.from; row < rows.to; row++ {
		if f.groups, f.rows = append(f.groups, int32(group)), append(f.rows, row); len(f.rows) == vector.BatchSize {
			f.err = f.flush()
		}
	}
}

// flush also returns any earlier error.
func (f *feeder) flush() error {
	if f.err == nil && len(f.rows) > 0 {
		f.picked.Gather(f.source, f.rows)
		f.err = f.take(f.groups, f.picked)
	}
	f.groups, f.rows = f.groups[:0], f.rows[:0]
	return f.err
}

func newAccumulator(call plan.AggregateCall, groups int) aggregate.Accumulator {
	accumulator := aggregate.NewCall(call)
	aggregate.ExpectEmptyGroups(accumulator)
	accumulator.Grow(groups)
	return accumulator
}

func appendResults(results *vector.Vector, accumulator aggregate.Accumulator, groups int) error {
	part := vector.New(results.Type)
	part.Reset(groups)
	err := accumulator.Final(0, part)
	results.Append(part)
	return err
}

// aggregateEach makes each frame a group.
func (w *windower) aggregateEach(call plan.AggregateCall, args *vector.Batch, frames []span, results *vector.Vector) error {
	return w.task.InParts(len(frames), func(from, to int) error {
		accumulator := newAccumulator(call, to-from)
		feed := newFeeder(args, accumulator.Update)
		for group, frame := range frames[from:to] {
			feed.add(group, frame)
		}
		if err := feed.flush(); err != nil {
			return err
		}
		return appendResults(results, accumulator, to-from)
	})
}

// aggregateGrowing keeps one state for as long as each frame only extends the one before.
func (w *windower) aggregateGrowing(call plan.AggregateCall, args *vector.Batch, frames []span, results *vector.Vector) error {
	var accumulator aggregate.Accumulator
	feed := newFeeder(args, func(groups []int32, rows *vector.Batch) error { return accumulator.Update(groups, rows) })
	covered := span{from: -1}
	for _, frame := range frames {
		if err := w.task.Context.Err(); err != nil {
			return err
		}
		if frame.from != covered.from || frame.to < covered.to {
			accumulator, covered = newAccumulator(call, 1), span{frame.from, frame.from}
		}
		feed.add(0, span{covered.to, frame.to})
		covered = frame
		if err := feed.flush(); err != nil {
			return err
		}
		if err := appendResults(results, accumulator, 1); err != nil {
			return err
		}
	}
	return nil
}

// fanOut is how many nodes of one level of the tree make a node of the next.
const fanOut = 4

// aggregateByTree covers each frame with a few rows and the states of ever larger blocks of rows: a segment tree.
func (w *windower) aggregateByTree(call plan.AggregateCall, args *vector.Batch, frames []span, results *vector.Vector) error {
	levels := []*vector.Batch{args}
	feedLevel := func(level int, into aggregate.Combiner) *feeder {
		if level == 0 {
			return newFeeder(args, into.Update)
		}
		return newFeeder(levels[level], into.Merge)
	}
	for nodes := args.Len / fanOut; nodes > 0; nodes /= fanOut {
		combiner := newAccumulator(call, nodes).(aggregate.Combiner)
		feed := feedLevel(len(levels)-1, combiner)
		for node := range int32(nodes) {
			feed.add(int(node), span{node * fanOut, (node + 1) * fanOut})
		}
		if err := feed.flush(); err != nil {
			return err
		}
		states := vector.NewBatch(combiner.StateTypes())
		states.Reset(nodes)
		combiner.State(0, states.Columns)
		levels = append(levels, states)
	}
	return w.task.InParts(len(frames), func(from, to int) error {
		combiner, uncovered := newAccumulator(call, to-from).(aggregate.Combiner), slices.Clone(frames[from:to])
		for level := range levels {
			feed := feedLevel(level, combiner)
			for group, rest := range uncovered {
				parents := span{(rest.from + fanOut - 1) / fanOut, rest.to / fanOut}
				if parents.len() <= 0 {
					feed.add(group, rest)
					parents = span{}
				} else {
					feed.add(group, span{rest.from, parents.from * fanOut})
					feed.add(group, span{parents.to * fanOut, rest.to})
				}
				uncovered[group] = parents
			}
			if err := feed.flush(); err != nil {
				return err
			}
		}
		return appendResults(results, combiner, to-from)
	})
}

// pickValues runs a function that gives its argument's value in some other row.
func (w *windower) pickValues(f *Function, ignoreNulls bool, args *vector.Batch, frames []span, out *vector.Vector) {
	// The pool has the values, then each row's default if there are any, then NULL.
	pool := args.Columns[0]
	candidates := candidates{before: make([]int32, args.Len+1)}
	for row := range args.Len {
		if !ignoreNulls || !pool.IsNull(row) {
			candidates.rows = append(candidates.rows, int32(row))
		}
		candidates.before[row+1] = int32(len(candidates.rows))
	}
	hasDefault := len(args.Columns) == 3
	if hasDefault {
		pool.Append(args.Columns[2])
	}
	pool.AppendValue(types.NullValue)
	picks := slices.Repeat([]int32{int32(pool.Len - 1)}, args.Len)
	w.eachRow(func(at place) {
		n := int64(1)
		if len(args.Columns) > 1 {
			if n = args.Columns[1].Ints[at.row]; args.Columns[1].IsNull(int(at.row)) {
				return
			}
		}
		if row, found := f.pick(candidates, at, frames[at.row], n); found {
			picks[at.row] = row
		} else if hasDefault {
			picks[at.row] = int32(args.Len) + at.row
		}
	})
	out.Gather(pool, picks)
}

// candidates are the rows that a function may pick. Before counts those that come before each row.
type candidates struct{ rows, before []int32 }

// nth counts within some rows: from the first if n is positive, and from the last if it is negative.
func (c candidates) nth(within span, n int64) (int32, bool) {
	first, end := int64(c.before[within.from]), int64(c.before[within.to])
	at := first + n - 1
	if n < 0 {
		at = end + n
	}
	if at < first || at >= end {
		return 0, false
	}
	return c.rows[at], true
}
