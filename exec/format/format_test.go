package format

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/internal/sample"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var tableColumns = []files.Column{
	{Name: "flag", Type: types.Boolean}, {Name: "tiny", Type: types.TinyInt}, {Name: "rising", Type: types.BigInt},
	{Name: "spiky", Type: types.BigInt}, {Name: "half", Type: types.Double}, {Name: "WORD", Type: types.String},
	{Name: "unique", Type: types.Varchar(9)}, {Name: "wide", Type: types.Decimal(38, 4)}, {Name: "day", Type: types.Date},
	{Name: "moment", Type: types.Timestamp}, {Name: "items", Type: types.Array(types.BigInt)}, {Name: "pairs", Type: types.Map(types.String, types.Int)},
	{Name: "point", Type: types.Struct(types.Field{Name: "y", Type: types.String}, types.Field{Name: "x", Type: types.Int})},
	{Name: "absent", Type: types.Int},
}

// expectedRow follows row in testdata/make.py.
func expectedRow(i int64) []types.Value {
	spiky, y := i*37%101-50, types.Value{Bytes: "y"}
	if i%97 == 0 {
		spiky = 1e12 + i
	}
	if i%2 == 1 {
		y = types.NullValue
	}
	wide, _ := types.Int128From(i - 9).Shift(25)
	row := []types.Value{
		types.BoolValue(i%3 == 0), {Int: i%7 - 3}, {Int: 3*i + i/50}, {Int: spiky}, {Float: float64(i) / 2}, {Bytes: "né " + "abc"[i%3:i%3+1]},
		{Bytes: fmt.Sprint("k", i)}, types.WideValue(wide.Add(types.Int128From(i))), {Int: calendar.Date(1500, 3, 1) + 90*i},
		{Int: -4*calendar.Hour + (7*i+3)*calendar.Second + i%4*250000}, {Items: []types.Value{{Int: 0}, types.NullValue, {Int: 2}}[:i%4]},
		{Items: []types.Value{{Bytes: "k"}, {Int: i % 5}}}, {Items: []types.Value{y, {Int: i % 9}}}, types.NullValue,
	}
	row[i%11] = types.NullValue
	return row
}

func scan(data []byte, start, end int, columns []files.Column) (rows [][]types.Value, notices []string, err error) {
	request := Request{
		Ref: files.Ref{Path: "/t/file", Size: int64(len(data))}, Start: int64(start), End: int64(end), Columns: columns,
		Format: files.Format{Sequence: &files.TextFormat{Null: `\N`}},
	}
	for c := range columns {
		request.Wanted = append(request.Wanted, c)
	}
	notices, err = Scan(context.Background(), bytes.NewReader(data), Identify(data), request, func(batch *vector.Batch) error {
		if len(rows) > 1e5 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "/t/file has too many rows for a test")
		}
		for i := range batch.Len {
			var row []types.Value
			for _, v := range batch.Columns {
				row = append(row, v.Value(i))
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, notices, err
}

func samples(t testing.TB, patterns ...string) map[string][]byte {
	found := map[string][]byte{}
	for _, pattern := range patterns {
		names, _ := filepath.Glob("testdata/" + pattern)
		for _, name := range names {
			data, err := os.ReadFile(name)
			if found[name] = data; err != nil {
				t.Fatal(err)
			}
		}
		if names == nil {
			t.Fatal("no files match ", pattern)
		}
	}
	return found
}

func TestOtherProgramsFiles(t *testing.T) {
	for name, data := range samples(t, "*.orc", "*.avro") {
		var rows [][]types.Value
		for part := range 5 {
			some, notices, err := scan(data, part*len(data)/5, (part+1)*len(data)/5, tableColumns)
			if rows = append(rows, some...); err != nil || notices != nil {
				t.Fatalf("%s: %v %v", name, err, notices)
			}
		}
		if len(rows) < 40 || len(rows) != 2500 && !strings.Contains(name, "small") {
			t.Errorf("%s has %d rows", name, len(rows))
		}
		for i, row := range rows {
			for c, want := range expectedRow(int64(i)) {
				if show := (convert.Style{}).Format; row[c].Compare(want) != 0 {
					t.Fatalf("%s, row %d: got %s, want %s", name, i, show(tableColumns[c].Type, row[c]), show(tableColumns[c].Type, want))
				}
			}
		}
	}
}

func TestSequenceFiles(t *testing.T) {
	for name, data := range samples(t, "*.seq") {
		rows, _, err := scan(data, 0, 1, []files.Column{{Type: types.Int}, {Type: types.String}})
		if err != nil || len(rows) != 200 || rows[199][0].Int != 199 || rows[7][1].Bytes != "né 7" {
			t.Errorf("%s: %d rows, %v", name, len(rows), err)
		}
	}
}

func TestValuesThatDoNotFitAreNullWithANotice(t *testing.T) {
	for name, data := range samples(t, "small_plain.*") {
		rows, notices, err := scan(data, 0, len(data), []files.Column{{Name: "spiky", Type: types.Int}})
		if err != nil || !rows[0][0].Null || rows[1][0].Int != -13 || len(notices) != 1 || !strings.Contains(notices[0], "has 1 value") {
			t.Errorf("%s: %v, %v", name, notices, err)
		}
	}
}

// readDamaged may fail, but only with a classified error that names the file.
func readDamaged(t *testing.T, data []byte) error {
	columns, err := Columns(bytes.NewReader(data), files.Ref{Path: "/t/file", Size: int64(len(data))})
	if Identify(data) == Sequence {
		columns, err = tableColumns, nil
	}
	if err == nil {
		_, _, err = scan(data, 0, len(data), columns)
	}
	if err != nil && (sqlerr.HasCode(err, sqlerr.InternalError) || !strings.Contains(err.Error(), "/t/file")) {
		t.Fatalf("unclear error: %v", err)
	}
	return err
}

func TestDamagedFiles(t *testing.T) {
	source := sample.New(1)
	for name, sound := range samples(t, "small_plain.*", "small_snappy.*", "block*.seq", "plain.seq") {
		if readDamaged(t, sound) != nil || readDamaged(t, sound[:len(sound)-3]) == nil {
			t.Fatalf("%s failed, or did not without its end", name)
		}
		for range 200 {
			damaged := slices.Clone(sound)
			damaged[source.IntN(len(damaged))] ^= byte(1 + source.IntN(255))
			_ = readDamaged(t, damaged)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, data := range samples(f, "small_plain.*", "*.seq") {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { _ = readDamaged(t, data) })
}
