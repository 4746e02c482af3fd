package flow

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"
)

// Options configure a Repository. Only Dir is required, and the others may
// differ from one Open to the next.
type Options struct {
	// Dir is the repository's own directory. It is created if need be.
	Dir string
	// Queues names the queues that sessions may use. Flow files in any other
	// queue are orphans: they are kept, and return when their queue does.
	Queues []string
	// DropOrphans makes Open remove the orphans for good.
	DropOrphans bool
	// SwapThreshold is how many flow files a queue keeps in memory at its head,
	// 20,000 by default. Those behind go to disk SwapSize at a time, 10,000 by
	// default.
	SwapThreshold, SwapSize int
	// SegmentBytes is the size from which a journal segment or a content file
	// takes nothing more, 4 MiB by default.
	SegmentBytes int64
	// CheckpointInterval is how often Maintain takes a checkpoint, 20 s by
	// default.
	CheckpointInterval time.Duration
	// CheckpointBytes is the growth of the journal at which a commit takes a
	// checkpoint, four segments by default. The size of the last checkpoint
	// counts instead if it is larger, so that checkpoints cost no more to write
	// than the journal does.
	CheckpointBytes int64
	// Penalty is how long RollbackPenalised holds flow files back, 30 s by
	// default.
	Penalty time.Duration
	// Now is the clock. Nil means time.Now.
	Now func() time.Time
	// Rand supplies the journal's salts. Nil means crypto/rand.
	Rand io.Reader
}

func (o Options) withDefaults() (Options, error) {
	switch {
	case o.Dir == "":
		return o, errors.New("no directory is given")
	case slices.Contains(o.Queues, ""):
		return o, errors.New("a queue has no name")
	case min(o.SwapThreshold, o.SwapSize) < 0, min(o.SegmentBytes, o.CheckpointBytes) < 0, min(o.CheckpointInterval, o.Penalty) < 0:
		return o, errors.New("a size or a duration is negative")
	}
	o.SwapThreshold = cmp.Or(o.SwapThreshold, 20_000)
	o.SwapSize = cmp.Or(o.SwapSize, 10_000)
	o.SegmentBytes = cmp.Or(o.SegmentBytes, 4<<20)
	o.CheckpointInterval = cmp.Or(o.CheckpointInterval, 20*time.Second)
	o.CheckpointBytes = cmp.Or(o.CheckpointBytes, 4*min(o.SegmentBytes, 1<<60))
	o.Penalty = cmp.Or(o.Penalty, 30*time.Second)
	if o.Now == nil {
		o.Now = time.Now
	}
	return o, nil
}
