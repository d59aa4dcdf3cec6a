package pig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Usage is the help of "skep pig".
const Usage = `  [-f] SCRIPT              a local or hdfs:// file
  -e TEXT                  statements
  -param, -p NAME=VALUE    a value for $NAME
  -param_file, -m FILE     a file of NAME=VALUE lines
  -D NAME=VALUE            job.name or mapreduce.job.queuename
  -check, -c               checks the script, and runs nothing
  -dryrun, -r              prints the script with its parameters replaced

Paths are in the DFS.

Example:
  skep pig -e "lines = LOAD 'logs' AS (line); first = LIMIT lines 10; DUMP first;"`

type flags struct {
	file, text                 string
	parameters, parameterFiles []string
	properties                 map[string]string
	checkOnly, dryRun          bool
}

var (
	longFlags = map[string]string{"file": "f", "execute": "e", "param": "p", "param_file": "m", "exectype": "x", "check": "c", "dryrun": "r"}
	// Pig's flags about its own logs and optimizer change nothing here.
	ignoredSwitches = strings.Fields("useHCatalog F stop_on_failure M no_multiquery N no_fetch w warning v verbose b brief")
	ignoredOptions  = strings.Fields("l logfile 4 log4jconf d debug t optimizer_off")
)

func parseFlags(args []string) (f flags, _ error) {
	f.properties = map[string]string{}
	for len(args) > 0 {
		word := args[0]
		name := strings.TrimLeft(word, "-")
		if args = args[1:]; name == word {
			name, args = "f", append([]string{word}, args...)
		} else if setting, joined := strings.CutPrefix(name, "D"); joined && setting != "" {
			name, args = "D", append([]string{setting}, args...)
		} else if short, long := longFlags[name]; long {
			name = short
		}
		switch {
		case name == "c" || name == "r":
			f.checkOnly, f.dryRun = f.checkOnly || name == "c", f.dryRun || name == "r"
		case slices.Contains(ignoredSwitches, name):
		case !slices.Contains([]string{"f", "e", "p", "m", "x", "D"}, name) && !slices.Contains(ignoredOptions, name):
			return f, fmt.Errorf("the flag %s is not supported", word)
		case len(args) == 0:
			return f, fmt.Errorf("%s needs a value", word)
		default:
			if err := f.apply(name, args[0]); err != nil {
				return f, err
			}
			args = args[1:]
		}
	}
	if f.file == "" && f.text == "" {
		return f, errors.New("give a script, or statements after -e: there is no shell")
	}
	return f, nil
}

func (f *flags) apply(name, value string) error {
	if (name == "f" || name == "e") && (f.file != "" || f.text != "") {
		return fmt.Errorf("unexpected %q: give one script", value)
	}
	switch key, setting, isPair := strings.Cut(value, "="); {
	case (name == "p" || name == "D") && !isPair:
		return fmt.Errorf("expected NAME=VALUE, not %q", value)
	case name == "x" && strings.HasSuffix(value, "local"):
		return errors.New("-x local is not supported: paths are in the DFS, so copy the input there with skep dfs -put")
	case name == "f":
		f.file = value
	case name == "e":
		f.text = value
	case name == "p":
		f.parameters = append(f.parameters, value)
	case name == "m":
		f.parameterFiles = append(f.parameterFiles, value)
	case name == "D":
		f.properties[key] = setting
	}
	return nil
}

func inDFS(name string) bool { return strings.HasPrefix(name, "hdfs:") }

// LocalFiles names the local files that a command line reads.
func LocalFiles(args []string) []string {
	f, err := parseFlags(args)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(append(f.parameterFiles, f.file), func(name string) bool { return name == "" || inDFS(name) })
}
