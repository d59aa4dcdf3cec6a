package parquet

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"skep/exec/files"
	"skep/exec/format/parquet/codec"
	"skep/exec/vector"
	"skep/sql/sketch"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// A row group ends when it reaches either size.
const (
	RowGroupRows  = 60 * vector.BatchSize
	rowGroupBytes = 96 << 20
)

// Writer writes one file. After an error it returns that error from every call.
type Writer struct {
	out         io.Writer
	offset      int64
	compression format.CompressionCodec
	err         error

	columns []*shredder
	leaves  []*leafWriter
	rows    int
	footer  format.FileMetaData
	stats   []types.ColumnStats
}

// NewWriter starts a file. Nothing is written before the first row group ends.
func NewWriter(out io.Writer, columns []files.Column, f files.Format) *Writer {
	var schema schemaWriter
	w := &Writer{out: out, columns: schema.columns(columns), stats: make([]types.ColumnStats, len(columns))}
	w.leaves, w.err = schema.leaves, schema.err
	w.footer = format.FileMetaData{Version: 1, Schema: schema.elements, RowGroups: []format.RowGroup{}, CreatedBy: "Skep version 1.0.0"}
	for range w.leaves {
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	for c, column := range w.columns {
		if column.leaf != nil {
			w.stats[c] = sketch.NoRows()
		}
	}
	var known bool
	if w.compression, known = codec.Named(f.Compression); !known {
		w.err = sqlerr.Unsupported("Parquet compression " + f.Compression)
	}
	return w
}

// Write adds rows. It keeps nothing of the batch.
func (w *Writer) Write(batch *vector.Batch) error {
	for c := 0; c < len(w.columns) && w.err == nil; c++ {
		v := batch.Columns[c]
		if w.err = w.columns[c].write(v); w.columns[c].leaf == nil {
			for _, null := range v.Nulls {
				w.stats[c].Nulls += int64(vector.Bit(null))
			}
		}
	}
	if w.rows += batch.Len; w.rows >= RowGroupRows || w.Buffered() >= rowGroupBytes {
		return w.Flush()
	}
	return w.err
}

// Buffered is the memory that the rows of the unfinished row group take, in bytes.
func (w *Writer) Buffered() (size int64) {
	for _, leaf := range w.leaves {
		size += leaf.size()
	}
	return size
}

func (w *Writer) emit(data []byte) {
	if w.offset == 0 && w.err == nil {
		_, w.err = io.WriteString(w.out, magic)
		w.offset = int64(len(magic))
	}
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.offset += int64(len(data))
	}
}

// Flush ends the row group, if it has rows.
func (w *Writer) Flush() error {
	if w.rows == 0 || w.err != nil {
		return w.err
	}
	encoder := chunkEncoders.Get().(*chunkEncoder)
	defer chunkEncoders.Put(encoder)
	group := format.RowGroup{NumRows: int64(w.rows), Ordinal: int16(len(w.footer.RowGroups))}
	described := map[*leafWriter]types.ColumnStats{}
	for _, leaf := range w.leaves {
		var meta format.ColumnMetaData
		if meta, described[leaf], w.err = encoder.encode(leaf, w.compression); w.err != nil {
			return w.err
		}
		if w.emit(encoder.out.Bytes()); w.err != nil {
			return w.err
		}
		start := w.offset - meta.TotalCompressedSize
		if meta.DataPageOffset > 0 {
			meta.DictionaryPageOffset = start
		}
		meta.DataPageOffset += start
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: meta})
		group.TotalByteSize += meta.TotalUncompressedSize
		group.TotalCompressedSize += meta.TotalCompressedSize
		leaf.reset()
	}
	for c, column := range w.columns {
		if column.leaf != nil {
			w.stats[c] = sketch.MergeStats(w.stats[c], described[column.leaf])
		}
	}
	group.FileOffset = w.offset - group.TotalCompressedSize
	w.footer.RowGroups, w.footer.NumRows, w.rows = append(w.footer.RowGroups, group), w.footer.NumRows+group.NumRows, 0
	return nil
}

// Close ends the file, without closing what it is written to, and describes each column.
func (w *Writer) Close() ([]types.ColumnStats, error) {
	if err := w.Flush(); err != nil {
		return nil, err
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err != nil {
		return nil, err
	}
	w.emit(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	return w.stats, w.err
}
