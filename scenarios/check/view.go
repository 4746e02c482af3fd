package check

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/anishathalye/porcupine"
)

// Porcupine's view has a row for each client, under that client's own number. Each call's
// metadata names its caller too, so that a report can leave out the rows that are empty.

// othersRow labels the boxes that are no client's call.
const othersRow = "others"

// overlapsDrawn bounds the calls that are drawn only because they overlap the illegal one.
const overlapsDrawn = 6

// A drawnStep is a box of the view, with the place of that box in the order and the state that it leaves.
type drawnStep struct {
	place       int
	text, state string
	legal       bool
}

// stepsModel accepts drawn steps in their order, up to one that is not legal. Its state is the last that it took.
var stepsModel = porcupine.Model{
	Init: func() any { return drawnStep{place: -1} },
	Step: func(state, input, _ any) (bool, any) {
		step := input.(drawnStep)
		return step.legal && step.place == state.(drawnStep).place+1, step
	},
	DescribeOperation: func(input, _ any) string { return markupFree(input.(drawnStep).text) },
	DescribeState:     func(state any) string { return markupFree(state.(drawnStep).state) },
}

// viewOfOrder draws an order up to its first illegal call. Hundreds of boxes would hide the few
// that matter, so it draws that call, the one that it contradicts and the last that overlap it.
// One box stands for each run of the others. If no call is illegal, the order goes against
// real time, and all of it is drawn.
func (p problem[S]) viewOfOrder(order []*call) []byte {
	at, before := p.follow(order)
	isDrawn := func(int) bool { return true }
	if at < len(order) {
		order = order[:at+1]
		contradicted := p.model.contradicted(before, order[at])
		isDrawn = func(i int) bool {
			return order[i] == contradicted || i >= at-overlapsDrawn && order[i].returned >= order[at].called
		}
	}
	var operations []porcupine.Operation
	state, latestCall, passed := p.initial, int64(-1), 0
	add := func(op porcupine.Operation, text string, legal bool) {
		op.Input = drawnStep{len(operations), text, p.model.describeState(state), legal}
		operations = append(operations, op)
	}
	// Two boxes of other calls may fall between the same two events, and must not cover each other.
	const ticks = 100
	addOthers := func(text string) {
		from := latestCall*ticks + 2*int64(len(operations)) + 1
		add(asOthers(porcupine.Operation{Call: from, Return: from + 1}), text, true)
	}
	for i, c := range order {
		switch {
		case !isDrawn(i):
			passed++
		case passed > 0:
			addOthers(plural(passed, "other call"))
		case i == 0:
			addOthers("start")
		}
		_, state = p.model.step(state, c)
		if latestCall = max(latestCall, int64(c.called)); isDrawn(i) {
			op := asClient(p.operation(c))
			op.Call, op.Return = op.Call*ticks, (op.Return+1)*ticks-1
			add(op, p.model.describe(c), i < at)
			passed = 0
		}
	}
	return viewOf(stepsModel, operations)()
}

// viewOfSearch draws all the calls, with the longest orders that porcupine's own search finds.
func (p problem[S]) viewOfSearch(free porcupine.Model, calls []porcupine.Operation) []byte {
	// Porcupine marks an illegal call only after a legal one.
	operations := []porcupine.Operation{asOthers(porcupine.Operation{Call: -1, Return: -1})}
	for _, op := range calls {
		operations = append(operations, asClient(op))
	}
	drawn := free
	drawn.Step = func(state, input, output any) (bool, any) {
		if input == nil {
			return true, state
		}
		return free.Step(state, input, output)
	}
	drawn.DescribeOperation = func(input, _ any) string {
		if input == nil {
			return "start"
		}
		return markupFree(p.model.describe(input.(*call)))
	}
	drawn.DescribeState = func(state any) string { return markupFree(p.model.describeState(state.(ranked[S]).state)) }
	return viewOf(drawn, operations)()
}

func asClient(op porcupine.Operation) porcupine.Operation {
	op.Metadata = fmt.Sprint("client ", op.ClientId)
	return op
}

// asOthers leaves it to viewOf to find the box a row.
func asOthers(op porcupine.Operation) porcupine.Operation {
	op.ClientId, op.Metadata = -1, othersRow
	return op
}

// viewOf returns a function that draws porcupine's HTML view, which costs another
// search and is wanted for one history of many.
func viewOf(m porcupine.Model, operations []porcupine.Operation) func() []byte {
	return func() []byte {
		drawn, belowClients := slices.Clone(operations), 0
		for _, op := range drawn {
			belowClients = max(belowClients, op.ClientId+1)
		}
		for i, op := range drawn {
			if op.ClientId < 0 {
				drawn[i].ClientId = belowClients
			}
		}
		_, info := porcupine.CheckOperationsVerbose(m, drawn, searchTimeout)
		var page bytes.Buffer
		_ = porcupine.Visualize(m, info, &page) // It only encodes strings and numbers into memory.
		return page.Bytes()
	}
}

// markupFree keeps a record from being taken for HTML, since the view sets some
// descriptions as markup and others as text.
func markupFree(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("<>&", r) || !unicode.IsGraphic(r) {
			return '·'
		}
		return r
	}, text)
}
