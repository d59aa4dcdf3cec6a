package dfs

import (
	"context"
	"errors"
	"io"
	"slices"

	"skep/dfs/block"
	"skep/internal/journal"
)

// rewriteTailBelow is the size under which an append replaces the last block rather than leave one more small one.
const rewriteTailBelow = 4 << 20

// File is an open file. It stays as it was opened, whatever happens to its path.
type File struct {
	*block.Reader
	Status   Status
	snapshot *Snapshot
}

// Open opens a file for reading.
func (fs *FS) Open(ctx context.Context, who Principal, name string) (*File, error) {
	snapshot, err := fs.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var location Location
	status, err := NewTree(snapshot.View, who).File(name)
	if err == nil {
		location, err = fs.Locate(status.Content)
	}
	if err != nil {
		snapshot.Release()
		return nil, err
	}
	return &File{fs.config.Client.Open(ctx, status.Path, location), status, snapshot}, nil
}

// Close releases the file.
func (f *File) Close() error {
	f.snapshot.Release()
	return f.Reader.Close()
}

// WriteTo copies the whole file.
func (f *File) WriteTo(w io.Writer) (int64, error) { return f.CopyRange(w, 0, f.Size()) }

// CopyRange copies up to length bytes from offset.
func (f *File) CopyRange(w io.Writer, offset, length int64) (int64, error) {
	return copyInPackets(w, io.NewSectionReader(f, offset, length), min(length, f.Size()))
}

// copyInPackets copies in pieces that are worth a request, which neither side may override.
func copyInPackets(to io.Writer, from io.Reader, atMost int64) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, min(max(atMost, 1), 1<<20)))
}

// CreateOptions describes a new file. The zero value gives the defaults.
type CreateOptions struct {
	Overwrite bool
	Layout    Layout
	Mode      Mode
}

// place makes room for a file, and has create make it.
func (e *Editor) place(name string, options CreateOptions, create func() (Status, error)) error {
	if old, err := e.Stat(name); err == nil && options.Overwrite && !old.IsDir {
		if err = e.who.May(Write, old); err == nil {
			err = e.Remove(name, false)
		}
		if err != nil {
			return err
		}
	}
	if _, err := create(); err != nil || options.Mode == 0 {
		return err
	}
	return e.SetMode(name, options.Mode)
}

// CheckCreate rehearses Create without data, so that a bad path is refused before any has been sent.
func (fs *FS) CheckCreate(ctx context.Context, who Principal, name string, options CreateOptions) error {
	view, err := fs.config.Journal.Sync(ctx)
	if err != nil {
		return err
	}
	rehearsal := fs.Edit(view.Begin(), who)
	return rehearsal.place(name, options, func() (Status, error) { return rehearsal.CreateEmpty(name) })
}

// Create stores all of data as a file, and makes the folders above it. The file appears whole and durable, or not at all.
func (fs *FS) Create(ctx context.Context, who Principal, name string, data io.Reader, options CreateOptions) error {
	if err := fs.CheckCreate(ctx, who, name, options); err != nil {
		return err
	}
	staging, err := fs.Stage(ctx, options.Layout)
	if err != nil {
		return err
	}
	defer staging.Close()
	staged, err := staging.Store(ctx, data)
	if err != nil {
		return err
	}
	return fs.Update(ctx, who, func(e *Editor) error {
		return e.place(name, options, func() (Status, error) { return e.Publish(name, staged) })
	})
}

// Store writes all of data as a durable staged file, and returns its receipt.
func (s *Staging) Store(ctx context.Context, data io.Reader) ([]byte, error) {
	file, err := s.fs.Client().Stage(ctx, s.Token()).Create()
	if err != nil {
		return nil, err
	}
	// The first piece is small because most files are.
	if _, err = io.CopyN(file, data, 32<<10); err == nil {
		_, err = copyInPackets(file, data, 1<<20)
	} else if err == io.EOF { //nolint:errorlint // A wrapped EOF is a failure of the source, not its end.
		err = nil
	}
	if err != nil {
		file.Abort()
		return nil, err
	}
	return file.receipt(file.writer.FinishDurably())
}

// Append adds all of data to a file, in one step. While it runs it holds the file's lease, and other appends fail.
func (fs *FS) Append(ctx context.Context, who Principal, name string, data io.Reader) error {
	return fs.replaceTail(ctx, who, name, data, func(file Status) (keepBlocks int, keepBytes int64, err error) {
		if last := len(file.Content) - 1; last >= 0 && file.Content[last].Size < min(rewriteTailBelow, file.Layout.BlockSize) {
			return last, file.Content[last].Size, nil
		}
		return len(file.Content), 0, nil
	})
}

// Truncate cuts a file down to a length.
func (fs *FS) Truncate(ctx context.Context, who Principal, name string, length int64) error {
	return fs.replaceTail(ctx, who, name, io.MultiReader(), func(file Status) (keepBlocks int, keepBytes int64, err error) {
		if length < 0 || length > file.Size() {
			return 0, 0, fail(ErrInvalid, file.Path, "cannot truncate %s, of %d bytes, to %d", file.Path, file.Size(), length)
		}
		for keepBytes = length; keepBlocks < len(file.Content) && keepBytes >= file.Content[keepBlocks].Size; keepBlocks++ {
			keepBytes -= file.Content[keepBlocks].Size
		}
		return keepBlocks, keepBytes, nil
	})
}

