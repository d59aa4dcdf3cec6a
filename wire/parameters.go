package wire

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/pgtypes"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// decodeParameter reads a value that a client sent as the given type, which pgtypes knows. The type that it returns holds
// the value exactly: a parameter is never rounded or cut short to fit what it is compared with.
func decodeParameter(oid pgtypes.OID, data []byte, binary bool, zone *time.Location) (types.Type, types.Value, error) {
	builtin, isArray, _ := pgtypes.Find(oid)
	t := builtin.Held
	if t.Kind == types.KindDecimal {
		// Numerics are read as text until their scale is known.
		t = types.String
	}
	if isArray {
		t = types.Array(t)
	}
	value, err := types.NullValue, error(nil)
	switch {
	case data == nil:
		return t, value, nil
	case isArray && elementsOf(data, binary) > maxArrayElements:
		err = sqlerr.New(sqlerr.ProgramLimitExceeded, "an array from a client may have at most %d elements", maxArrayElements)
	case !binary && !utf8.Valid(data):
		err = errNotUTF8
	case !binary:
		value, err = convert.Rules{Style: convert.Style{Zone: zone}}.Parse(string(data), t)
	case isArray:
		value, err = decodeBinaryArray(builtin, data)
	default:
		value, err = decodeBinary(builtin, data)
	}
	if err != nil || builtin.OID != pgtypes.Numeric {
		return t, value, err
	}
	if isArray {
		t, err = parseNumerics(value.Items)
		return types.Array(t), value, err
	}
	values := []types.Value{value}
	t, err = parseNumerics(values)
	return t, values[0], err
}

// elementsOf counts an array's elements without decoding them, which takes tens of times their size.
func elementsOf(data []byte, binary bool) int {
	if binary {
		if len(data) < arrayHeader+arrayDimension {
			return 0
		}
		return int(big.Uint32(data[arrayHeader:]))
	}
	count, quoted := 1, false
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		case ',':
			count += vector.Bit(!quoted)
		}
	}
	return count
}

// The bytes of a binary array's header, and of each of its dimensions.
const arrayHeader, arrayDimension = 12, 8

var errNotUTF8 = sqlerr.New(sqlerr.CharacterNotInRepertoire, "invalid byte sequence for encoding UTF8")

// parseNumerics replaces texts by decimals of the narrowest type that holds them all.
func parseNumerics(values []types.Value) (types.Type, error) {
	scale, precision := 0, 1
	for _, value := range values {
		mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimSpace(value.Bytes)), "e")
		_, fraction, _ := strings.Cut(mantissa, ".")
		shift, _ := strconv.ParseInt(exponent, 10, 16) // bad text fails below
		scale = max(scale, len(fraction)-int(shift))
	}
	if scale > types.MaxPrecision {
		return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "a numeric has at most %d digits", types.MaxPrecision)
	}
	for i, text := range values {
		if text.Null {
			continue
		}
		value, err := convert.Rules{}.Parse(text.Bytes, types.Decimal(types.MaxPrecision, scale))
		if err != nil {
			return types.Null, err
		}
		values[i], precision = value, max(precision, value.Wide().Digits())
	}
	return types.Decimal(max(precision, scale), scale), nil
}

func badBinary(builtin pgtypes.Builtin) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", builtin.Name)
}

