// Package logical is the relational algebra that the binder makes and the rules rewrite. A column is an id that is
// unique in its query, and a node's output is a set of them: positions are given out only when stages are cut.
package logical

import (
	"slices"

	"skep/exec/files"
	"skep/exec/function"
	"skep/exec/plan"
	"skep/planner/catalog"
	"skep/sql/types"
)

// Op is a node's operation.
type Op uint8

// The comments name the fields of a Node that each operation uses.
const (
	// Scan reads Table into Columns, and keeps the rows that meet Conditions.
	Scan Op = iota
	// Values gives the constant Rows as Columns.
	Values
	// Filter keeps the rows that meet Conditions.
	Filter
	// Compute adds a column for each of Exprs.
	Compute
	// Join has a Kind and Conditions. A Mark join adds one of Columns, and may have a Test.
	Join
	// Aggregate gives Keys, and a column for each of Calls, which see their rows in Order.
	Aggregate
	// Combine is an Aggregate whose Columns are states, and which may give a group several times. Only stages are cut from it.
	Combine
	// Window adds a column for each of Calls, over partitions by Keys in Order. It may drop the rows whose rank is past a
	// Bounds.Count that is not zero.
	Window
	// Generate adds the Columns that Func makes of Exprs. With the Kind Left, it keeps rows that give none.
	Generate
	// Transform gives the Columns that Program prints when it is fed Exprs.
	Transform
	// Sort puts all rows in Order.
	Sort
	// Distribute brings rows with equal Keys to one task, and sorts each task's rows by Order.
	Distribute
	// Barrier passes every row. Nothing that can fail moves below it, since an error could show a row that a view hides.
	Barrier
	// Limit applies Bounds.
	Limit
	// Union gives all rows of its inputs. Sources lists, for each input, the columns that become Columns.
	Union
	// Reuse reads Shared. Sources has one entry.
	Reuse
	// Recursive is a Union whose second input runs again and again, on what it last gave, until it gives nothing.
	Recursive
	// LastRound is how that input reads its rows; with AllRounds it reads all that the Recursive has given so far.
	LastRound
)

// JoinKind says which rows a join gives. A right join is a Left with its inputs swapped.
type JoinKind uint8

// The join kinds.
const (
	Inner JoinKind = iota
	Left
	Full
	Semi
	Anti
	// Mark adds to each left row whether it has a match. With a Test, the mark is the OR of Test over the matches.
	Mark
	// Single is a Left join in which a second match is an error.
	Single
)

func (k JoinKind) String() string {
	return [...]string{"inner", "left", "full", "semi", "anti", "mark", "single"}[k]
}

// EmitsRight reports whether the right input's columns are in the output.
func (k JoinKind) EmitsRight() bool { return k != Semi && k != Anti && k != Mark }

// Node is an operation on the rows of its inputs. A node never changes: rules work on a Copy.
type Node struct {
	Op     Op
	Inputs []*Node
	// Columns are those that the node itself defines.
	Columns []plan.Column

	Conditions []*plan.Expr
	Exprs      []*plan.Expr
	Kind       JoinKind
	Test       *plan.Expr
	Keys       []plan.Column
	Calls      []plan.WindowCall
	Order      []plan.SortKey
	Bounds     plan.Limit
	Sources    [][]plan.Column
	Func       function.ID
	Rows       [][]types.Value
	Table      *Table
	// List stands in for a system table's Rows until they are fetched. It may leave out rows that lack the given values, by position.
	List func(equal map[int]types.Value) ([][]types.Value, error)
	// Fields says, for a Scan, where each of Columns comes from.
	Fields  []plan.ScanColumn
	Shared  *Shared
	Program *plan.Transform
	// Loop ties a Recursive to its LastRound nodes.
	Loop      int
	AllRounds bool

	// output and free are worked out when first asked for.
	output, free Set
}

