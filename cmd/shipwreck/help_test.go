package main

import (
	"regexp"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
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
