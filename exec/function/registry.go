package function

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"skep/sql/dialect"
	"skep/sql/spelling"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

type family struct {
	title        string
	declarations []declaration
}

// families lists every declaration. Overloads of a name are tried in this order.
func families() []family {
	return []family{
		{"Comparison", slices.Concat(comparisons, patternOperators)},
		{"Arithmetic", slices.Concat(arithmetic, division, bitwise, datetimeArithmetic)},
		{"Mathematics", slices.Concat(rounding, mathematics)},
		{"Text", slices.Concat(textBasics, textSearch, textEditing, textFormatting)},
		{"Regular expressions", regexps},
		{"Dates and times", slices.Concat(dateParts, dates, dateFormats)},
		{"Arrays, maps and structs", slices.Concat(constructors, collections, setOperations)},
		{"JSON, URLs and XML", slices.Concat(jsonFunctions, urlFunctions, xpathFunctions)},
		{"Encoding, hashing and masking", slices.Concat(encodings, hashes, masks)},
		{"Other functions", slices.Concat(system, []declaration{pigText})},
		{"Table-generating functions", slices.Concat(generators, []declaration{jsonTuple, urlTuple, splitToTable})},
	}
}

type concrete struct {
	*declaration
	lenient bool
}

type index struct {
	byName map[string][]*declaration
	byID   map[ID]concrete
}

var registry = sync.OnceValue(func() index {
	x := index{map[string][]*declaration{}, map[ID]concrete{}}
	for _, f := range append(families(), family{declarations: internalFunctions()}) {
		for i := range f.declarations {
			d := &f.declarations[i]
			if _, taken := x.byID[d.id(false)]; taken {
				panic("two functions have the id " + d.id(false))
			}
			x.byID[d.id(true)], x.byID[d.id(false)] = concrete{d, true}, concrete{d, false}
			for _, name := range d.allNames() {
				if d.typing != nil {
					x.byName[name] = append(x.byName[name], d)
				}
			}
		}
	}
	return x
})

// Exists reports whether a scalar or table-generating function has this lower-case name.
func Exists(name string) bool { return registry().byName[name] != nil }

// Resolve chooses the scalar function or operator that a lower-case name means for these arguments.
func Resolve(name string, args []Arg, d *dialect.Features) (Resolved, error) {
	overloads := registry().byName[name]
	if overloads == nil {
		return Resolved{}, unknownFunction(name)
	}
	if overloads[0].generator != nil {
		return Resolved{}, sqlerr.New(sqlerr.FeatureNotSupported, "%s makes rows, and cannot be used in an expression", name).
			WithHint("Use it in FROM or LATERAL VIEW, or alone in the select list.")
	}
	return resolve(name, overloads, args, d)
}

// ResolveGenerator is Resolve for table-generating functions. It reports false if the name is not one's.
func ResolveGenerator(name string, args []Arg, d *dialect.Features) (ResolvedGenerator, bool, error) {
	overloads := registry().byName[name]
	if overloads == nil || overloads[0].generator == nil {
		return ResolvedGenerator{}, false, nil
	}
	resolved, err := resolve(name, overloads, args, d)
	return ResolvedGenerator{ID: resolved.ID, Args: resolved.Args, Columns: resolved.Result.Fields}, true, err
}

func resolve(name string, overloads []*declaration, args []Arg, d *dialect.Features) (Resolved, error) {
	resolved, err := choose(overloads, args, d)
	if !errors.Is(err, errMismatch) {
		return resolved, err
	}
	failure := sqlerr.New(sqlerr.UndefinedFunction, "%s", describeMismatch(name, args))
	if _, err := choose(overloads, args, d.Other()); err == nil {
		return resolved, failure.WithHint("Add a CAST, or SET dialect = %s, which accepts this.", d.Other().Name)
	}
	var usages []string
	for _, overload := range overloads {
		if overload.only.holds(d) && overload.Usage != "" {
			usages = append(usages, overload.Usage)
		}
	}
	if usages == nil {
		return resolved, failure
	}
	return resolved, failure.WithHint("It is used as %s.", strings.Join(usages, ", or "))
}

