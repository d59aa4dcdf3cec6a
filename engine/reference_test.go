package engine

import (
	"cmp"
	commandline "flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"skep/exec/aggregate"
	"skep/exec/function"
	"skep/exec/window"
	"skep/internal/auth"
	"skep/sql/dialect"
)

var updateReference = commandline.Bool("update-reference", false, "rewrite docs/functions.md")

const referencePath = "../docs/functions.md"

const referenceIntroduction = `# Functions and operators

This page is made from the functions' declarations, and every example on it runs as a test. To make it again:
~go test ./engine -run Reference -update-reference~. In SQL, ~SHOW FUNCTIONS~ and ~DESCRIBE FUNCTION name~ give the same text.

- A function works in both dialects unless it is marked *hive* or *postgres*. Examples are in ~hive~ unless marked *postgres*.
- A function is NULL when an argument is, unless its entry says otherwise.
- Outside its domain, as in ~1 / 0~ or ~ln(0)~, a function is NULL in ~hive~ and an error in ~postgres~. Overflow is always an error.
- Regular expressions run in linear time, except those with look-around or back-references, which get two seconds a value.
  Possessive quantifiers and the intersection of classes are refused.
- ~CASE~, ~if~, ~coalesce~, ~nvl~ and ~nullif~ evaluate only the branch that they need. For ~CAST~, see [types.md](types.md).
`

// referenceEntry is a row of the reference. Query gives Result, with "; " between rows and ", " between columns.
type referenceEntry struct {
	function.Entry
	query string
}

func referenceEntries() (entries []referenceEntry) {
	for _, entry := range function.List() {
		entries = append(entries, referenceEntry{entry, "SELECT " + entry.Example})
	}
	for _, f := range aggregate.All() {
		entry := function.Entry{
			Manual: function.Manual{Usage: f.Usage, Summary: f.Summary, Example: f.Example, Result: f.Result}, Names: f.Names, Family: "Aggregates",
		}
		for _, d := range []*dialect.Features{dialect.Hive, dialect.Postgres} {
			if f.When != nil && !f.When(d.Other()) {
				entry.Dialect = d
			}
		}
		entries = append(entries, referenceEntry{entry, f.Example})
	}
	for _, f := range window.All {
		manual := function.Manual{Usage: f.Usage, Summary: f.Summary}
		entries = append(entries, referenceEntry{Entry: function.Entry{Manual: manual, Names: []string{f.Name}, Family: "Window functions"}})
	}
	return entries
}

func TestReferenceExamples(t *testing.T) {
	session := connect(t, newEngine(t), auth.Administrator, nil)
	for _, entry := range referenceEntries() {
		if entry.query == "" {
			continue
		}
		lines, err := session.try("SET dialect = " + cmp.Or(entry.Dialect, dialect.Hive).Name)
		if err == nil {
			lines, err = session.try(entry.query)
		}
		if got := strings.ReplaceAll(strings.Join(lines, "; "), "\t", ", "); err != nil || got != entry.Result {
			t.Errorf("%s: got %s, %v; want %s", entry.query, got, err, entry.Result)
		}
	}
}

func code(text string) string { return "`" + text + "`" }

func (e referenceEntry) row() string {
	usage, summary, example := code(e.Usage), e.Summary, ""
	if e.Dialect != nil {
		usage += " *" + e.Dialect.Name + "*"
	}
	aliases := slices.DeleteFunc(slices.Clone(e.Names[1:]), func(name string) bool {
		return strings.Contains(e.Usage+" "+e.Summary, name+"(") || name[0] < 'a' || name[0] > 'z'
	})
	if len(aliases) > 0 {
		summary += " Also named " + code(strings.Join(aliases, "`, `")) + "."
	}
	if e.Example != "" {
		example = code(e.Example) + " → " + code(e.Result)
	}
	escape := strings.NewReplacer("|", `\|`).Replace
	return fmt.Sprintf("| %s | %s | %s |\n", escape(usage), escape(strings.ReplaceAll(summary, "*", `\*`)), escape(example))
}

func TestReferenceIsCurrent(t *testing.T) {
	page, family := strings.ReplaceAll(referenceIntroduction, "~", "`"), ""
	for _, entry := range referenceEntries() {
		if entry.Family != family {
			family = entry.Family
			page += "\n## " + family + "\n\n| Usage | Meaning | Example |\n|---|---|---|\n"
		}
		page += entry.row()
	}
	if *updateReference {
		if err := os.WriteFile(referencePath, []byte(page), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if string(must(os.ReadFile(referencePath))) != page {
		t.Error("docs/functions.md is out of date: run go test ./engine -run Reference -update-reference")
	}
}
