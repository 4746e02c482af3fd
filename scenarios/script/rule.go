package script

import (
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
)

// ParseRule reads the words that follow "fault", as a shell has split them. The
// pattern starts at the root of the disk.
func ParseRule(arguments []string) (faults.Rule, error) {
	const patternAt = 2
	line := "fault"
	for i, argument := range arguments {
		if i == patternAt {
			argument = strconv.Quote(argument)
		}
		line += " " + argument
	}
	words, err := split(line)
	if err != nil {
		return faults.Rule{}, err
	}
	p := &parser{Language: NewLanguage(), script: &Script{}}
	if err := p.step(sourceLine{text: line, words: words}, nil); err != nil {
		// Here the pattern starts elsewhere than it does in a scenario.
		return faults.Rule{}, errors.New(strings.NewReplacer("the log directory", "the mount", "|"+StateFiles, "").Replace(err.Error()))
	}
	step := p.script.Steps[0]
	if step.Path == StateFiles {
		return faults.Rule{}, errors.New(StateFiles + " means something only in a scenario; give a pattern such as 'state/**'")
	}
	step.Rule.Path = path.Join("/", step.Path)
	return step.Rule, nil
}
