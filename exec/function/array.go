package function

import (
	"slices"
	"strings"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

// withElement types an array and a value that meets its elements. The result is the array's type if it is zero.
func withElement(list, value int, result types.Type) typing {
	parameters := []parameter{anything, anything}
	parameters[list] = anyArray
	return takes(parameters...).then(func(c *call, args []types.Type) (types.Type, error) {
		if err := c.matchElements(args, list, value); err != nil || c.args[list].Untyped && !c.loose {
			return types.Null, errMismatch
		}
		if result.Kind == types.KindNull {
			return args[list], nil
		}
		return result, nil
	})
}

// twoArrays is withElement for two arrays.
func twoArrays(result types.Type) typing {
	return takes(anyArray, anyArray).then(func(c *call, args []types.Type) (types.Type, error) {
		common, err := c.unify(c.args, args)
		switch {
		case err != nil || common.Kind != types.KindArray:
			return types.Null, errMismatch
		case result.Kind == types.KindNull:
			return common, nil
		}
		return result, nil
	})
}

func countEntries(r *row) { r.setInt(int64(r.in[0].Spans[r.i].Len)) }

var collections = []declaration{
	{
		Manual: Manual{"size(list)", "Counts the elements of an array or a map; -1 for NULL.", "size(array(1, 2))", "2"},
		typing: takes(anyList).gives(types.Int), seesNulls: true, cannotFail: true,
		shortcut: everywhere(func(args []*vector.Vector, out *vector.Vector) bool {
			return args[0].Nulls == nil && spanLengths(args, out)
		}),
		body: func(r *row) {
			if countEntries(r); r.null(0) {
				r.setInt(-1)
			}
		},
	},
	{
		Manual: Manual{"cardinality(list)", "Counts the elements of an array or a map.", "cardinality(array(1, 2))", "2"},
		typing: takes(anyList).gives(types.Int), cannotFail: true, body: countEntries, shortcut: everywhere(spanLengths),
	},
	bound(Manual{"array_length(array, 1)", "Counts elements; NULL if there are none. Also array_upper.", "array_length(array(5, 6), 1)", "2"},
		"array_length array_upper", countEntries),
	bound(Manual{"array_lower(array, 1)", "1, or NULL if there are no elements.", "array_lower(array(5, 6), 1)", "1"}, "",
		func(r *row) { r.setInt(1) }),
	{
		Manual: Manual{"element_at(array, n)", "An element, from 1; if n is negative, from the end.", "element_at(array(5, 6), -1)", "6"},
		typing: takes(anyArray, anInteger).then(elementType),
		kernel: picking(fromEitherEnd),
	},
	mapPart(Manual{"map_keys(map)", "An array of the keys; empty for NULL.", "map_keys(map('a', 1))", `["a"]`}, 0),
	mapPart(Manual{"map_values(map)", "An array of the values; empty for NULL.", "map_values(map('a', 1))", "[1]"}, 1),
	{
		Manual: Manual{"array_contains(array, value)", "Whether an element equals the value; false if either is NULL.",
			"array_contains(array(1, 2), 2)", "true"},
		typing: withElement(0, 1, types.Boolean), seesNulls: true,
		kernel: finding(func(_ *site, places []int32, args []*vector.Vector, out *vector.Vector) {
			mapEach(out.Ints, places, func(place int32) int64 { return truth(place >= 0) })
			for _, arg := range args {
				for i, null := range arg.Nulls {
					out.Ints[i] &^= truth(null)
				}
			}
		}),
	},
	{
		Manual: Manual{"array_position(array, value)", "The place of the first equal element, from 1. Otherwise 0 in hive and NULL in postgres.",
			"array_position(array(5, 6), 6)", "2"},
		typing: withElement(0, 1, types.Int), partial: true,
		kernel: finding(func(s *site, places []int32, args []*vector.Vector, out *vector.Vector) {
			for i, place := range places {
				if out.Ints[i] = max(int64(place)-int64(args[0].Spans[i].Start)+1, 0); place < 0 && !s.lenient {
					out.SetNull(i)
				}
			}
		}),
	},
	extremeElement(Manual{"array_min(array)", "The smallest element that is not NULL.", "array_min(array(2, 1))", "1"}, -1),
	extremeElement(Manual{"array_max(array)", "The largest element that is not NULL.", "array_max(array(2, 1))", "2"}, 1),
	{
		Manual: Manual{"sort_array(array)", "The elements in rising order, NULLs first.", "sort_array(array(2, NULL, 1))", "[null,1,2]"},
		typing: takes(anyArray).givesFirst(),
		kernel: sorting(func(*site) func(*vector.Vector, int, int) int { return compareNullsFirst }),
	},
	{
		Manual: Manual{"sort_array_by(structs, field, ...[, 'DESC'])", "Structs in the order of some fields.",
			"sort_array_by(array(struct(1), struct(2)), 'col1', 'DESC')", `[{"col1":2},{"col1":1}]`},
		typing: takes(anyArray, aText).repeating(aText).then(func(c *call, args []types.Type) (types.Type, error) {
			_, _, err := sortFields(args[0], c.args[1:])
			return args[0], err
		}),
		kernel: sorting(newSortBy),
	},
	{
		Manual: Manual{"array_remove(array, value)", "Without the elements that equal the value.", "array_remove(array(1, 2, 1), 1)", "[2]"},
		typing: withElement(0, 1, types.Null), seesNulls: true,
		body: func(r *row) {
			r.appendWhere(0, func(at int) bool { return vector.Compare(r.in[0].Children[0], at, r.in[1], r.i) != 0 })
			if r.null(0) {
				r.setNull()
			}
		},
	},
	{
		Manual: Manual{"array_compact(array)", "Without NULLs.", "array_compact(array(1, NULL))", "[1]"},
		typing: takes(anyArray).givesFirst(),
		body:   func(r *row) { r.appendWhere(0, func(at int) bool { return !r.in[0].Children[0].IsNull(at) }) },
	},
	{
		Manual: Manual{"array_cat(a, b)", "The elements of both. Also a || b.", "array_cat(array(1), array(2))", "[1,2]"},
		names:  "array_cat ||", typing: twoArrays(types.Null), seesNulls: true,
		body: func(r *row) {
			r.appendWhere(0, nil)
			if r.appendWhere(1, nil); r.null(0) && r.null(1) {
				r.setNull()
			}
		},
	},
	{
		Manual: Manual{"array_append(array, value)", "With one more element at the end. Also array || value.", "array_append(array(1), 2)", "[1,2]"},
		names:  "array_append ||", typing: withElement(0, 1, types.Null), seesNulls: true,
		body: func(r *row) {
			r.appendWhere(0, nil)
			r.appendEntry(r.i, r.in[1])
		},
	},
	{
		Manual: Manual{"array_prepend(value, array)", "With one more element at the start.", "array_prepend(1, array(2))", "[1,2]"},
		names:  "array_prepend ||", typing: withElement(1, 0, types.Null), seesNulls: true,
		body: func(r *row) {
			r.appendEntry(r.i, r.in[0])
			r.appendWhere(1, nil)
		},
	},
	{
		Manual: Manual{"array_slice(array, start, length)", "A part, counting from 0.", "array_slice(array(5, 6, 7), 1, 2)", "[6,7]"},
		typing: takes(anyArray, anInteger, anInteger).givesFirst(),
		body: func(r *row) {
			first, _ := r.elements(0)
			r.appendWhere(0, func(at int) bool {
				return r.int(1) >= 0 && int64(at-first) >= r.int(1) && int64(at-first)-r.int(1) < r.int(2)
			})
		},
	},
	{
		Manual: Manual{"array[first:last]", "A part, counting from 1.", "(ARRAY[5, 6, 7])[2:3]", "{6,7}"},
		names:  "slice_range", only: oneBased, typing: takes(anyArray, anInteger, anInteger).givesFirst(),
		body: func(r *row) {
			first, _ := r.elements(0)
			r.appendWhere(0, func(at int) bool { return int64(at-first+1) >= r.int(1) && int64(at-first) < r.int(2) })
		},
	},
	{
		Manual: Manual{"array_join(array, separator[, null])", "The elements as one text. NULLs are left out unless a text is given for them.",
			"array_join(array(1, NULL, 2), '-')", "1-2"},
		typing: takes(anyArray, aText).optional(aText).gives(types.String), kernel: joining(true),
	},
	{
		Manual: Manual{"array_to_string(array, separator[, null])", "array_join in PostgreSQL's spelling of values.",
			"array_to_string(array(1, NULL), '-', '?')", "1-?"},
		typing: takes(anyArray, aText).optional(aText).gives(types.String), kernel: joining(false),
	},
	{
		Manual: Manual{"string_to_array(text, separator[, null])", "The parts between separators; the characters if the separator is NULL.", "string_to_array('a.b', '.')", `["a","b"]`},
		typing: takes(aText, aText).optional(aText).gives(textArray), seesNulls: true, body: textToArray,
		shortcut: func(s *site) shortcut {
			if separator, _ := constant(s.args, 1); len(s.args) == 2 {
				return s.quickSplit(separator.Bytes, false)
			}
			return nil
		},
	},
	{
		Manual:    Manual{"array_replace(array, old, new)", "With one value in place of another.", "array_replace(array(1, NULL), NULL, 0)", "[1,0]"},
		seesNulls: true,
		typing: takes(anyArray, anything, anything).then(func(c *call, args []types.Type) (types.Type, error) {
			element, err := c.unify([]Arg{{Type: args[0].Element()}, c.args[1], c.args[2]}, args[1:])
			args[0] = types.Array(element)
			return args[0], err
		}),
		body: func(r *row) {
			for at, end := r.elements(0); at < end; at++ {
				if vector.Compare(r.in[0].Children[0], at, r.in[1], r.i) == 0 {
					r.appendEntry(r.i, r.in[2])
				} else {
					r.appendEntry(at, r.in[0].Children[0])
				}
			}
			if r.null(0) {
				r.setNull()
			}
		},
	},
	{
		Manual: Manual{"flatten(arrays)", "The elements of an array's arrays.", "flatten(array(array(1), array(2, 3)))", "[1,2,3]"},
		names:  "flatten array_flatten",
		typing: takes(anyArray).then(func(_ *call, args []types.Type) (types.Type, error) {
			if args[0].Element().Kind != types.KindArray {
				return types.Null, errMismatch
			}
			return args[0].Element(), nil
		}),
		body: func(r *row) {
			inner := r.in[0].Children[0]
			for at, end := r.elements(0); at < end; at++ {
				for n := uint32(0); n < inner.Spans[at].Len && !inner.IsNull(at) && r.err == nil; n++ {
					r.appendEntry(int(inner.Spans[at].Start+n), inner.Children[0])
				}
			}
		},
	},
}

func textToArray(r *row) {
	parts := []string{r.text(0)}
	switch {
	case r.null(0):
		r.setNull()
		return
	case r.null(1):
		parts = ifFew(r, strings.SplitN(r.text(0), "", r.withinMatches(-1)))
	case r.text(0) == "":
		return
	case r.text(1) != "":
		parts = ifFew(r, strings.SplitN(r.text(0), r.text(1), r.withinMatches(-1)))
	}
	for _, part := range parts {
		r.appendTextOrNull(part, !r.has(2) || r.null(2) || part != r.text(2))
	}
}

func bound(manual Manual, names string, body func(*row)) declaration {
	return declaration{Manual: manual, names: names, typing: takes(anyArray, anInteger).gives(types.Int), body: func(r *row) {
		if body(r); r.int(1) != 1 || r.in[0].Spans[r.i].Len == 0 {
			r.setNull()
		}
	}}
}

func mapPart(manual Manual, side int) declaration {
	return declaration{
		Manual: manual, cannotFail: true, seesNulls: true,
		typing: takes(anyMap).then(func(_ *call, args []types.Type) (types.Type, error) {
			return types.Array(args[0].Fields[side].Type), nil
		}),
		kernel: always(func(args []*vector.Vector, out *vector.Vector) error {
			part := args[0].Children[side]
			for i, span := range args[0].Spans {
				out.Spans[i] = vector.Span{Start: span.Start, Len: span.Len * uint32(vector.Bit(!args[0].IsNull(i)))}
			}
			out.Children[0].Slice(part, 0, part.Len)
			return nil
		}),
	}
}

func extremeElement(manual Manual, direction int) declaration {
	return declaration{Manual: manual, typing: takes(anyArray).then(elementType), kernel: picking(byExtreme(direction))}
}

// appendWhere copies the elements of argument n that keep, if it is not nil, allows. A NULL array has none.
func (r *row) appendWhere(n int, keep func(at int) bool) {
	if from, to := r.elements(n); keep == nil && to > from && !r.null(n) && isNarrow(r.in[n].Children[0]) {
		if r.hasRoomForElements(r.out.Children[0].Len+to-from) && r.countEntry() {
			r.out.Spans[r.i].Len += uint32(to - from - 1)
			r.out.Children[0].AppendRange(r.in[n].Children[0], from, to)
		}
		return
	}
	for at, end := r.elements(n); at < end && !r.null(n) && r.err == nil; at++ {
		if keep == nil || keep(at) {
			r.appendEntry(at, r.in[n].Children[0])
		}
	}
}

func compareNullsFirst(v *vector.Vector, a, b int) int {
	if v.IsNull(a) || v.IsNull(b) {
		return vector.Compare(v, b, v, a)
	}
	return vector.Compare(v, a, v, b)
}

func sorting(newOrder func(s *site) func(elements *vector.Vector, a, b int) int) func(*site) (Kernel, error) {
	return selecting(func(s *site) func(*row, []int32) []int32 {
		compare := newOrder(s)
		return func(r *row, places []int32) []int32 {
			start, elements := len(places), r.in[0].Children[0]
			places = r.appendPlaces(places)
			slices.SortStableFunc(places[start:], func(a, b int32) int { return compare(elements, int(a), int(b)) })
			return places
		}
	})
}

func sortFields(array types.Type, names []Arg) (fields []int, direction int, err error) {
	direction = 1
	for n := range names {
		name, _ := constant(names, n)
		field := slices.IndexFunc(array.Element().Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name.Bytes) })
		switch last := n > 0 && n == len(names)-1; {
		case last && strings.EqualFold(name.Bytes, "desc"):
			direction = -1
		case last && strings.EqualFold(name.Bytes, "asc"):
		case field >= 0 && array.Element().Kind == types.KindStruct:
			fields = append(fields, field)
		default:
			return nil, 0, badArgument("type %s has no field %q", array.Element(), name.Bytes)
		}
	}
	return fields, direction, nil
}

