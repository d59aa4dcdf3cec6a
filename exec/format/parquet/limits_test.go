package parquet

import (
	"testing"

	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

func TestAnOversizedRowGroupIsRefusedUnread(t *testing.T) {
	data, _ := write(t, "none", vector.Of(types.BigInt, ints(1, 2, 3)...))
	for _, claim := range []struct{ values, bytes int64 }{{maxChunkValues + 1, 10}, {3, maxChunkBytes + 1}} {
		f := mustOpen(t, data)
		group := &f.groups[0]
		f.size, group.Rows, group.Chunks[0].Values, group.Chunks[0].Size = 1<<40, claim.values, claim.values, claim.bytes
		if _, err := readColumn(f, data, 0, types.BigInt, false); !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) {
			t.Errorf("%+v: got %v", claim, err)
		}
	}
}
