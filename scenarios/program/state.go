package program

import (
	"strings"
	"unicode"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

func (w *shipperWorld) DamageState(step string, excusesExit bool) (afero.Fs, string) {
	// To refuse a damaged state is as sound as to exit at an error of the disk.
	w.DiskChanged(step, func() bool { return excusesExit })
	w.faultFired, w.saidBeforeDamage = false, linesWithoutNumbers(w.stderr.String())
	if w.machine != nil {
		return w.machine.Files(), w.State()
	}
	return realFiles{}, w.State()
}

// noteReport takes any line that the program had not printed before the damage for its report
// of that. It cannot know what the line means, so only silence counts against a program.
func (w *shipperWorld) noteReport() {
	if w.saidBeforeDamage == nil {
		return
	}
	for line := range linesWithoutNumbers(w.stderr.String()) {
		if !w.saidBeforeDamage[line] {
			w.saidBeforeDamage = nil
			w.recorder.Record(history.Event{Kind: history.Reported, Text: "it has printed something new since the damage"})
			return
		}
	}
}

func linesWithoutNumbers(text string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(text) {
		lines[strings.Join(strings.FieldsFunc(line, unicode.IsDigit), "")] = true
	}
	return lines
}
