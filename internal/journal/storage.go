package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"skep/internal/datadir"
	"skep/internal/vfs"
)

const retainedCheckpoints = 2

// Storage is where a master keeps its log, its vote and its checkpoints.
type Storage struct {
	Log         raft.LogStore
	Votes       raft.StableStore
	Checkpoints raft.SnapshotStore
	reserve     *reserve
	close       func() error
}

// MemoryStorage returns storage for tests. It outlives the Journal that uses it.
func MemoryStorage() *Storage {
	store := raft.NewInmemStore()
	return &Storage{Log: store, Votes: store, Checkpoints: raft.NewInmemSnapshotStore()}
}

func openStorage(dir *datadir.Dir, logger hclog.Logger) (storage *Storage, err error) {
	folder := dir.Path(datadir.JournalFolder)
	if err := vfs.MkdirAll(vfs.OS{}, folder); err != nil {
		return nil, err
	}
	spare, err := openReserve(vfs.OS{}, folder)
	if err != nil {
		return nil, err
	}
	checkpoints := tidyCheckpoints{reserve: spare}
	if checkpoints.SnapshotStore, err = raft.NewFileSnapshotStoreWithLogger(folder, retainedCheckpoints, logger); err != nil {
		return nil, err
	}
	defer recoverDamage(&err)
	store, err := raftboltdb.New(raftboltdb.Options{
		Path:                    dir.Path(datadir.JournalFolder, "log.db"),
		BoltOptions:             &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType},
		MsgpackUseNewTimeFormat: true,
	})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(checkpoints.removeUnfinished(), vfs.OS{}.SyncDir(folder)); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	reserved := reservedStore{store, spare}
	return &Storage{Log: reserved, Votes: reserved, Checkpoints: checkpoints, reserve: spare, close: store.Close}, nil
}

// recoverDamage turns the panics with which bbolt and Raft meet a damaged file into an error.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the journal is damaged: %v", cause)
	}
}

// checkedLog adds a checksum to each entry, since bbolt has none for values.
type checkedLog struct{ raft.LogStore }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(log *raft.Log) []byte {
	header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{byte(log.Type)}, log.Index), log.Term)
	return binary.BigEndian.AppendUint32(nil, crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, log.Data))
}

func (c checkedLog) StoreLog(log *raft.Log) error { return c.StoreLogs([]*raft.Log{log}) }

func (c checkedLog) StoreLogs(logs []*raft.Log) error {
	sealed := make([]*raft.Log, len(logs))
	for i, log := range logs {
		withSum := *log
		withSum.Extensions = checksum(log)
		sealed[i] = &withSum
	}
	return c.LogStore.StoreLogs(sealed)
}

func (c checkedLog) GetLog(index uint64, log *raft.Log) error {
	if err := c.LogStore.GetLog(index, log); err != nil {
		return err
	}
	if log.Index != index || !bytes.Equal(log.Extensions, checksum(log)) {
		return fmt.Errorf("entry %d fails its checksum", index)
	}
	log.Extensions = nil
	return nil
}
