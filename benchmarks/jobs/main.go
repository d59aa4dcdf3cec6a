// Command jobs times what is not SQL: a sort by skep streaming against GNU sort, an empty job, a Pig script against its
// SQL, and queries of a full history of jobs. It checks the answers.
package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"skep/benchmarks/internal/rig"
)

type bench struct {
	server  *rig.Skep
	scratch string
	// err is the first failure. Nothing runs after it.
	err error
}

func main() {
	binary := flag.String("skep", "", "the binary to measure (default: build one)")
	megabytes := flag.Int("mb", 2000, "megabytes of text to sort")
	rows := flag.Int("rows", 5_000_000, "invoice lines for the Pig script")
	only := flag.String("only", "empty,pig,history,sort", "what to measure")
	flag.Parse()
	err := rig.WithServer(*binary, func(server *rig.Skep, scratch string) error {
		b := &bench{server: server, scratch: scratch}
		parts := map[string]func(){"empty": b.empty, "pig": func() { b.pig(*rows) }, "history": b.history, "sort": func() { b.sort(*megabytes) }}
		for name := range strings.SplitSeq(*only, ",") {
			if parts[name] == nil {
				return fmt.Errorf("there is no part %q", name)
			}
			parts[name]()
		}
		return b.err
	}, "--memory", "512MiB")
	if err != nil {
		log.Fatal(err)
	}
}

// run returns the milliseconds that a command took.
func (b *bench) run(out io.Writer, args ...string) float64 {
	if b.err != nil {
		return 0
	}
	var messages bytes.Buffer
	command := exec.Command(args[0], args[1:]...)
	command.Stdout, command.Stderr, command.Env = out, &messages, append(os.Environ(), "LC_ALL=C")
	started := time.Now()
	if err := command.Run(); err != nil {
		b.err = fmt.Errorf("%s: %w: %s", args, err, &messages)
	}
	return rig.Milliseconds(time.Since(started))
}

func (b *bench) skep(out io.Writer, name string, args ...string) float64 {
	return b.run(out, append([]string{b.server.Binary, name, "--data", b.scratch + "/data"}, args...)...)
}

// put writes a file of lines, and copies it to the DFS.
func (b *bench) put(name string, lines int, line func(out *bufio.Writer, i int)) (local string) {
	local = b.scratch + "/" + strings.ReplaceAll(name, "/", "_")
	file, err := os.Create(local)
	if err == nil {
		out := bufio.NewWriterSize(file, 1<<20)
		for i := range lines {
			line(out, i)
		}
		err = errors.Join(out.Flush(), file.Sync(), file.Close())
	}
	b.err = errors.Join(b.err, err)
	b.skep(nil, "dfs", "-put", local, name)
	return local
}

