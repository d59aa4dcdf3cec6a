package function

import (
	"encoding/xml"
	"fmt"
	"math"
	"strings"

	"github.com/antchfx/xmlquery"
	"github.com/antchfx/xpath"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// Limits that keep the recursive XPath library within the stack.
const (
	maxXMLDepth   = 1000
	maxXPathBytes = 4096
)

var xpathFunctions = []declaration{
	xpathFunction(Manual{"xpath(xml, path)", "The text and attribute nodes that an XPath 1.0 expression selects.",
		"xpath('<a><b>1</b><b>2</b></a>', 'a/b/text()')", `["1","2"]`}, "", textArray),
	xpathFunction(Manual{"xpath_string(xml, path)", "The text of the first node.", "xpath_string('<a><b>1</b></a>', 'a/b')", "1"}, "", types.String),
	xpathFunction(Manual{"xpath_boolean(xml, path)", "Whether it is true, or selects a node.", "xpath_boolean('<a/>', 'a/b')", "false"},
		"", types.Boolean),
	xpathFunction(Manual{"xpath_short(xml, path)", "Its value as a smallint, or 0.", "xpath_short('<a>7</a>', 'a')", "7"}, "", types.SmallInt),
	xpathFunction(Manual{"xpath_int(xml, path)", "Its value as an int, or 0.", "xpath_int('<a>7</a>', 'a * 2')", "14"}, "", types.Int),
	xpathFunction(Manual{"xpath_long(xml, path)", "Its value as a bigint, or 0.", "xpath_long('<a>x</a>', 'a')", "0"}, "", types.BigInt),
	xpathFunction(Manual{"xpath_float(xml, path)", "Its value as a float, or NaN.", "xpath_float('<a>1.5</a>', 'a')", "1.5"}, "", types.Float),
	xpathFunction(Manual{"xpath_double(xml, path)", "Its value as a double, or NaN.", "xpath_double('<a>x</a>', 'a')", "NaN"},
		"xpath_double xpath_number", types.Double),
}

func compileXPath(path string) (*xpath.Expr, error) {
	if path == "" {
		return nil, nil
	}
	if len(path) > maxXPathBytes {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "an XPath expression is longer than %d bytes", maxXPathBytes)
	}
	compiled, err := xpath.Compile(path)
	if err != nil {
		return nil, badArgument("invalid XPath %q: %v", convert.Excerpt(path), err)
	}
	return compiled, nil
}

func xpathFunction(manual Manual, names string, result types.Type) declaration {
	return declaration{
		Manual: manual, names: names, typing: takes(aText, aText).gives(result),
		kernel: compiling(1, compileXPath, func(r *row, path *xpath.Expr) {
			if path == nil || r.text(0) == "" {
				r.setNull()
			} else if err := evaluateXPath(r, path); err != nil {
				r.invalid("%s of %q: %v", r.name, convert.Excerpt(r.text(0)), err)
			}
		}),
	}
}

func parseXML(text string) (*xmlquery.Node, error) {
	if strings.Count(text, "<") > maxXMLDepth {
		decoder := xml.NewDecoder(strings.NewReader(text))
		for depth := 0; ; {
			token, err := decoder.RawToken()
			if err != nil {
				break
			}
			switch token.(type) {
			case xml.StartElement:
				depth++
			case xml.EndElement:
				depth--
			}
			if depth > maxXMLDepth {
				return nil, fmt.Errorf("elements are nested more than %d deep", maxXMLDepth)
			}
		}
	}
	return xmlquery.Parse(strings.NewReader(text))
}

func evaluateXPath(r *row, path *xpath.Expr) (err error) {
	document, err := parseXML(r.text(0))
	if err != nil {
		return err
	}
	// The library reports an operand of the wrong type by panicking.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	var text string
	var truth bool
	number := math.NaN()
	switch value := path.Evaluate(xmlquery.CreateXPathNavigator(document)).(type) {
	case bool:
		text, truth, number = fmt.Sprint(value), value, float64(vector.Bit(value))
	case float64:
		text, truth, number = string(convert.AppendPostgresFloat(nil, value, 64)), value != 0 && !math.IsNaN(value), value
	case string:
		text, truth = value, value != ""
	case *xpath.NodeIterator:
		for value.MoveNext() {
			if !truth {
				text, truth = value.Current().Value(), true
			}
			if r.result.Kind == types.KindArray && value.Current().NodeType() > xpath.ElementNode {
				r.appendText(value.Current().Value())
			}
		}
	}
	if parsed, ok := convert.ParseFloat(strings.TrimSpace(text), 64); ok {
		number = parsed
	}
	switch t := r.result; {
	case t.Kind == types.KindString:
		r.setText(text)
	case t.Kind == types.KindBoolean:
		r.setBool(truth)
	case t.IsInteger():
		least, most := t.IntegerRange()
		r.setInt(max(least, min(saturate(number), most)))
	case t.IsFloating():
		r.setFloat(number)
		r.roundToType(r.out.Floats[r.i : r.i+1])
	}
	return nil
}
