// Package vfs puts the disk and the clock behind interfaces, so that tests can make them fail.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"syscall"
)

// FS is a disk. Data is durable after File.Sync; a new, renamed or removed name is durable after SyncDir.
type FS interface {
	// Create makes or empties a file, for reading and writing.
	Create(name string) (File, error)
	// Open opens a file for reading, and Modify for writing too.
	Open(name string) (File, error)
	Modify(name string) (File, error)
	Remove(name string) error
	RemoveAll(name string) error
	Rename(from, to string) error
	Mkdir(name string) error
	// List returns the names in a folder, sorted.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	Space(dir string) (Space, error)
}

// File is an open file. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// StartSync begins writing a range to the device without waiting, so that a later Sync has less to do.
	StartSync(offset, length int64)
	Sync() error
}

// Space is the size of a disk, in bytes.
type Space struct{ Total, Free int64 }

// IsFull reports whether err means that the disk has no room.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// MkdirAll durably makes a folder and its parents.
func MkdirAll(disk FS, dir string) error {
	parent := filepath.Dir(dir)
	err := disk.Mkdir(dir)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = MkdirAll(disk, parent); err == nil {
			err = disk.Mkdir(dir)
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return disk.SyncDir(parent)
}

// ReadFile returns a file's contents.
func ReadFile(disk FS, name string) ([]byte, error) {
	file, err := disk.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.NewSectionReader(file, 0, size))
}

// ReplaceFile durably sets a file's contents. A crash leaves the old contents or the new.
func ReplaceFile(disk FS, name string, data []byte) error {
	temporary := name + ".new"
	file, err := disk.Create(temporary)
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, 0); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := disk.Rename(temporary, name); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(name))
}
