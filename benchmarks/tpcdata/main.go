// Command tpcdata writes TPC-H or TPC-DS tables as Parquet, with the queries and DuckDB's answers to them. It is a
// module of its own because it needs DuckDB 1.5, whose driver still ships the generators.
package main

// void register_generators(void *handle);
import "C"

import (
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	duckdb "github.com/duckdb/duckdb-go/v2"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("tpcdata: ")
	generators := map[string]string{"tpch": "dbgen", "tpcds": "dsdgen"}
	if len(os.Args) != 4 || generators[os.Args[1]] == "" {
		log.Fatal("usage: tpcdata tpch|tpcds SF DIR")
	}
	sf, err := strconv.ParseFloat(os.Args[2], 64)
	if err != nil || !(sf > 0 && sf <= 100000) {
		log.Fatalf("SF must be a number above 0 and at most 100000, not %q", os.Args[2])
	}
	if err := run(os.Args[1], generators[os.Args[1]], sf, os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(suite, generator string, sf float64, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for _, sub := range []string{"queries", "answers"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o777); err != nil {
			return err
		}
	}
	ready := filepath.Join(dir, "READY")
	if err := os.Remove(ready); err != nil && !os.IsNotExist(err) {
		return err
	}
	// A database file, not memory, so that large scale factors fit.
	scratch, err := os.MkdirTemp(dir, ".scratch-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	connector, err := duckdb.NewConnector(":memory:?autoinstall_known_extensions=false&autoload_known_extensions=false&memory_limit=4GB", nil)
	if err != nil {
		return err
	}
	// The driver keeps its database handle in an unexported field.
	C.register_generators(reflect.ValueOf(connector).Elem().FieldByName("db").Field(0).UnsafePointer())
	db := sql.OpenDB(connector)
	defer db.Close()

	exec := func(format string, args ...any) error {
		_, err := db.Exec(fmt.Sprintf(format, args...))
		return err
	}
	if err := exec("SET temp_directory = %s; ATTACH %s AS gen; CALL %s(sf = %v, catalog = 'gen')",
		quote(scratch, "spill"), quote(scratch, "gen.duckdb"), generator, sf); err != nil {
		return err
	}
	tables, err := column(db, "SELECT table_name FROM duckdb_tables() WHERE database_name = 'gen' ORDER BY 1")
	if err != nil {
		return err
	}
	for _, t := range tables {
		// The answers are computed from the Parquet files, through these views.
		if err := exec("COPY gen.%[1]s TO %[2]s (FORMAT parquet, COMPRESSION snappy); CREATE VIEW %[1]s AS FROM read_parquet(%[2]s, hive_partitioning = false)",
			t, quote(dir, t+".parquet")); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
	}
	if err := exec("DETACH gen"); err != nil {
		return err
	}
	queries, err := column(db, "SELECT query FROM "+suite+"_queries() ORDER BY query_nr")
	if err != nil {
		return err
	}
	for i, q := range queries {
		name := fmt.Sprintf("q%02d", i+1)
		q = strings.TrimRight(strings.TrimSpace(q), "; \n")
		if suite == "tpch" && name == "q11" {
			// The specification scales this fraction; unscaled, the answer is empty at SF 10.
			q = strings.Replace(q, "0.0001000000", fmt.Sprintf("%.10f", 0.0001/sf), 1)
		}
		if err := os.WriteFile(filepath.Join(dir, "queries", name+".sql"), []byte(q+";\n"), 0o666); err != nil {
			return err
		}
		if err := exec("COPY (%s\n) TO %s (FORMAT csv, HEADER, NULLSTR '\\N')", q, quote(dir, "answers", name+".csv")); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Printf("%s: %d tables, %d queries\n", dir, len(tables), len(queries))
	return os.WriteFile(ready, nil, 0o666)
}

// quote joins path elements into an SQL string literal.
func quote(elem ...string) string {
	return "'" + strings.ReplaceAll(filepath.Join(elem...), "'", "''") + "'"
}

// column returns the values of a query that has one text column.
func column(db *sql.DB, query string) ([]string, error) {
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var values []string
	for rows.Next() {
		var v string
		if err := rows.Scan(&v); err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, rows.Err()
}
