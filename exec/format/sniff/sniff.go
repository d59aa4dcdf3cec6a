// Package sniff examines CSV and JSON files, and finds their layout, their columns and how their values are spelled.
// Where a file can be read in two ways, it fails and names the option that settles the matter.
package sniff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"skep/exec/files"
	"skep/exec/format/cell"
	"skep/exec/format/text"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// How much is sampled: of all files together, of each at least, and of the windows that are spread over a large one.
const (
	sampleBytes      = 2 << 20
	leastSampleBytes = 32 << 10
	windows          = 8
	maxColumns       = 10000
)

// Options are what the user has said. Pointers are nil where the user has not.
type Options struct {
	JSON                           bool
	Separator, Quote, Escape       byte
	Encoding, Null                 string
	Header, DecimalComma, DayFirst *bool
	// Skip counts the lines above the header, SkipAfterHeader those between it and the data, and Footer those below.
	Skip, SkipAfterHeader, Footer *int
	// SerialDates is the year from which a spreadsheet counts days, or zero if numbers are never dates.
	SerialDates                    *int
	Trim, Serial, SampleAll, Round bool
	Rejects                        files.Rejects
	// Types overrides the guesses for some columns.
	Types []types.Field
	// Like lists the columns of the table that the rows are meant for, if there is one.
	Like []types.Field
}

// Result is the columns, and each file's format.
type Result struct {
	Columns []files.Column
	Formats []files.TextFormat
}

// Opener opens a file.
type Opener func(ref files.Ref) (files.Reader, error)

// column gathers what all files say of a column.
type column struct {
	name  string
	shape shape
	field files.CheckedField
}

type sniffer struct {
	Options
	columns []*column
	byName  map[string]*column
	// declarations are Types and then Like, by name.
	declarations map[string]types.Field
	// budget is how many bytes of each file are read.
	budget int64
	// semicolons says that a file is parted so, as they are where the comma is the decimal mark.
	semicolons bool
}

// file is one file under examination.
type file struct {
	io.ReaderAt
	ref    files.Ref
	format files.TextFormat
	// names are those of a CSV file's fields; "" marks one that belongs to no column.
	names []string
}

// Files examines files that make one table.
func Files(refs []files.Ref, open Opener, options Options) (Result, error) {
	s := &sniffer{Options: options, byName: map[string]*column{}, budget: max(sampleBytes/int64(max(len(refs), 1)), leastSampleBytes)}
	s.declarations = fieldsByName(slices.Concat(options.Types, options.Like))
	if options.SampleAll {
		s.budget = 1 << 62
	}
	examined := make([]*file, len(refs))
	for i, ref := range refs {
		reader, err := open(ref)
		if err != nil {
			return Result{}, err
		}
		examined[i] = &file{ReaderAt: reader, ref: ref}
		err = s.examine(examined[i])
		if reader.Close(); err != nil {
			return Result{}, err
		}
	}
	return s.conclude(examined)
}

func (s *sniffer) examine(f *file) error {
	f.format = files.TextFormat{
		JSON: s.JSON, Encoding: s.Encoding, Null: cmp.Or(s.Null, `\N`),
		Checked: &files.Checked{Trim: s.Trim, Serial: s.Serial, Rejects: s.Rejects},
	}
	if err := f.examineHead(); err != nil {
		return err
	}
	if s.JSON {
		return s.examineJSON(f)
	}
	return s.examineCSV(f)
}

func (f *file) fault(code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(code, "file %s %s", f.ref.Path, fmt.Sprintf(format, args...))
}

// otherFiles are the first bytes of files that are not text.
var otherFiles = map[string]string{
	"PAR1": "Parquet; use read_parquet", "Obj\x01": "Avro; use read_avro", "PK\x03\x04": "a zip archive or a workbook; save it as CSV",
	"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
}

