package faults

import (
	"cmp"
	"slices"
)

// Harshest returns distinct states of the power loss for a test that can afford
// only a few, those most likely to do harm first: nothing survives; nothing but the
// names that a sync of anything followed; names survive without their data, at the
// old sizes and then over NULs; one file's data is lost, or survives alone, latest
// file first. Then come others of [Crash.States], those that lose most first.
//
// The state in which everything survives is never among them, so there are none if
// nothing is pending.
func (c *Crash) Harshest(limit Limit) []*State {
	room := cmp.Or(max(0, limit.States), DefaultStates)
	s := &search{decider: c.newDecider(), cap: room + 1, seen: map[uint64]bool{}}
	s.try(func(question) int { return 0 })
	s.try(s.keeping(func(int) bool { return false }))
	nothing, committed := s.keeping(func(int) bool { return false }), s.keeping(func(seq int) bool { return seq <= c.lastSynced })
	s.try(func(q question) int {
		if q.file != nil {
			return nothing(q)
		}
		return committed(q)
	})
	bare := s.withoutData()
	for i := range bare.size {
		s.try(bare.member(i))
	}
	files := c.dirtyLatestFirst()
	for _, alone := range []bool{true, false} {
		for _, id := range files[:min(len(files), room)] {
			s.try(func(q question) int {
				if q.file != nil && (q.file.id == id) == alone {
					return nothing(q)
				}
				return 0
			})
		}
	}
	if s.overflowed {
		return s.states[1:]
	}
	others, _ := c.States(Limit{States: 2 * room, Seed: limit.Seed})
	var rest []weighed
	for _, state := range others {
		if !s.seen[state.Digest()] {
			rest = append(rest, weigh(state))
		}
	}
	slices.SortStableFunc(rest, func(a, b weighed) int { return b.compare(a) })
	for _, w := range rest[:min(len(rest), s.cap-len(s.states))] {
		s.states = append(s.states, w.State)
	}
	return s.states[1:]
}

func (c *Crash) dirtyLatestFirst() []identity {
	files := slices.Clone(c.plan.files)
	latest := func(f filePlan) int { return f.changes[len(f.changes)-1].seq }
	slices.SortFunc(files, func(a, b filePlan) int { return latest(b) - latest(a) })
	ids := make([]identity, len(files))
	for i, f := range files {
		ids[i] = f.id
	}
	return ids
}
