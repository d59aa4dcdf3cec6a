package sniff

import (
	"context"
	"strings"
	"testing"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/format/text"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

type memoryFile struct{ *strings.Reader }

func (memoryFile) Close() error { return nil }

// read shows the columns and then the rows.
func read(content string, options Options) (string, error) {
	ref, file := files.Ref{Path: "/t/file", Size: int64(len(content))}, memoryFile{strings.NewReader(content)}
	result, err := Files([]files.Ref{ref}, func(files.Ref) (files.Reader, error) { return file, nil }, options)
	if err != nil {
		return "", err
	}
	var shown []string
	var wanted []int
	for c, column := range result.Columns {
		shown, wanted = append(shown, column.Name+":"+column.Type.String()), append(wanted, c)
	}
	_, err = text.Scan(context.Background(), file, ref, 0, ref.Size, result.Formats[0], result.Columns, wanted, func(batch *vector.Batch) error {
		for i := range batch.Len {
			shown = append(shown, "/")
			for _, v := range batch.Columns {
				shown = append(shown, convert.Style{}.Format(v.Type, v.Value(i)))
			}
		}
		return nil
	})
	return strings.Join(shown, " "), err
}

func TestWaysOfSavingOneTable(t *testing.T) {
	const want = "name:string sum:decimal(18,2) at:timestamp / a, b -1234.50 2024-01-31 15:04:00 / é NULL 2024-02-01 00:00:00"
	for name, content := range map[string]string{
		"clean":         "name,sum,at\n\"a, b\",-1234.50,2024-01-31 15:04:00\né,,2024-02-01\n",
		"Windows":       "\ufeffsep=;\r\nName;Sum;At\r\na, b;-1.234,50;31.01.2024 15:04\r\n\r\né;;01.02.2024\r\n;;\r\n",
		"old Mac":       "name\tsum\tat\ra, b\t(1,234.50)\t1/31/2024 3:04 PM\ré\tn/a\t2/1/2024 12:00 AM",
		"spaced":        "name, sum, at\n\"a, b\", 1234.50-, 31 Jan 2024 15:04\né , , \"Feb 1, 2024\"\n",
		"titled":        "Report\nMade by,me\n\n\"name\",\"sum\",\"at\"\n\"a, b\",\"−1234.50\",\"2024/01/31 15:04\"\n\"é\",\"\",\"2024/02/01\"\n",
		"grouped":       "Who|What|\nname|sum|at|\na, b|-1 234,50|2024-01-31T15:04:00|\né||2024-02-01T00:00:00|\n",
		"JSON":          `{"name":"a, b","sum":-1234.50,"at":"2024-01-31 15:04:00"}` + "\n" + `{"at":"2024-02-01","NAME":"\u00e9"}`,
		"indented JSON": "[{\n\"name\": \"a, b\", \"sum\": -1234.50, \"at\": \"31/01/2024 15:04\"\n}, {\"name\": \"é\", \"at\": \"01/02/2024\"}]",
	} {
		if got, err := read(content, Options{JSON: strings.Contains(name, "JSON")}); err != nil || got != want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestGuesses(t *testing.T) {
	for content, want := range map[string]string{
		"1,2\n3,4":                           "column1:bigint column2:bigint / 1 2 / 3 4",
		"1,,\n2,x,y":                         "column1:bigint column2:string column3:string / 1 NULL NULL / 2 x y",
		"a,a,\n1,2,3":                        "a:bigint a_2:bigint column3:bigint / 1 2 3",
		"phone,code,x\n+441234567,12E5,1e-3": "phone:string code:string x:decimal(18,3) / +441234567 12E5 0.001",
		"a,b\n1234567890123456.78,7\n1.5E+3,2.5e1":                 "a:decimal(38,2) b:bigint / 1234567890123456.78 7 / 1500.00 25",
		"a,b\n0.12345678901234567891,0.30000000000000004\nNaN,1.5": "a:string b:double / 0.12345678901234567891 0.30000000000000004 / NaN 1.5",
		"a;b;c;d\n-$1,234.50;1,5 €;$1;12.0\n($2);€3;€1;":           "a:decimal(18,2) b:decimal(18,1) c:string d:bigint / -1234.50 1.5 $1 12 / -2.00 3.0 €1 NULL",
		"x\n6.02e23\n1e-3":                     "x:double / 6.02e+23 / 0.001",
		"salary,per_day\n45292,45292":          "salary:bigint per_day:bigint / 45292 45292",
		"ok,mixed\nTRUE,1\nfalse,2\ntrue,many": "ok:boolean mixed:string / t 1 / f 2 / t many",
		"note\n a \n\"\"\nNULL":                "note:string /  a  /  / NULL",
	} {
		if got, err := read(content, Options{}); err != nil || got != want {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	for content, remedy := range map[string]string{
		"a;b\n1.234;x":                  "decimal =>",
		"day\n01/02/2024":               "date_order =>",
		"a,b\n,kg\nx,1\ny,2\nz,3":       "skip_after_header =>",
		"Order Date\n45292":             "serial_dates =>",
		"a\n\xe9":                       "encoding =>",
		"a,b\n1,2\n3\n4,5":              "line 3",
		"a,b\n1,\"2\n3,4":               "never closed",
		"PK\x03\x04":                    "save it as CSV",
		"a,b\nx,1\ny,2\nGrand total:,3": "footer =>",
	} {
		if _, err := read(content, Options{}); err == nil || !strings.Contains(err.Error()+sqlerr.From(err).Hint, remedy) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

// In Excel 45292 is 1 January 2024, or 2 January 2028 under the system of 1904.
func TestSpreadsheetsDates(t *testing.T) {
	const content = "day,at,n\n45292,45292.573958,45292\n2024-02-29,45351.0000057870,7"
	like := []types.Field{{Name: "day", Type: types.Date}, {Name: "at", Type: types.Timestamp}, {Name: "n", Type: types.BigInt}}
	const from1900 = "/ 2024-01-01 2024-01-01 13:46:30 45292 / 2024-02-29 2024-02-29 00:00:00.5 7"
	for _, test := range []struct {
		options Options
		want    string
	}{
		{Options{SerialDates: new(1900)}, "day:date at:timestamp n:bigint " + from1900},
		{Options{Like: like}, from1900},
		{Options{Like: like, SerialDates: new(1904)}, "/ 2028-01-02 2028-01-02 13:46:30"},
		{Options{SerialDates: new(0)}, "day:string at:decimal(18,10)"},
	} {
		if got, err := read(content, test.options); err != nil || !strings.Contains(got, test.want) {
			t.Errorf("got %q, %v; want %q", got, err, test.want)
		}
	}
	// A count of days from 1970 looks like this too.
	if _, err := read("day\n19723", Options{Like: like[:1]}); err == nil || !strings.Contains(err.Error(), "ambiguous") {
		t.Errorf("got %v", err)
	}
}

func TestAGuessedFloatLosesNoDigits(t *testing.T) {
	content := "n\n" + strings.Repeat("1.5e-20\n", sampleBytes/7) + "9007199254740993\n" + strings.Repeat("1.5e-20\n", sampleBytes/100)
	if _, err := read(content, Options{}); err == nil || !strings.Contains(sqlerr.From(err).Hint, "sample => 'all'") {
		t.Errorf("got %v", err)
	}
}

func FuzzFiles(f *testing.F) {
	f.Add("Title\n\na;b;c\n\"x\"\"\";1.234,5;31.01.2024 1:02 PM\n;(1);\n", false)
	f.Add(`[{"a":[1,{"b":"\u00e9"}],"c":NaN},{"a":null,"d":{"e":"2024-01-01"}}]`, true)
	f.Fuzz(func(t *testing.T, content string, isJSON bool) {
		for _, rejects := range []files.Rejects{files.RejectsFail, files.RejectsSkip, files.RejectsOnly} {
			if _, err := read(content, Options{JSON: isJSON, Rejects: rejects}); sqlerr.HasCode(err, sqlerr.InternalError) {
				t.Error(err)
			}
		}
	})
}
