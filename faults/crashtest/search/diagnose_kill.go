package search

import "slices"

// windowAround returns a moment on either side of a call at which a kill is bad, if there is one.
func (w worker) windowAround(after moment) (inside moment, bad bool, err error) {
	for _, inside = range []moment{after, after.at(after.position - 1)} {
		if bad, err = w.isBad(inside.killed()); err != nil || bad {
			break
		}
	}
	return inside, bad, err
}

// diagnoseMidCall finds the cause of a kill in the middle of a write.
func (w worker) diagnoseMidCall(t target) (*cause, error) {
	switch inside, bad, err := w.windowAround(t.moment); {
	case err != nil:
		return nil, err
	case bad:
		return w.diagnoseKill(inside)
	}
	losses := t.state.Lost()
	lost := losses[len(losses)-1]
	c := &cause{Cause: Cause{Kind: TornWrite, Lost: lost, Opens: t.event(), Tears: PartMissing}, class: t.run.classOfLoss(lost)}
	return w.found(c, t, lost.Change.Path)
}

// A window is the positions [from, to) of a run at which a kill is bad.
type window struct {
	from, to int
	cause    *cause
}

// diagnoseKill finds the events on either side of the stretch in which a kill is bad.
func (w worker) diagnoseKill(m moment) (*cause, error) {
	r := m.run
	w.mu.Lock()
	known := r.windows
	w.mu.Unlock()
	if i := slices.IndexFunc(known, func(x window) bool { return x.from <= m.position && m.position < x.to }); i >= 0 {
		return known[i].cause, nil
	}
	from, err := w.edge(m, -1)
	if err != nil {
		return nil, err
	}
	to, err := w.edge(from, +1)
	if err != nil {
		return nil, err
	}
	c := &cause{Cause: Cause{Kind: NotAtomic, Opens: from.event()}}
	if to != r.last() {
		c.Closes = to.at(to.position + 1).event().Call
	}
	if !c.Opens.Promise {
		c.class = r.classOf(c.Opens.Call.Call)
	}
	switch {
	case to == r.last() && r.start == nil:
		c, err = w.blameFault(to.killed())
	case c.Opens.Promise:
		c, err = w.found(c, from.killed(), c.Closes.Path)
	default:
		c, err = w.found(c, from.killed(), c.Opens.Call.Path)
	}
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		r.windows = append(slices.Clip(r.windows), window{from.position, to.position + 1, c})
	}
	return c, err
}

// edge returns the furthest moment of the run, in one direction, up to which a kill stays bad.
func (w worker) edge(m moment, direction int) (moment, error) {
	// A loop may have one good moment between two bad stretches, which a long step would skip.
	const singleSteps = 32
	room := m.position - m.run.offset
	if direction > 0 {
		room = m.run.last().position - m.position
	}
	away := func(steps int) moment { return m.at(m.position + direction*steps) }
	steps, err := gallop(room, singleSteps, func(steps int) (bool, error) {
		bad, err := w.isBad(away(steps).killed())
		return !bad, err
	})
	return away(max(0, steps-1)), err
}
