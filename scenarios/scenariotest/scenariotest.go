// Package scenariotest runs the catalogue against your own tailer, log, broker or
// queues from a Go test, with a subtest for each scenario:
//
//	func TestTailer(t *testing.T) {
//		scenariotest.Run(t, &subject.Subject{Name: "tailer", OpenShipper: open})
//	}
//
// A fail or an inconclusive case fails its subtest, a limit passes and is logged,
// and an unsupported case is skipped. A panic in the subject fails its subtest with
// the stack. The flags -run and -skip select scenarios by name, and -short checks
// a tenth of the crash states.
//
// The directory internal/example holds a tailer and a log with their tests.
package scenariotest

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// A Suite says what to run and what to expect. The zero value is the whole
// catalogue, with nothing allowed to fail.
type Suite struct {
	// Scenarios are globs over the catalogue's names, such as "rotation/*", or over
	// files that end in ".scenario". A glob after a "!" takes names out again. Each
	// must match something. With none that adds, the catalogue is the start.
	Scenarios []string
	// Options are the seed, the crash model and the budget of each sweep.
	Options scenarios.Options
	// SaveDir gets a file for [Replay] for each failure. Without it, the file's text
	// is in the test's output.
	SaveDir string
	// KnownFailures name scenarios that must still fail. One that stops failing
	// fails its subtest, so the list cannot outlive its bugs.
	KnownFailures []string
}

// Run takes the subject through every scenario of the catalogue that concerns it.
func Run(t *testing.T, subj *subject.Subject) {
	t.Helper()
	Suite{}.Run(t, subj)
}

// Run takes the subject through the suite, several scenarios at a time, and
// returns when all have ended. It fails if none of them exercised the subject.
func (s Suite) Run(t *testing.T, subj *subject.Subject) {
	t.Helper()
	selected, err := s.selection(subj)
	if err != nil {
		t.Fatal(err)
	}
	var begun, unsupported atomic.Int64
	// With t.Parallel the subtests would run after the caller's deferred clean-up.
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, scenario := range selected {
		group.Go(func() error {
			t.Run(scenario.Name(), func(t *testing.T) {
				begun.Add(1)
				defer func() {
					if t.Skipped() {
						unsupported.Add(1)
					}
				}()
				s.play(t, subj, scenario)
			})
			return nil
		})
	}
	_ = group.Wait() // Subtests report for themselves.
	switch begun.Load() {
	case 0:
		t.Skip("the test flags select none of its scenarios")
	case unsupported.Load():
		t.Fatalf("nothing was exercised: every selected scenario is unsupported for %s", subj.Name)
	}
}

func (s Suite) play(t *testing.T, subj *subject.Subject, scenario *scenarios.Scenario) {
	t.Helper()
	options, known := s.Options, slices.Contains(s.KnownFailures, scenario.Name())
	// A smaller sweep could miss a known failure, and take it for fixed.
	if testing.Short() && !known && options.States != scenarios.AsWritten {
		const shortShare = 10
		options.States = max(cmp.Or(options.States, scenarios.DefaultStates)/shortShare, 1)
	}
	outcome, err := scenarios.Run(t.Context(), subj, scenario, options)
	if err != nil {
		t.Fatal(err)
	}
	found := result{outcome}
	switch {
	case known && found.failed():
		show(t, "a known failure:\n"+found.evidence())
	case known && outcome.Verdict != spec.Inconclusive:
		t.Errorf("%s is in KnownFailures, and its verdict is %s: take it off the list", scenario.Name(), outcome.Verdict)
	default:
		found.report(t)
		if found.failed() && outcome.Saved != nil {
			s.keep(t, outcome)
		}
	}
}

// Replay plays a saved failure once more, with its crashes, and logs a transcript.
// It fails the test for as long as the subject fails that run. Once a fix has
// changed the subject's calls, name the file in [Suite.Scenarios] instead, which
// tries every crash point.
func Replay(t *testing.T, subj *subject.Subject, file string) {
	t.Helper()
	if err := checkSubject(subj); err != nil {
		t.Fatal(err)
	}
	saved, err := scenarios.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	outcome, err := scenarios.Replay(t.Context(), subj, saved)
	if err != nil {
		t.Fatal(err)
	}
	if outcome.Verdict == spec.Unsupported {
		t.Fatalf("nothing was exercised: %s %s", file, outcome.Reason)
	}
	for _, line := range outcome.Transcript {
		fmt.Fprintln(t.Output(), usertext.Printable(line))
	}
	result{outcome}.report(t)
}

// show logs text with no file and line before it, since the cause is not there.
func show(t *testing.T, text string) {
	t.Helper()
	fmt.Fprintln(t.Output(), strings.TrimRight(text, "\n"))
}
