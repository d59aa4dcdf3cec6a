package distcp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"time"

	"skep/engine/storage"
	"skep/exec/files"
	"skep/internal/bucket"
	"skep/internal/rpc"
	"skep/mrruntime"
	"skep/transfer/maponly"
)

// KindName is the kind of distcp's jobs.
const KindName = "distcp"

type plan struct {
	Remotes remotes
	// Staging is set if the target is the master's to publish: in the DFS, or on its disk.
	Staging        []byte
	BytesPerSecond float64
	IgnoreFailures bool
}

// fileCopy is the work on one file. If Present is set, the copy is made only if that differs.
type fileCopy struct {
	Source  files.Ref
	Target  string
	Present *files.Ref
}

type copied struct {
	Same    bool
	Receipt []byte
	Failure string
}

// NewKind makes what a worker runs.
func NewKind(store *storage.Store) mrruntime.Kind {
	return maponly.Work[plan, []fileCopy, []copied](func(ctx context.Context, task mrruntime.Task, p plan, split []fileCopy) ([]copied, error) {
		c := &copier{ctx: ctx, plan: p, store: store, started: time.Now()}
		if p.Staging != nil {
			c.staging = store.Stage(ctx, p.Staging)
		}
		results := make([]copied, len(split))
		for i, file := range split {
			task.SetStatus(file.Source.Path)
			var err error
			if results[i], err = c.copy(file); err != nil && (!p.IgnoreFailures || ctx.Err() != nil) {
				return nil, err
			} else if err != nil {
				results[i].Failure = err.Error()
			}
			task.SetProgress(float64(i+1) / float64(len(split)))
		}
		if c.staging == nil {
			return results, nil
		}
		return results, c.staging.Sync()
	})
}

type copier struct {
	ctx     context.Context
	plan    plan
	store   *storage.Store
	staging files.Staging
	started time.Time
	moved   int64
}

// read passes use a file's content, which fails at its end unless it has the size that was listed.
func (c *copier) read(file files.Ref, use func(io.Reader) error) (err error) {
	var content io.ReadCloser
	if isRemote(file.Path) {
		content, err = c.plan.Remotes.open(c.ctx, file.Path)
	} else {
		content, err = c.store.Stream(c.ctx, file)
	}
	if err != nil {
		return err
	}
	defer content.Close()
	return use(&meteredReader{c, content, file, 0})
}

type meteredReader struct {
	copier  *copier
	content io.Reader
	file    files.Ref
	read    int64
}

func (r *meteredReader) Read(buffer []byte) (int, error) {
	n, err := r.content.Read(buffer)
	c := r.copier
	r.read, c.moved = r.read+int64(n), c.moved+int64(n)
	if err == io.EOF && r.read != r.file.Size { //nolint:errorlint // The end, as io.Reader reports it.
		return n, fmt.Errorf("%s changed while it was being copied", r.file.Path)
	}
	if rate := c.plan.BytesPerSecond; rate > 0 && err == nil {
		err = rpc.Pause(c.ctx, time.Duration(float64(c.moved)/rate*float64(time.Second))-time.Since(c.started))
	}
	return n, cmp.Or(err, c.ctx.Err())
}

func (c *copier) digest(file files.Ref) ([]byte, error) {
	hash := sha256.New()
	err := c.read(file, func(content io.Reader) error {
		_, err := io.Copy(hash, content)
		return err
	})
	return hash.Sum(nil), err
}

func (c *copier) copy(file fileCopy) (result copied, _ error) {
	if file.Present != nil {
		wanted, err := c.digest(file.Source)
		// A target that cannot be read is replaced.
		if present, unread := c.digest(*file.Present); err != nil || unread == nil && bytes.Equal(wanted, present) {
			return copied{Same: err == nil}, err
		}
	}
	err := c.read(file.Source, func(content io.Reader) error {
		switch {
		case isRemote(file.Target):
			return c.plan.Remotes.write(c.ctx, file.Target, content)
		case bucket.Is(file.Target):
			return bucket.Write(c.ctx, file.Target, content)
		}
		staged, err := c.staging.Create()
		if err != nil {
			return err
		}
		defer staged.Abort()
		if _, err = io.CopyBuffer(staged, content, make([]byte, min(file.Source.Size+1, 1<<20))); err == nil {
			result.Receipt, err = staged.Finish()
		}
		return err
	})
	return result, err
}
