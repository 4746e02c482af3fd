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
	// failing reports whether an active fault has fired, and faultFired that one had in
	// this life of the program before it healed.
	failing    func() bool
	faultFired bool
	// exitedAt is zero unless the program is down after such an error.
	exitedAt time.Time
	// exits counts its exits since the faults last changed.
	exits int
}

func (s *supervision) excusesExit() bool { return s.faultFired || s.failing != nil && s.failing() }

// willRestart reports whether the program is down only for a moment.
func (s *supervision) willRestart() bool { return !s.exitedAt.IsZero() && s.exits <= restartsAtAll }

func (w *shipperWorld) DiskChanged(step string, failing func() bool) {
	w.reproducer.ask("do this to the disk: " + step)
	w.faultFired, w.failing, w.exits = w.excusesExit(), failing, 0
}

func (w *shipperWorld) exitAfterDiskError(status string) {
	w.reap()
	w.exitedAt, w.exits, w.run.Process.DiskErrorExit = time.Now(), w.exits+1, status
	w.reproducer.comment("here the shipper exited after an error of the disk: " + status)
	w.recorder.Record(history.Event{Kind: history.Killed, Text: "it exited after an error of the disk: " + status})
}

func (w *shipperWorld) supervise() error {
	if !w.willRestart() || w.paused || time.Since(w.exitedAt) < restartDelay {
		return nil
	}
	w.recorder.Record(history.Event{Kind: history.Started})
	return w.Start(w.workDir.Setup)
}
