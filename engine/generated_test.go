package engine

import (
	"fmt"
	"slices"
	"testing"

	"skep/internal/auth"
	"skep/internal/sqlgen"
)

// ways are settings that change how a query runs, and must never change its rows.
var ways = []map[string]string{
	{"plan_rewrites": "off", "column_cache": "off"},
	{"tiny_batches": "on"},
	{"many_tasks": "on"},
	{"many_tasks": "on", "broadcast_joins": "off"},
	{"force_spill": "on", "tiny_batches": "on"},
	{"force_spill": "on", "many_tasks": "on", "broadcast_joins": "off", "shuffle_to_files": "on"},
	{"fail_first_attempts": "on", "many_tasks": "on"},
}

func TestGeneratedQueriesGiveTheSameRowsEveryWay(t *testing.T) {
	for seed, size := range []struct{ rows, depth, queries int }{{12, 2, 150}, {16, 1, 300}, {30, 1, 150}, {3000, 0, 30}} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			generator, e := sqlgen.New(uint64(seed), "t", size.rows), newEngine(t)
			plain := connect(t, e, auth.Administrator, nil)
			for _, statement := range generator.SetUp {
				must(plain.try(statement))
			}
			var sessions []*testSession
			for _, settings := range ways {
				sessions = append(sessions, connect(t, e, auth.Administrator, settings))
			}
			for range size.queries {
				query := generator.Query(size.depth)
				want, err := plain.try(query)
				if err != nil {
					t.Fatalf("%s: %v", query, err)
				}
				slices.Sort(want)
				for i, session := range sessions {
					if size.rows > 100 && ways[i]["force_spill"] == "on" && ways[i]["tiny_batches"] == "on" {
						// A file for every three rows would take minutes.
						continue
					}
					got, err := session.try(query)
					if slices.Sort(got); err != nil || !slices.Equal(got, want) {
						t.Fatalf("%s\nwith %v: %v; %d rows, want %d", query, ways[i], err, len(got), len(want))
					}
				}
			}
		})
	}
}
