package webhdfs

import (
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"

	"skep/dfs"
)

func (r *request) createOptions() (dfs.CreateOptions, error) {
	layout := dfs.Layout{Replication: int(r.number("replication", 0, 1)), BlockSize: r.number("blocksize", 0, 1)}
	options := dfs.CreateOptions{Overwrite: r.flag("overwrite", false), Layout: layout, Mode: r.mode(0)}
	return options, errors.Join(r.invalid, layout.Check())
}

func create(r *request) (*Answer, error) {
	options, err := r.createOptions()
	if err == nil {
		err = r.fs.Create(r.ctx, r.who, r.path, r.transfer(), options)
	}
	if err == nil {
		r.response.Header().Set("Location", (&url.URL{Scheme: "hdfs", Host: r.http.Host, Path: r.path}).String())
		r.response.WriteHeader(http.StatusCreated)
	}
	return nil, err
}

func appendTo(r *request) (*Answer, error) {
	return nil, r.fs.Append(r.ctx, r.who, r.path, r.transfer())
}

// verdict answers false for the listed refusals, as Hadoop does, and true for success.
func verdict(err error, refusals ...error) (*Answer, error) {
	for _, refusal := range refusals {
		if errors.Is(err, refusal) {
			return &Answer{Boolean: new(false)}, nil
		}
	}
	return &Answer{Boolean: new(true)}, err
}

func mkdirs(r *request) (*Answer, error) {
	mode := r.mode(0)
	return verdict(r.update(func(e *dfs.Editor) error { return e.MkdirsWithMode(r.path, mode) }))
}

var errIntoItself = errors.New("a folder cannot move into itself")

func rename(r *request) (*Answer, error) {
	destination := r.required("destination")
	if !path.IsAbs(destination) {
		r.reject("destination")
	}
	return verdict(r.update(func(e *dfs.Editor) error {
		target := path.Clean(destination)
		if existing, err := e.Stat(target); err == nil && existing.IsDir {
			target = path.Join(target, path.Base(r.path))
		}
		if target == r.path {
			_, err := e.Stat(r.path)
			return err
		}
		if dfs.Within(target, r.path) {
			return errIntoItself
		}
		return e.Rename(r.path, target)
	}), dfs.ErrNotFound, dfs.ErrExists, errIntoItself)
}

func remove(r *request) (*Answer, error) {
	recursive, skipTrash := r.flag("recursive", false), r.flag("skiptrash", false)
	return verdict(r.update(func(e *dfs.Editor) error {
		status, err := e.Stat(r.path)
		if err != nil || skipTrash || status.IsDir && !recursive {
			return e.Remove(r.path, recursive)
		}
		_, err = e.Trash(r.path)
		return err
	}), dfs.ErrNotFound)
}

// expunge is Skep's own operation. It empties the caller's trash of what is old, or of everything.
func expunge(r *request) (*Answer, error) {
	keep := r.fs.TrashFor()
	if r.flag("immediate", false) {
		keep = 0
	}
	return nil, r.update(func(e *dfs.Editor) error { return e.Expunge(keep) })
}

func setPermission(r *request) (*Answer, error) {
	mode := r.mode(dfs.FolderMode)
	return nil, r.update(func(e *dfs.Editor) error { return e.SetMode(r.path, mode) })
}

func setOwner(r *request) (*Answer, error) {
	owner, group := r.parameters["owner"], r.parameters["group"]
	if group == "" {
		r.required("owner")
	}
	return nil, r.update(func(e *dfs.Editor) error { return e.SetOwner(r.path, owner, group) })
}

func setReplication(r *request) (*Answer, error) {
	replication := r.number("replication", dfs.DefaultReplication, 1)
	return verdict(r.update(func(e *dfs.Editor) error { return e.SetReplication(r.path, int(replication)) }), dfs.ErrNotFound, dfs.ErrIsDirectory)
}

func setTimes(r *request) (*Answer, error) {
	modified, accessed := r.number("modificationtime", -1, -1), r.number("accesstime", -1, -1)
	return nil, r.update(func(e *dfs.Editor) error { return e.SetTimes(r.path, modified, accessed) })
}

func concat(r *request) (*Answer, error) {
	sources := strings.Split(r.required("sources"), ",")
	return nil, r.update(func(e *dfs.Editor) error { return e.Concat(r.path, sources) })
}

func truncate(r *request) (*Answer, error) {
	r.required("newlength")
	length := r.number("newlength", 0, 0)
	if r.invalid != nil {
		return nil, r.invalid
	}
	return verdict(r.fs.Truncate(r.ctx, r.who, r.path, length))
}
