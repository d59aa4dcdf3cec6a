package plan

import (
	"skep/exec/files"
	"skep/sql/types"
)

// Scan reads the files of a task's split.
type Scan struct {
	// Stored lists the columns that the files hold, as far as the last one that is read.
	Stored  []files.Column
	Formats []files.Format
	// Columns are what the filters refer to. The first Emitted of them are the scan's output.
	Columns    []ScanColumn
	Emitted    int
	Filters    []*Expr
	KeyFilters []KeyFilter
}

// ScanColumnKind is where a scanned column's values come from.
type ScanColumnKind uint8

// The kinds of scanned column.
const (
	StoredColumn ScanColumnKind = iota
	PartitionColumn
	FileName
	// FileNumber is the file's place among those that the statement scans.
	FileNumber
	// RowNumber tells the rows of one file apart.
	RowNumber
)

// ScanColumn is a column of a scan. Index is its place among the stored or the partition columns.
type ScanColumn struct {
	Kind  ScanColumnKind `cbor:"1,keyasint,omitempty"`
	Index int            `cbor:"2,keyasint,omitempty"`
	Type  types.Type     `cbor:"3,keyasint"`
}

// KeyFilter lets a scan drop rows whose Column matches no value of a join table's key.
type KeyFilter struct {
	Table, Key int
	Column     Column
}

// Split is one map task's share of a scan.
type Split struct {
	Pieces []Piece  `cbor:"1,keyasint"`
	Hosts  []string `cbor:"-"`
}

// Piece is the lines or row groups that fall in the bytes [Start, End) of a file.
type Piece struct {
	File      files.Ref        `cbor:"1,keyasint"`
	Start     int64            `cbor:"2,keyasint,omitempty"`
	End       int64            `cbor:"3,keyasint"`
	Number    int              `cbor:"4,keyasint,omitempty"`
	Format    int              `cbor:"5,keyasint,omitempty"`
	Partition []types.Value    `cbor:"6,keyasint,omitempty"`
	Names     map[int32]string `cbor:"7,keyasint"`
}
