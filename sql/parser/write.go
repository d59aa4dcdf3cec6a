package parser

import "skep/sql/ast"

// queryOrWrite reads the statements that may start with WITH or FROM.
func (p *parser) queryOrWrite() ast.Statement {
	at, with := p.here(), p.with()
	switch {
	case p.at("insert"):
		target := p.insertTarget()
		target.Query = p.query()
		p.refuseUpsert()
		return &ast.Insert{At: at, With: with, Targets: []ast.InsertTarget{target}}
	case p.accept("update"):
		return p.update(at, with)
	case p.accept("delete"):
		return p.delete(at, with)
	case p.accept("merge"):
		return p.merge(at, with)
	case p.acceptHive("from"):
		from := p.from()
		if p.at("insert") {
			return p.insertsFrom(at, with, from)
		}
		return p.queryAfter(at, with, from)
	}
	return p.queryAfter(at, with, nil)
}

func (p *parser) refuseUpsert() {
	switch {
	case p.at("on", "conflict"):
		p.unsupported("ON CONFLICT")
	case p.at("returning"):
		p.unsupported("RETURNING")
	}
}

func (p *parser) insertsFrom(at ast.At, with *ast.With, from ast.Source) ast.Statement {
	insert := &ast.Insert{At: at, With: with}
	if p.countInserts() > 1 {
		insert.From = from
	}
	for p.at("insert") {
		target := p.insertTarget()
		if insert.From != nil {
			from = &ast.SharedSource{At: target.At}
		}
		target.Query = p.queryAfter(p.here(), nil, from)
		insert.Targets = append(insert.Targets, target)
	}
	return insert
}

func (p *parser) countInserts() int {
	count := 0
	for i := p.index; i+1 < len(p.tokens); i++ {
		if p.tokens[i].is("insert") && (p.tokens[i+1].is("into") || p.tokens[i+1].is("overwrite")) {
			count++
		}
	}
	return count
}

func (p *parser) insertTarget() ast.InsertTarget {
	target := ast.InsertTarget{At: p.here()}
	p.expect("insert")
	if target.Overwrite = p.acceptHive("overwrite"); !target.Overwrite {
		p.expect("into")
	}
	if local := p.accept("local", "directory"); local || target.Overwrite && p.accept("directory") {
		if !target.Overwrite {
			p.invalid(target.At, "a directory is written with INSERT OVERWRITE")
		}
		target.Directory = &ast.Directory{Local: local, Path: p.singleString()}
		for p.storageClause(&target.Directory.Storage) {
		}
		return target
	}
	p.acceptHive("table")
	target.Table = p.objectName()
	target.Partition = p.partitionSpec()
	target.IfNotExists = p.accept("if", "not", "exists")
	if p.at("(") && !p.atSubquery() {
		target.Columns = p.names()
	}
	if target.Partition == nil {
		target.Partition = p.partitionSpec()
	}
	if p.at("default", "values") {
		p.unsupported("DEFAULT VALUES")
	}
	return target
}

// partitionSpec reads PARTITION (column [= value], ...), or returns nil.
func (p *parser) partitionSpec() ast.PartitionSpec { return p.partitionTerms("=", "==") }

// partitionFilter is partitionSpec with any comparison.
func (p *parser) partitionFilter() ast.PartitionSpec {
	return p.partitionTerms("=", "==", "<", "<=", ">", ">=", "<>", "!=")
}

func (p *parser) partitionTerms(operators ...string) ast.PartitionSpec {
	if !p.at("partition", "(") {
		return nil
	}
	p.acceptHive("partition")
	return parenthesizedList(p, func() ast.PartitionTerm {
		term := ast.PartitionTerm{At: p.here(), Column: p.name(), Operator: "="}
		if symbol := p.acceptAny(operators...); symbol != "" {
			term.Operator, term.Value = binaryOperators[symbol].name, p.exprAbove(predicateLevel)
		}
		return term
	})
}

func (p *parser) writtenTable() *ast.Table {
	p.acceptOnly()
	table := &ast.Table{ObjectName: p.objectName()}
	if p.accept("as") || p.atBareAlias() {
		table.Alias.Name = p.name()
	}
	return table
}

func (p *parser) assignments() []ast.Assignment {
	p.expect("set")
	if p.at("(") {
		p.unsupported("assigning to a list of columns")
	}
	return list(p, func() ast.Assignment {
		at, parts := p.here(), p.dottedName()
		if len(parts) > 1 {
			p.invalid(at, "the column that SET assigns takes no qualifier")
		}
		p.expect("=")
		return ast.Assignment{At: at, Column: parts[0], Value: p.valueOrDefault()}
	})
}

func (p *parser) update(at ast.At, with *ast.With) ast.Statement {
	update := &ast.Update{At: at, With: with, Table: p.writtenTable(), Set: p.assignments()}
	if p.accept("from") {
		update.From = p.from()
	}
	update.Where = p.condition("where")
	p.refuseUpsert()
	return update
}

func (p *parser) delete(at ast.At, with *ast.With) ast.Statement {
	p.expect("from")
	statement := &ast.Delete{At: at, With: with, Table: p.writtenTable()}
	if p.accept("using") {
		statement.Using = p.from()
	}
	statement.Where = p.condition("where")
	p.refuseUpsert()
	return statement
}

func (p *parser) merge(at ast.At, with *ast.With) ast.Statement {
	p.expect("into")
	merge := &ast.Merge{At: at, With: with, Table: p.writtenTable()}
	p.expect("using")
	merge.Source = p.joins()
	p.expect("on")
	merge.On = p.expr()
	for more := true; more; more = p.at("when") {
		merge.Clauses = append(merge.Clauses, p.mergeClause())
	}
	return merge
}

func (p *parser) mergeClause() ast.MergeClause {
	clause := ast.MergeClause{At: p.here()}
	p.expect("when")
	clause.Matched = !p.accept("not")
	p.expect("matched")
	if p.at("by", "source") {
		p.unsupported("WHEN NOT MATCHED BY SOURCE")
	}
	clause.Condition = p.condition("and")
	p.expect("then")
	switch {
	case p.accept("do", "nothing"):
		clause.Action = ast.MergeNothing
	case !clause.Matched:
		p.expect("insert")
		if p.at("(") {
			clause.Columns = p.names()
		}
		p.expect("values")
		clause.Action, clause.Values = ast.MergeInsert, parenthesizedList(p, p.valueOrDefault)
	case p.expectAny("update", "delete") == "update":
		clause.Action, clause.Set = ast.MergeUpdate, p.assignments()
	default:
		clause.Action = ast.MergeDelete
	}
	return clause
}

func (p *parser) load(at ast.At) ast.Statement {
	p.expect("data")
	load := &ast.Load{At: at, Local: p.accept("local")}
	p.expect("inpath")
	load.Path = p.singleString()
	load.Overwrite = p.accept("overwrite")
	p.expect("into", "table")
	load.Table, load.Partition = p.objectName(), p.partitionSpec()
	if p.at("inputformat") {
		p.unsupported("LOAD DATA with INPUTFORMAT")
	}
	return load
}

func (p *parser) truncate(at ast.At) ast.Statement {
	p.accept("table")
	p.acceptOnly()
	truncate := &ast.Truncate{At: at, Tables: list(p, p.objectName), Partition: p.partitionSpec()}
	if p.at("columns") {
		p.unsupported("truncating single columns")
	}
	truncate.Force = p.acceptAny("force", "cascade", "restrict") == "force"
	return truncate
}
