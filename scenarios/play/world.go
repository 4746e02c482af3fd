package script

import (
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A World is where a scenario is acted out: the files, the subject and its sink.
// The interpreter records what it does; a world records only what the subject
// does.
type World interface {
	// Files is the workload's view of the disk. It changes with a power loss.
	Files() Files
	// Logs is the absolute path of the log directory, which exists.
	Logs() string
	Pace() Pace

	// Start runs the subject. An error is the harness's, never the subject's.
	Start(spec.Setup) error
	Stop()
	// Finish is the last Stop, into which no crash is swept.
	Finish()
	Kill()
	Pause(paused bool)
	// Advance lets the subject run and time pass. It returns early at a crash.
	Advance(Span) error
	// Crash reports, once, how the subject went down without being stopped.
	Crash() Crash
	// Held lists the deleted files that the subject has open.
	Held() []string

	// SinkDown makes the sink refuse, or accept again. It and the next three are
	// called only in a world that has SinkFaults.
	SinkDown(down bool)
	// SinkStall makes the sink leave deliveries unanswered, or go on again.
	SinkStall(stalled bool)
	// LoseAck makes the sink take the next delivery and answer with an error, and
	// returns a function that tells whether it has.
	LoseAck() (happened func() bool)
	// DropDelivery is like LoseAck, but the sink does not take the delivery.
	DropDelivery() (happened func() bool)
}

// A Realtime is a world whose subject runs by itself. Whatever a step means to do
// to it has to be timed by what the sink sees, and checked afterwards.
type Realtime interface {
	World
	// Announce says which step begins.
	Announce(step string)
	// AwaitCanary appends lines to a file that the history knows nothing of, until
	// one of them reaches the sink. Each is what encode makes of some text.
	AwaitCanary(path string, encode func(text string, startsFile bool) []byte) error
	// KillAt kills the subject in its next delivery, before the sink takes it or
	// before the sink answers, and returns a function that tells whether it has.
	KillAt(moment string) (happened func() bool)
	// FreezeWhen holds the subject still at the first delivery after which the
	// condition holds, until Thaw, Stop or Kill.
	FreezeWhen(condition func() bool)
	Thaw()
	// Drain returns once the sink has taken in what a frozen or dead subject had sent.
	Drain()
	// Refusals counts the times that the sink has turned the subject away.
	Refusals() int
}

// A Machine is a world whose files are on a simulated disk.
type Machine interface {
	World
	Disk() *faults.Disk
	// State is the absolute path of the subject's state directory.
	State() string
	// Between offers a crash between two steps.
	Between()
	PowerLoss()
	// Arm sets a crash to happen before the subject's next call of one kind, and
	// returns a function that tells whether it has.
	Arm(crash Crash, moment string) (happened func() bool)
}

// A Mounted machine serves its disk to a program, below a real directory.
type Mounted interface {
	Machine
	// OnDisk gives the disk's own name for a path of the world.
	OnDisk(path string) string
	// NewDevice gives the disk another device number. The subject is down.
	NewDevice() error
	// Troubles tells of a step that injects a fault, heals or changes the disk. From
	// then on, failing reports whether an active fault has failed a call.
	Troubles(step string, failing func() bool)
}

// A Simulation is a machine whose subject is stepped.
type Simulation interface {
	Machine
	// Race runs act inside the subject's work, once it has made that many more
	// calls to the disk.
	Race(calls int, act func())
}

// A StoreHost is a machine on which a log, a broker or a set of queues can run.
type StoreHost interface {
	Machine
	// Replaced reports whether the subject has ever renamed a file to this path.
	Replaced(path string) bool
	// Store is the open log, broker or set of queues, or nil.
	Store() *Store
}

// Files is a filesystem with links.
type Files interface {
	afero.Fs
	afero.Symlinker
	Link(oldname, newname string) error
}

// A Store is one life of a log, a broker or a set of queues. It has the fields of
// its kind. Its functions may be called from several goroutines.
type Store struct {
	// Alive reports whether it has not crashed yet.
	Alive func() bool
	// Guard runs its code, and takes a panic for its death.
	Guard func(func() error) error

	// A log is a Broker of one partition that can Trim.
	Broker Partitions
	Trim   func(before uint64) error

	Begin func() Transaction
	List  func(queue string, visit func(label string, content []byte)) error
}

// Partitions is what the clients of a broker call.
type Partitions interface {
	Produce(partition int, producer string, sequence uint64, records [][]byte) (offset uint64, err error)
	Wait(partition int, offset uint64) error
	Fetch(partition int, from uint64) (offsets []uint64, records [][]byte, err error)
}

// A Transaction is one session with a set of queues.
type Transaction interface {
	Take(queue string) (label string, content []byte, ok bool, err error)
	Forward(taken int, label string, content []byte, queues []string) error
	Put(label string, content []byte, queues []string) error
	Submit() error
	Wait() error
	Rollback() error
}

// Pace is how long a world's waits are.
type Pace struct {
	// Scan is long enough for the subject to have looked at every file.
	Scan time.Duration
	// Patience is how long a wait goes on after its last progress.
	Patience time.Duration
	// Release is how long the subject gets to let go of files at the end.
	Release time.Duration
}

// A Span is a stretch of the subject's running.
type Span struct {
	// For is the longest that it lasts.
	For time.Duration
	// Brief says that lasting longer would change the scenario, so that a world must
	// not lengthen it for a starved subject.
	Brief bool
	// Until, if set, ends it sooner.
	Until func() bool
	// Meanwhile, if set, is done again and again while it lasts.
	Meanwhile func() error
}

// A Crash is a way of going down.
type Crash int

// The crashes.
const (
	NoCrash Crash = iota
	Kill
	PowerLoss
)
