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
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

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
	// Profile is the disk's if the user has chosen it, and otherwise zero.
	Profile faults.Profile
	// Control ends a program that floods standard error. In any other run that is
	// only its way of complaining about a fault.
	Control bool
	// FailFast cuts every wait short once one has been in vain.
	FailFast bool
	// Waiting, if set, hears when a wait for a shipper's lines begins and ends.
	Waiting func(Wait) (ended func())

	// writerSyncs is as in [play.Inputs].
	writerSyncs bool
	// overtime, if it is set, says how much longer a wait that has run out goes on. Only the first to be in vain does.
	overtime func(history.History) time.Duration
	// retry is how long the program was seen to need to try a sink again, if it was measured.
	retry time.Duration
	// observer is set for a run that is played only to see what the program does.
	observer *observer
	// records asks for a recording of the run.
	records bool
	// recoversIn is set for playing recoveries, to the directory of the run that they belong to.
	recoversIn string
}

// A Run is one playing of a scenario.
type Run struct {
	verdict.Run
	// Loaded are the files that its processes were running at the end of a control run.
	Loaded []string
	// CanaryLost says that a canary never reached the sink.
	CanaryLost bool
	summary    machine.Summary
	// heard is the sink's. inputs and foreign are as in an [unwrapper], if it had one.
	heard   sink.Heard
	inputs  []subject.Input
	foreign []byte
	// recorded is nil unless the case asked for it.
	recorded *recorded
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
	if invalid := unplayable(err); invalid != nil {
		return &Run{Run: *invalid}, nil
	}
	return run, err
}

// unplayable returns the run that stands for an [unplayableError], and nil for any other error.
func unplayable(err error) *verdict.Run {
	if cannot, ok := errors.AsType[unplayableError](err); ok {
		return &verdict.Run{Invalid: &verdict.Reason{Code: verdict.CannotRun, Text: cannot.Error()}}
	}
	return nil
}

// A runner is all that differs between the two sorts of program.
type runner interface {
	// needsMount reports whether a scenario with these needs runs on a simulated disk, and which
	// of them is the reason, if one is.
	needsMount([]spec.Capability) (needed bool, reason spec.Capability)
	// policy has the fields that are not the same for every program.
	policy(*script.Script) verdict.Policy
	releasesUnchecked(*subject.Subject) bool

	// firstControls come before any case, mountControls before one on the mount, and
	// featureControls after one that has violated a clause.
	firstControls(context.Context, *Controls) controlResult
	mountControls(context.Context, *Controls) controlResult
	featureControls(context.Context, *Controls, *script.Script) controlResult

	play(context.Context, Case) (*Run, error)
	// search has the program recover the crash states of a recorded run, and gives each recovery
	// to the facts. recoverAgain plays one of those with a new mount.
	search(context.Context, *Backend, verdict.Policy, *verdict.Facts) error
	recoverAgain(ctx context.Context, c Case, start *verdict.Run) (*verdict.Run, error)
}

func runnerOf(program *subject.Program) runner {
	if program.Log {
		return logDriver{}
	}
	return shipperProgram{}
}
