package shipper

import (
	"context"

	"github.com/shipwreck/shipwreck/reference/feed"
)

// A Delivery is consecutive records of one stream. A stream and a sequence
// number never name two different records, so a sink gets each exactly once by
// dropping the numbers that it has seen. It must do so record by record: after
// a crash, the same records may be grouped differently.
type Delivery struct {
	// Stream is random, and lasts as long as the state directory.
	Stream string
	// Sequence numbers the first record. The others follow densely, from run to
	// run. A stream starts at 0.
	Sequence uint64
	Runs     []feed.Run
}

// Len returns the number of records.
func (d Delivery) Len() int { return countRecords(d.Runs) }

func countRecords(runs []feed.Run) (count int) {
	for _, run := range runs {
		count += len(run.Records)
	}
	return count
}

// A Sink takes deliveries, one at a time and in order. Under Run and Drain it may be
// called on another goroutine, while the sources are read and the log is written.
type Sink interface {
	// Deliver acknowledges all of d by returning nil. After an error d is offered
	// again. Deliver must neither change d's slices nor keep them.
	Deliver(ctx context.Context, d Delivery) error
}
