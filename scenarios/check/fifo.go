package check

import (
	"fmt"
	"slices"
	"sort"

	"github.com/anishathalye/porcupine"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A fifoCall puts a line on its generation's queue, or takes it off.
type fifoCall struct {
	line    *line
	dequeue bool
}

// fifoModel is a first-in, first-out queue of lines. Its state is a []*line.
var fifoModel = porcupine.Model{
	Init: func() any { return []*line(nil) },
	Step: func(state, input, _ any) (bool, any) {
		queue, call := state.([]*line), input.(fifoCall)
		if !call.dequeue {
			return true, append(slices.Clip(queue), call.line)
		}
		if len(queue) == 0 || queue[0] != call.line {
			return false, state
		}
		return true, queue[1:]
	},
	Equal: func(a, b any) bool { return slices.Equal(a.([]*line), b.([]*line)) },
	DescribeOperation: func(input, _ any) string {
		call := input.(fifoCall)
		if call.dequeue {
			return markupFree("deliver " + call.line.name())
		}
		return markupFree("write " + call.line.name())
	},
	DescribeState: func(state any) string { return plural(len(state.([]*line)), "line") + " waiting" },
}

// fifoWindow bounds one porcupine call, whose memory is quadratic. A queue is
// in order exactly when each neighbouring pair is, so windows that overlap by
// one line decide the same as the whole.
const fifoWindow = 64

// A passage is a line and the tick of its first arrival.
type passage struct {
	line    *line
	arrival int
}

// checkOrder holds each generation to the queue model: writes enqueue, and first
// deliveries dequeue.
func (l *DeliveryModel) checkOrder(j *Result) {
	var disorder examples
	rivals := map[*body]rivalry{}
	for _, g := range l.generations {
		if !g.watched {
			continue
		}
		passages := g.passages(rivals)
		for start := 0; start < len(passages); start += fifoWindow - 1 {
			part := passages[start:min(start+fifoWindow, len(passages))]
			if operations := fifoOperations(part); !porcupine.CheckOperations(fifoModel, operations) {
				if j.View == nil {
					j.View = viewOf(fifoModel, operations)
				}
				disorder.add(func() string { return overtaking(part) })
				break
			}
		}
	}
	if disorder.count > 0 {
		j.Add(spec.Linearizable, disorder.count, fmt.Sprintf("a file is no first-in, first-out queue: %s", &disorder), unless(l.claims.Ordered, spec.ClaimOrdered)...)
	}
}

func fifoOperations(part []passage) []porcupine.Operation {
	operations := make([]porcupine.Operation, 0, 2*len(part))
	for _, p := range part {
		written, arrived := int64(2*p.line.tick), int64(2*p.arrival)
		operations = append(operations,
			porcupine.Operation{Input: fifoCall{line: p.line}, Call: written, Return: written + 1},
			porcupine.Operation{ClientId: 1, Input: fifoCall{line: p.line, dequeue: true}, Call: arrived, Return: arrived + 1})
	}
	return operations
}

func overtaking(part []passage) string {
	for i := 1; i < len(part); i++ {
		if part[i].arrival < part[i-1].arrival {
			return part[i].line.name() + " arrived before " + part[i-1].line.name()
		}
	}
	return part[0].line.name() + " arrived before it was written"
}

// A rivalry says how many lines that may arrive share a body, and whether each of them
// certainly has an arrival of its own.
type rivalry struct {
	lines   int
	certain bool
}

func rivalryOf(b *body) rivalry {
	r := rivalry{certain: true}
	for _, ln := range b.lines {
		if g := ln.generation; g.watched || g.exposed && (g.copyOf == nil || ln.twin == nil) {
			r.lines++
			r.certain = r.certain && ln.owed && !ln.lapsed && ln.twin == nil
		}
	}
	r.certain = r.certain && len(b.arrivals) >= r.lines
	return r
}

// passages pairs lines with arrivals. Lines that never arrived are left to the
// no-loss clause. Equal lines take the earliest arrival that keeps the order, and
// are left out where it is unknown which of them arrived.
func (g *generation) passages(rivals map[*body]rivalry) []passage {
	passages := make([]passage, 0, len(g.written))
	previous := 0
	for _, ln := range g.written {
		arrivals := ln.body.arrivals
		// What arrives of a line that is not owed may have come from a copy.
		if ln.debris || !ln.owed && g.copied || len(arrivals) == 0 || arrivals[len(arrivals)-1] < ln.tick {
			continue
		}
		r := rivalry{lines: 1}
		if len(ln.body.lines) > 1 {
			var known bool
			if r, known = rivals[ln.body]; !known {
				r = rivalryOf(ln.body)
				rivals[ln.body] = r
			}
		}
		arrival := arrivals[0]
		if r.lines > 1 && r.certain {
			i := sort.SearchInts(arrivals, max(previous, ln.tick)+1)
			if arrival = arrivals[min(i, len(arrivals)-1)]; arrival == previous {
				arrival = arrivals[0]
			}
		} else if r.lines > 1 || arrival < ln.tick {
			continue
		}
		passages, previous = append(passages, passage{ln, arrival}), arrival
	}
	return passages
}
