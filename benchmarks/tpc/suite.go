package main

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

type suite struct {
	// tables maps each table's name to its Parquet file.
	tables  map[string]string
	queries []query
}

type query struct {
	name, sql string
	answer    [][]string
}

func baseName(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// loadSuite generates the data, unless the folder has it already.
func loadSuite(o options, wanted *regexp.Regexp) (*suite, error) {
	dir, err := filepath.Abs(o.data)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, "READY")); err != nil {
		generate := exec.Command("go", "run", "-C", "tpcdata", ".", o.suite, o.scale, dir)
		generate.Stdout, generate.Stderr = os.Stderr, os.Stderr
		if err := generate.Run(); err != nil {
			return nil, err
		}
	}
	s := &suite{tables: map[string]string{}}
	tables, _ := filepath.Glob(filepath.Join(dir, "*.parquet"))
	for _, path := range tables {
		s.tables[baseName(path)] = path
	}
	queries, _ := filepath.Glob(filepath.Join(dir, "queries", "*.sql"))
	for _, path := range queries {
		if !wanted.MatchString(baseName(path)) {
			continue
		}
		sql, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		answer, err := readAnswer(filepath.Join(dir, "answers", baseName(path)+".csv"))
		if err != nil {
			return nil, err
		}
		s.queries = append(s.queries, query{name: baseName(path), sql: string(sql), answer: answer})
	}
	return s, nil
}

func readAnswer(path string) ([][]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		return nil, err
	}
	return rows[1:], nil
}
