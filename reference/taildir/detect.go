package taildir

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// errUndecided says that a file to compare with is out of reach for the moment.
var errUndecided = errors.New("the file cannot be compared yet")

func (g *generation) unexamined() bool { return g.group != nil && g.cursor.Offset == 0 && !g.examined }

// classifyUnread finds out how the files that are new hold their content.
func (s *Source) classifyUnread() {
	for _, g := range s.generations {
		if g.located && g.unexamined() && g.unidentified() && g.status.Size > 0 {
			if err := s.classify(g); err != nil {
				s.retryNextScan(g, "examining", err)
			}
		}
	}
}

func (s *Source) classify(g *generation) (err error) {
	if err = s.reopen(g); err != nil {
		return err
	}
	if g.format, err = formatOf(g.real, g.file, g.status.Size); err == nil && g.format != "" && !g.format.Readable() {
		return s.passOver(g, string(g.format))
	}
	return err
}

// detectCopies decides whether the files that have not been read yet are to be read.
func (s *Source) detectCopies() {
	for _, g := range s.generations {
		if !g.located || g.group == nil || g.cursor.Offset > 0 {
			continue
		}
		if !g.examined || g.heldBack() && s.heldLongEnough(g, s.byID(g.original)) {
			err := s.detectCopy(g)
			if g.examined = err == nil; err != nil && !errors.Is(err, errUndecided) {
				s.retryNextScan(g, "examining", err)
			}
		}
	}
}

func compareID(g *generation, id uint64) int { return cmp.Compare(g.id, id) }

func (s *Source) byID(id uint64) *generation {
	if at, found := slices.BinarySearchFunc(s.generations, id, compareID); found && !s.generations[at].removed {
		return s.generations[at]
	}
	return nil
}

func (s *Source) detectCopy(g *generation) error {
	switch {
	case g.skip > 0 && g.unidentified():
		return s.skipAhead(g)
	case g.skip > 0 || g.size() == 0:
		return nil
	}
	return s.compare(g)
}

// skipAhead takes a new file straight to the line at which it is to be started.
func (s *Source) skipAhead(g *generation) error {
	if g.format != "" {
		// How much there is to skip is known only once it has been checked.
		g.skip = math.MaxInt64
		return nil
	}
	// A file that could not be opened at the first scan may have passed on its inode number since.
	if g.skip > g.status.Size || g.skipsToEnd && g.born > s.start.began {
		g.skip = 0
		s.markDirty(g)
		return nil
	}
	to, rest := g.skip, int64(0)
	if s.options.Format.Container() {
		// A message may have begun before that line, so its fragments are read, and not shipped.
		to, rest = max(0, g.skip-2*inflateStep), g.skip
	}
	if err := s.reopen(g); err != nil {
		return err
	}
	cursor, err := s.lines.LineStart(g.file, to)
	if err == nil && g.skipsToEnd {
		cursor, err = s.lines.RecordStart(g.file, cursor)
	}
	if err != nil {
		return err
	}
	skipped, err := s.takeFingerprint(g.file, cursor.Offset)
	if err != nil {
		return err
	}
	// Were it rewritten since the line was found, the fingerprint would end in the middle of another.
	if again, err := s.lines.LineStart(g.file, cursor.Offset); err != nil || again.Offset != cursor.Offset {
		return cmp.Or(err, errChanged)
	}
	if err := s.syncAndConfirm(g.file, skipped); err != nil {
		return err
	}
	g.cursor, g.skip = cursor, rest
	s.setFingerprint(g, skipped)
	return nil
}

// identifyLines makes an unidentified g known by the whole lines in its first size bytes.
// What follows them may still change.
func (s *Source) identifyLines(g *generation, size int64) error {
	if err := s.reopen(g); err != nil {
		return err
	}
	cursor, err := s.lines.LineStart(g.file, min(size, g.status.Size))
	if err != nil || cursor.Offset == 0 {
		return err
	}
	start, err := s.takeFingerprint(g.file, cursor.Offset)
	if err == nil {
		err = s.syncAndConfirm(g.file, start)
	}
	if err == nil {
		s.setFingerprint(g, start)
	}
	return err
}

func (s *Source) setFingerprint(g *generation, known identity.Fingerprint) {
	if g.fingerprint = known; known.End == g.size() {
		g.since = g.status.Modified
	}
	s.markDirty(g)
}

// wholeFingerprint returns the fingerprint of all that g holds.
func (s *Source) wholeFingerprint(g *generation) (identity.Fingerprint, error) {
	if g.format != "" {
		return g.fingerprint, nil
	}
	if err := s.reopen(g); err != nil {
		return identity.Fingerprint{}, err
	}
	return s.takeFingerprint(g.file, g.status.Size)
}

// compare holds g back for as long as it only repeats the start of a possible original. If
// it is a copy, its original will soon be truncated or removed, and go on in it.
// If it merely starts the same, it will soon differ, and is then read from its start.
func (s *Source) compare(g *generation) error {
	originals := s.possibleOriginals(g)
	if original := s.byID(g.original); original != nil {
		originals = slices.Insert(originals, 0, original)
	}
	if len(originals) == 0 && g.role == followed {
		return s.release(g)
	}
	whole, err := s.wholeFingerprint(g)
	if err != nil {
		return err
	}
	if g.role != followed && g.format == "" && g.fingerprint != whole {
		// Nothing rests on this but finding the file again, so it need not be durable.
		s.setFingerprint(g, whole)
	}
	originals = slices.DeleteFunc(originals, func(other *generation) bool {
		return !other.unresolved() && !g.canRepeat(other) || other.fingerprint.Lead != 0 && whole.Lead != 0 && other.fingerprint.Lead != whole.Lead || s.heldLongEnough(g, other)
	})
	undecided := false
	for _, other := range originals[:min(len(originals), maxCompared)] {
		if other.unresolved() {
			// It may be about to go on in g.
			if same, err := s.continues(g, other); same && !other.uncertain || errors.Is(err, errUnchecked) || other.syncFailed {
				return errUndecided
			} else if same || err != nil {
				undecided = true
			}
		}
		if other.id == g.original && g.shared == whole.End {
			return nil // It is held back for these very bytes already.
		}
		same, err := s.repeats(g, other, whole)
		if same {
			return s.holdBack(g, other, whole)
		}
		undecided = undecided || err != nil
	}
	if undecided && !g.undecided {
		g.undecidedAt = s.now
	}
	if g.undecided = undecided; undecided && !s.waited(g.undecidedAt, maxDelay) {
		s.scan.again = true
		return errUndecided
	}
	return s.release(g)
}

