package play

import (
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/script"
)

// A fault or a crash that is set for a call to the disk meets whichever call a program makes next,
// whenever that is. These rules keep the pace of the steps from deciding which call it is, or
// whether there is one.

const (
	// finishingTime lets a program store what it has just delivered, if it does that at once.
	finishingTime = 300 * time.Millisecond
	// timerAllowance is added to a world's patience, for a program that stores its position every
	// ten seconds.
	timerAllowance = 6 * time.Second
)

// An armedCrash is one that a step has set for a call to the disk.
type armedCrash struct {
	happened func() bool
	// now has the same crash at once.
	now func()
}

// letFinish keeps a crash or a fault from racing with a program's work on the lines that the last
// step has awaited. It comes before any steps in between that take no time, whose lines the program
// is not meant to have read. A step that is to land in a backlog is not held back.
func (r *Interpreter) letFinish() error {
	if r.World.Realtime == nil || r.Current() == 0 {
		return nil
	}
	last, rest := &r.Script.Steps[r.Current()-1], r.Script.Steps[r.Current():]
	if !last.Is("settle") && (!last.Is("await") || r.Recorder.Undelivered(last.Path)) {
		return nil
	}
	next := slices.IndexFunc(rest, func(s script.Step) bool { return !s.Verb.Instant })
	if next < 0 || !slices.ContainsFunc([]string{"kill", "powerloss", "fault"}, rest[next].Is) {
		return nil
	}
	_, err := r.Advance(Span{For: finishingTime})
	return err
}

// arm sets the crash of a step for its moment.
func (r *Interpreter) arm(s *script.Step, crash Crash, now func()) {
	met, forced := r.World.Arm(crash, s.At), false
	happened := func() bool { return forced || met() }
	if r.Expect(s, happened); s.WaitsForACall() && r.World.Mount != nil {
		r.armed = append(r.armed, armedCrash{happened, func() {
			forced = true
			now()
		}})
	}
}

// awaitCall gives a running program the time to make a call that it makes on a timer, and then a
// scan to deal with what it met there. The waits just before count towards that time.
func (r *Interpreter) awaitCall(made func() bool) error {
	if r.World.Realtime == nil || !r.up || made() {
		return nil
	}
	pace := r.World.Pace()
	left := pace.Patience + timerAllowance
	for i := r.Current(); i >= 0; i-- {
		if s := &r.Script.Steps[i]; s.Is("wait") {
			left -= s.Duration
		} else if !s.Is("heal") && !s.Is("settle") {
			break
		}
	}
	if _, err := r.Advance(Span{For: max(left, 0), Until: made}); err != nil || !made() {
		return err
	}
	_, err := r.Advance(Span{For: pace.Scan})
	return err
}

// finishCrashes follows the last Settle. A program that never makes the call which a crash is set
// for has the crash now, so that leaving out a sync does not spare it the power loss.
func (r *Interpreter) finishCrashes() error {
	for _, crash := range r.armed {
		if crash.happened() {
			continue
		}
		if err := r.awaitCall(crash.happened); err != nil {
			return err
		}
		if !crash.happened() {
			crash.now()
		}
		if _, err := r.Recover(); err != nil {
			return err
		}
		if err := r.workload.Settle(); err != nil {
			return err
		}
	}
	return nil
}
