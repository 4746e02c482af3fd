package taildir

import (
	"cmp"
	"fmt"
	"slices"
)

// Resume sets the positions to the marks that were stored. Call it before the
// first Next, and again whenever a batch could not be stored. Files that are
// open stay open, so a deleted one can still be read again.
func (s *Source) Resume(marks map[string][]byte) error {
	stored, err := readMarks(marks)
	if err == nil {
		err = s.start.resume(marks)
	}
	if err != nil {
		return fmt.Errorf("taildir: %w", err)
	}
	previous := s.generations
	s.generations, s.queue, s.committed, s.resumedIn = nil, nil, s.batches, s.view.scan
	clear(s.byLog)
	clear(s.byLikelyLog)
	s.gone, s.idle.until = goneFiles{}, 0
	var gone []*generation
	for _, g := range stored {
		s.lastID, s.start.cutoff = max(s.lastID, g.id), max(s.start.cutoff, g.since)
		g.skipsToEnd = s.options.SkipToEnd && g.skip > 0 && g.unidentified()
		if g.changedAt, g.group = s.now, s.groupOf(g.matched); g.goneAt != 0 && g.state == present {
			gone = append(gone, g)
		} else {
			s.generations = append(s.generations, g)
			s.addToLog(g)
		}
	}
	slices.SortStableFunc(gone, func(a, b *generation) int { return cmp.Compare(a.goneAt, b.goneAt) })
	for _, g := range gone {
		s.gone.add(g)
	}
	s.keepHandles(previous)
	return nil
}

// keepHandles passes each open file on to the generation that now has its inode.
func (s *Source) keepHandles(previous []*generation) {
	if len(previous) == 0 {
		return
	}
	byInode := make(map[uint64][]*generation)
	for _, g := range s.generations {
		byInode[g.inode] = append(byInode[g.inode], g)
	}
	for _, old := range previous {
		s.dropStream(old)
		if old.file == nil {
			continue
		}
		var successor *generation
		for _, g := range byInode[old.inode] {
			if g.file == nil && g.state == present && g.born == old.born && !old.reusesInode(g) && (g.id == old.id || g.dir() == old.dir()) {
				successor = g
			}
		}
		if successor == nil && !old.outsideGroups {
			successor = s.startSuccessor(old)
		}
		if successor == nil {
			s.handles.close(old)
			continue
		}
		successor.status, successor.stillAt, successor.due = old.status, old.stillAt, true
		s.handles.attach(successor, s.handles.detach(old))
	}
}
