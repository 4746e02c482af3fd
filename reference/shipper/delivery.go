package shipper

import (
	"context"
	"time"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// LateSuffix is added to the stream of records that a later one has overtaken, so that a sink
// which keeps only the highest number of a stream does not take them for repeats. They keep their
// numbers, and an attempt that got no answer may have stored them. So a sink that keeps every
// number must leave the suffix out of its keys.
const LateSuffix = "-late"

// A Delivery is consecutive records of one stream. A stream and a sequence
// number never name two different records, so a sink gets each exactly once by
// dropping the numbers that it has seen. It must do so record by record: after
// a failure or a crash, the same records may be grouped differently.
type Delivery struct {
	// Stream is random, and new for the records that each run reads. A record keeps its stream
	// across restarts, until a Salvage. It may end in LateSuffix.
	Stream string
	// Sequence numbers the first record. The others follow densely, from run to
	// run. A stream may start at any number, and leaves out the records that were set aside.
	Sequence uint64
	Runs     []feed.Run
}

// Len returns the number of records.
func (d Delivery) Len() int { return countRecords(d.Runs) }

// Bodies returns the body of each record, in order.
func (d Delivery) Bodies() [][]byte {
	bodies := make([][]byte, 0, d.Len())
	for _, run := range d.Runs {
		for _, record := range run.Records {
			bodies = append(bodies, record.Body)
		}
	}
	return bodies
}

func countRecords(runs []feed.Run) (count int) {
	for _, run := range runs {
		count += len(run.Records)
	}
	return count
}

// A Sink takes deliveries, one at a time. They come in order unless it returns a
// DeliveryError that suspects the records. Under Run and Drain it may be called on
// another goroutine, while the sources are read and the log is written.
type Sink interface {
	// Deliver acknowledges all of d by returning nil. After an error d's records are
	// offered again, fewer at a time if it lasts. Deliver must neither change d's
	// slices nor keep them.
	Deliver(ctx context.Context, d Delivery) error
}

// A Rechecker is a Sink that can learn later that what it acknowledged did not arrive.
type Rechecker interface {
	// Recheck sends such records again. It is called whenever there is nothing to
	// deliver, and its error is retried as a delivery's is.
	Recheck(ctx context.Context) error
}

// A Cause says whether a delivery's records could be why it failed.
type Cause int

const (
	// Unavailable means that any records would have failed, as with a refused
	// connection. It is the cause of every error that is not a DeliveryError.
	Unavailable Cause = iota
	// Unexplained means that the receiver failed after it could have seen the records,
	// as with a timeout or an internal error.
	Unexplained
	// Refused means that the receiver rejected the request as invalid or too large.
	Refused
)

// A DeliveryError is how a Sink says what it knows of a failure.
type DeliveryError struct {
	Err   error
	Cause Cause
	// RetryAfter is the least time before the next attempt, whatever MaxBackoff is.
	RetryAfter time.Duration
}

func (e *DeliveryError) Error() string { return e.Err.Error() }
func (e *DeliveryError) Unwrap() error { return e.Err }
