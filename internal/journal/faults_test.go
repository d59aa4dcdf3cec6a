package journal

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"

	"skep/internal/rpc"
	"skep/internal/seeds"
)

func increment(ctx context.Context, j *Journal) error {
	return j.Update(ctx, func(txn *Txn) error { add(txn, "k/n", 1); return nil })
}

func TestFault12ALostOrLateCommitAppliesOnce(t *testing.T) {
	for _, late := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, 3)
			leader, others := c.leader()
			var tampered atomic.Bool
			var held []byte
			c.network.Intercept(func(_ context.Context, exchange rpc.Exchange, deliver func() ([]byte, error)) ([]byte, error) {
				if exchange.Method != string(commitMethod) || tampered.Swap(true) {
					return deliver()
				}
				if held = exchange.Request; !late {
					_, _ = deliver()
				}
				return nil, errors.New("lost")
			})
			check(t, increment(t.Context(), others[0].journal.Load()))
			check(t, increment(t.Context(), others[0].journal.Load()))
			leader.journal.Load().node.Serve(t.Context(), string(commitMethod), held)
			c.expectEverywhere(map[string]string{"k/n": "2"})
		})
	}
}

func TestFault12ACommitReportedAsRefusedStaysRefused(t *testing.T) {
	j, err := OpenInMemory()
	check(t, err)
	defer j.Close()
	first := command{Call: 7, Batch: Batch{ID: "x", Conditions: []Condition{{Key: "lock"}}, Writes: []Write{{Key: "k"}}}}
	resent := first
	resent.Resent = true
	put(t, j, "lock", "held")
	_, err = j.serveCommit(t.Context(), resent.encode())
	check(t, j.Update(t.Context(), func(txn *Txn) error { txn.Delete("lock"); return nil }))
	if _, lateErr := j.serveCommit(t.Context(), first.encode()); !errors.Is(err, ErrConflict) || !errors.Is(lateErr, ErrConflict) {
		t.Fatalf("got %v, then %v", err, lateErr)
	}
}

func TestFault13TheLeaderCrashesJustAfterItsReply(t *testing.T) {
	for _, masters := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, masters)
			for round := 1; round <= 5; round++ {
				leader, others := c.leader()
				check(t, increment(t.Context(), leader.journal.Load()))
				c.crash(leader)
				for _, other := range others {
					crashed := time.Now()
					view, err := other.journal.Load().Sync(t.Context())
					if check(t, err); number(view, "k/n") != round || time.Since(crashed) > 5*time.Second {
						t.Fatalf("round %d: read %d after %v", round, number(view, "k/n"), time.Since(crashed))
					}
				}
				c.start(leader)
				c.expectEverywhere(map[string]string{"k/n": fmt.Sprint(round)})
			}
		})
	}
}

func TestFault14ReplicasAgreeAfterCrashesAndCheckpoints(t *testing.T) {
	seeds.Each(t, 2, func(t *testing.T, random *rand.Rand) {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, 3)
			want := map[string]string{}
			for round := range 4 {
				victim := random.IntN(3)
				writer := c.masters[(victim+1)%3].journal.Load()
				time.AfterFunc(time.Duration(random.IntN(100))*time.Millisecond, func() { c.crash(c.masters[victim]) })
				for i := range 20 + random.IntN(40) {
					key := fmt.Sprint("k/", random.IntN(20))
					want[key] = fmt.Sprint(round, i)
					put(t, writer, key, want[key])
				}
				time.Sleep(time.Duration(1+random.IntN(15)) * time.Second)
				if synctest.Wait(); random.IntN(3) == 0 {
					c.masters[victim].wipe()
				}
				c.start(c.masters[victim])
				c.expectEverywhere(want)
				// The change of members is committed by a majority, which need not include the writer yet.
				time.Sleep(time.Second)
				if members := writer.Members(); len(members) != 3 {
					t.Fatalf("members %v", members)
				}
			}
		})
	})
}

func TestAMasterWithAnEmptyFolderNeverFoundsASecondCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3)
		founder := c.masters[0]
		put(t, founder.journal.Load(), "k/a", "1")
		c.crash(founder)
		founder.wipe()
		c.network.Attach(founder.address)
		c.network.SetLinks(founder.address, false)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		if err := c.open(ctx, founder); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("alone, it got %v", err)
		}
		c.network.SetLinks(founder.address, true)
		c.start(founder)
		c.expectEverywhere(map[string]string{"k/a": "1"})
	})
}

