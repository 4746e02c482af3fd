package calibrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
)

// A finding is a real state that a profile forbids.
type finding struct {
	profile faults.Profile
	trial   trial
	state   faults.Listing
}

// shrinkTries is how often a shorter trial is played, since real cuts race I/O.
const shrinkTries = 2

// shrink drops steps for as long as the machine still leaves a forbidden state.
func (f finding) shrink(play machine) (finding, error) {
	for i := len(f.trial.setup) + len(f.trial.steps) - 1; i >= 0; i-- {
		shorter := f.trial.without(i)
		crash, err := shorter.model(f.profile)
		if err != nil {
			continue // A later step needed this one.
		}
		for range shrinkTries {
			state, err := play(shorter)
			if err != nil {
				return f, fmt.Errorf("shrinking: %w", err)
			}
			if _, allowed := crash.Match(state); !allowed {
				f.trial, f.state = shorter, state
				break
			}
		}
	}
	return f, nil
}

// without drops one step, counting the setup's first.
func (t trial) without(i int) trial {
	steps := &t.setup
	if i >= len(t.setup) {
		steps, i = &t.steps, i-len(t.setup)
	}
	*steps = slices.Delete(slices.Clone(*steps), i, i+1)
	return t
}

func (f finding) String() string {
	return fmt.Sprintf("%s forbids what %s left\n%s  came back as:\n%s",
		f.profile, f.trial.name, indent(f.trial.String()), indent(describe(f.state)))
}

func indent(lines string) string {
	var text strings.Builder
	for line := range strings.Lines(lines) {
		text.WriteString("    " + line)
	}
	return text.String()
}

// describe prints a tree, each file as runs of bytes by the write that made them.
func describe(state faults.Listing) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(state)) {
		if entry := state[name]; entry.Type.IsDir() {
			fmt.Fprintf(&text, "%s/\n", name)
		} else {
			fmt.Fprintf(&text, "%s: %s\n", name, describeRuns(entry.Data))
		}
	}
	return text.String()
}

// maxRuns keeps a file of garbage to one line.
const maxRuns = 12

func describeRuns(data string) string {
	if data == "" {
		return "empty"
	}
	origin := func(b byte) string {
		if b == 0 {
			return "NUL"
		}
		return letterOf(b >> noiseBits)
	}
	var runs []string
	for data != "" && len(runs) < maxRuns {
		n, from := 1, origin(data[0])
		for n < len(data) && origin(data[n]) == from {
			n++
		}
		runs, data = append(runs, fmt.Sprintf("%d %s", n, from)), data[n:]
	}
	if data != "" {
		runs = append(runs, fmt.Sprintf("and %d more", len(data)))
	}
	return strings.Join(runs, ", ")
}
