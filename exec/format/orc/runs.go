package orc

import (
	"encoding/binary"
	"errors"
	"slices"

	"skep/exec/vector"
)

// padding is the spare capacity after a stream, so that any value in it can be loaded as eight bytes.
const padding = 8

var errTruncated = errors.New("a stream is malformed or cut short")

// input is a stream. After a fault it gives zeros, and has set *err.
type input struct {
	data []byte
	err  *error
}

func (in *input) fail() {
	if in.data = nil; *in.err == nil {
		*in.err = errTruncated
	}
}

// take gives nil if there are not so many bytes.
func (in *input) take(n int) []byte {
	if n > len(in.data) || n < 0 {
		in.fail()
		return nil
	}
	taken := in.data[:n]
	in.data = in.data[n:]
	return taken
}

func (in *input) byte() int {
	if b := in.take(1); b != nil {
		return int(b[0])
	}
	return 0
}

func (in *input) varint(signed bool) int64 {
	n, size := binary.Uvarint(in.data)
	if size <= 0 {
		in.fail()
		return 0
	}
	if in.data = in.data[size:]; signed {
		return unzigzag(int64(n))
	}
	return int64(n)
}

func unzigzag(n int64) int64 { return int64(uint64(n)>>1) ^ -(n & 1) }

// unpack reads big-endian values of a width that widths lists, or of whole bytes.
func (in *input) unpack(out []int64, width int) {
	packed := in.take((len(out)*width + 7) / 8)
	if len(packed) == 0 {
		clear(out)
		return
	}
	packed = packed[:len(packed)+padding]
	i, bit, drop := 0, uint(0), (64-uint(width))&63
	// One load holds four narrow values.
	for step := uint(width) & 63; width <= 14 && i+4 <= len(out); i, bit = i+4, bit+4*step {
		word, four := binary.BigEndian.Uint64(packed[bit/8:])<<(bit%8), out[i:i+4:i+4]
		four[0], four[1], four[2], four[3] = int64(word>>drop), int64(word<<step>>drop), int64(word<<(2*step&63)>>drop), int64(word<<(3*step&63)>>drop)
	}
	for ; i < len(out); i, bit = i+1, bit+uint(width) {
		out[i] = int64(binary.BigEndian.Uint64(packed[bit/8:]) << (bit % 8) >> drop)
	}
}

// widths decodes the five bits that give a width.
var widths = [32]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64}

// runs reads a stream in one of the run-length encodings.
type runs struct {
	input
	signed, secondVersion bool
	// next decodes one run, of at least one value, into buffer.
	next    func(r *runs) []int64
	pending []int64
	buffer  [8 * 130]int64
}

func (r *runs) read(out []int64) {
	for len(out) > 0 {
		if len(r.pending) == 0 {
			if r.pending = r.next(r); *r.err != nil {
				clear(out)
				return
			}
		}
		n := copy(out, r.pending)
		out, r.pending = out[n:], r.pending[n:]
	}
}

// skipRepeats passes over n values if they are all the given one, and whole runs of version 2 say so in their headers.
func (r *runs) skipRepeats(value int64, n int) bool {
	if !r.secondVersion || len(r.pending) > 0 {
		return false
	}
	ahead := input{r.data, new(error)}
	for n > 0 {
		header := ahead.byte()
		if n -= (header&1<<8 | ahead.byte()) + 1; header>>1 != delta<<5 || ahead.varint(r.signed) != value || ahead.varint(true) != 0 || *ahead.err != nil {
			return false
		}
	}
	r.data, r.pending = ahead.data, r.series(-n, value, 0)
	return true
}

func (r *runs) series(n int, first, step int64) []int64 {
	out := r.buffer[:n]
	for i := range out {
		out[i], first = first, first+step
	}
	return out
}

func nextBytes(r *runs) []int64 {
	header := r.byte()
	if header < 128 {
		return r.series(header+3, int64(int8(r.byte())), 0)
	}
	for i, b := range r.take(256 - header) {
		r.buffer[i] = int64(int8(b))
	}
	return r.buffer[:256-header]
}

func nextBits(r *runs) []int64 {
	bytes := nextBytes(r)
	for i, b := range slices.Backward(bytes) {
		for bit := range 8 {
			r.buffer[8*i+bit] = b >> (7 - bit) & 1
		}
	}
	return r.buffer[:8*len(bytes)]
}

func nextIntegers1(r *runs) []int64 {
	header := r.byte()
	if header < 128 {
		step := int64(int8(r.byte()))
		return r.series(header+3, r.varint(r.signed), step)
	}
	for i := range 256 - header {
		r.buffer[i] = r.varint(r.signed)
	}
	return r.buffer[:256-header]
}

// The kinds of run in version 2.
const (
	shortRepeat = iota
	direct
	patchedBase
	delta
)

func nextIntegers2(r *runs) []int64 {
	header := r.byte()
	if header>>6 == shortRepeat {
		r.readDirect(r.buffer[:1], 8*(header>>3&7+1))
		return r.series(header&7+3, r.buffer[0], 0)
	}
	widthCode, out := header>>1&31, r.buffer[:(header&1<<8|r.byte())+1]
	switch header >> 6 {
	case direct:
		r.readDirect(out, widths[widthCode])
	case patchedBase:
		r.readPatched(out, widths[widthCode])
	case delta:
		first, step := r.varint(r.signed), r.varint(true)
		if r.series(len(out), first, step); widthCode == 0 || len(out) <= 2 {
			break
		}
		r.unpack(out[2:], widths[widthCode])
		for i, sign := 2, step>>63|1; i < len(out); i++ {
			out[i] = out[i-1] + sign*out[i]
		}
	}
	return out
}

func (r *runs) readDirect(out []int64, width int) {
	if r.unpack(out, width); r.signed {
		for i, n := range out {
			out[i] = unzigzag(n)
		}
	}
}

// readPatched reads narrow offsets from a base, and then the high bits of the few that need more.
func (r *runs) readPatched(out []int64, width int) {
	third, fourth := r.byte(), r.byte()
	baseWidth, patchWidth, gapWidth := 8*(third>>5+1), widths[third&31], fourth>>5+1
	var head [1]int64
	var patches [31]int64
	r.unpack(head[:], baseWidth)
	base := head[0] &^ (1 << (baseWidth - 1)) * int64(1-2*vector.Bit(head[0]>>(baseWidth-1)&1 == 1))
	r.unpack(out, width)
	entryWidth, _ := slices.BinarySearch(widths[:], patchWidth+gapWidth)
	if entryWidth == len(widths) {
		r.fail()
		return
	}
	r.unpack(patches[:fourth&31], widths[entryWidth])
	at := uint64(0)
	for _, patch := range patches[:fourth&31] {
		if at += uint64(patch) >> patchWidth; at >= uint64(len(out)) {
			r.fail()
			return
		}
		out[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range out {
		out[i] += base
	}
}
