package parser

import (
	"strings"

	"skep/sql/ast"
)

func (p *parser) defineRole(role *ast.DefineRole) ast.Statement {
	if role.Name = p.name(); role.Name == "current_user" {
		p.unsupported("CURRENT_USER in place of a name")
	}
	for p.accept("with"); !p.atEnd(); {
		switch word := p.acceptAny("superuser", "nosuperuser", "login", "nologin", "encrypted", "password", "inherit"); word {
		case "superuser", "nosuperuser":
			role.Admin = new(word == "superuser")
		case "login", "nologin":
			role.CanLogIn = new(word == "login")
		case "password":
			if role.Password = new(""); !p.accept("null") {
				*role.Password = p.stringValue()
			}
		case "":
			if p.peek(0).kind != wordToken {
				// The token is not shown, since it may be a password.
				p.invalid(p.here(), "syntax error: expected PASSWORD, LOGIN or SUPERUSER")
			}
			p.unsupported("the role option " + strings.ToUpper(p.peek(0).text))
		}
	}
	return role
}

// grantee takes Hive's USER or ROLE before a name, which changes nothing: both share one name space.
func (p *parser) grantee() string {
	if p.peek(1).isName() {
		p.acceptAny("user", "role", "group")
	}
	return p.name()
}

func (p *parser) grant(at ast.At, revoke bool) ast.Statement {
	grant := &ast.Grant{At: at, Revoke: revoke}
	words, columns := p.privileges()
	if grant.Roles = words; p.accept("on") {
		grant.Roles, grant.Privileges = nil, words
		p.grantObjects(grant)
	}
	if grant.Columns = columns; columns != nil && (grant.Kind != ast.TableObject || grant.AllTables || grant.Objects == nil) {
		p.invalid(at, "a privilege on columns needs ON and a table")
	}
	p.grantees(grant)
	return grant
}

func (p *parser) alterDefaultPrivileges(at ast.At) ast.Statement {
	alter := &ast.AlterDefaultPrivileges{At: at, Grant: &ast.Grant{At: at, Kind: ast.TableObject}}
	for {
		if alter.Creators == nil && (p.accept("for", "role") || p.accept("for", "user")) {
			alter.Creators = list(p, p.name)
		} else if alter.Schemas == nil && p.accept("in", "schema") {
			alter.Schemas = list(p, p.name)
		} else {
			break
		}
	}
	if alter.Grant.Revoke = p.accept("revoke"); !alter.Grant.Revoke {
		p.expect("grant")
	}
	if alter.Grant.Privileges, alter.Grant.Columns = p.privileges(); alter.Grant.Columns != nil {
		p.invalid(at, "default privileges cannot be set for columns")
	}
	p.expect("on")
	if kind := p.acceptAny("sequences", "functions", "routines", "types", "schemas"); kind != "" {
		p.unsupported("a default privilege on " + kind)
	}
	p.expect("tables")
	p.grantees(alter.Grant)
	return alter
}

// privileges reads a list of privileges or of roles, which look alike until ON.
func (p *parser) privileges() (words, columns []string) {
	for more := true; more; more = p.accept(",") {
		switch word := p.privilege(); {
		case !p.at("("):
			words = append(words, word)
		case word == "select":
			columns = append(columns, p.names()...)
		default:
			p.unsupported("a privilege other than SELECT on single columns")
		}
	}
	return words, columns
}

func (p *parser) privilege() string {
	if p.accept("all") {
		p.accept("privileges")
		return "all"
	}
	if p.peek(1).isLabel() && !p.peek(1).is("to") && !p.peek(1).is("from") {
		p.accept("role")
	}
	return p.label()
}

func (p *parser) grantees(grant *ast.Grant) {
	if grant.Revoke {
		p.expect("from")
	} else {
		p.expect("to")
	}
	grant.Grantees = list(p, p.grantee)
	if p.at("with") {
		p.unsupported("passing a privilege on (WITH GRANT or ADMIN OPTION)")
	}
	p.acceptAny("cascade", "restrict")
}

func (p *parser) grantObjects(grant *ast.Grant) {
	grant.Kind, grant.AllTables = ast.TableObject, p.accept("all", "tables", "in", "schema")
	if !grant.AllTables && p.acceptAny("schema", "database", "table") != "" && !p.tokens[p.index-1].is("table") {
		grant.Kind = ast.SchemaObject
	}
	grant.Objects = list(p, p.objectName)
}
