package check

import (
	"cmp"
	"index/suffixarray"
	"slices"
	"sort"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Findings are bounded, however much went wrong.
const (
	findingsPerFate = 100
	findingBytes    = 400
	piecesShown     = 20
)

// An inquest gathers the records behind a judgement's counts. A nil one gathers nothing.
type inquest struct {
	findings []spec.BadRecord
	noted    map[spec.ErrorKind]int
	// rejects are the deliveries that were no record, in order.
	rejects []string
}

func (q *inquest) reject(data []byte) {
	if q != nil {
		q.rejects = append(q.rejects, string(data))
	}
}

func (q *inquest) note(fate spec.ErrorKind, ln *line, arrived ...string) {
	if q == nil {
		return
	}
	before := q.noted[fate]
	if q.noted[fate] += max(1, len(arrived)); before >= findingsPerFate {
		return
	}
	f := spec.BadRecord{Fate: fate}
	if ln != nil {
		f.Line, f.Written = ln.name(), history.Escape(ln.body.raw(), findingBytes)
	}
	for _, piece := range arrived[:min(len(arrived), piecesShown)] {
		f.Arrived = append(f.Arrived, history.Escape(piece, findingBytes))
	}
	q.findings = append(q.findings, f)
}

func (b *body) raw() string {
	if len(b.forms) == 0 {
		return b.text
	}
	return b.forms[0]
}

// examine tells apart what went wrong in a shipper's history. It returns the first
// hundred records of each fate, and counts that add up to the corrupt ones of its result.
func examine(events history.History, claims spec.Claims) (spec.Damage, []spec.BadRecord) {
	l, q := NewDeliveryModel(claims), &inquest{noted: map[spec.ErrorKind]int{}}
	l.arrivals.inquest = q
	for i := range events {
		l.Apply(&events[i])
	}
	l.checkDelivery(&Result{})
	if len(q.rejects) > 0 {
		q.sortRejects(l.arrivals.bodies)
	}
	order := []spec.ErrorKind{spec.RecordLost, spec.RecordRepeated, spec.RecordSplit, spec.RecordCut, spec.RecordMangled, spec.RecordStray}
	slices.SortStableFunc(q.findings, func(a, b spec.BadRecord) int {
		return cmp.Compare(slices.Index(order, a.Fate), slices.Index(order, b.Fate))
	})
	return spec.Damage{Split: q.noted[spec.RecordSplit], Cut: q.noted[spec.RecordCut], Mangled: q.noted[spec.RecordMangled], Stray: q.noted[spec.RecordStray]}, q.findings
}

// sortRejects looks each reject up in an index of all lines, so that its time does
// not grow with the product of the two.
func (q *inquest) sortRejects(bodies []*body) {
	const candidates = 16
	bodies = slices.DeleteFunc(slices.Clone(bodies), func(b *body) bool { return len(b.lines) == 0 })
	var all []byte
	starts := make([]int, len(bodies))
	for i, b := range bodies {
		all = append(all, '\n')
		starts[i], all = len(all), append(all, b.raw()...)
	}
	index, taken := suffixarray.New(all), make([]bool, len(q.rejects))
	for i, piece := range q.rejects {
		if taken[i] {
			continue
		}
		fate, pieces := spec.RecordMangled, []string{piece}
		var origin *line
		// Those that it could begin come first.
		places := index.Lookup([]byte("\n"+piece), candidates)
		for k := range places {
			places[k]++
		}
		for _, at := range append(places, index.Lookup([]byte(piece), candidates)...) {
			n := sort.SearchInts(starts, at+1) - 1
			if n < 0 || piece == "" || at+len(piece) > starts[n]+len(bodies[n].raw()) {
				continue
			}
			if origin == nil {
				fate, origin = spec.RecordCut, bodies[n].lines[0]
			}
			if at != starts[n] {
				continue
			}
			if rest := q.complete(bodies[n].raw()[len(piece):], i, taken); len(rest) > 0 {
				fate, origin, pieces = spec.RecordSplit, bodies[n].lines[0], append(pieces, rest...)
				break
			}
		}
		q.note(fate, origin, pieces...)
	}
}

// complete takes the later rejects that make up the rest of a line, if there are
// such. A shipper may drop what it splits at, and the spaces around it.
func (q *inquest) complete(rest string, after int, taken []bool) (pieces []string) {
	const between, window = "\x00\r\n\t ", 64
	var used []int
	for i := after + 1; i < len(q.rejects) && i <= after+window; i++ {
		piece := strings.TrimLeft(q.rejects[i], between)
		if left, ok := strings.CutPrefix(strings.TrimLeft(rest, between), piece); ok && piece != "" && !taken[i] {
			rest, after, used = left, i, append(used, i)
		}
	}
	if strings.Trim(rest, between) != "" {
		return nil
	}
	for _, i := range used {
		taken[i], pieces = true, append(pieces, q.rejects[i])
	}
	return pieces
}

// badRecords are those that a log, a broker or a set of queues lost, repeated or made up: a
// hundred at most of each kind, in the order of their bytes.
func (f *findings) badRecords() (_ spec.Damage, found []spec.BadRecord) {
	fates := map[*examples]spec.ErrorKind{&f.lost: spec.RecordLost, &f.repeated: spec.RecordRepeated, &f.twice: spec.RecordRepeated, &f.corrupt: spec.RecordMangled}
	records := map[spec.ErrorKind][]string{}
	for wrong := range f.seen {
		records[fates[wrong.list]] = append(records[fates[wrong.list]], wrong.record)
	}
	for _, fate := range []spec.ErrorKind{spec.RecordLost, spec.RecordRepeated, spec.RecordMangled} {
		slices.Sort(records[fate])
		for _, record := range records[fate][:min(len(records[fate]), findingsPerFate)] {
			if shown := history.Escape(record, findingBytes); fate == spec.RecordMangled {
				found = append(found, spec.BadRecord{Fate: fate, Arrived: []string{shown}})
			} else {
				found = append(found, spec.BadRecord{Fate: fate, Written: shown})
			}
		}
	}
	return spec.Damage{}, found
}
