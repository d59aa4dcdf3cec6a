package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"skep/exec/format/parquet/encoding"
	"skep/exec/format/stats"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var errNullKey = sqlerr.New(sqlerr.NotNullViolation, "a map's key cannot be NULL")

// shredder takes one part of a column apart into its leaves' levels and values.
type shredder struct {
	levels
	required bool
	children []*shredder
	leaf     *leafWriter
}

func (s *shredder) write(v *vector.Vector) error {
	if s.leaf != nil {
		s.leaf.appendColumn(v)
		return nil
	}
	for i := range v.Len {
		if err := s.place(v, i, 0); err != nil {
			return err
		}
	}
	s.copyValues(v)
	return nil
}

// place records the levels of row i, and which of its leaves' rows hold values.
func (s *shredder) place(v *vector.Vector, i int, repetition int32) error {
	switch {
	case v.IsNull(i) && s.required:
		return errNullKey
	case v.IsNull(i):
		s.placeNothing(repetition, s.definition-1)
	case s.leaf != nil:
		s.leaf.appendLevels(repetition, s.definition)
		s.leaf.rows = append(s.leaf.rows, int32(i))
	case v.Type.Kind == types.KindStruct:
		return s.placeChildren(v, i, repetition)
	case v.Spans[i].Len == 0:
		s.placeNothing(repetition, s.definition)
	default:
		for span, n := v.Spans[i], uint32(0); n < span.Len; n, repetition = n+1, s.repetition+1 {
			if err := s.placeChildren(v, int(span.Start+n), repetition); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *shredder) placeChildren(v *vector.Vector, i int, repetition int32) error {
	for c, child := range s.children {
		if err := child.place(v.Children[c], i, repetition); err != nil {
			return err
		}
	}
	return nil
}

func (s *shredder) placeNothing(repetition, definition int32) {
	if s.leaf != nil {
		s.leaf.appendLevels(repetition, definition)
	}
	for _, child := range s.children {
		child.placeNothing(repetition, definition)
	}
}

func (s *shredder) copyValues(v *vector.Vector) {
	if s.leaf != nil {
		s.leaf.appendValues(v, s.leaf.rows)
		s.leaf.rows = s.leaf.rows[:0]
	}
	for c, child := range s.children {
		child.copyValues(v.Children[c])
	}
}

// leafWriter buffers one leaf of one row group.
type leafWriter struct {
	levels
	physical format.Type
	path     []string

	// count includes NULLs. Definitions stays empty while a top-level column has none.
	count                    int
	definitions, repetitions []int32
	// Text is held as codes of a dictionary for as long as that may pay. Everything else is in values.
	dictionary *textDictionary
	codes      []int32
	values     *vector.Vector

	// known maps the codes of the dictionary that the input last had to this one's, plus one.
	known     []int32
	knownFrom *vector.Vector
	rows      []int32
}

func newLeafWriter(t types.Type, physical format.Type, path []string, at levels) *leafWriter {
	w := &leafWriter{levels: at, physical: physical, path: path, values: vector.New(t)}
	w.reset()
	return w
}

func (w *leafWriter) reset() {
	w.count, w.definitions, w.repetitions, w.codes, w.knownFrom = 0, w.definitions[:0], w.repetitions[:0], w.codes[:0], nil
	if w.values.Reset(0); w.physical == format.ByteArray {
		w.dictionary = newTextDictionary(w.values.Type)
	}
}

func (w *leafWriter) size() int64 {
	size := w.values.Size() + 4*int64(len(w.definitions)+len(w.repetitions)+len(w.codes)+len(w.known))
	if w.dictionary != nil {
		size += w.dictionary.values.Size() + 8*int64(len(w.dictionary.slots))
	}
	return size
}

func (w *leafWriter) appendLevels(repetition, definition int32) {
	w.count++
	if w.definitions = append(w.definitions, definition); w.repetition > 0 {
		w.repetitions = append(w.repetitions, repetition)
	}
}

// appendColumn adds a top-level column that is not nested.
func (w *leafWriter) appendColumn(v *vector.Vector) {
	rows := vector.AllRows(v.Len)
	if v.Nulls != nil {
		w.rows = stats.PresentRows(w.rows, v.Nulls)
		rows = w.rows
	}
	if w.count += v.Len; len(rows) < v.Len || len(w.definitions) > 0 {
		encoding.Fill(grow(&w.definitions, w.count-len(w.definitions)), 1)
		for i, null := range v.Nulls {
			w.definitions[w.count-v.Len+i] = int32(vector.Bit(!null))
		}
	}
	if len(rows) == v.Len && w.dictionary == nil {
		w.values.Append(v)
	} else {
		w.appendValues(v, rows)
	}
}

func (w *leafWriter) appendValues(v *vector.Vector, rows []int32) {
	if w.dictionary == nil {
		w.values.AppendRows(v, rows)
		return
	}
	codes := grow(&w.codes, len(rows))
	if v.Dict != nil && (v.Dict == w.knownFrom || v.Dict.Len <= 8*len(rows)) {
		w.translate(codes, v, rows)
	} else {
		for i, row := range rows {
			codes[i] = w.dictionary.code(v.Bytes(int(row)))
		}
	}
	if w.dictionary.hopeless(len(w.codes)) {
		w.dropDictionary()
	}
}

// translate hashes each value of the input's dictionary only once.
func (w *leafWriter) translate(codes []int32, v *vector.Vector, rows []int32) {
	if v.Dict != w.knownFrom {
		w.knownFrom, w.known = v.Dict, vector.Resize(w.known, v.Dict.Len)
		clear(w.known)
	}
	for i, row := range rows {
		theirs := v.Codes[row]
		if w.known[theirs] == 0 {
			w.known[theirs] = w.dictionary.code(v.Dict.Bytes(int(theirs))) + 1
		}
		codes[i] = w.known[theirs] - 1
	}
}

func (w *leafWriter) dropDictionary() {
	w.values.AppendRows(w.dictionary.values, w.codes)
	w.dictionary, w.codes = nil, w.codes[:0]
}
