package window

import (
	"testing"

	"skep/exec/operator"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

func TestAPartitionOfTooManyRowsIsRefused(t *testing.T) {
	w := &windower{rows: &operator.Pages{Rows: MaxPartitionRows + 1}}
	if err := w.Push(&vector.Batch{Len: 1}); !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}
