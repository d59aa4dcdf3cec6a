package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"skep/dfs/webhdfs"
	"skep/mapreduce/streaming"
	"skep/pig"
	"skep/server/jobs"
	"skep/server/toolcall"
	"skep/transfer/distcp"
)

func newToolCommands() (commands []*cobra.Command) {
	commands = append(commands, newToolCommand("streaming", "Run programs as a MapReduce job, as Hadoop Streaming does", streaming.Usage, streaming.LocalFiles))
	commands = append(commands, newToolCommand("pig", "Run a script of Pig Latin", pig.Usage, pig.LocalFiles))
	commands = append(commands, newToolCommand("job", "List, inspect and kill jobs", jobs.Usage, nil))
	commands = append(commands, newToolCommand("distcp", "Copy files among the DFS, S3, the server's disk and other clusters", distcp.Usage, distcp.LocalFiles))
	commands = append(commands, newSqoopCommand())
	return commands
}

// newToolCommand makes the client of one of a master's tools. localFiles picks, from the arguments, the names of the
// local files that the tool will look for in Call.Files. It may be nil.
func newToolCommand(name, summary, usage string, localFiles func(args []string) []string) *cobra.Command {
	return newFileCommand(name, summary, usage, func(ctx context.Context, command *cobra.Command, client *webhdfs.Client, args []string) int {
		var files []string
		if localFiles != nil {
			files = localFiles(args)
		}
		status, err := toolcall.Run(ctx, client, name, args, files, command.OutOrStdout(), command.ErrOrStderr())
		if err != nil {
			fmt.Fprintf(command.ErrOrStderr(), "%s: %v\n", name, err)
			return 1
		}
		return status
	})
}
