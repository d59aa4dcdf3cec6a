package orc

import (
	"encoding/binary"
	"math"
	"math/bits"

	"skep/sql/types"
)

const (
	continuationBits = 0x8080808080808080
	windowBytes      = 64
)

type window = [windowBytes + padding]byte

// shortVarints reads signed numbers of up to eight bytes. If one is longer, it reads nothing.
//
// It finds where the numbers of a window end before it decodes any, so that none waits for the length of the one before.
func (in *input) shortVarints(out []int64) bool {
	at, i := 0, 0
	for at+windowBytes <= len(in.data) && i+windowBytes <= len(out) {
		bytes, some := (*window)(in.data[at:at+windowBytes+padding]), (*[windowBytes]int64)(out[i:])
		var ends uint64
		for word := range windowBytes / 8 {
			ends |= (^binary.LittleEndian.Uint64(bytes[8*word:]) & continuationBits * 0x0002040810204081) >> 56 << (8 * word)
		}
		twoGoOn := ^ends & (^ends >> 1)
		switch fourGoOn := twoGoOn & (twoGoOn >> 2); {
		case ends == math.MaxUint64:
			oneByteEach(some, bytes)
		case ends == 0xaaaaaaaaaaaaaaaa:
			twoBytesEach(some, bytes)
		case fourGoOn == 0:
			upToFourBytes(some, bytes, ends)
		case fourGoOn&(fourGoOn>>4) == 0:
			for n, start, left := 0, 0, ends; left != 0; n, left = n+1, left&(left-1) {
				some[n&63], start = joinVarint(binary.LittleEndian.Uint64(bytes[start&63:])), bits.TrailingZeros64(left)+1
			}
		default:
			return false
		}
		at, i = at+bits.Len64(ends), i+bits.OnesCount64(ends)
	}
	for ; i < len(out); i++ {
		if at >= len(in.data) {
			return false
		}
		word := binary.LittleEndian.Uint64(in.data[at : at+padding])
		if ^word&continuationBits == 0 {
			return false
		}
		out[i], at = joinVarint(word), at+bits.TrailingZeros64(^word&continuationBits)/8+1
	}
	in.take(at)
	return true
}

// twoByteVarints has the numbers of fourteen bits, of which those of one byte are the first.
var twoByteVarints = func() (table [1 << 14]int16) {
	for n := range table {
		table[n] = int16(unzigzag(int64(n)))
	}
	return table
}()

func oneByteEach(out *[windowBytes]int64, in *window) {
	for n := 0; n < windowBytes; n += 4 {
		o, b := out[n:n+4:n+4], in[n:n+4:n+4]
		o[0], o[1], o[2], o[3] = int64(twoByteVarints[b[0]]), int64(twoByteVarints[b[1]]), int64(twoByteVarints[b[2]]), int64(twoByteVarints[b[3]])
	}
}

func twoBytesEach(out *[windowBytes]int64, in *window) {
	for n := 0; n < windowBytes/2; n += 2 {
		word := binary.LittleEndian.Uint32(in[2*n:])
		word = word&0x007f007f | word&0x7f007f00>>1
		out[n], out[n+1] = int64(twoByteVarints[word&0x3fff]), int64(twoByteVarints[word>>16&0x3fff])
	}
}

//go:noinline
func upToFourBytes(out *[windowBytes]int64, in *window, ends uint64) {
	for n, start := 0, 0; ends != 0; n, ends = n+1, ends&(ends-1) {
		word := binary.LittleEndian.Uint32(in[start&63:])
		last := ^word & 0x80808080
		word &= last ^ (last - 1)
		word = word&0x007f007f | word&0x7f007f00>>1
		word = word&0x3fff | word>>16<<14
		out[n&63], start = int64(int32(word>>1^-(word&1))), bits.TrailingZeros64(ends)+1
	}
}

// joinVarint decodes the number that begins a word and ends in it.
func joinVarint(word uint64) int64 {
	ends := ^word & continuationBits
	word &= (ends ^ (ends - 1)) & 0x7f7f7f7f7f7f7f7f
	word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
	word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
	return unzigzag(int64(word&0x0fffffff | word>>32<<28))
}

func (in *input) wideVarint() types.Int128 {
	if n, size := binary.Uvarint(in.data); size > 0 {
		in.data = in.data[size:]
		return types.Int128From(unzigzag(int64(n)))
	}
	var low, high uint64
	for shift, b := 0, 0x80; b >= 0x80; shift += 7 {
		if b = in.byte(); shift >= 128 {
			in.fail()
		} else if part := uint64(b & 0x7f); shift < 64 {
			low, high = low|part<<shift, part>>(64-shift)
		} else {
			high |= part << (shift - 64)
		}
	}
	sign := -(low & 1)
	return types.Int128{Low: (low>>1 | high<<63) ^ sign, High: int64(high>>1 ^ sign)}
}
