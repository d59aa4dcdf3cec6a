package streaming

import (
	"bytes"
	"cmp"
	"sort"

	"skep/exec/exchange"
	"skep/exec/operator"
	"skep/exec/order"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/mrruntime"
	"skep/sql/types"
)

// Under a total order without a partition file, each map task leaves one sorted run and a sample of it. One task picks
// the reducers' bounds from the samples, and each reducer reads its range of every run. No mapper runs twice.

const (
	samplesPerReducer = 200
	// A start of a key is as good a bound as the whole of it.
	maxSampleBytes = 256
)

var sampleTypes = []types.Type{types.Binary, types.BigInt}

// sampler keeps every stride'th key, and doubles the stride when it has too many.
type sampler struct {
	keys                [][]byte
	most, stride, until int
}

func newSampler(a *attempt) sampler {
	return sampler{most: 2 * max(16, samplesPerReducer*a.Reducers/a.runtime.Count()), stride: 1}
}

func (s *sampler) look(keys *vector.Vector) {
	for ; s.until < keys.Len; s.until += s.stride {
		if len(s.keys) == s.most {
			for i := range s.most / 2 {
				s.keys[i] = s.keys[2*i]
			}
			s.keys, s.stride = s.keys[:s.most/2], 2*s.stride
		}
		key := keys.Bytes(s.until)
		s.keys = append(s.keys, bytes.Clone(key[:min(len(key), maxSampleBytes)]))
	}
	s.until -= keys.Len
}

// batch has each key with the number of rows that it stands for.
func (s *sampler) batch() *vector.Batch {
	samples := vector.NewBatch(sampleTypes)
	samples.Reset(len(s.keys))
	for i, key := range s.keys {
		samples.Columns[0].SetBytes(i, key)
		samples.Columns[1].Ints[i] = int64(s.stride)
	}
	return samples
}

func (a *attempt) readSamples(input int) (*vector.Batch, error) {
	all := vector.NewBatch(sampleTypes)
	return all, a.runtime.Read(input, func(block mrruntime.Block) error {
		all.Append(block.(exchange.Block).Batch)
		return nil
	})
}

// chooseRanges writes the first key of each reducer but the first.
func (a *attempt) chooseRanges() error {
	samples, err := a.readSamples(0)
	if err != nil || samples.Len == 0 {
		return err
	}
	weights, rows := samples.Columns[1].Ints, order.Rows(samples, []plan.SortKey{{Column: 0}})
	var total, before int64
	for _, weight := range weights {
		total += weight
	}
	var chosen []int32
	for i, row := range rows {
		for len(chosen) < a.Reducers-1 && (before >= total*int64(len(chosen)+1)/int64(a.Reducers) || i == len(rows)-1) {
			chosen = append(chosen, row)
		}
		before += weights[row]
	}
	bounds := vector.NewBatch(sampleTypes)
	bounds.AppendRows(samples, chosen)
	return a.runtime.Write(0, 0, exchange.Block{Batch: bounds})
}

// place is a row of a run, or its end.
type place struct{ block, row int }

// find gives the place of the first row whose leading column is at least bound.
func (a *attempt) find(run operator.Sorted, bound []byte) (at place, failure error) {
	at.block = sort.Search(run.Len(), func(block int) bool {
		rows, err := run.Read(block)
		if failure = cmp.Or(failure, err); err != nil {
			return true
		}
		keys := rows.Columns[a.leadingColumn()]
		row := sort.Search(rows.Len, func(row int) bool { return bytes.Compare(keys.Bytes(row), bound) >= 0 })
		if row < rows.Len {
			at.row = row
		}
		return row < rows.Len
	})
	return at, failure
}

// narrow keeps this reducer's range of each run.
func (a *attempt) narrow(runs []operator.Sorted) (narrowed []operator.Sorted, _ error) {
	bounds, err := a.readSamples(1)
	index := a.runtime.Index()
	for i := 0; i < len(runs) && err == nil; i++ {
		r := runRange{run: runs[i], to: place{block: runs[i].Len()}}
		if index > 0 {
			r.from, err = a.find(r.run, bounds.Columns[0].Bytes(index-1))
		}
		if index < a.Reducers-1 && err == nil {
			r.to, err = a.find(r.run, bounds.Columns[0].Bytes(index))
		}
		if r.from != r.to {
			narrowed = append(narrowed, r)
		}
	}
	return narrowed, err
}

type runRange struct {
	run      operator.Sorted
	from, to place
}

func (r runRange) Len() int { return r.to.block - r.from.block + min(r.to.row, 1) }

func (r runRange) Read(index int) (*vector.Batch, error) {
	rows, err := r.run.Read(r.from.block + index)
	if err != nil {
		return nil, err
	}
	from, to := 0, rows.Len
	if index == 0 {
		from = r.from.row
	}
	if r.from.block+index == r.to.block {
		to = r.to.row
	}
	part := vector.NewBatch(rows.Types())
	part.Slice(rows, from, to)
	return part, nil
}
