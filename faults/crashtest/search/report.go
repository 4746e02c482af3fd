package search

import (
	"slices"

	"github.com/shipwreck/shipwreck/faults"
)

// A Report is what a search found.
type Report struct {
	// Control is set if the check fails with no crash. Nothing is searched then.
	Control *Control
	// Causes are in order, those that are most real first.
	Causes   []*Cause
	Coverage Coverage
}

// Failed reports whether any cause counts against the program.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Causes, func(c *Cause) bool { return c.Standing == Counts })
}

// Inconclusive reports whether the search proves nothing, unless it has [Report.Failed].
func (r *Report) Inconclusive() bool {
	return r.Control != nil || r.Coverage.Points <= 1 || r.Coverage.TooSmall ||
		slices.ContainsFunc(r.Causes, func(c *Cause) bool { return c.Standing == Unproved })
}

// A Control is a check that failed though nothing had crashed.
type Control struct {
	// BeforeStart says that it passes what the finished run left, and fails the untouched set-up.
	// No program could pass such a check, since it can crash before its first call.
	BeforeStart bool
	// TimedOut says that it did not end.
	TimedOut bool
	Failure  string
}

// A Cause is one mistake of the program, which may spoil many states.
type Cause struct {
	Kind     Kind
	Where    Where
	Standing Standing

	// Crashes are the smallest example, and Failure and Symptom are what the check said of it.
	Crashes []Crash
	Failure string
	Symptom int
	// Fault is the one that the example's run met, if any.
	Fault *Fault

	// Lost is the change that a [MissingSync] would have saved, or the [TornWrite].
	Lost faults.Loss
	// Tears are the ways in which a [TornWrite] was seen to do harm.
	Tears Tears
	// InsideBlock says that the example tears a write inside a 4 KiB block, and that no bad state
	// was found that does without.
	InsideBlock bool
	// Replaces says that Opens renames the unsynced file over another.
	Replaces bool
	// Mapped says that the program made that change by storing to a shared mapping.
	Mapped bool
	// Opens is the event after which a crash does harm. A [MissingSync] belongs before it.
	Opens Event
	// SyncAfter numbers the last lost change before it that the same sync would have saved.
	SyncAfter int
	// Closes is the call that makes a [NotAtomic] update good again.
	Closes Call

	// Paths are the files in which the mistake showed, up to a hundred.
	Paths []string
	// States counts the bad states that it explains. Of a [MissingSync], Cured counts those that
	// passed once the sync had been put into the recording, and Jointly those of them that were given
	// the syncs of other causes too.
	States, Cured, Jointly int
	// Mended says that the example passed with this sync alone.
	Mended bool

	// Disk holds the example as its check found it. Boot it with [faults.Crash.AfterKill].
	Disk *faults.Crash
}

// Confirmed reports whether the sync of a [MissingSync] cured its example once it was put into the recording.
func (c *Cause) Confirmed() bool { return c.Mended }

// A Kind is a kind of mistake.
type Kind uint8

// The kinds of mistake.
const (
	// MissingSync relies on a change that is not yet durable.
	MissingSync Kind = iota + 1
	// TornWrite cannot recover from a write that was under way. No sync could prevent that.
	TornWrite
	// NotAtomic passes through a bad state between two calls.
	NotAtomic
	// MishandledFault leaves a bad state after an error of the disk.
	MishandledFault
	// Hang is a check that did not end.
	Hang
	// Unexplained is a bad state for which the search found no reason in its time.
	Unexplained
)

// Where says what it takes for a cause to do harm. Each takes more than the one before.
type Where uint8

// What a cause takes.
const (
	// NoCrash takes only the fault.
	NoCrash Where = iota + 1
	// AfterKill is real on every filesystem.
	AfterKill
	// OnExt4 takes a power loss that leaves a kind of state that a real ext4 has been seen to leave.
	OnExt4
	// AllowedOnExt4 takes a state that ext4 does not rule out, but that its journal nearly always prevents.
	AllowedOnExt4
	// NotOnExt4 takes a state that only the chosen profile allows.
	NotOnExt4
)

// Standing is what a cause means for the verdict.
type Standing uint8

// The standings.
const (
	// Counts fails the program.
	Counts Standing = iota + 1
	// Excused is real only on a disk that the user has not asked to be judged by.
	Excused
	// Unproved may be the check's doing: the state passed when it was checked again, or the
	// check ran out of a time that the user had not set.
	Unproved
)

// An Event is a call, or a promise that was made after that call.
type Event struct {
	Call Call
	// Promise says that the marks of Run went from From to To.
	Promise  bool
	Run      RunID
	From, To int
}

// A Fault is an error that the disk gave in one run.
type Fault struct {
	Kind FaultKind
	// At is the first call that it failed.
	At Call
}

// Coverage says what was searched, and so what was left out.
type Coverage struct {
	// FirstCall is the number of the workload's first call.
	FirstCall int
	// Profile names the crash model of the recording.
	Profile string
	// Points counts the crash points of the first run. Reached counts those with a state checked,
	// and Exhausted those with every legal state checked.
	Points, Reached, Exhausted int
	// BadAfterKill counts the others at which a kill is bad, so that a power loss could show no more.
	BadAfterKill int
	// Kinds counts the groups of like points, and KindsReached those with a point reached.
	Kinds, KindsReached int
	// States counts the distinct states checked, and Bad those that failed.
	States, Bad int
	// Of the States, Kills followed a kill, InRecovery a crash of a recovery, and AfterFault a fault.
	Kills, InRecovery, AfterFault int
	// FaultRuns counts the runs in which a fault fired, of FaultsPlanned.
	FaultRuns, FaultsPlanned int
	// Unrepeatable counts the recoveries that were not crashed, because the check fails on what it
	// leaves itself.
	Unrepeatable int
	// PromisedAtEnd is the last mark, if every promise came after the last call, as when output is buffered.
	PromisedAtEnd int
	// KillsOnly says that no power loss was tried.
	KillsOnly bool
	// TooSmall says that the search cannot vouch for the program: it checked nothing but the two
	// states that take no crash, ran out of time before one point of each kind, or met checks that hang.
	TooSmall bool
	// Ended is why the search stopped.
	Ended Ending
}

// An Ending is why a search stopped.
type Ending uint8

// The endings.
const (
	// Finished had nothing left that it would try.
	Finished Ending = iota
	OutOfStates
	OutOfTime
	// ChecksHang met checks that did not end.
	ChecksHang
	// Interrupted was ended by its context, or by an error.
	Interrupted
)
