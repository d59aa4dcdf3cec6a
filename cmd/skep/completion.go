package main

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// hadoopOption matches an option with one dash in a command's usage.
var hadoopOption = regexp.MustCompile(`(?:^|[\s\[(|])(-[A-Za-z][\w-]*)`)

// addCompletion adds `skep completion`, and teaches it the options that Hadoop's commands parse themselves.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch {
		case command.Name() == "completion":
			command.Example = "  source <(skep completion bash)"
			for _, shell := range command.Commands() {
				shell.Example = "  skep completion " + shell.Name() + " > skep." + shell.Name()
			}
		case command.DisableFlagParsing:
			command.ValidArgsFunction = completeHadoopOptions
		}
	}
}

func completeHadoopOptions(command *cobra.Command, _ []string, typed string) (options []string, _ cobra.ShellCompDirective) {
	if !strings.HasPrefix(typed, "-") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for _, match := range hadoopOption.FindAllStringSubmatch(command.Long, -1) {
		if strings.HasPrefix(match[1], typed) && !slices.Contains(options, match[1]) {
			options = append(options, match[1])
		}
	}
	return options, cobra.ShellCompDirectiveNoFileComp
}

func completeFlag(command *cobra.Command, flag string, choices ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
