package reports

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Comparison is how results differ from a baseline.
type Comparison struct {
	baseline *Baseline
	saved    *Saved
	changes  []change
	gaps     []string
	// known are the results that are as the baseline says.
	known []spec.Result
}

type change struct {
	// severity is Fail for a regression, Inconclusive if one may be hidden, and Pass for a remark.
	severity spec.Verdict
	title    string
	name     caseName
	// lines are not yet printable.
	lines []string
}

// Compare holds results to the baseline.
func (b *Baseline) Compare(saved *Saved) *Comparison {
	c := &Comparison{baseline: b, saved: saved}
	_, c.gaps = saved.Verdict()
	races := b.Races(saved.Results.Results)
	for _, r := range saved.Results.Results {
		changes := b.changesOf(r, races)
		if len(changes) == 0 {
			c.known = append(c.known, r)
		} else if last := &changes[len(changes)-1]; r.Replay != "" && r.Verdict != spec.Inconclusive {
			last.lines = append(last.lines, "replay: "+replayCommand(filepath.Join(saved.folders[nameOf(r)], r.Replay)))
		}
		c.changes = append(c.changes, changes...)
	}
	for _, name := range b.names() {
		if _, ran := saved.folders[name]; !ran {
			c.changes = append(c.changes, change{spec.Fail, "vanished", name, nil})
		}
	}
	c.changes = append(c.changes, b.compareConditions(saved)...)
	// No baseline makes an unverified figure known.
	for _, r := range problems(figureResults(saved.Figures), spec.Fail, spec.Inconclusive) {
		c.changes = append(c.changes, change{r.Verdict, "unverified benchmark", nameOf(r), []string{r.Reason}})
	}
	return c
}

func (b *Baseline) changesOf(r spec.Result, races Races) []change {
	changes := compareCase(b.cases[nameOf(r)], r, races)
	if severityOf(changes) == spec.Pass && r.IsConclusive() {
		changes = append(changes, b.compareSizes(r, b.isRanged(r)).changes()...)
	}
	return changes
}

// isRanged holds if both the baseline and a result have sizes over all of the case's runs.
func (b *Baseline) isRanged(r spec.Result) bool {
	return conditions(r.Conditions).isComplete() && conditions(b.conditions.of(nameOf(r))).isComplete()
}

const setUpError = "set-up error"

// isSetUpError tells a case that was never judged from one that was tried and showed nothing.
func isSetUpError(r spec.Result) bool {
	return r.ControlFailed || r.Verdict == spec.Inconclusive && !wasPlayed(r)
}

// expectationsOf gives the lines that would say what a conclusive result shows. If its verdict
// and its violations disagree, the worse counts.
func expectationsOf(r spec.Result) (seen []expectation) {
	if r.Verdict == spec.Unsupported {
		return []expectation{{verdict: spec.Unsupported}}
	}
	anyClaimed := slices.ContainsFunc(r.Breaks, func(v spec.Violation) bool { return v.Claimed && slices.Contains(r.Broken, v.Clause) })
	for _, clause := range spec.Clauses() {
		if !slices.Contains(r.Broken, clause) {
			continue
		}
		e := expectation{verdict: spec.Limit, clause: clause}
		if r.Verdict == spec.Fail && !anyClaimed {
			e.verdict = spec.Fail
		}
		mostRuns := 0
		for _, v := range r.Breaks {
			if v.Clause == clause && v.Claimed {
				e.verdict = spec.Fail
			}
			if v.Clause == clause {
				mostRuns = max(mostRuns, v.Runs)
			}
		}
		e.flaky = mostRuns > 0 && mostRuns < r.Runs
		seen = append(seen, e)
	}
	if len(seen) == 0 {
		return []expectation{{verdict: spec.Pass}}
	}
	return seen
}

// lacksKnownClause holds for a violation that no line of a baseline could name.
func lacksKnownClause(r spec.Result) bool {
	return (r.Verdict == spec.Fail || r.Verdict == spec.Limit) && len(r.Broken) == 0 ||
		slices.ContainsFunc(r.Broken, func(c spec.Clause) bool { return !slices.Contains(spec.Clauses(), c) })
}

func find(lines []expectation, like expectation) (expectation, bool) {
	if i := slices.IndexFunc(lines, like.sameAs); i >= 0 {
		return lines[i], true
	}
	return expectation{}, false
}

