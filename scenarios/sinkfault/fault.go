// Package sinkfault has the ways in which a destination misbehaves, as small values, and
// decides what each makes of a delivery and what the history says of that.
//
// The simulated sink and the real ones share it, so a fault means the same in both worlds.
// A sink describes its [Protocol], keeps a [Set], and carries out each [Answer]. What
// happens to connections, ports and waiting senders is left to the sink.
//
// Its names may change from one release to the next.
package sinkfault

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Kind is a way to misbehave, under the word that a scenario has for it.
type Kind string

// The kinds. [Fault.String] says what each does.
const (
	// Up is no fault, and ends the one that lasts.
	Up       Kind = "up"
	Down     Kind = "down"
	Close    Kind = "close"
	Reset    Kind = "reset"
	HangUp   Kind = "hang-up"
	Stall    Kind = "stall"
	Late     Kind = "late"
	Status   Kind = "status"
	Limit    Kind = "limit"
	Reject   Kind = "reject"
	Redirect Kind = "redirect"
	Drop     Kind = "drop"
	LoseAck  Kind = "lose-ack"
	Partial  Kind = "partial"
	// These three leave one connection open and silent for good, while others work.
	Hang        Kind = "hang"
	HangBody    Kind = "hang-body"
	HangReading Kind = "hang-reading"
)

// A Fault is one way to misbehave.
type Fault struct {
	Kind Kind
	// Status is for [Status], [Redirect] and [HangBody], and RetryAfter for the first.
	Status     int
	RetryAfter time.Duration
	// AsDate gives RetryAfter as the time when it is over, which HTTP allows in place of seconds.
	AsDate bool
	// Bytes is the most that [Limit] takes in a request, and [Reject] in a record.
	Bytes int
}

var kinds = map[Kind]struct {
	needs spec.Capability
	// does has a verb for the fault's one number, if it has one.
	does string
}{
	Up:       {spec.SinkFaults, "accepts again"},
	Down:     {spec.SinkFaults, "refuses everything"},
	Close:    {spec.SinkFaults, "closes its connections and its port"},
	Reset:    {spec.SinkFaults, "resets every connection"},
	HangUp:   {spec.SinkFaults, "closes its side of every connection, and drops what comes"},
	Stall:    {spec.SinkAcks, "does not answer"},
	Late:     {spec.SinkAcks, "takes deliveries, and holds back its answers"},
	Status:   {spec.SinkStatuses, "answers %d"},
	Limit:    {spec.SinkStatuses, "answers 413 to a request with more than %d bytes of records"},
	Reject:   {spec.SinkStatuses, "answers 400 to a request with a record of more than %d bytes"},
	Redirect: {spec.SinkStatuses, "answers %d, and takes records at another path"},
	Drop:     {spec.SinkAcks, "cuts the connection of the next delivery, without taking it"},
	LoseAck:  {spec.SinkAcks, "takes the next delivery, and cuts its connection without an answer"},
	Partial:  {spec.SinkAcks, "takes the first half of the next delivery, and refuses the rest"},

	Hang:        {spec.SinkAcks, "never answers the next delivery, and keeps its connection open"},
	HangBody:    {spec.SinkStatuses, "answers %d to the next delivery, and never sends the body that it announces"},
	HangReading: {spec.SinkAcks, "stops reading in the next large delivery, and keeps its connection open"},
}

// Names lists the kinds, in order.
func Names() (names []string) {
	for kind := range kinds {
		names = append(names, string(kind))
	}
	slices.Sort(names)
	return names
}

// Needs is what the kind takes of a sink.
func (k Kind) Needs() spec.Capability { return kinds[k].needs }

// Once reports whether the kind hits one delivery. Any other lasts until the next that lasts.
func (k Kind) Once() bool { return k == Drop || k == LoseAck || k == Partial || k.Hangs() }

// Hangs reports whether only a timeout of its own can free the sender.
func (k Kind) Hangs() bool { return k == Hang || k == HangBody || k == HangReading }

// Closes reports whether the kind ends connections, whatever is sent on them.
func (k Kind) Closes() bool { return k == Close || k == Reset || k == HangUp }

// Outage reports whether no sender can get an acknowledgement while the fault lasts.
func (f Fault) Outage() bool {
	return f.Kind.Closes() || f.Kind == Down || f.Kind == Stall || f.Kind == Late ||
		f.Kind == Status && f.Status >= http.StatusMultipleChoices
}

// String completes a sentence that begins with "the sink".
func (f Fault) String() string {
	text := kinds[f.Kind].does
	if number := max(f.Status, f.Bytes); number > 0 {
		text = fmt.Sprintf(text, number)
	}
	if f.RetryAfter > 0 {
		text += fmt.Sprintf(", with a Retry-After of %s", f.RetryAfter)
	}
	if f.AsDate {
		text += " as a date"
	}
	return text
}

// An Injection is a fault that a sink has been given, with the proof that it fired.
type Injection struct {
	Fault
	// Then, if set, is called each time that it fires, before the sender is answered. For a fault
	// that lasts it must not call the sink.
	Then func()

	// The sink sets these as it takes the fault. Unseen says that it cannot see a sender run
	// into it, and Grace is how long a sender has to notice that its connection was closed.
	Unseen bool
	Grace  time.Duration

	fired, empty atomic.Int64
	// named has the gravest fate that the history gives each record which it turned away.
	named map[string]history.Kind
}

// Fire notes that a sender has run into the fault.
func (i *Injection) Fire() {
	if i.Then != nil {
		i.Then()
	}
	i.fired.Add(1)
}

// FireWith is Fire for a request that holds so many records, which may be none.
func (i *Injection) FireWith(records int) {
	if records == 0 {
		i.empty.Add(1)
	}
	i.Fire()
}

// Met reports whether more than health checks have run into the fault.
func (i *Injection) Met() bool { return i.fired.Load() > i.empty.Load() }

// Firings counts the calls of Fire that have returned.
func (i *Injection) Firings() int { return int(i.fired.Load()) }

// Fired reports whether there has been one.
func (i *Injection) Fired() bool { return i.Firings() > 0 }

// Unexplained reports whether the fault is an outage that looks like the work of one bad record,
// which can draw an error, or crash or hang a receiver. A status that is to be retried does not:
// a health check draws it too, and so shows that no record is to blame.
func (f Fault) Unexplained(p Protocol) bool {
	return f.Outage() && f.Kind != Down && f.Kind != Close && !slices.Contains(p.Retried, f.Status)
}
