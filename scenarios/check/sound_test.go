package check

import (
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// The checker resolves unknown outcomes, proposes an order and cuts it into
// windows. Here plain porcupine gets none of that help: it has the raw calls, and
// models of its own in which an interrupted call may or may not happen.

// rawOperations gives each call its answer, or nil and the time until the next start.
func rawOperations(events history.History) []porcupine.Operation {
	var operations []porcupine.Operation
	open := map[int]int{}
	for i := range events {
		switch e, at := &events[i], int64(2*i); {
		case e.Kind.IsCall():
			open[e.Client] = len(operations)
			operations = append(operations, porcupine.Operation{Input: e, Output: (*history.Event)(nil), Call: at})
		case e.Kind == history.Returned:
			operations[open[e.Client]].Output, operations[open[e.Client]].Return = e, at
			delete(open, e.Client)
		case e.Kind == history.Started:
			for _, interrupted := range open {
				operations[interrupted].Return = at - 1
			}
			clear(open)
			operations = append(operations, porcupine.Operation{Input: e, Output: e, Call: at, Return: at})
		}
	}
	return operations
}

func plainModel[S any](initial S, step func(state S, request, answer *history.Event) []S) porcupine.Model {
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{initial} },
		Step: func(state, input, output any) (next []any) {
			for _, s := range step(state.(S), input.(*history.Event), output.(*history.Event)) {
				next = append(next, s)
			}
			return next
		},
		Equal: reflect.DeepEqual,
	}
	return model.ToModel()
}

type plainLog struct {
	offsets       []uint64
	records       [][]byte
	next, trimmed uint64
}

func (l plainLog) with(offset uint64, records [][]byte) plainLog {
	l.offsets, l.records = slices.Clone(l.offsets), slices.Concat(l.records, records)
	for l.next = offset; len(l.offsets) < len(l.records); l.next++ {
		l.offsets = append(l.offsets, l.next)
	}
	return l
}

// An interrupted append may take the next offset, or any that a read gives it.
func plainLogModel(events history.History) porcupine.Model {
	claimed := map[string][]uint64{}
	for _, e := range events {
		for i, offset := range e.Offsets {
			claimed[string(e.Records[i])] = append(claimed[string(e.Records[i])], offset)
		}
	}
	return plainModel(plainLog{}, func(l plainLog, request, answer *history.Event) []plainLog { return l.step(request, answer, claimed) })
}

func (l plainLog) step(request, answer *history.Event, claimed map[string][]uint64) []plainLog {
	switch {
	case request.Kind == history.AppendCalled && answer == nil:
		outcomes := []plainLog{l, l.with(l.next, request.Records)}
		for i, record := range request.Records {
			for _, offset := range claimed[string(record)] {
				if offset > l.next+uint64(i) {
					outcomes = append(outcomes, l.with(offset-uint64(i), request.Records))
				}
			}
		}
		return outcomes
	case request.Kind == history.AppendCalled && answer.Offset >= l.next:
		return []plainLog{l.with(answer.Offset, request.Records)}
	case request.Kind == history.AppendCalled:
		return nil
	case request.Kind == history.TrimCalled:
		trimmed := l
		if trimmed.trimmed = max(l.trimmed, request.Offset); answer == nil {
			return []plainLog{l, trimmed}
		}
		return []plainLog{trimmed}
	case request.Kind == history.ReadCalled && answer != nil:
		skipped := len(l.records) - len(answer.Records)
		if skipped < 0 || !slices.Equal(l.offsets[skipped:], answer.Offsets) || !slices.EqualFunc(l.records[skipped:], answer.Records, slices.Equal) ||
			skipped > 0 && l.offsets[skipped-1] >= max(request.Offset, l.trimmed) || len(answer.Offsets) > 0 && answer.Offsets[0] < request.Offset {
			return nil
		}
	}
	return []plainLog{l}
}

// plainQueues maps each item to its holder, and each queue to a take that never
// answered and so may hold any of its items.
type plainQueues map[string]int

const (
	nobody = -1 - iota
	anybody
	unanswered
)

func (q plainQueues) handOver(from, to int) plainQueues {
	q = maps.Clone(q)
	for record, holder := range q {
		if holder == from {
			q[record] = to
		}
	}
	return q
}

