// Package parquet reads and writes Parquet files, page by page, straight to and from vectors.
package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/format/parquet/metadata"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 4 + len(magic)
)

// Limits on what is read. A column chunk is decoded whole.
const (
	maxFooterBytes = 256 << 20
	maxChunkBytes  = 2<<30 - 1
	maxChunkValues = 64 << 20
)

// File is a file's footer. It is safe for concurrent use.
type File struct {
	path    string
	size    int64
	groups  []metadata.RowGroup
	columns []*node
	// footprint is about how much memory the File takes.
	footprint int64
}

// readFailure is an error of the storage, which says nothing of the file's soundness.
type readFailure struct{ error }

func readAt(r io.ReaderAt, buffer []byte, offset int64) error {
	n, err := r.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errors.New("it is shorter than it was")
	}
	return readFailure{err}
}

// explain names the file in an error. Whatever has no class of its own means that the file is damaged.
func explain(path string, err error) error {
	if failure, ok := errors.AsType[readFailure](err); ok {
		if errors.Is(failure.error, context.Canceled) {
			return failure.error
		}
		return fmt.Errorf("reading %s: %w", path, failure.error)
	}
	if classed, ok := errors.AsType[*sqlerr.Error](err); ok {
		named := *classed
		named.Message = fmt.Sprintf("file %s: %v", path, err)
		return &named
	}
	return sqlerr.New(sqlerr.DataCorrupted, "file %s is damaged or is not Parquet: %v", path, err)
}

// Open reads a file's footer.
func Open(ref files.Ref, r io.ReaderAt) (*File, error) {
	f := &File{path: ref.Path, size: ref.Size}
	if err := f.readFooter(r); err != nil {
		return nil, explain(ref.Path, err)
	}
	return f, nil
}

func (f *File) readFooter(r io.ReaderAt) error {
	if f.size < int64(len(magic)+trailerBytes) {
		return errors.New("it is too short")
	}
	trailer := make([]byte, trailerBytes)
	if err := readAt(r, trailer, f.size-int64(trailerBytes)); err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case string(trailer[4:]) == encryptedMagic:
		return sqlerr.Unsupported("Parquet encryption")
	case string(trailer[4:]) != magic:
		return errors.New("it does not end with " + magic)
	case length > min(f.size-int64(len(magic)+trailerBytes), maxFooterBytes):
		return errors.New("its footer's length is wrong")
	}
	data := make([]byte, length)
	if err := readAt(r, data, f.size-int64(trailerBytes)-length); err != nil {
		return err
	}
	footer, err := metadata.ReadFooter(data)
	if err != nil {
		return err
	}
	var leaves int
	if f.columns, leaves, err = readSchema(footer.Schema); err != nil {
		return err
	}
	f.groups, f.footprint = footer.RowGroups, 4*length+1024
	var rows int64
	for _, group := range f.groups {
		if len(group.Chunks) != leaves || group.Rows < 0 || group.Rows > footer.Rows-rows {
			return errors.New("a row group disagrees with the rest of the footer")
		}
		rows += group.Rows
	}
	if rows != footer.Rows {
		return errors.New("its row groups do not add up to its count of rows")
	}
	return nil
}

// Columns lists the columns with the types that the file gives them.
func (f *File) Columns() ([]types.Field, error) {
	fields := make([]types.Field, len(f.columns))
	for i, column := range f.columns {
		if column.unsupported != nil {
			return nil, explain(f.path, column.unsupported)
		}
		fields[i] = types.Field{Name: column.name, Type: column.typ}
	}
	return fields, nil
}

// RowGroups counts the row groups.
func (f *File) RowGroups() int { return len(f.groups) }

// Rows counts a row group's rows.
func (f *File) Rows(group int) int { return int(f.groups[group].Rows) }

// Find matches a column by id if both sides have one, and otherwise by name, an exact match first.
func (f *File) Find(c files.Column) (index int, ok bool) {
	for i, column := range f.columns {
		if c.ID != 0 && column.id != 0 {
			if c.ID == column.id {
				return i, true
			}
		} else if column.name == c.Name {
			return i, true
		} else if !ok && strings.EqualFold(column.name, c.Name) {
			index, ok = i, true
		}
	}
	return index, ok
}

// Stats describes a column of a row group as Decode would give it. What cannot be trusted is left unknown.
func (f *File) Stats(group, index int, want types.Type) types.ColumnStats {
	leaf := f.columns[index]
	if leaf.element == nil || leaf.unsupported != nil {
		return types.ColumnStats{Nulls: -1}
	}
	chunk := &f.groups[group].Chunks[leaf.index]
	stats := types.ColumnStats{Nulls: chunk.Nulls, Distinct: max(chunk.Distinct, 0)}
	if leaf.definition == 0 {
		stats.Nulls = 0
	}
	least, most := chunk.Min, chunk.Max
	if physical := leaf.element.Type; least == nil && physical <= format.Int64 && !leaf.element.Unsigned {
		least, most = chunk.SignedMin, chunk.SignedMax
	}
	if !convert.SameRepresentation(leaf.storedType(want), want) && !want.IsText() {
		stats.Nulls = -1
	}
	if least == nil || most == nil || !keepsOrder(leaf, chunk, want) {
		return stats
	}
	var bounds stored
	if !bounds.appendBound(leaf.element, least) || !bounds.appendBound(leaf.element, most) {
		return stats
	}
	values, err := bounds.as(leaf, want)
	if err == nil && values.Nulls == nil && values.Value(0).Compare(values.Value(1)) <= 0 {
		stats.HasRange, stats.Min, stats.Max = true, values.Value(0), values.Value(1)
	}
	return stats
}

// keepsOrder reports whether a chunk's bounds still bound its values once all are read as the wanted type.
func keepsOrder(leaf *node, chunk *metadata.Chunk, want types.Type) bool {
	switch from := leaf.typ; {
	case leaf.element.Type == format.Int96 || want.Kind == types.KindChar || want.Kind == types.KindInterval:
		return false
	case from.IsFloating():
		// Writers leave NaN out of the bounds, and SQL puts it above them.
		return chunk.NaNs == 0 && want.IsFloating()
	case from.Layout() == types.LayoutBytes:
		return want.Layout() == types.LayoutBytes
	default:
		return from.Kind == want.Kind || from.IsNumeric() && want.IsNumeric() || from.IsDatetime() && want.IsDatetime()
	}
}
