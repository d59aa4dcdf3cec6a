package parser

import (
	"slices"

	"skep/sql/sqlerr"
	"skep/sql/types"
)

const (
	maxTextLength = 10 << 20
	// A stored column needs a fixed scale, so PostgreSQL's bare numeric gets this one.
	bareNumericScale = 16
)

var plainTypes = map[string]types.Type{
	"boolean": types.Boolean, "bool": types.Boolean, "tinyint": types.TinyInt, "smallint": types.SmallInt,
	"int2": types.SmallInt, "int": types.Int, "integer": types.Int, "int4": types.Int, "bigint": types.BigInt,
	"int8": types.BigInt, "real": types.Float, "float4": types.Float, "float8": types.Double, "string": types.String,
	"text": types.String, "binary": types.Binary, "bytea": types.Binary, "date": types.Date, "datetime": types.Timestamp,
	"timestamplocaltz": types.TimestampTZ, "interval_year_month": types.IntervalYearMonth,
	"interval_day_time": types.IntervalDayTime, "void": types.Null,
}

// systemTypes are PostgreSQL's types that Skep holds as another.
var systemTypes = map[string]types.Type{
	"oid": types.BigInt, "xid": types.BigInt, "regclass": types.BigInt, "regtype": types.BigInt, "regproc": types.BigInt,
	"regprocedure": types.BigInt, "regnamespace": types.BigInt, "regrole": types.BigInt, "regoper": types.BigInt,
	"regoperator": types.BigInt,
	"name":        types.String, "json": types.String, "jsonb": types.String, "uuid": types.String, "unknown": types.String,
	"int2vector": types.Array(types.SmallInt), "oidvector": types.Array(types.BigInt),
	"sql_identifier": types.String, "character_data": types.String, "yes_or_no": types.String, "cardinal_number": types.Int,
}

var missingTypes = words(`time timetz uniontype money bit varbit serial bigserial smallserial inet cidr macaddr xml point
	tsvector tsquery`)

// columnType reads a type that values are stored in.
func (p *parser) columnType() types.Type {
	t, _ := p.castType()
	return withFixedScale(t)
}

func withFixedScale(t types.Type) types.Type {
	switch {
	case t.Kind == types.KindDecimal && t.Precision == 0:
		return types.Decimal(types.MaxPrecision, bareNumericScale)
	case t.Kind == types.KindArray:
		return types.Array(withFixedScale(t.Element()))
	}
	return t
}

func (p *parser) castType() (t types.Type, systemType string) {
	defer p.leave(p.enter())
	if p.peek(1).is(".") && p.acceptAny("pg_catalog", "information_schema") != "" {
		p.take()
	}
	t, systemType = p.baseType()
	for p.accept("[", "]") {
		p.grow()
		t = types.Array(withFixedScale(t))
	}
	return t, systemType
}

func (p *parser) baseType() (t types.Type, systemType string) {
	first := p.peek(0)
	if !first.isLabel() {
		p.expected("a type")
	}
	name := p.take().text
	if plain, ok := plainTypes[name]; ok {
		return plain, ""
	}
	if held, ok := systemTypes[name]; ok {
		return held, name
	}
	if name == "char" && first.kind == quotedToken {
		return types.String, name
	}
	switch name {
	case "double":
		p.accept("precision")
		return types.Double, ""
	case "float":
		return p.floatType(), ""
	case "decimal", "numeric", "dec":
		return p.decimalType(), ""
	case "varchar", "char", "character", "bpchar":
		return p.textType(name), ""
	case "timestamp", "timestamptz":
		return p.timestampType(name == "timestamptz"), ""
	case "interval":
		return p.intervalType(), ""
	case "array", "map", "struct":
		return p.nestedType(name), ""
	}
	if missingTypes[name] {
		p.failAt(first.start, sqlerr.Unsupported("the type "+name))
	}
	p.failAt(first.start, sqlerr.New(sqlerr.UndefinedObject, "type %q does not exist", name))
	return types.Null, ""
}

func (p *parser) floatType() types.Type {
	const floatBits, doubleBits = 24, 53
	single := p.dialect.HiveTypeNames
	if p.accept("(") {
		single = p.integer("the precision of a float", 1, doubleBits) <= floatBits
		p.expect(")")
	}
	if single {
		return types.Float
	}
	return types.Double
}

func (p *parser) decimalType() types.Type {
	if !p.accept("(") {
		if p.dialect.HiveTypeNames {
			return types.Decimal(10, 0)
		}
		return types.Decimal(0, 0)
	}
	precision, scale := p.integer("the precision of a decimal", 1, types.MaxPrecision), 0
	if p.accept(",") {
		scale = p.integer("the scale of this decimal", 0, precision)
	}
	p.expect(")")
	return types.Decimal(precision, scale)
}

func (p *parser) textType(name string) types.Type {
	varying := name == "varchar" || p.accept("varying")
	length := 1
	if p.accept("(") {
		length = p.integer("a length", 1, maxTextLength)
		p.expect(")")
	} else if varying || name == "bpchar" {
		return types.String
	}
	if varying {
		return types.Varchar(length)
	}
	return types.Char(length)
}

func (p *parser) timestampType(zoned bool) types.Type {
	if p.accept("(") {
		if p.integer("the precision of a timestamp", 0, 9) < 6 {
			p.unsupported("a timestamp that is less precise than microseconds")
		}
		p.expect(")")
	}
	if zoned || p.accept("with", "time", "zone") || p.accept("with", "local", "time", "zone") {
		return types.TimestampTZ
	}
	p.accept("without", "time", "zone")
	return types.Timestamp
}

func (p *parser) intervalType() types.Type {
	switch {
	case p.accept("year", "to", "month"):
		return types.IntervalYearMonth
	case p.accept("day", "to", "second"):
		return types.IntervalDayTime
	}
	return types.Interval
}

func (p *parser) nestedType(name string) types.Type {
	p.hiveSyntax = true
	p.expect("<")
	defer p.closeAngle()
	switch name {
	case "array":
		return types.Array(p.columnType())
	case "map":
		key := p.columnType()
		if key.IsNested() {
			p.fail(sqlerr.New(sqlerr.DatatypeMismatch, "a map's key cannot be of type %s", key))
		}
		p.expect(",")
		return types.Map(key, p.columnType())
	}
	var seen []string
	return types.Struct(list(p, func() types.Field {
		name := p.peek(0)
		at, field := p.here(), p.label()
		if slices.Contains(seen, field) {
			p.failAt(at.Offset(), sqlerr.New(sqlerr.DuplicateColumn, "the struct has two fields named %q", field))
		}
		seen = append(seen, field)
		p.accept(":")
		t := p.columnType()
		p.comment()
		if name.kind == wordToken {
			// A field keeps its spelling, which shows in values, though it is matched in any letter case.
			field = p.text[name.start:name.end]
		}
		return types.Field{Name: field, Type: t}
	})...)
}

// closeAngle takes one >, which the lexer may have joined to what follows it.
func (p *parser) closeAngle() {
	if t := p.peek(0); t.is(">>") || t.is(">=") {
		t.text = t.text[1:]
		return
	}
	p.expect(">")
}
