package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"skep/workflow"
	"skep/workflow/cli"
)

func newOozieCommand() *cobra.Command {
	var t target
	const summary = "Run Oozie's workflows, coordinators and bundles, as the oozie command does"
	command := &cobra.Command{Use: "oozie", Short: summary, Long: summary + ".\n\n" + cli.Usage, DisableFlagParsing: true}
	t.addFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		own, rest := splitOwnFlags(command, args)
		err := command.Flags().Parse(own)
		if help, _ := command.Flags().GetBool("help"); help || slices.Contains([]string{"", "help", "-help", "-h"}, cmp.Or(rest...)) {
			return command.Help()
		}
		if err == nil {
			err = runOozie(command.Context(), &t, rest, command.OutOrStdout(), command.ErrOrStderr())
		}
		if err != nil {
			fmt.Fprintln(command.ErrOrStderr(), "Error:", err)
			return exitCode(cli.Failed)
		}
		return nil
	}
	return command
}

func runOozie(ctx context.Context, t *target, args []string, out, messages io.Writer) (err error) {
	command, err := cli.Parse(args)
	if err != nil {
		return err
	}
	t.url = cmp.Or(t.url, command.Server())
	if _, missing := os.Stat(defaultData); command.OnlyChecks() && missing != nil && cmp.Or(t.data, t.remote()) == "" {
		// Checking files must leave no warehouse behind.
		if t.data, err = os.MkdirTemp("", "skep-validate"); err != nil {
			return err
		}
		defer os.RemoveAll(t.data)
	}
	if command.Waits() {
		t.schedules = new(workflow.Everything)
	}
	defer func() { err = errors.Join(err, t.close()) }()
	client, err := t.fileClient(ctx)
	if err == nil {
		err = command.Run(ctx, client, out)
	}
	if err == nil && command.Starts() && t.embedded != nil {
		fmt.Fprintln(messages, "No server runs on this folder. The job goes on under skep serve, or while skep oozie job -poll waits for it.")
	}
	return err
}
