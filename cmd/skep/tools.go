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

func newToolCommands() []*cobra.Command {
	return []*cobra.Command{
		newToolCommand("streaming", "Run programs as a MapReduce job, as Hadoop Streaming does", streaming.Usage, streaming.LocalFiles),
		newToolCommand("pig", "Run a script of Pig Latin", pig.Usage, pig.LocalFiles),
		newToolCommand("job", "List, inspect and kill jobs", jobs.Usage, nil),
		newToolCommand("distcp", "Copy files among the DFS, S3, the server's disk and other clusters", distcp.Usage, distcp.LocalFiles),
		newSqoopCommand(),
	}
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
