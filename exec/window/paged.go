package window

import (
	"cmp"

	"skep/exec/aggregate"
	"skep/exec/plan"
	"skep/exec/vector"
)

// pagedAggregate applies an aggregate to frames that may reach over many pages. It holds only the pages in which they start
// and end; one state stands for each page between.
type pagedAggregate struct {
	*windower
	call   plan.AggregateCall
	args   pageValues
	frames pageFrames
	// states has a row for each page, from the first time that one is needed.
	states  *vector.Batch
	growing growing
}

func (a *pagedAggregate) ends(frame span) [2]int {
	return [2]int{a.pageOf(frame.from), a.pageOf(max(frame.from, frame.to-1))}
}

func (a *pagedAggregate) page(page int) (*vector.Vector, error) {
	frames, err := a.frames(page)
	out := vector.New(a.call.Type)
	if err == nil && a.rows.Count() == 1 {
		return out, a.between(0, 0, frames, out)
	}
	for len(frames) > 0 && err == nil {
		ends, count := a.ends(frames[0]), 1
		for count < len(frames) && a.ends(frames[count]) == ends {
			count++
		}
		part := vector.New(a.call.Type)
		if err = a.between(ends[0], ends[1], frames[:count], part); err == nil {
			out.Append(part)
		}
		frames = frames[count:]
	}
	return out, err
}

// between takes frames that all start in one page and end in one, and may change them.
func (a *pagedAggregate) between(first, last int, frames []span, out *vector.Vector) error {
	if last-first > 1 && !aggregate.Combines(a.call) {
		return onceEach(frames, out, func(distinct []span, results *vector.Vector) error {
			return a.aggregateGrowing(a.call, &a.growing, distinct, results, a.feed)
		})
	}
	args, err := a.joined(first, last)
	if err != nil {
		return err
	}
	start, skipped := a.rowsOf(first).from, int32(max(last-first-1, 0)*a.rows.PageRows)
	for i, frame := range frames {
		frames[i] = span{frame.from - start, frame.to - start - skipped}
	}
	if skipped == 0 {
		return a.aggregate(a.call, args, frames, out)
	}
	middle, err := a.stateOf(span{int32(first + 1), int32(last)})
	if err != nil {
		return err
	}
	return onceEach(frames, out, func(distinct []span, results *vector.Vector) error {
		// The results of the quick aggregates are also their states.
		outer := &vector.Batch{Len: len(distinct), Columns: []*vector.Vector{vector.New(a.call.Type)}}
		if !aggregateInOnePass(a.call, args, distinct, outer.Columns[0]) {
			return a.aggregateByTree(a.call, args, distinct, middle, results)
		}
		part := vector.NewBatch(outer.Types())
		return a.task.InParts(outer.Len, func(from, to int) error {
			combiner := newAccumulator(a.call, to-from).(aggregate.Combiner)
			part.Slice(outer, from, to)
			if err := cmp.Or(combiner.Merge(vector.AllRows(part.Len), part), mergeIntoAll(combiner, part.Len, middle)); err != nil {
				return err
			}
			return appendResults(results, combiner, part.Len)
		})
	})
}

func (a *pagedAggregate) joined(first, last int) (*vector.Batch, error) {
	head, headErr := a.args(first)
	tail, err := a.args(last)
	if err = cmp.Or(headErr, err); err != nil || first == last {
		return head, err
	}
	both := vector.NewBatch(head.Types())
	both.Append(head)
	both.Append(tail)
	return both, nil
}

func (a *pagedAggregate) feed(into aggregate.Accumulator, rows span) error {
	for rows.len() > 0 {
		page := a.pageOf(rows.from)
		held := a.rowsOf(page)
		args, err := a.args(page)
		if err == nil {
			err = feedOne(args, span{rows.from - held.from, min(rows.to, held.to) - held.from}, into.Update)
		}
		if err = cmp.Or(err, a.task.Demand(a.account, 2*into.Size())); err != nil {
			return err
		}
		rows.from = held.to
	}
	return nil
}

// stateOf merges the states of some whole pages.
func (a *pagedAggregate) stateOf(pages span) (*vector.Batch, error) {
	merged := newAccumulator(a.call, 1).(aggregate.Combiner)
	if a.states == nil {
		a.states = vector.NewBatch(merged.StateTypes())
		for page := range a.rows.Count() {
			state := newAccumulator(a.call, 1).(aggregate.Combiner)
			if err := cmp.Or(a.task.Context.Err(), a.feed(state, a.rowsOf(page))); err != nil {
				return nil, err
			}
			a.states.Append(statesOf(state, 1))
		}
	}
	err := feedOne(a.states, pages, merged.Merge)
	return statesOf(merged, 1), err
}
