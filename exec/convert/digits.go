package convert

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	eightDigitLimit = 100_000_000
	eightZeros      = 0x3030303030303030
)

// eightDigits puts the digits of a number below eightDigitLimit in the bytes of a word, the first in the lowest.
// It splits the number into halves, quarters and eighths, dividing all the parts with one multiplication.
func eightDigits(n uint64) uint64 {
	halves := n/10000 | n%10000<<32
	hundreds := halves * 10486 >> 20 & 0x7f_0000007f
	quarters := hundreds | (halves-100*hundreds)<<16
	tens := quarters * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (quarters-10*tens)<<8
}

// appendDigits writes n with leading zeros up to a width, which is at least 1.
func appendDigits(dst []byte, n uint64, width int) []byte {
	if n >= eightDigitLimit || width > 8 {
		dst = appendDigits(dst, n/eightDigitLimit, max(width-8, 1))
		n, width = n%eightDigitLimit, 8
	}
	digits := eightDigits(n)
	skipped := min(bits.TrailingZeros64(digits)/8, 8-width)
	dst = slices.Grow(dst, 8)
	binary.LittleEndian.PutUint64(dst[len(dst):len(dst)+8], (digits|eightZeros)>>(8*skipped&63))
	return dst[:len(dst)+8-skipped]
}

// AppendInteger is a quicker strconv.AppendInt. It may write in dst's spare capacity past the number's end.
func AppendInteger(dst []byte, n int64) []byte {
	if n < 0 {
		return appendDigits(append(dst, '-'), uint64(-n), 1)
	}
	return appendDigits(dst, uint64(n), 1)
}

// pairs has the two digits of each number below 100, the first in the lower byte.
var pairs = func() (pairs [128]uint16) {
	for n := range 100 {
		pairs[n] = uint16('0'+n/10) | uint16('0'+n%10)<<8
	}
	return pairs
}()

// PutPair writes the two digits of a number below 100.
func PutPair(dst []byte, n int) { binary.LittleEndian.PutUint16(dst, pairs[n&127]) }
