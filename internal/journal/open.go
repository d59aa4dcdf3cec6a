package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"skep/internal/datadir"
	"skep/internal/rpc"
	"skep/internal/vfs"
)

// Config describes a master. Only Dir is needed for a cluster of one.
type Config struct {
	Dir  *datadir.Dir
	Node *rpc.Node
	// Peers lists the masters, this one too. It matters only until the folder has become a member.
	Peers []rpc.Address
	// Storage replaces the files in Dir.
	Storage *Storage
	// ElectionTimeout is how long followers wait for a silent leader.
	ElectionTimeout time.Duration
	// Patience is how long reads and commits wait for a leader.
	Patience time.Duration
	// CheckpointEvery is the number of commits between checkpoints.
	CheckpointEvery uint64
	Logger          *slog.Logger
}

// Journal is one master's replica. It is safe for concurrent use.
type Journal struct {
	config    Config
	node      *rpc.Node
	storage   *Storage
	log       raft.LogStore
	machine   *machine
	raft      *raft.Raft
	transport *transport
	readPoint atomic.Pointer[readPoint]
	// reign is a context that ends when the leader changes.
	reign atomic.Pointer[context.Context]
	// resignedAt is when this master last gave up the lead for want of room.
	resignedAt atomic.Pointer[time.Time]

	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
}

// Open starts a master's replica, and returns when it has caught up with the cluster. A master among several waits
// for a majority for as long as ctx allows.
func Open(ctx context.Context, config Config) (*Journal, error) {
	config.ElectionTimeout = cmp.Or(config.ElectionTimeout, 700*time.Millisecond)
	config.Patience = cmp.Or(config.Patience, 20*time.Second)
	config.CheckpointEvery = cmp.Or(config.CheckpointEvery, 2048)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	j := &Journal{config: config, node: cmp.Or(config.Node, rpc.Isolated()), storage: config.Storage, machine: newMachine()}
	j.life, j.stop = context.WithCancel(context.Background())
	if err := j.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the journal in %s: %w", config.Dir.Path(), err), j.Close())
	}
	return j, nil
}

// OpenInMemory returns a journal of one master that stores nothing, for tests.
func OpenInMemory() (*Journal, error) {
	dir, err := datadir.OpenOn(vfs.NewMemory(), "/master")
	if err != nil {
		return nil, err
	}
	return Open(context.Background(), Config{Dir: dir, Storage: MemoryStorage()})
}

func (j *Journal) start(ctx context.Context) (err error) {
	settings := j.raftSettings()
	if j.storage == nil {
		if j.storage, err = openStorage(j.config.Dir, settings.Logger); err != nil {
			return err
		}
	}
	if j.log, err = raft.NewLogCache(256, checkedLog{j.storage.Log}); err != nil {
		return err
	}
	transport := newTransport(j.life, j.node, j.config.Dir, 10*j.config.ElectionTimeout)
	j.transport = transport
	if err := j.findCluster(ctx, settings, transport); err != nil {
		return err
	}
	if err := j.startRaft(settings, transport); err != nil {
		return err
	}
	transport.serve()
	commitMethod.Handle(j.node, j.serveCommit)
	readIndexMethod.Handle(j.node, j.serveReadIndex)
	joinMethod.Handle(j.node, j.serveJoin)
	removeMethod.Handle(j.node, j.serveRemove)
	if j.isAlone() {
		if err := j.electSelf(ctx); err != nil {
			return err
		}
	}
	return j.becomeMember(ctx)
}

func (j *Journal) raftSettings() *raft.Config {
	settings := raft.DefaultConfig()
	settings.LocalID = raft.ServerID(j.config.Dir.NodeID())
	// One more than it will be: see electSelf.
	settings.HeartbeatTimeout = j.config.ElectionTimeout + 1
	settings.ElectionTimeout = settings.HeartbeatTimeout
	settings.LeaderLeaseTimeout = j.config.ElectionTimeout
	// Followers learn of a commit this long after it at the latest, and a client of theirs waits for that.
	settings.CommitTimeout = 10 * time.Millisecond
	settings.BatchApplyCh = true
	settings.SnapshotThreshold = j.config.CheckpointEvery
	settings.TrailingLogs = j.config.CheckpointEvery
	settings.SnapshotInterval = 10 * j.config.ElectionTimeout
	settings.ShutdownOnRemove = false
	settings.NoLegacyTelemetry = true
	logger := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Off, Output: io.Discard})
	logger.RegisterSink(&raftLogSink{logger: j.config.Logger})
	settings.Logger = logger
	return settings
}