var plainQueuesModel = plainModel(plainQueues{}, func(q plainQueues, request, answer *history.Event) []plainQueues {
	only := func(legal bool) []plainQueues { return map[bool][]plainQueues{true: {q}}[legal] }
	switch q = maps.Clone(q); {
	case request.Kind == history.Started:
		maps.DeleteFunc(q, func(_ string, holder int) bool { return holder == unanswered })
		for record := range q {
			q[record] = nobody
		}
	case request.Kind == history.ListCalled:
		var shown []string
		for _, record := range answer.Records {
			shown = append(shown, string(record))
		}
		slices.Sort(shown)
		return only(slices.Equal(shown, slices.Sorted(maps.Keys(q))))
	case request.Kind == history.TakeCalled && answer == nil:
		q[request.Name] = unanswered
	case request.Kind == history.TakeCalled && len(answer.Records) == 0:
		return only(q[request.Name] == unanswered || !slices.ContainsFunc(slices.Collect(maps.Keys(q)), func(record string) bool {
			return q[record] == nobody && queueOf(record) == request.Name
		}))
	case request.Kind == history.TakeCalled:
		record := string(answer.Records[0])
		holder := q[record]
		q[record] = request.Client
		return only((holder == nobody || holder == anybody) && queueOf(record) == request.Name)
	case request.Kind == history.RollbackCalled && answer == nil:
		q = q.handOver(request.Client, anybody)
	case request.Kind == history.RollbackCalled:
		q = q.handOver(request.Client, nobody)
	default:
		failed := q.handOver(request.Client, anybody)
		maps.DeleteFunc(q, func(_ string, holder int) bool { return holder == request.Client })
		for _, record := range request.Records {
			q[string(record)] = nobody
		}
		if answer == nil {
			return []plainQueues{failed, q}
		}
	}
	return only(true)
})

func isClean(r Result) bool { return len(r.Violations) == 0 && r.Undecided == nil && r.Owed > 0 }

func linearizable(t *testing.T, checker Checker, events history.History) bool {
	t.Helper()
	result := checker.Check(events, spec.Claims{})
	require.Empty(t, result.Undecided)
	return !Violates(result.Violations, spec.Linearizable)
}

var stores = map[string]struct {
	generate func(seed uint64, clients int) *generator
	plain    func(history.History) porcupine.Model
	calls    int
	checker  Checker
}{
	"log":    {logGenerator, plainLogModel, 12, Log},
	"queues": {queueGenerator, func(history.History) porcupine.Model { return plainQueuesModel }, 16, Queues},
}

func TestVerdictsEqualPlainPorcupines(t *testing.T) {
	parameters := gopter.DefaultTestParametersWithSeed(1)
	if parameters.MinSuccessfulTests = 3000; testing.Short() {
		parameters.MinSuccessfulTests = 300
	}
	for name, store := range stores {
		legal := map[bool]int{}
		properties := gopter.NewProperties(parameters)
		properties.Property(name, prop.ForAllNoShrink(func(seed uint64, clients, mutations int) bool {
			source := store.generate(seed, clients)
			events := source.run(store.calls, 25)
			for range mutations {
				source.mutate()
			}
			want := porcupine.CheckOperations(store.plain(events), rawOperations(events))
			legal[want]++
			return linearizable(t, store.checker, events) == want && (want || mutations > 0)
		}, gen.UInt64(), gen.IntRange(2, 4), gen.IntRange(0, 2)))
		properties.TestingRun(t)
		assert.Greater(t, min(legal[true], legal[false]), parameters.MinSuccessfulTests/5, "%s: too few of one verdict", name)
	}
}

func TestSixtyFourCorrectClientsPassAcrossManyWindows(t *testing.T) {
	for name, store := range stores {
		for seed := range uint64(3) {
			result := store.checker.Check(store.generate(seed, 64).run(12*window, 2000), spec.Claims{})
			assert.True(t, isClean(result), "%s, seed %d: %+v", name, seed, result)
		}
	}
}

// Each window is in order by itself, and the violation lies between the first and the last.
func TestRealTimeHoldsBetweenWindows(t *testing.T) {
	events := history.History{{Kind: history.Started}}
	add := func(offset int) {
		record := [][]byte{{byte(offset), byte(offset >> 8)}}
		events = append(events, history.Event{Kind: history.AppendCalled, Records: record}, history.Event{Kind: history.Returned, Offset: uint64(offset)})
	}
	for offset := range window {
		add(window + offset)
	}
	for offset := range window {
		add(offset)
	}
	p := readCalls(events).partitions()[0]
	log := p.problem()
	for i, c := range p.stored {
		c.rank = int32(i + 1)
	}
	assert.NotNil(t, log.verify(p.stored), "the order of the offsets goes against real time")
	assert.False(t, linearizable(t, Log, events))
}

// Before it can reject the last take, porcupine has 2^40 sets of commits to try.
func TestASearchThatTimesOutIsInconclusive(t *testing.T) {
	events := history.History{{Kind: history.Started}}
	for _, kind := range []history.Kind{history.CommitCalled, history.Returned} {
		for client := range 40 {
			events = append(events, history.Event{Kind: kind, Client: client, Records: [][]byte{{'q', '/', byte(client)}}})
		}
	}
	events = append(events, history.Event{Kind: history.TakeCalled, Name: "q"}, history.Event{Kind: history.Returned})
	var result Result
	readCalls(events).checkQueues(&result, time.Millisecond)
	assert.Empty(t, result.Violations)
	assert.Equal(t, &Timeout{Calls: 41, After: time.Millisecond}, result.Undecided)
}

func TestViewKeepsRecordsAsText(t *testing.T) {
	page := string(Queues.Check(history.History{
		{Kind: history.Started}, {Kind: history.TakeCalled, Name: "q"}, {Kind: history.Returned, Records: [][]byte{[]byte("q/<img src=x>")}},
	}, spec.Claims{}).View())
	assert.Contains(t, page, "q/·img src=x·")
}
