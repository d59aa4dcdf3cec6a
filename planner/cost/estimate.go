// Package cost estimates how many rows a plan gives, and orders joins by those estimates.
package cost

import (
	"cmp"
	"math"

	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/planner/logical"
	"skep/sql/types"
)

// Guesses, for want of statistics.
const (
	bytesPerRow        = 50
	defaultSelectivity = 0.3
	patternSelectivity = 0.1
	rowsPerGenerated   = 5
)

// Model estimates the nodes of one query.
type Model struct {
	q    *logical.Query
	rows map[*logical.Node]float64
}

// NewModel starts a model.
func NewModel(q *logical.Query) *Model { return &Model{q: q, rows: map[*logical.Node]float64{}} }

// FileRows is a file's count of rows, or a guess from its size.
func FileRows(table *logical.Table, file catalog.File) float64 {
	if file.Rows >= 0 {
		return float64(file.Rows)
	}
	return float64(file.Size) / cmp.Or(table.BytesPerRow, bytesPerRow)
}

// TableRows adds up the files.
func TableRows(table *logical.Table) (rows float64) {
	for _, partition := range table.Partitions {
		for _, file := range partition.Files {
			rows += FileRows(table, file)
		}
	}
	return rows
}

// Rows is at least one.
func (m *Model) Rows(n *logical.Node) float64 {
	rows, known := m.rows[n]
	if !known {
		rows = min(max(m.estimate(n), 1), 1e30)
		m.rows[n] = rows
	}
	return rows
}

func (m *Model) estimate(n *logical.Node) float64 {
	switch n.Op {
	case logical.Scan:
		return TableRows(n.Table) * m.selectivity(n.Conditions)
	case logical.Values:
		return float64(len(n.Rows))
	case logical.Reuse:
		return m.Rows(n.Shared.Plan)
	case logical.LastRound:
		return 1000
	case logical.Join:
		return m.joinRows(n)
	}
	var rows float64
	for _, input := range n.Inputs {
		rows += m.Rows(input)
	}
	switch n.Op {
	case logical.Filter:
		return rows * m.selectivity(n.Conditions)
	case logical.Generate:
		return rows * rowsPerGenerated
	case logical.Limit:
		if n.Bounds.Count != plan.NoLimit {
			return min(rows, float64(n.Bounds.Count))
		}
	case logical.Aggregate, logical.Combine:
		return m.Groups(n.Inputs[0], logical.SetOf(n.Keys...))
	}
	return rows
}

// Distinct is the size of the domain from which e's values are drawn, before any filter; unknown is the fallback.
func (m *Model) Distinct(e *plan.Expr, unknown float64) float64 {
	columns := e.Columns()
	if len(columns) != 1 {
		return unknown
	}
	info := m.q.Columns[columns[0]]
	if e.Op != plan.OpColumn && !function.IsCast(e.Func) {
		// A function may map many values to one, as substr does.
		return min(m.Distinct(m.q.Ref(columns[0]), unknown), unknown)
	}
	distinct := float64(info.Stats.Distinct)
	if distinct == 0 {
		distinct = max(info.TableRows, unknown)
	}
	if low, high, ok := m.bounds(columns[0]); ok && info.Type.Layout() == types.LayoutInt {
		distinct = min(distinct, high-low+1)
	}
	return max(distinct, 1)
}

// keyCount is the distinct values of a join key among so many rows. The side with fewer is taken to lie within the other:
// a year of a calendar table is a year in which there are sales, though the calendar covers centuries.
func (m *Model) keyCount(e *plan.Expr, rows float64) float64 { return min(m.Distinct(e, rows), rows) }

func (m *Model) bounds(column plan.Column) (low, high float64, ok bool) {
	info := m.q.Columns[column]
	return number(info.Stats.Min), number(info.Stats.Max), info.Stats.HasRange && info.Type.Layout() <= types.LayoutFloat
}

// Dense reports whether keys are integers that take so many of the values in their ranges that they can index an array.
func (m *Model) Dense(keys []plan.Column, groups float64) bool {
	slots := 1.0
	for _, key := range keys {
		low, high, ok := m.bounds(key)
		if !ok || m.q.Columns[key].Type.IsFloating() {
			return false
		}
		slots *= high - low + 1
	}
	return slots <= 8*groups
}

func number(v types.Value) float64 { return v.Float + float64(v.Int) + float64(v.Excess)*(1<<64) }

