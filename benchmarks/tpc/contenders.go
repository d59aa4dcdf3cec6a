package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"skep/benchmarks/internal/rig"
)

// The columns of the report.
const (
	skepCached    = "skep"
	skepUncached  = "skep-nocache"
	skepInPlace   = "skep-parquet"
	skepFaults    = "skep-faults"
	skepSpilling  = "skep-spill"
	duckdbNative  = "duckdb"
	duckdbParquet = "duckdb-parquet"
)

type contender struct {
	name string
	rig.Engine
}

// forEachTable runs a statement in which %[1]s is a table's name and %[2]s its file.
func (s *suite) forEachTable(engine rig.Engine, format string) error {
	for name, path := range s.tables {
		if err := rig.Run(engine, fmt.Sprintf(format, name, strings.ReplaceAll(path, "'", "''"))); err != nil {
			return err
		}
	}
	return nil
}

func (s *suite) load(name string, engine rig.Engine, format string) error {
	started := time.Now()
	err := s.forEachTable(engine, format)
	fmt.Printf("%s: CREATE TABLE AS for all tables took %.1f s\n", name, time.Since(started).Seconds())
	return err
}

func prepare(s *suite, server *rig.Skep, scratch string, o options, wanted *regexp.Regexp) ([]contender, error) {
	loader, err := server.Connect("SET column_cache = off")
	if err == nil {
		err = s.load(skepCached, loader, "CREATE TABLE %s AS SELECT * FROM read_parquet('file://%s')")
	}
	if err != nil {
		return nil, err
	}
	var contenders []contender
	add := func(name string, open func() (rig.Engine, error)) {
		if err == nil && wanted.MatchString(name) {
			var engine rig.Engine
			engine, err = open()
			contenders = append(contenders, contender{name, engine})
		}
	}
	add(skepCached, func() (rig.Engine, error) { return server.Connect() })
	add(skepUncached, func() (rig.Engine, error) { return server.Connect("SET column_cache = off") })
	add(skepInPlace, func() (rig.Engine, error) {
		conn, err := server.Connect("SET column_cache = off", "CREATE SCHEMA in_place", "SET search_path = in_place")
		if err != nil {
			return nil, err
		}
		return conn, s.forEachTable(conn, "CREATE VIEW %s AS SELECT * FROM read_parquet('file://%s')")
	})
	if o.faults {
		add(skepFaults, func() (rig.Engine, error) {
			return server.Connect("SET shuffle_to_files = on", "SET fail_first_attempts = on")
		})
		add(skepSpilling, func() (rig.Engine, error) { return server.Connect("SET force_spill = on") })
	}
	openDuckDB := func(path string) (rig.DuckDB, error) {
		db, err := rig.OpenDuckDB(path)
		if err == nil && o.memory != "" {
			err = rig.Run(db, "SET memory_limit = '"+o.memory+"'", "SET temp_directory = '"+scratch+"/spill'")
		}
		return db, err
	}
	add(duckdbNative, func() (rig.Engine, error) {
		db, err := openDuckDB(scratch + "/native.duckdb")
		if err == nil {
			err = s.load(duckdbNative, db, "CREATE TABLE %s AS SELECT * FROM read_parquet('%s'); CHECKPOINT")
		}
		return db, err
	})
	add(duckdbParquet, func() (rig.Engine, error) {
		db, err := openDuckDB("")
		if err == nil {
			err = s.forEachTable(db, "CREATE VIEW %s AS SELECT * FROM read_parquet('%s')")
		}
		return db, err
	})
	return contenders, err
}
