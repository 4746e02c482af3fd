package sinkfault

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// A Protocol is what a sink can tell a sender.
type Protocol struct {
	Acknowledges bool
	// AnswersIfAsked says that a sender may choose to go without acknowledgements.
	AnswersIfAsked bool
	// Retried lists the statuses after which a request is to be sent again. It is empty for a
	// protocol that has none.
	Retried []int
	// Rest is the fate of what a delivery leaves over, where the protocol has an answer for
	// taking a part. It is zero if the sender can only be told that the whole has failed.
	Rest history.Kind
	// Sifts says that a record which is always refused does not keep out the others of its delivery.
	Sifts bool
	// Atomic says that no delivery is ever taken in part, so that [Partial] leaves all of it over.
	Atomic bool
	// RefusesOnlyRecords says that only the answer to records has a status, so other requests pass an outage that gives one.
	RefusesOnlyRecords bool
}

// HTTP is plain HTTP. No standard lists its statuses to retry, so these are the ones that
// RFC 9110 and RFC 6585 put down to the time or to the server's state.
var HTTP = Protocol{Acknowledges: true, Retried: []int{408, 429, 500, 502, 503, 504}}

// A Set is the faults of one sink. Its zero value has none. The sink guards it.
type Set struct {
	lasting *Injection
	once    []*Injection
	// unread wait for a large delivery, and let the others pass.
	unread []*Injection
}

// Inject replaces the fault that lasts, or queues one that hits a single delivery.
func (s *Set) Inject(i *Injection) {
	switch {
	case i.Kind == HangReading:
		s.unread = append(s.unread, i)
	case i.Kind.Once():
		s.once = append(s.once, i)
	case i.Kind == Up:
		s.lasting = nil
	default:
		s.lasting = i
	}
}

// Lasting is the fault that lasts, or nil.
func (s *Set) Lasting() *Injection { return s.lasting }

// Is reports whether the fault that lasts is of this kind.
func (s *Set) Is(kind Kind) bool { return s.lasting != nil && s.lasting.Kind == kind }

// StopReading returns the fault, if any, that leaves unread the rest of a delivery of which so many
// bytes have come. The sink has to fire it.
func (s *Set) StopReading(arrived int) (i *Injection) {
	if arrived >= LargeDelivery && len(s.unread) > 0 {
		i, s.unread = s.unread[0], s.unread[1:]
	}
	return i
}

// LargeDelivery is the least that a sink reads of a delivery before [HangReading] stops it.
const LargeDelivery = 16 << 10

// A Request is one delivery. Moved says that it came to the place that a redirect names.
type Request struct {
	Records [][]byte
	Moved   bool
}

// An Answer is what a fault makes of a delivery.
type Answer struct {
	// By is the fault, which the sink has to fire. It is nil if the delivery is taken as usual.
	By *Injection
	// Take counts the first records, which are taken, but for those at the rising places in Sifted.
	Take   int
	Sifted []int
	// Status, if not zero, is what a protocol with statuses answers.
	Status int
	// Fate is what the history says of the other records, if anything.
	Fate history.Kind
}

// Takes reports whether the record at that place is taken.
func (a Answer) Takes(place int) bool {
	_, sifted := slices.BinarySearch(a.Sifted, place)
	return place < a.Take && !sifted
}

// Refuse answers a request that the lasting fault turns away, or sifts. Its By is nil for any other.
func (s *Set) Refuse(p Protocol, r Request) Answer {
	i := s.lasting
	switch {
	case i == nil:
	case p.RefusesOnlyRecords && len(r.Records) == 0 && (i.Kind == Down || i.Kind == Status):
	case i.Kind == Down:
		return Answer{By: i, Status: http.StatusServiceUnavailable}
	case i.Kind.Closes() || i.Kind == Stall:
		return Answer{By: i}
	case i.Kind == Status && i.Outage():
		return i.refuseWithStatus(p, r)
	case len(r.Records) == 0:
	case i.Kind == Redirect && !r.Moved:
		return Answer{By: i, Status: i.Status, Fate: history.Refused}
	case i.Kind == Reject && slices.ContainsFunc(r.Records, i.bars):
		return i.reject(p, r)
	case i.Kind == Limit && Size(r.Records) > i.Bytes:
		return Answer{By: i, Status: http.StatusRequestEntityTooLarge, Fate: history.Rejected}
	}
	return Answer{}
}

