// Package stats gathers the statistics of a column while it is written.
package stats

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"skep/exec/vector"
	"skep/sql/sketch"
	"skep/sql/types"
)

// MaxBoundBytes is the longest text that is kept whole as a minimum or a maximum.
const MaxBoundBytes = 64

// Of describes a vector. A nested one, or one of mixed intervals, has only its count of NULLs.
func Of(v *vector.Vector) types.ColumnStats {
	var result types.ColumnStats
	if v.Nulls != nil {
		present := PresentRows(nil, v.Nulls)
		result.Nulls = int64(v.Len - len(present))
		dense := &vector.Vector{Type: v.Type}
		dense.Gather(v, present)
		v = dense
	}
	if v.Type.IsNested() || v.Type.Kind == types.KindInterval {
		return result
	}
	var seen sketch.Sketch
	if v.Len > 0 {
		v.Flatten()
		result.HasRange = true
		switch {
		case v.Type.Layout() == types.LayoutBytes:
			result.Min, result.Max, result.HasRange = observeBytes(v, &seen)
		case v.Type.Layout() == types.LayoutInt && v.Highs == nil:
			result.Min.Int, result.Max.Int = observeInts(v.Ints, &seen)
		default:
			result.Min, result.Max = observeOthers(v, &seen)
		}
	}
	result.Sketch, result.Distinct = seen[:], min(seen.Estimate(), int64(v.Len))
	return result
}

// PresentRows lists the rows that are not NULL, reusing buffer.
func PresentRows(buffer []int32, nulls []bool) []int32 {
	rows, n := vector.Resize(buffer, len(nulls)), 0
	for i, null := range nulls {
		rows[n] = int32(i)
		n += vector.Bit(!null)
	}
	return rows[:n]
}

//go:noinline
func observeInts(values []int64, seen *sketch.Sketch) (least, most int64) {
	least, most = values[0], values[0]
	for _, n := range values {
		least, most = min(least, n), max(most, n)
		seen.Add(sketch.Mix(uint64(n)))
	}
	return least, most
}

func observeOthers(v *vector.Vector, seen *sketch.Sketch) (least, most types.Value) {
	leastRow, mostRow := 0, 0
	for i := range v.Len {
		if v.Type.IsFloating() {
			seen.Add(sketch.Mix(math.Float64bits(v.Floats[i] + 0)))
		} else {
			value := types.WideValue(v.Wide(i))
			seen.Add(sketch.Mix(uint64(value.Int ^ value.Excess<<1)))
		}
		if vector.Compare(v, i, v, leastRow) < 0 {
			leastRow = i
		} else if vector.Compare(v, i, v, mostRow) > 0 {
			mostRow = i
		}
	}
	return v.Value(leastRow), v.Value(mostRow)
}

func observeBytes(v *vector.Vector, seen *sketch.Sketch) (least, most types.Value, ok bool) {
	low, high := v.Bytes(0), v.Bytes(0)
	for _, span := range v.Spans {
		value := v.Data[span.Start : span.Start+span.Len]
		seen.Add(xxh3.Hash(value))
		if len(value) > 0 && len(low) > 0 && value[0] > low[0] && value[0] < high[0] {
			continue
		}
		if bytes.Compare(value, low) < 0 {
			low = value
		} else if bytes.Compare(value, high) > 0 {
			high = value
		}
	}
	high, ok = upperBound(high)
	return types.Value{Bytes: string(prefix(low))}, types.Value{Bytes: string(high)}, ok
}

func prefix(value []byte) []byte {
	if len(value) <= MaxBoundBytes {
		return value
	}
	end := MaxBoundBytes
	for end > 0 && !utf8.RuneStart(value[end]) {
		end--
	}
	return value[:end]
}

// upperBound shortens a long value to one that comes after it, and is valid UTF-8 if the value is.
func upperBound(value []byte) ([]byte, bool) {
	if len(value) <= MaxBoundBytes {
		return value, true
	}
	for i, c := range slices.Backward(prefix(value)) {
		if c < utf8.RuneSelf-1 {
			return append(value[:i:i], c+1), true
		}
	}
	return nil, false
}
