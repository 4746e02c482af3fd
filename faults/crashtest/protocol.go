package crashtest

import (
	"time"

	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// The test process and its helper take turns, in gob. The test process sends a command. The
// helper sends any number of calls, each of which gets an answer, and then one that is callDone.

const helperName = "shipwreck-crashtest"

// The descriptors that the helper inherits.
const (
	commandsFD = 3 + iota
	callsFD
	marksFD
)

type verb uint8

const (
	// mountDisk mounts on Path if it can make that directory, and otherwise on a new one.
	mountDisk verb = iota + 1
	// searchStates records the workload and searches the recording.
	searchStates
	// saveDisk writes the kept disk of number Disk to Path.
	saveDisk
	// loadDisk serves the disk that is saved at Path.
	loadDisk
)

type command struct {
	Verb verb
	Path string
	Disk int

	Budget budget
	// Forget drops the disks of earlier searches.
	Forget bool
}

// A budget is [Options] with their defaults filled in.
type budget struct {
	Options
	// EachKind goes past States until one point of each kind has been tried.
	EachKind bool
	// Fuzzing leaves out the kinds that earlier inputs have had often.
	Fuzzing bool
	// Latest ends the search even if its Duration has not passed, unless it is zero.
	Latest time.Time
}

type callKind uint8

const (
	callDone callKind = iota + 1
	callSetup
	callWorkload
	callCheck
	// callPromise asks for the acks of Run between From and To, in words.
	callPromise
)

type call struct {
	Kind callKind
	// Run is the name under which the function is recorded, and Serial tells its marks
	// from those of every other call.
	Run    search.RunID
	Serial uint32
	// Promised binds a check.
	Promised []promised
	From, To int

	// The rest belongs to callDone.
	Err string
	// Unavailable says that Err is the reason why FUSE cannot be used.
	Unavailable bool
	MountPoint  string
	// Result is in JSON, which unlike gob passes over the disks of a cause.
	Result []byte
}

// promised stands for the first Count acks of a run.
type promised struct {
	Run   search.RunID
	Count int
}

func promisedBefore(crashes []search.Crash) (all []promised) {
	for _, crash := range crashes {
		all = append(all, promised{crash.Run, crash.Mark})
	}
	return all
}

// An answer says how a function of the test ended.
type answer struct {
	Ending ending
	// Text is the error, the stack of a panic or a hang, or the words that were asked for.
	Text string
	// Symptom is that of a ready model's error, and otherwise zero.
	Symptom int
}

type ending uint8

const (
	passed ending = iota
	returnedError
	panicked
	// exited is runtime.Goexit, as by t.Fatal.
	exited
	// failedTest returned no error, but called t.Error or the like.
	failedTest
	hung
)
