package taildir

import (
	"path/filepath"

	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// hasPartialRecord reports whether g has bytes that are in no record yet, and that no later file will take on.
func (s *Source) hasPartialRecord(g *generation) bool {
	return g.size() > g.cursor.Offset || g.cursor.Continues() && !s.hasSuccessor(g) ||
		!g.cursor.Continues() && g.cursor.Delivered() < g.cursor.Offset
}

// cannotGrow reports whether nothing more will be written to g's file.
func (s *Source) cannotGrow(g *generation) bool {
	still := g.still(s.now)
	switch {
	case g.deleted():
		// A copy may hold the rest of the line. But a search can be held up for long, and a stop would lose it.
		if g.searches < confirmations && (!g.lost || !s.waited(g.lostAt, maxDelay)) {
			return false
		}
	case g.onlyRoom:
		// No record waits for its end, and text that came in the place of consumed NULs would go unseen.
		return false
	case g.mayBeLive, g.unfinished, still < min(settleTime, s.options.CopyWait), !g.rotated(), s.mayHaveLogPath(g):
		return false
	}
	if err := s.reopen(g); err != nil {
		s.retryNextScan(g, "examining", err)
		return false
	}
	writersOf := identity.WritersOf
	if g.deleted() {
		writersOf = g.writers.Writers
	}
	if writers := writersOf(g.file); writers == identity.SomeWriters || writers == identity.WritersUnknown && !g.deleted() && still < s.options.WriterWait {
		return false
	}
	// The last writer may have written once more since the scan began, or the rotation be as new as that.
	now, err := identity.StatusOf(g.file.Stat())
	return err == nil && now.LooksLike(g.status) && (g.deleted() || now.Changed == g.status.Changed)
}

// mayHaveLogPath reports whether only a fault may keep g from being seen at its log's path.
func (s *Source) mayHaveLogPath(g *generation) bool {
	if s.scan.partial && g.real == g.logPath && g.atLogPath() {
		return true // The groups may have missed it.
	}
	_, err := s.view.lstat(g.logPath)
	return err != nil && !identity.Absent(err) && (g.real == g.logPath || g.status.Links > 1)
}

// rotated reports whether g is no longer where its log is written.
func (g *generation) rotated() bool {
	return !g.atLogPath() || !g.inGroup
}

// atLogPath reports whether g's own names say that its log is still written to it.
func (g *generation) atLogPath() bool {
	packed := unpacked(filepath.Base(g.real)) != filepath.Base(g.real) && g.format != ""
	// A link at the log's path may point to each generation in turn.
	return (g.real == g.logPath || g.matched == g.logPath) && !g.outsideGroups && !g.unnamed && !packed
}

// Leftovers names what has been seen and not handed over. Call it once Next has
// no more to give.
func (s *Source) Leftovers() (left []feed.Leftover) {
	for _, g := range s.generations {
		if g.group == nil || g.role != followed || g.ended && !g.cursor.HoldsFragments() {
			continue
		}
		add := func(bytes int64, reason string) {
			if bytes > 0 {
				left = append(left, feed.Leftover{Path: g.real, Bytes: bytes, Reason: reason})
			}
		}
		unread := max(g.size(), g.seen) - max(g.cursor.Offset, g.skip)
		if g.format != "" {
			unread = g.size() - g.cursor.Offset
			add(g.status.Size-g.packed.End, "the compressed data is unfinished or damaged")
		}
		switch {
		case g.passedOver():
			add(g.status.Size, "its format is not one that can be read")
		case g.copied && g.heldBack(), g.onlyRoom && g.rotated():
		case g.heldBack():
			add(unread, "it only repeats another file so far")
		case !g.located || g.unexamined():
			add(unread, "the file could not be read just now")
		case g.retry:
			add(unread, "it cannot be decoded")
		default:
			add(unread, "its last line has no line feed, and the file may still grow")
		}
		add(g.cursor.Offset-g.cursor.Delivered(), "a record waits for its next line or fragment")
	}
	return left
}
