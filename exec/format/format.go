// Package format reads the files that say what they are and that Skep does not write: ORC, Avro and SequenceFile.
// Its sub-packages hold every format.
package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"skep/exec/files"
	"skep/exec/format/avro"
	"skep/exec/format/orc"
	"skep/exec/format/sequence"
	"skep/exec/format/text"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// The formats that a file's first bytes tell.
const (
	Parquet  = "parquet"
	ORC      = "orc"
	Avro     = "avro"
	Sequence = "sequencefile"
	RCFile   = "rcfile"
)

// Identify gives a format by a file's first bytes, or "" for text.
func Identify(head []byte) string {
	for magic, name := range map[string]string{"PAR1": Parquet, avro.Magic: Avro, sequence.Magic: Sequence, "RCF\x01": RCFile} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return name
		}
	}
	// Text may begin with these letters too, but has no such bytes soon after.
	isBinary := func(c byte) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' && (c == 0 || c > 3) }
	if bytes.HasPrefix(head, []byte(orc.Magic)) && slices.ContainsFunc(head[:min(len(head), HeadBytes)], isBinary) {
		return ORC
	}
	return ""
}

// HeadBytes is how much Identify looks at.
const HeadBytes = 64

// IdentifyFile is Identify for an open file.
func IdentifyFile(r io.ReaderAt, ref files.Ref) (string, error) {
	head := make([]byte, min(ref.Size, HeadBytes))
	if n, err := r.ReadAt(head, 0); n < len(head) {
		return "", fmt.Errorf("reading %s: %w", ref.Path, err)
	}
	return Identify(head), nil
}

// table is a file that has columns of its own.
type table interface {
	Columns() []types.Field
	Read(start, end int64, columns []int, emit func(*vector.Batch) error) error
}

func open(r io.ReaderAt, ref files.Ref, kind string) (table, error) {
	switch kind {
	case ORC:
		return orc.Open(r, ref.Size)
	case Avro:
		return avro.Open(r, ref.Size)
	case RCFile, Sequence:
		return nil, sqlerr.Unsupported("reading this " + kind).WithHint("A SequenceFile of text can be read by a table that is STORED AS SEQUENCEFILE.")
	}
	return nil, sqlerr.New(sqlerr.BadFileFormat, "it is neither ORC nor Avro")
}

// explain names the file in an error. Whatever has no class of its own means that the file is damaged.
func explain(file *files.Watched, ref files.Ref, err error) error {
	classed, isClassed := errors.AsType[*sqlerr.Error](err)
	switch {
	case err == nil:
		return nil
	case file.Failure != nil:
		return fmt.Errorf("reading %s: %w", ref.Path, file.Failure)
	case isClassed:
		named := *classed
		named.Message = fmt.Sprintf("file %s: %v", ref.Path, err)
		return &named
	}
	return sqlerr.New(sqlerr.DataCorrupted, "file %s is damaged: %v", ref.Path, err)
}

// Columns lists the columns of an ORC or Avro file, in small letters.
func Columns(r io.ReaderAt, ref files.Ref) (columns []files.Column, err error) {
	kind, err := IdentifyFile(r, ref)
	if err != nil {
		return nil, err
	}
	file := &files.Watched{ReaderAt: r}
	t, err := open(file, ref, kind)
	if err != nil {
		return nil, explain(file, ref, err)
	}
	for _, field := range t.Columns() {
		columns = append(columns, files.Column{Name: strings.ToLower(field.Name), Type: field.Type})
	}
	return columns, nil
}

// Request is a scan of the parts of a file that begin from Start to End.
type Request struct {
	Ref        files.Ref
	Start, End int64
	Format     files.Format
	// Columns are the table's, and Wanted picks some. A column that the file lacks is NULL.
	Columns []files.Column
	Wanted  []int
}

// Scan reads a file of a kind that IdentifyFile has found. A batch lasts until emit returns, and may have dictionaries.
func Scan(ctx context.Context, r io.ReaderAt, kind string, request Request, emit func(*vector.Batch) error) (notices []string, err error) {
	file := &files.Watched{ReaderAt: r}
	var stopped error
	guarded := func(batch *vector.Batch) error {
		stopped = cmp.Or(ctx.Err(), emit(batch))
		return stopped
	}
	if kind == Sequence && request.Format.Sequence != nil {
		notices, err = scanSequence(file, request, guarded)
	} else {
		notices, err = scanTable(file, kind, request, guarded)
	}
	return notices, cmp.Or(stopped, explain(file, request.Ref, err))
}

// Stripes lists the parts of an ORC file that a request covers.
func Stripes(r io.ReaderAt, request Request) ([]orc.Stripe, error) {
	file := &files.Watched{ReaderAt: r}
	opened, err := orc.Open(file, request.Ref.Size)
	if err != nil {
		return nil, explain(file, request.Ref, err)
	}
	return opened.Stripes(request.Start, request.End), nil
}

func scanSequence(r io.ReaderAt, request Request, emit func(*vector.Batch) error) ([]string, error) {
	if request.Start > 0 {
		return nil, nil
	}
	values, err := sequence.NewReader(io.NewSectionReader(r, 0, request.Ref.Size))
	if err != nil {
		return nil, err
	}
	return text.ScanValues(values.Next, request.Ref.Path, *request.Format.Sequence, request.Columns, request.Wanted, emit)
}

func scanTable(r io.ReaderAt, kind string, request Request, emit func(*vector.Batch) error) (notices []string, err error) {
	t, err := open(r, request.Ref, kind)
	if err != nil {
		return nil, err
	}
	// Hive before version 2 gave ORC files no names.
	fields := t.Columns()
	byPosition := !slices.ContainsFunc(fields, func(field types.Field) bool { return !strings.HasPrefix(field.Name, "_col") })
	var read []int
	adapters, refused := make([]adapter, len(request.Wanted)), make([]int, len(request.Wanted))
	sources := make([]int, len(request.Wanted))
	for i, c := range request.Wanted {
		column := request.Columns[c]
		place := fieldNamed(fields, column.Name)
		if byPosition && c < len(fields) {
			place = c
		}
		if sources[i] = -1; place >= 0 {
			if adapters[i], err = newAdapter(fields[place].Type, column.Type, &refused[i]); err != nil {
				return nil, fmt.Errorf("column %q: %w", column.Name, err)
			}
			sources[i], read = len(read), append(read, place)
		}
	}
	out := &vector.Batch{Columns: make([]*vector.Vector, len(adapters))}
	err = t.Read(request.Start, request.End, read, func(in *vector.Batch) error {
		for i, adapt := range adapters {
			if adapt == nil {
				out.Columns[i] = nulls(request.Columns[request.Wanted[i]].Type, in.Len)
			} else {
				out.Columns[i] = adapt(in.Columns[sources[i]])
			}
		}
		out.Len = in.Len
		return emit(out)
	})
	for i, count := range refused {
		if column := request.Columns[request.Wanted[i]]; count > 0 {
			notices = append(notices, fmt.Sprintf("column %s has %d value(s) that type %s cannot hold, read as NULL, in %s",
				column.Name, count, column.Type, request.Ref.Path))
		}
	}
	return notices, err
}
