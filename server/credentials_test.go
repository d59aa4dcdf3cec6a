package server

import (
	"errors"
	"io/fs"
	"log/slog"
	"syscall"
	"testing"
)

func TestAFullDiskOnlyDelaysTheAnnouncement(t *testing.T) {
	logger, tries, written := slog.New(slog.DiscardHandler), 0, make(chan struct{})
	stop, err := whenThereIsRoom(logger, func() error {
		if tries++; tries < 3 {
			return &fs.PathError{Op: "write", Err: syscall.ENOSPC}
		}
		close(written)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	<-written
	stop()
	if _, err := whenThereIsRoom(logger, func() error { return fs.ErrPermission }); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("another failure gives %v", err)
	}
}
