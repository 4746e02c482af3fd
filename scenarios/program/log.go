package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/mount"
	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds/store"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A logDriver makes the calls of a log's clients for them, always on a mount.
type logDriver struct{}

func (logDriver) needsMount([]spec.Capability) (bool, spec.Capability) { return true, "" }

// policy is not Timed, since no violation of a log rests on time. It is Thorough, since a
// recording is searched for all its causes.
func (logDriver) policy(s *script.Script) verdict.Policy {
	return verdict.Policy{NeedsState: true, Thorough: true, NeedsOverlap: store.Overlaps(s)}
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

// logsInPlay bounds the runs of logs. They wait for nothing, so more would only
// starve each other.
var logsInPlay = semaphore.NewWeighted(2 * int64(runtime.GOMAXPROCS(0)))

func hostLog(ctx context.Context, c Case, act func(*logWorld) error) error {
	if err := logsInPlay.Acquire(ctx, 1); err != nil {
		return err
	}
	defer logsInPlay.Release(1)
	w := &logWorld{}
	return w.host(ctx, c, func() error {
		defer w.retire()
		return act(w)
	})
}

func (d logDriver) play(ctx context.Context, c Case) (run *Run, err error) {
	err = hostLog(ctx, c, func(w *logWorld) (err error) {
		if c.records {
			w.lives = w.recordLives(w.mark)
		}
		run, err = w.playOnce(func() error {
			err := w.play(c.Script, c.Corpus)
			w.run.Process.OutsideMount = w.workDir.offTheMount()
			return err
		})
		if err == nil && w.lives != nil {
			run.recorded = w.lives.finish(run.History)
			run.recorded.reuses = w.driver != nil && w.driver.client.Reopens() && len(run.Process.OutsideMount) == 0
		}
		return err
	})
	if err != nil || run.recorded == nil || run.recorded.err == nil {
		return run, err
	}
	// The mount has failed the calls that it could not record, and the log is not to blame for that.
	tooLong := &recorded{err: run.recorded.err}
	c.records = false
	if run, err = d.play(ctx, c); err == nil {
		run.recorded = tooLong
	}
	return run, err
}

func (w *logWorld) play(s *script.Script, corpus [][]byte) error {
	defer w.reap()
	has := play.World{Host: w, Machine: w, Mount: w, HostStore: func(opener play.StoreOpener) play.StoreHost {
		w.opener = opener
		return w
	}}
	// One seed for all, so that a plan alone says what a run does. The clients' order is the machine's.
	err := w.interpret(s, has, play.Inputs{Corpus: corpus, Choices: faults.NewChoices(faults.Seeded(1)), Goroutines: true})
	if w.Subject.Program.NoTrim {
		permitNoTrim(w.run.History)
	}
	return cmp.Or(w.ctx.Err(), w.failure, err)
}

func (logDriver) recoverAgain(ctx context.Context, c Case, start *verdict.Run) (run *verdict.Run, err error) {
	err = hostLog(ctx, c, func(w *logWorld) (err error) {
		run, _, err = w.recover(start, recovering{})
		return err
	})
	return run, err
}

// recovering says how a recovery is played.
type recovering struct {
	records bool
	// reuses lets one process serve for many starts, if the program allows that.
	reuses bool
}

// logRecovery reads the whole log and appends to it. Like any scenario it ends by doing both
// once more, after a clean stop.
var logRecovery = sync.OnceValue(func() *script.Script { return mustParse("start\nappend 1\n") })

// recover has the log recover the disk of start, which is a run that ends in a crash, and returns
// the two as one run. If it records, the marks count the events of the recovery alone.
func (w *logWorld) recover(start *verdict.Run, how recovering) (*verdict.Run, faults.Recording, error) {
	if w.reuses = how.reuses; !how.reuses {
		w.retire()
	}
	// The last log's answers belong to another history.
	w.answers.Store(nil)
	w.answerLimit.Reset()
	for _, e := range start.History {
		if e.Kind == history.AppendCalled {
			w.answerLimit.Add(e.Records)
		}
	}
	// No two records of a history may be equal.
	corpus := [][]byte{fmt.Appendf(nil, "after event %d,", len(start.History))}
	run, recording, err := w.playRecovery(start, how.records, w.mark, func() error { return w.play(logRecovery(), corpus) })
	if errors.Is(err, mount.ErrTooLong) {
		return w.recover(start, recovering{})
	}
	if err == nil && slices.ContainsFunc(run.History[len(start.History):], isError) {
		// A log need not let go of anything after an error.
		w.retire()
	}
	return run, recording, err
}

func isError(e history.Event) bool { return e.Kind == history.Failed || e.Kind == history.Reported }

// retire ends the process that a recovery has left for the next, if there is one.
func (w *logWorld) retire() {
	if w.idle != nil {
		w.idle.end()
		w.idle = nil
	}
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
	// driver is the latest process of the driver, or nil before the first and while it is idle.
	driver *driverProcess
	// idle has closed its log, and waits to open the next. There is one only if reuses is set.
	idle   *driverProcess
	reuses bool
	// answers are those of the log that is open, and lives is nil unless they are recorded.
	answers atomic.Pointer[answers]
	lives   *lives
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
	if w.lives != nil {
		w.lives.begin()
	}
	if err := w.takeDriver(setup); err != nil {
		return cannotStart(err)
	}
	answers := w.driver.countAnswers()
	w.answers.Store(answers)
	if err := w.driver.Guard(w.driver.client.Open); err != nil {
		w.endDriver(err)
		return nil
	}
	log := driverLog{w.driver.client, w.Subject.Program.NoTrim, answers}
	_, err := w.opener(&subject.Subject{OpenLog: func(subject.Env) (subject.Log, error) { return log, nil }}, subject.Env{}, setup)
	return err
}

// takeDriver gives the world a process whose log is not open.
func (w *logWorld) takeDriver(setup spec.Setup) error {
	if w.driver, w.idle = w.idle, nil; w.driver != nil {
		w.driver.mayExit = false
		return nil
	}
	launch, err := w.prepare(setup)
	if err == nil {
		w.driver, err = w.startDriver(launch)
	}
	return err
}

// mark is the length of the history, once that has every answer which the driver has written.
func (w *logWorld) mark() int {
	if answers := w.answers.Load(); answers != nil {
		answers.await()
	}
	return len(w.recorder.History())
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
	if w.Process() == nil {
		return
	}
	if w.Control {
		w.run.Loaded = w.driver.child.LoadedFiles(w.workDir.dir)
	}
	if err := w.driver.Guard(w.driver.client.Close); err != nil || !w.reuses || !w.driver.client.Reopens() {
		w.endDriver(err)
		return
	}
	w.driver.mayExit = true
	w.idle, w.driver = w.driver, nil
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
