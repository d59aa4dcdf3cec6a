package function

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"skep/exec/convert"
	"skep/exec/vector"
	"skep/sql/dialect"
	"skep/sql/parser"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

var jsonFunctions = []declaration{
	{
		Manual: Manual{"get_json_object(json, path)", "What a path of $ .name [n] and [*] selects; NULL if nothing, or if the text is not JSON.",
			`get_json_object('{"a":[{"b":1},{"b":2}]}', '$.a[*].b')`, "[1,2]"},
		typing: takes(aText, aText).gives(types.String),
		kernel: compiling(1, func(path string) (*jsonFinder, error) {
			return &jsonFinder{path: compileJSONPath(path)}, nil
		}, func(r *row, finder *jsonFinder) {
			if finder.path == nil {
				r.setNull()
				return
			}
			if found, sure := finder.find(r.text(0)); sure {
				setScannedText(r.out, r.i, found)
			} else {
				setJSONText(r.out, r.i, followPath(r.bytes(0), finder.path))
			}
		}),
	},
	jsonMember(Manual{"json -> key", "An object's member, or an array's element from 0, as JSON.", `'{"a":"b"}' -> 'a'`, `"b"`}, "->", false),
	jsonMember(Manual{"json ->> key", "The same as text.", `'{"a":"b"}' ->> 'a'`, "b"}, "->>", true),
	{
		Manual: Manual{"json_array_length(json)", "Counts an array's elements.", "json_array_length('[1, 2]')", "2"},
		typing: takes(aText).gives(types.Int),
		body: func(r *row) {
			if document := r.json(); document.IsArray() {
				r.setInt(int64(len(document.Array())))
			} else if r.err == nil {
				r.invalid("the JSON value is not an array")
			}
		},
	},
	{
		Manual: Manual{"json_read(json, type)", "JSON as a value of a constant type. Also from_json.",
			`json_read('{"a":[1]}', 'struct<a:array<int>,b:string>')`, `{"a":[1],"b":null}`},
		names: "json_read from_json",
		typing: takes(aText, aText).then(func(c *call, _ []types.Type) (types.Type, error) {
			name, _ := constant(c.args, 1)
			return parser.Type(name.Bytes, dialect.Hive)
		}),
		body: func(r *row) {
			if document := r.json(); r.err == nil {
				var value types.Value
				if value, r.err = jsonValue(document, r.result, convert.Rules{Style: r.hiveStyle()}); r.err == nil {
					r.out.SetValue(r.i, value)
				}
			}
		},
	},
	{
		Manual: Manual{"to_json(value)", "A value as JSON.", "to_json(map(1, array('a')))", `{"1":["a"]}`},
		names:  "to_json to_jsonb row_to_json array_to_json", typing: takes(anything).gives(types.String),
		kernel: buildingJSON("", "", "", ""),
	},
	{
		Manual: Manual{"json_build_array(value, ...)", "A JSON array.", "json_build_array(1, 'a', NULL)", `[1, "a", null]`},
		names:  "json_build_array jsonb_build_array", typing: takes().repeating(anything).gives(types.String), seesNulls: true,
		kernel: buildingJSON("[", ", ", ", ", "]"),
	},
	{
		Manual: Manual{"json_build_object(key, value, ...)", "A JSON object.", "json_build_object('a', 1)", `{"a" : 1}`},
		names:  "json_build_object jsonb_build_object", seesNulls: true, kernel: buildingJSON("{", " : ", ", ", "}"),
		typing: takes().repeating(anything).then(func(_ *call, args []types.Type) (types.Type, error) {
			if len(args)%2 != 0 {
				return types.Null, errMismatch
			}
			for n := 0; n < len(args); n += 2 {
				args[n] = types.String
			}
			return types.String, nil
		}),
	},
}

