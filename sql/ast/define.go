package ast

import "skep/sql/types"

// Property is one 'key' = 'value' pair.
type Property struct{ Key, Value string }

// RowFormat is a ROW FORMAT clause. DELIMITED is given as the SerDe properties that it stands for (field.delim,
// escape.delim, collection.delim, mapkey.delim, line.delim, serialization.null.format), with SerDe "".
type RowFormat struct {
	SerDe      string
	Properties []Property
}

// Storage is the ROW FORMAT and STORED AS clauses.
type Storage struct {
	RowFormat *RowFormat
	// StoredAs is a format's name in lower case, an input format's class, or "".
	StoredAs string
}

// ColumnDefinition declares a column. Its constraints, but for NOT NULL and DEFAULT, are listed with the table's.
type ColumnDefinition struct {
	At
	Name    string
	Type    types.Type
	Comment string
	NotNull bool
	// Default is an expression's text, or "".
	Default string
}

// ConstraintKind is the keyword of a constraint.
type ConstraintKind string

// The constraints. Only checks are enforced.
const (
	PrimaryKey ConstraintKind = "PRIMARY KEY"
	Unique     ConstraintKind = "UNIQUE"
	ForeignKey ConstraintKind = "FOREIGN KEY"
	Check      ConstraintKind = "CHECK"
)

// Constraint is a table's constraint.
type Constraint struct {
	At
	Name    string
	Kind    ConstraintKind
	Columns []string
	// Text is a check's condition, or what follows REFERENCES.
	Text string
	// Disabled is set by DISABLE or NOT ENFORCED.
	Disabled bool
}

// Buckets is CLUSTERED BY ... INTO n BUCKETS.
type Buckets struct {
	Columns  []string
	SortedBy []SortColumn
	Count    int
}

// SortColumn is one entry of SORTED BY.
type SortColumn struct {
	Name       string
	Descending bool
}

// CreateTable is CREATE TABLE with Columns, Like or Query.
type CreateTable struct {
	At
	Name                             ObjectName
	Temporary, External, IfNotExists bool
	// Columns and PartitionBy have the Null type where CREATE TABLE AS gave only names.
	Columns     []ColumnDefinition
	PartitionBy []ColumnDefinition
	Constraints []Constraint
	Comment     string
	Buckets     *Buckets
	Storage     Storage
	Location    string
	Properties  []Property
	Like        *ObjectName
	Query       *Query
	// NoData is WITH NO DATA.
	NoData bool
}

// CreateView is CREATE VIEW, or ALTER VIEW ... AS if MustExist.
type CreateView struct {
	At
	Name                                       ObjectName
	Temporary, Replace, IfNotExists, MustExist bool
	// Columns have names and comments only.
	Columns    []ColumnDefinition
	Comment    string
	Properties []Property
	Query      *Query
	QueryText  string
}

// CreateSchema is CREATE DATABASE or CREATE SCHEMA.
type CreateSchema struct {
	At
	Name              string
	IfNotExists       bool
	Comment, Location string
	Properties        []Property
}

// AlterSchema is ALTER DATABASE. What it does not set is empty.
type AlterSchema struct {
	At
	Name            string
	Location, Owner string
	Properties      []Property
}

// CreateMacro is CREATE [TEMPORARY] MACRO.
type CreateMacro struct {
	At
	Name       string
	Temporary  bool
	Parameters []types.Field
	Body       Expr
	BodyText   string
}

// ObjectKind is the keyword after CREATE or DROP.
type ObjectKind string

// The kinds of object.
const (
	TableObject  ObjectKind = "TABLE"
	ViewObject   ObjectKind = "VIEW"
	SchemaObject ObjectKind = "SCHEMA"
	MacroObject  ObjectKind = "MACRO"
	ColumnObject ObjectKind = "COLUMN"
)

// Drop is DROP TABLE, VIEW, SCHEMA or MACRO.
type Drop struct {
	At
	Kind                     ObjectKind
	Names                    []ObjectName
	IfExists, Cascade, Purge bool
}

// Comment is COMMENT ON. A column's Name is its table's.
type Comment struct {
	At
	Kind   ObjectKind
	Name   ObjectName
	Column string
	Text   string
}

// Repair is MSCK [REPAIR] TABLE. With neither Add nor Drop it only reports.
type Repair struct {
	At
	Table     ObjectName
	Add, Drop bool
}

