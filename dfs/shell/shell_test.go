package shell

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"skep/dfs"
	"skep/dfs/admin"
	"skep/dfs/webhdfs"
	"skep/internal/journal"
)

var transcript = flag.String("transcript", "testdata/commands.txt", "recorded commands to replay")

// gzippedOne is one.txt as "gzip -k" packs it.
const gzippedOne = "\x1f\x8b\x08\x08\x00\x00\x00\x00\x00\x03one.txt\x00\x4b\xe4\x34\xe4\x4a\xe2\x34\xe2\x02\x00\x5e\x4f\x36\xfa\x08\x00\x00\x00"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a file system whose superuser is etl, and where any password will do.
func serve(t *testing.T) *url.URL {
	j, err := journal.OpenInMemory()
	check(t, err)
	fs, err := dfs.OpenInMemory(j)
	check(t, err)
	authenticate := func(request *http.Request) (dfs.Principal, error) {
		user, _, _ := request.BasicAuth()
		return dfs.Principal{Name: user, Superuser: user == "etl"}, nil
	}
	mux := http.NewServeMux()
	mux.Handle(webhdfs.Prefix+"/", webhdfs.Handler{FS: fs.FS, Authenticate: authenticate})
	mux.Handle(admin.Prefix, admin.Handler{FS: fs.FS, Authenticate: authenticate})
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.Close(); fs.Close(); check(t, j.Close()) })
	address, err := url.Parse(server.URL)
	check(t, err)
	return address
}

var (
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d`)
	record    = regexp.MustCompile(`(?ms)^\$ (?:USER=(\w+) )?(?:hdfs|skep) (\w+)([^\n]*)\n(.*?^\[exit \d+\]\n)`)
)

// A record is a command, its output, the first two lines of its standard error, and its exit code.
func TestTranscript(t *testing.T) {
	script, err := os.ReadFile(*transcript)
	check(t, err)
	server, folder := serve(t), t.TempDir()
	t.Chdir(folder)
	check(t, os.Mkdir("dir", 0o700))
	for name, text := range map[string]string{"one.txt": "a\t1\nb\t2\n", "two.txt": "c\t3\n", "dir/f.txt": "c\t3\n", "one.txt.gz": gzippedOne} {
		check(t, os.WriteFile(name, []byte(text), 0o600))
	}
	records := record.FindAllStringSubmatch(string(script), -1)
	if len(records) != strings.Count(string(script), "\n[exit ") {
		t.Fatalf("only %d records are well formed", len(records))
	}
	for _, parts := range records {
		client := &webhdfs.Client{Server: server, User: cmp.Or(parts[1], "etl")}
		args := strings.Fields(strings.ReplaceAll(parts[3], "${PWD}", folder))
		var stdout, stderr bytes.Buffer
		var exit int
		if parts[2] == "dfs" {
			shell := Shell{Client: client, Stdin: strings.NewReader("from stdin\n"), Stdout: &stdout, Stderr: &stderr}
			exit = shell.Run(t.Context(), append([]string{"-Ddfs.replication=1"}, args...))
		} else {
			exit = admin.Run(t.Context(), client, parts[2], args, &stdout, &stderr)
		}
		for i, line := range strings.SplitAfter(stderr.String(), "\n") {
			if i < 2 && line != "" {
				stdout.WriteString("[stderr] " + line)
			}
		}
		got := fmt.Sprintf("%s[exit %d]\n", timestamp.ReplaceAllString(stdout.String(), "YYYY-MM-DD hh:mm"), exit)
		if got = strings.NewReplacer("hdfs://"+server.Host, "${FS}", folder, "${PWD}").Replace(got); got != parts[4] {
			t.Errorf("%s%s\ngot:\n%swant:\n%s", parts[2], parts[3], got, parts[4])
		}
	}
}
