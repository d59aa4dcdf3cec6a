package dfs

import (
	"math/rand/v2"
	"path"

	"skep/internal/codec"
	"skep/internal/journal"
)

// Editor changes the namespace inside a journal transaction, and sees its own changes. After an error the transaction
// may hold half a change, and must not be committed; ErrNotFound from Remove is the exception, and changes nothing.
type Editor struct {
	Tree
	fs    *FS
	txn   *journal.Txn
	guard Guard
	now   int64
}

// Edit returns an editor whose changes are committed with the rest of txn.
func (fs *FS) Edit(txn *journal.Txn, who Principal) *Editor {
	return &Editor{NewTree(txn, who), fs, txn, fs.guard, fs.config.Clock.Now().UnixMilli()}
}

// Unguarded returns an editor for the owner of the guarded paths.
func (e *Editor) Unguarded() *Editor {
	unguarded := *e
	unguarded.guard = nil
	return &unguarded
}

func (e *Editor) checkWritable(action, name string) error {
	if _, on := e.txn.Get(safeModeKey); on {
		return fail(ErrSafeMode, name, "Cannot %s %s. Name node is in safe mode.", action, name)
	}
	return nil
}

func (e *Editor) checkChange(action, name string) error {
	if err := e.checkWritable(action, name); err != nil || e.guard == nil {
		return err
	}
	return e.guard.CheckChange(e.txn, name)
}

// closedAtTheTop keeps other users out of a home folder and of whatever is put into the root, and so out of all below them, until
// the owner opens them. Deeper files and folders then have Hadoop's modes.
func closedAtTheTop(parent Status, name string, mode Mode) Mode {
	if parent.Path == homes || parent.Path == "/" && name != homes {
		return mode & PrivateMode
	}
	return mode
}

const homes = "/user"

func (e *Editor) newAttributes(folder Status, mode Mode) Attributes {
	// The ID fits the signed 64 bits of WebHDFS's clients.
	return Attributes{ID: FileID(rand.Uint64()>>1 | 2), Owner: e.who.Name, Group: folder.Group, Mode: mode, Modified: e.now}
}

// link adds the next missing entry of a trail.
func (e *Editor) link(way trail, attributes Attributes, usage Usage) (trail, error) {
	child := Status{way.next(), attributes}
	if err := checkName(child.Path); err != nil {
		return way, err
	}
	if err := e.charge(way.found, usage); err != nil {
		return way, err
	}
	e.touch(way.last())
	way.found = append(way.found[:len(way.found):len(way.found)], child)
	e.save(way, attributes)
	return way, nil
}

func (e *Editor) save(way trail, attributes Attributes) {
	e.txn.Put(way.key(), codec.Encode(attributes))
}

func (e *Editor) touch(folder Status) { e.txn.Put(folder.ID.key(modifiedPrefix), codec.Encode(e.now)) }

// Mkdirs makes a folder and its parents. It succeeds if the folder exists.
func (e *Editor) Mkdirs(name string) error { return e.MkdirsWithMode(name, 0) }

// MkdirsWithMode is Mkdirs with a mode for the last folder. Zero means the default, which at the top is private.
func (e *Editor) MkdirsWithMode(name string, mode Mode) error {
	way, err := e.follow(name)
	if err != nil {
		return err
	}
	if way.exists() && !way.last().IsDir {
		return failAt(ErrExists, way.path)
	}
	_, err = e.makeFolders(way, way.path, mode)
	return err
}

// makeFolders extends a trail as far as folder.
func (e *Editor) makeFolders(way trail, folder string, mode Mode) (_ trail, err error) {
	for err == nil && len(way.last().Path) < len(folder) && way.last().IsDir {
		name, parent := way.next(), way.last()
		attributes := e.newAttributes(parent, closedAtTheTop(parent, name, FolderMode))
		attributes.IsDir = true
		if name == folder && mode != 0 {
			attributes.Mode = mode
		}
		// Everyone may make their own home folder, and the /user above it.
		if home := Home(e.who.Name); name == homes && Within(folder, home) {
			attributes.Owner = parent.Owner
		} else if name != home {
			err = e.who.May(Write|Execute, parent)
		}
		if err == nil {
			err = e.checkChange("create directory", name)
		}
		if err == nil {
			way, err = e.link(way, attributes, Usage{Names: 1})
		}
	}
	if err == nil && !way.last().IsDir {
		err = fail(ErrNotDirectory, way.last().Path, "%s (is not a directory)", way.last().Path)
	}
	return way, err
}

