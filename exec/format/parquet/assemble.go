package parquet

import (
	"errors"
	"io"
	"slices"
	"strings"

	"skep/exec/column"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var errShape = errors.New("its parts disagree about how many values there are")

// assembler builds nested vectors from leaves, in new memory. It reads only the leaves that the wanted type needs.
//
// Building a node leaves the page reader holding the levels of some leaf below it, from which its parents are built.
type assembler struct {
	*Decoder
	r     io.ReaderAt
	file  *File
	group int
}

func (a assembler) fill(chunk *column.Chunk, top *node, want types.Type) error {
	v, err := a.build(top, want)
	if err != nil {
		return err
	}
	if v.Len != chunk.Rows {
		return errShape
	}
	chunk.Flat, chunk.Nulls = v, v.Nulls
	return nil
}

func (a assembler) build(n *node, want types.Type) (*vector.Vector, error) {
	isList := n.typ.Layout() == types.LayoutList
	switch {
	case n.element != nil && !want.IsNested():
		return a.leaf(n, want)
	case n.typ.Kind == types.KindStruct && want.Kind == types.KindStruct:
		return a.structure(n, want)
	case isList && want.Kind == n.typ.Kind:
		return a.list(n, n.children, want)
	case isList && want.Kind == types.KindMap && n.typ.Element().Kind == types.KindStruct && len(n.children[0].children) == 2:
		return a.list(n, n.children[0].children, want)
	// Older writers leave it to the reader whether a list's group of one field is a struct or just a wrapper.
	case n.repetition > 0 && n.typ.Kind == types.KindStruct && len(n.children) == 1:
		return a.build(n.children[0], want)
	case n.repetition > 0 && want.Kind == types.KindStruct && len(want.Fields) == 1:
		wrapper := levels{n.repetition, n.enclosing, n.enclosing}
		return a.structure(parent(types.KindStruct, wrapper, n), want)
	}
	return nil, sqlerr.New(sqlerr.DatatypeMismatch, "type %s cannot be read as %s", n.typ, want)
}

func (a assembler) readLeaf(n *node) error {
	for n.element == nil {
		n = n.children[0]
	}
	if err := a.pages.read(a.r, a.file, a.group, n, false); err != nil {
		return err
	}
	a.pages.spellOutDefinitions()
	if n.repetition == 0 {
		clear(grow(&a.pages.repetitions, a.pages.count))
	}
	return nil
}

// nulls has an element for each of a node's values.
func (a assembler) nulls(n *node) (nulls []bool) {
	for i, definition := range a.pages.definitions {
		if a.pages.repetitions[i] <= n.repetition && definition >= n.enclosing {
			nulls = append(nulls, definition < n.definition)
		}
	}
	return nulls
}

func nilIfNone(nulls []bool) []bool {
	if slices.Contains(nulls, true) {
		return nulls
	}
	return nil
}

func (a assembler) leaf(n *node, want types.Type) (*vector.Vector, error) {
	if err := a.readLeaf(n); err != nil {
		return nil, err
	}
	if a.pages.coded() && want.Layout() == types.LayoutBytes {
		if dictionary, err := a.pages.dictionary.as(n, want); err == nil && dictionary.Nulls == nil && dictionary.Len > 0 {
			return a.codedText(dictionary, nilIfNone(a.nulls(n)))
		}
	}
	if err := a.pages.expandCodes(); err != nil {
		return nil, err
	}
	values, err := a.pages.values.as(n, want)
	if err != nil {
		return nil, err
	}
	v := ownCopy(values)
	a.spreadVector(v, nilIfNone(a.nulls(n)))
	return v, nil
}

// codedText keeps a leaf's dictionary. It is flattened at once, since the tasks that share it must not change it.
func (a assembler) codedText(dictionary *vector.Vector, nulls []bool) (*vector.Vector, error) {
	if err := checkCodes(a.pages.codes, dictionary.Len); err != nil {
		return nil, err
	}
	codes, v := spread(slices.Clone(a.pages.codes), nulls), &vector.Vector{Type: dictionary.Type}
	copy(v.ResetCodes(len(codes), ownCopy(dictionary).Lasting()), codes)
	v.Nulls = nulls
	v.Flatten()
	return v, nil
}

// structure matches fields by name. One that the file lacks is NULL.
func (a assembler) structure(n *node, want types.Type) (*vector.Vector, error) {
	v := &vector.Vector{Type: want, Children: make([]*vector.Vector, len(want.Fields))}
	anyRead := false
	for f, field := range want.Fields {
		at := slices.IndexFunc(n.children, func(child *node) bool { return child.name == field.Name })
		if at < 0 {
			at = slices.IndexFunc(n.children, func(child *node) bool { return strings.EqualFold(child.name, field.Name) })
		}
		if at >= 0 {
			var err error
			if v.Children[f], err = a.build(n.children[at], field.Type); err != nil {
				return nil, err
			}
			anyRead = true
		}
	}
	if !anyRead {
		if err := a.readLeaf(n); err != nil {
			return nil, err
		}
	}
	nulls := a.nulls(n)
	v.Len, v.Nulls = len(nulls), nilIfNone(nulls)
	for f, child := range v.Children {
		if child == nil {
			v.Children[f] = vector.Repeat(want.Fields[f].Type, types.NullValue, v.Len)
		} else if child.Len != v.Len {
			return nil, errShape
		}
	}
	return v, nil
}

func (a assembler) list(n *node, children []*node, want types.Type) (*vector.Vector, error) {
	v := &vector.Vector{Type: want, Spans: []vector.Span{}}
	for c, child := range children {
		built, err := a.build(child, want.Fields[c].Type)
		if err != nil {
			return nil, err
		}
		v.Children = append(v.Children, built)
	}
	entry := n.repeated()
	var entries uint32
	for i, definition := range a.pages.definitions {
		repetition := a.pages.repetitions[i]
		if repetition <= n.repetition && definition >= n.enclosing {
			v.Spans = append(v.Spans, vector.Span{Start: entries})
		}
		if repetition <= entry.repetition && definition >= entry.enclosing {
			if len(v.Spans) == 0 {
				return nil, errShape
			}
			v.Spans[len(v.Spans)-1].Len++
			entries++
		}
	}
	if slices.ContainsFunc(v.Children, func(child *vector.Vector) bool { return child.Len != int(entries) }) {
		return nil, errShape
	}
	v.Len, v.Nulls = len(v.Spans), nilIfNone(a.nulls(n))
	return v, nil
}
