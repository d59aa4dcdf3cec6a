package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"skep/dfs/admin"
	"skep/dfs/shell"
	"skep/dfs/webhdfs"
	"skep/internal/auth"
)

const (
	dfsExample      = "\n\nExamples:\n  skep dfs -mkdir -p /inbox\n  skep dfs -put day-*.csv /inbox"
	dfsadminExample = "\n\nExample:\n  skep dfsadmin -report"
	fsckExample     = "\n\nExample:\n  skep fsck / -files"
)

// fileTool runs one of Hadoop's commands, and returns its exit code.
type fileTool func(ctx context.Context, command *cobra.Command, client *webhdfs.Client, args []string) int

func newFileCommands() []*cobra.Command {
	onMaster := func(ctx context.Context, command *cobra.Command, client *webhdfs.Client, args []string) int {
		return admin.Run(ctx, client, command.Name(), args, command.OutOrStdout(), command.ErrOrStderr())
	}
	return []*cobra.Command{
		newFileCommand("dfs", "Work with files, as hdfs dfs does", shell.Usage()+dfsExample, runShell),
		newFileCommand("dfsadmin", "Look after the cluster, as hdfs dfsadmin does", admin.Usage()+dfsadminExample, onMaster),
		newFileCommand("fsck", "Report on the health of files, as hdfs fsck does", admin.FsckUsage+fsckExample, onMaster),
	}
}

func runShell(ctx context.Context, command *cobra.Command, client *webhdfs.Client, args []string) int {
	user := client.User
	if strings.HasPrefix(user, auth.TokenPrefix) {
		user = auth.Administrator
	}
	return shell.Shell{Client: client, User: user, Stdin: command.InOrStdin(), Stdout: command.OutOrStdout(), Stderr: command.ErrOrStderr()}.Run(ctx, args)
}

// newFileCommand parses only its own flags, since Hadoop's have one dash and many letters.
func newFileCommand(name, summary, usage string, run fileTool) *cobra.Command {
	var t target
	command := &cobra.Command{Use: name, Short: summary, Long: summary + ".\n\n" + usage, DisableFlagParsing: true}
	t.addFlags(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		own, rest := splitOwnFlags(command, args)
		if err := command.Flags().Parse(own); err != nil {
			return err
		}
		if help, _ := command.Flags().GetBool("help"); help || slices.Equal(rest, []string{"-help"}) || slices.Equal(rest, []string{"-h"}) {
			return command.Help()
		}
		if t.url != "" && t.data != "" {
			return errors.New("give --server or --data, not both")
		}
		if len(rest) == 0 {
			fmt.Fprintln(command.ErrOrStderr(), usage)
			return exitCode(255)
		}
		ctx, stop := untilStopped(command)
		defer stop()
		defer func() { err = cmp.Or(err, t.close()) }()
		client, err := t.fileClient(ctx)
		if err != nil {
			return err
		}
		if code := run(ctx, command, client, rest); code != 0 {
			return exitCode(code)
		}
		return nil
	}
	return command
}

func splitOwnFlags(command *cobra.Command, args []string) (own, rest []string) {
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		name, isLong := strings.CutPrefix(name, "--")
		switch flag := command.Flags().Lookup(name); {
		case args[i] == "--":
			return own, append(rest, args[i:]...)
		case !isLong || flag == nil:
			rest = append(rest, args[i])
		case hasValue || flag.NoOptDefVal != "" || i+1 == len(args):
			own = append(own, args[i])
		default:
			own = append(own, args[i], args[i+1])
			i++
		}
	}
	return own, rest
}
