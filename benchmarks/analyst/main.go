// Command analyst times the HiveQL queries of a sqllogictest script on Skep, and on DuckDB over the same Parquet files.
// A query that DuckDB cannot be made to answer alike is named, and left out.
package main

import (
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"skep/benchmarks/internal/rig"
)

// hiveMacros gives DuckDB those of Hive's functions that it lacks.
//
//go:embed hive.sql
var hiveMacros string

// respellings turn HiveQL's syntax, and the names that mean something else to DuckDB, into DuckDB's.
var respellings = [][2]string{
	{`\b(date_sub|date_add|datediff|trunc|date_format|split|dayofweek|month|year|weekofyear|quarter|last_day|hour|percentile|size)\(`, "hive_$1("},
	{`(\w+) (?:RLIKE|REGEXP) ('[^']*')`, "regexp_matches($1, $2)"},
	{`LATERAL VIEW explode\((.*)\) (\w+) AS (\w+)`, ", unnest($1) $2($3)"},
	{`GROUP BY (.+) WITH (ROLLUP|CUBE)`, "GROUP BY $2 ($1)"},
	{`LATERAL VIEW posexplode\((.*)\) (\w+) AS (\w+), (\w+)`, ", (SELECT n - 1, v FROM unnest($1) WITH ORDINALITY u(v, n)) $2($3, $4)"},
	{`<=>`, "IS NOT DISTINCT FROM"},
	{`CAST\(regexp_`, "TRY_CAST(regexp_"},
	{`LEFT SEMI JOIN`, "SEMI JOIN"},
}

type record struct {
	isQuery bool
	sql     string
}

func main() {
	log.SetFlags(0)
	script := flag.String("script", "", "the script; ${DATA} in it is the folder data beside it")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	flag.Parse()
	path, err := filepath.Abs(*script)
	if err == nil {
		err = rig.WithServer(*binary, func(server *rig.Skep, dir string) error { return run(server, dir, path) })
	}
	if err != nil {
		log.Fatal(err)
	}
}

var comment = regexp.MustCompile(`(?m)^#.*\n`)

func read(path string) (records []record, _ error) {
	text, err := os.ReadFile(path)
	for block := range strings.SplitSeq(comment.ReplaceAllString(string(text), ""), "\n\n") {
		head, body, _ := strings.Cut(strings.TrimSpace(block), "\n")
		sql, _, _ := strings.Cut(strings.ReplaceAll(body, "${DATA}", filepath.Dir(path)+"/data"), "\n----")
		if name, includes := strings.CutPrefix(head, "include "); includes {
			included, includeErr := read(filepath.Join(filepath.Dir(path), name))
			records, err = append(records, included...), errors.Join(err, includeErr)
		} else if sql != "" {
			records = append(records, record{strings.HasPrefix(head, "query"), sql})
		}
	}
	return records, err
}

func forDuckDB(sql string) string {
	for _, respelling := range respellings {
		sql = regexp.MustCompile(respelling[0]).ReplaceAllString(sql, respelling[1])
	}
	return sql
}

var createsTable = regexp.MustCompile(`^(?:CREATE|INSERT OVERWRITE) TABLE (\w+)`)

// share gives DuckDB the view that a statement made, or copies of the files of the table that it wrote.
func share(server *rig.Skep, duckdb rig.Engine, dir, statement string) error {
	if strings.HasPrefix(statement, "CREATE VIEW") {
		return rig.Run(duckdb, forDuckDB(statement))
	}
	table := createsTable.FindStringSubmatch(statement)
	if table == nil || !strings.Contains(statement, "SELECT") {
		return nil
	}
	if err := server.Command("dfs", "-get", "/user/hive/warehouse/"+table[1], dir).Run(); err != nil {
		return err
	}
	return rig.Run(duckdb, fmt.Sprintf("CREATE VIEW %s AS FROM read_parquet('%s/%[1]s/**/*.parquet', hive_types_autocast = false)", table[1], dir))
}

func run(server *rig.Skep, dir, script string) error {
	records, readErr := read(script)
	skep, skepErr := server.Connect()
	duckdb, err := rig.OpenDuckDB("")
	if err := errors.Join(readErr, skepErr, err); err != nil {
		return err
	}
	err = rig.Run(duckdb, hiveMacros)
	var ratios []float64
	for i := 0; i < len(records) && err == nil; i++ {
		sql := records[i].sql
		if !records[i].isQuery {
			err = errors.Join(rig.Run(skep, sql), share(server, duckdb, dir, sql))
			continue
		}
		var want [][]string
		var ours float64
		ours, err = rig.MedianTime(skep, sql, 5, func(rows [][]string) error { want = rows; return nil })
		theirs, differs := rig.MedianTime(duckdb, forDuckDB(sql), 5, func(rows [][]string) error { return rig.SameRowsInAnyOrder(rows, want) })
		if fmt.Printf("%-50.48s%8.1f", strings.Join(strings.Fields(sql), " "), ours); differs != nil {
			fmt.Printf("  left out: %.150q\n", differs)
			continue
		}
		ratios = append(ratios, theirs/ours)
		fmt.Printf("%8.1f%7.2fx\n", theirs, theirs/ours)
	}
	if err == nil && ratios != nil {
		fmt.Printf("over %d queries, skep is %.2fx as fast, and %.2fx at worst\n", len(ratios), rig.GeometricMean(ratios), slices.Min(ratios))
	}
	return err
}
