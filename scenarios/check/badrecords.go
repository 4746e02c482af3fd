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

// The bad records that are kept are bounded, however much went wrong.
const (
	recordsPerKind = 100
	recordBytes    = 400
	piecesShown    = 20
)

// A badRecordCollector gathers the records behind a result's counts. A nil one gathers nothing.
type badRecordCollector struct {
	records []spec.BadRecord
	noted   map[spec.ErrorKind]int
	// corrupt are the deliveries that were no record, in order.
	corrupt []string
}

func (c *badRecordCollector) addCorrupt(data []byte) {
	if c != nil {
		c.corrupt = append(c.corrupt, string(data))
	}
}

func (c *badRecordCollector) note(kind spec.ErrorKind, ln *line, arrived ...string) {
	if c == nil {
		return
	}
	before := c.noted[kind]
	if c.noted[kind] += max(1, len(arrived)); before >= recordsPerKind {
		return
	}
	bad := spec.BadRecord{Fate: kind}
	if ln != nil {
		bad.Line, bad.Written = ln.name(), history.Escape(ln.body.raw(), recordBytes)
	}
	for _, piece := range arrived[:min(len(arrived), piecesShown)] {
		bad.Arrived = append(bad.Arrived, history.Escape(piece, recordBytes))
	}
	c.records = append(c.records, bad)
}

func (b *body) raw() string {
	if len(b.forms) == 0 {
		return b.text
	}
	return b.forms[0]
}

// findBadRecords tells apart what went wrong in a shipper's history. It returns the first
// hundred records of each kind, and counts that add up to the corrupt ones of its result.
func findBadRecords(events history.History, claims spec.Claims) (spec.Damage, []spec.BadRecord) {
	c := &badRecordCollector{noted: map[spec.ErrorKind]int{}}
	m := replay(events, claims, c)
	m.checkDelivery(&Result{})
	if len(c.corrupt) > 0 {
		c.classifyCorrupt(m.arrivals.bodies)
	}
	order := []spec.ErrorKind{spec.RecordLost, spec.RecordRepeated, spec.RecordSplit, spec.RecordCut, spec.RecordMangled, spec.RecordStray}
	slices.SortStableFunc(c.records, func(a, b spec.BadRecord) int {
		return cmp.Compare(slices.Index(order, a.Fate), slices.Index(order, b.Fate))
	})
	return spec.Damage{Split: c.noted[spec.RecordSplit], Cut: c.noted[spec.RecordCut], Mangled: c.noted[spec.RecordMangled], Stray: c.noted[spec.RecordStray]}, c.records
}

// classifyCorrupt looks each corrupt delivery up in an index of all lines, so that its time does
// not grow with the product of the two.
func (c *badRecordCollector) classifyCorrupt(bodies []*body) {
	const candidates = 16
	bodies = slices.DeleteFunc(slices.Clone(bodies), func(b *body) bool { return len(b.lines) == 0 })
	var all []byte
	starts := make([]int, len(bodies))
	for i, b := range bodies {
		all = append(all, '\n')
		starts[i], all = len(all), append(all, b.raw()...)
	}
	index, taken := suffixarray.New(all), make([]bool, len(c.corrupt))
	for i, piece := range c.corrupt {
		if taken[i] {
			continue
		}
		kind, pieces := spec.RecordMangled, []string{piece}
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
				kind, origin = spec.RecordCut, bodies[n].lines[0]
			}
			if at != starts[n] {
				continue
			}
			if rest := c.complete(bodies[n].raw()[len(piece):], i, taken); len(rest) > 0 {
				kind, origin, pieces = spec.RecordSplit, bodies[n].lines[0], append(pieces, rest...)
				break
			}
		}
		c.note(kind, origin, pieces...)
	}
}

// complete takes the later deliveries that make up the rest of a line, if there are
// such. A shipper may drop what it splits at, and the spaces around it.
func (c *badRecordCollector) complete(rest string, after int, taken []bool) (pieces []string) {
	const between, window = "\x00\r\n\t ", 64
	var used []int
	for i := after + 1; i < len(c.corrupt) && i <= after+window; i++ {
		piece := strings.TrimLeft(c.corrupt[i], between)
		if left, ok := strings.CutPrefix(strings.TrimLeft(rest, between), piece); ok && piece != "" && !taken[i] {
			rest, after, used = left, i, append(used, i)
		}
	}
	if strings.Trim(rest, between) != "" {
		return nil
	}
	for _, i := range used {
		taken[i], pieces = true, append(pieces, c.corrupt[i])
	}
	return pieces
}

// badRecords are those that a log, a broker or a set of queues lost, repeated or made up: a
// hundred at most of each kind, in the order of their bytes.
func (errs *readErrors) badRecords() (_ spec.Damage, found []spec.BadRecord) {
	kinds := map[*examples]spec.ErrorKind{&errs.lost: spec.RecordLost, &errs.repeated: spec.RecordRepeated, &errs.twice: spec.RecordRepeated, &errs.corrupt: spec.RecordMangled}
	records := map[spec.ErrorKind][]string{}
	for wrong := range errs.seen {
		records[kinds[wrong.list]] = append(records[kinds[wrong.list]], wrong.record)
	}
	for _, kind := range []spec.ErrorKind{spec.RecordLost, spec.RecordRepeated, spec.RecordMangled} {
		slices.Sort(records[kind])
		for _, record := range records[kind][:min(len(records[kind]), recordsPerKind)] {
			if shown := history.Escape(record, recordBytes); kind == spec.RecordMangled {
				found = append(found, spec.BadRecord{Fate: kind, Arrived: []string{shown}})
			} else {
				found = append(found, spec.BadRecord{Fate: kind, Written: shown})
			}
		}
	}
	return spec.Damage{}, found
}
