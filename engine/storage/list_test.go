package storage

import (
	"testing"

	"skep/sql/sqlerr"
)

func TestAListingIsBounded(t *testing.T) {
	nearlyFull := make([]Entry, MaxFiles-1, MaxFiles)
	if _, err := (Lister{}).flatten(nearlyFull, make([]Entry, 1)); err != nil {
		t.Error(err)
	}
	if _, err := (Lister{}).flatten(nearlyFull, make([]Entry, 2)); !sqlerr.HasCode(err, sqlerr.ProgramLimitExceeded) {
		t.Errorf("got %v", err)
	}
}
