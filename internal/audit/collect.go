package audit

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"skep/internal/rpc"
)

// FileNames matches the log, and the older files beside it.
var FileNames = regexp.MustCompile(`^audit[-0-9T.]*\.log$`)

// ListMethod gives the size of each of a master's files, by name. ReadMethod gives one of them.
var (
	ListMethod = rpc.Method[rpc.None, map[string]int64]("audit.List")
	ReadMethod = rpc.Method[string, rpc.Bulk]("audit.Read")
)

// Serve lets the master that takes a backup collect this one's files.
func (l *Log) Serve(node *rpc.Node) {
	folder := filepath.Dir(l.file.Filename)
	ListMethod.Handle(node, func(context.Context, rpc.None) (map[string]int64, error) {
		entries, err := os.ReadDir(folder)
		sizes := map[string]int64{}
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && FileNames.MatchString(entry.Name()) {
				sizes[entry.Name()] = info.Size()
			}
		}
		return sizes, err
	})
	ReadMethod.Handle(node, func(_ context.Context, name string) (rpc.Bulk, error) {
		if !FileNames.MatchString(name) {
			return nil, fs.ErrInvalid
		}
		return os.ReadFile(filepath.Join(folder, name))
	})
}
