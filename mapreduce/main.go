package mapreduce

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

const (
	// taskFlag is how a worker tells the program to be a task.
	taskFlag    = "-skep-task"
	shippedName = "skep-job"
	bufferBytes = 256 << 10
)

// Main runs the job, and exits. The program's arguments are those of "skep streaming", less the mapper, the combiner,
// the reducer and the partitioner. It needs skep in PATH, and must be built for the workers' system.
func (j *Job[K, V, R]) Main() {
	err := j.check()
	if err == nil && len(os.Args) == 3 && os.Args[1] == taskFlag {
		err = j.serve(Phase(os.Args[2]))
	} else if err == nil {
		err = j.submit(os.Args[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// submit becomes skep, so that a signal stops the job.
func (j *Job[K, V, R]) submit(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	skep, err := exec.LookPath("skep")
	if err != nil {
		return err
	}
	task := shippedName + " " + taskFlag + " "
	command := []string{"skep", "streaming", "-files", self + "#" + shippedName}
	settings := []string{
		"stream.map.streamprocessor=" + task + string(Mapping), "stream.reduce.streamprocessor=" + task + string(Reducing),
		"stream.reduce.output=keyonlytext", "mapreduce.job.partitioner.class=LeadingNumberPartitioner",
	}
	if j.Combine != nil {
		settings = append(settings, "stream.combine.streamprocessor="+task+string(Combining))
	}
	for _, setting := range settings {
		command = append(command, "-D", setting)
	}
	return syscall.Exec(skep, slices.Concat(command, args), os.Environ())
}

func (j *Job[K, V, R]) serve(phase Phase) error {
	task := &Task{phase, os.Getenv, os.Stderr, map[Counter]int64{}}
	in, out := bufio.NewScanner(os.Stdin), bufio.NewWriterSize(os.Stdout, bufferBytes)
	in.Buffer(make([]byte, bufferBytes), math.MaxInt)
	// What the job's own code prints belongs in the log.
	os.Stdout = os.Stderr
	write := func(line []byte) { _, _ = out.Write(append(line, '\n')) } // Flush reports a failure.
	var line []byte
	var broken error
	err := j.run(task, func(yield func([]byte) bool) {
		for in.Scan() && yield(in.Bytes()) {
		}
	}, outputs[R]{record: write, result: func(result R) {
		if line = appendResult(line[:0], result); slices.Contains(line, '\n') {
			broken = fmt.Errorf("a result cannot hold a line break: %q", line)
		}
		write(line)
	}})
	plain := strings.NewReplacer(",", ";", "\n", " ")
	for counter, amount := range task.counters {
		fmt.Fprintf(os.Stderr, "\nreporter:counter:%s,%s,%d\n", plain.Replace(counter.Group), plain.Replace(counter.Name), amount)
	}
	return cmp.Or(err, broken, errors.Join(in.Err(), out.Flush()))
}
