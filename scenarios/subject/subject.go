// Package subject holds the small interfaces through which a log shipper, a
// write-ahead log, a broker or a set of transactional queues is put to the test. A store of
// any further kind brings an [Open].
//
// A Go subject runs in the simulated world. It gets a filesystem, a clock and a
// source of entropy, and must use no others. It starts no goroutines and never
// sleeps, so the same choices always give the same history. A crash is not
// announced: from that instant every filesystem and sink call fails, and once the
// subject returns it is dropped without being closed.
//
// Any other shipper or log is a [Program], which runs as a child process.
package subject

import (
	"io"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Subject is something to test, with what it promises. It has a Program, or any
// of the Open functions and Openers. They may be called from several goroutines, each time for
// a world of its own.
type Subject struct {
	Name string
	// Summary describes it in one line.
	Summary  string
	Claims   spec.Claims
	Features []spec.Feature
	// Encodings and Decodes, unless empty, narrow the features "encoding" and "decode"
	// to these names and policies.
	Encodings, Decodes []string
	// Rotated says where rotated files belong. A scenario that puts them elsewhere
	// has its glob set to fit, or is unsupported.
	Rotated Rotated
	// Limits are the violations that its own documentation disclaims.
	Limits []spec.Disclaimer
	// Remedies are settings of its Program that were seen to cure violations.
	Remedies []Remedy
	// SpoolOnly says that it reads spool directories and follows no files.
	SpoolOnly bool
	// SeesStatuses says that its shipper looks into a [SinkError], as an HTTP client does into an
	// answer. Without it, a scenario in which the sink sets a status is unsupported.
	SeesStatuses bool

	// OpenShipper starts or recovers a shipper that reads env.Logs.
	OpenShipper func(env Env, setup spec.Setup, sink Sink) (Shipper, error)
	// OpenLog creates or recovers a log in env.State.
	OpenLog func(env Env) (Log, error)
	// OpenBroker creates or recovers a broker in env.State.
	OpenBroker func(env Env, setup spec.Setup) (Broker, error)
	// OpenQueues creates or recovers transactional queues in env.State.
	OpenQueues func(env Env, setup spec.Setup) (Queues, error)
	// Openers open it as any further kinds of store.
	Openers []Opener
	Program *Program
}

// Rotated is where rotated files and copies belong, relative to the glob.
type Rotated string

// The places. The empty string means [Anywhere].
const (
	Anywhere Rotated = "anywhere"
	// Outside suits a shipper that follows names.
	Outside Rotated = "outside"
	// Inside suits one that follows content, and reads only what the glob matches.
	Inside Rotated = "inside"
)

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
// any other the records may or may not have been taken. A [*SinkError] says more.
type Sink interface {
	Deliver(batch Batch) error
}

// A Batch is records that are acknowledged together. The sink copies them. One with no
// records is a health check.
type Batch struct {
	// Stream and Sequence are the key of the first record, and each further record
	// has the next Sequence. The sink drops a record whose key it has seen. A
	// shipper without keys leaves Stream empty.
	Stream   string
	Sequence uint64
	Records  [][]byte
}

// A Program is a shipper, or the driver of a log, that runs as a child process.
// Command, Version, Config and the values of Env are text/template templates,
// described in docs/reference.md.
type Program struct {
	// Log makes it the driver of a log, which speaks the protocol of
	// scenarios/driver/README.md and has no Sink. NoTrim says that the log cannot trim.
	Log, NoTrim bool
	// Command is the argument list. It never passes through a shell.
	Command []string
	// Env adds to the small environment that every program gets.
	Env map[string]string
	// Config is rendered to a file named ConfigName, or "config", for the program to read.
	Config, ConfigName string
	// Sink names the way in which the program hands over records, and SinkField the
	// field that holds the line, if that sink takes structured records.
	Sink, SinkField string
	// Version is a command that prints the version. VersionPattern, a regular
	// expression, picks it out of the output; without one it is the first line.
	Version        []string
	VersionPattern string
	// Install says in one line how to get the program.
	Install string
	// Syncs says in one line what the configuration makes durable, and when. It is
	// shown beside benchmark figures.
	Syncs string
	// Manifest is the file that it was read from, if any.
	Manifest string
	// Pipeline is nil unless it runs with a configuration that is not made to fit each scenario.
	Pipeline *Pipeline
}
