// Package codec turns plain data into bytes and back: plans, messages and stored records.
package codec

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

// SQL strings need not be UTF-8, so Go strings travel as byte strings.
var (
	encoder = must(cbor.EncOptions{String: cbor.StringToByteString, Time: cbor.TimeRFC3339Nano}.EncMode())
	decoder = must(cbor.DecOptions{
		MaxNestedLevels:     math.MaxUint16,
		MaxArrayElements:    math.MaxInt32,
		MaxMapPairs:         math.MaxInt32,
		ByteStringToString:  cbor.ByteStringToStringAllowed,
		ByteStringToTime:    cbor.ByteStringToTimeAllowed,
		FieldNameByteString: cbor.FieldNameByteStringAllowed,
	}.DecMode())
)

// Encode panics if T holds something that is not data, such as a function: that is a bug, not an input.
func Encode[T any](value T) []byte { return must(encoder.Marshal(value)) }

// Decode reads what Encode wrote.
func Decode[T any](data []byte) (T, error) {
	var value T
	err := decoder.Unmarshal(data, &value)
	return value, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
