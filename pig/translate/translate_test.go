package translate

import (
	"errors"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"skep/pig/latin"
	"skep/sql/ast"
	"skep/sql/types"
)

const prelude = `A = LOAD 'a' AS (k:int, name:chararray, x:double); B = LOAD 'b' AS (k:int, word:chararray); T = LOAD 't' AS (line);`

func translated(script string) ([]Step, error) {
	script, err := latin.Parameters{"END": "x"}.Substitute(prelude + "\n" + script)
	if err != nil {
		return nil, err
	}
	statements, err := latin.Parse(script)
	if err != nil {
		return nil, err
	}
	return Script(statements, func(*ast.Query) ([]types.Field, error) { return nil, errors.New("no such table") })
}

func TestScriptsThatWouldGrowWithoutEndAreRefused(t *testing.T) {
	for _, script := range []string{
		"X = FOREACH A { v = k;" + strings.Repeat("v = v + v;", 60) + "GENERATE v; }",
		"X = FILTER A BY " + strings.Repeat("(", 5000),
		"X = FOREACH A GENERATE " + strings.Repeat("CASE ", 50) + "k" + strings.Repeat(" WHEN 1 THEN 1 WHEN 2 THEN 2 END", 50) + ";",
		"%declare V x\n" + strings.Repeat("%declare V $V$V\n", 60),
	} {
		if _, err := translated(script); err == nil {
			t.Errorf("%.60s was accepted", script)
		}
	}
}

func FuzzScript(f *testing.F) {
	cases, err := os.ReadFile("../../cmd/skep/testdata/pig.txt")
	if err != nil {
		f.Fatal(err)
	}
	for c := range strings.SplitSeq(string(cases), "\n\n") {
		script, _, _ := strings.Cut(c, "\n--\n")
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if _, err := translated(script); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("the error has no line: %v", err)
		}
	})
}

// A script with some of its words swapped is translated or refused, and nothing panics.
func TestScrambledScripts(t *testing.T) {
	cases, err := os.ReadFile("../../cmd/skep/testdata/pig.txt")
	if err != nil {
		t.Fatal(err)
	}
	token, random := regexp.MustCompile(`'[^']*'|[\w$:]+|\S`), rand.New(rand.NewPCG(7, 8))
	for c := range strings.SplitSeq(string(cases), "\n\n") {
		script, _, _ := strings.Cut(c, "\n--\n")
		for range 100 {
			words := token.FindAllString(strings.ReplaceAll(script, "==", "eq"), -1)
			for range 1 + random.IntN(2) {
				words[random.IntN(len(words))] = words[random.IntN(len(words))]
			}
			if _, err := translated(strings.Join(words, " ")); err != nil && !strings.HasPrefix(err.Error(), "line ") {
				t.Errorf("the error has no line: %v", err)
			}
		}
	}
}
