package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFileCommandsOpenAFolderAndLeaveNoGarbage(t *testing.T) {
	data := t.TempDir()
	run := func(input string, args ...string) string {
		t.Helper()
		command := skep(t, append(args, "--data", data)...)
		command.Stdin = strings.NewReader(input)
		output, messages, status := outcome(command)
		if status != 0 {
			t.Fatalf("%v: status %d, %s", args, status, messages)
		}
		return output
	}
	for _, rows := range []string{"1\n", "2\n3\n"} {
		run(rows, "dfs", "-put", "-f", "-", "in/rows")
	}
	if blocks := must(filepath.Glob(data + "/blocks/*/*")); len(blocks) != 1 {
		t.Errorf("the blocks are %v", blocks)
	}
	if got := sql(t, data, "CREATE EXTERNAL TABLE t (n int) LOCATION '/user/skep/in'; SELECT sum(n) FROM t"); got != "5" {
		t.Errorf("the table adds up to %s", got)
	}
	if got := run("", "fsck", "/"); !strings.HasSuffix(got, "is HEALTHY\n") {
		t.Error(got)
	}
	for _, block := range must(filepath.Glob(data + "/blocks/*/*")) {
		if err := os.WriteFile(block, bytes.Replace(must(os.ReadFile(block)), []byte("2\n3\n"), []byte("2\n4\n"), 1), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	startServe(t, data)
	if rows, messages, status := outcome(skep(t, "dfs", "--data", data, "-cat", "in/rows")); rows != "" || status != 1 || !strings.Contains(messages, "cannot read /user/skep/in/rows") {
		t.Errorf("a rotten file gave %q, status %d, %s", rows, status, messages)
	}
	(&testCluster{t: t}).await("fsck to report the damage", func() bool {
		report, _, status := outcome(skep(t, "fsck", "--data", data, "/"))
		return status == 1 && strings.HasSuffix(report, "is CORRUPT\n")
	})
}
