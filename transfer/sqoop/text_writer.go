package sqoop

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// textWriter spells values as Sqoop's Java does.
type textWriter struct {
	out         io.Writer
	columns     []column
	format      textFormat
	formatters  []convert.Formatter
	line, value []byte
}

func newTextWriter(out io.Writer, columns []column, format textFormat) *textWriter {
	w := &textWriter{out: out, columns: columns, format: format}
	for _, c := range columns {
		w.formatters = append(w.formatters, javaFormatter(c.Type))
	}
	return w
}

func javaFormatter(t types.Type) convert.Formatter {
	style := convert.Style{Hive: true, Zone: time.UTC}
	switch t.Kind {
	case types.KindBinary:
		return func(dst []byte, v *vector.Vector, i int) []byte { return fmt.Appendf(dst, "% x", v.Bytes(i)) }
	case types.KindTimestamp, types.KindTimestampTZ:
		format := style.Formatter(types.Timestamp)
		return func(dst []byte, v *vector.Vector, i int) []byte {
			if dst = format(dst, v, i); !bytes.ContainsRune(dst, '.') {
				dst = append(dst, ".0"...)
			}
			return dst
		}
	}
	return style.Formatter(t)
}

func (w *textWriter) Write(batch *vector.Batch) (err error) {
	for n := 0; n < batch.Len && err == nil; n++ {
		w.line = w.line[:0]
		for c, v := range batch.Columns {
			if v.IsNull(n) {
				w.line = append(w.line, w.format.null(v.Type.IsText())...)
			} else {
				w.value = w.formatters[c](w.value[:0], v, n)
				if w.line, err = w.format.appendField(w.line, w.value, w.columns[c].Name); err != nil {
					return err
				}
			}
			w.line = append(w.line, w.format.Field)
		}
		w.line[len(w.line)-1] = w.format.Line
		_, err = w.out.Write(w.line)
	}
	return err
}

func (*textWriter) Close() ([]types.ColumnStats, error) { return nil, nil }
