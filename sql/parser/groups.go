package parser

import (
	"slices"
	"strings"

	"skep/sql/ast"
	"skep/sql/sqlerr"
)

// grouping collects the keys of one GROUP BY. Its rules return grouping sets, as indexes into keys.
type grouping struct {
	*parser
	keys     []ast.Expr
	indexes  map[string]int
	multiple bool
}

func (p *parser) groupBy() *ast.GroupBy {
	g := &grouping{parser: p, indexes: map[string]int{}}
	elements := list(p, g.element)
	sets := g.product(elements)
	hiveForm := p.at("grouping", "sets")
	switch {
	case p.acceptHive("with", "rollup"):
		sets = g.rollup(singletons(len(g.keys)))
	case p.acceptHive("with", "cube"):
		sets = g.cube(singletons(len(g.keys)))
	case hiveForm:
		// The leading list only declares the keys, and a set that is repeated counts once.
		p.hiveSyntax = true
		sets = g.element()
	}
	if !g.multiple {
		sets = nil
	}
	for i, set := range sets {
		sets[i] = slices.Compact(slices.Sorted(slices.Values(set)))
	}
	if hiveForm {
		sets = withoutRepeats(sets)
	}
	return &ast.GroupBy{Keys: g.keys, Sets: sets}
}

func withoutRepeats(sets [][]int) (distinct [][]int) {
	for _, set := range sets {
		if !slices.ContainsFunc(distinct, func(earlier []int) bool { return slices.Equal(earlier, set) }) {
			distinct = append(distinct, set)
		}
	}
	return distinct
}

func singletons(n int) [][]int {
	units := make([][]int, n)
	for i := range units {
		units[i] = []int{i}
	}
	return units
}

func (g *grouping) element() [][]int {
	defer g.leave(g.enter())
	switch {
	case g.accept("grouping", "sets"):
		g.multiple = true
		sets := slices.Concat(parenthesizedList(g.parser, g.element)...)
		g.checkCount(len(sets))
		return sets
	case g.peek(1).is("(") && g.accept("rollup"):
		return g.rollup(parenthesizedList(g.parser, g.unit))
	case g.peek(1).is("(") && g.accept("cube"):
		return g.cube(parenthesizedList(g.parser, g.unit))
	}
	return [][]int{g.unit()}
}

// unit reads a key, or keys in parentheses that come and go together.
func (g *grouping) unit() []int {
	switch {
	case g.accept("(", ")"):
		g.multiple = true
		return nil
	case g.atWholeList() || g.at("(") && !g.atSubquery() && g.peek(g.pastParentheses(0)).is(","):
		return parenthesizedList(g.parser, g.key)
	}
	return []int{g.key()}
}

func (g *grouping) key() int {
	first := g.index
	key := g.expr()
	var spelling strings.Builder
	for _, t := range g.tokens[first:g.index] {
		spelling.WriteString(t.text)
		spelling.Write([]byte{0, byte(t.kind), byte(t.suffix)})
	}
	index, seen := g.indexes[spelling.String()]
	if !seen {
		index = len(g.keys)
		g.indexes[spelling.String()] = index
		g.keys = append(g.keys, key)
	}
	return index
}

func (g *grouping) checkCount(sets int) bool {
	if sets > MaxGroupingSets {
		g.fail(sqlerr.New(sqlerr.StatementTooComplex, "GROUP BY makes more than %d grouping sets", MaxGroupingSets))
	}
	return g.err == nil
}

func (g *grouping) rollup(units [][]int) [][]int {
	g.multiple = true
	var sets [][]int
	for n := len(units); n >= 0 && g.checkCount(len(units)+1); n-- {
		sets = append(sets, slices.Concat(units[:n]...))
	}
	return sets
}

func (g *grouping) cube(units [][]int) [][]int {
	g.multiple = true
	choices := make([][][]int, len(units))
	for i, unit := range units {
		choices[i] = [][]int{unit, nil}
	}
	return g.product(choices)
}

// product joins one set of each element, in every way.
func (g *grouping) product(elements [][][]int) [][]int {
	sets := [][]int{nil}
	for _, choices := range elements {
		if !g.checkCount(len(sets) * len(choices)) {
			return nil
		}
		next := make([][]int, 0, len(sets)*len(choices))
		for _, set := range sets {
			for _, choice := range choices {
				if len(choices) > 1 {
					set = slices.Clip(set)
				}
				next = append(next, append(set, choice...))
			}
		}
		sets = next
	}
	return sets
}
