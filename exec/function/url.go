package function

import (
	"net/url"
	"strings"

	"skep/exec/convert"
	"skep/exec/function/regex"
	"skep/exec/vector"
	"skep/sql/types"
)

var urlFunctions = []declaration{
	{
		Manual: Manual{"parse_url(url, part[, key])", "The HOST, PATH, QUERY, REF, PROTOCOL, AUTHORITY, FILE or USERINFO, or a key's value in the QUERY.",
			"parse_url('https://example.com/a?k=v', 'QUERY', 'k')", "v"},
		typing: takes(aText, aText).optional(aText).gives(types.String),
		kernel: stateful(func(*site) func(*row) {
			cut := newURLCutter()
			return func(r *row) {
				part := r.text(1)
				if r.has(2) {
					part += ":" + r.text(2)
				}
				setURLPart(r.out, r.i, cut(r.text(0)), part)
			}
		}),
	},
	ofText(Manual{"url_encode(text)", "As in a form's query string.", "url_encode('a b&c')", "a+b%26c"}, url.QueryEscape),
	{
		Manual: Manual{"url_decode(text)", "Undoes url_encode.", "url_decode('a+b%26c')", "a b&c"},
		typing: takes(aText).gives(types.String),
		body: func(r *row) {
			decoded, err := url.QueryUnescape(r.text(0))
			if r.setText(decoded); err != nil {
				r.invalid("%q is not URL-encoded", convert.Excerpt(r.text(0)))
			}
		},
	},
}

var urlTuple = declaration{
	Manual: Manual{"parse_url_tuple(url, part, ...)", "One row with some parts of a URL; QUERY:k is a key's value.",
		"parse_url_tuple('https://example.com/a?k=v', 'HOST', 'QUERY:k')", "example.com, v"},
	typing: textColumns,
	generator: func(s *site) (Generator, error) {
		cut := newURLCutter()
		return rowMaker{oneRow, func(r *row, out []*vector.Vector, _, _ int64) {
			parts := cut(r.text(0))
			for c, column := range out {
				if at := column.Extend(1); r.null(0) || r.null(c+1) {
					column.SetNull(at)
				} else {
					setURLPart(column, at, parts, r.text(c+1))
				}
			}
		}}.generator(s)
	},
}

// urlSyntax cuts a URL up without decoding or checking it, as Java does. The optional groups keep their punctuation.
const urlSyntax = `(?s)^([a-zA-Z][a-zA-Z0-9+.-]*):(?://(([^/?#]*@)?(\[[^\]]*\]|[^/?#:]*)(?::\d*)?))?((?:/[^?#]*)?)(\?[^#]*)?(#.*)?$`

// newURLCutter makes a function that gives the groups of urlSyntax, or nil. They last until its next call.
func newURLCutter() func(url string) []string {
	pattern, _ := regex.Compile(urlSyntax)
	groups := make([]string, pattern.Groups()+1)
	return func(url string) []string {
		matches, _ := pattern.Find(url, 1)
		if len(matches) == 0 {
			return nil
		}
		for g := range groups {
			groups[g] = url[max(matches[0][2*g], 0):max(matches[0][2*g+1], 0)]
		}
		return groups
	}
}

func setURLPart(out *vector.Vector, i int, groups []string, part string) {
	if groups == nil {
		out.SetNull(i)
		return
	}
	protocol, authority, user, host, path, query, fragment := groups[1], groups[2], groups[3], groups[4], groups[5], groups[6], groups[7]
	text, ok := "", true
	switch part {
	case "PROTOCOL":
		text = strings.ToLower(protocol)
	case "AUTHORITY":
		text = authority
	case "USERINFO":
		text, ok = strings.CutSuffix(user, "@")
	case "HOST":
		text = host
	case "PATH":
		text = path
	case "FILE":
		text = path + query
	case "QUERY":
		text, ok = strings.CutPrefix(query, "?")
	case "REF":
		text, ok = strings.CutPrefix(fragment, "#")
	default:
		key, isKey := strings.CutPrefix(part, "QUERY:")
		_, text, ok = strings.Cut("&"+strings.TrimPrefix(query, "?"), "&"+key+"=")
		text, _, _ = strings.Cut(text, "&")
		ok = ok && isKey
	}
	if out.SetString(i, text); !ok {
		out.SetNull(i)
	}
}
