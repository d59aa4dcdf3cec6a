package bind

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/format"
	"skep/exec/format/sniff"
	"skep/planner/catalog"
	"skep/sql/ast"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/spelling"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// readFiles binds the table functions that read files. It reports false for any other.
func (b *Binder) readFiles(call *ast.Call) (relation, bool) {
	switch call.Name {
	case "read_parquet":
		return b.readParquet(call), true
	case "read_orc", "read_avro":
		return b.readDescribed(call), true
	case "read_csv", "read_json":
		return b.readText(call), true
	}
	return relation{}, false
}

// listFiles takes a call's first argument: a file, a folder, a pattern, or an array of them.
func (b *Binder) listFiles(call *ast.Call, takesOptions bool) (name string, found []catalog.File) {
	if len(call.Args) == 0 || len(call.Args) > 1 && !takesOptions {
		fail(call, sqlerr.UndefinedFunction, "%s takes a file, a folder, a pattern, or an array of them", call.Name)
	}
	locations := call.Args[:1]
	if list, ok := call.Args[0].(*ast.Call); ok && list.Name == "array" && len(list.Args) > 0 {
		locations = list.Args
	}
	for _, location := range locations {
		name = b.Constant(location, types.String).Bytes
		listed, err := b.Catalog.ListFiles(b.ctx, name)
		check(location, err)
		if found = append(found, listed...); len(listed) == 0 {
			fail(location, sqlerr.UndefinedFile, "there are no files at %s, or only empty ones", name)
		}
	}
	return name, found
}

func tableOfFiles(name string, columns []files.Column) *catalog.Table {
	table := &catalog.Table{Name: name}
	for _, column := range columns {
		table.Columns = append(table.Columns, catalog.Column{Column: column})
	}
	return table
}

// readDescribed reads files that describe themselves as a table whose columns are those of the first.
func (b *Binder) readDescribed(call *ast.Call) relation {
	name, found := b.listFiles(call, false)
	reader, err := b.Catalog.Open(b.ctx, found[0].Ref)
	check(call, err)
	defer reader.Close()
	columns, err := format.Columns(reader, found[0].Ref)
	check(call, err)
	return b.scan(tableOfFiles(name, columns), &catalog.Contents{Partitions: []catalog.Partition{{Files: found}}})
}

func (b *Binder) readText(call *ast.Call) relation {
	name, found := b.listFiles(call, true)
	options := sniff.Options{JSON: call.Name == "read_json"}
	for _, arg := range call.Args[1:] {
		option, ok := arg.(*ast.Call)
		if !ok || option.Name != ast.NamedArgument {
			fail(arg, sqlerr.SyntaxError, "the options of %s are written as name => value", call.Name)
		}
		b.setOption(&options, option, option.Args[0].(*ast.Literal).Text, b.Constant(option.Args[1], types.String).Bytes)
	}
	refs := make([]files.Ref, len(found))
	for i, file := range found {
		refs[i] = file.Ref
	}
	result, err := sniff.Files(refs, func(ref files.Ref) (files.Reader, error) { return b.Catalog.Open(b.ctx, ref) }, options)
	check(call, err)
	table, contents := tableOfFiles(name, result.Columns), &catalog.Contents{}
	table.Format.Text = &result.Formats[0]
	for i := range found {
		contents.Partitions = append(contents.Partitions, catalog.Partition{Files: found[i : i+1], Format: &files.Format{Text: &result.Formats[i]}})
	}
	return b.scan(table, contents)
}

// optionValue is an option's text. Reading it as what it is not fails the statement.
type optionValue struct {
	at         placed
	name, text string
}

func (v optionValue) require(ok bool, wanted string) {
	if !ok {
		fail(v.at, sqlerr.InvalidParameterValue, "%s must be %s, not %q", v.name, wanted, v.text)
	}
}

func (v optionValue) boolean() bool {
	value, ok := convert.ParseBoolean(v.text)
	v.require(ok, "true or false")
	return value
}

