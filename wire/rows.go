package wire

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"skep/engine"
	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/pgtypes"
	"skep/sql/types"
)

// PostgreSQL counts from 2000-01-01.
const (
	epochDays   = 10957
	epochMicros = epochDays * calendar.Day
)

// nullLength is -1, the length of a NULL.
const nullLength = math.MaxUint32

var big = binary.BigEndian

func describeRows(columns []types.Field, hiveOutput bool, formats []int16) *pgproto3.RowDescription {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		oid := pgtypes.Of(column.Type, hiveOutput)
		fields[i] = pgproto3.FieldDescription{
			Name: []byte(sendable(column.Name)), DataTypeOID: uint32(oid), DataTypeSize: -1, TypeModifier: pgtypes.Modifier(column.Type),
		}
		if builtin, isArray, _ := pgtypes.Find(oid); !isArray {
			fields[i].DataTypeSize = builtin.Size
		}
		if isBinary(formats, i) {
			fields[i].Format = pgproto3.BinaryFormat
		}
	}
	return &pgproto3.RowDescription{Fields: fields}
}

// rowEncoder writes DataRow messages straight from vectors.
type rowEncoder struct {
	message byte
	columns []convert.Formatter
}

func newRowEncoder(result *engine.Result, formats []int16) *rowEncoder {
	encoder := &rowEncoder{message: 'D', columns: make([]convert.Formatter, len(result.Columns))}
	for i, column := range result.Columns {
		if isBinary(formats, i) {
			encoder.columns[i] = binaryFormatter(column.Type, result.Style)
		} else {
			encoder.columns[i] = textFormatter(column.Type, result.Style)
		}
	}
	return encoder
}

func (e *rowEncoder) appendRow(dst []byte, batch *vector.Batch, row int) []byte {
	start := len(dst) + 1
	dst = big.AppendUint16(append(dst, e.message, 0, 0, 0, 0), uint16(len(e.columns)))
	for i, format := range e.columns {
		dst = appendSized(dst, format, batch.Columns[i], row)
	}
	big.PutUint32(dst[start:], uint32(len(dst)-start))
	return dst
}

func appendSized(dst []byte, format convert.Formatter, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return big.AppendUint32(dst, nullLength)
	}
	start := len(dst)
	dst = format(append(dst, 0, 0, 0, 0), v, row)
	big.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

func textFormatter(t types.Type, style convert.Style) convert.Formatter {
	if t.Kind == types.KindBoolean || t.Kind == types.KindBinary {
		// Drivers parse these two, and know only PostgreSQL's spelling.
		style.Hive = false
	}
	return style.Formatter(t)
}

func binaryFormatter(t types.Type, style convert.Style) convert.Formatter {
	switch pgtypes.Of(t, style.Hive) {
	case pgtypes.Bool:
		return func(dst []byte, v *vector.Vector, i int) []byte { return append(dst, byte(v.Ints[i])) }
	case pgtypes.Int2:
		return func(dst []byte, v *vector.Vector, i int) []byte { return big.AppendUint16(dst, uint16(v.Ints[i])) }
	case pgtypes.Int4:
		return func(dst []byte, v *vector.Vector, i int) []byte { return big.AppendUint32(dst, uint32(v.Ints[i])) }
	case pgtypes.Int8:
		return func(dst []byte, v *vector.Vector, i int) []byte { return big.AppendUint64(dst, uint64(v.Ints[i])) }
	case pgtypes.Float4:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			return big.AppendUint32(dst, math.Float32bits(float32(v.Floats[i])))
		}
	case pgtypes.Float8:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			return big.AppendUint64(dst, math.Float64bits(v.Floats[i]))
		}
	case pgtypes.Numeric:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendNumeric(dst, v.Wide(i), int(t.Scale)) }
	case pgtypes.Bytea:
		return func(dst []byte, v *vector.Vector, i int) []byte { return append(dst, v.Bytes(i)...) }
	case pgtypes.Date:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			return big.AppendUint32(dst, uint32(v.Ints[i]-epochDays))
		}
	case pgtypes.Timestamp, pgtypes.TimestampTZ:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			return big.AppendUint64(dst, uint64(v.Ints[i]-epochMicros))
		}
	case pgtypes.Interval:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			interval := convert.IntervalOf(t.Kind, v.Wide(i))
			dst = big.AppendUint64(dst, uint64(interval.Micros%calendar.Day))
			return big.AppendUint32(big.AppendUint32(dst, uint32(interval.Micros/calendar.Day)), uint32(interval.Months))
		}
	case pgtypes.Text, pgtypes.Varchar, pgtypes.BPChar, pgtypes.JSON:
		return style.Formatter(t)
	}
	return binaryArrayFormatter(t.Element(), style)
}

func binaryArrayFormatter(element types.Type, style convert.Style) convert.Formatter {
	format, oid := binaryFormatter(element, style), pgtypes.Of(element, false)
	return func(dst []byte, v *vector.Vector, i int) []byte {
		span, elements := v.Spans[i], v.Children[0]
		dst = big.AppendUint32(dst, min(span.Len, 1))
		dst = big.AppendUint32(dst, uint32(vector.Bit(elements.Nulls != nil)))
		dst = big.AppendUint32(dst, uint32(oid))
		if span.Len > 0 {
			const lowerBound = 1
			dst = big.AppendUint32(big.AppendUint32(dst, span.Len), lowerBound)
		}
		for row := span.Start; row < span.Start+span.Len; row++ {
			dst = appendSized(dst, format, elements, int(row))
		}
		return dst
	}
}

// A numeric is a count of base-10000 digits, the weight of the first, a sign, a scale, and the digits.
const (
	numericGroup    = 4
	numericNegative = 0x4000
)

func appendNumeric(dst []byte, n types.Int128, scale int) []byte {
	var buffer [types.MaxPrecision + 4]byte
	text, negative := strings.CutPrefix(convert.View(convert.AppendDecimal(buffer[:0], n, scale)), "-")
	whole, fraction, _ := strings.Cut(text, ".")
	weight := (len(whole)+numericGroup-1)/numericGroup - 1

	digits := make([]uint16, 0, types.MaxPrecision/numericGroup+3)
	for group := -weight - 1; group*numericGroup < len(fraction); group++ {
		var digit uint16
		for place := group * numericGroup; place < (group+1)*numericGroup; place++ {
			digit *= 10
			if place < 0 && len(whole)+place >= 0 {
				digit += uint16(whole[len(whole)+place] - '0')
			} else if place >= 0 && place < len(fraction) {
				digit += uint16(fraction[place] - '0')
			}
		}
		if digit == 0 && len(digits) == 0 {
			weight--
		} else {
			digits = append(digits, digit)
		}
	}
	for len(digits) > 0 && digits[len(digits)-1] == 0 {
		digits = digits[:len(digits)-1]
	}
	if len(digits) == 0 {
		weight = 0
	}
	for _, field := range [...]int{len(digits), weight, numericNegative * vector.Bit(negative), scale} {
		dst = big.AppendUint16(dst, uint16(field))
	}
	for _, digit := range digits {
		dst = big.AppendUint16(dst, digit)
	}
	return dst
}
