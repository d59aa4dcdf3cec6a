package oozie_test

import (
	"flag"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skep/internal/testprogram"
	"skep/server"
	"skep/server/rig"
)

var suite = flag.String("suite", "", "a folder with Oozie's own examples, and their expected output")

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n")), "\n")
}

// TestOoziesExamples runs the applications that come with Oozie, unchanged.
func TestOoziesExamples(t *testing.T) {
	if *suite == "" {
		t.Skip("needs -suite")
	}
	sshConfig, sshCommands := rig.SSH(t)
	r := rig.Start(t, "2025-01-01 00:00:00", func(c *server.Config) { c.SSHConfig = sshConfig })
	const home = "/user/skep/examples"
	r.Upload(filepath.Join(*suite, "examples"), home)
	r.Put(home+"/input-data/table/rows", "1\n2\n")
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(*suite, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(content)
	}
	data, identity := read("examples/input-data/text/data.txt"), read("expected/map-reduce.txt")
	aggregated := func(folder string) map[string]string {
		return map[string]string{folder + "/2010/01/01/01": read("expected/aggregator-01.txt"), folder + "/2010/01/01/02": read("expected/aggregator-02.txt")}
	}
	const actions = "SELECT count(*), min(nominal_time), max(nominal_time) FROM sys.schedule_runs WHERE schedule = 'ID' AND state = 'SUCCEEDED'"
	const six, two = "6|2010-01-01 00:00:00+00|2010-01-01 00:50:00+00", "2|2010-01-01 01:00:00+00|2010-01-01 02:00:00+00"
	for _, example := range []struct {
		properties  string
		files       map[string]string
		query, rows string
	}{
		{properties: "no-op/job"}, {properties: "ssh/job"},
		{"shell/job", nil, "SELECT transition FROM sys.workflow_nodes WHERE job_id = 'ID' AND node = 'check-output'", "end"},
		{"cron/job", nil, actions, six}, {"cron-schedule/job", nil, actions, six},
		{"sla/job", nil, "SELECT state, count(*) FROM sys.slas GROUP BY 1", "MISS|4"},
		{"hive/job", map[string]string{"hive": "1\n2\n"}, "SELECT sum(a) FROM test", "3"},
		{"hive2/job", map[string]string{"hive2": "1\n2\n"}, "SELECT sum(a) FROM test", "3"},
		{properties: "streaming/job", files: map[string]string{"streaming/part-00000": read("expected/streaming.txt"), "streaming/_SUCCESS": ""}},
		{properties: "distcp/job", files: map[string]string{"distcp/data.txt": data}},
		{properties: "pig/job", files: map[string]string{"pig": data}},
		{properties: "sqoop/job", files: map[string]string{"sqoop/part-m-00000": "1,a\n2,a\n3,a\n"}},
		{properties: "sqoop-freeform/job", files: map[string]string{"sqoop-freeform/part-m-00000": "1,a\n2,a\n3,a\n"}},
		{properties: "map-reduce/job", files: map[string]string{"map-reduce/part-00000": identity, "map-reduce/_SUCCESS": ""}},
		{"subwf/job", map[string]string{"subwf/part-00000": identity}, "SELECT state FROM sys.oozie_jobs WHERE parent_id = 'ID'", "SUCCEEDED"},
		{properties: "hadoop-el/job", files: map[string]string{"hadoop-el/part-00000": identity}},
		{"aggregator/job", aggregated("aggregator/aggregatedLogs"), actions, two},
		{"aggregator/job-with-offset", aggregated("aggregator/aggregatedLogs"), actions, two},
		{"bundle/job", aggregated("aggregator/aggregatedLogs"), "SELECT kind, state FROM sys.oozie_jobs WHERE parent_id = 'ID'", "coordinator|SUCCEEDED"},
		{"coord-input-logic/job", aggregated("inputLogic"), actions, two},
	} {
		t.Run(example.properties, func(t *testing.T) {
			c := r.As(t, "skep")
			c.Request("DELETE", "/webhdfs/v1"+home+"/output-data?op=DELETE&recursive=true", "")
			config := filepath.Join(*suite, "examples/apps", example.properties+".properties")
			if out, err := c.Oozie("validate", filepath.Dir(config), "-config", config); err != nil || out != "Valid workflow-app\n" {
				t.Errorf("validate: %s %v", out, err)
			}
			id := c.Job("-config", config, "-run")
			if c.AwaitJob(id, "SUCCEEDED"); example.query != "" {
				c.Await(strings.ReplaceAll(example.query, "ID", id), example.rows)
			}
			for name, want := range example.files {
				got, isFile := c.Cat(home + "/output-data/" + name)
				if !isFile {
					got, want = sortedLines(c.CatAll(home+"/output-data/"+name)), sortedLines(want)
				}
				if got != want {
					t.Errorf("%s holds:\n%s\nwant:\n%s", name, got, want)
				}
			}
		})
	}
	sshCommands.Await(t, `echo "Hello Oozie!"`)
	t.Run("hcatalog", func(t *testing.T) {
		c := r.As(t, "skep")
		c.Run(`CREATE TABLE invites (foo int, bar text, car text) PARTITIONED BY (ds text, region text); CREATE TABLE oozie LIKE invites`)
		id := c.Job("-config", filepath.Join(*suite, "examples/apps/hcatalog/job.properties"), "-run")
		c.Await("SELECT count(*) FROM sys.schedule_runs WHERE schedule = '"+id+"' AND waiting_for LIKE '%/invites/ds=2010-01-01;region=usa'", "2")
		c.Run(`INSERT INTO invites VALUES (1, 'x', 'z', '2010-01-01', 'usa'), (2, 'y', 'z', '2010-01-01', 'peru')`)
		c.AwaitJob(id, "SUCCEEDED")
		c.Expect(`SELECT DISTINCT * FROM oozie`, "1|x|z|2011-01-01|usa")
	})
	t.Run("sqoop with PostgreSQL", func(t *testing.T) {
		database, c := testprogram.Postgres(t), r.As(t, "skep")
		database.SQL(`CREATE TABLE "TT" ("I" int PRIMARY KEY, "S" text); INSERT INTO "TT" VALUES (1, 'a'), (2, 'a'), (3, 'a'); CREATE VIEW tt AS SELECT "I" AS i, "S" AS s FROM "TT"`)
		address := strings.NewReplacer(
			"jdbc:hsqldb:file:db.hsqldb", database.URL+"?user=ann&amp;password="+url.QueryEscape(testprogram.Password),
			"<arg>sa</arg>", "<arg>ann</arg>", "<arg></arg>", "<arg>"+html.EscapeString(testprogram.Password)+"</arg>")
		for _, name := range []string{"sqoop", "sqoop-freeform"} {
			c.Put(home+"/apps/"+name+"/workflow.xml", address.Replace(read("examples/apps/"+name+"/workflow.xml")))
			c.AwaitJob(c.Job("-config", filepath.Join(*suite, "examples/apps", name, "job.properties"), "-run"), "SUCCEEDED")
			if got, _ := c.Cat(home + "/output-data/" + name + "/part-m-00000"); got != "1,a\n2,a\n3,a\n" {
				t.Errorf("%s wrote %q", name, got)
			}
		}
	})
	for properties, names := range map[string][]string{
		"spark/job": {"spark"}, "pyspark/job": {"spark"}, "git/job": {"git"}, "java-main/job": {"DemoJavaMain"},
		"datelist-java-main/job": {"DateList"}, "demo/job": {"DemoMapper", "DemoReducer"}, "custom-main/job": {"DemoMapper", "DemoMapReduceMain", "DemoPigMain"},
		"map-reduce/job-with-config-class": {"SampleOozieActionConfigurator"},
	} {
		config := filepath.Join(*suite, "examples/apps", properties+".properties")
		for _, args := range [][]string{{"validate", filepath.Dir(config), "-config", config}, {"job", "-config", config, "-run"}} {
			_, err := r.Oozie(args...)
			for _, name := range names {
				if err == nil || !strings.Contains(err.Error(), name) {
					t.Errorf("%s of %s is not refused for %s: %v", args[0], properties, name, err)
				}
			}
		}
	}
}
