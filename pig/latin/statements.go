package latin

import (
	"slices"
	"strings"
)

// outside lists the statements of Pig that Skep does not run.
var outside = strings.Fields(`assert cat cd copyfromlocal copytolocal cp cube fs illustrate import kill ls mapreduce mkdir mv native
	pwd rank rm run sh sql stream`)

// Parse reads a script whose parameters have been replaced.
func Parse(script string) (statements []*Statement, err error) {
	defer Recover(&err)
	c := &cursor{text: script, next: scan(script, 0, 1)}
	for c.next.kind != endToken && !c.at("quit") {
		if !c.accept(";") {
			statements = append(statements, c.statement()...)
		}
	}
	return statements, nil
}

func (c *cursor) alias() string { return c.takeKind(wordToken, "an alias") }

func (c *cursor) statement() []*Statement {
	s := &Statement{Line: c.next.line, Verb: strings.ToUpper(c.next.text)}
	if c.next.kind == wordToken && strings.HasPrefix(strings.TrimLeft(c.text[c.next.end:], " \t\n"), "=") {
		alias := c.alias()
		c.expect("=")
		s = c.relation()
		if s.Alias = alias; s.Nested == nil {
			c.endStatement()
		}
		return []*Statement{s}
	}
	switch {
	case c.at("rmf") || c.at("set") || c.at("register") || c.at("exec"):
		return commands(s, c.takeCommand())
	case c.accept("dump"), c.accept("describe"), c.accept("explain"):
		// These belong to Pig's shell, and need no semicolon.
		s.Inputs = []Input{c.input()}
		return []*Statement{s}
	case c.accept("store"):
		s.Inputs = []Input{c.input()}
		c.expect("into")
		s.Text, s.Using = c.takeKind(stringToken, "a path in quotes"), c.using()
	case c.accept("split"):
		s.Inputs = []Input{c.input()}
		c.expect("into")
		s.Branches = list(c, c.branch)
	case c.accept("define"):
		if s.Alias = c.alias(); c.at("(") || c.at("`") {
			c.unsupported("DEFINE of a macro or a command")
		}
		s.Using = c.function()
	default:
		c.refuse("a statement")
	}
	c.endStatement()
	return []*Statement{s}
}

func (c *cursor) endStatement() {
	if c.next.kind != endToken {
		c.expect(";")
	}
}

func (c *cursor) refuse(wanted string) {
	if c.next.kind == wordToken && slices.Contains(outside, strings.ToLower(c.next.text)) {
		c.unsupported(strings.ToUpper(c.next.text))
	}
	c.expected(wanted)
}

func commands(s *Statement, words []string) (all []*Statement) {
	switch {
	case s.Verb == "SET" && len(words) >= 2:
		s.Alias, s.Text = words[0], strings.Join(words[1:], " ")
	case s.Verb == "RMF" && words != nil:
		for _, path := range words {
			all = append(all, &Statement{Line: s.Line, Verb: s.Verb, Text: path})
		}
		return all
	case s.Verb == "REGISTER" && len(words) == 1 && strings.Contains(strings.ToLower(words[0]), "piggybank"):
		// Its CSV loader is built in.
		return nil
	case s.Verb == "REGISTER":
		Fail(s.Line, "REGISTER is not supported: Skep runs no user-defined functions")
	case s.Verb == "EXEC" && words != nil:
		Fail(s.Line, "EXEC of another script is not supported")
	case s.Verb != "EXEC":
		Fail(s.Line, "%s lacks an argument", s.Verb)
	}
	return []*Statement{s}
}

func (c *cursor) branch() Branch {
	b := Branch{Alias: c.alias()}
	if c.accept("otherwise") {
		b.TakesNulls = c.accept("all")
	} else {
		c.expect("if")
		b.Condition = c.expr()
	}
	return b
}

func (c *cursor) input() Input {
	if !c.accept("(") {
		return Input{Alias: c.alias()}
	}
	defer c.deeper()()
	inline := c.relation()
	c.expect(")")
	return Input{Inline: inline}
}

func (c *cursor) keyedInput() Input {
	in := c.input()
	if !c.accept("all") {
		c.expect("by")
		in.Keys = []Expr{c.expr()}
		if tuple, several := in.Keys[0].(*Call); several && tuple.Name == "TOTUPLE" && tuple.Args != nil {
			in.Keys = tuple.Args
		}
	}
	if in.Inner = c.accept("inner"); !in.Inner {
		c.accept("outer")
	}
	return in
}

