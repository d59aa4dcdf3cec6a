package function

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"skep/exec/calendar"
	"skep/exec/internal/sample"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var testEnv = Env{Now: 1_700_000_000 * calendar.Second, TimeZone: time.FixedZone("+02", 7200), User: "skep", Schema: "default"}

// input is an argument with its rows.
type input struct {
	Arg
	rows *vector.Vector
}

func column(t types.Type, values ...types.Value) input {
	return input{Arg{Type: t}, vector.Of(t, values...)}
}

func literal(t types.Type, value types.Value, rows int) input {
	return input{Arg{Type: t, Const: &value, Untyped: t.Kind == types.KindString}, vector.Repeat(t, value, rows)}
}

func split(inputs []input) (args []Arg, vectors []*vector.Vector) {
	for _, in := range inputs {
		args, vectors = append(args, in.Arg), append(vectors, in.rows)
	}
	return args, vectors
}

// apply runs a kernel as the evaluator does.
func apply(id ID, inputs []input, result types.Type, rows int) (*vector.Vector, error) {
	args, vectors := split(inputs)
	kernel, err := NewKernel(id, args, result, testEnv)
	if err != nil {
		return nil, err
	}
	out := vector.New(result)
	out.Reset(rows)
	for _, v := range vectors {
		if v.Flatten(); TraitsOf(id).Strict {
			out.AddNulls(v.Nulls)
		}
	}
	return out, kernel(vectors, out)
}

// coerce casts arguments as the binder does.
func coerce(inputs []input, to []types.Type, d *dialect.Features) ([]input, error) {
	inputs = slices.Clone(inputs)
	for i, in := range inputs {
		id, err := ResolveCast(in.Arg, to[i], Implicit, d)
		cast := &vector.Vector{Type: to[i]}
		if err == nil && id == "" {
			cast.Slice(in.rows, 0, in.rows.Len)
		} else if err == nil {
			cast, err = apply(id, []input{in}, to[i], in.rows.Len)
		}
		if err != nil {
			return nil, err
		}
		if inputs[i] = (input{Arg{Type: to[i]}, cast}); in.Const != nil {
			inputs[i].Const = new(cast.Value(0))
		}
	}
	return inputs, nil
}

func evaluate(name string, d *dialect.Features, rows int, inputs ...input) (*vector.Vector, error) {
	args, _ := split(inputs)
	resolved, err := Resolve(name, args, d)
	if err == nil {
		inputs, err = coerce(inputs, resolved.Args, d)
	}
	if err != nil {
		return nil, err
	}
	out, err := apply(resolved.ID, inputs, resolved.Result, rows)
	if err != nil && TraitsOf(resolved.ID).CannotFail {
		panic(fmt.Sprint("failed, but is declared not to: ", err))
	}
	return out, err
}

func generate(name string, d *dialect.Features, inputs ...input) (batches []*vector.Batch, origins []int32, err error) {
	args, _ := split(inputs)
	resolved, _, err := ResolveGenerator(name, args, d)
	if err == nil {
		inputs, err = coerce(inputs, resolved.Args, d)
	}
	if err != nil {
		return nil, nil, err
	}
	args, vectors := split(inputs)
	generator, err := NewGenerator(resolved.ID, args, testEnv)
	for done := false; !done && err == nil && len(batches) < 4; {
		out := &vector.Batch{}
		for _, field := range resolved.Columns {
			out.Columns = append(out.Columns, vector.New(field.Type))
		}
		var made []int32
		done, err = generator(vectors, out, &made)
		batches, origins = append(batches, out), append(origins, made...)
	}
	return batches, origins, err
}

