// Package catalog is the planner's narrow view of a snapshot: names, columns, files and statistics.
package catalog

import (
	"context"

	"skep/exec/files"
	"skep/exec/format/parquet"
	"skep/sql/dialect"
	"skep/sql/types"
)

// Catalog answers for one statement, within its transaction and for its principal.
type Catalog interface {
	// Table resolves a name of one to three parts to a table or view that may be read. If searchPath is nil, the
	// connection's is used.
	Table(ctx context.Context, name, searchPath []string) (*Table, error)
	// Macro finds a macro, or returns nil. Built-in ones may differ by their number of arguments.
	Macro(name string, arguments int) *Macro
	// ListFiles gives the files at a path, in a folder or under a glob, for read_parquet and its kin.
	ListFiles(ctx context.Context, path string) ([]File, error)
	// Open reads a file, so that its columns can be found.
	Open(ctx context.Context, file files.Ref) (files.Reader, error)
	// Summarize reads the footer of a Parquet file.
	Summarize(ctx context.Context, file files.Ref) (*parquet.Summary, error)
}

// Table is a table or a view. The planner does not change it.
type Table struct {
	Schema, Name string
	// Columns lists the stored columns, then the partition columns.
	Columns          []Column
	PartitionColumns int
	Format           files.Format
	// Buckets names the columns of CLUSTERED BY.
	Buckets []string
	// Checks are the texts of the enforced CHECK constraints, in Dialect.
	Checks  []string
	Dialect *dialect.Features

	// Exactly one of View, Rows and Contents is set.
	View *View
	// Rows lists a system table. It may leave out the rows that differ from equal. The planner does not change them.
	Rows     func(ctx context.Context, equal Equal) ([][]types.Value, error)
	Contents func(ctx context.Context) (*Contents, error)

	// AsOf gives an earlier version. It is nil if the table keeps none.
	AsOf func(Moment) (*Table, error)
}

// Moment is a time, or the number of a version.
type Moment struct {
	ByTime bool
	Value  types.Value
}

// Type is that of the Value.
func (m Moment) Type() types.Type {
	if m.ByTime {
		return types.TimestampTZ
	}
	return types.BigInt
}

// Equal gives some columns, by name, the one value that a query wants of them.
type Equal map[string]types.Value

// Column is a table's column.
type Column struct {
	files.Column
	NotNull bool
	// Hidden keeps a column of a view or a system table out of *.
	Hidden bool
	// Default is the text of an expression in the table's Dialect, or "".
	Default string
	// Denied is the error for a statement that reads the column, if the user may read only others.
	Denied error
}

// View is a stored query. It is read in the table's Dialect.
type View struct {
	SQL        string
	SearchPath []string
	// Outputs names the query's columns when the view was made. It is nil if they cannot change.
	Outputs []string
	// Catalog, if set, resolves the query's names: with the rights of the view's owner.
	Catalog Catalog
	// Guarded is set if the reader might not be allowed the rows that the view leaves out.
	Guarded bool
}

// Macro is a named expression.
type Macro struct {
	// A parameter of the Null type takes its argument as it is.
	Parameters []types.Field
	SQL        string
	Dialect    *dialect.Features
}

// Contents is what a table holds in the snapshot.
type Contents struct {
	// Partitions has one entry, without values, if the table is not partitioned.
	Partitions []Partition
	// Stats covers the whole table and has an entry for each stored column, or is nil.
	Stats []types.ColumnStats
}

// Partition is the files that share their partition columns' values.
type Partition struct {
	Values []types.Value
	Files  []File
	// Format is set if it differs from the table's.
	Format *files.Format
}

// File is one data file.
type File struct {
	files.Ref
	// Rows is negative when unknown.
	Rows int64
	// Stats has an entry for each stored column, or is nil.
	Stats []types.ColumnStats
	// Names gives, by column id, the names that a loaded file knows renamed columns by; "" hides a column.
	Names map[int32]string
	// Hosts are the workers that hold the file's bytes.
	Hosts []string
}
