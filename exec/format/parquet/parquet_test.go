package parquet

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"skep/exec/column"
	"skep/exec/files"
	"skep/exec/internal/sample"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func write(t testing.TB, compression string, vectors ...*vector.Vector) ([]byte, []types.ColumnStats) {
	t.Helper()
	var columns []files.Column
	for c, v := range vectors {
		columns = append(columns, files.Column{ID: int32(c + 1), Name: fmt.Sprint("c", c), Type: v.Type})
	}
	var file bytes.Buffer
	w := NewWriter(&file, columns, files.Format{Compression: compression})
	whole := &vector.Batch{Len: vectors[0].Len, Columns: vectors}
	batch := vector.NewBatch(whole.Types())
	for from := 0; from < whole.Len; from += vector.BatchSize {
		batch.Slice(whole, from, min(from+vector.BatchSize, whole.Len))
		if err := w.Write(batch); err != nil {
			t.Fatal(err)
		}
	}
	stats, err := w.Close()
	if err != nil {
		t.Fatal(err)
	}
	return file.Bytes(), stats
}

func open(data []byte) (*File, error) {
	return Open(files.Ref{Path: "/t/f.parquet", Size: int64(len(data))}, bytes.NewReader(data))
}

func mustOpen(t testing.TB, data []byte) *File {
	t.Helper()
	f, err := open(data)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func chunkValue(c *column.Chunk, i int) types.Value {
	var code int64
	switch {
	case c.Flat != nil:
		return c.Flat.Value(i)
	case c.Entries != nil:
		if value := c.Entries.Value(int(c.Codes32[i])); c.Nulls == nil || !c.Nulls[i] {
			return value
		}
		return types.NullValue
	case c.Codes8 != nil:
		code = int64(c.Codes8[i])
	case c.Codes16 != nil:
		code = int64(c.Codes16[i])
	default:
		code = int64(c.Codes32[i])
	}
	switch {
	case code > int64(c.MaxCode):
		panic("a code is above MaxCode")
	case c.Nulls != nil && c.Nulls[i]:
		return types.NullValue
	case c.Dict != nil:
		return c.Dict.Value(int(code))
	}
	return types.Value{Int: c.Base + code}
}

// reused serves every test, so that whatever one column leaves in its buffers meets the next.
var reused = NewDecoder()

func readColumn(f *File, data []byte, index int, want types.Type, keep bool) (values []types.Value, err error) {
	for group := range f.RowGroups() {
		chunk, err := reused.Decode(bytes.NewReader(data), f, group, index, want, keep)
		if err != nil {
			return nil, err
		}
		if keep && f.Rows(group) < 1000 {
			// A kept chunk must survive the decoder's next use.
			_, _ = reused.Decode(bytes.NewReader(data), f, group, 0, f.columns[0].typ, false)
		}
		for i := range chunk.Rows {
			values = append(values, chunkValue(chunk, i))
		}
	}
	return values, nil
}

func expectColumn(t *testing.T, data []byte, index int, want types.Type, expected []types.Value) {
	t.Helper()
	for way := range 3 {
		keep := way == 0
		reused.FewRows = way < 2
		got, err := readColumn(mustOpen(t, data), data, index, want, keep)
		if err != nil || len(got) != len(expected) {
			t.Fatalf("%s: %d values, not %d: %v", want, len(got), len(expected), err)
		}
		for i := range got {
			if got[i].Compare(expected[i]) != 0 {
				t.Fatalf("%s, keep %v, row %d: got %+v, want %+v", want, keep, i, got[i], expected[i])
			}
		}
	}
}

func ints(values ...int64) (result []types.Value) {
	for _, n := range values {
		result = append(result, types.Value{Int: n})
	}
	return result
}

func TestRoundTrip(t *testing.T) {
	source := sample.New(1)
	all := slices.Concat(sample.FlatTypes, sample.NestedTypes)
	for round, shape := range []struct {
		rows, candidates int
		nulls            float64
	}{{1, 1, 0}, {5, 5, 1}, {700, 3, 0}, {900, 12, 0.3}, {2500, 2500, 0.1}, {4200, 300, 0}, {300, 300, 0}} {
		source.NullShare = shape.nulls
		var values [][]types.Value
		var vectors []*vector.Vector
		for c, typ := range all {
			values = append(values, source.Values(typ, shape.rows, shape.candidates))
			vectors = append(vectors, vector.Of(typ, values[c]...))
		}
		data, stats := write(t, []string{"", "none", "snappy", "zstd", "gzip"}[round%5], vectors...)
		for c, typ := range all {
			expectColumn(t, data, c, typ, values[c])
			checkStats(t, typ, stats[c], values[c])
			if !typ.IsNested() {
				checkStats(t, typ, mustOpen(t, data).Stats(0, c, typ), values[c])
			}
		}
		checkWithLibrary(t, data, values[:len(sample.FlatTypes)])
	}
}

func checkStats(t *testing.T, typ types.Type, stats types.ColumnStats, values []types.Value) {
	t.Helper()
	present := slices.DeleteFunc(slices.Clone(values), func(v types.Value) bool { return v.Null })
	if nulls := int64(len(values) - len(present)); stats.Nulls != nulls {
		t.Fatalf("%s: %d NULLs, want %d", typ, stats.Nulls, nulls)
	}
	if len(present) > 0 && (typ.IsNumeric() || typ.IsDatetime()) && !stats.HasRange {
		t.Fatalf("%s has no range", typ)
	}
	if stats.HasRange && (stats.Min.Compare(slices.MinFunc(present, types.Value.Compare)) != 0 ||
		stats.Max.Compare(slices.MaxFunc(present, types.Value.Compare)) != 0) {
		t.Fatalf("%s: wrong range %+v to %+v", typ, stats.Min, stats.Max)
	}
}

func TestSeveralRowGroupsAndInputDictionaries(t *testing.T) {
	const rows = RowGroupRows + 5000
	names := vector.Of(types.String, types.Value{Bytes: "air"}, types.Value{Bytes: "rail"}, types.Value{Bytes: "air"})
	coded, keys, unique := vector.New(types.String), vector.New(types.BigInt), vector.New(types.String)
	codes := coded.ResetCodes(rows, names)
	expected := make([][]types.Value, 3)
	for i := range rows {
		codes[i] = int32(i / 100 % 3)
		keys.AppendValue(types.Value{Int: int64(i) * 3})
		unique.AppendValue(types.Value{Bytes: fmt.Sprint("k", i)})
		for c, v := range []*vector.Vector{coded, keys, unique} {
			expected[c] = append(expected[c], v.Value(i))
		}
	}
	data, stats := write(t, "", coded, keys, unique)
	if f := mustOpen(t, data); f.RowGroups() != 2 || f.Stats(1, 1, types.BigInt).Min.Int != 3*RowGroupRows {
		t.Fatalf("%d row groups, the second from %+v", f.RowGroups(), f.Stats(1, 1, types.BigInt).Min)
	}
	for c, typ := range []types.Type{types.String, types.BigInt, types.String} {
		expectColumn(t, data, c, typ, expected[c])
	}
	if stats[0].Distinct != 2 || math.Abs(float64(stats[1].Distinct)/rows-1) > 0.2 {
		t.Errorf("distinct counts %d and %d", stats[0].Distinct, stats[1].Distinct)
	}
}

func TestColumnsAreConvertedByValue(t *testing.T) {
	data, _ := write(t, "", vector.Of(types.Decimal(7, 2), ints(1999, -5)...), vector.Of(types.Int, ints(7, 70000)...))
	expectColumn(t, data, 0, types.Decimal(12, 4), ints(199900, -500))
	expectColumn(t, data, 1, types.Double, []types.Value{{Float: 7}, {Float: 70000}})
	expectColumn(t, data, 1, types.String, []types.Value{{Bytes: "7"}, {Bytes: "70000"}})
	f := mustOpen(t, data)
	if stats := f.Stats(0, 0, types.Decimal(12, 4)); stats.Min.Int != -500 || stats.Max.Int != 199900 {
		t.Errorf("range at another scale: %+v", stats)
	}
	if f.Stats(0, 1, types.String).HasRange {
		t.Error("the range of numbers was used for their text")
	}
	if stats := f.Stats(0, 1, types.SmallInt); stats.HasRange || stats.Nulls >= 0 {
		t.Errorf("statistics of values that may not fit: %+v", stats)
	}
}

func TestValuesThatDoNotFitAreNullWithANotice(t *testing.T) {
	null := types.NullValue
	for _, repeats := range []int{1, 50} {
		stored := slices.Repeat([]types.Value{{Int: 700}, null, {Int: 7000000}, {Int: 150}}, repeats)
		data, _ := write(t, "", vector.Of(types.Decimal(9, 2), stored...))
		expectColumn(t, data, 0, types.SmallInt, slices.Repeat([]types.Value{{Int: 7}, null, null, null}, repeats))
		chunk, err := reused.Decode(bytes.NewReader(data), mustOpen(t, data), 0, 0, types.SmallInt, true)
		if err != nil || !strings.Contains(chunk.Notice, fmt.Sprintf("has %d value", 2*repeats)) || !strings.Contains(chunk.Notice, "/t/f.parquet") {
			t.Errorf("got %q, %v", chunk.Notice, err)
		}
	}
}

func TestNaNLeavesNoRange(t *testing.T) {
	data, _ := write(t, "", vector.Of(types.Double, types.Value{Float: 1}, types.Value{Float: math.NaN()}))
	if stats := mustOpen(t, data).Stats(0, 0, types.Double); stats.HasRange {
		t.Errorf("got %+v", stats)
	}
}

func TestStructFieldsMatchByName(t *testing.T) {
	a, b := types.Field{Name: "a", Type: types.Int}, types.Field{Name: "B", Type: types.Int}
	data, _ := write(t, "", vector.Of(types.Struct(a, b), types.Value{Items: ints(1, 2)}, types.NullValue))
	want := types.Struct(types.Field{Name: "b", Type: types.BigInt}, types.Field{Name: "c", Type: types.String})
	expectColumn(t, data, 0, want, []types.Value{{Items: []types.Value{{Int: 2}, types.NullValue}}, types.NullValue})
}

func TestFind(t *testing.T) {
	data, _ := write(t, "", vector.Of(types.Int), vector.Of(types.Int))
	f := mustOpen(t, data)
	for c, want := range map[*files.Column]int{{ID: 2, Name: "renamed"}: 1, {Name: "C1"}: 1, {ID: 9, Name: "c0"}: -1, {Name: "x"}: -1} {
		if index, ok := f.Find(*c); ok != (want >= 0) || ok && index != want {
			t.Errorf("%+v: got %d, %v", c, index, ok)
		}
	}
}

func TestFootersAreReadOnce(t *testing.T) {
	data, _ := write(t, "", vector.Of(types.Int, ints(1)...))
	footers, opened := NewFooters(), 0
	for _, identity := range []string{"v1", "v1", "v2", "gone", "gone"} {
		footers.Forget(map[string]bool{"gone": true})
		_, err := footers.Load(files.Ref{Identity: identity, Size: int64(len(data))}, func() (io.ReaderAt, error) {
			opened++
			return bytes.NewReader(data), nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if opened != 4 {
		t.Errorf("opened %d times", opened)
	}
}

// readEverything may fail, but only with a classified error that names the file.
func readEverything(t *testing.T, data []byte) (failed bool) {
	check := func(err error) bool {
		if err != nil && (sqlerr.HasCode(err, sqlerr.InternalError) || !strings.Contains(err.Error(), "/t/f.parquet")) {
			t.Fatalf("unclear error: %v", err)
		}
		failed = failed || err != nil
		return err == nil
	}
	f, err := open(data)
	if !check(err) {
		return true
	}
	columns, err := f.Columns()
	check(err)
	for c, field := range columns {
		for group := range f.RowGroups() {
			if f.Stats(group, c, field.Type); f.Rows(group) > 1<<16 {
				return failed
			}
		}
		_, err := readColumn(f, data, c, field.Type, c%2 == 0)
		check(err)
	}
	return failed
}

func smallFiles(t testing.TB) (samples [][]byte) {
	source := sample.New(2)
	source.NullShare = 0.2
	for _, typ := range slices.Concat(sample.FlatTypes[3:11], sample.NestedTypes) {
		data, _ := write(t, "", vector.Of(typ, source.Values(typ, 40, 3)...), vector.Of(typ, source.Values(typ, 40, 40)...))
		samples = append(samples, data)
	}
	return append(samples, libraryFiles(t, 30)...)
}

func TestDamagedFiles(t *testing.T) {
	source := sample.New(3)
	for _, sound := range smallFiles(t) {
		if readEverything(t, sound) || !readEverything(t, sound[:len(sound)/2]) {
			t.Fatal("a sound file failed, or half of one did not")
		}
		for range 100 {
			damaged := slices.Clone(sound)
			damaged[source.IntN(len(damaged))] ^= byte(1 + source.IntN(255))
			readEverything(t, damaged)
		}
	}
}

func TestChecksumCatchesChangedValues(t *testing.T) {
	data, _ := write(t, "none", vector.Of(types.String, types.Value{Bytes: "ledger"}))
	data[bytes.Index(data, []byte("ledger"))] = 'h'
	if _, err := readColumn(mustOpen(t, data), data, 0, types.String, false); !sqlerr.HasCode(err, sqlerr.DataCorrupted) {
		t.Errorf("got %v", err)
	}
}

func TestDeeplyNestedFooterIsRefused(t *testing.T) {
	const structField, size = 0xfc, 1 << 24
	data := slices.Concat([]byte(magic), bytes.Repeat([]byte{structField}, size), []byte{0, 0, 0, size >> 24}, []byte(magic))
	if _, err := open(data); !sqlerr.HasCode(err, sqlerr.DataCorrupted) {
		t.Errorf("got %v", err)
	}
}

func FuzzFile(f *testing.F) {
	for _, data := range smallFiles(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { readEverything(t, data) })
}
