package journal

import (
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"skep/internal/datadir"
	"skep/internal/vfs"
	"skep/sql/sqlerr"
)

// smallDisk holds a reserve, and so many bytes of other files.
type smallDisk struct {
	*vfs.Memory
	others atomic.Int64
}

const smallDiskBytes = 4 * reserveBytes

func (d *smallDisk) Space(folder string) (vfs.Space, error) {
	space, err := d.Memory.Space(folder)
	return vfs.Space{Free: smallDiskBytes - d.others.Load() - (space.Total - space.Free)}, err
}

func (d *smallDisk) take(bytes int64) error {
	if space, _ := d.Space("/"); space.Free < bytes {
		return syscall.ENOSPC
	}
	d.others.Add(bytes)
	return nil
}

// storeOnDisk charges a page for each write, and the entries' size.
type storeOnDisk struct {
	*raft.InmemStore
	disk *smallDisk
}

func (s storeOnDisk) StoreLogs(logs []*raft.Log) error {
	bytes := 4096
	for _, log := range logs {
		bytes += len(log.Data)
	}
	if err := s.disk.take(int64(bytes)); err != nil {
		return err
	}
	return s.InmemStore.StoreLogs(logs)
}

func (s storeOnDisk) SetUint64(key []byte, value uint64) error {
	if err := s.disk.take(4096); err != nil {
		return err
	}
	return s.InmemStore.SetUint64(key, value)
}

// restartOnFullDisk moves a master's storage to a disk, and fills that once the reserve is made.
func (c *testCluster) restartOnFullDisk(master *testMaster) *smallDisk {
	c.crash(master)
	disk := &smallDisk{Memory: vfs.NewMemory()}
	master.storage.reserve = &reserve{disk: disk, folder: "/"}
	store := reservedStore{storeOnDisk{master.storage.Votes.(*raft.InmemStore), disk}, master.storage.reserve}
	master.storage.Log, master.storage.Votes = store, store
	check(c.t, master.storage.reserve.refill())
	check(c.t, disk.take(smallDiskBytes-reserveBytes))
	c.start(master)
	return disk
}

var largeWrite = Batch{Writes: []Write{{Key: "large", Value: make([]byte, 1<<20)}}}

func TestAFullDiskRefusesWritesAndStillReadsAndDeletes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 1)
		master := c.masters[0]
		disk := c.restartOnFullDisk(master)
		put(t, master.journal.Load(), "k/doomed", "1")
		var err error
		for err == nil {
			_, err = master.journal.Load().Commit(t.Context(), largeWrite)
		}
		if !sqlerr.HasCode(err, sqlerr.DiskFull) {
			t.Fatalf("got %v", err)
		}
		c.crash(master)
		c.start(master)
		c.expectEverywhere(map[string]string{"k/doomed": "1"})
		_, err = master.journal.Load().Commit(t.Context(), Batch{Writes: []Write{{Key: "k/doomed", Delete: true}, largeWrite.Writes[0]}})
		check(t, err)
		c.expectEverywhere(map[string]string{})

		disk.others.Store(0)
		time.Sleep(2 * time.Second)
		_, err = master.journal.Load().Commit(t.Context(), largeWrite)
		if space, _ := disk.Memory.Space("/"); err != nil || space.Total-space.Free != reserveBytes {
			t.Fatalf("with room again: %v, and a reserve of %d", err, space.Total-space.Free)
		}
	})
}

func TestALeaderWithAFullDiskHandsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3)
		full := c.masters[0]
		c.restartOnFullDisk(full)
		for leader, _ := c.leader(); leader != full; leader, _ = c.leader() {
			time.Sleep(20 * time.Second)
			_ = leader.journal.Load().raft.LeadershipTransferToServer(raft.ServerID(full.journal.Load().NodeID()), raft.ServerAddress(full.address)).Error()
		}
		for range 2 * reserveBytes >> 20 {
			_, err := c.masters[1].journal.Load().Commit(t.Context(), largeWrite)
			check(t, err)
		}
	})
}

func TestUnfinishedCheckpointsAreRemoved(t *testing.T) {
	dir, err := datadir.Open(t.TempDir())
	check(t, err)
	defer dir.Close()
	folder := dir.Path(datadir.JournalFolder, "snapshots")
	check(t, os.MkdirAll(filepath.Join(folder, "1-2-3.tmp"), 0o700))
	storage, err := openStorage(dir, nil)
	check(t, err)
	defer func() { check(t, storage.close()) }()
	sink, err := storage.Checkpoints.Create(raft.SnapshotVersionMax, 2, 1, raft.Configuration{}, 1, &transport{})
	check(t, err)
	// A folder in the place of the checkpoint's description makes it fail, as a full disk would.
	description := filepath.Join(folder, sink.ID()+".tmp", "meta.json")
	check(t, os.Remove(description))
	check(t, os.Mkdir(description, 0o700))
	closeErr := sink.Close()
	if left, err := os.ReadDir(folder); closeErr == nil || err != nil || len(left) > 0 {
		t.Fatalf("closing gave %v, and left %v, %v", closeErr, left, err)
	}
}
