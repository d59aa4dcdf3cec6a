package text

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/internal/sample"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var (
	commas = files.TextFormat{Separators: []byte(",|:"), Null: `\N`}
	quoted = files.TextFormat{CSV: true, Separators: []byte(","), Quote: '"', Escape: '\\'}
)

func columnsOf(columnTypes ...types.Type) (columns []files.Column, all []int) {
	for c, t := range columnTypes {
		columns, all = append(columns, files.Column{Name: fmt.Sprint("c", c), Type: t}), append(all, c)
	}
	return columns, all
}

type scanned struct {
	rows    [][]types.Value
	notices []string
	err     error
}

func scanRange(name, content string, start, end int, format files.TextFormat, columnTypes ...types.Type) (s scanned) {
	columns, all := columnsOf(columnTypes...)
	ref := files.Ref{Path: name, Size: int64(len(content))}
	s.notices, s.err = Scan(context.Background(), strings.NewReader(content), ref, int64(start), int64(end), format, columns, all,
		func(batch *vector.Batch) error {
			for i := range batch.Len {
				var row []types.Value
				for _, v := range batch.Columns {
					row = append(row, v.Value(i))
				}
				s.rows = append(s.rows, row)
			}
			return nil
		})
	return s
}

func scan(content string, format files.TextFormat, columnTypes ...types.Type) scanned {
	return scanRange("f.txt", content, 0, len(content), format, columnTypes...)
}

func (s scanned) show(columnTypes ...types.Type) string {
	var rows []string
	for _, row := range s.rows {
		var cells []string
		for c, value := range row {
			cells = append(cells, convert.Style{Hive: true}.Format(columnTypes[c], value))
		}
		rows = append(rows, strings.Join(cells, "~"))
	}
	return strings.Join(rows, " / ")
}

func with(format files.TextFormat, change func(*files.TextFormat)) files.TextFormat {
	change(&format)
	return format
}

func TestReading(t *testing.T) {
	text, number := types.String, types.Int
	pair := types.Struct(types.Field{Name: "a", Type: number}, types.Field{Name: "b", Type: text})
	for name, c := range map[string]struct {
		content string
		format  files.TextFormat
		columns []types.Type
		want    string
	}{
		"missing and extra fields": {"a\nb,1,2\n\n", commas, []types.Type{text, number}, "a~NULL / b~1 / ~NULL"},
		"markers":                  {`\N,\N` + "\nNULL,", commas, []types.Type{text, number}, "NULL~NULL / NULL~NULL"},
		"quotes mean nothing":      {`"a,b"`, commas, []types.Type{text, text}, `"a~b"`},
		"numbers":                  {" 1\n3000000000\n1.9\n-4", commas, []types.Type{number}, "NULL / NULL / 1 / -4"},
		"booleans":                 {"TRUE\nt\n1\nfalse", commas, []types.Type{types.Boolean}, "true / NULL / NULL / false"},
		"mark and CRLF":            {"\xef\xbb\xbf1\r\n2\r\n", commas, []types.Type{number}, "1 / 2"},
		"nested": {"1|x|3,a:1|b|a:2,7\n,,", commas, []types.Type{types.Array(number), types.Map(text, number), pair},
			`[1,null,3]~{"a":1,"b":null}~{"a":7,"b":null} / []~{}~{"a":null,"b":null}`},
		"escapes":  {`a\,b\nc,\\`, with(commas, func(f *files.TextFormat) { f.Escape = '\\' }), []types.Type{text, text}, "a,b\nc~\\"},
		"rest":     {"a,b,c", with(commas, func(f *files.TextFormat) { f.LastTakesRest = true }), []types.Type{text, text}, "a~b,c"},
		"encoding": {"caf\xe9\n\n", with(commas, func(f *files.TextFormat) { f.Encoding = "ISO-8859-1" }), []types.Type{text}, "café / "},
		"timestamp patterns": {"02/01/1970\n1500\n1970-01-03\nx",
			with(commas, func(f *files.TextFormat) { f.TimestampPatterns = []string{"dd/MM/yyyy", "millis"} }), []types.Type{types.Timestamp},
			"1970-01-02 00:00:00 / 1970-01-01 00:00:01.5 / 1970-01-03 00:00:00 / NULL"},
		"header and footer": {"h\n1\n2\nf\nf\n", with(commas, func(f *files.TextFormat) { f.HeaderLines, f.FooterLines = 1, 2 }),
			[]types.Type{number}, "1 / 2"},
		"csv": {"\"a,\"\"b\"\"\r\nc\",12\" x\r\n\\N,\"\\\"\"\n,", quoted, []types.Type{text, text}, "a,\"b\"\r\nc~12\" x / N~\" / ~"},
	} {
		if got := scan(c.content, c.format, c.columns...); got.err != nil || got.show(c.columns...) != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got.show(c.columns...), got.err, c.want)
		}
	}
}

