package scan

import (
	"cmp"
	"io"
	"slices"
	"strconv"

	"github.com/parquet-go/bitpack/unsafecast"

	"skep/exec/column"
	"skep/exec/format"
	"skep/exec/format/parquet"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
)

// A stripe of ORC is cached as groups of groupRows, if that many take no more than groupBytes.
const (
	groupRows  = 60 * vector.BatchSize
	groupBytes = 256 << 20
)

// chunkOf views a vector of a format that gives batches.
func chunkOf(v *vector.Vector) *column.Chunk {
	if v.Dict == nil {
		return flat(v)
	}
	return &column.Chunk{Rows: v.Len, Nulls: v.Nulls, Dict: v.Dict, Codes32: unsafecast.Slice[uint32](v.Codes), MaxCode: uint32(v.Dict.Len - 1)}
}

// scanStripes reads ORC through the column cache. It emits for itself what is cached, and through emit the rest.
func (s *scanner) scanStripes(file io.ReaderAt, request format.Request, emit operator.Emit) (notices []string, _ error) {
	stripes, err := format.Stripes(file, request)
	for i := 0; i < len(stripes) && err == nil; i++ {
		request.Start, request.End = stripes[i].Middle, stripes[i].Middle+1
		var more []string
		if groups := s.cachedGroups(request, stripes[i].Rows); groups != nil {
			err = s.scanCached(request.Wanted, groups)
		} else if s.Cache.Wants() {
			more, err = s.scanAndKeep(file, request, emit)
		} else {
			more, err = format.Scan(s.task.Context, file, format.ORC, request, emit)
		}
		notices = append(notices, more...)
	}
	return notices, err
}

func stripeKey(request format.Request, group, c int) column.Key {
	stored := request.Columns[c]
	// A file without names is read by position.
	name := strconv.FormatInt(request.Start, 10) + " " + strconv.Itoa(c) + " " + stored.Name + " " + stored.Type.String()
	return column.Key{File: request.Ref.Identity, RowGroup: group, Column: name}
}

// cachedGroups gives the wanted chunks of each group of a stripe, or nil if any is missing.
func (s *scanner) cachedGroups(request format.Request, rows int64) (groups [][]*column.Chunk) {
	for group := 0; int64(group)*groupRows < rows; group++ {
		var chunks []*column.Chunk
		for _, c := range request.Wanted {
			if chunks = append(chunks, s.Cache.Get(stripeKey(request, group, c))); chunks[len(chunks)-1] == nil {
				return nil
			}
		}
		groups = append(groups, chunks)
	}
	return groups
}

func (s *scanner) scanCached(wanted []int, groups [][]*column.Chunk) (err error) {
	for i := 0; i < len(groups) && err == nil; i++ {
		err = s.scanGroup(groups[i][0].Rows, 0, func(c int) (*column.Chunk, error) {
			return groups[i][slices.Index(wanted, s.spec.Columns[c].Index)], nil
		})
	}
	return err
}

// scanAndKeep caches a stripe only if all of it was read without a notice, which a later scan would have to repeat.
func (s *scanner) scanAndKeep(file io.ReaderAt, request format.Request, emit operator.Emit) ([]string, error) {
	packer := decoders.Get().(*parquet.Decoder)
	defer decoders.Put(packer)
	var pending *vector.Batch
	chunks, fits := map[column.Key]*column.Chunk{}, true
	pack := func() {
		group := len(chunks) / len(request.Wanted)
		for i, c := range request.Wanted {
			chunks[stripeKey(request, group, c)] = packer.Pack(pending.Columns[i])
		}
		pending.Reset(0)
	}
	notices, err := format.Scan(s.task.Context, file, format.ORC, request, func(batch *vector.Batch) error {
		if pending = cmp.Or(pending, vector.NewBatch(batch.Types())); fits {
			pending.Append(batch)
			if fits = pending.Size() <= groupBytes; fits && pending.Len == groupRows {
				pack()
			}
		}
		return emit(batch)
	})
	if err != nil || notices != nil || !fits || pending == nil {
		return notices, err
	}
	if pending.Len > 0 {
		pack()
	}
	for key, chunk := range chunks {
		s.Cache.Put(key, chunk)
	}
	return nil, nil
}

// cachesStripes is false for a scan that numbers its rows or reads no column, which gains nothing.
func (s *scanner) cachesStripes(kind string, wanted []int) bool {
	return kind == format.ORC && s.Cache != nil && len(wanted) > 0 &&
		!slices.ContainsFunc(s.spec.Columns, func(c plan.ScanColumn) bool { return c.Kind == plan.RowNumber })
}