func (c *cursor) relation() *Statement {
	s := &Statement{Line: c.next.line, Verb: strings.ToUpper(c.next.text)}
	switch {
	case c.accept("load"):
		if s.Text, s.Using = c.takeKind(stringToken, "a path in quotes"), c.using(); c.accept("as") {
			s.Schema = c.schema()
		}
	case c.accept("filter"):
		s.Inputs = []Input{c.input()}
		c.expect("by")
		s.Expr = c.expr()
	case c.accept("foreach"):
		s.Inputs = []Input{c.input()}
		c.foreach(s)
	case c.accept("group"), c.accept("cogroup"):
		s.Verb, s.Inputs = "GROUP", list(c, c.keyedInput)
	case c.accept("join"):
		c.join(s)
	case c.accept("order"):
		s.Inputs, s.Order = []Input{c.input()}, c.orderKeys()
	case c.accept("limit"), c.accept("sample"):
		s.Inputs, s.Expr = []Input{c.input()}, c.expr()
	case c.accept("distinct"):
		s.Inputs = []Input{c.input()}
	case c.accept("union"), c.accept("cross"):
		s.ByName, s.Inputs = s.Verb == "UNION" && c.accept("onschema"), list(c, c.input)
	case c.next.kind == wordToken && c.second().at(";"), c.at("("):
		s.Verb, s.Inputs = "ALIAS", []Input{c.input()}
	default:
		c.refuse("an operator such as LOAD, FILTER or FOREACH")
	}
	c.hints()
	return s
}

// hints skips what tells Pig how to run an operator. The planner decides that.
func (c *cursor) hints() {
	if c.accept("using") {
		c.takeKind(stringToken, "a strategy in quotes")
	}
	if c.at("partition") {
		c.unsupported("PARTITION BY")
	}
	if c.accept("parallel") {
		c.takeKind(numberToken, "a number")
	}
}

func (c *cursor) join(s *Statement) {
	s.Inputs = list(c, func() Input {
		in := c.keyedInput()
		if c.at("left") || c.at("right") || c.at("full") {
			s.KeepsLeft, s.KeepsRight = !c.at("right"), !c.at("left")
			c.take()
			c.accept("outer")
		}
		return in
	})
}

func (c *cursor) orderKeys() []OrderKey {
	c.expect("by")
	return list(c, func() OrderKey {
		key := OrderKey{Value: c.expr(), Descending: c.accept("desc")}
		c.accept("asc")
		return key
	})
}

func (c *cursor) using() *Function {
	if !c.accept("using") {
		return nil
	}
	return c.function()
}

func (c *cursor) function() *Function {
	f := &Function{Name: c.takeKind(wordToken, "a function")}
	for c.accept(".") {
		f.Name += "." + c.takeKind(wordToken, "a name")
	}
	if c.accept("(") && !c.accept(")") {
		f.Args = list(c, func() string { return c.takeKind(stringToken, "a string") })
		c.expect(")")
	}
	return f
}

func (c *cursor) foreach(s *Statement) {
	if !c.accept("{") {
		s.Items = c.generate()
		return
	}
	for s.Nested = []Assignment{}; !c.at("generate"); c.expect(";") {
		alias := c.takeKind(wordToken, "an alias or GENERATE")
		c.expect("=")
		s.Nested = append(s.Nested, Assignment{alias, c.nested()})
	}
	s.Items = c.generate()
	c.accept(";")
	c.expect("}")
}

func (c *cursor) nested() Expr {
	operation := &BagOperation{Verb: strings.ToUpper(c.next.text)}
	switch {
	case c.accept("filter"):
		operation.Bag = c.postfix()
		c.expect("by")
		operation.Expr = c.expr()
	case c.accept("distinct"):
		operation.Bag = c.postfix()
	case c.accept("order"):
		operation.Bag, operation.Order = c.postfix(), c.orderKeys()
	case c.accept("limit"):
		operation.Bag, operation.Expr = c.postfix(), c.expr()
	case c.accept("foreach"):
		operation.Bag, operation.Items = c.postfix(), c.generate()
	case c.at("cross"):
		c.unsupported("CROSS inside FOREACH")
	default:
		return c.expr()
	}
	return operation
}

func (c *cursor) generate() []Item {
	c.expect("generate")
	return list(c, func() (item Item) {
		if item.Flatten = c.accept("flatten"); item.Flatten {
			c.expect("(")
		}
		if item.Value = c.expr(); item.Flatten {
			c.expect(")")
		}
		if c.accept("as") {
			item.As = c.schema()
		}
		return item
	})
}

func (c *cursor) schema() []Field {
	if !c.accept("(") {
		return []Field{c.field()}
	}
	defer c.deeper()()
	if c.accept(")") {
		return nil
	}
	fields := list(c, c.field)
	c.expect(")")
	return fields
}

var scalarTypes = strings.Fields("boolean int long float double biginteger bigdecimal chararray bytearray datetime")

func (c *cursor) atScalarType() bool {
	return c.next.kind == wordToken && slices.Contains(scalarTypes, strings.ToLower(c.next.text))
}

func (c *cursor) field() Field {
	f := Field{Name: c.takeKind(wordToken, "a field's name")}
	switch {
	case !c.accept(":"):
	case c.atScalarType():
		f.Type = strings.ToLower(c.take().text)
	case c.accept("tuple"), c.at("("):
		f.Type, f.Members = "tuple", c.schema()
	case c.accept("bag"), c.at("{"):
		c.expect("{")
		if c.next.kind == wordToken && c.second().at(":") {
			c.take()
			c.take()
		}
		if c.accept("tuple"); c.at("(") {
			f.Members = c.schema()
		}
		f.Type = "bag"
		c.expect("}")
	case c.at("map"), c.at("["):
		c.unsupported("the type map")
	default:
		c.expected("a type")
	}
	return f
}
