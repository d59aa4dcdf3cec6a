package backup

import (
	"context"
	"slices"
	"strings"
	"time"

	"skep/dfs/block"
)

// strayAge is how long a block that no backup lists is left alone. Until then it may belong to a run that is under way.
const strayAge = 7 * 24 * time.Hour

func clusterOf(name string) string {
	_, cluster, _ := strings.Cut(name, "-")
	return cluster
}

// Prune keeps the newest backups of the cluster that took one, and deletes its others and the blocks that only they need.
func (p Place) Prune(ctx context.Context, taken Taken, keep int) (removed int, _ error) {
	names, err := p.Backups(ctx)
	if err != nil {
		return 0, err
	}
	// The one just taken stays, also if the clock has been set back.
	old := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == taken.Name || clusterOf(name) != clusterOf(taken.Name) })
	old = old[:max(len(old)-(keep-1), 0)]
	unneeded, err := p.unneeded(ctx, old, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(old, name) }))
	for i := 0; i < len(old) && err == nil; i++ {
		err = p.remove(ctx, snapshotsFolder+old[i])
	}
	for i := 0; i < len(unneeded) && err == nil; i++ {
		err = p.remove(ctx, unneeded[i])
	}
	return len(old), err
}

// unneeded names the blocks that can go along with the old backups.
func (p Place) unneeded(ctx context.Context, old, kept []string) (names []string, _ error) {
	needed := map[block.ID]bool{}
	for _, name := range slices.Concat(old, kept) {
		isKept := slices.Contains(kept, name)
		// The blocks of an old backup that cannot be read become strays.
		s, err := p.snapshot(ctx, name)
		if err != nil && isKept {
			return nil, err
		}
		for _, extent := range s.blocks {
			needed[extent.ID] = isKept
		}
	}
	err := p.each(ctx, blocksFolder, func(name string, _ int64, written time.Time) {
		// A file that Skep did not put there is not its to delete.
		id, isBlock := block.ParseID(name[len(blocksFolder):])
		if isNeeded, isListed := needed[id]; isBlock && !isNeeded && (isListed || time.Since(written) > strayAge) {
			names = append(names, name)
		}
	})
	return names, err
}
