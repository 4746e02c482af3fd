package program

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A logDriver makes the calls of a log's clients for them, always on a mount.
type logDriver struct{}

func (logDriver) needsMount([]spec.Capability) (bool, spec.Capability) { return true, "" }

// policy is not Timed, since no violation of a log rests on time.
func (logDriver) policy(s *script.Script) verdict.Policy {
	return verdict.Policy{NeedsState: true, NeedsOverlap: store.Overlaps(s)}
}

func (logDriver) releasesUnchecked(*subject.Subject) bool { return false }

// firstControls use every request of the protocol, on the mount, so that no others are needed.
func (logDriver) firstControls(ctx context.Context, c *Controls) controlResult {
	const steps = "start\nappend 3\nappend 2 batch=2\nread 1\ntrim 1\nstop\nstart\nappend 1\n"
	return c.playFirst(ctx, Case{Script: mustParse(steps), Subject: c.subject, Mounted: true})
}

func (logDriver) mountControls(_ context.Context, c *Controls) controlResult { return c.plain }

func (logDriver) featureControls(context.Context, *Controls, *script.Script) controlResult {
	return controlResult{}
}

func (logDriver) method(s *script.Script, states int) spec.Search {
	if states < 0 || s.Unswept {
		return spec.NoSearch
	}
	return spec.Sample
}

func (logDriver) variations(first machine.Record, states int) []machine.Plan {
	// A run takes a fraction of a second, so it counts for this many states of a budget.
	const statesPerRun = 30
	return first.Variations(max(states/statesPerRun-1, 0), true)
}

// logsInPlay bounds the runs of logs. They wait for nothing, so more would only
// starve each other.
var logsInPlay = semaphore.NewWeighted(2 * int64(runtime.GOMAXPROCS(0)))

func (logDriver) play(ctx context.Context, c Case) (*Run, error) {
	if err := logsInPlay.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer logsInPlay.Release(1)
	w := &logWorld{}
	return w.host(ctx, c, w.play)
}

func (w *logWorld) play() error {
	defer w.reap()
	has := play.World{Host: w, Machine: w, Mount: w, HostStore: func(opener play.StoreOpener) play.StoreHost {
		w.opener = opener
		return w
	}}
	// One seed for all, so that a plan alone says what a run does. The clients' order is the machine's.
	err := w.interpret(has, play.Inputs{Choices: faults.NewChoices(faults.Seeded(1)), Goroutines: true})
	if w.Subject.Program.NoTrim {
		permitNoTrim(w.run.History)
	}
	return cmp.Or(w.ctx.Err(), w.failure, err)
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
	world
	answerLimit driver.AnswerLimit
	opener      play.StoreOpener
	// driver is the latest life of the driver, or nil before the first.
	driver *driverProcess
}

func (w *logWorld) Files() play.Files         { return w.machine.Files() }
func (w *logWorld) Replaced(path string) bool { return w.machine.Replaced(path) }

func (w *logWorld) Arm(crash play.Crash, call string) func() bool { return w.machine.Arm(crash, call) }

func (w *logWorld) Start(setup spec.Setup) error {
	if err := cmp.Or(w.ctx.Err(), w.failure); err != nil {
		return err
	}
	if w.run.Invalid != nil {
		// Nothing more can be learnt, so the remaining steps find no log.
		return nil
	}
	launch, err := w.prepare(setup)
	if err == nil {
		w.driver, err = w.startDriver(launch)
	}
	if err != nil {
		return cannotStart(err)
	}
	if err := w.driver.Guard(w.driver.client.Open); err != nil {
		w.endDriver(err)
		return nil
	}
	log := driverLog{w.driver.client, w.Subject.Program.NoTrim}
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
	w.machine.Disarm()
	w.Stop()
}

func (w *logWorld) Kill()      { w.crashAsOrdered(play.Kill) }
func (w *logWorld) PowerLoss() { w.crashAsOrdered(play.PowerLoss) }

func (w *logWorld) crashAsOrdered(crash play.Crash) {
	w.machine.BeginCrash(crash, verdict.AtStep)
	w.reap()
}

// reap ends the driver, and finishes any crash that is due.
func (w *logWorld) reap() {
	if w.Process() != nil {
		w.driver.end()
	} else if w.crashDue() {
		w.finishCrash(func() {})
	}
}

// Between finishes a crash that fell in the driver's background work.
func (w *logWorld) Between() {
	if w.crashDue() {
		w.reap()
	}
}

func (w *logWorld) Crash() play.Crash {
	w.Between()
	// The clock has stood still since the crash began.
	w.watch.run()
	return w.world.Crash()
}

// Advance gives the driver's background work some time.
func (w *logWorld) Advance(span play.Span) error {
	for timeout := time.After(span.For); !w.crashDue(); {
		select {
		case <-timeout:
			return nil
		case <-w.ctx.Done():
			return fmt.Errorf("waiting: %w", w.ctx.Err())
		case <-w.wake:
		}
	}
	return nil
}

func (w *logWorld) Pace() play.Pace { return play.Pace{Scan: w.Subject.Claims.Scan()} }

// DiskChanged has nothing to do: a driver that a fault has ended only fails its calls.
func (w *logWorld) DiskChanged(string, func() bool) {}
