package main

import (
	"errors"
	"strings"
	"testing"

	"skep/benchmarks/internal/rig"
)

// DuckDB writes rows, Skep loads and exports them, and DuckDB compares what comes back.
func TestRoundTripsWithDuckDB(t *testing.T) {
	t.Chdir("..")
	const rows = `CREATE TABLE nested AS SELECT * FROM (VALUES
		(1, -12345.67::DECIMAL(7,2), -12345678901234567890123456789012.345678::DECIMAL(38,6), 1.5e-20::DOUBLE, true, 'Zoë 🐝, "a"' || chr(10), DATE '1000-01-01',
			TIMESTAMP '1969-12-31 23:59:59.999999', [1, NULL], MAP {'é': 1}, {'x': 1, 'y': NULL::VARCHAR}, '\x00\xFF'::BLOB),
		(2, 0, 0, 0, false, '', DATE '2024-02-29', TIMESTAMP '2024-02-29 00:00:00', [], MAP {}, {'x': NULL, 'y': 'b'}, ''::BLOB),
		(3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)) t(n, small, wide, ratio, ok, note, day, moment, items, pairs, point, photo);
		CREATE TABLE flat AS SELECT * EXCLUDE (items, pairs, point, photo) FROM nested`
	err := rig.WithServer("", func(server *rig.Skep, dir string) error {
		duckdb, err := rig.OpenDuckDB("")
		if err != nil {
			return err
		}
		skep, err := server.Connect()
		if err = errors.Join(err, rig.Run(duckdb, rows)); err != nil {
			return err
		}
		for format, table := range map[string]string{"parquet": "nested", "csv": "flat", "json": "flat"} {
			fill := strings.NewReplacer("$DIR", dir, "$F", format, "$T", table).Replace
			if err := rig.Run(duckdb, fill("COPY $T TO '$DIR/rows.$F'")); err != nil {
				return err
			}
			if err := loadFile(server, format, fill("$DIR/rows.$F")); err != nil {
				return err
			}
			if err := rig.Run(skep, fill("INSERT OVERWRITE DIRECTORY 'file://$DIR/$F' STORED AS PARQUET SELECT * FROM $F")); err != nil {
				return err
			}
			differing, err := duckdb.Query(fill("(FROM $T EXCEPT ALL FROM '$DIR/$F/*.parquet') UNION ALL (FROM '$DIR/$F/*.parquet' EXCEPT ALL FROM $T)"))
			if err != nil || differing != nil {
				t.Errorf("%s: %v %v", format, differing, err)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
