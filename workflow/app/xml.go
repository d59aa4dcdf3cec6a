// Package app reads Oozie's files: workflows, coordinators, bundles and properties. It knows what they mean, such as the
// instances of a dataset that an action needs, and runs nothing. Every schema version is read alike.
package app

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"skep/workflow/el"
)

// The limits on a file.
const (
	MaxDefinitionBytes = 1 << 20
	maxDepth           = 50
)

// Element is an XML element, without its namespace. Its methods take nil for an element that is missing.
type Element struct {
	Name       string
	Attributes map[string]string
	// Content is the text within it, without the blanks at its ends.
	Content  string
	Children []*Element
	Line     int
}

// DecodeText gives the text of a file that may start with a byte order mark, with Unix's line ends.
func DecodeText(data []byte) string {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data); err == nil {
		data = decoded
	}
	return string(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
}

func readCharset(label string, input io.Reader) (io.Reader, error) {
	if strings.HasPrefix(strings.ToLower(label), "utf") {
		return input, nil // DecodeText has been there.
	}
	charset, err := htmlindex.Get(label)
	if err != nil {
		return nil, err
	}
	return charset.NewDecoder().Reader(input), nil
}

// ParseXML reads a document that DecodeText has given. Entities that it declares are not expanded.
func ParseXML(text string) (*Element, error) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = readCharset
	open, contents := []*Element{{}}, [][]byte{nil}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		last := len(open) - 1
		switch token := token.(type) {
		case xml.StartElement:
			e := newElement(token)
			e.Line, _ = decoder.InputPos()
			open[last].Children = append(open[last].Children, e)
			if open, contents = append(open, e), append(contents, nil); len(open) > maxDepth {
				return nil, e.Errorf("elements are nested more than %d deep", maxDepth)
			}
		case xml.CharData:
			contents[last] = append(contents[last], token...)
		case xml.EndElement:
			open[last].Content = string(bytes.TrimSpace(contents[last]))
			open, contents = open[:last], contents[:last]
		}
	}
	if len(open[0].Children) != 1 {
		return nil, errors.New("an XML document has exactly one element at its top")
	}
	return open[0].Children[0], nil
}

func newElement(start xml.StartElement) *Element {
	e := &Element{Name: start.Name.Local, Attributes: map[string]string{}}
	for _, attribute := range start.Attr {
		if attribute.Name.Space == "" && attribute.Name.Local != "xmlns" {
			e.Attributes[attribute.Name.Local] = strings.TrimSpace(attribute.Value)
		}
	}
	return e
}

// Errorf makes an error that says where the element is.
func (e *Element) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %w", e.Line, fmt.Errorf(format, args...))
}

// Attribute returns "" if there is none.
func (e *Element) Attribute(name string) string {
	if e == nil {
		return ""
	}
	return e.Attributes[name]
}

// All lists the children that have one of the names, or all of them if none is given.
func (e *Element) All(names ...string) (found []*Element) {
	for i := 0; e != nil && i < len(e.Children); i++ {
		if child := e.Children[i]; names == nil || slices.Contains(names, child.Name) {
			found = append(found, child)
		}
	}
	return found
}

// Child returns the first child of a name, or nil.
func (e *Element) Child(name string) *Element { return cmp.Or(e.All(name)...) }

// Text is the content of the first child of a name, or "".
func (e *Element) Text(name string) string { return cmp.Or(e.Child(name), &Element{}).Content }

// Texts is the content of each child that has one of the names.
func (e *Element) Texts(names ...string) (texts []string) {
	for _, child := range e.All(names...) {
		texts = append(texts, child.Content)
	}
	return texts
}

// Walk yields the element and all within it.
func (e *Element) Walk() iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		for pending := []*Element{e}; e != nil && len(pending) > 0 && yield(pending[0]); {
			pending = append(pending[1:], pending[0].Children...)
		}
	}
}

// Map returns a copy in which each content and attribute has been through change.
func (e *Element) Map(change func(string) (string, error)) (_ *Element, err error) {
	if e == nil {
		return nil, nil
	}
	mapped := &Element{Name: e.Name, Line: e.Line, Attributes: map[string]string{}}
	if mapped.Content, err = change(e.Content); err != nil {
		return nil, e.Errorf("%w", err)
	}
	for name, value := range e.Attributes {
		if mapped.Attributes[name], err = change(value); err != nil {
			return nil, e.Errorf("%w", err)
		}
	}
	for _, child := range e.Children {
		if child, err = child.Map(change); err != nil {
			return nil, err
		}
		mapped.Children = append(mapped.Children, child)
	}
	return mapped, nil
}

// Check looks at the syntax and the functions of every expression within the element.
func (e *Element) Check(scope el.Scope) error {
	_, err := e.Map(func(text string) (string, error) { return text, scope.Check(text) })
	return err
}

// Allow refuses any child whose name is not among the words, so that a misspelt one is not taken for absent.
func (e *Element) Allow(words string) (err error) {
	for _, child := range e.All() {
		if !slices.Contains(strings.Fields(words), child.Name) {
			err = errors.Join(err, child.Errorf("<%s> does not belong in <%s>", child.Name, e.Name))
		}
	}
	return err
}
