package parser

import "skep/sql/ast"

// asOf reads what may follow a table's name in FROM.
func (p *parser) asOf() *ast.AsOf {
	if !p.at("for", "system_time") && !p.at("for", "system_version") {
		return nil
	}
	p.take()
	return p.moment()
}

func (p *parser) moment() *ast.AsOf {
	kind := p.expectAny("version", "timestamp", "system_version", "system_time")
	p.expect("as", "of")
	return &ast.AsOf{ByTime: kind == "timestamp" || kind == "system_time", Value: p.expr()}
}

func (p *parser) restore(at ast.At) ast.Statement {
	p.expect("table")
	restore := &ast.Restore{At: at, Table: p.objectName(), Partition: p.partitionFilter()}
	p.accept("to")
	restore.To = *p.moment()
	return restore
}

// executeRollback takes a number for a version, and anything else for a time.
func (p *parser) executeRollback(alter *ast.AlterTable) ast.Statement {
	to := ast.AsOf{ByTime: p.peek(1).kind != numberToken, Value: parenthesized(p, p.expr)}
	return &ast.Restore{At: alter.At, Table: alter.Name, Partition: alter.Partition, To: to}
}

func (p *parser) undrop(at ast.At) ast.Statement {
	undrop := &ast.Undrop{At: at, Kind: ast.TableObject}
	if kind := p.expectAny("table", "view", "database", "schema"); kind == "database" || kind == "schema" {
		undrop.Kind = ast.SchemaObject
	}
	if undrop.Name = p.objectName(); undrop.Kind == ast.TableObject && p.accept("rename", "to") {
		undrop.To = p.objectName()
	}
	return undrop
}

func (p *parser) purge(at ast.At) ast.Statement {
	p.expectAny("table", "view")
	return &ast.Purge{At: at, Table: p.objectName()}
}
