package main

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	tutorialStep = regexp.MustCompile("(?s)```(sh|text)\n(.*?)```|Stop the last worker")
	startsANode  = regexp.MustCompile(`skep (serve|worker) `)
)

func TestTheTutorialRuns(t *testing.T) {
	if _, err := exec.LookPath("psql"); err != nil && os.Getenv("SKEP_TEST_REQUIRE_PROGRAMS") == "" {
		t.Skip("psql is not installed")
	}
	t.Parallel()
	home, programs := t.TempDir(), t.TempDir()
	must(0, os.Symlink(must(os.Executable()), filepath.Join(programs, "skep")))
	// The server picks free ports, and the later steps are told them.
	ports := map[string]string{"RPC": "0"}
	var node *exec.Cmd
	var output string
	for _, step := range tutorialStep.FindAllStringSubmatch(string(must(os.ReadFile("../../docs/tutorial.md"))), -1) {
		script := strings.NewReplacer("8020", ports["RPC"], "5433", ports["PostgreSQL"]).Replace(step[2])
		shell := exec.CommandContext(t.Context(), "sh", "-ec", startsANode.ReplaceAllString(script, "exec $0"))
		shell.Dir = home
		shell.Env = append(skep(t).Env, "PATH="+programs+":"+os.Getenv("PATH"), "SKEP_PG=127.0.0.1:0", "SKEP_HTTP=127.0.0.1:0")
		switch {
		case step[1] == "text":
			same(t, output, step[2])
		case step[1] == "":
			must(0, node.Process.Kill())
		case startsANode.MatchString(script):
			node = shell
			awaitPorts(t, node, ports)
		default:
			var messages string
			var status int
			if output, messages, status = outcome(shell); status != 0 {
				t.Fatalf("%s: status %d: %s", script, status, messages)
			}
		}
	}
}

// awaitPorts starts a node, and notes those of its ports that are not known yet.
func awaitPorts(t *testing.T, node *exec.Cmd, ports map[string]string) {
	lines := bufio.NewScanner(must(node.StdoutPipe()))
	must(0, node.Start())
	t.Cleanup(func() { _, _ = node.Process.Kill(), node.Wait() })
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		if _, port, err := net.SplitHostPort(words[len(words)-1]); err == nil && strings.Trim(ports[words[0]], "0") == "" {
			ports[words[0]] = port
		}
		if words[0] == "RPC" {
			return
		}
	}
	t.Fatalf("%s did not start", node)
}
