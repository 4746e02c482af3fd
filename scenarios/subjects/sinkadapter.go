package subjects

import (
	"context"
	"errors"
	"strings"

	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/shipper/sink"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// An httpAdapter reads the simulated sink's errors as the reference's HTTP sink reads real ones.
type httpAdapter struct{ sink subject.Sink }

func (a httpAdapter) Deliver(_ context.Context, d shipper.Delivery) error {
	// The simulated sink keeps every number.
	stream := strings.TrimSuffix(d.Stream, shipper.LateSuffix)
	err := follow(a.sink, subject.Batch{Stream: stream, Sequence: d.Sequence, Records: d.Bodies()})
	failure, known := errors.AsType[*subject.SinkError](err)
	if !known || failure.Failure == subject.Unreachable {
		return err
	}
	cause := shipper.Unexplained
	if failure.Failure == subject.Answered {
		cause = sink.CauseOf(failure.Status)
	}
	if cause == shipper.Unexplained && d.Len() == 1 {
		if empty, fails := errors.AsType[*subject.SinkError](a.sink.Deliver(subject.Batch{})); fails && empty.Status == failure.Status {
			cause = shipper.Unavailable
		}
	}
	return &shipper.DeliveryError{Err: err, Cause: cause, RetryAfter: failure.RetryAfter}
}

// follow delivers a batch, and again where a redirect points.
func follow(to subject.Sink, batch subject.Batch) error {
	err := to.Deliver(batch)
	if failure, known := errors.AsType[*subject.SinkError](err); known && failure.Location != nil {
		return failure.Location.Deliver(batch)
	}
	return err
}
