package play

import "github.com/shipwreck/shipwreck/scenarios/sinkfault"

// A Sink is the destination of a shipper, as a scenario makes it misbehave.
type Sink interface {
	// Inject gives the sink a fault whose needs the world has. An error is the harness's.
	Inject(*sinkfault.Injection) error
	// SinkFault is the fault that lasts, or nil.
	SinkFault() *sinkfault.Injection
	// SinkProtocol is asked only of a sink that can have faults.
	SinkProtocol() sinkfault.Protocol
}
