package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// answer runs, in this process, a command line that needs no warehouse.
func answer(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&out)
	if err := root.Execute(); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return out.String()
}

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	examples, manual := regexp.MustCompile(`\nExamples?:\n((?:  .+\n)+)`), string(must(os.ReadFile("../../docs/cli.md")))
	var walk func(*cobra.Command)
	walk = func(command *cobra.Command) {
		path := command.CommandPath()
		found := examples.FindStringSubmatch(answer(t, append(strings.Fields(path)[1:], "--help")...))
		if found == nil || !strings.Contains(found[1], path+" ") {
			t.Errorf("%s --help has no example of it", path)
			return
		}
		for line := range strings.Lines(found[1]) {
			if words := splitWords(line); words[0] == "skep" {
				if named, rest, err := newRootCommand().Find(words[1:]); err != nil || named.ParseFlags(rest) != nil {
					t.Errorf("the example does not parse: %s", line)
				}
			}
		}
		if command.Parent() == command.Root() && !strings.Contains(manual, "`"+path) {
			t.Errorf("docs/cli.md lacks %s", path)
		}
		for _, below := range command.Commands() {
			walk(below)
		}
	}
	walk(newRootCommand())
}

func TestVersionAndCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"--version":                  "skep version " + buildVersion() + "\n",
		"__complete back":            "backfill",
		"__complete sql --format p":  "parquet\n",
		"__complete dfs -copyF":      "-copyFromLocal\n",
		"__complete dfsadmin -deco":  "-decommission\n",
		"__complete dfs -put sales.": "ShellCompDirectiveDefault",
	} {
		if got := answer(t, strings.Fields(line)...); !strings.Contains(got, want) {
			t.Errorf("%s gives %q", line, got)
		}
	}
}

func TestSlipsOfTheCommandLineAreNamed(t *testing.T) {
	t.Parallel()
	expectOutcome(t, skep(t, "sql", "SELECT 1"), 1, "after -e")
	folder := t.TempDir()
	mistyped := filepath.Join(folder, "skep-dta")
	for _, want := range []string{"Made a new, empty warehouse in " + mistyped + "\n", ""} {
		_, messages, _ := outcome(skep(t, "sql", "--data", mistyped, "-S", "-e", "SELECT 1"))
		same(t, messages, want)
	}

	if err := os.Mkdir(filepath.Join(folder, "scratch"), 0o700); err != nil {
		t.Fatal(err)
	}
	notes := save(t, folder, "scratch/notes", "mine")
	expectOutcome(t, skep(t, "sql", "--data", folder, "-e", "SELECT 1"), 1, "is not a data folder")
	if same(t, string(must(os.ReadFile(notes))), "mine"); len(must(os.ReadDir(folder))) != 2 {
		t.Error("a folder that was refused has been written to")
	}
}
