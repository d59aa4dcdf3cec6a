package parser

import (
	"math"
	"strings"

	"skep/sql/ast"
)

func (p *parser) sessionRule() func(ast.At) ast.Statement {
	switch p.peek(0).text {
	case "set":
		return p.set
	case "reset":
		return p.reset
	case "use":
		return func(at ast.At) ast.Statement { return &ast.Use{At: at, Schema: p.name()} }
	case "begin", "start":
		return p.begin
	case "commit", "end":
		return func(at ast.At) ast.Statement { return p.endTransaction(at, ast.Commit) }
	case "rollback", "abort":
		return func(at ast.At) ast.Statement { return p.endTransaction(at, ast.Rollback) }
	case "savepoint":
		return func(at ast.At) ast.Statement { return p.savepoint(at, ast.Savepoint) }
	case "release":
		return func(at ast.At) ast.Statement { return p.savepoint(at, ast.ReleaseSavepoint) }
	case "prepare":
		return p.prepare
	case "execute":
		return p.execute
	case "deallocate":
		return p.deallocate
	case "discard":
		return p.discard
	case "declare":
		return p.declare
	case "fetch":
		return func(at ast.At) ast.Statement { return p.fetch(at, false) }
	case "move":
		return func(at ast.At) ast.Statement { return p.fetch(at, true) }
	case "close":
		return func(at ast.At) ast.Statement { return &ast.CloseCursor{At: at, Name: p.nameOrAll()} }
	}
	return nil
}

// settingName reads a name such as search_path, hive.exec.parallel or hivevar:day. A variable keeps its letter case.
func (p *parser) settingName() string {
	switch {
	case p.accept("time", "zone"):
		return "timezone"
	case p.accept("transaction", "isolation", "level"):
		return "transaction_isolation"
	case p.accept("session", "authorization"):
		return "session_authorization"
	case p.peek(0).kind == quotedToken:
		return p.take().text
	}
	first := p.index
	p.label()
	for t := p.peek(0); t.kind != endToken && t.start == p.tokens[p.index-1].end && !strings.HasPrefix(t.text, "="); t = p.peek(0) {
		p.take()
	}
	return p.textFrom(first)
}

func (p *parser) set(at ast.At) ast.Statement {
	switch {
	case p.atEnd() || p.accept("-", "v"):
		return &ast.Show{At: at, Kind: ast.ShowAssignment}
	case p.accept("session", "characteristics", "as", "transaction"):
		return p.transactionModes(at, ast.SetTransactionDefaults)
	case p.accept("transaction"):
		return p.transactionModes(at, ast.SetTransaction)
	}
	set := &ast.Set{At: at}
	if p.peek(1).isLabel() && !p.at("session", "authorization") {
		set.Local = p.acceptAny("session", "local") == "local"
	}
	if alias := p.settingAlias(); alias != "" {
		set.Name = alias
		p.settingValue(set)
		return set
	}
	set.Name = p.settingName()
	if p.atEnd() {
		return &ast.Show{At: at, Kind: ast.ShowAssignment, Pattern: set.Name}
	}
	equals := p.peek(0).kind == symbolToken && p.peek(0).text[0] == '='
	if equals && (strings.ContainsAny(set.Name, ".:") || p.dialect.HiveOutput) {
		// Hive takes the rest of the statement as it is, quotes and all.
		start := p.take().start + 1
		p.skipRest()
		set.Value, set.Raw = strings.TrimSpace(p.text[start:p.tokens[p.index-1].end]), true
		return set
	}
	p.expectAny("=", "to")
	p.settingValue(set)
	return set
}

// settingAlias reads the forms of SET that have no = or TO.
func (p *parser) settingAlias() string {
	if p.peek(1).is("=") || p.peek(1).is("to") || p.peek(1).is(".") {
		return ""
	}
	switch {
	case p.at("time", "zone"), p.at("session", "authorization"):
		return p.settingName()
	case p.accept("schema"):
		return "search_path"
	case p.accept("names"):
		return "client_encoding"
	case p.accept("role"):
		return "role"
	}
	return ""
}

func (p *parser) settingValue(set *ast.Set) {
	if p.peek(1).kind == endToken && (p.accept("default") || set.Name == "timezone" && p.accept("local")) {
		set.Reset = true
		return
	}
	if set.Name == "timezone" && p.accept("interval") {
		set.Value = p.stringValue()
		p.accept("hour", "to", "minute")
		return
	}
	set.Value = strings.Join(list(p, func() string {
		sign, t := p.acceptAny("-", "+"), p.peek(0)
		switch t.kind {
		case endToken, symbolToken, badToken, parameterToken:
			p.expected("a value")
		case numberToken:
			return sign + p.text[p.take().start:t.end]
		case quotedToken:
			if strings.EqualFold(set.Name, "search_path") {
				return `"` + p.take().text + `"`
			}
		}
		return sign + p.take().text
	}), ", ")
}

