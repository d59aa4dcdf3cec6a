// Package codec compresses and decompresses Parquet pages. It never allocates more than its input can fill.
package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"skep/sql/sqlerr"
)

// Padding is the spare capacity after a decompressed page, into which unpacking may read.
const Padding = 32

// The most that each block format can expand its input.
const (
	snappyRatio = 32
	lz4Ratio    = 255
	// zstdTrustedRatio is how far a zstd page is believed before it has been read.
	zstdTrustedRatio = 1024
)

var errSize = errors.New("a page does not decompress to its stated size")

// Named gives the codec for a table's compression setting.
func Named(name string) (format.CompressionCodec, bool) {
	codec, ok := map[string]format.CompressionCodec{
		"": format.Lz4Raw, "lz4": format.Lz4Raw, "none": format.Uncompressed, "snappy": format.Snappy,
		"zstd": format.Zstd, "gzip": format.Gzip,
	}[name]
	return codec, ok
}

// These options are valid, so neither constructor fails.
var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
		return encoder
	})
)

// Decompress appends a page of a stated size to dst.
func Decompress(codec format.CompressionCodec, dst, src []byte, size int) ([]byte, error) {
	start := len(dst)
	var err error
	switch {
	case size == 0:
	case codec == format.Uncompressed:
		dst = append(slices.Grow(dst, len(src)+Padding), src...)
	case codec == format.Snappy:
		if stated, err := s2.DecodedLen(src); err != nil || stated != size || size/snappyRatio > len(src) {
			return nil, errSize
		}
		dst = slices.Grow(dst, size+Padding)[:start+size]
		_, err = s2.Decode(dst[start:], src)
	case codec == format.Lz4Raw || codec == format.Lz4:
		if size/lz4Ratio > len(src) {
			return nil, errSize
		}
		dst = slices.Grow(dst, size+Padding)[:start+size]
		if codec == format.Lz4Raw || !readHadoopFrames(dst[start:], src) {
			err = readLZ4(dst[start:], src)
		}
	case codec == format.Zstd && size/zstdTrustedRatio <= len(src):
		dst, err = zstdDecoder().DecodeAll(src, slices.Grow(dst, size+Padding))
	default:
		dst, err = readStream(codec, dst, src, size)
	}
	if err == nil && len(dst)-start != size {
		err = errSize
	}
	return slices.Grow(dst, Padding), err
}

func readLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	if err == nil && n != len(dst) {
		return errSize
	}
	return err
}

// readHadoopFrames reads blocks that each follow their two lengths, as Hadoop writes the older LZ4 codec.
func readHadoopFrames(dst, src []byte) bool {
	for len(src) >= 8 {
		size, stored := int(binary.BigEndian.Uint32(src)), int(binary.BigEndian.Uint32(src[4:]))
		if size > len(dst) || stored > len(src)-8 || readLZ4(dst[:size], src[8:8+stored]) != nil {
			return false
		}
		dst, src = dst[size:], src[8+stored:]
	}
	return len(dst) == 0 && len(src) == 0
}

// readStream grows dst only as bytes arrive.
func readStream(codec format.CompressionCodec, dst, src []byte, size int) ([]byte, error) {
	var stream io.Reader
	switch source := bytes.NewReader(src); codec {
	case format.Gzip:
		reader, err := gzip.NewReader(source)
		if err != nil {
			return nil, err
		}
		stream = reader
	case format.Zstd:
		reader, err := zstd.NewReader(source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		stream = reader
	case format.Brotli:
		stream = brotli.NewReader(source)
	default:
		return nil, sqlerr.Unsupported("Parquet compression " + codec.String())
	}
	out := bytes.NewBuffer(dst)
	_, err := out.ReadFrom(io.LimitReader(stream, int64(size)+1))
	return out.Bytes(), err
}

// Compress returns a page in one of the codecs that Named gives, reusing buffer.
func Compress(codec format.CompressionCodec, buffer, src []byte) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return s2.EncodeSnappy(buffer[:cap(buffer)], src), nil
	case format.Zstd:
		return zstdEncoder().EncodeAll(src, buffer[:0]), nil
	case format.Lz4Raw:
		buffer = slices.Grow(buffer[:0], lz4.CompressBlockBound(len(src)))
		n, err := lz4.CompressBlock(src, buffer[:cap(buffer)], nil)
		return buffer[:n], err
	case format.Gzip:
		out := bytes.NewBuffer(buffer[:0])
		writer := gzip.NewWriter(out)
		_, err := writer.Write(src)
		err = errors.Join(err, writer.Close())
		return out.Bytes(), err
	}
	return append(buffer[:0], src...), nil
}
