package shipper

import (
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// maxFlood ends a flood, however long the scenario waits.
const maxFlood = 30_000

func (w *workload) Wait(s *script.Step, d time.Duration) error {
	if w.World.Realtime != nil && brief(s) {
		_, err := w.advance(play.Span{For: d, Brief: true})
		return err
	}
	return w.pass(d)
}

// advance is Advance, with any flood going on meanwhile.
func (w *workload) advance(span play.Span) (crashed bool, err error) {
	if s := w.flooding; s != nil {
		span.Meanwhile = func() error {
			if w.flooded += s.Count; w.flooded > maxFlood {
				return nil
			}
			return w.write(s)
		}
	}
	return w.Advance(span)
}

// pass lets d go by without a crash, so that a crash swept into a wait excuses
// no record.
func (w *workload) pass(d time.Duration) error {
	for {
		if crashed, err := w.advance(play.Span{For: d}); !crashed || err != nil {
			return err
		}
	}
}

// until waits for a condition, but no longer than patience.
func (w *workload) until(patience time.Duration, done func() bool) error {
	for !done() {
		if crashed, err := w.advance(play.Span{For: patience, Until: done}); !crashed || err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) await(s *script.Step) error {
	switch {
	case w.Recorder.LinesWritten(s.Path) < s.Count:
		return play.Inapplicablef("that many lines have not been written to %s", s.Path)
	case !w.Up() || w.paused:
		return play.ErrNotRunning
	case w.outage != nil:
		return play.Inapplicable("the sink is down")
	}
	if w.World.Realtime != nil && interruptsAfter(w.Script, w.Current()) && w.Recorder.LinesWritten(s.Path) > s.Count {
		w.backlog = s.Path
	}
	return w.waitFor(history.Event{Kind: history.Awaiting, Name: s.Path, Offset: uint64(s.Count)})
}

// waitFor waits until the records that the event asks for have arrived, or none
// has for the world's patience.
func (w *workload) waitFor(wait history.Event) error {
	w.Recorder.Record(wait)
	if w.backlog != "" {
		w.World.Realtime.FreezeWhen(func() bool { return w.Recorder.Outstanding() == 0 })
	}
	patience := w.World.Pace().Patience
	for left := w.Recorder.Outstanding(); left > 0; left = w.Recorder.Outstanding() {
		crashed, err := w.advance(play.Span{For: patience, Until: func() bool { return w.Recorder.Outstanding() < left }})
		if err == nil && crashed {
			// The subject gets to recover before a later step takes that for granted,
			// and a power loss may have changed what can be asked for.
			err = w.pass(0)
			w.Recorder.Record(wait)
		}
		if err != nil {
			return err
		}
		if !crashed && w.Recorder.Outstanding() == left {
			w.Recorder.Record(history.Event{Kind: history.Overdue, Text: patience.Round(time.Second).String()})
			return nil
		}
	}
	w.Note(history.Waited)
	return nil
}

func (w *workload) Settle() error {
	w.flooding = nil
	w.setPaused(false)
	if err := w.endOutage(); err != nil {
		return err
	}
	if err := w.heal(); err != nil {
		return err
	}
	if !w.Up() {
		if err := w.Start(); err != nil {
			return err
		}
	}
	return w.waitFor(history.Event{Kind: history.Settling})
}

func (w *workload) Finish() error {
	if err := w.lastChecks(); err != nil {
		return err
	}
	if w.World.Finish(); w.World.Realtime == nil {
		return w.noteUnkept()
	}
	// A program saves its position just as the last wait ends. A crash that fell there
	// has tested nothing until the program has come back from it.
	crashed, err := w.Recover()
	if crashed && err == nil {
		err = w.lastChecks()
		w.World.Finish()
	}
	if err != nil {
		return err
	}
	return w.noteUnkept()
}

// lastChecks tests liveness, and records the files that the subject has not let go or retired.
func (w *workload) lastChecks() error {
	// Repeats and fragments have no deadline to wait for, so they get one more scan.
	if err := w.pass(w.World.Pace().Scan); err != nil {
		return err
	}
	if err := w.testLiveness(); err != nil {
		return err
	}
	if err := w.untilKept(); err != nil {
		return err
	}
	return w.noteLeftovers()
}

func (w *workload) noteLeftovers() error {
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
		w.Announce("a fresh line shows whether it is alive")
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
