package search

import (
	"context"
	"time"

	"github.com/shipwreck/shipwreck/faults"
)

// A Subject is the program whose recording is searched. Both functions are called from several
// goroutines at once, each with a [Trial.Worker] of its own. They return only once the
// program's processes and handles are gone, and soon after their context ends. An error means
// that the harness could not run the program, and ends the search.
type Subject struct {
	// Check recovers the trial's disk and judges it by what was promised before each crash.
	// Its answer must rest on nothing else, since equal disks with equal promises are checked once.
	Check func(context.Context, Trial) (Outcome, error)
	// Rerun records the workload again, on a disk that has the set-up and a fault. It is needed
	// only with [Options.Faults]. The workload may fail as it likes: only Check judges.
	Rerun func(context.Context, Trial) (faults.Recording, error)
}

// A RunID names a recorded run of the workload or of a recovery. The subject keeps the
// promises of each, so that a [Crash] can refer to them.
type RunID int

// The run whose recording was given to [Run], and the absence of one.
const (
	NoRun RunID = iota
	FirstRun
)

// A Trial is one start of the program.
type Trial struct {
	// Worker is below [Options.Workers]. No two trials with one number overlap.
	Worker int
	// Disk is the trial's own, and has a real clock.
	Disk *faults.Disk
	// Crashes led to the disk, oldest first. Each but the first fell in the recovery from the
	// one before. The promises that bind the program are those of all of them, in order.
	Crashes []Crash
	// Record asks for a recording under this name, unless it is [NoRun].
	Record RunID
	// Fault is the one on the disk of a rerun, with the call of the first run that it is aimed at.
	Fault *Fault
}

// A Crash is a kill or a power loss. To check what a finished run left is to kill it at its end.
type Crash struct {
	// Run is the run that crashed, and Mark how much it had promised, as in [faults.Point].
	Run  RunID
	Mark int
	// After is the last call that it made, and Next the one that it was about to make.
	// They are zero at its start and at its end.
	After, Next Call
	// State is what a power loss left, and nil for a kill.
	State *faults.State
	// MidCall says that it is a kill all the same, which ended the write After partway and left State.
	MidCall bool
}

// A Call is a mutating call of a recorded run.
type Call struct {
	faults.Call
	// Number counts the disk's calls, as [faults.Loss.Call] does.
	Number int
}

// An Outcome is what a check made of one disk.
type Outcome struct {
	// Failure says what is wrong, and is empty if nothing is. It is only ever shown.
	Failure string
	// Symptom tells kinds of failure apart, such as a refusal to open and a wrong answer. A torn
	// write is a cause of its own for each. It may be zero.
	Symptom int
	// Recording is that of the recovery, if the trial asked for one. A subject whose recovery
	// cannot be crashed leaves it empty. Its marks count what the recovery itself has promised.
	Recording faults.Recording
}

// Options bound a search. The zero value has one worker, and the defaults below.
type Options struct {
	// Profile is the crash model that the user chose, and that the recording was made under. Every
	// state that it allows then counts. With the zero Profile the recording is made under
	// [faults.Ext4], and only what a real ext4 has been seen to do counts: see [RecordingProfile].
	Profile faults.Profile
	// States is how many distinct states to check, and zero is no bound. The few checks that
	// explain a failure come on top.
	States int
	// EachKind goes past States, if that is too few for one point of each kind.
	EachKind bool
	// Familiar, unless it is nil, leaves out the kinds of point that it has met often. If that is all
	// of them, only the controls are checked.
	Familiar *Familiar
	// Deadline ends the search, unless it is zero. Unlike the end of the context, it is no error.
	Deadline time.Time
	// Timeout is how long one check may take, and a longer one is a failure. With zero the limit
	// follows from the time of a check with no crash, and a longer one proves nothing.
	Timeout time.Duration
	// Workers is how many checks may run at once.
	Workers int
	// Depth is the most crashes in a row. One crashes no recovery, and zero means two.
	Depth int
	// KillsOnly leaves out power losses.
	KillsOnly bool
	// Faults are also tried, each in runs of its own.
	Faults []FaultKind
	// Seed picks the samples.
	Seed uint64
	// Progress is called after each state, one call at a time. It may be nil.
	Progress func(Progress)
}

// RecordingProfile is the profile to record under, given the one that the user chose or the zero one.
func RecordingProfile(chosen faults.Profile) faults.Profile {
	if chosen == (faults.Profile{}) {
		return faults.Ext4
	}
	return chosen
}

// Progress is how far a search has got.
type Progress struct {
	States, Causes int
	// Points counts the crash points of the first run, and Reached those with a state checked.
	Points, Reached int
}

// A FaultKind is a way in which a disk fails while the power stays on.
type FaultKind uint8

// The faults. Each is gone by the time of the check.
const (
	// IOError fails one mutating call with EIO. A failed sync drops its pages, as on ext4.
	IOError FaultKind = iota + 1
	// ShortWrite stores half of one write and fails it with ENOSPC. Later writes succeed.
	ShortWrite
	// FullDisk leaves no more space than the run had used partway through one write.
	FullDisk
)
