package function

import (
	"strings"
	"unsafe"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// row is a body's view of its arguments and its result.
type row struct {
	*site
	in  []*vector.Vector
	out *vector.Vector
	i   int
	err error
}

// eachRow adapts a body. Unless it sees NULLs, the body is not called for a row in which an argument is NULL.
func (s *site) eachRow(body func(r *row), seesNulls bool) Kernel {
	r := &row{site: s}
	return func(args []*vector.Vector, out *vector.Vector) error {
		r.in, r.out, r.err = args, out, nil
		skipped := out.Nulls
		for r.i = 0; r.i < out.Len && r.err == nil; r.i++ {
			if skipped == nil || seesNulls || !skipped[r.i] {
				body(r)
			}
		}
		return r.err
	}
}

// stateful adapts a strict body that is made once for each call in a plan, so that it may keep state.
func stateful(newBody func(s *site) func(r *row)) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) { return s.eachRow(newBody(s), false), nil }
}

// slicing adapts a strict body whose result is a part of its first argument, and so is not copied.
func slicing(part func(r *row, text string) string) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) {
		kernel := s.eachRow(func(r *row) {
			whole := r.text(0)
			if result := part(r, whole); result != "" {
				offset := uintptr(unsafe.Pointer(unsafe.StringData(result))) - uintptr(unsafe.Pointer(unsafe.StringData(whole)))
				r.out.Spans[r.i] = vector.Span{Start: r.in[0].Spans[r.i].Start + uint32(offset), Len: uint32(len(result))}
			}
		}, false)
		return func(args []*vector.Vector, out *vector.Vector) error {
			out.Data = args[0].Data
			return kernel(args, out)
		}, nil
	}
}

func (r *row) has(n int) bool          { return n < len(r.in) }
func (r *row) null(n int) bool         { return r.in[n].IsNull(r.i) }
func (r *row) int(n int) int64         { return r.in[n].Ints[r.i] }
func (r *row) wide(n int) types.Int128 { return r.in[n].Wide(r.i) }
func (r *row) float(n int) float64     { return r.in[n].Floats[r.i] }

func (r *row) bytes(n int) []byte {
	span := r.in[n].Spans[r.i]
	return r.in[n].Data[span.Start : span.Start+span.Len : span.Start+span.Len]
}

// text is a view that lasts only as long as the batch.
func (r *row) text(n int) string { return convert.View(r.bytes(n)) }

func (r *row) intOr(n int, fallback int64) int64 {
	if r.has(n) {
		return r.int(n)
	}
	return fallback
}

func (r *row) textOr(n int, fallback string) string {
	if r.has(n) {
		return r.text(n)
	}
	return fallback
}

// wall reads a DATE or a timestamp as wall-clock microseconds.
func (r *row) wall(n int) int64 {
	switch r.args[n].Type.Kind {
	case types.KindDate:
		return r.int(n) * calendar.Day
	case types.KindTimestampTZ:
		return calendar.WallClock(r.int(n), r.env.TimeZone)
	}
	return r.int(n)
}

func (r *row) interval(n int) convert.Interval {
	return convert.IntervalOf(r.args[n].Type.Kind, r.wide(n))
}

// elements gives the range of a list's children that the row holds.
func (r *row) elements(n int) (from, to int) {
	span := r.in[n].Spans[r.i]
	return int(span.Start), int(span.Start + span.Len)
}

func (r *row) setNull()           { r.out.SetNull(r.i) }
func (r *row) setInt(n int64)     { r.out.Ints[r.i] = n }
func (r *row) setBool(b bool)     { r.out.Ints[r.i] = int64(vector.Bit(b)) }
func (r *row) setFloat(x float64) { r.out.Floats[r.i] = x }

func (r *row) setText(text string) {
	if r.hasRoom(int64(len(text))) {
		r.out.SetString(r.i, text)
	}
}

// buffer is what a body appends its result to before it calls setAppended.
func (r *row) buffer() []byte { return r.out.Data }

func (r *row) setAppended(buffer []byte) {
	if r.hasRoom(int64(len(buffer) - len(r.out.Data))) {
		r.out.SetAppended(r.i, buffer)
	}
}

// setNumber stores an integer or a decimal, or fails if it did not fit 128 bits or does not fit the result's type.
func (r *row) setNumber(n types.Int128, fits bool) {
	if r.result.IsInteger() {
		least, most := r.result.IntegerRange()
		fits = fits && n.IsInt64() && int64(n.Low) >= least && int64(n.Low) <= most
	} else {
		fits = fits && n.FitsPrecision(int(r.result.Precision))
	}
	if fits {
		r.out.SetWide(r.i, n)
	} else {
		r.overflow()
	}
}

