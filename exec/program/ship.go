package program

import (
	"path"
	"strings"

	"skep/dfs"
	"skep/exec/files"
	"skep/sql/sqlerr"
)

// File is a file, a folder or an archive that appears in a task's folder. It is plain data, for a job's payload.
type File struct {
	// Name is what the program sees.
	Name string
	// Archive has the one part unpacked into a folder.
	Archive bool
	Parts   []Part
}

// Part is one file of a shipped folder, or the shipped file itself if Path is empty.
type Part struct {
	Path string
	Ref  files.Ref
}

// Find describes what is at a location in the DFS, which may end in "#name" to give it another name. The snapshot
// must be held until the job is over.
func Find(fs *dfs.FS, snapshot *dfs.Snapshot, who dfs.Principal, location string, archive bool) (File, error) {
	location, name, _ := strings.Cut(location, "#")
	top, err := dfs.Resolve(location, who.Name)
	if err != nil {
		return File{}, err
	}
	if name == "" {
		name = path.Base(top)
	}
	file, tree := File{Name: name, Archive: archive}, dfs.NewTree(snapshot.View, who)
	err = tree.Walk(top, func(status dfs.Status) error {
		if status.IsDir {
			return nil
		}
		ref, err := Locate(fs, tree, status.Path)
		file.Parts = append(file.Parts, Part{strings.TrimPrefix(status.Path[len(top):], "/"), ref})
		return err
	})
	if err == nil && archive && (!file.isSingle() || unpackerFor(top) == nil) {
		err = sqlerr.New(sqlerr.InvalidParameterValue, "%s is not an archive: its name must end in .zip, .jar, .tar, .tgz or .tar.gz", path.Base(top))
	}
	if err != nil {
		return File{}, err
	}
	return file, checkName(name)
}

// Locate gives tasks the means to read a file that the tree's user may read.
func Locate(fs *dfs.FS, tree dfs.Tree, name string) (files.Ref, error) {
	status, err := tree.File(name)
	if err != nil {
		return files.Ref{}, err
	}
	location, err := fs.Locate(status.Content)
	return files.Ref{Path: status.Path, Identity: status.Content.Identity(), Size: status.Size(), Locator: location.Locator()}, err
}

func (f File) isSingle() bool { return len(f.Parts) == 1 && f.Parts[0].Path == "" }

func checkName(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%q cannot be the name of a file in a task's folder", name)
	}
	return nil
}
