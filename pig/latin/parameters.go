package latin

import (
	"regexp"
	"strings"
)

// MaxScriptBytes bounds a script, also once its parameters are replaced.
const MaxScriptBytes = 4 << 20

// Parameters are the values of $NAME.
type Parameters map[string]string

var (
	reference = regexp.MustCompile(`\\\$|\$\{([A-Za-z_]\w*)\}|\$([A-Za-z_]\w*)`)
	// piece finds what decides whether a reference counts: strings, comments and directives.
	piece      = regexp.MustCompile(`'(?:[^'\\\n]|\\.)*'|--.*|(?s:/\*.*?\*/)|(?im:^[ \t]*%(?:declare|default)\b.*)`)
	directive  = regexp.MustCompile(`(?i)^\s*%(declare|default)\s+([A-Za-z_]\w*)\s+(.*)$`)
	definition = regexp.MustCompile(`(?s)^\s*([A-Za-z_]\w*)\s*=\s*(.*)$`)
	quoted     = regexp.MustCompile(`(?s)^(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*;?\s*(?:(?:--|#).*)?$`)
	comment    = regexp.MustCompile(`\s*;?(?:\s+--.*)?\s*$`)
)

// clean drops what an editor may have added to a text file.
func clean(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

func (p Parameters) replace(text string, line int) string {
	size := len(text)
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		if found == `\$` {
			return "$"
		}
		name := strings.Trim(found, "${}")
		value, defined := p[name]
		if !defined {
			Fail(line, "the parameter %s is not defined: give -param %s=VALUE", name, name)
		}
		if size += len(value); size > MaxScriptBytes {
			Fail(line, "the script is longer than %d MiB once its parameters are replaced", MaxScriptBytes>>20)
		}
		return value
	})
}

func (p Parameters) value(text string, line int) string {
	text = strings.TrimSpace(text)
	if found := quoted.FindStringSubmatch(text); found != nil && text[0] == '"' {
		text = strings.ReplaceAll(found[2], `\"`, `"`)
	} else if found != nil {
		text = strings.ReplaceAll(found[1], `\'`, "'")
	} else if strings.HasPrefix(text, "`") {
		Fail(line, "a command in backquotes is not supported: run it yourself, and give its output with -param")
	}
	return p.replace(text, line)
}

// Define takes NAME=VALUE. The value may be in quotes, and may use earlier parameters.
func (p Parameters) Define(text string) (err error) {
	defer Recover(&err)
	p.define(text, 1)
	return nil
}

func (p Parameters) define(text string, line int) {
	found := definition.FindStringSubmatch(text)
	if found == nil {
		Fail(line, "expected NAME=VALUE, not %q", text)
	}
	p[found[1]] = p.value(found[2], line)
}

// DefineAll takes a file with a definition on each line, and comments after #.
func (p Parameters) DefineAll(text string) (err error) {
	defer Recover(&err)
	for i, line := range strings.Split(clean(text), "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			p.define(line, i+1)
		}
	}
	return nil
}

// Substitute obeys a script's %declare and %default, and replaces its parameters. Lines keep their numbers.
func (p Parameters) Substitute(script string) (_ string, err error) {
	defer Recover(&err)
	var out strings.Builder
	script, line, done := clean(script), 1, 0
	write := func(text string, replacing bool) {
		for part := range strings.Lines(text) {
			if replacing {
				out.WriteString(p.replace(part, line))
			} else {
				out.WriteString(part)
			}
			if line += strings.Count(part, "\n"); out.Len() > MaxScriptBytes {
				Fail(line, "the script is longer than %d MiB", MaxScriptBytes>>20)
			}
		}
	}
	for _, place := range piece.FindAllStringIndex(script, -1) {
		write(script[done:place[0]], true)
		text := script[place[0]:place[1]]
		if done = place[1]; strings.ContainsAny(text[:1], "'-/") {
			write(text, text[0] == '\'')
		} else {
			p.obey(text, line)
		}
	}
	write(script[done:], true)
	return out.String(), nil
}

func (p Parameters) obey(text string, line int) {
	found := directive.FindStringSubmatch(text)
	if found == nil {
		Fail(line, "expected a name and a value after %s", strings.Fields(text)[0])
	}
	value := strings.TrimSpace(found[3])
	if !quoted.MatchString(value) {
		value = comment.ReplaceAllString(value, "")
	}
	if _, defined := p[found[2]]; !defined || strings.EqualFold(found[1], "declare") {
		p[found[2]] = p.value(value, line)
	}
}

// References names the parameters that a script uses and does not itself define.
func References(script string) (names []string) {
	defined := map[string]bool{}
	for line := range strings.Lines(clean(script)) {
		for _, found := range reference.FindAllStringSubmatch(line, -1) {
			if name := found[1] + found[2]; name != "" && !defined[name] {
				names, defined[name] = append(names, name), true
			}
		}
		if found := directive.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
			defined[found[2]] = true
		}
	}
	return names
}
