// Package block decompresses the blocks of ORC, Avro and SequenceFile, whose sizes are not stated beforehand.
package block

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// MaxBytes is the largest block.
const MaxBytes = 256 << 20

// Codec appends a block of at most limit bytes to dst.
type Codec func(dst, src []byte, limit int) ([]byte, error)

var errSize = errors.New("a compressed block has an impossible size")

// None copies.
func None(dst, src []byte, _ int) ([]byte, error) { return append(dst, src...), nil }

func readStream(dst []byte, stream io.Reader, err error, limit int) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(dst)
	n, err := out.ReadFrom(io.LimitReader(stream, int64(limit)+1))
	if n > int64(limit) {
		return nil, errSize
	}
	return out.Bytes(), err
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(nil) }}

// Deflate has no header.
func Deflate(dst, src []byte, limit int) ([]byte, error) {
	stream := inflaters.Get().(io.Reader)
	defer inflaters.Put(stream)
	return readStream(dst, stream, stream.(flate.Resetter).Reset(bytes.NewReader(src), nil), limit)
}

// Zlib is Deflate with a header and a checksum.
func Zlib(dst, src []byte, limit int) ([]byte, error) {
	stream, err := zlib.NewReader(bytes.NewReader(src))
	return readStream(dst, stream, err, limit)
}

// Gzip is Deflate with another header.
func Gzip(dst, src []byte, limit int) ([]byte, error) {
	stream, err := gzip.NewReader(bytes.NewReader(src))
	return readStream(dst, stream, err, limit)
}

// Bzip2 reads one or more streams.
func Bzip2(dst, src []byte, limit int) ([]byte, error) {
	return readStream(dst, bzip2.NewReader(bytes.NewReader(src)), nil, limit)
}

var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(MaxBytes)) // the options are valid
	return decoder
})

// Zstd reads one or more frames.
func Zstd(dst, src []byte, limit int) ([]byte, error) {
	out, err := zstdDecoder().DecodeAll(src, dst[len(dst):])
	if len(out) > limit {
		return nil, errSize
	}
	return append(dst, out...), err
}

// Snappy has no framing.
func Snappy(dst, src []byte, limit int) ([]byte, error) {
	size, err := s2.DecodedLen(src)
	if err != nil || size > min(limit, 32*len(src)) {
		return nil, errSize
	}
	dst = slices.Grow(dst, size)
	_, err = s2.Decode(dst[len(dst):len(dst)+size], src)
	return dst[:len(dst)+size], err
}

// LZ4 has no framing.
func LZ4(dst, src []byte, limit int) ([]byte, error) {
	limit = min(limit, 255*len(src))
	dst = slices.Grow(dst, limit)
	n, err := lz4.UncompressBlock(src, dst[len(dst):len(dst)+limit])
	return dst[:len(dst)+n], err
}

// Framed reads Hadoop's framing of a codec: a size, then pieces that each follow their length, and so on again.
func Framed(codec Codec) Codec {
	return func(dst, src []byte, limit int) (_ []byte, err error) {
		for end, last := len(dst), len(dst)+limit; len(src) > 0 || len(dst) < end; {
			if len(src) < 4 {
				return nil, errSize
			}
			n := int(binary.BigEndian.Uint32(src))
			switch src = src[4:]; {
			case len(dst) == end && n <= last-end:
				end += n
			case len(dst) == end || n > len(src):
				return nil, errSize
			default:
				if dst, err = codec(dst, src[:n], end-len(dst)); err != nil {
					return nil, err
				}
				src = src[n:]
			}
		}
		return dst, nil
	}
}

// Read reads so many bytes of a stream, and allocates only as they arrive.
func Read(dst []byte, r io.Reader, size int64) ([]byte, error) {
	if size < 0 || size > MaxBytes {
		return nil, errSize
	}
	out := bytes.NewBuffer(dst[:0])
	_, err := io.CopyN(out, r, size)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return out.Bytes(), err
}
