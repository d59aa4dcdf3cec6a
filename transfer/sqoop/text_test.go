package sqoop

import (
	"slices"
	"strings"
	"testing"
)

var testFormats = []textFormat{
	{Field: ',', Line: '\n', Enclose: '"'}, {Field: ',', Line: '\n', Enclose: '"', EncloseAll: true}, {Field: '\t', Line: '\n', Escape: '\\'},
	{Field: ',', Line: '\n', Escape: '\\', Enclose: '\''}, {Field: ',', Line: '\n', Escape: '"', Enclose: '"'}, {Field: 1, Line: 2}, {Field: ',', Line: '\n'},
}

// What is written is read back as it was, or is refused; and no text makes the reader fail but by an error.
func FuzzText(f *testing.F) {
	for _, text := range []string{"", "a,b", "\"", "a\n\"b\"\n", "\\", "'\\'\t", "\r", "a\r\n", "\ufeffa", "null"} {
		f.Add(text, "x")
		f.Add("x", text)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, format := range testFormats {
			_ = format.readRecords(strings.NewReader(first+second), 2, func(*record) error { return nil })
			line, err := format.appendField(nil, []byte(first), "first")
			if err == nil {
				line, err = format.appendField(append(line, format.Field), []byte(second), "second")
			}
			if err != nil {
				continue
			}
			var got []string
			err = format.readRecords(strings.NewReader(strings.Repeat(string(append(line, format.Line)), 2)), 2, func(r *record) error {
				got = append(got, string(r.fields[0]), string(r.fields[1]))
				if first == defaultNull && format.value(r, 0, true) == nil {
					t.Errorf("%+v reads the text null as NULL", format)
				}
				return nil
			})
			if !slices.Equal(got, []string{first, second, first, second}) || err != nil {
				t.Errorf("%+v wrote %q, and read %q, %v", format, line, got, err)
			}
		}
	})
}

func FuzzArguments(f *testing.F) {
	f.Add("import --connect jdbc:mysql://h/d?user=a --table t -m2 --fields-terminated-by \\001")
	f.Add("job --create j -- export -D a=b --connect=jdbc:hsqldb:file:x --escaped-by '\\\\'")
	f.Fuzz(func(t *testing.T, line string) {
		const password = "never-shown"
		if err := (Tool{}).Check(append(strings.Split(line, " "), "--password", password)); err != nil && !strings.Contains(line, password) && strings.Contains(err.Error(), password) {
			t.Error(err)
		}
	})
}
