package engine

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"skep/dfs"
	"skep/engine/storage"
	"skep/internal/auth"
	"skep/sql/sqlerr"
)

// Each file in testdata is a script that runs on a new warehouse. Blank lines part its records, # starts a comment
// between them, and ${DIR} is a folder on the disk. A record is a heading and then its body:
//
//	statement ok                    SQL that must succeed
//	statement error SQLSTATE [text] SQL that must fail, with the text in its message or hint
//	statement notice text           SQL that must succeed and send a notice with the text
//	query [rowsort]                 SQL, then ----, then a line a row with tabs between values, NULL and (empty)
//	connection NAME [USER]          switches to another session, which starts in the postgres dialect
//	disconnect                      closes the session
//	file PATH                       writes the body to the DFS, or to file://; ^A, ^B and ^C are those bytes
//	files PATH                      lists the files below a folder
//
// Every script also runs with the planner's optional rules off, and with shuffles through files and failing tasks.
var variants = map[string]map[string]string{
	"plain":        nil,
	"no rewrites":  {"plan_rewrites": "off", "column_cache": "off"},
	"faults":       {"shuffle_to_files": "on", "fail_first_attempts": "on"},
	"tiny batches": {"tiny_batches": "on"},
}

func TestScripts(t *testing.T) {
	for _, name := range must(filepath.Glob("testdata/*.slt")) {
		for variant, settings := range variants {
			t.Run(filepath.Base(name)+"/"+variant, func(t *testing.T) {
				t.Parallel()
				s := &script{t: t, engine: newEngine(t), settings: settings, sessions: map[string]*testSession{}}
				s.switchTo("main", auth.Administrator)
				s.runFile(name)
			})
		}
	}
}

type script struct {
	t        *testing.T
	engine   *Engine
	settings map[string]string
	sessions map[string]*testSession
	session  *testSession
}

func (s *script) switchTo(name, user string) {
	if s.sessions[name] == nil {
		s.sessions[name] = connect(s.t, s.engine, user, s.settings)
	}
	s.session = s.sessions[name]
}

func (s *script) runFile(name string) {
	lines := strings.Split(strings.ReplaceAll(string(must(os.ReadFile(name))), "${DIR}", s.t.TempDir()), "\n")
	for start := 0; start < len(lines); start++ {
		if lines[start] == "" || lines[start][0] == '#' {
			continue
		}
		end := start + slices.Index(append(lines[start:len(lines):len(lines)], ""), "")
		if err := s.runRecord(strings.Fields(lines[start]), lines[start+1:end]); err != nil {
			s.t.Errorf("%s:%d: %v", name, start+1, err)
		}
		start = end
	}
}

func (s *script) runRecord(heading, body []string) error {
	word := func(i int) string { return append(slices.Clone(heading), "", "")[i] }
	switch heading[0] {
	case "statement":
		return s.statement(word(1), heading[min(2, len(heading)):], strings.Join(body, "\n"))
	case "query":
		divider := slices.Index(body, "----")
		if divider < 0 {
			return fmt.Errorf("a query needs a ---- line")
		}
		got, err := s.session.try(strings.Join(body[:divider], "\n"))
		want := slices.Clone(body[divider+1:])
		if word(1) == "rowsort" {
			slices.Sort(got)
			slices.Sort(want)
		}
		return cmp.Or(err, compareLines(got, want))
	case "connection":
		s.switchTo(word(1), cmp.Or(word(2), auth.Administrator))
	case "disconnect":
		s.session.Close()
	case "file":
		return s.writeFile(word(1), strings.NewReplacer("^A", "\x01", "^B", "\x02", "^C", "\x03").Replace(strings.Join(body, "\n")+"\n"))
	case "files":
		lister := storage.Lister{Tree: must(s.engine.config.FS.Look(s.t.Context(), dfs.System))}
		entries, err := lister.Files(word(1))
		var got []string
		for _, entry := range entries {
			got = append(got, strings.TrimPrefix(entry.Path, word(1)+"/"))
		}
		return cmp.Or(err, compareLines(got, body))
	default:
		return fmt.Errorf("unknown record %q", heading[0])
	}
	return nil
}

func (s *script) statement(outcome string, expected []string, sql string) error {
	_, err := s.session.try(sql)
	switch {
	case outcome == "notice" && err == nil:
		if text := strings.Join(expected, " "); !strings.Contains(strings.Join(s.session.notices, "\n"), text) {
			return fmt.Errorf("no notice of %q among %q", text, s.session.notices)
		}
	case outcome == "error" && err == nil:
		return fmt.Errorf("succeeded, but should fail with %s", expected)
	case outcome == "error":
		got := sqlerr.From(err)
		if len(expected) > 0 && string(got.Code) == expected[0] && strings.Contains(got.Message+" "+got.Hint, strings.Join(expected[1:], " ")) {
			return nil
		}
		return fmt.Errorf("should fail with %s, not with %s: %s (%s)", expected, got.Code, got.Message, got.Hint)
	}
	return err
}

func compareLines(got, want []string) error {
	if slices.Equal(got, want) {
		return nil
	}
	return fmt.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func (s *script) writeFile(location, content string) error {
	if !storage.OnDisk(location) {
		return s.engine.config.FS.Create(s.t.Context(), dfs.System, location, strings.NewReader(content), dfs.CreateOptions{})
	}
	name := storage.DiskPath(location)
	return cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666))
}
