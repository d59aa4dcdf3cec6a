package streaming

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"

	"skep/exec/files"
	"skep/exec/format/sequence"
	"skep/exec/format/text"
	"skep/sql/sqlerr"
)

// sink borrows a record. A nil value is none at all, and an empty one is still set apart from its key.
type sink func(key, value []byte) error

var emptyValue = []byte{}

// split is the records of a file that begin from Start to End, or all of them if it is Whole.
type split struct {
	File       files.Ref
	Start, End int64
	Whole      bool
}

// watchedOffset reports how far into a file its reader is, whatever the compression.
type watchedOffset struct {
	io.ReaderAt
	ctx    context.Context
	report func(offset int64)
}

func (w watchedOffset) ReadAt(buffer []byte, offset int64) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.report(offset)
	return w.ReaderAt.ReadAt(buffer, offset)
}

// read passes a split's records to emit, and returns its error as it is.
func (s split) read(ctx context.Context, store files.Store, job *settings, progress func(float64), emit sink) error {
	if s.File.Size == 0 {
		return nil
	}
	file, err := store.Open(ctx, s.File)
	if err != nil {
		return err
	}
	defer file.Close()
	watched := watchedOffset{file, ctx, func(offset int64) { progress(min(1, float64(max(0, offset-s.Start))/float64(s.End-s.Start))) }}
	if job.InputFormat == sequenceInput || job.InputFormat == sequenceAsText {
		return readPairs(watched, s.File, emit)
	}
	var digits []byte
	return s.readLines(watched, func(offset int64, line []byte) error {
		if job.InputFormat == keyValueInput {
			key, value, found := bytes.Cut(line, []byte(job.InputSeparator))
			if !found {
				value = emptyValue
			}
			return emit(key, value)
		}
		if job.Mapper.Command == nil || !job.Mapper.OnlyValues || job.Mapper.OnlyKeys {
			digits = strconv.AppendInt(digits[:0], offset, 10)
		}
		return emit(digits, line)
	})
}

func (s split) readLines(file io.ReaderAt, visit func(offset int64, line []byte) error) error {
	lines := text.NewReader(file, s.File, &files.TextFormat{})
	defer lines.Close()
	err := lines.SeekRecord(s.Start)
	// As in Hadoop, a byte order mark counts as part of the first line.
	for first := s.Start == 0; err == nil && (s.Whole || lines.Offset() < s.End); first = false {
		offset := lines.Offset()
		if first {
			offset = 0
		}
		var line []byte
		if line, err = lines.Next(); err == nil {
			if err := visit(offset, line); err != nil {
				return err
			}
		}
	}
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	return lines.Explain(err)
}

func isSequenceFile(file io.ReaderAt) bool {
	var magic [len(sequence.Magic)]byte
	n, _ := file.ReadAt(magic[:], 0) // Whoever reads it next meets the same failure.
	return string(magic[:n]) == sequence.Magic
}

func readPairs(file io.ReaderAt, ref files.Ref, emit sink) error {
	watched := &files.Watched{ReaderAt: file}
	var pairs *sequence.Pairs
	err := errors.New("it is not a SequenceFile")
	if isSequenceFile(watched) {
		pairs, err = sequence.NewPairs(io.NewSectionReader(watched, 0, ref.Size))
	}
	for err == nil {
		var key, value []byte
		if key, value, err = pairs.Next(); err == nil {
			if value == nil {
				value = emptyValue
			}
			if err := emit(key, value); err != nil {
				return err
			}
		}
	}
	if watched.Failure != nil || errors.Is(err, io.EOF) {
		return watched.Failure
	}
	return sqlerr.New(sqlerr.BadFileFormat, "cannot read %s: %v", ref.Path, err)
}
