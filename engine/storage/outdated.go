package storage

import (
	"context"
	"time"

	"skep/dfs"
	"skep/exec/files"
)

// outsideIdle is how long a file on a disk or in S3 counts as current after it was last read. Nobody hears when one goes, and
// asking S3 about each costs money.
const outsideIdle = 30 * time.Minute

// Outdated is a files.Outdated. A table's history and a dropped table have no names in the DFS, so their files count.
func (s *Store) Outdated(ctx context.Context, visits []files.Visit) (outdated []files.Visit) {
	var asked []files.Visit
	var named []dfs.Named
	for _, visit := range visits {
		if InDFS(visit.Path) {
			asked, named = append(asked, visit), append(named, dfs.Named{Path: visit.Path, Identity: visit.Identity})
		} else if time.Since(visit.At) > outsideIdle {
			outdated = append(outdated, visit)
		}
	}
	if len(named) == 0 {
		return outdated
	}
	positions, _ := s.client.Replaced(ctx, named) // If no master answers, the next sweep asks again.
	for _, i := range positions {
		outdated = append(outdated, asked[i])
	}
	return outdated
}
