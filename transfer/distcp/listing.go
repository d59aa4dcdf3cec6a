package distcp

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"skep/dfs"
	"skep/engine/storage"
	"skep/internal/tool"
)

// entry is a file or a folder anywhere. attributes is nil outside a DFS.
type entry struct {
	storage.Entry
	attributes *dfs.Attributes
}

// lister finds files, hidden ones too, in any of the places.
type lister struct {
	ctx     context.Context
	fs      *dfs.FS
	own     storage.Lister
	remotes remotes
	// most bounds a tree.
	most int
}

// complete gives an entry of the DFS its locator and attributes.
func (l lister) complete(found storage.Entry) (entry, error) {
	if !storage.InDFS(found.Path) {
		return entry{Entry: found}, nil
	}
	status, err := l.own.Tree.Stat(found.Path)
	location, lost := l.fs.Locate(found.Content)
	found.Locator = location.Locator()
	return entry{found, &status.Attributes}, cmp.Or(err, lost)
}

func (l lister) completeAll(found []storage.Entry, err error) ([]entry, error) {
	entries := make([]entry, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		entries[i], err = l.complete(found[i])
	}
	return entries, err
}

func (l lister) stat(location string) (entry, error) {
	if isRemote(location) {
		return l.remotes.stat(l.ctx, location)
	}
	found, err := l.own.Stat(location)
	if err != nil {
		return entry{}, err
	}
	return l.complete(found)
}

func (l lister) children(folder string) ([]entry, error) {
	if isRemote(folder) {
		return l.remotes.children(l.ctx, folder)
	}
	return l.completeAll(l.own.Children(folder))
}

// match finds the file or folder at a location, or those that it matches as a pattern.
func (l lister) match(pattern string) ([]entry, error) {
	found, err := l.stat(pattern)
	if !storage.IsMissing(err) || !dfs.IsGlob(pattern) {
		return []entry{found}, err
	}
	if !isRemote(pattern) {
		return l.completeAll(l.own.Glob(pattern))
	}
	cut := strings.LastIndex(pattern, "/")
	folders, err := l.match(pattern[:cut])
	var matches []entry
	for i := 0; i < len(folders) && err == nil; i++ {
		if folders[i].IsDir {
			var children []entry
			children, err = l.children(folders[i].Path)
			matches = append(matches, slices.DeleteFunc(children, func(child entry) bool {
				matched, _ := path.Match(pattern[cut+1:], child.Name()) // a malformed pattern matches nothing
				return !matched
			})...)
		}
	}
	return matches, err
}

// tree is files and folders by their paths below some folder, which is itself "".
type tree map[string]entry

func (l lister) walk(into tree, name string, top entry, filters []*regexp.Regexp) error {
	if slices.ContainsFunc(filters, func(filter *regexp.Regexp) bool { return filter.MatchString(top.Path) }) {
		return nil
	}
	if other, taken := into[name]; taken && other.Path != top.Path && (!other.IsDir || !top.IsDir) {
		return tool.Exit{Status: duplicateInput, Cause: fmt.Errorf("%s and %s would be copied to the same place", other.Path, top.Path)}
	}
	if into[name] = top; len(into) > l.most {
		return invalid("more than %d files are listed, as far as %s", l.most, top.Path)
	}
	if !top.IsDir {
		return nil
	}
	children, err := l.children(top.Path)
	for i := 0; i < len(children) && err == nil; i++ {
		// An object's name, or another cluster's answer, must not lead out of the target.
		child := strings.TrimPrefix(children[i].Path, strings.TrimSuffix(top.Path, "/")+"/")
		if child == "" || child == "." || child == ".." || strings.Contains(child, "/") {
			return invalid("%s cannot be copied under its name", children[i].Path)
		}
		err = l.walk(into, name+"/"+child, children[i], filters)
	}
	return err
}

// listSources follows Hadoop: a source goes into the target under its own name, unless it stands for the target itself.
func (l lister) listSources(sources []entry, target *entry, syncs bool, filters []*regexp.Regexp) (tree, error) {
	wanted := tree{}
	for _, source := range sources {
		name := "/" + source.Name()
		alone := len(sources) == 1
		if target != nil && !target.IsDir && (source.IsDir || !alone) {
			return nil, invalid("the target %s is a file, so only one file can be copied to it", target.Path)
		}
		if source.IsDir && syncs || alone && (target == nil || !target.IsDir) {
			name = ""
		}
		if err := l.walk(wanted, name, source, filters); err != nil {
			return nil, err
		}
	}
	return wanted, nil
}
