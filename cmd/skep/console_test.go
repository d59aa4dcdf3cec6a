package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/jackc/pgx/v5/pgconn"

	"skep/console"
	"skep/internal/browser"
	"skep/internal/testprogram"
	"skep/server"
)

const markup = `<img src=x onerror=alert(1)>`

const consoleSetUp = `
ALTER USER skep PASSWORD 'secret';
CREATE USER reader PASSWORD 'secret';
GRANT SELECT ON demo.store_days TO reader;
GRANT SELECT (store) ON demo.sales TO reader;
CREATE TABLE demo.prices (price int);
CREATE TABLE demo."o'dd" (c text);
COMMENT ON TABLE demo."o'dd" IS '` + markup + `';
INSERT INTO demo."o'dd" VALUES ('` + markup + `');
CREATE SCHEDULED QUERY priced EVERY DAY AT '02:00' AS $$ ASSERT (SELECT count(*) FROM demo.prices) > 0 AS 'no prices ` + markup + `'; $$;
BACKFILL priced FOR '2025-12-24';
CREATE SCHEDULED QUERY patient EVERY DAY AT '02:00' WAIT FOR PARTITION demo.sales (day = '${nominal_date}') AS $$ SELECT 1 $$;
BACKFILL patient FOR '2026-01-02';`

const consoleWorkflow = `<workflow-app xmlns="uri:oozie:workflow:0.5" name="mover"><start to="move"/>
<action name="move"><fs><move source="/in" target="/out"/></fs><ok to="end"/><error to="fail"/></action>
<kill name="fail"><message>no input</message></kill><end name="end"/></workflow-app>`

// sendToServer makes a request as the administrator, and panics if it fails.
func sendToServer(consoleAddress, method, path, body string) {
	request, err := http.NewRequestWithContext(context.Background(), method, strings.TrimSuffix(consoleAddress, console.Prefix)+path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.SetBasicAuth("skep", "secret")
	request.Header.Set("Content-Type", "application/xml")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		panic(path + ": " + response.Status)
	}
}

// startDemoServer returns the console's address, and a way to run SQL as the administrator that gives the first value.
func startDemoServer(t *testing.T) (address string, sql func(string) string) {
	data := t.TempDir()
	demo := newDemoCommand()
	demo.SetArgs([]string{"--data", data})
	demo.SetOut(io.Discard)
	if err := demo.ExecuteContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	running, err := server.Start(t.Context(), server.Embedded(data))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { running.Close() })
	found, err := server.FindAddress(data)
	if err != nil {
		t.Fatal(err)
	}
	host, port, _ := strings.Cut(found.PG, ":")
	conn, err := pgconn.Connect(t.Context(), fmt.Sprintf("host=%s port=%s user=%s password=%s dbname=skep sslmode=disable", host, port, found.Login, found.Password))
	if err != nil {
		t.Fatal(err)
	}
	return running.ConsoleURL(), func(script string) string {
		results, err := conn.Exec(t.Context(), script).ReadAll()
		if err != nil {
			panic(err)
		}
		if rows := results[len(results)-1].Rows; len(rows) > 0 {
			return string(rows[0][0])
		}
		return ""
	}
}

