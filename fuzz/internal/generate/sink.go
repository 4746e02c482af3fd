package generate

import "fmt"

// Moves on a shipper's sink.

// toggleSink begins an outage, or ends whatever fault the sink has.
func (g *generator) toggleSink() {
	switch {
	case g.sinkDown:
		g.step("sink up")
	case g.oneIn(2):
		g.step("sink down")
	default:
		g.step("sink %s", oneOf(g, "close", "reset", "hang-up", "stall", "late", "late", "status 429 2s", "status 500", "status 400", "status 401", "status 413"))
	}
	g.sinkDown = !g.sinkDown
}

// failDelivery spoils one delivery.
func (g *generator) failDelivery() {
	g.step("sink %s", oneOf(g, "lose-ack", "lose-ack", "drop", "partial"))
}

// restrictSink has the sink refuse some deliveries for what they are, until it is up again. The
// sizes lie among those of the lines that are written.
func (g *generator) restrictSink() {
	g.sinkDown = true
	g.step("sink %s", oneOf(g, fmt.Sprint("limit ", oneOf(g, 60, 100, 700)), fmt.Sprint("reject ", oneOf(g, 33, 60, 250)), fmt.Sprint("redirect ", oneOf(g, 307, 308))))
}
