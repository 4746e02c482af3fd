package program

import (
	"strings"
	"unicode"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

func (w *shipperWorld) DamageState(step string) (afero.Fs, string) {
	w.reproducer.ask("do this to the shipper's own files: " + step)
	w.exits, w.saidBeforeDamage = 0, map[string]bool{}
	for line := range strings.Lines(w.stderr.String()) {
		w.saidBeforeDamage[withoutDigits(line)] = true
	}
	return w.StateFiles()
}

func (w *shipperWorld) StateFiles() (afero.Fs, string) {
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
	var report string
	for line := range strings.Lines(w.stderr.String()) {
		if !w.saidBeforeDamage[withoutDigits(line)] {
			report = line
		}
	}
	if report != "" {
		w.saidBeforeDamage = nil
		w.recorder.Record(history.Event{Kind: history.Reported, Text: strings.TrimSpace(report)})
	}
}

// withoutDigits makes lines equal that differ only in times and counts.
func withoutDigits(line string) string {
	return strings.Join(strings.FieldsFunc(line, unicode.IsDigit), "")
}
