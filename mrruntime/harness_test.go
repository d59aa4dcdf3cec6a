package mrruntime

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"skep/internal/memory"
	"skep/internal/rpc"
	"skep/internal/vfs"
	"skep/mrruntime/schedule"
)

// numbers is the tests' block.
type numbers []int64

func (n numbers) Size() Size               { return Size{int64(len(n)), 8 * int64(len(n))} }
func (n numbers) Encode(w io.Writer) error { return binary.Write(w, binary.LittleEndian, []int64(n)) }

// program is what a test's tasks do. It learns which worker it runs on.
type program func(ctx context.Context, task Task, worker *testWorker) ([]byte, error)

// testKind runs the program that a stage's payload names.
type testKind struct {
	cluster *testCluster
	worker  *testWorker
}

func (k testKind) OpenJob([]byte, *memory.Budget) (JobRunner, error) { return k, nil }
func (k testKind) Close()                                            {}

func (k testKind) DecodeBlock(data []byte) (Block, error) {
	block := make(numbers, len(data)/8)
	_, err := binary.Decode(data, binary.LittleEndian, []int64(block))
	return block, err
}

func (k testKind) Run(ctx context.Context, task Task) ([]byte, error) {
	run, _ := k.cluster.programs.Load(string(task.StagePayload()))
	return run.(program)(ctx, task, k.worker)
}

type testWorker struct {
	*Worker
	id   string
	disk *vfs.Memory
}

type testCluster struct {
	*Master
	t        testing.TB
	network  *rpc.Simulated
	workers  []*testWorker
	programs sync.Map
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newCluster starts workers with two slots each. The first shares the master's process if it is the only one.
func newCluster(t testing.TB, workers int, budget int64) *testCluster {
	return newClusterWith(t, workers, budget, schedule.Config{SpeculateAfter: -1})
}

func newClusterWith(t testing.TB, workers int, budget int64, settings schedule.Config) *testCluster {
	c := &testCluster{t: t, network: rpc.NewSimulated()}
	masterNode := c.network.Attach("master")
	c.Master = NewMaster(MasterConfig{
		Node: masterNode, Kinds: map[string]Kind{"test": testKind{}}, Schedule: settings,
	})
	for i := range workers {
		w, node := &testWorker{id: fmt.Sprint("worker", i), disk: vfs.NewMemory()}, masterNode
		if workers > 1 {
			node = c.network.Attach(rpc.Address(w.id))
		}
		var err error
		w.Worker, err = NewWorker(WorkerConfig{
			ID: w.id, Node: node, Kinds: map[string]Kind{"test": testKind{c, w}}, Budget: memory.NewBudget(budget), Scratch: "/scratch", Disk: w.disk,
		})
		check(t, err)
		c.workers = append(c.workers, w)
		c.SetWorker(WorkerInfo{ID: w.id, Address: node.Address(), Slots: 2})
	}
	t.Cleanup(c.Close)
	return c
}

func (c *testCluster) kill(w *testWorker) {
	c.network.Detach(rpc.Address(w.id))
	c.RemoveWorker(w.id)
}

func (c *testCluster) startJob(spec JobSpec) Job {
	spec.Kind = "test"
	ctx, cancel := context.WithTimeout(c.t.Context(), 30*time.Second)
	job, err := c.Start(ctx, spec)
	check(c.t, err)
	c.t.Cleanup(func() { job.Close(); cancel() })
	return job
}

func (c *testCluster) stage(name string, tasks int, run program) StageSpec {
	c.programs.Store(name, run)
	return StageSpec{Name: name, Payload: []byte(name), Tasks: make([]TaskSpec, tasks)}
}

const rowsPerTask = 300

// mapStage has each task send its own range of numbers to the partitions that route picks.
func (c *testCluster) mapStage(tasks, partitions int, route func(int64) int) StageSpec {
	spec := c.stage("map", tasks, func(_ context.Context, task Task, _ *testWorker) ([]byte, error) {
		for chunk := range slices.Chunk(upTo(rowsPerTask), 100) {
			blocks := make([]numbers, partitions)
			for _, n := range chunk {
				n += int64(task.Index() * rowsPerTask)
				partition := route(n) % partitions
				blocks[partition] = append(blocks[partition], n)
			}
			for partition, block := range blocks {
				if err := task.Write(0, partition, block); err != nil {
					return nil, err
				}
			}
		}
		return nil, nil
	})
	spec.Outputs = []int{partitions}
	return spec
}

func byValue(n int64) int { return int(n) }

func reading(spec StageSpec, from StageID) StageSpec {
	spec.Inputs = []Input{{From: []OutputRef{{Stage: from}}}}
	return spec
}

func sendInput(_ context.Context, task Task, _ *testWorker) ([]byte, error) {
	return nil, task.Read(0, task.Send)
}

func collect(job Job, spec StageSpec) (rows numbers, result StageResult, err error) {
	result, err = job.Stream(spec, func(block Block) error { rows = append(rows, block.(numbers)...); return nil })
	return rows, result, err
}

func upTo(count int) numbers {
	all := make(numbers, count)
	for i := range all {
		all[i] = int64(i)
	}
	return all
}

func expectEachOnce(t testing.TB, rows numbers, count int) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(rows)), upTo(count)) {
		t.Fatalf("%d rows are not each of %d once", len(rows), count)
	}
}
