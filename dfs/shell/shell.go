// Package shell is "skep dfs": the flags, output and exit codes of "hdfs dfs", over WebHDFS.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"skep/dfs/webhdfs"
)

// The exit codes besides zero.
const (
	exitFailed = 1
	exitUsage  = 255
)

const many = math.MaxInt

// Shell runs commands.
type Shell struct {
	Client *webhdfs.Client
	// User is whose home folder relative paths start at, if that is not the name that the client logs in with.
	User           string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// command describes one of the shell's commands.
type command struct {
	// flags are its options; one that ends in "=" takes a value.
	flags       string
	least, most int
	operands    string
	run         func(*invocation) error
	// replacedBy is the command, with options, that a deprecated one stands for.
	replacedBy string
}

var commands = map[string]command{
	"appendToFile":  {"", 2, many, "<localsrc> ... <dst>", appendToFile, ""},
	"cat":           {"ignoreCrc", 1, many, "<src> ...", cat, ""},
	"checksum":      {"", 1, many, "<src> ...", checksum, ""},
	"chgrp":         {"R", 2, many, "GROUP PATH...", chgrp, ""},
	"chmod":         {"R", 2, many, "<MODE[,MODE]... | OCTALMODE> PATH...", chmod, ""},
	"chown":         {"R", 2, many, "[OWNER][:[GROUP]] PATH...", chown, ""},
	"copyFromLocal": {"f p l d t= q=", 1, many, "<localsrc> ... <dst>", put, ""},
	"copyToLocal":   {"f p ignoreCrc t= q=", 1, many, "<src> ... <localdst>", get, ""},
	"count":         {"q h v u", 1, many, "<path> ...", count, ""},
	"cp":            {"f p d t= q=", 2, many, "<src> ... <dst>", cp, ""},
	"df":            {"h", 0, many, "[<path> ...]", df, ""},
	"du":            {"s h v x", 0, many, "<path> ...", du, ""},
	"dus":           {replacedBy: "du -s"},
	"expunge":       {"immediate", 0, 0, "", expunge, ""},
	"find":          {"", 1, many, "<path> ... [-name pattern] [-iname pattern] [-print | -print0]", find, ""},
	"get":           {"f p ignoreCrc t= q=", 1, many, "<src> ... <localdst>", get, ""},
	"getmerge":      {"nl skip-empty-file", 2, many, "<src> <localdst>", getmerge, ""},
	"head":          {"", 1, 1, "<file>", head, ""},
	"ls":            {"C d h q R t S r u", 0, many, "[<path> ...]", ls, ""},
	"lsr":           {replacedBy: "ls -R"},
	"mkdir":         {"p", 1, many, "<path> ...", mkdir, ""},
	"moveFromLocal": {"f p l d", 1, many, "<localsrc> ... <dst>", moveFromLocal, ""},
	"mv":            {"", 2, many, "<src> ... <dst>", mv, ""},
	"put":           {"f p l d t= q=", 1, many, "<localsrc> ... <dst>", put, ""},
	"rm":            {"f r R skipTrash", 1, many, "<src> ...", rm, ""},
	"rmdir":         {"-ignore-fail-on-non-empty", 1, many, "<dir> ...", rmdir, ""},
	"rmr":           {replacedBy: "rm -r"},
	"setrep":        {"R w", 2, many, "<rep> <path> ...", setrep, ""},
	"stat":          {"", 1, many, "[format] <path> ...", stat, ""},
	"tail":          {"f s=", 1, 1, "<file>", tail, ""},
	"test":          {"d e f s z", 1, 1, "<path>", test, ""},
	"text":          {"ignoreCrc", 1, many, "<src> ...", text, ""},
	"touch":         {"a m c t=", 1, many, "<path> ...", touch, ""},
	"touchz":        {"", 1, many, "<path> ...", touchz, ""},
	"truncate":      {"w", 2, many, "<length> <path> ...", truncate, ""},
}

// invocation is one run of a command.
type invocation struct {
	Shell
	ctx      context.Context
	name     string
	flags    map[string]string
	operands []string
	// settings holds the generic -D options.
	settings map[string]string
	remote   remoteDisk
	exit     int
	// started is the work in the background, oldest first; atOnce bounds it.
	started []*background
	atOnce  int
}

// usageError is a mistake in the command line, as opposed to a failure on a path.
type usageError string

func (e usageError) Error() string { return string(e) }

// Run runs one command, and returns its exit code.
func (s Shell) Run(ctx context.Context, args []string) int {
	in := &invocation{Shell: s, ctx: ctx, flags: map[string]string{}, settings: map[string]string{}, atOnce: defaultAtOnce}
	in.remote = remoteDisk{in}
	if args = in.takeSettings(args); len(args) == 0 {
		printUsage(s.Stderr, "")
		return exitUsage
	}
	in.name = strings.TrimPrefix(args[0], "-")
	if slices.Contains([]string{"help", "-help", "usage", "h"}, in.name) {
		printUsage(s.Stdout, strings.TrimPrefix(strings.Join(args[1:], ""), "-"))
		return 0
	}
	err := in.run(args[0], args[1:])
	in.awaitAll()
	if usage, ok := errors.AsType[usageError](err); ok {
		fmt.Fprintf(s.Stderr, "%s: %s\n", args[0], usage)
		printUsage(s.Stderr, in.name)
		return exitUsage
	}
	in.report(err)
	return in.exit
}

func (in *invocation) takeSettings(args []string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-D") {
		setting := args[0][2:]
		if args = args[1:]; setting == "" && len(args) > 0 {
			setting, args = args[0], args[1:]
		}
		name, value, _ := strings.Cut(setting, "=")
		in.settings[name] = value
	}
	return args
}

