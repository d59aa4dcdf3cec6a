package function

import (
	"math/bits"
	"slices"

	"skep/exec/vector"
	"skep/sql/types"
)

// noElement is the place of an element that a list does not have.
const noElement = -1

// picking adapts a strict function whose result is an element of its first argument, and so is not copied. Choose sets
// each row's place in the list's last child, or noElement; it need not mind the rows that are NULL.
func picking(choose func(places []int32, args []*vector.Vector)) func(*site) (Kernel, error) {
	return func(*site) (Kernel, error) {
		var places []int32
		var missing []bool
		return func(args []*vector.Vector, out *vector.Vector) error {
			places, missing = vector.Resize(places, out.Len), vector.Resize(missing, out.Len)
			choose(places, args)
			for i, place := range places {
				places[i], missing[i] = max(place, 0), place < 0
			}
			elements := args[0].Children[len(args[0].Children)-1]
			for i, null := range out.Nulls {
				missing[i] = missing[i] || null
			}
			if elements.Len > 0 {
				out.Gather(elements, places)
			}
			if slices.Contains(missing, true) {
				out.AddNulls(missing)
			}
			return nil
		}, nil
	}
}

// placeOf takes an index from 0.
func placeOf(list vector.Span, index int64) int32 {
	return int32(int64(list.Start)+index) | -int32(vector.Bit(uint64(index) >= uint64(list.Len)))
}

func byIndex(first int64) func([]int32, []*vector.Vector) {
	return func(places []int32, args []*vector.Vector) {
		indexes := args[1].Ints
		for i, list := range args[0].Spans {
			places[i] = placeOf(list, indexes[i]-first)
		}
	}
}

func fromEitherEnd(places []int32, args []*vector.Vector) {
	for i, list := range args[0].Spans {
		n := args[1].Ints[i]
		places[i] = placeOf(list, n-1+(int64(list.Len)+1)&(n>>63))
	}
}

// byEquality finds the first element or key of argument 0 that equals argument 1.
func byEquality(places []int32, args []*vector.Vector) {
	elements, wanted := args[0].Children[0], args[1]
	plain := elements.Nulls == nil && wanted.Nulls == nil
	switch {
	case plain && isNarrow(elements) && isNarrow(wanted):
		findInts(places, args[0].Spans, elements.Ints, wanted.Ints)
	case plain && elements.Type.Layout() == types.LayoutBytes:
		firstWhere(places, args[0].Spans, func(i, at int) bool { return string(elements.Bytes(at)) == string(wanted.Bytes(i)) })
	default:
		firstWhere(places, args[0].Spans, func(i, at int) bool { return vector.Compare(elements, at, wanted, i) == 0 })
	}
}

func firstWhere(places []int32, lists []vector.Span, matches func(i, at int) bool) {
	for i, list := range lists {
		places[i] = noElement
		for at := list.Start; at < list.Start+list.Len; at++ {
			if matches(i, int(at)) {
				places[i] = int32(at)
				break
			}
		}
	}
}

// shortList is the length up to which a list is handled in a fixed number of steps. A loop whose length changes from row
// to row costs more in wrongly predicted branches.
const shortList = 8

//go:noinline
func findInts(places []int32, lists []vector.Span, elements, wanted []int64) {
	for i, list := range lists {
		rest, n := elements[list.Start:], wanted[i]
		if list.Len > shortList || len(rest) < shortList {
			places[i] = placeOf(list, int64(slices.Index(rest[:list.Len], n)))
			continue
		}
		e := (*[shortList]int64)(rest)
		equal := truth(e[0] == n) | truth(e[1] == n)<<1 | truth(e[2] == n)<<2 | truth(e[3] == n)<<3 |
			truth(e[4] == n)<<4 | truth(e[5] == n)<<5 | truth(e[6] == n)<<6 | truth(e[7] == n)<<7
		places[i] = placeOf(list, int64(bits.TrailingZeros64(uint64(equal))))
	}
}

// finding adapts a function of where byEquality finds argument 1.
func finding(give func(s *site, places []int32, args []*vector.Vector, out *vector.Vector)) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) {
		var places []int32
		return func(args []*vector.Vector, out *vector.Vector) error {
			places = vector.Resize(places, out.Len)
			byEquality(places, args)
			give(s, places, args, out)
			return nil
		}, nil
	}
}

