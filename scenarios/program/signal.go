package program

import (
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/scenarios/kinds/shipper"
)

// signalGap is the time that a program gets to act on one signal before a stop sends the next.
const signalGap = 200 * time.Millisecond

// signalling is what is known of the signals of the program's present life.
type signalling struct {
	// ended is nil until one is sent. It reports whether the process that got it has gone.
	ended func() bool
	// The program may be dying of any that was sent, and the last was sent at this fair time.
	sent []syscall.Signal
	at   time.Duration
	// twice makes the next stop an impatient one.
	twice bool
}

func (w *shipperWorld) Signal(signal syscall.Signal) {
	if w.noticeDeath(); w.child == nil {
		return
	}
	w.reproducer.ask("send the shipper " + unix.SignalName(signal))
	w.noteSignal(signal, w.child.SignalMain(signal))
}

func (w *shipperWorld) noteSignal(signal syscall.Signal, ended func() bool) {
	w.signals.ended, w.signals.sent, w.signals.at = ended, append(w.signals.sent, signal), w.clock.Now
	// A reload may do all that a start does.
	w.progress.restart()
	w.deliveriesLeft.Add(int64(shipper.Bulk(w.Script)))
	w.readyAt, w.startupLeft = time.Now().Add(w.Subject.Claims.Startup), w.Subject.Claims.Startup
}

// endedBySignal reports whether the program has done what a signal does by default, or has
// taken it for a request to stop. Neither is a fault, so it counts as a crash. To die in another
// way, as of a reload that has gone wrong, is a death like any other.
func (w *shipperWorld) endedBySignal() bool {
	if w.signals.ended == nil || w.clock.Now-w.signals.at > stopPatience || !w.signals.ended() {
		return false
	}
	// A shell or a runtime tells of a signal with this much added to its number.
	const bySignal = 128
	exit, exited := w.child.LeaderExit()
	return !exited || exit.Code == 0 || exit.Code == 1 || slices.ContainsFunc(w.signals.sent, func(signal syscall.Signal) bool {
		return exit.Signal == signal || exit.Code == bySignal+int(signal)
	})
}

// awaitSignalled keeps a program that is dying of a signal from seeming to obey a stop.
func (w *shipperWorld) awaitSignalled() {
	if w.child != nil && w.signals.ended != nil && w.clock.Now-w.signals.at < signalGap {
		_, _ = w.await(signalGap, false, func() (bool, error) { return w.signals.ended(), nil }) // An interruption is reported when the play ends.
	}
}

func (w *shipperWorld) CloseStderr() {
	if w.noticeDeath(); w.child != nil {
		w.reproducer.ask("end the process that reads the shipper's standard error")
		w.child.CloseStderr()
	}
}

func (w *shipperWorld) InsistOnStop() { w.signals.twice = true }

// terminateAgain reports whether it sent a second SIGTERM, which by custom cuts a stop short.
func (w *shipperWorld) terminateAgain() bool {
	if !w.signals.twice {
		return false
	}
	if done, _ := w.await(signalGap, false, func() (bool, error) { return closed(w.child.Done()), nil }); done {
		return false
	}
	w.reproducer.ask("send the shipper SIGTERM again")
	w.child.Signal(syscall.SIGTERM)
	return true
}
