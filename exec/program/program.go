// Package program runs a user's program in a task. It owns the task's folder, the worker's cache of shipped files, the
// program's environment, and the end of every process that the program starts.
package program

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"skep/exec/files"
	"skep/internal/auth"
)

// Authorize refuses a user who may not run programs. A program has the rights of the server's own OS user, so only an
// administrator may. what names the feature, for the message.
func Authorize(who auth.Principal, what string) error {
	return auth.Authorize(who, auth.RunProgram, auth.Object{Name: what})
}

// Host is one process's place for programs.
type Host struct {
	root  string
	cache cache
}

// NewHost keeps tasks' folders and shipped files in a folder, whose contents it deletes.
func NewHost(folder string, store files.Store) *Host {
	// Programs and links see the path from another working directory.
	if absolute, err := filepath.Abs(folder); err == nil {
		folder = absolute
	}
	removeAll(folder)
	return &Host{folder, cache{root: folder, store: store, entries: map[string]*entry{}}}
}

// Folder is where one attempt's programs run. It must be closed.
type Folder struct {
	Path string

	cache *cache
	held  []*entry
}

// NewFolder makes an empty folder, and links the shipped files into it. Of two with one name, the first counts.
func (h *Host) NewFolder(ctx context.Context, shipped []File) (*Folder, error) {
	f := &Folder{Path: filepath.Join(h.root, "task-"+rand.Text()[:12]), cache: &h.cache}
	err := os.MkdirAll(f.Path, 0o700)
	for i := 0; i < len(shipped) && err == nil; i++ {
		if err = f.link(ctx, shipped[i]); err != nil {
			err = fmt.Errorf("cannot ship %s: %w", shipped[i].Name, err)
		}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Folder) link(ctx context.Context, file File) error {
	if err := checkName(file.Name); err != nil {
		return err
	}
	name := filepath.Join(f.Path, file.Name)
	if _, err := os.Lstat(name); err == nil {
		return nil
	}
	cached, err := f.cache.acquire(ctx, file)
	if err != nil {
		return err
	}
	if f.held = append(f.held, cached); cached.info.IsDir() {
		return os.Symlink(cached.path, name)
	}
	// Python looks for modules beside the target of a symbolic link, where a script would not find those shipped with it.
	return os.Link(cached.path, name)
}

// Close removes the folder. Its programs must have ended.
func (f *Folder) Close() {
	removeAll(f.Path)
	for _, cached := range f.held {
		f.cache.release(cached)
	}
	f.held = nil
}

// removeAll also removes the folders that a program has made read-only.
func removeAll(top string) {
	if os.RemoveAll(top) == nil {
		return
	}
	_ = filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // RemoveAll reports what still stands in its way.
		}
		return nil
	})
	if err := os.RemoveAll(top); err != nil {
		slog.Warn("cannot remove a program's files", "error", err)
	}
}
