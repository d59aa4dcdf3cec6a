// Command console times each page of the web console in Chromium, on a server with many tables and past jobs.
package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-rod/rod"

	"skep/benchmarks/internal/rig"
	"skep/internal/browser"
)

const targetMilliseconds = 200

func main() {
	binary := flag.String("skep", "", "the binary to measure (default: build one)")
	tables := flag.Int("tables", 1000, "tables, each with rows")
	jobs := flag.Int("jobs", 10_000, "past jobs")
	visits := flag.Int("visits", 7, "visits to each page")
	flag.Parse()
	err := rig.WithServer(*binary, func(server *rig.Skep, scratch string) error {
		job, err := fill(server, *tables, *jobs)
		if err != nil {
			return err
		}
		return measure(server, filepath.Join(scratch, "data"), job, *visits)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// fill returns the id of a job.
func fill(server *rig.Skep, tables, jobs int) (string, error) {
	conn, err := server.Connect()
	if err != nil {
		return "", err
	}
	defer conn.Close()
	var statements []string
	for i := range tables {
		statements = append(statements, fmt.Sprintf("CREATE TABLE t%d AS SELECT n, n * 2 AS twice, 'a' AS label FROM generate_series(1, 100) AS g (n)", i))
	}
	for i := range 20 {
		statements = append(statements,
			fmt.Sprintf("CREATE SCHEDULED QUERY s%d EVERY DAY AT '02:00' AS $$ SELECT count(*) FROM t0 $$", i),
			fmt.Sprintf("BACKFILL s%d FROM '2025-03-01' TO '2025-03-31'", i))
	}
	for i := range jobs {
		statements = append(statements, fmt.Sprintf("SELECT label, sum(n + %d) FROM t0 GROUP BY label", i))
	}
	if err := rig.Run(conn, statements...); err != nil {
		return "", err
	}
	found, err := conn.Query("SELECT max(job_id), count(*), (SELECT count(*) FROM sys.tables) FROM sys.jobs WHERE state = 'succeeded'")
	if err != nil {
		return "", err
	}
	fmt.Printf("%s past jobs, %s tables\n", found[0][1], found[0][2])
	return found[0][0], nil
}

func measure(server *rig.Skep, data, job string, visits int) error {
	chromium, findErr := exec.LookPath("chromium")
	login, parseErr := url.Parse(server.URL())
	announced, readErr := os.ReadFile(filepath.Join(data, "server.json"))
	var address struct{ HTTP string }
	if err := cmp.Or(findErr, parseErr, readErr, json.Unmarshal(announced, &address)); err != nil {
		return err
	}
	pages := [][2]string{
		{"/tables", "public.t0"}, {"/tables/public/t0", "twice"}, {"/tables/public/t0?tab=Sample", "twice"}, {"/jobs", "succeeded"}, {"/jobs?search=sum(n", "succeeded"},
		{"/jobs/" + job, "Attempts by worker"}, {"/schedules", "s19"}, {"/schedules/s0", "March 2025"}, {"/cluster", "leader"},
		{"/files/user/hive/warehouse", "t0/"}, {"/query", "public"},
	}
	times := map[string][]float64{}
	if err := rod.Try(func() {
		running, stop := browser.Start(chromium)
		defer stop()
		tab := browser.Open(running, "http://"+address.HTTP)
		password, _ := login.User.Password()
		tab.LogIn(login.User.Username(), password)
		for range visits {
			for _, page := range pages {
				times[page[0]] = append(times[page[0]], rig.Milliseconds(tab.Visit(page[0])))
				tab.Await("main", page[1])
			}
		}
	}); err != nil {
		return err
	}
	var slow []string
	fmt.Printf("%-40s %9s %9s\n", "page", "first ms", "median ms")
	for _, page := range pages {
		median := slices.Sorted(slices.Values(times[page[0]]))[visits/2]
		if fmt.Printf("%-40s %9.0f %9.0f\n", page[0], times[page[0]][0], median); median > targetMilliseconds {
			slow = append(slow, page[0])
		}
	}
	if slow != nil {
		return fmt.Errorf("over %d ms: %s", targetMilliseconds, strings.Join(slow, ", "))
	}
	return nil
}
