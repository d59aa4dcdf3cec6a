package function

import (
	"skep/exec/convert"
	"skep/sql/types"
)

var setOperations = []declaration{
	{
		Manual: Manual{"array_distinct(array)", "Without repeats.", "array_distinct(array(1, 2, 1))", "[1,2]"},
		typing: takes(anyArray).givesFirst(), body: func(r *row) { r.appendUnseen(0, elementSet{}, nil) },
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
