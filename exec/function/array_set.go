package function

import (
	"slices"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/types"
)

var setOperations = []declaration{
	{
		Manual: Manual{"array_distinct(array)", "Without repeats.", "array_distinct(array(1, 2, 1))", "[1,2]"},
		typing: takes(anyArray).givesFirst(), kernel: selecting(func(*site) func(*row, []int32) []int32 { return appendDistinct }),
	},
	{
		Manual: Manual{"array_union(a, b)", "The distinct elements of either.", "array_union(array(1, 2), array(2, 3))", "[1,2,3]"},
		typing: twoArrays(types.Null),
		body: func(r *row) {
			seen := elementSet{}
			r.appendUnseen(0, seen, nil)
			r.appendUnseen(1, seen, nil)
		},
	},
	{
		Manual: Manual{"array_intersect(a, b)", "The distinct elements of both.", "array_intersect(array(1, 2), array(2, 3))", "[2]"},
		typing: twoArrays(types.Null), body: func(r *row) { r.appendUnseen(0, elementSet{}, r.elementSet(1)) },
	},
	{
		Manual: Manual{"array_except(a, b)", "The distinct elements of a that b lacks.", "array_except(array(1, 2), array(2, 3))", "[1]"},
		typing: twoArrays(types.Null), body: func(r *row) { r.appendUnseen(0, r.elementSet(1), nil) },
	},
	containment(Manual{"a @> b", "Whether a has every element of b.", "array(1, 2) @> array(2)", "true"}, "@>", 0, true),
	containment(Manual{"a <@ b", "Whether b has every element of a.", "array(1, 2) <@ array(2)", "false"}, "<@", 1, true),
	containment(Manual{"arrays_overlap(a, b)", "Whether they share an element. Also a && b in postgres.",
		"arrays_overlap(array(1, 2), array(2))", "true"}, "arrays_overlap &&", 0, false),
}

// elementSet holds elements of one type by their text, in which different values differ.
type elementSet map[string]bool

// identifier spells the elements of argument n.
func (r *row) identifier(n int) func(at int) string {
	format := convert.Style{}.JSONFormatter(r.args[n].Type.Element())
	return func(at int) string { return string(format(nil, r.in[n].Children[0], at)) }
}

func (r *row) elementSet(n int) elementSet {
	set, identify := elementSet{}, r.identifier(n)
	for at, end := r.elements(n); at < end; at++ {
		set[identify(at)] = true
	}
	return set
}

// appendDistinct compares each pair of a few integers or texts, which is quicker than to spell them.
func appendDistinct(r *row, places []int32) []int32 {
	const few = 24
	start, elements := len(places), r.in[0].Children[0]
	at, end := r.elements(0)
	if end-at <= few && (isNarrow(elements) || elements.Type.Layout() == types.LayoutBytes) {
		for ; at < end; at++ {
			if !slices.ContainsFunc(places[start:], func(kept int32) bool { return vector.Compare(elements, at, elements, int(kept)) == 0 }) {
				places = append(places, int32(at))
			}
		}
		return places
	}
	seen, identify := elementSet{}, r.identifier(0)
	for ; at < end; at++ {
		if identity := identify(at); !seen[identity] {
			seen[identity], places = true, append(places, int32(at))
		}
	}
	return places
}

// appendUnseen copies the elements that are not yet in seen and, unless it is nil, are in among.
func (r *row) appendUnseen(n int, seen, among elementSet) {
	identify := r.identifier(n)
	r.appendWhere(n, func(at int) bool {
		identity := identify(at)
		keep := !seen[identity] && (among == nil || among[identity])
		seen[identity] = true
		return keep
	})
}

// containment asks whether one argument holds all, or any, of the other's elements. Nothing holds NULL.
func containment(manual Manual, names string, holder int, all bool) declaration {
	return declaration{Manual: manual, names: names, typing: twoArrays(types.Boolean), body: func(r *row) {
		held, identify := r.elementSet(holder), r.identifier(1-holder)
		r.setBool(all)
		for at, end := r.elements(1 - holder); at < end; at++ {
			if (held[identify(at)] && !r.in[1-holder].Children[0].IsNull(at)) != all {
				r.setBool(!all)
			}
		}
	}}
}
