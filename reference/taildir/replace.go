package taildir

import (
	"cmp"

	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// This file decides the cases in which the bytes are the same either way: a file
// that is written again with the same text, or replaced by one that has it.

const (
	// shortContent is as much as two unrelated files may well start with. Taking it
	// for new costs a small repeat at worst.
	shortContent = 4 << 10
	// cheapDigest is as much as is read again each time that a quiet file wakes.
	cheapDigest = 64 << 10
)

// A replacement is what took a file's name from it.
type replacement int

const (
	byNewFile replacement = iota
	byCopy
	byLikelyCopy
)

// howReplaced says what c is, which has g's name, supposing that it starts as g does. An
// editor such as sed -i makes its copy beside the old file and renames it into
// place. A program that starts its log again removes the old file first.
func (s *Source) howReplaced(c, g *generation) replacement {
	now := c.status
	dir, _ := s.view.lstat(c.dir()) // Without it there is only less to go by.
	switch {
	case now.Modified == g.since && c.born > g.since, dir.Modified != 0 && dir.Modified < c.born:
		return byCopy // Only copying leaves a modification time from before the file's birth.
	case g.goneAt != 0, c.inode == cmp.Or(g.inode, g.cutFrom), c.arrival == created:
		return byNewFile
	case c.arrival == movedIn, g.deleted() && c.born != 0 && c.born < g.status.Changed:
		return byCopy
	case g.deleted() && c.born > g.status.Changed:
		return byNewFile
	}
	// A rename moves the times of the directory and of the inode, but not that of the content.
	renamed := c.born != 0 && c.born < dir.Modified && dir.Modified <= now.Changed || now.Changed > now.Modified && now.Size == g.seen
	inPlace := dir.Modified == c.born && now.Modified > c.born
	if renamed || !inPlace && g.print.End > shortContent {
		return byLikelyCopy
	}
	return byNewFile
}

// skipBackedUp passes over what a new occupant has in common with the last one, if
// that was kept as a backup and this is its copy, as after sed -i.bak.
func (s *Source) skipBackedUp(g *generation) error {
	if !g.atHome() || !g.blank() || g.format != "" {
		return nil
	}
	for _, old := range s.families[g.home] {
		r, rotated := asRotation(old.real, old.home)
		if !rotated || r.naming != backup || !old.located || old.borrowed || old.unread() || old.size() > g.size() ||
			g.arrival != movedIn && (g.born == 0 || g.born >= old.status.Changed) {
			continue
		}
		whole, err := s.whole(old)
		if err != nil {
			return err
		}
		if same, err := s.startsWith(g, whole); err != nil {
			return err
		} else if same {
			g.skip = whole.End
			return s.jump(g)
		}
	}
	return nil
}

// A retouch is a change of a file's modification time that left its size as it was.
type retouch struct {
	// scan is the one that saw it. With calm set, the one before saw no change.
	scan uint64
	calm bool
	// written and stamped say what the kernel has reported since.
	written, stamped bool
}

// rewritten reports whether g's file, whose fingerprint still matches, has been
// written anew all the same.
func (s *Source) rewritten(g *generation, file afero.File, now identity.Status) (bool, error) {
	if g.format != "" || !g.readable() {
		return false, nil
	}
	before, resumed := g.status, g.status.Inode == 0
	if resumed {
		before = identity.Status{Size: g.print.End, Modified: g.since}
	}
	sameSize, changed := now.Size == before.Size, now.Size != before.Size || now.Modified != before.Modified
	if changed && (sameSize || resumed || g.settled && g.digest.End <= cheapDigest) {
		if same, err := g.digest.Matches(file); err != nil || !same {
			return !same, err
		}
	}
	switch {
	case !sameSize || g.unsure || now.Size == 0 || !resumed && reallocated(before, now):
		g.retouch = retouch{}
	case g.retouch.scan != 0:
		return s.judgeRetouch(g, now), nil
	case now.Modified > before.Modified:
		g.retouch, s.scan.again = retouch{scan: s.view.scan, calm: g.changedIn+1 < s.view.scan}, true
		s.hear(g)
	}
	return false, nil
}

// reallocated reports whether space was reserved or freed, which also moves the time.
func reallocated(before, now identity.Status) bool {
	const block = 4 << 10
	return now.Allocated > max(before.Allocated, now.Size+block) || now.Allocated < min(before.Allocated, now.Size)
}

func (s *Source) hear(g *generation) {
	heard := s.events.of(g.real)
	g.retouch.written = g.retouch.written || heard.writtenIn >= g.retouch.scan
	g.retouch.stamped = g.retouch.stamped || heard.stampedIn >= g.retouch.scan
}

// judgeRetouch takes a retouch for a rewrite only on the kernel's word. The time
// also moves at a write that fails on a full disk, when NFS writes back, and just
// before an append shows in the size.
func (s *Source) judgeRetouch(g *generation, now identity.Status) bool {
	s.hear(g)
	r := g.retouch
	if r.written && !r.calm && g.still(s.now) < patience {
		return false // The report may be of an earlier append, with another under way.
	}
	// A large file is not written twice over between two scans.
	if g.retouch = (retouch{}); r.written && now.Changed == now.Modified && now.Size <= identity.MaxDigest {
		return true
	}
	if r.written || !r.stamped {
		s.suspect(g.real, "a file was touched, or written again with the same text, and is not read again")
	}
	if now.Size == g.print.End {
		g.since = now.Modified
		s.touch(g)
	}
	return false
}

// suspect names a file whose lines may be new, and are taken for shipped.
func (s *Source) suspect(path, why string) {
	s.counts.Doubts++
	s.options.Logger.Warn(why, "path", path)
}
