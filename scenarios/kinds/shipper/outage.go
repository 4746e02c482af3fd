package shipper

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/script"
	"github.com/shipwreck/shipwreck/scenarios/sinkfault"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (w *workload) sink(s *script.Step) error {
	switch i := (&sinkfault.Injection{Fault: faultOf(s)}); {
	case i.Kind.Once():
		w.Expect(s, func() bool { return i.Fired() || w.keptToLimit(s) })
		return w.host.Inject(i)
	case i.Kind == sinkfault.Up && w.host.SinkFault() == nil:
		return play.Inapplicable("the sink is up already")
	case i.Kind == sinkfault.Up:
		return w.endOutage()
	case i.Outage() && w.outage != nil:
		return play.Inapplicable("the sink is down already")
	default:
		return w.beginSinkFault(s, i)
	}
}

// beginSinkFault replaces any fault that lasts, with no moment of health between the two.
func (w *workload) beginSinkFault(s *script.Step, i *sinkfault.Injection) error {
	if err := w.proveSinkFault(); err != nil {
		return err
	}
	before, event := w.host.SinkFault(), history.Event{Kind: history.SinkDown}
	if i.Kind != sinkfault.Down {
		event.Text = "it " + i.String()
	}
	if w.Recorder.Record(event); i.Unexplained(w.host.SinkProtocol()) {
		w.Note(history.Unexplained)
	}
	if err := w.host.Inject(i); err != nil {
		return err
	}
	if w.outage = s; !i.Outage() {
		w.outage = nil
		w.Expect(s, func() bool { return i.Fired() || w.keptToLimit(s) })
	}
	if w.backlog != "" {
		w.checkBacklog(s)
		w.World.Realtime.Thaw()
	}
	return w.allow(i.Grace, before)
}

// keptToLimit notes a miss of its own for a fault that waited in vain for a large request, since a
// subject that sends one record at a time makes none.
func (w *workload) keptToLimit(s *script.Step) bool {
	if s.Word != string(sinkfault.Limit) && s.Word != string(sinkfault.HangReading) {
		return false
	}
	w.Miss(s, history.NoLargeRequest)
	return true
}

// endOutage ends the fault that lasts, even if that lets some deliveries pass.
func (w *workload) endOutage() error {
	before := w.host.SinkFault()
	if before == nil {
		return nil
	}
	if err := w.proveSinkFault(); err != nil {
		return err
	}
	if err := w.host.Inject(&sinkfault.Injection{Fault: sinkfault.Fault{Kind: sinkfault.Up}}); err != nil {
		return err
	}
	w.outage = nil
	w.Note(history.SinkUp)
	return w.allow(0, before)
}

// allow lets pass the time that the sink has given the subject: to notice a closed connection,
// or to rest as the last fault's answers asked.
func (w *workload) allow(grace time.Duration, last *sinkfault.Injection) error {
	if last != nil {
		grace = max(grace, last.RetryAfter)
	}
	if grace == 0 {
		return nil
	}
	return w.pass(grace)
}

// proveSinkFault comes before the end of a fault that lasts.
func (w *workload) proveSinkFault() error {
	if err := w.awaitRefusal(); err != nil {
		return err
	}
	// A subject that damage has stopped sends nothing, and is judged for that.
	if i := w.host.SinkFault(); w.outage != nil && w.mustFire(i) && !i.Fired() && !w.Recorder.History().HasStateDamage() {
		w.Miss(w.outage, history.NothingSent)
	}
	return nil
}

// mustFire spares the two plainest outages in a simulation, where a scenario may time them
// to the step, and so keep the subject from sending on purpose.
func (w *workload) mustFire(i *sinkfault.Injection) bool {
	return i != nil && (w.World.Realtime != nil || i.Kind != sinkfault.Down && i.Kind != sinkfault.Stall)
}