// choose prefers an overload that needs no conversion to or from text.
func choose(overloads []*declaration, args []Arg, d *dialect.Features) (Resolved, error) {
	for _, loose := range []bool{false, true} {
		for _, overload := range overloads {
			if !overload.only.holds(d) {
				continue
			}
			resolved, err := overload.typing(&call{args, d, loose})
			if !errors.Is(err, errMismatch) {
				resolved.ID = overload.id(d.NullOnDomainError)
				return resolved, err
			}
		}
	}
	return Resolved{}, errMismatch
}

func isWord(name string) bool { return name[0] >= 'a' && name[0] <= 'z' || name[0] == '_' }

func describeMismatch(name string, args []Arg) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Type.String()
	}
	if !isWord(name) && len(args) == 2 {
		return "operator does not exist: " + names[0] + " " + name + " " + names[1]
	}
	return "function " + name + "(" + strings.Join(names, ", ") + ") does not exist"
}

func unknownFunction(name string) error {
	switch name {
	case "=>":
		return sqlerr.Unsupported("a named argument of this function")
	case "reflect", "reflect2", "java_method":
		return sqlerr.Unsupported("calling Java").WithHint("Use a built-in function, CREATE MACRO, or TRANSFORM with a script.")
	}
	failure := sqlerr.New(sqlerr.UndefinedFunction, "function %s does not exist", name)
	if closest, ok := spelling.Closest(name, slices.Sorted(maps.Keys(registry().byName))); ok {
		return failure.WithHint("Did you mean %s?", closest)
	}
	return failure.WithHint("SHOW FUNCTIONS lists the functions.")
}

func (c concrete) site(args []Arg, env Env) *site {
	return &site{name: c.allNames()[0], args: args, env: env, lenient: c.lenient}
}

// NewKernel makes the kernel for a call whose arguments have the types that Resolve asked for.
func NewKernel(id ID, args []Arg, result types.Type, env Env) (Kernel, error) {
	found, ok := registry().byID[id]
	if !ok || found.generator != nil {
		return nil, sqlerr.New(sqlerr.InternalError, "the plan calls an unknown function %q", id)
	}
	s := found.site(args, env)
	s.result = result
	kernel, err := found.carefulKernel(s)
	if err != nil || found.shortcut == nil {
		return kernel, err
	}
	return found.shortcut(s).orElse(kernel), nil
}

func (d *declaration) carefulKernel(s *site) (Kernel, error) {
	if d.body != nil {
		return s.eachRow(d.body, d.seesNulls), nil
	}
	return d.kernel(s)
}

// NewGenerator is NewKernel for a table-generating function.
func NewGenerator(id ID, args []Arg, env Env) (Generator, error) {
	found, ok := registry().byID[id]
	if !ok || found.generator == nil {
		return nil, sqlerr.New(sqlerr.InternalError, "the plan calls an unknown table function %q", id)
	}
	return found.generator(found.site(args, env))
}

// TraitsOf promises nothing of an unknown id.
func TraitsOf(id ID) Traits {
	found, ok := registry().byID[id]
	if !ok {
		return Traits{}
	}
	return Traits{Strict: !found.seesNulls, Volatile: found.volatile, CannotFail: found.cannotFail, Cheap: found.cheap}
}

// Entry describes one declaration to a reader.
type Entry struct {
	Manual
	Names  []string
	Family string
	// Dialect is nil if both dialects have the function.
	Dialect   *dialect.Features
	Generator bool
}

// List gives every documented declaration, family by family.
func List() []Entry {
	var entries []Entry
	for _, f := range families() {
		for _, d := range f.declarations {
			entry := Entry{Manual: d.Manual, Names: d.allNames(), Family: f.title, Generator: d.generator != nil}
			if d.only != nil {
				entry.Dialect = d.only.dialect()
			}
			entries = append(entries, entry)
		}
	}
	return entries
}
