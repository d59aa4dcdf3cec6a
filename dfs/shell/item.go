package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"skep/dfs"
	"skep/dfs/webhdfs"
)

// item is a path that the user named, or that was found below one.
type item struct {
	disk disk
	// path is absolute. name is the path as it is printed: relative, or with a scheme, if the user wrote it so.
	path, name string
	exists     bool
	webhdfs.FileStatus
}

// The failures whose wording scripts know.
const (
	noSuchFile   = "No such file or directory"
	fileExists   = "File exists"
	isDirectory  = "Is a directory"
	notDirectory = "Is not a directory"
)

func (it item) fail(reason string) error { return fmt.Errorf("`%s': %s", it.name, reason) }

func (it item) failMissingParent() error {
	return fmt.Errorf("%w: `%s'", it.fail(noSuchFile), it.disk.uri(it.path))
}

// parse finds out where an operand points, without looking there.
func (in *invocation) parse(operand string, home disk) (it item, err error) {
	it = item{disk: home, path: operand, name: operand}
	if scheme, rest, found := strings.Cut(operand, "://"); found {
		_, rest, _ = strings.Cut(rest, "/")
		switch it.path = "/" + rest; scheme {
		case "file":
			it.disk = localDisk{}
		case "hdfs":
			it.disk = in.remote
		default:
			return it, fmt.Errorf("No FileSystem for scheme %q", scheme) //nolint:staticcheck // Hadoop's wording.
		}
	}
	if operand == "" {
		return it, usageError("Can not create a Path from an empty string")
	}
	if len(it.name) > 1 && !strings.HasSuffix(it.name, "///") {
		it.name = strings.TrimSuffix(it.name, "/")
	}
	if it.isLocal() {
		it.path, err = filepath.Abs(it.path)
		return it, err
	}
	for name := range strings.SplitSeq(it.path, "/") {
		if strings.Contains(name, ":") {
			return it, usageError("java.net.URISyntaxException: Relative path in absolute URI: " + name)
		}
	}
	it.path, err = dfs.Resolve(it.path, in.remote.user())
	return it, err
}

func (it item) isLocal() bool { return it.disk == disk(localDisk{}) }

// look fills in the status. A path that does not exist is not an error.
func (it item) look() (_ item, err error) {
	it.FileStatus, err = it.disk.stat(it.path)
	if it.exists = err == nil; errors.Is(err, fs.ErrNotExist) || errors.Is(err, dfs.ErrNotFound) {
		err = nil
	}
	return it, err
}

func (it item) child(name string) item {
	child := item{disk: it.disk, path: path.Join(it.path, name), name: strings.TrimSuffix(it.name, "/") + "/" + name}
	if it.name == "." {
		child.name = name
	}
	return child
}

func (it item) parent() (item, error) {
	return item{disk: it.disk, path: path.Dir(it.path), name: it.disk.uri(path.Dir(it.path))}.look()
}

func (it item) children() ([]item, error) {
	statuses, err := it.disk.list(it.path)
	children := make([]item, len(statuses))
	for i, status := range statuses {
		children[i] = it.child(status.PathSuffix)
		children[i].exists, children[i].FileStatus = true, status
	}
	return children, err
}

// errNoMatch marks a pattern that matches nothing.
var errNoMatch = errors.New(noSuchFile) //nolint:staticcheck // Hadoop's wording.

// expand returns the matches of a pattern, or else the one path that the operand names, whether it exists or not.
func (in *invocation) expand(operand string, home disk) ([]item, error) {
	pattern, err := in.parse(operand, home)
	if err != nil {
		return nil, err
	}
	if literal, err := pattern.look(); !dfs.IsGlob(operand) || literal.exists && literal.isLocal() {
		return []item{literal}, err
	}
	statuses, err := pattern.disk.glob(pattern.path)
	if err == nil && len(statuses) == 0 {
		err = fmt.Errorf("`%s': %w", operand, errNoMatch)
	}
	matches := make([]item, len(statuses))
	for i, status := range statuses {
		matches[i] = item{pattern.disk, status.PathSuffix, in.nameLike(operand, pattern.disk, status.PathSuffix), true, status}
	}
	return matches, err
}

// nameLike writes a match in the style of its pattern.
func (in *invocation) nameLike(pattern string, on disk, match string) string {
	if strings.Contains(pattern, "://") {
		return on.uri(match)
	}
	if start, err := in.parse(".", on); err == nil && !path.IsAbs(pattern) {
		if relative, err := filepath.Rel(start.path, match); err == nil {
			return relative
		}
	}
	return match
}

// expandAll reports the operands that fail, and returns the rest. Only a mistake in the command line is an error.
func (in *invocation) expandAll(operands []string, home disk) (all []item, err error) {
	for _, operand := range operands {
		items, err := in.expand(operand, home)
		if _, ok := errors.AsType[usageError](err); ok {
			return nil, err
		}
		if err == nil {
			all = append(all, items...)
		} else if !errors.Is(err, errNoMatch) || !in.has("f") || !strings.HasPrefix(in.name, "rm") {
			in.report(err)
		}
	}
	return all, nil
}

// eachPath runs an action on all that the operands name, existing or not.
func (in *invocation) eachPath(operands []string, action func(item) error) error {
	items, err := in.expandAll(operands, in.remote)
	for i := 0; i < len(items) && err == nil; i++ {
		in.report(action(items[i]))
		err = in.ctx.Err()
	}
	return err
}

// each is eachPath for paths that must exist.
func (in *invocation) each(operands []string, action func(item) error) error {
	return in.eachPath(operands, func(it item) error {
		if !it.exists {
			return it.fail(noSuchFile)
		}
		return action(it)
	})
}

// eachFile is each for paths that must be files.
func (in *invocation) eachFile(operands []string, action func(item) error) error {
	return in.each(operands, func(it item) error {
		if it.IsDir() {
			return it.fail(isDirectory)
		}
		return action(it)
	})
}

// walk runs an action on an item and, if recursive, on all below it.
func (in *invocation) walk(top item, recursive bool, action func(item) error) error {
	if err := action(top); err != nil || !recursive || !top.IsDir() {
		return err
	}
	children, err := top.children()
	for i := 0; i < len(children) && in.ctx.Err() == nil; i++ {
		in.report(in.walk(children[i], true, action))
	}
	return err
}

// do runs an operation that only the DFS has.
func (in *invocation) do(op string, it item, parameters webhdfs.Parameters) (webhdfs.Answer, error) {
	if it.isLocal() {
		return webhdfs.Answer{}, it.fail("-" + in.name + " works only on the DFS")
	}
	return in.Client.Do(in.ctx, op, it.path, parameters, nil)
}

func (in *invocation) change(op string, it item, parameters webhdfs.Parameters) error {
	answer, err := in.do(op, it, parameters)
	if err == nil && answer.Boolean != nil && !*answer.Boolean {
		// The path was there a moment ago, so another client has changed it.
		return it.fail("Input/output error")
	}
	return err
}

func (in *invocation) operandsOrHome() []string {
	if len(in.operands) == 0 {
		return []string{"."}
	}
	return in.operands
}
