// Package sink receives records from a shipper that runs as a child process, and
// writes them to the history as they come.
//
// To add a sink, add a row to the table `sinks` in sink.go. Manifests take their names from
// it. The row names a protocol, which only decodes deliveries and encodes answers; one over
// HTTP needs only a bodyDecoder. The recorder decides what becomes of each delivery and what
// the history says of it, by the row's [sinkfault.Protocol], so a new sink has every fault that
// it can express.
//
// A decoder must hand over each record's bytes as they were sent, and never repair or refuse
// invalid UTF-8. That rules out most generated types and unmarshallers. It must also use
// memory only for bytes that have arrived, whatever length a message declares.
//
// Sinks listen on loopback. scenarios/sink/README.md has the rules and the limits.
//
// Its names may change from one release to the next.
package sink

import (
	"crypto/tls"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
)

// A definition says how a sink is started, and what it can do.
type definition struct {
	// A sink has open if it does not listen, and serve if it does.
	open  func(Options) (Receiver, error)
	serve protocol

	// speaks is what it can tell a sender, which decides the faults that it has.
	speaks sinkfault.Protocol
	// frames says that a record may hold line feeds.
	frames bool
	// structured says that the body is one field of a record.
	structured bool
	// staysPut says that it has statuses, and none that redirects.
	staysPut bool
	// joinsFiles says that a sender may copy bytes to it, so that half a line of one file is ended by a line of another.
	joinsFiles bool
	// alpn is what its clients must hear in a TLS handshake, if anything.
	alpn []string
}

// otlp has its specification's list of statuses. Its partial success does not say which records
// were rejected, and forbids a retry.
var otlp = sinkfault.Protocol{Acknowledges: true, Retried: []int{429, 502, 503, 504}, Rest: history.Discarded}

// elastic has the statuses that Elastic's own clients retry. Its answer gives each document a
// status, of which 429 asks for that one again.
var elastic = sinkfault.Protocol{Acknowledges: true, Retried: []int{429, 502, 503, 504}, Rest: history.Refused, Sifts: true}

// loki keeps the good lines of a push for which it answers 400, and does not tell which they are.
var loki = sinkfault.Protocol{Acknowledges: true, Retried: lokiRetried(), Sifts: true}

// splunk has the statuses of a collector that is busy or broken, and of a gateway before it.
var splunk = sinkfault.Protocol{Acknowledges: true, Retried: []int{429, 500, 502, 503, 504}}

// kafka has an error code for each status. Those of the statuses that HTTP retries are retriable.
var kafka = sinkfault.Protocol{
	Acknowledges: true, AnswersIfAsked: true, Retried: sinkfault.HTTP.Retried, Rest: history.Refused, Atomic: true, RefusesOnlyRecords: true,
}

// sinks has every sink, under the name that a manifest gives it.
var sinks = map[string]definition{
	"stdout":       {open: openStdout, joinsFiles: true},
	"tcp-lines":    {serve: serveLines, joinsFiles: true},
	"syslog":       {serve: serveSyslog, frames: true},
	"file":         {open: openFile, joinsFiles: true},
	"http-lines":   {serve: serveHTTP(decodeLines), speaks: sinkfault.HTTP},
	"http-json":    {serve: serveHTTP(decodeJSON), speaks: sinkfault.HTTP, frames: true, structured: true},
	"http-msgpack": {serve: serveHTTP(decodeMsgpack), speaks: sinkfault.HTTP, frames: true, structured: true},
	"otlp-http":    {serve: serveHTTP(decodeOTLP), speaks: otlp, frames: true},

	"elasticsearch": {serve: serveAPI(decodeElastic, describeElastic), speaks: elastic, frames: true, structured: true},
	"kafka":         {serve: serveKafka, speaks: kafka, frames: true, staysPut: true},
	"loki":          {serve: serveHTTP(decodeLoki), speaks: loki, frames: true},
	"otlp-grpc":     {serve: serveOTLPOverGRPC, speaks: otlp, frames: true, staysPut: true, alpn: []string{"h2"}},
	"splunk-hec":    {serve: serveAPI(decodeSplunk, describeSplunk), speaks: splunk, frames: true, structured: true},

	// RELP does not say what a sender is to do after an error for one frame.
	"relp":    {serve: serveRELP, speaks: sinkfault.Protocol{Acknowledges: true, Rest: history.Rejected}, frames: true},
	"forward": {serve: serveForward, speaks: sinkfault.Protocol{Acknowledges: true}, frames: true, structured: true},
	"beats":   {serve: serveBeats, speaks: sinkfault.Protocol{Acknowledges: true, Rest: history.Refused}, frames: true, structured: true},
}

// A Receiver is one case's sink.
type Receiver interface {
	// Port is where it listens, or 0.
	Port() int
	// Output reads the standard output of one process to its end.
	Output(io.Reader)
	// Flush returns once all that a dead or stopped sender had sent is recorded,
	// or after ten seconds. It does not wait for what a stall holds back.
	Flush()
	// Complaints describes the first few things that it could not understand.
	// Records that are missing after a complaint are not evidence of loss.
	Complaints() []string
	// Close returns once nothing more can be recorded.
	Close() error
}

