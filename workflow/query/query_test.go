package query_test

import (
	"fmt"
	"strings"
	"testing"

	"skep/server"
	"skep/server/rig"
)

func runs(name string) string {
	return "SELECT nominal_date, state FROM sys.schedule_runs WHERE schedule = '" + name + "' ORDER BY nominal_time"
}

func TestEachNominalTimeRunsOnce(t *testing.T) {
	r := rig.Start(t, "2025-03-28 12:00:00")
	r.Run(`CREATE SCHEMA shop; SET search_path = shop; CREATE TABLE seen (at text, half double precision); SET dialect = hive`)
	r.Run(`CREATE SCHEDULED QUERY tick EVERY DAY AT '1:30' TIME ZONE 'Europe/London' AS INSERT INTO seen VALUES ("${nominal_time}", 1/2)`)
	r.Run(`SET dialect = postgres; RESET search_path`)
	r.Expect(`SELECT state, next_run FROM sys.schedules`, "ACTIVE|2025-03-29 01:30:00+00")
	r.SetClock("2025-03-31 00:31:00")
	want := []string{"2025-03-29 01:30:00|0.5", "2025-03-30 02:30:00|0.5", "2025-03-31 01:30:00|0.5"}
	r.Await(`SELECT * FROM shop.seen ORDER BY 1`, want...)
	r.SetClock("2025-03-29 00:00:00")
	r.Restart(t)
	r.SetClock("2025-04-01 00:31:00")
	r.Await(`SELECT * FROM shop.seen ORDER BY 1`, append(want, "2025-04-01 01:30:00|0.5")...)
	r.Expect(`SELECT message FROM sys.schedule_logs WHERE nominal_time = '2025-04-01 00:30:00+00' ORDER BY line`, "INSERT 0 1", "SUCCEEDED")

	// Moved to a later hour, it does not run for the same day again.
	r.Run(`ALTER SCHEDULED QUERY tick EVERY DAY AT '6:00'`)
	r.Expect(`SELECT next_run FROM sys.schedules`, "2025-04-02 05:00:00+00")
	r.Refuse(`BACKFILL tick FOR '2025-03-31'`, "a second time")
}

