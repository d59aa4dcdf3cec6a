package journal

import (
	"testing"

	"skep/sql/sqlerr"
)

func TestAnOversizedCommitIsRefusedWhole(t *testing.T) {
	j, err := OpenInMemory()
	check(t, err)
	defer j.Close()
	err = j.Update(t.Context(), func(txn *Txn) error {
		txn.Put("small", []byte("1"))
		txn.Put("large", make([]byte, maxBatchBytes))
		return nil
	})
	if written := contents(j.View(), "small"); !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) || len(written) > 0 {
		t.Errorf("got %v, %v", written, err)
	}
	put(t, j, "after", "1")
}
