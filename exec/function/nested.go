package function

import (
	"fmt"
	"slices"
	"strings"

	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func everyOther[T any](values []T, first int) (picked []T) {
	for i := first; i < len(values); i += 2 {
		picked = append(picked, values[i])
	}
	return picked
}

var constructors = []declaration{
	{
		Manual:    Manual{"array(value, ...)", "An array of the values. Also written ARRAY[value, ...].", "array(1, 2)", "[1,2]"},
		seesNulls: true, shortcut: quickArray,
		typing: takes().repeating(anything).then(func(c *call, args []types.Type) (types.Type, error) {
			element, err := c.unify(c.args, args)
			return types.Array(element), err
		}),
		body: func(r *row) {
			for _, element := range r.in {
				r.appendEntry(r.i, element)
			}
		},
	},
	{
		Manual:    Manual{"map(key, value, ...)", "A map. A key's last value wins, and NULL keys are left out.", "map('a', 1, 'b', 2)", `{"a":1,"b":2}`},
		seesNulls: true, typing: takes().repeating(anything).then(mapType), body: makeMap,
	},
	{
		Manual: Manual{"struct(value, ...)", "A struct with the fields col1, col2 and so on.", "struct(1, 'a')", `{"col1":1,"col2":"a"}`},
		names:  "struct row", seesNulls: true, cannotFail: true, kernel: makeStruct(0, 1),
		typing: takes(anything).repeating(anything).then(func(_ *call, args []types.Type) (types.Type, error) {
			fields := make([]types.Field, len(args))
			for i, t := range args {
				fields[i] = types.Field{Name: fmt.Sprint("col", i+1), Type: t}
			}
			return types.Struct(fields...), nil
		}),
	},
	{
		Manual:    Manual{"named_struct(name, value, ...)", "A struct with constant field names.", "named_struct('a', 1)", `{"a":1}`},
		seesNulls: true, cannotFail: true, kernel: makeStruct(1, 2),
		typing: takes(anything, anything).repeating(anything).then(namedStructType),
	},
	{
		Manual: Manual{"struct.name", "A struct's field; of an array of structs, the array of that field.", "named_struct('a', 1).a", "1"},
		names:  "field", cannotFail: true, typing: takes(anything, anyInteger).then(fieldType), kernel: newField,
	},
	subscript(zeroBased, "array(5, 6)[1]", "6", 0),
	subscript(oneBased, "(ARRAY[5, 6])[1]", "5", 1),
	{
		Manual: Manual{"map[key]", "A key's value, or NULL. Also element_at(map, key).", "map('a', 1)['a']", "1"},
		names:  "subscript element_at", variant: "map",
		typing: takes(anyMap, anything).then(func(c *call, args []types.Type) (types.Type, error) {
			return args[0].Element(), c.matchElements(args, 0, 1)
		}),
		kernel: picking(byEquality),
	},
}

// matchElements gives an array's elements, or a map's keys, and another argument one type.
func (c *call) matchElements(args []types.Type, list, value int) error {
	common, err := mixer{c.dialect, true}.all([]Arg{{Type: args[list].Fields[0].Type}, c.args[value]})
	args[list].Fields = slices.Clone(args[list].Fields)
	args[list].Fields[0].Type, args[value] = common, common
	return err
}

func subscript(only *condition, example, result string, first int64) declaration {
	return declaration{
		Manual: Manual{"array[index]", fmt.Sprintf("An element, counting from %d; NULL past either end.", first), example, result},
		names:  "subscript", only: only, typing: takes(anyArray, anInteger).then(elementType),
		kernel: picking(byIndex(first)),
	}
}

func elementType(_ *call, args []types.Type) (types.Type, error) { return args[0].Element(), nil }

func mapType(c *call, args []types.Type) (types.Type, error) {
	if len(args)%2 != 0 {
		return types.Null, errMismatch
	}
	var parts [2]types.Type
	for side := range parts {
		var err error
		if parts[side], err = CommonType(everyOther(c.args, side), c.dialect); err != nil {
			return types.Null, err
		}
	}
	for i := range args {
		args[i] = parts[i%2]
	}
	return types.Map(parts[0], parts[1]), nil
}

func makeMap(r *row) {
	for n := 0; n < len(r.in); n += 2 {
		value, first := n+1, !r.null(n)
		for other := 0; first && other < len(r.in); other += 2 {
			if other != n && vector.Compare(r.in[other], r.i, r.in[n], r.i) == 0 {
				value, first = other+1, other > n
			}
		}
		if first {
			r.appendEntry(r.i, r.in[n], r.in[value])
		}
	}
}

func makeStruct(first, step int) func(*site) (Kernel, error) {
	return always(func(args []*vector.Vector, out *vector.Vector) error {
		for f, child := range out.Children {
			child.Slice(args[first+f*step], 0, out.Len)
		}
		return nil
	})
}

func namedStructType(c *call, args []types.Type) (types.Type, error) {
	var fields []types.Field
	for n := 0; n < len(args); n += 2 {
		name, ok := constant(c.args, n)
		if !ok || !args[n].IsText() || n+1 == len(args) {
			return types.Null, errMismatch
		}
		field := types.Field{Name: strings.ToLower(name.Bytes), Type: args[n+1]}
		if slices.ContainsFunc(fields, func(other types.Field) bool { return other.Name == field.Name }) {
			return types.Null, sqlerr.New(sqlerr.DuplicateColumn, "the struct has two fields named %q", field.Name)
		}
		fields = append(fields, field)
	}
	return types.Struct(fields...), nil
}

// fieldType takes the field's position, from 0.
func fieldType(c *call, args []types.Type) (types.Type, error) {
	position, ok := constant(c.args, 1)
	holder := args[0]
	if holder.Kind == types.KindArray {
		holder = holder.Element()
	}
	if !ok || !c.args[1].Type.IsInteger() || holder.Kind != types.KindStruct || position.Int < 0 || position.Int >= int64(len(holder.Fields)) {
		return types.Null, errMismatch
	}
	if args[0].Kind == types.KindArray {
		return types.Array(holder.Fields[position.Int].Type), nil
	}
	return holder.Fields[position.Int].Type, nil
}

func newField(s *site) (Kernel, error) {
	position, _ := constant(s.args, 1)
	return func(args []*vector.Vector, out *vector.Vector) error {
		holder := args[0]
		if holder.Type.Kind == types.KindArray {
			out.Spans, holder, out = holder.Spans, holder.Children[0], out.Children[0]
		}
		out.Slice(holder.Children[position.Int], 0, holder.Len)
		out.AddNulls(holder.Nulls)
		return nil
	}, nil
}
