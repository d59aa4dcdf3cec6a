package convert_test

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/internal/sample"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var (
	hive     = convert.Style{Hive: true}
	postgres = convert.Style{}
)

func TestTextRoundTrips(t *testing.T) {
	source := sample.New(1)
	source.NullShare = 0.1
	india, _ := calendar.Zone("+05:30")
	for _, typ := range append(slices.Clone(sample.FlatTypes), types.Array(types.String), types.Array(types.Timestamp)) {
		for _, style := range []convert.Style{{Hive: true, Zone: india}, {Zone: india}} {
			for _, value := range source.Values(typ, 500, 500) {
				if value.Null || style.Hive && typ.IsNested() {
					continue
				}
				text := style.Format(typ, value)
				if back, err := (convert.Rules{Style: style}).Parse(text, typ); err != nil || back.Compare(value) != 0 {
					t.Fatalf("%s %+v is shown as %q and read as %+v, %v", typ, value, text, back, err)
				}
			}
		}
	}
}

func TestNumbersAgreeWithTheStandardLibrary(t *testing.T) {
	source := sample.New(2)
	for range 30000 {
		text := string(convert.AppendDecimal(nil, source.Digits(38), source.IntN(39)))
		if source.IntN(3) == 0 {
			text += "e" + strconv.Itoa(source.IntN(80)-40)
		}
		exact, _ := new(big.Rat).SetString(text)
		scale := source.IntN(39)
		want, _ := new(big.Int).SetString(strings.Replace(exact.FloatString(scale), ".", "", 1), 10)
		got, ok := convert.ParseDecimal(text, scale)
		if fits := want.CmpAbs(types.BigPow10(38)) < 0; fits != (ok && got.FitsPrecision(38)) || fits && got.Big().Cmp(want) != 0 {
			t.Fatalf("%s at scale %d: got %v, want %v", text, scale, got.Big(), want)
		}
		wantFloat, _ := exact.Float64()
		if gotFloat, _ := convert.ParseFloat(text, 64); gotFloat != wantFloat {
			t.Fatalf("%s: got %g, want %g", text, gotFloat, wantFloat)
		}
	}
}

func TestSpelling(t *testing.T) {
	nested := types.Map(types.Int, types.Array(types.Decimal(5, 2)))
	for _, c := range []struct {
		typ            types.Type
		value          types.Value
		hive, postgres string
	}{
		{types.Double, types.Value{Float: 1}, "1.0", "1"},
		{types.Double, types.Value{Float: 1e7}, "1.0E7", "10000000"},
		{types.Double, types.Value{Float: -1.5e-5}, "-1.5E-5", "-1.5e-05"},
		{types.Float, types.Value{Float: float64(float32(0.1))}, "0.1", "0.1"},
		{types.Double, types.Value{Float: math.Inf(-1)}, "-Infinity", "-Infinity"},
		{types.Decimal(5, 3), types.Value{Int: -50}, "-0.050", "-0.050"},
		{types.Char(3), types.Value{Bytes: "é"}, "é  ", "é  "},
		{types.Binary, types.Value{Bytes: "a"}, "a", `\x61`},
		{types.Timestamp, types.Value{Int: -500000}, "1969-12-31 23:59:59.5", "1969-12-31 23:59:59.5"},
		{types.TimestampTZ, types.Value{}, "1970-01-01 00:00:00.0 UTC", "1970-01-01 00:00:00+00"},
		{types.IntervalYearMonth, types.Value{Int: -14}, "-1-2", "-1 years -2 mons"},
		{types.IntervalDayTime, types.Value{Int: 26 * calendar.Hour}, "1 02:00:00.000000000", "1 day 02:00:00"},
		{types.Array(types.String), types.Value{Items: []types.Value{{Bytes: "a b"}, {Null: true}, {Bytes: "null"}}},
			`["a b",null,"null"]`, `{"a b",NULL,"null"}`},
		{nested, types.Value{Items: []types.Value{{Int: 1}, {Items: []types.Value{{Int: 1000}}}}}, "{1:[10]}", `{"1":[10.00]}`},
	} {
		if h, p := hive.Format(c.typ, c.value), postgres.Format(c.typ, c.value); h != c.hive || p != c.postgres {
			t.Errorf("%s: got %q and %q, want %q and %q", c.typ, h, p, c.hive, c.postgres)
		}
	}
}

