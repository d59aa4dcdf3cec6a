package toolcall

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"skep/dfs/webhdfs"
	"skep/internal/codec"
)

// Run runs a tool on a master, and returns its exit status. files are the local files and folders that args name, as
// paths or file: URLs.
func Run(ctx context.Context, client *webhdfs.Client, tool string, args, files []string, stdout, stderr io.Writer) (int, error) {
	files = slices.Compact(slices.Sorted(slices.Values(files)))
	uploads, err := findUploads(files)
	if err != nil {
		return 0, err
	}
	body, sender := io.Pipe()
	defer body.Close()
	go func() { sender.CloseWithError(send(sender, request{version, args, files}, uploads)) }()
	response, err := client.Send(ctx, http.MethodPost, Prefix+tool, nil, body)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	for frames := json.NewDecoder(response.Body); ; {
		var next frame
		if err := frames.Decode(&next); err != nil {
			return 0, cmp.Or(context.Cause(ctx), fmt.Errorf("%s did not say how %s ended: %w", client.Server, tool, err))
		}
		if err := errors.Join(relay(stdout, next.Stdout), relay(stderr, next.Stderr)); err != nil {
			return 0, err
		}
		if next.Exit != nil {
			return *next.Exit, nil
		}
	}
}

func relay(to io.Writer, data []byte) (err error) {
	if len(data) > 0 {
		_, err = to.Write(data)
	}
	return err
}

type upload struct {
	local, name string
	info        fs.FileInfo
}

func localPath(name string) string {
	if rest, isURL := strings.CutPrefix(name, "file:"); isURL {
		return strings.TrimPrefix(rest, "//")
	}
	return name
}

// entryName is where the file with an index goes, within the stream and within the staging folder.
func entryName(index int, name string) string {
	base := path.Base(localPath(name))
	if base == "." || base == ".." || base == "/" {
		base = "folder"
	}
	return strconv.Itoa(index) + "/" + strings.ReplaceAll(base, ":", "_")
}

func findUploads(files []string) (uploads []upload, err error) {
	for i := 0; i < len(files) && err == nil; i++ {
		uploads, err = addUploads(uploads, localPath(files[i]), entryName(i, files[i]))
	}
	return uploads, err
}

// addUploads follows links. The system ends a cycle of them with an error.
func addUploads(uploads []upload, local, name string) ([]upload, error) {
	info, err := os.Stat(local)
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%s: %w", local, onPath.Err)
	}
	if uploads = append(uploads, upload{local, name, info}); len(uploads) > maxFiles {
		return nil, errTooManyFiles
	}
	if !info.IsDir() {
		return uploads, nil
	}
	children, err := os.ReadDir(local)
	for i := 0; i < len(children) && err == nil; i++ {
		uploads, err = addUploads(uploads, filepath.Join(local, children[i].Name()), name+"/"+children[i].Name())
	}
	return uploads, err
}

func send(to io.Writer, call request, uploads []upload) error {
	stream := tar.NewWriter(to)
	err := sendBytes(stream, "call", codec.Encode(call))
	for i := 0; i < len(uploads) && err == nil; i++ {
		err = uploads[i].send(stream)
	}
	return cmp.Or(err, stream.Close())
}

func sendBytes(stream *tar.Writer, name string, data []byte) error {
	if err := stream.WriteHeader(&tar.Header{Name: name, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := stream.Write(data)
	return err
}

func (u upload) send(stream *tar.Writer) error {
	if u.info.IsDir() {
		return stream.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: u.name})
	}
	file, err := os.Open(u.local)
	if err != nil {
		return err
	}
	defer file.Close()
	if !u.info.Mode().IsRegular() {
		// A pipe, such as /dev/stdin, has no size until it ends.
		data, err := io.ReadAll(io.LimitReader(file, maxCallBytes+1))
		if len(data) > maxCallBytes {
			err = fmt.Errorf("%s is not a file, and holds more than %d bytes", u.local, maxCallBytes)
		}
		if err != nil {
			return err
		}
		return sendBytes(stream, u.name, data)
	}
	if err := stream.WriteHeader(&tar.Header{Name: u.name, Size: u.info.Size()}); err != nil {
		return err
	}
	if _, err := io.CopyN(stream, file, u.info.Size()); err != nil {
		return fmt.Errorf("cannot send %s: %w", u.local, err)
	}
	return nil
}
