// Package taildir follows growing log files through rotation.
//
// A [Source] hands over each complete line once and in file order, in batches
// that carry the positions which follow them. Store a batch's records and marks
// in one atomic step, and that holds across any kill or power loss.
//
// A file that has been read is followed under any name in the same real
// directory, and anywhere while it is open. If it is truncated or removed, the
// rest is read from a plain or compressed copy that is named as its rotation, as
// are the generations that came and went unseen. No other file outside the groups is
// read. A file is known by its inode together with its first KiB and the KiB
// before its position, so the filesystem must report inode numbers.
//
// What no reader can know is out of reach: lines that were destroyed before a
// scan saw them, and a file that is truncated and grows back with all that was read
// of it between two scans.
//
// A Source starts no goroutines, and sleeps only in AwaitChange. Apart from Stats, it is used
// by one goroutine at a time.
package taildir

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

const (
	// settleTime outlasts the coarsest file times in use, FAT's two seconds.
	// Once a modification time has stood that long, a write would change it.
	settleTime = 3 * time.Second
	// maxDelay is the longest that anything is put off in the hope of knowing
	// better, and so bounds how late a new file is noticed, unless scans are slow.
	maxDelay = 400 * time.Millisecond
	// maxRescans bounds the scans in a row that ask for another and achieve nothing.
	maxRescans = 8

	batchTurns = 1024
	maxErrors  = 8
)

// A Source reads the files of some groups.
type Source struct {
	fs      afero.Fs
	options Options
	groups  []*group
	lines   *lines.Reader
	view    view
	handles handles
	sample  identity.Sample
	start   start
	events  events
	idle    idleState

	// generations is in order of id, which is the order of discovery.
	generations []*generation
	byLog       map[string]rotationSet
	byLikelyLog map[string]rotationSet
	gone        goneFiles
	lastID      uint64
	queue       []*generation
	// streams counts the compressed files that hold a decompressor.
	streams int

	// wall is the clock as last read. now follows it, but never goes back.
	wall time.Time
	now  time.Duration

	scan scan
	// rescans counts the scans since anything was achieved.
	rescans int
	// resumedIn is the last scan before the marks were set.
	resumedIn uint64

	batch pendingBatch
	// batches counts the calls of Next, and committed those known to be durable.
	batches, committed uint64

	counts    Stats
	published struct {
		sync.Mutex
		Stats
	}
}

var (
	_ feed.Source   = (*Source)(nil)
	_ feed.Watcher  = (*Source)(nil)
	_ feed.Notifier = (*Source)(nil)
	_ feed.Rescuer  = (*Source)(nil)
	_ feed.Reporter = (*Source)(nil)
)

// New returns a Source with no marks. It does not touch the filesystem, so the
// directories need not exist yet.
func New(fs afero.Fs, options Options) (*Source, error) {
	s := &Source{fs: fs, byLog: make(map[string]rotationSet), byLikelyLog: make(map[string]rotationSet)}
	s.view = view{fs: fs, stats: make(map[string]statResult), listings: make(map[string]*listing)}
	if err := s.configure(options); err != nil {
		return nil, fmt.Errorf("taildir: %w", err)
	}
	return s, nil
}

func (s *Source) configure(options Options) (err error) {
	if s.options, err = options.withDefaults(); err != nil {
		return err
	}
	if s.lines, err = lines.NewReader(options.Format); err != nil {
		return err
	}
	for i, given := range options.Groups {
		compiled, err := compileGroup(given)
		if err != nil {
			return fmt.Errorf("file group %d (%s): %w", i+1, given.Name, err)
		}
		s.groups = append(s.groups, compiled)
	}
	s.handles.most = s.options.MaxOpen
	s.start, err = newStart(s.options)
	return err
}

// Name returns [Options.Name].
func (s *Source) Name() string { return s.options.Name }