func TestEverySplitPointGivesTheSameRows(t *testing.T) {
	const content = "\xef\xbb\xbfhead\nline\n1\n\n333\r\nx\n55"
	for _, headers := range []int{0, 2} {
		format := with(commas, func(f *files.TextFormat) { f.HeaderLines = headers })
		want := scan(content, format, types.String).show(types.String)
		for at := 1; at < len(content); at++ {
			first := scanRange("f", content, 0, at, format, types.String)
			first.rows = append(first.rows, scanRange("f", content, at, len(content), format, types.String).rows...)
			if got := first.show(types.String); got != want {
				t.Errorf("split at %d: got %q, want %q", at, got, want)
			}
		}
	}
}

func TestNoticeNamesCountFileAndLine(t *testing.T) {
	const content = "1\n2\n\nx\n5\ny\n"
	want := []string{`column c0 has 2 bad value(s), read as NULL; the first is on line 4 of f: "x" is not a valid int`}
	for _, start := range []int{0, 1, 2, 5} {
		if got := scanRange("f", content, start, len(content), commas, types.Int).notices; !slices.Equal(got, want) {
			t.Errorf("from %d: got %q", start, got)
		}
	}
}

func TestBadFiles(t *testing.T) {
	var zipped bytes.Buffer
	compressor := gzip.NewWriter(&zipped)
	fmt.Fprint(compressor, "1\n2\n")
	compressor.Close()
	if got := scanRange("f.gz", zipped.String(), 0, zipped.Len(), commas, types.Int); got.show(types.Int) != "1 / 2" {
		t.Errorf("got %+v", got)
	}
	for code, got := range map[sqlerr.Code]scanned{
		sqlerr.DataCorrupted:        scanRange("f.txt.gz", zipped.String()[:zipped.Len()-5], 0, 1, commas, types.Int),
		sqlerr.BadFileFormat:        scan("a\n\"b\nc", quoted, types.String),
		sqlerr.ProgramLimitExceeded: scan(strings.Repeat("a", 2*MaxRecordBytes+1), commas, types.String),
	} {
		if !sqlerr.HasCode(got.err, code) || !strings.Contains(got.err.Error(), "f.txt") {
			t.Errorf("want %s, got %v", code, got.err)
		}
	}
}

func write(format files.TextFormat, vectors ...*vector.Vector) (string, error) {
	batch := &vector.Batch{Len: vectors[0].Len, Columns: vectors}
	columns, _ := columnsOf(batch.Types()...)
	var file strings.Builder
	w := NewWriter(&file, columns, files.Format{Text: &format})
	if err := w.Write(batch); err != nil {
		return "", err
	}
	_, err := w.Close()
	return file.String(), err
}

