package program

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A world is what the run of any program has.
type world struct {
	ctx context.Context
	Case
	run      Run
	workDir  *workDir
	recorder *play.Recorder
	stderr   excerpt
	// supervisor serves for every start.
	supervisor *process.Supervisor
	// machine is nil unless the logs and the state are on a mount. failure is its first error.
	machine *machine.Machine
	failure error
	// gone, unless it is nil, is called at the end of each life of the program on the mount.
	gone func()
	// pending is the crash that the interpreter has yet to hear of.
	pending play.Crash
	watch   stopwatch
	// wake tells whoever waits that a crash has begun, the program has ended or the sink has taken something.
	wake chan struct{}
}

// host gives the world its directory, its disk and its supervisor for as long as act lasts.
func (w *world) host(ctx context.Context, c Case, act func() error) (err error) {
	w.ctx, w.Case, w.wake = ctx, c, make(chan struct{}, 1)
	if w.workDir, err = newWorkDirNamed(c.Subject.Program, c.recoversIn); err != nil {
		return err
	}
	defer func() { err = w.workDir.Secrets.HideError(errors.Join(err, process.RemoveAll(w.workDir.dir))) }()
	if c.Subject.Program.Log {
		// A store may time its group commits in microseconds.
		err = w.startHelpers()
	} else {
		err = process.WithCoarseTimers(w.startHelpers)
	}
	if w.machine != nil {
		defer func() { err = errors.Join(err, w.machine.Close()) }()
	}
	if err != nil {
		return err
	}
	defer w.supervisor.Close()
	return act()
}

// startHelpers mounts the disk, if the case has one, and starts the supervisor.
func (w *world) startHelpers() (err error) {
	if w.Mounted {
		o := machine.Options{
			Profile: search.RecordingProfile(w.Profile), Plan: w.Plan,
			Cache: !slices.Contains(w.Script.Capabilities(), spec.DiskFaults),
		}
		if w.recoversIn == "" {
			o.Notify = w.noteCrashBegun
		}
		if w.machine, err = w.workDir.mount(o); err != nil {
			return err
		}
	}
	observed := w.observer.calls()
	if w.Script.Rotates() {
		// The program is isolated, so this supervisor runs only its rotation.
		observed = process.Signals
	}
	if w.supervisor, err = process.NewSupervisor(process.SupervisorOptions{Scratch: w.workDir.dir, Observe: observed}); err != nil {
		return cannotStart(err)
	}
	return nil
}

// begin starts a run.
func (w *world) begin() {
	w.run = Run{Run: verdict.Run{Claims: w.Script.Claims(w.Subject.Claims)}}
	w.recorder = play.NewRecorder(w.run.Claims, w.watch.read)
	w.stderr.reset()
	w.watch.reset(0)
	w.watch.run()
}

// playOnce is the run in which act plays the case.
func (w *world) playOnce(act func() error) (*Run, error) {
	w.begin()
	if err := act(); err != nil {
		return nil, err
	}
	run := w.run
	run.Process.Stderr = w.stderr.String()
	if w.Mounted {
		run.summary = w.machine.Summary()
		run.summary.Fill(&run.Run)
		run.MissedSavedCrash = w.Plan.AddsCrash() && slices.Equal(w.Plan, w.Script.Choices) && !run.AddedCrash
	}
	w.workDir.hide(&run.Run)
	return &run, nil
}

func (w *world) interpret(s *script.Script, has play.World, in play.Inputs) (err error) {
	in.Recorder = w.recorder
	w.run.Run.Run, err = play.Play(kinds.Of(s), s, has, in)
	return err
}

// prepare renders the program's command for one start, and notes it in the run.
func (w *world) prepare(setup spec.Setup) (launch, error) {
	l, err := w.workDir.prepare(w.Subject.Program, w.Subject.Program.Command, setup)
	if p := &w.run.Process; err == nil {
		p.Args, p.Env, p.Config = l.shown.Args, l.shown.Env, l.shown.Config
	}
	return l, err
}

func (w *world) Logs() string              { return w.workDir.Logs }
func (w *world) State() string             { return w.workDir.State }
func (w *world) Disk() *faults.Disk        { return w.machine.Disk() }
func (w *world) OnDisk(path string) string { return w.machine.OnDisk(path) }
func (w *world) NewDevice() error          { return w.machine.NewDevice() }

func (w *world) notify() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// noteCrashBegun runs on the goroutine that has frozen the disk.
func (w *world) noteCrashBegun() {
	w.watch.stop()
	w.notify()
}

// crashDue reports whether the program is frozen at the moment of a crash.
func (w *world) crashDue() bool { return w.machine != nil && w.machine.Due() }

// finishCrash ends the program's life on the mount, with the crash that is due, if any.
func (w *world) finishCrash(kill func()) play.Crash {
	crash, err := w.machine.FinishCrash(kill, w.gone)
	w.pending, w.failure = max(w.pending, crash), cmp.Or(w.failure, err)
	return crash
}

func (w *world) Crash() play.Crash {
	crash := w.pending
	w.pending = play.NoCrash
	return crash
}
