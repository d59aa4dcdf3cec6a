package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/benchmarks/internal/rig"
)

const batchRows = 100

var setUp = []string{
	"CREATE TABLE ledger (batch int, n int) PARTITIONED BY (p int)",
	"CREATE TABLE accounts AS SELECT n AS id, 1000 AS balance FROM generate_series(1, 100) g(n)",
	"CREATE TABLE facts PARTITIONED BY (p) AS SELECT n, md5(n::text) AS token, n % 8 AS p FROM generate_series(1, 100000) g(n)",
	"CREATE TABLE ticks (nominal timestamp)",
	"CREATE SCHEDULED QUERY tick EVERY 5 SECONDS RETRY 20 TIMES AFTER 2 SECONDS AS INSERT INTO ticks VALUES (TIMESTAMP '${nominal_time}')",
}

// invariants are queries with their one right answer, at any time.
var invariants = [][2]string{
	{"SELECT count(*), sum(balance) FROM accounts", "[[100 100000]]"},
	{"SELECT batch FROM ledger GROUP BY batch HAVING count(*) <> 100 OR sum(n) <> 5050", "[]"},
	{"SELECT nominal FROM ticks GROUP BY 1 HAVING count(*) > 1", "[]"},
	{"SET LOCAL shuffle_to_files = on; SET LOCAL broadcast_joins = off; SELECT count(*), sum(a.n) FROM facts a JOIN facts b USING (token)", "[[100000 5000050000]]"},
	{"SET LOCAL force_spill = on; SELECT count(*), max(r) FROM (SELECT rank() OVER (PARTITION BY p ORDER BY token) AS r FROM facts) w", "[[100000 12500]]"},
}

// wrong is an outcome that no failure excuses.
type wrong struct{ error }

// books is what the clients know.
type books struct {
	*cluster
	dir string

	mu           sync.Mutex
	batches      int
	acknowledged []int
	outcomes     map[string]int
	faults       []error
}

// newBatch numbers the next write, and returns what to call if it is acknowledged.
func (b *books) newBatch() (int, func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batches++
	batch := b.batches
	return batch, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.acknowledged = append(b.acknowledged, batch)
	}
}

func (b *books) insert(conn *rig.Conn) error {
	batch, acknowledge := b.newBatch()
	err := rig.Run(conn, fmt.Sprintf("INSERT INTO ledger SELECT %d, n, %d FROM generate_series(1, %d) g(n)", batch, batch%5, batchRows))
	if err == nil {
		acknowledge()
	}
	return err
}

// load tries one file until it is in, as a user would. However the earlier tries ended, it must count once.
func (b *books) load(*rig.Conn) (err error) {
	batch, acknowledge := b.newBatch()
	text, name := "batch,n,p\n", fmt.Sprintf("%s/batch-%d.csv", b.dir, batch)
	for n := range batchRows {
		text += fmt.Sprintf("%d,%d,%d\n", batch, n+1, batch%5)
	}
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		return wrong{err}
	}
	defer os.Remove(name)
	for range 5 {
		output, failure := b.command("load", name, "--table", "ledger", "--server", b.masters[rand.N(len(b.masters))].http).CombinedOutput()
		if failure == nil {
			acknowledge()
			return nil
		}
		err = fmt.Errorf("skep load: %s", output)
	}
	return err
}

func (b *books) transfer(conn *rig.Conn) error {
	return rig.Run(conn, "BEGIN", fmt.Sprintf("UPDATE accounts SET balance = balance - 7 WHERE id = %d", 1+rand.N(100)),
		fmt.Sprintf("UPDATE accounts SET balance = balance + 7 WHERE id = %d", 1+rand.N(100)), "COMMIT")
}

func (b *books) overwrite(conn *rig.Conn) error {
	return rig.Run(conn, fmt.Sprintf("INSERT OVERWRITE TABLE facts SELECT * FROM facts WHERE p = %d", rand.N(8)))
}

func expect(conn *rig.Conn, sql, want string) error {
	rows, err := conn.Query(sql)
	if got := fmt.Sprint(rows); err == nil && got != want {
		return wrong{fmt.Errorf("%s gives %.300s, not %s", sql, got, want)}
	}
	return err
}

func (b *books) audit(conn *rig.Conn) error {
	b.mu.Lock()
	known := strings.ReplaceAll(strings.Trim(fmt.Sprint(append([]int{0}, b.acknowledged...)), "[]"), " ", ",")
	count := len(b.acknowledged)
	b.mu.Unlock()
	err := expect(conn, "SELECT count(DISTINCT batch) FROM ledger WHERE batch IN ("+known+")", fmt.Sprintf("[[%d]]", count))
	for i := 0; i < len(invariants) && err == nil; i++ {
		err = expect(conn, invariants[i][0], invariants[i][1])
	}
	return err
}

// repeat does some work until the context ends, on another master after each error.
func (b *books) repeat(ctx context.Context, name string, rest time.Duration, work func(*rig.Conn) error) {
	for ctx.Err() == nil {
		conn, err := b.connect(b.masters[rand.N(len(b.masters))])
		for turns := 0; err == nil && turns < 20 && pause(ctx, rest); turns++ {
			err = work(conn)
			b.note(name, err)
		}
		if conn != nil {
			conn.Close()
		}
		pause(ctx, rest)
	}
}

func (b *books) note(name string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	outcome := "done"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if refused {
		outcome = refusal.Code
	} else if err != nil {
		outcome = "cut off"
	}
	if _, isWrong := errors.AsType[wrong](err); isWrong || strings.HasPrefix(outcome, "XX") {
		b.faults, outcome = append(b.faults, err), "WRONG"
	}
	if b.outcomes[name+": "+outcome]++; err != nil && b.outcomes[name+": "+outcome] <= 2 {
		log.Printf("%s: %.300q", name, err)
	}
}

func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
