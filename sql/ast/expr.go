// Package ast is the syntax tree of HiveQL and PostgreSQL statements. Names are in lower case unless they were written in
// double quotes. Type names are already resolved, and operators and special forms are plain calls.
package ast

import "skep/sql/types"

// At is the byte offset of a node in the text that was parsed. Every node embeds it.
type At int

// Offset gives the node's place.
func (a At) Offset() int { return int(a) }

// Expr is a scalar expression. Parentheses leave no node.
type Expr interface {
	Offset() int
	expr()
}

// LiteralKind says how a Literal's text is read.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLiteral    LiteralKind = iota
	BooleanLiteral             // "true" or "false"
	NumberLiteral              // digits with an optional minus sign, point and exponent
	StringLiteral              // the value, with escapes resolved
)

// Literal is a constant. DATE '...' and its kin are a Cast of a string.
type Literal struct {
	At
	Kind LiteralKind
	Text string
	// Suffix is the kind that a number's suffix asks for (1Y, 1S, 1L, 1F, 1D, 1BD), or KindNull.
	Suffix types.Kind
}

// Name is a column with its qualifiers. Trailing parts may turn out to be fields of a struct.
type Name struct {
	At
	Parts []string
}

// Star is * or t.*, in a select list or as an argument. count(*) has one Star argument.
type Star struct {
	At
	Qualifier []string
}

// Parameter is $1, $2, ...; Number starts at 1.
type Parameter struct {
	At
	Number int
}

// Default is the keyword DEFAULT in VALUES or SET.
type Default struct{ At }

// Call applies a function, an aggregate or an operator. The names of operators and special forms are in names.go.
type Call struct {
	At
	// Schema is the qualifier of pg_catalog.f(), or "".
	Schema string
	Name   string
	Args   []Expr
	// Operator is set if the call was written as an operator, so that its column has no name of its own.
	Operator bool

	Distinct bool
	// OrderBy is an aggregate's ORDER BY; WithinGroup is set if it was written as WITHIN GROUP (ORDER BY ...).
	OrderBy     []OrderItem
	WithinGroup bool
	Filter      Expr
	IgnoreNulls bool
	Over        *Window
}

// Case is a CASE expression. Operand and Else may be nil.
type Case struct {
	At
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ Condition, Result Expr }

// Cast is CAST(x AS t), x::t, TRY_CAST(x AS t), or a typed literal.
type Cast struct {
	At
	Operand Expr
	// Type is a decimal of precision zero for PostgreSQL's bare numeric.
	Type types.Type
	// SystemType names a PostgreSQL type that Skep holds as Type or as its element: oid, regclass, name, json, ...
	SystemType string
	// Literal is set for DATE '2020-01-01': text that does not convert is then an error in every dialect.
	Literal bool
	// Try gives NULL for what does not convert.
	Try bool
	// Format is the pattern of CAST(x AS t FORMAT '...'), or "".
	Format string
}

// Interval is INTERVAL value [unit [TO unit]], or Hive's `3 days`. The units are singular: year, quarter, month, week, day,
// hour, minute, second. From is "" for INTERVAL '1 day', and To is "" unless TO was written.
type Interval struct {
	At
	Value    Expr
	From, To string
}

// Between is x BETWEEN low AND high. Every negated form (NOT BETWEEN, NOT IN, IS NOT NULL, ...) is inside a call of Not.
type Between struct {
	At
	Operand, Low, High Expr
	Symmetric          bool
}

// In is x IN (a, b, ...). IN over a subquery is a Quantified.
type In struct {
	At
	Operand Expr
	List    []Expr
}

// Quantified is x op ANY (...) or x op ALL (...), over either Query or Array. x IN (query) is x = ANY (query).
type Quantified struct {
	At
	Operand  Expr
	Operator string
	All      bool
	Query    *Query
	Array    Expr
}

// SubqueryKind says what is made of a subquery's rows.
type SubqueryKind uint8

// The kinds of subquery.
const (
	ScalarSubquery SubqueryKind = iota
	ExistsSubquery
	ArraySubquery
)

// Subquery is (query), EXISTS (query) or ARRAY(query).
type Subquery struct {
	At
	Kind  SubqueryKind
	Query *Query
}

// Subscript is x[index].
type Subscript struct {
	At
	Operand, Index Expr
}

// Field is x.name, where x is not a plain name.
type Field struct {
	At
	Operand Expr
	Name    string
}

// Row is (a, b, ...) or ROW(a, ...).
type Row struct {
	At
	Items []Expr
}

// Window is the text after OVER, or a definition in a WINDOW clause.
type Window struct {
	At
	// Base names a window of the WINDOW clause that this one is or extends.
	Base        string
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame
}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The frame units.
const (
	RowsFrame FrameUnit = iota
	RangeFrame
	GroupsFrame
)

// BoundKind is a place in a partition. The kinds are in rising order.
type BoundKind uint8

// The frame bounds.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// Exclusion is a frame's EXCLUDE clause.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNothing Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is a window frame whose Start is not of a later kind than its End.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    Exclusion
}

// Bound is one end of a frame. Offset is set for Preceding and Following.
type Bound struct {
	Kind   BoundKind
	Offset Expr
}

// OrderItem is a sort key. NullsFirst is already defaulted: NULLs sort as the largest value.
type OrderItem struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

func (*Literal) expr()    {}
func (*Name) expr()       {}
func (*Star) expr()       {}
func (*Parameter) expr()  {}
func (*Default) expr()    {}
func (*Call) expr()       {}
func (*Case) expr()       {}
func (*Cast) expr()       {}
func (*Interval) expr()   {}
func (*Between) expr()    {}
func (*In) expr()         {}
func (*Quantified) expr() {}
func (*Subquery) expr()   {}
func (*Subscript) expr()  {}
func (*Field) expr()      {}
func (*Row) expr()        {}
