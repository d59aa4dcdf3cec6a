package history

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"skep/internal/codec"
)

const (
	// The extensions carry the format's version.
	summariesExtension = ".jobs-1"
	detailsExtension   = ".details-1"

	segmentJobs = 500
	// maxDetailBytes bounds a shelf's details. Past it, the oldest jobs keep only their summaries.
	maxDetailBytes = 512 << 20
	headerBytes    = 8
)

// shelf is a folder of numbered segments, each a file of summaries and a file of details. Records are appended with a
// checksum and never synced, so a crash costs at most the last ones.
type shelf struct {
	folder string
	keep   int

	listed   bool
	segments []*segment
}

type segment struct {
	path   string
	number int

	loaded  bool
	entries []entry
	// size is where the last whole summary ends.
	size int64
}

// entry is a summary, with the place of its detail.
type entry struct {
	_              struct{} `cbor:",toarray"`
	Summary        Summary
	Offset, Length int64
}

func appendRecord(to, record []byte) []byte {
	to = binary.BigEndian.AppendUint32(to, uint32(len(record)))
	to = binary.BigEndian.AppendUint32(to, crc32.ChecksumIEEE(record))
	return append(to, record...)
}

// readRecord decodes the record at the start of data, and gives its size, or zero if it is damaged.
func readRecord[T any](data []byte) (value T, size int64) {
	if len(data) < headerBytes {
		return value, 0
	}
	size = headerBytes + int64(binary.BigEndian.Uint32(data))
	if size > int64(len(data)) || crc32.ChecksumIEEE(data[headerBytes:size]) != binary.BigEndian.Uint32(data[4:]) {
		return value, 0
	}
	value, err := codec.Decode[T](data[headerBytes:size])
	if err != nil {
		return value, 0
	}
	return value, size
}

func (s *shelf) newSegment(number int) *segment {
	return &segment{path: filepath.Join(s.folder, fmt.Sprintf("%012d", number)), number: number}
}

func (s *shelf) list() error {
	if s.listed {
		return nil
	}
	files, err := os.ReadDir(s.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, file := range files {
		if number, err := strconv.Atoi(strings.TrimSuffix(file.Name(), summariesExtension)); err == nil {
			s.segments = append(s.segments, s.newSegment(number))
		}
	}
	s.listed = true
	return nil
}

func (g *segment) load() error {
	if g.loaded {
		return nil
	}
	data, err := os.ReadFile(g.path + summariesExtension)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for {
		next, size := readRecord[entry](data[g.size:])
		if g.loaded = size == 0; g.loaded {
			return nil
		}
		g.entries, g.size = append(g.entries, next), g.size+size
	}
}

func (s *shelf) add(jobs []*Job) error {
	for len(jobs) > 0 {
		last, err := s.segmentWithRoom()
		if err != nil {
			return err
		}
		count := min(len(jobs), segmentJobs-len(last.entries))
		if err := last.add(jobs[:count]); err != nil {
			return err
		}
		jobs = jobs[count:]
	}
	return nil
}

func (s *shelf) segmentWithRoom() (*segment, error) {
	if err := errors.Join(s.list(), os.MkdirAll(s.folder, 0o700)); err != nil {
		return nil, err
	}
	number := 0
	if len(s.segments) > 0 {
		last := s.segments[len(s.segments)-1]
		if err := last.load(); err != nil || len(last.entries) < segmentJobs {
			return last, err
		}
		number = last.number + 1
	}
	s.trim()
	s.segments = append(s.segments, s.newSegment(number))
	return s.segmentWithRoom()
}

// trim drops what is past the bounds. A file that cannot be removed is met again at the next start.
func (s *shelf) trim() {
	for len(s.segments) > s.keep/segmentJobs {
		os.Remove(s.segments[0].path + detailsExtension)
		os.Remove(s.segments[0].path + summariesExtension)
		s.segments = slices.Delete(s.segments, 0, 1)
	}
	var bytes int64
	for _, g := range slices.Backward(s.segments) {
		if info, err := os.Stat(g.path + detailsExtension); err == nil {
			if bytes += info.Size(); bytes > maxDetailBytes {
				os.Remove(g.path + detailsExtension)
			}
		}
	}
}

func writeAt(name string, data []byte, offset int64) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, offset)
	return errors.Join(err, file.Truncate(offset+int64(len(data))), file.Close())
}

func (g *segment) add(jobs []*Job) error {
	var start int64
	if len(g.entries) > 0 {
		last := g.entries[len(g.entries)-1]
		start = last.Offset + last.Length
	}
	var summaries, details []byte
	entries := g.entries
	for _, job := range jobs {
		offset := len(details)
		details = appendRecord(details, codec.Encode(&job.Detail))
		entries = append(entries, entry{Summary: job.Summary, Offset: start + int64(offset), Length: int64(len(details) - offset)})
		summaries = appendRecord(summaries, codec.Encode(&entries[len(entries)-1]))
	}
	if err := errors.Join(writeAt(g.path+detailsExtension, details, start), writeAt(g.path+summariesExtension, summaries, g.size)); err != nil {
		return err
	}
	g.entries, g.size = entries, g.size+int64(len(summaries))
	return nil
}

// find appends the jobs that are picked, the latest first.
func (s *shelf) find(found []Job, picks func(*Summary) bool, depth Depth) (_ []Job, err error) {
	err = s.list()
	for i := len(s.segments) - 1; i >= 0 && err == nil; i-- {
		if err = s.segments[i].load(); err == nil {
			found = s.segments[i].find(found, picks, depth)
		}
	}
	return found, err
}

func (g *segment) find(found []Job, picks func(*Summary) bool, depth Depth) []Job {
	var details *os.File
	var buffer []byte
	for i := len(g.entries) - 1; i >= 0; i-- {
		e := &g.entries[i]
		if !picks(&e.Summary) {
			continue
		}
		if found = append(found, Job{Summary: e.Summary}); depth == Summaries {
			continue
		}
		if details == nil {
			var err error
			if details, err = os.Open(g.path + detailsExtension); err != nil {
				depth = Summaries // They have been trimmed.
				continue
			}
			defer details.Close()
		}
		buffer = slices.Grow(buffer[:0], int(e.Length))[:e.Length]
		n, _ := details.ReadAt(buffer, e.Offset) // A short record fails its check.
		detail, _ := readRecord[Detail](buffer[:n])
		for a := 0; a < len(detail.Attempts) && depth < Logs; a++ {
			detail.Attempts[a].Log = ""
		}
		found[len(found)-1].Detail = detail
	}
	return found
}
