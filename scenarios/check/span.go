package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A Span is the part of a history in which a record went wrong, as the places of its first and last
// events. Path is the log that the record was written through, or empty if that is not known.
type Span struct {
	Path     string
	From, To int
}

// mostSpans bounds the distinct spans of one violation.
const mostSpans = 500

// A Trace is what a closer look at a shipper's history adds to its [Result].
type Trace struct {
	// Violations have their Spans.
	Violations []Violation
	// Missing counts the excused lines that never arrived.
	Missing map[spec.Excuse]int
}

// A tracer knows where each line of a history stands among its neighbours. A nil one notes nothing.
type tracer struct {
	model *DeliveryModel
	// began has the tick at which each event did.
	began []int
	// before is, for each line, the tick of the last one that was written earlier and arrived. after
	// is that of the first arrival of a later line of its log, or zero.
	before, after []int
	corruptions   []corruptDelivery
	missing       map[spec.Excuse]int
}

func trace(events history.History, claims spec.Claims) Trace {
	m := NewDeliveryModel(claims)
	m.tracer = &tracer{model: m, missing: map[spec.Excuse]int{}}
	for i := range events {
		m.tracer.began = append(m.tracer.began, m.tick)
		m.Apply(&events[i])
	}
	var r Result
	m.checkDelivery(&r)
	return Trace{r.Violations, m.tracer.missing}
}

// place takes the tick of each line's arrival, once those are matched.
func (t *tracer) place(arrivals []int) {
	if t == nil {
		return
	}
	lines := t.model.lines
	t.before, t.after = make([]int, len(lines)), make([]int, len(lines))
	// The arrival of a header may have been that of another generation's.
	isSure := func(i int) bool { return arrivals[i] > 0 && lines[i].copyOf == nil && lines[i].equalsOnlyCopies() }
	inLog, inAny := map[string]int{}, 0
	for i, ln := range lines {
		// What befell the subject since any line last got through may be why it missed a new log.
		if t.before[i] = cmp.Or(inLog[ln.path], inAny); isSure(i) {
			inLog[ln.path], inAny = ln.tick, ln.tick
		}
	}
	clear(inLog)
	for i, ln := range slices.Backward(lines) {
		if t.after[i] = inLog[ln.path]; isSure(i) {
			inLog[ln.path] = min(arrivals[i], cmp.Or(t.after[i], arrivals[i]))
		}
	}
}

func (t *tracer) eventAt(tick int) int {
	i, _ := slices.BinarySearch(t.began, tick)
	return max(0, i-1)
}

func (t *tracer) note(x *examples, path string, from, to int) {
	s := Span{path, t.eventAt(from), t.eventAt(to)}
	if len(x.spans) < mostSpans && !slices.Contains(x.spans, s) {
		x.spans = append(x.spans, s)
	}
}

// missed is for a line that did not come in time. All was well when the last line before it was
// written, and the harm was done once a later one arrived, or the wait was given up.
func (t *tracer) missed(x *examples, ln *line) {
	if t != nil {
		end := t.model.tick
		t.note(x, ln.path, t.before[ln.index], min(cmp.Or(t.after[ln.index], end), cmp.Or(ln.overdue, end)))
	}
}

// arrived is for a delivery that should not have come. The line is nil if it is of none that is known.
func (t *tracer) arrived(x *examples, ln *line, tick int) {
	switch {
	case t == nil:
	case ln != nil:
		t.note(x, ln.path, ln.tick, tick)
	default:
		t.note(x, "", 0, tick)
	}
}

func (t *tracer) noteCorrupt(data []byte) {
	if t != nil && len(t.corruptions) < mostSpans {
		t.corruptions = append(t.corruptions, corruptDelivery{t.model.tick, string(data)})
	}
}

// corrupt puts each delivery that was no record down to the first line that overlaps it and never
// arrived whole.
func (t *tracer) corrupt(x *examples, arrivals []int) {
	if t == nil {
		return
	}
	const mostLines = 2000
	var absent []*line
	for i, ln := range t.model.lines {
		if arrivals[i] == 0 && ln.copyOf == nil && len(absent) < mostLines {
			absent = append(absent, ln)
		}
	}
	for _, d := range t.corruptions {
		if i := slices.IndexFunc(absent, func(ln *line) bool { return ln.tick < d.tick && overlaps(ln.body.raw(), d.data) }); i >= 0 {
			t.note(x, absent[i].path, t.before[absent[i].index], d.tick)
		} else {
			t.arrived(x, nil, d.tick)
		}
	}
}

// A corruptDelivery is one that was no record.
type corruptDelivery struct {
	tick int
	data string
}

// overlaps reports whether a delivery is part of a line, or has the line's start in it.
func overlaps(line, delivery string) bool {
	const start = 12
	return delivery != "" && strings.Contains(line, delivery) || len(line) >= start && strings.Contains(delivery, line[:start])
}

// excused notes a line that was not owed, and never arrived.
func (t *tracer) excused(ln *line) {
	switch {
	case t == nil:
	case ln.lostInPowerLoss:
		t.missing[spec.NeverSynced]++
	case t.model.refusals[ln.body] == history.Discarded:
		t.missing[spec.NeverTaken]++
	case ln.generation.ended:
		t.missing[spec.DestroyedUnread]++
	default:
		t.missing[spec.NotDue]++
	}
}
