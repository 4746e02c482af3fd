package taildir

import "github.com/shipwreck/shipwreck/reference/internal/lines"

// predecessors returns the earlier generations of g's path, if g is a CRI log
// that is yet to be read. A runtime rotates between the fragments of a message
// as readily as between messages.
func (s *Source) predecessors(g *generation) []*generation {
	if !s.options.Format.CRI || !g.unread() || g.origin == "" {
		return nil
	}
	if s.scan.lineages == nil {
		s.scan.lineages = make(map[string][]*generation)
		for _, other := range s.generations {
			s.scan.lineages[other.origin] = append(s.scan.lineages[other.origin], other)
		}
	}
	lineage := s.scan.lineages[g.origin]
	for i, other := range lineage {
		if other == g {
			return lineage[:i]
		}
	}
	return nil
}

// awaitPredecessors reports whether g must wait for their last fragments.
func (s *Source) awaitPredecessors(g *generation) (result outcome, wait bool) {
	earlier := s.predecessors(g)
	if len(earlier) == 0 {
		return finished, false
	}
	// The runtime was done with them when it wrote to g, but this scan may have
	// taken their sizes before that.
	if g.waitingIn == 0 {
		g.waitingIn, g.waitingAt = s.view.scan, s.now
	}
	wait = g.waitingIn == s.view.scan
	for _, p := range earlier {
		if p.queued {
			return passed, true
		}
		unsettled := !p.located && !p.ended && p.searches < confirmations
		wait = wait || unsettled && !s.waited(g.waitingAt, s.options.CopyWait)
	}
	s.scan.again = s.scan.again || wait
	return finished, wait
}

// inherit returns g's cursor with the unfinished messages of its predecessors.
func (s *Source) inherit(g *generation) (cursor lines.Cursor, inherited bool) {
	cursor = g.cursor
	for _, p := range s.predecessors(g) {
		if p.cursor.HoldsFragments() {
			_, cursor = lines.HandOver(p.cursor, cursor)
			inherited = true
		}
	}
	return cursor, inherited
}

// disinherit takes from the predecessors what g has taken over.
func (s *Source) disinherit(g *generation) {
	for _, p := range s.scan.lineages[g.origin] {
		if p.id < g.id && p.cursor.HoldsFragments() {
			p.cursor, _ = lines.HandOver(p.cursor, lines.Cursor{})
			s.touch(p)
		}
	}
}