// setWall stores wall-clock microseconds as the result's type, which is a DATE or a timestamp.
func (r *row) setWall(wall int64) {
	switch {
	case !calendar.ValidTimestamp(wall):
		r.overflow()
	case r.result.Kind == types.KindDate:
		r.setInt(calendar.DateOf(wall))
	case r.result.Kind == types.KindTimestampTZ:
		r.setInt(calendar.Instant(wall, r.env.TimeZone))
	default:
		r.setInt(wall)
	}
}

// setDate stores the date that comes some days after another.
func (r *row) setDate(date, daysLater int64) {
	// A sum that wraps around is far outside the range.
	if r.setInt(date + daysLater); !calendar.ValidDate(date + daysLater) {
		r.overflow()
	}
}

func (r *row) setInterval(value convert.Interval, fits bool) {
	n, whole := value.As(r.result.Kind)
	if r.out.SetWide(r.i, n); !fits || !whole {
		r.overflow()
	}
}

// setFrom copies row j of a vector of the result's type.
func (r *row) setFrom(source *vector.Vector, j int) {
	switch layout := r.result.Layout(); {
	case source.IsNull(j):
		r.setNull()
	case layout == types.LayoutInt:
		r.out.SetWide(r.i, source.Wide(j))
	case layout == types.LayoutBytes:
		r.setText(convert.View(source.Bytes(j)))
	default:
		r.out.SetValue(r.i, source.Value(j))
	}
}

// appendEntry copies element j of each source, one for an array and two for a map, to the end of the result.
func (r *row) appendEntry(j int, sources ...*vector.Vector) {
	if r.countEntry() {
		for c, source := range sources {
			r.out.Children[c].AppendRange(source, j, j+1)
		}
	}
}

// appendText adds an element to an array of text, or an entry to a map of text.
func (r *row) appendText(texts ...string) {
	if r.countEntry() {
		for c, text := range texts {
			child := r.out.Children[c]
			child.SetString(child.Extend(1), text)
		}
	}
}

// countEntry adds one to the length of the row's list, unless the result is too large.
func (r *row) countEntry() bool {
	if !r.hasRoomForEntry() {
		return false
	}
	span := &r.out.Spans[r.i]
	if span.Len == 0 {
		span.Start = uint32(r.out.Children[0].Len)
	}
	span.Len++
	return true
}

func (r *row) fail(code sqlerr.Code, format string, args ...any) {
	r.err = sqlerr.New(code, format, args...)
}

func (r *row) invalid(format string, args ...any) { r.err = badArgument(format, args...) }

func (r *row) overflow() {
	code := sqlerr.DatetimeFieldOverflow
	if r.result.IsNumeric() {
		code = sqlerr.NumericValueOutOfRange
	}
	r.fail(code, "the result of %s is out of range for type %s", r.name, r.result)
}

// undefined ends a row whose arguments are outside a partial function's domain.
func (r *row) undefined(code sqlerr.Code, format string, args ...any) {
	if r.lenient {
		r.setNull()
	} else {
		r.fail(code, format, args...)
	}
}

// memo keeps what was last compiled from an argument, which is nearly always the same in the next row.
type memo[T any] struct {
	compile func(source string) (T, error)
	source  string
	value   T
	err     error
	filled  bool
}

func (m *memo[T]) get(source string) (T, error) {
	if !m.filled || m.source != source {
		m.source, m.filled = strings.Clone(source), true
		m.value, m.err = m.compile(m.source)
	}
	return m.value, m.err
}

// compiling adapts a strict body that needs argument n, which is text, compiled.
func compiling[T any](n int, compile func(string) (T, error), body func(r *row, compiled T)) func(*site) (Kernel, error) {
	return compilingOr(n, "", compile, body)
}

// compilingOr is compiling for an argument that may be left out.
func compilingOr[T any](n int, fallback string, compile func(string) (T, error), body func(r *row, compiled T)) func(*site) (Kernel, error) {
	return stateful(func(s *site) func(*row) {
		last, fixed := memo[T]{compile: compile}, s.fixed(n)
		return func(r *row) {
			if !fixed || !last.filled || last.err != nil {
				if _, r.err = last.get(r.textOr(n, fallback)); r.err != nil {
					return
				}
			}
			body(r, last.value)
		}
	})
}
