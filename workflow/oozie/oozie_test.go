package oozie_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"skep/internal/journal"
	"skep/internal/testprogram"
	"skep/server"
	"skep/server/rig"
)

const now = "2025-01-01 12:00:00"

// workflowOf starts at the node a.
func workflowOf(nodes ...string) string {
	return `<workflow-app xmlns="uri:oozie:workflow:0.2" xmlns:sla="uri:oozie:sla:0.2" name="test"><start to="a"/>` + strings.Join(nodes, "\n") +
		`<kill name="fail"><message>${wf:lastErrorNode()} said ${wf:errorMessage(wf:lastErrorNode())}</message></kill><end name="end"/></workflow-app>`
}

func step(name, work, next string) string {
	return fmt.Sprintf(`<action name="%s">%s<ok to="%s"/><error to="fail"/></action>`, name, work, next)
}

func hive(query string) string { return "<hive><query>" + query + "</query></hive>" }

func shell(script string) string {
	return "<shell><exec>sh</exec><argument>-c</argument><argument>" + script + "</argument><capture-output/></shell>"
}

// blocked runs until the test makes the file that it returns.
func blocked(t *testing.T) (work string, release func()) {
	gate := filepath.Join(t.TempDir(), "gate")
	return shell("until test -e " + gate + "; do sleep 0.02; done"), func() {
		if err := os.WriteFile(gate, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func run(c *rig.Conn, workflow string, options ...string) string {
	c.Put("/user/"+c.User+"/app/workflow.xml", workflow)
	return c.Job(append(options, "-Doozie.wf.application.path=hdfs://elsewhere:8020/user/${user.name}/app", "-run")...)
}

func nodes(id string) string {
	return "SELECT node, state FROM sys.workflow_nodes WHERE job_id = '" + id + "' AND state IS NOT NULL AND type <> 'start'"
}

func field(column, id string) string {
	return "SELECT " + column + " FROM sys.oozie_jobs WHERE job_id = '" + id + "'"
}

func TestAKillNodeStopsTheOtherPaths(t *testing.T) {
	r := rig.Start(t, now)
	slow, _ := blocked(t)
	id := run(r.Conn, workflowOf(`<fork name="a"><path start="slow"/><path start="bad"/></fork><join name="j" to="end"/>`,
		step("slow", slow, "j"), step("bad", hive("CREATE TABLE t (n INT); SELECT nothing"), "j")))
	r.AwaitJob(id, "KILLED")
	r.Expect(nodes(id), "a|OK", "slow|KILLED", "bad|ERROR", "fail|OK")
	r.Expect(field("error", id), `bad said column "nothing" does not exist`)
	r.Expect(`SELECT target FROM sys.workflow_edges WHERE taken AND source IN ('a', 'bad')`, "slow", "bad", "fail")
	r.Refuse(`SELECT * FROM t`, "does not exist")

	id = run(r.Conn, workflowOf(step("a", `<fs><mkdir path="/${missing}"/></fs>`, "end")))
	r.AwaitJob(id, "FAILED")
	r.Expect(field("error", id), "a: line 1: variable [missing] cannot be resolved")
}

func TestRetryAndRerun(t *testing.T) {
	r := rig.Start(t, now)
	r.Run(`CREATE TABLE log (what text)`)
	id := run(r.Conn, workflowOf(step("a", hive("ADD JAR /x.jar; INSERT INTO log VALUES ('a') -- once"), "b"),
		strings.Replace(step("b", hive("INSERT INTO log VALUES ('b'); SELECT * FROM ${table}"), "end"), "<action", `<action retry-max="9" retry-interval="5"`, 1)), "-Dtable=none")
	for retry := 1; retry <= 3; retry++ {
		r.Await(`SELECT state, retries FROM sys.workflow_nodes WHERE node = 'b'`, fmt.Sprint("USER_RETRY|", retry))
		r.SetClock(fmt.Sprintf("2025-01-01 12:%d:00", 10*retry))
	}
	r.AwaitJob(id, "KILLED")
	if _, err := r.Oozie("job", "-rerun", id); err == nil || !strings.Contains(err.Error(), "exactly one of") {
		t.Errorf("a rerun that does not say what to skip: %v", err)
	}
	r.Job("-rerun", id, "-Doozie.wf.rerun.failnodes=true", "-Dtable=log")
	r.AwaitJob(id, "SUCCEEDED")
	r.Expect(`SELECT * FROM log ORDER BY 1`, "a", "b")
	r.Job("-rerun", id, "-Doozie.wf.rerun.skip.nodes=b")
	r.AwaitJob(id, "SUCCEEDED")
	r.Run(`ALTER OOZIE JOB '` + id + `' RERUN`)
	r.Await(`SELECT what, count(*) FROM log GROUP BY 1 ORDER BY 1`, "a|3", "b|2")
}

func TestSuspendResumeAndUnknownOutcomes(t *testing.T) {
	hook := rig.Webhook(t, 0)
	r := rig.Start(t, now)
	slow, release := blocked(t)
	workflow := workflowOf(step("a", slow, "b"), step("b", "<fs/>", "end"))
	lost := run(r.Conn, workflow, "-Dskep.alert.webhook="+hook.URL)
	r.Await(nodes(lost), "a|RUNNING")
	r.Restart(t)
	r.AwaitJob(lost, "KILLED")
	hook.Await(t, lost, "its outcome is unknown")

	id := r.Job("-Doozie.wf.application.path=app", "-Doozie.wf.workflow.notification.url="+hook.URL+"/?job=$jobId&now=$status", "-submit")
	r.Expect(field("state", id), "PREP")
	r.Job("-start", id)
	r.Await(nodes(id), "a|RUNNING")
	r.Job("-suspend", id)
	release()
	r.Await(nodes(id), "a|DONE")
	r.Run(`ALTER OOZIE JOB '` + id + `' RESUME`)
	r.Job("-poll", id)
	r.Expect(nodes(id), "a|OK", "b|OK", "end|OK")
	hook.Await(t, "GET /?job="+id+"&now=SUCCEEDED")
	r.Refuse(`ALTER OOZIE JOB '`+id+`' KILL`, "which is SUCCEEDED")
}

func TestFilesEmailAndPrograms(t *testing.T) {
	mail := rig.Mail(t)
	sshConfig, _ := rig.SSH(t)
	r := rig.Start(t, now, func(c *server.Config) { c.SMTP, c.SSHConfig = mail.URL, sshConfig })
	t.Setenv("SKEP_SMTP_PASSWORD", "hidden")
	r.Put("/user/skep/app/bin/count.sh", "#!/bin/sh\necho found=$1$GREETING$SKEP_SMTP_PASSWORD$(cat words)\n")
	r.Put("/user/skep/app/lib/words", " there")
	r.Put("/in/a.txt", "attached")
	id := run(r.Conn, workflowOf(
		step("a", `<shell><exec>bin/count.sh</exec><argument>oh, </argument><env-var>GREETING=hello</env-var><file>bin/count.sh</file><capture-output/></shell>`, "b"),
		step("b", `<ssh><host>ann@somewhere</host><command>say</command><args>1 2</args><arg>it's; ${wf:actionData('a')['found']}</arg><capture-output/></ssh>`, "c"),
		step("c", `<fs><mkdir path="/out"/><move source="/in/*.txt" target="/out"/><delete path="/in"/><delete path="/none"/><touchz path="/out/_SUCCESS"/>
			<chmod path="/out" permissions="-rwxr-----"><recursive/></chmod></fs>`, "d"),
		`<decision name="d"><switch><case to="fail">${fs:exists('/in')}</case><case to="e">${fs:dirSize('/out') eq 8 and fs:isDir('/out')}</case><default to="fail"/></switch></decision>`,
		step("e", `<email><to>a@example.com, b@example.com</to><bcc>c@example.com</bcc><subject>Done
			Bcc: d@example.com</subject><body>${wf:actionData('b').said}</body><attachment>/out/a.txt</attachment></email>`, "end"),
	))
	r.AwaitJob(id, "SUCCEEDED")
	mail.Await(t, "RCPT a@example.com b@example.com c@example.com\n", "Subject: Done Bcc: d@example.com", "say|1|2|it's; oh,hello there", `filename="a.txt"`)
	if _, status := r.Request("GET", "/webhdfs/v1/out/a.txt?op=GETFILESTATUS", ""); gjson.Get(status, "FileStatus.permission").String() != "740" {
		t.Error(status)
	}

	id = run(r.Conn, workflowOf(step("a", `<fs><delete path="/out"/><move source="/none" target="/x"/></fs>`, "end")))
	if r.AwaitJob(id, "KILLED"); r.CatAll("/out") != "attached" {
		t.Error("an fs action that failed has deleted a folder")
	}
}

func TestJava(t *testing.T) {
	folder := t.TempDir()
	const source = `public class Sum { public static void main(String[] a) throws Exception { java.nio.file.Files.writeString(
		java.nio.file.Path.of(System.getProperty("oozie.action.output.properties")), "sum=" + (Integer.parseInt(a[0]) + Integer.getInteger("more"))); } }`
	if err := os.WriteFile(folder+"/Sum.java", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	testprogram.Output(t, exec.Command(testprogram.Find(t, "javac"), folder+"/Sum.java"))
	os.Remove(folder + "/Sum.java")
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	if err := archive.AddFS(os.DirFS(folder)); err != nil || archive.Close() != nil {
		t.Fatal(err)
	}
	r := rig.Start(t, now)
	r.Put("/user/skep/app/lib/sum.jar", jar.String())
	r.AwaitJob(run(r.Conn, workflowOf(step("a", `<java><main-class>Sum</main-class><java-opts>-Dmore=2 -Xshare:auto</java-opts><arg>40</arg><capture-output/></java>`, "b"),
		`<decision name="b"><switch><case to="end">${wf:actionData('a')['sum'] == 42}</case><default to="fail"/></switch></decision>`)), "SUCCEEDED")
}

func coordinatorOf(controls, events, path string) string {
	return `<coordinator-app xmlns="uri:oozie:coordinator:0.1" xmlns:sla="uri:oozie:sla:0.2" name="hourly" frequency="${coord:hours(1)}" start="2025-01-01T10:00Z"
		end="2025-01-01T15:00Z" timezone="UTC"><controls>` + controls + `</controls><datasets><include>/datasets.xml</include></datasets>` + events +
		`<action><workflow><app-path>` + path + `</app-path><configuration>
		<property><name>hour</name><value>${coord:formatTime(coord:nominalTime(), 'HH')}</value></property></configuration></workflow></action></coordinator-app>`
}

func startWithDatasets(t *testing.T, adjust ...func(*server.Config)) *rig.Rig {
	r := rig.Start(t, "2025-01-01 12:30:00", adjust...)
	dataset := `<dataset name="%s" frequency="60" initial-instance="2025-01-01T00:00Z" timezone="UTC"><uri-template>%s</uri-template></dataset>`
	r.Put("/datasets.xml", "<datasets>"+fmt.Sprintf(dataset, "made", "/made/${HOUR}")+fmt.Sprintf(dataset, "rows", "hcat://x/default/raw/hour=${HOUR}")+"</datasets>")
	r.Run(`CREATE TABLE log (hour int); CREATE TABLE raw (n int) PARTITIONED BY (hour int)`)
	r.Put("/log/workflow.xml", workflowOf(step("a", hive("INSERT INTO log VALUES (${hour})"), "end")))
	return r
}

func event(way, dataset string) string {
	return fmt.Sprintf(`<%sput-events><data-%[1]s name="e" dataset="%s"><instance>${coord:current(0)}</instance></data-%[1]s></%[1]sput-events>`, way, dataset)
}

func states(id string) string {
	return "SELECT state FROM sys.schedule_runs WHERE schedule = '" + id + "' ORDER BY nominal_time"
}

func TestACoordinatorsLife(t *testing.T) {
	r := startWithDatasets(t)
	r.Put("/c.xml", coordinatorOf("<timeout>30</timeout>", event("in", "rows")+event("out", "made"), "/log"))
	if got := r.Job("-Doozie.coord.application.path=/c.xml", "-dryrun"); !strings.Contains(got, "action 5: 2025-01-01T14:00Z\n  waits for hcat://x/default/raw/hour=14") {
		t.Error(got)
	}
	id := r.Job("-Doozie.coord.application.path=/c.xml", "-run")
	r.Run(`INSERT INTO raw VALUES (1, 10), (1, 12), (1, 13), (1, 14)`)
	r.Await(states(id), "SUCCEEDED", "WAITING", "SUCCEEDED")
	r.Job("-change", id, "-value", "pausetime=2025-01-01T13:30Z")
	r.SetClock("2025-01-01 16:00:00")
	r.AwaitJob(id, "PAUSED")
	r.Await(states(id), "SUCCEEDED", "TIMEDOUT", "SUCCEEDED", "SUCCEEDED")
	r.Job("-change", id, "-value", "pausetime=")
	r.AwaitJob(id, "DONEWITHERROR")
	if got := r.Job("-info", id+"@2"); !strings.Contains(got, "First Missing Dependency : hcat://x/default/raw/hour=11") {
		t.Error(got)
	}

	r.Put("/made/10/old", "x")
	r.Run(`INSERT INTO raw VALUES (1, 11)`)
	r.Job("-rerun", id, "-date", "2025-01-01T10:00Z::2025-01-01T11:00Z")
	if r.AwaitJob(id, "SUCCEEDED"); r.CatAll("/made/10") != "" {
		t.Error("a rerun has left the old output")
	}
	r.Put("/made/14/old", "x")
	r.Run(`ALTER OOZIE JOB '` + id + `@5' RERUN NO CLEANUP`)
	r.Await(`SELECT hour, count(*) FROM log GROUP BY 1 ORDER BY 1`, "10|2", "11|1", "12|1", "13|1", "14|2")
	if r.CatAll("/made/14") != "x" {
		t.Error("NO CLEANUP has removed the old output")
	}
}

func TestOrdersOfExecution(t *testing.T) {
	r := startWithDatasets(t)
	for execution, want := range map[string][]string{"FIFO": {"10", "11", "12"}, "LIFO": {"12", "11", "10"}, "LAST_ONLY": {"12"}, "NONE": nil} {
		r.Put("/c.xml", coordinatorOf("<execution>"+execution+"</execution><throttle>2</throttle>", "", "/log"))
		id := r.Job("-Doozie.coord.application.path=/c.xml", "-run")
		r.Await(`SELECT count(ended) FROM sys.schedule_runs WHERE schedule = '`+id+`'`, "3")
		r.Expect(`SELECT extract(hour FROM nominal_time) FROM sys.schedule_runs WHERE schedule = '`+id+`' AND state = 'SUCCEEDED' ORDER BY started`, want...)
	}
}

// A job that fails after it has written most of its output must not start the coordinator that waits for it.
func TestNoEarlyDoneFlag(t *testing.T) {
	r := startWithDatasets(t)
	r.Put("/lines/a", "1\n2\n")
	r.Put("/lines/b", "3\nlast\n")
	r.Put("/make/reduce.sh", "#!/bin/sh\ntee seen\ntest $1 = good || ! grep -q last seen\n")
	r.Put("/make/workflow.xml", workflowOf(step("a", `<map-reduce><streaming><mapper>cat</mapper><reducer>reduce.sh ${mood}</reducer></streaming><configuration>
		<property><name>mapred.input.dir</name><value>/lines</value></property><property><name>mapred.output.dir</name><value>/made/10</value></property>
		<property><name>mapred.reduce.tasks</name><value>3</value></property></configuration><file>reduce.sh</file></map-reduce>`, "end")))
	r.Put("/count/workflow.xml", workflowOf(step("a", hive("CREATE EXTERNAL TABLE made (s STRING) LOCATION '/made/10'; INSERT INTO log SELECT count(*) FROM made"), "end")))
	r.Put("/c.xml", coordinatorOf("<throttle>1</throttle>", event("in", "made"), "/count"))
	waiter := r.Job("-Doozie.coord.application.path=/c.xml", "-run")
	maker := r.Job("-Doozie.wf.application.path=/make", "-Dmood=bad", "-run")
	r.AwaitJob(maker, "KILLED")
	if _, flagged := r.Cat("/made/10/_SUCCESS"); flagged || r.CatAll("/made/10") != "" {
		t.Error("a job that failed has published")
	}
	r.Expect(states(waiter), "WAITING")
	r.Job("-rerun", maker, "-Doozie.wf.rerun.failnodes=true", "-Dmood=good")
	r.Await(`SELECT * FROM log`, "4")
}

func TestBundlesSLAsAndRestores(t *testing.T) {
	mail := rig.Mail(t)
	r := startWithDatasets(t, func(c *server.Config) { c.SMTP = mail.URL })
	r.Put("/on-time.xml", coordinatorOf("", "", "/log"))
	r.Put("/stuck.xml", strings.Replace(coordinatorOf("<timeout>-1</timeout><throttle>1</throttle>", event("in", "made"), "/log"), "</workflow>", `</workflow><sla:info>
		<sla:nominal-time>${coord:nominalTime()}</sla:nominal-time><sla:should-start>${4 * HOURS}</sla:should-start><sla:should-end>${1 * DAYS}</sla:should-end>
		<sla:alert-events>start_miss</sla:alert-events><sla:alert-contact>ops@example.com</sla:alert-contact></sla:info>`, 1))
	r.Put("/b/bundle.xml", `<bundle-app name="all"><controls><kick-off-time>2025-01-01T13:00Z</kick-off-time></controls>
		<coordinator name="on-time"><app-path>/on-time.xml</app-path></coordinator><coordinator name="stuck"><app-path>/stuck.xml</app-path></coordinator>
		<coordinator name="off" enabled="false"><app-path>/none</app-path></coordinator></bundle-app>`)
	id := r.Job("-Doozie.bundle.application.path=/b", "-submit")
	const jobs = `SELECT name, state FROM sys.oozie_jobs WHERE kind <> 'workflow' ORDER BY name`
	r.Expect(jobs, "all|PREP", "on-time|PREP", "stuck|PREP")
	r.SetClock("2025-01-01 14:30:00")
	r.Await(jobs, "all|RUNNING", "on-time|SUCCEEDED", "stuck|RUNNING")
	mail.Await(t, "RCPT ops@example.com", "SLA START_MISS of stuck", "It has not started.")
	r.Expect(`SELECT state, events FROM sys.slas`, "NOT_STARTED|START_MISS")
	r.Job("-rerun", id, "-coordinator", "on-time", "-date", "2025-01-01T10:00Z")
	r.Await(`SELECT count(*) FROM log`, "6")
	r.Await(jobs, "all|RUNNING", "on-time|SUCCEEDED", "stuck|RUNNING")

	r.Run(`CREATE SCHEDULED QUERY q EVERY DAY AS SELECT 1`)
	r.Write(t, journal.RestoredKey)
	r.Restart(t)
	r.Expect(jobs, "all|SUSPENDED", "on-time|SUCCEEDED", "stuck|SUSPENDED")
	r.Expect(`SELECT state FROM sys.schedules WHERE schedule = 'q'`, "SUSPENDED")
	r.Job("-resume", id)
	r.Restart(t)
	r.Expect(jobs, "all|RUNNING", "on-time|SUCCEEDED", "stuck|RUNNING")
	r.Job("-kill", id)
	r.Expect(jobs, "all|KILLED", "on-time|SUCCEEDED", "stuck|KILLED")
	r.Expect(`SELECT state FROM sys.slas`, "MISS")
}

func TestValidationListsEverything(t *testing.T) {
	r, folder := rig.Start(t, now), t.TempDir()
	mapper := `<map-reduce><configuration><property><name>mapred.mapper.class</name><value>%s</value></property></configuration></map-reduce>`
	for name, content := range map[string]string{
		"job.properties": "oozie.wf.application.path=/apps/x\nskep.identity.classes=com.shop.Copy",
		"udf.q":          "CREATE TEMPORARY FUNCTION f AS 'com.shop.Udf'; SELECT ${n} FROM t; SELEC 1",
		"load.pig":       "a = LOAD 't' USING com.shop.Loader();",
		"workflow.xml": workflowOf(step("a", "<spark/>", "b"), step("b", fmt.Sprintf(mapper, "com.shop.Words"), "c"), step("c", fmt.Sprintf(mapper, "com.shop.Copy"), "d"),
			step("d", "<hive><script>udf.q</script></hive>", "e"), step("e", "<pig><script>load.pig</script></pig>", "f"),
			step("f", `<fs><mkdir path="/${wf:nothing()}"/><delete path="here"/></fs>`, "end")),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	r.Upload(folder, "/apps/x")
	for _, args := range [][]string{{"validate", folder}, {"validate", folder + "/workflow.xml"}, {"job", "-config", folder + "/job.properties", "-submit"}} {
		_, err := r.Oozie(args...)
		want := []string{"spark", "com.shop.Words", "CREATE FUNCTION", "SELEC", "loader Loader", "wf:nothing", `"here" is not absolute`}
		lines := strings.Split(fmt.Sprint(err), "\n")
		for i, words := range want {
			if len(lines) != len(want) || !strings.Contains(lines[i], words) {
				t.Fatalf("%v does not list %s as number %d:\n%v", args, words, i+1, err)
			}
		}
	}
}

func TestValidationWithoutProperties(t *testing.T) {
	r := rig.Start(t, now)
	r.Put("/x/coordinator.xml", `<coordinator-app name="c" frequency="${coord:minutes(period)}" start="${start}" end="${end}" timezone="UTC">
		<action><workflow><app-path>${where}</app-path></workflow></action></coordinator-app>`)
	r.Put("/x/workflow.xml", workflowOf(step("a", `<sqoop><command>import --connect ${url} -m ${maps}</command></sqoop>`, "end")))
	if out, err := r.Oozie("validate", "hdfs:///x"); err != nil || !strings.Contains(out, "warning: /x/workflow.xml: line 1: a: variable [url]") {
		t.Errorf("%s%v", out, err)
	}
	if _, err := r.Oozie("job", "-Doozie.coord.application.path=/x", "-run"); !strings.Contains(fmt.Sprint(err), "variable [period]") {
		t.Errorf("submitted without its properties: %v", err)
	}
}

func TestRESTAndRights(t *testing.T) {
	hook := rig.Webhook(t, 0)
	r := rig.Start(t, now)
	r.Run(`CREATE USER ann PASSWORD 'secret'; CREATE TABLE pay (n int)`)
	r.Put("/open/workflow.xml", workflowOf(step("a", hive("SELECT * FROM pay"), "end")))
	r.Put("/shell/workflow.xml", workflowOf(step("a", shell("true"), "end")))
	configuration := func(path string, more ...string) string {
		return `<configuration><property><name>user.name</name><value>skep</value></property>
			<property><name>oozie.wf.application.path</name><value>` + path + `</value></property>` + strings.Join(more, "") + `</configuration>`
	}
	ann, nobody := r.As(t, "ann"), *r.Conn
	nobody.User = "nobody"
	expect := func(c *rig.Conn, method, path, body string, status int, words string) string {
		t.Helper()
		response, text := c.Request(method, "/oozie"+path, body)
		if all := text + response.Header.Get("oozie-error-code"); response.StatusCode != status || !strings.Contains(all, words) {
			t.Errorf("%s %s as %s: %s %s", method, path, c.User, response.Status, all)
		}
		return text
	}
	expect(&nobody, "GET", "/versions", "", http.StatusOK, "[0,1,2]")
	expect(&nobody, "OPTIONS", "/v2/jobs?action=start", "", http.StatusOK, "")
	expect(&nobody, "GET", "/v2/jobs", "", http.StatusUnauthorized, "E0508")
	expect(ann, "POST", "/v2/jobs?action=start", configuration("/open"), http.StatusUnauthorized, "Permission denied")
	for _, folder := range []string{"/open", "/shell"} {
		r.Request("PUT", "/webhdfs/v1"+folder+"?op=SETPERMISSION&permission=755", "")
	}
	own := gjson.Get(expect(r.Conn, "POST", "/v1/jobs?action=start", configuration("/open"), http.StatusCreated, "-oozie-skep-W"), "id").String()
	anns := gjson.Get(expect(ann, "POST", "/v2/jobs?action=start", configuration("/open"), http.StatusCreated, ""), "id").String()
	r.AwaitJob(own, "SUCCEEDED")
	ann.AwaitJob(anns, "KILLED")
	expect(ann, "GET", "/v2/job/"+anns+"?show=info&offset=0&len=0", "", http.StatusOK, `"errorMessage":"permission denied for table pay`)
	expect(r.Conn, "GET", "/v2/job/"+own, "", http.StatusOK, `"createdTime":"Wed, 01 Jan 2025 12:0`)
	expect(r.Conn, "GET", "/v2/job/"+own+"?show=definition", "", http.StatusOK, "<workflow-app")
	expect(r.Conn, "GET", "/v2/jobs?filter=status%3DKILLED%3Buser%3Dann", "", http.StatusOK, `"total":1,`)
	expect(r.Conn, "GET", "/v2/jobs?jobtype=coord", "", http.StatusOK, `"coordinatorjobs":[]`)
	expect(r.Conn, "GET", "/v2/job/0-W", "", http.StatusBadRequest, "E0604")
	expect(r.Conn, "POST", "/v2/validate?file=workflow.xml", workflowOf(step("a", "<fs/>", "a")), http.StatusBadRequest, "cycle")
	expect(r.Conn, "POST", "/v2/jobs", "<configuration", http.StatusBadRequest, "XML syntax")
	expect(ann, "GET", "/v2/jobs", "", http.StatusOK, `"total":1,`)
	expect(ann, "GET", "/v2/job/"+own+"?show=log", "", http.StatusUnauthorized, "permission denied")
	expect(ann, "PUT", "/v2/job/"+own+"?action=kill", "", http.StatusUnauthorized, "permission denied")
	expect(ann, "POST", "/v2/jobs", configuration("/shell"), http.StatusBadRequest, "permission denied for shell actions")
	expect(ann, "POST", "/v2/jobs", configuration("/open", "<property><name>oozie.wf.action.notification.url</name><value>"+hook.URL+"</value></property>"),
		http.StatusUnauthorized, "a webhook")
	ann.Expect(`SELECT job_id FROM sys.oozie_jobs UNION SELECT job_id FROM sys.oozie_logs UNION SELECT job_id FROM sys.workflow_nodes`, anns)
	ann.Refuse(`ALTER OOZIE JOB '`+own+`' RERUN`, "permission denied")
	if out, _ := r.Oozie("jobs", "-len", "1"); strings.Fields(strings.Split(out, "\n")[2])[0] != anns || strings.Contains(out, own) {
		t.Error(out)
	}
	r.Expect(`DROP USER ann; SELECT job_id FROM sys.oozie_jobs`, own)
}
