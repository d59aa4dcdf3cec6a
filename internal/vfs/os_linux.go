package vfs

import "golang.org/x/sys/unix"

func (f osFile) StartSync(offset, length int64) {
	// This is only a hint: Sync reports any failure to write.
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
