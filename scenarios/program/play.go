// Package program is the backend for a subject that is a program: a temporary directory or a
// mounted disk, the wall clock, a child process and a sink on loopback.
//
// A program is a shipper or the driver of a log, and one type for each holds all that differs.
//
// Nothing here can be stepped, so nothing is taken on trust. Faults are timed by
// what the sink sees, waits count only time that the program could use, and a run
// says when the machine was too busy for it to prove anything.
//
// Its names may change from one release to the next.
package program

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// Lacks says which of the capabilities a program cannot have, on this machine and with its
// sink. It is nil if it has them all.
func Lacks(program *subject.Program, needed []spec.Capability) *verdict.Reason {
	lacking := map[spec.Capability]bool{
		spec.ExactTiming: true, spec.LongWaits: true, spec.Trimming: program.NoTrim,
		spec.SinkFaults: !sink.Refuses(program.Sink), spec.FramedRecords: !sink.Frames(program.Sink),
	}
	for _, capability := range needed {
		if lacking[capability] {
			return &verdict.Reason{Code: verdict.NeedsCapability, Capability: capability}
		}
	}
	mounted, onDisk := runnerOf(program).needsMount(needed)
	if !mounted {
		return nil
	}
	if err := machine.Available(); err != nil {
		return &verdict.Reason{Code: verdict.NeedsFUSE, Capability: onDisk, Text: err.Error()}
	}
	return nil
}

// ChecksRelease reports whether the subject's descriptors can show that it keeps a
// deleted file for too long.
func ChecksRelease(subj *subject.Subject) bool {
	return process.Inspectable && subj.Claims.RotateGrace <= longestGrace
}

// A Case is one scenario for one program.
type Case struct {
	Script  *script.Script
	Subject *subject.Subject
	Corpus  [][]byte
	// Canary lets the world write to a file of its own, to learn when the program is ready.
	Canary bool
	// Mounted puts the logs and the state on a simulated disk, whose crashes follow
	// Plan. There is then no canary, since a crash or a fault could mangle it.
	Mounted bool
	Plan    machine.Plan
	// Control ends a program that floods standard error. In any other run that is
	// only its way of complaining about a fault.
	Control bool
	// FailFast cuts every wait short once one has been in vain.
	FailFast bool
}

// A Run is one playing of a scenario.
type Run struct {
	verdict.Run
	// Loaded are the files that its processes were running at the end of a control run.
	Loaded []string
	// CanaryLost says that a canary never reached the sink.
	CanaryLost bool
	record     machine.Record
}

// An unplayableError means that the program kept a scenario from being played. It
// says nothing of other cases.
type unplayableError struct{ error }

func cannotStart(err error) error {
	return unplayableError{fmt.Errorf("cannot start the program: %w", err)}
}

// Play acts the scenario out. No process or file outlives it.
func (c Case) Play(ctx context.Context) (*Run, error) {
	run, err := runnerOf(c.Subject.Program).play(ctx, c)
	if cannot, ok := errors.AsType[unplayableError](err); ok {
		return &Run{Run: verdict.Run{Invalid: &verdict.Reason{Code: verdict.CannotRun, Text: cannot.Error()}}}, nil
	} else if err != nil {
		return nil, err
	}
	run.Claims = c.Script.Claims(c.Subject.Claims)
	if c.Mounted {
		run.record.Fill(&run.Run)
		run.MissedSavedCrash = c.Plan.AddsCrash() && slices.Equal(c.Plan, c.Script.Choices) && !run.AddedCrash
	}
	return run, nil
}

func (r *Run) noteLaunch(launch Launch) {
	r.Process.Args, r.Process.Env, r.Process.Config = launch.shown.Args, launch.shown.Env, launch.shown.Config
}
