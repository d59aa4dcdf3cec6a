package dfs

import (
	"io/fs"
	"strings"

	"skep/internal/journal"
)

// Tree reads the namespace for a principal. Its methods take any path that Resolve does.
type Tree struct {
	state journal.Reader
	// times is where folders' times are read: in a transaction they must not become conditions.
	times journal.Reader
	who   Principal
}

// NewTree reads the namespace in a view or a transaction.
func NewTree(state journal.Reader, who Principal) Tree {
	if txn, ok := state.(*journal.Txn); ok {
		return Tree{state, txn.Base(), who}
	}
	return Tree{state, state, who}
}

// trail is the way to a path: the root, and each part of the path for as far as they exist.
type trail struct {
	path  string
	found []Status
}

func (t trail) last() Status   { return t.found[len(t.found)-1] }
func (t trail) exists() bool   { return t.last().Path == t.path }
func (t trail) above() trail   { return trail{t.found[len(t.found)-2].Path, t.found[:len(t.found)-1]} }
func (t trail) isRoot() bool   { return t.path == "/" }
func (t trail) parent() Status { return t.above().last() }

// key is where the last entry found is stored.
func (t trail) key() string {
	if len(t.found) == 1 {
		return childPrefix(0)
	}
	return childPrefix(t.parent().ID) + t.last().Name()
}

// next is the first path on the way that does not exist.
func (t trail) next() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(t.path[len(t.last().Path):], "/"), "/")
	return join(t.last().Path, name)
}

func (t Tree) follow(name string) (trail, error) {
	name, err := Resolve(name, t.who.Name)
	if err != nil {
		return trail{}, err
	}
	root, found, err := load[Attributes](t.state, childPrefix(0))
	if !found {
		root = Attributes{ID: rootID, IsDir: true, Owner: rootOwner, Group: rootGroup, Mode: FolderMode}
	}
	way := trail{name, []Status{{"/", root}}}
	for err == nil && !way.exists() && way.last().IsDir {
		if err := t.who.May(Execute, way.last()); err != nil {
			return way, err
		}
		child := Status{Path: way.next()}
		if child.Attributes, found, err = load[Attributes](t.state, childPrefix(way.last().ID)+child.Name()); !found {
			break
		}
		way.found = append(way.found, child)
	}
	return way, err
}

func (t Tree) find(name string) (trail, error) {
	way, err := t.follow(name)
	if err == nil && !way.exists() {
		err = failAt(ErrNotFound, way.path)
	}
	return way, err
}

func (t Tree) withTime(status Status) Status {
	if status.IsDir {
		if modified, found, _ := load[int64](t.times, status.ID.key(modifiedPrefix)); found {
			status.Modified = modified
		}
	}
	return status
}

// Stat describes a path. It does not check that the principal may read it: see Principal.May.
func (t Tree) Stat(name string) (Status, error) {
	way, err := t.find(name)
	if err != nil {
		return Status{}, err
	}
	return t.withTime(way.last()), nil
}

// File describes a file that the principal may read.
func (t Tree) File(name string) (Status, error) {
	file, err := t.Stat(name)
	if err != nil {
		return file, err
	}
	if file.IsDir {
		return file, failAt(ErrIsDirectory, file.Path)
	}
	return file, t.who.May(Read, file)
}

// List returns what a folder holds, by name. A file lists as itself.
func (t Tree) List(name string) ([]Status, error) {
	status, err := t.Stat(name)
	if err != nil {
		return nil, err
	}
	if !status.IsDir {
		return []Status{status}, nil
	}
	return t.Children(status)
}

// Children lists a folder that was found through this tree.
func (t Tree) Children(folder Status) (children []Status, err error) {
	if err := t.who.May(Read|Execute, folder); err != nil {
		return nil, err
	}
	prefix := childPrefix(folder.ID)
	for key, value := range t.state.Scan(prefix) {
		attributes, err := decode[Attributes](key, value)
		if err != nil {
			return nil, err
		}
		children = append(children, t.withTime(Status{join(folder.Path, key[len(prefix):]), attributes}))
	}
	return children, nil
}

// CountChildren counts what a folder holds.
func (t Tree) CountChildren(folder Status) (count int) {
	for range t.state.Scan(childPrefix(folder.ID)) {
		count++
	}
	return count
}

// Walk visits a path and all below it, folders before their contents. For a folder, visit may return fs.SkipDir.
func (t Tree) Walk(name string, visit func(Status) error) error {
	top, err := t.Stat(name)
	if err != nil {
		return err
	}
	return t.walk(top, visit)
}

func (t Tree) walk(top Status, visit func(Status) error) error {
	err := visit(top)
	if err == fs.SkipDir { //nolint:errorlint // A signal, compared as io/fs compares it.
		return nil
	}
	if err != nil || !top.IsDir {
		return err
	}
	children, err := t.Children(top)
	for i := 0; i < len(children) && err == nil; i++ {
		err = t.walk(children[i], visit)
	}
	return err
}

// Summary adds up a path and all below it.
type Summary struct {
	Folders, Files, Bytes int64
	// Space counts the replicas too.
	Space int64
}

func (s Summary) usage() Usage { return Usage{s.Folders + s.Files, s.Space} }

// Summarize adds up a path that was found through this tree.
func (t Tree) Summarize(top Status) (summary Summary, err error) {
	err = t.walk(top, func(status Status) error {
		if status.IsDir {
			summary.Folders++
		} else {
			summary.Files++
			summary.Bytes += status.Size()
			summary.Space += status.space()
		}
		return nil
	})
	return summary, err
}

func (t Tree) asSystem() Tree { return Tree{t.state, t.times, System} }
