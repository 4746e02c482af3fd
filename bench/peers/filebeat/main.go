// Command filebeat is Filebeat with none of its x-pack, and with filestream as the
// only input that its core does not link in itself.
//
// It is a module of its own because Filebeat has hundreds of dependencies, some of
// which it replaces with forks. go.mod repeats those replacements, since Go takes
// them only from the main module.
package main

import (
	"os"

	"github.com/elastic/beats/v7/filebeat/beater"
	"github.com/elastic/beats/v7/filebeat/input/filestream"
	input "github.com/elastic/beats/v7/filebeat/input/v2"
	"github.com/elastic/beats/v7/libbeat/beat"
	"github.com/elastic/beats/v7/libbeat/cmd"
	"github.com/elastic/beats/v7/libbeat/cmd/instance"
	"github.com/elastic/beats/v7/libbeat/logp"
)

func main() {
	command := cmd.GenRootCmdWithSettings(beater.New(inputs), instance.Settings{Name: "filebeat"})
	if command.Execute() != nil {
		os.Exit(1) // The command has printed the error.
	}
}

func inputs(_ beat.Info, log *logp.Logger, store beater.StateStore) []input.Plugin {
	return []input.Plugin{filestream.Plugin(log, store)}
}
