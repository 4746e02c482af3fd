package verdict

import (
	"cmp"
	"crypto/sha256"
	"hash"
	"slices"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Facts are what is known of a case. Of its runs they keep the few that can decide it, and
// count the rest, so that a long search holds on to few histories.
type Facts struct {
	// Unsupported is what the case needs and cannot have.
	Unsupported *Reason
	// Control is a control run that failed.
	Control *ControlFailure
	// Coverage is the backend's account of its search.
	Coverage Coverage

	// first plays the scenario as it is written. final is a run that ends the search, and
	// undecided and unplayable are the first of their kinds.
	first, worst, final   *Judged
	undecided, unplayable *Reason
	repeats               []*Judged
	rounds                int

	counts RunCounts
	// inconclusive is the reason of the first run that proved nothing.
	inconclusive *Reason
	extents      []spec.Extent
	// states are those that power losses left in a racy subject's runs.
	states map[uint64]bool
	// histories digests every history, and clean has the counts of those with no violation.
	// Many crash states are recovered alike, and need only one check.
	histories hash.Hash
	clean     map[[sha256.Size]byte]spec.Counts

	sinceStall              int
	settled, shrinkTimedOut bool
}

// Coverage is how a backend searched.
type Coverage struct {
	Search spec.Search
	// Points counts the crash points of a sweep, and Exhausted those at which every legal
	// state was tried. Cut says that it was ended early.
	Points, Exhausted int
	Cut               bool
	// First counts the distinct states of one crash that were checked, and Second those of a
	// crash that followed another. The latter are always a sample.
	First, Second int
	// Recorded is set if a recording was searched, and Causes are what that found, the most real first.
	Recorded *search.Coverage
	Causes   []*Cause
	// OtherStates counts a shipper's further runs with other states of the scenario's own power losses.
	OtherStates int
	// Unresumable says that some of a shipper's run had no crash points, since the workload could
	// not have gone on from there.
	Unresumable bool
	// Unswept is set if a shipper's run could not be recorded.
	Unswept *Unswept
	// LongerBacklog says that the scenario was given more lines, so that a step could land
	// among them.
	LongerBacklog bool
	// ReleasesUnchecked says that the program's descriptors could show nothing.
	ReleasesUnchecked bool
	// ScanMeasured says that the scan interval is from the control run, and not a claim.
	ScanMeasured bool
	// Keeps says for each input of a pipeline how much of a record had to arrive.
	Keeps []string
}

// Unswept says why no crash could be added to a program's run.
type Unswept struct {
	Why Obstacle
	// Text is the system's error for NoMount, and the file for KeepsFilesOutside.
	Text string
	// Reason is that of a RecordedRunInvalid.
	Reason *Reason
}

// Lasts reports whether there is an obstacle, and one that every run of the case would meet.
func (u *Unswept) Lasts() bool { return u != nil && u.Why != RecordedRunInvalid }

// An Obstacle is a kind of [Unswept].
type Obstacle uint8

// The obstacles.
const (
	NoMount Obstacle = iota + 1
	FailsOnTheMount
	// KeepsFilesOutside has a file that no image of the disk would hold.
	KeepsFilesOutside
	TooLongToRecord
	// BreaksOnlyOnTheMount has the clause that the recorded run violated, as its Text.
	BreaksOnlyOnTheMount
	RecordedRunInvalid
)

// RunCounts are of the first run and its variations.
type RunCounts struct {
	// Counted are those that proved something, and Added those of them with an added crash.
	Counted, Added, Inconclusive int
	// MostRepeats is the most that an added crash caused within the subject's claims.
	MostRepeats int
	// Unpromised counts the added crashes after which a shipper lacked only what it does not promise.
	Unpromised int
	// Overlap is the most calls that were open at once.
	Overlap int
}

// Worst is the run that would decide the case so far.
func (f *Facts) Worst() *Judged { return f.worst }

// Begin takes the attempts at the scenario as it is written, of which all but the last were
// tried again. If it cannot apply, the attempt that violated most is the one to tell.
func (f *Facts) Begin(p Policy, attempts ...*Judged) {
	f.first = attempts[len(attempts)-1]
	for _, j := range attempts {
		if f.first.notApplicable != nil && j.notApplicable != nil && j.severity() > f.first.severity() {
			f.first = j
		}
	}
	f.worst, f.histories, f.clean, f.states = f.first, sha256.New(), map[[sha256.Size]byte]spec.Counts{}, map[uint64]bool{}
	f.count(p, f.first, f.first.Run.History.SHA256())
	f.extents = widen(f.extents, f.first)
	f.settle(p, 1)
}

// Vary takes runs with other crashes that were played side by side. While it wants
// more of them, it holds on to none but the worst.
func (f *Facts) Vary(p Policy, runs ...*Run) {
	for _, run := range runs {
		sum := run.History.SHA256()
		var j *Judged
		if counts, known := f.clean[sum]; known && run.Invalid == nil {
			j = p.judge(run, check.Result{Counts: counts})
		} else {
			j = Judge(p, run)
		}
		f.vary(p, j, sum)
	}
	f.settle(p, len(runs))
}

// VaryJudged is [Facts.Vary] for a search that has to judge each run to choose the next.
func (f *Facts) VaryJudged(p Policy, j *Judged) {
	f.vary(p, j, j.Run.History.SHA256())
	f.settle(p, 1)
}

func (f *Facts) vary(p Policy, j *Judged, sum [sha256.Size]byte) {
	if f.count(p, j, sum); j.severity() > repeats {
		f.extents = widen(f.extents, j)
	}
	switch {
	case f.settled || j.severity() < stalls && !j.counts():
	case p.Timed && j.Run.Recovery != nil && j.Invalid != nil:
		if j.Suspects() {
			f.LeaveUnconfirmed(j.Invalid)
		}
	case j.Run.AddedCrash && j.severity() == repeats:
		// Some crash makes any subject without keys repeat itself, in every scenario.
		// Those repeats are held to the claimed bound, and no more.
		f.counts.MostRepeats = max(f.counts.MostRepeats, j.Checked.Repeated)
	case p.Timed && j.Run.Recovery != nil && !j.Accuses():
		// Which few states are tried varies from run to run, and so would a limit that rested on them.
		f.counts.Unpromised += oneIf(j.damages())
	case j.Outranks(f.worst):
		f.worst = j
	}
}

// LeaveUnconfirmed notes that a promise seemed to be broken, and why no run could show whether it
// was. The case then cannot pass.
func (f *Facts) LeaveUnconfirmed(why *Reason) { f.unplayable = cmp.Or(f.unplayable, why) }

func (f *Facts) count(p Policy, j *Judged, sum [sha256.Size]byte) {
	f.histories.Write(sum[:])
	if j.Invalid == nil && len(j.Checked.Violations) == 0 && j.Checked.Undecided == nil {
		f.clean[sum] = j.Checked.Counts
	}
	if f.note(j); j.Invalid.is(CannotRun) {
		return
	}
	if !j.counts() {
		f.counts.Inconclusive++
		f.inconclusive = cmp.Or(f.inconclusive, j.Inconclusive)
		return
	}
	f.counts.Counted++
	f.counts.Added += oneIf(j.Run.AddedCrash)
	if !p.Racy {
		return
	}
	f.counts.Overlap = max(f.counts.Overlap, overlap(j.Run.History))
	for _, crash := range j.Run.Crashes {
		if crash.lostPower() && j.Run.Recovery == nil {
			f.states[crash.State.Digest()] = true
		}
	}
}

// note keeps what stands in the way of a pass, whichever run it is in.
func (f *Facts) note(j *Judged) {
	switch {
	case j.Invalid.isFinal():
		f.final = cmp.Or(f.final, j)
	case j.Invalid.is(CannotRun):
		f.unplayable = cmp.Or(f.unplayable, j.Invalid)
	case j.Inconclusive.is(Undecided):
		f.undecided = cmp.Or(f.undecided, j.Inconclusive)
	}
}

// settle finds out whether a further run could change the verdict, or tell much more.
func (f *Facts) settle(p Policy, runs int) {
	switch j := f.worst; {
	case f.settled || !j.counts() || !j.certain():
	case j.severity() == stalls:
		f.sinceStall += runs
		f.settled = f.sinceStall > p.RunsAfterStall
	default:
		f.settled = j.severity() == loses
	}
}

// WantsVariations reports whether runs with other crashes are worth playing.
func (f *Facts) WantsVariations(p Policy) bool {
	switch {
	case f.final != nil || f.undecided != nil || f.first.Invalid.is(CannotRun):
		return false
	case p.Racy && f.first.notApplicable != nil || p.Timed && !f.first.counts():
		// These runs are dear, and could only turn one kind of no verdict into another.
		return false
	default:
		return !f.settled || p.Thorough
	}
}

// WantsShrinking reports whether the worst run has something to show in a smaller form.
// That ends at a check that times out, since hundreds more might take as long.
func (f *Facts) WantsShrinking() bool {
	return f.worst.counts() && len(f.worst.Violations) > 0 && f.worst.Checked.Undecided == nil && !f.shrinkTimedOut
}

// Shrink takes a run with less in it than the worst, and keeps it if it went as wrong, so
// that what a report lists is what did the harm. To lose less may also do more harm, or
// leave a state that is no excuse.
func (f *Facts) Shrink(p Policy, run *Run) {
	j, worst := Judge(p, run), f.worst
	if j.Invalid.is(CannotRun) {
		f.note(j)
	}
	f.shrinkTimedOut = f.shrinkTimedOut || j.Checked.Undecided != nil
	asWrong := !worst.Outranks(j) && !slices.ContainsFunc(worst.Violations, func(v Violation) bool {
		// The lesser violations of a racy subject come and go.
		return !j.Has(v) && (!p.Racy || v.severity() == worst.severity())
	})
	worse := j.Outranks(worst) && (p.Racy || j.Accuses() && !worst.Accuses())
	if j.counts() && (worse || asWrong && run.Size < worst.Run.Size) {
		f.worst = j
	}
}

// WantsRepeats asks for one round after any violation of a racy subject, and for a second
// while a fail lacks proof.
func (f *Facts) WantsRepeats(p Policy) bool {
	switch {
	case !p.Racy || !f.worst.counts() || f.final != nil && !f.worst.Accuses():
		return false
	case f.rounds == 0:
		return len(f.worst.Violations) > 0
	default:
		runs := f.deciding()
		return f.rounds == 1 && proof(runs) == nil && slices.ContainsFunc(runs, (*Judged).Accuses)
	}
}

// Repeat takes one round of runs with the worst one's plan, and keeps those that count.
func (f *Facts) Repeat(p Policy, runs ...*Run) {
	f.rounds++
	for _, run := range runs {
		if j := Judge(p, run); j.counts() {
			j.round, f.repeats = f.rounds, append(f.repeats, j)
		}
	}
}

// deciding are the worst run and its repeats.
func (f *Facts) deciding() []*Judged { return append([]*Judged{f.worst}, f.repeats...) }

// overlap counts the calls that were open together, at the most.
func overlap(events history.History) (most int) {
	open := map[int]bool{}
	for i := range events {
		switch e := &events[i]; {
		case e.Kind.IsCall():
			open[e.Client] = true
		case e.Kind == history.Returned || e.Kind == history.Failed:
			delete(open, e.Client)
		case e.Kind == history.Started:
			clear(open)
		}
		most = max(most, len(open))
	}
	return most
}