func TestTimings(t *testing.T) {
	r := rig.Start(t, "2025-02-12 10:20:31")
	for timing, want := range map[string]string{
		`CRON '0 */10 * * * ? *'`:                       "2025-02-12 10:30:00",
		`CRON '0 6 * * 1'`:                              "2025-02-17 06:00:00",
		`CRON '0 0 6 ? * 1'`:                            "2025-02-16 06:00:00",
		`EVERY HOUR AT '0:07:30'`:                       "2025-02-12 11:07:30",
		`EVERY 6 HOURS OFFSET BY '01:00'`:               "2025-02-12 13:00:00",
		`EVERY 2 MINUTES`:                               "2025-02-12 10:22:00",
		`EVERY DAY AT TIME ZONE 'Asia/Kolkata'`:         "2025-02-12 18:30:00",
		`EVERY WEEK`:                                    "2025-02-17 00:00:00",
		`EVERY WEEK AT 'fri 17:00'`:                     "2025-02-14 17:00:00",
		`EVERY MONTH AT '31 23:00'`:                     "2025-02-28 23:00:00",
		`EVERY 3 MONTHS`:                                "2025-04-01 00:00:00",
		`EVERY 2 DAYS STARTS '2025-03-01 04:00'`:        "2025-03-01 04:00:00",
		`EVERY DAY STARTS '2025-03-01' ENDS '2025-3-1'`: "2025-03-01 00:00:00",
	} {
		r.Expect(`CREATE SCHEDULED QUERY q `+timing+` AS SELECT 1; SELECT next_run FROM sys.schedules`, want+"+00")
		r.Run(`DROP SCHEDULED QUERY q`)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	r.Run(`CREATE TABLE t (n int) PARTITIONED BY (day date); CREATE SCHEDULED QUERY a EVERY DAY AS SELECT 1;
		CREATE SCHEDULED QUERY b EVERY DAY WAIT FOR SCHEDULED QUERY a AS SELECT 1`)
	for clauses, words := range map[string]string{
		`AS SELECT 1`:                                               "syntax error",
		`CRON '0 25 * * *' AS SELECT 1`:                             "from 0 to 23",
		`CRON '0 0 30 2 *' AS SELECT 1`:                             "no time that ever comes",
		`EVERY DAY AT '25:00' AS SELECT 1`:                          "offset",
		`EVERY DAY EVERY HOUR AS SELECT 1`:                          "twice",
		`EVERY DAY TIME ZONE 'Mars' AS SELECT 1`:                    "unknown time zone",
		`EVERY DAY AS SELEC 1`:                                      "SELEC",
		`EVERY DAY AS $$ $$`:                                        "no statement",
		`EVERY DAY AS $$ BEGIN; SELECT 1; COMMIT $$`:                "cannot begin or end",
		`EVERY DAY AS SELECT '${nominal_day}'`:                      "cannot read ${nominal_day}",
		`EVERY DAY WAIT FOR PARTITION t (n = 1) AS SELECT 1`:        "not a partition column",
		`EVERY DAY WAIT FOR PARTITION t (day = 'x') AS SELECT 1`:    "x",
		`EVERY DAY WAIT FOR FILE 'file:///a' AS SELECT 1`:           "outside the DFS",
		`EVERY DAY WAIT FOR SCHEDULED QUERY nobody AS SELECT 1`:     "does not exist",
		`EVERY DAY ALERT EMAIL 'ops@example.com' AS SELECT 1`:       "--smtp",
		`EVERY DAY ALERT WEBHOOK 'ftp://127.0.0.1' AS SELECT 1`:     "http",
		`EVERY DAY EXECUTED AS nobody AS SELECT 1`:                  "nobody",
		`EVERY DAY STARTS '2025-02-01' ENDS '2025-1-9' AS SELECT 1`: "ends before",
	} {
		r.Refuse(`CREATE SCHEDULED QUERY q `+clauses, words)
	}
	r.Refuse(`CREATE SCHEDULED QUERY a EVERY DAY AS SELECT 2`, "already exists")
	r.Refuse(`ALTER SCHEDULED QUERY a WAIT FOR SCHEDULED QUERY b`, "wait for itself")
	r.Refuse(`BACKFILL a FOR '2025-01-02'`, "no past nominal time")
	r.Run(`ALTER SCHEDULED QUERY a EVERY SECOND SUSPEND`)
	r.Refuse(`BACKFILL a FROM '2024-01-01' TO '2024-12-31'`, "at most 100000")
	r.Run(`BEGIN; DROP SCHEDULED QUERY b; ROLLBACK`)
	r.Expect(`SELECT schedule FROM sys.schedules`, "a", "b")
}

func TestWaitingForInputs(t *testing.T) {
	r := rig.Start(t, "2025-01-02 12:00:00")
	r.Run(`CREATE TABLE raw (n int) PARTITIONED BY (region text, day date);
		CREATE SCHEDULED QUERY by_file EVERY DAY WAIT FOR FILE '/in/${nominal_date-1:yyyy/MM/dd}/*.csv' TIMEOUT 6 HOURS THEN SKIP AS SELECT 1;
		CREATE SCHEDULED QUERY by_partition EVERY DAY WAIT FOR PARTITION raw (day = '${nominal_date}') TIMEOUT 6 HOURS AS SELECT 1;
		CREATE SCHEDULED QUERY by_query EVERY DAY WAIT FOR SCHEDULED QUERY by_file, SCHEDULED QUERY by_partition AS SELECT 1`)
	r.SetClock("2025-01-03 00:00:01")
	r.Await(`SELECT waiting_for FROM sys.schedule_runs ORDER BY schedule`,
		"file /in/2025/01/02/*.csv", "partition day=2025-01-03 of public.raw", "the run of by_file for 2025-01-03 00:00:00")
	r.Put("/in/2025/01/02/a.csv", "1")
	r.Run(`INSERT INTO raw VALUES (1, 'north', '2025-01-03')`)
	r.Await(runs("by_query"), "2025-01-03|SUCCEEDED")
	r.SetClock("2025-01-04 00:00:01")
	r.Await(`SELECT count(waiting_for) FROM sys.schedule_runs`, "3")
	r.SetClock("2025-01-04 06:01:00")
	r.Await(`SELECT schedule, nominal_date, state, reason FROM sys.missing_runs ORDER BY 1`,
		"by_file|2025-01-04|SKIPPED|timed out waiting for file /in/2025/01/03/*.csv",
		"by_partition|2025-01-04|FAILED|timed out waiting for partition day=2025-01-04 of public.raw",
		"by_query|2025-01-04|SKIPPED|it needs the run of by_file for 2025-01-04 00:00:00, which was skipped")
}

func TestAssertRetryAndAlerts(t *testing.T) {
	mail, hook := rig.Mail(t), rig.Webhook(t, 1)
	r := rig.Start(t, "2025-01-01 12:00:00", func(c *server.Config) { c.SMTP = mail.URL })
	r.Run(`CREATE TABLE source (n int); CREATE TABLE books (n int); INSERT INTO source VALUES (-1)`)
	r.Run(`CREATE SCHEDULED QUERY post EVERY DAY RETRY 1 TIME AFTER 10 MINUTES ALERT EMAIL 'ops@example.com', WEBHOOK '` + hook.URL + `/key' AS $$
		INSERT INTO books SELECT * FROM source;
		ASSERT (SELECT min(n) FROM books) >= 0 AS 'a negative amount' $$;
		CREATE SCHEDULED QUERY stuck EVERY DAY WAIT FOR FILE '/never' DEADLINE 5 MINUTES ALERT EMAIL 'ops@example.com' AS SELECT 1;
		CREATE SCHEDULED QUERY strict EVERY DAY WAIT FOR FILE '/never' DEADLINE 5 MINUTES THEN FAIL AS SELECT 1;
		CREATE SCHEDULED QUERY asleep EVERY DAY DEADLINE 5 MINUTES ALERT EMAIL 'ops@example.com' DISABLED AS SELECT 1`)
	r.SetClock("2025-01-02 00:00:01")
	r.Await(`SELECT attempts, error FROM sys.schedule_runs WHERE waiting_for LIKE 'its retry%'`, "1|assertion failed: a negative amount")
	r.SetClock("2025-01-02 00:11:00")
	r.Await(`SELECT schedule, state, attempts, late FROM sys.schedule_runs ORDER BY 1`, "post|FAILED|2|f", "strict|FAILED|0|t", "stuck|WAITING|0|t")
	r.Expect(`SELECT count(*) FROM books`, "0")
	mail.Await(t, "RCPT ops@example.com", "Subject: [skep] The run of post for 2025-01-02 00:00:00 has failed", "a negative amount")
	mail.Await(t, "stuck for 2025-01-02 00:00:00 is late", "It has not started. It is waiting for file /never.")
	mail.Await(t, "asleep for 2025-01-02 00:00:00 is late", "suspended")
	r.Await(`SELECT target, state, attempts FROM sys.alerts WHERE channel = 'webhook'`, hook.URL+"|SENT|2")
	hook.Await(t, "POST /key", `"event":"FAILED"`, `"nominal_time":"2025-01-02T00:00:00Z"`, `"source":"post"`)
	r.Expect(`SELECT count(*) FROM sys.alerts`, "4")

	r.Run(`UPDATE source SET n = 5; ALTER SCHEDULED QUERY post RERUN '2025-01-02 00:00:00+00'; ALTER SCHEDULED QUERY stuck CANCEL '2025-01-02'`)
	r.Await(`SELECT * FROM books`, "5")
	r.Expect(runs("stuck"), "2025-01-02|KILLED")
	r.Refuse(`ALTER SCHEDULED QUERY post RERUN '2025-01-02'`, "add its rows to public.books a second time")
	r.Run(`ALTER SCHEDULED QUERY post RERUN '2025-01-02' FORCE`)
	r.Await(`SELECT count(*) FROM books`, "2")
	r.Refuse(`ASSERT NULL = 1`, "assertion failed: NULL = 1")
}

func TestSuspension(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	r.Run(`CREATE SCHEDULED QUERY resumed EVERY DAY AS SELECT 1; CREATE SCHEDULED QUERY enabled EVERY DAY AS SELECT 1;
		ALTER SCHEDULED QUERY resumed SUSPEND; ALTER SCHEDULED QUERY enabled DISABLE`)
	r.SetClock("2025-01-03 12:00:00")
	r.Run(`ALTER SCHEDULED QUERY enabled EXECUTE`)
	r.Await(`SELECT schedule, trigger, state FROM sys.schedule_runs`, "enabled|execute|SUCCEEDED")
	r.Run(`ALTER SCHEDULED QUERY resumed RESUME; ALTER SCHEDULED QUERY enabled ENABLE`)
	r.Await(`SELECT schedule, nominal_date, state FROM sys.missing_runs`, "enabled|2025-01-02|NOT RUN", "enabled|2025-01-03|NOT RUN")
	r.Run(`BACKFILL enabled FROM '2025-01-02' TO '2025-01-03' MISSING`)
	r.Await(`SELECT count(*) FROM sys.schedule_runs WHERE state = 'SUCCEEDED'`, "5")
}

func TestBackfillFollowsLineage(t *testing.T) {
	r := rig.Start(t, "2025-02-01 12:00:00")
	r.Run(`CREATE TABLE raw (day date, n int); CREATE TABLE clean (n int) PARTITIONED BY (day date); CREATE VIEW v AS SELECT * FROM clean;
		CREATE TABLE doubled (n int) PARTITIONED BY (day date); CREATE TABLE total (n bigint) PARTITIONED BY (month text);
		INSERT INTO raw VALUES ('2025-01-29', 1), ('2025-01-30', 2), ('2025-01-31', 3);
		CREATE SCHEDULED QUERY z_monthly EVERY MONTH AS INSERT OVERWRITE TABLE total PARTITION (month = '${nominal_date-1 month:yyyy-MM}') SELECT sum(n) FROM doubled;
		CREATE SCHEDULED QUERY m_double EVERY DAY AT '2:00' AS INSERT OVERWRITE TABLE doubled PARTITION (day = '${nominal_date}')
			WITH v AS (SELECT * FROM v) SELECT 2 * n FROM v WHERE day = '${nominal_date}';
		CREATE SCHEDULED QUERY a_clean EVERY DAY AT '1:00' AS $$
			CREATE TEMPORARY TABLE today AS SELECT n FROM raw WHERE day = '${nominal_date}';
			ASSERT NOT EXISTS (SELECT 1 FROM today WHERE n < 0);
			INSERT OVERWRITE TABLE clean PARTITION (day = '${nominal_date}') SELECT n FROM today $$;
		CREATE SCHEDULED QUERY bystander EVERY DAY AS WITH clean AS (SELECT 1) SELECT * FROM clean`)
	r.Expect(`SELECT kind, name, access, table_name FROM sys.lineage ORDER BY 1, 2, 3`,
		"schedule|a_clean|reads|raw", "schedule|a_clean|writes|clean", "schedule|m_double|reads|v", "schedule|m_double|writes|doubled",
		"schedule|z_monthly|reads|doubled", "schedule|z_monthly|writes|total", "view|public.v|reads|clean")
	r.Expect(`BACKFILL a_clean FOR '2025-01-30' DRY RUN`,
		"1|a_clean|2025-01-30 01:00:00|NONE", "2|m_double|2025-01-30 02:00:00|NONE", "3|z_monthly|2025-02-01 00:00:00|NONE")
	r.Expect(`SELECT count(*) FROM sys.schedule_runs`, "0")
	r.Run(`BACKFILL SCHEDULED QUERY a_clean FROM '2025-01-29' TO '2025-01-31'`)
	r.Await(`SELECT * FROM total`, "12|2025-01")

	r.Run(`UPDATE raw SET n = 20 WHERE n = 2; BACKFILL a_clean FOR '2025-01-30'`)
	r.Await(`SELECT * FROM total`, "48|2025-01")
	r.Run(`UPDATE raw SET n = -1 WHERE n = 1; BACKFILL a_clean FROM '2025-01-29' TO '2025-01-30'`)
	r.Await(`SELECT schedule, nominal_date FROM sys.schedule_runs WHERE state <> 'SUCCEEDED' AND ended IS NOT NULL ORDER BY 1`,
		"a_clean|2025-01-29", "m_double|2025-01-29", "z_monthly|2025-02-01")
	r.Expect(`SELECT * FROM total`, "48|2025-01")
}

func TestFreshRunsGoAheadOfABackfill(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	r.Run(`CREATE SCHEDULED QUERY q EVERY DAY WAIT FOR FILE '/go' AS SELECT 1; BACKFILL q FROM '2024-12-01' TO '2024-12-20'`)
	r.SetClock("2025-01-02 00:00:01")
	r.Await(`SELECT count(*) FROM sys.schedule_runs WHERE waiting_for = 'file /go'`, "21")
	r.Put("/go", "")
	want := []string{"2025-01-02"}
	for day := range 20 {
		want = append(want, fmt.Sprintf("2024-12-%02d", day+1))
	}
	r.Await(`SELECT nominal_date FROM sys.schedule_runs WHERE state = 'SUCCEEDED' ORDER BY started`, want...)
}

func TestRights(t *testing.T) {
	allowed, other := rig.Webhook(t, 0), rig.Webhook(t, 0)
	r := rig.Start(t, "2025-01-01 12:00:00", func(c *server.Config) { c.Webhooks = []string{allowed.URL + "/team"} })
	r.Run(`CREATE USER ann PASSWORD 'secret'; CREATE TABLE pay (n int); CREATE TABLE shared (n int); GRANT ALL ON shared TO ann;
		CREATE SCHEDULED QUERY private EVERY DAY AS SELECT * FROM shared`)
	ann := r.As(t, "ann")
	ann.Run(`CREATE SCHEDULED QUERY peek EVERY DAY ALERT WEBHOOK '` + allowed.URL + `/team/a' AS INSERT OVERWRITE TABLE shared SELECT * FROM pay`)
	ann.Expect(`BACKFILL peek FOR '2025-01-01'`, "1|peek|2025-01-01 00:00:00|NONE")
	if !strings.Contains(strings.Join(ann.Notices, ""), "left out") {
		t.Errorf("no notice of the schedule that was left out: %q", ann.Notices)
	}
	allowed.Await(t, "permission denied for table pay")
	ann.Expect(`SELECT schedule FROM sys.schedules UNION SELECT name FROM sys.lineage`, "peek")
	for _, statement := range []string{
		`DROP SCHEDULED QUERY private`, `ALTER SCHEDULED QUERY private AS SELECT 1`, `ALTER SCHEDULED QUERY private EXECUTE`,
		`CREATE OR REPLACE SCHEDULED QUERY private EVERY DAY AS SELECT 1`, `BACKFILL private FOR '2025-01-01' DRY RUN`,
		`ALTER SCHEDULED QUERY peek EXECUTED AS skep`, `ALTER SCHEDULED QUERY peek ALERT WEBHOOK '` + other.URL + `/team'`,
		`ALTER SCHEDULED QUERY peek ALERT WEBHOOK '` + allowed.URL + `/teams'`,
	} {
		ann.Refuse(statement, "permission denied")
	}
	r.Refuse(`REVOKE ALL ON shared FROM ann; DROP USER ann`, "owns the scheduled query peek")
}

func TestARoleSharesASchedule(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	r.Run(`CREATE ROLE team; CREATE USER ann PASSWORD 'secret'; GRANT team TO ann; CREATE TABLE shared (n int); GRANT ALL ON shared TO team;
		CREATE SCHEDULED QUERY nightly EVERY DAY EXECUTED AS team AS INSERT INTO shared VALUES (1)`)
	ann := r.As(t, "ann")
	ann.Run(`ALTER SCHEDULED QUERY nightly EXECUTE`)
	ann.Await(`SELECT state FROM sys.schedule_runs`, "SUCCEEDED")
	r.Run(`REVOKE team FROM ann`)
	ann.Refuse(`ALTER SCHEDULED QUERY nightly SUSPEND`, "permission denied")
}

func TestNoCatchUp(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	r.Run(`CREATE SCHEDULED QUERY q EVERY DAY NO CATCHUP AS SELECT 1`)
	r.SetClock("2025-01-04 12:00:00")
	r.Await(runs("q"), "2025-01-04|SUCCEEDED")
	r.Expect(`SELECT nominal_date, state FROM sys.missing_runs`, "2025-01-02|NOT RUN", "2025-01-03|NOT RUN")
}

func TestABackfillInACircleEnds(t *testing.T) {
	r := rig.Start(t, "2025-01-05 12:00:00")
	r.Run(`CREATE TABLE x (n int); CREATE TABLE y (n int);
		CREATE SCHEDULED QUERY a EVERY DAY AS INSERT OVERWRITE TABLE x SELECT * FROM y;
		CREATE SCHEDULED QUERY b EVERY DAY WAIT FOR SCHEDULED QUERY a AS INSERT OVERWRITE TABLE y SELECT * FROM x`)
	r.Expect(`BACKFILL b FOR '2025-01-02'`, "1|b|2025-01-02 00:00:00|NONE")
	r.Expect(`BACKFILL a FOR '2025-01-03'`, "1|a|2025-01-03 00:00:00|NONE", "2|b|2025-01-03 00:00:00|NONE")
	r.Await(`SELECT count(*) FROM sys.schedule_runs WHERE state = 'SUCCEEDED'`, "3")
}

func TestAScheduleKeepsItsDialectWhenTheServersChanges(t *testing.T) {
	r := rig.Start(t, "2025-01-01 12:00:00")
	r.Run(`CREATE TABLE t (n double precision)`)
	r.Options = ""
	r.As(t, "skep").Run(`CREATE SCHEDULED QUERY q EVERY DAY AS INSERT INTO t SELECT 7 / 2`)
	r.Config.Settings = map[string]string{"dialect": "hive"}
	r.Restart(t)
	r.Run(`ALTER SCHEDULED QUERY q EXECUTE`)
	r.Await(`SELECT CAST(2 * n AS int) FROM t`, "6")
}

func TestOldRunsAreForgotten(t *testing.T) {
	r := rig.Start(t, "2025-01-01 00:00:00")
	r.Run(`CREATE TABLE t (n int); CREATE SCHEDULED QUERY q EVERY MINUTE STARTS '2024-01-01' ENDS '2024-01-01 19:59' CONCURRENCY 100
		WAIT FOR FILE '/none' TIMEOUT 0 SECONDS THEN SKIP AS INSERT INTO t VALUES (1)`)
	r.Await(`SELECT last_run, last_state FROM sys.schedules`, "2024-01-01 19:59:00+00|SKIPPED")
	r.Expect(`SELECT count(*) BETWEEN 1000 AND 1100, count(*) = (SELECT count(*) FROM sys.missing_runs) FROM sys.schedule_runs`, "t|t")
	r.Refuse(`BACKFILL q FOR '2024-01-01 00:00:00'`, "a second time")
}
