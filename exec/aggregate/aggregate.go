// Package aggregate declares the aggregate functions. Each is one declaration: names, documentation, types and state.
package aggregate

import (
	"slices"

	"skep/exec/function"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// The aggregates that the planner builds plans from.
const (
	Count function.ID = "count"
	Sum   function.ID = "sum"
	Min   function.ID = "min"
	Max   function.ID = "max"
	// Avg is only declared here: the binder turns it into a sum and a count, which it may share with others.
	Avg function.ID = "avg"
	// CountIf and ApproxDistinct, too, become a Count.
	CountIf        function.ID = "count_if"
	ApproxDistinct function.ID = "approx_count_distinct"
)

// Accumulator holds one function's state for many groups. Wherever groups is nil, every row is in group 0.
type Accumulator interface {
	// Grow makes room for the given number of groups in all.
	Grow(groups int)
	Update(groups []int32, args *vector.Batch) error
	// Final fills out, which is Reset, with the results of the groups from first on. It leaves the state as it is.
	Final(first int, out *vector.Vector) error
	// Size is the memory in use, in bytes.
	Size() int64
}

// Combiner is an Accumulator whose state can leave a map task as columns, and be merged in a reducer.
type Combiner interface {
	Accumulator
	StateTypes() []types.Type
	// State is Final for states.
	State(first int, out []*vector.Vector)
	Merge(groups []int32, state *vector.Batch) error
}

// Function declares an aggregate.
type Function struct {
	ID function.ID
	// Names are what SQL calls it; if there are none, its ID is.
	Names []string
	// When limits the names to some dialects.
	When           func(*dialect.Features) bool
	Usage, Summary string
	// Example is a query and Result its one value.
	Example, Result string

	MinArgs, MaxArgs int
	// WithinGroup functions take f(p) WITHIN GROUP (ORDER BY x) as f(x, p, descending).
	WithinGroup bool
	// SeesOrder functions give a result that depends on the order of their rows.
	SeesOrder bool
	// Types gives the types to which the arguments are cast, and the result's.
	Types func(args []function.Arg, d *dialect.Features) ([]types.Type, types.Type, error)
	New   func(args []function.Arg, result types.Type) Accumulator
	// distinct functions see each value of a group once.
	distinct bool
}

var (
	byID   = map[function.ID]*Function{}
	byName = map[string][]*Function{}
	all    []*Function
)

func declare(functions ...*Function) {
	for _, f := range functions {
		if f.Names == nil {
			f.Names = []string{string(f.ID)}
		}
		byID[f.ID], all = f, append(all, f)
		for _, name := range f.Names {
			byName[name] = append(byName[name], f)
		}
	}
}

// All lists the declarations.
func All() []*Function { return slices.Clip(all) }

// Named finds what a name means in a dialect, or returns nil.
func Named(name string, d *dialect.Features) *Function {
	for _, f := range byName[name] {
		if f.When == nil || f.When(d) {
			return f
		}
	}
	return nil
}

// Resolve settles a call's types.
func (f *Function) Resolve(args []function.Arg, d *dialect.Features) (function.Resolved, error) {
	if len(args) < f.MinArgs || len(args) > f.MaxArgs {
		return function.Resolved{}, sqlerr.New(sqlerr.UndefinedFunction, "function %s does not take %d arguments", f.Names[0], len(args)).
			WithHint("Usage: %s", f.Usage)
	}
	wanted, result, err := f.Types(args, d)
	if err != nil {
		return function.Resolved{}, sqlerr.New(sqlerr.UndefinedFunction, "function %s: %v", f.Names[0], err).WithHint("Usage: %s", f.Usage)
	}
	return function.Resolved{ID: f.ID, Args: wanted, Result: result}, nil
}

// New makes the state of a resolved function.
func New(id function.ID, args []function.Arg, result types.Type) Accumulator {
	return byID[id].New(args, result)
}

func typesOf(args []function.Arg) []types.Type {
	result := make([]types.Type, len(args))
	for i, arg := range args {
		result[i] = arg.Type
	}
	return result
}

// grow lengthens values to n, with zeros. Its spare capacity has never been written, so it needs no clearing.
func grow[T any](values []T, n int) []T { return vector.Extend(values, n-len(values)) }

func groupOf(groups []int32, row int) int32 {
	if groups == nil {
		return 0
	}
	return groups[row]
}

// presence knows which groups have had a value. Until a NULL arrives that is every group that has had a row.
type presence struct {
	// The groups before settled all have one.
	groups, settled int
	seen            []bool
}

func (p *presence) grow(groups int) {
	if p.groups = groups; p.seen != nil {
		p.seen = grow(p.seen, groups)
	}
}

// note must see every batch that follows a Grow.
func (p *presence) note(groups []int32, values *vector.Vector) {
	if p.settled == p.groups || p.seen == nil && values.Nulls == nil {
		p.settled = p.groups
		return
	}
	p.track()
	seen, nulls := vector.BoolBytes(p.seen), vector.BoolBytes(values.Nulls)
	for row, null := range nulls {
		seen[groupOf(groups, row)] |= null ^ 1
	}
	for row := len(nulls); row < values.Len; row++ {
		seen[groupOf(groups, row)] = 1
	}
	for p.settled < p.groups && p.seen[p.settled] {
		p.settled++
	}
}

func (p *presence) track() {
	if p.seen == nil {
		p.seen = make([]bool, p.groups)
		for group := range p.settled {
			p.seen[group] = true
		}
	}
}

func (p *presence) markNulls(first int, out *vector.Vector) {
	if first+out.Len <= p.settled {
		return
	}
	for i := range out.Len {
		if p.seen == nil && first+i >= p.settled || p.seen != nil && !p.seen[first+i] {
			out.SetNull(i)
		}
	}
}
