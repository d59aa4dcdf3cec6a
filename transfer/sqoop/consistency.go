package sqoop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

const (
	beginSnapshot      = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	repeatableRead     = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"
	beginMySQLSnapshot = "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"

	// writersPatience is how long an incremental import waits for transactions that may add rows below its mark.
	writersPatience = 5 * time.Minute
)

// shareSnapshot lets every task see PostgreSQL as this connection does.
func (r *run) shareSnapshot(db database) (err error) {
	if r.source.Product != postgres {
		return nil
	}
	if err = execAll(r.ctx, db, beginSnapshot, "SET LOCAL idle_in_transaction_session_timeout = 0"); err == nil {
		r.snapshot, err = oneValue(r.ctx, db, "SELECT pg_export_snapshot()")
	}
	return err
}

// enterSnapshot makes all of a task's queries see one state.
func (p plan) enterSnapshot(ctx context.Context, db database) error {
	if p.Source.Product == mysql {
		return execAll(ctx, db, repeatableRead, beginMySQLSnapshot)
	}
	return execAll(ctx, db, beginSnapshot, "SET TRANSACTION SNAPSHOT "+standardLiteral([]byte(p.Snapshot)))
}

// dealQueries gives each task its queries. MySQL's connections cannot share a snapshot, and with one each, a row that moved
// between two splits would come twice or never. So one task reads them all.
func (r *run) dealQueries(queries []string) [][]string {
	if r.source.Product != mysql || r.has("relaxed-isolation") || len(queries) < 2 {
		return slices.Collect(slices.Chunk(queries, 1))
	}
	r.report("Reading the %d splits one after another, in one snapshot. For a table that is not changing, --relaxed-isolation reads them at once.", len(queries))
	return [][]string{queries}
}

// awaitWriters comes after the mark has been chosen. A transaction that is open may have rows below it, which no later run would
// look for. It takes no lock, so it holds up no one.
func (s *selection) awaitWriters() error {
	r := s.r
	var busy func() (bool, error)
	switch r.source.Product {
	case postgres:
		busy = s.postgresWriters()
	case mysql:
		busy = s.hasUncommittedRows
	default:
		return nil
	}
	deadline := time.Now().Add(writersPatience)
	for round := 0; ; round++ {
		waiting, err := busy()
		switch {
		case err != nil:
			return err
		case !waiting && r.source.Product == postgres:
			// The snapshot in which the mark was chosen lacks what those transactions wrote.
			if err := execAll(r.ctx, s.db, "COMMIT"); err != nil {
				return err
			}
			return r.shareSnapshot(s.db)
		case !waiting:
			return nil
		case time.Now().After(deadline):
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a transaction that writes to the source has been open for %v, and its rows would be missed", writersPatience).
				WithHint("Nothing was imported. Run the import again when that transaction has ended.")
		case round == 0:
			r.report("Waiting for open transactions that write to the source.")
		}
		if err := rpc.Pause(r.ctx, min(100*time.Millisecond<<min(round, 10), 5*time.Second)); err != nil {
			return err
		}
	}
}

// postgresWriters watches the transactions that, at its first call, are writing to a table that this one has read.
func (s *selection) postgresWriters() func() (bool, error) {
	const writers = `SELECT DISTINCT theirs.virtualtransaction FROM pg_locks theirs JOIN pg_locks ours USING (database, relation)
		WHERE ours.pid = pg_backend_pid() AND theirs.mode = 'RowExclusiveLock' AND theirs.granted AND theirs.relation >= 16384`
	var first []string
	return func() (bool, error) {
		now, err := firstColumn(s.r.ctx, s.db, writers)
		if first == nil {
			first = now
		}
		return slices.ContainsFunc(now, func(id string) bool { return slices.Contains(first, id) }), err
	}
}

// hasUncommittedRows counts the selection twice, since MySQL shows others' locks only to privileged users.
func (s *selection) hasUncommittedRows() (bool, error) {
	var counts [2]int
	for i, level := range []string{"READ COMMITTED", "READ UNCOMMITTED"} {
		err := execAll(s.r.ctx, s.db, "SET TRANSACTION ISOLATION LEVEL "+level)
		text, failure := oneValue(s.r.ctx, s.db, fmt.Sprintf("SELECT count(*) FROM (%s\n) AS source", s.where()))
		if err = cmp.Or(err, failure); err == nil {
			counts[i], err = strconv.Atoi(text)
		}
		if err != nil {
			return false, err
		}
	}
	return counts[1] > counts[0], nil
}
