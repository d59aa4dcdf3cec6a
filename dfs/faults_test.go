package dfs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"skep/dfs/block"
	"skep/internal/journal"
	"skep/internal/vfs"
	"skep/sql/sqlerr"
)

func stageFiles(c *testCluster, staging *Staging, contents ...[]byte) (receipts [][]byte) {
	output := c.Client().Stage(c.t.Context(), staging.Token())
	for _, content := range contents {
		file, err := output.Create()
		check(c.t, err)
		_, err = file.Write(content)
		check(c.t, err)
		staged, err := file.Finish()
		check(c.t, err)
		receipts = append(receipts, staged)
	}
	check(c.t, output.Sync())
	return receipts
}

func (c *testCluster) stage() *Staging {
	staging, err := c.Stage(c.t.Context(), Layout{})
	check(c.t, err)
	return staging
}

func publish(name string, staged []byte) func(*Editor) error {
	return func(e *Editor) error { _, err := e.Publish(name, staged); return err }
}

func TestFault06LeftoversOfAKilledJobAreCollected(t *testing.T) {
	c := newCluster(t, "a", "a", "a")
	staging := c.stage()
	receipts := stageFiles(c, staging, randomBytes(1, 20_000), []byte("the attempt that won"))
	c.edit(publish("/t/kept", receipts[1]))
	c.pass(time.Hour)
	if got := c.replicasOnDisk(); got != 4*3 {
		t.Fatalf("%d replicas while the staging is open", got)
	}
	staging.Close()
	c.pass(0)
	c.expectFullReplication()
	c.expect("/t/kept", []byte("the attempt that won"))
}

func TestFault08AcknowledgedFilesSurviveAPowerCut(t *testing.T) {
	c := newCluster(t, "a", "a", "b")
	data := randomBytes(2, 30_000)
	c.put("/put", data)
	check(t, c.Append(t.Context(), System, "/put", bytes.NewReader(data)))
	c.edit(publish("/staged", stageFiles(c, c.stage(), data)[0]))
	for _, worker := range c.workers {
		c.start(worker, worker.disk.AfterCrash())
	}
	c.expect("/put", bytes.Repeat(data, 2))
	c.expect("/staged", data)
	c.pass(0)
	c.expectFullReplication()
}

func TestFault09NoGoodReplicaIsDeleted(t *testing.T) {
	c := newCluster(t, "a", "a", "a")
	data := randomBytes(3, 5000)
	id := c.put("/f", data).Content[0].ID
	c.pass(0)

	// The replica that would be kept is secretly damaged, whichever it is, unless it is the last worker's.
	c.flipBit(c.workers[0], id, 7)
	c.flipBit(c.workers[1], id, 7)
	c.edit(func(e *Editor) error { return e.SetReplication("/f", 1) })
	c.pass(0)
	c.expect("/f", data)
	last := c.holding(id)
	if len(last) != 1 {
		t.Fatalf("%d replicas", len(last))
	}

	last[0].disk.SetFault(func(vfs.Op, string) error { return syscall.EIO })
	if _, err := readFile(t.Context(), c.FS, "/f"); !sqlerr.HasCode(err, sqlerr.IOError) {
		t.Fatalf("got %v", err)
	}
	c.pass(time.Hour)
	last[0].disk.SetFault(nil)
	c.pass(time.Hour)
	c.expect("/f", data)
}

func TestFault09ALateOrderSparesANewCopy(t *testing.T) {
	c := newCluster(t, "a", "a")
	file := c.put("/f", []byte("data"))
	worker := block.Holder{Worker: c.workers[0].id, Address: c.workers[0].address}
	client := c.config.Client
	report, err := client.Report(t.Context(), worker, true)
	check(t, err)
	location, err := c.Locate(file.Content)
	check(t, err)
	check(t, client.Copy(t.Context(), worker, location[0]))
	check(t, client.Settle(t.Context(), worker, block.Verdict{Mark: report.Mark, Delete: report.Blocks}))
	if got := len(c.holding(file.Content[0].ID)); got != 2 {
		t.Fatalf("%d replicas", got)
	}
}

