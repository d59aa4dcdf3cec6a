package window

import (
	"skep/exec/aggregate"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/types"
)

// aggregateInOnePass computes the commonest aggregates in constant time a row, whatever the frames. It reports false for
// any other.
func aggregateInOnePass(call plan.AggregateCall, args *vector.Batch, frames []span, out *vector.Vector) bool {
	switch {
	case call.Distinct || call.Filter != nil || len(args.Columns) > 1:
		return false
	case call.Func == aggregate.Count:
		out.Reset(len(frames))
		differences(out.Ints, countsBefore(args), frames)
		return true
	case call.Func == aggregate.Min || call.Func == aggregate.Max:
		extremes(args.Columns[0], 2*vector.Bit(call.Func == aggregate.Max)-1, frames, out)
		return true
	}
	if call.Func != aggregate.Sum || !floatSums(args.Columns[0], frames, out) && !sums(args, frames, out) {
		return false
	}
	counts := countsBefore(args)
	for row, frame := range frames {
		if counts[frame.to] == counts[frame.from] {
			out.SetNull(row)
		}
	}
	return true
}

func differences(out, before []int64, frames []span) {
	for row, frame := range frames {
		out[row] = before[frame.to] - before[frame.from]
	}
}

func countsBefore(args *vector.Batch) []int64 {
	before := make([]int64, args.Len+1)
	for row := range args.Len {
		before[row+1] = before[row] + int64(vector.Bit(len(args.Columns) == 0 || !args.Columns[0].IsNull(row)))
	}
	return before
}

// sums subtracts running totals, which is exact for integers. It reports false if any total might not fit its type.
func sums(args *vector.Batch, frames []span, out *vector.Vector) bool {
	values := args.Columns[0]
	if values.Type.Layout() != types.LayoutInt || values.Highs != nil {
		return false
	}
	before, magnitude := make([]int64, args.Len+1), 0.0
	for row, value := range values.Ints {
		if values.IsNull(row) {
			value = 0
		}
		before[row+1], magnitude = before[row]+value, magnitude+max(float64(value), -float64(value))
	}
	if magnitude > 1e17 || out.Type.Kind == types.KindDecimal && !types.Int128From(int64(2*magnitude)).FitsPrecision(int(out.Type.Precision)) {
		return false
	}
	out.Reset(len(frames))
	differences(out.Ints, before, frames)
	return true
}

// floatSums never subtracts, since a large value that has left the frame would spoil the total. A frame is the rows before a
// pivot, whose totals were taken backwards, and a running total of the rest. It reports false if frames step back.
func floatSums(values *vector.Vector, frames []span, out *vector.Vector) bool {
	if !values.Type.IsFloating() {
		return false
	}
	at := func(row int32) float64 {
		if values.IsNull(int(row)) {
			return 0
		}
		return values.Floats[row]
	}
	out.Reset(len(frames))
	toPivot := make([]float64, values.Len+1)
	var covered span
	var pivot int32
	var running float64
	for row, frame := range frames {
		switch {
		case frame.from < covered.from || frame.to < covered.to:
			return false
		case frame.from >= covered.to:
			pivot, covered.to, running, toPivot[frame.from] = frame.from, frame.from, 0, 0
		case frame.from > pivot:
			pivot, running, toPivot[covered.to] = covered.to, 0, 0
			for i := pivot - 1; i >= frame.from; i-- {
				toPivot[i] = at(i) + toPivot[i+1]
			}
		}
		for i := covered.to; i < frame.to; i++ {
			running += at(i)
		}
		covered, out.Floats[row] = frame, toPivot[frame.from]+running
	}
	return true
}

// extremes slides over the frames with a queue of the rows that may yet be the best, the best first.
func extremes(values *vector.Vector, direction int, frames []span, out *vector.Vector) {
	narrow := values.Ints != nil && values.Highs == nil
	beats := func(a, b int32) bool {
		if narrow {
			return values.Ints[a] == values.Ints[b] || values.Ints[a] > values.Ints[b] == (direction > 0)
		}
		return vector.Compare(values, int(a), values, int(b))*direction >= 0
	}
	picks, nulls := make([]int32, len(frames)), make([]bool, len(frames))
	var queue []int32
	var covered span
	for row, frame := range frames {
		if frame.from < covered.from || frame.to < covered.to || frame.from > covered.to {
			queue, covered.to = queue[:0], frame.from
		}
		for next := covered.to; next < frame.to; next++ {
			if values.IsNull(int(next)) {
				continue
			}
			for len(queue) > 0 && beats(next, queue[len(queue)-1]) {
				queue = queue[:len(queue)-1]
			}
			queue = append(queue, next)
		}
		for len(queue) > 0 && queue[0] < frame.from {
			queue = queue[1:]
		}
		if covered, nulls[row] = frame, len(queue) == 0; len(queue) > 0 {
			picks[row] = queue[0]
		}
	}
	out.Gather(values, picks)
	out.Nulls = nulls
}
