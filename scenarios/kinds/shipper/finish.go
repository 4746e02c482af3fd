package shipper

import (
	"github.com/shipwreck/shipwreck/scenarios/history"
)

func (w *workload) Finish() error {
	if err := w.lastChecks(); err != nil {
		return err
	}
	if w.World.Finish(); w.World.Realtime == nil {
		return nil
	}
	// A program saves its position just as the last wait ends. A crash that fell there
	// has tested nothing until the program has come back from it.
	crashed, err := w.Recover()
	if crashed && err == nil {
		err = w.lastChecks()
		w.World.Finish()
	}
	return err
}

// lastChecks tests liveness, and records the files that the subject has not let go or retired.
func (w *workload) lastChecks() error {
	w.Announce("a fresh line shows whether it is alive")
	// Repeats and fragments have no deadline to wait for, so they get one more scan.
	if err := w.pass(w.World.Pace().Scan); err != nil {
		return err
	}
	if err := w.testLiveness(); err != nil {
		return err
	}
	if err := w.until(w.World.Pace().Release, func() bool { return len(w.host.Held())+len(w.unretired()) == 0 }); err != nil {
		return err
	}
	for _, path := range w.host.Held() {
		w.Recorder.Record(history.Event{Kind: history.Held, Name: path})
	}
	for _, f := range w.unretired() {
		w.Recorder.Record(history.Event{Kind: history.Leftover, File: f.id, Name: f.names[0]})
	}
	for _, f := range w.undisturbed() {
		w.Recorder.Record(history.Event{Kind: history.Undisturbed, File: f.id, Name: f.spooledAs})
	}
	return nil
}

// testLiveness waits for a fresh record. One that a crash has taken is lost like any
// other and proves no stall, so another follows it.
func (w *workload) testLiveness() error {
	for {
		crashes := w.Crashes()
		if err := w.probe(); err != nil {
			return err
		}
		if err := w.waitFor(history.Event{Kind: history.Settling}); err != nil || w.Crashes() == crashes {
			return err
		}
		if events := w.Recorder.History(); events[len(events)-1].Kind != history.Overdue {
			return nil
		}
	}
}