var jsonTuple = declaration{
	Manual: Manual{"json_tuple(json, key, ...)", "One row with some members of an object.", `json_tuple('{"a":1}', 'a', 'b')`, "1, NULL"},
	typing: textColumns,
	generator: rowMaker{oneRow, func(r *row, out []*vector.Vector, _, _ int64) {
		for c, column := range out {
			at := column.Extend(1)
			if r.null(0) || r.null(c+1) {
				column.SetNull(at)
				continue
			}
			if found, sure := scanJSON(r.text(0), []jsonStep{{name: r.text(c + 1)}}); sure {
				setScannedText(column, at, found)
			} else {
				document, _ := parseJSON(r.bytes(0))
				setJSONText(column, at, member(document, r.text(c+1)))
			}
		}
	}}.generator,
}

func oneRow(*row) int64 { return 1 }

// textColumns gives a column of text for each argument after the first.
var textColumns = takes(aText, aText).repeating(aText).then(func(_ *call, args []types.Type) (types.Type, error) {
	return numberedColumns("c", args[1:]), nil
})

// parseJSON has the standard library check a long text, because that limits the depth of nesting.
// As in Hive, a string may hold a bare tab or line break.
func parseJSON(text []byte) (gjson.Result, bool) {
	const maxDepth = 10_000
	if (len(text) > maxDepth || !gjson.ValidBytes(text)) && !json.Valid(text) && !json.Valid(bytes.Map(func(c rune) rune { return max(c, ' ') }, text)) {
		return gjson.Result{}, false
	}
	return gjson.Parse(convert.View(text)), true
}