func median(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

func (b *bench) empty() {
	b.put("/empty", 0, nil)
	var times []float64
	for i := range 21 {
		times = append(times, b.skep(nil, "streaming", "-input", "/empty", "-output", fmt.Sprint("/nothing", i), "-mapper", "cat", "-reducer", "cat"))
	}
	fmt.Printf("an empty job, with the client's start: %.0f ms\n", median(times))
}

func (b *bench) pig(rows int) {
	const days = 50
	random := rand.New(rand.NewPCG(1, 2))
	b.skep(nil, "dfs", "-mkdir", "/sales")
	for day := range days {
		date := time.Date(2024, 1, 1+day, 8, 26, 0, 0, time.UTC).Format(time.DateTime)
		b.put(fmt.Sprint("/sales/", day), rows/days, func(out *bufio.Writer, i int) {
			if product := random.IntN(4000); i > 0 {
				fmt.Fprintf(out, "%d,P%d,A FINE PRODUCT NUMBER %d,%d,%s,%.2f,17850,France\n", i/20, product, product, 1+random.IntN(20), date, random.Float64()*50)
			} else {
				fmt.Fprintln(out, "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country")
			}
		})
	}
	const example = "../examples/daily-sales/sales"
	var pig, sql []float64
	for i := range 7 {
		pig = append(pig, b.skep(nil, "pig", "-p", "INPUT=/sales", "-p", fmt.Sprint("OUTPUT=/pig", i), example+".pig"))
		sql = append(sql, b.skep(nil, "sql", "--hivevar", "INPUT=/sales", "--hivevar", fmt.Sprint("OUTPUT=/sql", i), "-f", example+".sql"))
	}
	totals := func(folder string) (lines []string) {
		var text strings.Builder
		b.skep(&text, "dfs", "-cat", folder+"/*")
		for line := range strings.SplitSeq(text.String(), "\n") {
			if strings.Contains(line, ".") {
				line = strings.TrimSuffix(strings.TrimRight(line, "0"), ".")
			}
			lines = append(lines, line)
		}
		slices.Sort(lines)
		return lines
	}
	if !slices.Equal(totals("/pig0"), totals("/sql0")) {
		b.err = errors.Join(b.err, errors.New("the totals of Pig and SQL differ"))
	}
	fmt.Printf("daily sales of %d lines: Pig %.0f ms, SQL %.0f ms, ratio %.2f\n", rows, median(pig), median(sql), median(pig)/median(sql))
}

func (b *bench) history() {
	conn, err := b.server.Connect()
	measure := func(sql string, runs int) {
		if err == nil {
			var took float64
			took, err = rig.MedianTime(conn, sql, runs, func([][]string) error { return nil })
			fmt.Printf("%8.3f ms  %s\n", took, sql)
		}
	}
	measure("SELECT 1", 10_000)
	measure("SELECT * FROM sys.jobs ORDER BY started DESC LIMIT 50", 5)
	measure("SELECT * FROM sys.jobs WHERE state = 'running'", 5)
	measure("SELECT * FROM sys.job_stages WHERE job_id = 'job_1_1'", 5)
	measure("SELECT sum(spilled_bytes) FROM sys.job_stages", 5)
	b.err = errors.Join(b.err, err)
}

// sort uses lines of 100 random letters and digits.
func (b *bench) sort(megabytes int) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789 ."
	random, line := rand.NewChaCha8([32]byte{}), make([]byte, 100)
	input := b.put("/text", megabytes*10_000, func(out *bufio.Writer, _ int) {
		_, _ = random.Read(line) // It cannot fail.
		for i, c := range line {
			line[i] = letters[c%64]
		}
		line[99] = '\n'
		_, _ = out.Write(line) // Flush reports a failure.
	})
	cores, sorted := fmt.Sprint(runtime.NumCPU()), b.scratch+"/sorted"
	gnu := b.run(nil, "sort", "-S", "512M", "--parallel", cores, "-T", b.scratch, "-o", sorted, input)
	want := sha256.New()
	b.run(want, "cat", sorted)
	b.run(nil, "rm", sorted, input)
	fmt.Printf("sorting %d MB on %s cores: GNU sort %.1f s\n", megabytes, cores, gnu/1000)
	for _, reducers := range slices.Compact([]string{"1", cores}) {
		took := b.skep(nil, "streaming", "-D", "stream.reduce.output=keyonlytext", "-D", "stream.reduce.input=keyonlytext",
			"-input", "/text", "-output", "/sorted", "-mapper", "cat", "-reducer", "cat",
			"-numReduceTasks", reducers, "-partitioner", "TotalOrderPartitioner")
		got := sha256.New()
		b.skep(got, "dfs", "-cat", "/sorted/part-*")
		b.skep(nil, "dfs", "-rm", "-r", "-skipTrash", "/sorted")
		if b.err == nil && !bytes.Equal(got.Sum(nil), want.Sum(nil)) {
			b.err = errors.New("the sorted files differ")
		}
		fmt.Printf("  skep streaming with cat and %s reducers: %.1f s, ratio %.2f\n", reducers, took/1000, took/gnu)
	}
}
