package program

import (
	"strings"
	"unicode"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

func (w *shipperWorld) DamageState(step string) (afero.Fs, string) {
	w.reproducer.ask("do this to the shipper's own files: " + step)
	w.exits, w.saidBeforeDamage = 0, linesWithoutNumbers(w.stderr.String())
	if w.machine != nil {
		return w.machine.Files(), w.State()
	}
	return realFiles{}, w.State()
}

// stateWasDamaged excuses an exit as an error of the disk does. A program may refuse such a
// state, or put it aside for its next start.
func (w *shipperWorld) stateWasDamaged() bool {
	events := w.recorder.History()
	return events.Index(history.StateDamaged) >= 0 || events.Index(history.StateBlanked) >= 0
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