// Table is what a Scan reads.
type Table struct {
	Name   string
	Stored []files.Column
	Format files.Format
	// Partitions has the files that are left after pruning, of AllFiles at first.
	Partitions []catalog.Partition
	AllFiles   int
	// BytesPerRow, unless it is zero, estimates the rows of the files whose count is unknown.
	BytesPerRow float64
	// Numbers gives each file's FileNumber, by identity, if that column may be read.
	Numbers map[string]int
}

// Shared is a plan that runs once however many nodes read it.
type Shared struct {
	Name string
	Plan *Node
	// Needed is the columns that its readers use, once columns have been pruned.
	Needed Set
}

// Copy gives a node that may be changed, with other inputs if any are given.
func (n *Node) Copy(inputs ...*Node) *Node {
	changed := *n
	changed.output, changed.free = nil, nil
	if inputs != nil {
		changed.Inputs = inputs
	}
	return &changed
}

// MapInputs copies n with each input changed.
func (n *Node) MapInputs(change func(*Node) *Node) *Node {
	if len(n.Inputs) == 0 {
		return n
	}
	return n.Copy(mapped(n.Inputs, change)...)
}

func mapped[T any](items []T, change func(T) T) []T {
	result := slices.Clone(items)
	for i, item := range result {
		result[i] = change(item)
	}
	return result
}

// Output gives the columns of the node's rows.
func (n *Node) Output() Set {
	if n.output != nil {
		return n.output
	}
	n.output = SetOf(n.Columns...)
	switch n.Op {
	case Aggregate, Combine:
		n.output.Add(n.Keys...)
	case Union, Recursive, Transform:
	default:
		for i, input := range n.Inputs {
			if i == 0 || n.Kind.EmitsRight() {
				n.output = n.output.Union(input.Output())
			}
		}
	}
	return n.output
}

// MapExprs copies n with each of its own expressions changed.
func (n *Node) MapExprs(change func(*plan.Expr) *plan.Expr) *Node {
	optional := func(e *plan.Expr) *plan.Expr {
		if e == nil {
			return nil
		}
		return change(e)
	}
	n = n.Copy()
	n.Conditions, n.Exprs, n.Test = mapped(n.Conditions, change), mapped(n.Exprs, change), optional(n.Test)
	n.Calls = mapped(n.Calls, func(call plan.WindowCall) plan.WindowCall {
		call.Args, call.Filter = mapped(call.Args, change), optional(call.Filter)
		for _, bound := range []*plan.Bound{&call.Frame.Start, &call.Frame.End} {
			bound.Key, bound.Edge = optional(bound.Key), optional(bound.Edge)
		}
		return call
	})
	return n
}

// AllExprs lists the node's own expressions.
func (n *Node) AllExprs() []*plan.Expr {
	all := append(slices.Concat(n.Conditions, n.Exprs), n.Test)
	for _, call := range n.Calls {
		all = append(append(all, call.Args...), call.Filter, call.Frame.Start.Key, call.Frame.Start.Edge, call.Frame.End.Key, call.Frame.End.Edge)
	}
	return slices.DeleteFunc(all, func(e *plan.Expr) bool { return e == nil })
}

// Uses gives the columns that the node itself reads.
func (n *Node) Uses() Set {
	used := ColumnsOf(n.AllExprs()...)
	used.Add(n.Keys...)
	for _, key := range n.Order {
		used.Add(key.Column)
	}
	for _, source := range n.Sources {
		used.Add(source...)
	}
	return used
}

// Free gives the columns that the plan takes from an enclosing query.
func (n *Node) Free() Set {
	if n.free != nil {
		return n.free
	}
	free, defined := n.Uses(), SetOf(n.Columns...)
	inputs := n.Inputs
	if n.Op == Reuse {
		inputs = []*Node{n.Shared.Plan}
	}
	for _, input := range inputs {
		free, defined = free.Union(input.Free()), defined.Union(input.Output())
	}
	n.free = free.Minus(defined)
	return n.free
}

// Any reports whether a node of the plan, shared plans aside, passes the test.
func (n *Node) Any(test func(*Node) bool) bool {
	return test(n) || slices.ContainsFunc(n.Inputs, func(input *Node) bool { return input.Any(test) })
}

