package taildir

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

const (
	// confirmations is how many scans must agree that something is not there,
	// because a listing can miss a file that is being renamed.
	confirmations = 2
	// maxCompared bounds the files that one is compared with. Thousands of
	// rotations with one header would otherwise take quadratic time.
	maxCompared = 32
	// lockedOutTime is how long a file that cannot be opened may be a copy.
	lockedOutTime = time.Hour
	// stallTime is how long a compressor may stand still before it is given up.
	stallTime = 30 * time.Second
)

// orphan reports whether g has certainly lost its file, or has no more use for it.
func (s *Source) orphan(g *generation) bool {
	return !g.removed && !g.ended && (g.state == detached || g.missing() && g.missedScans >= confirmations || s.drained(g))
}

// drained reports whether g is a deleted file whose whole lines are all safely stored.
func (s *Source) drained(g *generation) bool {
	return g.located && g.deleted() && !g.unexamined() && !g.retry && !s.wantsTurn(g) && g.readIn <= s.committed
}

// findCopies moves each generation that has lost its file to a copy, if it can.
func (s *Source) findCopies() {
	var orphans []*generation
	for _, g := range s.generations {
		if s.orphan(g) {
			orphans = append(orphans, g)
		}
	}
	if len(orphans) == 0 {
		return
	}
	candidates := make(map[*generation][]*generation)
	for _, c := range s.generations {
		if c.unread() && (c.located && c.status.Size > 0 || c.uncertain) {
			for _, g := range s.possibleOriginals(c) {
				candidates[g] = append(candidates[g], c)
			}
		}
	}
	// Generations can share their start, so the one that knows the most chooses first.
	slices.SortStableFunc(orphans, func(a, b *generation) int {
		return cmp.Or(compareFlags(!a.readable(), !b.readable()), cmp.Compare(b.fingerprint.End, a.fingerprint.End))
	})
	for _, g := range orphans {
		if g.removed {
			continue // Another has gone on in it.
		}
		if !g.lost {
			g.lost, g.lostAt = true, s.now
		}
		otherMissing := slices.ContainsFunc(s.byLog[g.logPath], func(other *generation) bool { return other.missing() && !s.orphan(other) && !other.ended })
		if !otherMissing {
			s.findCopy(g, candidates[g])
		}
	}
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (s *Source) findCopy(g *generation, candidates []*generation) {
	certain := s.searchedAround(g)
	// The oldest come first, since later ones may be of later generations.
	slices.SortStableFunc(candidates, func(a, b *generation) int { return cmp.Compare(a.status.Modified, b.status.Modified) })
	var found, unchecked []*generation
	unreadable := false
	for _, c := range candidates {
		if c.removed || len(found) == maxCompared {
			continue
		}
		same, err := s.continues(c, g)
		if errors.Is(err, errUnchecked) {
			unchecked = append(unchecked, c)
			continue
		}
		if same {
			found = append(found, c)
		}
		if err != nil && s.worthWaiting(g, c, err) {
			certain, unreadable = false, unreadable || !c.located
		}
	}
	// No archive check runs while the buffer is full, and a plain copy may not last until one does.
	mayBeBetter := func(c *generation) bool {
		return len(found) == 0 || c.status.Modified < found[0].status.Modified && c.role == copyOnly && !sameBaseName(c.real, found[0].real)
	}
	holdsMore := func(c *generation) bool { return c.size() > g.cursor.Offset }
	switch {
	case slices.ContainsFunc(unchecked, mayBeBetter), unreadable && !slices.ContainsFunc(found, holdsMore):
	case len(found) > 0 && (certain || s.waited(g.lostAt, maxDelay)):
		if err := s.continueInCopy(g, s.bestCopy(found)); err != nil {
			s.fail("going on in a copy of", g.real, err)
		}
	case certain && g.searches < confirmations:
		g.searches++
		s.scan.again = true
	}
}

// continues reports whether g could go on in c, which its name allows.
func (s *Source) continues(c, g *generation) (bool, error) {
	// An old rotation may share a header. Times say no more than that, since logrotate
	// dates a compressed copy from when it began, and lines may have been read since.
	tooOld := c.outsideGroups && !g.outsideGroups && g.fingerprint.End <= shortContent && c.status.Modified < s.oldestCopy(g)
	if g.fingerprint.End == 0 || c.located && tooOld {
		return false, nil
	}
	if !c.located {
		return false, errUndecided
	}
	same, err := s.startsWith(c, g.fingerprint)
	switch {
	case !same || err != nil:
		return false, err
	case g.role != followed:
		// It is tracked only to account for its own content, and must not hide any more.
		return c.size() == g.fingerprint.End, nil
	case g.deleted() && g.exhausted && g.size() > g.cursor.Offset && c.real != g.real:
		// The open file has a last line, which a copy must have too.
		whole, err := s.wholeFingerprint(g)
		if err != nil {
			return false, err
		}
		return s.startsWith(c, whole)
	case c.format == "" && c.real == g.real:
		return g.digest.Matches(c.file)
	}
	return true, nil
}

// worthWaiting reports whether c, which could not be judged, may yet prove a copy.
func (s *Source) worthWaiting(g, c *generation, err error) bool {
	if errors.Is(err, errHalfWritten) {
		// A file's time can be set back, so it alone does not show that the compressor has stopped.
		return c.still(s.now) < stallTime || !s.waited(g.lostAt, stallTime)
	}
	if c.lastErr != nil && !c.located {
		err = c.lastErr
	}
	s.fail("looking for a copy in", c.real, err)
	return !s.waited(g.lostAt, lockedOutTime)
}

// oldestCopy returns the earliest modification time that a copy of g can have.
func (s *Source) oldestCopy(g *generation) int64 {
	if g.since > s.wall.UnixNano() {
		return 0 // The clock has been set back.
	}
	return earliest(cmp.Or(g.since, g.arrived))
}

// startsWith reports whether the content of g's file starts with what want covers.
func (s *Source) startsWith(g *generation, want identity.Fingerprint) (bool, error) {
	if g.format != "" {
		return s.archiveStartsWith(g, want)
	}
	if err := s.reopen(g); err != nil {
		return false, err
	}
	return s.sample.Matches(g.file, want)
}

// bestCopy chooses among copies, which come oldest first. It starts from one that
// would not be read in any case. Then it trades up to any that holds the same and
// more, or the same and would otherwise be shipped again.
func (s *Source) bestCopy(found []*generation) *generation {
	slices.SortStableFunc(found, func(a, b *generation) int { return compareFlags(a.role != copyOnly, b.role != copyOnly) })
	best := found[0]
	for _, c := range found[1:] {
		if c.size() < best.size() || c.size() == best.size() && (best.role != copyOnly || c.role == copyOnly) {
			continue
		}
		// A copy that cannot be compared just now is judged by itself later on.
		if whole, err := s.wholeFingerprint(best); err == nil {
			if same, _ := s.startsWith(c, whole); same {
				best = c
			}
		}
	}
	return best
}

// continueInCopy makes g go on in its copy, which ends as a generation of its own.
func (s *Source) continueInCopy(g, c *generation) error {
	next := g.position
	if next.format, next.packed = c.format, c.packed; c.format != "" {
		next.fingerprint = c.fingerprint
	}
	err := s.reopen(c)
	if err == nil {
		err = s.syncDetach(g, c.file)
	}
	if err == nil && c.dir() != g.dir() {
		err = s.syncDir(c.dir())
	}
	if err == nil {
		err = s.confirm(c.file, next.diskFingerprint())
	}
	if err != nil {
		return err
	}
	s.counts.Copies++
	s.options.Logger.Info("going on in a copy", "path", g.real, "copy", c.real, "offset", g.cursor.Offset)
	if c.real == g.real && c.born <= c.status.Modified && (s.howReplaced(c, g) == byLikelyCopy || c.status.Size == g.seen) {
		s.warnAmbiguous(c.real, "a file was replaced by one that starts the same, and is taken for its copy")
	}
	s.checkSequence(g, c.real)
	s.closeUnlessWritten(g)
	next.cursor = g.cursor
	if c.size() == next.fingerprint.End {
		next.since = c.status.Modified
	}
	next.real, next.inode, next.birth = c.real, c.inode, c.birth
	next.state, next.outsideGroups, next.goneAt, next.seen = present, c.outsideGroups, 0, c.status.Size
	g.position, g.checked, g.unfinished, g.unnamed = next, c.checked, c.unfinished, false
	if !c.outsideGroups {
		g.matched, g.group, g.inGroup, g.headers, g.role = c.matched, c.group, c.inGroup, nil, followed
	}
	s.handles.attach(g, s.handles.detach(c))
	s.remove(c)
	g.status, g.stillAt, g.exhausted, g.failed, g.onlyRoom = c.status, c.stillAt, false, false, false
	g.searches, g.lost, g.due = 0, false, true
	s.refresh(g, c.status)
	s.markDirty(g)
	return nil
}

// closeUnlessWritten closes g's deleted file, unless a writer still has it, as one has
// after sed -i. What it goes on to write is then followed as another generation.
func (s *Source) closeUnlessWritten(g *generation) {
	if s.dropStream(g); g.file != nil && g.readable() && g.writers.Writers(g.file) == identity.SomeWriters {
		// The writer's next record must not overtake the one that waits for more lines.
		s.flush(g)
		rest := s.add(g.position)
		rest.group, rest.searches = g.group, confirmations
		rest.cursor = g.cursor.WithoutHeld()
		s.handles.attach(rest, s.handles.detach(g))
		s.refresh(rest, g.status)
	}
	s.handles.close(g)
}
