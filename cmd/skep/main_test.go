package main

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// asSkep makes the test binary run as the command itself.
const asSkep = "SKEP_TEST_RUN_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asSkep) != "" {
		main()
		return
	}
	// A server that is killed cannot report a data race by its exit status. And by default each process would sleep as it ends.
	reports := must(os.MkdirTemp("", "skep-races-"))
	must(0, os.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(reports, "race")))
	status := m.Run()
	for _, report := range must(filepath.Glob(reports + "/*")) {
		fmt.Println(string(must(os.ReadFile(report))))
		status = 1
	}
	must(0, os.RemoveAll(reports))
	os.Exit(status)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func skep(t *testing.T, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), must(os.Executable()), args...)
	command.Env = append(os.Environ(), asSkep+"=1", "SKEP_SERVER=", "SKEP_USER=", "SKEP_PASSWORD=")
	return command
}

func outcome(command *exec.Cmd) (rows, messages string, status int) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		panic(err)
	}
	return stdout.String(), stderr.String(), command.ProcessState.ExitCode()
}

func sql(t *testing.T, data, script string) string {
	t.Helper()
	rows, messages, status := outcome(skep(t, "sql", "--data", data, "-S", "-e", script))
	if status != 0 {
		t.Fatalf("%s: %s", script, messages)
	}
	return strings.TrimSpace(rows)
}

type process struct {
	*exec.Cmd
	pg, http, psqlLine string
}