var awkwardTexts = []string{
	"", " ", "a", "%", "year", "second", "epoch", "yyyy-MM-dd", "YYYY Mon DD", "2024-02-29", "2024-02-29 23:59:59.5", "1 day", "-1", "12.5",
	"(a)|(b)", "$1", `\1\`, "%s %5d %2$.3f", "#,##0.00", "FM990.99", "$.a[*]", `{"a":[1,{"b":null}]}`, "<a><b>1</b></a>", "a/b", "{1,NULL}",
	"UTF-16", "hex", "http://u@h:1/p?k=v#r", "QUERY", "PST", "array<int>", "x", "col1", "\xff\xfe",
}

func randomInput(source *sample.Source, rows int) input {
	all := slices.Concat(sample.FlatTypes, sample.NestedTypes, []types.Type{types.Int, types.Int, types.String, types.Null})
	t := all[source.IntN(len(all))]
	switch source.IntN(5) {
	case 0, 1:
		return literal(types.String, types.Value{Bytes: awkwardTexts[source.IntN(len(awkwardTexts))]}, rows)
	case 2:
		return literal(types.Int, types.Value{Int: source.Int64N(8) - 3}, rows)
	}
	if t.Kind == types.KindNull {
		return literal(t, types.NullValue, rows)
	}
	values := source.Values(t, rows, rows)
	for i := range values {
		switch {
		case values[i].Null:
		case t.IsFloating() && i == 0:
			values[i].Float = []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0}[source.IntN(4)]
		case t.Kind == types.KindInt && max(values[i].Int, -values[i].Int) < math.MaxInt32:
			// A count that is merely large makes a slow test, not a hard one.
			values[i].Int %= 1000
		}
	}
	return column(t, values...)
}

// TestNoCallPanics gives every function arguments of every type. It may refuse them, but only with a classified error.
func TestNoCallPanics(t *testing.T) {
	const rows = 4
	source := sample.New(1)
	source.NullShare = 0.15
	pool := make([]input, 3000)
	for i := range pool {
		pool[i] = randomInput(source, rows)
	}
	for _, name := range slices.Sorted(maps.Keys(registry().byName)) {
		accepted := 0
		for try := 0; try < 1500 && accepted < 150; try++ {
			inputs := make([]input, []int{0, 1, 1, 2, 2, 2, 3, 3, 4, 6}[source.IntN(10)])
			for i := range inputs {
				inputs[i] = pool[source.IntN(len(pool))]
			}
			d := []*dialect.Features{dialect.Hive, dialect.Postgres}[try%2]
			if callSafely(t, name, d, rows, inputs) {
				accepted++
			}
		}
	}
}

func callSafely(t *testing.T, name string, d *dialect.Features, rows int, inputs []input) (accepted bool) {
	describe := func() string {
		var shown []string
		for _, in := range inputs {
			shown = append(shown, fmt.Sprintf("%s %+v", in.Type, in.rows.Value(0)))
		}
		return fmt.Sprintf("%s in %s of %s", name, d.Name, strings.Join(shown, "; "))
	}
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%s: %v", describe(), cause)
		}
	}()
	var results []*vector.Vector
	var err error
	if registry().byName[name][0].generator != nil {
		var batches []*vector.Batch
		batches, _, err = generate(name, d, inputs...)
		for _, batch := range batches {
			results = append(results, batch.Columns...)
		}
	} else {
		var out *vector.Vector
		out, err = evaluate(name, d, rows, inputs...)
		results = append(results, out)
	}
	if sqlerr.HasCode(err, sqlerr.InternalError) {
		t.Errorf("%s: %v", describe(), err)
	}
	for c := 0; err == nil && c < len(results); c++ {
		vector.New(results[c].Type).Append(results[c])
	}
	return err == nil
}

func fraction(value types.Value, t types.Type) *big.Rat {
	return new(big.Rat).SetFrac(value.Wide().Big(), types.BigPow10(int(t.Scale)))
}

func truncated(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }

var exactOperators = map[string]func(a, b *big.Rat) *big.Rat{
	"+":   func(a, b *big.Rat) *big.Rat { return a.Add(a, b) },
	"-":   func(a, b *big.Rat) *big.Rat { return a.Sub(a, b) },
	"*":   func(a, b *big.Rat) *big.Rat { return a.Mul(a, b) },
	"/":   func(a, b *big.Rat) *big.Rat { return a.Quo(a, b) },
	"div": func(a, b *big.Rat) *big.Rat { return truncated(a.Quo(a, b)) },
	"%":   func(a, b *big.Rat) *big.Rat { return a.Sub(a, b.Mul(b, truncated(new(big.Rat).Quo(a, b)))) },
}

func randomExactType(source *sample.Source) types.Type {
	if source.IntN(3) == 0 {
		return []types.Type{types.TinyInt, types.SmallInt, types.Int, types.BigInt}[source.IntN(4)]
	}
	precision := 1 + source.IntN(types.MaxPrecision)
	return types.Decimal(precision, source.IntN(precision+1))
}

// expectedDigits rounds half away from zero, and reports whether the result fits a type.
func expectedDigits(x *big.Rat, t types.Type) (*big.Int, bool) {
	n, _ := new(big.Int).SetString(strings.Replace(x.FloatString(int(t.Scale)), ".", "", 1), 10)
	if t.IsInteger() {
		least, most := t.IntegerRange()
		return n, n.IsInt64() && n.Int64() >= least && n.Int64() <= most
	}
	return n, n.CmpAbs(types.BigPow10(int(t.Precision))) < 0
}

func TestExactArithmeticAgreesWithFractions(t *testing.T) {
	source, names := sample.New(2), slices.Sorted(maps.Keys(exactOperators))
	for try := range 40000 {
		name, d := names[try%len(names)], []*dialect.Features{dialect.Hive, dialect.Postgres}[source.IntN(2)]
		ta, tb := randomExactType(source), randomExactType(source)
		a, b := source.Value(ta), source.Value(tb)
		resolved, err := Resolve(name, []Arg{{Type: ta}, {Type: tb}}, d)
		if err != nil {
			t.Fatal(err)
		}
		if resolved.Result.IsFloating() || b.Wide().Sign() == 0 {
			continue
		}
		exact := exactOperators[name](fraction(a, ta), fraction(b, tb))
		if resolved.Result.IsInteger() {
			exact = truncated(exact)
		}
		want, fits := expectedDigits(exact, resolved.Result)
		out, err := evaluate(name, d, 1, column(ta, a), column(tb, b))
		if fits && (err != nil || out.Wide(0).Big().Cmp(want) != 0) || !fits && !sqlerr.HasCode(err, sqlerr.NumericValueOutOfRange) {
			t.Fatalf("%s %v %s %s %v in %s: want %v as %s, got %+v, %v", ta, a.Wide().Big(), name, tb, b.Wide().Big(), d.Name,
				want, resolved.Result, out, err)
		}
	}
}

func TestExactCastsAndComparisonsAgreeWithFractions(t *testing.T) {
	source := sample.New(3)
	for range 20000 {
		from, to := randomExactType(source), randomExactType(source)
		a, b := source.Value(from), source.Value(to)
		want, fits := expectedDigits(fraction(a, from), to)
		cast, err := coerce([]input{column(from, a)}, []types.Type{to}, dialect.Postgres)
		if fits != (err == nil) || fits && cast[0].rows.Wide(0).Big().Cmp(want) != 0 {
			t.Fatalf("%s %v as %s: want %v, got %v", from, a.Wide().Big(), to, want, err)
		}
		less, err := evaluate("<", dialect.Hive, 1, column(from, a), literal(to, b, 1))
		if err == nil && (less.Ints[0] == 1) != (fraction(a, from).Cmp(fraction(b, to)) < 0) {
			t.Fatalf("%s %v < %s %v", from, a.Wide().Big(), to, b.Wide().Big())
		}
	}
}

func TestValuesUnderNullsRaiseNoError(t *testing.T) {
	large := column(types.BigInt, types.Value{Int: math.MaxInt64}, types.Value{Int: 3})
	large.rows.SetNull(0)
	for name, want := range map[string]int64{"+": 6, "*": 9} {
		if out, err := evaluate(name, dialect.Postgres, 2, large, large); err != nil || !out.IsNull(0) || out.Ints[1] != want {
			t.Errorf("%s: got %+v, %v", name, out, err)
		}
	}
}

func TestResultTypes(t *testing.T) {
	wide := Arg{Type: types.Decimal(20, 10)}
	one := Arg{Type: types.Int, Const: &types.Value{Int: 1}}
	for _, c := range []struct {
		name string
		a, b Arg
		d    *dialect.Features
		want string
	}{
		{"*", wide, wide, dialect.Hive, "decimal(38,17)"},
		{"/", wide, wide, dialect.Hive, "decimal(38,18)"},
		{"/", wide, wide, dialect.Postgres, "decimal(36,16)"},
		{"-", one, Arg{Type: types.Decimal(15, 2)}, dialect.Hive, "decimal(16,2)"},
		{"+", Arg{Type: types.Int}, Arg{Type: types.Decimal(5, 2)}, dialect.Hive, "decimal(13,2)"},
		{"/", one, one, dialect.Hive, "double"},
		{"/", one, one, dialect.Postgres, "int"},
		{"+", Arg{Type: types.String}, one, dialect.Hive, "double"},
		{"-", Arg{Type: types.Date}, Arg{Type: types.Date}, dialect.Hive, "interval_day_time"},
		{"-", Arg{Type: types.Date}, Arg{Type: types.Date}, dialect.Postgres, "int"},
		{"+", Arg{Type: types.IntervalYearMonth}, Arg{Type: types.Date}, dialect.Hive, "date"},
		{"+", Arg{Type: types.Date}, Arg{Type: types.IntervalYearMonth}, dialect.Postgres, "timestamp"},
	} {
		if resolved, err := Resolve(c.name, []Arg{c.a, c.b}, c.d); err != nil || resolved.Result.String() != c.want {
			t.Errorf("%s %s %s in %s: got %s, %v; want %s", c.a.Type, c.name, c.b.Type, c.d.Name, resolved.Result, err, c.want)
		}
	}
}

func TestComparisonsLeaveColumnsUncastWhereThatIsExact(t *testing.T) {
	for _, c := range []struct {
		column   types.Type
		constant input
		uncast   bool
	}{
		{types.Date, literal(types.Timestamp, types.Value{Int: 3 * calendar.Day}, 1), true},
		{types.Date, literal(types.Timestamp, types.Value{Int: 3*calendar.Day + 1}, 1), false},
		{types.Date, literal(types.String, types.Value{Bytes: "2024-01-01"}, 1), true},
		{types.Decimal(15, 2), literal(types.Int, types.Value{Int: 24}, 1), true},
		{types.Decimal(15, 2), literal(types.Decimal(4, 3), types.Value{Int: 60}, 1), true},
		{types.Decimal(15, 2), literal(types.Decimal(4, 3), types.Value{Int: 55}, 1), false},
		{types.Int, literal(types.Decimal(2, 1), types.Value{Int: 15}, 1), false},
		{types.TinyInt, literal(types.Int, types.Value{Int: 1000}, 1), true},
		{types.Varchar(2), literal(types.String, types.Value{Bytes: "long"}, 1), true},
	} {
		for _, d := range []*dialect.Features{dialect.Hive, dialect.Postgres} {
			resolved, err := Resolve("<=", []Arg{{Type: c.column}, c.constant.Arg}, d)
			if err != nil {
				t.Fatal(err)
			}
			if id, _ := ResolveCast(Arg{Type: c.column}, resolved.Args[0], Implicit, d); (id == "") != c.uncast {
				t.Errorf("%s with %s %+v in %s: compared as %s", c.column, c.constant.Type, *c.constant.Const, d.Name, resolved.Args[0])
			}
		}
	}
}

func TestErrorsSuggestARemedy(t *testing.T) {
	for name, hint := range map[string]string{"lengtj": "length", "upper": "SET dialect = hive", "lpad": "lpad(text, length", "reflect": "MACRO"} {
		if _, err := Resolve(name, []Arg{{Type: types.Int}}, dialect.Postgres); err == nil || !strings.Contains(sqlerr.From(err).Hint, hint) {
			t.Errorf("%s: got %+v", name, err)
		}
	}
}

func TestHugeResultsAreRefused(t *testing.T) {
	_, err := evaluate("repeat", dialect.Hive, 1, column(types.String, types.Value{Bytes: "ab"}), column(types.BigInt, types.Value{Int: 1 << 62}))
	if !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestGeneratorResumesWhereItStopped(t *testing.T) {
	lasts := column(types.Int, types.Value{Int: 3000}, types.NullValue, types.Value{Int: 1096}, types.Value{Int: 2})
	batches, origins, err := generate("generate_series", dialect.Postgres, literal(types.Int, types.Value{Int: 1}, 4), lasts)
	var got, want []int64
	for _, batch := range batches {
		got = append(got, batch.Columns[0].Ints...)
	}
	for _, last := range []int64{3000, 1096, 2} {
		for n := range last {
			want = append(want, n+1)
		}
	}
	if err != nil || !slices.Equal(got, want) || len(origins) != len(want) || origins[2999] != 0 || origins[3000] != 2 || origins[4097] != 3 {
		t.Errorf("%d rows and %d origins: %v", len(got), len(origins), err)
	}
}
