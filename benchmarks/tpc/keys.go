package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"skep/benchmarks/internal/rig"
)

// scattered is one-to-one, and spreads small numbers over 52 bits.
const scattered = "(CAST(%s AS BIGINT) + 1) * 2654435761 %% 4294967291 * 1000003"

var keyForms = map[string]string{"sparse": scattered, "strings": "'key-' || CAST(" + scattered + " AS VARCHAR)"}

// scrambleKeys rewrites TPC-H's files with every key in another form, and takes the answers from DuckDB.
func (s *suite) scrambleKeys(form, dir string) error {
	if keyForms[form] == "" {
		return errors.New("-keys takes sparse or strings")
	}
	db, err := rig.OpenDuckDB("")
	if err != nil {
		return err
	}
	defer db.Close()
	for name, path := range s.tables {
		columns, err := db.Query(fmt.Sprintf("DESCRIBE FROM '%s'", path))
		if err != nil {
			return err
		}
		var replaced []string
		for _, column := range columns {
			if strings.HasSuffix(column[0], "key") {
				replaced = append(replaced, fmt.Sprintf(keyForms[form], column[0])+" AS "+column[0])
			}
		}
		s.tables[name] = filepath.Join(dir, name+".parquet")
		if err := rig.Run(db, fmt.Sprintf("COPY (SELECT * REPLACE (%s) FROM '%s') TO '%s'", strings.Join(replaced, ", "), path, s.tables[name])); err != nil {
			return err
		}
	}
	err = s.forEachTable(db, "CREATE VIEW %s AS FROM '%s'")
	for i := 0; err == nil && i < len(s.queries); i++ {
		s.queries[i].answer, err = db.Query(s.queries[i].sql)
	}
	return err
}
