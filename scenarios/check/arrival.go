package check

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// arrivals is what the sink has seen.
type arrivals struct {
	forms   map[string]*body
	bodies  []*body
	streams map[string]*keySet
	// corrupt are the deliveries that are no record.
	corrupt examples
	// early are the deliveries of a line that had no line feed yet. They are corrupt
	// unless its file ends there.
	early [][]byte
	// collector is nil unless the records behind the counts are wanted.
	collector *badRecordCollector

	// long are the bodies over the declared limit, and unfinished the starts of
	// those whose remaining pieces are still to come.
	long       []*body
	unfinished []string
	pieces     map[string]bool
	// doubtful are the starts that stay unfinished only in case the piece that followed them was another's.
	doubtful map[string]bool
	// fullSized are the last few records to arrive whose last or only piece was full.
	fullSized []fullRecord
	// unordered are the bodies whose last pieces could not be told apart, or that may have been sent ahead.
	unordered map[*body]bool
	// repeatedPieces are the ticks at which a piece came a second time.
	repeatedPieces []int
}

// A keySet is the sequence numbers that the sink has seen in one stream: a run of
// them from the first, which is nearly always all, and any others.
type keySet struct {
	first, run uint64
	others     map[uint64]bool
}

// add reports whether the number is new.
func (k *keySet) add(sequence uint64) bool {
	switch {
	case sequence-k.first < k.run || k.others[sequence]:
		return false
	case sequence-k.first == k.run:
		k.run++
	case k.others == nil:
		k.others = map[uint64]bool{sequence: true}
	default:
		k.others[sequence] = true
	}
	return true
}

// afterPartOfHole finds a line that came with only some of the NULs before it, as from a reader
// that was in the hole when it appeared. That is as good as all or none, if both are allowed.
func (a *arrivals) afterPartOfHole(data []byte) *body {
	if len(data) == 0 || data[0] != 0 {
		return nil
	}
	b := a.forms[string(bytes.TrimLeft(data, "\x00"))]
	if b == nil || !slices.ContainsFunc(b.forms, func(form string) bool { return strings.HasSuffix(form, string(data)) }) {
		return nil
	}
	return b
}

func (m *DeliveryModel) deliver(e *history.Event) {
	a := &m.arrivals
	b := cmp.Or(a.forms[string(e.Data)], a.afterPartOfHole(e.Data))
	if e.Name != "" {
		keys := a.streams[e.Name]
		if keys == nil {
			keys = &keySet{first: e.Offset}
			a.streams[e.Name] = keys
		}
		if !keys.add(e.Offset) {
			if b != nil {
				b.deduplicated = append(b.deduplicated, m.tick)
			} else if m.claims.MaxLine.Bytes == 0 || !a.pieces[string(e.Data)] {
				m.corrupted(e.Data)
			}
			return
		}
	}
	switch {
	case len(a.unfinished) > 0 && m.continuePiece(string(e.Data)):
	case (m.followsGarbage(e.Data) || m.wantedMoreAfterFullRecord(string(e.Data))) && m.continueRecord(string(e.Data)):
	case b != nil:
		m.arriveWhole(b, e.Data)
	case m.firstPiece(string(e.Data)):
	case m.continueRecord(string(e.Data)):
	case m.holdPiece(e.Data):
	case a.pieces[string(e.Data)]:
		a.repeatedPieces = append(a.repeatedPieces, m.tick)
	case m.isUnended(e.Data):
		a.early = append(a.early, e.Data)
	default:
		m.corrupted(e.Data)
	}
	m.joinHeldPieces()
}

func (m *DeliveryModel) arrive(b *body) {
	if b.arrivals = append(b.arrivals, m.tick); m.overtaking.allowed() {
		m.arrivals.unordered[b] = true
	}
	m.satisfyWait(b)
}

// retract undoes an arrival. A wait that it has ended stays ended.
func (m *DeliveryModel) retract(b *body, tick int) {
	same := func(other int) bool { return other == tick }
	b.arrivals, b.unawaited = slices.DeleteFunc(b.arrivals, same), slices.DeleteFunc(b.unawaited, same)
}

func (m *DeliveryModel) corrupted(data []byte) {
	if m.endsFramedFile(data) {
		m.noteFramedEnding(data)
		return
	}
	if m.outlivesRefusedPiece(data) || m.outlivesDestroyedPiece(data) {
		return
	}
	m.arrivals.collector.addCorrupt(data)
	m.tracer.noteCorrupt(data)
	m.arrivals.corrupt.add(func() string { return history.Quote(data) + m.resembles(data) })
}
