package taildir

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// Polling thousands of quiet files would take a good part of a core. So when a scan finds all at rest, and the
// kernel has been watching all that it looked at, the next is put off until the kernel reports a change.
//
// The reports are not trusted for good: a scan is put off only for as long as keeps the cost of scans
// to a few thousandths of a core.
const (
	idleTimePerPath = time.Millisecond
	maxIdleTime     = 10 * time.Second
	// minIdleTime leaves a source with few files to be polled, since that is cheap.
	minIdleTime = 200 * time.Millisecond
)

// An idleState says until when scans are put off.
type idleState struct {
	until time.Duration
	// confirmedAt is when the kernel last had nothing to report, and so every file was as the last scan saw it.
	confirmedAt time.Duration
	// retryAt spaces out the attempts to watch what cannot be watched.
	retryAt time.Duration
}

// staysIdle reports whether a scan would find nothing.
func (s *Source) staysIdle() bool {
	if s.now >= s.idle.until {
		return false
	}
	if s.events.collect(s.view.scan + 1); s.hasNews() {
		return false
	}
	s.idle.confirmedAt = s.now
	return true
}

// idleIfAtRest follows a scan that gave nothing to store or to report.
func (s *Source) idleIfAtRest() {
	span := min(time.Duration(len(s.view.stats))*idleTimePerPath, maxIdleTime)
	if s.events.queue == nil || span < minIdleTime || s.now < s.idle.retryAt || s.scan.partial || s.scan.again {
		return
	}
	for _, g := range s.generations {
		if !s.atRest(g) {
			return
		}
	}
	switch s.watchView() {
	case alreadyWatched:
		s.idle.until = s.now + span
	case unwatchable:
		s.idle.retryAt = s.now + maxIdleTime
	case newlyWatched:
		// A change may have come between the scan and the watch, which the next scan will show.
	}
}

// atRest reports whether only a change that the kernel reports, and not the passing of time, can give g anything to do.
func (s *Source) atRest(g *generation) bool {
	switch {
	case !g.located, !g.settled, g.unnamed, g.status.Links != 1, g.room > 0:
		return false
	case g.retry, g.newlyLive, g.unexamined(), g.unfinished, g.role == unconfirmed, g.heldBack():
		return false
	}
	return !g.readable() || !g.cursor.HoldsGroup() && (!g.rotated() || !s.hasPartialRecord(g))
}

// watchView has the kernel watch every directory that the scan's paths lead through and every file that is read, and returns the worst result.
func (s *Source) watchView() (worst watchResult) {
	// Directories that were listed, or that hold a log, matter in every name. Others matter in the names that were looked at.
	whole := make(map[string]bool)
	for dir := range s.view.listings {
		whole[dir] = true
	}
	for _, g := range s.generations {
		whole[g.dir()] = true
	}
	// Following a path adds each of its steps to the view.
	paths := slices.Collect(maps.Keys(whole))
	parents := make(map[string]bool)
	for path, found := range s.view.stats {
		if parents[filepath.Dir(path)] = true; found.status.Mode&fs.ModeSymlink != 0 {
			paths = append(paths, path)
		}
	}
	wanted := make(map[string]bool)
	for _, path := range slices.AppendSeq(paths, maps.Keys(parents)) {
		resolved, err := s.view.followLinks(path)
		if err != nil && !identity.Absent(err) {
			return unwatchable
		}
		if err == nil && (whole[path] || parents[path]) {
			// Reports come under the resolved name, which is not the one that was looked at.
			wanted[resolved] = wanted[resolved] || whole[path] || resolved != path
		}
	}
	for path := range s.view.stats {
		if dir := filepath.Dir(path); !parents[dir] && !wanted[dir] {
			wanted[dir] = false
		}
	}
	if len(wanted)+len(s.generations) > s.events.queue.spareWatches() {
		return unwatchable
	}
	worst = s.events.queue.watchMounts()
	for dir, everyName := range wanted {
		worst = max(worst, s.events.queue.watchLocal(dir, everyName))
	}
	// A directory hears nothing of a writer that opened the file under another name, or through a mount of its own.
	for _, g := range s.generations {
		if g.role == followed && worst != unwatchable {
			worst = max(worst, s.events.queue.watchFile(g.real, g.status.Key))
		}
	}
	return worst
}
