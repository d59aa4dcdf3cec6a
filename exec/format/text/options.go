package text

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"skep/exec/calendar"
	"skep/exec/convert"
	"skep/exec/files"
	"skep/exec/function/regex"
	"skep/exec/function/timeformat"
	"skep/exec/vector"
	"skep/sql/sqlerr"
)

// Check refuses a format that cannot be read.
func Check(format files.TextFormat) error {
	if format.Pattern != "" {
		if _, err := wholeLine(format.Pattern); err != nil {
			return err
		}
	}
	if _, err := characterSet(format.Encoding); err != nil && format.Checked == nil {
		return err
	}
	_, err := patternParser(format.TimestampPatterns)
	return err
}

// characterSet gives nil for UTF-8. Records are cut before they are decoded, so a set must keep ASCII as it is.
func characterSet(name string) (encoding.Encoding, error) {
	if name == "" || strings.EqualFold(strings.Replace(name, "-", "", 1), "utf8") {
		return nil, nil
	}
	const probe = "a\n\""
	if set, err := anyCharacterSet(name); err == nil {
		if encoded, _ := set.NewEncoder().String(probe); encoded == probe {
			return set, nil
		}
	}
	return nil, sqlerr.Unsupported("text in the encoding " + name).WithHint("Convert the files to UTF-8.")
}

func anyCharacterSet(name string) (encoding.Encoding, error) {
	set, err := ianaindex.IANA.Encoding(strings.Replace(strings.ToUpper(name), "ISO8859_", "ISO-8859-", 1))
	if err != nil || set == nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "unknown encoding %q", name).WithHint("Use a name such as windows-1252 or UTF-16LE.")
	}
	return set, nil
}

func wholeLine(pattern string) (*regex.Pattern, error) {
	return regex.Compile("^(?s:" + pattern + ")$")
}

// patternParser reads a timestamp by the first of some patterns that fits it.
func patternParser(patterns []string) (convert.Parser, error) {
	layouts := make([]*timeformat.Layout, len(patterns))
	for n, pattern := range patterns {
		var err error
		if layouts[n], err = timeformat.Java(pattern); err != nil && pattern != "millis" {
			return nil, err
		}
	}
	return func(out *vector.Vector, i int, text string) (ok bool) {
		for n := 0; n < len(layouts) && !ok; n++ {
			if layouts[n] != nil {
				out.Ints[i], _, ok = layouts[n].Parse(text)
				continue
			}
			millis, isNumber := convert.ParseInteger(text, true)
			out.Ints[i], ok = millis*calendar.Millisecond, isNumber && calendar.ValidDate(millis/(calendar.Day/calendar.Millisecond))
		}
		return ok
	}, nil
}
