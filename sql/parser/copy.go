package parser

import (
	"strings"

	"skep/sql/ast"
	"skep/sql/sqlerr"
)

func (p *parser) copy(at ast.At) ast.Statement {
	statement := &ast.Copy{At: at}
	if p.at("(") {
		statement.Query = parenthesized(p, p.query)
		p.expect("to")
	} else {
		if statement.Table = p.objectName(); p.at("(") {
			statement.Columns = p.names()
		}
		statement.From = p.expectAny("from", "to") == "from"
	}
	if p.acceptAny("stdin", "stdout") == "" {
		p.fail(sqlerr.Unsupported("COPY with a file or a program of the server").
			WithHint(`Use psql's \copy, LOAD DATA or INSERT OVERWRITE DIRECTORY.`))
	}
	given := map[string]string{}
	if p.accept("with"); p.at("(") {
		parenthesizedList(p, func() bool { return p.copyOption(given) })
	} else {
		for p.peek(0).kind == wordToken && !p.at("where") {
			p.copyOption(given)
		}
	}
	if p.at("where") {
		p.unsupported("COPY ... WHERE")
	}
	statement.Options = p.copyOptions(at, given)
	return statement
}

// copyOption reads one option, in either of PostgreSQL's spellings.
func (p *parser) copyOption(given map[string]string) bool {
	if format := p.acceptAny("csv", "binary"); format != "" {
		given["format"] = format
		return true
	}
	if p.accept("force_quote", "*") || p.accept("force", "quote", "*") {
		given["force_quote"] = "true"
		return true
	}
	switch name := p.acceptAny("format", "header", "freeze", "delimiter", "null", "quote", "escape", "encoding"); name {
	case "":
		p.unsupported("the COPY option " + strings.ToUpper(p.peek(0).text))
	case "header", "freeze":
		given[name] = "true"
		if t := p.peek(0); t.kind == stringToken || t.kind == numberToken || t.in(truthWords) {
			given[name] = strings.ToLower(p.take().text)
		}
	default:
		p.accept("as")
		given[name] = p.take().text
	}
	return true
}

var truthWords = words("true false on off match")

func (p *parser) copyOptions(at ast.At, given map[string]string) ast.CopyOptions {
	invalid := func(message string) { p.failAt(at.Offset(), sqlerr.New(sqlerr.InvalidParameterValue, "%s", message)) }
	options := ast.CopyOptions{Delimiter: '\t', Null: `\N`, QuoteAll: given["force_quote"] != ""}
	switch strings.ToLower(given["format"]) {
	case "", "text":
	case "csv":
		options.Format, options.Delimiter, options.Null, options.Quote = ast.CopyCSV, ',', "", '"'
	case "binary":
		options.Format = ast.CopyBinary
	default:
		invalid("COPY's format is text, csv or binary")
	}
	switch given["header"] {
	case "true", "on", "1":
		options.Header = true
	case "", "false", "off", "0":
	default:
		p.failAt(at.Offset(), sqlerr.Unsupported("HEADER "+given["header"]))
	}
	character := func(name string, otherwise byte) byte {
		value, set := given[name]
		if !set {
			return otherwise
		}
		if len(value) != 1 || value == "\n" || value == "\r" || name != "delimiter" && options.Format != ast.CopyCSV {
			invalid("COPY's " + name + " must be a single one-byte character, and only CSV has a quote and an escape")
			return otherwise
		}
		return value[0]
	}
	options.Delimiter, options.Quote = character("delimiter", options.Delimiter), character("quote", options.Quote)
	options.Escape = character("escape", options.Quote)
	if null, set := given["null"]; set {
		options.Null = null
	}
	switch encoding := strings.ToUpper(given["encoding"]); {
	case encoding != "" && encoding != "UTF8" && encoding != "UTF-8":
		p.failAt(at.Offset(), sqlerr.Unsupported("the encoding "+encoding))
	case options.Delimiter == options.Quote, strings.IndexByte(options.Null, options.Delimiter) >= 0:
		invalid("COPY's delimiter must differ from its quote, and must not be part of its NULL")
	case options.Format == ast.CopyText && (options.Delimiter == '\\' || options.Delimiter == '.' || isWordPart(options.Delimiter)):
		invalid("in COPY's text format the delimiter cannot be a letter, a digit, a dot or a backslash")
	}
	return options
}
