package verdict

import (
	"cmp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The policies of the three kinds of subject.
var (
	simulated = Policy{RunsAfterStall: 2}
	shipper   = Policy{ThirdParty: true, Racy: true, Timed: true, MostPowerLosses: 2}
	logDriver = Policy{ThirdParty: true, Racy: true, NeedsState: true}
)

// A rule is the runs of a case, and what they must come to.
type rule struct {
	name   string
	policy Policy
	facts  Facts
	// The runs of each stage, in order. Each of repeats is one round.
	attempts, variations, smaller []*Run
	repeats                       [][]*Run
	// want is the verdict, then the code of its reason and that reason's cause, then the
	// clauses that the deciding run violated. One that is not claimed is in brackets.
	want string
}

func runs(all ...*Run) []*Run { return all }

var rules = map[string][]rule{
	"one run": {
		{name: "nothing wrong is a pass", attempts: runs(run()), want: "pass"},
		{name: "a broken promise is a fail", attempts: runs(run(lost)), want: "fail no-loss"},
		{name: "any other violation is a limit", attempts: runs(run(unclaimedLoss)), want: "limit (no-loss)"},
		{name: "a run that owed nothing is no pass", attempts: runs(run(owedNothing)), want: "inconclusive nothing-owed"},
		{name: "nor is one whose fault never fired", attempts: runs(run(missed(history.NeverHappened))), want: "inconclusive steps-missed"},
		{name: "nor is it a limit", attempts: runs(run(unclaimedLoss, missed(history.NeverHappened))), want: "inconclusive steps-missed (no-loss)"},
		{name: "but its fail stands", attempts: runs(run(lost, missed(history.NeverHappened))), want: "fail no-loss"},
		{name: "an added crash may undo what a step was for", attempts: runs(run(added, missed(history.NeverHappened))), want: "pass"},
		{name: "but something must have been owed", attempts: runs(run(added, owedNothing)), want: "inconclusive nothing-owed"},
		{name: "a check that timed out is no pass", attempts: runs(run(undecided)), want: "inconclusive undecided"},
		{name: "a replay that ends before its crash is no pass", attempts: runs(run(missedSavedCrash)), want: "inconclusive missed-saved-crash"},
	},
	"cases that are not played": {
		{name: "a feature is lacking", facts: Facts{Unsupported: &Reason{Code: NeedsFeature}}, want: "unsupported needs-feature"},
		{name: "the program cannot be started", policy: shipper, attempts: runs(run(invalid(CannotRun))), want: "inconclusive cannot-run"},
		{
			name: "a failed control outweighs any violation", policy: shipper, attempts: runs(run(lost)),
			facts: Facts{Control: &ControlFailure{Reason: &Reason{Code: ControlFailed}}}, want: "inconclusive control-failed",
		},
	},
	"steps that cannot apply": {
		{name: "a program that never syncs has no sync to fail", policy: shipper, attempts: runs(run(missed(history.NoSuchCall))), want: "unsupported not-applicable"},
		{name: "unless it missed something else too", policy: shipper, attempts: runs(run(missed(history.NoSuchCall), missed(history.NothingSent))), want: "inconclusive steps-missed"},
		{name: "a log of one file has no second to damage", policy: logDriver, attempts: runs(run(missed(history.NoFileToChange))), want: "unsupported not-applicable"},
		{name: "the author of a Go subject is told instead", attempts: runs(run(missed(history.NoSuchCall))), want: "inconclusive steps-missed"},
		{name: "but not in a scenario of the catalogue", policy: Policy{BuiltIn: true}, attempts: runs(run(missed(history.NoSuchCall))), want: "unsupported not-applicable"},
		{name: "an inode that is held open cannot be reused", attempts: runs(run(missed(history.InodeHeldOpen))), want: "unsupported not-applicable"},
		{name: "and a limit in such a run is told", attempts: runs(run(unclaimedLoss, missed(history.InodeHeldOpen))), want: "unsupported not-applicable (no-loss)"},
		{name: "as is one that a search finds", attempts: runs(run(missed(history.InodeHeldOpen))), variations: runs(run(added, unclaimedLoss)), want: "unsupported not-applicable (no-loss)"},
		{name: "while a fail that it finds stands", attempts: runs(run(missed(history.InodeHeldOpen))), variations: runs(run(added, lost)), want: "fail no-loss"},
		{name: "a log may keep no trimmed records apart", policy: logDriver, attempts: runs(run(missed(history.NoTrimmedFile))), want: "unsupported not-applicable"},
		{name: "an invalid run shows nothing of a design", policy: shipper, attempts: runs(run(missed(history.NoSuchCall), invalid(Starved))), want: "inconclusive starved"},
		{name: "a fail stands all the same", policy: logDriver, attempts: runs(run(lost, missed(history.NoSuchCall))), want: "fail no-loss"},
		{
			name: "a limit of any attempt is told, and is no verdict", policy: logDriver,
			attempts: runs(run(unclaimedLoss, missed(history.NoSuchCall)), run(missed(history.NoSuchCall))), want: "unsupported not-applicable (no-loss)",
		},
		{name: "a miss by bad luck is forgotten", policy: shipper, attempts: runs(run(missed(history.BacklogGone)), run()), want: "pass"},
	},
	"declared limits": {
		{name: "documentation makes a fail a limit", policy: disclaiming("", spec.NoLoss), attempts: runs(run(lost)), want: "limit (no-loss)"},
		{name: "only for the clauses that it names", policy: disclaiming("", spec.NoLoss), attempts: runs(run(lost, mangled)), want: "fail (no-loss) intact"},
		{name: "never where every shipper has to cope", policy: disclaiming(spec.InodeReuse, spec.NoLoss), attempts: runs(run(lost)), want: "fail no-loss"},
		{name: "but a hazard tests no descriptors", policy: disclaiming(spec.InodeReuse, spec.Releases), attempts: runs(run(leaked)), want: "limit (releases)"},
		{name: "no retiring", policy: disclaiming(spec.InodeReuse, spec.Retires), attempts: runs(run(violates(spec.Retires, ""))), want: "limit (retires)"},
		{name: "and no order", policy: disclaiming(spec.InodeReuse, spec.Linearizable), attempts: runs(run(violates(spec.Linearizable, ""))), want: "limit (linearizable)"},
	},
	"power losses": {
		{name: "one that takes a late record does not hide the stall", attempts: runs(run(lateUntilPowerLoss, powerLoss)), want: "fail live"},
		{name: "one that is not claimed excuses what follows", attempts: runs(run(powerLoss, lost)), want: "limit (no-loss)"},
		{name: "one that is claimed does not", attempts: runs(run(survivesPowerLoss, powerLoss, lost)), want: "fail no-loss"},
		{name: "none excuses what came before it", attempts: runs(run(mangled, powerLoss, lost)), want: "fail (no-loss) intact"},
		{name: "what lay between two is excused", attempts: runs(run(powerLoss, mangled, powerLoss)), want: "limit (intact)"},
		{name: "a declared limit still holds before it", policy: disclaiming("", spec.Intact), attempts: runs(run(mangled, powerLoss)), want: "limit (intact)"},
		{name: "a disk that destroys synced data excuses a loss", policy: Policy{UnsafeSectors: true}, attempts: runs(run(survivesPowerLoss, powerLoss, lost)), want: "limit (no-loss)"},
		{name: "but not a wrong record", policy: Policy{UnsafeSectors: true}, attempts: runs(run(survivesPowerLoss, powerLoss, mangled)), want: "fail intact"},
		{name: "nor a loss before it", policy: Policy{UnsafeSectors: true}, attempts: runs(run(survivesPowerLoss, lost, powerLoss)), want: "fail no-loss"},
	},
	"states that no real ext4 has left": {
		{name: "they fail no program", policy: logDriver, attempts: runs(run(survivesPowerLoss, unobservedLoss, mangled)), want: "limit (intact)"},
		{name: "a Go subject has chosen its disk", attempts: runs(run(survivesPowerLoss, unobservedLoss, mangled)), want: "fail intact"},
		{name: "an earlier, real state still counts", policy: logDriver, attempts: runs(run(survivesPowerLoss, powerLoss, lost, unobservedLoss)), want: "fail no-loss"},
		{
			name: "two power losses in one event may be either", policy: logDriver,
			attempts: runs(run(survivesPowerLoss, powerLoss, lost, unrecordedLoss, unobservedLoss)), want: "limit (no-loss)",
		},
		{name: "one that no event places excuses all", policy: logDriver, attempts: runs(run(survivesPowerLoss, lost, unobservedLoss, unrecorded)), want: "limit (no-loss)"},
		{name: "a chosen profile's states all count", policy: Policy{ThirdParty: true, ChosenProfile: true}, attempts: runs(run(survivesPowerLoss, unobservedLoss, mangled)), want: "fail intact"},
		{name: "but not what a step stages", policy: Policy{ThirdParty: true, ChosenProfile: true}, attempts: runs(run(step(history.StagesAtOnce), mangled)), want: "limit (intact)"},
		{name: "a staged state excuses a wrong record too", policy: logDriver, attempts: runs(run(step(history.StagesAtOnce), mangled)), want: "limit (intact)"},
		{name: "from the first such step on", policy: logDriver, attempts: runs(run(step(history.StagesAtOnce), lost, step(history.StagesAtOnce))), want: "limit (no-loss)"},
		{
			name: "a failed sync stages none if nothing was lost", policy: logDriver,
			attempts: runs(run(survivesPowerLoss, step(history.StagesAtPowerLoss), event(history.PowerLost), lost)), want: "fail no-loss",
		},
		{name: "a step that stages one excuses what follows", policy: logDriver, attempts: runs(run(step(history.StagesAtOnce), lost)), want: "limit (no-loss)"},
		{name: "and nothing before it", policy: logDriver, attempts: runs(run(lost, step(history.StagesAtOnce))), want: "fail no-loss"},
		{name: "and nothing if it missed", policy: logDriver, attempts: runs(run(step(history.StagesAtOnce), missed(history.NoSuchCall), lost)), want: "fail no-loss"},
		{
			name: "a failed sync stages one at the next power loss", policy: logDriver,
			attempts: runs(run(survivesPowerLoss, step(history.StagesAtPowerLoss), powerLoss, lost)), want: "limit (no-loss)",
		},
		{
			name: "and no sooner", policy: logDriver,
			attempts: runs(run(survivesPowerLoss, step(history.StagesAtPowerLoss), lost, powerLoss)), want: "fail no-loss",
		},
	},
	"crashes that could do no harm": {
		{name: "a log that stored nothing on the mount", policy: logDriver, attempts: runs(run(storedNothing)), want: "inconclusive state-outside-mount"},
		{name: "unless it showed a limit even so", policy: logDriver, attempts: runs(run(storedNothing, unclaimedLoss)), want: "limit (no-loss)"},
		{name: "a shipper may keep no state at all", policy: shipper, attempts: runs(run(storedNothing, powerLoss)), want: "pass"},
		{name: "but not elsewhere", policy: shipper, attempts: runs(run(storedNothing, storedElsewhere, powerLoss)), want: "inconclusive state-outside-mount"},
		{name: "which matters only at a power loss", policy: shipper, attempts: runs(run(storedNothing, storedElsewhere)), want: "pass"},
		{name: "more power losses than can lose anything", policy: shipper, attempts: runs(run(powerLoss, powerLoss, powerLoss)), want: "inconclusive too-many-power-losses"},
	},
	"the machine and the sink": {
		{name: "one calm run is proof", policy: shipper, attempts: runs(run(lost)), repeats: [][]*Run{{run(), run()}}, want: "fail no-loss"},
		{
			name: "one run in a stall is not", policy: shipper, attempts: runs(run(lost, stalled)),
			repeats: [][]*Run{{run(), run()}, {run(), run()}}, want: "inconclusive only-when-stalled no-loss",
		},
		{name: "a short stall matters to a quick scanner", policy: shipper, attempts: runs(run(lost, stalledForHalfAScan)), want: "inconclusive only-when-stalled no-loss"},
		{name: "a second round may bring the proof", policy: shipper, attempts: runs(run(lost, stalled)), repeats: [][]*Run{{run()}, {run(lost)}}, want: "fail no-loss"},
		{name: "there is no third", policy: shipper, attempts: runs(run(lost, stalled)), repeats: [][]*Run{{run()}, {run()}, {run(lost)}}, want: "inconclusive only-when-stalled no-loss"},
		{name: "two stalls are", policy: shipper, attempts: runs(run(lost, stalled)), repeats: [][]*Run{{run(lost, stalled), run()}}, want: "fail no-loss"},
		{
			name: "two runs in one stall are not", policy: shipper, attempts: runs(run(repeated)),
			repeats: [][]*Run{{run(lost, stalled), run(lost, stalled)}, {run(), run()}}, want: "inconclusive only-when-stalled no-loss",
		},
		{name: "a limit may be a fail when repeated", policy: logDriver, attempts: runs(run(repeated)), repeats: [][]*Run{{run(lost), run(repeated)}}, want: "fail no-loss"},
		{name: "a limit that comes and goes is a limit", policy: shipper, attempts: runs(run(repeated, stalled)), repeats: [][]*Run{{run(), run()}}, want: "limit (no-repeat)"},
		{name: "no stall explains an exit at a restart", policy: shipper, attempts: runs(run(event(history.Killed), dies(Exited), stalled)), want: "fail live"},
		{name: "after a power loss either", policy: shipper, attempts: runs(run(survivesPowerLoss, powerLoss, dies(Exited), stalled)), want: "fail live"},
		{
			name: "but one may once it had come back", policy: shipper,
			attempts: runs(run(event(history.Killed), event(history.Delivered), dies(Exited), stalled)), want: "inconclusive only-when-stalled live",
		},
		{name: "a kill from outside may be for memory", policy: shipper, attempts: runs(run(event(history.Killed), dies(KilledFromOutside))), want: "inconclusive only-when-killed live"},
		{name: "in two rounds it brings that on itself", policy: shipper, attempts: runs(run(dies(KilledFromOutside))), repeats: [][]*Run{{run(dies(KilledFromOutside))}}, want: "fail live"},
		{name: "a starved run accuses nobody", policy: shipper, attempts: runs(run(lost, invalid(Starved))), want: "inconclusive starved no-loss"},
		{name: "a stretched pause in a record may set off a flush", policy: shipper, attempts: runs(run(mangled, halfWritten)), want: "inconclusive half-written intact"},
		{name: "but it loses nothing", policy: shipper, attempts: runs(run(lost, halfWritten)), want: "fail no-loss"},
		{name: "and is no excuse for a program that died", policy: shipper, attempts: runs(run(mangled, dies(Exited), halfWritten)), want: "fail intact live"},
		{name: "the sink may have missed the fresh record", policy: shipper, attempts: runs(run(hung, complained)), want: "inconclusive sink-complained live"},
		{name: "the sink may have lost what it could not read", policy: shipper, attempts: runs(run(lost, complained)), want: "inconclusive sink-complained no-loss"},
		{name: "but it mangles nothing", policy: shipper, attempts: runs(run(mangled, complained)), want: "fail intact"},
		{name: "and ends no program", policy: shipper, attempts: runs(run(dies(Exited), complained)), want: "fail live"},
		{name: "an invalid repeat is left out", policy: shipper, attempts: runs(run(repeated)), repeats: [][]*Run{{run(lost, invalid(CanaryLost))}}, want: "limit (no-repeat)"},
	},
	"searches": {
		{name: "the worst run decides", attempts: runs(run()), variations: runs(run(added, unclaimedLoss), run(added, lost), run(added)), want: "fail no-loss"},
		{name: "an added crash may cause repeats within the claims", attempts: runs(run()), variations: runs(run(added, repeated)), want: "pass"},
		{name: "an ordered one makes them a limit", policy: shipper, attempts: runs(run()), variations: runs(run(repeated)), want: "limit (no-repeat)"},
		{name: "a loss is worse news than a stall", policy: simulated, attempts: runs(run(hung)), variations: runs(run(added), run(added, lost)), want: "fail no-loss"},
		{name: "which is not sought for ever", policy: simulated, attempts: runs(run(hung)), variations: runs(run(added), run(added), run(added, lost)), want: "fail live"},
		{name: "a limit does not make up for a miss", attempts: runs(run(missed(history.NeverHappened))), variations: runs(run(added, unclaimedLoss)), want: "inconclusive steps-missed (no-loss)"},
		{name: "a fail does", attempts: runs(run(missed(history.NeverHappened))), variations: runs(run(added, lost)), want: "fail no-loss"},
		{name: "one check that timed out keeps it from passing", attempts: runs(run()), variations: runs(run(added, undecided)), want: "inconclusive undecided"},
		{name: "and ends the search, as each would take as long", attempts: runs(run()), variations: runs(run(added, undecided), run(added, lost)), want: "inconclusive undecided"},
		{name: "a variation may owe nothing", attempts: runs(run()), variations: runs(run(added, owedNothing), run(added, owedNothing)), want: "pass"},
		{name: "no run takes the place of a driver's early exit", policy: logDriver, attempts: runs(run()), variations: runs(run(invalid(DriverExited))), want: "inconclusive driver-exited"},
		{name: "or of its kill from outside", policy: logDriver, attempts: runs(run()), variations: runs(run(invalid(DriverKilled))), want: "inconclusive driver-killed"},
		{name: "a calm fail outranks one in a stall", policy: shipper, attempts: runs(run(lost, stalled)), variations: runs(run(lost)), want: "fail no-loss"},
		{name: "a subject that is not repeatable is no pass", attempts: runs(run()), variations: runs(run(added, invalid(NotRepeatable))), want: "inconclusive not-repeatable"},
		{name: "what a driver says past a breach is no finding", policy: logDriver, attempts: runs(run()), variations: runs(run(lost, invalid(ProtocolBroken))), want: "inconclusive protocol-broken"},
		{name: "a fail in another run stands", policy: logDriver, attempts: runs(run(lost)), variations: runs(run(invalid(ProtocolBroken))), want: "fail no-loss"},
		{name: "a fail outranks a worse one that is invalid", policy: shipper, attempts: runs(run()), variations: runs(run(lost, invalid(Starved)), run(hung)), want: "fail live"},
		{
			name: "an invalid fail outranks a limit", policy: shipper, attempts: runs(run(survivesPowerLoss)),
			variations: runs(run(survivesPowerLoss, unclaimedLoss), run(hung, invalid(Starved))), want: "inconclusive starved live",
		},
		{name: "an invalid limit is left out", policy: shipper, attempts: runs(run()), variations: runs(run(unclaimedLoss, invalid(Starved))), want: "pass"},
		{
			name: "unless most runs proved nothing", policy: shipper, attempts: runs(run()),
			variations: runs(run(invalid(Starved)), run(invalid(NotPaused))), want: "inconclusive mostly-inconclusive starved",
		},
		{name: "or the program could not be started", policy: shipper, attempts: runs(run()), variations: runs(run(invalid(CannotRun))), want: "inconclusive variation-failed cannot-run"},
		{name: "clients that never met test nothing", policy: Policy{Racy: true, NeedsOverlap: true}, attempts: runs(run(call(1), event(history.Started), call(2))), want: "inconclusive no-overlap"},
		{name: "nor do clients that took turns", policy: Policy{Racy: true, NeedsOverlap: true}, attempts: runs(run(call(0), event(history.Returned), call(1))), want: "inconclusive no-overlap"},
		{name: "to meet in any run is enough", policy: Policy{Racy: true, NeedsOverlap: true}, attempts: runs(run()), variations: runs(run(call(1), call(2))), want: "pass"},
	},
	"shrinking": {
		{name: "a smaller run must go as wrong", attempts: runs(run(lost, leaked, size(2))), smaller: runs(run(lost, size(1))), want: "fail no-loss releases"},
		{name: "and may go wrong in more ways", attempts: runs(run(lost, size(2))), smaller: runs(run(lost, leaked, size(1))), want: "fail no-loss releases"},
		{name: "a check that times out ends it", attempts: runs(run(lost, size(3))), smaller: runs(run(undecided), run(lost, leaked, size(1))), want: "fail no-loss"},
		{name: "it must be smaller", attempts: runs(run(lost, size(2))), smaller: runs(run(lost, leaked, size(2))), want: "fail no-loss"},
		{name: "a race's lesser violations come and go", policy: shipper, attempts: runs(run(lost, repeated, size(2))), smaller: runs(run(lost, size(1))), want: "fail no-loss"},
		{name: "to lose less may leave no excuse", policy: logDriver, attempts: runs(run(unclaimedLoss)), smaller: runs(run(lost), run(unclaimedLoss)), want: "fail no-loss"},
		{name: "or do more harm", policy: shipper, attempts: runs(run(repeated)), smaller: runs(run(unclaimedLoss)), want: "limit (no-loss)"},
		{name: "a simulated fail is never passed over", attempts: runs(run(unclaimedLoss)), smaller: runs(run(mangled)), want: "fail intact"},
		{name: "a program that cannot start is no limit", policy: shipper, attempts: runs(run(repeated)), smaller: runs(run(invalid(CannotRun))), want: "inconclusive variation-failed cannot-run (no-repeat)"},
		{name: "an invalid run replaces nothing", policy: shipper, attempts: runs(run(repeated)), smaller: runs(run(lost, invalid(Starved))), want: "limit (no-repeat)"},
	},
}

func TestDecide(t *testing.T) {
	for chapter, rules := range rules {
		for _, r := range rules {
			t.Run(chapter+"/"+r.name, func(t *testing.T) { assert.Equal(t, r.want, summary(r.decide())) })
		}
	}
}

// decide offers the runs of each stage for as long as the facts want them.
func (r rule) decide() Result {
	p, f := r.policy, &r.facts
	p.Checker = marked{}
	f.Coverage.Search = cmp.Or(f.Coverage.Search, spec.NoSearch)
	if len(r.attempts) == 0 {
		return Decide(p, f)
	}
	var attempts []*Judged
	for _, run := range r.attempts {
		attempts = append(attempts, Judge(p, run))
	}
	f.Begin(p, attempts...)
	for _, run := range r.variations {
		if f.WantsVariations(p) {
			f.Vary(p, run)
		}
	}
	for _, run := range r.smaller {
		if f.WantsShrinking() {
			f.Shrink(p, run)
		}
	}
	for _, round := range r.repeats {
		if f.WantsRepeats(p) {
			f.Repeat(p, round...)
		}
	}
	return Decide(p, f)
}

func summary(r Result) string {
	words := []string{r.Verdict.String()}
	for reason := r.Reason; reason != nil; reason = reason.Cause {
		words = append(words, string(reason.Code))
	}
	for _, v := range r.Violations {
		if v.Claimed() {
			words = append(words, string(v.Clause))
		} else {
			words = append(words, "("+string(v.Clause)+")")
		}
	}
	return strings.Join(words, " ")
}

func TestARaceIsCountedOverItsRuns(t *testing.T) {
	r := rule{policy: shipper, attempts: runs(run(lost, lost, unclaimedLoss)), repeats: [][]*Run{{run(), run(lost, repeated)}}}.decide()
	assert.Equal(t, []int{3, 2}, []int{r.Runs, r.BrokenRuns})
	assert.Equal(t, []int{2, 2, 1}, []int{r.Violations[0].Runs, r.Violations[1].Runs, r.Violations[2].Runs})
	assert.Equal(t, []spec.Extent{{Clause: spec.NoLoss, Claimed: true, Least: 1, Most: 3}}, r.Extents)

	restarted := run(event(history.Started), event(history.Started))
	assert.True(t, rule{policy: shipper, attempts: runs(run(lost)), repeats: [][]*Run{{restarted}}}.decide().Extents[0].Interrupted)
}

func TestAsWrittenSaysWhetherItTookAnAddedCrash(t *testing.T) {
	for want, first := range map[spec.Verdict]*Run{
		spec.Pass: run(missed(history.NeverHappened)), spec.Limit: run(repeated), spec.Fail: run(lost), spec.Inconclusive: run(owedNothing),
	} {
		swept := rule{facts: Facts{Coverage: Coverage{Search: spec.Sweep}}, attempts: runs(first), variations: runs(run(added, lost))}
		assert.Equal(t, want, swept.decide().AsWritten)
	}
}

func TestAThoroughSearchWidensTheExtentsAndKeepsTheEvidence(t *testing.T) {
	r := rule{policy: Policy{Thorough: true}, attempts: runs(run(lost)), variations: runs(run(added, lost, lost, mangled))}.decide()
	assert.Equal(t, "fail no-loss", summary(r))
	assert.Equal(t, []spec.Extent{{Clause: spec.NoLoss, Claimed: true, Least: 2, Most: 2}, {Clause: spec.Intact, Claimed: true, Least: 1, Most: 1}}, r.Extents)
}

func TestRunsAreAskedForOnlyWhileTheyCouldMatter(t *testing.T) {
	for name, c := range map[string]struct {
		policy              Policy
		first               *Run
		variations, repeats bool
	}{
		"a pass":                            {shipper, run(), true, false},
		"a certain fail":                    {shipper, run(lost), false, true},
		"a fail in a stall":                 {shipper, run(lost, stalled), true, true},
		"damage that a kill may top":        {shipper, run(unclaimedLoss), true, true},
		"the same, if it claims to survive": {shipper, run(survivesPowerLoss, unclaimedLoss), true, true},
		"a shipper's miss":                  {shipper, run(repeated, missed(history.NothingSent)), false, false},
		"a log's miss":                      {logDriver, run(missed(history.TooFewRecords)), true, false},
		"a step that cannot apply":          {logDriver, run(missed(history.NoSuchCall)), false, false},
		"a breach of the protocol":          {logDriver, run(invalid(ProtocolBroken)), false, false},
		"a simulated limit":                 {simulated, run(unclaimedLoss), true, false},
	} {
		var f Facts
		c.policy.Checker = marked{}
		f.Begin(c.policy, Judge(c.policy, c.first))
		assert.Equal(t, []bool{c.variations, c.repeats}, []bool{f.WantsVariations(c.policy), f.WantsRepeats(c.policy)}, name)
	}
}

func TestControls(t *testing.T) {
	withSink := func(r *Run) { r.Process.Sink = "http" }
	ignoredStop := func(r *Run) { r.Process.KilledAfter = time.Second }
	plain, restart := Control{}, Control{Restart: true}
	for name, c := range map[string]struct {
		control Control
		run     *Run
		want    Code
	}{
		"nothing wrong":                        {plain, run(), ""},
		"an exit":                              {restart, run(dies(Exited)), Died},
		"a starved run":                        {restart, run(invalid(Starved)), Starved},
		"wrapped lines":                        {plain, run(withSink, mangled, lost), NotBareLines},
		"silence is never called loss":         {plain, run(lost, event(history.Overdue)), NothingArrived},
		"nor is part of a file":                {plain, run(lost, event(history.Delivered), event(history.Overdue)), SomeArrived},
		"any other broken promise":             {plain, run(leaked), Violated},
		"an unread answer alone":               {plain, run(event(history.AckLost)), ""},
		"repeats that it would always excuse":  {plain, run(event(history.AckLost), repeated), RepeatsUnanswered},
		"no stop":                              {plain, run(ignoredStop), IgnoredStop},
		"no stop before a restart":             {restart, run(ignoredStop), IgnoredStop},
		"nothing owed":                         {plain, run(owedNothing), NothingOwed},
		"a loss at a restart is for scenarios": {restart, run(lost), ""},
		"but it must come back":                {restart, run(event(history.Overdue)), NothingAfterRestart},
	} {
		var got Code
		if failure := c.control.Judge(Policy{Checker: marked{}}, c.run); failure != nil {
			got = failure.Reason.Cause.Code
		}
		assert.Equal(t, c.want, got, name)
	}
}
