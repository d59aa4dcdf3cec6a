package convert

import (
	"slices"

	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Caster converts a flattened vector. Out has been Reset to in's length and has in's NULLs; it may come to share in's
// memory. A Caster belongs to one goroutine.
type Caster func(in, out *vector.Vector) error

// Run prepares both vectors and converts.
func (c Caster) Run(in, out *vector.Vector) error {
	in.Flatten()
	out.Reset(in.Len)
	out.Nulls = in.Nulls
	return c(in, out)
}

// SameRepresentation reports whether every value of one type is, bit for bit, the same value of another.
func SameRepresentation(from, to types.Type) bool {
	switch {
	case from.IsInteger() && to.IsInteger(), from.IsFloating() && to.IsFloating():
		return from.Kind <= to.Kind
	case to.Kind == types.KindDecimal:
		from = from.AsDecimal()
		return from.Kind == to.Kind && from.Scale == to.Scale && from.Precision <= to.Precision
	case from.IsText() && to.Kind == types.KindString:
		return true
	case from.IsText() && (to.Kind == types.KindVarchar || to.Kind == from.Kind):
		return from.Length > 0 && from.Length <= to.Length
	}
	return from.Equal(to)
}

func cannotCast(from, to types.Type) error {
	return sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", from, to)
}

// Caster fails if no value of one type can become the other.
func (r Rules) Caster(from, to types.Type) (Caster, error) {
	c := conversion{r, from, to}
	var caster Caster
	switch {
	case from.Kind == types.KindNull:
		caster = func(_, _ *vector.Vector) error { return nil }
	case SameRepresentation(from, to):
		caster = share
	case from.IsNested() && from.Kind == to.Kind && len(from.Fields) == len(to.Fields):
		return c.nested()
	case from.Layout() == types.LayoutBytes && to.Layout() == types.LayoutBytes && (r.Hive || from.IsText() && to.IsText()):
		caster = c.refit
	case from.IsText():
		caster = c.fromText()
	case to.IsText():
		caster = c.toText()
	default:
		caster = c.scalar()
	}
	if caster == nil {
		return nil, cannotCast(from, to)
	}
	return caster, nil
}

type conversion struct {
	Rules
	from, to types.Type
}

func share(in, out *vector.Vector) error {
	out.Slice(in, 0, in.Len)
	return nil
}

// eachRow applies a conversion of one value that reports whether the value fits.
func (c conversion) eachRow(convert func(in, out *vector.Vector, i int) bool) Caster {
	return func(in, out *vector.Vector) error {
		for i := range in.Len {
			if !in.IsNull(i) && !convert(in, out, i) {
				if err := c.refuse(in, out, i); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (c conversion) refuse(in, out *vector.Vector, i int) error {
	if c.Lenient {
		out.SetNull(i)
		return nil
	}
	text := string(c.Formatter(c.from)(nil, in, i))
	switch {
	case c.from.IsText() || c.to.IsText():
		return TextError(text, c.to)
	case c.to.IsNumeric():
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "value %s is out of range for type %s", text, c.to)
	}
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, "value %s is out of range for type %s", text, c.to)
}

// refit shortens spans, and copies no bytes.
func (c conversion) refit(in, out *vector.Vector) error {
	out.Data = in.Data
	for i, span := range in.Spans {
		length, ok := c.FittedLength(View(in.Bytes(i)), c.to)
		if !ok && !in.IsNull(i) {
			return c.refuse(in, out, i)
		}
		out.Spans[i] = vector.Span{Start: span.Start, Len: uint32(length)}
	}
	return nil
}

func (c conversion) fromText() Caster {
	parse := c.Parser(c.to)
	if parse == nil {
		return nil
	}
	return c.eachRow(func(in, out *vector.Vector, i int) bool { return parse(out, i, View(in.Bytes(i))) })
}

// TextFormatter shows values as a cast to STRING does.
func (s Style) TextFormatter(t types.Type) Formatter {
	switch {
	case t.Kind == types.KindBoolean && s.Hive:
		return booleanFormatter("FALSE", "TRUE")
	case t.Kind == types.KindBoolean:
		return booleanFormatter("false", "true")
	case t.IsText():
		return s.Formatter(types.String)
	}
	return s.Formatter(t)
}

func (c conversion) toText() Caster {
	format := c.TextFormatter(c.from)
	if c.to.Length == 0 && c.to.Kind != types.KindChar {
		return func(in, out *vector.Vector) error {
			data := out.Data
			for i := range out.Spans {
				if start := len(data); !in.IsNull(i) && start <= vector.MaxDataBytes {
					data = format(data, in, i)
					out.Spans[i] = vector.Span{Start: uint32(start), Len: uint32(len(data) - start)}
				}
			}
			out.SetData(data)
			return nil
		}
	}
	return c.eachRow(func(in, out *vector.Vector, i int) bool {
		start := len(out.Data)
		data := format(out.Data, in, i)
		length, ok := c.FittedLength(View(data[start:]), c.to)
		out.SetAppended(i, data[:start+length])
		return ok
	})
}

// nested converts children by position. It first copies the rows that are not NULL, because a list's children may hold
// values of other rows, which must raise no error.
func (c conversion) nested() (Caster, error) {
	children := make([]Caster, len(c.from.Fields))
	for f := range children {
		var err error
		if children[f], err = c.Caster(c.from.Fields[f].Type, c.to.Fields[f].Type); err != nil {
			return nil, cannotCast(c.from, c.to)
		}
	}
	own := vector.New(c.from)
	return func(in, out *vector.Vector) error {
		view := &vector.Vector{Type: c.from}
		view.Slice(in, 0, in.Len)
		if c.from.Layout() == types.LayoutList && in.Nulls != nil {
			view.Spans = slices.Clone(in.Spans)
			for i, null := range in.Nulls {
				view.Spans[i].Len *= uint32(vector.Bit(!null))
			}
		}
		own.Reset(0)
		own.Append(view)
		out.Spans = own.Spans
		for f, cast := range children {
			if c.from.Kind == types.KindStruct {
				own.Children[f].AddNulls(in.Nulls)
			}
			if err := cast.Run(own.Children[f], out.Children[f]); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
