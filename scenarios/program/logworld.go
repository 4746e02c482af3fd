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
	run      Run
	folder   *folder
	recorder *play.Recorder
	stderr   excerpt
	room     driver.Room
	opener   play.StoreOpener
	// tripped says that a crash may have become due.
	tripped chan struct{}

	// driver is the latest life of the driver, or nil before the first.
	driver  *driverProcess
	pending play.Crash
	failure error
}

func (w *logWorld) hostStore(opener play.StoreOpener) play.StoreHost {
	w.opener = opener
	return w
}

func (w *logWorld) noteTrip() {
	select {
	case w.tripped <- struct{}{}:
	default:
	}
}

func (w *logWorld) Files() play.Files { return w.Machine.Files() }
func (w *logWorld) Logs() string      { return w.folder.Logs }
func (w *logWorld) State() string     { return w.folder.State }

func (w *logWorld) Start(setup spec.Setup) error {
	if err := cmp.Or(w.ctx.Err(), w.failure); err != nil {
		return err
	}
	if w.run.Invalid != nil {
		// Nothing more can be learnt, so the remaining steps find no log.
		return nil
	}
	program := w.Subject.Program
	launch, err := w.folder.prepare(program, program.Command, setup)
	if err == nil {
		w.run.noteLaunch(launch)
		w.driver, err = w.startDriver(launch)
	}
	if err != nil {
		return cannotStart(err)
	}
	if err := w.driver.Guard(w.driver.client.Open); err != nil {
		w.dismiss(err)
		return nil
	}
	log := driverLog{w.driver.client, program.NoTrim}
	_, err = w.opener(&subject.Subject{OpenLog: func(subject.Env) (subject.Log, error) { return log, nil }}, subject.Env{}, setup)
	return err
}

// dismiss ends the driver after its last call, which gave err.
func (w *logWorld) dismiss(err error) {
	if err != nil && w.driver.Alive() {
		w.recorder.Record(history.Event{Kind: history.Reported, Text: err.Error()})
	}
	w.driver.dismissed = true
	w.bury()
}

func (w *logWorld) Process() play.Process {
	if w.driver == nil || w.driver.buried() {
		return nil
	}
	return w.driver
}

func (w *logWorld) Stop() {
	if w.Process() != nil {
		if w.Control {
			w.run.Loaded = w.driver.child.Loaded(w.folder.dir)
		}
		w.dismiss(w.driver.Guard(w.driver.client.Close))
	}
}

func (w *logWorld) Finish() {
	w.Disarm()
	w.Stop()
}

func (w *logWorld) Kill()      { w.crashAsOrdered(play.Kill) }
func (w *logWorld) PowerLoss() { w.crashAsOrdered(play.PowerLoss) }

func (w *logWorld) crashAsOrdered(crash play.Crash) {
	w.Trip(crash, verdict.AtStep)
	w.bury()
}

// bury ends the driver, and finishes any crash that is due.
func (w *logWorld) bury() {
	if w.Process() != nil {
		w.driver.end()
	} else if w.Due() {
		w.strike(func() {})
	}
}

func (w *logWorld) strike(kill func()) {
	crash, err := w.Strike(kill)
	w.pending, w.failure = max(w.pending, crash), cmp.Or(w.failure, err)
}

// Between finishes a crash that fell in the driver's background work.
func (w *logWorld) Between() {
	if w.Due() {
		w.bury()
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
		case <-w.tripped:
		}
	}
	return nil
}

func (w *logWorld) Pace() play.Pace { return play.Pace{Scan: w.Subject.Claims.Scan()} }

// DiskChanged has nothing to do: a driver that a fault has ended only fails its calls.
func (w *logWorld) DiskChanged(string, func() bool) {}
