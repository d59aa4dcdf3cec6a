package el

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

const maxTextBytes = 16 << 20

// Function is what an expression can call.
type Function struct {
	Arity int
	Call  func(*Args) Value
}

// Args are a call's arguments. Its first error fails the call, whatever the function returns.
type Args struct {
	Values []Value
	Err    error
}

// Fail notes an error, if there is one, and reports whether the call has failed.
func (a *Args) Fail(err error) bool {
	a.Err = cmp.Or(a.Err, err)
	return a.Err != nil
}

// Text reads an argument.
func (a *Args) Text(i int) string { return a.Values[i].String() }

// Int reads an argument that Java has as an int.
func (a *Args) Int(i int) int {
	n, err := toInt(a.Values[i])
	if a.Fail(err); n < math.MinInt32 || n > math.MaxInt32 {
		a.Fail(fmt.Errorf("%d is too large", n))
		return 0
	}
	return int(n)
}

// Time reads an argument.
func (a *Args) Time(i int) time.Time {
	t, err := ParseTime(a.Text(i))
	a.Fail(err)
	return t
}

// Scope is where an expression is evaluated.
type Scope struct {
	// Variable returns nil for one that is not defined.
	Variable func(name string) (Value, error)
	// Functions are searched in order, and before the common ones.
	Functions []map[string]Function
}

// Undefined is the error of a variable that has no value.
type Undefined string

func (u Undefined) Error() string { return fmt.Sprintf("variable [%s] cannot be resolved", string(u)) }

// Expand replaces the expressions in a text with their values.
func (s Scope) Expand(text string) (string, error) {
	parts, err := parseTemplate(text)
	var expansion strings.Builder
	for _, part := range parts {
		value, err := s.evaluate(part)
		if err != nil {
			return "", err
		}
		if expansion.WriteString(value.String()); expansion.Len() > maxTextBytes {
			return "", errTooLong
		}
	}
	return expansion.String(), err
}

var errTooLong = fmt.Errorf("a value is longer than %d MiB", maxTextBytes>>20)

// Check finds what is wrong with a text whatever its variables are: its syntax, or the functions that it calls.
func (s Scope) Check(text string) error {
	pending, err := parseTemplate(text)
	for ; len(pending) > 0 && err == nil; pending = append(pending[1:], pending[0].args...) {
		if pending[0].kind == "call" {
			_, err = s.function(pending[0])
		}
	}
	return err
}

func (s Scope) function(call *node) (Function, error) {
	function, found := common[call.name]
	for _, library := range s.Functions {
		if own, defined := library[call.name]; defined {
			function, found = own, true
			break
		}
	}
	switch {
	case !found:
		return function, fmt.Errorf("there is no function %s() here", call.name)
	case function.Arity != len(call.args):
		return function, fmt.Errorf("%s() takes %d arguments, not %d", call.name, function.Arity, len(call.args))
	}
	return function, nil
}

func (s Scope) variable(name string) (value Value, err error) {
	if s.Variable != nil {
		value, err = s.Variable(name)
	}
	if value == nil {
		value = constants[name]
	}
	if value == nil && err == nil {
		return nil, Undefined(name)
	}
	return value, err
}

func (s Scope) truth(n *node) (bool, error) {
	value, err := s.evaluate(n)
	if err != nil {
		return false, err
	}
	return toBool(value)
}

func (s Scope) evaluate(n *node) (Value, error) {
	switch n.kind {
	case "value":
		return n.value, nil
	case "name":
		return s.variable(n.name)
	case "!", "?", "&&", "||":
		return s.decide(n)
	}
	args := &Args{Values: make([]Value, len(n.args))}
	for i, arg := range n.args {
		var err error
		if args.Values[i], err = s.evaluate(arg); err != nil {
			// ${user.name} is a property, unless user is.
			if _, undefined := errors.AsType[Undefined](err); undefined && n.kind == "[]" && n.name != "" {
				return s.variable(n.name)
			}
			return nil, err
		}
	}
	switch n.kind {
	case "call":
		return s.call(n, args)
	case "empty":
		m, isMap := args.Values[0].(Map)
		return Bool(isBlank(args.Values[0]) || isMap && len(m) == 0), nil
	case "[]":
		m, isMap := args.Values[0].(Map)
		if !isMap && !is[Null](args.Values[0]) {
			return nil, fmt.Errorf("%q has no property %q; wf:conf() and coord:conf() read names that have dots", args.Text(0), args.Text(1))
		}
		if value := m[args.Text(1)]; value != nil {
			return value, nil
		}
		return Null{}, nil
	}
	return apply(n.kind, args.Values[0], args.Values[1])
}

// decide evaluates only what its first operand calls for.
func (s Scope) decide(n *node) (Value, error) {
	holds, err := s.truth(n.args[0])
	switch {
	case err != nil:
		return nil, err
	case n.kind == "!":
		return Bool(!holds), nil
	case n.kind == "?" && holds:
		return s.evaluate(n.args[1])
	case n.kind == "?":
		return s.evaluate(n.args[2])
	case holds == (n.kind == "&&"):
		holds, err = s.truth(n.args[1])
	}
	return Bool(holds), err
}

func (s Scope) call(n *node, args *Args) (Value, error) {
	function, err := s.function(n)
	if err != nil {
		return nil, err
	}
	value := function.Call(args)
	if text, _ := value.(Text); len(text) > maxTextBytes {
		args.Fail(errTooLong)
	}
	if args.Err != nil {
		return nil, fmt.Errorf("%s(): %w", n.name, args.Err)
	}
	return value, nil
}
