package sqoop

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"

	"skep/dfs"
	"skep/engine/storage"
	"skep/exec/files"
)

// maxSmallFileBytes bounds the files that are read whole: passwords, options and HSQLDB's scripts.
const maxSmallFileBytes = 256 << 20

func (r *run) who() dfs.Principal {
	return dfs.As(r.call.User)
}

func (r *run) store() *storage.Store { return storage.NewStore(r.FS.Client(), r.FS.Journal().Node()) }

func (r *run) lister(snapshot *dfs.Snapshot) storage.Lister {
	j := r.FS.Journal()
	return storage.Lister{Context: r.ctx, Tree: dfs.NewTree(snapshot.View, r.who()), Master: j.Node().Address(), Moment: storage.Uploads{Journal: j}.AsOf(snapshot.View)}
}

func (r *run) locate(entries []storage.Entry, err error) ([]files.Ref, error) {
	refs := make([]files.Ref, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		if refs[i] = entries[i].Ref; storage.InDFS(entries[i].Path) {
			var location dfs.Location
			location, err = r.FS.Locate(entries[i].Content)
			refs[i].Locator = location.Locator()
		}
	}
	return refs, err
}

// listFiles lists a folder of the DFS, which may be missing.
func (r *run) listFiles(snapshot *dfs.Snapshot, folder string) ([]files.Ref, error) {
	return r.locate(r.lister(snapshot).Files(folder))
}

// matchFiles finds the files at any location. Its caller is an administrator, as are all who reach a server.
func (r *run) matchFiles(snapshot *dfs.Snapshot, pattern string) ([]files.Ref, error) {
	location, err := storage.Resolve(pattern, false, r.call.User.Name)
	if err != nil {
		return nil, err
	}
	if folder, err := r.lister(snapshot).Stat(location); err == nil && folder.IsDir {
		return r.listFiles(snapshot, location)
	}
	return r.locate(r.lister(snapshot).Match(location))
}

// readSmall reads a file that the caller has sent under the name, or else one of the DFS.
func (r *run) readSmall(name string) (string, error) {
	if r.call.Files[name] == "" && strings.HasPrefix(name, "file:") {
		// A saved job or a workflow has no client's disk, so it is the server's.
		return r.readServerFile(name)
	}
	file, err := r.FS.Open(r.ctx, r.who(), cmp.Or(r.call.Files[name], name))
	if err != nil {
		return "", err
	}
	defer file.Close()
	if file.Size() > maxSmallFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB", name, maxSmallFileBytes>>20)
	}
	var text strings.Builder
	_, err = file.WriteTo(&text)
	return text.String(), err
}

func (r *run) readServerFile(name string) (string, error) {
	location, err := storage.Resolve(name, false, r.call.User.Name)
	if err = cmp.Or(err, r.mustAdminister(location)); err != nil {
		return "", err
	}
	file, err := storage.Lister{Master: r.FS.Journal().Node().Address()}.Stat(location)
	if err != nil || file.IsDir || file.Size > maxSmallFileBytes {
		return "", cmp.Or(err, fmt.Errorf("%s must be a file of at most %d MiB", name, maxSmallFileBytes>>20))
	}
	var text strings.Builder
	err = r.store().Copy(r.ctx, &text, file.Ref)
	return text.String(), err
}

// readLocal reads a file that the caller must have sent.
func (r *run) readLocal(name string) (string, error) {
	if r.call.Files[name] == "" {
		return "", fmt.Errorf("%s was not sent with the command; a workflow names it in a <file>", name)
	}
	return r.readSmall(name)
}

func (r *run) readText(ctx context.Context, file files.Ref, format textFormat, width int, visit func(*record) error) error {
	stream, err := r.store().Stream(ctx, file)
	if err != nil {
		return err
	}
	defer stream.Close()
	var content io.Reader = stream
	if strings.HasSuffix(file.Path, asGzip) && file.Size > 0 {
		content, err = gzip.NewReader(stream)
	}
	if err == nil {
		err = format.readRecords(content, width, visit)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}
