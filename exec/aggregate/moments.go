package aggregate

import (
	"math"
	"slices"
	"strings"
	"unsafe"

	"skep/exec/function"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/types"
)

// moments summarises pairs by Welford's method, which does not lose the spread of values that are far from zero.
type moments struct {
	n, meanY, yy, meanX, xx, xy float64
}

// fields views the struct as the columns of a state. A function of y alone needs only the first three.
func (m *moments) fields() *[6]float64 { return (*[6]float64)(unsafe.Pointer(m)) }

func (m *moments) merge(other *moments) {
	if other.n == 0 {
		return
	}
	dy, dx, share := other.meanY-m.meanY, other.meanX-m.meanX, other.n/(m.n+other.n)
	weight := m.n * share
	m.yy, m.xx, m.xy = m.yy+other.yy+dy*dy*weight, m.xx+other.xx+dx*dx*weight, m.xy+other.xy+dx*dy*weight
	m.n, m.meanY, m.meanX = m.n+other.n, m.meanY+dy*share, m.meanX+dx*share
}

// A statistic reports false where it is undefined.
type statistic func(m moments) (float64, bool)

func populationVariance(m moments) (float64, bool) { return m.yy / m.n, m.n > 0 }
func sampleVariance(m moments) (float64, bool)     { return m.yy / (m.n - 1), m.n > 1 }

func rootOf(variance statistic) statistic {
	return func(m moments) (float64, bool) {
		value, ok := variance(m)
		return math.Sqrt(value), ok
	}
}

func inHive(d *dialect.Features) bool     { return d.HiveFunctions }
func inPostgres(d *dialect.Features) bool { return !d.HiveFunctions }

func init() {
	// The examples' values: y is 1, 3, 5, 7 and x is 0, 1, 2, 3.
	for _, s := range []struct {
		id, names, summary, result string
		when                       func(*dialect.Features) bool
		compute                    statistic
	}{
		{"var_pop", "var_pop", "The variance of the population.", "5.0", nil, populationVariance},
		{"var_samp", "var_samp", "The variance of a sample.", "6.666666666666667", nil, sampleVariance},
		{"stddev_pop", "stddev_pop std", "The standard deviation of the population.", "2.23606797749979", nil, rootOf(populationVariance)},
		{"stddev_samp", "stddev_samp", "The standard deviation of a sample.", "2.581988897471611", nil, rootOf(sampleVariance)},
		{"variance.hive", "variance", "var_pop.", "5.0", inHive, populationVariance},
		{"variance", "variance", "var_samp.", "6.666666666666667", inPostgres, sampleVariance},
		{"stddev.hive", "stddev", "stddev_pop.", "2.23606797749979", inHive, rootOf(populationVariance)},
		{"stddev", "stddev", "stddev_samp.", "2.581988897471611", inPostgres, rootOf(sampleVariance)},
	} {
		f := statisticOf(function.ID(s.id), strings.Fields(s.names), "(y)", s.summary, s.result, s.compute)
		f.When = s.when
		declare(f)
	}
	pairs := func(name, summary, result string, compute statistic) *Function {
		return statisticOf(function.ID(name), []string{name}, "(y, x)", summary, result, compute)
	}
	count := pairs("regr_count", "The number of pairs without a NULL.", "4", func(m moments) (float64, bool) { return m.n, true })
	count.Types = numbersGiving(types.BigInt)
	declare(count,
		pairs("covar_pop", "The covariance of the population.", "2.5", func(m moments) (float64, bool) { return m.xy / m.n, m.n > 0 }),
		pairs("covar_samp", "The covariance of a sample.", "3.3333333333333335", func(m moments) (float64, bool) { return m.xy / (m.n - 1), m.n > 1 }),
		pairs("corr", "Pearson's correlation.", "1.0", func(m moments) (float64, bool) { return m.xy / math.Sqrt(m.xx*m.yy), m.xx*m.yy != 0 }),
		pairs("regr_avgx", "The mean of x.", "1.5", func(m moments) (float64, bool) { return m.meanX, m.n > 0 }),
		pairs("regr_avgy", "The mean of y.", "4.0", func(m moments) (float64, bool) { return m.meanY, m.n > 0 }),
		pairs("regr_sxx", "The sum of the squares of x's deviations.", "5.0", func(m moments) (float64, bool) { return m.xx, m.n > 0 }),
		pairs("regr_syy", "The sum of the squares of y's deviations.", "20.0", func(m moments) (float64, bool) { return m.yy, m.n > 0 }),
		pairs("regr_sxy", "The sum of the products of the deviations.", "10.0", func(m moments) (float64, bool) { return m.xy, m.n > 0 }),
		pairs("regr_slope", "The slope of the least-squares line.", "2.0", func(m moments) (float64, bool) { return m.xy / m.xx, m.xx != 0 }),
		pairs("regr_intercept", "Its value at x = 0.", "1.0", func(m moments) (float64, bool) { return m.meanY - m.meanX*m.xy/m.xx, m.xx != 0 }),
		pairs("regr_r2", "The share of y's variance that the line explains.", "1.0", func(m moments) (float64, bool) {
			if m.yy == 0 {
				return 1, m.xx != 0
			}
			return m.xy * m.xy / (m.xx * m.yy), m.xx != 0
		}),
	)
}