// canRepeat reports whether other can stand as g's original. Of two unread files,
// only a name or compression can say which is the copy.
func (g *generation) canRepeat(other *generation) bool {
	ordered := !other.unread() || other.format == "" && (g.format != "" || other.real == other.logPath)
	accounted := other.role != followed && other.role != unconfirmed || other.heldBack()
	return other.id == g.original || ordered && (!accounted || g.format != "" && g.outsideGroups) && (!other.unidentified() || other.skip == 0)
}

// repeats reports whether all of g is the start of original.
func (s *Source) repeats(g, original *generation, whole identity.Fingerprint) (bool, error) {
	switch {
	case !g.canRepeat(original):
		return false, nil
	case g.role != copyOnly && original.real == original.logPath && original.size() == whole.End && latest(g.status.Modified) < original.status.Modified:
		return false, nil // The log got this text after g did, so it has been truncated and written again.
	case original.fingerprint == whole:
		return true, nil
	case !original.located && original.searches == 0:
		return false, errUndecided
	case !original.located:
		return false, nil
	case original.format != "" && (g.format != "" || whole.End >= original.size()):
		return false, nil
	case original.format != "" && whole.End > inflateStep && sameBaseName(g.real, original.real):
		// A decompressor is at work, and each comparison with its output would inflate it all again.
		return true, nil
	}
	same, err := s.startsWith(original, whole)
	if same || err != nil {
		return same, err
	}
	// The original may have been truncated just now, with this as its copy.
	return false, s.confirm(original.file, original.diskFingerprint())
}

func (s *Source) holdBack(g, original *generation, whole identity.Fingerprint) error {
	if original.unidentified() {
		if err := s.identifyLines(original, whole.End); err != nil {
			return err
		}
	}
	g.undecided = false
	copyOfLive := original.real == original.logPath && !original.unidentified()
	if g.role == copyOnly || g.outsideGroups && (copyOfLive || original.role == copyOnly || original.role == unrelated) {
		// The user did not name it, and its lines are in the log that they did name.
		if g.role != copyOnly && copyOfLive && original.unwatched && whole.End <= shortContent {
			s.warnAmbiguous(original.real, "a file may have been copied, truncated and begun with the same lines, which are not read again")
		}
		// To store it again at each look would count as progress, and bring on the next look at once.
		if g.role != copyOnly || g.heldBack() || g.fingerprint != whole {
			g.role, g.original, g.shared = copyOnly, 0, 0
			s.setFingerprint(g, whole)
		}
		return nil
	}
	if g.format == "" {
		if err := s.reopen(g); err != nil {
			return err
		}
		if err := s.syncAndConfirm(g.file, whole); err != nil {
			return err
		}
	}
	if g.copied = g.copied || !original.unidentified() && g.namedAsCopyOfLive(original); !g.heldBack() {
		level := slog.LevelDebug
		if g.copied || g.format != original.format {
			// This one may never be shipped, which someone has to be able to find out.
			level = slog.LevelInfo
		}
		s.options.Logger.Log(context.Background(), level, "holding back a likely copy", "path", g.real, "of", original.real)
	}
	g.original, g.shared = original.id, whole.End
	s.setFingerprint(g, whole)
	return nil
}

// namedAsCopyOfLive reports whether original is the live log, and g is compressed or has
// a usual name of its rotations.
func (g *generation) namedAsCopyOfLive(original *generation) bool {
	return original.real == original.logPath && (g.format != "" || isUsualRotation(g.real, original.logPath))
}

// release accepts that g is a copy of nothing.
func (s *Source) release(g *generation) error {
	if g.heldBack() {
		g.original, g.shared, g.copied, g.due = 0, 0, false, true
		s.markDirty(g)
	}
	if g.role == unconfirmed && !s.confirmRotation(g) {
		return errUndecided
	}
	switch {
	case g.role == copyOnly && !s.byLog[g.logPath].unresolved() && !s.straysOf(g.logPath).unresolved():
		g.role = unrelated
		s.markDirty(g)
	case g.role == followed && g.outsideGroups && !g.announced:
		g.announced = true
		s.options.Logger.Info("reading a generation that was rotated unseen", "path", g.real, "log", g.logPath)
	}
	return s.skipBackedUp(g)
}

// heldLongEnough reports whether g is to be taken for a file in its own right,
// though it repeats the original. A program may well log the same lines in each
// generation, but a rotation that repeats the live log is a copy of it, and two names
// that differ only by compression are one file's.
func (s *Source) heldLongEnough(g, original *generation) bool {
	if original == nil {
		return true
	}
	copyOfLive := g.namedAsCopyOfLive(original) || g.outsideGroups && original.real == original.logPath
	copied := g.copied || copyOfLive || sameBaseName(g.real, original.real) || original.role == copyOnly
	return g.role != copyOnly && !copied && !original.unresolved() && g.still(s.now) >= s.options.CopyWait
}
