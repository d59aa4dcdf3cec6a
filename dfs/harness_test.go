package dfs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"skep/dfs/block"
	"skep/internal/datadir"
	"skep/internal/journal"
	"skep/internal/roster"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

const testBlockSize = 8 << 10

// testCluster is one master and some workers on a simulated network, disks and clock. Nothing runs in the background.
type testCluster struct {
	*FS
	t       testing.TB
	network *rpc.Simulated
	clock   *vfs.SkewedClock
	workers []*testWorker
}

type testWorker struct {
	address rpc.Address
	rack    string
	disk    *vfs.Memory
	id      string
	store   *block.Store
	agent   *roster.Agent
	down    bool
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCluster(t testing.TB, racks ...string) *testCluster {
	c := &testCluster{t: t, network: rpc.NewSimulated(), clock: &vfs.SkewedClock{}}
	c.FS = c.newMaster(journal.Config{Node: c.network.Attach("master"), Logger: slog.New(slog.DiscardHandler)})
	for _, rack := range racks {
		c.addWorker(rack)
	}
	return c
}

func (c *testCluster) newMaster(config journal.Config) *FS {
	t := c.t
	dir, err := datadir.OpenOn(vfs.NewMemory(), "/master")
	check(t, err)
	config.Dir, config.Storage = dir, journal.MemoryStorage()
	j, err := journal.Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, j.Close()) })
	return New(Config{
		Journal: j, Clock: c.clock, Logger: slog.New(slog.DiscardHandler), Layout: Layout{BlockSize: testBlockSize},
		Roster: roster.New(roster.Config{Journal: j, Clock: c.clock, SilentAfter: time.Minute, DeadAfter: 5 * time.Minute}),
		Client: block.NewClient(block.ClientConfig{Node: j.Node(), Masters: func() []rpc.Address { return []rpc.Address{"master"} }}),
	})
}

func (c *testCluster) addWorker(rack string) *testWorker {
	worker := &testWorker{address: rpc.Address(fmt.Sprint("worker", len(c.workers))), rack: rack}
	c.workers = append(c.workers, worker)
	c.start(worker, vfs.NewMemory())
	return worker
}

func (c *testCluster) start(worker *testWorker, disk *vfs.Memory) {
	dir, err := datadir.OpenOn(disk, "/data")
	check(c.t, err)
	node := c.network.Attach(worker.address)
	store, err := block.OpenStore(block.StoreConfig{Dir: dir, Node: node, Clock: c.clock})
	check(c.t, err)
	check(c.t, store.Measure(c.t.Context()))
	worker.disk, worker.id, worker.store, worker.down = disk, dir.NodeID(), store, false
	worker.agent = roster.NewAgent(roster.AgentConfig{Dir: dir, Node: node, Rack: worker.rack, Masters: []rpc.Address{"master"}, Vitals: func() roster.Vitals {
		stored, space := store.Usage()
		return roster.Vitals{Stored: stored, Space: space}
	}})
	check(c.t, worker.agent.Join(c.t.Context()))
}

func (c *testCluster) kill(worker *testWorker) {
	c.network.Detach(worker.address)
	worker.down = true
}

// pass lets time go by, with heartbeats and enough rounds of upkeep for things to come to rest.
func (c *testCluster) pass(duration time.Duration) {
	c.t.Helper()
	c.clock.Step(duration)
	for range 5 {
		c.clock.Step(2 * repairRetry)
		for _, worker := range c.workers {
			if !worker.down {
				check(c.t, worker.agent.Beat(c.t.Context()))
			}
		}
		check(c.t, c.UpkeepOnce(c.t.Context()))
	}
}

func randomBytes(seed uint64, length int) []byte {
	data := make([]byte, length)
	random := rand.New(rand.NewPCG(seed, 1))
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return data
}

func (c *testCluster) put(name string, data []byte) Status {
	c.t.Helper()
	check(c.t, c.Create(c.t.Context(), System, name, bytes.NewReader(data), CreateOptions{Overwrite: true}))
	status, err := c.tree().Stat(name)
	check(c.t, err)
	return status
}

func (c *testCluster) tree() Tree { return NewTree(c.config.Journal.View(), System) }

func (c *testCluster) edit(change func(*Editor) error) {
	c.t.Helper()
	check(c.t, c.Update(c.t.Context(), System, change))
}

func readFile(ctx context.Context, fs *FS, name string) ([]byte, error) {
	file, err := fs.Open(ctx, System, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, file.Size()))
}

func (c *testCluster) expect(name string, want []byte) {
	c.t.Helper()
	got, err := readFile(c.t.Context(), c.FS, name)
	check(c.t, err)
	if !bytes.Equal(got, want) {
		c.t.Fatalf("%s has %d bytes that differ from the %d written", name, len(got), len(want))
	}
}

// holding lists the running workers that have a file for the block.
func (c *testCluster) holding(id block.ID) (workers []*testWorker) {
	for _, worker := range c.workers {
		if _, err := worker.disk.Open(worker.store.Path(id)); err == nil && !worker.down {
			workers = append(workers, worker)
		}
	}
	return workers
}

func (c *testCluster) replicasOnDisk() (count int) {
	for _, worker := range c.workers {
		if !worker.down {
			report, err := c.config.Client.Report(c.t.Context(), block.Holder{Worker: worker.id, Address: worker.address}, true)
			check(c.t, err)
			count += len(report.Blocks)
		}
	}
	return count
}

func (c *testCluster) census() Census {
	census, err := c.TakeCensus(c.config.Journal.View())
	check(c.t, err)
	return census
}

func (c *testCluster) expectFullReplication() {
	c.t.Helper()
	census := c.census()
	if census.Lost+census.UnderReplicated+census.WithDamage > 0 || c.replicasOnDisk() != 3*census.Blocks {
		c.t.Fatalf("%d blocks: %d lost, %d short, %d damaged; %d replicas on disk",
			census.Blocks, census.Lost, census.UnderReplicated, census.WithDamage, c.replicasOnDisk())
	}
}

func (c *testCluster) flipBit(worker *testWorker, id block.ID, offset int64) {
	file, err := worker.disk.Modify(worker.store.Path(id))
	check(c.t, err)
	var one [1]byte
	_, err = file.ReadAt(one[:], offset)
	check(c.t, err)
	one[0] ^= 1
	_, err = file.WriteAt(one[:], offset)
	check(c.t, err)
	check(c.t, file.Sync())
}

// hook runs a function when a reader reaches it.
type hook func()

func (h hook) Read([]byte) (int, error) { h(); return 0, io.EOF }

// interrupted reads data, and runs action half-way.
func interrupted(data []byte, action func()) io.Reader {
	return io.MultiReader(bytes.NewReader(data[:len(data)/2]), hook(action), bytes.NewReader(data[len(data)/2:]))
}
