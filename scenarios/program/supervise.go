package program

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// To exit at an error of the disk is a sound way to keep data safe. So such an exit
// is a crash and not a death, and the world starts the program again as a supervisor
// would: after a moment, and only a few times while the fault lasts.
const (
	restartDelay  = 300 * time.Millisecond
	restartsAtAll = 3
)

type supervision struct {
	// failing reports whether an active fault has fired, and hurt that one had in
	// this life of the program before it healed.
	failing func() bool
	hurt    bool
	// fellAt is zero unless the program is down after such an error.
	fellAt time.Time
	// falls counts its exits since the faults last changed.
	falls int
}

func (s *supervision) excusesExit() bool { return s.hurt || s.failing != nil && s.failing() }

// willRestart reports whether the program is down only for a moment.
func (s *supervision) willRestart() bool { return !s.fellAt.IsZero() && s.falls <= restartsAtAll }

func (w mounted) DiskChanged(step string, failing func() bool) {
	w.journal.ask("do this to the disk: " + step)
	w.hurt, w.failing, w.falls = w.excusesExit(), failing, 0
}

func (w *world) fall(status string) {
	w.bury()
	w.fellAt, w.falls, w.run.Process.DiskErrorExit = time.Now(), w.falls+1, status
	w.journal.comment("here the shipper exited after an error of the disk: " + status)
	w.recorder.Record(history.Event{Kind: history.Killed, Text: "it exited after an error of the disk: " + status})
}

func (w *world) supervise() error {
	if !w.willRestart() || w.paused || time.Since(w.fellAt) < restartDelay {
		return nil
	}
	w.recorder.Record(history.Event{Kind: history.Started})
	return w.Start(w.folder.Setup)
}
