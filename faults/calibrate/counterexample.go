package calibrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults"
)

// A counterexample is a real state that a profile forbids.
type counterexample struct {
	profile  faults.Profile
	testCase testCase
	state    faults.Listing
}

// shrinkTries is how often a shorter case is played, since real cuts race I/O.
const shrinkTries = 2

// shrink drops steps for as long as the machine still leaves a forbidden state.
func (f counterexample) shrink(play machine) (counterexample, error) {
	for i := len(f.testCase.setup) + len(f.testCase.steps) - 1; i >= 0; i-- {
		shorter := f.testCase.without(i)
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
				f.testCase, f.state = shorter, state
				break
			}
		}
	}
	return f, nil
}

// without drops one step, counting the setup's first.
func (t testCase) without(i int) testCase {
	steps := &t.setup
	if i >= len(t.setup) {
		steps, i = &t.steps, i-len(t.setup)
	}
	*steps = slices.Delete(slices.Clone(*steps), i, i+1)
	return t
}

func (f counterexample) String() string {
	return fmt.Sprintf("%s forbids what %s left\n%s  came back as:\n%s",
		f.profile, f.testCase.name, indent(f.testCase.String()), indent(describe(f.state)))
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
