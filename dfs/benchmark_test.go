package dfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"skep/dfs/block"
	"skep/internal/codec"
	"skep/internal/datadir"
	"skep/internal/journal"
)

const benchmarkBytes = 512 << 20

func openOnDisk(b *testing.B, folder string) (fs *Embedded, closeAll func()) {
	dir, err := datadir.Open(folder)
	check(b, err)
	j, err := journal.Open(b.Context(), journal.Config{Dir: dir})
	check(b, err)
	fs, err = OpenEmbedded(b.Context(), j, dir)
	check(b, err)
	return fs, func() { fs.Close(); check(b, errors.Join(j.Close(), dir.Close())) }
}

// compare runs the two ways in turns, and reports the speed of each and their ratio.
func compare(b *testing.B, direct, throughDFS func()) {
	var spent [2]time.Duration
	for b.Loop() {
		for i, way := range []func(){direct, throughDFS} {
			started := time.Now()
			way()
			spent[i] += time.Since(started)
		}
	}
	b.ReportMetric(float64(b.N)*benchmarkBytes/1e6/spent[0].Seconds(), "direct-MB/s")
	b.ReportMetric(float64(b.N)*benchmarkBytes/1e6/spent[1].Seconds(), "dfs-MB/s")
	b.ReportMetric(100*spent[0].Seconds()/spent[1].Seconds(), "%of-direct")
}

func writeSynced(b *testing.B, name string, data []byte) {
	file, err := os.Create(name)
	check(b, err)
	_, err = copyInPackets(file, bytes.NewReader(data), benchmarkBytes)
	check(b, errors.Join(err, file.Sync(), file.Close()))
}

func BenchmarkUnreplicatedWrite(b *testing.B) {
	folder, data, files := b.TempDir(), randomBytes(1, benchmarkBytes), 0
	fs, closeAll := openOnDisk(b, folder)
	defer closeAll()
	compare(b, func() { files++; writeSynced(b, filepath.Join(folder, fmt.Sprint(files)), data) }, func() {
		check(b, fs.Create(b.Context(), System, fmt.Sprint("/", files), bytes.NewReader(data), CreateOptions{}))
	})
}

// Both files are in the page cache, which is the hardest case for a reader that checks every byte.
func BenchmarkRead(b *testing.B) {
	folder, data, buffer := b.TempDir(), randomBytes(1, benchmarkBytes), make([]byte, 1<<20)
	fs, closeAll := openOnDisk(b, folder)
	defer closeAll()
	writeSynced(b, filepath.Join(folder, "f"), data)
	check(b, fs.Create(b.Context(), System, "/f", bytes.NewReader(data), CreateOptions{}))
	readAll := func(file interface {
		io.ReaderAt
		io.Closer
	}, err error,
	) {
		for offset := 0; offset < benchmarkBytes && err == nil; offset += len(buffer) {
			_, err = file.ReadAt(buffer, int64(offset))
		}
		check(b, errors.Join(err, file.Close()))
	}
	compare(b, func() { readAll(os.Open(filepath.Join(folder, "f"))) }, func() { readAll(fs.Open(b.Context(), System, "/f")) })
}

func BenchmarkStage305SmallFiles(b *testing.B) {
	fs, closeAll := openOnDisk(b, b.TempDir())
	defer closeAll()
	contents := make([][]byte, 305)
	for i := range contents {
		contents[i] = randomBytes(1, 30_000)
	}
	c := &testCluster{FS: fs.FS, t: b}
	for b.Loop() {
		stageFiles(c, c.stage(), contents...)
	}
}

// Each file has a block in the journal, but none on the disk. The restart loads a checkpoint and replays a log.
func BenchmarkRestartWithAMillionFiles(b *testing.B) {
	folder := b.TempDir()
	dir, err := datadir.Open(folder)
	check(b, err)
	j, err := journal.Open(b.Context(), journal.Config{Dir: dir})
	check(b, err)
	fs := New(Config{Journal: j})
	staging, err := fs.Stage(b.Context(), Layout{})
	check(b, err)
	for day := range 1000 {
		check(b, fs.Update(b.Context(), System, func(e *Editor) (err error) {
			for part := 0; part < 1000 && err == nil; part++ {
				extent := block.Extent{ID: block.ID{Epoch: uint64(staging.epoch), Random: uint64(day*1000+part) * 0x9e3779b97f4a7c15}, Size: 1 << 20}
				blocks := []block.Located{{Block: extent, Holders: []block.Holder{{Worker: "workeraaaaaaa"}, {Worker: "workerbbbbbbb"}, {Worker: "workerccccccc"}}}}
				_, err = e.Publish(fmt.Sprintf("/sales/day=%d/part-%05d.parquet", day, part), codec.Encode(receipt{staging.name, staging.epoch, staging.layout, blocks}))
			}
			return err
		}))
	}
	check(b, errors.Join(j.Close(), dir.Close()))
	for b.Loop() {
		fs, closeAll := openOnDisk(b, folder)
		_, err := NewTree(fs.Journal().View(), System).Stat("/sales/day=999/part-00999.parquet")
		b.StopTimer()
		check(b, err)
		closeAll()
		b.StartTimer()
	}
}
