// Command agree runs generated queries on Skep and on DuckDB, and reports those whose rows differ. It saves a
// script that repeats each in the temporary folder, as skep-agree-SEED.sql.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"

	"skep/benchmarks/internal/rig"
	"skep/internal/sqlgen"
)

const queriesPerSeed = 250

type tally struct {
	agreed, withRows, refused, overruled, differed int
	// referee is the URL of a PostgreSQL database, or "".
	referee string
}

func main() {
	log.SetFlags(0)
	queries := flag.Int("queries", 100_000, "how many queries to compare")
	seed := flag.Uint64("seed", 1, "the first seed; each makes its own tables")
	binary := flag.String("skep", "", "a Skep binary (default: build one)")
	limit := flag.Int("stop-after", 10, "how many differences end the run")
	referee := flag.String("referee", "", "the URL of a PostgreSQL database that decides where the two differ")
	flag.Parse()
	t := &tally{referee: *referee}
	if err := rig.WithServer(*binary, func(server *rig.Skep, _ string) error { return t.run(server, *seed, *queries, *limit) }); err != nil {
		log.Fatal(err)
	}
}

func (t *tally) run(server *rig.Skep, seed uint64, queries, limit int) error {
	skep, err := server.Connect("SET statement_timeout = '20s'")
	if err != nil {
		return err
	}
	for ; t.agreed+t.differed < queries && t.differed < limit; seed++ {
		if err := t.compare(skep, seed); err != nil {
			return err
		}
	}
	fmt.Printf("%d queries agree, %d of them with rows; %d differ; DuckDB refused %d more, and PostgreSQL sided with Skep on %d\n",
		t.agreed, t.withRows, t.differed, t.refused, t.overruled)
	if t.differed > 0 {
		return errors.New("some answers differ")
	}
	return nil
}

// overrules reports whether the referee gives these rows. Its tables are never committed.
func (t *tally) overrules(setUp []string, query string, rows [][]string) bool {
	if t.referee == "" {
		return false
	}
	postgres, err := rig.Connect(t.referee, append([]string{"BEGIN"}, setUp...)...)
	if err != nil {
		log.Print("the referee: ", err)
		return false
	}
	defer postgres.Close()
	want, err := postgres.Query(query)
	return err == nil && rig.SameRowsInAnyOrder(rows, want) == nil
}

// compare runs one seed's queries. Most seeds have tiny tables; every twentieth has several batches of rows.
func (t *tally) compare(skep rig.Engine, seed uint64) error {
	rows, depth := 16, 2
	if seed%20 == 0 {
		rows, depth = 5000, 0
	}
	generator := sqlgen.New(seed, fmt.Sprintf("s%d_", seed), rows)
	duckdb, err := rig.OpenDuckDB("")
	if err != nil {
		return err
	}
	defer duckdb.Close()
	if err := errors.Join(rig.Run(skep, generator.SetUp...), rig.Run(duckdb, "SET threads = 1"), rig.Run(duckdb, generator.SetUp...)); err != nil {
		return err
	}
	setUp := strings.Join(generator.SetUp, ";\n")
	for range queriesPerSeed {
		query := generator.Query(depth)
		want, err := duckdb.Query(query)
		if err != nil {
			t.refused++
			continue
		}
		got, err := skep.Query(query)
		answered := err == nil
		if answered {
			err = rig.SameRowsInAnyOrder(got, want)
		}
		if err != nil && answered && t.overrules(generator.SetUp, query, got) {
			t.overruled++
			continue
		}
		if err != nil {
			t.differed++
			fmt.Printf("seed %d: %v\n    %s\n", seed, err, query)
			if err := os.WriteFile(fmt.Sprintf("%s/skep-agree-%d.sql", os.TempDir(), seed), []byte(setUp+";\n"+query+";\n"), 0o666); err != nil {
				return err
			}
			continue
		}
		t.agreed, t.withRows = t.agreed+1, t.withRows+min(len(want), 1)
	}
	return nil
}
