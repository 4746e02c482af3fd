package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Left to itself, porcupine searches all orders of the overlapping calls, in
// exponential time and quadratic memory. So an order is proposed here, and
// porcupine is held to it, one window at a time. The proposal cannot make an
// illegal history pass: porcupine still checks each call against the model, and
// the order against real time.

// A model is a sequential object with immutable states of type S.
type model[S any] interface {
	step(state S, c *call) (legal bool, next S)
	equal(a, b S) bool
	// eager calls never make another call illegal by coming sooner, and the others
	// never by coming later.
	eager(c *call) bool
	// awaits returns a pending call that has to come before c, or nil.
	awaits(state S, c *call, pending []*call) *call
	// contradicted returns an earlier call that an illegal one is at odds with, or nil.
	contradicted(state S, c *call) *call
	describe(c *call) string
	describeState(state S) string
}

// A problem is calls to linearize, in the order in which they were made.
type problem[S any] struct {
	model   model[S]
	initial S
	calls   []*call
	history history.History
}

// propose orders the calls: each eager one as soon as it is legal, and each other
// one as late as it can be.
func (p problem[S]) propose() []*call {
	order := make([]*call, 0, len(p.calls))
	state := p.initial
	var pending []*call
	take := func(c *call, next S) {
		order, state = append(order, c), next
		c.rank = int32(len(order))
		pending = slices.DeleteFunc(pending, func(other *call) bool { return other == c })
	}
	try := func(c *call) bool {
		if !p.model.eager(c) {
			return false
		}
		legal, next := p.model.step(state, c)
		if legal {
			take(c, next)
		}
		return legal
	}
	drain := func() {
		for progress := true; progress; {
			progress = slices.ContainsFunc(pending, try)
		}
	}
	var force func(c *call)
	force = func(c *call) {
		for c.rank == 0 {
			if first := p.model.awaits(state, c, pending); first != nil {
				force(first)
				continue
			}
			_, next := p.model.step(state, c)
			take(c, next)
			drain()
		}
	}
	uncalled := p.calls
	for _, returning := range byReturn(p.calls) {
		for ; len(uncalled) > 0 && uncalled[0].called <= returning.returned; uncalled = uncalled[1:] {
			if pending = append(pending, uncalled[0]); try(uncalled[0]) {
				drain()
			}
		}
		force(returning)
	}
	return order
}

func byReturn(calls []*call) []*call {
	sorted := slices.Clone(calls)
	slices.SortStableFunc(sorted, func(a, b *call) int { return cmp.Compare(a.returned, b.returned) })
	return sorted
}

// window bounds the calls that porcupine sees at once.
const window = 256

// ranked is a state, and the rank of the call that led to it.
type ranked[S any] struct {
	rank  int32
	state S
}

// verify has porcupine check an order. If it is wrong, view shows where.
func (p problem[S]) verify(order []*call) (view func() []byte) {
	state, latestCall := p.initial, int32(-1)
	operations := make([]porcupine.Operation, 0, min(len(order), window)+1)
	for part := range slices.Chunk(order, window) {
		// The opening call stands for all earlier windows: nothing in this one may
		// have returned before the last of those was made.
		opening := &call{called: latestCall, returned: latestCall, rank: part[0].rank - 1}
		held := p.porcupineModel(ranked[S]{opening.rank - 1, state}, func(from ranked[S], c *call) (bool, ranked[S]) {
			if c.rank != from.rank+1 || c == opening {
				return c.rank == from.rank+1, ranked[S]{c.rank, from.state}
			}
			legal, next := p.model.step(from.state, c)
			if legal {
				state = next
			}
			return legal, ranked[S]{c.rank, next}
		})
		held.Equal = func(a, b any) bool { return a.(ranked[S]).rank == b.(ranked[S]).rank }
		operations = append(operations[:0], porcupine.Operation{Input: opening, Call: int64(latestCall), Return: int64(latestCall)})
		for _, c := range part {
			operations, latestCall = append(operations, p.operation(c)), max(latestCall, c.called)
		}
		if !porcupine.CheckOperations(held, operations) {
			return func() []byte { return p.viewOfOrder(order) }
		}
	}
	return nil
}

// searchTimeout bounds porcupine's own search.
const searchTimeout = 20 * time.Second

// search is porcupine with no help.
func (p problem[S]) search(timeout time.Duration) (result porcupine.CheckResult, view func() []byte) {
	free := p.porcupineModel(ranked[S]{state: p.initial}, func(from ranked[S], c *call) (bool, ranked[S]) {
		legal, next := p.model.step(from.state, c)
		return legal, ranked[S]{state: next}
	})
	free.Equal = func(a, b any) bool { return p.model.equal(a.(ranked[S]).state, b.(ranked[S]).state) }
	operations := make([]porcupine.Operation, len(p.calls))
	for i, c := range p.calls {
		operations[i] = p.operation(c)
	}
	return porcupine.CheckOperationsTimeout(free, operations, timeout), func() []byte { return p.viewOfSearch(free, operations) }
}

func (p problem[S]) operation(c *call) porcupine.Operation {
	return porcupine.Operation{ClientId: p.history[c.called].Client, Input: c, Call: int64(c.called), Return: int64(c.returned)}
}

func (p problem[S]) porcupineModel(initial ranked[S], step func(ranked[S], *call) (bool, ranked[S])) porcupine.Model {
	return porcupine.Model{
		Init: func() any { return initial },
		Step: func(state, input, _ any) (bool, any) {
			legal, next := step(state.(ranked[S]), input.(*call))
			if !legal {
				return false, nil
			}
			return true, next
		},
	}
}

// firstIllegal names the call at which a proposed order goes wrong.
func (p problem[S]) firstIllegal(order []*call) string {
	if at, _ := p.follow(order); at < len(order) {
		return fmt.Sprintf("no order of the calls explains client %d's %s", p.history[order[at].called].Client, p.model.describe(order[at]))
	}
	return "no order of the calls agrees with real time"
}

// follow takes the calls in order while they are legal. It returns how many were, and the state after them.
func (p problem[S]) follow(order []*call) (int, S) {
	state := p.initial
	for i, c := range order {
		legal, next := p.model.step(state, c)
		if !legal {
			return i, state
		}
		state = next
	}
	return len(order), state
}

func (result *Result) notLinearizable(detail string, view func() []byte) {
	if result.View == nil {
		result.Add(spec.Linearizable, 1, detail)
		result.View = view
	}
}
