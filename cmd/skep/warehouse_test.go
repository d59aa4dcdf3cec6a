package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// warehouse is a server with a known password, and the clients that use it.
type warehouse struct {
	t           *testing.T
	data, http  string
	user        string
	environment []string
	server      *exec.Cmd
}

const warehousePassword = "for the test"

func startWarehouse(t *testing.T, data string, environment ...string) warehouse {
	w := warehouse{t: t, data: data, user: "skep", environment: append(environment, "SKEP_PASSWORD="+warehousePassword)}
	w.server = skep(t, "serve", "--data", data, "--pg", "127.0.0.1:0", "--http", "127.0.0.1:0")
	w.server.Env, w.server.Stderr = append(w.server.Env, w.environment...), os.Stderr
	lines := bufio.NewScanner(must(w.server.StdoutPipe()))
	if err := w.server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.kill)
	for lines.Scan() {
		if address, found := strings.CutPrefix(strings.TrimSpace(lines.Text()), "HTTP "); found {
			w.http = strings.Fields(address)[0]
			return w
		}
	}
	t.Fatal("the server did not start")
	return w
}

func (w warehouse) kill() { _, _ = w.server.Process.Kill(), w.server.Wait() }

// as logs in as another user, whose password is the same.
func (w warehouse) as(user string) warehouse {
	w.sql("CREATE USER " + user + " PASSWORD '" + warehousePassword + "'")
	w.user = user
	return w
}

func (w warehouse) command(args ...string) *exec.Cmd {
	command := skep(w.t, args...)
	command.Env = slices.Concat(command.Env, w.environment, []string{"SKEP_SERVER=" + w.http, "SKEP_USER=" + w.user})
	return command
}

// run returns the output of a command that must succeed.
func (w warehouse) run(args ...string) string {
	w.t.Helper()
	output, messages, status := outcome(w.command(args...))
	if status != 0 {
		w.t.Fatalf("%q: status %d: %s", args, status, messages)
	}
	return strings.TrimSpace(output)
}

func (w warehouse) says(status int, text string, args ...string) {
	w.t.Helper()
	expectOutcome(w.t, w.command(args...), status, text)
}

func (w warehouse) sql(script string) string {
	w.t.Helper()
	return w.run("sql", "-S", "-e", script)
}

func (w warehouse) put(name, content string) {
	w.t.Helper()
	w.run("dfs", "-mkdir", "-p", filepath.Dir(name))
	w.run("dfs", "-put", "-f", save(w.t, w.t.TempDir(), "file", content), name)
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
