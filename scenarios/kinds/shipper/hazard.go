package shipper

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/spec"

	"github.com/shipwreck/shipwreck/scenarios/script"
)

// hazard names what the script does that every shipper has to cope with, whatever
// its documentation says, or is empty. It goes by the steps and not by the name, so
// it holds for anyone's scenario.
func hazard(s *script.Script) spec.Hazard {
	const shortFile = 16
	written := map[string]bool{}
	for i := range s.Steps {
		step, rest := &s.Steps[i], s.Steps[i+1:]
		first := step.Is("write") && !written[step.Path]
		written[step.Path] = written[step.Path] || first
		switch {
		case step.Given(reuseOption):
			return spec.InodeReuse
		case step.DiskHazard() != "":
			return step.DiskHazard()
		case step.Given(sharedOption) || step.Number(prefixOption) > 0:
			return spec.SharedHeaders
		case step.Given(emojiOption) || hasWideCharacter(step.Text):
			return spec.SplitCharacters
		case first && step.Literal && len(step.Text) < shortFile && plainLines(step.Text):
			return spec.ShortFiles
		case step.Is("truncate") && linesTo(step.Path, unobserved(rest)) >= max(1, linesTo(step.Path, s.Steps[:i])):
			return spec.Regrowth
		case step.Is("pause") && renamesUnread(unobserved(rest)):
			return spec.UnreadAtRename
		}
	}
	return ""
}

func hasWideCharacter(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf && r != utf8.RuneError })
}

// plainLines tells text that is only short from text that tests something else.
func plainLines(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') })
}

// unobserved is the leading steps, for which the subject is given no time.
func unobserved(steps []script.Step) []script.Step {
	end := slices.IndexFunc(steps, func(s script.Step) bool { return !s.Verb.Instant })
	if end < 0 {
		return steps
	}
	return steps[:end]
}

func linesTo(path string, steps []script.Step) (lines int) {
	for i := range steps {
		if step := &steps[i]; step.Is("write") && step.Path == path {
			lines += step.Count + strings.Count(step.Text, "\n")
		}
	}
	return lines
}

// renamesUnread reports whether a file is written to and then renamed, and its new
// name is left alone.
func renamesUnread(steps []script.Step) bool {
	for i := range steps {
		step := &steps[i]
		if step.Is("rename") && linesTo(step.Path, steps[:i]) > 0 &&
			!slices.ContainsFunc(steps[i:], func(later script.Step) bool { return later.Is("remove") && later.Path == step.To }) {
			return true
		}
	}
	return false
}
