package parser

import (
	"strconv"
	"strings"

	"skep/sql/ast"
	"skep/sql/sqlerr"
)

type wordSet map[string]bool

func words(text string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

const reservedWords = `all and as between case create cross distinct else end except false from full group having in inner
	intersect into is join like not null on or order select then true union using when where with`

var (
	// reserved words are names only in quotes, after AS or after a dot. Hive and PostgreSQL both reserve all of them.
	reserved = words(reservedWords)
	// clauseWords may follow a table or a select item, so they are not taken for its alias.
	clauseWords = words(reservedWords + ` left right natural lateral limit offset fetch for window qualify minus insert
		tablesample set returning ilike rlike regexp`)
	// wordsBeforeBy start a clause only if BY follows.
	wordsBeforeBy = words("sort distribute cluster")
)

// ReservedWords lists the keywords that are names only in quotes.
func ReservedWords() []string { return strings.Fields(reservedWords) }

func (t *token) isLabel() bool { return t.kind == wordToken || t.kind == quotedToken }

func (t *token) isName() bool { return t.isLabel() && !t.in(reserved) }

func (p *parser) name() string {
	if p.peek(0).in(reserved) {
		p.expected("a name; a reserved word needs quotes")
	}
	return p.label()
}

// label is a name in a place where keywords cannot be meant.
func (p *parser) label() string {
	if !p.peek(0).isLabel() {
		p.expected("a name")
	}
	return p.take().text
}

func (p *parser) names() []string { return parenthesizedList(p, p.name) }

func (p *parser) dottedName() []string {
	parts := []string{p.name()}
	for p.at(".") && p.peek(1).isLabel() {
		p.take()
		parts = append(parts, p.label())
	}
	return parts
}

func (p *parser) objectName() ast.ObjectName {
	first := p.peek(0)
	name := ast.ObjectName{At: p.here(), Parts: p.dottedName()}
	if len(name.Parts) == 1 && first.kind == quotedToken && p.text[first.start] == '`' {
		// Hive reads `db.table` as two names.
		if schema, table, _ := strings.Cut(first.text, "."); schema != "" && table != "" {
			name.Parts = []string{schema, table}
		}
	}
	if len(name.Parts) > 3 {
		p.invalid(name.At, "a qualified name has at most three parts")
	}
	return name
}

// atClause reports whether a clause starts at the given distance.
func (p *parser) atClause(ahead int) bool {
	t := p.peek(ahead)
	return t.in(clauseWords) || t.in(wordsBeforeBy) && p.peek(ahead+1).is("by")
}

func (p *parser) atBareAlias() bool { return p.peek(0).isLabel() && !p.atClause(0) }

func (p *parser) atString() bool { return p.peek(0).kind == stringToken }

// stringValue reads a string and those that are joined to it: any in Hive, and those on later lines in PostgreSQL.
func (p *parser) stringValue() string {
	if !p.atString() {
		p.expected("a quoted string")
	}
	last := p.take()
	parts := []string{last.text}
	for p.atString() && (p.dialect.BackslashEscapes || strings.Contains(p.text[last.end:p.peek(0).start], "\n")) {
		last = p.take()
		parts = append(parts, last.text)
	}
	return strings.Join(parts, "")
}

// singleString is for places where two strings may stand side by side. A name cannot be meant, so "text" is one too.
func (p *parser) singleString() string {
	if t := p.peek(0); t.kind != stringToken && (t.kind != quotedToken || p.text[t.start] != '"') {
		p.expected("a quoted string")
	}
	return p.take().text
}

// integer reads a whole number within bounds.
func (p *parser) integer(what string, lowest, highest int) int {
	t := p.peek(0)
	n, err := strconv.Atoi(t.text)
	switch {
	case t.kind != numberToken:
		p.expected("a whole number")
	case err != nil || n < lowest || n > highest:
		p.fail(sqlerr.New(sqlerr.InvalidParameterValue, "%s must be a whole number from %d to %d", what, lowest, highest))
	default:
		p.take()
		return n
	}
	return lowest
}
