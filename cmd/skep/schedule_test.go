package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	scheduledDays = 60
	// Both ways in have the same past days to catch up on, each with an INSERT INTO.
	catchUp = `CREATE TABLE landed (way text, day date);
		CREATE SCHEDULED QUERY q EVERY DAY STARTS '2021-01-01' ENDS '2021-03-01' AS INSERT INTO landed VALUES ('query', '${nominal_date}')`
	catchUpCoordinator = `<coordinator-app name="c" frequency="${coord:days(1)}" start="2021-01-01T00:00Z" end="2021-03-02T00:00Z" timezone="UTC">
		<action><workflow><app-path>/app</app-path><configuration><property><name>day</name>
		<value>${coord:formatTime(coord:nominalTime(), 'yyyy-MM-dd')}</value></property></configuration></workflow></action></coordinator-app>`
	catchUpWorkflow = `<workflow-app name="w"><start to="a"/><action name="a"><hive><query>INSERT INTO landed VALUES ('oozie', '${day}')</query></hive>
		<ok to="end"/><error to="fail"/></action><kill name="fail"><message/></kill><end name="end"/></workflow-app>`
)

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	output, messages, status := outcome(skep(t, args...))
	if status != 0 {
		t.Fatalf("%v: %s", args, messages)
	}
	return output
}

// submitCatchUp returns the coordinator's ID.
func submitCatchUp(t *testing.T, data string) string {
	folder := t.TempDir()
	for name, text := range map[string]string{"coordinator.xml": catchUpCoordinator, "workflow.xml": catchUpWorkflow} {
		must(0, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	succeed(t, "dfs", "--data", data, "-put", folder, "/app")
	sql(t, data, catchUp)
	return strings.Fields(succeed(t, "oozie", "--data", data, "job", "-Doozie.coord.application.path=/app", "-run"))[1]
}

func countLanded(t *testing.T, conn *pgconn.PgConn) (count int) {
	row, _ := firstRow(t, conn, "SELECT count(*) FROM sys.schedule_runs WHERE state = 'SUCCEEDED'")
	_, _ = fmt.Sscanf(row, "[%d]", &count)
	return count
}

func awaitLanded(t *testing.T, conn *pgconn.PgConn, least int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); countLanded(t, conn) < min(least, 2*scheduledDays); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the runs have stopped:", must(firstRow(t, conn, "SELECT * FROM sys.missing_runs")))
		}
	}
}

func expectEachDayOnce(t *testing.T, conn *pgconn.PgConn) {
	t.Helper()
	awaitLanded(t, conn, 2*scheduledDays)
	got := must(firstRow(t, conn, `SELECT count(*), count(DISTINCT way || day), (SELECT count(*) FROM sys.schedule_runs),
		(SELECT count(*) FROM sys.oozie_jobs WHERE kind = 'workflow') FROM landed`))
	if want := fmt.Sprint([]int{2 * scheduledDays, 2 * scheduledDays, 2 * scheduledDays, scheduledDays}); got != want {
		t.Errorf("rows, distinct rows, runs and workflows are %s, not %s", got, want)
	}
}

func TestKillingTheSchedulerLandsEachRunOnce(t *testing.T) {
	data, random, kills := t.TempDir(), rand.New(rand.NewPCG(22, 22)), 0
	submitCatchUp(t, data)
	for landed := 0; landed < 2*scheduledDays; kills++ {
		p := startServe(t, data)
		conn := connectToProcess(t, data)
		awaitLanded(t, conn, landed+6)
		landed = countLanded(t, conn)
		time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
		p.kill()
	}
	t.Log(kills, "kills")
	startServe(t, data)
	expectEachDayOnce(t, connectToProcess(t, data))
}

func TestChangesOfLeaderLandEachRunOnce(t *testing.T) {
	c := startCluster(t, 3, 1)
	submitCatchUp(t, c.masters[0].data)
	for range 2 {
		var leader int
		c.await("a leader", func() bool {
			leader = slices.IndexFunc(c.masters, func(n *testNode) bool { return c.metric(n, "skep_master_is_leader") == 1 })
			return leader >= 0
		})
		other := c.connect(c.masters[(leader+1)%3])
		landed := countLanded(t, other)
		c.masters[leader].kill()
		t.Log("killed the leader after", landed, "runs")
		c.start(c.masters[leader])
		awaitLanded(t, other, landed+5)
	}
	expectEachDayOnce(t, c.connect(c.masters[0]))
}

func TestBackfillAndOozieWithoutAServer(t *testing.T) {
	data := t.TempDir()
	sql(t, data, `CREATE TABLE a (n INT) PARTITIONED BY (day DATE); CREATE TABLE b (n INT) PARTITIONED BY (day DATE);
		CREATE SCHEDULED QUERY fill EVERY DAY TIME ZONE '+09:00' AS INSERT OVERWRITE TABLE a PARTITION (day = '${nominal_date}') SELECT ${nominal_date:d};
		CREATE SCHEDULED QUERY copy EVERY DAY TIME ZONE 'Asia/Tokyo' AS $$ ASSERT ${nominal_date:d} < 3;
			INSERT OVERWRITE TABLE b SELECT * FROM a WHERE day = '${nominal_date}' $$`)
	if got := succeed(t, "backfill", "fill", "--data", data, "--day", "2021-01-01", "--dry-run"); !strings.Contains(got, "2     copy      2021-01-01 00:00:00  NONE") {
		t.Error(got)
	}
	output, messages, status := outcome(skep(t, "backfill", "fill", "--data", data, "--from", "2021-01-01", "--to", "2021-01-03"))
	if status != 1 || !strings.HasSuffix(strings.Join(strings.Fields(output), " "), "fill 3 0 0 copy 2 0 1") || !strings.Contains(messages, "assertion failed: 3 < 3") {
		t.Errorf("%d: %s%s", status, output, messages)
	}
	if got := sql(t, data, "SELECT sum(n) FROM b"); got != "3" {
		t.Error(got)
	}

	if got := succeed(t, "oozie", "--data", data, "job", "-poll", submitCatchUp(t, data), "-verbose"); !strings.HasSuffix(got, "SUCCEEDED\n") {
		t.Error(got)
	}
	if _, messages, status := outcome(skep(t, "oozie", "--data", data, "job", "-info", "0-W")); status != 255 || !strings.HasPrefix(messages, "Error: E0604") {
		t.Errorf("%d: %s", status, messages)
	}
}

func TestRunsWaitForAWorker(t *testing.T) {
	c := planCluster(t, 1, 1)
	c.start(c.masters...)
	if rows, messages, status := outcome(skep(t, "sql", "--data", c.masters[0].data, "-e",
		"CREATE TABLE t (n INT); CREATE SCHEDULED QUERY q EVERY DAY DISABLED AS INSERT INTO t VALUES (1); ALTER SCHEDULED QUERY q EXECUTE")); status != 0 {
		t.Fatal(rows, messages)
	}
	c.start(c.workers...)
	conn := c.connect(c.masters[0])
	c.await("the run", func() bool { return c.query(conn, "SELECT state, attempts FROM sys.schedule_runs") == "[SUCCEEDED 1]" })
}
