// Package metadata reads the parts of Parquet's footers and page headers that Skep uses.
//
// parquet-go's reader is not used because it follows nesting without a limit, so that a bad file can exhaust the stack,
// and because it cannot tell a missing count of NULLs from a count of zero. Field numbers are those of parquet.thrift.
package metadata

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// Footer describes a file. Its byte slices point into the input.
type Footer struct {
	Schema    []Element
	Rows      int64
	RowGroups []RowGroup
}

// Meaning is what an element's logical or converted type says that its values are.
type Meaning uint8

// The meanings that change how a value is read.
const (
	Plain Meaning = iota
	Text
	Map
	List
	Decimal
	Date
	Time
	Timestamp
	Integer
	Null
	UUID
	Float16
	Interval
)

// Element is a node of the schema, which is listed depth first.
type Element struct {
	Name       string
	ID         int32
	Repetition format.FieldRepetitionType
	Children   int
	// IsLeaf says that Type is set.
	IsLeaf bool
	Type   format.Type
	Length int

	Meaning          Meaning
	Precision, Scale int
	// Bits and Unsigned describe an Integer.
	Bits     int
	Unsigned bool
	// Digits counts the fractional digits of a Time or a Timestamp: 3, 6 or 9.
	Digits int
	UTC    bool
	// Julian says that days before 15 October 1582 are counted in that calendar. Zone is set if the values are instants
	// that stand for the wall clock there.
	Julian bool
	Zone   *time.Location
}

// RowGroup has a chunk for each leaf of the schema.
type RowGroup struct {
	Rows   int64
	Chunks []Chunk
}

// Chunk describes one leaf in one row group.
type Chunk struct {
	// Elsewhere marks a chunk that is encrypted or lies in another file.
	Elsewhere                    bool
	Codec                        format.CompressionCodec
	Values                       int64
	Size                         int64
	DataOffset, DictionaryOffset int64

	// Min and Max follow the logical type's order; SignedMin and SignedMax are what old writers gave. Each may be nil.
	Min, Max, SignedMin, SignedMax []byte
	// Nulls and NaNs are negative when unknown; Distinct is zero.
	Nulls, NaNs, Distinct int64
}

// ReadFooter reads a FileMetaData.
func ReadFooter(data []byte) (*Footer, error) {
	r := &reader{data: data, kind: typeStruct}
	footer, properties := &Footer{}, map[string]string{}
	var writer string
	var orders []int
	r.fields(func(id int) {
		switch id {
		case 2:
			r.elements(func() { footer.Schema = append(footer.Schema, r.element()) })
		case 3:
			footer.Rows = r.int64()
		case 4:
			r.elements(func() { footer.RowGroups = append(footer.RowGroups, r.rowGroup()) })
		case 5:
			r.elements(func() { r.property(properties) })
		case 6:
			writer = string(r.bytes())
		case 7:
			r.elements(func() { orders = append(orders, r.columnOrder()) })
		default:
			r.skip()
		}
	})
	footer.noteCalendars(properties)
	footer.dropDoubtfulBounds(writer, orders)
	return footer, r.err
}

func (r *reader) element() (e Element) {
	named := false
	r.fields(func(id int) {
		switch id {
		case 1:
			e.IsLeaf, e.Type = true, format.Type(r.int())
		case 2:
			e.Length = r.int()
		case 3:
			e.Repetition = format.FieldRepetitionType(r.int())
		case 4:
			e.Name, named = string(r.bytes()), true
		case 5:
			e.Children = r.int()
		case 6:
			e.setConverted(deprecated.ConvertedType(r.int()))
		case 7:
			e.Scale = r.int()
		case 8:
			e.Precision = r.int()
		case 9:
			e.ID = int32(r.int())
		case 10:
			r.fields(func(member int) { r.logicalType(member, &e) })
		default:
			r.skip()
		}
	})
	if !named {
		r.fail()
	}
	return e
}

