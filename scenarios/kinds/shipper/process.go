package shipper

import (
	"cmp"
	"errors"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

func (w *workload) start(s *script.Step) error {
	if w.Up() {
		return play.ErrRunning
	}
	w.Setup.MaxLine = cmp.Or(s.Number(limitOption), w.Setup.MaxLine)
	if err := w.Start(); err != nil {
		return err
	}
	return w.awaitReadiness()
}

// Launch has nothing to read back: what a shipper has kept shows in what it delivers.
func (w *workload) Launch() error {
	if !w.everUp && w.Setup.SkipToEnd {
		w.Note(history.Skipped)
	}
	if !w.everUp {
		w.boundBuffer()
		w.limitDescriptors()
	}
	w.everUp, w.Setup.Salvage = true, w.Script.Has("state")
	// Recorded first: time spent failing to start does not excuse a record.
	w.Note(history.Started)
	if err := w.World.Start(w.Setup); err != nil {
		return err
	}
	if w.paused {
		w.host.Pause(true)
	}
	return nil
}

func (w *workload) stop(s *script.Step) error {
	w.setPaused(false)
	if err := w.awaitRefusal(); err != nil {
		return err
	}
	if w.checkBacklog(s); s.Given(twiceOption) && w.Up() {
		w.host.InsistOnStop()
	}
	return w.Stop()
}

func (w *workload) kill(s *script.Step) error {
	if s.At != "" || !w.Up() {
		return w.Kill(s)
	}
	if err := w.awaitRefusal(); err != nil {
		return err
	}
	err := w.Kill(s)
	w.setPaused(false)
	w.checkBacklog(s)
	return err
}

func (w *workload) powerLoss(s *script.Step) error {
	if s.At == "" {
		if err := w.awaitRefusal(); err != nil {
			return err
		}
	}
	err := w.PowerLoss(s)
	if s.At == "" {
		w.setPaused(false)
	}
	return err
}

func (w *workload) pause(*script.Step) error {
	if !w.Up() || w.paused {
		return play.ErrNotRunning
	}
	w.setPaused(true)
	return nil
}

func (w *workload) resume(*script.Step) error {
	if !w.paused {
		return play.Inapplicable("the subject is not paused")
	}
	w.setPaused(false)
	// A pending signal may have ended it.
	_, err := w.Recover()
	return err
}

// setPaused records a pause before it begins and after it ends, so that no time
// counts against a subject that could not use it.
func (w *workload) setPaused(paused bool) {
	if paused == w.paused {
		return
	}
	if w.paused = paused; paused {
		w.Note(history.Paused)
		w.host.Pause(true)
	} else {
		if w.Up() {
			w.sendPending()
		}
		w.host.Pause(false)
		w.Note(history.Resumed)
	}
}

// race does the steps that follow it in the middle of the subject's work.
func (w *workload) race(s *script.Step) error {
	if !w.Up() || w.paused {
		return play.ErrNotRunning
	}
	var failure error
	raced := false
	w.World.Race(s.Number(raceCalls), func() {
		raced = true
		for i := 0; i < s.Count && failure == nil; i++ {
			failure = w.Next()
		}
	})
	err := w.until(w.World.Pace().Patience, func() bool { return raced })
	if w.World.Race(0, nil); !raced {
		w.Miss(s, history.TooFewCalls)
	}
	return errors.Join(failure, err)
}

// closeStderr does nothing to Go code, which has no output of its own.
func (w *workload) closeStderr(*script.Step) error {
	if !w.Up() {
		return play.ErrNotRunning
	}
	if w.World.Realtime != nil {
		w.World.Realtime.CloseStderr()
	}
	return nil
}

var twiceOption = script.Flag("twice")

var processVerbs = play.Verbs[*workload]{
	"start":        {Do: (*workload).start, Verb: script.Verb{Options: []*script.Option{limitOption}}},
	"stop":         {Do: (*workload).stop, Verb: script.Verb{Options: []*script.Option{twiceOption}}},
	"signal":       {Do: (*workload).signal, Verb: script.Verb{Usage: "HUP|USR1|USR2", Read: readSignal}},
	"state":        {Do: (*workload).damageState, Verb: stateVerb},
	"kill":         {Do: (*workload).kill},
	"powerloss":    {Do: (*workload).powerLoss},
	"pause":        {Do: (*workload).pause},
	"close-stderr": {Do: (*workload).closeStderr},
	"resume":       {Do: (*workload).resume},
}
