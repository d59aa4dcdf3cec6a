package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"skep/transfer/sqoop"
)

// newSqoopCommand adds to the generic client what only a terminal can do: -P.
func newSqoopCommand() *cobra.Command {
	command := newToolCommand("sqoop", "Move rows to and from PostgreSQL and MySQL, as sqoop does", sqoop.Usage, sqoop.LocalFiles)
	run := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if at := slices.Index(args, "-P"); at >= 0 && term.IsTerminal(int(os.Stdin.Fd())) {
			fmt.Fprint(command.ErrOrStderr(), "Enter password: ")
			password, err := term.ReadPassword(int(os.Stdin.Fd()))
			if fmt.Fprintln(command.ErrOrStderr()); err != nil {
				return err
			}
			args[at] = "--password=" + string(password)
		}
		return run(command, args)
	}
	return command
}