func TestFault15AnOldLeaderNeitherWritesNorReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3)
		leader, others := c.leader()
		old := leader.journal.Load()
		put(t, old, "k/a", "old")
		c.network.SetLinks(leader.address, false)
		_, writeErr := old.Commit(t.Context(), Batch{Writes: []Write{{Key: "k/b"}}})
		put(t, others[0].journal.Load(), "k/a", "new")
		if _, readErr := old.Sync(t.Context()); writeErr == nil || readErr == nil {
			t.Fatalf("write: %v, read: %v", writeErr, readErr)
		}
		c.network.SetLinks(leader.address, true)
		time.Sleep(20 * time.Second)
		c.expectEverywhere(map[string]string{"k/a": "new"})
	})
}

func TestFault19NothingIsAcknowledgedWhileTheLogIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 1)
		master := c.masters[0]
		master.log.full.Store(true)
		if _, err := master.journal.Load().Commit(t.Context(), Batch{Writes: []Write{{Key: "k/lost"}}}); err == nil {
			t.Fatal("the commit was acknowledged")
		}
		master.log.full.Store(false)
		put(t, master.journal.Load(), "k/kept", "1")
		c.expectEverywhere(map[string]string{"k/kept": "1"})
	})
}

// transfer moves one unit between two accounts. The zero value stands for a read of all of them.
type transfer struct{ from, to int }

type balances [3]int

func readBalances(reader Reader) (all balances) {
	for account := range all {
		all[account] = number(reader, fmt.Sprint("k/", account))
	}
	return all
}

var bankModel = porcupine.Model{
	Init: func() any { return balances{} },
	Step: func(state, input, output any) (bool, any) {
		all, move := state.(balances), input.(transfer)
		seen, known := output.(balances)
		matches := !known || seen == all
		all[move.from]--
		all[move.to]++
		return matches, all
	},
}

// bankClient records what it saw. An operation whose outcome is unknown may take effect at any later time.
func bankClient(ctx context.Context, master *testMaster, random *rand.Rand, clock *atomic.Int64) (history []porcupine.Operation) {
	for rpc.Pause(ctx, time.Duration(random.IntN(300))*time.Millisecond) == nil {
		move, seen := transfer{random.IntN(3), random.IntN(3)}, balances{}
		called := clock.Add(1)
		err := master.journal.Load().Update(ctx, func(txn *Txn) error {
			if seen = readBalances(txn); move.from != move.to {
				add(txn, fmt.Sprint("k/", move.from), -1)
				add(txn, fmt.Sprint("k/", move.to), 1)
			}
			return nil
		})
		if err == nil {
			history = append(history, porcupine.Operation{Input: move, Output: seen, Call: called, Return: clock.Add(1)})
		} else if errors.Is(err, ErrUnknownOutcome) {
			history = append(history, porcupine.Operation{Input: move, Call: called, Return: math.MaxInt64})
		}
	}
	return history
}

// Scenario 15's isolated leaders are among the cuts.
func TestFault15And16HistoriesAreLinearizableWhileLinksAreCut(t *testing.T) {
	seeds.Each(t, 3, func(t *testing.T, random *rand.Rand) {
		var history []porcupine.Operation
		synctest.Test(t, func(t *testing.T) {
			c := newCluster(t, 3+2*random.IntN(2))
			c.network.Intercept(func(_ context.Context, _ rpc.Exchange, deliver func() ([]byte, error)) ([]byte, error) {
				time.Sleep(rand.N(5 * time.Millisecond))
				defer time.Sleep(rand.N(5 * time.Millisecond))
				return deliver()
			})
			ctx, stop := context.WithCancel(t.Context())
			var clients sync.WaitGroup
			var clock atomic.Int64
			histories := make([][]porcupine.Operation, len(c.masters))
			for i, master := range c.masters {
				own := rand.New(rand.NewPCG(random.Uint64(), 0))
				clients.Go(func() { histories[i] = bankClient(ctx, master, own, &clock) })
			}
			links := len(c.peers) * len(c.peers)
			for range 2 {
				leader, _ := c.leader()
				c.network.SetLinks(leader.address, false)
				time.Sleep(3 * time.Second)
				for _, up := range []bool{false, true} {
					for _, link := range random.Perm(links) {
						c.network.SetLink(c.peers[link/len(c.peers)], c.peers[link%len(c.peers)], up)
						time.Sleep(time.Duration(random.IntN(4000/links)) * time.Millisecond)
					}
				}
				time.Sleep(3 * time.Second)
			}
			stop()
			clients.Wait()
			for _, part := range histories {
				history = append(history, part...)
			}
		})
		for _, operation := range history {
			if seen, known := operation.Output.(balances); known && seen[0]+seen[1]+seen[2] != 0 {
				t.Fatalf("a snapshot had the balances %v", seen)
			}
		}
		if len(history) < 20 || !porcupine.CheckOperations(bankModel, history) {
			t.Fatalf("a history of %d operations is too short, or is not linearizable", len(history))
		}
	})
}
