package aggregate

import (
	"errors"
	"math"

	"skep/exec/function"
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
		MinArgs: 2, MaxArgs: 3, Types: percentileTypes(false), New: ranking(percentiles(interpolated)),
	}, &Function{
		ID: "percentile_disc", WithinGroup: true, Usage: "percentile_disc(p) WITHIN GROUP (ORDER BY x)",
		Summary: "The first value at or past the percentile.", Example: "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY x)" + rows, Result: "2.0",
		MinArgs: 2, MaxArgs: 3, Types: percentileTypes(true), New: ranking(percentiles(firstReaching)),
	}, &Function{
		ID: "percentile_approx", Usage: "percentile_approx(x, p[, accuracy])", Summary: "The same as percentile: it is exact, whatever the accuracy.",
		Example: "SELECT percentile_approx(x, 0.5, 100)" + rows, Result: "3.0", MinArgs: 2, MaxArgs: 3, New: ranking(percentiles(interpolated)),
		Types: func(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error) {
			wanted, result, err := percentileTypes(false)(args[:2], d)
			return append(wanted, types.BigInt)[:len(args)], result, err
		},
	}, &Function{
		ID: "median", Usage: "median(x)", Summary: "percentile(x, 0.5).", Example: "SELECT median(x)" + rows, Result: "3.0",
		MinArgs: 1, MaxArgs: 1, Types: numbersGiving(types.Double), New: ranking(percentiles(interpolated)),
	}, &Function{
		ID: "mode", Usage: "mode() WITHIN GROUP (ORDER BY x)", Summary: "The commonest value; of several, the first.", WithinGroup: true,
		Example: "SELECT mode() WITHIN GROUP (ORDER BY x) FROM (VALUES (2), (NULL), (1), (2)) t(x)", Result: "2", MinArgs: 1, MaxArgs: 2, New: ranking(mode),
		Types: func(args []function.Arg, _ *dialect.Features) ([]types.Type, types.Type, error) {
			return []types.Type{args[0].Type, types.Boolean}[:len(args)], args[0].Type, nil
		},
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

func interpolated(values ordered, fraction float64) types.Value {
	place := fraction * float64(values.count-1)
	below, above := math.Floor(place), math.Ceil(place)
	low, high := values.at(int(below)).Float, values.at(int(above)).Float
	if low == high {
		return types.Value{Float: low}
	}
	return types.Value{Float: (above-place)*low + (place-below)*high}
}

func firstReaching(values ordered, fraction float64) types.Value {
	return values.at(max(int(math.Ceil(fraction*float64(values.count)))-1, 0))
}

func percentiles(at func(values ordered, fraction float64) types.Value) ranker {
	one := func(values ordered, fraction types.Value) (types.Value, error) {
		if fraction.Null {
			return fraction, nil
		}
		if !(fraction.Float >= 0 && fraction.Float <= 1) {
			return fraction, sqlerr.New(sqlerr.NumericValueOutOfRange, "percentile %g is not between 0 and 1", fraction.Float)
		}
		return at(values, fraction.Float), nil
	}
	return func(values ordered, others []types.Value, result types.Type) (all types.Value, err error) {
		if len(others) == 0 {
			return at(values, 0.5), nil
		}
		if result.Kind != types.KindArray || others[0].Null {
			return one(values, others[0])
		}
		all.Items = make([]types.Value, len(others[0].Items))
		for i := 0; i < len(all.Items) && err == nil; i++ {
			all.Items[i], err = one(values, others[0].Items[i])
		}
		return all, err
	}
}

func mode(values ordered, _ []types.Value, _ types.Type) (best types.Value, _ error) {
	var run types.Value
	for i, length, longest := 0, 0, 0; i < values.count; i++ {
		if value := values.at(i); i == 0 || value.Compare(run) != 0 {
			run, length = value, 0
		}
		if length++; length > longest {
			best, longest = run, length
		}
	}
	return best, nil
}
