package taildir

import (
	"cmp"
	"slices"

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
	case g.goneAt != 0, c.inode == cmp.Or(g.inode, g.truncatedInode), c.arrival == created:
		return byNewFile
	case slices.ContainsFunc(s.byLog[c.logPath], func(old *generation) bool { return old.state == detached && old.truncatedInode == c.inode }):
		return byNewFile // It is the log's own file, which was truncated and then rotated.
	case c.arrival == movedIn, g.deleted() && c.born != 0 && c.born < g.status.Changed:
		return byCopy
	case g.deleted() && c.born > g.status.Changed:
		return byNewFile
	}
	// A rename moves the times of the directory and of the inode, but not that of the content.
	renamed := c.born != 0 && c.born < dir.Modified && dir.Modified <= now.Changed || now.Changed > now.Modified && now.Size == g.seen
	inPlace := dir.Modified == c.born && now.Modified > c.born
	if renamed || !inPlace && g.fingerprint.End > shortContent {
		return byLikelyCopy
	}
	return byNewFile
}

// skipBackedUp passes over what a new live file has in common with the last one, if
// that was kept as a backup and this is its copy, as after sed -i.bak.
func (s *Source) skipBackedUp(g *generation) error {
	if !g.isLive() || !g.unidentified() || g.format != "" {
		return nil
	}
	for _, old := range s.byLog[g.logPath] {
		r, rotated := asRotation(old.real, old.logPath)
		if !rotated || r.naming != backup || !old.located || old.outsideGroups || old.unread() || old.size() > g.size() ||
			g.arrival != movedIn && (g.born == 0 || g.born >= old.status.Changed) {
			continue
		}
		whole, err := s.wholeFingerprint(old)
		if err != nil {
			return err
		}
		if same, err := s.startsWith(g, whole); err != nil {
			return err
		} else if same {
			g.skip = whole.End
			return s.skipAhead(g)
		}
	}
	return nil
}

// An mtimeChange is a change of a file's modification time that left its size as it was.
type mtimeChange struct {
	// scan is the one that saw it. With wasQuiet set, the one before saw no change.
	scan     uint64
	wasQuiet bool
	// written and attrib say what the kernel has reported since.
	written, attrib bool
}

// rewritten reports whether g's file, whose fingerprint still matches, has been
// written anew all the same.
func (s *Source) rewritten(g *generation, file afero.File, now identity.Status) (bool, error) {
	if g.format != "" || !g.readable() {
		return false, nil
	}
	before, resumed := g.status, g.status.Inode == 0
	if resumed {
		before = identity.Status{Size: g.fingerprint.End, Modified: g.since}
	}
	sameSize, changed := now.Size == before.Size, now.Size != before.Size || now.Modified != before.Modified
	if changed && (sameSize || resumed || g.settled && g.digest.End <= cheapDigest) {
		if same, err := g.digest.Matches(file); err != nil || !same {
			return !same, err
		}
	}
	// The read may have come after the scan, and then this is the time of that write.
	filled := g.filled
	g.filled = filled && !changed
	switch {
	case !sameSize || g.room > 0 || filled || now.Size == 0 || !resumed && reallocated(before, now):
		g.mtimeChange = mtimeChange{}
	case g.mtimeChange.scan != 0:
		return s.isRewrite(g, now), nil
	case now.Modified > before.Modified:
		g.mtimeChange, s.scan.again = mtimeChange{scan: s.view.scan, wasQuiet: g.changedIn+1 < s.view.scan}, true
		s.noteEvents(g)
	}
	return false, nil
}

// reallocated reports whether space was reserved or freed, which also moves the time.
func reallocated(before, now identity.Status) bool {
	const block = 4 << 10
	return now.Allocated > max(before.Allocated, now.Size+block) || now.Allocated < min(before.Allocated, now.Size)
}

func (s *Source) noteEvents(g *generation) {
	reported := s.events.byPath[g.real]
	g.mtimeChange.written = g.mtimeChange.written || reported.writtenIn >= g.mtimeChange.scan
	g.mtimeChange.attrib = g.mtimeChange.attrib || reported.attribIn >= g.mtimeChange.scan
}

// isRewrite takes an mtimeChange for a rewrite only on the kernel's word. The time
// also moves at a write that fails on a full disk, when NFS writes back, and just
// before an append shows in the size.
func (s *Source) isRewrite(g *generation, now identity.Status) bool {
	s.noteEvents(g)
	r := g.mtimeChange
	if r.written && !r.wasQuiet && g.still(s.now) < maxDelay {
		return false // The report may be of an earlier append, with another under way.
	}
	// A large file is not written twice over between two scans.
	if g.mtimeChange = (mtimeChange{}); r.written && now.Changed == now.Modified && now.Size <= identity.MaxDigest {
		return true
	}
	if r.written || !r.attrib {
		s.warnAmbiguous(g.real, "a file was touched, or written again with the same text, and is not read again")
	}
	if now.Size == g.fingerprint.End {
		g.since = now.Modified
		s.markDirty(g)
	}
	return false
}

// warnAmbiguous names a file whose lines may be new, and are taken for shipped.
func (s *Source) warnAmbiguous(path, why string) {
	s.counts.Doubts++
	s.options.Logger.Warn(why, "path", path)
}