// Next does a bounded amount of reading. The batch is valid until the next Next,
// Resume or Close, and is to be stored even when the error is not nil: a file in
// trouble is tried again later and holds back no other. more is true when calling
// again at once, after Commit, would make progress.
func (s *Source) Next() (batch feed.Batch, more bool, err error) {
	scanning := s.beginBatch()
	s.takeTurns()
	s.handles.shedIfRanOut(s.now)
	batch = s.finishBatch()
	if !batch.Empty() {
		s.noteProgress()
	}

	// What was written while a scan's findings were being read takes another scan.
	more = len(s.queue) > 0 || !scanning && s.scan.progressed || s.scan.again && s.rescans < maxRescans
	if !more {
		s.rescans = 0
	}
	if scanning && !more && batch.Empty() && s.batch.failures == 0 {
		s.idleIfAtRest()
	}
	s.publish()
	return batch, more, s.batch.err()
}

// Watch is Next without the reading. It keeps new files open and known by their
// content, so that they can be read later though they are deleted or copied meanwhile.
func (s *Source) Watch() (feed.Batch, error) {
	if s.beginBatch() {
		if s.scan.again {
			// A file that was renamed under that scan may be gone by the next call.
			s.runScan()
		}
		for _, g := range s.queue {
			if g.unidentified() && g.format == "" && g.file != nil && s.wantsTurn(g) {
				if err := s.identifyLines(g, g.status.Size); err != nil {
					s.retryNextScan(g, "examining", err)
				}
			}
			if g.storedSize <= g.cursor.Offset || g.deleted() && g.storedSize < g.seen {
				s.markDirty(g)
			}
		}
	}
	s.handles.shedIfRanOut(s.now)
	s.rescans = 0
	s.publish()
	return s.finishBatch(), s.batch.err()
}

// Rescue is Next for the deleted files alone, whose lines would go with their descriptors.
func (s *Source) Rescue() (batch feed.Batch, more bool, err error) {
	if !slices.ContainsFunc(s.generations, (*generation).unlinked) {
		return batch, false, nil
	}
	s.resetBatch()
	s.rescans++
	s.runScan()
	s.queue = slices.DeleteFunc(s.queue, func(g *generation) bool {
		g.queued = g.deleted()
		return !g.queued
	})
	s.takeTurns()
	// A file that waits for another scan, as for an earlier generation, is not in the queue.
	more = len(s.queue) > 0 || s.scan.again && s.rescans < maxRescans
	return s.finishBatch(), more, s.batch.err()
}

func (s *Source) resetBatch() {
	s.tick()
	s.batches++
	s.lines.Reset()
	s.batch.reset()
}

func (s *Source) beginBatch() (scanned bool) {
	s.resetBatch()
	if scanned = !s.staysIdle() && s.scanIsDue(); scanned {
		s.rescans++
		s.runScan()
	}
	return scanned
}

// Commit says that every batch so far is durable. Only then is a deleted file
// let go, since its lines could not be read a second time.
func (s *Source) Commit() error {
	s.committed = s.batches
	return nil
}

// Close releases the source's descriptors.
func (s *Source) Close() error {
	var errs []error
	for _, g := range s.generations {
		s.dropStream(g)
		if file := s.handles.detach(g); file != nil {
			errs = append(errs, file.Close())
		}
	}
	s.events.queue.close()
	s.events.queue, s.idle.until = nil, 0
	s.publish()
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("closing log files: %w", err)
	}
	return nil
}

func (s *Source) tick() {
	wall := s.options.Now()
	if s.batches > 0 {
		s.now += max(0, wall.Sub(s.wall))
	}
	s.wall = wall
}

// waited reports whether d has passed since the given value of now.
func (s *Source) waited(since, d time.Duration) bool { return s.now-since >= d }

func (s *Source) noteProgress() { s.rescans, s.scan.progressed = 0, true }

// fail reports trouble with one path, which a later scan will try again.
func (s *Source) fail(doing, path string, err error) {
	if errors.Is(err, errChanged) {
		s.scan.again = true
		return
	}
	if (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)) && s.handles.noteRanOut() {
		s.scan.again = true
	}
	s.counts.Errors++
	if s.batch.failures++; s.batch.failures <= maxErrors {
		s.batch.errs = append(s.batch.errs, fmt.Errorf("%s %s: %w", doing, path, err))
	}
}
