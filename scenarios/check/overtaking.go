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
	// mayHaveFailed is set if a delivery may have failed since the last record was taken.
	mayHaveFailed bool
	// ahead are pieces that came before their turn, and wait for the start of their line.
	ahead [][]byte
}

// apply follows the model's own handling of each event.
func (o *overtaking) apply(m *DeliveryModel, e *history.Event) {
	switch e.Kind {
	case history.Unexplained:
		o.unexplained, o.mayHaveFailed = true, true
	case history.SinkUp, history.Hung, history.AckLost, history.Refused, history.Rejected, history.Discarded:
		o.mayHaveFailed = true
	case history.Acknowledged:
		// A fault that lasts does not tell of each failure.
		o.mayHaveFailed = m.sinkDown
	case history.Delivered:
		o.mayHaveFailed = false
	default:
	}
}

// allowed reports whether the record that is arriving may have been sent ahead.
func (o *overtaking) allowed() bool { return o.unexplained && o.mayHaveFailed }

// holdPiece keeps a piece that continues nothing yet, if it may have passed the ones before it.
func (m *DeliveryModel) holdPiece(data []byte) bool {
	o := &m.overtaking
	held := slices.ContainsFunc(m.arrivals.long, func(b *body) bool {
		return (o.allowed() || m.refusals[b] != 0) && b.lacksArrivals() && b.holds(string(data))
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
