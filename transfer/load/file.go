package load

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"skep/dfs/webhdfs"
	"skep/exec/format"
	"skep/exec/format/text"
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

// FormatOf looks at a file's first bytes, and then at its name. A dump of MySQL is "sql".
func FormatOf(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 4096))
	if kind := format.Identify(head); kind != "" || err != nil {
		return kind, err
	}
	if codec := text.CodecOf(head); codec != "" {
		name = strings.TrimSuffix(strings.ToLower(name), codec)
		if stream, err := text.Decompress(codec, io.NewSectionReader(file, 0, 1<<62)); err == nil {
			defer stream.Close()
			head, _ = io.ReadAll(io.LimitReader(stream, 4096)) // damage is for the load to report
		}
	}
	switch extension := strings.ToLower(filepath.Ext(name)); extension {
	case ".json", ".jsonl", ".ndjson":
		return "json", nil
	case ".csv", ".tsv":
		return "csv", nil
	case ".sql":
		return "sql", nil
	}
	if bytes.HasPrefix(bytes.TrimLeft(head, "\ufeff[ \t\r\n"), []byte("{")) {
		return "json", nil
	}
	return "csv", nil
}

func commonFormat(files []File, given string) (common string, err error) {
	if given != "" {
		if !slices.Contains([]string{"csv", "json", "parquet", "orc", "avro"}, given) {
			err = fmt.Errorf("unknown format %q: use csv, json, parquet, orc, avro or sql", given)
		}
		return given, err
	}
	for _, file := range files {
		own, err := FormatOf(file.Path)
		if err != nil {
			return "", err
		}
		if own == "sql" || own == format.Sequence || own == format.RCFile {
			return "", fmt.Errorf("%s is in the format %s: a dump is loaded on its own, and Hadoop's files are read by an external table", file.Path, own)
		}
		if common != "" && own != common {
			return "", fmt.Errorf("%s is %s but %s is %s: load each kind on its own", files[0].Path, common, file.Path, own)
		}
		common = own
	}
	if common == "" {
		err = errors.New("there are no files to load")
	}
	return common, err
}

// InPlace is the Stager for a server that shares this machine's disk.
type InPlace struct{}

// Stage names the file.
func (InPlace) Stage(_ context.Context, file File) (string, error) {
	return "file://" + filepath.ToSlash(file.Path), nil
}

// Unstage does nothing.
func (InPlace) Unstage(context.Context, string) {}

// Upload is the Stager that copies a file into the user's home folder.
type Upload struct{ Client *webhdfs.Client }

// Stage copies the file.
func (u Upload) Stage(ctx context.Context, file File) (string, error) {
	source, err := os.Open(file.Path)
	if err != nil {
		return "", err
	}
	defer source.Close()
	home, err := u.Client.Do(ctx, "GETHOMEDIRECTORY", "/", nil, nil)
	if err != nil {
		return "", err
	}
	u.sweep(ctx, home.Path)
	location := path.Join(home.Path, copyPrefix+rand.Text())
	_, err = u.Client.Do(ctx, "CREATE", location, nil, io.LimitReader(source, file.Size))
	return location, err
}

const (
	copyPrefix = "skep-load-"
	// abandonedAfter is when a copy must be one that a killed load has left.
	abandonedAfter = 48 * time.Hour
)

func (u Upload) sweep(ctx context.Context, home string) {
	present, _ := u.Client.Statuses(ctx, "LISTSTATUS", home) // there may be no such folder yet
	for _, status := range present {
		if strings.HasPrefix(status.PathSuffix, copyPrefix) && time.Since(time.UnixMilli(status.ModificationTime)) > abandonedAfter {
			u.Unstage(ctx, path.Join(home, status.PathSuffix))
		}
	}
}

// Unstage removes the copy. One that cannot be removed is only in the way of tidiness.
func (u Upload) Unstage(ctx context.Context, location string) {
	_, _ = u.Client.Do(ctx, "DELETE", location, webhdfs.Parameters{"skiptrash": "true"}, nil)
}