// Analyze is ANALYZE. Table has no parts if none was named.
type Analyze struct {
	At
	Table     ObjectName
	Partition PartitionSpec
}

// NoEffect is a statement that cannot change an answer, such as CREATE INDEX. It is accepted with a notice.
type NoEffect struct {
	At
	Command, Reason string
}

// AlterTable is ALTER TABLE or ALTER VIEW.
type AlterTable struct {
	At
	Kind     ObjectKind
	Name     ObjectName
	IfExists bool
	// Partition narrows the actions to one partition.
	Partition PartitionSpec
	Actions   []AlterAction
}

// AlterAction is one change of an AlterTable.
type AlterAction interface{ alterAction() }

// The changes that ALTER TABLE makes.
type (
	// RenameTable is RENAME TO.
	RenameTable struct{ To ObjectName }
	// SetProperties is SET and UNSET TBLPROPERTIES.
	SetProperties struct {
		Set   []Property
		Unset []string
	}
	// SetStorage is SET SERDE, SET SERDEPROPERTIES and SET FILEFORMAT.
	SetStorage struct {
		Storage Storage
		Unset   []string
	}
	// SetLocation is SET LOCATION.
	SetLocation struct{ Path string }
	// SetOwner is SET OWNER and OWNER TO.
	SetOwner struct{ Owner string }
	// SetBuckets is CLUSTERED BY, or NOT CLUSTERED if Buckets is nil.
	SetBuckets struct{ Buckets *Buckets }
	// AddColumns is ADD COLUMNS and REPLACE COLUMNS.
	AddColumns struct {
		Columns              []ColumnDefinition
		Constraints          []Constraint
		Replace, IfNotExists bool
	}
	// ChangeColumn is CHANGE, RENAME COLUMN, ALTER COLUMN and PARTITION COLUMN. What it leaves alone is zero.
	ChangeColumn struct {
		At
		Column, NewName  string
		Type             *types.Type
		Comment, Default *string
		NotNull          *bool
		Constraints      []Constraint
		First            bool
		After            string
	}
	// DropColumn is DROP COLUMN.
	DropColumn struct {
		Column   string
		IfExists bool
	}
	// AddConstraint is ADD CONSTRAINT.
	AddConstraint struct{ Constraint Constraint }
	// DropConstraint is DROP CONSTRAINT.
	DropConstraint struct {
		Name     string
		IfExists bool
	}
	// AddPartitions is ADD PARTITION. Locations has an entry, perhaps "", for each spec.
	AddPartitions struct {
		Specs       []PartitionSpec
		Locations   []string
		IfNotExists bool
	}
	// DropPartitions is DROP PARTITION.
	DropPartitions struct {
		Specs           []PartitionSpec
		IfExists, Purge bool
	}
	// RenamePartition is RENAME TO PARTITION.
	RenamePartition struct{ To PartitionSpec }
	// ExchangePartition moves partitions out of the table From.
	ExchangePartition struct {
		Spec PartitionSpec
		From ObjectName
	}
	// Compact is CONCATENATE and COMPACT.
	Compact struct{}
	// Advise is a physical hint that Skep has no use for, such as SKEWED BY or TOUCH.
	Advise struct{ What string }
)

func (*RenameTable) alterAction()       {}
func (*SetProperties) alterAction()     {}
func (*SetStorage) alterAction()        {}
func (*SetLocation) alterAction()       {}
func (*SetOwner) alterAction()          {}
func (*SetBuckets) alterAction()        {}
func (*AddColumns) alterAction()        {}
func (*ChangeColumn) alterAction()      {}
func (*DropColumn) alterAction()        {}
func (*AddConstraint) alterAction()     {}
func (*DropConstraint) alterAction()    {}
func (*AddPartitions) alterAction()     {}
func (*DropPartitions) alterAction()    {}
func (*RenamePartition) alterAction()   {}
func (*ExchangePartition) alterAction() {}
func (*Compact) alterAction()           {}
func (*Advise) alterAction()            {}

func (*CreateTable) statement()  {}
func (*CreateView) statement()   {}
func (*CreateSchema) statement() {}
func (*AlterSchema) statement()  {}
func (*CreateMacro) statement()  {}
func (*Drop) statement()         {}
func (*Comment) statement()      {}
func (*Repair) statement()       {}
func (*Analyze) statement()      {}
func (*NoEffect) statement()     {}
func (*AlterTable) statement()   {}
