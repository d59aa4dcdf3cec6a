package block

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"skep/sql/sqlerr"
)

// Reader reads a sequence of blocks as one file, and turns to another replica when one fails. It is safe for
// concurrent use.
type Reader struct {
	ctx    context.Context
	client *Client
	name   string
	blocks []Located
	// ends gives the offset in the file at which each block ends.
	ends []int64

	mu    sync.Mutex
	local map[int]replicaReader
}

// Open returns a reader for a file's blocks. The name is for messages.
func (c *Client) Open(ctx context.Context, name string, blocks []Located) *Reader {
	r := &Reader{ctx: ctx, client: c, name: name, blocks: blocks, local: map[int]replicaReader{}}
	for _, block := range blocks {
		r.ends = append(r.ends, r.Size()+block.Block.Size)
	}
	return r
}

// Size is the file's length.
func (r *Reader) Size() int64 {
	if len(r.ends) == 0 {
		return 0
	}
	return r.ends[len(r.ends)-1]
}

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(buffer []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fmt.Errorf("cannot read %s at offset %d", r.name, offset)
	}
	for n < len(buffer) {
		index := sort.Search(len(r.ends), func(i int) bool { return r.ends[i] > offset })
		if index == len(r.ends) {
			return n, io.EOF
		}
		part := buffer[n:][:min(int64(len(buffer)-n), r.ends[index]-offset)]
		if err := r.readBlock(index, part, offset-r.ends[index]+r.blocks[index].Block.Size); err != nil {
			return n, err
		}
		n, offset = n+len(part), offset+int64(len(part))
	}
	return n, nil
}

func (r *Reader) readBlock(index int, buffer []byte, offset int64) error {
	holders := r.blocks[index].Holders
	if slices.ContainsFunc(holders, func(h Holder) bool { return r.client.isLocal(h.Worker) }) && r.readLocal(index, buffer, offset) == nil {
		return nil
	}
	for len(buffer) > 0 {
		piece := buffer[:min(len(buffer), packetBytes)]
		if failures := r.readAny(index, holders, piece, offset, 1); failures != nil {
			holders = r.client.relocate(r.ctx, r.blocks[index])
			if failures = r.readAny(index, holders, piece, offset, 10); failures != nil {
				return r.unreadable(index, failures)
			}
		}
		buffer, offset = buffer[len(piece):], offset+int64(len(piece))
	}
	return nil
}

// readAny returns nil once a holder has given the bytes, and otherwise why each did not.
func (r *Reader) readAny(index int, holders []Holder, buffer []byte, offset int64, timeouts time.Duration) []error {
	failures := []error{}
	var trusted, shunned []Holder
	for _, holder := range holders {
		if r.client.isShunned(holder.Worker) {
			shunned = append(shunned, holder)
		} else {
			trusted = append(trusted, holder)
		}
	}
	for _, holder := range append(trusted, shunned...) {
		var err error
		if r.client.isLocal(holder.Worker) {
			err = r.readLocal(index, buffer, offset)
		} else {
			err = r.client.within(r.ctx, timeouts, holder.Worker, func(ctx context.Context) error {
				return r.readRemote(ctx, holder, readRequest{r.blocks[index].Block, offset, len(buffer)}, buffer)
			})
		}
		if err == nil {
			return nil
		}
		failures = append(failures, fmt.Errorf("worker %s: %w", holder.Address, err))
	}
	return failures
}

func (r *Reader) readRemote(ctx context.Context, holder Holder, request readRequest, buffer []byte) error {
	response, err := call(ctx, r.client.config.Node, readMethod, holder, request)
	if err != nil {
		return err
	}
	if len(response.Data) != len(buffer) || verify(response.Data, response.Sums, request.Offset) != nil {
		return errors.New("the data was damaged in transit")
	}
	r.client.remoteBytes.Add(int64(copy(buffer, response.Data)))
	return nil
}

func (r *Reader) readLocal(index int, buffer []byte, offset int64) (err error) {
	store, block := r.client.config.Local, r.blocks[index].Block
	r.mu.Lock()
	replica, open := r.local[index]
	if !open {
		if replica, err = store.open(block); err == nil {
			r.local[index] = replica
		}
	}
	r.mu.Unlock()
	if err == nil {
		err = replica.readAt(buffer, offset)
	}
	if err != nil {
		return store.noteFailure(block.ID, err)
	}
	r.client.localBytes.Add(int64(len(buffer)))
	return nil
}

func (r *Reader) unreadable(index int, failures []error) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	code, state := sqlerr.IOError, "unavailable"
	if len(failures) > 0 && !slices.ContainsFunc(failures, func(err error) bool { return !errors.Is(err, ErrDamaged) }) {
		code, state = sqlerr.DataCorrupted, "damaged on every worker that holds it"
	}
	return sqlerr.New(code, "cannot read %s: block %d of %d is %s", r.name, index+1, len(r.blocks), state).
		WithDetail("%s", joinFailures(failures)).WithHint("skep fsck lists the files that have lost blocks.")
}

func joinFailures(failures []error) string {
	messages := make([]string, len(failures))
	for i, failure := range failures {
		messages[i] = failure.Error()
	}
	return strings.Join(messages, "; ")
}

// Close closes the local replicas.
func (r *Reader) Close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for index, replica := range r.local {
		err = errors.Join(err, replica.file.Close())
		delete(r.local, index)
	}
	return err
}
