package play

import (
	"cmp"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/script"
)

// The commonest steps that cannot apply.
const (
	ErrNotRunning = Inapplicable("the subject is not running")
	ErrRunning    = Inapplicable("the subject is running already")
)

// Up reports whether the steps have left the subject running. It may have died since.
func (r *Interpreter) Up() bool { return r.up }

// Crashes counts those so far.
func (r *Interpreter) Crashes() int { return r.crashes }

// Start launches the subject, again and again if that crashes.
func (r *Interpreter) Start() error {
	if r.up {
		return ErrRunning
	}
	r.up = true
	if err := r.workload.Launch(); err != nil {
		return err
	}
	_, err := r.Recover()
	return err
}

// Recover records any crash and, as a supervisor would, starts the subject again if it
// should be up. Starting may crash too.
func (r *Interpreter) Recover() (crashed bool, err error) {
	for crash := r.World.Crash(); crash != NoCrash; crash = r.World.Crash() {
		crashed = true
		r.crashes++
		if crash == Kill {
			r.Note(history.Killed)
		} else {
			r.Note(history.PowerLost)
			r.lenient = true
			if err := r.workload.AfterPowerLoss(); err != nil {
				return true, err
			}
		}
		if r.up {
			if err := r.workload.Launch(); err != nil {
				return true, err
			}
		}
	}
	return crashed, nil
}

// Stop is a clean stop, unless a crash falls into it.
func (r *Interpreter) Stop() error {
	if !r.up {
		return ErrNotRunning
	}
	r.up = false
	r.World.Stop()
	crashed, err := r.Recover()
	if !crashed {
		r.Note(history.Stopped)
	}
	return err
}

// Kill is the step kill.
func (r *Interpreter) Kill(s *script.Step) error {
	if s.At == "" && !r.up {
		return ErrNotRunning
	}
	return r.crash(s, Kill, r.World.Kill)
}

// PowerLoss is the step powerloss.
func (r *Interpreter) PowerLoss(s *script.Step) error {
	return r.crash(s, PowerLoss, r.World.Machine.PowerLoss)
}

// crash leaves the subject down, unless the step only sets the crash for a later moment.
func (r *Interpreter) crash(s *script.Step, crash Crash, now func()) error {
	if s.At != "" {
		r.arm(s, crash, now)
		return nil
	}
	r.up = false
	now()
	_, err := r.Recover()
	return err
}

func (r *Interpreter) wait(s *script.Step) error {
	return r.workload.Wait(s, cmp.Or(s.Duration, r.World.Pace().Scan))
}

// Advance runs one span, and reports whether a crash cut it short.
func (r *Interpreter) Advance(span Span) (crashed bool, err error) {
	if err := r.World.Advance(span); err != nil {
		return false, err
	}
	return r.Recover()
}
