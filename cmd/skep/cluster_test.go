package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"skep/mrruntime"
	"skep/server"
)

const (
	tableRows = 600_000
	// slowQuery keeps every worker busy for a while, and then shuffles.
	slowQuery = "SELECT count(*), sum(total) FROM (SELECT n % 1000, sum(n * m % 7) AS total FROM t, generate_series(1, 100) s(m) GROUP BY 1) groups"
)

func (c *testCluster) loadTable() *pgconn.PgConn {
	conn := c.connect(c.masters[0])
	c.query(conn, "CREATE TABLE t (n bigint, filler text) PARTITIONED BY (p int)")
	c.query(conn, fmt.Sprintf("INSERT INTO t SELECT n, md5(n::text), n %% 12 FROM generate_series(1, %d) s(n)", tableRows))
	return conn
}

func slowAnswer() string {
	total := 0
	for n := 1; n <= tableRows; n++ {
		for m := 1; m <= 100; m++ {
			total += n * m % 7
		}
	}
	return fmt.Sprint([]int{1000, total})
}

// signalInMidQuery signals a worker while the slow query's first tasks run, and checks the answer.
func (c *testCluster) signalInMidQuery(conn *pgconn.PgConn, worker *testNode, signal syscall.Signal) {
	before := c.metric(c.masters[0], "skep_attempts_total")
	var got string
	var err error
	var query sync.WaitGroup
	query.Go(func() { got, err = firstRow(c.t, conn, slowQuery) })
	// One task makes the series, and then each worker gets a part of the table.
	c.await("tasks to start", func() bool { return c.metric(c.masters[0], "skep_attempts_total") > before+len(c.workers) })
	if err := worker.process.Process.Signal(signal); err != nil {
		c.t.Fatal(err)
	}
	if query.Wait(); got != slowAnswer() {
		c.t.Fatalf("got %s and %v, want %s", got, err, slowAnswer())
	}
}

func TestAQuerySurvivesAKilledWorker(t *testing.T) {
	c := startCluster(t, 1, 3)
	conn := c.loadTable()
	c.signalInMidQuery(conn, c.workers[1], syscall.SIGKILL)
	if c.counter(mrruntime.CounterFailed) == 0 {
		t.Error("no attempt was lost")
	}
	if got := c.query(conn, "INSERT INTO t VALUES (0, '', 0); SELECT count(*) FROM t"); got != fmt.Sprintf("[%d]", tableRows+1) {
		t.Errorf("afterwards there are %s rows", got)
	}
}

// The frozen worker is never declared lost, so only speculation can finish its task.
func TestSpeculationOvertakesAFrozenWorker(t *testing.T) {
	c := startCluster(t, 1, 3, "SKEP_SILENT_AFTER=10m", "SKEP_DEAD_AFTER=10m")
	conn := c.loadTable()
	// On a busy machine the signal may come when the worker has no task left.
	for tries := 0; c.counter(mrruntime.CounterSpeculative) == 0; tries++ {
		if tries == 3 {
			t.Fatal("no attempt was speculative")
		}
		c.signalInMidQuery(conn, c.workers[0], syscall.SIGSTOP)
		if err := c.workers[0].process.Process.Signal(syscall.SIGCONT); err != nil {
			t.Fatal(err)
		}
	}
	if got := c.query(conn, slowQuery); got != slowAnswer() {
		t.Errorf("once the worker woke: %s", got)
	}
}

