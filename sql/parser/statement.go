package parser

import (
	"strings"

	"skep/sql/ast"
	"skep/sql/sqlerr"
)

var (
	queryOrWriteWords = words("select with from values table insert update delete merge map reduce")
	missingStatements = words(`abort call checkpoint cluster dfs do export import kill list listen lock notify
		reassign refresh reindex reload repl security source unlisten unlock`)
	explainOptions = words("extended formatted dependency authorization logical vectorization only summary operator expression " +
		"detail verbose cbo cost joincost ast locks reoptimization debug")
)

func (p *parser) statement() ast.Statement {
	defer p.leave(p.enter())
	at, first := p.here(), p.peek(0)
	if first.in(queryOrWriteWords) || first.is("(") {
		return p.queryOrWrite()
	}
	if rule := p.statementRule(); rule != nil {
		p.take()
		return rule(at)
	}
	switch {
	case first.is("add") && !strings.HasPrefix(p.peek(1).text, "jar"):
		p.fail(sqlerr.Unsupported("ADD FILE").WithHint("Install the program on every worker, and give TRANSFORM its full path."))
	case first.is("add") || first.is("reload"):
		p.fail(javaError(strings.ToUpper(first.text + " " + p.peek(1).text)))
	case first.in(missingStatements):
		p.unsupported(strings.ToUpper(first.text))
	default:
		p.expected("a statement")
	}
	return nil
}

// statementRule finds the rule that reads what follows the statement's first word.
func (p *parser) statementRule() func(ast.At) ast.Statement {
	if p.peek(0).kind != wordToken {
		return nil
	}
	switch p.peek(0).text {
	case "create":
		return p.create
	case "alter":
		return p.alter
	case "drop":
		return p.drop
	case "comment":
		return p.commentOn
	case "grant", "revoke":
		revoke := p.at("revoke")
		return func(at ast.At) ast.Statement { return p.grant(at, revoke) }
	case "assert":
		return p.assert
	case "backfill":
		return p.backfill
	case "copy":
		return p.copy
	case "load":
		return p.load
	case "truncate":
		return p.truncate
	case "restore":
		return p.restore
	case "undrop":
		return p.undrop
	case "purge":
		return p.purge
	case "msck":
		return p.repair
	case "analyze", "analyse":
		return p.analyze
	case "vacuum":
		return p.vacuum
	case "explain":
		return p.explain
	case "show":
		return p.show
	case "describe", "desc":
		return p.describe
	}
	return p.sessionRule()
}

func javaError(what string) *sqlerr.Error {
	return sqlerr.Unsupported(strings.TrimSpace(what)).
		WithHint("Skep runs no Java. Use a built-in function, CREATE MACRO, or TRANSFORM ... USING with a program.")
}

func (p *parser) explain(at ast.At) ast.Statement {
	explain := &ast.Explain{At: at}
	if p.at("(") && !p.atSubquery() {
		parenthesizedList(p, func() bool {
			option := p.label()
			value := p.acceptAny("true", "on", "false", "off", "text", "json", "xml", "yaml")
			if option == "format" && value != "text" {
				p.unsupported("EXPLAIN in any format but text")
			}
			if option == "analyze" {
				explain.Analyze = value != "false" && value != "off"
			}
			return true
		})
	}
	for p.peek(0).in(explainOptions) || p.at("analyze") && !p.peek(1).is("table") {
		explain.Analyze = p.take().text == "analyze" || explain.Analyze
	}
	explain.Statement = p.statement()
	return explain
}

func (p *parser) repair(at ast.At) ast.Statement {
	repairs := p.accept("repair")
	p.expect("table")
	repair := &ast.Repair{At: at, Table: p.objectName()}
	mode := p.acceptAny("add", "drop", "sync")
	if mode != "" {
		p.expect("partitions")
	}
	repair.Add, repair.Drop = repairs && mode != "drop", repairs && (mode == "drop" || mode == "sync")
	return repair
}

func (p *parser) analyze(at ast.At) ast.Statement {
	analyze := &ast.Analyze{At: at}
	if !p.accept("table") {
		p.accept("verbose")
		if !p.atEnd() {
			analyze.Table = p.objectName()
		}
		if p.at("(") {
			p.names()
		}
		return analyze
	}
	analyze.Table, analyze.Partition = p.objectName(), p.partitionSpec()
	if !p.accept("cache", "metadata") {
		p.expect("compute", "statistics")
	}
	if p.accept("for", "columns") && !p.atEnd() && !p.at("noscan") {
		list(p, p.name)
	}
	p.accept("noscan")
	return analyze
}

func (p *parser) vacuum(at ast.At) ast.Statement {
	p.skipRest()
	return &ast.NoEffect{At: at, Command: "VACUUM", Reason: "tables hold no dead rows"}
}
