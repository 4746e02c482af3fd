package check

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// A shipper cannot know whether an unexplained failure is the sink's or a record's, except by
// sending a later record. If the sink recovers just then, that record has overtaken others. So
// once there has been such an outage, the record that follows a failure may be out of order. No
// other may.
type overtaking struct {
	unexplained bool
	// discarded counts the records that the sink has refused for their own sake since it last took one.
	discarded int
	// mayHaveFailed is set if a delivery may have failed since the last record was taken.
	mayHaveFailed bool
	// ahead are pieces that came before their turn, and wait for the start of their line.
	ahead [][]byte
}

// likeAnOutage is a run of refused records that a shipper cannot tell from a sink which refuses all.
const likeAnOutage = 16

// apply follows the model's own handling of each event.
func (o *overtaking) apply(m *DeliveryModel, e *history.Event) {
	switch e.Kind {
	case history.Unexplained:
		o.unexplained, o.mayHaveFailed = true, true
	case history.SinkUp, history.Hung, history.AckLost, history.Refused, history.Rejected:
		o.mayHaveFailed = true
	case history.Discarded:
		o.discarded += len(e.Records)
		o.unexplained, o.mayHaveFailed = o.unexplained || o.discarded >= likeAnOutage, true
	case history.Acknowledged:
		// A fault that lasts does not tell of each failure.
		o.mayHaveFailed = m.sinkDown
	case history.Delivered:
		o.mayHaveFailed, o.discarded = false, 0
	default:
	}
}

// allowed reports whether the record that is arriving may have been sent ahead.
func (o *overtaking) allowed() bool { return o.unexplained && o.mayHaveFailed }

// holdPiece keeps a piece that continues nothing yet, if it may have passed the ones before it.
func (m *DeliveryModel) holdPiece(data []byte) bool {
	o := &m.overtaking
	held := m.awaitedAfterDamage(string(data)) || slices.ContainsFunc(m.arrivals.long, func(b *body) bool {
		return (o.allowed() || m.refusals[b] != 0) && b.arrivalsLeft() > 0 && b.holds(string(data))
	})
	if held {
		o.ahead = append(o.ahead, data)
	}
	return held
}

// joinHeldPieces gives those pieces to their lines whose turn has come.
func (m *DeliveryModel) joinHeldPieces() {
	o := &m.overtaking
	for i := 0; i < len(o.ahead); i++ {
		if m.tick++; m.continuePiece(string(o.ahead[i])) {
			o.ahead, i = slices.Delete(o.ahead, i, i+1), -1
		}
	}
}
