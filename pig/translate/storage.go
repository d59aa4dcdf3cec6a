package translate

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"skep/dfs"
	"skep/engine"
	"skep/exec/files"
	"skep/pig/latin"
	"skep/sql/ast"
	"skep/sql/types"
)

// wholeLines has one field a line.
var wholeLines = files.TextFormat{Separators: []byte{'\n'}, LastTakesRest: true}

// using gives the last part of a loader's or storer's name, and its arguments.
func (t *translator) using(f *latin.Function) (string, []string) {
	if f = cmp.Or(f, &latin.Function{Name: "PigStorage"}); t.definitions[f.Name] != nil {
		f = t.definitions[f.Name]
	}
	return f.Name[strings.LastIndex(f.Name, ".")+1:], f.Args
}

var writtenByte = regexp.MustCompile(`^\\(?:(t)|u(\d{4})|x([0-9a-fA-F]{2}))$`)

func (t *translator) delimiter(args []string, otherwise string) byte {
	given := append(slices.Clone(args), otherwise)[0]
	if found := writtenByte.FindStringSubmatch(given); found != nil && found[1] != "" {
		return '\t'
	} else if found != nil {
		base := 16
		if found[2] != "" {
			base = 10
		}
		if code, err := strconv.ParseUint(found[2]+found[3], base, 7); err == nil {
			given = string(rune(code))
		}
	}
	if len(given) != 1 || given == "\n" || given == "\x00" {
		t.fail("a delimiter must be one ASCII character, not %q", given)
	}
	return given[0]
}

func (t *translator) pigStorage(args []string) byte {
	if len(args) > 1 && !slices.Contains([]string{"", "-noschema"}, strings.TrimSpace(args[1])) {
		t.fail("the option %s of PigStorage is not supported", args[1])
	}
	return t.delimiter(args, "\t")
}

func (t *translator) addText(text engine.Text) ast.ObjectName {
	// No table's name has a NUL.
	key := t.newName("\x00text")
	t.allTexts[key], t.texts = text, append(t.texts, key)
	return tableName(key)
}

func (t *translator) load(s *latin.Statement) *relation {
	loader, args := t.using(s.Using)
	fields := mapped(s.Schema, func(f latin.Field) field { return t.declared(f, field{}) })
	if t.checkNames(fields); slices.ContainsFunc(fields, func(f field) bool { return !f.kind.isScalar() }) {
		t.fail("LOAD of a tuple or a bag is not supported: load a chararray, and take it apart with STRSPLIT or TOKENIZE")
	}
	source := engine.Text{Paths: dfs.SplitList(s.Text), Format: wholeLines}
	if source.Paths == nil {
		t.fail("LOAD needs a path")
	}
	switch loader {
	case "HCatLoader":
		return t.loadTable(s.Text, s.Schema)
	case "TextLoader":
		if fields == nil {
			fields = []field{{kind: bytearray}}
		}
		// No line is null.
		source.Format.Null = "\n"
	case "PigStorage":
		separator := t.pigStorage(args)
		if fields == nil {
			line := t.loadText(source, []field{{kind: chararray}})
			b, in, _ := t.over(line)
			return t.selecting(b, []value{scalar(rest, call("string_to_array", call("coalesce", in.fields[0].expr, text("")), text(string(rune(separator))), text("")))}, nil)
		}
		source.Format = files.TextFormat{Separators: []byte{separator}}
	case "CSVExcelStorage", "CSVLoader":
		if fields == nil {
			t.fail("%s without AS is not supported", loader)
		}
		source.Format = files.TextFormat{CSV: true, Separators: []byte{t.delimiter(args, ",")}, Quote: '"'}
		if len(args) > 3 && strings.EqualFold(args[3], "SKIP_INPUT_HEADER") {
			source.Format.HeaderLines = 1
		}
	default:
		t.fail("the loader %s is not supported: there are PigStorage, TextLoader, CSVExcelStorage and HCatLoader", loader)
	}
	return t.loadText(source, fields)
}

func (t *translator) loadText(source engine.Text, fields []field) *relation {
	for i, f := range fields {
		source.Columns = append(source.Columns, files.Column{Name: cmp.Or(f.name, "$"+strconv.Itoa(i)), Type: f.sqlType()})
	}
	return t.define(everything(t.addText(source)), fields, nil)
}

