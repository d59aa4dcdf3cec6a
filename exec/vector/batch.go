package vector

import (
	"unsafe"

	"skep/sql/types"
)

// Batch is some rows of several columns. It may have rows and no columns.
type Batch struct {
	Len     int
	Columns []*Vector
}

// NewBatch makes an empty batch.
func NewBatch(columnTypes []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.Columns[i] = New(t)
	}
	return b
}

// Types lists the columns' types.
func (b *Batch) Types() []types.Type {
	columnTypes := make([]types.Type, len(b.Columns))
	for i, column := range b.Columns {
		columnTypes[i] = column.Type
	}
	return columnTypes
}

// Reset calls Reset on every column.
func (b *Batch) Reset(n int) {
	b.Len = n
	for _, column := range b.Columns {
		column.Reset(n)
	}
}

// Gather calls Gather on every column.
func (b *Batch) Gather(source *Batch, rows []int32) {
	b.Len = len(rows)
	for i, column := range b.Columns {
		column.Gather(source.Columns[i], rows)
	}
}

// Slice calls Slice on every column.
func (b *Batch) Slice(source *Batch, from, to int) {
	b.Len = to - from
	for i, column := range b.Columns {
		column.Slice(source.Columns[i], from, to)
	}
}

// Append calls Append on every column.
func (b *Batch) Append(source *Batch) {
	b.Len += source.Len
	for i, column := range b.Columns {
		column.Append(source.Columns[i])
	}
}

// AppendRows calls AppendRows on every column.
func (b *Batch) AppendRows(source *Batch, rows []int32) {
	b.Len += len(rows)
	for i, column := range b.Columns {
		column.AppendRows(source.Columns[i], rows)
	}
}

// Size is the memory that the rows take, in bytes.
func (b *Batch) Size() int64 {
	var size int64
	for _, column := range b.Columns {
		size += column.Size()
	}
	return size
}

var identity = func() (rows [BatchSize]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// AllRows lists the rows 0 to n-1. The result must not be changed.
func AllRows(n int) []int32 {
	if n <= BatchSize {
		return identity[:n:n]
	}
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// Bit is 1 for true. It compiles to no branch.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// BoolBytes views flags as the bytes 0 and 1.
func BoolBytes(flags []bool) []uint8 {
	return unsafe.Slice((*uint8)(unsafe.Pointer(unsafe.SliceData(flags))), len(flags))
}
