package encoding

import (
	"encoding/binary"
	"math/bits"
)

// The shape of the blocks that are written. Long miniblocks keep the unpacking vectorized.
const (
	miniblockValues = 256
	miniblocks      = 4
)

// varints reads numbers until one is malformed, and then gives zeros.
type varints struct {
	src    []byte
	failed bool
}

func (v *varints) unsigned() uint64 {
	n, size := binary.Uvarint(v.src)
	if size <= 0 {
		v.failed = true
		return 0
	}
	v.src = v.src[size:]
	return n
}

func (v *varints) signed() int64 {
	n := v.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

// ReadDelta reads DELTA_BINARY_PACKED, and returns what follows it. Values of 32 bits are right in their low halves.
func ReadDelta(out []int64, src []byte) (rest []byte, err error) {
	in := varints{src: src}
	blockSize, parts, total, last := in.unsigned(), in.unsigned(), in.unsigned(), in.signed()
	if in.failed || total != uint64(len(out)) || parts == 0 || blockSize == 0 || blockSize > 1<<24 || parts > blockSize ||
		blockSize%(8*parts) != 0 {
		return nil, ErrTruncated
	}
	if len(out) == 0 {
		return in.src, nil
	}
	out[0], out = last, out[1:]
	partSize := int(blockSize / parts)
	var narrow [miniblockValues]int32
	for len(out) > 0 {
		least := in.signed()
		if in.failed || uint64(len(in.src)) < parts {
			return nil, ErrTruncated
		}
		widths := in.src[:parts]
		in.src = in.src[parts:]
		for p := 0; p < len(widths) && len(out) > 0; p++ {
			width, part := int(widths[p]), out[:min(partSize, len(out))]
			if width > 64 || len(part)*width > 8*len(in.src) {
				return nil, ErrTruncated
			}
			if width < 32 && len(part) <= len(narrow) {
				unpack(narrow[:len(part)], in.src, width)
				last = accumulate(part, narrow[:], least, last)
			} else {
				unpack(part, in.src, width)
				last = accumulate(part, part, least, last)
			}
			out, in.src = out[len(part):], in.src[min(partSize*width/8, len(in.src)):]
		}
	}
	return in.src, nil
}

//go:noinline
func accumulate[T int32 | int64](out []int64, deltas []T, least, last int64) int64 {
	deltas = deltas[:len(out)]
	i := 0
	for ; i+4 <= len(out); i += 4 {
		d, o := deltas[i:i+4:i+4], out[i:i+4:i+4]
		a := int64(d[0]) + least
		b := a + int64(d[1]) + least
		c := b + int64(d[2]) + least
		e := c + int64(d[3]) + least
		o[0], o[1], o[2], o[3] = last+a, last+b, last+c, last+e
		last += e
	}
	for ; i < len(out); i++ {
		last += int64(deltas[i]) + least
		out[i] = last
	}
	return last
}

// AppendDelta writes DELTA_BINARY_PACKED for a physical type of 32 or 64 bits, in which the differences wrap around.
func AppendDelta(dst []byte, values []int64, physicalBits int) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, miniblocks*miniblockValues), miniblocks)
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	if len(values) == 0 {
		return binary.AppendVarint(dst, 0)
	}
	dst = binary.AppendVarint(dst, values[0])
	var block [miniblocks * miniblockValues]int64
	for len(values) > 1 {
		deltas := block[:min(len(block), len(values)-1)]
		least := differences(deltas, values, uint(64-physicalBits))
		values = values[len(deltas):]
		dst = binary.AppendVarint(dst, least)
		widthAt := len(dst)
		dst = append(dst, make([]byte, miniblocks)...)
		for ; len(deltas) > 0; widthAt++ {
			part := deltas[:min(miniblockValues, len(deltas))]
			width := subtract(part, least)
			dst[widthAt] = byte(width)
			dst, deltas = appendPacked(dst, part, miniblockValues, width), deltas[len(part):]
		}
	}
	return dst
}

//go:noinline
func differences(out, values []int64, unusedBits uint) (least int64) {
	least = 1<<63 - 1
	previous := values[0]
	for i, value := range values[1 : len(out)+1] {
		difference := (value - previous) << (unusedBits & 63) >> (unusedBits & 63)
		out[i], least, previous = difference, min(least, difference), value
	}
	return least
}

//go:noinline
func subtract(values []int64, least int64) (width int) {
	var all int64
	for i, value := range values {
		values[i] = value - least
		all |= value - least
	}
	return bits.Len64(uint64(all))
}