func (v optionValue) count() *int {
	n, err := strconv.ParseUint(v.text, 10, 20)
	v.require(err == nil, "a count of lines")
	return new(int(n))
}

func (v optionValue) character() byte {
	if v.text == `\t` || v.text == "tab" {
		return '\t'
	}
	v.require(len(v.text) == 1 && !strings.ContainsAny(v.text, "\r\n\x00"), "one ASCII character")
	return v.text[0]
}

func (v optionValue) choice(choices ...string) int {
	at := slices.Index(choices, strings.ToLower(v.text))
	v.require(at >= 0, "'"+strings.Join(choices, "' or '")+"'")
	return at
}

func (b *Binder) setOption(o *sniff.Options, at placed, name, text string) {
	v := optionValue{at, name, text}
	setters := map[string]func(){
		"encoding":     func() { o.Encoding = text },
		"decimal":      func() { o.DecimalComma = new(v.choice(".", ",") == 1) },
		"date_order":   func() { o.DayFirst = new(v.choice("mdy", "dmy") == 1) },
		"serial_dates": func() { o.SerialDates = &[]int{0, 1900, 1904}[v.choice("none", "1900", "1904")] },
		"round":        func() { o.Round = v.boolean() },
		"sample":       func() { o.SampleAll = v.choice("some", "all") == 1 },
		"parallel":     func() { o.Serial = !v.boolean() },
		"rejects":      func() { o.Rejects = files.Rejects(v.choice("fail", "skip", "only")) },
		"like_table":   func() { o.Like = b.columnsOf(at, text) },
		"types": func() {
			all, err := parser.Type("struct<"+text+">", dialect.Hive)
			v.require(err == nil, "a list such as 'zip STRING, price DECIMAL(10,2)'")
			o.Types = all.Fields
		},
	}
	if !o.JSON {
		maps.Copy(setters, map[string]func(){
			"separator":         func() { o.Separator = v.character() },
			"quote":             func() { o.Quote = v.character() },
			"escape":            func() { o.Escape = v.character() },
			"null_string":       func() { o.Null = text },
			"header":            func() { o.Header = new(v.boolean()) },
			"trim":              func() { o.Trim = v.boolean() },
			"skip":              func() { o.Skip = v.count() },
			"skip_after_header": func() { o.SkipAfterHeader = v.count() },
			"footer":            func() { o.Footer = v.count() },
		})
	}
	if set := setters[name]; set != nil {
		set()
		return
	}
	known := slices.Sorted(maps.Keys(setters))
	failure := sqlerr.New(sqlerr.InvalidParameterValue, "there is no option %s", name).WithHint("The options are %s.", strings.Join(known, ", "))
	if closest, ok := spelling.Closest(name, known); ok {
		failure = failure.WithHint("Did you mean %s?", closest)
	}
	check(at, failure)
}

func (b *Binder) columnsOf(at placed, name string) (fields []types.Field) {
	parsed, err := parser.Expression(name, dialect.Postgres)
	parts, isName := parsed.(*ast.Name)
	if err != nil || !isName {
		fail(at, sqlerr.InvalidParameterValue, "%q is not a table's name", name)
	}
	table, err := b.Catalog.Table(b.ctx, parts.Parts, nil)
	check(at, err)
	for _, column := range table.Columns {
		fields = append(fields, types.Field{Name: column.Name, Type: column.Type})
	}
	return fields
}

// readParquet reads files as a table whose columns are those of the first.
func (b *Binder) readParquet(call *ast.Call) relation {
	path, found := b.listFiles(call, false)
	first, err := b.Catalog.Summarize(b.ctx, found[0].Ref)
	check(call, err)
	check(call, first.Unsupported)
	table := &catalog.Table{Name: path}
	for _, field := range first.Columns {
		table.Columns = append(table.Columns, catalog.Column{Column: files.Column{Name: strings.ToLower(field.Name), Type: field.Type}})
	}
	return b.scan(table, &catalog.Contents{Partitions: []catalog.Partition{{Files: found}}})
}