func TestIntervalForms(t *testing.T) {
	for text, want := range map[string]convert.Interval{
		"90":                      {Micros: 90 * calendar.Day},
		"1.5 months":              {Months: 1, Micros: 15 * calendar.Day},
		"-1 02:00:00":             {Micros: -26 * calendar.Hour},
		"@ 1 year 2 mins ago":     {Months: -12, Micros: -2 * calendar.Minute},
		"P1Y2M3DT4M":              {Months: 14, Micros: 3*calendar.Day + 4*calendar.Minute},
		"2 days -00:00:00.000001": {Micros: 2*calendar.Day - 1},
		"5ms":                     {Micros: 5000},
	} {
		if got, ok := convert.ParseInterval(text, "day"); !ok || got != want {
			t.Errorf("%s: got %+v, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "day", "1 fortnight", "1-12", "1:60", "999999999999 days", "2024-01-01"} {
		if _, ok := convert.ParseInterval(text, "day"); ok {
			t.Errorf("read %q", text)
		}
	}
}

func TestCasts(t *testing.T) {
	lenient, assigning := convert.Rules{Style: hive, Lenient: true}, convert.Rules{Style: hive, KeepWhole: true}
	for _, c := range []struct {
		text     string
		from, to types.Type
		// The results of Hive's CAST, of storing in Hive, and of PostgreSQL's CAST; an error is shown by its code.
		want [3]string
	}{
		{"70000", types.Int, types.SmallInt, [3]string{"4464", "22003", "22003"}},
		{"70000", types.String, types.SmallInt, [3]string{"NULL", "22003", "22003"}},
		{"abc", types.String, types.Int, [3]string{"NULL", "22P02", "22P02"}},
		{" 1.9 ", types.String, types.Int, [3]string{"1", "1", "22P02"}},
		{"-1.9", types.Decimal(2, 1), types.Int, [3]string{"-1", "-1", "-2"}},
		{"2.5", types.Double, types.Int, [3]string{"2", "2", "2"}},
		{"NaN", types.Double, types.Int, [3]string{"NULL", "22003", "22003"}},
		{"0.285", types.Double, types.Decimal(3, 2), [3]string{"0.29", "0.29", "0.29"}},
		{"99.95", types.Decimal(4, 2), types.Decimal(3, 1), [3]string{"NULL", "22003", "22003"}},
		{"héllo", types.String, types.Varchar(2), [3]string{"hé", "22001", "hé"}},
		{"ab   ", types.String, types.Varchar(2), [3]string{"ab", "ab", "ab"}},
		{"12345", types.Int, types.Char(3), [3]string{"123", "22001", "123"}},
		{"abc", types.String, types.Boolean, [3]string{"true", "22P02", "22P02"}},
		{"true", types.Boolean, types.String, [3]string{"TRUE", "TRUE", "true"}},
		{"2014-01-34", types.String, types.Date, [3]string{"NULL", "22007", "22007"}},
		{"Feb 29, 2024 13:45", types.String, types.Timestamp, [3]string{"NULL", "22007", "2024-02-29 13:45:00"}},
		{"20240229", types.String, types.Date, [3]string{"NULL", "22007", "2024-02-29"}},
		{"1969-12-31 23:59:59", types.Timestamp, types.Date, [3]string{"1969-12-31", "1969-12-31", "1969-12-31"}},
		{"1970-01-01 00:00:01.5", types.Timestamp, types.Double, [3]string{"1.5", "42846", "42846"}},
		{"{1,300}", types.Array(types.Int), types.Array(types.Decimal(2, 0)), [3]string{"[1,null]", "22003", "22003"}},
	} {
		value, err := convert.Rules{}.Parse(c.text, c.from)
		if err != nil {
			t.Fatal(err)
		}
		for i, rules := range []convert.Rules{lenient, assigning, {}} {
			out, got := vector.New(c.to), ""
			caster, err := rules.Caster(c.from, c.to)
			if err == nil {
				err = caster.Run(vector.Of(c.from, value), out)
			}
			if err != nil {
				got = string(sqlerr.From(err).Code)
			} else {
				got = hive.Format(c.to, out.Value(0))
			}
			if got != c.want[i] {
				t.Errorf("%s %q as %s under %+v: got %s, want %s", c.from, c.text, c.to, rules, got, c.want[i])
			}
		}
	}
}

// FuzzParse demands that whatever is read can be shown and read again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-1.5e3", "2024-02-29T13:45:30.5+01", "1 year -2 days 03:04", `{"a\"",NULL, b }`, `\x61`, "9223372036854775808"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, typ := range append(slices.Clone(sample.FlatTypes), types.Array(types.String), types.Array(types.Array(types.Int))) {
			value, err := convert.Rules{}.Parse(text, typ)
			if err != nil || typ.Kind == types.KindTimestampTZ && !calendar.ValidTimestamp(value.Int) || typ.IsNested() && typ.Element().IsNested() {
				continue
			}
			shown := postgres.Format(typ, value)
			if back, err := (convert.Rules{}).Parse(shown, typ); err != nil || back.Compare(value) != 0 {
				t.Errorf("%s %q is shown as %q and read as %+v, %v", typ, text, shown, back, err)
			}
		}
	})
}
