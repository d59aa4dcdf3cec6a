package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skep/transfer/export"
)

// sqlOptions are the flags of Hive's own command.
type sqlOptions struct {
	target                          target
	execute, file, database, format string
	initFiles, variables, confs     []string
	silent, verbose                 bool
}

func newSQLCommand() *cobra.Command {
	var options sqlOptions
	command := &cobra.Command{
		Use:   "sql",
		Short: "Run HiveQL from a string, a file or a shell",
		Long: "Run HiveQL from a string, a file or standard input, with the flags and output of the hive command.\n" +
			"On a terminal it is a shell. The first error stops a script, with exit status 1.",
		Example: "  skep sql -e 'SHOW TABLES'\n" +
			"  skep sql -f nightly.hql --hivevar day=2025-12-01\n" +
			"  skep sql --format csv -e 'SELECT * FROM sales' > sales.csv",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("%q follows no flag: give SQL after -e, in quotes, or a file after -f", args[0])
			}
			return nil
		},
		RunE: func(command *cobra.Command, _ []string) (err error) {
			defer func() { err = errors.Join(err, options.target.close()) }()
			return options.run(command)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&options.execute, "execute", "e", "", "run this `SQL`")
	flags.StringVarP(&options.file, "file", "f", "", "run this `file`")
	flags.StringArrayVarP(&options.initFiles, "init", "i", nil, "run this `file` first")
	flags.StringArrayVarP(&options.variables, "hivevar", "d", nil, "define ${name}, as `name=value`")
	flags.StringArrayVar(&options.confs, "hiveconf", nil, "change a setting, as `name=value`")
	flags.StringVar(&options.database, "database", "", "start in this `database`")
	flags.BoolVarP(&options.silent, "silent", "S", false, "print only rows, warnings and errors")
	flags.BoolVarP(&options.verbose, "verbose", "v", false, "print each statement before it runs")
	flags.StringVar(&options.format, "format", "", "write rows as `csv, json, parquet, arrow or arrows` (default: with tabs between values)")
	options.target.addFlags(command)
	completeFlag(command, "format", "csv", "json", "parquet", "arrow", "arrows")
	command.MarkFlagsMutuallyExclusive("execute", "file")
	return command
}

var hiveSpellings = map[string]string{
	"-hiveconf": "--hiveconf", "-hivevar": "--hivevar", "-database": "--database", "-define": "--hivevar", "--define": "--hivevar",
}

// withLongHiveFlags accepts -hiveconf and its kin with one dash, as scripts for Hive have them.
func withLongHiveFlags(args []string) []string {
	for i, arg := range args {
		if long, found := hiveSpellings[arg]; found && args[0] == "sql" {
			args[i] = long
		}
	}
	return args
}

func (o *sqlOptions) run(command *cobra.Command) error {
	if o.format != "" && !slices.Contains(export.Formats, o.format) {
		return fmt.Errorf("--format takes %s, not %q", strings.Join(export.Formats, ", "), o.format)
	}
	if export.IsBinary(o.format) && isTerminal(command.OutOrStdout()) {
		return fmt.Errorf("send it to a file, as in: skep sql --format %s -e '...' > result.%[1]s", o.format)
	}
	ctx := command.Context()
	c, err := openClient(ctx, &o.target, command.OutOrStdout(), command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer c.close()
	c.silent = true
	if err := o.prepareSession(ctx, c); err != nil {
		return err
	}
	if o.format != "" && o.format != "csv" {
		if err := c.runStatement(ctx, "SET export_blocks = on"); err != nil {
			return err
		}
	}
	c.silent, c.verbose, c.format = o.silent, o.verbose, o.format
	switch {
	case command.Flags().Changed("execute"):
		err = c.runScript(ctx, o.execute)
	case o.file != "":
		err = c.runFile(ctx, o.file)
	case isTerminal(command.InOrStdin()):
		err = c.shell(ctx)
	default:
		var script []byte
		if script, err = io.ReadAll(command.InOrStdin()); err == nil {
			err = c.runSaved(ctx, script)
		}
	}
	if err != nil && !errors.Is(err, errQuit) {
		return err
	}
	if c.conn.TxStatus() != 'I' {
		fmt.Fprintln(c.messages, "WARNING: a transaction was left open, and is rolled back")
	}
	return nil
}

func (o *sqlOptions) prepareSession(ctx context.Context, c *client) error {
	for prefix, assignments := range map[string][]string{"hivevar:": o.variables, "hiveconf:": o.confs} {
		for _, assignment := range assignments {
			name, value, found := strings.Cut(assignment, "=")
			if !found || name == "" || strings.ContainsAny(name, " \t\n;'\"`") {
				return fmt.Errorf("--%s takes name=value, not %q", strings.TrimSuffix(prefix, ":"), assignment)
			}
			if err := c.runStatement(ctx, "SET "+prefix+name+" TO "+dollarQuote(value)); err != nil {
				return err
			}
		}
	}
	if o.database != "" {
		if err := c.runStatement(ctx, "USE `"+strings.ReplaceAll(o.database, "`", "``")+"`"); err != nil {
			return err
		}
	}
	for _, name := range o.initFiles {
		if err := c.runFile(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// dollarQuote makes a string literal that means the same in both dialects.
func dollarQuote(text string) string {
	tag := "$q"
	for strings.Contains(text, tag) {
		tag += "q"
	}
	return tag + "$" + text + tag + "$"
}
