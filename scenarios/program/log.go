package program

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/process"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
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

func (logDriver) play(ctx context.Context, c Case) (run *Run, err error) {
	if err := logsInPlay.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer logsInPlay.Release(1)
	f, err := newWorkDir(c.Subject.Program)
	if err != nil {
		return nil, err
	}
	defer func() { err = f.Secrets.HideError(errors.Join(err, process.RemoveAll(f.dir))) }()
	w := &logWorld{ctx: ctx, Case: c, workDir: f, crashBegun: make(chan struct{}, 1)}
	if w.Machine, err = f.mount(c.Plan, w.noteCrashBegun); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	defer w.reap()
	began := time.Now()
	w.recorder = play.NewRecorder(c.Subject.Claims, func() time.Duration { return time.Since(began) })
	// One seed for all, so that a plan alone says what a run does. The clients' order is the machine's.
	calls := faults.NewChoices(faults.Seeded(1))
	has := play.World{Host: w, Machine: w, Mount: w, HostStore: w.hostStore}
	w.run.Run.Run, err = play.Play(kinds.Of(c.Script), c.Script, has, play.Inputs{Recorder: w.recorder, Choices: calls, Corpus: c.Corpus, Goroutines: true})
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
