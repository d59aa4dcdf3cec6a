package program

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"skep/exec/files"
	"skep/sql/sqlerr"
)

// Limits on one shipped file, folder or archive, once it is unpacked.
const (
	maxShippedBytes   = 16 << 30
	maxShippedEntries = 500_000
	maxLinkBytes      = 4096
)

// tree is a folder being filled. Nothing can be written outside it, not even through a link that an archive holds.
type tree struct {
	ctx     context.Context
	root    *os.Root
	bytes   int64
	entries int
}

func unpackerFor(name string) func(*tree, *io.SectionReader) error {
	switch name = strings.ToLower(name); {
	case strings.HasSuffix(name, ".zip"), strings.HasSuffix(name, ".jar"):
		return (*tree).unzip
	case strings.HasSuffix(name, ".tar"):
		return func(t *tree, data *io.SectionReader) error { return t.untar(bufio.NewReaderSize(data, 1<<20)) }
	case strings.HasSuffix(name, ".tgz"), strings.HasSuffix(name, ".tar.gz"):
		return func(t *tree, data *io.SectionReader) error {
			plain, err := gzip.NewReader(bufio.NewReaderSize(data, 1<<20))
			if err != nil {
				return err
			}
			if err := t.untar(plain); err != nil {
				return err
			}
			// The checksum comes after the last entry.
			_, err = io.Copy(io.Discard, io.LimitReader(plain, 1<<20))
			return err
		}
	}
	return nil
}

func (t *tree) unpack(name string, data *io.SectionReader) error {
	unpack := unpackerFor(name)
	if unpack == nil {
		return fmt.Errorf("%s is not an archive", name)
	}
	watched := &files.Watched{ReaderAt: data}
	if err := unpack(t, io.NewSectionReader(watched, 0, data.Size())); err != nil {
		return cmp.Or(watched.Failure, t.ctx.Err(), error(sqlerr.New(sqlerr.InvalidParameterValue, "cannot unpack %s: %v", path.Base(name), err)))
	}
	return nil
}

func (t *tree) unzip(data *io.SectionReader) error {
	archive, err := zip.NewReader(data, data.Size())
	for i := 0; err == nil && i < len(archive.File); i++ {
		err = t.addZipped(archive.File[i])
	}
	return err
}

func (t *tree) addZipped(member *zip.File) error {
	if member.Mode().IsDir() {
		return t.addFolder(member.Name)
	}
	contents, err := member.Open()
	if err != nil {
		return err
	}
	defer contents.Close()
	if member.Mode()&fs.ModeSymlink == 0 {
		return t.addFile(member.Name, contents)
	}
	target, err := io.ReadAll(io.LimitReader(contents, maxLinkBytes))
	if err != nil {
		return err
	}
	return t.addLink(t.root.Symlink, string(target), member.Name)
}

func (t *tree) untar(data io.Reader) error {
	for archive := tar.NewReader(data); ; {
		member, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case member.Typeflag == tar.TypeDir:
			err = t.addFolder(member.Name)
		case member.Typeflag == tar.TypeSymlink:
			err = t.addLink(t.root.Symlink, member.Linkname, member.Name)
		case member.Typeflag == tar.TypeLink:
			err = t.addLink(t.root.Link, member.Linkname, member.Name)
		case member.Typeflag == tar.TypeReg, member.Typeflag == tar.TypeGNUSparse:
			err = t.addFile(member.Name, archive)
		}
		if err != nil {
			return err
		}
	}
}

func (t *tree) admit(name string) error {
	if t.entries++; t.entries > maxShippedEntries {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "it holds more than %d files", maxShippedEntries)
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q would be outside its folder", name)
	}
	return t.ctx.Err()
}

func (t *tree) addFolder(name string) error {
	if err := t.admit(name); err != nil {
		return err
	}
	return t.root.MkdirAll(path.Clean(name), 0o755)
}

// makeRoom lets a later entry replace an earlier one of the same name, as tar does.
func (t *tree) makeRoom(name string) error {
	if err := t.admit(name); err != nil {
		return err
	}
	if err := t.root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return t.root.MkdirAll(path.Dir(name), 0o755)
}

func (t *tree) addLink(link func(target, name string) error, target, name string) error {
	if err := t.makeRoom(name); err != nil {
		return err
	}
	return link(target, name)
}

func (t *tree) addFile(name string, contents io.Reader) error {
	if err := t.makeRoom(name); err != nil {
		return err
	}
	file, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, shippedMode)
	if err != nil {
		return err
	}
	written, err := io.Copy(file, io.LimitReader(contents, maxShippedBytes-t.bytes+1))
	if t.bytes += written; t.bytes > maxShippedBytes {
		err = sqlerr.New(sqlerr.ProgramLimitExceeded, "it holds more than %d GiB", maxShippedBytes>>30)
	}
	return errors.Join(err, file.Close())
}
