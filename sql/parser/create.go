package parser

import (
	"math"
	"strings"

	"skep/sql/ast"
	"skep/sql/types"
)

const noIndexes = "scans skip data by the statistics of files instead"

func (p *parser) create(at ast.At) ast.Statement {
	replace := p.accept("or", "replace")
	p.acceptAny("local", "global")
	temporary := p.acceptAny("temporary", "temp") != ""
	p.acceptAny("transactional", "unlogged", "managed")
	external := p.acceptHive("external")
	switch {
	case !replace && p.accept("table"):
		return p.createTable(&ast.CreateTable{At: at, Temporary: temporary, External: external})
	case p.accept("view"):
		return p.view(&ast.CreateView{At: at, Temporary: temporary, Replace: replace})
	case p.acceptAny("database", "schema") != "":
		return p.createSchema(at)
	case p.accept("user"):
		return p.defineRole(&ast.DefineRole{At: at, Create: true, CanLogIn: new(true)})
	case p.accept("role"):
		return p.defineRole(&ast.DefineRole{At: at, Create: true})
	case p.accept("scheduled", "query"):
		return p.createSchedule(at, replace)
	case p.accept("macro"):
		return p.createMacro(at, temporary)
	case p.accept("index"), p.accept("unique", "index"):
		p.skipRest()
		return &ast.NoEffect{At: at, Command: "CREATE INDEX", Reason: noIndexes}
	}
	if replace && p.at("table") {
		p.unsupported("CREATE OR REPLACE TABLE")
	}
	p.otherObject("CREATE")
	return nil
}

var missingObjects = words(`aggregate cast collation connector default domain event extension foreign group materialized
	operator policy procedure publication remote resource role rule sequence server statistics subscription
	system tablespace trigger type user`)

// otherObject fails at a kind of object that Skep does not have.
func (p *parser) otherObject(verb string) {
	switch t := p.peek(0); {
	case t.is("function"):
		p.fail(javaError(verb + " FUNCTION"))
	case t.is("materialized"):
		p.unsupported(verb + " MATERIALIZED VIEW")
	case t.in(missingObjects):
		p.unsupported(verb + " " + strings.ToUpper(t.text))
	default:
		p.expected("TABLE, VIEW, DATABASE or MACRO")
	}
}

func (p *parser) ifNotExists() bool { return p.accept("if", "not", "exists") }

func (p *parser) ifExists() bool { return p.accept("if", "exists") }

func (p *parser) comment() string {
	if p.acceptHive("comment") {
		return p.singleString()
	}
	return ""
}

func (p *parser) properties() []ast.Property {
	if p.accept("(", ")") {
		return nil
	}
	return parenthesizedList(p, func() ast.Property {
		property := ast.Property{Key: p.singleString()}
		if p.accept("=") {
			property.Value = p.singleString()
		}
		return property
	})
}

func (p *parser) createTable(table *ast.CreateTable) ast.Statement {
	table.IfNotExists, table.Name = p.ifNotExists(), p.objectName()
	switch {
	case p.at("like", "file"):
		p.unsupported("CREATE TABLE LIKE FILE")
	case p.accept("like"):
		table.Like = new(p.objectName())
	case p.accept("(", "like"):
		table.Like = new(p.objectName())
		for p.accept("including") {
			p.label()
		}
		p.expect(")")
	case p.at("("):
		table.Columns = p.columns(&table.Constraints)
	}
	for p.tableClause(table) {
	}
	if table.Like == nil && p.accept("as") {
		table.Query = p.query()
		table.NoData = p.accept("with", "no", "data")
		p.accept("with", "data")
	}
	return table
}

