package function

import (
	"bytes"
	"strings"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// PigRestField starts the name of a struct member that is an array of further fields.
const PigRestField = "*"

var pigText = declaration{
	Manual: Manual{"to_pig_text(value)", "A value as Pig prints it: a struct is a tuple, an array a bag, and NULL nothing.", "to_pig_text(array(struct(1, NULL)))", "{(1,)}"},
	typing: takes(anything).gives(types.String), seesNulls: true,
	kernel: stateful(func(*site) func(*row) {
		var format convert.Formatter
		return func(r *row) {
			if format == nil {
				format = pigFormatter(r.in[0].Type)
			}
			r.setAppended(format(r.buffer(), r.in[0], r.i))
		}
	}),
}

func pigFormatter(t types.Type) convert.Formatter {
	var format convert.Formatter
	switch t.Kind {
	case types.KindStruct:
		format = enclosed('(', pigFields(t.Fields), ')')
	case types.KindArray:
		element := pigFormatter(t.Fields[0].Type)
		if t.Fields[0].Type.Kind != types.KindStruct {
			element = enclosed('(', element, ')')
		}
		format = enclosed('{', pigElements(element), '}')
	default:
		if format = (convert.Style{Hive: true}).Formatter(t); t.Kind == types.KindDecimal && t.Scale > 0 {
			padded := format
			format = func(dst []byte, v *vector.Vector, i int) []byte {
				return bytes.TrimSuffix(bytes.TrimRight(padded(dst, v, i), "0"), []byte("."))
			}
		}
	}
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v.IsNull(i) {
			return dst
		}
		return format(dst, v, i)
	}
}

func enclosed(opening byte, format convert.Formatter, closing byte) convert.Formatter {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		return append(format(append(dst, opening), v, i), closing)
	}
}

func pigElements(element convert.Formatter) convert.Formatter {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		for span, n := v.Spans[i], uint32(0); n < span.Len && !v.IsNull(i); n++ {
			if n > 0 {
				dst = append(dst, ',')
			}
			dst = element(dst, v.Children[0], int(span.Start+n))
		}
		return dst
	}
}

func pigFields(fields []types.Field) convert.Formatter {
	formats := make([]convert.Formatter, len(fields))
	for c, field := range fields {
		if formats[c] = pigFormatter(field.Type); field.Type.Kind == types.KindArray && strings.HasPrefix(field.Name, PigRestField) {
			formats[c] = pigElements(pigFormatter(field.Type.Fields[0].Type))
		}
	}
	return func(dst []byte, v *vector.Vector, i int) []byte {
		for c, format := range formats {
			if c > 0 {
				dst = append(dst, ',')
			}
			dst = format(dst, v.Children[c], i)
		}
		return dst
	}
}