// examineHead finds the compression, the encoding and the line ending.
func (f *file) examineHead() error {
	head := make([]byte, min(f.ref.Size, 64<<10))
	if n, err := f.ReadAt(head, 0); n < len(head) {
		return fmt.Errorf("reading %s: %w", f.ref.Path, err)
	}
	checked := f.format.Checked
	if checked.Codec = text.CodecOf(head); checked.Codec != "" {
		stream, err := text.Decompress(checked.Codec, io.NewSectionReader(f, 0, f.ref.Size))
		if err == nil {
			defer stream.Close()
			head, err = io.ReadAll(io.LimitReader(stream, 64<<10))
		}
		if err != nil {
			return f.fault(sqlerr.DataCorrupted, "cannot be decompressed: %v", err)
		}
	}
	if kind := otherFiles[string(head[:min(len(head), 4)])]; kind != "" {
		return f.fault(sqlerr.BadFileFormat, "is not text but %s", kind)
	}
	switch {
	case f.format.Encoding != "":
	case bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")):
		f.format.Encoding = "UTF-16"
	case bytes.Count(head, []byte{0}) > len(head)/4:
		return f.fault(sqlerr.CharacterNotInRepertoire, "is not UTF-8 text").WithHint("Give its encoding, such as encoding => 'UTF-16LE'.")
	}
	if strings.EqualFold(strings.Replace(f.format.Encoding, "-", "", 1), "utf8") {
		f.format.Encoding = ""
	}
	checked.CarriageReturns = bytes.Count(head, []byte{'\r'}) > 4*bytes.Count(head, []byte{'\n'})
	return nil
}

// read calls visit, until it returns false, for the records that begin within so many bytes from start. It reports
// whether it came to the file's end.
func (f *file) read(format *files.TextFormat, start, size int64, visit func(record []byte, line int64) (bool, error)) (ended bool, err error) {
	reader := text.NewReader(f, f.ref, format)
	defer reader.Close()
	err = reader.SeekRecord(start)
	for limit, more := reader.Offset()+size, true; err == nil && more && reader.Offset() < limit; {
		var record []byte
		if record, err = reader.Next(); err == nil && !utf8.Valid(record) && format.Checked.Rejects == files.RejectsFail {
			err = text.ErrNotUTF8
		} else if err == nil {
			more, err = visit(record, reader.Line())
		}
	}
	if err == nil || errors.Is(err, io.EOF) {
		return err != nil, nil
	}
	return false, reader.Explain(err)
}

// sample reads the start of a file and, if the file can be split, some windows of the rest. A window may begin inside
// quotes, so what goes wrong in one is left for the scan to find.
func (s *sniffer) sample(f *file, visit func(record []byte, line int64) (bool, error)) (whole bool, err error) {
	size := s.budget
	if f.ref.Size > s.budget {
		size /= 2
	}
	if whole, err = f.read(&f.format, 0, size+1, visit); whole || err != nil {
		return whole, err
	}
	for n := int64(1); n <= windows && text.Splittable(f.ref, f.format) && f.ref.Size > s.budget; n++ {
		_, _ = f.read(&f.format, (f.ref.Size-size/windows)/windows*n, size/windows, visit)
	}
	return false, nil
}

func (s *sniffer) column(name string) *column {
	c := s.byName[name]
	if c == nil {
		c = &column{name: name}
		if declared, ok := s.declared(name); ok {
			c.shape.declare(declared.Type)
		}
		s.byName[name], s.columns = c, append(s.columns, c)
	}
	return c
}

// fieldsByName keeps the first of two fields with one name.
func fieldsByName(fields []types.Field) map[string]types.Field {
	byName := make(map[string]types.Field, len(fields))
	for _, field := range slices.Backward(fields) {
		byName[cell.Name(field.Name)] = field
	}
	return byName
}

func (s *sniffer) declared(name string) (types.Field, bool) {
	field, found := s.declarations[name]
	return field, found
}