// json reads argument 0, which must be JSON.
func (r *row) json() gjson.Result {
	document, valid := parseJSON(r.bytes(0))
	if !valid {
		r.fail(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json: %q", convert.Excerpt(r.text(0)))
	}
	return document
}

// member takes the last of a repeated key.
func member(object gjson.Result, name string) (found gjson.Result) {
	if !object.IsObject() {
		return found
	}
	for key, value := range object.ForEach {
		if key.Str == name {
			found = value
		}
	}
	return found
}

func element(array gjson.Result, index int64) gjson.Result {
	if array.IsArray() {
		if elements := array.Array(); index >= -int64(len(elements)) && index < int64(len(elements)) {
			return elements[(int(index)+len(elements))%len(elements)]
		}
	}
	return gjson.Result{}
}

func setScannedText(out *vector.Vector, i int, raw string) {
	if text, ok := bareJSON(raw); ok {
		out.SetString(i, text)
	} else {
		setJSONText(out, i, gjson.Parse(raw))
	}
}

func setJSONText(out *vector.Vector, i int, value gjson.Result) {
	switch value.Type {
	case gjson.Null:
		out.SetNull(i)
	case gjson.String:
		out.SetString(i, value.Str)
	case gjson.Number:
		out.SetString(i, value.Raw)
	default:
		out.SetBytes(i, pretty.Ugly([]byte(value.Raw)))
	}
}

var jsonPathStep = regexp.MustCompile(`^\$|\.[^.\[]+|\[(?:\d+|\*|'[^']*')\]`)

// compileJSONPath gives nil for a path that is not valid, which in Hive selects nothing.
func compileJSONPath(path string) []jsonStep {
	written := jsonPathStep.FindAllString(path, -1)
	if strings.Join(written, "") != path || !strings.HasPrefix(path, "$") {
		return nil
	}
	steps := []jsonStep{}
	for _, text := range written[1:] {
		step := jsonStep{name: text[1:], all: text == "[*]"}
		if text[0] == '[' {
			step.name = text[1 : len(text)-1]
			index, err := strconv.ParseInt(step.name, 10, 64)
			step.index, step.isIndex = index, err == nil
		}
		step.name = strings.Trim(step.name, "'")
		steps = append(steps, step)
	}
	return steps
}

// followPath finds nothing in a text that is not JSON.
func followPath(text []byte, path []jsonStep) gjson.Result {
	found, _ := parseJSON(text)
	for _, step := range path {
		found = followStep(found, step)
	}
	return found
}

// followStep applies a name to each element of an array, as Hive does, and gives a lone result bare.
func followStep(from gjson.Result, step jsonStep) gjson.Result {
	if step.isIndex {
		return element(from, step.index)
	}
	if !from.IsArray() {
		return member(from, step.name)
	}
	var found []string
	for _, item := range from.Array() {
		if step.all {
			found = append(found, item.Raw)
		} else if item = member(item, step.name); item.Exists() {
			for _, inner := range item.Array() {
				found = append(found, inner.Raw)
			}
		}
	}
	if len(found) <= 1 {
		return gjson.Parse(strings.Join(found, ""))
	}
	return gjson.Parse("[" + strings.Join(found, ",") + "]")
}

func jsonMember(manual Manual, name string, asText bool) declaration {
	return declaration{
		Manual: manual, names: name, only: inPostgres,
		typing: takes(shownAsText, func(c *call, arg Arg) (types.Type, bool) {
			if arg.Type.IsInteger() {
				return types.BigInt, true
			}
			return aText(c, arg)
		}).gives(types.String),
		kernel: stateful(func(s *site) func(*row) {
			finder, fixed := &jsonFinder{path: []jsonStep{{isIndex: s.args[1].Type.IsInteger()}}}, s.fixed(1)
			step := &finder.path[0]
			return func(r *row) {
				if step.isIndex {
					step.index = r.int(1)
				} else {
					step.name = r.text(1)
				}
				if !fixed {
					finder.gaps = nil
				}
				setMember(r, finder, asText)
			}
		}),
	}
}

func setMember(r *row, finder *jsonFinder, asText bool) {
	raw, sure := finder.find(r.text(0))
	if text, bare := bareJSON(raw); sure && bare && asText {
		r.setText(text)
		return
	}
	var found gjson.Result
	switch step := finder.path[0]; {
	case sure:
		found = gjson.Parse(raw)
	case step.isIndex:
		found = element(r.json(), step.index)
	default:
		found = member(r.json(), step.name)
	}
	switch {
	case !found.Exists() || asText && found.Type == gjson.Null:
		r.setNull()
	case asText && found.Type == gjson.String:
		r.setText(found.Str)
	default:
		r.setText(found.Raw)
	}
}

// buildingJSON puts its second and third texts, by turns, between the arguments.
func buildingJSON(opening, afterOdd, afterEven, closing string) func(*site) (Kernel, error) {
	return func(s *site) (Kernel, error) {
		var formats []convert.Formatter
		for _, arg := range s.args {
			formats = append(formats, convert.Style{Zone: s.env.TimeZone}.JSONFormatter(arg.Type))
		}
		return s.eachRow(func(r *row) {
			buffer := append(r.buffer(), opening...)
			for n, format := range formats {
				if n > 0 {
					buffer = append(buffer, [...]string{afterEven, afterOdd}[n%2]...)
				}
				if buffer = format(buffer, r.in[n], r.i); opening == "{" && n%2 == 0 && r.null(n) {
					r.invalid("an object's key cannot be NULL")
				}
			}
			r.setAppended(append(buffer, closing...))
		}, false), nil
	}
}

// jsonValue matches a struct's fields in any letter case, and ignores other members.
func jsonValue(document gjson.Result, t types.Type, rules convert.Rules) (value types.Value, err error) {
	switch {
	case document.Type == gjson.Null:
		return types.NullValue, nil
	case !t.IsNested() && document.Type == gjson.String:
		return rules.Parse(document.Str, t)
	case !t.IsNested():
		return rules.Parse(document.Raw, t)
	case document.Type != gjson.JSON || document.IsArray() != (t.Kind == types.KindArray):
		return value, convert.TextError(document.Raw, t)
	case t.Kind == types.KindStruct:
		value.Items = slices.Repeat([]types.Value{types.NullValue}, len(t.Fields))
	}
	for key, item := range document.ForEach {
		switch t.Kind {
		case types.KindStruct:
			if f := slices.IndexFunc(t.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, key.Str) }); f >= 0 {
				value.Items[f], err = jsonValue(item, t.Fields[f].Type, rules)
			}
		default:
			for f, part := range []gjson.Result{key, item}[2-len(t.Fields):] {
				var parsed types.Value
				if parsed, err = jsonValue(part, t.Fields[f].Type, rules); err != nil {
					break
				}
				value.Items = append(value.Items, parsed)
			}
		}
		if err != nil {
			return value, err
		}
	}
	return value, nil
}
