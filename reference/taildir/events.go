package taildir

import (
	"context"
	"maps"
	"path/filepath"
	"time"
)

// An arrival is how a file came by its name, if the kernel said.
type arrival int

const (
	unreported arrival = iota
	created
	movedIn
)

// pathEvents are what the kernel has lately reported of one path.
type pathEvents struct {
	arrival arrival
	// These are the scans for which the latest reports came: of any kind, of a
	// write, of times or permissions being set, and of the arrival.
	reportedIn, writtenIn, attribIn, arrivedIn uint64
}

// events holds the kernel's reports of changes in the logs' directories. They bring
// a scan forward or put it off, and decide what the files leave open. Nothing is found by them, and a
// filesystem that gives none, as a simulated or remote one does, is followed just the same.
type events struct {
	queue  *eventQueue
	byPath map[string]pathEvents
	// lostIn is the last scan for which reports may be missing.
	lostIn uint64
}

// A watchResult says how far a directory's reports can be relied on, from best to worst.
type watchResult int

const (
	alreadyWatched watchResult = iota
	newlyWatched
	unwatchable
)

// collect takes in the reports that are waiting, as those of the given scan.
func (e *events) collect(scan uint64) {
	maps.DeleteFunc(e.byPath, func(_ string, a pathEvents) bool { return a.reportedIn+confirmations < scan })
	if e.queue.drain(e.byPath, scan) {
		e.lostIn = scan
	}
}

// AwaitChange waits for a change to a file that the last scan looked at, or for a new name in a log's directory.
func (s *Source) AwaitChange(ctx context.Context) bool {
	// A busy file that is not followed would otherwise keep this loop busy too.
	const afterOtherFile = 2 * time.Millisecond
	for waits := 0; !s.hasNews(); waits++ {
		if waits > 0 {
			time.Sleep(afterOtherFile)
		}
		if ctx.Err() != nil || !s.events.queue.await(ctx) {
			return false
		}
		s.events.collect(s.view.scan + 1)
	}
	return true
}

func (s *Source) hasNews() bool {
	next := s.view.scan + 1
	for path, e := range s.events.byPath {
		if _, known := s.view.stats[path]; known && e.reportedIn == next || e.arrivedIn == next && s.events.queue.watchesEveryName(filepath.Dir(path)) {
			return true
		}
	}
	return s.events.lostIn == next
}
