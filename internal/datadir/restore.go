package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"skep/internal/vfs"
)

// restoreFile is there from the start of a restore to its end.
const restoreFile = "restoring"

func refuseHalfRestored(path string) error {
	if _, err := os.Stat(filepath.Join(path, restoreFile)); err == nil {
		return fmt.Errorf("data folder %s holds a restore that did not finish: run skep restore again", path)
	}
	return nil
}

// OpenToRestore opens a folder that is empty, or empties one in which a restore did not finish. Open refuses it until EndRestore.
func OpenToRestore(path string) (*Dir, error) {
	return openLocked(path, func(path string) error {
		disk := vfs.OS{}
		names, err := disk.List(path)
		again := slices.Contains(names, restoreFile)
		for _, name := range names {
			switch {
			case name == lockFile || name == restoreFile || name == "lost+found":
			case again:
				err = errors.Join(err, disk.RemoveAll(filepath.Join(path, name)))
			default:
				return fmt.Errorf("a backup is restored into an empty folder, and %s holds %s", path, name)
			}
		}
		return errors.Join(err, vfs.ReplaceFile(disk, filepath.Join(path, restoreFile), nil))
	})
}

// EndRestore lets the folder be served.
func (d *Dir) EndRestore() error {
	return errors.Join(d.disk.Remove(d.Path(restoreFile)), d.disk.SyncDir(d.path))
}
