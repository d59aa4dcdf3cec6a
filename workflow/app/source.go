package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"skep/dfs"
)

// Source is where applications are, as one user sees it. Paths are absolute, and a missing one is dfs.ErrNotFound.
type Source interface {
	Open(name string) (File, error)
	// List fails with dfs.ErrNotDirectory for a file.
	List(folder string) (names []string, _ error)
}

// File must be closed.
type File struct {
	*io.SectionReader
	io.Closer
}

// Read returns the whole of a file that is no larger than limit.
func Read(source Source, name string, limit int64) ([]byte, error) {
	file, err := source.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size() > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return io.ReadAll(file)
}

// Locate resolves a path of the DFS. One that is relative starts at folder.
func Locate(name, folder string) (string, error) {
	switch {
	case name == "":
		return "", errors.New("a path is empty")
	case !strings.HasPrefix(name, "/") && !strings.Contains(name, ":/"):
		name = folder + "/" + name
	}
	return dfs.Resolve(name, "")
}

// Files is the DFS as a Source.
func Files(ctx context.Context, files *dfs.FS, who dfs.Principal) Source {
	return dfsSource{ctx, files, who}
}

type dfsSource struct {
	ctx context.Context
	fs  *dfs.FS
	who dfs.Principal
}

func (s dfsSource) Open(name string) (File, error) {
	file, err := s.fs.Open(s.ctx, s.who, name)
	if err != nil {
		return File{}, err
	}
	return File{io.NewSectionReader(file, 0, file.Status.Size()), file}, nil
}

func (s dfsSource) List(folder string) (names []string, _ error) {
	tree, err := s.fs.Look(s.ctx, s.who)
	if err != nil {
		return nil, err
	}
	status, err := tree.Stat(folder)
	if err != nil {
		return nil, err
	}
	if !status.IsDir {
		return nil, dfs.ErrNotDirectory
	}
	children, err := tree.Children(status)
	for _, child := range children {
		names = append(names, child.Name())
	}
	return names, err
}

// Overlay is a Source in which Files, which have not been deployed, stand in for Folder.
type Overlay struct {
	Source
	Folder string
	Files  fs.FS
}

const maxOverlayFileBytes = 256 << 20

func (o Overlay) local(name string) (string, bool) {
	return path.Clean("./" + strings.TrimPrefix(name, o.Folder)), dfs.Within(name, o.Folder)
}

// Open implements Source.
func (o Overlay) Open(name string) (File, error) {
	local, within := o.local(name)
	file, err := o.Files.Open(local)
	if !within || err != nil {
		return o.Source.Open(name)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxOverlayFileBytes))
	return File{io.NewSectionReader(strings.NewReader(string(data)), 0, int64(len(data))), file}, err
}

// List implements Source.
func (o Overlay) List(folder string) (names []string, _ error) {
	local, within := o.local(folder)
	status, err := fs.Stat(o.Files, local)
	switch {
	case !within || err != nil:
		return o.Source.List(folder)
	case !status.IsDir():
		return nil, dfs.ErrNotDirectory
	}
	entries, err := fs.ReadDir(o.Files, local)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
