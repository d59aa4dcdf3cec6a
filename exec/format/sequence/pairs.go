package sequence

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strconv"

	"skep/exec/convert"
	"skep/sql/sqlerr"
)

// writables print a serialized object of each class as its toString does.
var writables = map[string]func(input) []byte{
	"Text":            func(in input) []byte { return in.bytes(in.count()) },
	"BytesWritable":   func(in input) []byte { return fmt.Appendf(nil, "% x", in.bytes(in.number(4))) },
	"NullWritable":    func(input) []byte { return []byte("(null)") },
	"BooleanWritable": func(in input) []byte { return strconv.AppendBool(nil, in.number(1) != 0) },
	"ByteWritable":    integer(1),
	"ShortWritable":   integer(2),
	"IntWritable":     integer(4),
	"LongWritable":    integer(8),
	"VIntWritable":    variableInteger,
	"VLongWritable":   variableInteger,
	"FloatWritable": func(in input) []byte {
		return convert.AppendJavaFloat(nil, float64(math.Float32frombits(uint32(in.number(4)))), 32)
	},
	"DoubleWritable": func(in input) []byte {
		return convert.AppendJavaFloat(nil, math.Float64frombits(uint64(in.number(8))), 64)
	},
}

func integer(size int) func(input) []byte {
	return func(in input) []byte { return strconv.AppendInt(nil, in.number(size), 10) }
}

// variableInteger reads a number whose first byte is itself, or gives its sign and length.
func variableInteger(in input) []byte {
	value := in.number(1)
	if value < -112 {
		size, flip := -112-value, int64(0)
		if value < -120 {
			size, flip = -120-value, -1
		}
		var word [8]byte
		copy(word[8-size:], in.bytes(size))
		value = int64(binary.BigEndian.Uint64(word[:])) ^ flip
	}
	return strconv.AppendInt(nil, value, 10)
}

// Pairs reads keys and values as text.
type Pairs struct {
	reader     *Reader
	key, value func(input) []byte
}

// NewPairs reads the header.
func NewPairs(source io.Reader) (*Pairs, error) {
	r, err := readHeader(source)
	if err != nil {
		return nil, err
	}
	r.wantsKeys = true
	for _, class := range []string{r.keyClass, r.valueClass} {
		if writables[class] == nil {
			return nil, sqlerr.Unsupported("a SequenceFile that holds " + class)
		}
	}
	return &Pairs{r, writables[r.keyClass], writables[r.valueClass]}, nil
}

// Next returns a record, or io.EOF.
func (p *Pairs) Next() (key, value []byte, err error) {
	r := p.reader
	if err := r.nextRecord(); err != nil {
		return nil, nil, err
	}
	return p.key(r.keys), p.value(r.values), r.failure
}
