// Package scan reads a map task's split. It filters columns in their compact form, and decodes only the rows that pass.
package scan

import (
	"io"
	"slices"
	"strconv"
	"sync"

	"skep/exec/column"
	"skep/exec/files"
	"skep/exec/format"
	"skep/exec/format/parquet"
	"skep/exec/format/text"
	"skep/exec/keys"
	"skep/exec/operator"
	"skep/exec/plan"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Sources is where a worker's scans get their data.
type Sources struct {
	Store   files.Store
	Footers *parquet.Footers
	// Cache is nil when it is turned off.
	Cache   *column.Cache
	Visited *Visited
}

var decoders = sync.Pool{New: func() any { return parquet.NewDecoder() }}

type scanner struct {
	Sources
	task     *operator.Task
	spec     *plan.Scan
	filters  []*keys.Filter
	selector *selector
	group    group
	emit     operator.Emit
	decoders []*parquet.Decoder
	notices  []string

	piece plan.Piece
	// file is opened when first read: a piece that is all in the cache needs none.
	file files.Reader
}

// Run emits the rows of a split that pass, and returns any notices. Filters has an entry for each of spec.KeyFilters.
func Run(task *operator.Task, sources Sources, spec *plan.Scan, split plan.Split, filters []*keys.Filter, emit operator.Emit) ([]string, error) {
	selector, err := newSelector(task.Env, spec, filters)
	if err != nil {
		return nil, err
	}
	s := &scanner{Sources: sources, task: task, spec: spec, filters: filters, selector: selector, emit: emit}
	s.decoders, s.group.chunks = make([]*parquet.Decoder, len(spec.Columns)), make([]*column.Chunk, len(spec.Columns))
	s.group.vectors = &vector.Batch{}
	for _, column := range spec.Columns {
		s.group.vectors.Columns = append(s.group.vectors.Columns, vector.New(column.Type))
	}
	defer s.release()
	for _, s.piece = range split.Pieces {
		if err := s.scanPiece(); err != nil {
			return s.notices, err
		}
	}
	return s.notices, nil
}

func (s *scanner) release() {
	selections.Put(s.selector.selection)
	for _, decoder := range s.decoders {
		if decoder != nil {
			decoders.Put(decoder)
		}
	}
}

func (s *scanner) scanPiece() error {
	defer func() {
		if s.file != nil {
			s.file.Close()
			s.file = nil
		}
	}()
	if format := s.spec.Formats[s.piece.Format].Text; format != nil {
		return s.scanText(*format)
	}
	defer s.Visited.note(s.piece.File)
	return s.scanParquet()
}

func (s *scanner) open() (io.ReaderAt, error) {
	if s.file == nil {
		file, err := s.Store.Open(s.task.Context, s.piece.File)
		if err != nil {
			return nil, err
		}
		s.file = file
	}
	return s.file, nil
}

// scanGroup filters and emits rows whose stored columns come from load. The first of them has the number firstRow.
func (s *scanner) scanGroup(rows int, firstRow int64, load func(column int) (*column.Chunk, error)) error {
	if err := s.task.Context.Err(); err != nil || rows == 0 {
		return err
	}
	s.group.reset(rows, func(c int) (*column.Chunk, error) {
		switch described := s.spec.Columns[c]; described.Kind {
		case plan.StoredColumn:
			return load(c)
		case plan.RowNumber:
			numbers := vector.New(described.Type)
			numbers.Reset(rows)
			for i := range numbers.Ints {
				numbers.Ints[i] = firstRow + int64(i)
			}
			return flat(numbers), nil
		default:
			return s.constant(c, s.pieceValue(described)), nil
		}
	})
	passed, err := s.selector.pass(&s.group)
	if err != nil {
		return err
	}
	s.group.fewRows = len(passed) < rows/2
	out := &vector.Batch{Columns: s.group.vectors.Columns[:s.spec.Emitted]}
	return s.task.InParts(len(passed), func(from, to int) error {
		for c := range out.Columns {
			if err := s.group.fetch(c, passed[from:to]); err != nil {
				return err
			}
		}
		out.Len = to - from
		return s.emit(out)
	})
}

func (s *scanner) pieceValue(described plan.ScanColumn) types.Value {
	switch described.Kind {
	case plan.PartitionColumn:
		return s.piece.Partition[described.Index]
	case plan.FileName:
		return types.Value{Bytes: s.piece.File.Path}
	}
	return types.Value{Int: int64(s.piece.Number)}
}

func (s *scanner) constant(c int, value types.Value) *column.Chunk {
	s.selector.zeros = vector.Resize(s.selector.zeros, s.group.rows)
	return constant(s.spec.Columns[c].Type, value, s.selector.zeros)
}

func (s *scanner) scanText(format files.TextFormat) error {
	return s.scanRows(func(file io.ReaderAt, wanted []int, emit operator.Emit) ([]string, error) {
		return text.Scan(s.task.Context, file, s.piece.File, s.piece.Start, s.piece.End, format, s.spec.Stored, wanted, emit)
	})
}

// scanForeign reads a file that has turned out not to be Parquet, or returns why it is not.
func (s *scanner) scanForeign(notParquet error) error {
	return s.scanRows(func(file io.ReaderAt, wanted []int, emit operator.Emit) ([]string, error) {
		kind, err := format.IdentifyFile(file, s.piece.File)
		if err != nil || kind == "" || kind == format.Parquet {
			return nil, notParquet
		}
		request := format.Request{
			Ref: s.piece.File, Start: s.piece.Start, End: s.piece.End, Format: s.spec.Formats[s.piece.Format], Columns: s.spec.Stored, Wanted: wanted,
		}
		if s.cachesStripes(kind, wanted) {
			return s.scanStripes(file, request, emit)
		}
		return format.Scan(s.task.Context, file, kind, request, emit)
	})
}

// scanRows reads through a format that gives batches of the wanted stored columns.
func (s *scanner) scanRows(read func(file io.ReaderAt, wanted []int, emit operator.Emit) ([]string, error)) error {
	var wanted []int
	for _, described := range s.spec.Columns {
		if described.Kind == plan.StoredColumn {
			wanted = append(wanted, described.Index)
		}
	}
	slices.Sort(wanted)
	file, err := s.open()
	if err != nil {
		return err
	}
	var line int64
	notices, err := read(file, wanted, func(lines *vector.Batch) error {
		line += int64(lines.Len)
		return s.scanGroup(lines.Len, line-int64(lines.Len), func(c int) (*column.Chunk, error) {
			return chunkOf(lines.Columns[slices.Index(wanted, s.spec.Columns[c].Index)]), nil
		})
	})
	s.notices = append(s.notices, notices...)
	return err
}

// absent is the place of a column that a file does not have.
const absent = -1

func (s *scanner) scanParquet() error {
	if s.piece.File.Size == 0 {
		return nil
	}
	footer, err := s.Footers.Load(s.piece.File, s.open)
	if sqlerr.HasCode(err, sqlerr.DataCorrupted) {
		return s.scanForeign(err)
	}
	if err != nil {
		return err
	}
	places, cacheNames := s.findColumns(footer)
	for g := range footer.RowGroups() {
		// Groups are dealt to pieces as if they were of equal size, which every task can work out alike.
		middle := s.piece.File.Size * int64(2*g+1) / int64(2*footer.RowGroups())
		if middle < s.piece.Start || middle >= s.piece.End || !s.mayHaveRows(footer, g, places) {
			continue
		}
		err := s.scanGroup(footer.Rows(g), int64(g)<<32, func(c int) (*column.Chunk, error) {
			if places[c] == absent {
				return s.constant(c, types.NullValue), nil
			}
			chunk, err := s.readChunk(footer, column.Key{File: s.piece.File.Identity, RowGroup: g, Column: cacheNames[c]}, c, places[c])
			if err == nil && chunk.Notice != "" {
				s.notices = append(s.notices, chunk.Notice)
			}
			return chunk, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) findColumns(footer *parquet.File) (places []int, cacheNames []string) {
	places, cacheNames = slices.Repeat([]int{absent}, len(s.spec.Columns)), make([]string, len(s.spec.Columns))
	for c, described := range s.spec.Columns {
		if described.Kind != plan.StoredColumn {
			continue
		}
		stored := s.spec.Stored[described.Index]
		if s.piece.Names != nil {
			// A loaded file's own field ids are another table's.
			if name, renamed := s.piece.Names[stored.ID]; renamed {
				stored.Name = name
			}
			stored.ID = 0
		}
		if place, found := footer.Find(stored); found {
			places[c], cacheNames[c] = place, strconv.Itoa(place)+" "+stored.Type.String()
		}
	}
	return places, cacheNames
}

func (s *scanner) mayHaveRows(footer *parquet.File, g int, places []int) bool {
	stats := func(c plan.Column) types.ColumnStats {
		described := s.spec.Columns[c]
		switch {
		case described.Kind == plan.PartitionColumn || described.Kind == plan.FileNumber:
			value := s.pieceValue(described)
			return types.ColumnStats{HasRange: !value.Null, Min: value, Max: value, Nulls: -1}
		case places[c] == absent:
			return types.ColumnStats{Nulls: -1}
		}
		return footer.Stats(g, places[c], described.Type)
	}
	for i, filter := range s.filters {
		if filter == nil || !filter.HasRange {
			continue
		}
		bounds := stats(s.spec.KeyFilters[i].Column)
		if bounds.HasRange && (bounds.Max.Compare(types.Value{Int: filter.Low}) < 0 || bounds.Min.Compare(types.Value{Int: filter.High}) > 0) {
			return false
		}
	}
	return !slices.ContainsFunc(s.spec.Filters, func(filter *plan.Expr) bool { return !filter.MayHold(stats) })
}

func (s *scanner) readChunk(footer *parquet.File, key column.Key, c, place int) (*column.Chunk, error) {
	if s.Cache != nil {
		if chunk := s.Cache.Get(key); chunk != nil {
			return chunk, nil
		}
	}
	file, err := s.open()
	if err != nil {
		return nil, err
	}
	if s.decoders[c] == nil {
		s.decoders[c] = decoders.Get().(*parquet.Decoder)
	}
	keep := s.Cache != nil && s.Cache.Wants()
	s.decoders[c].FewRows = s.group.fewRows
	chunk, err := s.decoders[c].Decode(file, footer, key.RowGroup, place, s.spec.Columns[c].Type, keep)
	if err == nil && keep {
		s.Cache.Put(key, chunk)
	}
	return chunk, err
}
