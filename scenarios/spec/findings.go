package spec

import (
	"cmp"
	"index/suffixarray"
	"slices"
	"sort"
	"strings"
)

// A Fate is what went wrong with a record.
type Fate string

// The fates. [Damage] explains the last four.
const (
	FateLost     Fate = "lost"
	FateRepeated Fate = "repeated"
	FateSplit    Fate = "split"
	FateCut      Fate = "cut"
	FateMangled  Fate = "mangled"
	FateStray    Fate = "stray"
)

// A Finding is one record that went wrong. Its bytes are escaped as in Go, and
// abridged in the middle if they are long.
type Finding struct {
	Fate Fate `json:"fate"`
	// Line names the line, such as app.log#4, and Written is its text. A mangled
	// record has neither.
	Line    string `json:"line,omitempty"`
	Written string `json:"written,omitempty"`
	// Arrived is what the sink got, where that differs.
	Arrived []string `json:"arrived,omitempty"`
}

// Findings are bounded, however much went wrong.
const (
	findingsPerFate = 100
	findingBytes    = 400
	piecesShown     = 20
)

// An inquest gathers the records behind a judgement's counts. A nil one gathers nothing.
type inquest struct {
	findings []Finding
	noted    map[Fate]int
	// rejects are the deliveries that were no record, in order.
	rejects []string
}

func (q *inquest) reject(data []byte) {
	if q != nil {
		q.rejects = append(q.rejects, string(data))
	}
}

func (q *inquest) note(fate Fate, ln *line, arrived ...string) {
	if q == nil {
		return
	}
	before := q.noted[fate]
	if q.noted[fate] += max(1, len(arrived)); before >= findingsPerFate {
		return
	}
	f := Finding{Fate: fate}
	if ln != nil {
		f.Line, f.Written = ln.name(), visible(ln.body.raw(), findingBytes)
	}
	for _, piece := range arrived[:min(len(arrived), piecesShown)] {
		f.Arrived = append(f.Arrived, visible(piece, findingBytes))
	}
	q.findings = append(q.findings, f)
}

func (b *body) raw() string {
	if len(b.forms) == 0 {
		return b.text
	}
	return b.forms[0]
}

// Examine tells apart what went wrong in a shipper's history. It returns the first
// hundred records of each fate, and counts that add up to the corrupt ones of [Check].
func Examine(history History, claims Claims) (Damage, []Finding) {
	l, q := NewLedger(claims), &inquest{noted: map[Fate]int{}}
	l.arrivals.inquest = q
	for i := range history {
		l.Apply(&history[i])
	}
	l.checkDelivery(&Judgement{})
	if len(q.rejects) > 0 {
		q.sortRejects(l.arrivals.bodies)
	}
	order := []Fate{FateLost, FateRepeated, FateSplit, FateCut, FateMangled, FateStray}
	slices.SortStableFunc(q.findings, func(a, b Finding) int { return cmp.Compare(slices.Index(order, a.Fate), slices.Index(order, b.Fate)) })
	return Damage{Split: q.noted[FateSplit], Cut: q.noted[FateCut], Mangled: q.noted[FateMangled], Stray: q.noted[FateStray]}, q.findings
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
		fate, pieces := FateMangled, []string{piece}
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
				fate, origin = FateCut, bodies[n].lines[0]
			}
			if at != starts[n] {
				continue
			}
			if rest := q.complete(bodies[n].raw()[len(piece):], i, taken); len(rest) > 0 {
				fate, origin, pieces = FateSplit, bodies[n].lines[0], append(pieces, rest...)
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
