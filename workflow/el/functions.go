package el

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/magiconair/properties"

	"skep/exec/function/regex"
)

var constants = map[string]Value{
	"KB": Int(1 << 10), "MB": Int(1 << 20), "GB": Int(1 << 30), "TB": Int(1 << 40), "PB": Int(1 << 50),
	"MINUTES": Int(1), "HOURS": Int(60), "DAYS": Int(24 * 60),
	"RECORDS": Text("org.apache.hadoop.mapreduce.TaskCounter"), "MAP_IN": Text("MAP_INPUT_RECORDS"), "MAP_OUT": Text("MAP_OUTPUT_RECORDS"),
	"REDUCE_IN": Text("REDUCE_INPUT_RECORDS"), "REDUCE_OUT": Text("REDUCE_OUTPUT_RECORDS"), "GROUPS": Text("REDUCE_INPUT_GROUPS"),
}

// javaURLEncoding undoes where Go's escaping differs from that of URLEncoder.
var javaURLEncoding = strings.NewReplacer("%2A", "*", "~", "%7E")

var common = map[string]Function{
	"concat":    {2, func(a *Args) Value { return Text(a.Text(0) + a.Text(1)) }},
	"trim":      {1, func(a *Args) Value { return Text(strings.TrimSpace(a.Text(0))) }},
	"urlEncode": {1, func(a *Args) Value { return Text(javaURLEncoding.Replace(url.QueryEscape(a.Text(0)))) }},
	"firstNotNull": {2, func(a *Args) Value {
		if is[Null](a.Values[0]) {
			return a.Values[1]
		}
		return a.Values[0]
	}},
	"replaceAll": {3, replaceAll},
	"appendAll":  {3, appendAll},
	"toJsonStr": {1, func(a *Args) Value {
		text, err := json.Marshal(a.textMap(0))
		a.Fail(err)
		return Text(text)
	}},
	"toPropertiesStr":    {1, func(a *Args) Value { return Text(PropertiesText(a.textMap(0))) }},
	"toConfigurationStr": {1, func(a *Args) Value { return Text(ConfigurationXML(a.textMap(0))) }},
}

func (a *Args) textMap(i int) map[string]string {
	m, isMap := a.Values[i].(Map)
	if !isMap {
		a.Fail(errors.New("it takes a map"))
	}
	texts := map[string]string{}
	for key, value := range m {
		texts[key] = value.String()
	}
	return texts
}

// PropertiesText writes properties in Java's format.
func PropertiesText(values map[string]string) string {
	all := properties.NewProperties()
	all.DisableExpansion, all.WriteSeparator = true, "="
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_, _, _ = all.Set(name, values[name]) // Only expansion can fail.
	}
	var text bytes.Buffer
	_, _ = all.Write(&text, properties.UTF8) // A buffer takes everything.
	return text.String()
}

// ConfigurationXML writes properties as Hadoop's <configuration>.
func ConfigurationXML(values map[string]string) string {
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var document struct {
		XMLName    xml.Name   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		document.Properties = append(document.Properties, property{name, values[name]})
	}
	text, _ := xml.MarshalIndent(document, "", "  ") // Strings always encode.
	return string(text)
}

func replaceAll(a *Args) Value {
	text, replacement := a.Text(0), a.Text(2)
	pattern, err := regex.Compile(a.Text(1))
	if a.Fail(err) {
		return nil
	}
	matches, err := pattern.Find(text, -1)
	a.Fail(err)
	var replaced []byte
	copied := 0
	for _, match := range matches {
		replaced, copied = append(replaced, text[copied:match[0]]...), match[1]
		for i := 0; i < len(replacement) && len(replaced) <= maxTextBytes; i++ {
			switch c := replacement[i]; {
			case i+1 < len(replacement) && c == '\\':
				i++
				replaced = append(replaced, replacement[i])
			case c != '$':
				replaced = append(replaced, c)
			case i+1 == len(replacement) || int(replacement[i+1]-'0') > min(9, pattern.Groups()):
				a.Fail(fmt.Errorf("a $ in %q names no group", replacement))
			default:
				i++
				if group := match[2*(replacement[i]-'0'):]; group[0] >= 0 {
					replaced = append(replaced, text[group[0]:group[1]]...)
				}
			}
		}
	}
	return Text(string(replaced) + text[copied:])
}

func appendAll(a *Args) Value {
	if a.Text(1) == "" || a.Text(2) == "" {
		return a.Values[0]
	}
	parts := strings.Split(a.Text(0), a.Text(2))
	for len(parts) > 1 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	if len(parts)*len(a.Text(1)) > maxTextBytes {
		a.Fail(errTooLong)
		return nil
	}
	return Text(strings.Join(parts, a.Text(1)+a.Text(2)) + a.Text(1))
}