func TestWritesResumeAfterTheLeaderIsKilled(t *testing.T) {
	c := startCluster(t, 3, 3)
	c.query(c.connect(c.masters[0]), "CREATE TABLE log (n int)")
	acknowledged := 0
	for range 2 {
		leader := -1
		c.await("a leader", func() bool {
			leader = slices.IndexFunc(c.masters, func(master *testNode) bool { return c.metric(master, "skep_master_is_leader") == 1 })
			return leader >= 0
		})
		insert := func(conn *pgconn.PgConn) {
			acknowledged++
			c.query(conn, fmt.Sprintf("INSERT INTO log VALUES (%d)", acknowledged))
		}
		follower := c.connect(c.masters[(leader+1)%3])
		insert(follower)
		insert(c.connect(c.masters[leader]))
		c.masters[leader].kill()
		killed := time.Now()
		insert(follower)
		t.Logf("writes resumed after %v", time.Since(killed))
		if time.Since(killed) > 5*time.Second {
			t.Fail()
		}
		c.start(c.masters[leader])
	}
	for _, master := range c.masters {
		if got, want := c.query(c.connect(master), "SELECT count(*), sum(n) FROM log"), fmt.Sprint([]int{acknowledged, acknowledged * (acknowledged + 1) / 2}); got != want {
			t.Errorf("%s has %s, want %s", master.rpc, got, want)
		}
	}
}

func TestReplicationReturnsAfterADiskIsLost(t *testing.T) {
	c := startCluster(t, 1, 4, "SKEP_SILENT_AFTER=2s", "SKEP_DEAD_AFTER=2s")
	conn := c.loadTable()
	lose := func(worker *testNode) {
		worker.kill()
		if err := os.RemoveAll(worker.data); err != nil {
			t.Fatal(err)
		}
	}
	// One comes back empty, and another never does.
	lose(c.workers[0])
	c.start(c.workers[0])
	c.awaitFullReplication()
	lose(c.workers[1])
	c.await("the worker's death", func() bool { return c.metric(c.masters[0], `skep_workers{health="dead"}`) == 1 })
	c.awaitFullReplication()
	c.workers[2].kill()
	c.workers[3].kill()
	if got := c.query(conn, "SELECT count(DISTINCT filler) FROM t"); got != fmt.Sprintf("[%d]", tableRows) {
		t.Errorf("the worker that came back empty has %s rows", got)
	}
}

func TestAServeFolderGrowsIntoACluster(t *testing.T) {
	c := planCluster(t, 3, 3)
	first := c.masters[0]
	sql(t, first.data, "CREATE TABLE t AS SELECT 42 AS n")
	c.start(c.masters...)
	c.start(c.workers...)
	if got := c.tool("dfsadmin", "-decommission", first.rpc); !strings.HasPrefix(got, "Decommissioning") {
		t.Fatal(got)
	}
	c.await("the first worker to retire", func() bool { return strings.Contains(c.tool("dfsadmin", "-report"), ": Decommissioned") })
	first.kill()
	if got := c.query(c.connect(c.masters[2]), "INSERT INTO t VALUES (1); SELECT sum(n) FROM t"); got != "[43]" {
		t.Errorf("without the first node: %s", got)
	}
	if _, messages, _ := outcome(skep(t, "sql", "--data", first.data, "-e", "SELECT 1")); !strings.Contains(messages, "one of several masters") {
		t.Errorf("opening a member alone: %s", messages)
	}
}

// Fault scenarios 5 and 7, through different masters, while a worker dies.
func TestConcurrentWritersOnAllMasters(t *testing.T) {
	const rounds = 6
	c := startCluster(t, 3, 4)
	c.query(c.connect(c.masters[0]), "CREATE TABLE log (n int); CREATE TABLE t (version int) PARTITIONED BY (p int); INSERT INTO t SELECT 0, n FROM generate_series(1, 5) s(n)")
	var writers sync.WaitGroup
	for i, master := range c.masters {
		conn := c.connect(master)
		writers.Go(func() {
			for round := range rounds {
				if i == 0 && round == rounds/2 {
					c.workers[0].kill()
				}
				_, insertErr := firstRow(t, conn, "INSERT INTO log VALUES (1)")
				_, overwriteErr := firstRow(t, conn, "INSERT OVERWRITE TABLE t SELECT version + 1, p FROM t")
				seen, readErr := firstRow(t, conn, "SELECT count(*), count(DISTINCT version) FROM t")
				if err := errors.Join(insertErr, overwriteErr, readErr); err != nil || seen != "[5 1]" {
					t.Errorf("saw %s and %v", seen, err)
				}
			}
		})
	}
	writers.Wait()
	if got := c.query(c.connect(c.masters[1]), "SELECT (SELECT count(*) FROM log), min(version) FROM t"); got != fmt.Sprint([]int{3 * rounds, 3 * rounds}) {
		t.Errorf("inserts and overwrites: %s", got)
	}
}

