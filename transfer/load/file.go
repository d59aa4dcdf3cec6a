package load

import (
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"
)

// File is a local file. Its Digest identifies its content.
type File struct {
	Path   string
	Size   int64
	Digest string
}

// Examine reads a whole file.
func Examine(name string) (File, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return File{}, err
	}
	file := File{Path: name}
	if file.Digest, file.Size, err = digest(name, 1<<62); err == nil && file.Size == 0 {
		err = fmt.Errorf("%s is empty", name)
	}
	return file, err
}

// digest hashes the hashes of a file's pieces, so that every core can read.
func digest(name string, most int64) (sum string, size int64, err error) {
	const pieceBytes, hashBytes = 32 << 20, 16
	file, err := os.Open(name)
	if err != nil {
		return "", 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", 0, err
	}
	size = min(info.Size(), most)
	hashes := make([]byte, (size+pieceBytes-1)/pieceBytes*hashBytes)
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for start := int64(0); start < size; start += pieceBytes {
		readers.Go(func() error {
			hash := xxh3.New()
			_, err := io.CopyBuffer(hash, io.NewSectionReader(file, start, min(pieceBytes, size-start)), make([]byte, 256<<10))
			*(*[hashBytes]byte)(hashes[start/pieceBytes*hashBytes:]) = hash.Sum128().Bytes()
			return err
		})
	}
	err = readers.Wait()
	whole := xxh3.Hash128(hashes).Bytes()
	return hex.EncodeToString(whole[:]), size, err
}

// extends reports whether f is an earlier file with more at its end.
func (f File) extends(earlier File) bool {
	if f.Path != earlier.Path || f.Size <= earlier.Size {
		return false
	}
	start, _, _ := digest(f.Path, earlier.Size)
	return start == earlier.Digest
}

// isUnfinished knows the names that programs give to files while they write them, and to files that hold no rows.
func isUnfinished(name string) bool {
	return strings.IndexByte("._~", name[0]) >= 0 ||
		slices.Contains([]string{".tmp", ".part", ".partial", ".crdownload", ".filepart", "._copying_"}, strings.ToLower(filepath.Ext(name)))
}

// List gives a file, or the finished files in and below a folder.
func List(name string) (names []string, err error) {
	if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() {
		return []string{name}, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a file or a folder; a stream must be saved first, as it is read more than once", name)
	}
	root := name + string(filepath.Separator) // so that a link to a folder is followed
	err = filepath.WalkDir(root, func(below string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || below == root:
		case isUnfinished(entry.Name()) && entry.IsDir():
			return filepath.SkipDir
		case !isUnfinished(entry.Name()) && !entry.IsDir():
			names = append(names, below)
		}
		return err
	})
	return names, err
}
