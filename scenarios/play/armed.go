package play

import (
	"slices"
	"time"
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

// letFinish keeps the current step from racing with a program's work on the lines that the step
// before has awaited. A step that is to land in a backlog is not held back.
func (r *Interpreter) letFinish() error {
	if r.World.Realtime == nil || r.Current() == 0 {
		return nil
	}
	if last := &r.Script.Steps[r.Current()-1]; !last.Is("await") || r.Recorder.Undelivered(last.Path) {
		return nil
	}
	_, err := r.Advance(Span{For: finishingTime})
	return err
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

// awaitFaults comes before they are healed.
func (r *Interpreter) awaitFaults() error {
	return r.awaitCall(func() bool { return !slices.ContainsFunc(r.rules, unfired) })
}
