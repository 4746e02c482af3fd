// Package shipper moves records from sources to a sink through a write-ahead log.
//
// Each batch enters the log in one atomic append with the source positions that
// follow it, so no crash makes a source skip a record or read one twice. Records
// leave the log in order, numbered, and stay until the sink acknowledges them.
// A clean restart repeats nothing. A kill or a power loss repeats at most one
// Delivery, under the same numbers. A delivery takes no further source batch once
// it has 4,096 records or 1 MiB, and is halved for as long as it keeps failing.
//
// Errors are reports: the shipper keeps what it has and tries again on later
// steps. It never drops a record. One that the sink refuses while it takes others
// is set aside, as a file in RefusedDir. Damaged state is ErrDamaged, within the
// limits given by package wal, and Salvage keeps what is sound. Beyond MaxBuffer, the
// state directory needs room for about three segments and three copies of the sources'
// positions.
package shipper

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	defaultMaxBuffer  = 256 << 20
	defaultMinPoll    = 5 * time.Millisecond
	defaultPoll       = 100 * time.Millisecond
	defaultMaxBackoff = 5 * time.Second
)

// ErrClosed is returned by a Shipper that has been closed.
var ErrClosed = errors.New("the shipper is closed")

// Options configure a Shipper. StateDir and Sink are required.
type Options struct {
	// StateDir holds the log. It is created if need be.
	StateDir string
	// Sources need distinct names. With none, only the backlog is shipped.
	Sources []feed.Source
	// Sink stays the caller's to close.
	Sink Sink
	// Now times the retries. Nil means time.Now.
	Now func() time.Time
	// Rand supplies the stream id and the log's salts. Nil means crypto/rand.
	Rand io.Reader
	// SegmentBytes is the unit in which the log is trimmed. Zero means 16 MiB.
	SegmentBytes int64
	// MaxBuffer pauses reading while this many bytes await the sink. One round of
	// reading can overshoot it. Zero means 256 MiB.
	MaxBuffer int64
	// Poll is how long Run rests when there is nothing to do. Zero means 100 ms.
	Poll time.Duration
	// MinPoll is the least time from one round to the next, if a source's news ends the rest. Each round
	// syncs, so it bounds the load on the disk. Zero means 5 ms.
	MinPoll time.Duration
	// MaxPoll, if it is above Poll, lets the rest double up to it for as long as
	// there is nothing to do.
	MaxPoll time.Duration
	// MaxBackoff is the longest wait before a failing sink is tried again. Zero means
	// 5 seconds. A failing disk is tried again within half a second, or MaxPoll.
	MaxBackoff time.Duration
	// Logger hears of cut writes, backpressure, records that are set aside and Run's
	// errors. Nil means silence.
	Logger *slog.Logger
	// TakeNotices is for a caller of Salvage that holds back what its sources log and count,
	// since most of that is about what was read before, or will be again. Salvage calls it after
	// each batch beyond a source's last sound positions, to take what has been held since the
	// previous call. It calls report, in the same order, only if that batch goes into the
	// new log, in which case no later start would notice the same. It may be nil.
	TakeNotices func(source feed.Source) (report func())
}

// Stats are counters since Open, and the present backlog.
type Stats struct {
	RecordsRead      uint64 `json:"records_read"`
	RecordsDelivered uint64 `json:"records_delivered"`
	Deliveries       uint64 `json:"deliveries"`
	BacklogRecords   uint64 `json:"backlog_records"`
	BacklogBytes     uint64 `json:"backlog_bytes"`
	SourceErrors     uint64 `json:"source_errors"`
	SinkErrors       uint64 `json:"sink_errors"`
	StorageErrors    uint64 `json:"storage_errors"`
	// RecordsSetAside counts the records that were put in RefusedDir.
	RecordsSetAside uint64 `json:"records_set_aside"`
	// Splits counts the times that a failing delivery was halved.
	Splits uint64 `json:"splits"`
	// CutBytes counts what recovery removed from the end of the log. See wal.Cut.
	CutBytes uint64 `json:"cut_bytes"`
	// Paused is true while the backlog keeps the sources from being read.
	Paused bool `json:"paused"`
}

