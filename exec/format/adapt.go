package format

import (
	"slices"
	"strings"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// adapter gives a vector as another type. Its result lasts until its next call.
type adapter func(in *vector.Vector) *vector.Vector

func fieldNamed(fields []types.Field, name string) int {
	if exact := slices.IndexFunc(fields, func(field types.Field) bool { return field.Name == name }); exact >= 0 {
		return exact
	}
	return slices.IndexFunc(fields, func(field types.Field) bool { return strings.EqualFold(field.Name, name) })
}

func nulls(t types.Type, n int) *vector.Vector { return vector.Repeat(t, types.NullValue, n) }

func countNulls(v *vector.Vector) (n int) {
	for _, null := range v.Nulls {
		n += vector.Bit(null)
	}
	return n
}

// newAdapter matches a struct's fields by name, and counts the values that become NULL because they do not fit.
func newAdapter(from, to types.Type, refused *int) (adapter, error) {
	if from.Equal(to) {
		return func(in *vector.Vector) *vector.Vector { return in }, nil
	}
	if !from.IsNested() || from.Kind != to.Kind {
		caster, err := convert.Rules{Style: convert.Style{Hive: true}, Lenient: true, Exact: true}.Caster(from, to)
		out := vector.New(to)
		return func(in *vector.Vector) *vector.Vector {
			in.Flatten()
			_ = caster.Run(in, out) // a lenient cast has no errors
			*refused += countNulls(out) - countNulls(in)
			return out
		}, err
	}
	children, places := make([]adapter, len(to.Fields)), make([]int, len(to.Fields))
	for f, field := range to.Fields {
		if places[f] = f; to.Kind == types.KindStruct {
			places[f] = fieldNamed(from.Fields, field.Name)
		}
		if places[f] >= 0 {
			var err error
			if children[f], err = newAdapter(from.Fields[places[f]].Type, field.Type, refused); err != nil {
				return nil, err
			}
		}
	}
	out := &vector.Vector{Type: to, Children: make([]*vector.Vector, len(children))}
	return func(in *vector.Vector) *vector.Vector {
		out.Len, out.Nulls, out.Spans = in.Len, in.Nulls, in.Spans
		for f, adapt := range children {
			if adapt == nil {
				out.Children[f] = nulls(to.Fields[f].Type, in.Len)
			} else {
				out.Children[f] = adapt(in.Children[places[f]])
			}
		}
		return out
	}, nil
}
