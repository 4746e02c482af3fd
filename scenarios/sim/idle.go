package sim

import (
	"errors"

	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// Idle returns a subject that never starts. A scenario can be rehearsed on it, and
// it must pass none.
func Idle() *subject.Subject {
	idle := errors.New("this subject does nothing")
	return &subject.Subject{
		Name: "idle", Features: spec.Features(),
		Claims:      spec.Claims{Delivery: spec.ExactlyOnceDelivery, PowerLoss: true, ReadsInPlace: true},
		OpenShipper: func(subject.Env, spec.Setup, subject.Sink) (subject.Shipper, error) { return nil, idle },
		OpenBroker:  func(subject.Env, spec.Setup) (subject.Broker, error) { return nil, idle },
		OpenQueues:  func(subject.Env, spec.Setup) (subject.Queues, error) { return nil, idle },
		OpenLog:     func(subject.Env) (subject.Log, error) { return nil, idle },
	}
}
