package toolcall

import (
	"errors"
	"testing"
)

func TestTooManyFilesAreNotShipped(t *testing.T) {
	folder := t.TempDir()
	if _, err := addUploads(make([]upload, maxFiles-1), folder, "last"); err != nil {
		t.Error(err)
	}
	if _, err := addUploads(make([]upload, maxFiles), folder, "more"); !errors.Is(err, errTooManyFiles) {
		t.Errorf("got %v", err)
	}
}
