package journal

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"

	"skep/internal/rpc"
)

// These are the places where Raft's library promises less than one might think.

func TestRepliesFromBeforeAReadDoNotConfirmIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3)
		leader, others := c.leader()
		old := leader.journal.Load()
		put(t, old, "k/a", "old")
		// The leader's next messages are answered, but it hears that only later, and nothing else at all.
		thaw, frozen := make(chan struct{}), atomic.Bool{}
		c.network.Intercept(func(_ context.Context, exchange rpc.Exchange, deliver func() ([]byte, error)) ([]byte, error) {
			if exchange.From != leader.address && exchange.To != leader.address {
				return deliver()
			}
			if exchange.To == leader.address || frozen.Load() {
				return nil, errors.New("lost")
			}
			defer func() { <-thaw }()
			return deliver()
		})
		time.Sleep(200 * time.Millisecond)
		frozen.Store(true)
		// An early election stands for a leader that is frozen, and so does not see its lease run out.
		successor := others[0].journal.Load()
		var response raft.TimeoutNowResponse
		request := &raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
		check(t, successor.transport.TimeoutNow(raft.ServerID(successor.NodeID()), successor.transport.LocalAddr(), request, &response))
		time.Sleep(50 * time.Millisecond)
		put(t, successor, "k/a", "new")
		time.AfterFunc(10*time.Millisecond, func() { close(thaw) })
		if view, err := old.Sync(t.Context()); err == nil {
			t.Fatalf("the old leader read %v", contents(view, "k/"))
		}
	})
}

func TestAMasterThatCannotBeReachedDoesNotStopTheClusterThatItJoins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 1)
		first, second := c.masters[0], &testMaster{address: "master1"}
		second.wipe()
		c.peers, c.masters = append(c.peers, second.address), append(c.masters, second)
		c.network.Intercept(func(_ context.Context, exchange rpc.Exchange, deliver func() ([]byte, error)) ([]byte, error) {
			if exchange.To == second.address {
				return nil, errors.New("a firewall")
			}
			return deliver()
		})
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		if err := c.open(ctx, second); err == nil {
			t.Fatal("it joined")
		}
		put(t, first.journal.Load(), "k/a", "1")
		c.network.Intercept(nil)
		c.start(second)
		c.expectEverywhere(map[string]string{"k/a": "1"})
		if voters := first.journal.Load().voters(); len(voters) != 2 {
			t.Fatalf("the voters are %v", voters)
		}
	})
}

func TestALargeCheckpointGetsTimeToBeInstalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3)
		leader, others := c.leader()
		c.crash(others[0])
		put(t, leader.journal.Load(), "large", string(make([]byte, 5*checkpointPieceBytes/2)))
		for range 40 {
			put(t, leader.journal.Load(), "k/a", "1")
		}
		check(t, leader.journal.Load().Checkpoint())
		// The last piece is the small one. Installing takes longer than a plain call may.
		c.network.Intercept(func(ctx context.Context, exchange rpc.Exchange, deliver func() ([]byte, error)) ([]byte, error) {
			if exchange.Method == string(checkpointMethod) && len(exchange.Request) < checkpointPieceBytes {
				if err := rpc.Pause(ctx, 10*time.Second); err != nil {
					return nil, err
				}
			}
			return deliver()
		})
		c.start(others[0])
		c.expectEverywhere(map[string]string{"k/a": "1"})
	})
}

func TestTheLogIsBoundedInBytes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, err := OpenInMemory()
		check(t, err)
		const entryBytes = minLogBytes / 4
		for range 24 {
			put(t, j, "large", string(make([]byte, entryBytes)))
			time.Sleep(2 * time.Second)
		}
		first, _ := j.log.FirstIndex()
		if last, _ := j.log.LastIndex(); (last-first)*entryBytes > 3*minLogBytes {
			t.Fatalf("the log has entries %d to %d", first, last)
		}
		check(t, j.Close())
		time.Sleep(time.Minute)
	})
}
