package program

import (
	"os"
	"strings"
	"testing"

	"skep/sql/sqlerr"
)

func TestUnpackingStopsAtTheLimits(t *testing.T) {
	root := must(os.OpenRoot(t.TempDir()))
	defer root.Close()
	for _, nearlyFull := range []*tree{{entries: maxShippedEntries - 1}, {bytes: maxShippedBytes - 4}} {
		nearlyFull.ctx, nearlyFull.root = t.Context(), root
		if err := nearlyFull.addFile("last", strings.NewReader("text")); err != nil {
			t.Error(err)
		}
		if err := nearlyFull.addFile("more", strings.NewReader("text")); !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) {
			t.Errorf("got %v", err)
		}
	}
}

func TestIdleFilesAreBounded(t *testing.T) {
	for bytes, kept := range map[int64]int{1: maxIdleEntries, maxIdleBytes / 4: 4, 2 * maxIdleBytes: 1} {
		var c cache
		for range maxIdleEntries + 1 {
			c.retire(&entry{users: 1, bytes: bytes})
		}
		if len(c.idle) != kept {
			t.Errorf("%d files of %d bytes are kept, want %d", len(c.idle), bytes, kept)
		}
	}
}
