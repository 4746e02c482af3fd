// Package subject holds the small interfaces through which a log shipper, a
// write-ahead log, a broker or a set of transactional queues is put to the test.
//
// A Go subject runs in the simulated world. It gets a filesystem, a clock and a
// source of entropy, and must use no others. It starts no goroutines and never
// sleeps, so the same choices always give the same history. A crash is not
// announced: from that instant every filesystem and sink call fails, and once the
// subject returns it is dropped without being closed.
//
// Any other shipper is a [Program], which runs as a child process on real files.
package subject

import (
	"io"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Subject is something to test, with what it promises. It has a Program, or any
// of the Open functions. They may be called from several goroutines, each time for
// a world of its own.
type Subject struct {
	Name string
	// Summary describes it in one line.
	Summary  string
	Claims   spec.Claims
	Features []spec.Feature
	// RotatedOutside says that the glob is not to match rotated files, as for a
	// shipper that follows names. Scenarios that keep them in it are unsupported.
	RotatedOutside bool

	// OpenShipper starts or recovers a shipper that reads env.Logs.
	OpenShipper func(env Env, setup spec.Setup, sink Sink) (Shipper, error)
	// OpenLog creates or recovers a log in env.State.
	OpenLog func(env Env) (Log, error)
	// OpenBroker creates or recovers a broker in env.State.
	OpenBroker func(env Env, setup spec.Setup) (Broker, error)
	// OpenQueues creates or recovers transactional queues in env.State.
	OpenQueues func(env Env, setup spec.Setup) (Queues, error)
	Program    *Program
}

// An Env is all that a subject may see of the world.
type Env struct {
	FS afero.Fs
	// Logs is the directory of the files to ship.
	Logs string
	// State is a directory, empty at first, for whatever must outlive a restart.
	State string
	Now   func() time.Time
	// Rand gives other bytes at each start.
	Rand io.Reader
}

// A Shipper moves records from files to a sink.
type Shipper interface {
	// Step does a bounded piece of work, and reports whether there is more to do
	// before the clock moves. An error is noted, and Step is called again later.
	Step() (busy bool, err error)
	// Close is a clean stop.
	Close() error
}

// A Sink receives a shipper's records. A nil error is the acknowledgement; after
// any other the records may or may not have been taken.
type Sink interface {
	Deliver(batch Batch) error
}

// A Batch is records that are acknowledged together. The sink copies them.
type Batch struct {
	// Stream and Sequence are the key of the first record, and each further record
	// has the next Sequence. The sink drops a record whose key it has seen. A
	// shipper without keys leaves Stream empty.
	Stream   string
	Sequence uint64
	Records  [][]byte
}

// A Program is a shipper that runs as a child process. Command and Config are
// text/template templates, described in docs/testing-a-shipper.md.
type Program struct {
	// Command is the argument list. It never passes through a shell.
	Command []string
	// Config is rendered to a file for the program to read.
	Config string
	// Sink names the way in which the program hands over records.
	Sink string
	// Manifest is the file that it was read from, if any.
	Manifest string
}
