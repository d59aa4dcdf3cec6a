package metadata

import (
	"encoding/binary"
	"errors"
)

// The wire types of Thrift's compact protocol.
const (
	typeTrue = iota + 1
	typeFalse
	typeByte
	typeI16
	typeI32
	typeI64
	typeDouble
	typeBinary
	typeList
	typeSet
	typeMap
	typeStruct
)

const maxDepth = 32

var errMalformed = errors.New("malformed metadata")

// reader walks the compact protocol. After a fault it has no input left and returns zeros, so only err needs a check.
type reader struct {
	data []byte
	// kind is the wire type of the value that comes next.
	kind  byte
	depth int
	err   error
}

func (r *reader) fail() { r.data, r.err = nil, errMalformed }

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return n
}

func (r *reader) zigzag() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) expect(first, last byte) {
	if r.kind < first || r.kind > last {
		r.fail()
	}
}

func (r *reader) int64() int64 {
	if r.expect(typeByte, typeI64); r.kind == typeByte {
		return int64(int8(r.byte()))
	}
	return r.zigzag()
}

// int reads a number that must fit 32 bits.
func (r *reader) int() int {
	n := r.int64()
	if n != int64(int32(n)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *reader) bool() bool {
	r.expect(typeTrue, typeFalse)
	return r.kind == typeTrue
}

// bytes is never nil for a value that is there.
func (r *reader) bytes() []byte {
	r.expect(typeBinary, typeBinary)
	return r.take(r.uvarint())
}

// fields calls read, which must read or skip the value, for each field of a struct.
func (r *reader) fields(read func(id int)) {
	r.expect(typeStruct, typeStruct)
	for id := 0; ; {
		header := r.byte()
		if header == 0 {
			return
		}
		if id += int(header >> 4); header>>4 == 0 {
			id = int(r.zigzag())
		}
		r.kind = header & 15
		read(id)
	}
}

// elements calls read for each element of a list.
func (r *reader) elements(read func()) {
	r.expect(typeList, typeSet)
	header := r.byte()
	count := uint64(header >> 4)
	if count == 15 {
		count = r.uvarint()
	}
	for ; count > 0 && r.err == nil; count-- {
		r.kind = elementKind(header & 15)
		read()
	}
}

// elementKind allows for a boolean's taking a byte of its own in a collection.
func elementKind(kind byte) byte {
	if kind == typeTrue || kind == typeFalse {
		return typeByte
	}
	return kind
}

func (r *reader) skip() {
	if r.depth++; r.depth > maxDepth {
		r.fail()
	}
	switch r.kind {
	case typeTrue, typeFalse:
	case typeByte, typeI16, typeI32, typeI64:
		r.int64()
	case typeDouble:
		r.take(8)
	case typeBinary:
		r.bytes()
	case typeList, typeSet:
		r.elements(r.skip)
	case typeMap:
		r.skipMap()
	case typeStruct:
		r.fields(func(int) { r.skip() })
	default:
		r.fail()
	}
	r.depth--
}

func (r *reader) skipMap() {
	count := r.uvarint()
	if count == 0 {
		return
	}
	for kinds := r.byte(); count > 0 && r.err == nil; count-- {
		for _, kind := range [...]byte{kinds >> 4, kinds & 15} {
			r.kind = elementKind(kind)
			r.skip()
		}
	}
}
