package program

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"

	"github.com/shipwreck/shipwreck/scenarios/play"

	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A logWorld is a machine with a driver on it, and no sink and no clock to wait for.
// Its fields belong to the interpreter or, while clients are at work, to the one that
// ends the driver.
type logWorld struct {
	*machine.Machine
	ctx context.Context
	Case
	run         Run
	workDir     *workDir
	recorder    *play.Recorder
	stderr      excerpt
	answerLimit driver.Room
	opener      play.StoreOpener
	// crashBegun says that a crash may have become due.
	crashBegun chan struct{}

	// driver is the latest life of the driver, or nil before the first.
	driver  *driverProcess
	pending play.Crash
	failure error
}

func (w *logWorld) hostStore(opener play.StoreOpener) play.StoreHost {
	w.opener = opener
	return w
}

func (w *logWorld) noteCrashBegun() {
	select {
	case w.crashBegun <- struct{}{}:
	default:
	}
}

func (w *logWorld) Files() play.Files { return w.Machine.Files() }
func (w *logWorld) Logs() string      { return w.workDir.Logs }
func (w *logWorld) State() string     { return w.workDir.State }

func (w *logWorld) Start(setup spec.Setup) error {
	if err := cmp.Or(w.ctx.Err(), w.failure); err != nil {
		return err
	}
	if w.run.Invalid != nil {
		// Nothing more can be learnt, so the remaining steps find no log.
		return nil
	}
	program := w.Subject.Program
	launch, err := w.workDir.prepare(program, program.Command, setup)
	if err == nil {
		w.run.noteLaunch(launch)
		w.driver, err = w.startDriver(launch)
	}
	if err != nil {
		return cannotStart(err)
	}
	if err := w.driver.Guard(w.driver.client.Open); err != nil {
		w.endDriver(err)
		return nil
	}
	log := driverLog{w.driver.client, program.NoTrim}
	_, err = w.opener(&subject.Subject{OpenLog: func(subject.Env) (subject.Log, error) { return log, nil }}, subject.Env{}, setup)
	return err
}

// endDriver ends the driver after its last call, which gave err.
func (w *logWorld) endDriver(err error) {
	if err != nil && w.driver.Alive() {
		w.recorder.Record(history.Event{Kind: history.Reported, Text: err.Error()})
	}
	w.driver.mayExit = true
	w.reap()
}

func (w *logWorld) Process() play.Process {
	if w.driver == nil || w.driver.reaped() {
		return nil
	}
	return w.driver
}

func (w *logWorld) Stop() {
	if w.Process() != nil {
		if w.Control {
			w.run.Loaded = w.driver.child.LoadedFiles(w.workDir.dir)
		}
		w.endDriver(w.driver.Guard(w.driver.client.Close))
	}
}

func (w *logWorld) Finish() {
	w.Disarm()
	w.Stop()
}

func (w *logWorld) Kill()      { w.crashAsOrdered(play.Kill) }
func (w *logWorld) PowerLoss() { w.crashAsOrdered(play.PowerLoss) }

func (w *logWorld) crashAsOrdered(crash play.Crash) {
	w.BeginCrash(crash, verdict.AtStep)
	w.reap()
}

// reap ends the driver, and finishes any crash that is due.
func (w *logWorld) reap() {
	if w.Process() != nil {
		w.driver.end()
	} else if w.Due() {
		w.finishCrash(func() {})
	}
}

func (w *logWorld) finishCrash(kill func()) {
	crash, err := w.FinishCrash(kill)
	w.pending, w.failure = max(w.pending, crash), cmp.Or(w.failure, err)
}

// Between finishes a crash that fell in the driver's background work.
func (w *logWorld) Between() {
	if w.Due() {
		w.reap()
	}
}

func (w *logWorld) Crash() play.Crash {
	w.Between()
	crash := w.pending
	w.pending = play.NoCrash
	return crash
}

// Advance gives the driver's background work some time.
func (w *logWorld) Advance(span play.Span) error {
	for timeout := time.After(span.For); !w.Due(); {
		select {
		case <-timeout:
			return nil
		case <-w.ctx.Done():
			return fmt.Errorf("waiting: %w", w.ctx.Err())
		case <-w.crashBegun:
		}
	}
	return nil
}

func (w *logWorld) Pace() play.Pace { return play.Pace{Scan: w.Subject.Claims.Scan()} }

// DiskChanged has nothing to do: a driver that a fault has ended only fails its calls.
func (w *logWorld) DiskChanged(string, func() bool) {}
