// Package journal is the cluster's durable state: an ordered, transactional key-value store that Raft replicates to
// every master. The log is in bbolt; the current state is in memory, as immutable views, and in checkpoints.
//
// Each package keeps to a key prefix of its own. "journal/" is taken.
package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/hashicorp/raft"

	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

const (
	// ErrConflict means that a condition did not hold, and nothing was written.
	ErrConflict rpc.Class = "conflicting commit"
	// ErrUnknownOutcome means that the batch may have been committed, or may yet be. Committing it again with the same ID
	// is safe.
	ErrUnknownOutcome rpc.Class = "the outcome of the commit is unknown"
	// errNotLeader means that the request had no effect.
	errNotLeader rpc.Class = "this master is not the leader"
	// errNoRoom means that the leader has refused the request, since its disk is full.
	errNoRoom rpc.Class = "no room for the journal"

	maxBatchBytes = 128 << 20
	retryPause    = 10 * time.Millisecond
)

var (
	commitMethod    = rpc.Method[[]byte, Index]("journal.Commit")
	readIndexMethod = rpc.Method[rpc.None, Index]("journal.ReadIndex")
)

// View returns this master's newest view at once. It may lack commits made through other masters.
func (j *Journal) View() *View { return j.machine.current.Load() }

// Sync returns a view with every commit that was acknowledged, on any master, before the call. It writes nothing.
func (j *Journal) Sync(ctx context.Context) (*View, error) {
	if j.isAlone() {
		if index, err := j.committedIndex(); err == nil {
			return j.machine.await(ctx, index)
		}
	}
	limited, cancel := context.WithTimeout(ctx, j.config.Patience)
	defer cancel()
	for {
		index, err := askLeader(limited, j, readIndexMethod, rpc.None{})
		if err == nil {
			var view *View
			if view, err = j.machine.await(limited, index); err == nil {
				return view, nil
			}
		}
		if j.closed() || rpc.Pause(limited, retryPause) != nil {
			return nil, j.unavailable(ctx, err)
		}
	}
}

// Subscribe calls apply now with all the keys under prefix, and then with each commit's writes there, in order, on
// every master. A commit shows in View, Sync and Commit only after apply has returned, so apply must be quick and must
// not call the Journal. Several commits may arrive as one.
func (j *Journal) Subscribe(prefix string, apply func(view *View, changes []Write)) {
	j.machine.subscribe(prefix, apply)
}

// Commit returns once the batch is durable on a majority of masters and applied on this one. It rides out a change of
// leader. Any error but ErrUnknownOutcome means that nothing was written.
func (j *Journal) Commit(ctx context.Context, batch Batch) (Index, error) {
	if batch.ID == "" {
		batch.ID = rand.Text()
	}
	request := command{Batch: batch, Call: mathrand.Uint64()}
	encoded := request.encode()
	if len(encoded) > maxBatchBytes {
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "a commit of %d MiB is over the limit of %d MiB", len(encoded)>>20, maxBatchBytes>>20)
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	// A commit that has been sent is seen through, so that cancelling does not leave its outcome unknown.
	limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), j.config.Patience)
	defer cancel()
	for {
		index, err := askLeader(limited, j, commitMethod, encoded)
		if errors.Is(err, ErrConflict) || errors.Is(err, errNoRoom) && !request.Resent {
			return 0, err
		}
		if err == nil {
			if _, err = j.machine.await(limited, index); err == nil {
				return index, nil
			}
		}
		if !request.Resent && !errors.Is(err, errNotLeader) {
			request.Resent = true
			encoded = request.encode()
		}
		if j.closed() || !request.Resent && ctx.Err() != nil || rpc.Pause(limited, retryPause) != nil {
			if request.Resent {
				return 0, unknownOutcome(err)
			}
			return 0, j.unavailable(ctx, err)
		}
	}
}

// Update runs change on a fresh view and commits its writes, again and again while other commits get in its way.
func (j *Journal) Update(ctx context.Context, change func(*Txn) error) error {
	for conflicts := 0; ; conflicts++ {
		view, err := j.Sync(ctx)
		if err != nil {
			return err
		}
		txn := view.Begin()
		if err := change(txn); err != nil || len(txn.writes) == 0 {
			return err
		}
		if _, err := j.Commit(ctx, txn.Batch()); !errors.Is(err, ErrConflict) {
			return err
		}
		if err := rpc.Pause(ctx, mathrand.N(100*time.Microsecond<<min(conflicts, 9))); err != nil {
			return err
		}
	}
}

// Committed reports whether a recent batch with the ID is in the view.
func (v *View) Committed(id string) bool { return v.Version(committedPrefix+id) != 0 }

