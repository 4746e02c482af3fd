package flow

import (
	"sync"

	"github.com/shipwreck/shipwreck/reference/internal/groupcommit"
)

// A commitGroup takes sessions with new content through both of their syncs together. Left to
// themselves they would part at each, since the first to get there does not wait for the others.
type commitGroup struct {
	mu      sync.Mutex
	waiters groupcommit.Waiters
	leading bool
	joined  []*member
}

type member struct {
	session *Session
	// err is what Submit returned, once done is set.
	err  error
	done bool
}

// submit is Session.Submit, after which the session's Wait has no sync left to do.
func (g *commitGroup) submit(s *Session) error {
	self := &member{session: s}
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.joined = append(g.joined, self); !self.done; {
		if g.leading || g.waiters.Waking() {
			g.waiters.Wait()
		} else {
			g.lead(s.repository)
		}
	}
	return self.err
}

// lead needs mu, and lets go of it meanwhile.
func (g *commitGroup) lead(r *Repository) {
	members := g.joined
	g.joined, g.leading = make([]*member, 0, len(members)), true
	g.mu.Unlock()
	var end uint64
	for _, m := range members {
		if m.err = m.session.Submit(); m.err == nil && !m.session.submission.empty() {
			end = m.session.submission.offset + 1
		}
	}
	// Each session's Wait reports a failure.
	_ = r.flush(end)
	g.mu.Lock()
	for _, m := range members {
		m.done = true
	}
	g.leading = false
	g.waiters.Release()
}
