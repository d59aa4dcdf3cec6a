package main

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var streamingTranscript = flag.String("streaming-transcript", "", "a recording of mapred streaming to replay")

func TestStreamingTranscript(t *testing.T) {
	if *streamingTranscript == "" {
		t.Skip("no -streaming-transcript was given")
	}
	const x = "b\t2\na\t1\nnokey\nb\t1\n"
	d := newDesk(t, map[string]string{
		"in/x.txt": x, "in/_skip": "hidden\n", "in/.skip": "hidden\n", "sub/x.txt": x, "sub/d/x.txt": x,
		"kf/x": "11.12.1.2\n11.14.2.3\n11.11.4.1\n11.12.1.1\n11.14.2.2\n11.9.5.5\n",
	})
	records := strings.Split(string(must(os.ReadFile(*streamingTranscript))), "$ mapred streaming ")[1:]
	for _, record := range records {
		line, want, _ := strings.Cut(record, "\n")
		args := splitWords(line)
		folder, got := args[slices.Index(args, "-output")+1], ""
		existed := d.exists(folder)
		_, messages, status := outcome(d.command("streaming", args...))
		if !existed && d.exists(folder) {
			for name := range strings.FieldsSeq(d.ok("dfs", "-ls", "-C", folder)) {
				got += fmt.Sprintf("%s: %q\n", path.Base(name), d.ok("dfs", "-cat", name))
			}
		}
		if got += fmt.Sprintf("[exit %d]\n", status); got != want {
			t.Errorf("%s\ngot\n%swant\n%s%s", line, got, want, messages)
		}
	}
	t.Log(len(records), "commands")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	must(writer.Write([]byte(text)))
	must(0, writer.Close())
	return packed.String()
}

func TestStreaming(t *testing.T) {
	d := newDesk(t, map[string]string{
		"in/a": "\ufeffb\t2\r\na\t1\r\n", "in/b.gz": gzipped("b\t1\nc"), "empty": "", "numbers": "x.10\nx.9\ny.-3\ny.-20\nx.9.5\n", "bounds": "b\n",
		"lib/word": "shipped\n", "seq": string(must(os.ReadFile("../../exec/format/testdata/block_snappy.seq"))),
		"env.sh":  `cat lib/word; echo "$mapreduce_map_input_file $map_input_file $my_name $GIVEN $mapreduce_task_ismap"; echo reporter:counter:g,n,2 >&2`,
		"sum.awk": "#!/usr/bin/awk -f\n{ sum[$1] += $2 } END { for (key in sum) print key \"\\t\" sum[key] }",
	})
	const byNumber = "-D mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator -D map.output.key.field.separator=. -D mapred.text.key.comparator.options="
	for i, c := range []struct{ args, want, message string }{
		{"-input in -mapper cat -reducer cat", "a\t1\nb\t1\nb\t2\nc\t\n", "REDUCE_INPUT_GROUPS=3"},
		{"-input in -mapper cat -reducer 'wc -l' -numReduceTasks 3", "2\t\n1\t\n1\t\n", ""},
		{"-input in -mapper cat -combiner sum.awk -reducer sum.awk -file sum.awk", "a\t1\nb\t3\nc\t0\n", "COMBINE_INPUT_RECORDS=4"},
		{"-D my.name=me -files env.sh,hdfs:///user/skep/lib -input empty -mapper env.sh -cmdenv GIVEN=yes -reducer NONE -io keyonlytext",
			"shipped\nhdfs://skep/user/skep/empty hdfs://skep/user/skep/empty me yes true\n", "\tg\n\t\tn=2"},
		{"-D mapred.input.dir=numbers -D mapred.mapper.class=org.apache.hadoop.mapred.lib.IdentityMapper", "0\tx.10\n5\tx.9\n9\ty.-3\n14\ty.-20\n20\tx.9.5\n", ""},
		{byNumber + "'-k1,1r -k2n' -input numbers -mapper cat -io text", "y.-20\t\ny.-3\t\nx.9\t\nx.9.5\t\nx.10\t\n", ""},
		{"-D key.value.separator.in.input.line=. -input numbers -inputformat KeyValueTextInputFormat -mapper 'head -1'", "x\t10\n", ""},
		{"-D mapred.line.input.format.linespermap=2 -input numbers -inputformat NLineInputFormat -mapper 'head -1' -reducer NONE", "0\tx.10\n9\ty.-3\n20\tx.9.5\n", ""},
		{"-input seq -inputformat SequenceFileAsTextInputFormat -mapper 'grep -c né'", "200\t\n", "MAP_INPUT_RECORDS=200"},
		{"-D total.order.partitioner.path=bounds -input in -mapper cat -reducer 'wc -l' -partitioner TotalOrderPartitioner -numReduceTasks 2", "1\t\n3\t\n", ""},
		{"-D mapred.output.compress=true -D mapred.output.compression.codec=GzipCodec -input in/a -mapper cat -numReduceTasks 3", "b\t2\na\t1\n", ""},
		{"-D stream.non.zero.exit.is.failure=false -input in -mapper 'grep a'", "a\t1\n", ""},
	} {
		folder := fmt.Sprint("out", i)
		messages := d.ok("streaming", append(splitWords(c.args), "-output", folder)...)
		if got := d.parts(folder); got != c.want || !strings.Contains(messages, c.message) || !d.exists(folder+"/_SUCCESS") {
			t.Errorf("%s\ngot %q, want %q\n%s", c.args, got, c.want, messages)
		}
	}
	if left := d.ok("dfs", "-ls", ".staging"); left != "" {
		t.Error("staged files are left:", left)
	}
}

