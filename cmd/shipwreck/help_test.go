package main

import (
	"regexp"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/internal/frozen"
)

func TestEveryCommandHasAnExampleWithItsOwnFlags(t *testing.T) {
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		assert.Contains(t, cmd.Example, cmd.CommandPath())
		if cmd.HasSubCommands() {
			return
		}
		for _, use := range regexp.MustCompile(cmd.CommandPath()+` [^|;&\n]*`).FindAllString(cmd.Example, -1) {
			for _, flag := range regexp.MustCompile(` --([a-z-]+)`).FindAllStringSubmatch(use, -1) {
				assert.NotNil(t, cmd.Flag(flag[1]), "%s has no%s", cmd.CommandPath(), flag[0])
			}
		}
	})
}

func TestCommandsAndFlagsOnlyGrow(t *testing.T) {
	var lines []string
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		}
		lines = append(lines, cmd.CommandPath())
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			line := cmd.CommandPath() + " --" + flag.Name
			if flag.NoOptDefVal == "" {
				line += " VALUE"
			}
			lines = append(lines, line)
			if flag.Shorthand != "" {
				lines = append(lines, cmd.CommandPath()+" -"+flag.Shorthand)
			}
		})
	})
	require.NoError(t, frozen.Hold("../../internal/frozen/commands.txt", lines))
}