func decodeBinary(builtin pgtypes.Builtin, data []byte) (types.Value, error) {
	if builtin.Held.Layout() == types.LayoutBytes {
		if builtin.OID != pgtypes.Bytea && !utf8.Valid(data) {
			return types.Value{}, errNotUTF8
		}
		return types.Value{Bytes: string(data)}, nil
	}
	if builtin.OID == pgtypes.Numeric {
		return decodeNumeric(builtin, data)
	}
	if len(data) != int(builtin.Size) {
		return types.Value{}, badBinary(builtin)
	}
	n, valid := signedInteger(data[:min(len(data), 8)]), true
	switch builtin.OID {
	case pgtypes.Bool:
		return types.BoolValue(n != 0), nil
	case pgtypes.Float4:
		return types.Value{Float: float64(math.Float32frombits(uint32(n)))}, nil
	case pgtypes.Float8:
		return types.Value{Float: math.Float64frombits(uint64(n))}, nil
	case pgtypes.Interval:
		return decodeInterval(n, int32(big.Uint32(data[8:])), int32(big.Uint32(data[12:])))
	case pgtypes.ObjectID:
		n = int64(uint32(n))
	case pgtypes.Date:
		n += epochDays
		valid = calendar.ValidDate(n)
	case pgtypes.Timestamp, pgtypes.TimestampTZ:
		n += epochMicros
		valid = calendar.ValidTimestamp(n)
	}
	if !valid {
		return types.Value{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, "%s out of range", builtin.Name)
	}
	return types.Value{Int: n}, nil
}

func signedInteger(data []byte) int64 {
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

func decodeInterval(micros int64, days, months int32) (types.Value, error) {
	interval, fits := convert.Interval{Micros: calendar.Day}.Times(types.Int128From(int64(days)), 0)
	if fits {
		interval, fits = interval.Plus(convert.Interval{Months: int64(months), Micros: micros})
	}
	if !fits {
		return types.Value{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
	}
	n, _ := interval.As(types.KindInterval)
	return types.WideValue(n), nil
}

// decodeNumeric gives the number as text.
func decodeNumeric(builtin pgtypes.Builtin, data []byte) (types.Value, error) {
	const header = 8
	if len(data) < header || len(data) != header+2*int(big.Uint16(data)) {
		return types.Value{}, badBinary(builtin)
	}
	weight, sign, scale := int(int16(big.Uint16(data[2:]))), big.Uint16(data[4:]), int(big.Uint16(data[6:]))
	if sign&^numericNegative != 0 {
		return types.Value{}, sqlerr.Unsupported("a numeric that is NaN or infinite")
	}
	text, exponent := []byte("+0"), (weight+1)*numericGroup
	if sign == numericNegative {
		text[0] = '-'
	}
	for digits := data[header:]; len(digits) > 0; digits, exponent = digits[2:], exponent-numericGroup {
		if big.Uint16(digits) > 9999 {
			return types.Value{}, badBinary(builtin)
		}
		text = convert.AppendPadded(text, int64(big.Uint16(digits)), numericGroup)
	}
	// The last digit is padded with zeros past the scale, and zeros up to the scale are left out.
	for ; exponent < -scale && len(text) > 2 && text[len(text)-1] == '0'; exponent++ {
		text = text[:len(text)-1]
	}
	for ; exponent > -scale && len(text) <= 2*types.MaxPrecision; exponent-- {
		text = append(text, '0')
	}
	return types.Value{Bytes: fmt.Sprintf("%se%d", text, exponent)}, nil
}

func decodeBinaryArray(element pgtypes.Builtin, data []byte) (types.Value, error) {
	var array types.Value
	switch {
	case len(data) == arrayHeader && big.Uint32(data) == 0:
		return array, nil
	case len(data) < arrayHeader+arrayDimension:
		return array, badBinary(element)
	case big.Uint32(data) != 1:
		return array, sqlerr.Unsupported("an array parameter of several dimensions")
	}
	count := big.Uint32(data[arrayHeader:])
	for data = data[arrayHeader+arrayDimension:]; len(data) >= 4 && len(array.Items) < int(count); {
		length, item := big.Uint32(data), types.NullValue
		if data = data[4:]; length != nullLength {
			if int64(length) > int64(len(data)) {
				return array, badBinary(element)
			}
			var err error
			if item, err = decodeBinary(element, data[:length]); err != nil {
				return array, err
			}
			data = data[length:]
		}
		array.Items = append(array.Items, item)
	}
	if len(data) != 0 || len(array.Items) != int(count) {
		return array, badBinary(element)
	}
	return array, nil
}
