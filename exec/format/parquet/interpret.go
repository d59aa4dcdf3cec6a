package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/format/parquet/metadata"
	"skep/exec/vector"
	"skep/sql/types"
)

// julianEpoch is the Julian day of 1970-01-01.
const julianEpoch = 2440588

var errWideDecimal = errors.New("a decimal has more than 128 bits")

// storedType is the leaf's own type, unless it is how Skep stores the wanted one. Parquet's interval has only
// milliseconds and no sign, so Skep's intervals are bare numbers.
func (n *node) storedType(want types.Type) types.Type {
	switch from := n.typ.Kind; {
	case want.Kind == types.KindInterval && from == types.KindBinary,
		want.IsInterval() && !want.MayBeWide() && from == types.KindBigInt,
		want.Kind == types.KindNull && from == types.KindInt:
		return want
	}
	return n.typ
}

// as gives the values as a wanted type. Those that it cannot hold are NULL, as with any of Hive's SerDes.
// The vector may share s's memory, and s is spent.
func (s *stored) as(leaf *node, want types.Type) (*vector.Vector, error) {
	from := leaf.storedType(want)
	values, err := s.interpret(leaf.element, from)
	if err != nil {
		return nil, err
	}
	if convert.SameRepresentation(from, want) {
		values.Type = want
		return values, nil
	}
	if leaf.element.Meaning == metadata.Null && s.count == 0 {
		return vector.New(want), nil
	}
	caster, err := convert.Rules{Style: convert.Style{Hive: true}, Lenient: true, Exact: true}.Caster(from, want)
	if err != nil {
		return nil, err
	}
	converted := vector.New(want)
	return converted, caster.Run(values, converted)
}

// interpret gives the values the representation of the type that the file says they have.
func (s *stored) interpret(e *metadata.Element, t types.Type) (*vector.Vector, error) {
	v := &s.view
	*v = vector.Vector{Type: t, Len: s.count}
	switch {
	case e.Type == format.Float || e.Type == format.Double:
		v.Floats = s.floats
	case !isBytes(e):
		v.Ints = s.ints
		adjustIntegers(e, v)
		adjustCalendar(e, v)
	case t.Kind == types.KindBinary || t.Kind == types.KindString && e.Meaning != metadata.UUID:
		v.Spans, v.Data = s.spans, s.data
	default:
		defer adjustCalendar(e, v)
		return v, s.interpretBytes(e, v)
	}
	return v, nil
}

func adjustIntegers(e *metadata.Element, v *vector.Vector) {
	timed := v.Type.Kind != types.KindDate && (v.Type.IsDatetime() || e.Meaning == metadata.Time)
	switch {
	case e.Unsigned && e.Type == format.Int32:
		for i := range v.Ints {
			v.Ints[i] &= math.MaxUint32
		}
	case e.Unsigned:
		for i, n := range v.Ints {
			v.SetWide(i, types.Int128{Low: uint64(n)})
		}
	case timed && e.Digits == 3:
		const limit = math.MaxInt64 / 1000
		for i, n := range v.Ints {
			v.Ints[i] = max(-limit, min(n, limit)) * 1000
		}
	case timed && e.Digits == 9:
		for i, n := range v.Ints {
			v.Ints[i] = calendar.FloorDiv(n, 1000)
		}
	}
}

func adjustCalendar(e *metadata.Element, v *vector.Vector) {
	for i := 0; e.Zone != nil && i < len(v.Ints); i++ {
		v.Ints[i] = calendar.WallClock(v.Ints[i], e.Zone)
	}
	if !e.Julian || len(v.Ints) == 0 || slices.Min(v.Ints) >= 0 {
		return
	}
	fromJulian := calendar.TimestampFromJulian
	if v.Type.Kind == types.KindDate {
		fromJulian = calendar.FromJulian
	}
	for i, n := range v.Ints {
		v.Ints[i] = fromJulian(n)
	}
}

func (s *stored) interpretBytes(e *metadata.Element, v *vector.Vector) error {
	if v.Type.Layout() == types.LayoutInt {
		s.ints = vector.Resize(s.ints, s.count)
		v.Ints = s.ints
	} else {
		v.Reset(s.count)
	}
	little := binary.LittleEndian
	for i, span := range s.spans {
		switch value := s.data[span.Start : span.Start+span.Len]; {
		case e.Type == format.Int96:
			days := int64(int32(little.Uint32(value[8:]))) - julianEpoch
			v.Ints[i] = days*calendar.Day + calendar.FloorDiv(int64(little.Uint64(value)), 1000)
		case v.Type.Kind == types.KindFloat:
			v.Floats[i] = float64(float16.Frombits(little.Uint16(value)).Float32())
		case v.Type.Kind == types.KindString:
			v.SetString(i, uuid.UUID(value).String())
		case e.Meaning == metadata.Interval && len(value) == 12:
			micros := int64(int32(little.Uint32(value[4:])))*calendar.Day + int64(little.Uint32(value[8:]))*calendar.Millisecond
			v.SetWide(i, types.Int128{High: int64(int32(little.Uint32(value))), Low: uint64(micros)})
		default:
			n, ok := types.Int128FromBytes(value)
			if !ok {
				return errWideDecimal
			}
			v.SetWide(i, n)
		}
	}
	return nil
}
