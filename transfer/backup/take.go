package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"skep/dfs/block"
	"skep/dfs/webhdfs"
)

const (
	// Objects up to smallBytes are held in memory, so that several can wait for the disk or the network at once.
	smallBytes = 4 << 20
	concurrent = 16
)

// Taken describes a backup.
type Taken struct {
	Name string
	// Blocks and Bytes count all that it needs; NewBlocks and NewBytes what it had to copy.
	Blocks, NewBlocks int
	Bytes, NewBytes   int64
	// Damaged names the objects that failed their check, and were copied again if they are still needed.
	Damaged  []string
	Warnings []string
}

// Take adds a backup of a server to a place. With verify it first reads the blocks that are there, and trusts only sound ones.
func Take(ctx context.Context, server *webhdfs.Client, place Place, verify bool) (taken Taken, _ error) {
	earlier, err := place.Backups(ctx)
	if err == nil && len(earlier) > 0 {
		err = place.refuseNewer(ctx, earlier[len(earlier)-1])
	}
	if err != nil {
		return taken, err
	}
	held, err := place.list(ctx, blocksFolder)
	if err == nil && verify {
		taken.Damaged, err = place.findDamaged(ctx, held)
	}
	if err == nil {
		err = place.each(ctx, auditFolder, func(name string, size int64, _ time.Time) { held[name] = size })
	}
	if err != nil {
		return taken, err
	}
	var request bytes.Buffer
	list := bufio.NewWriter(&request)
	for _, name := range taken.Damaged {
		delete(held, name)
	}
	for name, size := range held {
		err = errors.Join(err, writeField(list, []byte(name)), writeField(list, fmt.Append(nil, size)))
	}
	if err = cmp.Or(err, list.Flush()); err != nil {
		return taken, err
	}
	response, err := server.Send(ctx, http.MethodPost, Path, nil, &request)
	if err != nil {
		return taken, err
	}
	defer response.Body.Close()
	if taken.Name, err = receive(ctx, bufio.NewReaderSize(response.Body, 1<<20), place, &taken.Warnings); err != nil {
		return taken, err
	}
	s, err := place.snapshot(ctx, taken.Name)
	for _, extent := range s.blocks {
		if taken.Blocks, taken.Bytes = taken.Blocks+1, taken.Bytes+extent.Size; held[blockName(extent.ID)] != extent.Size+sealBytes {
			taken.NewBlocks, taken.NewBytes = taken.NewBlocks+1, taken.NewBytes+extent.Size
		}
	}
	// Another run's pruning may have taken a block meanwhile.
	if err = cmp.Or(err, place.checkWhole(ctx, s)); err != nil {
		err = errors.Join(err, place.remove(context.WithoutCancel(ctx), snapshotsFolder+taken.Name))
	}
	return taken, err
}

func (p Place) findDamaged(ctx context.Context, sizes map[string]int64) (damaged []string, _ error) {
	var mu sync.Mutex
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(concurrent)
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		checks.Go(func() error {
			err := p.read(ctx, name, sizes[name], func(io.Reader) error { return nil })
			if !errors.Is(err, errDamaged) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			damaged = append(damaged, name)
			return nil
		})
	}
	err := checks.Wait()
	return damaged, err
}

// receive stores the blocks that a master sends, and then the snapshot, whose name it returns.
func receive(ctx context.Context, in *bufio.Reader, place Place, warnings *[]string) (_ string, err error) {
	puts, putting := errgroup.WithContext(ctx)
	puts.SetLimit(concurrent)
	defer func() { err = cmp.Or(puts.Wait(), err) }()
	for putting.Err() == nil {
		if kind, _ := in.Peek(1); bytes.Equal(kind, []byte{frameWarning}) {
			warning, err := readFrame(in, frameWarning)
			if *warnings = append(*warnings, string(warning)); err != nil {
				return "", err
			}
			continue
		}
		header, err := readFrame(in, frameBegin)
		if err != nil {
			return "", err
		}
		name, object := string(header), &objectReader{in: in}
		if time, isSnapshot := strings.CutPrefix(name, snapshotsFolder); isSnapshot && !strings.Contains(time, "/") {
			if err := puts.Wait(); err != nil {
				return "", err
			}
			return time, place.put(ctx, name, object)
		}
		if isAuditName(name) {
			if err := place.put(ctx, name, object); err != nil {
				return "", err
			}
			continue
		}
		if id, ok := block.ParseID(strings.TrimPrefix(name, blocksFolder)); !ok || blockName(id) != name {
			return "", fmt.Errorf("the server sent %q, which is no part of a backup", name)
		}
		start, err := io.ReadAll(io.LimitReader(object, smallBytes))
		if err == nil && len(start) == smallBytes {
			err = place.put(ctx, name, io.MultiReader(bytes.NewReader(start), object))
		} else if err == nil {
			puts.Go(func() error { return place.put(putting, name, bytes.NewReader(start)) })
		}
		if err != nil {
			return "", err
		}
	}
	return "", putting.Err()
}

// readFrame gives io.EOF at the end of an object.
func readFrame(in *bufio.Reader, wanted byte) ([]byte, error) {
	kind, err := in.ReadByte()
	var data []byte
	if err == nil {
		data, err = readField(in)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the connection to the server broke off: %s", err.Error())
	case kind == frameError:
		return nil, errors.New(string(data))
	case kind == frameEnd && wanted == frameData:
		return nil, io.EOF
	case kind != wanted:
		return nil, errors.New("the server's answer is not a backup")
	}
	return data, nil
}

type objectReader struct {
	in      *bufio.Reader
	pending []byte
	err     error
}

func (r *objectReader) Read(buffer []byte) (int, error) {
	for len(r.pending) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.pending, r.err = readFrame(r.in, frameData)
	}
	n := copy(buffer, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}