// A Shipper is used by one goroutine at a time, except for Stats.
type Shipper struct {
	options   Options
	store     *store
	inputs    []input
	forwarder forwarder
	// entries is the latest buffer. inFlight is the one before, which a delivery may still be using.
	entries, inFlight entryBuffer
	// commitRetry spaces out attempts to write to a failing disk.
	commitRetry backoff
	// backlogged is true if the last step left work to do.
	backlogged bool
	// pauseLogged is true once the present pause has been warned of.
	pauseLogged bool
	closed      bool

	// counts belongs to the stepping goroutine, and published to everyone.
	counts    Stats
	mu        sync.Mutex
	published Stats
}

// An input is a source and where it stands with the store.
type input struct {
	feed.Source
	resumed bool
	// unstored is true from when the source returns a batch until that is durable.
	// If it is still true in the next round, the source must resume again.
	unstored bool
	// idleBackoff is how long, from idleAt, a source that had nothing may be passed over.
	idleAt      time.Time
	idleBackoff time.Duration
}

// Open locks and recovers the state directory. If it succeeds, the sources are
// the Shipper's to close.
func Open(fs afero.Fs, options Options) (*Shipper, error) {
	if err := options.complete(); err != nil {
		return nil, fmt.Errorf("open shipper: %w", err)
	}
	store, err := openStore(fs, options)
	if err != nil {
		return nil, fmt.Errorf("open state directory %s: %w", options.StateDir, err)
	}
	s := &Shipper{options: options, store: store}
	s.forwarder = forwarder{sink: options.Sink, answer: make(chan error, 1)}
	s.forwarder.restart(store.acked)
	if err := s.forwarder.search.load(store); err != nil {
		// The first error says why; closing has nothing to add.
		_ = store.close()
		return nil, fmt.Errorf("open state directory %s: %w", options.StateDir, err)
	}
	for _, source := range options.Sources {
		s.inputs = append(s.inputs, input{Source: source})
	}
	s.publish()
	return s, nil
}

func (o *Options) complete() error {
	switch {
	case o.StateDir == "":
		return errors.New("no state directory was given")
	case o.Sink == nil:
		return errors.New("no sink was given")
	case o.SegmentBytes < 0 || o.MaxBuffer < 0 || min(o.Poll, o.MinPoll, o.MaxPoll, o.MaxBackoff) < 0:
		return errors.New("the segment size, the buffer limit and the waits cannot be negative")
	}
	names := map[string]bool{}
	for _, source := range o.Sources {
		if names[source.Name()] {
			return fmt.Errorf("two sources are named %q", source.Name())
		}
		names[source.Name()] = true
	}
	o.SegmentBytes = cmp.Or(o.SegmentBytes, wal.DefaultSegmentBytes)
	o.MaxBuffer = cmp.Or(o.MaxBuffer, defaultMaxBuffer)
	o.Poll = cmp.Or(o.Poll, defaultPoll)
	o.MinPoll = cmp.Or(o.MinPoll, defaultMinPoll)
	o.MaxPoll = max(o.MaxPoll, o.Poll)
	o.MaxBackoff = cmp.Or(o.MaxBackoff, defaultMaxBackoff)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Now == nil {
		o.Now = time.Now
	}
	return nil
}

// Stats may be called from any goroutine. It is current as of the last Step.
func (s *Shipper) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.published
}

func (s *Shipper) publish() {
	s.counts.BacklogRecords = s.forwarder.search.undelivered(s.unacked())
	s.counts.BacklogBytes = s.backlog()
	s.counts.CutBytes = s.store.cutBytes
	s.mu.Lock()
	defer s.mu.Unlock()
	s.published = s.counts
}

// Close stores the acknowledged position and what deleted files still hold, closes the
// sources and releases the state directory. Records that the sink has not taken wait there for the next
// Open.
func (s *Shipper) Close() error {
	if s.closed {
		return ErrClosed
	}
	s.awaitDelivery()
	s.closed = true
	errs := []error{s.rescue()}
	if s.ackUnstored() && s.store.writable() {
		s.entries.reset()
		errs = append(errs, s.store.commit(&s.entries, s.forwarder.acked))
	}
	if s.ackUnstored() {
		errs = append(errs, s.store.moveBookmark(s.forwarder.acked))
	}
	for _, in := range s.inputs {
		errs = append(errs, in.Close())
	}
	s.forwarder.release()
	s.forwarder.ahead.release()
	if err := errors.Join(append(errs, s.store.close())...); err != nil {
		return fmt.Errorf("close shipper: %w", err)
	}
	return nil
}
