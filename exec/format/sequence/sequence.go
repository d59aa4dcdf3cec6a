// Package sequence reads Hadoop's SequenceFiles. Hive keeps a row of text in each value, and ignores the keys.
package sequence

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"skep/exec/format/block"
	"skep/sql/sqlerr"
)

// Magic begins a file of the version that Hadoop has written since 2007.
const Magic = "SEQ\x06"

const (
	markerBytes  = 16
	beforeMarker = -1
)

var errRecord = errors.New("a record is malformed or cut short")

var codecs = map[string]block.Codec{
	"DefaultCodec": block.Zlib, "DeflateCodec": block.Zlib, "GzipCodec": block.Gzip, "BZip2Codec": block.Bzip2, "ZStandardCodec": block.Zstd,
	"SnappyCodec": block.Framed(block.Snappy), "Lz4Codec": block.Framed(block.LZ4),
}

// input reads Hadoop's encodings. After a fault it gives zeros.
type input struct {
	source io.Reader
	err    *error
}

func (in input) bytes(n int64) []byte {
	if *in.err != nil {
		return nil
	}
	data, err := block.Read(nil, in.source, n)
	if err != nil {
		*in.err = errRecord
		return nil
	}
	return data
}

func (in input) number(size int) int64 {
	var word [8]byte
	if _, err := io.ReadFull(in.source, word[8-size:]); err != nil || *in.err != nil {
		*in.err = errRecord
		return 0
	}
	return int64(binary.BigEndian.Uint64(word[:])) << (64 - 8*size) >> (64 - 8*size)
}

// count reads a variable-length number that is not negative.
func (in input) count() int64 {
	first := in.number(1)
	if size := -112 - int(first); size > 0 && size < 8 {
		return in.number(size) & (1<<(8*size) - 1)
	} else if first < 0 {
		*in.err = errRecord
	}
	return max(first, 0)
}

func (in input) className() string {
	name := string(in.bytes(in.count()))
	return name[strings.LastIndex(name, ".")+1:]
}

// Reader reads a file from its start.
type Reader struct {
	input
	stream               *bufio.Reader
	failure              error
	keyClass, valueClass string
	wantsKeys            bool
	inBlocks             bool
	decompress           block.Codec
	marker               []byte

	// The block in hand has so many values left.
	left                  int64
	lengths, keys, values input
}

// NewReader reads the header.
func NewReader(source io.Reader) (*Reader, error) {
	r, err := readHeader(source)
	if err == nil && r.valueClass != "Text" && r.valueClass != "BytesWritable" {
		return nil, sqlerr.Unsupported("a SequenceFile whose values are " + r.valueClass)
	}
	return r, err
}

func readHeader(source io.Reader) (*Reader, error) {
	r := &Reader{stream: bufio.NewReaderSize(source, 256<<10), decompress: block.None}
	r.input = input{r.stream, &r.failure}
	r.bytes(int64(len(Magic)))
	r.keyClass, r.valueClass = r.className(), r.className()
	compressed, codec := r.number(1) != 0, ""
	if r.inBlocks = r.number(1) != 0; compressed {
		codec = r.className()
		r.decompress = codecs[codec]
	}
	for pairs := r.number(4); pairs > 0 && r.failure == nil; pairs-- {
		r.bytes(r.count())
		r.bytes(r.count())
	}
	switch r.marker = r.bytes(markerBytes); {
	case r.failure != nil:
		return nil, r.failure
	case r.decompress == nil:
		return nil, sqlerr.Unsupported("the codec " + codec)
	}
	return r, nil
}

func (r *Reader) decompressed(size int64) input {
	data := r.bytes(size)
	if r.failure == nil {
		data, r.failure = r.decompress(nil, data, block.MaxBytes)
	}
	return input{bytes.NewReader(data), &r.failure}
}

func (r *Reader) nextRecord() error {
	for r.left == 0 && r.failure == nil {
		if _, err := r.stream.Peek(1); err != nil {
			return err
		}
		r.advance()
	}
	if r.failure != nil {
		return r.failure
	}
	if r.left--; r.inBlocks {
		r.lengths.count()
	}
	return r.failure
}

// Next returns a value, or io.EOF.
func (r *Reader) Next() ([]byte, error) {
	if err := r.nextRecord(); err != nil {
		return nil, err
	}
	var value []byte
	if r.valueClass == "Text" {
		value = r.values.bytes(r.values.count())
	} else {
		value = r.values.bytes(r.values.number(4))
	}
	return append([]byte{}, value...), r.failure
}

// advance reads a marker, a block or a record.
func (r *Reader) advance() {
	length := r.number(4)
	switch {
	case length == beforeMarker && !bytes.Equal(r.bytes(markerBytes), r.marker), length != beforeMarker && r.inBlocks:
		r.failure = errRecord
	case r.inBlocks:
		r.left = r.count()
		r.bytes(r.count()) // the keys' lengths
		if size := r.count(); r.wantsKeys {
			r.keys = r.decompressed(size)
		} else {
			r.bytes(size)
		}
		r.lengths = r.decompressed(r.count())
		r.values = r.decompressed(r.count())
	case length != beforeMarker:
		keyLength := r.number(4)
		r.keys = input{bytes.NewReader(r.bytes(keyLength)), &r.failure}
		r.left, r.values = 1, r.decompressed(length-keyLength)
	}
}
