package faults

import (
	"cmp"
	"slices"
)

// Harshest returns distinct states of the power loss for a test that can afford
// only a few, those most likely to do harm first: nothing survives; nothing but the
// names and truncations that a journal would have committed with some later sync;
// names survive without their data, at the old sizes and then over NULs; one file's
// data is lost, or survives alone, latest file first. Then come others of
// [Crash.States], those that lose most first.
//
// The state in which everything survives is never among them, so there are none if
// nothing is pending.
func (c *Crash) Harshest(limit Limit) []*State {
	room := cmp.Or(max(0, limit.States), DefaultStates)
	s := &search{decider: c.newDecider(), cap: room + 1, seen: map[uint64]bool{}}
	s.try(func(question) int { return 0 })
	if s.harmful(room); s.overflowed {
		return s.states[1:]
	}
	others, _ := c.States(Limit{States: 2 * room, Seed: limit.Seed})
	var rest []ranked
	for _, state := range others {
		if !s.seen[state.Digest()] {
			rest = append(rest, rank(state))
		}
	}
	slices.SortStableFunc(rest, func(a, b ranked) int { return b.compare(a) })
	for _, w := range rest[:min(len(rest), s.cap-len(s.states))] {
		s.states = append(s.states, w.State)
	}
	return s.states[1:]
}

// harmful tries the states that lose whole files' data, for at most so many files.
func (s *search) harmful(mostFiles int) {
	s.try(s.keeping(func(int) bool { return false }))
	s.try(s.journalled(s.lastCommit, func(identity) bool { return true }))
	s.try(s.losingData(func(identity) bool { return true }))
	bare := s.withoutData()
	for i := 1; i < bare.size; i++ {
		s.try(bare.member(i))
	}
	files := s.dirtyLatestFirst()
	for _, alone := range []bool{true, false} {
		for _, f := range files[:min(len(files), mostFiles)] {
			s.try(s.losingData(func(other identity) bool { return (other == f.id) == alone }))
		}
	}
}

// losingData answers with a state that keeps every name, and all but the chosen files.
func (c *Crash) losingData(loses func(identity) bool) answerer {
	commit := c.lastCommit
	if len(c.names) > 0 {
		commit = max(commit, c.names[len(c.names)-1].seq)
	}
	for i := range c.plan.files {
		if f := &c.plan.files[i]; !loses(f.id) && len(f.sizes) > 0 && f.sizes[0].version > 0 {
			commit = max(commit, f.changes[f.sizes[0].version-1].seq)
		}
	}
	answer := c.journalled(commit, loses)
	return func(q question) int {
		if q.file == nil {
			return 0
		}
		return answer(q)
	}
}

// journalled answers with the state of a journal that was committed up to one change,
// when none of the chosen files' pages had been written back.
func (c *Crash) journalled(commit int, loses func(identity) bool) answerer {
	resizes, punches := map[int]bool{}, map[int]bool{}
	for i := range c.plan.files {
		for _, change := range c.plan.files[i].changes {
			if change.seq <= commit && change.isJournalled() {
				resizes[change.seq], punches[change.seq] = !change.punches, change.punches
			}
		}
	}
	names := c.keeping(func(seq int) bool { return seq <= commit })
	sizes := c.keeping(func(seq int) bool { return resizes[seq] })
	sectors := c.keeping(func(seq int) bool { return punches[seq] })
	return func(q question) int {
		switch {
		case q.file == nil:
			return names(q)
		case !loses(q.file.id):
			return 0
		case q.topic == askSize:
			return sizes(q)
		}
		return sectors(q)
	}
}

func (c *Crash) dirtyLatestFirst() []filePlan {
	files := slices.Clone(c.plan.files)
	latest := func(f filePlan) int { return f.changes[len(f.changes)-1].seq }
	slices.SortFunc(files, func(a, b filePlan) int { return latest(b) - latest(a) })
	return files
}
