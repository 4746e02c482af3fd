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
	DescribeState: func(state any) string {
		queue := state.([]*line)
		if len(queue) == 0 {
			return "no line is waiting"
		}
		return markupFree(plural(len(queue), "line") + " waiting, and the next is " + queue[0].name())
	},
}

// fifoWindow bounds one porcupine call, whose memory is quadratic. A queue is
// in order exactly when each neighbouring pair is, so windows that overlap by
// one line decide the same as the whole.
const fifoWindow = 64

// A firstArrival is a line and the tick at which it first arrived.
type firstArrival struct {
	line *line
	tick int
}

// checkOrder holds each generation to the queue model: writes enqueue, and first
// deliveries dequeue.
func (m *DeliveryModel) checkOrder(result *Result) {
	var disorder examples
	equal := map[*body]equalLines{}
	for _, g := range m.generations {
		if !g.watched {
			continue
		}
		// A container's two streams are two queues, where multiline records are joined.
		for stream := range 2 {
			firsts := m.firstArrivals(g, stream, equal)
			for start := 0; start < len(firsts); start += fifoWindow - 1 {
				part := firsts[start:min(start+fifoWindow, len(firsts))]
				if operations := fifoOperations(part); !porcupine.CheckOperations(fifoModel, operations) {
					if result.View == nil {
						result.View = viewOf(fifoModel, operations)
					}
					disorder.add(func() string { return describeReordering(part) })
					break
				}
			}
		}
	}
	if disorder.count > 0 {
		result.Add(spec.Linearizable, disorder.count, fmt.Sprintf("a file is no first-in, first-out queue: %s", &disorder), unless(m.claims.Ordered, spec.ClaimOrdered)...)
	}
}

func fifoOperations(part []firstArrival) []porcupine.Operation {
	operations := make([]porcupine.Operation, 0, 2*len(part))
	for _, p := range part {
		written, arrived := int64(2*p.line.tick), int64(2*p.tick)
		operations = append(operations,
			porcupine.Operation{Input: fifoCall{line: p.line}, Call: written, Return: written + 1, Metadata: "writer"},
			porcupine.Operation{ClientId: 1, Input: fifoCall{line: p.line, dequeue: true}, Call: arrived, Return: arrived + 1, Metadata: "shipper"})
	}
	return operations
}

func describeReordering(part []firstArrival) string {
	for i := 1; i < len(part); i++ {
		if part[i].tick < part[i-1].tick {
			return part[i].line.name() + " arrived before " + part[i-1].line.name()
		}
	}
	return part[0].line.name() + " arrived before it was written"
}

// equalLines says how many lines that may arrive share a body, and whether each of them
// certainly has an arrival of its own.
type equalLines struct {
	lines   int
	certain bool
}

func equalLinesOf(b *body) equalLines {
	e := equalLines{certain: true}
	for _, ln := range b.lines {
		if g := ln.generation; g.watched || g.mayArrive && (g.copyOf == nil || !ln.copiesALineThatMayArrive() || g.changedByPowerLoss) {
			e.lines++
			e.certain = e.certain && ln.owed && !ln.lostInPowerLoss && ln.copyOf == nil
		}
	}
	e.certain = e.certain && len(b.arrivals) >= e.lines
	return e
}

// copiesALineThatMayArrive reports whether another line accounts for this one's arrival. The copy of a
// file that nobody may read is the only source of its lines.
func (ln *line) copiesALineThatMayArrive() bool {
	for original := ln.copyOf; original != nil; original = original.copyOf {
		if original.generation.mayArrive {
			return true
		}
	}
	return false
}

// firstArrivals pairs lines with arrivals. Lines that never arrived are left to the
// no-loss clause. Equal lines take the earliest arrival that keeps the order, and
// are left out where it is unknown which of them arrived.
func (m *DeliveryModel) firstArrivals(g *generation, stream int, equal map[*body]equalLines) (firsts []firstArrival) {
	previous := 0
	for _, ln := range g.written {
		arrivals := ln.body.arrivals
		// What arrives of a line that is not owed may have come from a copy.
		if ln.stream != stream || ln.garbage || !ln.owed && g.copied || len(arrivals) == 0 || arrivals[len(arrivals)-1] < ln.tick {
			continue
		}
		if m.orderIsFree(ln) {
			continue
		}
		e := equalLines{lines: 1}
		if len(ln.body.lines) > 1 {
			var known bool
			if e, known = equal[ln.body]; !known {
				e = equalLinesOf(ln.body)
				equal[ln.body] = e
			}
		}
		arrival := arrivals[0]
		if e.lines > 1 && e.certain {
			i := sort.SearchInts(arrivals, max(previous, ln.tick)+1)
			if arrival = arrivals[min(i, len(arrivals)-1)]; arrival == previous {
				arrival = arrivals[0]
			}
		} else if e.lines > 1 || arrival < ln.tick {
			continue
		}
		firsts, previous = append(firsts, firstArrival{ln, arrival}), arrival
	}
	return firsts
}

// orderIsFree reports whether a line may have arrived out of turn, or only seems to have.
func (m *DeliveryModel) orderIsFree(ln *line) bool {
	return m.mayComeLate(ln) || m.arrivals.unordered[ln.body]
}
