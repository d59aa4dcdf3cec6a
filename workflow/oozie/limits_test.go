package oozie_test

import (
	"strings"
	"testing"

	"skep/server"
	"skep/server/rig"
)

func TestDefinitionsPastALimitAreRefused(t *testing.T) {
	r, mebibyte := startWithDatasets(t), strings.Repeat("x", 1<<20)
	r.Put("/long.xml", workflowOf(step("a", hive("SELECT '"+mebibyte+"'"), "end")))
	r.Put("/deep.xml", workflowOf(step("a", strings.Repeat("<fs>", 60)+strings.Repeat("</fs>", 60), "end")))
	r.Put("/range.xml", coordinatorOf("", `<input-events><data-in name="e" dataset="made">
		<start-instance>${coord:current(0)}</start-instance><end-instance>${coord:current(20000)}</end-instance></data-in></input-events>`, "/log"))
	for words, options := range map[string][]string{
		"/long.xml":               {"-Doozie.wf.application.path=/long.xml"},
		"more than 50 deep":       {"-Doozie.wf.application.path=/deep.xml"},
		"properties take more":    {"-Doozie.wf.application.path=/log", "-Da=" + mebibyte[:1<<16], "-Db=" + strings.Repeat("${a}", 20)},
		"at most 20000 instances": {"-Doozie.coord.application.path=/range.xml"},
	} {
		if _, err := r.Oozie(append([]string{"job", "-run"}, options...)...); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %.200v, want %q", err, words)
		}
	}
}

func TestActionsPastALimitFail(t *testing.T) {
	mail := rig.Mail(t)
	r := rig.Start(t, now, func(c *server.Config) { c.SMTP = mail.URL })
	r.Put("/half", strings.Repeat("x", 17<<20))
	for words, work := range map[string]string{
		"longer than 64 KiB": shell("head -c 70000 /dev/zero"),
		"more than 32 MiB":   "<email><to>a@example.com</to><subject>s</subject><body>b</body><attachment>/half,/half</attachment></email>",
		"more than 50 deep":  "<sub-workflow><app-path>/user/skep/app</app-path></sub-workflow>",
	} {
		r.AwaitJob(run(r.Conn, workflowOf(step("a", work, "end"))), "KILLED")
		r.Expect("SELECT count(*) > 0 FROM sys.oozie_jobs WHERE error LIKE '%"+words+"%'", "t")
	}
}

func TestACoordinatorThatIsFarBehindOpensOnlySoManyActions(t *testing.T) {
	r := startWithDatasets(t)
	far := strings.NewReplacer("${coord:hours(1)}", "5", "2025-01-01T15:00Z", "2026-01-01T00:00Z")
	r.Put("/c.xml", far.Replace(coordinatorOf("<timeout>-1</timeout><throttle>5000</throttle>", event("in", "made"), "/log")))
	r.SetClock("2025-06-01 00:00:00")
	id := r.Job("-Doozie.coord.application.path=/c.xml", "-run")
	r.Await("SELECT count(*) FROM sys.schedule_runs WHERE schedule = '"+id+"'", "1000")
}
