package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"skep/dfs"
	"skep/dfs/block"
	"skep/dfs/webhdfs"
	"skep/internal/journal"
)

// Path is where a master serves backups. The request lists the objects that the place has, as fields: a name, then a size.
// The answer is frames, each a field whose first byte says what it is.
const Path = "/backup/v1"

const (
	frameBegin   = 'B' // the name of an object
	frameData    = 'D'
	frameEnd     = 'E'
	frameWarning = 'W' // a message, between objects
	frameError   = 'X' // a message, after which nothing comes
)

// Handler sends a snapshot, and its blocks, to an administrator.
type Handler struct {
	FS           *dfs.FS
	Cluster      string
	Authenticate webhdfs.Authenticate
}

func (h Handler) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	who, err := h.Authenticate(request)
	if err == nil {
		err = who.MustBeSuperuser()
	}
	held := map[string]string{}
	for in := bufio.NewReader(request.Body); err == nil; {
		var name, size []byte
		if name, err = readField(in); errors.Is(err, io.EOF) {
			err = nil
			break
		} else if err == nil {
			size, err = readField(in)
		}
		held[string(name)] = string(size)
	}
	if err != nil {
		webhdfs.WriteError(response, err)
		return
	}
	out := frames{bufio.NewWriterSize(response, 1<<20)}
	if err := h.send(request.Context(), out, held); err != nil {
		_ = out.send(frameError, []byte(err.Error())) // Only a client that has gone makes this fail.
	}
	_ = out.buffer.Flush()
}

type frames struct{ buffer *bufio.Writer }

func (f frames) send(kind byte, data []byte) error {
	_ = f.buffer.WriteByte(kind) // its error sticks
	return writeField(f.buffer, data)
}

func (f frames) Write(data []byte) (int, error) { return len(data), f.send(frameData, data) }

func (f frames) object(name string, content func(io.Writer) error) error {
	if err := errors.Join(f.send(frameBegin, []byte(name)), seal(f, content)); err != nil {
		return err
	}
	return f.send(frameEnd, nil)
}

// plain sends a file as it is.
func (f frames) plain(name string, data []byte) error {
	return errors.Join(f.send(frameBegin, []byte(name)), f.send(frameData, data), f.send(frameEnd, nil))
}

// eachRecord visits all the journal but what describes this cluster's own members, so that no package has to ask for a backup.
func eachRecord(view *journal.View, visit func(journal.Write) error) error {
	for key, value := range view.Scan("") {
		if strings.HasPrefix(key, "journal/") || strings.HasPrefix(key, "worker/") || !dfs.OutlivesCluster(view, key) {
			continue
		}
		if err := visit(journal.Write{Key: key, Value: value}); err != nil {
			return err
		}
	}
	return nil
}

func (h Handler) send(ctx context.Context, out frames, held map[string]string) error {
	snapshot, err := h.FS.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Release()
	name, buffer := time.Now().UTC().Format(snapshotName)+"-"+h.Cluster, make([]byte, 1<<20)
	err = eachRecord(snapshot.View, func(record journal.Write) error {
		extent, isBlock, err := dfs.BlockOf(record)
		if err != nil || !isBlock || held[blockName(extent.ID)] == fmt.Sprint(extent.Size+sealBytes) {
			return err
		}
		return out.object(blockName(extent.ID), func(object io.Writer) error { return h.copyBlock(ctx, object, extent, buffer) })
	})
	if err == nil {
		err = h.sendAuditLogs(ctx, out, held)
	}
	if err != nil {
		return err
	}
	return out.object(snapshotsFolder+name, func(object io.Writer) error {
		return writeRecords(object, func(visit func(journal.Write) error) error { return eachRecord(snapshot.View, visit) })
	})
}

func (h Handler) copyBlock(ctx context.Context, to io.Writer, extent block.Extent, buffer []byte) error {
	location, err := h.FS.Locate(dfs.Content{extent})
	if err != nil {
		return err
	}
	reader := h.FS.Client().Blocks.Open(ctx, "block "+extent.ID.String(), location)
	defer reader.Close()
	_, err = io.CopyBuffer(to, io.NewSectionReader(reader, 0, extent.Size), buffer)
	return err
}