func TestRoundTrip(t *testing.T) {
	source := sample.New(1)
	source.NullShare = 0.1
	all := append(slices.Clone(sample.FlatTypes[:len(sample.FlatTypes)-1]), types.Map(types.Int, types.String))
	var vectors []*vector.Vector
	for _, typ := range all {
		vectors = append(vectors, vector.Of(typ, source.Values(typ, 3000, 3000)...))
	}
	format := files.TextFormat{Separators: []byte(","), Escape: '\\', Null: `\N`, HeaderLines: 2, FooterLines: 1}
	content, err := write(format, vectors...)
	got := scan(content, format, all...)
	if err != nil || got.err != nil || len(got.rows) != 3000 || got.notices != nil {
		t.Fatalf("%d rows: %v, %v, %v", len(got.rows), err, got.err, got.notices)
	}
	for i, row := range got.rows {
		for c, value := range row {
			if want := vectors[c].Value(i); value.Compare(want) != 0 {
				t.Fatalf("%s: got %+v, want %+v", all[c], value, want)
			}
		}
	}
}

func TestCSVAgreesWithTheStandardLibrary(t *testing.T) {
	source, format := sample.New(2), with(quoted, func(f *files.TextFormat) { f.Escape = 0 })
	var records [][]string
	for range 20000 {
		records = append(records, []string{source.Text(12), source.Text(12)})
	}
	var theirs strings.Builder
	if err := csv.NewWriter(&theirs).WriteAll(records); err != nil {
		t.Fatal(err)
	}
	left, right := vector.New(types.String), vector.New(types.String)
	for _, record := range records {
		left.AppendValue(types.Value{Bytes: record[0]})
		right.AppendValue(types.Value{Bytes: record[1]})
	}
	ours, _ := write(quoted, left, right)
	for _, got := range []scanned{scan(theirs.String(), format, types.String, types.String), scan(ours, quoted, types.String, types.String)} {
		if !slices.EqualFunc(got.rows, records, func(row []types.Value, want []string) bool {
			return row[0].Bytes == want[0] && row[1].Bytes == want[1]
		}) {
			t.Errorf("the rows differ: %v", got.err)
		}
	}
}

func TestValueThatWouldSplitIsRefused(t *testing.T) {
	for _, text := range []string{"a,b", "a\nb", `\N`} {
		if _, err := write(commas, vector.Of(types.String, types.Value{Bytes: text})); !sqlerr.HasCode(err, sqlerr.DataException) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add("1|2,a:1|2\x043,1.5|1:a\n\"x\"\"\",\\N", true)
	f.Add("a\\,b,\r\n", false)
	f.Fuzz(func(t *testing.T, content string, isCSV bool) {
		format := with(commas, func(f *files.TextFormat) { f.CSV, f.Quote, f.Escape = isCSV, '"', '\\' })
		for _, columns := range [][]types.Type{sample.NestedTypes, sample.FlatTypes[7:]} {
			if got := scan(content, format, columns...); sqlerr.HasCode(got.err, sqlerr.InternalError) {
				t.Error(got.err)
			}
		}
	})
}

func TestCheckedCSVIsSplitRightlyOrNotAtAll(t *testing.T) {
	const content = "a\n\"b\n\"\"c\"\"\nd\"\ne\n"
	format := files.TextFormat{CSV: true, Quote: '"', Separators: []byte(","), Checked: &files.Checked{
		Width: 1, Fields: []files.CheckedField{{Name: "c0", Type: types.String}},
	}}
	refused := 0
	for at := 1; at < len(content); at++ {
		first := scanRange("f", content, 0, at, format, types.String)
		if first.err != nil {
			refused++
			continue
		}
		first.rows = append(first.rows, scanRange("f", content, at, len(content), format, types.String).rows...)
		if got := first.show(types.String); got != "a / b\n\"c\"\nd / e" {
			t.Errorf("split at %d: got %q", at, got)
		}
	}
	if refused == 0 || refused > len("\"b\n\"\"c\"\"\n") {
		t.Errorf("%d places were refused", refused)
	}
}
