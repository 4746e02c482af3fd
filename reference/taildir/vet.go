package taildir

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/identity"
)

// errUndecided says that a likely original is out of reach for the moment.
var errUndecided = errors.New("the original cannot be compared yet")

// A kin is the generations in one directory that start with the same line.
type kin struct {
	dir  string
	lead uint64
}

// vetUnread decides how the files that have not been read yet are to be read.
func (s *Source) vetUnread() {
	for _, g := range s.generations {
		if !g.located || g.group == nil || g.cursor.Offset > 0 {
			continue
		}
		if !g.vetted || g.shadow() && s.heldLongEnough(g, s.byID(g.original)) {
			err := s.vet(g)
			if g.vetted = err == nil; err != nil {
				s.setBack(g, "examining", err)
			}
		}
	}
}

func (s *Source) byID(id uint64) *generation {
	at, found := slices.BinarySearchFunc(s.generations, id, func(g *generation, id uint64) int { return cmp.Compare(g.id, id) })
	if !found {
		return nil
	}
	return s.generations[at]
}

func (s *Source) vet(g *generation) (err error) {
	if g.blank() && g.status.Size > 0 {
		if err = s.reopen(g); err != nil {
			return err
		}
		if g.gzip, err = isGzip(g.file, g.status.Size); err != nil {
			return err
		}
	}
	switch {
	case g.skip > 0 && g.blank():
		return s.jump(g)
	case g.skip > 0 || g.size() == 0:
		return nil
	}
	return s.compare(g)
}

// jump takes a new file straight to the line at which it is to be started.
func (s *Source) jump(g *generation) error {
	if g.gzip {
		// How much there is to skip is known only once it has been surveyed.
		g.skip = math.MaxInt64
		return nil
	}
	if g.skip > g.status.Size {
		g.skip = 0
		s.touch(g)
		return nil
	}
	cursor, err := s.lines.LineStart(g.file, g.skip)
	if err != nil {
		return err
	}
	skipped, err := s.take(g.file, cursor.Offset)
	if err == nil {
		err = s.secure(g.file, skipped)
	}
	if err == nil {
		g.cursor, g.print, g.skip = cursor, skipped, 0
		s.touch(g)
	}
	return err
}

// compare makes g a shadow for as long as it only repeats the start of another
// file. If it is a copy, its original will soon be truncated or removed, and go
// on in it. If it is a twin, it will soon differ, and is then read from its start.
func (s *Source) compare(g *generation) error {
	whole := g.print
	if !g.gzip {
		if err := s.reopen(g); err != nil {
			return err
		}
		var err error
		if whole, err = s.take(g.file, g.status.Size); err != nil {
			return err
		}
	}
	undecided := false
	for _, original := range s.likelyOriginals(g, whole.Lead) {
		if s.heldLongEnough(g, original) {
			continue
		}
		if original.id == g.original && g.shared == whole.End {
			return nil
		}
		same, err := s.startsWith(original, whole)
		if same {
			return s.holdBack(g, original, whole)
		}
		if original.stuck {
			return errChanged
		}
		undecided = undecided || err != nil
	}
	if undecided && !g.undecided {
		g.undecidedAt = s.now
	}
	if g.undecided = undecided; undecided && !s.waited(g.undecidedAt, patience) {
		return errChanged
	}
	if g.shadow() {
		g.original, g.shared, g.due = 0, 0, true
		s.touch(g)
	}
	return nil
}

func (s *Source) holdBack(g, original *generation, whole identity.Fingerprint) error {
	if !g.gzip {
		if err := s.reopen(g); err != nil {
			return err
		}
		if err := s.secure(g.file, whole); err != nil {
			return err
		}
	}
	if !g.shadow() {
		level := slog.LevelDebug
		if g.gzip || original.gzip {
			// This one may never be shipped, which someone has to be able to find out.
			level = slog.LevelInfo
		}
		s.options.Logger.Log(context.Background(), level, "holding back a likely copy", "path", g.real, "of", original.real)
	}
	g.print, g.original, g.shared, g.undecided = whole, original.id, whole.End, false
	s.touch(g)
	return nil
}

// heldLongEnough reports whether g is to be taken for a file in its own right,
// though it repeats the original. Two programs may well log the same line, but
// neither of them would compress it. A plain copy of a gzip file holds all of it.
func (s *Source) heldLongEnough(g, original *generation) bool {
	if original == nil {
		return true
	}
	age := max(s.now-g.changedAt, s.wall.Sub(time.Unix(0, g.status.Modified)))
	unpacked := original.gzip && g.size() >= original.size()
	return g.inGroup && !g.gzip && !unpacked && original.located && age >= s.options.CopyWait
}

func (s *Source) likelyOriginals(g *generation, lead uint64) []*generation {
	if s.scan.originals == nil {
		s.indexOriginals()
	}
	var likely []*generation
	if original := s.byID(g.original); original != nil {
		likely = append(likely, original)
	}
	if lead == 0 {
		return likely
	}
	realOf := func(g *generation) string { return g.real }
	for _, key := range [...]kin{{g.dir(), lead}, {g.dir(), 0}} {
		for _, other := range nearest(s.scan.originals[key], g.real, realOf) {
			// A file that takes over another's path or inode is its successor.
			successor := other.origin == g.origin && g.origin != "" || other.cutFrom == g.inode
			if other.id != g.original && (g.gzip || !successor) {
				likely = append(likely, other)
			}
		}
	}
	return likely
}

func (s *Source) indexOriginals() {
	var read []*generation
	for _, g := range s.generations {
		if g.cursor.Offset > 0 && g.group != nil && !g.removed && !g.ended {
			read = append(read, g)
		}
	}
	slices.SortStableFunc(read, func(a, b *generation) int { return strings.Compare(a.real, b.real) })
	s.scan.originals = make(map[kin][]*generation)
	for _, g := range read {
		key := kin{g.dir(), g.print.Lead}
		s.scan.originals[key] = append(s.scan.originals[key], g)
	}
}

// startsWith reports whether the original's content starts with what want covers.
func (s *Source) startsWith(original *generation, want identity.Fingerprint) (bool, error) {
	switch {
	case original.print == want:
		return true, nil
	case !original.located && original.searches == 0:
		return false, errUndecided
	case !original.located, original.gzip && original.print.End <= want.End:
		return false, nil
	}
	if err := s.reopen(original); err != nil {
		return false, err
	}
	same, err := s.sample.Matches(contentOf(original.file, original.gzip, original.packed.End), want)
	if same || err != nil {
		return same, err
	}
	// The original may have been truncated just now, with this as its copy.
	return false, s.confirm(original.file, original.proof())
}
