// Package program is the backend for a subject that is a program: a temporary directory or a
// mounted disk, the wall clock, a child process and a sink on loopback.
//
// Nothing here can be stepped, so nothing is taken on trust. Faults are timed by
// what the sink sees, waits count only time that the program could use, and a run
// says when the machine was too busy for it to prove anything.
//
// Its names may change from one release to the next.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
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
	var onDisk spec.Capability
	for _, capability := range needed {
		if lacking[capability] {
			return &verdict.Reason{Code: verdict.NeedsCapability, Capability: capability}
		}
		if capability.OfTheDisk() && !program.Log {
			onDisk = capability
		}
	}
	if onDisk == "" && !program.Log {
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
	// Hasty cuts every wait short once one has been in vain.
	Hasty bool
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

// A run takes memory for each line, so the large ones of a process take turns.
const (
	largeRun    = 5_000
	linesAtOnce = 150_000
)

var linesInPlay = semaphore.NewWeighted(linesAtOnce)

// Play acts the scenario out. No process or file outlives it.
func (c Case) Play(ctx context.Context) (*Run, error) {
	if lines := int64(min(c.Script.Bulk(), linesAtOnce)); lines >= largeRun {
		if err := linesInPlay.Acquire(ctx, lines); err != nil {
			return nil, err
		}
		defer linesInPlay.Release(lines)
	}
	play := c.playShipper
	if c.Subject.Program.Log {
		play = c.playLog
	}
	run, err := play(ctx)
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

func (c Case) playShipper(ctx context.Context) (run *Run, err error) {
	program := c.Subject.Program
	f, err := newFolder(program)
	if err != nil {
		return nil, err
	}
	defer func() { err = f.Secrets.HideError(errors.Join(err, process.RemoveAll(f.dir))) }()
	c.Canary = c.Canary && !c.Mounted
	w := &world{ctx: ctx, Case: c, folder: f, news: make(chan struct{}, 1)}
	var stage script.World = w
	if c.Mounted {
		if w.machine, err = f.mount(c.Plan, w.noteTrip); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, w.machine.Close()) }()
		stage = mounted{w}
	}
	w.journal = &journal{logs: f.Logs, syncs: c.Mounted}
	w.watch.run()
	w.recorder = script.NewRecorder(c.Script.Claims(c.Subject.Claims), w.watch.read)
	w.unfinished.from, w.unfinished.to = c.Script.Unfinished()
	w.deliveriesLeft.Store(deliveriesPerLine*int64(c.Script.Bulk()) + spareDeliveries)
	w.sink, err = sink.Open(program.Sink, sink.Options{
		Record: w.receive, Room: w.recorder.Room, Flooded: func() { w.endless.Store(true) }, File: f.SinkFile, Field: program.SinkField,
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.sink.Close()) }()
	defer w.bury()
	files := c.Script.WatchedPaths()
	if canary := c.Script.CanaryPath(); c.Canary && canary != "" {
		files = append(slices.Clip(files), canary)
	}
	f.SinkPort = w.sink.Port()
	f.Watch(c.Script.Setup.Glob, files)
	w.run.Run.Run, err = script.Play(c.Script, stage, script.Inputs{Recorder: w.recorder, Corpus: c.Corpus, Canary: c.Canary})
	if _, explained := errors.AsType[unplayableError](err); !explained && errors.Is(err, fs.ErrNotExist) {
		err = unplayableError{fmt.Errorf("a log file is gone, though the program may not remove or rename one that it follows: %w", err)}
	}
	if err = cmp.Or(ctx.Err(), w.failure, err); err != nil {
		return nil, err
	}
	result := w.run
	p := &result.Process
	if c.Mounted {
		result.record, p.OutsideMount = w.machine.Record(), f.offTheMount()
	}
	if reviser, ok := w.sink.(sink.Reviser); ok {
		withdraw(&result.Run.Run, reviser.Withdrawn())
	}
	p.Sink, p.Stderr, p.Complaints = program.Sink, w.stderr.String(), w.sink.Complaints()
	p.Starved, p.LongestStall = w.clock.Withheld, w.clock.LongestStall
	p.Script = w.journal.script(c.Script.Summary, c.Script.Setup.Glob)
	p.UnreadAnswer = result.History.Index(history.AckLost) >= 0 && !slices.Contains(c.Script.Capabilities(), spec.SinkFaults) &&
		result.History.Index(history.Killed) < 0 && result.History.Index(history.PowerLost) < 0
	f.hide(&result.Run)
	return &result, nil
}