func numbersGiving(result types.Type) func([]function.Arg, *dialect.Features) ([]types.Type, types.Type, error) {
	return func(args []function.Arg, d *dialect.Features) (wanted []types.Type, _ types.Type, _ error) {
		for _, arg := range args {
			if _, err := number(arg, d); err != nil {
				return nil, result, err
			}
			wanted = append(wanted, types.Double)
		}
		return wanted, result, nil
	}
}

func statisticOf(id function.ID, names []string, args, summary, result string, compute statistic) *Function {
	count := 1 + strings.Count(args, ",")
	return &Function{
		ID: id, Names: names, Usage: names[0] + args, Summary: summary, MinArgs: count, MaxArgs: count, Types: numbersGiving(types.Double),
		Example: "SELECT " + names[0] + args + " FROM (VALUES (1, 0), (3, 1), (5, 2), (7, 3)) t(y, x)", Result: result,
		New: func([]function.Arg, types.Type) Accumulator {
			return &momentsByGroup{compute: compute, width: 3 * count}
		},
	}
}

type momentsByGroup struct {
	compute statistic
	width   int
	groups  []moments
}

func (a *momentsByGroup) Grow(groups int) { a.groups = grow(a.groups, groups) }
func (a *momentsByGroup) Size() int64     { return 48 * int64(cap(a.groups)) }

func (a *momentsByGroup) StateTypes() []types.Type {
	return slices.Repeat([]types.Type{types.Double}, a.width)
}

// Update is merge written out for one row, which makes it several times as fast.
func (a *momentsByGroup) Update(groups []int32, args *vector.Batch) error {
	y, x, all := args.Columns[0], args.Columns[len(args.Columns)-1], a.groups
	paired, hasNulls, xs := len(args.Columns) > 1, y.Nulls != nil || x.Nulls != nil, x.Floats
	for row, value := range y.Floats {
		if hasNulls && (y.IsNull(row) || x.IsNull(row)) {
			continue
		}
		m := &all[groupOf(groups, row)]
		dy, share := value-m.meanY, 1/(m.n+1)
		weight := m.n * share
		m.n, m.meanY, m.yy = m.n+1, m.meanY+dy*share, m.yy+dy*dy*weight
		if paired {
			dx := xs[row] - m.meanX
			m.meanX, m.xx, m.xy = m.meanX+dx*share, m.xx+dx*dx*weight, m.xy+dx*dy*weight
		}
	}
	return nil
}

func (a *momentsByGroup) Merge(groups []int32, state *vector.Batch) error {
	var other moments
	for row := range state.Len {
		for c, column := range state.Columns {
			other.fields()[c] = column.Floats[row]
		}
		a.groups[groupOf(groups, row)].merge(&other)
	}
	return nil
}

func (a *momentsByGroup) State(first int, out []*vector.Vector) {
	for c, column := range out {
		for i := range column.Floats {
			column.Floats[i] = a.groups[first+i].fields()[c]
		}
	}
}

func (a *momentsByGroup) Final(first int, out *vector.Vector) error {
	for i := range out.Len {
		switch value, ok := a.compute(a.groups[first+i]); {
		case !ok:
			out.SetNull(i)
		case out.Type.IsFloating():
			out.Floats[i] = value
		default:
			out.Ints[i] = int64(value)
		}
	}
	return nil
}