func newSortBy(s *site) func(*vector.Vector, int, int) int {
	fields, direction, _ := sortFields(s.args[0].Type, s.args[1:])
	return func(structs *vector.Vector, a, b int) int {
		if structs.IsNull(a) || structs.IsNull(b) {
			return direction * compareNullsFirst(structs, a, b)
		}
		for _, field := range fields {
			if order := compareNullsFirst(structs.Children[field], a, b); order != 0 {
				return direction * order
			}
		}
		return 0
	}
}

// joining gives NULL for an empty array in Hive.
func joining(hive bool) func(*site) (Kernel, error) {
	return stateful(func(s *site) func(*row) {
		element := s.args[0].Type.Element()
		format := convert.Style{Hive: hive, Zone: s.env.TimeZone}.Formatter(element)
		if hive && (element.IsNumeric() || element.IsNested()) {
			format = s.hiveStyle().JSONFormatter(element)
		}
		var text []byte
		return func(r *row) {
			joined, elements := r.joiner(r.text(1)), r.in[0].Children[0]
			at, end := r.elements(0)
			if at == end && hive {
				r.setNull()
			}
			for ; at < end; at++ {
				if !elements.IsNull(at) {
					text = format(text[:0], elements, at)
					joined.add(convert.View(text))
				} else if r.has(2) {
					joined.add(r.text(2))
				}
			}
			r.setAppended(joined.buffer)
		}
	})
}
