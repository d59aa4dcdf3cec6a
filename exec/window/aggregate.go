package window

import (
	"cmp"
	"slices"

	"skep/exec/aggregate"
	"skep/exec/plan"
	"skep/exec/vector"
)

// aggregate applies an aggregate to frames of some rows, in the cheapest way that their shape allows.
func (w *windower) aggregate(call plan.AggregateCall, args *vector.Batch, frames []span, out *vector.Vector) error {
	if aggregateInOnePass(call, args, frames, out) {
		return nil
	}
	return onceEach(frames, out, func(distinct []span, results *vector.Vector) error {
		var rows int64
		for _, frame := range distinct {
			rows += int64(frame.len())
		}
		if rows <= 16*int64(len(frames)) {
			return w.aggregateEach(call, args, distinct, results)
		}
		if aggregate.Combines(call) {
			return w.aggregateByTree(call, args, distinct, nil, results)
		}
		return w.aggregateGrowing(call, new(growing), distinct, results, func(into aggregate.Accumulator, rows span) error {
			return feedOne(args, rows, into.Update)
		})
	})
}

// onceEach has compute append a result for each run of equal frames.
func onceEach(frames []span, out *vector.Vector, compute func(distinct []span, results *vector.Vector) error) error {
	var distinct []span
	frameOf := make([]int32, len(frames))
	for row, frame := range frames {
		if row == 0 || frame != frames[row-1] {
			distinct = append(distinct, frame)
		}
		frameOf[row] = int32(len(distinct) - 1)
	}
	results := vector.New(out.Type)
	err := compute(distinct, results)
	if err == nil {
		out.Gather(results, frameOf)
	}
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

// feedOne hands on some rows as those of group 0.
func feedOne(source *vector.Batch, rows span, take func([]int32, *vector.Batch) error) error {
	feed := newFeeder(source, take)
	feed.add(0, rows)
	return feed.flush()
}

// mergeIntoAll merges one state into up to a batch of groups.
func mergeIntoAll(combiner aggregate.Combiner, groups int, state *vector.Batch) error {
	repeated := vector.NewBatch(state.Types())
	repeated.Gather(state, make([]int32, groups))
	return combiner.Merge(vector.AllRows(groups), repeated)
}

func statesOf(combiner aggregate.Combiner, groups int) *vector.Batch {
	states := vector.NewBatch(combiner.StateTypes())
	states.Reset(groups)
	combiner.State(0, states.Columns)
	return states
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

// growing is a state, the frame that it covers, and its result.
type growing struct {
	state   aggregate.Accumulator
	covered span
	result  *vector.Vector
}

// aggregateGrowing keeps one state for as long as each frame only extends the one before.
func (w *windower) aggregateGrowing(call plan.AggregateCall, g *growing, frames []span, results *vector.Vector, feed func(aggregate.Accumulator, span) error) error {
	for _, frame := range frames {
		if g.state == nil || frame.from != g.covered.from || frame.to < g.covered.to {
			*g = growing{state: newAccumulator(call, 1), covered: span{frame.from, frame.from}}
		}
		if frame != g.covered || g.result == nil {
			err := cmp.Or(w.task.Context.Err(), feed(g.state, span{g.covered.to, frame.to}))
			if g.covered, g.result = frame, vector.New(call.Type); err == nil {
				err = appendResults(g.result, g.state, 1)
			}
			if err != nil {
				return err
			}
		}
		results.Append(g.result)
	}
	return nil
}

// fanOut is how many nodes of one level of the tree make a node of the next.
const fanOut = 4

// aggregateByTree covers each frame with a few rows and the states of ever larger blocks of rows: a segment tree. Every
// frame also takes in the one state in common, unless that is nil.
func (w *windower) aggregateByTree(call plan.AggregateCall, args *vector.Batch, frames []span, common *vector.Batch, results *vector.Vector) error {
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
		levels = append(levels, statesOf(combiner, nodes))
	}
	return w.task.InParts(len(frames), func(from, to int) error {
		combiner, uncovered := newAccumulator(call, to-from).(aggregate.Combiner), slices.Clone(frames[from:to])
		if common != nil {
			if err := mergeIntoAll(combiner, to-from, common); err != nil {
				return err
			}
		}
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