func (p *parser) tableClause(table *ast.CreateTable) bool {
	switch {
	case p.at("comment"):
		table.Comment = p.comment()
	case p.at("partitioned", "by", "spec"), p.at("partition", "by"):
		p.unsupported("this way of partitioning")
	case p.acceptHive("partitioned", "by"):
		table.PartitionBy = p.columns(&table.Constraints)
	case p.at("clustered"):
		table.Buckets = p.buckets()
	case p.at("skewed"):
		p.skew()
	case p.acceptHive("location"):
		table.Location = p.singleString()
	case p.acceptHive("tblproperties"):
		table.Properties = append(table.Properties, p.properties()...)
	case p.accept("on", "commit", "preserve", "rows"):
	case p.at("on", "commit"):
		p.unsupported("ON COMMIT other than PRESERVE ROWS")
	default:
		return p.storageClause(&table.Storage)
	}
	return true
}

func (p *parser) buckets() *ast.Buckets {
	p.hiveSyntax = true
	p.expect("clustered", "by")
	buckets := &ast.Buckets{Columns: p.names()}
	if p.accept("sorted", "by") {
		buckets.SortedBy = parenthesizedList(p, func() ast.SortColumn {
			column := ast.SortColumn{Name: p.name(), Descending: p.acceptAny("asc", "desc") == "desc"}
			if p.accept("nulls") {
				p.expectAny("first", "last")
			}
			return column
		})
	}
	p.expect("into")
	buckets.Count = p.integer("the number of buckets", 1, math.MaxInt32)
	p.expect("buckets")
	return buckets
}

// skew reads SKEWED BY, which only advises on layout.
func (p *parser) skew() {
	p.expect("skewed", "by")
	p.names()
	p.expect("on")
	p.skipParentheses()
	p.accept("stored", "as", "directories")
}

func (p *parser) storageClause(storage *ast.Storage) bool {
	switch {
	case p.at("row", "format"):
		storage.RowFormat = p.rowFormat()
	case p.at("stored", "by"):
		p.unsupported("a storage handler (STORED BY)")
	case p.acceptHive("stored", "as"):
		p.fileFormat(storage)
	default:
		return false
	}
	return true
}

func (p *parser) fileFormat(storage *ast.Storage) {
	if !p.accept("inputformat") {
		storage.StoredAs = p.name()
		return
	}
	storage.StoredAs = p.singleString()
	p.expect("outputformat")
	p.singleString()
	if p.accept("serde") {
		storage.RowFormat = &ast.RowFormat{SerDe: p.singleString()}
	}
}

var delimitedClauses = []struct {
	words    []string
	property string
}{
	{[]string{"fields", "terminated", "by"}, "field.delim"},
	{[]string{"escaped", "by"}, "escape.delim"},
	{[]string{"collection", "items", "terminated", "by"}, "collection.delim"},
	{[]string{"map", "keys", "terminated", "by"}, "mapkey.delim"},
	{[]string{"lines", "terminated", "by"}, "line.delim"},
	{[]string{"null", "defined", "as"}, "serialization.null.format"},
}

func (p *parser) rowFormat() *ast.RowFormat {
	if !p.acceptHive("row", "format") {
		return nil
	}
	if p.expectAny("delimited", "serde") == "serde" {
		return p.serDe()
	}
	format := &ast.RowFormat{}
	for _, clause := range delimitedClauses {
		if p.accept(clause.words...) {
			format.Properties = append(format.Properties, ast.Property{Key: clause.property, Value: p.delimiter()})
		}
	}
	return format
}

// delimiter reads escapes as Hive does in either dialect: the clause is Hive's, and '\t' can only mean a tab.
func (p *parser) delimiter() string {
	t := p.peek(0)
	value := p.singleString()
	if p.err == nil && (p.text[t.start] == '\'' || p.text[t.start] == '"') {
		l := lexer{text: p.text[:t.end], offset: t.start}
		if escaped := l.hiveString(); escaped.kind == stringToken && l.offset == t.end {
			return escaped.text
		}
	}
	return value
}

func (p *parser) serDe() *ast.RowFormat {
	format := &ast.RowFormat{SerDe: p.singleString()}
	if p.accept("with", "serdeproperties") {
		format.Properties = p.properties()
	}
	return format
}

