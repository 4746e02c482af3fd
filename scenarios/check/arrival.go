package check

import (
	"slices"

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
	// inquest is nil unless the records behind the counts are wanted.
	inquest *inquest

	// long are the bodies over the declared limit, and unfinished the starts of
	// those whose remaining pieces are still to come.
	long       []*body
	unfinished []string
	pieces     map[string]bool
	// fullSized are the last few records to arrive that were as long as a first piece.
	fullSized []fullRecord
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

func (l *DeliveryModel) deliver(e *history.Event) {
	a := &l.arrivals
	b := a.forms[string(e.Data)]
	if e.Name != "" {
		keys := a.streams[e.Name]
		if keys == nil {
			keys = &keySet{first: e.Offset}
			a.streams[e.Name] = keys
		}
		if !keys.add(e.Offset) {
			if b != nil {
				b.echoes = append(b.echoes, l.tick)
			} else if l.claims.MaxLine.Bytes == 0 || !a.pieces[string(e.Data)] {
				l.corrupted(e.Data)
			}
			return
		}
	}
	switch {
	case len(a.unfinished) > 0 && l.continuePiece(string(e.Data)):
	case b != nil:
		l.arriveWhole(b, e.Data)
	case l.firstPiece(string(e.Data)):
	case l.continueRecord(string(e.Data)):
	case a.pieces[string(e.Data)]:
		a.repeatedPieces = append(a.repeatedPieces, l.tick)
	case l.isUnended(e.Data):
		a.early = append(a.early, e.Data)
	default:
		l.corrupted(e.Data)
	}
}

func (l *DeliveryModel) arrive(b *body) {
	b.arrivals = append(b.arrivals, l.tick)
	l.satisfyWait(b)
}

// retract undoes an arrival. A wait that it has ended stays ended.
func (l *DeliveryModel) retract(b *body, tick int) {
	same := func(other int) bool { return other == tick }
	b.arrivals, b.unclaimed = slices.DeleteFunc(b.arrivals, same), slices.DeleteFunc(b.unclaimed, same)
}

func (l *DeliveryModel) corrupted(data []byte) {
	if l.endsFramedFile(data) {
		return
	}
	l.arrivals.inquest.reject(data)
	l.arrivals.corrupt.add(func() string { return history.Quote(data) + l.resembles(data) })
}
