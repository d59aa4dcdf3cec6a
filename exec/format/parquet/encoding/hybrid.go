// Package encoding reads and writes Parquet's two integer encodings. A reader fills a slice whose length the caller has
// checked, so that nothing in a page decides how much is allocated.
package encoding

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/bitpack"
)

// ErrTruncated reports a page that holds fewer values than it claims, or nonsense.
var ErrTruncated = errors.New("a page's values are malformed or cut short")

// unpack needs src to hold the values. It copies src only if its capacity lacks the padding that bitpack reads.
func unpack[T int32 | int64](out []T, src []byte, width int) {
	if size := bitpack.ByteCount(uint(len(out) * width)); cap(src) < size+bitpack.PaddingInt64 {
		src = append(make([]byte, 0, size+bitpack.PaddingInt64), src[:size]...)
	}
	if width == 0 {
		clear(out)
		return
	}
	bitpack.Unpack(out, src[:cap(src)], uint(width))
}

// appendPacked writes values and then zeros, as if there were so many.
func appendPacked[T int32 | int64](dst []byte, values []T, count, width int) []byte {
	start, size := len(dst), count*width/8
	dst = slices.Grow(dst, size+bitpack.PaddingInt64)[:start+size]
	clear(dst[start:])
	if width > 0 && len(values) > 0 {
		bitpack.Pack(dst[start:cap(dst)], values, uint(width))
	}
	return dst
}

// Fill sets every element.
func Fill[T any](out []T, value T) {
	const doublingFrom = 32
	for i := range out[:min(len(out), doublingFrom)] {
		out[i] = value
	}
	for done := doublingFrom; done < len(out); done *= 2 {
		copy(out[done:], out[:done])
	}
}

// fillRun sets the first count values, and maybe some more: most runs are short, and a fixed length takes no branch.
func fillRun(out []int32, count int, value int32) {
	const short = 16
	if count > short || len(out) < short {
		Fill(out[:count], value)
		return
	}
	four := [4]int32{value, value, value, value}
	*(*[4]int32)(out), *(*[4]int32)(out[4:]), *(*[4]int32)(out[8:]), *(*[4]int32)(out[12:]) = four, four, four, four
}

func runValue(src []byte, width int) (value uint32, rest []byte, ok bool) {
	size := (width + 7) / 8
	if len(src) < size {
		return 0, nil, false
	}
	for i, b := range src[:size] {
		value |= uint32(b) << (8 * i)
	}
	return value, src[size:], uint64(value)>>width == 0
}

// ReadHybrid reads runs of repeated and of bit-packed values.
func ReadHybrid(out []int32, src []byte, width int) error {
	for len(out) > 0 {
		header, size := binary.Uvarint(src)
		if size <= 0 || width > 32 || header >= 1<<40 {
			return ErrTruncated
		}
		src = src[size:]
		count := int(header >> 1)
		if header&1 == 0 {
			value, rest, ok := runValue(src, width)
			if !ok {
				return ErrTruncated
			}
			count, src = min(count, len(out)), rest
			fillRun(out, count, int32(value))
		} else {
			// Some writers leave out the last group's padding.
			stored := min(count*width, len(src))
			if count = min(8*count, len(out)); count*width > 8*stored {
				return ErrTruncated
			}
			unpack(out[:count], src, width)
			src = src[stored:]
		}
		out = out[count:]
	}
	return nil
}

// zeroBits has, for each byte, a byte for each of its bits that is 1 if the bit is 0.
var zeroBits = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(^b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

// AbsentPadding is the spare capacity that ReadAbsent may write to.
const AbsentPadding = 32

// ReadAbsent reads hybrid levels of one bit. It sets a byte to 1 for each that is 0, and counts the others.
func ReadAbsent(out, src []byte) (present int, _ error) {
	padded := out[:len(out)+AbsentPadding]
	for at := 0; at < len(out); {
		header, size := binary.Uvarint(src)
		if size <= 0 || size == len(src) || header >= 1<<40 {
			return 0, ErrTruncated
		}
		count := int(header >> 1)
		if src = src[size:]; header&1 == 0 {
			if src[0] > 1 {
				return 0, ErrTruncated
			}
			word, end := zeroBits[-src[0]], min(at+count, len(out))
			for ; at < end; at += AbsentPadding {
				block := (*[AbsentPadding]byte)(padded[at:])
				binary.LittleEndian.PutUint64(block[0:], word)
				binary.LittleEndian.PutUint64(block[8:], word)
				binary.LittleEndian.PutUint64(block[16:], word)
				binary.LittleEndian.PutUint64(block[24:], word)
			}
			at, src = end, src[1:]
			continue
		}
		if count = min(count, (len(out)-at+7)/8); count > len(src) {
			return 0, ErrTruncated
		}
		for _, bits := range src[:count] {
			binary.LittleEndian.PutUint64(padded[at:], zeroBits[bits])
			at += 8
		}
		src = src[count:]
	}
	return bytes.Count(out, []byte{0}), nil
}

// AllEqual reports whether hybrid-encoded levels are so many repeats of one value, without decoding them.
func AllEqual(src []byte, width, count int, want uint32) bool {
	for count > 0 {
		header, size := binary.Uvarint(src)
		if size <= 0 || header&1 != 0 || header >= 1<<40 {
			return false
		}
		value, rest, ok := runValue(src[size:], width)
		if !ok || value != want {
			return false
		}
		count, src = count-int(header>>1), rest
	}
	return true
}

// AppendRun writes repeats of one value in the hybrid encoding.
func AppendRun(dst []byte, value int32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	for shift := 0; shift < width; shift += 8 {
		dst = append(dst, byte(value>>shift))
	}
	return dst
}

// AppendHybrid writes values of a width in bits. Only long repeats become runs, since each run slows a reader.
func AppendHybrid(dst []byte, values []int32, width int) []byte {
	const shortestRun = 64
	packed := 0
	flush := func() {
		if groups := (packed + 7) / 8; groups > 0 {
			dst = appendPacked(binary.AppendUvarint(dst, uint64(groups)<<1|1), values[:packed], 8*groups, width)
		}
	}
	for packed+shortestRun <= len(values) {
		end := packed + 1
		for end < len(values) && values[end] == values[packed] {
			end++
		}
		if end-packed < shortestRun {
			packed += shortestRun
			continue
		}
		flush()
		dst = AppendRun(dst, values[packed], end-packed, width)
		values, packed = values[end:], 0
	}
	packed = len(values)
	flush()
	return dst
}
