package distcp

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"skep/dfs"
	"skep/engine/storage"
	"skep/internal/bucket"
)

// timeGrain is that of S3, the coarsest.
const timeGrain = time.Second

// stage first makes sure that the DFS would take the first file, so that a refusal comes before the copying.
func (r *run) stage(work []fileCopy) (*dfs.Staging, error) {
	if storage.InDFS(r.target) && len(work) > 0 {
		if err := r.FS.CheckCreate(r.ctx, r.who, work[0].Target, dfs.CreateOptions{Overwrite: true}); err != nil {
			return nil, err
		}
	}
	return r.FS.Stage(r.ctx, dfs.Layout{})
}

// publish ends a copy: it makes the folders, names the staged files, and only then removes the doomed.
func (r *run) publish(receipts map[string][]byte, doomed []entry) (err error) {
	// A done flag comes after the data.
	names := slices.SortedFunc(maps.Keys(r.wanted), func(a, b string) int {
		return cmp.Or(cmp.Compare(strings.Count(a, "/_SUCCESS"), strings.Count(b, "/_SUCCESS")), strings.Compare(a, b))
	})
	if storage.InDFS(r.target) {
		return r.FS.Update(r.ctx, r.who, func(editor *dfs.Editor) error { return r.commit(editor, names, receipts, doomed) })
	}
	if r.preserve != "" {
		fmt.Fprintln(r.call.Stderr, "-p has no effect outside the DFS")
	}
	for i := 0; i < len(names) && err == nil; i++ {
		err = r.place(r.wanted[names[i]], r.targetOf(names[i]), receipts)
	}
	for i := 0; i < len(doomed) && err == nil; i++ {
		err = r.remove(doomed[i])
	}
	return err
}

func (r *run) place(source entry, target string, receipts map[string][]byte) error {
	switch {
	case source.IsDir && isRemote(target):
		return r.remotes.do(r.ctx, "MKDIRS", target, nil)
	case !storage.OnDisk(target):
		return nil
	}
	if err := storage.CheckOutside(r.DataFolder, target); err != nil {
		return err
	}
	name := storage.DiskPath(target)
	if source.IsDir {
		return os.MkdirAll(name, 0o777)
	}
	if receipts[target] == nil {
		return nil
	}
	staged, err := storage.StagedRef(source.Name(), receipts[target])
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(name), 0o777)); err != nil {
		return err
	}
	content, err := r.store.Stream(r.ctx, staged)
	if err != nil {
		return err
	}
	defer content.Close()
	return storage.ReplaceOnDisk(name, content, 0o666)
}

// remove leaves a folder that still holds something, which a filter has spared.
func (r *run) remove(doomed entry) (err error) {
	switch {
	case isRemote(doomed.Path):
		err = r.remotes.do(r.ctx, "DELETE", doomed.Path, nil)
	case storage.OnDisk(doomed.Path):
		if err = storage.CheckOutside(r.DataFolder, doomed.Path); err == nil {
			err = os.Remove(storage.DiskPath(doomed.Path))
		}
	case !doomed.IsDir:
		err = bucket.Delete(r.ctx, doomed.Path)
	}
	if errors.Is(err, dfs.ErrNotEmpty) || errors.Is(err, syscall.ENOTEMPTY) {
		return nil
	}
	return err
}

// commit makes the whole copy appear in the DFS at once. What it replaces or deletes goes to the trash.
func (r *run) commit(editor *dfs.Editor, names []string, receipts map[string][]byte, doomed []entry) (err error) {
	for i := 0; i < len(names) && err == nil; i++ {
		source, target := r.wanted[names[i]], r.targetOf(names[i])
		_, replaces := r.present[names[i]]
		switch {
		case source.IsDir:
			err = editor.Mkdirs(target)
		case receipts[target] == nil:
			continue
		case replaces:
			if _, err = editor.Trash(target); err != nil && !errors.Is(err, dfs.ErrNotFound) {
				return err
			}
			fallthrough
		default:
			_, err = editor.Publish(target, receipts[target])
		}
		if err == nil && source.attributes != nil {
			err = r.keepAttributes(editor, target, source)
		}
	}
	for i := 0; i < len(doomed) && err == nil; i++ {
		if doomed[i].IsDir {
			err = editor.Remove(doomed[i].Path, false)
		} else {
			_, err = editor.Trash(doomed[i].Path)
		}
		if errors.Is(err, dfs.ErrNotEmpty) || errors.Is(err, dfs.ErrNotFound) {
			err = nil
		}
	}
	return err
}

func (r *run) keepAttributes(editor *dfs.Editor, target string, source entry) (err error) {
	from := source.attributes
	for _, letter := range "rtpgu" {
		switch {
		case err != nil || !strings.ContainsRune(r.preserve, letter):
		case letter == 'r' && !source.IsDir:
			err = editor.SetReplication(target, from.Layout.Replication)
		case letter == 't' && !source.IsDir:
			err = editor.SetTimes(target, from.Modified, from.Accessed)
		case letter == 'p':
			err = editor.SetMode(target, from.Mode)
		case letter == 'g':
			err = editor.SetOwner(target, "", from.Group)
		case letter == 'u':
			err = editor.SetOwner(target, from.Owner, "")
		}
	}
	return err
}