func byExtreme(direction int) func([]int32, []*vector.Vector) {
	return func(places []int32, args []*vector.Vector) {
		elements := args[0].Children[0]
		plain, flip := elements.Nulls == nil && isNarrow(elements), int64(direction>>63)
		for i, list := range args[0].Spans {
			best := int(list.Start)
			for at := best + 1; at < int(list.Start+list.Len); at++ {
				if plain {
					best += (at - best) & -vector.Bit(elements.Ints[at]^flip > elements.Ints[best]^flip)
				} else if elements.IsNull(best) || !elements.IsNull(at) && vector.Compare(elements, at, elements, best) == direction {
					best = at
				}
			}
			places[i] = placeOf(list, int64(best)-int64(list.Start))
		}
	}
}

// selecting adapts a strict function whose result has some elements of its first argument, each at most once, in any
// order. The body appends their places.
func selecting(newBody func(s *site) func(r *row, places []int32) []int32) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) {
		var places []int32
		body := newBody(s)
		choose := s.eachRow(func(r *row) {
			start := len(places)
			if places = body(r, places); r.hasRoomForElements(len(places)) {
				r.out.Spans[r.i] = vector.Span{Start: uint32(start), Len: uint32(len(places) - start)}
			}
		}, false)
		return func(args []*vector.Vector, out *vector.Vector) error {
			places = places[:0]
			if err := choose(args, out); err != nil {
				return err
			}
			out.Children[0].Gather(args[0].Children[0], places)
			out.Children[0].Flatten()
			return nil
		}, nil
	}
}

// appendPlaces lists the elements of argument 0.
func (r *row) appendPlaces(places []int32) []int32 {
	for at, end := r.elements(0); at < end; at++ {
		places = append(places, int32(at))
	}
	return places
}

// quickArray builds arrays of numbers or text, by laying the arguments end to end and picking from them in turn.
func quickArray(s *site) shortcut {
	if s.result.Element().IsNested() {
		return nil
	}
	pool, width := vector.New(s.result.Element()), len(s.args)
	var places []int32
	return func(args []*vector.Vector, out *vector.Vector) bool {
		size := int64(elementBytes * width * out.Len)
		for _, arg := range args {
			for _, span := range arg.Spans {
				size += int64(span.Len)
			}
		}
		if size > s.resultLimit()/2 {
			return false
		}
		if len(places) != width*out.Len {
			places = vector.Resize(places, width*out.Len)
			for at := range places {
				places[at] = int32(at%width*out.Len + at/width)
			}
		}
		pool.Reset(0)
		for _, arg := range args {
			pool.Append(arg)
		}
		for i := range out.Spans {
			out.Spans[i] = vector.Span{Start: uint32(i * width), Len: uint32(width)}
		}
		out.Children[0].Gather(pool, places)
		return true
	}
}

// newExplode picks a batch of elements at once.
func newExplode(*site) (Generator, error) {
	var places [vector.BatchSize + shortList]int32
	var row int
	var done uint32 // of the row's elements
	return func(args []*vector.Vector, out *vector.Batch, origins *[]int32) (bool, error) {
		lists, rows, n := args[0], vector.Resize(*origins, len(places)), 0
		for row < lists.Len && n < vector.BatchSize {
			list := lists.Spans[row]
			left := int(list.Len-done) * vector.Bit(!lists.IsNull(row))
			taken := min(left, vector.BatchSize-n)
			for k := 0; ; k += shortList {
				p, i := int32(list.Start+done)+int32(k), int32(row)
				to, from := (*[shortList]int32)(places[n+k:]), (*[shortList]int32)(rows[n+k:])
				to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = p, p+1, p+2, p+3, p+4, p+5, p+6, p+7
				from[0], from[1], from[2], from[3], from[4], from[5], from[6], from[7] = i, i, i, i, i, i, i, i
				if k+shortList >= taken {
					break
				}
			}
			if n, done = n+taken, done+uint32(taken); taken == left {
				row, done = row+1, 0
			}
		}
		out.Len, *origins = n, rows[:n]
		for c, column := range out.Columns {
			column.Gather(lists.Children[c], places[:n])
		}
		if row < lists.Len {
			return false, nil
		}
		row = 0
		return true, nil
	}, nil
}
