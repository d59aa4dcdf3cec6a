package shell

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"skep/dfs/webhdfs"
)

func TestManyFilesKeepTheirOrder(t *testing.T) {
	client := &webhdfs.Client{Server: serve(t), User: "etl"}
	run := func(wantExit int, args ...string) (stdout, stderr string) {
		t.Helper()
		var out, failures strings.Builder
		if exit := (Shell{Client: client, Stdout: &out, Stderr: &failures}).Run(t.Context(), args); exit != wantExit {
			t.Fatalf("%v: exit %d: %s", args, exit, &failures)
		}
		return out.String(), failures.String()
	}
	t.Chdir(t.TempDir())
	check(t, os.MkdirAll("many/other", 0o700))
	var all, refusals string
	for n := range 3 * defaultAtOnce {
		name, text := fmt.Sprintf("%03d", n), strings.Repeat(fmt.Sprintln(n), []int{1, 0, 50, 1, 20000}[n%5])
		check(t, os.WriteFile("many/"+name, []byte(text), 0o600))
		all, refusals = all+text, refusals+"put: `/many/"+name+"': File exists\n"
	}
	check(t, os.WriteFile("many/other/000", []byte("last"), 0o600))

	run(0, "-put", "many", "/")
	if _, got := run(1, "-put", "-t", "4", "many/0*", "/many"); got != refusals {
		t.Errorf("got %s", got)
	}
	run(0, "-get", "/many", "back")
	for _, folder := range []string{"/many", "file://" + os.Getenv("PWD") + "/back"} {
		if got, _ := run(0, "-cat", folder+"/0*"); got != all {
			t.Errorf("%s has other bytes", folder)
		}
	}
	// Of two files with one name, the first stays, or with -f the last.
	for flag, want := range map[string]string{"-d": "0\n", "-f": "last"} {
		run(0, "-mkdir", "/into"+flag)
		run(strings.Count(flag, "d"), "-put", flag, "many/000", "many/other/000", "/into"+flag)
		if got, _ := run(0, "-cat", "/into"+flag+"/000"); got != want {
			t.Errorf("with %s: got %q", flag, got)
		}
	}
	run(0, "-moveFromLocal", "many", "/moved")
	if got, _ := run(0, "-cat", "/moved/0*"); got != all {
		t.Error("files were lost in the move")
	}
}
