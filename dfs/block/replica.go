package block

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"skep/internal/vfs"
)

// A replica is one file: the data, its checksums, and a footer of the data's length and the format.
const (
	footerMagic = "SKEPBLK1"
	footerBytes = 8 + len(footerMagic)
	// strideBytes is how much is read before it is checked: little enough to be still in the processor's cache.
	strideBytes = 256 << 10
)

func fileLength(dataBytes int64) int64 { return dataBytes + sumsLength(dataBytes) + int64(footerBytes) }

// replicaReader reads a replica, and returns no byte that it has not checked.
type replicaReader struct {
	file vfs.File
	size int64
}

type readScratch struct {
	sums [16 * strideBytes / ChunkBytes * sumBytes]byte
	edge [16 * ChunkBytes]byte
}

var readScratches = sync.Pool{New: func() any { return new(readScratch) }}

func (r replicaReader) readAt(buffer []byte, offset int64) error {
	if offset < 0 || offset+int64(len(buffer)) > r.size {
		return fmt.Errorf("%d bytes at %d are outside a block of %d bytes", len(buffer), offset, r.size)
	}
	scratch := readScratches.Get().(*readScratch)
	defer readScratches.Put(scratch)
	end := min(r.size, roundUp(offset+int64(len(buffer))))
	var sums []byte
	for len(buffer) > 0 {
		start := offset - offset%ChunkBytes
		// Whole chunks go straight into the caller's buffer; ragged ends and small reads go through the scratch.
		target, direct := buffer[:min(len(buffer), strideBytes)&^(ChunkBytes-1)], true
		if end-start <= int64(len(scratch.edge)) {
			target, direct = scratch.edge[:end-start], false
		} else if start != offset {
			target, direct = scratch.edge[:ChunkBytes], false
		}
		needed := sumsLength(int64(len(target)))
		if int64(len(sums)) < needed {
			sums = scratch.sums[:min(int64(len(scratch.sums)), sumsLength(end-start))]
			if err := r.fill(sums, r.size+sumsLength(start)); err != nil {
				return err
			}
		}
		if err := r.fill(target, start); err != nil {
			return err
		}
		if err := verify(target, sums[:needed], start); err != nil {
			return err
		}
		n := len(target)
		if !direct {
			n = copy(buffer, target[offset-start:])
		}
		buffer, offset, sums = buffer[n:], offset+int64(n), sums[needed:]
	}
	return nil
}

func roundUp(offset int64) int64 { return (offset + ChunkBytes - 1) &^ (ChunkBytes - 1) }

func (r replicaReader) fill(buffer []byte, offset int64) error {
	_, err := r.file.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: its file is cut short", ErrDamaged)
	}
	return err
}

// storedSize reads the footer.
func (r replicaReader) storedSize() (int64, error) {
	length, err := r.file.Size()
	if err != nil {
		return 0, err
	}
	var footer [footerBytes]byte
	if err := r.fill(footer[:], max(0, length-int64(footerBytes))); err != nil {
		return 0, err
	}
	size := int64(binary.BigEndian.Uint64(footer[:]))
	if string(footer[8:]) != footerMagic || size < 0 || fileLength(size) != length {
		return 0, fmt.Errorf("%w: its footer is wrong", ErrDamaged)
	}
	return size, nil
}

// replicaWriter writes a replica from start to end. Every write but the last holds whole chunks.
type replicaWriter struct {
	file vfs.File
	size int64
	sums []byte
}

func (w *replicaWriter) write(data, sums []byte) error {
	if _, err := w.file.WriteAt(data, w.size); err != nil {
		return err
	}
	if len(data) == packetBytes {
		w.file.StartSync(w.size, packetBytes)
	}
	w.size += int64(len(data))
	w.sums = append(w.sums, sums...)
	return nil
}

func (w *replicaWriter) writeTrailer() error {
	trailer := append(binary.BigEndian.AppendUint64(w.sums, uint64(w.size)), footerMagic...)
	w.sums = nil
	_, err := w.file.WriteAt(trailer, w.size)
	return err
}

func (w *replicaWriter) syncAndClose() error { return errors.Join(w.file.Sync(), w.file.Close()) }
