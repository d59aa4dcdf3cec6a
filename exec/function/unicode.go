package function

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"skep/exec/convert"
	"skep/exec/vector"
)

// The loops here take eight bytes at a time.
const (
	eachByte = 0x0101010101010101
	topBits  = utf8.RuneSelf * eachByte
)

func firstWord(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }

func isASCII(text string) bool {
	var all uint64
	if len(text) < 8 {
		for i := range len(text) {
			all |= uint64(text[i])
		}
		return all < utf8.RuneSelf
	}
	for all = firstWord(text[len(text)-8:]); len(text) > 8 && all&topBits == 0; text = text[8:] {
		all |= firstWord(text)
	}
	return all&topBits == 0
}

// countCharacters is a quicker utf8.RuneCountInString. It counts the bytes that continue a character, and checks that they
// are where the first bytes say. The few first bytes that limit what may follow are left to the library.
func countCharacters(text string) int {
	if isASCII(text) {
		return len(text)
	}
	if len(text) < 8 {
		return utf8.RuneCountInString(text)
	}
	nonZero := func(word uint64) uint64 { return word + 0x7f*eachByte }
	count := len(text)
	var owed, doubt uint64
	for at := 0; at < len(text); at += 8 {
		start := min(at, len(text)-8)
		word := firstWord(text[start:]) >> (8 * (at - start) & 63)
		first := word & (word << 1) & topBits
		continuing, ofThree, low := word&topBits&^first, first&(word<<2), word&(0x0f*eachByte)
		doubt |= continuing ^ (owed | first<<8 | ofThree<<16)
		doubt |= ofThree & (word<<3 | ^nonZero(low) | ^nonZero(low^0x0d*eachByte))
		doubt |= first &^ ofThree &^ nonZero(word&(0x1e*eachByte))
		owed = first>>56 | ofThree>>48
		count -= bits.OnesCount64(continuing)
	}
	if doubt|owed != 0 {
		return utf8.RuneCountInString(text)
	}
	return count
}

// letterCase changes text to capitals or to small letters, just as package strings does.
type letterCase struct {
	// first is the first of the 26 ASCII letters that change.
	first  byte
	change func(rune) rune
	// ofTwoBytes has what change gives for each character of two bytes.
	ofTwoBytes func() *[1 << 11]rune
}

var upperCase, lowerCase = newLetterCase('a', unicode.ToUpper), newLetterCase('A', unicode.ToLower)

func newLetterCase(first byte, change func(rune) rune) *letterCase {
	return &letterCase{first, change, sync.OnceValue(func() *[1 << 11]rune {
		var table [1 << 11]rune
		for c := range table {
			table[c] = change(rune(c))
		}
		return &table
	})}
}

// appendASCII appends text with its ASCII letters changed, and reports whether it has other characters.
func (l *letterCase) appendASCII(dst []byte, text string) (_ []byte, others bool) {
	start, end := len(dst), len(dst)+len(text)
	dst = binary.LittleEndian.AppendUint64(append(slices.Grow(dst, len(text)+8), text...), 0)
	from, past := uint64(utf8.RuneSelf-l.first)*eachByte, uint64(utf8.RuneSelf-l.first-26)*eachByte
	var all uint64
	for rest := dst[start:]; len(rest) > 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		letters := (word&^topBits + from) &^ (word&^topBits + past) &^ word & topBits
		binary.LittleEndian.PutUint64(rest, word^letters>>2)
		all |= word
	}
	return dst[:end], all&topBits != 0
}

// changeOthers changes the characters that are not ASCII in place. It gives up if one is not valid, or changes its size.
func (l *letterCase) changeOthers(text []byte) bool {
	const firstCaseless, lastCaseless = 0x2e00, 0xa63f // the scripts of East Asia
	table := l.ofTwoBytes()
	for at := 0; at < len(text); {
		switch b := text[at]; {
		case b < utf8.RuneSelf && at+8 <= len(text):
			at += bits.TrailingZeros64(binary.LittleEndian.Uint64(text[at:])&topBits) / 8
		case b < utf8.RuneSelf:
			at++
		case b >= 0xc2 && b < 0xe0 && at+1 < len(text) && !utf8.RuneStart(text[at+1]):
			c := table[int(b&0x1f)<<6|int(text[at+1]&0x3f)]
			if c < utf8.RuneSelf || int(c) >= len(table) {
				return false
			}
			text[at], text[at+1] = 0xc0|byte(c>>6), 0x80|byte(c&0x3f)
			at += 2
		default:
			c, size := utf8.DecodeRune(text[at:])
			if c < firstCaseless || c > lastCaseless {
				if c = l.change(c); utf8.RuneLen(c) != size {
					return false
				}
				utf8.EncodeRune(text[at:], c)
			}
			at += size
		}
	}
	return true
}

func (l *letterCase) append(dst []byte, text string) []byte {
	changed, others := l.appendASCII(dst, text)
	if others && !l.changeOthers(changed[len(dst):]) {
		return append(changed[:len(dst)], strings.Map(l.change, text)...)
	}
	return changed
}

func (l *letterCase) body(r *row) { r.setAppended(l.append(r.buffer(), r.text(0))) }

// shortcut changes all the rows as one text, if they lie close together.
func (l *letterCase) shortcut(s *site) shortcut {
	return func(args []*vector.Vector, out *vector.Vector) bool {
		text, start, dense := extent(args[0])
		if !dense || int64(len(text)) > s.resultLimit() {
			return false
		}
		changed, others := l.appendASCII(out.Data, text)
		if others && (!l.changeOthers(changed) || slices.ContainsFunc(args[0].Spans, func(span vector.Span) bool {
			return splitsCharacter(text, span.Start-start) || splitsCharacter(text, span.Start-start+span.Len)
		})) {
			return false
		}
		mapEach(out.Spans, args[0].Spans, func(span vector.Span) vector.Span { return vector.Span{Start: span.Start - start, Len: span.Len} })
		out.SetData(changed)
		return true
	}
}

func splitsCharacter(text string, at uint32) bool {
	return int(at) < len(text) && !utf8.RuneStart(text[at])
}

// extent gives the part of a vector's data that holds all its rows, and reports whether they fill at least half of it.
func extent(v *vector.Vector) (text string, start uint32, dense bool) {
	start, end, covered := uint32(len(v.Data)), uint32(0), 0
	for _, span := range v.Spans {
		start, end, covered = min(start, span.Start), max(end, span.Start+span.Len), covered+int(span.Len)
	}
	if end <= start {
		return "", 0, false
	}
	return convert.View(v.Data[start:end]), start, int(end-start) <= 2*covered
}

func appendReversed(dst []byte, text string) []byte {
	if !isASCII(text) {
		for text != "" {
			c, size := utf8.DecodeLastRuneInString(text)
			dst, text = utf8.AppendRune(dst, c), text[:len(text)-size]
		}
		return dst
	}
	for ; len(text) >= 8; text = text[:len(text)-8] {
		dst = binary.BigEndian.AppendUint64(dst, firstWord(text[len(text)-8:]))
	}
	for i := len(text) - 1; i >= 0; i-- {
		dst = append(dst, text[i])
	}
	return dst
}
