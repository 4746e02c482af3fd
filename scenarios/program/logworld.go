package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// logsInPlay bounds the runs of logs. They wait for nothing, so more would only
// starve each other.
var logsInPlay = semaphore.NewWeighted(2 * int64(runtime.GOMAXPROCS(0)))

// playLog is Play for the driver of a log, which is always on a mount.
func (c Case) playLog(ctx context.Context) (run *Run, err error) {
	if err := logsInPlay.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer logsInPlay.Release(1)
	f, err := newFolder(c.Subject.Program)
	if err != nil {
		return nil, err
	}
	defer func() { err = f.Secrets.HideError(errors.Join(err, process.RemoveAll(f.dir))) }()
	w := &logWorld{ctx: ctx, Case: c, folder: f, tripped: make(chan struct{}, 1)}
	if w.Machine, err = f.mount(c.Plan, w.noteTrip); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	defer w.bury()
	began := time.Now()
	w.recorder = script.NewRecorder(c.Subject.Claims, func() time.Duration { return time.Since(began) })
	// One seed for all, so that a plan alone says what a run does. The clients' order is the machine's.
	calls := faults.NewChoices(faults.Seeded(1))
	w.run.Run.Run, err = script.Play(c.Script, w, script.Inputs{Recorder: w.recorder, Choices: calls, Corpus: c.Corpus, Goroutines: true})
	if err = cmp.Or(ctx.Err(), w.failure, err); err != nil {
		return nil, err
	}
	result := w.run
	if c.Subject.Program.NoTrim {
		permitNoTrim(result.History)
	}
	result.Process.Stderr, result.record = w.stderr.String(), w.Record()
	f.hide(&result.Run)
	return &result, nil
}

// permitNoTrim keeps the trims that a driver was never sent from excusing a loss.
func permitNoTrim(events history.History) {
	for i := range events {
		if events[i].Kind == history.TrimCalled {
			events[i].Offset = 0
		}
	}
}

// A logWorld is a machine with a driver on it, and no sink and no clock to wait for.
// Its fields belong to the interpreter or, while clients are at work, to the one that
// ends the driver.
type logWorld struct {
	shipperSteps
	*machine.Machine
	ctx context.Context
	Case
	run      Run
	folder   *folder
	recorder *script.Recorder
	stderr   excerpt
	room     driver.Room
	// tripped says that a crash may have become due.
	tripped chan struct{}

	// driver is the latest life of the driver, or nil before the first.
	driver  *driverProcess
	pending script.Crash
	failure error
}

var (
	_ script.Mounted   = (*logWorld)(nil)
	_ script.StoreHost = (*logWorld)(nil)
)

func (w *logWorld) noteTrip() {
	select {
	case w.tripped <- struct{}{}:
	default:
	}
}

func (w *logWorld) Files() script.Files { return w.Machine.Files() }
func (w *logWorld) Logs() string        { return w.folder.Logs }
func (w *logWorld) State() string       { return w.folder.State }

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
	if err := w.driver.guard(w.driver.client.Open); err != nil {
		w.dismiss(err)
	}
	return nil
}

// dismiss ends the driver after its last call, which gave err.
func (w *logWorld) dismiss(err error) {
	if err != nil && w.driver.alive() {
		w.recorder.Record(history.Event{Kind: history.Reported, Text: err.Error()})
	}
	w.driver.dismissed = true
	w.bury()
}

func (w *logWorld) Store() *script.Store {
	if w.driver == nil || w.driver.buried() {
		return nil
	}
	return w.driver.store(w.Subject.Program.NoTrim)
}

func (w *logWorld) Stop() {
	if w.Store() != nil {
		if w.Control {
			w.run.Loaded = w.driver.child.Loaded(w.folder.dir)
		}
		w.dismiss(w.driver.guard(w.driver.client.Close))
	}
}

func (w *logWorld) Finish() {
	w.Disarm()
	w.Stop()
}

func (w *logWorld) Kill()      { w.crashAsOrdered(script.Kill) }
func (w *logWorld) PowerLoss() { w.crashAsOrdered(script.PowerLoss) }

func (w *logWorld) crashAsOrdered(crash script.Crash) {
	w.Trip(crash, verdict.AtStep)
	w.bury()
}

// bury ends the driver, and finishes any crash that is due.
func (w *logWorld) bury() {
	if w.Store() != nil {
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

func (w *logWorld) Crash() script.Crash {
	w.Between()
	crash := w.pending
	w.pending = script.NoCrash
	return crash
}

// Advance gives the driver's background work some time.
func (w *logWorld) Advance(span script.Span) error {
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

func (w *logWorld) Pace() script.Pace { return script.Pace{Scan: w.Subject.Claims.Scan()} }

// Troubles has nothing to do: a driver that a fault has ended only fails its calls.
func (w *logWorld) Troubles(string, func() bool) {}

// shipperSteps are never called, since no scenario for a log has such steps.
type shipperSteps struct{}

func (shipperSteps) Pause(bool)                {}
func (shipperSteps) Held() []string            { return nil }
func (shipperSteps) SinkDown(bool)             {}
func (shipperSteps) SinkStall(bool)            {}
func (shipperSteps) LoseAck() func() bool      { return nil }
func (shipperSteps) DropDelivery() func() bool { return nil }