// selectivity takes conditions as independent, but for those on one column.
func (m *Model) selectivity(conditions []*plan.Expr) float64 {
	type interval struct {
		column   plan.Column
		from, to float64
	}
	var intervals []interval
	result, narrowest := 1.0, map[plan.Column]float64{}
	for _, condition := range conditions {
		column, op, constant, ok := condition.Comparison()
		low, high, bounded := 0.0, 0.0, false
		if ok && op != function.Equal && op != function.NotEqual {
			low, high, bounded = m.bounds(column)
		}
		if !bounded {
			chance := m.chance(condition)
			if columns := condition.Columns(); len(columns) == 1 && chance < 0.5 {
				// Two narrow conditions on one column mostly say the same thing.
				earlier := cmp.Or(narrowest[columns[0]], 1)
				narrowest[columns[0]] = min(earlier, chance)
				chance = narrowest[columns[0]] / earlier
			}
			result *= chance
			continue
		}
		at := 0
		for at < len(intervals) && intervals[at].column != column {
			at++
		}
		if at == len(intervals) {
			intervals = append(intervals, interval{column: column, to: 1})
		}
		place := (number(constant) - low) / max(high-low, math.SmallestNonzeroFloat32)
		if op == function.Less || op == function.LessEqual {
			intervals[at].to = min(intervals[at].to, place)
		} else {
			intervals[at].from = max(intervals[at].from, place)
		}
	}
	for _, within := range intervals {
		result *= min(1, max(within.to-within.from, 0)+1/m.Distinct(m.q.Ref(within.column), 1000))
	}
	if math.IsNaN(result) {
		return defaultSelectivity
	}
	return result
}

// choices is Distinct for a filter. A column of which nothing is known may be a flag as well as a key, and to expect one row
// where there are millions is far worse than the reverse.
func (m *Model) choices(e *plan.Expr, unknown float64) float64 {
	const guess = 100
	distinct := m.Distinct(e, unknown)
	if columns := e.Columns(); len(columns) == 1 {
		if info := m.q.Columns[columns[0]]; info.Stats.Distinct == 0 && (!info.Stats.HasRange || info.Type.Layout() != types.LayoutInt) {
			return min(distinct, guess)
		}
	}
	return distinct
}

func (m *Model) chance(condition *plan.Expr) float64 {
	switch {
	case condition.Op == plan.OpAnd:
		return m.selectivity(condition.Args)
	case condition.Op == plan.OpOr:
		none := 1.0
		for _, arg := range condition.Args {
			none *= 1 - m.selectivity([]*plan.Expr{arg})
		}
		return 1 - none
	case condition.Op != plan.OpCall:
		return 0.5
	}
	args := condition.Args
	switch condition.Func {
	case function.Not:
		return 1 - m.selectivity(args)
	case function.Equal, function.NotDistinct:
		return 1 / max(m.choices(args[0], 10), m.choices(args[1], 1))
	case function.NotEqual:
		return 1 - 1/max(m.Distinct(args[0], 10), 2)
	case function.In:
		return min(1, float64(len(args)-1)/m.choices(args[0], 100))
	case function.Like:
		return patternSelectivity
	case function.IsNull:
		if info := m.q.Columns[args[0].Column]; args[0].Op == plan.OpColumn && info.Stats.Nulls >= 0 && info.TableRows > 0 {
			return min(max(float64(info.Stats.Nulls)/info.TableRows, 0.01), 0.99)
		}
		return 0.1
	}
	return defaultSelectivity
}

func (m *Model) joinRows(n *logical.Node) float64 {
	left, right := m.Rows(n.Inputs[0]), m.Rows(n.Inputs[1])
	// Several keys together seldom tell more values apart than the smaller table has rows.
	domain, widest, tableRows, others := 1.0, 1.0, math.Inf(1), []*plan.Expr(nil)
	for _, condition := range n.Conditions {
		a, b, ok := logical.EquiJoin(condition, n.Inputs[0].Output(), n.Inputs[1].Output())
		if !ok {
			others = append(others, condition)
			continue
		}
		distinct := max(m.keyCount(a, left), m.keyCount(b, right))
		domain, widest, tableRows = domain*distinct, max(widest, distinct), min(tableRows, m.tableRows(a, left), m.tableRows(b, right))
	}
	matches := right / min(domain, max(widest, tableRows)) * m.selectivity(others)
	switch n.Kind {
	case logical.Inner:
		return left * matches
	case logical.Left:
		return left * max(matches, 1)
	case logical.Full:
		return max(left*matches, left+right)
	case logical.Semi:
		return left * min(matches, 1)
	case logical.Anti:
		return left * max(1-matches, defaultSelectivity)
	}
	return left
}

func (m *Model) tableRows(e *plan.Expr, atLeast float64) float64 {
	if e.Op != plan.OpColumn {
		return atLeast
	}
	return max(atLeast, m.q.Columns[e.Column].TableRows)
}
