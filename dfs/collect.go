package dfs

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"skep/dfs/block"
	"skep/internal/journal"
	"skep/internal/rpc"
)

// claims is what a master is using.
type claims struct {
	Master string
	// Seen is the master's view. Oldest is at or before each of its snapshots, present and future.
	Seen, Oldest journal.Index
	Stagings     []string
}

type heardClaims struct {
	claims
	at time.Time
}

var claimsMethod = rpc.Method[rpc.None, claims]("dfs.Claims")

func (fs *FS) serveClaims(context.Context, rpc.None) (claims, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	seen := fs.config.Journal.View().Index()
	oldest := seen
	for pinned := range fs.pins {
		oldest = min(oldest, pinned)
	}
	return claims{fs.config.Journal.NodeID(), seen, oldest, slices.Collect(maps.Keys(fs.stagings))}, nil
}

// gatherClaims returns, by ID, the last claims of each master whose lease has not run out.
func (u *upkeep) gatherClaims(ctx context.Context) map[string]claims {
	j, now := u.fs.config.Journal, u.fs.config.Clock.Now()
	current := map[string]claims{}
	for _, master := range j.Members() {
		limited, cancel := context.WithTimeout(ctx, time.Second)
		answer, err := claimsMethod.Call(limited, j.Node(), master.Address, rpc.None{})
		cancel()
		heard, known := u.mastersHeard[master.ID]
		if err == nil && answer.Master == master.ID {
			heard = heardClaims{answer, now}
		} else if !known {
			// Empty claims hold everything back, for one lease from now.
			heard.at = now
		}
		u.mastersHeard[master.ID] = heard
		if now.Sub(heard.at) <= u.config.Lease {
			current[master.ID] = heard.claims
		}
	}
	return current
}

func isEmpty(state journal.Reader, prefix string) bool {
	for range state.Scan(prefix) {
		return false
	}
	return true
}

// collect ends the stagings that no master holds, and deletes the removed blocks that no snapshot sees.
func (u *upkeep) collect(ctx context.Context) error {
	if !u.fs.HasGarbage() {
		return nil
	}
	view := u.fs.config.Journal.View()
	masters := u.gatherClaims(ctx)
	horizon := view.Index()
	for _, master := range masters {
		horizon = min(horizon, master.Oldest)
	}
	var doomed map[string][]block.ID
	var oldest journal.Index
	err := u.update(ctx, func(txn *journal.Txn) (err error) {
		oldest = endAbandoned(txn, view, masters)
		doomed, err = forgetRemoved(txn, horizon)
		return err
	})
	if err != nil {
		return err
	}
	if u.deleteReplicas(ctx, doomed); oldest > u.fence {
		return nil
	}
	// The workers may have restarted since then, and forgotten which of their replicas were staged.
	for _, store := range u.stores {
		store.lastListed = time.Time{}
	}
	return u.hearReports(ctx)
}

// endAbandoned judges the stagings in a view that is older than the claims, so that their masters knew of them. It
// returns the earliest epoch that it has ended.
func endAbandoned(txn *journal.Txn, view *journal.View, masters map[string]claims) (oldest journal.Index) {
	oldest = math.MaxUint64
	for key, owner := range view.Scan(stagingPrefix) {
		master, leased := masters[string(owner)]
		if !leased || view.Version(key) <= master.Seen && !slices.Contains(master.Stagings, key[len(stagingPrefix):]) {
			txn.Delete(key)
			oldest = min(oldest, view.Version(key))
		}
	}
	for key, staging := range txn.Base().Scan(leasePrefix) {
		if txn.Base().Version(stagingPrefix+string(staging)) == 0 {
			txn.Require(txn.Base().Unchanged(key))
			txn.Delete(key)
		}
	}
	return oldest
}

func forgetRemoved(txn *journal.Txn, horizon journal.Index) (map[string][]block.ID, error) {
	view, doomed, count := txn.Base(), map[string][]block.ID{}, 0
	for key := range view.Scan(removedPrefix) {
		id, ok := block.ParseID(key[len(removedPrefix):])
		if !ok || view.Version(key) > horizon {
			continue
		}
		record, _, err := load[blockRecord](view, blockKey(id))
		if err != nil {
			return nil, err
		}
		for _, worker := range slices.Concat(record.Holders, record.Damaged) {
			doomed[worker] = append(doomed[worker], id)
		}
		txn.Require(view.Unchanged(key))
		txn.Delete(key)
		txn.Delete(blockKey(id))
		if count++; count == commitLimit {
			break
		}
	}
	return doomed, nil
}
