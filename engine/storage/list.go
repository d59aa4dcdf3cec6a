package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"skep/dfs"
	"skep/exec/files"
	"skep/internal/bucket"
	"skep/internal/codec"
	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

const diskScheme = "file://"

// MaxFiles bounds one listing.
const MaxFiles = 1_000_000

var scheme = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*):/`)

// OnDisk reports whether a resolved location is on the master's disk.
func OnDisk(location string) bool { return strings.HasPrefix(location, diskScheme) }

// InDFS reports whether a resolved location is in the DFS.
func InDFS(location string) bool { return strings.HasPrefix(location, "/") }

// DiskPath gives the path of a resolved location that is OnDisk.
func DiskPath(location string) string { return strings.TrimPrefix(location, diskScheme) }

// Resolve gives the one spelling of a location: an absolute path in the DFS, file:// and one on the disk, or s3://. local
// says where a path without a scheme is.
func Resolve(location string, local bool, user string) (string, error) {
	if object, err := bucket.Resolve(location); object != "" || err != nil {
		return object, err
	}
	prefix := ""
	if found := scheme.FindStringSubmatch(location); found != nil {
		prefix = strings.ToLower(found[1])
	}
	switch {
	case location == "" || strings.Contains(location, "\x00"):
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "%q is not a path", location)
	case prefix == "file":
		location = strings.TrimPrefix(location[len("file:"):], "//")
		if strings.HasPrefix(location, "localhost/") {
			location = location[len("localhost"):]
		}
	case prefix == "hdfs" && !local:
		if location = location[len("hdfs:"):]; strings.HasPrefix(location, "//") {
			location = "hdfs:" + location
		}
		return dfs.Resolve(location, user)
	case prefix != "":
		return "", sqlerr.Unsupported("the location " + location).WithHint("Use a path in the DFS, file:// for the server's disk, or s3://.")
	case !local:
		return dfs.Resolve(location, user)
	}
	absolute, err := filepath.Abs(location)
	return diskScheme + absolute, diskError(err)
}

// Entry is a file or a folder.
type Entry struct {
	// Ref has no Locator for a file in the DFS: that comes from its Content.
	files.Ref
	IsDir    bool
	Content  dfs.Content
	Modified time.Time
}

// Name is the last part of the path.
func (e Entry) Name() string { return path.Base(e.Path) }

// isHidden follows Hadoop: such names are markers, checksums or files on their way in.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || strings.HasSuffix(name, "._COPYING_")
}

// Lister finds files at resolved locations. The caller has authorized any use of the disk or of S3.
type Lister struct {
	// Context bounds the requests to S3.
	Context    context.Context
	ShowHidden bool
	Tree       dfs.Tree
	// Master is this node.
	Master rpc.Address
	// Moment, if it is set, keeps listings of S3 from showing half of a write.
	Moment func(context.Context) (Moment, error)
}

func (l Lister) hides(name string) bool { return !l.ShowHidden && isHidden(name) }

func inDFS(status dfs.Status) Entry {
	return Entry{files.Ref{Path: status.Path, Identity: status.Content.Identity(), Size: status.Size()}, status.IsDir, status.Content, time.UnixMilli(status.Modified)}
}

// Stat describes one location.
func (l Lister) Stat(location string) (Entry, error) {
	if bucket.Is(location) {
		object, err := bucket.Stat(l.Context, location)
		return inBucket(object), err
	}
	if InDFS(location) {
		status, err := l.Tree.Stat(location)
		if err == nil && !status.IsDir {
			status, err = l.Tree.File(location)
		}
		return inDFS(status), err
	}
	info, err := os.Stat(DiskPath(location))
	if err != nil {
		return Entry{}, diskError(err)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return Entry{}, sqlerr.New(sqlerr.WrongObjectType, "%s is neither a file nor a folder", location)
	}
	where := diskFile{l.Master, DiskPath(location), info.Size(), info.ModTime().UnixNano()}
	identity := fmt.Sprintf("%s %s %d %d", where.Master, location, where.Size, where.Modified)
	return Entry{Ref: files.Ref{Path: location, Identity: identity, Size: where.Size, Locator: codec.Encode(where)}, IsDir: info.IsDir(), Modified: info.ModTime()}, nil
}

// IsMissing reports whether an error says that a location does not exist.
func IsMissing(err error) bool { return sqlerr.HasCode(err, sqlerr.UndefinedFile) }

// Children lists what a folder holds, less what is hidden. A missing folder holds nothing.
func (l Lister) Children(folder string) ([]Entry, error) {
	if bucket.Is(folder) {
		return l.objects(folder, false)
	}
	names, err := l.names(folder)
	if IsMissing(err) {
		return nil, nil
	}
	var children []Entry
	for i := 0; i < len(names) && err == nil; i++ {
		if !l.hides(names[i]) {
			var child Entry
			child, err = l.Stat(strings.TrimSuffix(folder, "/") + "/" + names[i])
			children = append(children, child)
		}
	}
	return children, err
}

func (l Lister) names(folder string) (names []string, err error) {
	if OnDisk(folder) {
		entries, err := os.ReadDir(DiskPath(folder))
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names, diskError(err)
	}
	statuses, err := l.Tree.List(folder)
	for _, status := range statuses {
		names = append(names, status.Name())
	}
	return names, err
}

// Files lists the files in and below a folder, or the file at the location. A missing one has none.
func (l Lister) Files(location string) ([]Entry, error) {
	top, err := l.Stat(location)
	if IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return l.flatten(nil, []Entry{top})
}

func tooManyFiles(last string) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "more than %d files are listed, as far as %s", MaxFiles, last)
}

func (l Lister) flatten(found, entries []Entry) ([]Entry, error) {
	for _, entry := range entries {
		if len(found) == MaxFiles {
			return nil, tooManyFiles(entry.Path)
		}
		if !entry.IsDir {
			found = append(found, entry)
			continue
		}
		list := l.Children
		if bucket.Is(entry.Path) {
			list = func(folder string) ([]Entry, error) { return l.objects(folder, true) }
		}
		children, err := list(entry.Path)
		if err == nil {
			found, err = l.flatten(found, children)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Match lists the files at a location that may be a pattern. It is an error if there are none.
func (l Lister) Match(pattern string) ([]Entry, error) {
	top, err := l.Stat(pattern)
	matches := []Entry{top}
	if IsMissing(err) && dfs.IsGlob(pattern) {
		matches, err = l.Glob(pattern)
	}
	if err == nil {
		matches, err = l.flatten(nil, matches)
	}
	if err == nil && len(matches) == 0 {
		err = sqlerr.New(sqlerr.UndefinedFile, "no files match %s", pattern)
	}
	return matches, err
}

// Glob lists the files and folders that match a pattern.
func (l Lister) Glob(pattern string) (matches []Entry, err error) {
	if bucket.Is(pattern) {
		return l.globObjects(pattern)
	}
	locations, err := l.expand(pattern)
	for i := 0; i < len(locations) && err == nil; i++ {
		if !l.hides(path.Base(locations[i])) {
			var match Entry
			match, err = l.Stat(locations[i])
			matches = append(matches, match)
		}
	}
	return matches, err
}

func (l Lister) expand(pattern string) (locations []string, err error) {
	if !OnDisk(pattern) {
		statuses, err := l.Tree.Glob(pattern)
		for _, status := range statuses {
			locations = append(locations, status.Path)
		}
		return locations, err
	}
	alternatives, err := dfs.ExpandBraces(DiskPath(pattern))
	seen := map[string]bool{}
	for _, alternative := range alternatives {
		names, bad := filepath.Glob(alternative)
		if bad != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s is not a valid pattern", pattern)
		}
		for _, name := range names {
			if !seen[name] {
				seen[name], locations = true, append(locations, diskScheme+name)
			}
		}
	}
	return locations, err
}

// removeIfPresent deletes a file of the disk.
func removeIfPresent(name string) error {
	if err := os.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return diskError(err)
	}
	return nil
}
