package describe

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// The stored names of the kinds of cause, and of where one is real.
var (
	causeKinds = map[search.Kind]string{
		search.MissingSync: "missing-sync", search.TornWrite: "torn-write", search.NotAtomic: "not-atomic",
		search.MishandledFault: "mishandled-fault", search.Hang: "hang", search.Unexplained: "unexplained",
	}
	causePlaces = map[search.Where]string{
		search.NoCrash: "no-crash", search.AfterKill: "kill", search.OnExt4: "ext4",
		search.AllowedOnExt4: "allowed-on-ext4", search.NotOnExt4: "not-on-ext4",
	}
)

// Searched adds what a search found to the result of its case, and returns the causes in the
// report's order. hide takes secrets out of a text.
func Searched(r *spec.Result, report *search.Report, words search.Words, hide func(string) string) (causes []spec.Cause) {
	coverage := report.Coverage
	r.CrashStates, r.Exhaustive = coverage.States, r.Search == spec.Sweep && coverage.States > 0 && coverage.Exhausted == coverage.Points
	for _, c := range report.Causes {
		cause := searchedCause(c, words, hide)
		cause.Subject, cause.Cases = r.Subject, []string{r.Scenario}
		causes = append(causes, cause)
		r.Cause = append(r.Cause, cause.Summary)
		for _, line := range words.Cause(c) {
			r.Cause = append(r.Cause, "  "+hide(line))
		}
		if cause.Verdict != spec.Inconclusive && r.Verdict != spec.Inconclusive {
			r.Breaks = append(r.Breaks, spec.Violation{Clause: cause.Effect, Claimed: cause.Verdict == spec.Fail, Detail: cause.Summary, Count: 1})
			r.Extents = withCause(r.Extents, cause)
		}
	}
	r.Broken = slices.DeleteFunc(spec.Clauses(), func(clause spec.Clause) bool {
		return !slices.ContainsFunc(r.Breaks, func(v spec.Violation) bool { return v.Clause == clause })
	})
	return causes
}

func searchedCause(c *search.Cause, words search.Words, hide func(string) string) spec.Cause {
	cause := spec.Cause{
		Effect: verdict.EffectOf(c), Summary: hide(words.Summary(c)), Verdict: verdict.OfCause(c),
		Kind: causeKinds[c.Kind], Where: causePlaces[c.Where], States: c.States, Tears: c.Tears.Names(), InsideBlock: c.InsideBlock,
	}
	relative := func(name string) string {
		switch below, inside := strings.CutPrefix(name+"/", words.Root+"/"); {
		case name == "":
			return ""
		case inside:
			return hide(path.Clean(below))
		default:
			return hide(path.Join("..", name))
		}
	}
	number := func(call int) int { return call - max(words.FirstCall, 1) + 1 }
	add := func(role string, call search.Call) {
		if call.Op != 0 {
			cause.Calls = append(cause.Calls, spec.Call{
				Role: role, Number: number(call.Number), Op: call.Op.String(),
				Path: relative(call.Path), NewPath: relative(call.NewPath),
			})
		}
	}
	if c.Fault != nil {
		add("failed", c.Fault.At)
	}
	add("lost", search.Call{Call: c.Lost.Change.Call, Number: c.Lost.Call})
	if c.Opens.Promise {
		add("before-promise", c.Opens.Call)
	} else {
		add("opens", c.Opens.Call)
	}
	add("closes", c.Closes)
	if c.Kind == search.MissingSync {
		cause.MissingSync = relative(c.Lost.MissingSync.Path)
		if cause.Confirmed = c.Confirmed(); cause.Confirmed {
			cause.Remedy = fmt.Sprintf("fsync %s after call %d", cause.MissingSync, number(c.SyncAfter))
		}
	}
	return cause
}

// withCause counts a cause towards the size of its clause, so that the gate sees a second one.
func withCause(extents []spec.Extent, c spec.Cause) []spec.Extent {
	claimed := c.Verdict == spec.Fail
	i := slices.IndexFunc(extents, func(e spec.Extent) bool { return e.Clause == c.Effect && e.Claimed == claimed })
	if i < 0 {
		return append(extents, spec.Extent{Clause: c.Effect, Claimed: claimed, Least: 1, Most: 1})
	}
	extents[i].Least++
	extents[i].Most++
	return extents
}
