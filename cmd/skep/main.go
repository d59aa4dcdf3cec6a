// Command skep is a SQL warehouse on MapReduce: its server and its clients.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// exitCode is a failure that has been reported already.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "skep",
		Short: "A SQL warehouse on MapReduce that speaks HiveQL and PostgreSQL",
		Example: "  skep demo\n" +
			"  skep load sales.csv --table sales\n" +
			"  skep sql -e 'SELECT count(*) FROM sales'\n" +
			"  skep serve",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun '%s --help' for usage", err, command.CommandPath())
	})
	root.AddCommand(newDemoCommand(), newServeCommand(), newSQLCommand(), newMasterCommand(), newWorkerCommand(), newClusterCommand())
	root.AddCommand(newBackfillCommand(), newOozieCommand())
	root.AddCommand(newLoadCommand(), newBackupCommand(), newRestoreCommand())
	root.AddCommand(newFileCommands()...)
	root.AddCommand(newToolCommands()...)
	addCompletion(root)
	return root
}

// untilStopped gives a context that Ctrl-C or SIGTERM ends.
func untilStopped(command *cobra.Command) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
}

func main() {
	root := newRootCommand()
	root.SetArgs(withLongHiveFlags(os.Args[1:]))
	err := root.Execute()
	if code, reported := errors.AsType[exitCode](err); reported {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "skep:", err)
		os.Exit(1)
	}
}