var convertedMeanings = map[deprecated.ConvertedType]Meaning{
	deprecated.UTF8: Text, deprecated.Enum: Text, deprecated.Json: Text, deprecated.Map: Map, deprecated.MapKeyValue: Map,
	deprecated.List: List, deprecated.Decimal: Decimal, deprecated.Date: Date, deprecated.Interval: Interval,
	deprecated.TimeMillis: Time, deprecated.TimeMicros: Time,
	deprecated.TimestampMillis: Timestamp, deprecated.TimestampMicros: Timestamp,
}

func (e *Element) setConverted(converted deprecated.ConvertedType) {
	e.Meaning, e.Digits = convertedMeanings[converted], 6
	switch {
	case converted == deprecated.TimeMillis || converted == deprecated.TimestampMillis:
		e.Digits = 3
	case converted >= deprecated.Uint8 && converted <= deprecated.Int64:
		e.Meaning, e.Bits, e.Unsigned = Integer, 8<<((converted-deprecated.Uint8)%4), converted < deprecated.Int8
	}
}

// logicalMeanings is indexed by the members of the LogicalType union.
var logicalMeanings = map[int]Meaning{
	1: Text, 2: Map, 3: List, 4: Text, 5: Decimal, 6: Date, 7: Time, 8: Timestamp, 10: Integer, 11: Null, 12: Text,
	14: UUID, 15: Float16,
}

func (r *reader) logicalType(member int, e *Element) {
	e.Meaning = logicalMeanings[member]
	timed := e.Meaning == Time || e.Meaning == Timestamp
	r.fields(func(id int) {
		switch {
		case e.Meaning == Decimal && id == 1:
			e.Scale = r.int()
		case e.Meaning == Decimal && id == 2:
			e.Precision = r.int()
		case e.Meaning == Integer && id == 1:
			e.Bits = r.int()
		case e.Meaning == Integer && id == 2:
			e.Unsigned = !r.bool()
		case timed && id == 1:
			e.UTC = r.bool()
		case timed && id == 2:
			r.fields(func(unit int) {
				e.Digits = 3 * unit
				r.skip()
			})
		default:
			r.skip()
		}
	})
}

func (r *reader) rowGroup() (g RowGroup) {
	r.fields(func(id int) {
		switch id {
		case 1:
			r.elements(func() { g.Chunks = append(g.Chunks, r.chunk()) })
		case 3:
			g.Rows = r.int64()
		default:
			r.skip()
		}
	})
	if g.Chunks == nil {
		r.fail()
	}
	return g
}

func (r *reader) chunk() Chunk {
	c := Chunk{Nulls: -1, NaNs: -1, Size: -1}
	r.fields(func(id int) {
		switch id {
		case 1:
			c.Elsewhere = len(r.bytes()) > 0
		case 3:
			r.fields(func(id int) { r.chunkField(id, &c) })
		case 8:
			c.Elsewhere = true
			r.skip()
		default:
			r.skip()
		}
	})
	if c.Size < 0 && !c.Elsewhere {
		r.fail()
	}
	return c
}

func (r *reader) chunkField(id int, c *Chunk) {
	switch id {
	case 4:
		c.Codec = format.CompressionCodec(r.int())
	case 5:
		c.Values = r.int64()
	case 7:
		c.Size = r.int64()
	case 9:
		c.DataOffset = r.int64()
	case 11:
		c.DictionaryOffset = r.int64()
	case 12:
		r.fields(func(id int) { r.statistic(id, c) })
	default:
		r.skip()
	}
}

func (r *reader) statistic(id int, c *Chunk) {
	switch id {
	case 1:
		c.SignedMax = r.bytes()
	case 2:
		c.SignedMin = r.bytes()
	case 3:
		c.Nulls = r.int64()
	case 4:
		c.Distinct = r.int64()
	case 5:
		c.Max = r.bytes()
	case 6:
		c.Min = r.bytes()
	case 9:
		c.NaNs = r.int64()
	default:
		r.skip()
	}
}
