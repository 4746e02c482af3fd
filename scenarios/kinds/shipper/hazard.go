package script

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Hazard names what the script does that every shipper has to cope with, whatever
// its documentation says, or is empty. It goes by the steps and not by the name, so
// it holds for anyone's scenario.
func (s *Script) Hazard() spec.Hazard {
	const shortFile = 16
	written := map[string]bool{}
	for i := range s.Steps {
		step, rest := &s.Steps[i], s.Steps[i+1:]
		first := step.is("write") && !written[step.path]
		written[step.path] = written[step.path] || first
		switch {
		case step.reuse:
			return spec.InodeReuse
		case step.is("disk") && step.word == "new-device":
			return spec.NewDevice
		case step.shared || step.prefix > 0:
			return spec.SharedHeaders
		case step.emoji || hasWideCharacter(step.text):
			return spec.SplitCharacters
		case first && step.literal && len(step.text) < shortFile && plainLines(step.text):
			return spec.ShortFiles
		case step.is("fault"):
			return spec.PassingErrors
		case step.is("truncate") && linesTo(step.path, unobserved(rest)) >= max(1, linesTo(step.path, s.Steps[:i])):
			return spec.Regrowth
		case step.is("pause") && renamesUnread(unobserved(rest)):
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
func unobserved(steps []Step) []Step {
	end := slices.IndexFunc(steps, func(s Step) bool { return !s.verb.onFiles })
	if end < 0 {
		return steps
	}
	return steps[:end]
}

func linesTo(path string, steps []Step) (lines int) {
	for i := range steps {
		if step := &steps[i]; step.is("write") && step.path == path {
			lines += step.count + strings.Count(step.text, "\n")
		}
	}
	return lines
}

// renamesUnread reports whether a file is written to and then renamed, and its new
// name is left alone.
func renamesUnread(steps []Step) bool {
	for i := range steps {
		step := &steps[i]
		if step.is("rename") && linesTo(step.path, steps[:i]) > 0 &&
			!slices.ContainsFunc(steps[i:], func(later Step) bool { return later.is("remove") && later.path == step.to }) {
			return true
		}
	}
	return false
}