// awaitRefusal waits for a subject that sends seldom to run into the fault that lasts. A health check
// will do only once no record has come in time, since some subjects send none to a sink that fails it.
func (w *workload) awaitRefusal() error {
	i := w.host.SinkFault()
	switch {
	case !w.mustFire(i) || i.Met() || !w.Up() || w.paused || w.Missed(history.BacklogGone):
		return nil
	case i.Unseen:
		// Nothing reaches a closed port. A line that has stayed behind for a scan is all the proof there is.
		err := w.pass(w.World.Pace().Scan)
		if w.anyUndelivered() {
			i.Fire()
		}
		return err
	case (!i.Outage() || i.Fired()) && !w.anyUndelivered():
		return nil
	default:
		return w.until(w.World.Pace().Patience, i.Met)
	}
}

// anyUndelivered asks a model of its own, since the question must leave no trace.
func (w *workload) anyUndelivered() bool {
	events, model := w.Recorder.History(), check.NewDeliveryModel(w.Recorder.Claims())
	for i := range events {
		model.Apply(&events[i])
	}
	model.Apply(&history.Event{Kind: history.Settling, At: w.Recorder.Now()})
	return model.Outstanding() > 0
}

var sinkVerbs = play.Verbs[*workload]{
	"await-dead-letters": {Do: (*workload).awaitDeadLetters, Verb: script.Verb{Needs: spec.SinkStatuses}},
	"sink": {Do: (*workload).sink, Verb: script.Verb{
		Usage: "down|close|reset|hang-up|stall|late|up|drop|lose-ack|partial|hang|hang-reading, hang-body 200|503, status CODE [RETRY-AFTER], limit|reject BYTES, or redirect 307|308",
		Read:  readSink, Options: []*script.Option{dateOption}, Check: checkDate, Needs: spec.SinkFaults,
	}},
}

var dateOption = script.Flag("date")

func checkDate(s *script.Script, i int) error {
	if step := &s.Steps[i]; step.Given(dateOption) && step.Duration == 0 {
		return errors.New("date is a form of Retry-After, as in sink status 503 2s date")
	}
	return nil
}

// sinkNeeds holds options that no scenario writes, by which a step says what else it takes of a sink.
var sinkNeeds = map[spec.Capability]*script.Option{
	spec.SinkAcks: {Needs: spec.SinkAcks}, spec.SinkStatuses: {Needs: spec.SinkStatuses}, spec.SinkRedirects: {Needs: spec.SinkRedirects},
}

func readSink(a *script.Args, s *script.Step) {
	s.Word = a.OneOf("sink state", sinkfault.Names()...)
	kind := sinkfault.Kind(s.Word)
	if option := sinkNeeds[kind.Needs()]; option != nil {
		s.Set(option, 0)
	}
	switch kind {
	case sinkfault.Status:
		if s.Count = a.Number("the status", a.Next("a status"), http.StatusCreated, 599); a.More() {
			if s.Duration = a.Duration(time.Second); s.Duration%time.Second != 0 || s.Duration > script.LongWait {
				a.Fail(errors.New("a Retry-After is in whole seconds, and " + script.LongWait.String() + " at most"))
			}
		}
	case sinkfault.Redirect:
		s.Set(sinkNeeds[spec.SinkRedirects], 0)
		s.Count, _ = strconv.Atoi(a.OneOf("status", "307", "308")) // Any other word is noted as a mistake.
	case sinkfault.HangBody:
		s.Count, _ = strconv.Atoi(a.OneOf("status", "200", "503")) // As above.
	case sinkfault.Limit, sinkfault.Reject:
		s.Count = a.Number("the size", a.Next("a size"), 1, script.MaxBytes)
	default:
	}
}

func hangs(s script.Step) bool { return s.Is("sink") && sinkfault.Kind(s.Word).Hangs() }

func faultOf(s *script.Step) sinkfault.Fault {
	f := sinkfault.Fault{Kind: sinkfault.Kind(s.Word), RetryAfter: s.Duration, AsDate: s.Given(dateOption)}
	if f.Kind == sinkfault.Limit || f.Kind == sinkfault.Reject {
		f.Bytes = s.Count
	} else {
		f.Status = s.Count
	}
	return f
}
