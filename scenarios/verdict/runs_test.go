package verdict

import (
	"slices"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A fact is one thing that is true of a run. Those that add events stand in their order.
type fact func(*Run)

func run(facts ...fact) *Run {
	r := &Run{}
	for _, add := range facts {
		add(r)
	}
	return r
}

// marked is a checker that finds what the history spells out, so that a rule needs no
// files. A Reported event's Name is a violated clause, and its Text a claim that it needs.
type marked struct{}

const markUndecided, markOwedNothing = history.Retimed, history.Skipped

func (marked) Check(events history.History, _ spec.Claims) (r check.Result) {
	r.Owed = 1
	for _, e := range events {
		switch {
		case e.Kind == markUndecided:
			r.Undecided = &check.Timeout{}
		case e.Kind == markOwedNothing:
			r.Owed = 0
		case e.Kind == history.Reported && e.Text == "":
			r.Add(spec.Clause(e.Name), 1, "")
		case e.Kind == history.Reported:
			r.Add(spec.Clause(e.Name), 1, "", spec.Claim(e.Text))
			r.Repeated += oneIf(e.Name == string(spec.NoRepeat))
		}
	}
	r.Finish(events)
	return r
}

func (m marked) Certain(start history.History, claims spec.Claims, _ []check.Violation) []check.Violation {
	certain := m.Check(start, claims).Violations
	if start.Index(history.Overdue) >= 0 {
		certain = append(certain, check.Violation{Clause: spec.Live})
	}
	return certain
}

func violates(clause spec.Clause, needs spec.Claim) fact {
	return func(r *Run) {
		r.History = append(r.History, history.Event{Kind: history.Reported, Name: string(clause), Text: string(needs)})
	}
}

func event(kind history.Kind) fact {
	return func(r *Run) { r.History = append(r.History, history.Event{Kind: kind}) }
}

var (
	lost, mangled, hung, leaked = violates(spec.NoLoss, ""), violates(spec.Intact, ""), violates(spec.Live, ""), violates(spec.Releases, "")
	unclaimedLoss, repeated     = violates(spec.NoLoss, spec.ClaimFindsCopies), violates(spec.NoRepeat, spec.ClaimDelivery)
	undecided, owedNothing      = event(markUndecided), event(markOwedNothing)
)

// lateUntilPowerLoss leaves no violation in the whole history.
var lateUntilPowerLoss = event(history.Overdue)

func stalledForHalfAScan(r *Run) {
	r.Claims.ScanInterval, r.Process.LongestStall = 100*time.Millisecond, 50*time.Millisecond
}

// unrecorded takes back the last event.
func unrecorded(r *Run) { r.History = r.History[:len(r.History)-1] }

func added(r *Run)             { r.AddedCrash = true }
func missedSavedCrash(r *Run)  { r.MissedSavedCrash = true }
func survivesPowerLoss(r *Run) { r.Claims.PowerLoss = true }
func stalled(r *Run)           { r.Process.LongestStall = time.Second }
func halfWritten(r *Run)       { r.Process.HalfWrittenFor = time.Second }
func complained(r *Run)        { r.Process.Complaints = []string{"not JSON"} }
func storedNothing(r *Run)     { r.Process.StoredNothing = true }
func storedElsewhere(r *Run)   { r.Process.OutsideMount = []string{"home/positions"} }

func size(n int) fact        { return func(r *Run) { r.Size = n } }
func invalid(code Code) fact { return func(r *Run) { r.Invalid = &Reason{Code: code} } }

func call(client int) fact {
	return func(r *Run) { r.History = append(r.History, history.Event{Kind: history.ReadCalled, Client: client}) }
}

func dies(cause DeathCause) fact {
	return func(r *Run) {
		event(history.Died)(r)
		r.Process.Death = &Death{Cause: cause}
	}
}

func step(stages history.Staging) fact {
	return func(r *Run) {
		r.Steps = append(r.Steps, history.Step{Line: len(r.Steps) + 1, Source: "tamper", Began: len(r.History), Stages: stages})
	}
}

// missed is said of the last step.
func missed(kind history.MissKind) fact {
	return func(r *Run) { r.Missed = append(r.Missed, history.Miss{Line: len(r.Steps), Kind: kind}) }
}

// lossyState is what a power loss may leave of a file that was never synced.
var lossyState = sync.OnceValue(func() *faults.State {
	disk := faults.New(faults.Options{})
	if err := afero.WriteFile(disk.Process(faults.ProcessOptions{}), "/f", []byte("data"), 0o644); err != nil {
		panic(err)
	}
	states, _ := disk.Crash().States(faults.Limit{})
	return states[slices.IndexFunc(states, func(s *faults.State) bool { return len(s.Lost()) > 0 })]
})

// unrecordedLoss falls before the harness has recorded the last one.
func unrecordedLoss(r *Run) { r.Crashes = append(r.Crashes, Crash{State: lossyState()}) }

func powerLoss(r *Run) {
	unrecordedLoss(r)
	event(history.PowerLost)(r)
}

func unobservedLoss(r *Run) {
	powerLoss(r)
	r.Crashes[len(r.Crashes)-1].Unobserved = lossyState().Kinds()
}

func disclaiming(hazard spec.Hazard, clause spec.Clause) Policy {
	return Policy{Hazard: hazard, Limits: []spec.Disclaimer{{Clauses: []spec.Clause{clause}}}}
}
