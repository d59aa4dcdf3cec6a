package function

import (
	"strings"

	"skep/sql/dialect"
	"skep/sql/types"
)

// Manual is what DESCRIBE FUNCTION and the reference say of a function. Example is an expression, and Result its output.
type Manual struct{ Usage, Summary, Example, Result string }

// declaration is one function, or one overload of a name. It has exactly one of body, kernel and generator.
type declaration struct {
	Manual
	// names are parted by spaces. By default there is one: the word that begins Usage.
	names string
	// variant tells the ids of overloads apart.
	variant string
	only    *condition
	typing  typing

	seesNulls, volatile, cannotFail, cheap bool
	// partial functions treat arguments outside their domain as the dialect has it: see site.lenient.
	partial bool

	body      func(r *row)
	kernel    func(s *site) (Kernel, error)
	generator func(s *site) (Generator, error)
	// shortcut, if it is set, gives a quicker way through most batches of a call, or nil.
	shortcut func(s *site) shortcut
}

func (d *declaration) allNames() []string {
	if d.names != "" {
		return strings.Fields(d.names)
	}
	name, _, _ := strings.Cut(d.Usage, "(")
	return []string{name}
}

// id names the function in plans. The form of a partial function that gives NULL begins with "try_".
func (d *declaration) id(lenient bool) ID {
	id := d.allNames()[0]
	if d.variant != "" {
		id += "." + d.variant
	}
	if d.only != nil {
		id += "." + d.only.dialect().Name
	}
	if lenient && d.partial {
		id = "try_" + id
	}
	return ID(id)
}

// condition confines a declaration to one side of a conflict between the dialects.
type condition struct {
	feature func(*dialect.Features) bool
	want    bool
}

func (c *condition) holds(d *dialect.Features) bool { return c == nil || c.feature(d) == c.want }

func (c *condition) dialect() *dialect.Features {
	if c.holds(dialect.Hive) {
		return dialect.Hive
	}
	return dialect.Postgres
}

func sides(feature func(*dialect.Features) bool) (hive, postgres *condition) {
	return &condition{feature, true}, &condition{feature, false}
}

var (
	inHive, inPostgres  = sides(func(d *dialect.Features) bool { return d.HiveFunctions })
	zeroBased, oneBased = sides(func(d *dialect.Features) bool { return d.ZeroBasedSubscripts })
)

// site is one call in a plan, from which a kernel is made.
type site struct {
	name   string
	args   []Arg
	result types.Type
	env    Env
	// lenient says that a partial function takes Hive's side; row.undefined then gives NULL.
	lenient bool
}

// constant gives argument n if it is there, constant and not NULL.
func constant(args []Arg, n int) (types.Value, bool) {
	if n >= len(args) || args[n].Const == nil || args[n].Const.Null {
		return types.Value{}, false
	}
	return *args[n].Const, true
}

// fixed reports whether argument n is the same in every row, or is left out.
func (s *site) fixed(n int) bool { return n >= len(s.args) || s.args[n].Const != nil }

func always(kernel Kernel) func(*site) (Kernel, error) {
	return func(*site) (Kernel, error) { return kernel, nil }
}

func (d declaration) in(only *condition) declaration {
	d.only = only
	return d
}