// IsVolatile reports whether the node itself calls a volatile function or a program.
func (n *Node) IsVolatile() bool {
	return n.Op == Transform || slices.ContainsFunc(n.AllExprs(), (*plan.Expr).IsVolatile)
}

// Costly is true of a node whose rows are worth keeping rather than computing again.
func Costly(n *Node) bool {
	return n.Op != Scan && n.Op != Filter && n.Op != Compute && n.Op != Barrier || n.IsVolatile() ||
		n.Op == Scan && n.Table.Format.Text != nil
}

// HasOneRow reports whether a plan has at most one row, or exactly one.
func (n *Node) HasOneRow(exactly bool) bool {
	switch n.Op {
	case Compute:
		return n.Inputs[0].HasOneRow(exactly)
	case Filter:
		return !exactly && n.Inputs[0].HasOneRow(false)
	case Aggregate:
		return len(n.Keys) == 0
	case Values:
		return len(n.Rows) == 1
	case Limit:
		return !exactly && n.Bounds.Count == 1
	}
	return false
}

// Where filters n, if there are conditions.
func (n *Node) Where(conditions ...*plan.Expr) *Node {
	if len(conditions) == 0 {
		return n
	}
	return &Node{Op: Filter, Inputs: []*Node{n}, Conditions: plan.And(conditions...).Operands(plan.OpAnd)}
}

// Define adds columns to n, if there are any.
func (n *Node) Define(columns []plan.Column, exprs []*plan.Expr) *Node {
	if len(columns) == 0 {
		return n
	}
	return &Node{Op: Compute, Inputs: []*Node{n}, Columns: columns, Exprs: exprs}
}

// Distinct keeps one row for each value of some columns, and no other column.
func (n *Node) Distinct(columns []plan.Column) *Node {
	return &Node{Op: Aggregate, Inputs: []*Node{n}, Keys: SetOf(columns...).List()}
}

// NewJoin joins two plans.
func NewJoin(kind JoinKind, left, right *Node, conditions ...*plan.Expr) *Node {
	n := &Node{Op: Join, Kind: kind, Inputs: []*Node{left, right}}
	for _, condition := range conditions {
		n.Conditions = append(n.Conditions, condition.Operands(plan.OpAnd)...)
	}
	return n
}

// ReadAgain gives a node with n's rows and ids that may stand in several places, though n runs once.
func ReadAgain(name string, n *Node) *Node {
	columns := n.Output().List()
	return &Node{Op: Reuse, Shared: &Shared{Name: name, Plan: n}, Sources: [][]plan.Column{columns}, Columns: columns}
}

// OneRow has no columns.
func OneRow() *Node { return &Node{Op: Values, Rows: make([][]types.Value, 1)} }

// Definitions pairs up columns and expressions, for Substitute.
func Definitions(columns []plan.Column, exprs []*plan.Expr) map[plan.Column]*plan.Expr {
	defined := make(map[plan.Column]*plan.Expr, len(columns))
	for i, column := range columns {
		defined[column] = exprs[i]
	}
	return defined
}

// Substitute replaces the columns of e that have a definition.
func Substitute(e *plan.Expr, definitions map[plan.Column]*plan.Expr) *plan.Expr {
	return e.Rewrite(func(part *plan.Expr) *plan.Expr {
		if definition := definitions[part.Column]; part.Op == plan.OpColumn && definition != nil {
			return definition.As(part.Type)
		}
		return part
	})
}

// EquiJoin reads a condition as an equality between an expression of left's columns and one of right's.
func EquiJoin(condition *plan.Expr, left, right Set) (ofLeft, ofRight *plan.Expr, ok bool) {
	if !condition.IsCall(function.Equal) && !condition.IsCall(function.NotDistinct) || condition.IsVolatile() {
		return nil, nil, false
	}
	for i, a := range condition.Args {
		if b := condition.Args[1-i]; left.Covers(a) && left.Touches(a) && right.Covers(b) && right.Touches(b) {
			return a, b, true
		}
	}
	return nil, nil, false
}