// A FaultInjector is a receiver that listens, and so can be made to fail.
type FaultInjector interface {
	Receiver
	// Inject gives it a fault whose needs its protocol meets. Those that hit one delivery go in
	// order, each to one that holds records and that no lasting fault turns away. Their Then runs
	// on the sink's goroutine, and may call any method but Close. Faults that last must come from
	// the goroutine that calls Close.
	Inject(*sinkfault.Injection) error
	Protocol() sinkfault.Protocol
	// Lasting is the fault that lasts, or nil.
	Lasting() *sinkfault.Injection
	// Interrupt injects the cutting of a connection at a point in a delivery, for a crash that
	// then brings about.
	Interrupt(at Point, then func()) (happened func() bool)
}

// A Withdrawer is a receiver from which a shipper can take records back. It numbers
// its deliveries from 1, in their Offset.
type Withdrawer interface {
	Receiver
	// Withdrawn lists, in rising order, the deliveries that it no longer held at the last Flush.
	Withdrawn() []uint64
}

// A Point is a moment in a delivery.
type Point int

const (
	// BeforeDelivery is when the records have arrived and are not yet taken. A cut drops them.
	BeforeDelivery Point = iota
	// BeforeAck is when they are recorded and the sender has not been told. A cut loses
	// the acknowledgement.
	BeforeAck
)

// Record takes an event into the history. It returns false once the history is
// full, after which a receiver takes no more. It must not call the receiver.
type Record func(history.Event) bool

// Options configure a receiver.
type Options struct {
	Record Record
	// Inspect, if set, gets the bodies of each delivery in place of Record, and must not
	// keep them. A benchmark needs no history, so they are not copied, and the sender
	// has its answer while they are looked at. Calls do not overlap, and no fault may be
	// armed. The file sink ignores it.
	Inspect func(bodies iter.Seq[[]byte])
	// Capacity, if set, says how many more bytes the history can take. One unfinished
	// message of more is a flood: it is read no further, and Flooded is called.
	Capacity func() int
	Flooded  func()
	// Port is the one to listen on, or zero for any that is free.
	Port int
	// Network and IP, if they are set, say where else to listen than on this process's 127.0.0.1.
	Network Network
	IP      netip.Addr
	// Certificate, if set, lets a sender choose to speak TLS.
	Certificate *tls.Certificate
	// Whole takes a structured record that has no text in the usual place as it was encoded,
	// for the caller to look into. Its event is marked as Framed.
	Whole bool
	// Address is the sink's host:port as the shipper names it, for a protocol that tells a
	// shipper where to connect. If it is empty, it is 127.0.0.1 and the port.
	Address string
	// File is the path that the file sink follows. It need not exist yet.
	File string
	// Field is the key that holds the body in a structured record, with dots to
	// descend. By default it is the first of log, message, body and line that
	// holds a string.
	Field string
}

// checkMessageSize checks the size of an unfinished message.
func (o *Options) checkMessageSize(size int) error {
	switch {
	case o.Capacity != nil && size > o.Capacity():
		o.Flooded()
		return errFlood
	case size > maxMessageBytes:
		return errTooLarge
	default:
		return nil
	}
}

// buffersFull checks the size of all unfinished messages. Passing it is no flood, since
// a stall keeps every request that a shipper has given up on and sent again.
func (o *Options) buffersFull(size int64) bool {
	const times = 8
	return size > maxUndeliveredBytes || o.Capacity != nil && size > times*int64(o.Capacity())
}

// Names lists the sinks that a manifest may name.
func Names() []string { return slices.Sorted(maps.Keys(sinks)) }

// Listens reports whether the named sink is a [FaultInjector].
func Listens(name string) bool { return sinks[name].serve != nil }

// Acknowledges reports whether the named sink answers each delivery.
func Acknowledges(name string) bool { return sinks[name].speaks.Acknowledges }

// HasStatuses reports whether it does so with HTTP's statuses.
func HasStatuses(name string) bool { return len(sinks[name].speaks.Retried) > 0 }

// LacksRedirects reports whether the named sink has statuses, but cannot send a shipper elsewhere.
func LacksRedirects(name string) bool { return sinks[name].staysPut }

// JoinsFiles reports whether the named sink gets one stream of bytes, in which half a line may run into the next.
func JoinsFiles(name string) bool { return sinks[name].joinsFiles }

// Frames reports whether a record that the named sink takes may hold line feeds.
func Frames(name string) bool { return sinks[name].frames }

// Structured reports whether [Options.Field] applies to the named sink.
func Structured(name string) bool { return sinks[name].structured }

// Open starts the named sink.
func Open(name string, o Options) (Receiver, error) {
	def, ok := sinks[name]
	switch {
	case !ok:
		return nil, fmt.Errorf("unknown sink %q: the sinks are %s", name, strings.Join(Names(), ", "))
	case o.Field != "" && !def.structured:
		return nil, fmt.Errorf("the %s sink has no fields, so it cannot look in %q", name, o.Field)
	case def.open != nil:
		return def.open(o)
	}
	s, err := listen(def, o)
	if err != nil {
		return nil, fmt.Errorf("starting the %s sink: %w", name, err)
	}
	return s, nil
}
