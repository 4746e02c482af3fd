package broker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/reference/wal"
)

// The defaults of a topic, and the bounds that no option lifts.
const (
	DefaultMaxRecordBytes = 1 << 20
	DefaultMaxProducers   = 1024
	DefaultMaxTopics      = 1024

	MaxPartitions   = 1024
	MaxBatchRecords = 1 << 16

	maxTopicBytes      = 200
	maxProducerIDBytes = 128
)

// Options configure a Broker. They may differ from one Open to the next.
type Options struct {
	// Dir is the data directory, which is created if need be.
	Dir string
	// Defaults apply to every topic.
	Defaults TopicOptions
	// Topics override Defaults by name, field by field.
	Topics map[string]TopicOptions
	// MaxTopics is the number of topics at which no more are created, since each
	// partition holds a descriptor. Zero means DefaultMaxTopics.
	MaxTopics int
	// Now is the clock for sync intervals and retention. Nil means time.Now.
	Now func() time.Time
	// Rand supplies the segments' salts. Nil means crypto/rand.
	Rand io.Reader
	// Logger hears what recovery cut, repaired or could not open. Nil means silence.
	Logger *slog.Logger
}

// TopicOptions apply to each partition of a topic. A field that is zero, also one
// inside Sync or Retention, takes the default. An age, an interval, a number of
// records or a retained size that is negative turns that default off.
type TopicOptions struct {
	// Partitions defaults to 1. Raising it adds partitions; lowering it removes none.
	Partitions int
	// SegmentBytes and SegmentAge say when a segment is finished. Retention drops
	// whole segments.
	SegmentBytes int64
	SegmentAge   time.Duration
	// Sync says whether a batch may be acknowledged before it is durable. By
	// default it may not.
	Sync wal.SyncPolicy
	// Retention keeps everything by default.
	Retention wal.Retention
	// MaxRecordBytes defaults to DefaultMaxRecordBytes.
	MaxRecordBytes int
	// MaxProducers is how many producers a partition remembers. The one that has
	// stored nothing for longest goes first. It defaults to DefaultMaxProducers.
	MaxProducers int
}

// Validate returns the error that Open would give for these options.
func (o Options) Validate() error {
	switch {
	case o.Dir == "":
		return errors.New("no directory was given")
	case o.MaxTopics < 0:
		return errors.New("the limit on topics is negative")
	}
	if err := o.Defaults.validate(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Topics)) {
		if err := CheckTopic(name); err != nil {
			return err
		}
		if err := o.Topics[name].validate(); err != nil {
			return fmt.Errorf("topic %s: %w", name, err)
		}
	}
	return nil
}

func (t TopicOptions) validate() error {
	switch {
	case t.Partitions < 0 || t.Partitions > MaxPartitions:
		return fmt.Errorf("a topic has 1 to %d partitions, not %d", MaxPartitions, t.Partitions)
	case t.SegmentBytes < 0 || t.MaxRecordBytes < 0 || t.MaxProducers < 0:
		return errors.New("the segment size, the record size and the number of producers cannot be negative")
	}
	return nil
}

func (o Options) forTopic(name string) TopicOptions {
	own, usual := o.Topics[name], o.Defaults
	return TopicOptions{
		Partitions:     cmp.Or(own.Partitions, usual.Partitions, 1),
		SegmentBytes:   cmp.Or(own.SegmentBytes, usual.SegmentBytes, wal.DefaultSegmentBytes),
		SegmentAge:     inherit(own.SegmentAge, usual.SegmentAge),
		MaxRecordBytes: cmp.Or(own.MaxRecordBytes, usual.MaxRecordBytes, DefaultMaxRecordBytes),
		MaxProducers:   cmp.Or(own.MaxProducers, usual.MaxProducers, DefaultMaxProducers),
		Sync: wal.SyncPolicy{
			Records:  inherit(own.Sync.Records, usual.Sync.Records),
			Interval: inherit(own.Sync.Interval, usual.Sync.Interval),
		},
		Retention: wal.Retention{
			Age:    inherit(own.Retention.Age, usual.Retention.Age),
			Bytes:  inherit(own.Retention.Bytes, usual.Retention.Bytes),
			Either: own.Retention.Either || usual.Retention.Either,
		},
	}
}

func inherit[T ~int | ~int64](own, usual T) T { return max(cmp.Or(own, usual), 0) }

// CheckTopic returns an error that wraps ErrInvalid unless name can be a topic's.
// A topic is a directory, so its name has no separator and no leading dot. It has
// no capitals and only ASCII, or some filesystems would take two names for one.
func CheckTopic(name string) error {
	const letters, marks = "abcdefghijklmnopqrstuvwxyz0123456789", "._-"
	if len(name) > maxTopicBytes {
		return fmt.Errorf("%w: a topic's name has at most %d bytes, not %d", ErrInvalid, maxTopicBytes, len(name))
	}
	if strings.IndexAny(name, letters) != 0 || strings.TrimLeft(name, letters+marks) != "" {
		return fmt.Errorf("%w: topic %q must start with a-z or 0-9, and go on with those or any of %s", ErrInvalid, name, marks)
	}
	return nil
}
