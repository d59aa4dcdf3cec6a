package streaming

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"skep/mrruntime"
	"skep/mrruntime/history"
	"skep/sql/sqlerr"
)

const (
	maxCounters = 1000
	// maxReportBytes is where a line of the standard error is broken.
	maxReportBytes = 4096
)

// reports reads a program's standard error: counters, a status, and lines for the log.
type reports struct {
	task     mrruntime.Task
	activity *atomic.Int64
	partial  []byte
	counters map[string]int64
}

func (r *reports) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if r.partial = append(r.partial, line...); line[len(line)-1] == '\n' || len(r.partial) > maxReportBytes {
			if err := r.finish(); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

// finish takes the line in hand.
func (r *reports) finish() error {
	line := r.partial
	r.partial = r.partial[:0]
	if status, found := bytes.CutPrefix(line, []byte("reporter:status:")); found {
		r.activity.Add(1)
		r.task.SetStatus(string(bytes.TrimSpace(status)))
		return nil
	}
	if counter, found := bytes.CutPrefix(line, []byte("reporter:counter:")); found {
		r.activity.Add(1)
		parts := strings.Split(strings.ToValidUTF8(string(bytes.TrimSpace(counter)), "?"), ",")
		if amount, err := strconv.ParseInt(strings.TrimSpace(parts[len(parts)-1]), 10, 64); len(parts) == 3 && err == nil {
			return r.count(history.CounterName(parts[0], parts[1]), amount)
		}
		line = fmt.Appendf(nil, "(not GROUP,NAME,AMOUNT) %s", line)
	}
	if len(line) == 0 {
		return nil
	}
	_, err := r.task.Log().Write(line)
	return err
}

func (r *reports) count(name string, amount int64) error {
	if r.counters == nil {
		r.counters = map[string]int64{}
	}
	if r.counters[name] += amount; len(r.counters) > maxCounters {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a program can have at most %d counters", maxCounters)
	}
	return nil
}