// raftLogSink passes Raft's errors on as warnings, and its running commentary as detail. Raft repeats an error many
// times a second while a peer is down, so repeats are detail too.
type raftLogSink struct {
	logger *slog.Logger
	warned sync.Map // message → time.Time
}

func (s *raftLogSink) Accept(_ string, level hclog.Level, message string, args ...any) {
	if last, found := s.warned.Load(message); level < hclog.Error || found && time.Since(last.(time.Time)) < time.Minute {
		s.logger.Debug("raft: "+message, args...)
		return
	}
	s.warned.Store(message, time.Now())
	s.logger.Warn("raft: "+message, args...)
}

func (j *Journal) startRaft(settings *raft.Config, transport raft.Transport) (err error) {
	defer recoverDamage(&err)
	if j.raft, err = raft.NewRaft(settings, j.machine, j.log, j.storage.Votes, j.storage.Checkpoints, transport); err != nil {
		return err
	}
	elections := make(chan raft.Observation, 8)
	j.raft.RegisterObserver(raft.NewObserver(elections, false, func(o *raft.Observation) bool {
		_, isElection := o.Data.(raft.LeaderObservation)
		return isElection
	}))
	j.background.Go(j.tendStorage)
	endReign := j.beginReign()
	j.background.Go(func() {
		for {
			select {
			case <-elections:
				endPrevious := endReign
				endReign = j.beginReign()
				endPrevious()
				if !j.isAlone() {
					j.config.Logger.Info("the leader changed", "leader", j.Leader())
				}
			case <-j.life.Done():
				return
			}
		}
	})
	return nil
}

func (j *Journal) beginReign() context.CancelFunc {
	reign, end := context.WithCancel(j.life)
	j.reign.Store(&reign)
	return end
}

// electSelf spares a lone voter the election timeout: Raft starts an election at once when the timeout is shortened.
func (j *Journal) electSelf(ctx context.Context) error {
	settings := j.raft.ReloadableConfig()
	settings.HeartbeatTimeout = j.config.ElectionTimeout
	if err := j.raft.ReloadConfig(settings); err != nil {
		return err
	}
	for deadline := time.Now().Add(j.config.Patience); ; {
		_, err := j.committedIndex()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) || rpc.Pause(ctx, 200*time.Microsecond) != nil {
			return j.unavailable(ctx, err)
		}
	}
}

// Checkpoint saves the state, so that a restart need not replay the log.
func (j *Journal) Checkpoint() error {
	if err := j.wait(j.life, j.raft.Snapshot()); !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return err
	}
	return nil
}

func (j *Journal) tendStorage() {
	for rpc.Pause(j.life, time.Second) == nil {
		if err := j.storage.reserve.refill(); err != nil {
			j.config.Logger.Warn("cannot set room aside for the journal", "error", err)
		}
		if !j.machine.needsCheckpoint() {
			continue
		}
		if err := j.checkpointLargeEntries(); err != nil && !j.closed() {
			j.config.Logger.Warn("cannot write a checkpoint", "error", err)
		}
	}
}

// checkpointLargeEntries keeps only the entries since the checkpoint before. Raft counts those that it keeps on the disk and in
// memory, and would hold thousands whatever their size.
func (j *Journal) checkpointLargeEntries() error {
	keep := func(entries uint64) error {
		settings := j.raft.ReloadableConfig()
		settings.TrailingLogs = min(entries, j.config.CheckpointEvery)
		return j.raft.ReloadConfig(settings)
	}
	return errors.Join(keep(j.machine.logEntries.Load()+1), j.Checkpoint(), keep(j.config.CheckpointEvery))
}

func (j *Journal) closed() bool { return j.life.Err() != nil }

// Close stops the replica. It does not close the folder.
func (j *Journal) Close() (err error) {
	j.stop()
	if j.raft != nil {
		err = j.raft.Shutdown().Error()
	}
	j.background.Wait()
	if j.storage != nil && j.storage.close != nil {
		err = errors.Join(err, j.storage.close())
	}
	return err
}