func TestTransactionsOnTwoMastersConflict(t *testing.T) {
	c := startCluster(t, 3, 1)
	first, second := c.connect(c.masters[0]), c.connect(c.masters[1])
	c.query(first, "CREATE TABLE balance AS SELECT 100 AS n; CREATE TABLE log (n int)")
	for _, conn := range []*pgconn.PgConn{first, second} {
		c.query(conn, "BEGIN; UPDATE balance SET n = n - 30; INSERT INTO log VALUES (30)")
	}
	c.query(first, "COMMIT")
	if got := c.query(second, "SELECT n, (SELECT count(*) FROM log) FROM balance"); got != "[70 1]" {
		t.Errorf("the open transaction sees %s", got)
	}
	_, err := firstRow(t, second, "COMMIT")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "40001" {
		t.Errorf("the second commit: %v", err)
	}
	if got := c.query(c.connect(c.masters[2]), "SELECT n, (SELECT count(*) FROM log) FROM balance"); got != "[70 1]" {
		t.Errorf("afterwards: %s", got)
	}
}

func TestNodesRefuseTheWrongCluster(t *testing.T) {
	c := startCluster(t, 1, 0)
	foreign := filepath.Join(t.TempDir(), "data")
	sql(t, foreign, "SELECT 1")
	for want, command := range map[string][]string{
		"belongs to cluster":              {"worker", "--data", foreign, "--join", c.masters[0].rpc},
		"SKEP_CLUSTER_SECRET must be set": {"serve", "--data", foreign, "--rpc", "127.0.0.1:0"},
	} {
		process := skep(t, command...)
		if process.Env = append(process.Env, "SKEP_CLUSTER_SECRET="); command[0] == "worker" {
			process.Env = append(process.Env, c.settings...)
		}
		if _, messages, status := outcome(process); status != 1 || !strings.Contains(messages, want) {
			t.Errorf("%s: status %d, %s", command[0], status, messages)
		}
	}
	command := skep(t, "dfs", "--server", must(server.FindAddress(c.masters[0].data)).HTTP, "-ls", "/")
	command.Env = append(command.Env, "SKEP_PASSWORD=wrong")
	if _, messages, status := outcome(command); status != 1 || !strings.Contains(messages, "password authentication failed") {
		t.Errorf("a wrong password: status %d, %s", status, messages)
	}
}

func TestClusterUp(t *testing.T) {
	data := t.TempDir()
	for _, script := range []string{"CREATE TABLE t AS SELECT 7 AS n", "SELECT n FROM t"} {
		up := skep(t, "cluster", "up", "--data", data, "--masters", "3", "--workers", "2", "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0")
		up.Cancel, up.Stderr = func() error { return up.Process.Signal(os.Interrupt) }, os.Stderr
		lines := bufio.NewScanner(must(up.StdoutPipe()))
		if err := up.Start(); err != nil {
			t.Fatal(err)
		}
		for lines.Scan() && !strings.Contains(lines.Text(), "psql") {
		}
		got := sql(t, filepath.Join(data, "master-2"), script)
		if err := errors.Join(up.Cancel(), up.Wait()); err != nil || strings.HasPrefix(script, "SELECT") && got != "7" {
			t.Fatalf("%s gave %q; stopping gave %v", script, got, err)
		}
	}
}
