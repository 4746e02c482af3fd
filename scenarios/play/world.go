package play

import (
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A World is where a scenario is acted out: the files, the subject and its sink. Each part
// that it does not have is nil. The interpreter records what it does; a world records only
// what the subject does.
type World struct {
	Host
	// Machine is there if the files are on a simulated disk, and Mount if a program reaches
	// that through a real directory.
	Machine  Machine
	Mount    Mount
	Realtime Realtime
	// Race runs act inside the subject's work, once it has made that many more calls to the disk.
	Race func(calls int, act func())

	// Watch is given a way to ask a [Resumable] workload for its account.
	Watch func(account func() Account)

	// A workload calls one of these before the first step, to say how its subject is run.
	// A shipper works by itself as time passes, and a store when its clients call it.
	HostShipper func(ShipperOpener) ShipperHost
	HostStore   func(StoreOpener) StoreHost
}

// A Host is what every world has.
type Host interface {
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
	// Arm sets a crash to happen before the subject's next call of one kind, or in its next
	// delivery, and returns a function that tells whether it has.
	Arm(crash Crash, moment string) (happened func() bool)
	// Advance lets the subject run and time pass. It returns early at a crash.
	Advance(Span) error
	// Crash reports, once, how the subject went down without being stopped.
	Crash() Crash
}

// Files is a filesystem with links.
type Files interface {
	afero.Fs
	afero.Symlinker
	Link(oldname, newname string) error
}

// A Machine is a simulated disk with a power switch.
type Machine interface {
	Disk() *faults.Disk
	// State is the absolute path of the subject's state directory.
	State() string
	// Between offers a crash between two steps.
	Between()
	PowerLoss()
}

// A Mount serves a machine's disk to a program.
type Mount interface {
	// OnDisk gives the disk's own name for a path of the world.
	OnDisk(path string) string
	// NewDevice gives the disk another device number. The subject is down.
	NewDevice() error
	// DiskChanged tells of a step that injects a fault, heals or changes the disk. From
	// then on, failing reports whether an active fault has failed a call.
	DiskChanged(step string, failing func() bool)
}

// Realtime is the part of a world whose subject runs by itself. Whatever a step means to do
// to it has to be timed by what the sink sees, and checked afterwards.
type Realtime interface {
	// Announce says which step begins.
	Announce(step string)
	// AwaitCanary appends lines to a file that the history knows nothing of, until
	// one of them reaches the sink. Each is what encode makes of some text.
	AwaitCanary(path string, encode func(text string, startsFile bool) []byte) error
	// FreezeWhen holds the subject still at the first delivery after which the
	// condition holds, until Thaw, Stop or Kill.
	FreezeWhen(condition func() bool)
	Thaw()
	// Drain returns once the sink has taken in what a frozen or dead subject had sent.
	Drain()
	// Refusals counts the times that the sink has turned the subject away.
	Refusals() int
	// Map maps a file that is on no machine.
	Map(path string) (Mapping, error)
	// MakePipe makes a named pipe, which is on no machine.
	MakePipe(path string) error
	// CloseStderr leaves the subject's standard error without a reader, until its next start.
	CloseStderr()
	// Rotate runs the subject's own command for that, and calls meanwhile, unless it is nil, again and
	// again until that has ended. failure is empty if it succeeded.
	Rotate(meanwhile func() error) (failure string, err error)
	// Invalidate says that the run proves nothing.
	Invalidate(*verdict.Reason)
}

// A ShipperOpener starts a shipper that is written in Go. A world that runs a program has no use for it.
type ShipperOpener func(*subject.Subject, subject.Env, spec.Setup, subject.Sink) (subject.Shipper, error)

// A ShipperHost runs a shipper, and has its sink.
type ShipperHost interface {
	Pause(paused bool)
	// Held lists the deleted files that the subject has open.
	Held() []string
	// Signal sends one that need not end the subject. If it does, that is a [Kill].
	Signal(syscall.Signal)
	// InsistOnStop has the next Stop ask again if the subject takes its time. That makes it a [Kill].
	InsistOnStop()
	// StateFiles gives the state directory to be read, at any time.
	StateFiles() (files afero.Fs, dir string)
	// DamageState gives the state directory of a subject that is down to a step that changes it.
	DamageState(step string) (files afero.Fs, dir string)
	Sink
}

// A StoreOpener opens a store, and keeps it for the workload's clients. A world that runs a
// driver hands it a subject whose calls go to that.
type StoreOpener func(*subject.Subject, subject.Env, spec.Setup) (Store, error)

// A Store is what a world calls of an open store.
type Store interface {
	// Maintain is called when time has passed.
	Maintain() error
	Close() error
}

// A StoreHost runs a store on a machine.
type StoreHost interface {
	// Process is that of the open store, or nil.
	Process() Process
	// Replaced reports whether the subject has ever renamed a file to this path.
	Replaced(path string) bool
}

// A Process is one life of a store. It may be called from several goroutines.
type Process interface {
	// Alive reports whether it has not crashed yet.
	Alive() bool
	// Guard runs the store's code, and takes a panic for its death.
	Guard(func() error) error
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
