package verdict

import (
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Violation is a checker's, with whatever keeps it from counting against the subject.
type Violation struct {
	check.Violation
	// Disclaimed is the part of the subject's documentation that admits it. Hazard is set in
	// its place if the scenario is one that no such admission excuses.
	Disclaimed *spec.Citation
	Hazard     spec.Hazard
	// Excuse is a state of the disk that the subject cannot be blamed for.
	Excuse *Excuse
	// BeforePowerLoss says that it was certain before the first power loss.
	BeforePowerLoss bool
	// Runs is in how many of a racy subject's runs it came about.
	Runs int
}

// Claimed reports whether it breaks a promise, and so tells a fail from a limit.
func (v Violation) Claimed() bool { return len(v.Needs) == 0 && v.Disclaimed == nil && v.Excuse == nil }

// An Excuse is the first state of a run's disk that is not held against the subject. With
// neither field, that is a power loss which may have destroyed synced data.
type Excuse struct {
	// Unobserved are kinds of loss that only the model allows.
	Unobserved []faults.Kind
	// StagedBy is a step that made a state which only the model allows.
	StagedBy string
	// At is its place in the history, or the start if that is not known.
	At int
}

// weigh decides which violations count. Nothing excuses one that was certain before the
// excuse came about, so the start of the history is checked again by itself.
func (p Policy) weigh(run *Run, whole []check.Violation) []Violation {
	// A record that was given up on may be lost by a later power loss, and leave no violation.
	if len(whole) == 0 && run.History.Index(history.Overdue) < 0 {
		return nil
	}
	cuts := run.History.Indexes(history.PowerLost)
	excuses := p.Excuses(run)
	var ends []int
	if len(cuts) > 0 {
		ends = cuts[:1:1]
	}
	for _, excuse := range excuses {
		ends = append(ends, excuse.At)
	}
	slices.Sort(ends)
	weighUntil := func(end int, found check.Violation) Violation {
		if len(cuts) > 0 && cuts[0] < end && !run.Claims.PowerLoss {
			found.Needs = append(slices.Clip(found.Needs), spec.ClaimPowerLoss)
		}
		v := p.disclaim(Violation{Violation: found})
		if p.Timed && run.Recovery != nil && run.Recovery.Began <= end {
			v = p.afterAddedCrash(run, v)
		}
		for _, excuse := range excuses {
			if v.Claimed() && excuse.At < end && excuse.covers(v.Clause) {
				v.Excuse = excuse
			}
		}
		return v
	}
	var weighed []Violation
	for _, found := range whole {
		weighed = append(weighed, weighUntil(len(run.History)+1, found))
	}
	for _, end := range slices.Compact(ends) {
		if slices.ContainsFunc(weighed, Violation.Claimed) {
			break
		}
		for _, found := range p.Checker.Certain(run.History[:end], run.Claims, whole) {
			if v := weighUntil(end, found); v.Claimed() {
				v.BeforePowerLoss = len(cuts) > 0 && end <= cuts[0]
				weighed = append(slices.DeleteFunc(weighed, func(later Violation) bool {
					return !later.Claimed() && later.Clause == v.Clause && later.Count == v.Count
				}), v)
			}
		}
	}
	slices.SortStableFunc(weighed, func(a, b Violation) int { return check.CompareClauses(a.Clause, b.Clause) })
	return weighed
}

// disclaim applies the subject's declared limits.
func (p Policy) disclaim(v Violation) Violation {
	at := slices.IndexFunc(p.Limits, func(d spec.Disclaimer) bool { return slices.Contains(d.Clauses, v.Clause) })
	// A hazard puts records to the test. The other clauses may be violated in any scenario alike.
	concernsRecords := v.Clause != spec.Releases && v.Clause != spec.Retires && v.Clause != spec.Linearizable
	switch {
	case at < 0 || !v.Claimed():
	case p.Hazard != "" && concernsRecords:
		v.Hazard = p.Hazard
	default:
		v.Disclaimed = &p.Limits[at].Citation
	}
	return v
}

// afterAddedCrash asks of a program only what it promises across a crash. A claim such as to
// find rotated files does not say that it keeps what it has read.
func (p Policy) afterAddedCrash(run *Run, v Violation) Violation {
	if v.Clause == spec.NoLoss && !run.Claims.Delivery.KeepsRecords() && !slices.Contains(v.Needs, spec.ClaimDelivery) {
		v.Needs = append(slices.Clip(v.Needs), spec.ClaimDelivery)
	}
	limits := p.KillLimits
	if run.Recovery.PowerLoss {
		limits = slices.Concat(limits, p.PowerLossLimits)
	}
	return Policy{Limits: limits}.disclaim(v)
}

// covers leaves a disk that destroys synced data one promise that can be kept.
func (e *Excuse) covers(clause spec.Clause) bool {
	return len(e.Unobserved) > 0 || e.StagedBy != "" || clause != spec.Intact
}

// Excuses lists the states of a run's disk that are not held against the subject.
func (p Policy) Excuses(run *Run) (excuses []*Excuse) {
	if run.Recovery != nil && run.Recovery.Loaded {
		return run.Recovery.Excuses
	}
	cuts := run.History.Indexes(history.PowerLost)
	if p.UnsafeSectors && len(cuts) > 0 {
		excuses = append(excuses, &Excuse{At: cuts[0]})
	}
	switch {
	case !p.ThirdParty:
	case p.ChosenProfile:
		// What a power loss leaves is the profile's doing, and what a step stages by itself is not.
		excuses = append(excuses, stagedState(run, nil))
	default:
		excuses = append(excuses, unobservedState(run, cuts), stagedState(run, cuts))
	}
	return slices.DeleteFunc(excuses, func(e *Excuse) bool { return e == nil })
}

func unobservedState(run *Run, cuts []int) *Excuse {
	losses := slices.DeleteFunc(slices.Clone(run.Crashes), func(c Crash) bool { return !c.lostPower() })
	nth := slices.IndexFunc(losses, func(c Crash) bool { return len(c.Unobserved) > 0 })
	if nth < 0 {
		return nil
	}
	excuse := &Excuse{Unobserved: losses[nth].Unobserved}
	if len(cuts) == len(losses) {
		excuse.At = cuts[nth]
	} else if len(cuts) > 0 {
		// Two in a row are one event, so any of them may be the one.
		excuse.At = cuts[0]
	}
	return excuse
}

func stagedState(run *Run, cuts []int) (first *Excuse) {
	lostData := slices.ContainsFunc(run.Crashes, func(c Crash) bool { return c.lostPower() && len(c.State.Lost()) > 0 })
	for _, step := range run.Steps {
		at := step.Began
		if next, _ := slices.BinarySearch(cuts, at); step.Stages == history.StagesAtPowerLoss && lostData && next < len(cuts) {
			at = cuts[next]
		} else if step.Stages != history.StagesAtOnce {
			continue
		}
		missed := slices.ContainsFunc(run.Missed, func(m history.Miss) bool { return m.Line == step.Line })
		if !missed && (first == nil || at < first.At) {
			first = &Excuse{StagedBy: step.Source, At: at}
		}
	}
	return first
}
