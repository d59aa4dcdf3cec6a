package parser

import (
	"strings"

	"skep/sql/ast"
)

func (p *parser) alter(at ast.At) ast.Statement {
	if p.accept("index") {
		p.skipRest()
		return &ast.NoEffect{At: at, Command: "ALTER INDEX", Reason: noIndexes}
	}
	if p.acceptAny("user", "role") != "" {
		return p.defineRole(&ast.DefineRole{At: at})
	}
	if p.accept("default", "privileges") {
		return p.alterDefaultPrivileges(at)
	}
	if p.accept("scheduled", "query") {
		return p.alterSchedule(at)
	}
	if p.accept("oozie", "job") {
		return p.alterOozieJob(at)
	}
	kind := p.objectKind()
	switch kind {
	case ast.SchemaObject:
		return p.alterSchema(at)
	case ast.TableObject, ast.ViewObject:
	default:
		p.otherObject("ALTER")
	}
	alter := &ast.AlterTable{At: at, Kind: kind, IfExists: p.ifExists()}
	p.acceptOnly()
	alter.Name = p.objectName()
	if kind == ast.ViewObject && (p.accept("as") || p.queryStartsAt(0)) {
		return p.viewQuery(&ast.CreateView{At: at, Name: alter.Name, Replace: true, MustExist: true})
	}
	if p.accept("recover", "partitions") {
		return &ast.Repair{At: at, Table: alter.Name, Add: true}
	}
	alter.Partition = p.partitionSpec()
	if p.accept("execute", "rollback") {
		return p.executeRollback(alter)
	}
	alter.Actions = list(p, p.alterAction)
	return alter
}

func (p *parser) alterSchema(at ast.At) ast.Statement {
	alter := &ast.AlterSchema{At: at, Name: p.name()}
	switch {
	case p.accept("set", "dbproperties"):
		alter.Properties = p.properties()
	case p.accept("set", "location"), p.accept("set", "managedlocation"):
		alter.Location = p.singleString()
	case p.accept("set", "owner", "user"), p.accept("set", "owner", "role"), p.accept("owner", "to"):
		alter.Owner = p.name()
	case p.at("rename"):
		p.unsupported("renaming a database")
	default:
		p.expected("SET DBPROPERTIES, SET LOCATION or SET OWNER")
	}
	return alter
}

var missingAlterations = words("archive unarchive enable disable execute convert create attach detach inherit")

func (p *parser) alterAction() ast.AlterAction {
	for _, family := range []func() ast.AlterAction{p.partitionAction, p.tableAction, p.layoutAction, p.columnAction} {
		if action := family(); action != nil {
			return action
		}
	}
	if p.peek(0).in(missingAlterations) {
		p.unsupported("ALTER TABLE ... " + strings.ToUpper(p.peek(0).text))
	}
	p.expected("a change to make, such as ADD COLUMNS, RENAME TO or SET TBLPROPERTIES")
	return nil
}

func (p *parser) partitionAction() ast.AlterAction {
	switch {
	case p.at("add", "partition", "("), p.at("add", "if", "not", "exists", "partition", "("):
		p.take()
		add := &ast.AddPartitions{IfNotExists: p.ifNotExists()}
		for p.at("partition", "(") || p.at(",", "partition") && p.accept(",") {
			spec, location := p.partitionSpec(), ""
			if p.accept("location") {
				location = p.singleString()
			}
			add.Specs, add.Locations = append(add.Specs, spec), append(add.Locations, location)
		}
		return add
	case p.at("drop", "partition", "("), p.at("drop", "if", "exists", "partition", "("):
		p.take()
		drop := &ast.DropPartitions{IfExists: p.ifExists()}
		drop.Specs = list(p, func() ast.PartitionSpec { return p.required(p.partitionFilter()) })
		p.accept("ignore", "protection")
		drop.Purge = p.accept("purge")
		return drop
	case p.at("rename", "to", "partition", "("):
		p.expect("rename", "to")
		return &ast.RenamePartition{To: p.partitionSpec()}
	case p.accept("exchange"):
		spec := p.required(p.partitionSpec())
		p.expect("with", "table")
		return &ast.ExchangePartition{Spec: spec, From: p.objectName()}
	}
	return nil
}

func (p *parser) required(spec ast.PartitionSpec) ast.PartitionSpec {
	if spec == nil {
		p.expected("PARTITION (column = value)")
	}
	return spec
}

func (p *parser) propertyKeys() []string {
	p.ifExists()
	var keys []string
	for _, property := range p.properties() {
		keys = append(keys, property.Key)
	}
	return keys
}

