package window

import (
	"cmp"

	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
)

// pageFrames gives the frame of each row of a page.
type pageFrames func(page int) ([]span, error)

// A boundFinder finds where a row's frame starts or ends. It keeps its first error in err.
type boundFinder struct {
	find func(*place) int32
	err  error
}

func (w *windower) framer(frame plan.Frame) (pageFrames, error) {
	start, end := w.boundFinder(frame.Unit, frame.Start, 0), w.boundFinder(frame.Unit, frame.End, 1)
	return func(page int) ([]span, error) {
		frames := make([]span, w.rowsOf(page).len())
		w.eachRow(page, func(at *place) {
			from := start.find(at)
			frames[at.index] = span{from, max(from, end.find(at))}
		})
		return frames, cmp.Or(start.err, end.err)
	}, cmp.Or(start.err, end.err)
}

// boundFinder finds a frame's first row if past is 0, and the row after its last if past is 1.
func (w *windower) boundFinder(unit plan.FrameUnit, bound plan.Bound, past int32) *boundFinder {
	shift := func(index int32, within span) int32 {
		return int32(max(int64(within.from), min(int64(within.to), int64(index+past)+max(min(bound.Offset, 1<<32), -1<<32))))
	}
	switch {
	case bound.Unbounded:
		return &boundFinder{find: func(at *place) int32 { return at.partition.from + past*at.partition.len() }}
	case unit == plan.RowsFrame:
		return &boundFinder{find: func(at *place) int32 { return shift(at.row, at.partition) }}
	case bound.Edge != nil:
		return w.edgeFinder(bound, past)
	case bound.Offset == 0:
		return &boundFinder{find: func(at *place) int32 { return at.peers.from + past*at.peers.len() }}
	}
	return &boundFinder{find: func(at *place) int32 { return w.peers.member(shift(at.group, at.groups)) }}
}

// edgeFinder walks from the last row's bound to this one's. It may have to step back: a month after 23:00 on 30 January
// is later than a month after 01:00 on the 31st.
func (w *windower) edgeFinder(bound plan.Bound, past int32) *boundFinder {
	finder := &boundFinder{}
	var values pageValues
	values, finder.err = w.evaluator(bound.Key, bound.Edge)
	reader := func(column int) func(row int32) (*vector.Vector, int) {
		var held span
		var page *vector.Batch
		return func(row int32) (*vector.Vector, int) {
			if row < held.from || row >= held.to {
				next, err := values(w.pageOf(row))
				if finder.err = cmp.Or(finder.err, err); err != nil {
					return nil, 0
				}
				held, page = w.rowsOf(w.pageOf(row)), next
			}
			return page.Columns[column], int(row - held.from)
		}
	}
	keyAt, edgeAt, cursor := reader(0), reader(1), int32(0)
	finder.find = func(at *place) int32 {
		edges, e := edgeAt(at.row)
		reached := func(row int32) bool {
			keys, k := keyAt(row)
			return finder.err == nil && order.Compare(w.spec.Order[0], keys, k, edges, e) >= int(past)
		}
		for cursor = max(cursor, at.partition.from); finder.err == nil && cursor < at.partition.to && !reached(cursor); {
			cursor++
		}
		for finder.err == nil && cursor > at.partition.from && reached(cursor-1) {
			cursor--
		}
		return cursor
	}
	return finder
}
