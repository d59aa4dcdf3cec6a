package metastore

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"skep/dfs"
	"skep/internal/auth"
	"skep/internal/codec"
	"skep/internal/journal"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// The metastore's keys in the journal. A zero byte ends each name, since no name holds one.
const (
	schemaPrefix    = "meta/schema/"    // + name → Schema
	tablePrefix     = "meta/table/"     // + schema, name → Table
	macroPrefix     = "meta/macro/"     // + name → Macro
	defaultsKey     = "meta/defaults"   // → globalDefaults
	stampPrefix     = "meta/stamp/"     // + ID → a token that is new after any change to the object; it also reserves the ID
	partitionPrefix = "meta/partition/" // + table ID, partition name → Partition
	filePrefix      = "meta/file/"      // + table ID, partition name, file key → File
	folderPrefix    = "meta/folder/"    // + path + "/" → the name of the managed table that owns the folder
	headPrefix      = "meta/head/"      // + table ID → its newest Version
	versionPrefix   = "meta/version/"   // + table ID, number → Version
	undoPrefix      = "meta/undo/"      // + table ID, number → undo
	droppedPrefix   = "meta/dropped/"   // + table ID → Dropped
	editPrefix      = "meta/edit/"      // + table ID, partition name; written by every change to the partition's rows
	untidyPrefix    = "meta/untidy/"    // + table ID, partition name; present while it may have files to merge
	end             = "\x00"
)

// formatVersion is the first byte of every record.
const formatVersion = 1

// ID is the permanent number of a schema or a table. It is also the object's OID.
type ID uint32

// Schema is a Hive database.
type Schema struct {
	ID         ID                `cbor:"1,keyasint"`
	Name       string            `cbor:"2,keyasint"`
	Owner      string            `cbor:"3,keyasint"`
	Location   string            `cbor:"4,keyasint"`
	Comment    string            `cbor:"5,keyasint,omitempty"`
	Properties map[string]string `cbor:"6,keyasint,omitempty"`
	// Master is set if the schema holds the temporary tables of a session, and names the master that serves it.
	Master string `cbor:"7,keyasint,omitempty"`
	// Grants hold for the schema and for every table in it.
	Grants auth.Grants `cbor:"8,keyasint,omitempty"`
	// Defaults add to those that hold in every schema.
	Defaults DefaultGrants `cbor:"9,keyasint,omitempty"`
}

// Table is a table or a view.
type Table struct {
	ID     ID     `cbor:"1,keyasint"`
	Schema string `cbor:"2,keyasint"`
	Name   string `cbor:"3,keyasint"`
	Owner  string `cbor:"4,keyasint"`
	// Created is in seconds since 1970.
	Created int64  `cbor:"5,keyasint"`
	Comment string `cbor:"6,keyasint,omitempty"`

	Columns     []Column `cbor:"7,keyasint"`
	PartitionBy []Column `cbor:"8,keyasint,omitempty"`
	// LastColumnID only grows, so that a new column never reads a dropped one's data.
	LastColumnID int32        `cbor:"9,keyasint"`
	Constraints  []Constraint `cbor:"10,keyasint,omitempty"`
	// Dialect is what defaults, checks and a view's query are written in.
	Dialect string `cbor:"11,keyasint"`

	// An External table is whatever its folders hold. Any other is the files that the metastore lists.
	External   bool              `cbor:"12,keyasint,omitempty"`
	Location   string            `cbor:"13,keyasint,omitempty"`
	Storage    Storage           `cbor:"14,keyasint"`
	Buckets    *Buckets          `cbor:"15,keyasint,omitempty"`
	Properties map[string]string `cbor:"16,keyasint,omitempty"`

	View *View `cbor:"17,keyasint,omitempty"`
	// Shadows is, for a temporary table, the schema whose table of that name it hides.
	Shadows string      `cbor:"18,keyasint,omitempty"`
	Grants  auth.Grants `cbor:"19,keyasint,omitempty"`
	// ColumnGrants are by column ID, so they follow a renamed column, and a dropped one's mean nothing. Treat them as immutable.
	ColumnGrants map[int32]auth.Grants `cbor:"20,keyasint,omitempty"`
}

// Column is a column of a table.
type Column struct {
	ID      int32      `cbor:"1,keyasint"`
	Name    string     `cbor:"2,keyasint"`
	Type    types.Type `cbor:"3,keyasint"`
	Comment string     `cbor:"4,keyasint,omitempty"`
	NotNull bool       `cbor:"5,keyasint,omitempty"`
	Default string     `cbor:"6,keyasint,omitempty"`
}

// Constraint is a key or a check.
type Constraint struct {
	Name string `cbor:"1,keyasint"`
	// Kind is its keyword, such as PRIMARY KEY.
	Kind    string  `cbor:"2,keyasint"`
	Columns []int32 `cbor:"3,keyasint,omitempty"`
	// Text is a check's condition, or what a foreign key references.
	Text     string `cbor:"4,keyasint,omitempty"`
	Enforced bool   `cbor:"5,keyasint,omitempty"`
}

// Storage is how files were declared to be stored.
type Storage struct {
	// StoredAs is a format's name in lower case, or "" if none was declared.
	StoredAs   string            `cbor:"1,keyasint,omitempty"`
	SerDe      string            `cbor:"2,keyasint,omitempty"`
	Properties map[string]string `cbor:"3,keyasint,omitempty"`
}

