// Package datadir owns a data folder: its lock, its format version, and the node and cluster that it belongs to.
package datadir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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

// openLocked calls prepare when it has the lock, and before it reads anything.
func openLocked(path string, prepare func(path string) error) (*Dir, error) {
	if err := vfs.MkdirAll(vfs.OS{}, filepath.Clean(path)); err != nil {
		return nil, fmt.Errorf("cannot make the data folder: %w", err)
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
	dir := &Dir{path: path, disk: disk}
	data, err := vfs.ReadFile(disk, dir.Path(identityFile))
	if errors.Is(err, fs.ErrNotExist) {
		// The identity is stored when the folder joins a cluster; until then it holds nothing.
		dir.identity = identity{Format: formatVersion, Node: NewID()}
		return dir, vfs.MkdirAll(disk, filepath.Clean(path))
	}
	if err == nil {
		err = json.Unmarshal(data, &dir.identity)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", dir.Path(identityFile), err)
	}
	if dir.identity.Format != formatVersion {
		return nil, fmt.Errorf("data folder %s has format %d, and this Skep reads format %d", path, dir.identity.Format, formatVersion)
	}
	return dir, nil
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