func compareCase(known []expectation, r spec.Result, races Races) []change {
	one := func(severity spec.Verdict, title string, lines ...string) []change {
		return []change{{severity, title, nameOf(r), lines}}
	}
	_, allowed := find(known, expectation{verdict: r.Verdict})
	switch isNew := len(known) == 0; {
	case isSetUpError(r) && isNew:
		return one(spec.Inconclusive, setUpError, r.Reason)
	case isSetUpError(r):
		return one(spec.Fail, setUpError, r.Reason)
	case lacksKnownClause(r):
		return one(spec.Fail, "new failure", "it names no clause that this shipwreck knows")
	case r.IsConclusive():
		return compareClauses(known, r, races)
	case allowed:
		return nil
	case r.Verdict == spec.Unsupported && isNew:
		return one(spec.Pass, "new case")
	case r.Verdict == spec.Unsupported:
		return one(spec.Fail, "became unsupported", r.Reason)
	case isNew:
		return one(spec.Inconclusive, "inconclusive", r.Reason, fmt.Sprintf("to allow that, add the line: %s inconclusive flaky", nameOf(r)))
	default:
		return one(spec.Fail, "turned inconclusive", r.Reason)
	}
}

func compareClauses(known []expectation, r spec.Result, races Races) (changes []change) {
	add := func(severity spec.Verdict, title string, lines ...string) {
		changes = append(changes, change{severity, title, nameOf(r), lines})
	}
	seen := expectationsOf(r)
	violatedBefore := slices.ContainsFunc(known, func(e expectation) bool { return e.clause != "" })
	for _, e := range seen {
		switch was, ok := find(known, e); {
		case e.clause == "":
		case !ok && races.like(r, e) != "":
			add(spec.Pass, "rare, and like a known race", append(violationLines(r, e.clause), "the known race is in "+races.like(r, e))...)
		case !ok && violatedBefore:
			add(spec.Fail, "newly violated clause", violationLines(r, e.clause)...)
		case !ok && e.verdict == spec.Fail:
			add(spec.Fail, "new failure", violationLines(r, e.clause)...)
		case !ok:
			add(spec.Fail, "new limit", violationLines(r, e.clause)...)
		case was.verdict == spec.Limit && e.verdict == spec.Fail:
			add(spec.Fail, "limit became a fail", violationLines(r, e.clause)...)
		case was.verdict == spec.Fail && e.verdict == spec.Limit && !was.flaky:
			// Left as a fail, the line would hide its return.
			add(spec.Fail, "fail became a limit", violationLines(r, e.clause)...)
		case was.rare && isCertain(r, e) && tellsRate(r):
			add(spec.Fail, "race became certain", violationLines(r, e.clause)...)
		case was.rare && isCertain(r, e):
			add(spec.Pass, "known as rare, but showed in every run", violationLines(r, e.clause)...)
		}
	}
	for _, was := range known {
		switch _, still := find(seen, was); {
		case still || was.flaky || was.verdict == spec.Pass:
		case was.verdict == spec.Unsupported:
			add(spec.Pass, "now supported")
		case seen[0].verdict == spec.Pass:
			add(spec.Fail, "now passes", fmt.Sprintf("%s is a known %s, and was not violated%s", was.clause, was.verdict, inTries("any", r)))
		default:
			add(spec.Fail, "clause now holds", fmt.Sprintf("%s is a known %s, and was not violated%s", was.clause, was.verdict, inTries("any", r)))
		}
	}
	if len(known) == 0 && len(changes) == 0 {
		add(spec.Pass, "new case")
	}
	return changes
}

func violationLines(r spec.Result, clause spec.Clause) (lines []string) {
	for _, v := range r.Breaks {
		if v.Clause == clause {
			lines = append(lines, fmt.Sprintf("%s%s: %s", v.Clause, inTries(strconv.Itoa(v.Tries), r), v.Detail))
		}
	}
	if len(lines) == 0 {
		return []string{string(clause)}
	}
	return lines
}

func inTries(some string, r spec.Result) string {
	if r.Tries < 2 {
		return ""
	}
	return fmt.Sprintf(" in %s of %d tries", some, r.Tries)
}

// severityOf is that of the worst of the changes.
func severityOf(changes []change) spec.Verdict {
	for _, severity := range []spec.Verdict{spec.Fail, spec.Inconclusive} {
		if slices.ContainsFunc(changes, func(ch change) bool { return ch.severity == severity }) {
			return severity
		}
	}
	return spec.Pass
}

// Verdict is Fail for a regression or a baseline that is out of date, Inconclusive if
// the results cannot show that there is none, and otherwise Pass.
func (c *Comparison) Verdict() spec.Verdict {
	if severity := severityOf(c.changes); severity != spec.Pass || len(c.gaps) == 0 {
		return severity
	}
	return spec.Inconclusive
}
