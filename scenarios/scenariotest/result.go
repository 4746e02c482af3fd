package scenariotest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shipwreck/shipwreck/internal/usertext"
	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A result is an outcome as a test sees it.
type result struct{ *scenarios.Outcome }

// failed counts a panic even after a power loss that the subject does not claim
// to survive, since no Go test should be green over one.
func (r result) failed() bool { return r.Verdict == spec.Fail || r.Panic != nil }

func (r result) evidence() string {
	var text strings.Builder
	_ = reports.Terminal{Out: &text}.WriteOne(r.Result) // A builder cannot fail.
	if r.Panic != nil {
		fmt.Fprintf(&text, "panic: %s\n", usertext.Printable(r.Panic.Value))
		for _, frame := range r.Panic.Stack {
			fmt.Fprintf(&text, "  %s\n      %s:%d\n", frame.Function, frame.File, frame.Line)
		}
	}
	return text.String()
}

func (r result) report(t *testing.T) {
	t.Helper()
	switch {
	case r.failed() || r.Verdict == spec.Inconclusive:
		show(t, r.evidence())
		t.Fail()
	case r.Verdict == spec.Unsupported:
		show(t, "unsupported: "+r.Reason)
		t.SkipNow()
	case r.Verdict == spec.Limit:
		show(t, r.evidence()+r.Coverage)
	default:
		show(t, r.Coverage)
	}
}

// keep saves the run that failed, or shows it if it cannot.
func (s Suite) keep(t *testing.T, outcome *scenarios.Outcome) {
	t.Helper()
	if s.SaveDir != "" {
		stem := filepath.Join(s.SaveDir, outcome.Scenario)
		err := save(s.SaveDir, outcome)
		if err == nil {
			show(t, fmt.Sprintf("replay: scenariotest.Replay(t, subj, %q)", stem+extension))
			if outcome.View != nil {
				show(t, "porcupine's view: "+usertext.Printable(stem+".html"))
			}
			return
		}
		t.Errorf("saving the failure in %s: %v", s.SaveDir, err)
	}
	show(t, "for scenariotest.Replay, save this as a .scenario file:")
	for line := range strings.Lines(string(outcome.Saved)) {
		show(t, "  "+usertext.Printable(strings.TrimSuffix(line, "\n")))
	}
}

func save(dir string, outcome *scenarios.Outcome) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// A scenario file can give itself any name, which must not lead out of dir.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	if err := root.MkdirAll(filepath.Dir(outcome.Scenario), 0o755); err != nil {
		return err
	}
	if outcome.View != nil {
		if err := root.WriteFile(outcome.Scenario+".html", outcome.View, 0o644); err != nil {
			return err
		}
	}
	return root.WriteFile(outcome.Scenario+extension, outcome.Saved, 0o644)
}
