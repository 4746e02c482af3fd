package shipper

import (
	"context"

	"github.com/shipwreck/shipwreck/reference/internal/feed"
)

type (
	// A Source turns files into batches. See packages taildir and spooldir.
	Source = feed.Source
	// A Batch is what a Source read in one call, and how that moved its positions.
	Batch = feed.Batch
	// A Mark is one change to a Source's stored positions.
	Mark = feed.Mark
	// A Run is consecutive records of one file, which share their headers.
	Run = feed.Run
	// A Header is a name and a value that travel with records.
	Header = feed.Header
	// A Record is one line, or one group of lines, without its terminator.
	Record = feed.Record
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
	Runs     []Run
}

// Len returns the number of records.
func (d Delivery) Len() int { return countRecords(d.Runs) }

func countRecords(runs []Run) (count int) {
	for _, run := range runs {
		count += len(run.Records)
	}
	return count
}

// A Sink takes deliveries, one at a time and in order.
type Sink interface {
	// Deliver acknowledges all of d by returning nil. After an error d is offered
	// again. Deliver must neither change d's slices nor keep them.
	Deliver(ctx context.Context, d Delivery) error
}
