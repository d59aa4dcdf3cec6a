package dfs

import (
	"errors"
	"fmt"
	"path"
	"time"
)

// checkpointName is how Hadoop names a folder of the trash after the time at which it was closed.
const checkpointName = "060102150405"

func trashOf(home string) string { return home + "/.Trash" }

// Trash moves a path into the principal's trash, and returns where it went. What is in the trash already is removed,
// and the result is empty.
func (e *Editor) Trash(name string) (string, error) {
	way, err := e.find(name)
	if err != nil {
		return "", err
	}
	trash := trashOf(Home(e.who.Name))
	if Within(way.path, trash) {
		return "", e.Remove(name, true)
	}
	if Within(trash, way.path) {
		return "", fail(ErrInvalid, way.path, "Cannot move %q to the trash, as it contains the trash. Consider using -skipTrash option", way.path)
	}
	if err = e.checkUnlink("delete", way); err == nil {
		err = e.mayEmpty(way.last())
	}
	if err != nil {
		return "", err
	}
	target, err := e.freeName(trash+"/Current", way.path)
	if err == nil {
		err = e.Mkdirs(path.Dir(target))
	}
	if err == nil {
		err = e.Rename(way.path, target)
	}
	return target, err
}

// freeName returns base+name, with a number after any part that something deleted earlier is in the way of.
func (e *Editor) freeName(base, name string) (string, error) {
	target := base + name
	for suffix := e.now; ; suffix++ {
		way, err := e.follow(target)
		if err != nil || !way.exists() && way.last().IsDir {
			return target, err
		}
		obstacle := way.last().Path
		target = fmt.Sprint(obstacle, suffix, target[len(obstacle):])
	}
}

// Expunge removes what has been in the principal's trash for longer than keep, and closes its current folder.
func (e *Editor) Expunge(keep time.Duration) error { return e.expunge(Home(e.who.Name), keep, 0) }

// expunge closes the current folder only if it has been quiet for a while.
func (e *Editor) expunge(home string, keep, quiet time.Duration) error {
	trash, now := trashOf(home), time.UnixMilli(e.now).UTC()
	folders, err := e.List(trash)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	closed := trash + "/" + now.Format(checkpointName)
	for i := 0; i < len(folders) && err == nil; i++ {
		folder := folders[i]
		since, notCheckpoint := time.Parse(checkpointName, folder.Name())
		if keep == 0 || notCheckpoint == nil && now.Sub(since) > keep {
			err = e.Remove(folder.Path, true)
		} else if _, missing := e.Stat(closed); folder.Name() == "Current" && missing != nil && now.Sub(time.UnixMilli(folder.Modified)) >= quiet {
			err = e.Rename(folder.Path, closed)
		}
	}
	return err
}
