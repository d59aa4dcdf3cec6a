package journal

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
)

// A checkpoint is its format, its index and the number of entries, then each entry's version, key and value. Numbers
// are varints. Raft's snapshot store adds the checksum.
const checkpointFormat = 1

// minLogBytes is the least log that is worth a checkpoint for its size alone.
const minLogBytes = 16 << 20

type checkpoint struct {
	view    *View
	machine *machine
}

// needsCheckpoint bounds the time to replay a log of few, large entries, which Raft's count of entries would not.
func (m *machine) needsCheckpoint() bool {
	return m.logBytes.Load() > max(minLogBytes, m.checkpointBytes.Load()/4)
}

// Snapshot implements raft.FSM.
func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	m.logBytes.Store(0)
	m.logEntries.Store(0)
	return checkpoint{m.current.Load(), m}, nil
}

func (c checkpoint) Release() {}

func (c checkpoint) Persist(sink raft.SnapshotSink) error {
	buffer := binary.AppendUvarint(nil, checkpointFormat)
	buffer = binary.AppendUvarint(buffer, uint64(c.view.index))
	buffer = binary.AppendUvarint(buffer, uint64(c.view.entries.Len()))
	size := 0
	for e := range under(c.view.entries, "") {
		size += len(e.key) + len(e.value)
		buffer = binary.AppendUvarint(buffer, uint64(e.version))
		buffer = append(binary.AppendUvarint(buffer, uint64(len(e.key))), e.key...)
		buffer = append(binary.AppendUvarint(buffer, uint64(len(e.value))), e.value...)
		if len(buffer) >= 1<<20 {
			if _, err := sink.Write(buffer); err != nil {
				return err
			}
			buffer = buffer[:0]
		}
	}
	c.machine.checkpointBytes.Store(int64(size))
	_, err := sink.Write(buffer)
	return err
}

// Restore implements raft.FSM.
func (m *machine) Restore(source io.ReadCloser) error {
	in := checkpointReader{source: bufio.NewReaderSize(source, 1<<20)}
	if format := in.number(); in.err == nil && format != checkpointFormat {
		return fmt.Errorf("the checkpoint has format %d, and this Skep reads format %d", format, checkpointFormat)
	}
	next := &View{index: Index(in.number()), entries: newTree()}
	for left := in.number(); left > 0 && in.err == nil; left-- {
		next.entries.ReplaceOrInsert(entry{version: Index(in.number()), key: string(in.bytes()), value: in.bytes()})
	}
	if in.err != nil {
		return fmt.Errorf("the checkpoint is damaged: %w", in.err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.publish(next, func(prefix string) []Write { return next.changesSince(m.current.Load(), prefix) })
	return nil
}

// checkpointReader keeps its first error, and returns zeros after it.
type checkpointReader struct {
	source *bufio.Reader
	err    error
}

func (r *checkpointReader) number() (value uint64) {
	if r.err == nil {
		value, r.err = binary.ReadUvarint(r.source)
	}
	return value
}

func (r *checkpointReader) bytes() []byte {
	length := r.number()
	if length > maxBatchBytes {
		r.err = errors.New("an entry is too long")
	}
	if r.err != nil || length == 0 {
		return nil
	}
	data := make([]byte, length)
	_, r.err = io.ReadFull(r.source, data)
	return data
}
