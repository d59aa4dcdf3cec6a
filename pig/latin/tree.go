// Package latin reads Pig Latin: parameters, tokens and the syntax tree. It knows nothing of schemas or of SQL.
package latin

import "fmt"

// Error is a mistake in a script.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Fail stops the reading or the translation of a script, up to a deferred Recover.
func Fail(line int, format string, args ...any) { panic(&Error{line, fmt.Sprintf(format, args...)}) }

// Recover turns a Fail into an error.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *Error:
		*err = cause
	default:
		panic(cause)
	}
}

// Statement is one statement. Verb is its keyword in upper case, or "ALIAS" for a = b. COGROUP is GROUP.
type Statement struct {
	Line int
	// Alias is what the statement defines, or "".
	Alias, Verb string
	// Inputs are the relations that it reads.
	Inputs []Input
	// Text is the path of LOAD, STORE and RMF, or the value of SET, whose name is Alias.
	Text string
	// Using is the function of LOAD, STORE or DEFINE.
	Using  *Function
	Schema []Field
	// Expr is the condition of FILTER, the count of LIMIT or the share of SAMPLE.
	Expr Expr
	// Nested and Items are those of FOREACH.
	Nested   []Assignment
	Items    []Item
	Order    []OrderKey
	Branches []Branch
	// KeepsLeft and KeepsRight make a join outer. ByName is ONSCHEMA.
	KeepsLeft, KeepsRight, ByName bool
}

// Input is a relation, by its alias or as a statement in parentheses.
type Input struct {
	Alias  string
	Inline *Statement
	// Keys are those of GROUP and JOIN. They are nil for GROUP ALL.
	Keys  []Expr
	Inner bool
}

// Function is a loader, a storer or a definition.
type Function struct {
	Name string
	Args []string
}

// Field is declared by AS. Type is in lower case, and may be "". Members are those of a tuple or of a bag's tuples.
type Field struct {
	Name, Type string
	Members    []Field
}

// Assignment is a statement inside FOREACH.
type Assignment struct {
	Alias string
	Value Expr
}

// Item is one of GENERATE's.
type Item struct {
	Value   Expr
	Flatten bool
	As      []Field
}

// OrderKey is a key of ORDER.
type OrderKey struct {
	Value      Expr
	Descending bool
}

// Branch is an output of SPLIT. OTHERWISE has no Condition, and with ALL it TakesNulls.
type Branch struct {
	Alias      string
	Condition  Expr
	TakesNulls bool
}

// Expr is one of the types that follow.
type Expr interface{ expr() }

// Literal has one of Pig's types, or "null".
type Literal struct{ Type, Text string }

// Column is a field by its Name or, if that is "", by its Position.
type Column struct {
	Name     string
	Position int
}

// Range is first..last, either of which may be nil. With neither, it is *.
type Range struct{ First, Last *Column }

// Projection is x.a or x.(a, b).
type Projection struct {
	Of      Expr
	Columns []Column
}

// Operation applies an operator: + - * / % == != < <= > >= and or not matches in negate isnull, "?" with three operands,
// and "case" with pairs of conditions and results, then the result of ELSE.
type Operation struct {
	Operator string
	Operands []Expr
}

// Call applies a function. (a, b) is TOTUPLE, and {a, b} TOBAG.
type Call struct {
	Name string
	Args []Expr
}

// Cast is (type) x.
type Cast struct {
	Type    string
	Operand Expr
}

// BagOperation is a nested FILTER, DISTINCT, ORDER, LIMIT or FOREACH.
type BagOperation struct {
	Verb  string
	Bag   Expr
	Expr  Expr
	Order []OrderKey
	Items []Item
}

func (*Literal) expr()      {}
func (*Column) expr()       {}
func (*Range) expr()        {}
func (*Projection) expr()   {}
func (*Operation) expr()    {}
func (*Call) expr()         {}
func (*Cast) expr()         {}
func (*BagOperation) expr() {}
