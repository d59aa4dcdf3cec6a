package mrruntime

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"skep/internal/codec"
	"skep/internal/rpc"
	"skep/internal/vfs"
	"skep/mrruntime/schedule"
	"skep/sql/sqlerr"
)

func reportInput(task Task) ([]byte, error) {
	var rows numbers
	err := task.Read(0, func(block Block) error { rows = append(rows, block.(numbers)...); return nil })
	return codec.Encode(rows), err
}

func reportedRows(t *testing.T, job Job, stage StageID) (rows numbers, result StageResult) {
	check(t, job.WaitAll())
	result, err := job.Wait(stage)
	check(t, err)
	for _, report := range result.Reports {
		part, err := codec.Decode[numbers](report)
		check(t, err)
		rows = append(rows, part...)
	}
	return rows, result
}

// Scenario 18 is the same loss, with a map stage that can be repeated.
func TestFault01And18LostOutputAfterSomeReducersFetchedIt(t *testing.T) {
	for _, unrepeatable := range []bool{true, false} {
		c := newCluster(t, 3, 1<<20)
		job := c.startJob(JobSpec{})
		mapper := c.mapStage(9, 20, byValue)
		if unrepeatable {
			mapper = c.mapStage(9, 20, func(int64) int { return rand.IntN(20) })
			mapper.Unrepeatable = true
		}
		var finishing sync.Mutex
		finished := 0
		reduced := job.Add(reading(c.stage("reduce", 20, func(_ context.Context, task Task, _ *testWorker) ([]byte, error) {
			report, err := reportInput(task)
			finishing.Lock()
			defer finishing.Unlock()
			if finished++; finished == 10 {
				c.kill(c.workers[0])
			}
			return report, err
		}), job.Add(mapper)))
		rows, result := reportedRows(t, job, reduced)
		expectEachOnce(t, rows, 9*rowsPerTask)
		if reran := result.Counters[CounterRecomputed] > 0; reran != unrepeatable {
			t.Fatalf("unrepeatable %v: %v", unrepeatable, result.Counters)
		}
	}
}

func TestFault02OneOfTwoAttemptsThatFinishTogetherCommits(t *testing.T) {
	c := newClusterWith(t, 2, 1<<20, schedule.Config{SpeculateAfter: time.Millisecond})
	job := c.startJob(JobSpec{})
	var both sync.WaitGroup
	both.Add(2)
	mapper := c.stage("map", 2, func(_ context.Context, task Task, _ *testWorker) ([]byte, error) {
		err := task.Write(0, 0, numbers{int64(task.Index())})
		if task.Index() == 1 {
			both.Done()
			both.Wait()
		}
		return nil, err
	})
	mapper.Outputs = []int{1}
	rows, _, err := collect(job, reading(c.stage("reduce", 1, sendInput), job.Add(mapper)))
	check(t, err)
	expectEachOnce(t, rows, 2)
	if result, _ := job.Wait(0); result.Counters[CounterSpeculative] != 1 || len(result.Reports) != 2 {
		t.Fatalf("%+v", result)
	}
}

// Files are published only from the reports of committed attempts, so scenario 4 is a dead attempt's report.
func TestFault03And04AZombiesWorkIsNeverUsed(t *testing.T) {
	c := newCluster(t, 2, 1<<20)
	job := c.startJob(JobSpec{})
	wake, woke := make(chan bool), make(chan error)
	var frozen atomic.Bool
	spec := c.stage("write", 1, func(_ context.Context, task Task, w *testWorker) ([]byte, error) {
		if frozen.Swap(true) {
			return []byte("retry"), task.Send(numbers{0})
		}
		c.RemoveWorker(w.id)
		<-wake
		woke <- task.Send(numbers{666})
		return []byte("zombie"), nil
	})
	rows, _, err := collect(job, spec)
	check(t, err)
	close(wake)
	refusal := <-woke
	result, err := job.Wait(0)
	check(t, err)
	if expectEachOnce(t, rows, 1); refusal == nil || string(result.Reports[0]) != "retry" {
		t.Fatalf("refusal %v, report %s", refusal, result.Reports[0])
	}
}

