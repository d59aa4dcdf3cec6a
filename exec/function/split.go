package function

import (
	"math/bits"
	"strings"

	"skep/exec/convert"
	"skep/exec/vector"
)

// quickSplit cuts every text at a constant separator. The parts share the text's bytes.
func (s *site) quickSplit(separator string, emptyHasPart bool) shortcut {
	if separator == "" {
		return nil
	}
	var lists, parts []vector.Span
	return func(args []*vector.Vector, out *vector.Vector) bool {
		texts, most := args[0], int(s.resultLimit()/matchBytes)
		lists, parts = lists[:0], parts[:0]
		for i, span := range texts.Spans {
			first := len(parts)
			if int(span.Len) >= most-first {
				return false
			}
			if !texts.IsNull(i) && (span.Len > 0 || emptyHasPart) {
				parts = appendParts(parts, texts.Data, span, separator)
			}
			lists = append(lists, vector.Span{Start: uint32(first), Len: uint32(len(parts) - first)})
		}
		elements := out.Children[0]
		out.Spans, elements.Len, elements.Spans, elements.Data = lists, len(parts), parts, texts.Data
		out.Nulls = texts.Nulls
		return true
	}
}

func appendParts(parts []vector.Span, data []byte, whole vector.Span, separator string) []vector.Span {
	start, end := whole.Start, whole.Start+whole.Len
	text := convert.View(data[:end])
	if len(separator) > 1 {
		for at := strings.Index(text[start:], separator); at >= 0; at = strings.Index(text[start:], separator) {
			parts, start = append(parts, vector.Span{Start: start, Len: uint32(at)}), start+uint32(at+len(separator))
		}
		return append(parts, vector.Span{Start: start, Len: end - start})
	}
	at := start
	for ; at+8 <= end; at += 8 {
		for hits := zeroBytes(firstWord(text[at:]) ^ uint64(separator[0])*eachByte); hits != 0; hits &= hits - 1 {
			hit := at + uint32(bits.TrailingZeros64(hits)/8)
			parts, start = append(parts, vector.Span{Start: start, Len: hit - start}), hit+1
		}
	}
	for ; at < end; at++ {
		if text[at] == separator[0] {
			parts, start = append(parts, vector.Span{Start: start, Len: at - start}), at+1
		}
	}
	return append(parts, vector.Span{Start: start, Len: end - start})
}

// zeroBytes has the top bit of each byte of a word that is zero.
func zeroBytes(word uint64) uint64 { return topBits &^ (word&^topBits + 0x7f*eachByte | word) }
