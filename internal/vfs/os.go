package vfs

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// OS is the real disk. What it creates is private to the process's user.
type OS struct{}

type osFile struct{ *os.File }

// openFile goes round os.OpenFile, which spends four system calls learning that a regular file cannot be polled.
func openFile(name string, flags int) (File, error) {
	for {
		descriptor, err := unix.Open(name, flags|unix.O_CLOEXEC, 0o600)
		if err == nil {
			return osFile{os.NewFile(uintptr(descriptor), name)}, nil
		}
		if !errors.Is(err, unix.EINTR) {
			return nil, &os.PathError{Op: "open", Path: name, Err: err}
		}
	}
}

func (OS) Create(name string) (File, error) {
	return openFile(name, unix.O_RDWR|unix.O_CREAT|unix.O_TRUNC)
}
func (OS) Open(name string) (File, error)   { return openFile(name, unix.O_RDONLY) }
func (OS) Modify(name string) (File, error) { return openFile(name, unix.O_RDWR) }
func (OS) Remove(name string) error         { return os.Remove(name) }
func (OS) RemoveAll(name string) error      { return os.RemoveAll(name) }
func (OS) Rename(from, to string) error     { return os.Rename(from, to) }
func (OS) Mkdir(name string) error          { return os.Mkdir(name, 0o700) }

func (OS) List(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}

func (OS) SyncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (OS) Space(dir string) (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return Space{}, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	unit := uint64(stat.Bsize)
	return Space{Total: int64(stat.Blocks * unit), Free: int64(stat.Bavail * unit)}, nil
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
