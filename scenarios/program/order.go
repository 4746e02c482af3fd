package program

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/scenarios/program/machine"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// A crashState is a point with what a power loss left there, which is nil for a kill.
type crashState struct {
	crashPoint
	state *faults.State
}

// A pointKind is the same for the points at which a program is doing the same thing.
type pointKind struct {
	when        verdict.Moment
	after, next faults.Call
}

func (p crashPoint) kind() pointKind {
	masked := func(c faults.Call) faults.Call { return faults.Call{Op: c.Op, Path: search.Pattern(c.Path)} }
	return pointKind{p.when, masked(p.after), masked(p.next)}
}

// A stateOrder hands out the distinct crash states of a run, so that any few of them are spread
// over its points, their kinds and the scenario's steps. Ties go by chance: most scenarios have
// the same kinds of point, and each is to try others.
type stateOrder struct {
	points    []*orderedPoint
	random    *rand.Rand
	killsOnly bool
	seen      map[killKey]bool
	// ofKind and ofPart count the states that were handed out.
	ofKind map[pointKind]int
	ofPart map[*interval]int
}

type orderedPoint struct {
	crashPoint
	kind pointKind
	// part is its interval, or nil for all those in which the program did nothing.
	part *interval
	// left are the states that have not been handed out, once listed is set. whole says that the
	// list had every state that counts.
	left          []*faults.State
	listed, whole bool
	taken         int
}

func newStateOrder(points []crashPoint, killsOnly bool, random *rand.Rand) *stateOrder {
	o := &stateOrder{random: random, killsOnly: killsOnly, seen: map[killKey]bool{}, ofKind: map[pointKind]int{}, ofPart: map[*interval]int{}}
	for _, p := range points {
		ordered := &orderedPoint{crashPoint: p, kind: p.kind()}
		if len(p.Points) > 1 || p.when != verdict.BetweenSteps {
			ordered.part = p.interval
		}
		if p.alive || !killsOnly {
			o.points = append(o.points, ordered)
		}
	}
	random.Shuffle(len(o.points), func(i, j int) { o.points[i], o.points[j] = o.points[j], o.points[i] })
	return o
}

// next reports false once there are no more.
func (o *stateOrder) next() (crashState, bool) {
	open := slices.DeleteFunc(slices.Clone(o.points), func(p *orderedPoint) bool { return p.listed && len(p.left) == 0 })
	for len(open) > 0 {
		p := slices.MinFunc(open, func(a, b *orderedPoint) int {
			return cmp.Or(a.taken-b.taken, o.ofKind[a.kind]+o.ofPart[a.part]-o.ofKind[b.kind]-o.ofPart[b.part])
		})
		if state, found := o.take(p); found {
			o.ofKind[p.kind]++
			o.ofPart[p.part]++
			return crashState{p.crashPoint, state}, true
		}
		open = slices.DeleteFunc(open, func(other *orderedPoint) bool { return other == p })
	}
	return crashState{}, false
}

// take passes over a state that an earlier point had too, with the same history.
func (o *stateOrder) take(p *orderedPoint) (_ *faults.State, found bool) {
	if !p.listed {
		o.list(p)
	}
	for len(p.left) > 0 {
		state, key := p.left[0], killKey{p.disk.Digest(), p.events}
		if p.left = p.left[1:]; state != nil {
			key.digest = state.Digest()
		}
		if !o.seen[key] {
			o.seen[key], p.taken = true, p.taken+1
			return state, true
		}
	}
	return nil, false
}

// list leaves out the states that a real ext4 has not been seen to leave, since none of them
// could fail a program.
func (o *stateOrder) list(p *orderedPoint) {
	if p.listed, p.whole = true, true; p.alive {
		p.left = []*faults.State{nil}
	}
	if !o.killsOnly {
		ranked := machine.Ranked(p.disk)
		p.whole = len(ranked) < machine.MostStates-1
		p.left = append(p.left, slices.DeleteFunc(ranked, func(s *faults.State) bool { return len(machine.Unseen(s)) > 0 })...)
	}
	// Few points get a second state, so the first is any of the most telling.
	const telling = 4
	o.random.Shuffle(min(len(p.left), telling), func(i, j int) { p.left[i], p.left[j] = p.left[j], p.left[i] })
}

// cover fills in what was handed out, and what was left.
func (o *stateOrder) cover(c *search.Coverage) {
	kinds := map[pointKind]bool{}
	for _, p := range o.points {
		if kinds[p.kind] = kinds[p.kind] || p.listed; p.listed {
			c.Reached++
		}
		if p.listed && p.whole && len(p.left) == 0 {
			c.Exhausted++
		}
	}
	for _, reached := range kinds {
		if reached {
			c.KindsReached++
		}
	}
	c.Points, c.Kinds, c.KillsOnly = len(o.points), len(kinds), o.killsOnly
}
