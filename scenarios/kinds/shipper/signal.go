package shipper

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

func readSignal(a *script.Args, s *script.Step) { s.Word = a.OneOf("signal", "HUP", "USR1", "USR2") }

func (w *workload) signal(s *script.Step) error {
	switch {
	case !w.Up():
		return play.ErrNotRunning
	case w.paused:
		// It is pending until the subject resumes, as it would be in the kernel.
		return nil
	}
	if err := w.awaitRefusal(); err != nil {
		return err
	}
	frozen := w.backlog != ""
	w.checkBacklog(s)
	if w.send(s); frozen {
		w.World.Realtime.Thaw()
	}
	_, err := w.Recover()
	return err
}

func (w *workload) send(s *script.Step) {
	w.Recorder.Record(history.Event{Kind: history.Signalled, Text: "SIG" + s.Word})
	w.host.Signal(unix.SignalNum("SIG" + s.Word))
}

// sendPending sends the signals of the steps since the last pause.
func (w *workload) sendPending() {
	steps := w.Script.Steps[:w.Current()+1]
	for i, step := range slices.Backward(steps) {
		if step.Is("pause") {
			steps = steps[i:]
			break
		}
	}
	for i := range steps {
		if steps[i].Is("signal") {
			w.send(&steps[i])
		}
	}
}
