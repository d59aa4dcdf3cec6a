package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"skep/dfs"
	"skep/exec/files"
	"skep/metastore"
	"skep/sql/sqlerr"
)

// Export copies files into a folder of the disk, each under the last part of its Path if that is free, and then removes
// the replaced ones. Nothing is removed or shown until every new file is durable.
func (s *Store) Export(ctx context.Context, location string, added []files.Ref, replaced []Entry) error {
	folder := DiskPath(location)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return diskError(err)
	}
	hidden := make([]string, len(added))
	for i, file := range added {
		hidden[i] = hiddenName(folder)
		defer os.Remove(hidden[i])
		if err := s.copyToDisk(ctx, hidden[i], file); err != nil {
			return err
		}
	}
	doomed := map[string]bool{}
	for _, file := range replaced {
		doomed[DiskPath(file.Path)] = true
	}
	for i, file := range added {
		name, err := freeName(folder, path.Base(file.Path), doomed)
		if err == nil {
			err = os.Rename(hidden[i], name)
		}
		if err != nil {
			return diskError(err)
		}
		delete(doomed, name)
	}
	if err := syncFolder(folder); err != nil {
		return err
	}
	for name := range doomed {
		if err := removeIfPresent(name); err != nil {
			return err
		}
	}
	return syncFolder(folder)
}

func (s *Store) copyToDisk(ctx context.Context, name string, source files.Ref) error {
	content, err := s.Stream(ctx, source)
	if err != nil {
		return err
	}
	defer content.Close()
	return createDurably(name, content, 0o666)
}

func hiddenName(folder string) string { return filepath.Join(folder, "."+rand.Text()+"._COPYING_") }

func createDurably(name string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return diskError(err)
	}
	defer file.Close()
	if _, err := io.Copy(file, content); errors.Is(err, context.Canceled) {
		return err
	} else if err != nil {
		return diskError(err)
	}
	return diskError(file.Sync())
}

// ReplaceOnDisk makes or replaces a file of this machine, which is whole and durable when it appears.
func ReplaceOnDisk(name string, content io.Reader, mode fs.FileMode) error {
	hidden := hiddenName(filepath.Dir(name))
	defer os.Remove(hidden)
	if err := createDurably(hidden, content, mode); err != nil {
		return err
	}
	if err := os.Rename(hidden, name); err != nil {
		return diskError(err)
	}
	return syncFolder(filepath.Dir(name))
}

// CheckOutside refuses a location that is in the server's own data folder, which may be "".
func CheckOutside(dataFolder, location string) error {
	if dataFolder != "" && OnDisk(location) && dfs.Within(realPath(DiskPath(location)), realPath(dataFolder)) {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "%s is inside the server's data folder", location)
	}
	return nil
}

// realPath follows the symbolic links in as much of a path as exists.
func realPath(name string) string {
	name, _ = filepath.Abs(name) // it fails only without a working folder, and name is absolute then
	if resolved, err := filepath.EvalSymlinks(name); err == nil || filepath.Dir(name) == name {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(name)), filepath.Base(name))
}

func freeName(folder, wanted string, doomed map[string]bool) (string, error) {
	name := filepath.Join(folder, wanted)
	for copies := 1; !doomed[name]; copies++ {
		if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return "", err
		}
		name = filepath.Join(folder, metastore.CopyName(wanted, copies))
	}
	return name, nil
}

func syncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return diskError(err)
	}
	defer folder.Close()
	return diskError(folder.Sync())
}
