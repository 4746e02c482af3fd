package subject

import (
	"fmt"
	"time"
)

// A SinkError is what an HTTP client would know of a delivery that was not acknowledged.
type SinkError struct {
	Failure Failure
	// Status is that of the answer, if there was one, and RetryAfter the wait that it asked for.
	Status     int
	RetryAfter time.Duration
	// Location is where a 307 or a 308 says to deliver the same batch.
	Location Sink
}

// A Failure is how far a delivery got.
type Failure int

// The failures.
const (
	// Answered is an answer with a status that is no success.
	Answered Failure = iota
	// Unreachable is a closed port, so nothing was sent.
	Unreachable
	// Disconnected and TimedOut leave it unknown whether the records were taken.
	Disconnected
	TimedOut
)

func (e *SinkError) Error() string {
	switch e.Failure {
	case Unreachable:
		return "the sink's port is closed"
	case Disconnected:
		return "the connection broke before the sink answered"
	case TimedOut:
		return "the sink did not answer in time"
	default:
		return fmt.Sprintf("the sink answered %d", e.Status)
	}
}