func TestFault10RetirementWaitsForAWrite(t *testing.T) {
	c := newCluster(t, "a", "a", "a")
	old := c.workers
	retired := func() (count int) {
		for _, worker := range c.census().Workers {
			if worker.Retired {
				count++
			}
		}
		return count
	}
	data := randomBytes(4, 100_000)
	check(t, c.Create(t.Context(), System, "/f", interrupted(data, func() {
		for _, worker := range old {
			c.addWorker("a")
			check(t, c.config.Roster.SetRetiring(t.Context(), worker.id, true))
		}
		if c.pass(0); retired() != 0 {
			t.Error("a worker retired while it held an open file's block")
		}
	}), CreateOptions{}))
	if c.pass(0); retired() != 3 {
		t.Fatalf("%d workers retired", retired())
	}
	for _, worker := range old {
		c.kill(worker)
	}
	c.expect("/f", data)
	c.expectFullReplication()
}

func TestFault12ALateCommitFindsItsFilesOrFails(t *testing.T) {
	for _, collectedFirst := range []bool{false, true} {
		c := newCluster(t, "a")
		staging := c.stage()
		txn := c.config.Journal.View().Begin()
		check(t, publish("/f", stageFiles(c, staging, []byte("late"))[0])(c.Edit(txn, System)))
		staging.Close()
		if collectedFirst {
			c.pass(0)
		}
		_, err := c.config.Journal.Commit(t.Context(), txn.Batch())
		c.pass(0)
		if !collectedFirst {
			check(t, err)
			c.expect("/f", []byte("late"))
		} else if !errors.Is(err, journal.ErrConflict) || c.replicasOnDisk() != 0 {
			t.Fatalf("error %v, %d replicas", err, c.replicasOnDisk())
		}
	}
}

func TestFault17BitRot(t *testing.T) {
	c := newCluster(t, "a", "a", "b")
	data := randomBytes(5, 6000)
	id := c.put("/sales/f", data).Content[0].ID
	for _, worker := range c.workers {
		c.flipBit(worker, id, 3000)
		c.expect("/sales/f", data)
		check(t, worker.store.Scrub(t.Context(), 1<<40))
		c.pass(0)
		c.expectFullReplication()
	}
	for _, worker := range c.workers {
		c.flipBit(worker, id, 3000)
	}
	_, err := readFile(t.Context(), c.FS, "/sales/f")
	if !sqlerr.HasCode(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), "/sales/f") {
		t.Fatalf("got %v", err)
	}
	if c.pass(time.Hour); c.census().Lost != 1 || c.replicasOnDisk() != 3 {
		t.Fatalf("%+v, %d replicas", c.census(), c.replicasOnDisk())
	}
}

func TestFault18RackLostDuringAWriteAndARead(t *testing.T) {
	c := newCluster(t, "a", "a", "a", "b", "b", "b")
	before, during := randomBytes(6, 100_000), randomBytes(7, 5<<20)
	c.put("/before", before)
	check(t, c.Create(t.Context(), System, "/during", interrupted(during, func() {
		for _, worker := range c.workers[:3] {
			c.kill(worker)
		}
	}), CreateOptions{Layout: Layout{BlockSize: 4 << 20}}))
	c.expect("/before", before)
	c.expect("/during", during)
	c.pass(time.Hour)
	c.expectFullReplication()
}

