package parser

import (
	"strings"

	"skep/sql/ast"
)

var missingShows = words("locks transactions compactions grant roles role current principals indexes index materialized connectors")

func (p *parser) show(at ast.At) ast.Statement {
	show := &ast.Show{At: at}
	switch {
	case p.acceptAny("databases", "schemas") != "":
		show.Kind, show.Pattern = ast.ShowSchemas, p.pattern()
	case p.accept("tables"):
		show.Kind, show.Name, show.Pattern = ast.ShowTables, p.container(), p.pattern()
	case p.accept("views"):
		show.Kind, show.Name, show.Pattern = ast.ShowViews, p.container(), p.pattern()
	case p.accept("functions"):
		show.Kind, show.Pattern = ast.ShowFunctions, p.pattern()
	case p.accept("columns"):
		if show.Kind, show.Name = ast.ShowColumns, p.container(); show.Name.Parts == nil {
			p.expected("FROM")
		}
		show.Name.Parts = append(p.container().Parts, show.Name.Parts...)
		show.Pattern = p.pattern()
	case p.accept("history"):
		p.acceptAny("for", "from")
		p.accept("table")
		show.Kind, show.Name = ast.ShowHistory, p.objectName()
	case p.accept("partitions"):
		p.showPartitions(show)
	case p.accept("tblproperties"):
		if show.Kind, show.Name = ast.ShowProperties, p.objectName(); p.at("(") {
			show.Pattern = parenthesized(p, p.singleString)
		}
	case p.accept("create"):
		show.Kind = ast.ShowCreateSchema
		if kind := p.expectAny("table", "view", "database", "schema"); kind == "table" || kind == "view" {
			show.Kind = ast.ShowCreateTable
		}
		show.Name = p.objectName()
	case p.at("table", "extended"):
		p.unsupported("SHOW TABLE EXTENDED (use DESCRIBE FORMATTED)")
	case p.peek(0).in(missingShows):
		p.unsupported("SHOW " + strings.ToUpper(p.peek(0).text))
	case p.accept("conf"):
		show.Pattern = p.singleString()
	case !p.accept("all"):
		show.Pattern = p.settingName()
	}
	return show
}

func (p *parser) showPartitions(show *ast.Show) {
	show.Kind, show.Name, show.Partition = ast.ShowPartitions, p.objectName(), p.partitionFilter()
	show.Where = p.condition("where")
	if p.accept("order", "by") {
		show.OrderBy = p.orderItems()
	}
	show.Limit = p.condition("limit")
}

func (p *parser) container() ast.ObjectName {
	if p.acceptAny("from", "in") == "" {
		return ast.ObjectName{}
	}
	return p.objectName()
}

func (p *parser) pattern() string {
	switch like := p.accept("like"); {
	case p.atString():
		return p.stringValue()
	case like || p.peek(0).isName():
		return p.name()
	}
	return ""
}

func (p *parser) describe(at ast.At) ast.Statement {
	describe := &ast.Describe{At: at, Kind: ast.TableObject}
	// Each of these words may also be a table's name.
	named := func(choices ...string) string {
		if p.peek(1).kind == endToken || p.peek(1).is(".") {
			return ""
		}
		return p.acceptAny(choices...)
	}
	switch named("database", "schema", "function", "table") {
	case "database", "schema":
		describe.Kind = ast.SchemaObject
	case "function":
		describe.Kind = ast.MacroObject
	}
	describe.Extended = named("extended", "formatted") != ""
	if describe.Kind == ast.MacroObject {
		if p.atEnd() {
			p.expected("a function's name")
		}
		describe.Name = ast.ObjectName{At: p.here(), Parts: []string{p.take().text}}
		return describe
	}
	describe.Name, describe.Partition = p.objectName(), p.partitionSpec()
	if p.peek(0).isName() {
		describe.Column = p.dottedName()
	}
	return describe
}
