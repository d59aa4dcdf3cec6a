package mrruntime

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"skep/internal/vfs"
	"skep/sql/sqlerr"
)

// roomCheckBytes is how much of a shuffle file is written between looks at the disk's free room.
const roomCheckBytes = 16 << 20

// output is what one attempt has written. It is in memory, by reference, until memory is short; then all of it goes to
// one file, whose index and checksums stay in memory. No file outlives the process, so none is synced.
type output struct {
	worker *Worker
	job    *workerJob
	toFile bool
	sizes  [][]partitionSize

	mu     sync.Mutex
	blocks [][][]storedBlock // by output and partition
	held   int64
	// The file is opened for each batch of reads or writes, since a job may have thousands.
	path        string
	fileSize    int64
	roomChecked int64
}

// storedBlock is a block, or its place in the file.
type storedBlock struct {
	block  Block
	offset int64
	length int
	sum    uint32
}

func newOutput(w *Worker, job *workerJob, assigned *assignment) *output {
	o := &output{worker: w, job: job, toFile: assigned.ShuffleToFiles}
	for _, partitions := range assigned.Outputs {
		o.sizes, o.blocks = append(o.sizes, make([]partitionSize, partitions)), append(o.blocks, make([][]storedBlock, partitions))
	}
	return o
}

// add is called only by the attempt, before anyone else can see the output.
func (o *output) add(output, partition int, block Block) error {
	size, budget := block.Size(), o.worker.config.Budget
	total := &o.sizes[output][partition]
	total.Blocks, total.Rows, total.Bytes = total.Blocks+1, total.Rows+size.Rows, total.Bytes+size.Bytes
	// Half the budget is left to the operators, which cannot make a running attempt's output give way.
	if !o.toFile && o.worker.held.Load()+size.Bytes <= budget.Limit()/2 && budget.Reserve(size.Bytes) {
		o.worker.held.Add(size.Bytes)
		o.held += size.Bytes
		o.blocks[output][partition] = append(o.blocks[output][partition], storedBlock{block: block})
		return nil
	}
	o.toFile = true
	if _, err := o.moveToFile(); err != nil {
		return err
	}
	return o.withFile(func(file vfs.File) error {
		stored, err := o.write(file, block)
		o.blocks[output][partition] = append(o.blocks[output][partition], stored)
		return err
	})
}

func (o *output) withFile(use func(vfs.File) error) error {
	file, err := o.openForWriting()
	if err == nil {
		err = errors.Join(use(file), file.Close())
	}
	if vfs.IsFull(err) || errors.Is(err, errNoRoom) {
		return sqlerr.New(sqlerr.DiskFull, "no room on the disk for a query's intermediate rows").WithDetail("%v", err)
	}
	if err != nil {
		return sqlerr.New(sqlerr.IOError, "cannot write a shuffle file: %v", err)
	}
	return nil
}

func (o *output) openForWriting() (vfs.File, error) {
	config := o.worker.config
	if o.path != "" {
		return config.Disk.Modify(o.path)
	}
	if err := vfs.MkdirAll(config.Disk, config.Scratch); err != nil {
		return nil, err
	}
	path := filepath.Join(config.Scratch, fmt.Sprint("shuffle-", o.worker.files.Add(1)))
	file, err := config.Disk.Create(path)
	if err == nil {
		o.path = path
	}
	return file, err
}

var (
	errNoRoom     = errors.New("only the disk's reserve is left")
	errOverShare  = fmt.Errorf("a query may use three quarters of the free room before %w", errNoRoom)
	encodeBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}
)

func (o *output) write(file vfs.File, block Block) (storedBlock, error) {
	if config := o.worker.config; o.fileSize >= o.roomChecked {
		space, err := config.Disk.Space(config.Scratch)
		if err == nil && space.Free < config.Reserve {
			return storedBlock{}, errNoRoom
		}
		if used := o.job.scratch.Load(); err == nil && used > (used+space.Free-config.Reserve)/4*3 {
			return storedBlock{}, errOverShare
		}
		o.roomChecked = o.fileSize + roomCheckBytes
	}
	buffer := encodeBuffers.Get().(*bytes.Buffer)
	defer encodeBuffers.Put(buffer)
	buffer.Reset()
	if err := block.Encode(buffer); err != nil {
		return storedBlock{}, err
	}
	stored := storedBlock{offset: o.fileSize, length: buffer.Len(), sum: checksum(buffer.Bytes())}
	if _, err := file.WriteAt(buffer.Bytes(), o.fileSize); err != nil {
		return storedBlock{}, err
	}
	o.fileSize += int64(stored.length)
	o.job.scratch.Add(int64(stored.length))
	return stored, nil
}

// moveToFile writes the blocks that are in memory, and returns how much memory that has freed.
func (o *output) moveToFile() (freed int64, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.held == 0 {
		return 0, nil
	}
	err = o.withFile(func(file vfs.File) error {
		for _, partitions := range o.blocks {
			for _, blocks := range partitions {
				for i, stored := range blocks {
					if stored.block == nil {
						continue
					}
					if stored, err = o.write(file, stored.block); err != nil {
						return err
					}
					blocks[i] = stored
				}
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return o.releaseMemory(), nil
}

func (o *output) releaseMemory() (freed int64) {
	freed, o.held = o.held, 0
	o.worker.held.Add(-freed)
	o.worker.config.Budget.Release(freed)
	return freed
}

func (o *output) free() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.releaseMemory()
	if o.blocks = nil; o.path != "" {
		if err := o.worker.config.Disk.RemoveAll(o.path); err != nil {
			slog.Warn("cannot delete a shuffle file", "error", err)
		}
		o.job.scratch.Add(-o.fileSize)
		o.path = ""
	}
}

// get returns a block by reference or, if it is in the file, encoded.
func (o *output) get(output, partition, index int) (Block, encodedBlock, error) {
	o.mu.Lock()
	stored, path := o.blocks[output][partition][index], o.path
	o.mu.Unlock()
	if stored.block != nil {
		return stored.block, encodedBlock{}, nil
	}
	file, err := o.worker.config.Disk.Open(path)
	if err != nil {
		return nil, encodedBlock{}, err
	}
	defer file.Close()
	data := make([]byte, stored.length)
	_, err = file.ReadAt(data, stored.offset)
	return nil, encodedBlock{Data: data, Sum: stored.sum}, err
}

func encode(block Block) (encodedBlock, error) {
	buffer := encodeBuffers.Get().(*bytes.Buffer)
	defer encodeBuffers.Put(buffer)
	buffer.Reset()
	err := block.Encode(buffer)
	return encodedBlock{Data: bytes.Clone(buffer.Bytes()), Sum: checksum(buffer.Bytes())}, err
}

func (e encodedBlock) decode(kind Kind) (Block, error) {
	if checksum(e.Data) != e.Sum {
		return nil, errors.New("wrong checksum")
	}
	return kind.DecodeBlock(e.Data)
}
