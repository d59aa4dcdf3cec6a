package journal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
)

func TestALargeBatchIsSentAsRequestsThatFollowEachOther(t *testing.T) {
	for want, sizes := range map[string][]int{
		"10/1+0<=99":                       nil,
		"10/1+3<=99":                       {3, 3, 4},
		"10/1+1<=11 11/2+2<=13 13/4+1<=99": {25, 5, 5, 1},
		"10/1+1<=11 11/2+1<=12 12/3+1<=99": {1, 25, 1},
	} {
		request := &raft.AppendEntriesRequest{PrevLogEntry: 10, PrevLogTerm: 1, LeaderCommitIndex: 99}
		for i, size := range sizes {
			request.Entries = append(request.Entries, &raft.Log{Index: uint64(11 + i), Term: uint64(2 + i), Data: make([]byte, size)})
		}
		var got []string
		for _, piece := range appendPieces(request, 10) {
			got = append(got, fmt.Sprintf("%d/%d+%d<=%d", piece.PrevLogEntry, piece.PrevLogTerm, len(piece.Entries), piece.LeaderCommitIndex))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("entries of %v bytes went as %v, want %s", sizes, got, want)
		}
	}
}
