// Package datadir owns a data folder: its lock, its format version, and the node and cluster that it belongs to.
package datadir

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"skep/internal/vfs"
)

const (
	formatVersion = 1
	lockFile      = "lock"
	identityFile  = "identity.json"
)

// JournalFolder is where a master keeps its journal.
const JournalFolder = "journal"

// ErrInUse means that another process owns the folder.
var ErrInUse = errors.New("in use by another Skep process")

// Dir is an open data folder.
type Dir struct {
	path string
	disk vfs.FS
	lock *flock.Flock

	mu       sync.Mutex
	identity identity
}

type identity struct {
	Format  int    `json:"format"`
	Node    string `json:"node"`
	Cluster string `json:"cluster"`
}

// Open locks a folder of the real disk, and makes it if need be.
func Open(path string) (*Dir, error) { return openLocked(path, refuseHalfRestored) }

// Exists reports whether a folder has been part of a cluster.
func Exists(path string) bool {
	_, err := os.Stat(filepath.Join(path, identityFile))
	return err == nil
}

// IsWorkers reports whether a folder is that of a node which is only a worker.
func IsWorkers(path string) bool {
	joined := Exists(path)
	_, err := os.Stat(filepath.Join(path, JournalFolder))
	return joined && errors.Is(err, fs.ErrNotExist)
}

// refuseForeign fails for a folder of another format, and for one of the user's own, where a start would clear out
// whatever is called "scratch" or "programs". It writes nothing, not even the lock.
func refuseForeign(path string) error {
	names, err := vfs.OS{}.List(path)
	if err != nil || slices.Contains(names, identityFile) {
		_, unread := readIdentity(vfs.OS{}, path)
		return cmp.Or(err, unread)
	}
	if slices.Contains(names, lockFile) {
		return nil
	}
	for _, name := range names {
		if !placedBeforehand.MatchString(name) {
			return fmt.Errorf("%s is not a data folder of Skep's, and holds %s: give --data a new or empty folder", path, name)
		}
	}
	return nil
}

// placedBeforehand matches what a system or an administrator may put in a new data folder.
var placedBeforehand = regexp.MustCompile(`^(lost\+found|\..*|tls\.(crt|key)|.*\.(toml|log|pid))$`)

func readIdentity(disk vfs.FS, path string) (read identity, _ error) {
	file := filepath.Join(path, identityFile)
	data, err := vfs.ReadFile(disk, file)
	if err == nil {
		err = json.Unmarshal(data, &read)
	}
	// Another format's other fields may not decode, so its number comes first.
	if read.Format != formatVersion && (err == nil || read.Format != 0) {
		return read, fmt.Errorf("data folder %s has format %d, and this Skep reads format %d", path, read.Format, formatVersion)
	}
	if err != nil {
		return read, fmt.Errorf("cannot read %s: %w", file, err)
	}
	return read, nil
}

// openLocked calls prepare when it has the lock, and before it reads anything.
func openLocked(path string, prepare func(path string) error) (*Dir, error) {
	if err := vfs.MkdirAll(vfs.OS{}, filepath.Clean(path)); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
	}
	if err := refuseForeign(path); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(path, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock data folder %s: %w", path, err)
	}
	if !locked {
		return nil, fmt.Errorf("data folder %s is %w", path, ErrInUse)
	}
	if err := prepare(path); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	dir, err := OpenOn(vfs.OS{}, path)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	dir.lock = lock
	return dir, nil
}

// OpenOn opens a folder of a disk that no other process can reach.
func OpenOn(disk vfs.FS, path string) (*Dir, error) {
	known, err := readIdentity(disk, path)
	if errors.Is(err, fs.ErrNotExist) {
		// The identity is stored when the folder joins a cluster; until then it holds nothing.
		known, err = identity{Format: formatVersion, Node: NewID()}, vfs.MkdirAll(disk, filepath.Clean(path))
	}
	if err != nil {
		return nil, err
	}
	return &Dir{path: path, disk: disk, identity: known}, nil
}

// NewID returns a random name for a node or a cluster.
func NewID() string { return strings.ToLower(rand.Text()[:13]) }

// Path names something inside the folder.
func (d *Dir) Path(names ...string) string { return filepath.Join(d.path, filepath.Join(names...)) }

// Disk is the disk that holds the folder.
func (d *Dir) Disk() vfs.FS { return d.disk }

// NodeID is the folder's permanent name. A node that loses its folder comes back as another node.
func (d *Dir) NodeID() string { return d.identity.Node }

// ClusterID is empty until the folder has joined a cluster.
func (d *Dir) ClusterID() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.identity.Cluster
}

// JoinCluster binds the folder to a cluster for good, and refuses a second one.
func (d *Dir) JoinCluster(cluster string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.identity.Cluster == cluster {
		return nil
	}
	if d.identity.Cluster != "" {
		return fmt.Errorf("data folder %s belongs to cluster %s, not to %s", d.path, d.identity.Cluster, cluster)
	}
	data, err := json.Marshal(identity{formatVersion, d.identity.Node, cluster})
	if err != nil {
		return err
	}
	if err := vfs.ReplaceFile(d.disk, d.Path(identityFile), append(data, '\n')); err != nil {
		return err
	}
	d.identity.Cluster = cluster
	return nil
}

// Close gives the folder up.
func (d *Dir) Close() error {
	if d.lock == nil {
		return nil
	}
	return d.lock.Close()
}