func TestFault19DiskFullOrFailingSync(t *testing.T) {
	for op, cause := range map[vfs.Op]error{vfs.OpWrite: syscall.ENOSPC, vfs.OpSync: syscall.EIO} {
		c := newCluster(t, "a", "a", "a", "a")
		breakDisk := func(worker *testWorker) {
			worker.disk.SetFault(func(failing vfs.Op, _ string) error { return map[vfs.Op]error{op: cause}[failing] })
		}
		data := randomBytes(8, 50_000)
		c.put("/warm", data)
		breakDisk(c.workers[0])
		for _, extent := range c.put("/moved", data).Content {
			if location, _ := c.Locate(Content{extent}); len(location[0].Holders) != 3 || strings.Contains(string(location.Locator()), c.workers[0].id) {
				t.Fatalf("%s: holders %v", op, location[0].Holders)
			}
		}
		breakDisk(c.workers[1])
		breakDisk(c.workers[2])
		err := c.Create(t.Context(), System, "/refused", bytes.NewReader(data), CreateOptions{})
		if err == nil || sqlerr.HasCode(err, sqlerr.DiskFull) != (op == vfs.OpWrite) {
			t.Fatalf("%s: got %v", op, err)
		}
		if _, err := c.tree().Stat("/refused"); !errors.Is(err, ErrNotFound) {
			t.Fatalf("%s: got %v", op, err)
		}
		c.expect("/moved", data)
	}
}

func TestFault20CollectionSparesSlowReadersAndWriters(t *testing.T) {
	c := newCluster(t, "a", "a", "a")
	old, next := randomBytes(9, 40_000), randomBytes(10, 90_000)
	c.put("/d/f", old)
	reader, err := c.Open(t.Context(), System, "/d/f")
	check(t, err)
	check(t, c.Create(t.Context(), System, "/g", interrupted(next, func() {
		c.edit(func(e *Editor) error { return e.Remove("/d", true) })
		c.pass(30 * 24 * time.Hour)
	}), CreateOptions{}))
	var got bytes.Buffer
	if _, err := reader.WriteTo(&got); err != nil || !bytes.Equal(got.Bytes(), old) {
		t.Fatalf("the slow reader got %d bytes and %v", got.Len(), err)
	}
	check(t, reader.Close())
	c.pass(0)
	c.expect("/g", next)
	if c.expectFullReplication(); c.census().Blocks != 11 {
		t.Fatalf("%d blocks", c.census().Blocks)
	}
}

func TestFault21AVanishedWritersLeaseExpires(t *testing.T) {
	c := newCluster(t, "a")
	c.put("/log", []byte("one,"))
	appendText := func(text io.Reader) error { return c.Append(context.Background(), System, "/log", text) }
	err := appendText(interrupted([]byte("zombie,"), func() {
		if err := appendText(strings.NewReader("refused,")); !errors.Is(err, ErrBusy) {
			t.Errorf("a second writer got %v", err)
		}
		// The master forgets its stagings, as it would in a restart.
		clear(c.stagings)
		c.pass(0)
		check(t, appendText(strings.NewReader("two")))
	}))
	if !errors.Is(err, ErrExpired) {
		t.Fatalf("the returning writer got %v", err)
	}
	c.expect("/log", []byte("one,two"))
}

func TestReplicasFollowTheWorkers(t *testing.T) {
	c := newCluster(t, "a")
	data := randomBytes(11, 70_000)
	file := c.put("/f", data)
	for _, rack := range []string{"a", "a", "a"} {
		c.addWorker(rack)
	}
	c.pass(0)
	c.expectFullReplication()

	c.start(c.workers[0], vfs.NewMemory())
	c.pass(0)
	c.expectFullReplication()

	check(t, c.workers[1].disk.RemoveAll("/data/blocks"))
	c.pass(time.Hour)
	c.expectFullReplication()

	other := c.addWorker("b")
	c.pass(0)
	c.expectFullReplication()
	for _, extent := range file.Content {
		if holders := c.holding(extent.ID); holders[len(holders)-1] != other {
			t.Fatalf("block %s is on one rack", extent.ID)
		}
	}
	c.expect("/f", data)
}

func TestBalancerEvensOutDisks(t *testing.T) {
	c := newCluster(t, "a", "a", "a")
	data := randomBytes(12, 60*testBlockSize)
	c.put("/f", data)
	c.addWorker("a")
	c.pass(0)
	_, err := c.Balance(t.Context(), 0)
	check(t, err)
	c.pass(0)
	for _, worker := range c.census().Workers {
		if worker.Blocks < 43 || worker.Blocks > 47 {
			t.Errorf("%s holds %d of 180 replicas", worker.Address, worker.Blocks)
		}
	}
	c.expectFullReplication()
	c.expect("/f", data)
}