// Buckets is a CLUSTERED BY clause.
type Buckets struct {
	Count      int     `cbor:"1,keyasint"`
	Columns    []int32 `cbor:"2,keyasint"`
	SortedBy   []int32 `cbor:"3,keyasint,omitempty"`
	Descending []bool  `cbor:"4,keyasint,omitempty"`
}

// View is a stored query, with the search path that it was written under.
type View struct {
	SQL        string   `cbor:"1,keyasint"`
	SearchPath []string `cbor:"2,keyasint"`
	// Outputs names the query's columns when the view was made.
	Outputs []string `cbor:"3,keyasint,omitempty"`
}

// Macro is a named expression.
type Macro struct {
	Name       string        `cbor:"1,keyasint"`
	Owner      string        `cbor:"2,keyasint"`
	Parameters []types.Field `cbor:"3,keyasint,omitempty"`
	SQL        string        `cbor:"4,keyasint"`
	Dialect    string        `cbor:"5,keyasint"`
}

// Partition is one partition. A table without partition columns has one, whose name is "".
type Partition struct {
	// Name is the folder below the table's, such as day=2020-01-01/shop=3.
	Name   string        `cbor:"1,keyasint"`
	Values []types.Value `cbor:"2,keyasint,omitempty"`
	// Location is set if the partition is in a folder of its own. It is then whatever that folder holds.
	Location string `cbor:"3,keyasint,omitempty"`
	// Storage is set if it differs from the table's.
	Storage *Storage `cbor:"4,keyasint,omitempty"`
}

// File is a data file of a managed table.
type File struct {
	// Key orders a partition's files by when they were added.
	Key string `cbor:"1,keyasint"`
	// Name is its name in the partition's folder.
	Name    string      `cbor:"2,keyasint"`
	Content dfs.Content `cbor:"3,keyasint"`
	// Rows is negative when unknown.
	Rows int64 `cbor:"4,keyasint"`
	Text bool  `cbor:"5,keyasint,omitempty"`
	// Storage is how a text file was written. It is nil for a loaded one, which is read as its partition says.
	Storage *Storage `cbor:"6,keyasint,omitempty"`
	// Columns are the table's when the file was added. Foreign is set if the file knows them by name only.
	Columns []FileColumn `cbor:"7,keyasint,omitempty"`
	Foreign bool         `cbor:"8,keyasint,omitempty"`
}

// FileColumn is a column as one file holds it.
type FileColumn struct {
	ID    int32              `cbor:"1,keyasint"`
	Name  string             `cbor:"2,keyasint"`
	Type  types.Type         `cbor:"3,keyasint"`
	Stats *types.ColumnStats `cbor:"4,keyasint,omitempty"`
}

// AllColumns lists the stored columns, then the partition columns.
func (t *Table) AllColumns() []Column { return slices.Concat(t.Columns, t.PartitionBy) }

// Clone returns a copy whose lists and maps may be changed.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Columns, clone.PartitionBy = slices.Clone(t.Columns), slices.Clone(t.PartitionBy)
	clone.Constraints, clone.Properties = slices.Clone(t.Constraints), maps.Clone(t.Properties)
	clone.Storage.Properties = maps.Clone(t.Storage.Properties)
	return &clone
}

// SameDefinition reports whether two definitions would be stored alike.
func SameDefinition(a, b *Table) bool { return bytes.Equal(encode(a), encode(b)) }

// Folder is where a partition's files are.
func (t *Table) Folder(p Partition) string {
	switch {
	case p.Location != "":
		return p.Location
	case p.Name == "":
		return t.Location
	}
	return t.Location + "/" + p.Name
}

// Tracks reports whether the metastore lists the partition's files, and owns its folder.
func (t *Table) Tracks(p Partition) bool { return t.ownsFolder() && p.Location == "" }

func (t *Table) ownsFolder() bool { return !t.External && t.View == nil }

func tableKey(schema, name string) string { return tablePrefix + schema + end + name }

func (id ID) key(prefix string) string { return fmt.Sprintf("%s%08x%s", prefix, uint32(id), end) }

func (t *Table) key() string                      { return tableKey(t.Schema, t.Name) }
func (t *Table) partitionKey(name string) string  { return t.ID.key(partitionPrefix) + name }
func (t *Table) editKey(partition string) string  { return t.ID.key(editPrefix) + partition }
func (t *Table) filesKey(partition string) string { return t.ID.key(filePrefix) + partition + end }

func encode[T any](record T) []byte { return append([]byte{formatVersion}, codec.Encode(record)...) }

func decode[T any](key string, value []byte) (record T, err error) {
	if len(value) == 0 || value[0] != formatVersion {
		return record, sqlerr.New(sqlerr.DataCorrupted, "record %q is in a format that this version of Skep does not read", key)
	}
	if record, err = codec.Decode[T](value[1:]); err != nil {
		return record, sqlerr.New(sqlerr.DataCorrupted, "cannot read record %q: %v", key, err)
	}
	return record, nil
}

// load returns nil if the key does not exist.
func load[T any](state journal.Reader, key string) (*T, error) {
	value, found := state.Get(key)
	if !found {
		return nil, nil
	}
	return decode[*T](key, value)
}

func loadAll[T any](state journal.Reader, prefix string) (records []T, err error) {
	for key, value := range state.Scan(prefix) {
		record, err := decode[T](key, value)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}
