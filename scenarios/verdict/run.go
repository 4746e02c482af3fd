package verdict

import (
	"time"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Run is all that a backend knows of one playing of a scenario.
type Run struct {
	history.Run
	// Claims are the subject's, as it was set up for this run.
	Claims spec.Claims
	// Choices play it again.
	Choices []faults.Choice
	// Crashes are those of a simulated disk, in order.
	Crashes []Crash
	// AddedCrash says that a search, and not the scenario, decided on a crash.
	AddedCrash bool
	// MissedSavedCrash says that it was to replay a crash, and ended before that point.
	MissedSavedCrash bool
	// Size is what shrinking makes smaller.
	Size int
	// Invalid is set by a backend that knows that the run proves nothing.
	Invalid *Reason
	// Process is zero for a Go subject.
	Process Process
	// Recovery is set for a run that was put together: the start of a recorded one, a crash, and
	// what the subject did with the disk that the crash left.
	Recovery *Recovery
}

// A Recovery is all that it takes, besides the history up to it, to play the end of a run again.
type Recovery struct {
	// Disk is as the subject found it.
	Disk *faults.Crash
	// Began is the length of the history, the crash included, as it began.
	Began int
	// Dir is the directory that held the mount.
	Dir string
	// PowerLoss tells the crash of a shipper from a kill.
	PowerLoss bool
	// Account is what a shipper's workload knew of its files. Port is that of its sink and Device
	// that of its mount, either of which it may have stored.
	Account []byte
	Port    int
	Device  uint64
	// OtherDevice says that this number could not be had again.
	OtherDevice bool
	// Cause is set if the run is the example of one.
	Cause *Cause
	// Loaded says that it comes from a saved failure. Its Excuses then stand for its crashes.
	Loaded  bool
	Excuses []*Excuse
}

// A Cause is one that the search of a recording has found, with the words for its calls.
type Cause struct {
	*search.Cause
	Words search.Words
}

// A Crash is a kill or a power loss.
type Crash struct {
	When Moment
	// Calls counts the calls to the disk before it, and Next is the one that it came before.
	Calls int
	Next  faults.Call
	// State is what a power loss left, and nil for a kill.
	State *faults.State
	// Unobserved are the kinds of loss in State that a real ext4 has not been seen to cause.
	Unobserved []faults.Kind
	// Smaller are the backend's numbers for the states that lose only part of what this one did.
	Smaller []int
}

// A Moment is where in a run a crash fell.
type Moment uint8

// The moments.
const (
	// AtStep is at once, as a step of the scenario ordered.
	AtStep Moment = iota
	BetweenSteps
	BeforeCall
	BeforeDelivery
	BeforeAck
	AfterAck
)

// A Process is what a run showed of a program besides its history. No secret is in it.
type Process struct {
	// Args, Env and Config are those of its last start.
	Args, Env []string
	Config    string
	// Sink names its sink, and Complaints are what that could not understand.
	Sink       string
	Complaints []string
	// Malformed says that each of them is of a message that breaks the sink's protocol.
	Malformed bool
	// Joined says that a pipeline delivered several records as one, and FitterSink names the sink for
	// the service that it addressed, if its own is for none.
	Joined     bool
	FitterSink string
	// Stderr is both ends of what it wrote there, and to standard output unless that is the sink.
	Stderr string
	// Script is a shell script that does the same to the files.
	Script []byte

	// Death is the first time that it went down by itself, or nil.
	Death *Death
	// DiskErrorExit is the status with which it last exited after an error of the disk, if it did.
	DiskErrorExit string
	// KilledAfter is how long it had ignored SIGTERM when it was killed, if it did.
	KilledAfter time.Duration
	// PeakMemory is the most bytes that it had resident in any of its lives, or zero if that is not known.
	PeakMemory int64
	// UnreadAnswer says that it closed a connection with an answer unread, with no crash or
	// sink fault to make it.
	UnreadAnswer bool

	// Mounted says that its logs and state were on a simulated disk, and StoredNothing that
	// it never tried to store anything there.
	Mounted, StoredNothing bool
	// OutsideMount names files that it left where no crash or fault reaches.
	OutsideMount []string
	// SyncsUnseen says that this system hid its calls of sync and syncfs from the disk.
	SyncsUnseen bool

	// Starved is the time that counted towards no wait, and LongestStall its longest stretch.
	Starved, LongestStall time.Duration
	// HalfWrittenFor is how much longer than was meant a busy machine left a record half
	// written, if that could set off a flush timer.
	HalfWrittenFor time.Duration
}

// A Death is a program's ending by itself, or being ended for flooding.
type Death struct {
	Cause DeathCause
	// Status is that of its first process, if that exited.
	Status string
}

// A DeathCause is a kind of [Death].
type DeathCause uint8

// The causes.
const (
	Exited DeathCause = iota
	// KilledFromOutside is what a machine that is short of memory does.
	KilledFromOutside
	// Daemonised is to exit with success and leave processes running.
	Daemonised
	FloodedSink
	FloodedStderr
	// TookTooMuchMemory has the ceiling for its Status.
	TookTooMuchMemory
)

func (p *Process) diedOf(cause DeathCause) bool { return p.Death != nil && p.Death.Cause == cause }

// Calm reports whether the machine never stalled for long enough to cost a scan.
func (r *Run) Calm() bool {
	return r.Process.LongestStall < min(r.Claims.Scan()/2, 500*time.Millisecond)
}

// failsToRestart reports whether the program exited at a start that followed a crash,
// before it had delivered anything. It is what the crash left behind that does that,
// and no stall.
func (r *Run) failsToRestart() bool {
	if !r.Process.diedOf(Exited) {
		return false
	}
	afterCrash := false
	for i := range r.History {
		switch r.History[i].Kind {
		case history.Killed, history.PowerLost:
			afterCrash = true
		case history.Delivered:
			afterCrash = false
		case history.Died:
			return afterCrash
		default:
		}
	}
	return false
}