// Remove deletes a file, or a folder and, if recursive, all below it. Snapshots keep what they can see.
func (e *Editor) Remove(name string, recursive bool) error {
	way, err := e.find(name)
	if err == nil {
		err = e.checkUnlink("delete", way)
	}
	if err != nil {
		return err
	}
	top := way.last()
	if top.IsDir && !recursive && e.CountChildren(top) > 0 {
		return failAt(ErrNotEmpty, way.path)
	}
	if err := e.mayEmpty(top); err != nil {
		return err
	}
	freed, err := e.erase(top)
	if err != nil {
		return err
	}
	return e.unlink(way, freed)
}

func (e *Editor) checkUnlink(action string, way trail) error {
	if way.isRoot() {
		return fail(ErrInvalid, "/", "cannot %s the root folder", action)
	}
	if err := e.who.mayUnlink(way.parent(), way.last()); err != nil {
		return err
	}
	return e.checkChange(action, way.path)
}

// mayEmpty checks that the principal may delete all that is below top.
func (e *Editor) mayEmpty(top Status) error {
	if e.who.Superuser || !top.IsDir {
		return nil
	}
	children, err := e.asSystem().Children(top)
	if err == nil && len(children) > 0 {
		err = e.who.May(Read, top)
	}
	for i := 0; i < len(children) && err == nil; i++ {
		if err = e.who.mayUnlink(top, children[i]); err == nil {
			err = e.mayEmpty(children[i])
		}
	}
	return err
}

// erase deletes all the records of a file or folder but its own entry.
func (e *Editor) erase(top Status) (freed Usage, err error) {
	freed = Usage{1, top.space()}
	if !top.IsDir {
		return freed, e.Release(top.Content)
	}
	e.txn.Delete(top.ID.key(modifiedPrefix))
	if top.Quota != (Usage{}) {
		e.txn.Delete(top.ID.key(usagePrefix))
	}
	children, err := e.asSystem().Children(top)
	for i := 0; i < len(children) && err == nil; i++ {
		var below Usage
		below, err = e.erase(children[i])
		freed = Usage{freed.Names + below.Names, freed.Space + below.Space}
		e.txn.Delete(childPrefix(top.ID) + children[i].Name())
	}
	return freed, err
}

func (e *Editor) unlink(way trail, freed Usage) error {
	e.txn.Delete(way.key())
	e.touch(way.parent())
	return e.charge(way.above().found, Usage{-freed.Names, -freed.Space})
}

// Rename moves a file or folder to a path that does not exist, in a folder that does.
func (e *Editor) Rename(from, to string) error {
	source, err := e.find(from)
	if err != nil {
		return err
	}
	target, err := e.follow(to)
	switch {
	case err != nil:
		return err
	case target.exists():
		return failAt(ErrExists, target.path)
	case Within(target.path, source.path):
		return fail(ErrInvalid, target.path, "cannot move %s into itself", source.path)
	case !target.last().IsDir:
		return fail(ErrNotDirectory, target.last().Path, "%s (is not a directory)", target.last().Path)
	case target.next() != target.path:
		return failAt(ErrNotFound, path.Dir(target.path))
	}
	if err = e.checkUnlink("rename", source); err == nil {
		err = e.who.May(Write|Execute, target.last())
	}
	if err == nil {
		err = e.checkChange("rename to", target.path)
	}
	var moved Summary
	if err == nil && (hasQuota(source.above().found) || hasQuota(target.found)) {
		moved, err = e.asSystem().Summarize(source.last())
	}
	if err == nil {
		err = e.unlink(source, moved.usage())
	}
	if err == nil {
		attributes := source.last().Attributes
		if source.parent().ID != target.last().ID {
			attributes.Mode = closedAtTheTop(target.last(), target.path, attributes.Mode)
		}
		_, err = e.link(target, attributes, moved.usage())
	}
	return err
}