// replaceTail keeps some blocks of a file, and replaces the rest with some bytes of the next block followed by data.
func (fs *FS) replaceTail(ctx context.Context, who Principal, name string, data io.Reader, cut func(Status) (int, int64, error)) error {
	snapshot, err := fs.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	way, err := fs.Edit(snapshot.View.Begin(), who).findWritable(name)
	if err != nil {
		return err
	}
	staging, err := fs.Stage(ctx, way.last().Layout)
	if err != nil {
		return err
	}
	defer staging.Close()
	file, err := staging.lease(ctx, who, name)
	if err != nil {
		return err
	}
	staged, keep, err := staging.storeTail(ctx, file, data, cut)
	if err == nil {
		err = fs.Update(ctx, who, func(e *Editor) error { return e.attachTail(file, keep, staged) })
	}
	if err != nil {
		// Ending the staging now frees the lease without a wait for the leader's upkeep, which does so otherwise.
		end := journal.Write{Key: stagingPrefix + staging.name, Delete: true}
		_, _ = fs.config.Journal.Commit(context.WithoutCancel(ctx), journal.Batch{Writes: []journal.Write{end}})
	}
	return err
}

func (s *Staging) storeTail(ctx context.Context, file Status, data io.Reader, cut func(Status) (int, int64, error)) (receipt, int, error) {
	keepBlocks, keepBytes, err := cut(file)
	if err != nil {
		return receipt{}, 0, err
	}
	tail, err := s.fs.Locate(file.Content[keepBlocks:])
	if err != nil {
		return receipt{}, 0, err
	}
	old := s.fs.config.Client.Open(ctx, file.Path, tail)
	defer old.Close()
	encoded, err := s.Store(ctx, io.MultiReader(io.NewSectionReader(old, 0, keepBytes), data))
	if err != nil {
		return receipt{}, 0, err
	}
	staged, err := decodeReceipt(encoded)
	return staged, keepBlocks, err
}

func (e *Editor) findWritable(name string) (trail, error) {
	way, err := e.find(name)
	if err != nil {
		return way, err
	}
	if way.last().IsDir {
		return way, failAt(ErrIsDirectory, way.path)
	}
	if err := e.who.May(Write, way.last()); err != nil {
		return way, err
	}
	return way, e.checkChange("write to", way.path)
}

func (s *Staging) lease(ctx context.Context, who Principal, name string) (file Status, err error) {
	err = s.fs.Update(ctx, who, func(e *Editor) error {
		way, err := e.findWritable(name)
		if err != nil {
			return err
		}
		file = way.last()
		if holder, leased := e.txn.Get(file.ID.key(leasePrefix)); leased {
			if _, open := e.txn.Get(stagingPrefix + string(holder)); open {
				return failAt(ErrBusy, file.Path)
			}
		}
		e.txn.Put(file.ID.key(leasePrefix), []byte(s.name))
		return nil
	})
	return file, err
}

func (e *Editor) attachTail(leased Status, keepBlocks int, staged receipt) error {
	way, err := e.findWritable(leased.Path)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	file := way.last()
	staged.Layout = file.Layout
	if err := e.adopt(leased.Path, staged); err != nil {
		return err
	}
	if file.ID != leased.ID || !slices.Equal(file.Content, leased.Content) {
		return fail(ErrBusy, leased.Path, "%s was moved or replaced while it was being written", leased.Path)
	}
	if err := e.Release(file.Content[keepBlocks:]); err != nil {
		return err
	}
	before := file.space()
	file.Content, file.Modified = slices.Concat(file.Content[:keepBlocks], staged.content()), e.now
	e.save(way, file.Attributes)
	e.txn.Delete(file.ID.key(leasePrefix))
	return e.charge(way.found, Usage{Space: file.space() - before})
}

// Concat moves the data of the sources to the end of target, without copying it, and removes them.
func (e *Editor) Concat(target string, sources []string) error {
	for _, name := range sources {
		source, err := e.findWritable(name)
		if err == nil {
			err = errors.Join(e.who.May(Read, source.last()), e.checkUnlink("concatenate", source))
		}
		if err != nil {
			return err
		}
		way, err := e.findWritable(target)
		if err != nil {
			return err
		}
		file, moved := way.last(), source.last()
		if moved.ID == file.ID || moved.Layout != file.Layout {
			return fail(ErrInvalid, moved.Path, "%s must be another file than %s, with the same replication and block size", moved.Path, file.Path)
		}
		file.Content, file.Modified = slices.Concat(file.Content, moved.Content), e.now
		e.save(way, file.Attributes)
		if err := e.unlink(source, Usage{1, moved.space()}); err != nil {
			return err
		}
		if err := e.charge(way.found, Usage{Space: moved.space()}); err != nil {
			return err
		}
	}
	return nil
}
