package vfs

import (
	"errors"
	"io/fs"
	"testing"
)

func TestACrashKeepsOnlyWhatWasSynced(t *testing.T) {
	disk := NewMemory()
	expect := func(want string, wantErr error) {
		t.Helper()
		if got, err := ReadFile(disk.AfterCrash(), "/a/b/f"); string(got) != want || !errors.Is(err, wantErr) {
			t.Fatalf("got %q and %v", got, err)
		}
	}
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	check(MkdirAll(disk, "/a/b"))
	file, err := disk.Create("/a/b/f")
	check(err)
	_, err = file.WriteAt([]byte("one"), 0)
	check(err, file.Sync())
	expect("", fs.ErrNotExist)
	_, err = file.WriteAt([]byte("two"), 3)
	check(err, disk.SyncDir("/a/b"))
	expect("one", nil)
	check(ReplaceFile(disk, "/a/b/f", []byte("three")), disk.Remove("/a/b/f"))
	expect("three", nil)
}
