package mrruntime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"skep/sql/sqlerr"
)

func TestShuffleGivesTheSameOrderUnderAnySettings(t *testing.T) {
	var want numbers
	for partition := range 3 {
		want = append(want, slices.DeleteFunc(upTo(7*rowsPerTask), func(n int64) bool { return int(n)%3 != partition })...)
	}
	for _, workers := range []int{1, 3} {
		for _, budget := range []int64{1 << 30, 5000} {
			for _, spec := range []JobSpec{{}, {ShuffleToFiles: true}, {FailFirstAttempts: true}} {
				c := newCluster(t, workers, budget)
				job := c.startJob(spec)
				mapped := job.Add(c.mapStage(7, 3, byValue))
				rows, _, err := collect(job, reading(c.stage("reduce", 3, sendInput), mapped))
				check(t, err)
				result, err := job.Wait(mapped)
				check(t, err)
				spilled, retried := result.Counters[CounterSpilledBytes] > 0, result.Counters[CounterFailed] == 7
				if !slices.Equal(rows, want) || spilled != (spec.ShuffleToFiles || budget == 5000) || retried != spec.FailFirstAttempts || result.Outputs[0][1].Rows != 700 {
					t.Fatalf("%d workers, budget %d, %+v: %d rows, %+v", workers, budget, spec, len(rows), result)
				}
				job.Close()
				c.Close()
				for _, w := range c.workers {
					if files, _ := w.disk.List("/scratch"); len(files) > 0 || w.config.Budget.Used() != 0 {
						t.Fatalf("left behind: %v and %d bytes", files, w.config.Budget.Used())
					}
				}
			}
		}
	}
}

func TestFinishedOutputGivesWayToAnOperator(t *testing.T) {
	c := newCluster(t, 1, 100_000)
	job := c.startJob(JobSpec{})
	mapped := job.Add(c.mapStage(10, 1, byValue))
	check(t, job.WaitAll())
	check(t, c.workers[0].config.Budget.Account("a sort").Resize(99_000))
	rows, _, err := collect(job, reading(c.stage("reduce", 1, sendInput), mapped))
	check(t, err)
	expectEachOnce(t, rows, 10*rowsPerTask)
}

func TestStagesWithoutTasks(t *testing.T) {
	c := newCluster(t, 1, 1<<20)
	job := c.startJob(JobSpec{})
	rows, result, err := collect(job, reading(c.stage("reduce", 2, sendInput), job.Add(c.mapStage(0, 2, byValue))))
	if err != nil || len(rows) != 0 || len(result.Reports) != 2 {
		t.Fatal(rows, result, err)
	}
}

func TestAUsersErrorIsNotRetried(t *testing.T) {
	c := newCluster(t, 2, 1<<20)
	var runs atomic.Int32
	job := c.startJob(JobSpec{})
	_, err := job.Wait(job.Add(c.stage("map", 1, func(context.Context, Task, *testWorker) ([]byte, error) {
		runs.Add(1)
		panic(sqlerr.New(sqlerr.DivisionByZero, "division by zero"))
	})))
	if !sqlerr.HasCode(err, sqlerr.DivisionByZero) || runs.Load() != 1 {
		t.Fatalf("%v after %d runs", err, runs.Load())
	}
}

func TestASlowClientHoldsNoSlotsAndLittleMemory(t *testing.T) {
	c := newCluster(t, 1, 1<<20)
	var sent atomic.Int64
	endless := c.stage("endless", 100, func(_ context.Context, task Task, _ *testWorker) ([]byte, error) {
		for {
			if err := task.Send(make(numbers, 1<<17)); err != nil {
				return nil, err
			}
			sent.Add(1 << 20)
		}
	})
	enough := errors.New("enough")
	_, err := c.startJob(JobSpec{}).Stream(endless, func(Block) error {
		other := c.startJob(JobSpec{})
		together := make(chan bool)
		// Both tasks must run at once, so they need both slots.
		_, err := other.Wait(other.Add(c.stage("meet", 2, func(context.Context, Task, *testWorker) ([]byte, error) {
			select {
			case together <- true:
			case <-together:
			}
			return nil, nil
		})))
		return errors.Join(err, enough)
	})
	if err.Error() != "enough" || sent.Load() > 9*sentBytesLimit {
		t.Fatalf("%v after %d MiB", err, sent.Load()>>20)
	}
}

func TestCancelStopsRunningTasks(t *testing.T) {
	for _, workers := range []int{1, 2} {
		c := newCluster(t, workers, 1<<20)
		ctx, cancel := context.WithCancel(t.Context())
		job, err := c.Start(ctx, JobSpec{Kind: "test"})
		check(t, err)
		_, err = job.Wait(job.Add(c.stage("map", 9, func(ctx context.Context, _ Task, _ *testWorker) ([]byte, error) {
			cancel()
			<-ctx.Done()
			return nil, nil
		})))
		if job.Close(); !sqlerr.HasCode(err, sqlerr.QueryCanceled) {
			t.Fatalf("got %v", err)
		}
	}
}

func TestMismatchedPartitionsFailTheJob(t *testing.T) {
	c := newCluster(t, 1, 1<<20)
	job := c.startJob(JobSpec{})
	_, _, err := collect(job, reading(c.stage("reduce", 2, sendInput), job.Add(c.mapStage(1, 3, byValue))))
	if !strings.Contains(fmt.Sprint(err), "reads 2 partitions") {
		t.Fatalf("got %v", err)
	}
}

func TestAWorkerFreesTheJobsOfARestartedMaster(t *testing.T) {
	c := newCluster(t, 2, 1<<20)
	job := c.startJob(JobSpec{})
	job.Add(c.mapStage(4, 1, byValue))
	check(t, job.WaitAll())
	w := c.workers[0]
	if w.CloseOrphans(t.Context()); w.config.Budget.Used() == 0 {
		t.Fatal("an open job was freed")
	}
	NewMaster(MasterConfig{Node: c.network.Attach("master")})
	if w.CloseOrphans(t.Context()); w.config.Budget.Used() != 0 {
		t.Fatal("an orphan was kept")
	}
}

func BenchmarkJobOfOneStreamedTask(b *testing.B) {
	c := newCluster(b, 1, 1<<20)
	spec := c.stage("one", 1, func(_ context.Context, task Task, _ *testWorker) ([]byte, error) { return nil, task.Send(numbers{1}) })
	for b.Loop() {
		job, err := c.Start(b.Context(), JobSpec{Kind: "test"})
		check(b, err)
		_, _, err = collect(job, spec)
		check(b, err)
		job.Close()
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Error("gave up waiting")
			return
		}
	}
}
