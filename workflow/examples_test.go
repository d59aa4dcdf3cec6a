package workflow_test

import (
	"os"
	"regexp"
	"testing"

	"skep/server"
	"skep/server/rig"
)

const example = "../examples/daily-sales/"

func read(t *testing.T, name string) string {
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// putSales has no file for Saturday the 4th.
func putSales(r *rig.Rig) {
	const header = "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country\n"
	r.Put("/inbox/sales/2010-12-03.csv", header+"1,07a,\"Jam, red\",2,2010-12-03 09:00:00,1.25,5.0,Peru\n2,07A,Jam,1,2010-12-03 10:00:00,1.5,,Peru\n")
	r.Put("/inbox/sales/2010-12-05.csv", header+"C3,012,Tea,-1,2010-12-05 09:00:00,3,5.0,Peru\nA4,B,Bad debt,1,2010-12-05 09:00:00,-90,,Peru\n")
}

func TestTheExampleOfScheduledQueries(t *testing.T) {
	r := rig.Start(t, "2010-12-06 12:00:00")
	r.Run("SET dialect = hive")
	r.Run(read(t, example+"schedule.sql"))
	putSales(r)
	r.Run(`BACKFILL clean_sales FROM '2010-12-03' TO '2010-12-05'`)
	r.Await(`SELECT day, products, units, net FROM day_totals ORDER BY day`, "2010-12-03|1|3|4.00", "2010-12-05|1|-1|-3.00")
	r.Expect(`SELECT nominal_date, state, count(*) FROM sys.missing_runs GROUP BY 1, 2`, "2010-12-04|SKIPPED|3")
}

func TestTheExampleOfACoordinator(t *testing.T) {
	r := rig.Start(t, "2010-12-06 12:00:00")
	if out, err := r.Oozie("validate", example+"oozie"); err != nil || out != "Valid workflow-app\n" {
		t.Fatalf("%s%v", out, err)
	}
	r.Upload(example+"oozie", "/apps/daily-sales")
	putSales(r)
	id := r.Job("-config", example+"oozie/job.properties", "-Dstart=2010-12-03T21:00Z", "-D", "end=2010-12-06T00:00Z", "-run")
	r.Await(`SELECT state, waiting_for FROM sys.schedule_runs ORDER BY nominal_time`, "SUCCEEDED|", "WAITING|/inbox/sales/2010-12-04.csv", "SUCCEEDED|")
	r.SetClock("2010-12-06 20:30:00")
	r.AwaitJob(id, "DONEWITHERROR")
	if got := r.CatAll("/published/sales/2010/12/03") + r.CatAll("/published/sales/2010/12/05"); got != "07A\t3\t4.00\n012\t-1\t-3.00\n" {
		t.Errorf("the reports hold %q", got)
	}
}

func TestTheManualsExamplesRun(t *testing.T) {
	mail := rig.Mail(t)
	r := rig.Start(t, "2025-04-02 12:00:00", func(c *server.Config) { c.SMTP = mail.URL })
	examples := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(read(t, "../docs/scheduling.md"), -1)
	if len(examples) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, example := range examples {
		r.Run(example[1])
	}
}
