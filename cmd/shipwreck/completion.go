package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// addCompletion adds cobra's own commands, with examples, and completes each flag by
// its name, which means one thing in every command.
func addCompletion(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"shipwreck help":                  "  shipwreck help run",
		"shipwreck completion":            "  source <(shipwreck completion bash)",
		"shipwreck completion bash":       "  source <(shipwreck completion bash)",
		"shipwreck completion zsh":        "  source <(shipwreck completion zsh)",
		"shipwreck completion fish":       "  shipwreck completion fish | source",
		"shipwreck completion powershell": "  shipwreck completion powershell | Out-String | Invoke-Expression",
	}
	completions := map[string]cobra.CompletionFunc{
		"subject": namesOrFiles(subjectNames), "scenario": namesOrFiles(scenarioNames), "out": directories,
		"profile": cobra.FixedCompletions(script.ProfileNames(), cobra.ShellCompDirectiveNoFileComp), "kind": namesOrFiles(kindNames),
	}
	eachCommand(root, func(cmd *cobra.Command) {
		if example, cobras := examples[cmd.CommandPath()]; cobras {
			cmd.Example = example
		}
		for flag, complete := range completions {
			// It fails for a command that lacks the flag, or completes it in its own way.
			_ = cmd.RegisterFlagCompletionFunc(flag, complete)
		}
	})
}

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

// namesOrFiles leaves it to the shell to offer files once no name fits.
func namesOrFiles(names func() []cobra.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return slices.DeleteFunc(names(), func(name cobra.Completion) bool { return !strings.HasPrefix(name, typed) }), cobra.ShellCompDirectiveDefault
	}
}

func directories(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func subjectNames() (names []cobra.Completion) {
	for _, s := range subjects.All() {
		names = append(names, cobra.CompletionWithDesc(s.Name, s.Summary))
	}
	return names
}

func scenarioNames() (names []cobra.Completion) {
	for _, s := range scenarios.Catalog() {
		names = append(names, cobra.CompletionWithDesc(s.Name(), s.Summary()))
	}
	return names
}

func kindNames() (names []cobra.Completion) {
	for _, kind := range fuzz.Kinds(subjects.Reference()) {
		names = append(names, string(kind))
	}
	return names
}
