package program

import (
	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

func (w *shipperWorld) DamageState(step string) (afero.Fs, string) {
	w.reproducer.ask("do this to the shipper's own files: " + step)
	w.exits, w.bootDue = 0, true
	w.said.listenForNews()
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
func (w *shipperWorld) stateWasDamaged() bool { return w.recorder.History().HasStateDamage() }

// noteReport takes any line that the program had not printed before the damage for its report
// of that. It cannot know what the line means, so only silence counts against a program.
func (w *shipperWorld) noteReport() {
	if report := w.said.takeNews(); report != "" {
		w.recorder.Record(history.Event{Kind: history.Reported, Text: report})
	}
}
