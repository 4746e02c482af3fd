package taildir

import (
	"cmp"
	"slices"
	"time"

	"github.com/shipwreck/shipwreck/reference/internal/lines"
)

// orderTime is how long a generation waits for earlier ones merely to keep a log in order.
const orderTime = time.Second

// A container runtime rotates between the fragments of a message as readily as
// between messages, so fragments pass from a generation to the next. They do not
// pass from a file that was removed under its own name, since that is the end of
// a container, and the next file there is another's.

// precedes reports whether g was written before other, which is of the same log.
func (g *generation) precedes(other *generation) bool {
	if g.isLive() != other.isLive() {
		return other.isLive()
	}
	return cmp.Or(cmp.Compare(g.arrived, other.arrived), cmp.Compare(g.id, other.id)) < 0
}

// handsOver reports whether g's writer is known to have gone on in another file.
func (g *generation) handsOver() bool {
	return g.real != g.logPath || g.unnamed || g.state == detached && g.truncatedInode != 0
}

// wanted reports whether g is read in its own right, or may come to be.
func (g *generation) wanted() bool { return g.readable() || g.role == unconfirmed && !g.heldBack() }

// hasSuccessor reports whether a later generation is still to take g's fragments.
func (s *Source) hasSuccessor(g *generation) bool {
	return g.handsOver() && slices.ContainsFunc(s.byLog[g.logPath], func(other *generation) bool {
		return other.unread() && other.wanted() && !other.ended && g.precedes(other)
	})
}

// predecessors returns the earlier generations of a log, for one that is yet to be read.
func (s *Source) predecessors(g *generation) (earlier []*generation) {
	if f := s.byLog[g.logPath]; g.unread() && (s.options.Format.Container() || len(f) <= 2*maxCompared) {
		for _, other := range f {
			if other != g && other.wanted() && other.precedes(g) {
				earlier = append(earlier, other)
			}
		}
	}
	return earlier
}

// awaitPredecessors reports whether g must wait for their last lines or fragments.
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
	limit := stallTime
	if wait = g.waitingIn == s.view.scan; !s.options.Format.Container() {
		// Order alone is no reason to be late, or to let a run end with g unread.
		if wait, limit = false, orderTime; s.waited(g.waitingAt, limit) || s.rescans >= maxRescans-1 {
			return finished, false
		}
	}
	for _, p := range earlier {
		if p.queued {
			return yielded, true
		}
		pending := p.unresolved() && p.searches < confirmations || p.unexamined() || p.located && p.due && !p.exhausted && p.unread() && p.size() > 0
		wait = wait || pending && !s.waited(g.waitingAt, limit)
	}
	s.scan.again = s.scan.again || wait
	return finished, wait
}

// A handover is a predecessor, and its cursor without what its successor takes.
type handover struct {
	from *generation
	rest lines.Cursor
}

// takeFragments returns g's cursor with the unfinished records of its predecessors, and
// those that it would take them from.
func (s *Source) takeFragments(g *generation) (cursor lines.Cursor, taken []handover) {
	cursor = g.cursor
	for _, p := range s.predecessors(g) {
		if p.handsOver() && p.cursor.Continues() {
			var rest lines.Cursor
			rest, cursor = lines.HandOver(p.cursor, cursor)
			taken = append(taken, handover{p, rest})
		}
	}
	return cursor, taken
}

// clearFragments takes from the predecessors what their successor has taken over.
func (s *Source) clearFragments(taken []handover) {
	for _, h := range taken {
		h.from.cursor = h.rest
		s.markDirty(h.from)
	}
}
