package flow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// A state is what changes build, whether they are replayed or live.
// It does no I/O. Repository.mu guards it.
type state struct {
	queues map[string]*queue
	// uses counts, for each content file, the records in memory and the swap
	// files that need it.
	uses map[uint64]int
	// The highest numbers given out. All start at 1.
	lastID, lastPlace, lastSwap uint64
}

func newState(declared []string) *state {
	l := &state{queues: map[string]*queue{}, uses: map[uint64]int{}}
	for _, name := range declared {
		l.queue(name).declared = true
	}
	return l
}

func (l *state) queue(name string) *queue {
	q := l.queues[name]
	if q == nil {
		q = &queue{name: name, held: map[uint64]*record{}}
		l.queues[name] = q
	}
	return q
}

func (l *state) declared(name string) (*queue, error) {
	if q := l.queues[name]; q != nil && q.declared {
		return q, nil
	}
	return nil, fmt.Errorf("%w: %q", ErrUnknownQueue, name)
}

// sorted returns the queues by name, which keeps stored bytes and the order of
// calls repeatable.
func (l *state) sorted() []*queue {
	return slices.SortedFunc(maps.Values(l.queues), func(a, b *queue) int { return cmp.Compare(a.name, b.name) })
}

// apply fails if c does not follow from the changes before it. Commits that
// overlap in time touch different slots, so they may be applied in any order.
func (l *state) apply(c *change) error {
	for _, s := range c.removed {
		gone := l.queue(s.queue).remove(s.place)
		if gone == nil {
			return fmt.Errorf("queue %q has no flow file at place %d", s.queue, s.place)
		}
		l.use(gone.claim.container, -1)
	}
	for _, r := range c.added {
		if _, taken := l.queue(r.queue).available.Set(r.place, r); taken {
			return fmt.Errorf("queue %q has two flow files at place %d", r.queue, r.place)
		}
		l.use(r.claim.container, +1)
		l.lastID, l.lastPlace = max(l.lastID, r.id), max(l.lastPlace, r.place)
	}
	for _, s := range c.attached {
		q := l.queue(s.queue)
		q.swaps = append(q.swaps, s)
		for _, container := range s.containers {
			l.use(container, +1)
		}
		l.lastSwap, l.lastPlace = max(l.lastSwap, s.number), max(l.lastPlace, s.last)
	}
	for _, s := range c.detached {
		q := l.queue(s.queue)
		if len(q.swaps) == 0 || q.swaps[0].number != s.number {
			return fmt.Errorf("swap file %d is not the oldest of queue %q", s.number, s.queue)
		}
		q.swaps = q.swaps[1:]
		for _, container := range s.containers {
			l.use(container, -1)
		}
	}
	return nil
}

func (l *state) use(container uint64, delta int) {
	if container == noContainer {
		return
	}
	if l.uses[container] += delta; l.uses[container] == 0 {
		delete(l.uses, container)
	}
}

// snapshot returns the change that builds this state from an empty one.
func (l *state) snapshot() *change {
	whole := &change{}
	for _, q := range l.sorted() {
		whole.added = append(whole.added, q.resident()...)
		whole.attached = append(whole.attached, q.swaps...)
	}
	return whole
}

// orphans returns the change that empties the queues that were not declared.
func (l *state) orphans() *change {
	drop := &change{}
	for _, q := range l.sorted() {
		if !q.declared {
			drop.removed = append(drop.removed, slots(q.resident())...)
			drop.detached = append(drop.detached, q.swaps...)
		}
	}
	return drop
}

func slots(records []*record) []slot {
	found := make([]slot, len(records))
	for i, r := range records {
		found[i] = r.slot
	}
	return found
}
