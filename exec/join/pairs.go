package join

import (
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
)

func (p *prober) pairUnique() {
	if members := p.lookup.members; members != nil {
		for i, id := range p.ids {
			p.ids[i] = members[max(id, 0)] | id>>31
		}
	}
	p.probeRows, p.buildRows = vector.Resize(p.probeRows, len(p.ids)), vector.Resize(p.buildRows, len(p.ids))
	n := keepFound(p.probeRows, p.buildRows, p.ids)
	p.probeRows, p.buildRows = p.probeRows[:n], p.buildRows[:n]
}

//go:noinline
func keepFound(probeRows, buildRows, found []int32) int {
	n := 0
	buildRows = buildRows[:len(probeRows)]
	for row, match := range found {
		probeRows[n], buildRows[n] = int32(row), match
		n += int(uint32(^match) >> 31)
	}
	return n
}

// onlyAsksWhether reports whether one match tells all that is needed of a probe row.
func (p *prober) onlyAsksWhether() bool {
	return p.spec.Kind == plan.SemiJoin || p.spec.Kind == plan.AntiJoin || p.spec.Kind == plan.MarkJoin
}

// findRanges sets where each row's candidates lie in the list that it returns. Apart from the rest, its reads overlap.
func (p *prober) findRanges(in *vector.Batch) ([]int32, error) {
	p.ranges = vector.Resize(p.ranges, in.Len)
	if band := p.lookup.band; band != nil {
		values, err := p.banded.Eval(in, vector.AllRows(in.Len))
		if err != nil {
			return nil, err
		}
		if p.words = order.Words(p.words, values, plan.SortKey{}); p.words != nil {
			for row, word := range p.words {
				p.ranges[row] = band.candidates(word)
			}
			return band.rows, nil
		}
	}
	starts := p.lookup.starts
	for row, id := range p.ids {
		p.ranges[row] = [2]int32{starts[max(id, 0)], starts[id+1]}
	}
	return p.lookup.members, nil
}

func (p *prober) isUnconditional() bool { return p.residual == nil && p.test == nil }

// pairAll lists the places of a batch of pairs before it reads their rows, so that those reads overlap too.
func (p *prober) pairAll(in *vector.Batch) error {
	members, err := p.findRanges(in)
	for row := 0; err == nil && row < in.Len; {
		p.probeRows, p.buildRows = vector.Resize(p.probeRows, vector.BatchSize+spreadAhead), vector.Resize(p.buildRows, vector.BatchSize+spreadAhead)
		var n int
		row, n = spreadRanges(p.probeRows, p.buildRows, p.ranges, row)
		p.probeRows, p.buildRows = p.probeRows[:n], p.buildRows[:n]
		vector.GatherSlice(p.buildRows, members, p.buildRows)
		err = p.takePairs(in, false)
	}
	return err
}

// spreadAhead is how many pairs are written for each row without asking whether it has so many.
const spreadAhead = 4

// spreadRanges takes up to a batch of places off the ranges from row on, and gives the first row that has some left.
//
//go:noinline
func spreadRanges(rows, places []int32, ranges [][2]int32, row int) (next, n int) {
	for ; row < len(ranges); row++ {
		from, own := ranges[row][0], int32(row)
		count := min(int(ranges[row][1]-from), vector.BatchSize-n)
		*(*[spreadAhead]int32)(rows[n:]) = [spreadAhead]int32{own, own, own, own}
		*(*[spreadAhead]int32)(places[n:]) = [spreadAhead]int32{from, from + 1, from + 2, from + 3}
		for i := spreadAhead; i < count; i++ {
			rows[n+i], places[n+i] = own, from+int32(i)
		}
		if n += count; n == vector.BatchSize {
			ranges[row][0] += int32(count)
			break
		}
	}
	return row, n
}

// pairAsNeeded leaves out the pairs that can tell nothing new.
func (p *prober) pairAsNeeded(in *vector.Batch) error {
	members, err := p.findRanges(in)
	if err != nil {
		return err
	}
	unconditional, whether, silent := p.isUnconditional(), p.onlyAsksWhether(), p.spec.Kind == plan.SilentJoin
	probeRows, buildRows := vector.Resize(p.probeRows, vector.BatchSize), vector.Resize(p.buildRows, vector.BatchSize)
	n := 0
	for row, bounds := range p.ranges {
		matches := members[bounds[0]:bounds[1]]
		if unconditional && len(matches) > 0 {
			if whether {
				p.matched[row] = true
				continue
			}
			if silent && p.marks[matches[0]/64]>>(matches[0]%64)&1 != 0 {
				continue
			}
		}
		for _, match := range matches {
			probeRows[n], buildRows[n] = int32(row), match
			if n++; n < vector.BatchSize {
				continue
			}
			p.probeRows, p.buildRows, n = probeRows, buildRows, 0
			if err := p.takePairs(in, false); err != nil {
				return err
			}
			if whether && p.matched[row] {
				break
			}
		}
	}
	p.probeRows, p.buildRows = probeRows[:n], buildRows[:n]
	return p.takePairs(in, false)
}
