package script

import (
	"cmp"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

const notRunning = misfit("the subject is not running")

func (r *run) start(s *Step) error {
	if r.up {
		return misfit("the subject is running already")
	}
	if !r.everUp && r.script.Setup.SkipToEnd {
		r.record(history.Skipped)
	}
	if s != nil {
		r.setup.MaxLine = cmp.Or(s.limit, r.setup.MaxLine)
		r.setup.Queues = slices.DeleteFunc(slices.Clone(r.script.Setup.Queues), func(queue string) bool { return queue == s.without })
	}
	r.up, r.everUp = true, true
	if err := r.launch(); err != nil {
		return err
	}
	if _, err := r.recoverFromCrashes(); err != nil || s == nil {
		return err
	}
	return r.awaitReadiness()
}

func (r *run) launch() error {
	if r.script.IsStore() {
		return r.openStore()
	}
	// Recorded first: time spent failing to start does not excuse a record.
	r.record(history.Started)
	if err := r.world.Start(r.setup); err != nil {
		return err
	}
	if r.paused {
		r.world.Pause(true)
	}
	return nil
}

// recoverFromCrashes records any crash and, as a supervisor would, starts the
// subject again if it should be up. Starting may crash too.
func (r *run) recoverFromCrashes() (crashed bool, err error) {
	for crash := r.world.Crash(); crash != NoCrash; crash = r.world.Crash() {
		crashed = true
		r.crashes++
		if crash == Kill {
			r.record(history.Killed)
		} else {
			r.record(history.PowerLost)
			r.lenient = true
			if err := r.survey(); err != nil {
				return true, err
			}
		}
		if r.up {
			if err := r.launch(); err != nil {
				return true, err
			}
		}
	}
	return crashed, nil
}

func (r *run) stop(s *Step) error {
	if !r.up {
		return notRunning
	}
	r.setPaused(false)
	if err := r.letOutageBeFelt(); err != nil {
		return err
	}
	r.checkBacklog(s)
	r.up = false
	r.world.Stop()
	crashed, err := r.recoverFromCrashes()
	if !crashed {
		r.record(history.Stopped)
	}
	return err
}

func (r *run) kill(s *Step) error {
	switch {
	case s.atDelivery() && r.real != nil:
		r.promises = append(r.promises, promise{s, r.real.KillAt(s.at)})
		return nil
	case s.at != "":
		r.promises = append(r.promises, promise{s, r.machine.Arm(Kill, s.at)})
		return nil
	case !r.up:
		return notRunning
	}
	if err := r.letOutageBeFelt(); err != nil {
		return err
	}
	err := r.bringDown(r.world.Kill)
	r.checkBacklog(s)
	return err
}

func (r *run) powerLoss(s *Step) error {
	if s.at != "" {
		r.promises = append(r.promises, promise{s, r.machine.Arm(PowerLoss, s.at)})
		return nil
	}
	return r.bringDown(r.machine.PowerLoss)
}

func (r *run) bringDown(crash func()) error {
	r.up = false
	crash()
	_, err := r.recoverFromCrashes()
	r.setPaused(false)
	return err
}

func (r *run) pause(*Step) error {
	if !r.up || r.paused {
		return notRunning
	}
	r.setPaused(true)
	return nil
}

func (r *run) resume(*Step) error {
	if !r.paused {
		return misfit("the subject is not paused")
	}
	r.setPaused(false)
	return nil
}

// setPaused records a pause before it begins and after it ends, so that no time
// counts against a subject that could not use it.
func (r *run) setPaused(paused bool) {
	if paused == r.paused {
		return
	}
	if r.paused = paused; paused {
		r.record(history.Paused)
		r.world.Pause(true)
	} else {
		r.world.Pause(false)
		r.record(history.Resumed)
	}
}

func (r *run) wait(s *Step) error {
	d := cmp.Or(s.duration, r.world.Pace().Scan)
	if r.script.IsStore() {
		return r.waitStore(d)
	}
	if r.real != nil && s.brief() {
		_, err := r.advance(Span{For: d, Brief: true})
		return err
	}
	return r.pass(d)
}

// advance runs one span, and reports whether a crash cut it short.
func (r *run) advance(span Span) (crashed bool, err error) {
	if s := r.flooding; s != nil {
		span.Meanwhile = func() error {
			if r.flooded += s.count; r.flooded > maxFlood {
				return nil
			}
			return r.write(s)
		}
	}
	if err := r.world.Advance(span); err != nil {
		return false, err
	}
	return r.recoverFromCrashes()
}

// pass lets d go by without a crash, so that a crash swept into a wait excuses
// no record.
func (r *run) pass(d time.Duration) error {
	for {
		if crashed, err := r.advance(Span{For: d}); !crashed || err != nil {
			return err
		}
	}
}

// until waits for a condition, but no longer than patience.
func (r *run) until(patience time.Duration, done func() bool) error {
	for !done() {
		if crashed, err := r.advance(Span{For: patience, Until: done}); !crashed || err != nil {
			return err
		}
	}
	return nil
}

func (r *run) await(s *Step) error {
	switch {
	case r.Recorder.linesWritten(s.path) < s.count:
		return misfitf("that many lines have not been written to %s", s.path)
	case !r.up || r.paused:
		return notRunning
	case r.sinkDown:
		return misfit("the sink is down")
	}
	if r.real != nil && r.script.interruptsAfter(len(r.outcome.Steps)-1) && r.Recorder.linesWritten(s.path) > s.count {
		r.backlog = s.path
	}
	return r.waitFor(history.Event{Kind: history.Awaiting, Name: s.path, Offset: uint64(s.count)})
}

// waitFor waits until the records that the event asks for have arrived, or none
// has for the world's patience.
func (r *run) waitFor(wait history.Event) error {
	r.Recorder.Record(wait)
	if r.backlog != "" {
		r.real.FreezeWhen(func() bool { return r.Recorder.outstanding() == 0 })
	}
	patience := r.world.Pace().Patience
	for left := r.Recorder.outstanding(); left > 0; left = r.Recorder.outstanding() {
		crashed, err := r.advance(Span{For: patience, Until: func() bool { return r.Recorder.outstanding() < left }})
		if err == nil && crashed {
			// The subject gets to recover before a later step takes that for granted,
			// and a power loss may have changed what can be asked for.
			err = r.pass(0)
			r.Recorder.Record(wait)
		}
		if err != nil {
			return err
		}
		if !crashed && r.Recorder.outstanding() == left {
			r.Recorder.Record(history.Event{Kind: history.Overdue, Text: patience.Round(time.Second).String()})
			return nil
		}
	}
	r.record(history.Waited)
	return nil
}

// settle heals every fault, starts the subject and waits for all that is owed.
func (r *run) settle(*Step) error {
	r.flooding = nil
	r.setPaused(false)
	if err := r.endOutage(); err != nil {
		return err
	}
	r.healDisk()
	if r.script.IsStore() {
		return r.settleStore()
	}
	if !r.up {
		if err := r.start(nil); err != nil {
			return err
		}
	}
	return r.waitFor(history.Event{Kind: history.Settling})
}
