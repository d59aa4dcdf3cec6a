package parser

import "skep/sql/ast"

// columns reads a list of columns and constraints in parentheses.
func (p *parser) columns(constraints *[]ast.Constraint) []ast.ColumnDefinition {
	var columns []ast.ColumnDefinition
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if p.atTableConstraint() {
			*constraints = append(*constraints, p.tableConstraint())
		} else {
			columns = append(columns, p.column(constraints))
		}
	}
	p.expect(")")
	return columns
}

func (p *parser) atTableConstraint() bool {
	return p.at("constraint") || p.at("primary", "key") || p.at("foreign", "key") || p.at("unique", "(") || p.at("check", "(")
}

func (p *parser) column(constraints *[]ast.Constraint) ast.ColumnDefinition {
	column := ast.ColumnDefinition{At: p.here(), Name: p.name()}
	if p.at(",") || p.at(")") {
		return column
	}
	column.Type = p.columnType()
	for p.columnClause(&column, constraints) {
	}
	return column
}

func (p *parser) columnClause(column *ast.ColumnDefinition, constraints *[]ast.Constraint) bool {
	constraint := ast.Constraint{At: p.here(), Columns: []string{column.Name}}
	if p.accept("constraint") {
		constraint.Name = p.name()
	}
	switch {
	case p.at("comment"):
		column.Comment = p.comment()
	case p.at("collate"):
		p.collation()
	case p.accept("null"):
	case p.accept("not", "null"):
		column.NotNull = !p.constraintDisabled()
	case p.accept("default"):
		if text := p.defaultText(); !p.constraintDisabled() {
			column.Default = text
		}
	case p.at("generated"):
		p.unsupported("a generated column")
	case p.accept("primary", "key"):
		constraint.Kind = ast.PrimaryKey
	case p.accept("unique"):
		constraint.Kind = ast.Unique
	case p.at("references"):
		constraint.Kind, constraint.Text = ast.ForeignKey, p.reference()
	case p.accept("check"):
		constraint.Kind, constraint.Text = ast.Check, p.checkText()
	default:
		if constraint.Name != "" {
			p.expected("a constraint")
		}
		return false
	}
	if constraint.Kind != "" {
		constraint.Disabled = p.constraintDisabled()
		*constraints = append(*constraints, constraint)
	}
	return true
}

func (p *parser) defaultText() string {
	first := p.index
	p.exprAbove(predicateLevel)
	return p.textFrom(first)
}

func (p *parser) checkText() string {
	first := p.index
	p.expr()
	return p.textFrom(first)
}

func (p *parser) reference() string {
	p.expect("references")
	first := p.index
	p.objectName()
	if p.at("(") {
		p.names()
	}
	text := p.textFrom(first)
	for p.accept("on", "delete") || p.accept("on", "update") {
		if !p.accept("no", "action") && !p.accept("restrict") {
			p.unsupported("a foreign key's action")
		}
	}
	return text
}

func (p *parser) constraintDisabled() bool {
	disabled := p.accept("not", "enforced") || p.acceptAny("enable", "enforced", "disable") == "disable"
	p.acceptAny("validate", "novalidate")
	p.acceptAny("rely", "norely")
	return disabled
}

func (p *parser) tableConstraint() ast.Constraint {
	constraint := ast.Constraint{At: p.here()}
	if p.accept("constraint") {
		constraint.Name = p.name()
	}
	switch p.expectAny("primary", "unique", "foreign", "check") {
	case "primary":
		p.expect("key")
		constraint.Kind, constraint.Columns = ast.PrimaryKey, p.names()
	case "unique":
		constraint.Kind, constraint.Columns = ast.Unique, p.names()
	case "foreign":
		p.expect("key")
		constraint.Kind, constraint.Columns, constraint.Text = ast.ForeignKey, p.names(), p.reference()
	default:
		constraint.Kind, constraint.Text = ast.Check, p.checkText()
	}
	constraint.Disabled = p.constraintDisabled()
	return constraint
}