func (p *parser) tableAction() ast.AlterAction {
	switch {
	case p.accept("rename", "to"):
		return &ast.RenameTable{To: p.objectName()}
	case p.accept("set", "schema"):
		p.unsupported("SET SCHEMA (use RENAME TO schema.table)")
	case p.accept("set", "tblproperties"):
		return &ast.SetProperties{Set: p.properties()}
	case p.accept("unset", "tblproperties"):
		return &ast.SetProperties{Unset: p.propertyKeys()}
	case p.accept("set", "owner", "user"), p.accept("set", "owner", "role"), p.accept("owner", "to"):
		return &ast.SetOwner{Owner: p.name()}
	case p.accept("drop", "constraint"):
		return &ast.DropConstraint{IfExists: p.ifExists(), Name: p.name()}
	case p.accept("add"):
		if p.atTableConstraint() {
			return &ast.AddConstraint{Constraint: p.tableConstraint()}
		}
		return p.addColumns(false)
	}
	return nil
}

func (p *parser) layoutAction() ast.AlterAction {
	word := strings.ToUpper(p.peek(0).text)
	switch {
	case p.accept("set", "serde"):
		return &ast.SetStorage{Storage: ast.Storage{RowFormat: p.serDe()}}
	case p.accept("set", "serdeproperties"):
		return &ast.SetStorage{Storage: ast.Storage{RowFormat: &ast.RowFormat{Properties: p.properties()}}}
	case p.accept("unset", "serdeproperties"):
		return &ast.SetStorage{Unset: p.propertyKeys()}
	case p.accept("set", "fileformat"):
		action := &ast.SetStorage{}
		p.fileFormat(&action.Storage)
		return action
	case p.accept("set", "location"):
		return &ast.SetLocation{Path: p.singleString()}
	case p.at("clustered"):
		return &ast.SetBuckets{Buckets: p.buckets()}
	case p.accept("not", "clustered"):
		return &ast.SetBuckets{}
	case p.accept("concatenate"), p.accept("compact"):
		p.skipRest()
		return &ast.Compact{}
	case p.at("not", "sorted"), p.at("not", "skewed"), p.at("not", "stored"), p.at("set", "skewed"), p.at("update", "statistics"),
		p.at("update", "columns"):
		word += " " + strings.ToUpper(p.peek(1).text)
		fallthrough
	case p.at("skewed"), p.at("touch"), p.at("into"), p.at("convert", "to", "acid"):
		p.skipRest()
		return &ast.Advise{What: word}
	}
	return nil
}

func (p *parser) columnAction() ast.AlterAction {
	change := &ast.ChangeColumn{At: p.here()}
	switch {
	case p.accept("replace"):
		return p.addColumns(true)
	case p.accept("drop"):
		p.accept("column")
		defer p.acceptAny("cascade", "restrict")
		return &ast.DropColumn{IfExists: p.ifExists(), Column: p.name()}
	case p.accept("rename"):
		p.accept("column")
		change.Column = p.name()
		p.expect("to")
		change.NewName = p.name()
	case p.accept("partition", "column", "("):
		change.Column, change.Type = p.name(), new(p.columnType())
		p.comment()
		p.expect(")")
	case p.accept("change"):
		p.changeColumn(change)
	case p.accept("alter"):
		p.alterColumn(change)
	default:
		return nil
	}
	return change
}

func (p *parser) addColumns(replace bool) ast.AlterAction {
	add := &ast.AddColumns{Replace: replace}
	p.acceptAny("columns", "column")
	if add.IfNotExists = p.ifNotExists(); p.at("(") {
		add.Columns = p.columns(&add.Constraints)
	} else {
		add.Columns = []ast.ColumnDefinition{p.column(&add.Constraints)}
	}
	p.acceptAny("cascade", "restrict")
	return add
}

func (p *parser) changeColumn(change *ast.ChangeColumn) {
	p.accept("column")
	change.Column = p.name()
	column := ast.ColumnDefinition{Name: p.name(), Type: p.columnType()}
	for p.columnClause(&column, &change.Constraints) {
	}
	change.NewName, change.Type = column.Name, &column.Type
	if column.Comment != "" {
		change.Comment = &column.Comment
	}
	if column.Default != "" {
		change.Default = &column.Default
	}
	if column.NotNull {
		change.NotNull = &column.NotNull
	}
	if change.First = p.accept("first"); p.accept("after") {
		change.After = p.name()
	}
	p.acceptAny("cascade", "restrict")
}

func (p *parser) alterColumn(change *ast.ChangeColumn) {
	p.accept("column")
	change.Column = p.name()
	switch {
	case p.accept("type"), p.accept("set", "data", "type"):
		change.Type = new(p.columnType())
		if p.at("using") {
			p.unsupported("ALTER COLUMN ... USING")
		}
	case p.accept("set", "default"):
		change.Default = new(p.defaultText())
	case p.accept("drop", "default"):
		change.Default = new("")
	case p.accept("set", "not", "null"):
		change.NotNull = new(true)
	case p.accept("drop", "not", "null"):
		change.NotNull = new(false)
	default:
		p.expected("TYPE, SET DEFAULT, DROP DEFAULT, SET NOT NULL or DROP NOT NULL")
	}
}
