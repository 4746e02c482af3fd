package taildir

import (
	"slices"
	"time"
)

// copyTime is how long after a file has gone its copy may still appear.
const copyTime = time.Second

// retire lets go of deleted files, and of generations that no file holds.
func (s *Source) retire() {
	var ended map[uint64]int64
	for _, g := range s.generations {
		if s.orphan(g) && g.searches >= confirmations && s.isOver(g) {
			if err := s.end(g); err != nil {
				s.fail("letting go of", g.real, err)
				continue
			}
			put(&ended, g.id, g.cursor.Offset)
		}
		if g.ended && !g.removed && g.goneSlot == nil && (!g.cursor.HoldsFragments() || !s.hasSuccessor(g)) {
			s.dropEnded(g)
		}
	}
	// What a held-back copy shares with an original that has ended has been shipped.
	for _, g := range s.generations {
		if shipped, ok := ended[g.original]; ok && !g.removed {
			g.skip, g.original, g.shared, g.due = min(g.shared, shipped), 0, 0, true
			s.markDirty(g)
		}
	}
}

// isOver reports whether nothing more will be read of an orphan that has no copy.
func (s *Source) isOver(g *generation) bool {
	if !g.located {
		return g.unidentified() || s.waited(g.lostAt, min(copyTime, s.options.CopyWait))
	}
	return !g.readable() || g.group == nil || (g.failed || !s.hasPartialRecord(g)) && !s.mayGrowDeleted(g)
}

func (s *Source) end(g *generation) error {
	if err := s.syncAbsence(g.dir()); err != nil {
		return err
	}
	if s.reportLoss(g); g.located {
		s.detach(g)
	}
	g.ended = true
	return nil
}

// dropEnded ships the record that g was joining, and then drops g or keeps it as gone.
func (s *Source) dropEnded(g *generation) {
	// Nobody saw how that line went on, so what is known of it is no record.
	var stem int
	if g.cursor, stem = g.cursor.WithoutLineHead(); stem > 0 {
		s.countLoss(g, int64(stem), "lost the start of an unfinished line")
	}
	if held := g.cursor.Offset - g.cursor.Delivered(); held > 0 || g.cursor.HoldsFragments() {
		records, err := s.lines.End(g.cursor)
		if s.emit(g, records); err != nil {
			s.countLoss(g, held, "lost the last record of a file, which cannot be decoded")
		}
		g.cursor = g.cursor.WithoutHeld()
	}
	// Where the rest of its log is to be seen, the directory is not away.
	alone := !slices.ContainsFunc(s.byLog[g.logPath], func(other *generation) bool { return other.located })
	// A live log may also have moved to where the groups cannot look just now.
	mayReturn := g.goneAt == 0 && g.real == g.logPath && (s.scan.partial || s.byLog[g.logPath].live() == nil)
	if g.state == present && !g.unidentified() && !g.superseded && (alone || mayReturn) {
		s.keepAsGone(g)
	} else {
		s.forget(g)
	}
}

func (s *Source) forget(g *generation) {
	s.counts.Forgotten++
	s.remove(g)
}

func (s *Source) reportLoss(g *generation) {
	unread := g.seen - max(g.cursor.Offset, g.shared, g.skip)
	if g.format != "" {
		unread = max(0, g.size()-max(g.cursor.Offset, g.shared, g.skip)) + max(0, g.seen-g.packed.End)
	}
	// Nothing ties an unread generation to its copy, which is read as one that was missed.
	copied := g.unidentified() && slices.ContainsFunc(s.byLog[g.logPath], func(other *generation) bool {
		return other.real != other.logPath && other.role != copyOnly && other.role != unrelated && other.id > g.id
	})
	switch {
	case g.group == nil, g.role != followed, g.passedOver(), g.goneAt != 0, copied:
	case unread > 0 && g.room == 0:
		s.countLoss(g, unread, "lost the end of a file that is gone")
	case g.unwatched && !g.located && g.real == g.logPath && !g.unidentified():
		s.counts.Missed++
		s.options.Logger.Warn("a file went while the source was not looking, and no copy can be found: "+
			"anything that was written to it meanwhile is lost unless it comes back", "path", g.real, "offset", g.cursor.Offset)
	case !g.located && !g.unidentified():
		s.options.Logger.Info("file is gone, with anything written since its last read", "path", g.real, "offset", g.cursor.Offset)
	}
}

func (s *Source) countLoss(g *generation, bytes int64, message string) {
	s.counts.LostBytes += uint64(bytes)
	s.options.Logger.Warn(message, "path", g.real, "offset", g.cursor.Offset, "bytes", bytes)
}

// syncAbsence makes sure that a power loss cannot bring back a file that is about
// to be forgotten. The scan has done its looking, so once for a directory will do.
func (s *Source) syncAbsence(dir string) error {
	if s.scan.synced[dir] {
		return nil
	}
	err := s.syncDir(dir)
	put(&s.scan.synced, dir, err == nil)
	return err
}
