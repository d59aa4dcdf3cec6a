package shell

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"skep/dfs"
	"skep/dfs/webhdfs"
	"skep/internal/bytesize"
)

// disk is what copying and listing need of the DFS or of the client's own disk. Paths are absolute.
type disk interface {
	uri(path string) string
	stat(path string) (webhdfs.FileStatus, error)
	list(path string) ([]webhdfs.FileStatus, error)
	// glob gives each match its whole path as PathSuffix.
	glob(pattern string) ([]webhdfs.FileStatus, error)
	open(path string, offset int64) (io.ReadCloser, error)
	// create makes a file that appears whole or not at all.
	create(path string, data io.Reader, overwrite bool) error
	mkdirs(path string) error
	// preserve gives a path the times and permissions of another.
	preserve(path string, like webhdfs.FileStatus) error
}

type remoteDisk struct{ in *invocation }

func (d remoteDisk) user() string           { return cmp.Or(d.in.User, d.in.Client.User) }
func (d remoteDisk) uri(path string) string { return "hdfs://" + d.in.Client.Server.Host + path }

func (d remoteDisk) do(op, path string, parameters webhdfs.Parameters, body io.Reader) error {
	_, err := d.in.Client.Do(d.in.ctx, op, path, parameters, body)
	return err
}

func (d remoteDisk) stat(path string) (webhdfs.FileStatus, error) {
	answer, err := d.in.Client.Do(d.in.ctx, "GETFILESTATUS", path, nil, nil)
	return orZero(answer.FileStatus), err
}

func orZero[T any](field *T) T { return *cmp.Or(field, new(T)) }

func (d remoteDisk) list(path string) ([]webhdfs.FileStatus, error) {
	return d.in.Client.Statuses(d.in.ctx, "LISTSTATUS", path)
}

func (d remoteDisk) glob(pattern string) ([]webhdfs.FileStatus, error) {
	return d.in.Client.Statuses(d.in.ctx, "GLOBSTATUS", pattern)
}

func (d remoteDisk) open(path string, offset int64) (io.ReadCloser, error) {
	return d.in.Client.Open(d.in.ctx, path, offset)
}

func (d remoteDisk) create(path string, data io.Reader, overwrite bool) error {
	parameters := webhdfs.Parameters{"overwrite": strconv.FormatBool(overwrite), "replication": d.in.settings["dfs.replication"]}
	if setting := cmp.Or(d.in.settings["dfs.blocksize"], d.in.settings["dfs.block.size"]); setting != "" {
		size, err := bytesize.Parse(setting)
		if err != nil {
			return err
		}
		parameters["blocksize"] = strconv.FormatInt(size, 10)
	}
	return d.do("CREATE", path, parameters, data)
}

func (d remoteDisk) mkdirs(path string) error { return d.do("MKDIRS", path, nil, nil) }

func (d remoteDisk) preserve(path string, like webhdfs.FileStatus) error {
	return errors.Join(
		d.do("SETTIMES", path, timeParameters(like.ModificationTime, like.AccessTime), nil),
		d.do("SETPERMISSION", path, webhdfs.Parameters{"permission": like.Permission}, nil))
}

func timeParameters(modified, accessed int64) webhdfs.Parameters {
	return webhdfs.Parameters{"modificationtime": strconv.FormatInt(modified, 10), "accesstime": strconv.FormatInt(accessed, 10)}
}

type localDisk struct{}

func (localDisk) uri(path string) string { return "file://" + path }

func (localDisk) stat(path string) (webhdfs.FileStatus, error) {
	info, err := os.Stat(path)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return webhdfs.FileStatus{}, err
	}
	modified := info.ModTime().UnixMilli()
	status := webhdfs.FileStatus{
		Type: webhdfs.TypeFile, Length: info.Size(), Replication: 1, Permission: webhdfs.Octal(dfs.Mode(info.Mode().Perm())),
		ModificationTime: modified, AccessTime: modified,
	}
	if info.IsDir() {
		status.Type = webhdfs.TypeDirectory
	}
	if system, ok := info.Sys().(*syscall.Stat_t); ok {
		status.Owner, status.Group = namesOf(system.Uid, system.Gid)
	}
	return status, nil
}

// knownNames has the names of each pair of ids, since a look-up reads the system's whole list.
var knownNames sync.Map

func namesOf(userID, groupID uint32) (owner, group string) {
	ids := [2]uint32{userID, groupID}
	if known, ok := knownNames.Load(ids); ok {
		return known.([2]string)[0], known.([2]string)[1]
	}
	owner, group = strconv.Itoa(int(userID)), strconv.Itoa(int(groupID))
	if found, err := user.LookupId(owner); err == nil {
		owner = found.Username
	}
	if found, err := user.LookupGroupId(group); err == nil {
		group = found.Name
	}
	knownNames.Store(ids, [2]string{owner, group})
	return owner, group
}

func (d localDisk) statAll(folder string, names []string) (statuses []webhdfs.FileStatus, err error) {
	for _, name := range names {
		status, err := d.stat(filepath.Join(folder, name))
		if err != nil {
			return nil, err
		}
		status.PathSuffix = name
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (d localDisk) list(path string) ([]webhdfs.FileStatus, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		// Hadoop leaves these checksum files beside what it downloads, and hides them from itself.
		if !strings.HasPrefix(entry.Name(), ".") || !strings.HasSuffix(entry.Name(), ".crc") {
			names = append(names, entry.Name())
		}
	}
	return d.statAll(path, names)
}

func (d localDisk) glob(pattern string) ([]webhdfs.FileStatus, error) {
	alternatives, err := dfs.ExpandBraces(pattern)
	var names []string
	for i := 0; i < len(alternatives) && err == nil; i++ {
		var matches []string
		matches, err = filepath.Glob(alternatives[i])
		names = append(names, matches...)
	}
	if err != nil {
		return nil, err
	}
	return d.statAll("", names)
}

func (localDisk) open(path string, offset int64) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil || offset == 0 {
		return file, err
	}
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (localDisk) create(path string, data io.Reader, _ bool) error {
	// Renaming onto a device or a pipe would replace it.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return writeLocal(path, os.O_WRONLY, data)
	}
	partial := filepath.Join(filepath.Dir(path), "."+rand.Text()+"._COPYING_")
	err := writeLocal(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, data)
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return nil
}

func writeLocal(path string, flags int, data io.Reader) error {
	file, err := os.OpenFile(path, flags, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, data)
	return errors.Join(err, file.Close())
}

func (localDisk) mkdirs(path string) error { return os.MkdirAll(path, 0o777) }

func (localDisk) preserve(path string, like webhdfs.FileStatus) error {
	return errors.Join(os.Chtimes(path, time.UnixMilli(like.AccessTime), time.UnixMilli(like.ModificationTime)), os.Chmod(path, fs.FileMode(like.Mode()).Perm()))
}
