package query_test

import (
	"slices"
	"strings"
	"testing"

	"skep/server/rig"
)

func TestSchedulesPastALimitAreRefused(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	list := func(item string) string { return strings.Join(slices.Repeat([]string{item}, 101), ", ") }
	for clauses, words := range map[string]string{
		"AS SELECT '" + strings.Repeat("x", 1<<20) + "'":                  "at most 1048576 bytes",
		"WAIT FOR " + list("FILE '/a'") + " AS SELECT 1":                  "at most 100 things",
		"ALERT " + list("WEBHOOK 'http://127.0.0.1:1/'") + " AS SELECT 1": "at most 100 targets",
		"RETRY 101 AS SELECT 1":                                           "100",
		"CONCURRENCY 101 AS SELECT 1":                                     "100",
	} {
		r.Refuse("CREATE SCHEDULED QUERY q EVERY DAY "+clauses, words)
	}
}

func TestAScheduleThatIsFarBehindOpensOnlySoManyRuns(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	r.Run("CREATE SCHEDULED QUERY q EVERY MINUTE STARTS '2024-12-01' WAIT FOR FILE '/never' AS SELECT 1")
	r.Await("SELECT count(*), count(*) FILTER (WHERE waiting_for = 'file /never') FROM sys.schedule_runs", "1000|1000")
}
