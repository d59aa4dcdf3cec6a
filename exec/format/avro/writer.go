package avro

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/klauspost/compress/snappy"

	"skep/exec/files"
	"skep/exec/vector"
	"skep/sql/types"
)

// Writer writes a container file of flat columns, a block for each batch.
type Writer struct {
	out    io.Writer
	marker []byte
	// pending is the header, until the first write.
	pending, rows []byte
}

var notInNames = regexp.MustCompile(`[^A-Za-z0-9_]|^\b(\d)`)

func schemaOf(t types.Type) string {
	switch t.Kind {
	case types.KindBoolean, types.KindFloat, types.KindDouble:
		return `"` + strings.ToLower(t.String()) + `"`
	case types.KindTinyInt, types.KindSmallInt, types.KindInt:
		return `"int"`
	case types.KindBigInt:
		return `"long"`
	case types.KindDecimal:
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, t.Precision, t.Scale)
	case types.KindDate:
		return `{"type":"int","logicalType":"date"}`
	case types.KindTimestamp:
		return `{"type":"long","logicalType":"local-timestamp-micros"}`
	case types.KindTimestampTZ:
		return `{"type":"long","logicalType":"timestamp-micros"}`
	case types.KindBinary:
		return `"bytes"`
	}
	return `"string"`
}

// NewWriter starts a file. A character that Avro allows in no name becomes an underscore.
func NewWriter(out io.Writer, columns []files.Column) *Writer {
	fields := make([]string, len(columns))
	for i, column := range columns {
		name, _ := json.Marshal(notInNames.ReplaceAllString(column.Name, "_$1")) // a string always can be
		fields[i] = fmt.Sprintf(`{"name":%s,"type":["null",%s],"default":null}`, name, schemaOf(column.Type))
	}
	w := &Writer{out: out, marker: []byte(rand.Text()[:markerBytes]), pending: binary.AppendVarint([]byte(Magic), 2)}
	for _, text := range []string{"avro.schema", `{"type":"record","name":"row","fields":[` + strings.Join(fields, ",") + "]}", "avro.codec", "snappy"} {
		w.pending = appendBytes(w.pending, []byte(text))
	}
	w.pending = append(append(w.pending, 0), w.marker...)
	return w
}

func appendBytes(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func appendValue(dst []byte, v *vector.Vector, i int) []byte {
	const null, present = 0, 2
	if v.IsNull(i) {
		return append(dst, null)
	}
	switch dst = append(dst, present); {
	case v.Type.Kind == types.KindBoolean:
		return append(dst, byte(v.Ints[i]))
	case v.Type.Kind == types.KindFloat:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats[i])))
	case v.Type.Kind == types.KindDouble:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[i]))
	case v.Type.Kind == types.KindDecimal:
		n := v.Wide(i)
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(binary.AppendVarint(dst, 16), uint64(n.High)), n.Low)
	case v.Type.Layout() == types.LayoutBytes:
		return appendBytes(dst, v.Bytes(i))
	}
	return binary.AppendVarint(dst, v.Ints[i])
}

// Write adds rows, whose vectors are flat.
func (w *Writer) Write(batch *vector.Batch) error {
	w.rows = w.rows[:0]
	for i := range batch.Len {
		for _, v := range batch.Columns {
			w.rows = appendValue(w.rows, v, i)
		}
	}
	if batch.Len > 0 {
		compressed := binary.BigEndian.AppendUint32(snappy.Encode(nil, w.rows), crc32.ChecksumIEEE(w.rows))
		w.pending = append(appendBytes(binary.AppendVarint(w.pending, int64(batch.Len)), compressed), w.marker...)
	}
	_, err := w.out.Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

// Close ends the file, without closing what it is written to. It gathers no statistics.
func (w *Writer) Close() ([]types.ColumnStats, error) { return nil, w.Write(&vector.Batch{}) }
