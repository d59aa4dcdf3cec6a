// Package sqlgen makes random tables and queries from a seed, for tests that compare two ways of running them.
//
// Every query has one right answer, as a set of rows, and means the same in Skep's postgres dialect, PostgreSQL and DuckDB.
package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

type kind int

const (
	integer kind = iota
	decimal
	text
	date
	boolean
	kinds
)

var typeNames = [kinds]string{"BIGINT", "DECIMAL(12,2)", "VARCHAR(40)", "DATE", "BOOLEAN"}

type column struct {
	name string
	kind kind
}

type table struct {
	name    string
	columns []column
	rows    int
}

// Generator makes queries over its own tables.
type Generator struct {
	random *rand.Rand
	tables []table
	// visible adds the common tables that are in sight.
	visible []table
	names   int
	// spread is about how many different values a column has.
	spread int
	// SetUp creates and fills the tables.
	SetUp []string
}

// New makes tables of up to maxRows rows, whose names start with prefix.
func New(seed uint64, prefix string, maxRows int) *Generator {
	g := &Generator{random: rand.New(rand.NewPCG(seed, 0)), spread: max(6, maxRows/2)}
	for i := range 4 {
		t := table{name: fmt.Sprintf("%s%d", prefix, i), rows: 1 + g.random.IntN(maxRows)}
		if i == 3 && g.chance(4) {
			t.rows = 0
		}
		var declarations []string
		for c := range 4 + g.random.IntN(3) {
			k := g.kind()
			if c < 2 {
				k = integer
			}
			t.columns = append(t.columns, column{name: fmt.Sprintf("c%d", c), kind: k})
			declarations = append(declarations, t.columns[c].name+" "+typeNames[k])
		}
		g.tables, g.SetUp = append(g.tables, t), append(g.SetUp, fmt.Sprintf("CREATE TABLE %s (%s)", t.name, strings.Join(declarations, ", ")))
		g.fill(t)
	}
	return g
}

// fill writes the rows in a few statements, so that a table has several files.
func (g *Generator) fill(t table) {
	nullEvery, sparse := make([]int, len(t.columns)), g.chance(4)
	for c := range nullEvery {
		nullEvery[c] = pick(g, 3, 8, 1<<30)
	}
	for left := t.rows; left > 0; {
		rows := make([]string, min(left, 1+g.random.IntN(t.rows)))
		left -= len(rows)
		for r := range rows {
			values := make([]string, len(t.columns))
			for c, column := range t.columns {
				switch values[c] = g.literal(column.kind); {
				case g.chance(nullEvery[c]):
					values[c] = "NULL"
				case sparse && column.kind == integer && g.chance(5):
					values[c] = fmt.Sprint(g.random.IntN(g.spread) * 1_000_003)
				}
			}
			rows[r] = "(" + strings.Join(values, ", ") + ")"
		}
		g.SetUp = append(g.SetUp, fmt.Sprintf("INSERT INTO %s VALUES %s", t.name, strings.Join(rows, ", ")))
	}
}

func (g *Generator) chance(oneIn int) bool { return g.random.IntN(oneIn) == 0 }

func pick[T any](g *Generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

func (g *Generator) kind() kind {
	return pick(g, integer, integer, integer, decimal, text, text, date, boolean)
}

func (g *Generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

func (g *Generator) literal(k kind) string {
	n := g.random.IntN(g.spread)
	switch k {
	case integer:
		return fmt.Sprintf("(%d)", n-1)
	case decimal:
		return fmt.Sprintf("(%.2f)", float64(n-2)/4)
	case text:
		if n < 5 {
			return []string{"''", "'a'", "'ab'", "'B'", "'a long common start b'"}[n]
		}
		return fmt.Sprintf("'a long common start %d'", n)
	case date:
		return fmt.Sprintf("DATE '%d-%02d-%02d'", 2020+n/324, 1+n%12, 1+n%27)
	}
	return pick(g, "true", "false")
}
