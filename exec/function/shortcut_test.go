package function

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"skep/exec/calendar"
	"skep/exec/internal/sample"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/types"
)

// usualValue is small enough that a whole batch of such values is likely to stay on a shortcut, and often lies on a boundary.
func usualValue(source *sample.Source, t types.Type) types.Value {
	switch {
	case source.Float64() < source.NullShare:
		return types.NullValue
	case t.IsInteger():
		return types.Value{Int: 1 + source.Int64N(12)}
	case t.Kind == types.KindDecimal:
		return types.Value{Int: (source.Int64N(4000) - 2000) * 5}
	case t.Kind == types.KindDouble:
		x := float64(source.IntN(40000)-20000) / []float64{1, 2, 7, 100, 1000, 1e6}[source.IntN(6)]
		return types.Value{Float: math.Nextafter(x, x+float64(source.IntN(5)/2-1))}
	case t.Kind == types.KindDate:
		return types.Value{Int: source.Int64N(30000) - 10000}
	case t.IsDatetime():
		return types.Value{Int: (source.Int64N(30000)-10000)*calendar.Day + []int64{0, -1, source.Int64N(calendar.Day)}[source.IntN(3)]}
	case t.IsText():
		return types.Value{Bytes: pieces(source, 12, "a", "B", "z", ",", ", ", "É", "я", "玩")}
	}
	return source.Value(t)
}

func pieces(source *sample.Source, most int, of ...string) string {
	var text strings.Builder
	for range source.IntN(most + 1) {
		text.WriteString(of[source.IntN(len(of))])
	}
	return text.String()
}

var (
	shortcutTypes = slices.Concat(sample.FlatTypes, []types.Type{types.Array(types.Int), types.Double, types.Int, types.String, types.Decimal(38, 0)})
	shortcutTexts = []string{",", ", ", "a", "%b%", "É%", "_я%", "", "year", "quarter", "month", "week", "day", "hour", "second", "dow", "century"}
	edgeFloats    = []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0.5 - 0x1p-54, 1<<52 + 1, -1 << 63, 1 << 63, -0.001}
)

func shortcutInput(source *sample.Source, rows int) input {
	t := shortcutTypes[source.IntN(len(shortcutTypes))]
	source.NullShare = []float64{0, 0, 0.2}[source.IntN(3)]
	switch source.IntN(8) {
	case 0:
		return literal(types.String, types.Value{Bytes: shortcutTexts[source.IntN(len(shortcutTexts))]}, rows)
	case 1:
		return literal(types.Int, types.Value{Int: source.Int64N(7) - 2}, rows)
	case 2:
		if source.IntN(3) == 0 {
			return literal(types.Double, types.Value{Float: float64(source.IntN(700)-350) / 10}, rows)
		}
		return literal(t, source.Value(t), rows)
	}
	values, usual := source.Values(t, rows, rows), source.IntN(3) > 0
	for i := range values {
		if usual {
			values[i] = usualValue(source, t)
		} else if t.IsFloating() && i%2 == 0 {
			values[i] = types.Value{Float: edgeFloats[source.IntN(len(edgeFloats))]}
		}
	}
	in := column(t, values...)
	if source.NullShare > 0 {
		// Any value may lie under a NULL.
		in.rows.SetNull(source.IntN(rows))
	}
	return in
}

func sameValue(a, b types.Value) bool {
	return a.Null == b.Null && a.Wide() == b.Wide() && a.Bytes == b.Bytes && slices.EqualFunc(a.Items, b.Items, sameValue) &&
		(math.Float64bits(a.Float) == math.Float64bits(b.Float) || math.IsNaN(a.Float) && math.IsNaN(b.Float))
}

func TestShortcutsAgreeWithTheCarefulWay(t *testing.T) {
	source, pools := sample.New(4), map[int][]input{}
	for rows, count := range map[int]int{3: 2000, 600: 200} {
		source := sample.New(uint64(rows))
		for range count {
			pools[rows] = append(pools[rows], shortcutInput(source, rows))
		}
	}
	taken := map[*declaration]bool{}
	for _, name := range slices.Sorted(maps.Keys(registry().byName)) {
		if !slices.ContainsFunc(registry().byName[name], func(d *declaration) bool { return d.shortcut != nil }) {
			continue
		}
		for try, accepted := 0, 0; try < 20000 && accepted < 1500; try++ {
			rows := []int{3, 600}[vector.Bit(try%25 == 0)]
			inputs := make([]input, []int{1, 2, 2, 2, 3}[source.IntN(5)])
			for i := range inputs {
				inputs[i] = pools[rows][source.IntN(len(pools[rows]))]
			}
			d := []*dialect.Features{dialect.Hive, dialect.Postgres}[source.IntN(2)]
			args, _ := split(inputs)
			resolved, err := choose(registry().byName[name], args, d)
			if err == nil {
				inputs, err = coerce(inputs, resolved.Args, d)
			}
			if found := registry().byID[resolved.ID]; err == nil && found.shortcut != nil {
				env := Env{TimeZone: []*time.Location{time.UTC, testEnv.TimeZone}[source.IntN(2)]}
				taken[found.declaration] = compareShortcut(t, found, inputs, resolved.Result, env) || taken[found.declaration]
				accepted++
			}
		}
	}
	for id, found := range registry().byID {
		if found.shortcut != nil && found.typing != nil && !taken[found.declaration] {
			t.Errorf("the shortcut of %s was never taken", id)
		}
	}
}

func compareShortcut(t *testing.T, found concrete, inputs []input, result types.Type, env Env) (taken bool) {
	args, vectors := split(inputs)
	s := found.site(args, env)
	s.result = result
	careful, err := found.carefulKernel(s)
	if err != nil {
		return false
	}
	quick := found.shortcut(s)
	want, got := vector.New(result), vector.New(result)
	for _, out := range []*vector.Vector{want, got} {
		out.Reset(vectors[0].Len)
		for _, v := range vectors {
			if !found.seesNulls {
				out.AddNulls(v.Nulls)
			}
		}
	}
	if quick == nil {
		return false
	}
	if err, taken = careful(vectors, want), quick(vectors, got); !taken && careful(vectors, got) != nil && err != nil {
		return false
	}
	for i := range want.Len {
		if err != nil || !sameValue(got.Value(i), want.Value(i)) {
			var shown []string
			for _, v := range vectors {
				shown = append(shown, fmt.Sprintf("%s %+v", v.Type, v.Value(i)))
			}
			t.Fatalf("%s of %s as %s: got %+v, want %+v, %v", s.name, strings.Join(shown, "; "), result, got.Value(i), want.Value(i), err)
		}
	}
	return taken
}