// startServe returns when `skep serve` has said how to connect.
func startServe(t *testing.T, data string) *process {
	p := &process{Cmd: skep(t, "serve", "--data", data, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0")}
	lines := bufio.NewScanner(must(p.StdoutPipe()))
	p.Stderr = os.Stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.kill)
	for lines.Scan() {
		switch words := strings.Fields(lines.Text()); {
		case words[0] == "PostgreSQL":
			p.pg = words[1]
		case words[0] == "HTTP":
			p.http = words[1]
		case strings.HasPrefix(words[0], "PGPASSWORD="):
			p.psqlLine = lines.Text()
			return p
		}
	}
	t.Fatal("the server did not start")
	return nil
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func TestHiveFlagsAndOutput(t *testing.T) {
	folder := t.TempDir()
	write := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(folder, name)
	}
	script := write("job.hql", "source "+write("row.hql", "SELECT '${greeting}' AS g, '${env:WHO}' AS w, ${hiveconf:n} / 2 AS h, NULL AS n, true AS b")+
		";\n-- a comment; with a semicolon\nSELECT * FROM t;\nSELECT\n  missing FROM t;\nSELECT 'not reached';")
	command := skep(t, "sql", "--data", filepath.Join(folder, "data"), "-i", write("init.hql", "CREATE TABLE t AS SELECT array(1) AS a"),
		"--hivevar", "greeting=a;b", "-hiveconf", "n=7", "--hiveconf", "hive.cli.print.header=true", "--database", "default", "-f", script)
	command.Env = append(command.Env, "WHO=ann")
	rows, messages, status := outcome(command)
	if want := "g\tw\th\tn\tb\na;b\tann\t3.5\tNULL\ttrue\na\n[1]\n"; rows != want || status != 1 {
		t.Errorf("exit status %d with rows\n%s", status, rows)
	}
	if !strings.Contains(messages, "Fetched: 1 row(s)") || !strings.Contains(messages, "job.hql:5:   missing FROM t\n") {
		t.Errorf("the messages are\n%s", messages)
	}
}

func TestScriptsRunFileCommandsAndPrograms(t *testing.T) {
	const script = `SET hivevar:folder=/made; dfs -mkdir -p '${folder}/a b'; dfs -ls -C ${folder}; !echo "two  words" ${folder};`
	if got := sql(t, t.TempDir(), script); got != "/made/a b\ntwo  words /made" {
		t.Errorf("got %q", got)
	}
	if rows, _, status := outcome(skep(t, "sql", "--data", t.TempDir(), "-e", "dfs -rm /missing; SELECT 1")); rows != "" || status != 1 {
		t.Errorf("a failed command gave %q and exit status %d", rows, status)
	}
}

func TestServe(t *testing.T) {
	data := filepath.Join(t.TempDir(), "a folder")
	p := startServe(t, data)
	sql(t, data, "CREATE TABLE t AS SELECT 42 AS n")
	if mode := must(os.Stat(filepath.Join(data, "password"))).Mode(); mode.Perm() != 0o600 {
		t.Errorf("the password file has mode %v", mode)
	}
	for password, want := range map[string]string{
		strings.TrimSpace(string(must(os.ReadFile(filepath.Join(data, "password"))))): "42\n", "wrong": "password authentication failed",
	} {
		command := skep(t, "sql", "--server", p.http, "-e", "SELECT n FROM t")
		command.Env = append(command.Env, "SKEP_PASSWORD="+password)
		if rows, messages, _ := outcome(command); !strings.Contains(rows+messages, want) {
			t.Errorf("over HTTP: %s%s", rows, messages)
		}
	}
	if _, messages, status := outcome(skep(t, "serve", "--data", data, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0")); status != 1 || !strings.Contains(messages, "in use") {
		t.Errorf("a second server on the folder: %s", messages)
	}
	t.Run("the printed psql line works", func(t *testing.T) {
		if _, err := exec.LookPath("psql"); err != nil && os.Getenv("SKEP_TEST_REQUIRE_PROGRAMS") == "" {
			t.Skip("psql is not installed")
		}
		if rows, messages, _ := outcome(exec.Command("sh", "-c", p.psqlLine+" -XAtc 'SELECT n FROM t'")); rows != "42\n" {
			t.Errorf("%s: %s%s", p.psqlLine, rows, messages)
		}
	})
	if err := errors.Join(p.Process.Signal(os.Interrupt), p.Wait()); err != nil {
		t.Errorf("stopping: %v", err)
	}
	if got := sql(t, data, "SELECT n FROM t"); got != "42" {
		t.Errorf("after a restart: %s", got)
	}
}

func TestCtrlCCancelsAStatement(t *testing.T) {
	const endless = "SELECT sum(a * b % 7) FROM generate_series(1, 1000000) a(a), generate_series(1L, 1000000) b(b)"
	command := skep(t, "sql", "--data", t.TempDir(), "-v", "-e", endless+"; SELECT 'not reached'")
	messages := bufio.NewReader(must(command.StderrPipe()))
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	must(messages.ReadString('\n'))
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	failure, _ := messages.ReadString('\n')
	if _ = command.Wait(); !strings.Contains(failure, "57014") || command.ProcessState.ExitCode() != int(interrupted) {
		t.Errorf("%v after %q", command.ProcessState, failure)
	}
}

func TestDemo(t *testing.T) {
	folder := t.TempDir()
	if _, _, err := writeSalesFiles(folder); err != nil {
		t.Fatal(err)
	}
	// The answer is worked out from the files, without SQL.
	var sales, pence [4]int
	for _, name := range must(filepath.Glob(folder + "/*.csv")) {
		for _, record := range must(csv.NewReader(bytes.NewReader(must(os.ReadFile(name)))).ReadAll())[1:] {
			if quarter := (must(time.Parse(time.DateTime, record[1])).Month() - 1) / 3; record[5] != "" {
				sales[quarter]++
				pence[quarter] += must(strconv.Atoi(record[4])) * must(strconv.Atoi(strings.Replace(record[5], ".", "", 1)))
			}
		}
	}
	command := skep(t, "demo")
	command.Dir = t.TempDir()
	output, messages, status := outcome(command)
	for i := range sales {
		row := fmt.Sprintf(`(?m)^%d +%d +%d\.%02d$`, i+1, sales[i], pence[i]/100, pence[i]%100)
		if !regexp.MustCompile(row).MatchString(output) || status != 0 {
			t.Fatalf("no row %s in\n%s%s", row, output, messages)
		}
	}
	if got := sql(t, filepath.Join(command.Dir, defaultData), "SELECT count(DISTINCT day), count(DISTINCT store) FROM demo.sales"); got != "365\t5" {
		t.Errorf("days and stores: %s", got)
	}
	if got := sql(t, filepath.Join(command.Dir, defaultData), "SELECT sum(revenue) = (SELECT sum(amount) FROM demo.sales WHERE day >= '2025-12-29') FROM demo.store_days"); got != "true" {
		t.Errorf("the schedule's summary adds up: %s", got)
	}
}

func TestScriptsRunHoweverTheyWereSaved(t *testing.T) {
	data, file := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "script.hql")
	for _, script := range []string{"\xef\xbb\xbfSELECT 7;\r\n", "\xff\xfeS\x00E\x00L\x00E\x00C\x00T\x00 \x007\x00"} {
		must(0, os.WriteFile(file, []byte(script), 0o600))
		piped := skep(t, "sql", "--data", data, "-i", file)
		piped.Stdin = strings.NewReader(script)
		if rows, messages, _ := outcome(piped); rows != "7\n7\n" {
			t.Errorf("%q gave %q, %s", script, rows, messages)
		}
	}
}

func TestADumpsDefaultsFillWhatAnInsertLeavesOut(t *testing.T) {
	data, file := filepath.Join(t.TempDir(), "data"), filepath.Join(t.TempDir(), "dump.sql")
	must(0, os.WriteFile(file, []byte("CREATE TABLE t (a INT, b INT DEFAULT '5', c INT DEFAULT -1, d INT, e INT AS (a + 1)); INSERT INTO t (a) VALUES (1);"), 0o600))
	if report, messages, _ := outcome(skep(t, "load", "--data", data, file)); !strings.Contains(report, "Left t.e NULL") {
		t.Errorf("got %s%s", report, messages)
	}
	same(t, sql(t, data, "SELECT * FROM t"), "1\t5\t-1\tNULL\tNULL")
}
