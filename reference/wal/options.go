package wal

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"time"
)

// DefaultSegmentBytes is used when Options.SegmentBytes is zero.
const DefaultSegmentBytes = 16 << 20

// Options tune a Log. They may differ from one Open to the next.
type Options struct {
	// SegmentBytes is the size from which a segment takes no further batch. A
	// batch is never split, so a segment can be larger.
	SegmentBytes int64
	// SegmentAge is the age of its first record from which a segment takes no
	// further batch. Zero means no limit.
	SegmentAge time.Duration
	// Preallocate keeps NULs written ahead of the last frame, so that most syncs
	// have no change of size to record.
	Preallocate bool
	// KeepDir, if set, takes a copy of a suspect tail before Open cuts it. See Cut.
	KeepDir string
	// Sync says what Wait promises.
	Sync SyncPolicy
	// Retention says what Maintain removes.
	Retention Retention
	// Keep returns the oldest offset that retention must spare. Maintain calls it
	// with no lock held. Nil spares nothing, and Trim does not ask.
	Keep func() uint64
	// Now is the clock, and may be called from several goroutines. Nil means
	// time.Now if an option is a duration. Otherwise records go undated, and a
	// later Open with a clock takes them to have been written just then.
	Now func() time.Time
	// Rand supplies the segments' salts. Nil means crypto/rand.
	Rand io.Reader
}

// A SyncPolicy trades safety for speed. With the zero value, Wait returns once
// the batch is durable. Otherwise it returns once the batch is written and would
// survive a kill, and each field that is set bounds what a power loss or a failed
// sync can take. Readers see only durable records under any policy.
type SyncPolicy struct {
	// Records: fewer than this many acknowledged records are lost.
	Records int
	// Interval: no record is lost that had been acknowledged this long ago when
	// the last successful Maintain began.
	Interval time.Duration
}

// due reports whether to sync so many records, of which the oldest has waited so
// long. A negative wait means that the clock stepped back and hid the true one.
func (p SyncPolicy) due(records uint64, waited time.Duration) bool {
	return p == SyncPolicy{} ||
		p.Records > 0 && records >= uint64(p.Records) ||
		p.Interval > 0 && (waited >= p.Interval || waited < 0)
}

// Retention lets Maintain remove whole segments, oldest first. A limit of zero
// is not set, and with neither set everything is kept. With both set, a segment
// goes only when both allow it.
type Retention struct {
	// Age lets a segment go once its newest record is this old.
	Age time.Duration
	// Bytes lets a segment go if those after it hold at least this much.
	Bytes int64
	// Either makes one limit enough, so that Bytes caps a log that is still
	// young and Age empties one that is still small.
	Either bool
}

// allows reports whether a segment of this age may go, leaving so many bytes.
func (r Retention) allows(age time.Duration, left int64) bool {
	old, surplus := r.Age > 0 && age >= r.Age, r.Bytes > 0 && left >= r.Bytes
	if r.Age > 0 && r.Bytes > 0 && !r.Either {
		return old && surplus
	}
	return old || surplus
}

// complete checks the options and fills in the defaults.
func (o *Options) complete() error {
	for _, option := range [...]struct {
		name  string
		value int64
	}{
		{"segment size", o.SegmentBytes},
		{"segment age", int64(o.SegmentAge)},
		{"sync count", int64(o.Sync.Records)},
		{"sync interval", int64(o.Sync.Interval)},
		{"retention age", int64(o.Retention.Age)},
		{"retention size", o.Retention.Bytes},
	} {
		if option.value < 0 {
			return fmt.Errorf("the %s is negative", option.name)
		}
	}
	o.SegmentBytes = cmp.Or(o.SegmentBytes, DefaultSegmentBytes)
	o.Rand = cmp.Or(o.Rand, rand.Reader)
	if o.Now == nil && cmp.Or(o.SegmentAge, o.Sync.Interval, o.Retention.Age) > 0 {
		o.Now = time.Now
	}
	return nil
}

func (o *Options) now() time.Time {
	if o.Now == nil {
		return time.Time{}
	}
	return o.Now()
}

// date turns a result of now into the form that frames hold.
func (o *Options) date(now time.Time) int64 {
	if o.Now == nil {
		return undated
	}
	return now.UnixNano()
}
