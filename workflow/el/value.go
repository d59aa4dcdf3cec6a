// Package el is the expression language of Oozie's files, which is that of JSP: ${...} within text. It owns the syntax, the
// operators and their conversions, and the functions that every context has. A Scope adds variables and other functions.
package el

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"skep/exec/convert"
)

// Value is a Null, Bool, Int, Float, Text or Map.
type Value interface{ String() string }

// The kinds of value. Every property of a job is a Text.
type (
	Null  struct{}
	Bool  bool
	Int   int64
	Float float64
	Text  string
	Map   map[string]Value
)

func (Null) String() string    { return "" }
func (b Bool) String() string  { return strconv.FormatBool(bool(b)) }
func (n Int) String() string   { return strconv.FormatInt(int64(n), 10) }
func (x Float) String() string { return string(convert.AppendJavaFloat(nil, float64(x), 64)) }
func (t Text) String() string  { return string(t) }

func (m Map) String() string {
	var entries []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		entries = append(entries, key+"="+m[key].String())
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

// TextMap makes a Map of properties.
func TextMap(properties map[string]string) Map {
	m := Map{}
	for key, value := range properties {
		m[key] = Text(value)
	}
	return m
}

func is[T Value](v Value) bool {
	_, ok := v.(T)
	return ok
}

func either[T Value](a, b Value) bool { return is[T](a) || is[T](b) }

func isBlank(v Value) bool { return is[Null](v) || is[Text](v) && v.String() == "" }

func toInt(v Value) (int64, error) {
	if x, isFloat := v.(Float); isFloat {
		return int64(x), nil
	}
	n, err := strconv.ParseInt(v.String(), 10, 64)
	if err != nil && !isBlank(v) {
		return 0, fmt.Errorf("%q is not a whole number", v)
	}
	return n, nil
}

func toFloat(v Value) (float64, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(v.String()), 64)
	if err != nil && !isBlank(v) {
		return 0, fmt.Errorf("%q is not a number", v)
	}
	return x, nil
}

func toBool(v Value) (bool, error) {
	if is[Int](v) || is[Float](v) || is[Map](v) {
		return false, fmt.Errorf("%s is neither true nor false", v)
	}
	return strings.EqualFold(v.String(), "true"), nil
}

func both[T bool | int64 | float64](to func(Value) (T, error), a, b Value) (x, y T, err error) {
	x, errA := to(a)
	y, errB := to(b)
	return x, y, cmp.Or(errA, errB)
}

func looksFractional(v Value) bool {
	return is[Float](v) || is[Text](v) && strings.ContainsAny(v.String(), ".eE")
}

func arithmetic(operator string, a, b Value) (Value, error) {
	if operator == "/" || looksFractional(a) || looksFractional(b) {
		x, y, err := both(toFloat, a, b)
		switch operator {
		case "/":
			return Float(x / y), err
		case "%":
			return Float(math.Mod(x, y)), err
		}
		return Float(combine(operator, x, y)), err
	}
	x, y, err := both(toInt, a, b)
	switch {
	case operator != "%":
		return Int(combine(operator, x, y)), err
	case y == 0:
		return nil, cmp.Or(err, fmt.Errorf("%d mod 0 has no value", x))
	}
	return Int(x % y), err
}

func combine[T int64 | float64](operator string, x, y T) T {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	}
	return x * y
}

// order compares as numbers if either side is one, so that two properties compare as text.
func order(a, b Value) (int, error) {
	switch {
	case either[Float](a, b):
		x, y, err := both(toFloat, a, b)
		return cmp.Compare(x, y), err
	case either[Int](a, b):
		x, y, err := both(toInt, a, b)
		return cmp.Compare(x, y), err
	}
	return strings.Compare(a.String(), b.String()), nil
}

func equal(a, b Value) (bool, error) {
	switch {
	case either[Null](a, b):
		return is[Null](a) && is[Null](b), nil
	case either[Bool](a, b):
		x, y, err := both(toBool, a, b)
		return x == y, err
	}
	sign, err := order(a, b)
	return sign == 0, err
}

func apply(operator string, a, b Value) (Value, error) {
	switch operator {
	case "==", "!=":
		same, err := equal(a, b)
		return Bool(same == (operator == "==")), err
	case "<", ">", "<=", ">=":
		orEqual := len(operator) == 2
		if either[Null](a, b) {
			return Bool(orEqual && is[Null](a) && is[Null](b)), nil
		}
		sign, err := order(a, b)
		return Bool(sign == 0 && orEqual || sign < 0 && operator[0] == '<' || sign > 0 && operator[0] == '>'), err
	case "+=":
		return Text(a.String() + b.String()), nil
	}
	return arithmetic(operator, a, b)
}