func TestConsoleInABrowser(t *testing.T) {
	chromium, stop := browser.Start(testprogram.Find(t, "chromium"))
	defer stop()
	address, sql := startDemoServer(t)
	sql(consoleSetUp)
	var tab *browser.Tab
	step := func(name string, act func(expect func(script, want string))) {
		// Each step starts where the one before it ended.
		if t.Failed() {
			return
		}
		t.Run(name, func(t *testing.T) {
			err := rod.Try(func() {
				act(func(script, want string) {
					t.Helper()
					if got := tab.MustEval("async () => String(" + script + ")").Str(); got != want {
						t.Errorf("%s is %q, not %q", script, got, want)
					}
				})
			})
			if err != nil {
				t.Fatalf("%v\nThe page says:\n%s", err, tab.MustElement("body").MustText())
			}
			if faults := tab.Faults(); faults != nil {
				t.Errorf("the browser reports %q", faults)
			}
		})
	}
	texts := func(selector string) string {
		return fmt.Sprintf("[...document.querySelectorAll(%q)].map(node => node.textContent)", selector)
	}

	step("log in", func(expect func(script, want string)) {
		tab = browser.Open(chromium, address)
		tab.LogIn("skep", "wrong")
		tab.Await(".problem", "the user or the password is wrong")
		tab.LogIn("skep", "secret")
		tab.Await(".catalog", "store_days")
		expect("document.cookie", "")
	})
	step("query, chart and graph", func(expect func(script, want string)) {
		const query = "SELECT store, count(*) AS sales FROM demo.sales GROUP BY store"
		counts := sql("SELECT array_to_string(array_agg(sales ORDER BY store), ',') FROM (" + query + ") q")
		tab.Run(query + " ORDER BY store")
		tab.Await(".grid [role=cell]", "")
		expect(texts(".grid [role=cell].number"), counts)
		tab.Press("[role=tab]", "Chart")
		tab.Until(`() => Boolean(window.Chart?.getChart(document.querySelector('canvas')))`)
		expect("Chart.getChart(document.querySelector('canvas')).data.datasets[0].data", counts)
		tab.Press("[role=tab]", "Table")
		tab.Press("a", "Open the job")
		tab.Await(".graph .node", "5 rows")
		tab.Await(".timeline .bar", "")
		id := tab.MustEval(`() => location.hash.split('/').at(-1)`).Str()
		expect(texts(".graph .node")+".length", sql("SELECT count(*) FROM sys.job_stages WHERE job_id = '"+id+"'"))
		tab.Visit("/query")
	})
	step("errors and completion", func(expect func(script, want string)) {
		tab.Run("SELECT 'é😀', stor FROM demo.sales")
		expect(texts(".fault"), "stor")
		tab.MustEval(`() => { const view = document.querySelector('.CodeMirror').CodeMirror; view.setValue('SELECT s.qua FROM demo.sales s'); view.focus(); view.setCursor(0, 12) }`)
		tab.KeyActions().Press(input.ControlLeft).Type(input.Space).MustDo()
		tab.Await(".CodeMirror-hint", "quantity")
		tab.Keyboard.MustType(input.Enter)
		expect("document.querySelector('.CodeMirror').CodeMirror.getValue()", "SELECT s.quantity FROM demo.sales s")
	})
	step("a transaction outlives a reload", func(func(script, want string)) {
		tab.Run("BEGIN; INSERT INTO demo.prices VALUES (77)")
		reloaded := tab.MustWaitNavigation()
		tab.MustReload()
		reloaded()
		tab.Await(".session", "in a transaction")
		tab.Run("SELECT price FROM demo.prices; ROLLBACK")
		tab.Await("[role=cell]", "77")
	})
	step("a large result", func(expect func(script, want string)) {
		tab.Run("SELECT n FROM generate_series(1, 200000) AS g (n) ORDER BY n")
		tab.Await(".status", "Only the first 100,000 rows")
		tab.Await(".grid [role=cell]", "")
		tab.MustEval(`() => document.querySelector('.grid').scrollTo(0, 1e9)`)
		tab.Await(".grid [role=cell]", "100000")
		expect(texts(".grid .row")+".length < 40", "true")
	})
	step("cancel and kill", func(func(script, want string)) {
		const endless = "SELECT count(*) FROM demo.sales a, demo.sales b, demo.sales c WHERE a.order_id + b.order_id + c.order_id < 0"
		tab.Start(endless)
		tab.Await("a", "Open the job")
		tab.Press("button", "Cancel")
		tab.Await(".problem", "cancel")
		tab.Start(endless)
		tab.Press("a", "Open the job")
		tab.Press("button", "Kill")
		tab.Press("dialog button", "Kill the job")
		tab.Await("h1 .badge", "killed")
	})
	step("data stays text", func(expect func(script, want string)) {
		tab.Visit("/tables/demo/o'dd?tab=Sample")
		tab.Await("[role=cell]", markup)
		expect(texts("main img")+".length", "0")
		expect(`await (await import('/console/query/csv.js')).toCSV({columns: [{name: '=a'}, {name: 'b'}],
			rows: [['-1.5', '-1+1'], [' @x', 'say "é", ok'], [null, ''], ['a;=1', '\t+1']]}).text()`,
			"'=a,b\r\n-1.5,'-1+1\r\n' @x,\"say \"\"é\"\", ok\"\r\n,\"\"\r\n\"a;'=1\",\"\t'+1\"\r\n")
	})
	step("rerun a failed run", func(func(script, want string)) {
		tab.Visit("/schedules")
		tab.Await("td", "Waiting for partition day=2026-01-02")
		tab.Press("td a", "priced 2025-12-24")
		tab.Await(".run .problem", "no prices "+markup)
		sql("INSERT INTO demo.prices VALUES (1)")
		tab.Press("button", "Rerun")
		tab.Press("dialog button", "Start the rerun")
		tab.Await(".run .badge", "succeeded")
		tab.Press("button", "Backfill")
		tab.Await(".plan", "This starts 1 run")
		tab.Press("dialog button", "Cancel")
		tab.Press("button", "Suspend")
		tab.Await("h1 .badge", "suspended")
	})
	step("rerun a failed workflow", func(expect func(script, want string)) {
		sendToServer(address, http.MethodPut, "/webhdfs/v1/app/workflow.xml?op=CREATE&data=true", consoleWorkflow)
		sendToServer(address, http.MethodPost, "/oozie/v2/jobs?action=start",
			"<configuration><property><name>oozie.wf.application.path</name><value>/app</value></property></configuration>")
		tab.Visit("/schedules")
		tab.Press("td a", "mover")
		tab.Await("h1 .badge", "killed")
		tab.Await(".problem", "Step move")
		expect(texts(".node.bad .title"), "move,fail")
		sendToServer(address, http.MethodPut, "/webhdfs/v1/in?op=CREATE&data=true", "text")
		tab.Press("button", "Rerun")
		tab.Press("dialog button", "Rerun it")
		tab.Await("h1 .badge", "succeeded")
		tab.Visit("/files/out")
		expect(texts("pre"), "text")
	})
	step("the other pages", func(expect func(script, want string)) {
		for path, text := range map[string]string{
			"/tables": "store_days", "/tables/demo/sales?tab=Partitions": "day=2025-01-01", "/tables/demo/sales?tab=History": "INSERT",
			"/tables/demo/sales?tab=Lineage": "demo.store_days", "/tables/demo/sales?tab=Definition": "CREATE TABLE",
			"/jobs?state=killed": "a.order_id", "/cluster": "leader", "/files/user/hive": "warehouse/",
		} {
			tab.Visit(path)
			tab.Await("main", text)
			expect(texts(".problem"), "")
		}
	})
	step("a read-only user", func(expect func(script, want string)) {
		tab = browser.Open(chromium, address)
		tab.LogIn("reader", "secret")
		tab.Visit("/jobs")
		tab.Await(".empty", "No jobs yet")
		tab.Visit("/tables")
		expect(texts("td a"), "demo.sales,demo.store_days")
		tab.Visit("/tables/demo/sales?tab=Sample")
		tab.Await("[role=cell]", "")
		expect(texts("[role=columnheader][title]"), "storestring")
		for path, text := range map[string]string{
			"/tables/demo/prices": "No such table", "/tables/demo/sales?tab=Partitions": "No partitions to show", "/schedules": "You have no schedules",
			"/schedules/priced": "No such schedule", "/cluster": "Machines are shown to administrators",
			"/files/user/hive/warehouse/demo.db/raw_sales": "denied",
		} {
			tab.Visit(path)
			tab.Await("main", text)
		}
		tab.Visit("/query")
		tab.Run("SELECT count(*) FROM demo.store_days")
		tab.Await("[role=cell]", "15")
		tab.Run("DELETE FROM demo.store_days")
		tab.Await(".problem", "permission denied")
		tab.Press("button", "Log out")
		tab.Await("button", "Log in")
	})
}
