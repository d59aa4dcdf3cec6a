package mapreduce

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Outcome is what a job has made in this process.
type Outcome[R any] struct {
	// Parts has the results of each reducer that got any keys, by its number.
	Parts    map[int][]R
	Counters map[Counter]int64
}

// Local runs the job in memory, on one input file's text, as a test would. Properties are those of -D, such as
// mapreduce.job.reduces, and may be nil. Keys and values take the same form and order as on a cluster.
func (j *Job[K, V, R]) Local(input string, properties map[string]string) (Outcome[R], error) {
	outcome := Outcome[R]{map[int][]R{}, map[Counter]int64{}}
	if err := j.check(); err != nil {
		return outcome, err
	}
	variables := map[string]string{}
	for name, value := range properties {
		variables[variableName(name)] = value
	}
	run := func(phase Phase, lines [][]byte, partition int) (records [][]byte, err error) {
		task := &Task{phase, func(name string) string { return variables[name] }, io.Discard, outcome.Counters}
		err = j.run(task, slices.Values(lines), outputs[R]{
			record: func(line []byte) { records = append(records, bytes.Clone(line)) },
			result: func(result R) { outcome.Parts[partition] = append(outcome.Parts[partition], result) },
		})
		slices.SortFunc(records, bytes.Compare)
		return records, err
	}
	var lines [][]byte
	for line := range strings.Lines(strings.TrimPrefix(input, "\ufeff")) {
		lines = append(lines, []byte(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")))
	}
	records, err := run(Mapping, lines, 0)
	if err == nil && j.Combine != nil && records != nil {
		records, err = run(Combining, records, 0)
	}
	for err == nil && len(records) > 0 {
		prefix := records[0][:bytes.IndexByte(records[0], '.')+1]
		count := 1
		for count < len(records) && bytes.HasPrefix(records[count], prefix) {
			count++
		}
		partition, _ := strconv.Atoi(string(prefix[:len(prefix)-1])) // The map phase wrote it.
		_, err = run(Reducing, records[:count], partition)
		records = records[count:]
	}
	return outcome, err
}
