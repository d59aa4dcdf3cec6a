package text

import (
	"bytes"
	"encoding/base64"
	"io"

	"golang.org/x/text/encoding"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/format/stats"
	"skep/exec/vector"
	"skep/sql/sketch"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

const (
	flushBytes = 64 << 10
	hiveNull   = `\N`
)

// Writer writes one file, which is never compressed. After an error it returns that error from every call.
type Writer struct {
	out     io.Writer
	format  *files.TextFormat
	columns []files.Column
	fields  []convert.Formatter
	stats   []types.ColumnStats
	buffer  []byte
	scratch []byte
	// charset is nil for UTF-8.
	charset encoding.Encoding
	err     error
}

// NewWriter starts a file with as many header lines as its readers will skip.
func NewWriter(out io.Writer, columns []files.Column, format files.Format) *Writer {
	w := &Writer{out: out, format: format.Text, columns: columns}
	w.charset, w.err = characterSet(w.format.Encoding)
	if w.format.Pattern != "" {
		w.err = sqlerr.Unsupported("writing a table that has RegexSerDe")
	}
	for c, column := range columns {
		w.fields = append(w.fields, w.columnFormatter(column, c == len(columns)-1))
		w.stats = append(w.stats, sketch.NoRows())
	}
	for range w.format.HeaderLines {
		for c, column := range columns {
			if c > 0 {
				w.buffer = append(w.buffer, separator(w.format, 0))
			}
			w.buffer = append(w.buffer, bytes.Map(blankLineBreak, []byte(column.Name))...)
		}
		w.buffer = append(w.buffer, '\n')
	}
	return w
}

func blankLineBreak(c rune) rune {
	if c == '\n' || c == '"' {
		return ' '
	}
	return c
}

func (w *Writer) columnFormatter(column files.Column, last bool) convert.Formatter {
	if w.format.JSON {
		key, format := append(convert.AppendJSONString(nil, column.Name), ':'), convert.Style{}.JSONFormatter(column.Type)
		return func(dst []byte, v *vector.Vector, i int) []byte { return format(append(dst, key...), v, i) }
	}
	if !w.format.CSV {
		return w.formatter(column.Name, column.Type, 1, last && w.format.LastTakesRest)
	}
	format := w.formatter(column.Name, column.Type, 1, false)
	quote, escape := w.format.Quote, w.format.Escape
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v.IsNull(i) {
			return append(dst, w.format.Null...)
		}
		w.scratch, dst = format(w.scratch[:0], v, i), append(dst, quote)
		for _, c := range w.scratch {
			if c == quote || c == escape && c != 0 {
				dst = append(dst, c)
			}
			dst = append(dst, c)
		}
		return append(dst, quote)
	}
}

// formatter writes a value, NULL too, that lies at a depth of nesting.
func (w *Writer) formatter(column string, t types.Type, depth int, takesRest bool) convert.Formatter {
	var format convert.Formatter
	if t.IsNested() {
		format = w.nested(column, t, depth)
	} else {
		format = w.scalar(column, t, depth, takesRest)
	}
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v.IsNull(i) {
			return append(dst, w.format.Null...)
		}
		return format(dst, v, i)
	}
}

func (w *Writer) nested(column string, t types.Type, depth int) convert.Formatter {
	outer, inner, below := separator(w.format, depth), separator(w.format, depth), depth+1
	if t.Kind == types.KindMap {
		inner, below = separator(w.format, depth+1), depth+2
	}
	var children []convert.Formatter
	for _, field := range t.Fields {
		children = append(children, w.formatter(column, field.Type, below, false))
	}
	entry := func(dst []byte, v *vector.Vector, i int) []byte {
		for c, format := range children {
			if c > 0 {
				dst = append(dst, inner)
			}
			dst = format(dst, v.Children[c], i)
		}
		return dst
	}
	if t.Kind == types.KindStruct {
		return entry
	}
	return func(dst []byte, v *vector.Vector, i int) []byte {
		for span, n := v.Spans[i], uint32(0); n < span.Len; n++ {
			if n > 0 {
				dst = append(dst, outer)
			}
			dst = entry(dst, v, int(span.Start+n))
		}
		return dst
	}
}

