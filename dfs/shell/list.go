package shell

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"skep/dfs"
	"skep/internal/bytesize"
)

// lister prints in columns that only ever widen, as Hadoop's do.
type lister struct {
	*invocation
	ownerWidth, groupWidth, sizeWidth int
}

func ls(in *invocation) error {
	l := &lister{invocation: in, sizeWidth: 10}
	return in.each(in.operandsOrHome(), func(it item) error {
		if it.IsDir() && !in.has("d") {
			return l.listFolder(it)
		}
		l.widen(it)
		l.printLine(it)
		return nil
	})
}

func (l *lister) listFolder(folder item) error {
	children, err := folder.children()
	if len(children) > 0 && !l.has("R") && !l.has("C") {
		l.printf("Found %d items\n", len(children))
	}
	if l.has("t") {
		slices.SortStableFunc(children, func(a, b item) int { return cmp.Compare(l.timeOf(b), l.timeOf(a)) })
	} else if l.has("S") {
		slices.SortStableFunc(children, func(a, b item) int { return cmp.Compare(b.Length, a.Length) })
	}
	if l.has("r") {
		slices.Reverse(children)
	}
	for _, child := range children {
		l.widen(child)
	}
	for _, child := range children {
		if l.printLine(child); l.has("R") && child.IsDir() && l.ctx.Err() == nil {
			l.report(l.listFolder(child))
		}
	}
	return err
}

func (l *lister) timeOf(it item) int64 {
	if l.has("u") {
		return it.AccessTime
	}
	return it.ModificationTime
}

func (l *lister) widen(it item) {
	l.ownerWidth, l.groupWidth = max(l.ownerWidth, len(it.Owner)), max(l.groupWidth, len(it.Group))
	l.sizeWidth = max(l.sizeWidth, len(strconv.FormatInt(it.Length, 10)))
}

func (it item) permissions() string {
	return dfs.Attributes{IsDir: it.IsDir(), Mode: it.Mode()}.Permissions()
}

func (l *lister) printLine(it item) {
	if l.has("q") {
		it.name = strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return '?'
		}, it.name)
	}
	if l.has("C") {
		l.printf("%s\n", it.name)
		return
	}
	replication := strconv.Itoa(it.Replication)
	if it.IsDir() {
		replication = "-"
	}
	l.printf("%s %3s %-*s %-*s %*s %s %s\n", it.permissions(), replication, l.ownerWidth, it.Owner, l.groupWidth, it.Group,
		l.sizeWidth, l.size(it.Length), time.UnixMilli(l.timeOf(it)).Format("2006-01-02 15:04"), it.name)
}

func (in *invocation) size(bytes int64) string {
	if in.has("h") {
		return bytesize.Format(bytes)
	}
	return strconv.FormatInt(bytes, 10)
}

func stat(in *invocation) error {
	format, operands := "%y", in.operands
	if strings.Contains(operands[0], "%") {
		format, operands = operands[0], operands[1:]
	}
	if len(operands) == 0 {
		return usageError("Not enough arguments: expected 1 but got 0")
	}
	return in.each(operands, func(it item) error {
		kind := "regular file"
		if it.IsDir() {
			kind = "directory"
		}
		number := func(n int64) string { return strconv.FormatInt(n, 10) }
		date := func(milliseconds int64) string { return time.UnixMilli(milliseconds).UTC().Format(time.DateTime) }
		in.printf("%s\n", strings.NewReplacer(
			"%%", "%", "%a", it.Permission, "%A", it.permissions()[1:], "%b", number(it.Length), "%F", kind, "%g", it.Group,
			"%n", strings.TrimPrefix(path.Base(it.path), "/"), "%o", number(it.BlockSize), "%r", strconv.Itoa(it.Replication), "%u", it.Owner,
			"%x", date(it.AccessTime), "%X", number(it.AccessTime), "%y", date(it.ModificationTime), "%Y", number(it.ModificationTime),
		).Replace(format))
		return nil
	})
}

func test(in *invocation) error {
	if len(in.flags) == 0 {
		return usageError("No test flag given")
	}
	if len(in.flags) > 1 {
		return usageError("Only one test flag is allowed")
	}
	return in.eachPath(in.operands, func(it item) error {
		passes := in.has("e") || in.has("d") && it.IsDir() || in.has("f") && !it.IsDir() || in.has("s") && it.Length > 0 || in.has("z") && it.Length == 0
		if !it.exists || !passes {
			in.exit = exitFailed
		}
		return nil
	})
}

func find(in *invocation) error {
	paths := in.operands
	if at := slices.IndexFunc(paths, func(operand string) bool { return strings.HasPrefix(operand, "-") }); at >= 0 {
		paths = paths[:at]
	}
	matches, ending, err := parseFind(in.operands[len(paths):])
	if err != nil {
		return err
	}
	return in.each(paths, func(top item) error {
		return in.walk(top, true, func(it item) error {
			if matches(path.Base(it.path)) {
				in.printf("%s%s", it.name, ending)
			}
			return nil
		})
	})
}

func parseFind(words []string) (matches func(name string) bool, ending string, err error) {
	var tests []func(string) bool
	for ending = "\n"; len(words) > 0; words = words[1:] {
		switch word := words[0]; {
		case word == "-print0":
			ending = "\x00"
		case (word == "-name" || word == "-iname") && len(words) > 1:
			words = words[1:]
			fold := func(text string) string { return text }
			if word == "-iname" {
				fold = strings.ToLower
			}
			patterns, err := dfs.ExpandBraces(fold(words[0]))
			if _, bad := dfs.MatchName(words[0], ""); err != nil || bad != nil {
				return nil, "", cmp.Or(err, bad)
			}
			tests = append(tests, func(name string) bool {
				return slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := dfs.MatchName(pattern, fold(name)); return matched })
			})
		case word != "-print" && word != "-a" && word != "-and":
			return nil, "", usageError("Unexpected argument: " + word)
		}
	}
	return func(name string) bool {
		return !slices.ContainsFunc(tests, func(test func(string) bool) bool { return !test(name) })
	}, ending, nil
}