func TestFault11FlippedBitsAreCaught(t *testing.T) {
	for _, place := range []string{"file", "mr.Fetch", "mr.Send"} {
		c := newCluster(t, 2, 1<<20)
		job := c.startJob(JobSpec{ShuffleToFiles: place == "file"})
		mapped := job.Add(c.mapStage(4, 2, byValue))
		check(t, job.WaitAll())
		var flipped atomic.Bool
		c.network.Intercept(func(_ context.Context, exchange rpc.Exchange, deliver func() ([]byte, error)) ([]byte, error) {
			if exchange.Method != place || flipped.Swap(true) {
				return deliver()
			}
			if place == "mr.Send" {
				exchange.Request[len(exchange.Request)-50] ^= 1
				return deliver()
			}
			response, err := deliver()
			response[100] ^= 1
			return response, err
		})
		if place == "file" {
			file, err := c.workers[0].disk.Modify("/scratch/shuffle-1")
			check(t, err)
			_, err = file.WriteAt([]byte{0xff}, 20)
			check(t, err)
		}
		rows, result, err := collect(job, reading(c.stage("reduce", 2, sendInput), mapped))
		check(t, err)
		if expectEachOnce(t, rows, 4*rowsPerTask); result.Counters[CounterFailed] == 0 {
			t.Fatalf("%s: nothing was caught", place)
		}
	}
}

func TestFault19ASpillMovesOffAFullDiskOrFailsCleanly(t *testing.T) {
	c := newCluster(t, 2, 1<<20)
	for full, w := range c.workers {
		w.disk.SetFault(func(op vfs.Op, _ string) error { return map[vfs.Op]error{vfs.OpWrite: syscall.ENOSPC}[op] })
		job := c.startJob(JobSpec{ShuffleToFiles: true})
		rows, _, err := collect(job, reading(c.stage("reduce", 1, sendInput), job.Add(c.mapStage(6, 1, byValue))))
		if full == 0 {
			check(t, err)
			expectEachOnce(t, rows, 6*rowsPerTask)
		} else if !sqlerr.HasCode(err, sqlerr.DiskFull) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestFault24ATaskThatAlwaysFails(t *testing.T) {
	c := newCluster(t, 4, 1<<20)
	job := c.startJob(JobSpec{})
	var tried []string
	result, err := job.Wait(job.Add(c.stage("Map 1", 1, func(_ context.Context, _ Task, w *testWorker) ([]byte, error) {
		tried = append(tried, w.id)
		return []byte("half"), errors.New("the program exited with 1")
	})))
	slices.Sort(tried)
	failure := sqlerr.From(err)
	if len(slices.Compact(tried)) != 4 || result.Reports != nil || !strings.Contains(failure.Message, "exited with 1") || failure.Detail != "Task 0 of Map 1 failed 4 times." {
		t.Fatalf("tried %v, got %+v", tried, failure)
	}
}

func TestFault25FailureAfterRowsWereSent(t *testing.T) {
	for retry, resumes := range map[string]bool{"0 1 2 3": true, "1 0 2 3": false, "0": false} {
		c := newCluster(t, 2, 1<<20)
		var attempts, received atomic.Int32
		var rows []string
		_, err := c.startJob(JobSpec{}).Stream(c.stage("send", 1, func(_ context.Context, task Task, _ *testWorker) (_ []byte, err error) {
			if attempts.Add(1) == 1 {
				err = errors.Join(task.Send(numbers{0}), task.Send(numbers{1}), errors.New("crash"))
				eventually(t, func() bool { return received.Load() == 2 })
				return nil, err
			}
			for digit := range strings.FieldsSeq(retry) {
				err = errors.Join(err, task.Send(numbers{int64(digit[0] - '0')}))
			}
			return nil, err
		}), func(block Block) error {
			rows = append(rows, fmt.Sprint(block.(numbers)[0]))
			received.Add(1)
			return nil
		})
		if got := strings.Join(rows, " "); resumes && (err != nil || got != retry) || !resumes && (fmt.Sprint(err) != "crash" || got != "0 1") {
			t.Errorf("retry %q: got %q and %v", retry, got, err)
		}
	}
}