// scalar escapes whatever a reader would take for the end of the value. Without an escape, such a value is an error.
func (w *Writer) scalar(column string, t types.Type, depth int, takesRest bool) convert.Formatter {
	format := convert.Style{Hive: true}.Formatter(t)
	if t.Kind == types.KindBinary {
		format = func(dst []byte, v *vector.Vector, i int) []byte {
			return base64.StdEncoding.AppendEncode(dst, v.Bytes(i))
		}
	}
	var special [256]bool
	escape, outermost := w.format.Escape, vector.Bit(takesRest)
	if w.format.CSV {
		escape, outermost = 0, 1
	} else {
		special['\n'], special['\r'], special[escape] = true, true, escape != 0
	}
	for level := outermost; level < depth; level++ {
		special[separator(w.format, level)] = true
	}
	return func(dst []byte, v *vector.Vector, i int) []byte {
		start := len(dst)
		dst = format(dst, v, i)
		// A table that names its own text for NULL may mean such values to be NULL.
		if string(dst[start:]) == hiveNull && w.format.Null == hiveNull && !w.format.CSV && escape != '\\' {
			w.err = sqlerr.New(sqlerr.DataException, "a value of column %s is %s, which would be read back from a text file as NULL", column, hiveNull).
				WithHint(`Declare ESCAPED BY '\\' or another NULL DEFINED AS, or store the table as Parquet.`)
		}
		for at := start; at < len(dst); at++ {
			if !special[dst[at]] {
				continue
			}
			if escape != 0 {
				return appendEscaped(dst[:at], bytes.Clone(dst[at:]), &special, escape)
			}
			w.err = sqlerr.New(sqlerr.DataException, "a value of column %s holds %q, which would split it in a text file", column, dst[at]).
				WithHint("Declare ESCAPED BY, choose other delimiters, or store the table as Parquet.")
			break
		}
		return dst
	}
}

func appendEscaped(dst, text []byte, special *[256]bool, escape byte) []byte {
	for _, c := range text {
		switch {
		case c == '\n':
			dst = append(dst, escape, 'n')
		case c == '\r':
			dst = append(dst, escape, 'r')
		case special[c]:
			dst = append(dst, escape, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

// Write adds rows. It keeps nothing of the batch.
func (w *Writer) Write(batch *vector.Batch) error {
	between, opening, closing := separator(w.format, 0), "", "\n"
	if w.format.JSON {
		between, opening, closing = ',', "{", "}\n"
	}
	for i := 0; i < batch.Len && w.err == nil; i++ {
		w.buffer = append(w.buffer, opening...)
		for c, format := range w.fields {
			if c > 0 {
				w.buffer = append(w.buffer, between)
			}
			w.buffer = format(w.buffer, batch.Columns[c], i)
		}
		if w.buffer = append(w.buffer, closing...); len(w.buffer) >= flushBytes {
			w.err = w.Flush()
		}
	}
	for c, v := range batch.Columns {
		w.stats[c] = sketch.MergeStats(w.stats[c], stats.Of(v))
	}
	return w.err
}

// Buffered is the size of what has not been written yet, in bytes.
func (w *Writer) Buffered() int64 { return int64(len(w.buffer)) }

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	encoded := w.buffer
	if w.charset != nil {
		var err error
		if encoded, err = w.charset.NewEncoder().Bytes(encoded); err != nil {
			w.err = sqlerr.New(sqlerr.CharacterNotInRepertoire, "a value has a character that the encoding %s lacks", w.format.Encoding)
		}
	}
	if w.err == nil && len(encoded) > 0 {
		_, w.err = w.out.Write(encoded)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

// Close ends the file, without closing what it is written to, and describes each column.
func (w *Writer) Close() ([]types.ColumnStats, error) {
	w.buffer = append(w.buffer, bytes.Repeat([]byte{'\n'}, w.format.FooterLines)...)
	// A value that is spelled like the marker is read back as NULL, and CSV's NULL as an empty text.
	for c, column := range w.columns {
		described := &w.stats[c]
		if !column.Type.IsNested() && column.Type.Layout() != types.LayoutBytes && (w.format.Null == "" || w.format.Null == `\N`) {
			continue
		}
		if w.format.CSV && described.Nulls > 0 {
			*described = types.ColumnStats{Distinct: described.Distinct}
		}
		described.Nulls = -1
	}
	return w.stats, w.Flush()
}
