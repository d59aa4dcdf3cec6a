package load

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"skep/dfs/webhdfs"
)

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

// Stager makes a local file readable by the server, and gives its location there.
type Stager interface {
	Stage(ctx context.Context, file File) (location string, err error)
	Unstage(ctx context.Context, location string)
}
