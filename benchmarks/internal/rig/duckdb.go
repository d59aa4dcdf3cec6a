package rig

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // registers the driver
)

// DuckDB is a database in this process.
type DuckDB struct{ *sql.DB }

// OpenDuckDB opens a database file, or a database in memory if path is "". It never fetches extensions.
func OpenDuckDB(path string) (DuckDB, error) {
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false&autoload_known_extensions=false")
	if err == nil {
		db.SetMaxOpenConns(1)
	}
	return DuckDB{db}, err
}

// Query implements Engine.
func (d DuckDB) Query(query string) ([][]string, error) {
	result, err := d.DB.Query(query)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	columns, err := result.Columns()
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for result.Next() {
		row, targets := make([]string, len(columns)), make([]any, len(columns))
		for i := range targets {
			targets[i] = (*cell)(&row[i])
		}
		if err := result.Scan(targets...); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, result.Err()
}

// cell takes any value, spelled as PostgreSQL spells it.
type cell string

func (c *cell) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*c = Null
	case bool:
		*c = cell(fmt.Sprint(value)[:1])
	case time.Time:
		*c = cell(strings.TrimSuffix(value.Format("2006-01-02 15:04:05.999999"), " 00:00:00"))
	default:
		*c = cell(fmt.Sprint(value))
	}
	return nil
}