func (p *parser) reset(at ast.At) ast.Statement {
	set := &ast.Set{At: at, Reset: true}
	if !p.atEnd() && !p.accept("all") {
		set.Name = p.settingName()
	}
	return set
}

func (p *parser) begin(at ast.At) ast.Statement {
	p.acceptAny("transaction", "work")
	return p.transactionModes(at, ast.Begin)
}

func (p *parser) transactionModes(at ast.At, action ast.TransactionAction) ast.Statement {
	transaction := &ast.Transaction{At: at, Action: action}
	for {
		switch {
		case p.at("isolation", "level", "serializable"):
			p.unsupported("SERIALIZABLE (every transaction has snapshot isolation)")
		case p.accept("isolation", "level"):
			if !p.accept("repeatable", "read") && !p.accept("snapshot") {
				p.expect("read")
				p.expectAny("committed", "uncommitted")
			}
		case p.accept("read"):
			transaction.ReadOnly = new(p.expectAny("only", "write") == "only")
		case p.accept("deferrable"), p.accept("not", "deferrable"), p.accept(","):
		default:
			return transaction
		}
	}
}

func (p *parser) endTransaction(at ast.At, action ast.TransactionAction) ast.Statement {
	p.acceptAny("transaction", "work")
	if action == ast.Rollback && p.accept("to") {
		return p.savepoint(at, ast.RollbackToSavepoint)
	}
	if !p.accept("and", "no", "chain") && (p.at("and") || p.at("prepared") || p.at("transactions")) {
		p.unsupported("this way of ending a transaction")
	}
	return &ast.Transaction{At: at, Action: action}
}

func (p *parser) savepoint(at ast.At, action ast.TransactionAction) ast.Statement {
	if p.peek(1).isLabel() {
		p.accept("savepoint")
	}
	return &ast.Transaction{At: at, Action: action, Savepoint: p.name()}
}

func (p *parser) prepare(at ast.At) ast.Statement {
	if p.at("transaction") && p.peek(1).kind == stringToken {
		p.unsupported("PREPARE TRANSACTION")
	}
	prepare := &ast.Prepare{At: at, Name: p.name()}
	if p.at("(") {
		prepare.Types = parenthesizedList(p, p.columnType)
	}
	p.expect("as")
	prepare.Statement = p.queryOrWrite()
	// The parameters are the inner statement's, not this one's.
	prepare.Parameters, p.parameters = p.parameters, 0
	return prepare
}

func (p *parser) execute(at ast.At) ast.Statement {
	execute := &ast.Execute{At: at, Name: p.name()}
	if p.at("(") {
		execute.Args = parenthesizedList(p, p.expr)
	}
	return execute
}

func (p *parser) nameOrAll() string {
	if p.accept("all") {
		return ""
	}
	return p.name()
}

func (p *parser) deallocate(at ast.At) ast.Statement {
	p.accept("prepare")
	return &ast.Deallocate{At: at, Name: p.nameOrAll()}
}

func (p *parser) discard(at ast.At) ast.Statement {
	what := p.expectAny("all", "temp", "temporary", "plans", "sequences")
	if what == "plans" || what == "sequences" {
		return &ast.NoEffect{At: at, Command: "DISCARD " + strings.ToUpper(what), Reason: "none are kept"}
	}
	return &ast.Discard{At: at, TemporaryOnly: what != "all"}
}

func (p *parser) declare(at ast.At) ast.Statement {
	declare := &ast.DeclareCursor{At: at, Name: p.name()}
	if p.at("binary") {
		p.unsupported("a binary cursor")
	}
	p.acceptAny("insensitive", "asensitive")
	if !p.accept("no", "scroll") {
		p.accept("scroll")
	}
	p.expect("cursor")
	declare.Hold = p.accept("with", "hold")
	p.accept("without", "hold")
	p.expect("for")
	declare.Query = p.query()
	return declare
}

var backwardWords = words("prior first last absolute relative backward")

func (p *parser) fetch(at ast.At, skip bool) ast.Statement {
	fetch := &ast.Fetch{At: at, Count: 1, Skip: skip}
	if p.peek(1).kind != endToken {
		if p.peek(0).in(backwardWords) || p.at("-") {
			p.unsupported("moving a cursor other than forward")
		}
		p.acceptAny("next", "forward")
	}
	if p.accept("all") {
		fetch.Count = -1
	} else if p.peek(0).kind == numberToken {
		fetch.Count = int64(p.integer("a count of rows", 1, math.MaxInt))
	}
	p.acceptAny("from", "in")
	fetch.Cursor = p.name()
	return fetch
}
