package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"skep/dfs"
	"skep/dfs/block"
	"skep/engine/storage"
	"skep/internal/bucket"
	"skep/internal/journal"
)

// Place is where backups are kept: a folder of this machine, or one in S3.
type Place struct {
	location string
}

// NewPlace takes a path or an s3:// location.
func NewPlace(location string) (Place, error) {
	resolved, err := storage.Resolve(location, true, "")
	if err == nil && storage.OnDisk(resolved) {
		resolved = storage.DiskPath(resolved)
	}
	return Place{resolved}, err
}

func (p Place) String() string { return p.location }

func (p Place) path(name string) string { return strings.TrimSuffix(p.location+"/"+name, "/") }

// each visits the whole objects in a folder, by their names in the place.
func (p Place) each(ctx context.Context, folder string, visit func(name string, size int64, written time.Time)) error {
	if bucket.Is(p.location) {
		return bucket.List(ctx, p.path(folder), true, func(object bucket.Object) error {
			visit(object.Location[len(p.location)+1:], object.Size, object.Modified)
			return nil
		})
	}
	entries, err := os.ReadDir(p.path(folder))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasPrefix(entry.Name(), ".") {
			visit(folder+entry.Name(), info.Size(), info.ModTime())
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// list gives the size of each whole object in a folder.
func (p Place) list(ctx context.Context, folder string) (map[string]int64, error) {
	sizes := map[string]int64{}
	return sizes, p.each(ctx, folder, func(name string, size int64, _ time.Time) { sizes[name] = size })
}

func (p Place) put(ctx context.Context, name string, content io.Reader) error {
	if bucket.Is(p.location) {
		return bucket.Write(ctx, p.path(name), content)
	}
	// A backup holds everything, the passwords' verifiers too.
	const folderMode, fileMode = 0o700, 0o600
	if err := os.MkdirAll(filepath.Dir(p.path(name)), folderMode); err != nil {
		return err
	}
	return storage.ReplaceOnDisk(p.path(name), content, fileMode)
}

func (p Place) remove(ctx context.Context, name string) error {
	if bucket.Is(p.location) {
		return bucket.Delete(ctx, p.path(name))
	}
	return os.Remove(p.path(name))
}

func (p Place) open(ctx context.Context, name string) (io.ReadCloser, error) {
	if bucket.Is(p.location) {
		return bucket.Read(ctx, bucket.Object{Location: p.path(name)}, 0, -1)
	}
	return os.Open(p.path(name))
}

// refuseNewer fails for a backup that a later Skep took. Its objects would pass for damaged, and be replaced or deleted.
func (p Place) refuseNewer(ctx context.Context, name string) error {
	object, err := p.open(ctx, snapshotsFolder+name)
	if err != nil {
		return err
	}
	defer object.Close()
	head, err := io.ReadAll(io.LimitReader(object, int64(len(magic))))
	if version := len(magic) - 1; strings.HasPrefix(string(head), magic[:version]) && string(head) > magic {
		return fmt.Errorf("backup %s in %s has format %s, and this Skep reads format %s", name, p, head[version:], magic[version:])
	}
	return err
}

// read is unseal for an object of the place.
func (p Place) read(ctx context.Context, name string, size int64, use func(io.Reader) error) error {
	object, err := p.open(ctx, name)
	if err != nil {
		return err
	}
	defer object.Close()
	if err := unseal(object, size, use); err != nil {
		return fmt.Errorf("cannot use %s: %w", p.path(name), err)
	}
	return ctx.Err()
}

// Backups names the backups in the place, oldest first. A name is a time, a hyphen and the id of a cluster.
func (p Place) Backups(ctx context.Context) (names []string, _ error) {
	sizes, err := p.list(ctx, snapshotsFolder)
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		names = append(names, strings.TrimPrefix(name, snapshotsFolder))
	}
	return names, err
}

// snapshot is one backup's records, and the blocks that they describe.
type snapshot struct {
	records []journal.Write
	blocks  []block.Extent
}

func (p Place) snapshot(ctx context.Context, name string) (s snapshot, _ error) {
	sizes, err := p.list(ctx, snapshotsFolder)
	size, found := sizes[snapshotsFolder+name]
	if err == nil && !found {
		err = fmt.Errorf("%s holds no backup %s", p, name)
	}
	if err == nil {
		err = p.refuseNewer(ctx, name)
	}
	if err != nil {
		return s, err
	}
	err = p.read(ctx, snapshotsFolder+name, size, func(content io.Reader) (err error) {
		s.records, err = readRecords(content)
		return err
	})
	for i := 0; i < len(s.records) && err == nil; i++ {
		extent, isBlock, bad := dfs.BlockOf(s.records[i])
		if err = bad; isBlock {
			s.blocks = append(s.blocks, extent)
		}
	}
	return s, err
}

// checkWhole makes sure that the place has each block of a snapshot, at its size.
func (p Place) checkWhole(ctx context.Context, s snapshot) error {
	sizes, err := p.list(ctx, blocksFolder)
	for i := 0; i < len(s.blocks) && err == nil; i++ {
		if name := blockName(s.blocks[i].ID); sizes[name] != s.blocks[i].Size+sealBytes {
			err = fmt.Errorf("the backup needs %s, which is missing or cut short", p.path(name))
		}
	}
	return err
}
