package mapreduce

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
)

// Keys and values travel as text whose bytes sort as the values do, so that the runtime needs to know no types.

// sortable is base 64 with its digits in the order of ASCII.
var sortable = base64.NewEncoding("-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz").WithPadding(base64.NoPadding)

const signBit = 1 << 63

var (
	timeType     = reflect.TypeFor[time.Time]()
	errMalformed = errors.New("a record is malformed: does the program print to its standard output?")
)

func checkType(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] || t == timeType {
		return nil
	}
	switch seen[t] = true; t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			if !t.Field(i).IsExported() {
				return fmt.Errorf("the field %s of %s must be exported", t.Field(i).Name, t)
			}
			if err := checkType(t.Field(i).Type, seen); err != nil {
				return err
			}
		}
	case reflect.Slice, reflect.Array:
		return checkType(t.Elem(), seen)
	case reflect.Map, reflect.Pointer, reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return fmt.Errorf("a key or a value cannot hold a %s", t)
	}
	return nil
}

func appendValue(to []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case v.Type() == timeType:
		moment := v.Interface().(time.Time)
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(to, uint64(moment.Unix())^signBit), uint64(moment.Nanosecond()))
	case kind == reflect.Bool && v.Bool():
		return append(to, 1)
	case kind == reflect.Bool:
		return append(to, 0)
	case v.CanInt():
		return binary.BigEndian.AppendUint64(to, uint64(v.Int())^signBit)
	case kind == reflect.Uint8:
		return append(to, byte(v.Uint()))
	case v.CanUint():
		return binary.BigEndian.AppendUint64(to, v.Uint())
	case v.CanFloat():
		bits := math.Float64bits(v.Float() + 0) // Adding zero turns -0 into 0.
		return binary.BigEndian.AppendUint64(to, bits^(uint64(int64(bits)>>63)|signBit))
	case kind == reflect.String:
		for _, c := range []byte(v.String()) {
			if to = append(to, c); c == 0 {
				to = append(to, 1)
			}
		}
		return append(to, 0, 0)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			to = appendValue(to, v.Field(i))
		}
		return to
	}
	for i := range v.Len() {
		to = appendValue(append(to, 1), v.Index(i))
	}
	return append(to, 0)
}

// decoder gives zeros once its data has run out.
type decoder struct {
	data  []byte
	short bool
}

func (d *decoder) number(size int) (n uint64) {
	if d.short = d.short || len(d.data) < size; d.short {
		return 0
	}
	for _, c := range d.data[:size] {
		n = n<<8 | uint64(c)
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) read(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.Type() == timeType:
		v.Set(reflect.ValueOf(time.Unix(int64(d.number(8)^signBit), int64(d.number(8))).UTC()))
	case kind == reflect.Bool:
		v.SetBool(d.number(1) != 0)
	case v.CanInt():
		v.SetInt(int64(d.number(8) ^ signBit))
	case kind == reflect.Uint8:
		v.SetUint(d.number(1))
	case v.CanUint():
		v.SetUint(d.number(8))
	case v.CanFloat():
		bits := d.number(8)
		v.SetFloat(math.Float64frombits(bits ^ (uint64(int64(^bits)>>63) | signBit)))
	case kind == reflect.String:
		escaped, rest, found := bytes.Cut(d.data, []byte{0, 0})
		d.data, d.short = rest, d.short || !found
		v.SetString(string(bytes.ReplaceAll(escaped, []byte{0, 1}, []byte{0})))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			d.read(v.Field(i))
		}
	default:
		for i := 0; d.number(1) != 0 && (kind == reflect.Slice || i < v.Len()); i++ {
			if kind == reflect.Slice {
				v.Grow(1)
				v.SetLen(i + 1)
			}
			d.read(v.Index(i))
		}
	}
}

func encode[T any](to []byte, value T) []byte {
	var raw [128]byte
	return sortable.AppendEncode(to, appendValue(raw[:0], reflect.ValueOf(&value).Elem()))
}

func decode[T any](text []byte) (value T, _ error) {
	raw, err := sortable.AppendDecode(nil, text)
	d := decoder{data: raw}
	if d.read(reflect.ValueOf(&value).Elem()); err != nil || d.short || len(d.data) > 0 {
		return value, errMalformed
	}
	return value, nil
}

// appendResult prints a result without its line's end.
func appendResult[R any](to []byte, result R) []byte {
	v := reflect.ValueOf(result)
	if _, prints := v.Interface().(fmt.Stringer); prints || v.Kind() != reflect.Struct {
		return fmt.Append(to, result)
	}
	for i := range v.NumField() {
		if i > 0 {
			to = append(to, '\t')
		}
		to = fmt.Append(to, v.Field(i))
	}
	return to
}
