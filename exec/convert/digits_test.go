package convert

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"testing"
	"time"
	"unicode/utf8"

	"skep/exec/calendar"
	"skep/exec/internal/sample"
	"skep/exec/vector"
	"skep/sql/types"
)

func anyInteger(source *sample.Source) int64 {
	if source.IntN(4) == 0 {
		return source.Value(types.BigInt).Int
	}
	return int64(source.Digits(18).Low) + source.Int64N(2)
}

func TestDigitsAgreeWithTheStandardLibrary(t *testing.T) {
	source := sample.New(1)
	for range 30000 {
		n, width := anyInteger(source), source.IntN(22)
		if got := string(AppendInteger([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("%d: got %s", n, got)
		}
		if got := string(AppendPadded(nil, n, width)); n >= 0 && got != fmt.Sprintf("%0*d", width, n) {
			t.Fatalf("%d in %d places: got %s", n, width, got)
		}
		wide, scale := source.Digits(types.MaxPrecision), source.IntN(types.MaxPrecision+1)
		if got, want := string(AppendDecimal(nil, wide, scale)), new(big.Rat).SetFrac(wide.Big(), types.BigPow10(scale)).FloatString(scale); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if got, want := string(AppendTimestamp(nil, n)), time.UnixMicro(n).UTC().Format("2006-01-02 15:04:05.999999"); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func TestDivisorAgreesWithDivision(t *testing.T) {
	source := sample.New(2)
	for range 50000 {
		n, by := anyInteger(source), max(anyInteger(source)&math.MaxInt64>>source.IntN(63), 1)
		divisor, quotients, floorMod := NewDivisor(by), []int64{0}, new(big.Int).Mod(big.NewInt(n), big.NewInt(by)).Int64()
		divisor.DivideAll(quotients, []int64{n}, Bias{})
		if quotient, rest := divisor.QuoRem(uint64(n)); quotient != uint64(n)/uint64(by) || rest != uint64(n)%uint64(by) ||
			quotients[0] != n/by || divisor.FloorMod(n) != floorMod || calendar.FloorMod(n, by) != floorMod {
			t.Fatalf("%d by %d", n, by)
		}
	}
}

func TestCharOffsetFindsEachCharacter(t *testing.T) {
	source := sample.New(3)
	for range 3000 {
		text, n := source.Text(9)+"plain text"[source.IntN(10):]+source.Text(30), 0
		for at := range text {
			if n++; CharOffset(text, n-1) != at {
				t.Fatalf("character %d of %q", n, text)
			}
		}
		if CharOffset(text, utf8.RuneCountInString(text)) != len(text) {
			t.Fatalf("the end of %q", text)
		}
	}
}

// A value that no batch loop takes sends its whole batch the general way, which must give the same.
func TestBatchCastsAgreeWithRowCasts(t *testing.T) {
	source := sample.New(4)
	for try := range 20000 {
		to := []types.Type{types.TinyInt, types.BigInt, types.Decimal(4, 2), types.Decimal(18, 3), types.Decimal(38, 10)}[try%5]
		x := []types.Value{source.Value(types.Double), {Float: float64(source.IntN(60000)-30000) / 200}}[source.IntN(2)]
		cast, _ := Rules{Style: Style{Hive: source.IntN(2) == 0}, Lenient: true}.Caster(types.Double, to)
		alone, beside := vector.New(to), vector.New(to)
		if cast.Run(vector.Of(types.Double, x), alone) != nil || cast.Run(vector.Of(types.Double, x, types.Value{Float: math.NaN()}), beside) != nil ||
			vector.Compare(alone, 0, beside, 0) != 0 || !beside.IsNull(1) {
			t.Fatalf("%v as %s: got %+v, want %+v", x.Float, to, alone.Value(0), beside.Value(0))
		}
	}
}

func TestUsualTimesAgreeWithTheStandardLibrary(t *testing.T) {
	source := sample.New(5)
	for try := range 60000 {
		layout := []string{time.DateOnly, time.DateTime}[try%2]
		text := []byte(time.UnixMicro(source.Value(types.Timestamp).Int).UTC().Format(layout))
		text[source.IntN(len(text))] = []byte{byte(source.IntN(256)), byte('*' + source.IntN(22))}[source.IntN(2)]
		want, err := time.Parse(layout, string(text))
		if got, ok := parseUsualTime(string(text)); ok != (err == nil && want.Format(layout) == string(text)) || ok && got != want.UnixMicro() {
			t.Fatalf("%q: got %d, %v", text, got, ok)
		}
	}
}