func everything(table ast.ObjectName) *ast.Query {
	return &ast.Query{Body: &ast.Select{Items: []ast.SelectItem{{Expr: &ast.Star{}}}, From: &ast.Table{ObjectName: table}}}
}

func warehouseName(given string) ast.ObjectName {
	return tableName(strings.Split(strings.ToLower(given), ".")...)
}

var tableKinds = map[types.Kind]kind{
	types.KindBoolean: boolean, types.KindTinyInt: integer, types.KindSmallInt: integer, types.KindInt: integer, types.KindBigInt: long,
	types.KindFloat: float, types.KindDouble: double, types.KindDecimal: bigdecimal,
}

// loadTable reads what Pig has no type for as text.
func (t *translator) loadTable(given string, schema []latin.Field) *relation {
	table := warehouseName(given)
	columns, err := t.columnsOf(everything(table))
	if err != nil {
		t.fail("%v", err)
	}
	values := mapped(columns, func(column types.Field) value {
		v := scalar(cmp.Or(tableKinds[column.Type.Kind], chararray), name(column.Name)).named(column.Name)
		if column.Type.IsNested() {
			v.expr = call("to_json", v.expr)
		} else if v.kind != bigdecimal {
			v.expr = cast(v.expr, v.sqlType())
		}
		return v
	})
	return t.selecting(t.from(&ast.Table{ObjectName: table}), t.renamed(values, latin.Item{As: schema}), nil)
}

// lines gives each row as a text. PigStorage neither quotes nor escapes.
func (t *translator) lines(r *relation, before, between, after string) *ast.Query {
	b, in, order := t.over(r)
	var parts []ast.Expr
	if before != "" {
		parts = append(parts, text(before))
	}
	for i, v := range in.fields {
		if i > 0 {
			parts = append(parts, text(between))
		}
		if v.kind == rest {
			parts = append(parts, call("coalesce", call("array_join", v.expr, text(between), text("")), text("")))
		} else {
			parts = append(parts, call("to_pig_text", v.expr))
		}
	}
	if after != "" {
		parts = append(parts, text(after))
	}
	b.add(call("concat", parts...))
	return &ast.Query{Body: &b.Select, OrderBy: order}
}

func (t *translator) store(r *relation, s *latin.Statement) ast.InsertTarget {
	storer, args := t.using(s.Using)
	switch {
	case storer == "HCatStorer":
		return t.storeTable(r, s.Text, args)
	case storer != "PigStorage":
		t.fail("the storer %s is not supported: there are PigStorage and HCatStorer", storer)
	case s.Text == "":
		t.fail("STORE needs a path")
	case slices.ContainsFunc([]string{".gz", ".bz2", ".bz"}, func(codec string) bool { return strings.HasSuffix(s.Text, codec) }):
		t.fail("compressed output is not supported: %s", s.Text)
	}
	// No line is null.
	folder := engine.Text{Folder: s.Text, Format: wholeLines, Columns: []files.Column{{Name: "a row of " + s.Text, Type: types.String}}}
	folder.Format.Null = "\n"
	return ast.InsertTarget{Table: t.addText(folder), Query: t.lines(r, "", string(rune(t.pigStorage(args))), "")}
}

// storeTable adds rows to a table by their fields' names. The first argument may fix partitions: 'dt=2024-01-01,region=eu'.
func (t *translator) storeTable(r *relation, given string, args []string) ast.InsertTarget {
	b, in, _ := t.over(r)
	target := ast.InsertTarget{Table: warehouseName(given), Query: b.query()}
	for _, v := range in.fields {
		if v.name == "" || !v.kind.isScalar() {
			t.fail("HCatStorer needs scalar fields with names, not (%s)", describe(r.fields))
		}
		parts := strings.Split(strings.ToLower(v.name), "::")
		target.Columns = append(target.Columns, parts[len(parts)-1])
		b.add(v.expr)
	}
	for _, term := range dfs.SplitList(append(slices.Clone(args), "")[0]) {
		column, fixed, found := strings.Cut(term, "=")
		if !found {
			t.fail("expected column=value as a partition, not %q", term)
		}
		target.Partition = append(target.Partition, ast.PartitionTerm{Column: strings.ToLower(strings.TrimSpace(column)), Operator: "=", Value: text(strings.TrimSpace(fixed))})
	}
	return target
}
