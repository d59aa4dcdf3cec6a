package aggregate

import (
	"errors"
	"math"
	"slices"

	"skep/exec/function"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func init() {
	const rows = " FROM (VALUES (1), (2), (4), (8)) t(x)"
	declare(&Function{
		ID: "percentile", Names: []string{"percentile", "percentile_cont"}, WithinGroup: true,
		Usage:   "percentile(x, p), percentile_cont(p) WITHIN GROUP (ORDER BY x)",
		Summary: "The exact percentile p, from 0 to 1, interpolated between two values. An array of p gives an array.",
		Example: "SELECT percentile(x, 0.5)" + rows, Result: "3.0",
		MinArgs: 2, MaxArgs: 3, Types: percentileTypes(false), New: collecting(percentiles(interpolated), false),
	}, &Function{
		ID: "percentile_disc", WithinGroup: true, Usage: "percentile_disc(p) WITHIN GROUP (ORDER BY x)",
		Summary: "The first value at or past the percentile.", Example: "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY x)" + rows, Result: "2.0",
		MinArgs: 2, MaxArgs: 3, Types: percentileTypes(true), New: collecting(percentiles(firstReaching), false),
	}, &Function{
		ID: "percentile_approx", Usage: "percentile_approx(x, p[, accuracy])", Summary: "The same as percentile: it is exact, whatever the accuracy.",
		Example: "SELECT percentile_approx(x, 0.5, 100)" + rows, Result: "3.0", MinArgs: 2, MaxArgs: 3, New: collecting(percentiles(interpolated), false),
		Types: func(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error) {
			wanted, result, err := percentileTypes(false)(args[:2], d)
			return append(wanted, types.BigInt)[:len(args)], result, err
		},
	}, &Function{
		ID: "median", Usage: "median(x)", Summary: "percentile(x, 0.5).", Example: "SELECT median(x)" + rows, Result: "3.0",
		MinArgs: 1, MaxArgs: 1, Types: numbersGiving(types.Double), New: collecting(percentiles(interpolated), false),
	})
}

// percentileTypes takes a value, a fraction or an array of them, and whether the order is descending.
func percentileTypes(discrete bool) func([]function.Arg, *dialect.Features) ([]types.Type, types.Type, error) {
	return func(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error) {
		wanted := []types.Type{types.Double, types.Double, types.Boolean}[:len(args)]
		_, err := number(args[0], d)
		if discrete && (err != nil || !d.HiveFunctions) {
			wanted[0], err = args[0].Type, nil
		}
		if len(args) == 3 && args[2].Type.Kind != types.KindBoolean {
			err = errors.New("there are too many arguments")
		}
		if args[1].Type.Kind == types.KindArray {
			wanted[1] = types.Array(types.Double)
			return wanted, types.Array(wanted[0]), err
		}
		return wanted, wanted[0], err
	}
}

func interpolated(values *vector.Vector, sorted []int32, fraction float64) types.Value {
	place := fraction * float64(len(sorted)-1)
	below, above := math.Floor(place), math.Ceil(place)
	low, high := values.Floats[sorted[int(below)]], values.Floats[sorted[int(above)]]
	if low == high {
		return types.Value{Float: low}
	}
	return types.Value{Float: (above-place)*low + (place-below)*high}
}

func firstReaching(values *vector.Vector, sorted []int32, fraction float64) types.Value {
	return values.Value(int(sorted[max(int(math.Ceil(fraction*float64(len(sorted))))-1, 0)]))
}

func percentiles(at func(values *vector.Vector, sorted []int32, fraction float64) types.Value) finisher {
	return nullIfEmpty(func(all *vector.Batch, rows []int32, out *vector.Vector, i int) error {
		fractions := types.Value{Float: 0.5}
		if len(all.Columns) > 1 {
			fractions = all.Columns[1].Value(int(rows[0]))
		}
		sortByValue(all.Columns[0], rows)
		if last := all.Columns[len(all.Columns)-1]; len(all.Columns) == 3 && last.Type.Kind == types.KindBoolean && last.Ints[0] != 0 {
			slices.Reverse(rows)
		}
		results := []types.Value{fractions}
		if out.Type.Kind == types.KindArray && !fractions.Null {
			results = fractions.Items
		}
		for n, fraction := range results {
			if fraction.Null {
				continue
			}
			if !(fraction.Float >= 0 && fraction.Float <= 1) {
				return sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile %g is not between 0 and 1", fraction.Float)
			}
			results[n] = at(all.Columns[0], rows, fraction.Float)
		}
		if out.Type.Kind == types.KindArray {
			out.SetValue(i, fractions)
		} else {
			out.SetValue(i, results[0])
		}
		return nil
	})
}