func (p *parser) view(view *ast.CreateView) ast.Statement {
	view.IfNotExists, view.Name = p.ifNotExists(), p.objectName()
	if p.at("(") {
		view.Columns = parenthesizedList(p, func() ast.ColumnDefinition {
			return ast.ColumnDefinition{At: p.here(), Name: p.name(), Comment: p.comment()}
		})
	}
	view.Comment = p.comment()
	if p.acceptHive("partitioned", "on") {
		p.names() // a view's partitions hold nothing, and change no answer
	}
	if p.acceptHive("tblproperties") {
		view.Properties = p.properties()
	}
	p.expect("as")
	return p.viewQuery(view)
}

func (p *parser) viewQuery(view *ast.CreateView) ast.Statement {
	first := p.index
	view.Query = p.query()
	view.QueryText = p.textFrom(first)
	return view
}

func (p *parser) createSchema(at ast.At) ast.Statement {
	schema := &ast.CreateSchema{At: at, IfNotExists: p.ifNotExists(), Name: p.name(), Comment: p.comment()}
	for p.acceptAny("location", "managedlocation") != "" {
		schema.Location = p.singleString()
	}
	if p.accept("with", "dbproperties") {
		schema.Properties = p.properties()
	}
	return schema
}

func (p *parser) createMacro(at ast.At, temporary bool) ast.Statement {
	macro := &ast.CreateMacro{At: at, Temporary: temporary, Name: p.name()}
	if !p.accept("(", ")") {
		macro.Parameters = parenthesizedList(p, func() types.Field { return types.Field{Name: p.name(), Type: p.columnType()} })
	}
	p.accept("as")
	first := p.index
	macro.Body = p.expr()
	macro.BodyText = p.textFrom(first)
	return macro
}

func (p *parser) objectKind() ast.ObjectKind {
	kind := p.acceptAny("table", "view", "schema", "database", "macro")
	if kind == "database" {
		return ast.SchemaObject
	}
	return ast.ObjectKind(strings.ToUpper(kind))
}

func (p *parser) drop(at ast.At) ast.Statement {
	if p.accept("index") {
		p.skipRest()
		return &ast.NoEffect{At: at, Command: "DROP INDEX", Reason: noIndexes}
	}
	if p.acceptAny("user", "role") != "" {
		return &ast.DropRole{At: at, IfExists: p.ifExists(), Names: list(p, p.name)}
	}
	if p.accept("scheduled", "query") {
		return &ast.DropSchedule{At: at, IfExists: p.ifExists(), Name: p.name()}
	}
	if p.accept("temporary") && !p.at("macro") && !p.at("function") {
		// MySQL's DROP TEMPORARY TABLE promises to spare any other.
		p.expected("MACRO")
	}
	drop := &ast.Drop{At: at, Kind: p.objectKind()}
	if drop.Kind == "" {
		p.otherObject("DROP")
	}
	drop.IfExists, drop.Names = p.ifExists(), list(p, p.objectName)
	drop.Purge = p.acceptHive("purge")
	drop.Cascade = p.acceptAny("cascade", "restrict") == "cascade"
	return drop
}

func (p *parser) commentOn(at ast.At) ast.Statement {
	p.expect("on")
	comment := &ast.Comment{At: at, Kind: p.objectKind()}
	switch {
	case comment.Kind != "":
		comment.Name = p.objectName()
	case p.accept("column"):
		nameAt, parts := p.here(), p.dottedName()
		if len(parts) < 2 || len(parts) > 4 {
			p.invalid(nameAt, "a column is named as table.column")
		}
		comment.Kind, comment.Column = ast.ColumnObject, parts[len(parts)-1]
		comment.Name = ast.ObjectName{At: nameAt, Parts: parts[:len(parts)-1]}
	default:
		p.otherObject("COMMENT ON")
	}
	p.expect("is")
	if !p.accept("null") {
		comment.Text = p.stringValue()
	}
	return comment
}
