package dfs

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"skep/internal/journal"
	"skep/internal/rpc"
)

// addMasters joins two followers to the cluster's master.
func (c *testCluster) addMasters() (followers [2]*FS) {
	peers := []rpc.Address{"master", "master1", "master2"}
	var group sync.WaitGroup
	for i := range followers {
		group.Go(func() {
			followers[i] = c.newMaster(journal.Config{Node: c.network.Attach(peers[i+1]), Peers: peers, Logger: slog.New(slog.DiscardHandler)})
		})
	}
	group.Wait()
	// Each heartbeat tells the worker of the masters for the next.
	c.pass(0)
	return followers
}

func TestFault20And21AnotherMastersClaimsHoldUntilItsLeaseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a")
		follower, data := c.addMasters()[0], randomBytes(1, 100)
		c.put("/old", data)
		reader, err := follower.Open(t.Context(), System, "/old")
		check(t, err)
		staging, err := follower.Stage(t.Context(), Layout{})
		check(t, err)
		staged, err := staging.Store(t.Context(), bytes.NewReader(data))
		check(t, err)
		c.edit(func(e *Editor) error { return e.Remove("/old", false) })

		c.pass(24 * time.Hour)
		c.network.SetLink("master", "master1", false)
		if c.pass(5 * time.Minute); c.replicasOnDisk() != 2 {
			t.Fatalf("%d replicas are left within the lease", c.replicasOnDisk())
		}
		if c.pass(10 * time.Minute); c.replicasOnDisk() != 0 {
			t.Fatalf("%d replicas are left after the lease", c.replicasOnDisk())
		}
		c.network.SetLink("master", "master1", true)
		_, readErr := reader.ReadAt(make([]byte, 1), 0)
		if err := follower.Update(t.Context(), System, publish("/new", staged)); !errors.Is(err, ErrExpired) || readErr == nil {
			t.Fatalf("the writer got %v, and the reader %v", err, readErr)
		}
	})
}

func TestFault15ADeposedLeaderOrdersNoDeletion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, "a", "a", "a")
		followers := c.addMasters()
		id := c.put("/f", []byte("data")).Content[0].ID
		c.edit(func(e *Editor) error { return e.SetReplication("/f", 1) })
		// The leader has chosen two replicas to drop when it is cut off. Its successor then wants all three again.
		var depose sync.Once
		c.network.Intercept(func(_ context.Context, exchange rpc.Exchange, deliver func() ([]byte, error)) ([]byte, error) {
			response, err := deliver()
			if exchange.Method == "block.Verify" {
				depose.Do(func() { c.replaceLeader(followers) })
			}
			return response, err
		})
		if err := c.UpkeepOnce(t.Context()); !errors.Is(err, errDeposed) || len(c.holding(id)) != 3 {
			t.Fatalf("got %v, and %d replicas", err, len(c.holding(id)))
		}
	})
}

func (c *testCluster) replaceLeader(followers [2]*FS) {
	setLinks := func(up bool) {
		for _, follower := range followers {
			c.network.SetLink("master", follower.Journal().Node().Address(), up)
			c.network.SetLink(follower.Journal().Node().Address(), "master", up)
		}
	}
	setLinks(false)
	defer setLinks(true)
	check(c.t, followers[0].Update(c.t.Context(), System, func(e *Editor) error { return e.SetReplication("/f", 3) }))
	successor := followers[slices.IndexFunc(followers[:], func(fs *FS) bool { return fs.Journal().IsLeader() })]
	check(c.t, successor.UpkeepOnce(c.t.Context()))
}
