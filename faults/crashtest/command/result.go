package command

import (
	"os"
	"time"

	"github.com/shipwreck/shipwreck/faults/crashtest/keep"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// A Test is a program to crash, and the means to judge what it leaves.
type Test struct {
	// Setup and Check are scripts for sh -c, and either may be empty. What the set-up leaves is
	// durable. A check marks a state bad by any exit status but 0.
	Setup, Check string
	// Args are the program and its arguments, which go through no shell. A relative path is looked
	// for in the new directory first, and then in the caller's.
	Args []string
	// Stdin is the program's standard input, and may be nil. Each run of it reads the same bytes.
	Stdin *os.File
	// Options bound the search. Their deadline covers the set-up and the program too, and zero
	// Workers is one for each processor.
	Options search.Options
}

// MaxOutput is how many bytes a program may print in one run.
const MaxOutput = 64 << 20

// A Result is what came of a [Test]. It has either a Stop or a Report.
type Result struct {
	Stop   *Stop
	Report *search.Report
	Words  search.Words
	// Dir is the path at which the programs saw their directory. It is gone.
	Dir string

	// Sensitivity says whether the check could have failed at all.
	Sensitivity Sensitivity
	// OldFiles counts the files with data that the default check guarded, and Replaced those
	// that the program rewrote, moved or turned into others.
	OldFiles, Replaced int
	// Guess is an example of what the default check took for the replacement of a removed file.
	Guess string
	// LeftRunning lists the steps whose processes outlived them, and were ended.
	LeftRunning []Step
	// SyncsUnseen says that this system hides calls of sync and syncfs, so they saved nothing.
	SyncsUnseen bool
	// Workers is how many checks could run at once. NoNamespace is set if that is one only for
	// want of a mount namespace.
	Workers     int
	NoNamespace error
	// FaultsLeftOut says why the faults that were asked for were not tried.
	FaultsLeftOut *Difference

	test     Test
	caller   string
	promises *promises
	// keep is the default check, and nil if the test has its own.
	keep *keep.Check
}

// Inconclusive reports whether the test proves nothing, unless its report has failed.
func (r *Result) Inconclusive() bool {
	return r.Stop != nil || r.Report.Inconclusive() || r.Sensitivity == CannotFail
}

// Promises returns what the program had printed before some crashes. The caller must not change it.
func (r *Result) Promises(crashes []search.Crash) []byte { return r.promises.before(crashes) }

// PrintedNothing reports whether the program's standard output stayed empty.
func (r *Result) PrintedNothing() bool { return len(r.promises.of(search.FirstRun)) == 0 }

// A Step is one of the three things that a test runs.
type Step uint8

// The steps.
const (
	Setup Step = iota + 1
	Program
	Check
)

// A Stop is what kept a test from being searched.
type Stop struct {
	Step   Step
	Reason Reason
	// Status is such as "exit status 3", for a step that [Failed].
	Status string
	// Output is a few lines of the program's standard error, or of all that the set-up printed.
	// It is the user's text, as it came.
	Output string
	// Err is the system's reason for [NotRunnable], and names the limit for [TooLong].
	Err error
}

// A Reason is why a test stopped.
type Reason uint8

// The reasons.
const (
	// Failed ended with a status other than 0, though nothing was wrong with the disk.
	Failed Reason = iota + 1
	// NotFound is in none of the places where a program is looked for.
	NotFound
	// NotRunnable is a file that the system would not run.
	NotRunnable
	// OutOfTime had not ended by the deadline.
	OutOfTime
	// Flooded printed more than [MaxOutput].
	Flooded
	// TooLong passed a limit of the recording.
	TooLong
	// ChangedNothing made no call that changes the simulated disk.
	ChangedNothing
	// NothingToProtect had no check, and no file with data before it ran.
	NothingToProtect
)

// Sensitivity is what a check made of states that are plainly wrong.
type Sensitivity uint8

// The sensitivities.
const (
	// Untried is that of the default check, of a check that fails with no crash, and of one
	// for which the time ran out.
	Untried Sensitivity = iota
	// CanFail refused some state.
	CanFail
	// CannotFail passed every state of the search, and every wrong one that it was shown.
	CannotFail
)

// A Difference is how a second run with no fault differed from the first. The default check
// judges by the first run's files, so it cannot judge such a program's other runs.
type Difference struct {
	// Path is a file that differed, relative to the directory. It is empty if the run has a Stop.
	Path string
	Stop *Stop
}

// A Replayed is what the check of a saved failure says today.
type Replayed struct {
	// Check is the saved script, and empty for the default check.
	Check string
	// Failure is empty if the state passes, and Saved is what the check said at first.
	Failure, Saved string
	// TimedOut says that the check did not end. Timeout is the limit that the test set, or zero.
	TimedOut bool
	Timeout  time.Duration
	// Dir is where the check saw the directory, and SavedDir where it first did.
	Dir, SavedDir string
}
