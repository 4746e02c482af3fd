package taildir

import (
	"slices"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// Two sorts of write show in no directory: those to a deleted file, and those through a memory
// map, which move neither the size of a preallocated file nor, as a rule, its time.

// mayGrowDeleted reports whether a deleted file may have more than was read. Closing one that a
// writer still has would free nothing, and lose what it writes.
func (s *Source) mayGrowDeleted(g *generation) bool {
	writers := g.writers.Writers(g.file)
	if writers == identity.SomeWriters || writers == identity.WritersUnknown && !s.waited(g.changedAt, s.options.WriterWait) {
		return true
	}
	// The last writer may have written once more since the scan began.
	now, err := identity.StatusOf(g.file.Stat())
	return err == nil && !now.LooksLike(g.status)
}

// mayBeFilledIn reports whether the NULs at g's end are to be read again. A long run is, once text
// has come where it began: its writer goes from front to back.
func (s *Source) mayBeFilledIn(g *generation) bool {
	switch {
	case g.room == 0 || !g.located || g.format != "" || !g.readable():
		return false
	case g.peeksAtNULs():
		return s.reopen(g) == nil && !startsWithNULs(g, g.cursor.Offset)
	}
	return !g.deleted()
}

// peeksAtNULs reports whether the NULs at g's end are too dear to read at every scan. Those of
// a rotated file are, since thousands may be kept and hardly any is written to.
func (g *generation) peeksAtNULs() bool {
	room := g.size() - g.cursor.Offset
	return room > maxTrailingNULs || room >= peekSize && g.onlyRoom && g.rotated()
}

// confirmHoles returns errChanged if a writer overtook the read, so that NULs which it was about
// to replace seemed to be a hole before the text that it went on with.
func confirmHoles(g *generation, holes []lines.Span) error {
	if g.format == "" && slices.ContainsFunc(holes, func(hole lines.Span) bool { return hole.Size >= peekSize && !startsWithNULs(g, hole.Offset) }) {
		return errChanged
	}
	return nil
}

// peekSize holds a character in any encoding.
const peekSize = 8

// startsWithNULs takes an error for text, so that a proper read meets it and reports it.
func startsWithNULs(g *generation, offset int64) bool {
	var start [peekSize]byte
	_, err := g.file.ReadAt(start[:], offset)
	return err == nil && start == [peekSize]byte{}
}
