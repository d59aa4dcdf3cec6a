// Package parser reads HiveQL and PostgreSQL by recursive descent. Both grammars are always accepted; the dialect decides
// only what the same text means.
package parser

import (
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// The limits on a statement.
const (
	MaxStatementBytes = 16 << 20
	// MaxTokens bounds the memory of the tree and the plan, which is some hundred bytes a token.
	MaxTokens = 3_000_000
	// MaxDepth bounds the height of the tree, so that whatever walks it may recurse.
	MaxDepth        = 2000
	MaxGroupingSets = 4096
	MaxParameters   = 65535
)

// Parsed is one statement.
type Parsed struct {
	Statement ast.Statement
	// Text is the statement without the comments around it and its semicolon.
	Text string
	// HiveSyntax is set if PostgreSQL would not have parsed the statement for its use of HiveQL.
	HiveSyntax bool
	// Parameters is the highest n of any $n.
	Parameters int
}

// Script reads statements one at a time, since one may change the dialect of the next. Offsets are in the whole text.
type Script struct {
	text   string
	offset int
}

// NewScript starts at the beginning of text.
func NewScript(text string) *Script { return &Script{text: text} }

// More skips blanks, comments and empty statements, and reports whether anything is left.
func (s *Script) More() bool {
	l := lexer{text: s.text, offset: s.offset}
	for l.skipBlanks() && l.offset < len(l.text) && l.text[l.offset] == ';' {
		l.offset++
	}
	s.offset = l.offset
	return s.offset < len(s.text)
}

// Next parses the next statement.
func (s *Script) Next(d *dialect.Features) (Parsed, error) {
	s.More()
	p := newParser(s.text, s.offset, d)
	s.offset = p.end().end
	statement := p.statement()
	if err := p.finish(); err != nil {
		return Parsed{}, hintAtDialect(err, p)
	}
	return Parsed{Statement: statement, Text: p.textFrom(0), HiveSyntax: p.hiveSyntax, Parameters: p.parameters}, nil
}

// NextText takes the next statement without parsing it.
func (s *Script) NextText(d *dialect.Features) string {
	s.More()
	statement, rest, _ := Cut(s.text[s.offset:], d)
	s.offset = len(s.text) - len(rest)
	return statement
}

func hintAtDialect(err *sqlerr.Error, failed *parser) *sqlerr.Error {
	if err.Code != sqlerr.SyntaxError {
		return err
	}
	other := newParser(failed.text, failed.tokens[0].start, failed.dialect.Other())
	other.statement()
	if other.finish() != nil {
		return err
	}
	return err.WithHint("The %s dialect accepts this statement: SET dialect = %[1]s.", other.dialect.Name)
}

// Statement parses a text that holds exactly one statement.
func Statement(text string, d *dialect.Features) (Parsed, error) {
	script := NewScript(text)
	parsed, err := script.Next(d)
	if err == nil && script.More() {
		return Parsed{}, sqlerr.New(sqlerr.SyntaxError, "only one statement is allowed here").At(script.offset)
	}
	return parsed, err
}

// Query parses the text of a query.
func Query(text string, d *dialect.Features) (*ast.Query, error) {
	return parseWhole(text, d, (*parser).query)
}

// Expression parses the text of an expression.
func Expression(text string, d *dialect.Features) (ast.Expr, error) {
	return parseWhole(text, d, (*parser).expr)
}

// Type parses the name of a type.
func Type(text string, d *dialect.Features) (types.Type, error) {
	return parseWhole(text, d, (*parser).columnType)
}

func parseWhole[T any](text string, d *dialect.Features, rule func(*parser) T) (T, error) {
	p := newParser(text, 0, d)
	result := rule(p)
	if rest := (Script{text: text, offset: p.end().end}); rest.More() {
		p.failAt(rest.offset, sqlerr.New(sqlerr.SyntaxError, "unexpected text after the semicolon"))
	}
	if err := p.finish(); err != nil {
		var zero T
		return zero, err
	}
	return result, nil
}

// Cut splits text at its first semicolon outside quotes and comments, without parsing it.
func Cut(text string, d *dialect.Features) (statement, rest string, found bool) {
	l := lexer{text: text, dialect: d}
	for {
		if t := l.next(); t.kind == endToken {
			return text[:t.start], text[t.end:], t.end > t.start
		}
	}
}
