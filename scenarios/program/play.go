// Package program is the real world: a temporary directory or a mounted disk, the wall
// clock, a shipper as a child process and a sink on loopback.
//
// Nothing here can be stepped, so nothing is taken on trust. Faults are timed by
// what the sink sees, waits count only time that the program could use, and a run
// says when the machine was too busy for it to prove anything.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sink"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Lacks says why the world does not have a power, on this machine and with this
// program's sink. It is empty if it does.
func Lacks(program *subject.Program, power script.Power) string {
	if power.OfTheDisk() {
		if err := machine.Available(); err != nil {
			return fmt.Sprintf("needs %s, which takes FUSE: %v", power, err)
		}
	} else if power != script.SinkFaults || !sink.Refuses(program.Sink) {
		return "needs " + string(power)
	}
	return ""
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
	script.Run
	// Launch is the program's last start. No secret is in it, or in any other text of a run.
	Launch Launch
	// Loaded are the files that its processes were running at the end of a control run.
	Loaded []string
	// Stderr is both ends of what it wrote there, and to standard output unless that is the sink.
	Stderr string
	// Complaints are what the sink could not understand.
	Complaints []string
	// Script is a shell script that does the same to the files.
	Script []byte

	// Death is the first time that it went down by itself, or nil.
	Death *Death
	// Fell is the status with which it last exited after an error of the disk, if it did.
	Fell string
	// Machine tells of the crashes on the mount.
	Machine machine.Record
	// OffTheMount names files that it left in its working, home or temporary directory,
	// if there was a mount. No crash or fault touches those.
	OffTheMount []string
	// IgnoredStop says that it had to be killed after SIGTERM.
	IgnoredStop bool
	// CanaryLost says that a canary never reached the sink.
	CanaryLost bool
	// Starved is the time that counted towards no wait, and LongestStall its longest stretch.
	Starved, LongestStall time.Duration
	// Overstayed is how much longer than was meant a busy machine left a record half
	// written, if that could set off a flush timer.
	Overstayed time.Duration
	// Void, if set, says why not even a break in this run proves anything.
	Void string
}

// A Death is a program's ending by itself, or being ended for its conduct.
type Death struct {
	Cause Cause
	// Exit is that of its first process, if that exited.
	Exit process.Exit
}

// Chosen reports whether the program ended itself, as opposed to being ended by a
// machine that is short of memory.
func (d Death) Chosen() bool {
	return d.Cause == Exited && !d.Exit.Killed
}

// A Cause is a kind of [Death].
type Cause int

// The causes.
const (
	Exited Cause = iota
	// Daemonised: it exited with success and left processes running.
	Daemonised
	FloodedSink
	FloodedStderr
)

func (d Death) String() string {
	switch d.Cause {
	case Daemonised:
		return "it went into the background"
	case FloodedSink:
		return "it flooded the sink"
	case FloodedStderr:
		return "it flooded standard error"
	default:
		return d.Exit.Status
	}
}

// An UnplayableError means that the program kept a scenario from being played. It
// says nothing of other cases.
type UnplayableError struct {
	Why string
	Err error
}

func (e *UnplayableError) Error() string { return e.Why + ": " + e.Err.Error() }
func (e *UnplayableError) Unwrap() error { return e.Err }

func cannotStart(err error) error { return &UnplayableError{"cannot start the program", err} }

// Play acts the scenario out. No process or file outlives it.
func (c Case) Play(ctx context.Context) (run *Run, err error) {
	program := c.Subject.Program
	if program.Log {
		return c.playLog(ctx)
	}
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
	w.run.Run, err = script.Play(c.Script, stage, script.Inputs{Recorder: w.recorder, Corpus: c.Corpus, Canary: c.Canary})
	if _, explained := errors.AsType[*UnplayableError](err); !explained && errors.Is(err, fs.ErrNotExist) {
		err = &UnplayableError{"a log file is gone, though the program may not remove or rename one that it follows", err}
	}
	if err = cmp.Or(ctx.Err(), w.failure, err); err != nil {
		return nil, err
	}
	result := w.run
	if c.Mounted {
		result.Machine, result.OffTheMount = w.machine.Record(), f.offTheMount()
	}
	if reviser, ok := w.sink.(sink.Reviser); ok {
		withdraw(&result.Run, reviser.Withdrawn())
	}
	result.Stderr, result.Complaints = w.stderr.String(), w.sink.Complaints()
	result.Starved, result.LongestStall = w.clock.Withheld, w.clock.LongestStall
	result.Script = w.journal.script(c.Script.Summary, c.Script.Setup.Glob)
	f.hide(&result)
	return &result, nil
}
