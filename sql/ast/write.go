package ast

// Statement is a whole statement.
type Statement interface {
	Offset() int
	statement()
}

// Insert is INSERT, with one target or several.
type Insert struct {
	At
	With *With
	// From is set only if there are several Targets, whose queries then read a *SharedSource.
	From    Source
	Targets []InsertTarget
}

// InsertTarget is one INSERT clause. It writes either Table or Directory.
type InsertTarget struct {
	At
	Table     ObjectName
	Directory *Directory
	Overwrite bool
	Partition PartitionSpec
	// IfNotExists skips the write if the partition is there.
	IfNotExists bool
	Columns     []string
	Query       *Query
}

// Directory is the target of INSERT OVERWRITE [LOCAL] DIRECTORY.
type Directory struct {
	Path    string
	Local   bool
	Storage Storage
}

// PartitionSpec is PARTITION (column [= value], ...).
type PartitionSpec []PartitionTerm

// PartitionTerm is one entry of a PartitionSpec.
type PartitionTerm struct {
	At
	Column string
	// Operator is "=", except in DROP PARTITION and SHOW PARTITIONS, which take any comparison.
	Operator string
	// Value is nil for a dynamic partition column.
	Value Expr
}

// Assignment is column = value. The value may be a *Default.
type Assignment struct {
	At
	Column string
	Value  Expr
}

// Update is UPDATE. From and Where may be nil.
type Update struct {
	At
	With  *With
	Table *Table
	Set   []Assignment
	From  Source
	Where Expr
}

// Delete is DELETE. Using and Where may be nil.
type Delete struct {
	At
	With  *With
	Table *Table
	Using Source
	Where Expr
}

// Merge is MERGE INTO.
type Merge struct {
	At
	With    *With
	Table   *Table
	Source  Source
	On      Expr
	Clauses []MergeClause
}

// MergeAction is what a WHEN clause does.
type MergeAction uint8

// The merge actions.
const (
	MergeUpdate MergeAction = iota
	MergeDelete
	MergeInsert
	MergeNothing
)

// MergeClause is WHEN [NOT] MATCHED [AND condition] THEN action. The first that applies to a row is used.
type MergeClause struct {
	At
	Matched   bool
	Condition Expr
	Action    MergeAction
	Set       []Assignment
	Columns   []string
	Values    []Expr
}

// Load is LOAD DATA.
type Load struct {
	At
	Local     bool
	Path      string
	Overwrite bool
	Table     ObjectName
	Partition PartitionSpec
}

// Truncate is TRUNCATE.
type Truncate struct {
	At
	Tables []ObjectName
	// Force allows an external table.
	Force     bool
	Partition PartitionSpec
}

// Explain is EXPLAIN [ANALYZE].
type Explain struct {
	At
	Analyze   bool
	Statement Statement
}

func (*Query) statement()    {}
func (*Insert) statement()   {}
func (*Update) statement()   {}
func (*Delete) statement()   {}
func (*Merge) statement()    {}
func (*Load) statement()     {}
func (*Truncate) statement() {}
func (*Explain) statement()  {}

// Copy is COPY FROM STDIN, or COPY TO STDOUT of a table or a query.
type Copy struct {
	At
	Table   ObjectName
	Columns []string
	Query   *Query
	From    bool
	Options CopyOptions
}

// CopyFormat is how COPY lays out rows.
type CopyFormat uint8

// The formats of COPY.
const (
	CopyText CopyFormat = iota
	CopyCSV
	CopyBinary
)

// CopyOptions have their defaults filled in.
type CopyOptions struct {
	Format                   CopyFormat
	Header, QuoteAll         bool
	Delimiter, Quote, Escape byte
	Null                     string
}

func (*Copy) statement() {}