func unknownOutcome(cause error) error {
	const statementCompletionUnknown sqlerr.Code = "40003"
	return errors.Join(sqlerr.New(statementCompletionUnknown, "the commit was not confirmed: %v", cause).
		WithHint("It may still take effect. Check before you repeat it."), ErrUnknownOutcome)
}

func (j *Journal) unavailable(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case j.closed():
		return sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")
	}
	return sqlerr.New(sqlerr.ConnectionFailure, "the masters have no leader: %v", cause).
		WithHint("A majority of the masters must be up, and able to reach each other and to write to their disks.")
}

// askLeader gives up on a remote leader as soon as another is known, since a frozen one would never answer.
func askLeader[Request, Response any](ctx context.Context, j *Journal, method rpc.Method[Request, Response], request Request) (Response, error) {
	reign := j.reign.Load()
	leader := j.Leader()
	if leader == "" {
		var none Response
		return none, errNotLeader
	}
	if leader != j.node.Address() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(*reign, cancel)()
	}
	return method.Call(ctx, j.node, leader, request)
}

// wait gives up on a future when the context ends: Raft leaves some unanswered when it shuts down.
func (j *Journal) wait(ctx context.Context, future raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- future.Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-j.life.Done():
		return raft.ErrRaftShutdown
	}
}

func (j *Journal) serveCommit(ctx context.Context, encoded []byte) (Index, error) {
	if !j.storage.reserve.admits(encoded) {
		return 0, j.refuseForRoom(ctx)
	}
	future := j.raft.Apply(encoded, j.config.Patience)
	err := j.wait(ctx, future)
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return 0, errNotLeader
	}
	if err != nil {
		return 0, err
	}
	result := future.Response().(outcome)
	return result.index, result.err
}

// refuseForRoom hands the lead to another master if it can. It does so seldom, since the others may be as full.
func (j *Journal) refuseForRoom(ctx context.Context) error {
	if !j.IsLeader() {
		return errNotLeader
	}
	if last := j.resignedAt.Load(); !j.isAlone() && (last == nil || time.Since(*last) > j.config.Patience) {
		err := j.wait(ctx, j.raft.LeadershipTransfer())
		if !errors.Is(err, raft.ErrLeadershipTransferInProgress) {
			j.resignedAt.Store(new(time.Now()))
		}
		return errNotLeader
	}
	return fmt.Errorf("%w: %w", errNoRoom, sqlerr.New(sqlerr.DiskFull, "the disk of the master's folder %s is full", j.config.Dir.Path()).
		WithHint("Nothing was written. Make room on that disk. Queries and DROP still work."))
}

func (j *Journal) serveReadIndex(ctx context.Context, _ rpc.None) (Index, error) {
	term, asked := j.raft.CurrentTerm(), j.transport.sent.Load()
	index, err := j.committedIndex()
	if err != nil {
		return 0, err
	}
	// VerifyLeader also counts non-voters, and replies to messages that were sent before it was called. A leader that was frozen
	// finds such replies waiting, when another has long taken over. So it only serves to send heartbeats, and wait for some.
	for {
		if err := j.wait(ctx, j.raft.VerifyLeader()); err != nil || j.raft.CurrentTerm() != term {
			return 0, errNotLeader
		}
		if j.transport.followedSince(asked, term, j.voters()) {
			return index, nil
		}
	}
}

// readPoint remembers which batch is the last one at a point of the log, which also holds Raft's own entries.
type readPoint struct {
	term, commit uint64
	batch        Index
}

// committedIndex returns the last committed batch. A leader knows it once an entry of its own term is committed.
func (j *Journal) committedIndex() (Index, error) {
	point := readPoint{term: j.raft.CurrentTerm(), commit: j.raft.CommitIndex()}
	if j.raft.State() != raft.Leader {
		return 0, errNotLeader
	}
	if known := j.readPoint.Load(); known != nil && known.term == point.term && known.commit == point.commit {
		return known.batch, nil
	}
	var log raft.Log
	if err := j.log.GetLog(point.commit, &log); err != nil || log.Term != point.term {
		return 0, errNotLeader
	}
	point.batch = j.View().index
	for index := point.commit; index > uint64(point.batch); index-- {
		err := j.log.GetLog(index, &log)
		if errors.Is(err, raft.ErrLogNotFound) {
			// Only applied entries are trimmed from the log.
			point.batch = j.View().index
			break
		}
		if err != nil {
			return 0, fmt.Errorf("cannot read the journal: %w", err)
		}
		if log.Type == raft.LogCommand {
			point.batch = Index(index)
		}
	}
	j.readPoint.Store(new(point))
	return point.batch, nil
}

// RestoredKey is written by a restore from a backup, before the new cluster first serves. Whoever must react deletes it.
const RestoredKey = "restored"
