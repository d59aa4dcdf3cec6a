package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"skep/exec/files"
	"skep/metastore"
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
		hidden[i] = filepath.Join(folder, "."+rand.Text()+"._COPYING_")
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
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return diskError(err)
	}
	defer file.Close()
	if err := s.Copy(ctx, file, source); err != nil {
		return err
	}
	return diskError(file.Sync())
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
