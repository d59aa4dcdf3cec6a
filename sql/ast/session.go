package ast

import "skep/sql/types"

// Set changes a setting or a variable. RESET is a Set with Reset; RESET ALL has no Name.
type Set struct {
	At
	Name, Value string
	Reset       bool
	// Raw is set if Value is the statement's text after the equals sign, as Hive takes it.
	Raw bool
	// Local lasts until the transaction ends.
	Local bool
}

// Use is USE database.
type Use struct {
	At
	Schema string
}

// ShowKind is what a SHOW lists.
type ShowKind uint8

// The things that SHOW lists.
const (
	ShowSetting    ShowKind = iota // SHOW name, or SHOW ALL without a Pattern
	ShowAssignment                 // Hive's SET name, or SET without a Pattern
	ShowSchemas
	ShowTables
	ShowViews
	ShowColumns
	ShowPartitions
	ShowProperties
	ShowCreateTable
	ShowCreateSchema
	ShowFunctions
	ShowHistory
	ShowRoles
	ShowCurrentRoles
	ShowRoleGrants // the roles that Pattern is in
	ShowPrincipals // the members of Pattern
)

// Show is SHOW.
type Show struct {
	At
	Kind ShowKind
	// Name is the table or schema to look in; it has no parts if there is none.
	Name ObjectName
	// Pattern is a LIKE pattern, or the name of a setting or property.
	Pattern   string
	Partition PartitionSpec
	// Where, OrderBy and Limit narrow SHOW PARTITIONS.
	Where   Expr
	OrderBy []OrderItem
	Limit   Expr
}

// ShowGrants is SHOW GRANT.
type ShowGrants struct {
	At
	// Principal is empty for everyone.
	Principal string
	// Kind is TableObject or SchemaObject, or empty for all objects.
	Kind    ObjectKind
	Name    ObjectName
	Columns []string
}

// Describe is DESCRIBE of a table, a schema or a function (MacroObject).
type Describe struct {
	At
	Kind      ObjectKind
	Name      ObjectName
	Extended  bool
	Partition PartitionSpec
	// Column is a path to a column or to a part of one.
	Column []string
}

// TransactionAction is a step in a transaction's life.
type TransactionAction uint8

// The transaction statements.
const (
	Begin TransactionAction = iota
	Commit
	Rollback
	Savepoint
	ReleaseSavepoint
	RollbackToSavepoint
	SetTransaction
	SetTransactionDefaults
)

// Transaction is BEGIN, COMMIT and their kin.
type Transaction struct {
	At
	Action    TransactionAction
	Savepoint string
	// ReadOnly is nil unless READ ONLY or READ WRITE was written.
	ReadOnly *bool
}

// Prepare is PREPARE name AS statement.
type Prepare struct {
	At
	Name  string
	Types []types.Type
	// Parameters is the highest n of any $n in Statement.
	Parameters int
	Statement  Statement
}

// Execute is EXECUTE name (arguments).
type Execute struct {
	At
	Name string
	Args []Expr
}

// Deallocate is DEALLOCATE; Name is "" for ALL.
type Deallocate struct {
	At
	Name string
}

// Discard is DISCARD ALL, or DISCARD TEMP if TemporaryOnly.
type Discard struct {
	At
	TemporaryOnly bool
}

// DeclareCursor is DECLARE name CURSOR FOR query.
type DeclareCursor struct {
	At
	Name  string
	Hold  bool
	Query *Query
}

// Fetch is FETCH, or MOVE if Skip. Count is negative for ALL.
type Fetch struct {
	At
	Cursor string
	Count  int64
	Skip   bool
}

// CloseCursor is CLOSE; Name is "" for ALL.
type CloseCursor struct {
	At
	Name string
}

func (*Set) statement()           {}
func (*Use) statement()           {}
func (*Show) statement()          {}
func (*ShowGrants) statement()    {}
func (*Describe) statement()      {}
func (*Transaction) statement()   {}
func (*Prepare) statement()       {}
func (*Execute) statement()       {}
func (*Deallocate) statement()    {}
func (*Discard) statement()       {}
func (*DeclareCursor) statement() {}
func (*Fetch) statement()         {}
func (*CloseCursor) statement()   {}
