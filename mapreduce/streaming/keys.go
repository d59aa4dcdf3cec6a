package streaming

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf16"

	"skep/sql/sqlerr"
)

// keyFields is a list of sort's -k options.
type keyFields struct {
	Separator string
	Parts     []keyPart
}

// keyPart counts fields and characters from 1. A LastField or LastChar of zero means to the end.
type keyPart struct {
	FirstField, FirstChar, LastField, LastChar int
	Numeric, Reverse                           bool
}

var (
	keyOption    = regexp.MustCompile(`^-k ?([1-9]\d{0,6})(?:\.([1-9]\d{0,6}))?([nr]*)(?:,([1-9]\d{0,6})(?:\.(\d{1,7}))?([nr]*))?(?: |$)`)
	globalOption = regexp.MustCompile(`^-([nr]+)(?: |$)`)
)

func parseKeyFields(options string) (fields keyFields, _ error) {
	global := ""
	for rest := strings.Join(strings.Fields(options), " "); rest != ""; {
		if found := globalOption.FindStringSubmatch(rest); found != nil {
			global, rest = global+found[1], rest[len(found[0]):]
			continue
		}
		found := keyOption.FindStringSubmatch(rest)
		if found == nil {
			return fields, fmt.Errorf("the key options %q are not like -n, -r or -k2.1,3nr", options)
		}
		number := func(group int) int {
			n, _ := strconv.Atoi(found[group]) // One that is left out is zero.
			return n
		}
		flags := found[3] + found[6]
		part := keyPart{number(1), max(number(2), 1), number(4), number(5), strings.Contains(flags, "n"), strings.Contains(flags, "r")}
		fields.Parts, rest = append(fields.Parts, part), rest[len(found[0]):]
	}
	if fields.Parts == nil && global != "" {
		fields.Parts = []keyPart{{FirstField: 1, FirstChar: 1}}
	}
	for i := range fields.Parts {
		if part := &fields.Parts[i]; !part.Numeric && !part.Reverse {
			part.Numeric, part.Reverse = strings.Contains(global, "n"), strings.Contains(global, "r")
		}
	}
	return fields, nil
}

// nthSeparator finds the place of the nth, counting from 1, or gives -1.
func nthSeparator(text, separator []byte, n int) int {
	for start := 0; ; n-- {
		found := bytes.Index(text[start:], separator)
		if found < 0 {
			return -1
		}
		if n == 1 {
			return start + found
		}
		start += found + len(separator)
	}
}

func fieldStart(key, separator []byte, field int) int {
	if field == 1 {
		return 0
	}
	if before := nthSeparator(key, separator, field-1); before >= 0 {
		return before + len(separator)
	}
	return -1
}

// cut gives a part of a key, unless the key ends before it.
func (p keyPart) cut(key, separator []byte) (part []byte, present bool) {
	start, end := fieldStart(key, separator, p.FirstField), len(key)
	if start < 0 || start+p.FirstChar > len(key) {
		return nil, false
	}
	start += p.FirstChar - 1
	if p.LastField > 0 && p.LastChar == 0 {
		if after := nthSeparator(key, separator, p.LastField); after >= 0 {
			end = after
		}
	} else if p.LastField > 0 {
		if last := fieldStart(key, separator, p.LastField); last >= 0 {
			end = min(end, last+p.LastChar)
		}
	}
	return key[start:max(start, end)], true
}

// appendOrder appends bytes that compare as the key does.
func (f keyFields) appendOrder(to, key []byte) []byte {
	for _, p := range f.Parts {
		start := len(to)
		switch part, present := p.cut(key, []byte(f.Separator)); {
		case !present:
			to = append(to, 0)
		case p.Numeric:
			to = appendNumberOrder(to, part)
		default:
			to = append(to, 1)
			for _, c := range part {
				if to = append(to, c); c == 0 {
					to = append(to, 1)
				}
			}
			to = append(to, 0, 0)
		}
		if p.Reverse {
			invert(to[start:])
		}
	}
	return to
}

func invert(data []byte) {
	for i := range data {
		data[i] = ^data[i]
	}
}

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n] >= '0' && text[n] <= '9' {
		n++
	}
	return text[:n], text[n:]
}

// appendNumberOrder reads a decimal of any length from the start of text. Text without one counts as zero.
func appendNumberOrder(to, text []byte) []byte {
	const negative, zero, positive = 1, 2, 3
	text, minus := bytes.CutPrefix(bytes.TrimLeft(text, " "), []byte("-"))
	whole, rest := leadingDigits(bytes.TrimLeft(text, "0"))
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, _ = leadingDigits(rest[1:])
		fraction = bytes.TrimRight(fraction, "0")
	}
	if len(whole)+len(fraction) == 0 {
		return append(to, zero)
	}
	start := len(to)
	if to = append(to, positive, byte(min(len(whole), math.MaxUint8))); len(whole) >= math.MaxUint8 {
		to = binary.BigEndian.AppendUint32(to, uint32(len(whole)))
	}
	if to = append(append(append(to, whole...), fraction...), 0); minus {
		to[start] = negative
		invert(to[start+1:])
	}
	return to
}

// javaHash continues Hadoop's hash over signed bytes.
func javaHash(hash int32, data []byte) int32 {
	for _, c := range data {
		hash = 31*hash + int32(int8(c))
	}
	return hash
}

func (s *settings) hash(key []byte) (hash int32) {
	switch {
	case s.Partitioner == fieldPartitioner && s.Hashed.Parts == nil:
		for _, unit := range utf16.Encode([]rune(string(key))) {
			hash = 31*hash + int32(unit)
		}
	case s.Partitioner == fieldPartitioner:
		for _, p := range s.Hashed.Parts {
			part, _ := p.cut(key, []byte(s.Hashed.Separator))
			hash = javaHash(hash, part)
		}
	case s.NumericKeys:
		number, _ := strconv.ParseInt(string(key), 10, 64) // A combiner's other keys may as well go together.
		hash = int32(number)
	default:
		hash = javaHash(1, key)
	}
	return hash
}

// partitions is how many a map task writes.
func (s *settings) partitions() int {
	if s.samples() {
		return 1
	}
	return s.Reducers
}

// partition takes a key, and what it is sorted by.
func (s *settings) partition(key, order []byte) (int, error) {
	switch {
	case s.partitions() == 1:
		return 0, nil
	case s.Partitioner == totalPartitioner:
		return sort.Search(len(s.Bounds), func(i int) bool { return bytes.Compare(s.Bounds[i], order) > 0 }), nil
	case s.Partitioner == numberPartitioner:
		digits, _ := leadingDigits(key)
		number, err := strconv.Atoi(string(digits))
		if err != nil || number >= s.Reducers {
			return 0, sqlerr.New(sqlerr.InvalidParameterValue, "the key %.50q does not start with a number below %d", key, s.Reducers)
		}
		return number, nil
	}
	return int(s.hash(key)&math.MaxInt32) % s.Reducers, nil
}

// setBounds takes the keys of a partition file.
func (s *settings) setBounds(keys [][]byte) error {
	s.Bounds = make([][]byte, len(keys))
	for i, key := range keys {
		if s.Bounds[i] = key; s.Compared.Parts != nil {
			s.Bounds[i] = s.Compared.appendOrder(nil, key)
		}
	}
	if len(keys) != s.Reducers-1 || !slices.IsSortedFunc(s.Bounds, bytes.Compare) {
		return fmt.Errorf("the partition file must hold %d keys in order, one less than there are reducers", s.Reducers-1)
	}
	return nil
}
