package program

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// Controls are the runs with no faults that show whether a program is set up rightly. Each is
// played once, when the first of the program's cases asks for it.
type Controls struct {
	subject *subject.Subject
	// corpus gives the lines of the runs, if it is not empty.
	corpus [][]byte
	// failsAfterRestart says that no control can ask a shipper to come back from a restart.
	failsAfterRestart bool

	plainOnce, mountOnce, retryOnce sync.Once
	retry                           time.Duration
	plain, mounted                  controlResult
	version                         string
	loaded                          []string

	// cannotReopen says that a driver has shown, against its word, that it needs a new process
	// for each start.
	cannotReopen atomic.Bool

	mu       sync.Mutex
	features map[string]func() controlResult
}

// A controlResult is what some control runs showed.
type controlResult struct {
	failure *verdict.ControlFailure
	err     error
	run     *Run
	// subject allows for the time that it took to start and, with scanMeasured, for the time
	// that it took to ship a new line.
	subject      *subject.Subject
	scanMeasured bool
	// canary says that a line in a second file shows when it is ready.
	canary bool
}

func (f controlResult) passed() bool { return f.failure == nil && f.err == nil }

// NewControls runs nothing yet. The runs take their lines from the corpus, if there is one.
func NewControls(subj *subject.Subject, corpus ...[]byte) *Controls {
	return &Controls{subject: subj, corpus: corpus, features: map[string]func() controlResult{}}
}

// Program gives the version that the program told, and the files that it was seen to run,
// once a case has asked for its controls.
func (c *Controls) Program() (version string, loaded []string) { return c.version, c.loaded }

func (c *Controls) withNoFaults(ctx context.Context) controlResult {
	c.plainOnce.Do(func() { c.plain = c.findAndRun(ctx) })
	return c.plain
}

func (c *Controls) findAndRun(ctx context.Context) controlResult {
	found, err := Find(ctx, c.subject.Program)
	if err != nil {
		return controlResult{failure: &verdict.ControlFailure{Reason: &verdict.Reason{Code: verdict.CannotRun, Text: err.Error()}}, err: ctx.Err()}
	}
	c.version = found.Version
	return runnerOf(c.subject.Program).firstControls(ctx, c)
}

// playFirst is playControl for the run that shows which files the program is made of.
func (c *Controls) playFirst(ctx context.Context, first Case) controlResult {
	first.Corpus = c.corpus
	plain := playControl(ctx, verdict.Control{}, first)
	if f := plain.failure; f != nil && f.Run != nil && f.Reason.Cause.Code != verdict.JoinsLines && len(c.corpus) > 0 {
		// If it ships other lines, it is set up rightly, and stumbles on something in these.
		first.Corpus = nil
		if own := playControl(ctx, verdict.Control{}, first); own.failure == nil {
			plain, c.corpus = own, nil
		}
	}
	if plain.passed() {
		c.loaded = plain.run.Loaded
	}
	return plain
}

// playControl plays once more if it may have failed by chance.
func playControl(ctx context.Context, control verdict.Control, c Case) controlResult {
	c = fitted(c)
	if reason := kinds.Of(c.Script).Unsupported(c.Script, c.Subject); c.Subject.Pipeline() != nil && reason != nil {
		return controlResult{failure: &verdict.ControlFailure{Reason: &verdict.Reason{Code: verdict.ControlFailed, Control: control, Cause: reason}}}
	}
	c.Control = true
	for tries := 2; ; tries-- {
		run, err := c.Play(ctx)
		if err != nil {
			return controlResult{err: err}
		}
		failure := control.Judge(c.policy(), &run.Run)
		if failure == nil || tries == 1 || !mayBeChance(failure.Reason, run) {
			return controlResult{failure: failure, run: run, subject: c.Subject}
		}
	}
}

// mayBeChance holds for a stall of the machine, and for a stop that hung, which some programs do once
// in many. Every case would be inconclusive for it.
func mayBeChance(failed *verdict.Reason, run *Run) bool {
	return run.Process.Death == nil && (!run.Calm() || failed.Cause != nil && failed.Cause.Code == verdict.IgnoredStop)
}

// fitted gives a control's script the names and the lines of a pipeline.
func fitted(c Case) Case {
	if c.Subject.Pipeline() != nil {
		c.Script = kinds.Of(c.Script).Fit(c.Script, c.Subject)
	}
	return c
}

func mustParse(text string) *script.Script {
	s, err := kinds.Parse("control", []byte(text))
	if err != nil {
		panic(fmt.Sprintf("a built-in control is broken: %v", err))
	}
	return s
}
