package ast

import "skep/sql/types"

// Query is a query with the clauses that apply to its whole result. In parentheses it is also a Body.
type Query struct {
	At
	With    *With
	Body    Body
	OrderBy []OrderItem
	// CLUSTER BY fills both DistributeBy and SortBy.
	DistributeBy []Expr
	SortBy       []OrderItem
	// Limit and Skip (OFFSET) may be nil.
	Limit, Skip Expr
}

// Body is a *Select, *SetOperation, *Values or *Query.
type Body interface {
	Offset() int
	body()
}

// With is a list of common table expressions.
type With struct {
	Recursive bool
	Tables    []CommonTable
}

// CommonTable is one entry of a WITH clause.
type CommonTable struct {
	At
	Name    string
	Columns []string
	Query   *Query
}

// Select is one SELECT block. FROM t SELECT ... and TABLE t give the same node.
type Select struct {
	At
	Distinct   bool
	DistinctOn []Expr
	// Items are the inputs of Transform, if that is set.
	Items     []SelectItem
	Transform *Transform
	// From is nil if there is no FROM. Commas are cross joins.
	From    Source
	Where   Expr
	GroupBy *GroupBy
	Having  Expr
	Windows []NamedWindow
	Qualify Expr
}

// SelectItem is an output column, or a Star.
type SelectItem struct {
	Expr Expr
	// Aliases has at most one name, except in explode(m) AS (k, v).
	Aliases []string
}

// NamedWindow is one entry of a WINDOW clause.
type NamedWindow struct {
	Name   string
	Window *Window
}

// GroupBy is a GROUP BY clause with ROLLUP, CUBE and GROUPING SETS expanded.
type GroupBy struct {
	// Keys are the expressions in the order that they first appear. One that is repeated word for word is listed once.
	Keys []Expr
	// Sets holds indexes into Keys. It is nil for a plain GROUP BY.
	Sets [][]int
}

// Transform is TRANSFORM (...) USING 'command', or its MAP or REDUCE spelling.
type Transform struct {
	At
	Command string
	// Columns is empty without AS: the output is then (key, value). A column without a type is a string.
	Columns []types.Field
	// Input and Output are nil without a ROW FORMAT.
	Input, Output *RowFormat
}

// SetOperator combines two results.
type SetOperator uint8

// The set operators.
const (
	Union SetOperator = iota
	Intersect
	Except
)

// SetOperation is UNION, INTERSECT or EXCEPT (MINUS).
type SetOperation struct {
	At
	Operator    SetOperator
	All         bool
	Left, Right Body
}

// Values is a list of rows, all of one length.
type Values struct {
	At
	Rows [][]Expr
	// Names has an entry for each column, "" or the alias that the first row gave it; it is nil if there were none.
	Names []string
}

// Source is what FROM reads: a *Table, *Derived, *TableFunction, *Join, *LateralView or *SharedSource.
type Source interface {
	Offset() int
	source()
}

// Alias renames a source and, optionally, its leading columns. Name is "" if there is none.
type Alias struct {
	Name    string
	Columns []string
}

// ObjectName is a name of one to three parts: [database.][schema.]name.
type ObjectName struct {
	At
	Parts []string
}

// Last is the unqualified name.
func (n ObjectName) Last() string { return n.Parts[len(n.Parts)-1] }

// Table names a table, a view or a common table.
type Table struct {
	ObjectName
	AsOf   *AsOf
	Alias  Alias
	Sample *Sample
}

// SampleKind is the form of a TABLESAMPLE.
type SampleKind uint8

// The forms of TABLESAMPLE.
const (
	SampleRows    SampleKind = iota // (n ROWS)
	SamplePercent                   // (n PERCENT), BERNOULLI (n), SYSTEM (n)
	SampleBytes                     // (100M)
	SampleBucket                    // (BUCKET b OUT OF n [ON ...])
)

// Sample is a TABLESAMPLE clause.
type Sample struct {
	At
	Kind SampleKind
	// Amount is the rows, percentage or bytes.
	Amount float64
	// Bucket is from 1 to Buckets.
	Bucket, Buckets int
	On              []Expr
	// Seed is REPEATABLE's argument, or nil.
	Seed Expr
}

// Derived is a subquery or VALUES in FROM. A join in parentheses that has an alias is a SELECT * of it.
type Derived struct {
	At
	Query   *Query
	Alias   Alias
	Lateral bool
}

// TableFunction is a call in FROM. It may use the columns to its left.
type TableFunction struct {
	At
	Call       *Call
	Alias      Alias
	Ordinality bool
}

// JoinKind says which rows a join keeps.
type JoinKind uint8

// The join kinds. A cross join is an InnerJoin without a condition.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	SemiJoin
	AntiJoin
)

// Join has at most one of On, Using and Natural.
type Join struct {
	At
	Kind        JoinKind
	Left, Right Source
	On          Expr
	Using       []string
	Natural     bool
}

// LateralView is input LATERAL VIEW [OUTER] f(...) alias AS columns.
type LateralView struct {
	At
	Input Source
	Outer bool
	Call  *Call
	Alias Alias
}

// SharedSource stands for Insert.From in each branch of a multi-insert.
type SharedSource struct{ At }

func (*Select) body()       {}
func (*SetOperation) body() {}
func (*Values) body()       {}
func (*Query) body()        {}

func (*Table) source()         {}
func (*Derived) source()       {}
func (*TableFunction) source() {}
func (*Join) source()          {}
func (*LateralView) source()   {}
func (*SharedSource) source()  {}
