package main

import (
	"slices"
	"strings"
	"testing"
)

func TestJobsPastALimitAreRefused(t *testing.T) {
	d := newDesk(t, map[string]string{
		"lines": strings.Repeat("a\n", 100_002), "one": "a\n", "long.pig": strings.Repeat(" ", 4<<20+1),
		"deep.pig":    "A = LOAD 'one' AS (n:int); B = FOREACH A GENERATE " + strings.Repeat("(", 201) + "n" + strings.Repeat(")", 201) + ";",
		"many.pig":    strings.Repeat("A = LOAD 'one';\n", 2001),
		"counters.sh": `seq 1001 | sed 's/.*/reporter:counter:g,&,1/' >&2`,
		"line.sh":     `head -c 70000000 /dev/zero`,
	})
	job := func(input string, options ...string) []string {
		return slices.Concat([]string{"streaming", "-D", "mapreduce.map.maxattempts=1"}, options, []string{"-input", input, "-output", "out"})
	}
	for _, c := range []struct {
		want string
		args []string
	}{
		{"10000", job("one", "-numReduceTasks", "10001")},
		{"100000", job("one", "-D", "mapreduce.job.maps=100001")},
		{"at most 100000 map tasks", job("lines", "-D", "mapreduce.input.fileinputformat.split.maxsize=1")},
		{"at most 100000 map tasks", job("lines", "-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat")},
		{"at most 1000 counters", job("one", "-files", "counters.sh", "-mapper", "counters.sh")},
		{"a line of more than 64 MiB", job("one", "-files", "line.sh", "-mapper", "line.sh")},
		{"longer than 4 MiB", []string{"pig", "long.pig"}},
		{"nested more than 200 deep", []string{"pig", "deep.pig"}},
		{"at most 2000 statements", []string{"pig", "many.pig"}},
		{"from 1 to 256", []string{"sqoop", "import", "--connect", "jdbc:postgresql://127.0.0.1:1/none", "--table", "t", "-m", "257"}},
	} {
		if _, messages, status := outcome(d.command(c.args[0], c.args[1:]...)); status == 0 || !strings.Contains(messages, c.want) {
			t.Errorf("%q: exit status %d, %.500s; want %q", c.args, status, messages, c.want)
		}
	}
}
