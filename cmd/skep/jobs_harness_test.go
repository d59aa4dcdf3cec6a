package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skep/server"
)

// desk is a user's folder of local files, and the data folder of a server that they use.
type desk struct {
	t            *testing.T
	folder, data string
}

func newDesk(t *testing.T, local map[string]string) *desk {
	data := filepath.Join(t.TempDir(), "data")
	startServe(t, data)
	return deskOf(t, data, local)
}

// deskOf also copies the local files to the user's home folder.
func deskOf(t *testing.T, data string, local map[string]string) *desk {
	d := &desk{t, t.TempDir(), data}
	var tops []string
	for name, contents := range local {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(d.folder, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(d.folder, name), []byte(contents), 0o600))
		if top, _, _ := strings.Cut(name, "/"); !slices.Contains(tops, top) {
			tops = append(tops, top)
		}
	}
	if d.ok("dfs", "-mkdir", "-p", "/user/skep"); tops != nil {
		d.ok("dfs", slices.Concat([]string{"-put"}, tops, []string{"/user/skep"})...)
	}
	return d
}

func (d *desk) command(name string, args ...string) *exec.Cmd {
	command := skep(d.t, append([]string{name, "--data", d.data}, args...)...)
	command.Dir = d.folder
	return command
}

// ok returns all that a successful command has printed.
func (d *desk) ok(name string, args ...string) string {
	d.t.Helper()
	output, messages, status := outcome(d.command(name, args...))
	if status != 0 {
		d.t.Fatalf("%s %q: exit status %d: %s", name, args, status, messages)
	}
	return output + messages
}

func (d *desk) parts(folder string) string { return d.ok("dfs", "-text", folder+"/part-*") }

func (d *desk) exists(name string) bool {
	_, _, status := outcome(d.command("dfs", "-test", "-e", name))
	return status == 0
}

func sortedLines(text string) string {
	return strings.Join(slices.Sorted(strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n")), "\n")
}

func addressOf(data string) string { return must(server.FindAddress(data)).HTTP }
