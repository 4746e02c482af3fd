package taildir

import (
	"errors"
	"io"

	"github.com/shipwreck/shipwreck/reference/internal/compressed"
	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

const (
	// maxStreams bounds the compressed files that are read side by side. Each holds a
	// decompressor, which could not be dropped without starting again.
	maxStreams = 4
	// inflateStep is how much is inflated in a turn that ships nothing.
	inflateStep = 1 << 20
	// smallArchive is the size up to which inflating again costs next to nothing.
	smallArchive = 64 << 10
)

// needsArchiveCheck reports whether g is a compressed file with a part that is not yet known
// to be whole. A check cannot pick up where a half-written file ended, so a
// growing one has to double or pause first, which keeps the total time linear.
func (s *Source) needsArchiveCheck(g *generation) bool {
	size := g.status.Size
	if g.archiveCheck != nil || g.recheck {
		return true
	}
	if !g.format.Readable() || size <= g.packed.End || size == g.checked.End {
		return false
	}
	return size <= smallArchive || size >= 2*g.checked.End || g.deleted() || s.waited(g.changedAt, maxDelay)
}

func (s *Source) checkArchiveStep(g *generation) (outcome, error) {
	if err := s.reopen(g); err != nil {
		return finished, err
	}
	if g.archiveCheck == nil {
		start, err := s.takeFingerprint(g.file, g.status.Size)
		if err != nil {
			return finished, err
		}
		s.dropStream(g)
		s.streams++
		g.archiveCheck = newArchiveCheck(g, start)
	}
	v := g.archiveCheck
	v.packed.file = g.file
	result := v.step(inflateStep)
	if result == nil {
		return unfinished, nil
	} else if v.packed.failure != nil {
		return finished, result
	}
	packed, err := s.takeFingerprint(g.file, v.packedEnd)
	if err == nil {
		err = s.confirm(g.file, g.packed)
	}
	if err == nil {
		err = s.syncAndConfirm(g.file, v.start)
	}
	if err != nil {
		return finished, err
	}
	if v.inner != compressed.Plain {
		return finished, s.passOver(g, string(v.inner)+" in "+string(g.format))
	}
	g.checked, g.unfinished, s.scan.again = v.start, errors.Is(result, errHalfWritten), true
	// An offset that was asked for while the check ran takes another.
	g.recheck = false
	for end := range g.starts {
		if start, passed := v.starts[end]; passed {
			g.starts[end] = start
		} else {
			delete(g.starts, end)
		}
	}
	if errors.Is(result, errDamaged) && g.role == followed {
		s.options.Logger.Warn("cannot ship the rest of a compressed file", "path", g.real, "offset", v.packedEnd, "error", result)
		// Padding after the last member holds no lines, but a damaged member does.
		if v.member != nil {
			s.fail("reading", g.real, result)
		}
	}
	if packed.End > g.packed.End {
		g.packed, g.due, g.examined, g.exhausted = packed, true, false, false
		s.setFingerprint(g, v.fingerprint)
		if g.skip >= g.fingerprint.End {
			g.cursor, g.skip = lines.Cursor{Offset: g.fingerprint.End}, 0
		}
	}
	return finished, nil
}

// passOver keeps a file that holds no lines which can be read from being shipped as text.
func (s *Source) passOver(g *generation, format string) error {
	raw, err := s.takeFingerprint(g.file, g.status.Size)
	if err != nil {
		return err
	}
	if g.role == followed {
		s.counts.PassedOver++
		s.options.Logger.Warn("passing over a file whose format cannot be read", "path", g.real, "format", format)
	}
	g.format, g.packed, g.skip, g.recheck = compressed.Format(format), raw, 0, false
	s.markDirty(g)
	return nil
}

// archiveStartsWith is startsWith for a compressed file. It answers from archive checks,
// which take turns with the reading, so that a large file holds up no scan.
func (s *Source) archiveStartsWith(g *generation, want identity.Fingerprint) (bool, error) {
	switch {
	case !g.format.Readable():
		return false, nil
	case s.needsArchiveCheck(g):
		if g.archiveCheck == nil && want.End > inflateStep {
			g.ask(want.End)
		}
		return false, errUnchecked
	case g.fingerprint.End <= want.End && g.fingerprint != want && (g.unfinished || g.packed.End < g.status.Size && g.checked.End != g.status.Size):
		return false, errHalfWritten
	case g.fingerprint.End <= want.End || g.fingerprint.Lead != want.Lead && want.Lead != 0:
		return g.fingerprint == want, nil
	case want.End <= inflateStep:
		if err := s.reopen(g); err != nil {
			return false, err
		}
		return s.sample.Matches(contentOf(g.file, g.format, g.packed.End), want)
	}
	if start := g.starts[want.End]; start.End != 0 {
		return start == want, nil
	}
	g.ask(want.End)
	g.recheck = true
	return false, errUnchecked
}

// ask has the next archive check of g note the fingerprint at an offset.
func (g *generation) ask(end int64) { put(&g.starts, end, identity.Fingerprint{}) }

// inflateTo brings g's inflater towards the cursor, and reports when it is there.
func (s *Source) inflateTo(g *generation) (ready bool, err error) {
	if g.inflater == nil {
		s.streams++
		g.inflater = &inflater{format: g.format, packed: section{end: g.packed.End}}
	}
	z := g.inflater
	z.packed.file = g.file
	if g.cursor.Offset-z.reached() <= inflateStep {
		return true, nil
	}
	if _, err := z.Seek(z.reached()+inflateStep, io.SeekStart); err != nil {
		return false, err
	}
	return false, z.catchUp()
}

func (s *Source) dropStream(g *generation) {
	if g.archiveCheck != nil || g.inflater != nil {
		g.archiveCheck, g.inflater = nil, nil
		s.streams--
	}
}
