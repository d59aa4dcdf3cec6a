// Package storage reaches the places where data files are: the DFS, a master's own disk (file://) and S3. It lists them
// for a statement, and opens them for tasks on any worker.
package storage

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"skep/dfs"
	"skep/exec/files"
	"skep/internal/bucket"
	"skep/internal/codec"
	"skep/internal/rpc"
	"skep/sql/sqlerr"
)

// Store is a worker's files.Store.
type Store struct {
	client dfs.Client
	node   *rpc.Node
}

// NewStore reads the DFS through client, and other nodes' disks through node.
func NewStore(client dfs.Client, node *rpc.Node) *Store { return &Store{client, node} }

// diskFile is the locator of a file on a master's disk.
type diskFile struct {
	Master         rpc.Address
	Path           string
	Size, Modified int64
}

// Open reads a file that a Lister found.
func (s *Store) Open(ctx context.Context, file files.Ref) (files.Reader, error) {
	if bucket.Is(file.Path) {
		return &objectReader{ctx: ctx, object: objectOf(file)}, nil
	}
	if !OnDisk(file.Path) {
		reader, err := s.client.Open(ctx, file.Path, file.Locator)
		if err != nil {
			return nil, err
		}
		return reader, nil
	}
	where, err := codec.Decode[diskFile](file.Locator)
	if err != nil {
		return nil, err
	}
	if where.Master != s.node.Address() {
		return &remoteFile{ctx, s.node, where}, nil
	}
	return where.open()
}

func (f diskFile) open() (files.Reader, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, diskError(err)
	}
	info, err := file.Stat()
	if err == nil && (info.Size() != f.Size || info.ModTime().UnixNano() != f.Modified) {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s%s changed while the statement ran", diskScheme, f.Path)
	}
	if err != nil {
		file.Close()
		return nil, diskError(err)
	}
	return file, nil
}

func diskError(err error) error {
	if _, classified := errors.AsType[*sqlerr.Error](err); classified || err == nil {
		return err
	}
	code := sqlerr.IOError
	if errors.Is(err, fs.ErrNotExist) {
		code = sqlerr.UndefinedFile
	} else if errors.Is(err, fs.ErrPermission) {
		code = sqlerr.InsufficientPrivilege
	}
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return sqlerr.New(code, "%s%s: %v", diskScheme, onPath.Path, onPath.Err)
	}
	return sqlerr.New(code, "%v", err)
}

type readRequest struct {
	File   diskFile
	Offset int64
	Length int
}

const (
	readDisk     rpc.Method[readRequest, []byte] = "storage.ReadDisk"
	maxReadBytes                                 = 2 << 20
)

// ServeDisk lets the cluster's workers read the files on this master's disk that its statements name.
func ServeDisk(node *rpc.Node) {
	readDisk.Handle(node, func(_ context.Context, request readRequest) ([]byte, error) {
		file, err := request.File.open()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		data := make([]byte, min(max(request.Length, 0), maxReadBytes))
		n, err := file.ReadAt(data, request.Offset)
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return data[:n], diskError(err)
	})
}

type remoteFile struct {
	ctx   context.Context
	node  *rpc.Node
	where diskFile
}

func (f *remoteFile) ReadAt(buffer []byte, offset int64) (n int, err error) {
	for n < len(buffer) {
		data, err := readDisk.Call(f.ctx, f.node, f.where.Master, readRequest{f.where, offset + int64(n), len(buffer) - n})
		if err != nil {
			return n, err
		}
		if len(data) == 0 {
			return n, io.EOF
		}
		n += copy(buffer[n:], data)
	}
	return n, nil
}

func (*remoteFile) Close() error { return nil }

// Stage starts an attempt's output, which is always in the DFS.
func (s *Store) Stage(ctx context.Context, token []byte) files.Staging {
	return staging{s.client.Stage(ctx, token)}
}

type staging struct{ *dfs.Output }

func (s staging) Create() (files.Writer, error) {
	file, err := s.Output.Create()
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stream reads a file from its start to its end.
func (s *Store) Stream(ctx context.Context, file files.Ref) (io.ReadCloser, error) {
	if bucket.Is(file.Path) {
		return bucket.Read(ctx, objectOf(file), 0, -1)
	}
	reader, err := s.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	return &stream{ctx, bufio.NewReaderSize(io.NewSectionReader(reader, 0, file.Size), int(min(file.Size, 1<<20))), reader, file.Size}, nil
}

type stream struct {
	ctx     context.Context
	content io.Reader
	io.Closer
	left int64
}

func (s *stream) Read(buffer []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	n, err := s.content.Read(buffer)
	if s.left -= int64(n); s.left > 0 && err != nil {
		return n, diskError(err)
	}
	return n, s.ctx.Err()
}

// Copy writes the whole of a file to w.
func (s *Store) Copy(ctx context.Context, w io.Writer, file files.Ref) error {
	content, err := s.Stream(ctx, file)
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err = io.CopyBuffer(struct{ io.Writer }{w}, content, make([]byte, min(file.Size+1, 1<<20))); ctx.Err() != nil {
		return ctx.Err()
	}
	return diskError(err)
}

// StagedRef lets a file be read before it is published.
func StagedRef(name string, receipt []byte) (files.Ref, error) {
	content, err := dfs.ReceiptContent(receipt)
	if err != nil {
		return files.Ref{}, err
	}
	location, err := dfs.LocateStaged(receipt)
	return files.Ref{Path: name, Identity: content.Identity(), Size: content.Size(), Locator: location.Locator()}, err
}
