package play

// A Sink is the destination of a shipper, as a scenario makes it misbehave.
type Sink interface {
	// SinkDown makes the sink refuse, or accept again. It and the next three are
	// called only in a world that has SinkFaults.
	SinkDown(down bool)
	// SinkStall makes the sink leave deliveries unanswered, or go on again.
	SinkStall(stalled bool)
	// LoseAck makes the sink take the next delivery and answer with an error, and
	// returns a function that tells whether it has.
	LoseAck() (happened func() bool)
	// DropDelivery is like LoseAck, but the sink does not take the delivery.
	DropDelivery() (happened func() bool)
}
