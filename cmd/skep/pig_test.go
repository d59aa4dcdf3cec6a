package main

import (
	"os"
	"strings"
	"testing"
)

const pigLoads = `A = LOAD 'a' USING PigStorage(',') AS (k:int, name:chararray, x:double); B = LOAD 'b' AS (k:int, word:chararray); T = LOAD 't' AS (line);` + "\n"

func TestPigScripts(t *testing.T) {
	d := newDesk(t, map[string]string{
		"a": "1,ann,2.5\n1,bob\n2,cy,4\n,dee,1\n,,3\n", "b": "\ufeff1\tone\r\n3\tthree\r\n\tnone\r\n", "t": "a b,(a)*c\n\" \"\nb a\n",
		"values": "# overridden\nEND = 'ree'\nLOW=0\n",
	})
	sql(t, d.data, "CREATE TABLE words (id INT, word STRING) PARTITIONED BY (dt STRING)")
	for _, c := range strings.Split(string(must(os.ReadFile("testdata/pig.txt"))), "\n\n")[1:] {
		script, expected, _ := strings.Cut(c, "\n--\n")
		want, mistake, fails := strings.Cut(strings.TrimSpace(expected), "!")
		got, messages, status := outcome(d.command("pig", "-param_file", "values", "-p", "LOW=2", "-e", pigLoads+script))
		if got, want = strings.TrimSpace(got), strings.TrimSpace(want); !strings.Contains(script, "= ORDER") {
			got, want = sortedLines(got), sortedLines(want)
		}
		if got != want || fails != (status == 2) || !fails && status != 0 || !strings.Contains(messages, mistake) {
			t.Errorf("%s\ngot\n%s\nwant\n%s\n%s", script, got, expected, messages)
		}
	}
}

func TestPigStoresShareOneJobAndOneCommit(t *testing.T) {
	d := newDesk(t, map[string]string{
		"n":     "3\n1\n2147483647\n",
		"s.pig": "N = LOAD 'n' AS (n:int);\nO = ORDER N BY n DESC; STORE O INTO '$OUT/sorted';\nM = FOREACH N GENERATE n + $ADD; STORE M INTO '$OUT/more';",
	})
	if _, messages, _ := outcome(d.command("pig", "-p", "OUT=bad", "-p", "ADD=1", "s.pig")); !strings.Contains(messages, "range") || d.exists("bad") {
		t.Errorf("a failed script has left output, or not said why it failed: %s", messages)
	}
	if messages := d.ok("pig", "-p", "OUT=good", "-p", "ADD=1L", "s.pig"); strings.Count(messages, "Running job") != 1 {
		t.Errorf("expected one job: %s", messages)
	}
	if listed := d.ok("dfs", "-ls", "-d", "good/sorted"); !strings.HasPrefix(listed, "drwx------") {
		t.Errorf("other users can read the output: %s", listed)
	}
	if d.parts("good/sorted") != "2147483647\n3\n1\n" || d.ok("dfs", "-cat", "good/more/part-?-00000", "good/more/_SUCCESS") != "4\n2\n2147483648\n" {
		t.Error(d.ok("dfs", "-ls", "-R", "good"))
	}
}