func TestTotalOrderOverManySplits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var input strings.Builder
	for range 60_000 {
		fmt.Fprintf(&input, "%x\t%d\n", random.Int64N(1<<random.IntN(40)), random.IntN(1000))
	}
	d := newDesk(t, map[string]string{"in": input.String()})
	// The first has runs of many blocks, and the second more runs than are merged at once.
	for _, maps := range []string{"2", "230"} {
		d.ok("streaming", "-D", "mapred.map.tasks="+maps, "-input", "in", "-output", maps, "-inputformat", "KeyValueTextInputFormat", "-partitioner", "TotalOrderPartitioner", "-numReduceTasks", "3")
		if d.parts(maps) != sortedLines(input.String())+"\n" {
			t.Errorf("%s maps: the parts are not the sorted input", maps)
		}
		for size := range strings.FieldsSeq(d.ok("dfs", "-stat", "%b", maps+"/part-*")) {
			if must(strconv.Atoi(size)) < input.Len()/8 {
				t.Errorf("%s maps: a part has only %s bytes", maps, size)
			}
		}
	}
}

var jobID = regexp.MustCompile(`job_\d+_\d+`)

func TestAFailingProgramPublishesNothing(t *testing.T) {
	d := newDesk(t, map[string]string{"in": "a\nb\nc\nd\n", "half.sh": "head -2; echo the disk is on fire >&2; exit 1"})
	for _, step := range []string{"-mapper half.sh -reducer NONE", "-mapper cat -reducer half.sh"} {
		_, messages, status := outcome(d.command("streaming", splitWords("-files half.sh -input in -output out "+step)...))
		if status != 1 || !strings.Contains(messages, "the disk is on fire") || !strings.Contains(messages, "failed 4 times") || d.exists("out") {
			t.Errorf("%s: exit status %d: %s", step, status, messages)
		}
		if logs := d.ok("job", "logs", jobID.FindString(messages)); strings.Count(logs, "the disk is on fire") != 4 {
			t.Error(logs)
		}
	}
	expectOutcome(t, d.command("streaming", splitWords("-D mapred.task.timeout=200 -D mapred.map.max.attempts=1 -input in -output out -mapper 'sleep 600'")...), 1, "has not read, written or reported")
	expectOutcome(t, d.command("streaming", splitWords("-input in -output in -mapper cat")...), 5, "already exists")
	expectOutcome(t, d.command("streaming", splitWords("-input in -output out -mapper org.example.WordMapper")...), 1, "org.example.WordMapper is not supported")
	expectOutcome(t, d.command("streaming", splitWords("-files missing -input in -output out")...), 1, "missing: no such file")
}

func TestJobsAreWatchedKilledAndRemembered(t *testing.T) {
	c := startCluster(t, 3, 1)
	d := deskOf(t, c.masters[0].data, map[string]string{"in": "a\n", "hang.sh": "echo reporter:status:stuck >&2; echo waiting >&2; sleep 600"})
	other := &desk{t, d.folder, c.masters[1].data}
	hang := splitWords("-files hang.sh -input in -output out -mapper hang.sh")
	start := func() (id string, end chan string) {
		end = make(chan string, 1)
		go func() { _, messages, _ := outcome(d.command("streaming", hang...)); end <- messages }()
		c.await("the task to report", func() bool {
			id = jobID.FindString(other.ok("job", "list"))
			return id != "" && strings.Contains(other.ok("job", "logs", id), "waiting")
		})
		return id, end
	}
	id, end := start()
	if status := other.ok("job", "status", id); !strings.Contains(status, "map 0% reduce 0%") || !strings.Contains(status, ": stuck") {
		t.Error(status)
	}

	sql(t, d.data, "CREATE USER ann PASSWORD 'secret'")
	asAnn := func(name string, args ...string) (string, int) {
		command := skep(t, append([]string{name, "--server", addressOf(other.data)}, args...)...)
		command.Env, command.Dir = append(command.Env, "SKEP_USER=ann", "SKEP_PASSWORD=secret"), d.folder
		output, messages, status := outcome(command)
		return output + messages, status
	}
	for want, args := range map[string][]string{"has no job": {"job", "kill", id}, "permission denied": append([]string{"streaming"}, hang...)} {
		if got, status := asAnn(args[0], args[1:]...); status != 1 || !strings.Contains(got, want) {
			t.Errorf("%q: %s", args, got)
		}
	}
	if got, _ := asAnn("sql", "-S", "-e", "SELECT 'ftp://me:hidden@host'; SELECT name FROM sys.jobs"); !strings.HasSuffix(got, "host\nSELECT 'ftp://me:***@host'\n") {
		t.Errorf("a user sees %q", got)
	}

	if sql(t, other.data, "SELECT kill_job('"+id+"')") != "true" || !strings.Contains(<-end, "was killed by skep") || d.exists("out") {
		t.Error("the job was not killed")
	}
	abandoned := d.command("streaming", hang...)
	must(0, abandoned.Start())
	c.await("the job to start", func() bool { return jobID.MatchString(other.ok("job", "list")) })
	_, _ = abandoned.Process.Kill(), abandoned.Wait()
	c.await("the job to end with its client", func() bool {
		return !jobID.MatchString(other.ok("job", "list")) && d.ok("dfs", "-ls", ".staging") == ""
	})

	interrupted, end := start()
	time.Sleep(2 * time.Second) // A job is first recorded after one.
	c.masters[0].kill()
	<-end
	c.start(c.masters[0])
	query := "SELECT state, log FROM sys.jobs LEFT JOIN sys.job_logs USING (job_id) WHERE job_id = '%s'"
	if got := sql(t, other.data, fmt.Sprintf(query, id)) + " " + sql(t, other.data, fmt.Sprintf(query, interrupted)); got != "killed\twaiting failed\tNULL" {
		t.Errorf("after a restart the history has %q", got)
	}
}
