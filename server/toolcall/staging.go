package toolcall

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"path"
	"time"

	"skep/dfs"
	"skep/internal/codec"
)

const (
	removeTimeout = 10 * time.Second
	// abandonedAfter is the age at which a folder is taken to have been left by a master that was killed.
	abandonedAfter = 7 * 24 * time.Hour
)

var errTooManyFiles = fmt.Errorf("a command can ship at most %d files", maxFiles)

// staging is the private folder that holds a call's local files.
type staging struct {
	fs     *dfs.FS
	who    dfs.Principal
	stream *tar.Reader
	folder string
}

func newStaging(fs *dfs.FS, who dfs.Principal, body io.Reader) *staging {
	return &staging{fs, who, tar.NewReader(body), path.Join(dfs.Home(who.Name), ".staging", rand.Text())}
}

func (s *staging) readRequest() (asked request, err error) {
	header, err := s.stream.Next()
	if err != nil {
		return asked, fmt.Errorf("malformed request: %w", err)
	}
	if header.Size > maxCallBytes {
		return asked, fmt.Errorf("a command's arguments can have at most %d bytes", maxCallBytes)
	}
	data, err := io.ReadAll(s.stream)
	if err == nil {
		asked, err = codec.Decode[request](data)
	}
	if err == nil && asked.Version != version {
		err = fmt.Errorf("the client speaks version %d, and the server %d", asked.Version, version)
	}
	return asked, err
}

// stagedEntry is a folder if it has no receipt.
type stagedEntry struct {
	path    string
	receipt []byte
}

// receive stores the rest of the stream, and gives the copy of each name.
func (s *staging) receive(ctx context.Context, names []string) (map[string]string, error) {
	lease, err := s.fs.Stage(ctx, dfs.Layout{})
	if err != nil {
		return nil, err
	}
	defer lease.Close()
	entries, err := s.store(ctx, lease)
	if err != nil {
		return nil, err
	}
	copies := map[string]string{}
	for i, name := range names {
		copies[name] = path.Join(s.folder, entryName(i, name))
	}
	return copies, s.fs.Update(ctx, s.who, func(e *dfs.Editor) error {
		err := errors.Join(e.MkdirsWithMode(s.folder, 0o700), s.removeAbandoned(e))
		for i := 0; i < len(entries) && err == nil; i++ {
			if entries[i].receipt == nil {
				err = e.Mkdirs(entries[i].path)
			} else {
				_, err = e.Publish(entries[i].path, entries[i].receipt)
			}
		}
		return err
	})
}

func (s *staging) store(ctx context.Context, lease *dfs.Staging) (entries []stagedEntry, _ error) {
	for {
		header, err := s.stream.Next()
		switch {
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return nil, err
		case len(entries) == maxFiles:
			return nil, errTooManyFiles
		case !fs.ValidPath(header.Name):
			return nil, fmt.Errorf("%q is not a valid name for a shipped file", header.Name)
		}
		entry := stagedEntry{path: path.Join(s.folder, header.Name)}
		if header.Typeflag != tar.TypeDir {
			if entry.receipt, err = lease.Store(ctx, s.stream); err != nil {
				return nil, err
			}
		}
		entries = append(entries, entry)
	}
}

func (s *staging) removeAbandoned(e *dfs.Editor) error {
	// Listing through the editor would make this commit conflict with the user's other calls.
	others, _ := dfs.NewTree(s.fs.Journal().View(), s.who).List(path.Dir(s.folder))
	for _, other := range others {
		if other.IsDir && len(other.Name()) == len(path.Base(s.folder)) && time.Since(time.UnixMilli(other.Modified)) > abandonedAfter {
			if err := e.Remove(other.Path, true); err != nil && !errors.Is(err, dfs.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}

func (s *staging) remove(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	err := s.fs.Update(ctx, s.who, func(e *dfs.Editor) error { return e.Remove(s.folder, true) })
	if err != nil && !errors.Is(err, dfs.ErrNotFound) {
		slog.Warn("cannot remove a command's staged files", "folder", s.folder, "error", err)
	}
}