func (i *Injection) reject(p Protocol, r Request) Answer {
	a := Answer{By: i, Status: http.StatusBadRequest, Fate: history.Rejected}
	if !p.Sifts {
		return a
	}
	a.Take = len(r.Records)
	for place, record := range r.Records {
		if i.bars(record) {
			a.Sifted = append(a.Sifted, place)
		}
	}
	return a
}

func (i *Injection) refuseWithStatus(p Protocol, r Request) Answer {
	switch redirects := i.Status < http.StatusBadRequest; {
	case redirects && r.Moved && len(r.Records) == 0:
		// It is a page, such as one to log in at, whose 200 acknowledges nothing.
		return Answer{}
	case redirects && r.Moved:
		return Answer{By: i, Status: http.StatusServiceUnavailable}
	case slices.Contains(p.Retried, i.Status):
		return Answer{By: i, Status: i.Status}
	default:
		return Answer{By: i, Status: i.Status, Fate: history.Rejected}
	}
}

// Accept answers a request of so many records, which Refuse has let through.
func (s *Set) Accept(p Protocol, records int) Answer {
	if len(s.once) == 0 {
		if s.Is(Late) || s.Is(Status) {
			return Answer{By: s.lasting, Take: records, Status: s.lasting.Status}
		}
		return Answer{Take: records}
	}
	a := Answer{By: s.once[0]}
	s.once = s.once[1:]
	switch a.By.Kind {
	case LoseAck:
		a.Take = records
	case HangBody:
		if a.Status = a.By.Status; a.Status == http.StatusOK {
			a.Take = records
		}
	case Partial:
		a.Take, a.Status, a.Fate = records/2, http.StatusTooManyRequests, cmp.Or(p.Rest, history.Refused)
		if p.Atomic {
			a.Take = 0
		}
	default:
	}
	return a
}

// HidesTaking reports whether the sender is never told of records that were taken, or not
// in a whole answer, and so may repeat them.
func (a Answer) HidesTaking(p Protocol) bool {
	return a.By != nil && a.Take > len(a.Sifted) && (a.By.Kind == LoseAck || a.By.Kind == HangBody || a.InPart() && p.Rest == 0)
}

// InPart reports whether the records of the delivery each have a fate of their own.
func (a Answer) InPart() bool { return a.By != nil && a.By.Kind == Partial || len(a.Sifted) > 0 }

// Events say what became of those of a request's records that were not taken.
func (a Answer) Events(records [][]byte) (events []history.Event) {
	if a.Fate == 0 {
		return nil
	}
	if a.By.named == nil {
		a.By.named = map[string]history.Kind{}
	}
	others, barred := history.Event{Kind: a.Fate}, history.Event{Kind: history.Discarded, Offset: uint64(a.By.Bytes)}
	for place, record := range records {
		if a.Takes(place) {
			continue
		}
		e := &others
		if a.By.bars(record) {
			e = &barred
		}
		if a.By.named[string(record)] < e.Kind {
			a.By.named[string(record)], e.Records = e.Kind, append(e.Records, bytes.Clone(record))
		}
	}
	return slices.DeleteFunc([]history.Event{others, barred}, func(e history.Event) bool { return e.Records == nil })
}

// bars reports whether the fault refuses the record even on its own.
func (f Fault) bars(record []byte) bool { return f.Bytes > 0 && len(record) > f.Bytes }

// Size is that of the records with a byte between each two. It leaves out the protocol's
// framing and compression, so that a limit is the same in all.
func Size(records [][]byte) (bytes int) {
	for _, record := range records {
		bytes += len(record)
	}
	return bytes + len(records) - 1
}
