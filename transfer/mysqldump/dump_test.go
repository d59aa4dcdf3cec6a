package mysqldump

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestNamesWhatItSkips(t *testing.T) {
	file, err := os.Open("testdata/shop.sql")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	dump, err := Read(t.Context(), file, t.TempDir())
	slices.Sort(dump.Skipped)
	if err != nil || len(dump.Tables) != 2 || dump.Tables[0].Rows != 2 || dump.Tables[1].Rows != 0 ||
		!slices.Equal(dump.Skipped, []string{"procedure clean", "trigger stamp", "view cheap"}) {
		t.Errorf("got %+v, %v", dump, err)
	}
}

func TestRefusals(t *testing.T) {
	const create = "# a note; 'open\nCREATE TABLE t (\n  a INT, -- another;\n  b TEXT);\n"
	for script, want := range map[string]string{
		create + "INSERT INTO t VALUES (1, 'a":              "cut short",
		create + "INSERT INTO t VALUES (1, ''), ('x', '');": "line 5: row 2, column a",
		create + "INSERT INTO t VALUES (1);":                "1 values for 2 columns",
		create + "INSERT INTO t VALUES (1 + 1, '');":        "not a literal",
		create + "INSERT INTO t (c) VALUES (1);":            "not a plain INSERT",
		create + "UPDATE t SET a = 2;":                      "not one that a dump has",
		create + "ALTER TABLE t DROP COLUMN a;":             "not one that a dump has",
		"INSERT INTO t VALUES (1);":                         "does not create it",
		"CREATE TABLE t (;":                                 "cannot parse",
	} {
		if _, err := Read(t.Context(), strings.NewReader(script), t.TempDir()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", script, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("DELIMITER //\n/* c */ CREATE TABLE t (a BIT(3), b DECIMAL(5,2), c DATE)// INSERT INTO t VALUES (b'1', -1.5, '0000-00-00')//")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, script string) {
		if _, err := Read(t.Context(), strings.NewReader(script), folder); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("no line is named in: %v", err)
		}
	})
}