func (in *invocation) run(typed string, args []string) error {
	c, known := commands[in.name]
	if !known || typed == in.name {
		return usageError("Unknown command")
	}
	if c.replacedBy != "" {
		fmt.Fprintf(in.Stderr, "%s: DEPRECATED: Please use '-%s' instead.\n", in.name, c.replacedBy)
		replacement := strings.Fields(c.replacedBy)
		c, args = commands[replacement[0]], append(replacement[1:], args...)
	}
	allowed := strings.Fields(c.flags)
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		flag := args[0][1:]
		if flag == "-" {
			args = args[1:]
			break
		}
		if slices.Contains(allowed, flag+"=") && len(args) > 1 {
			in.flags[flag], args = args[1], args[2:]
		} else if slices.Contains(allowed, flag) {
			in.flags[flag], args = "", args[1:]
		} else if in.name == "chmod" && symbolicMode.MatchString(args[0]) {
			break
		} else {
			return usageError("Illegal option -" + flag)
		}
	}
	if len(args) < c.least {
		return usageError(fmt.Sprintf("Not enough arguments: expected %d but got %d", c.least, len(args)))
	}
	if len(args) > c.most {
		return usageError(fmt.Sprintf("Too many arguments: expected %d but got %d", c.most, len(args)))
	}
	in.operands = args
	return c.run(in)
}

// Usage lists the commands.
func Usage() string {
	var text strings.Builder
	printUsage(&text, "")
	return strings.TrimSpace(text.String())
}

func printUsage(to io.Writer, only string) {
	// Scripts match this line, so it keeps Hadoop's name.
	fmt.Fprintln(to, "Usage: hadoop fs [generic options]")
	_, known := commands[only]
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		if c := commands[name]; c.replacedBy == "" && (name == only || !known) {
			words := []string{"-" + name}
			for flag := range strings.FieldsSeq(c.flags) {
				words = append(words, "[-"+strings.ReplaceAll(flag, "=", " <value>")+"]")
			}
			fmt.Fprintf(to, "\t[%s]\n", strings.TrimSpace(strings.Join(append(words, c.operands), " ")))
		}
	}
	fmt.Fprintln(to, "Generic options: -D dfs.replication=N, -D dfs.blocksize=SIZE")
}

func (in *invocation) has(flag string) bool {
	_, given := in.flags[flag]
	return given
}

// report prints a failure on one path. The command carries on with the others.
func (in *invocation) report(err error) {
	if err != nil {
		in.awaitAll()
		in.printFailure(err)
	}
}

func (in *invocation) printFailure(err error) {
	if err != nil {
		fmt.Fprintf(in.Stderr, "%s: %v\n", in.name, err)
		in.exit = exitFailed
	}
}

func (in *invocation) printf(format string, args ...any) { fmt.Fprintf(in.Stdout, format, args...) }
