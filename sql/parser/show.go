package parser

import (
	"strings"

	"skep/sql/ast"
)

var missingShows = words("locks transactions compactions indexes index materialized connectors")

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
	case p.acceptAny("grant", "grants") != "":
		return p.showGrants(at)
	case p.accept("roles"):
		show.Kind = ast.ShowRoles
	case p.accept("current", "roles"):
		show.Kind = ast.ShowCurrentRoles
	case p.accept("role", "grant"):
		show.Kind, show.Pattern = ast.ShowRoleGrants, p.grantee()
	case p.accept("principals"):
		show.Kind, show.Pattern = ast.ShowPrincipals, p.name()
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

func (p *parser) showGrants(at ast.At) ast.Statement {
	show := &ast.ShowGrants{At: at}
	if p.accept("for"); !p.atEnd() && !p.at("on") {
		show.Principal = p.grantee()
	}
	if !p.accept("on") || p.accept("all") {
		return show
	}
	show.Kind = ast.TableObject
	if kind := p.acceptAny("schema", "database", "table"); kind == "schema" || kind == "database" {
		show.Kind = ast.SchemaObject
	}
	if show.Name = p.objectName(); show.Kind == ast.TableObject && p.at("(") {
		show.Columns = p.names()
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
