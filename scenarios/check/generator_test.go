package check

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// generator makes up the history of a correct store under concurrent clients. Each
// call takes effect at a random moment while it is open.
type generator struct {
	rng     *rand.Rand
	history history.History
	clients []generatorClient
	serial  int
	reserve func(calls int)
	// begin makes a client's next request, and a function that gives it effect.
	begin func(client int) (request history.Event, effect func() (answer history.Event))
	// restart forgets what a crash does, and gives the read that follows it.
	restart func() (request, answer history.Event)
}

type generatorClient struct {
	effect func() history.Event
	answer *history.Event
}

func (t *generator) name(prefix string) []byte {
	t.serial++
	return strconv.AppendInt([]byte(prefix), int64(t.serial), 10)
}

// run makes that many calls, with a crash after one move in crashEvery.
func (t *generator) run(calls, crashEvery int) history.History {
	if t.reserve != nil {
		t.reserve(calls)
	}
	t.history = append(make(history.History, 0, 2*calls+16*calls/crashEvery+64), history.Event{Kind: history.Started})
	for calls > 0 {
		id := t.rng.IntN(len(t.clients))
		switch c := &t.clients[id]; {
		case t.rng.IntN(crashEvery) == 0:
			t.crash()
		case c.effect != nil:
			answer := c.effect()
			c.effect, c.answer = nil, &answer
		case c.answer != nil:
			c.answer.Kind, c.answer.Client = history.Returned, id
			t.history, c.answer = append(t.history, *c.answer), nil
		default:
			var request history.Event
			request, c.effect = t.begin(id)
			request.Client = id
			t.history = append(t.history, request)
			calls--
		}
	}
	t.crash()
	return t.history
}

func (t *generator) crash() {
	clear(t.clients)
	request, answer := t.restart()
	answer.Kind = history.Returned
	t.history = append(t.history, history.Event{Kind: history.Killed}, history.Event{Kind: history.Started}, request, answer)
}

// logGenerator is half appends, with reads of the last few records and some trims.
func logGenerator(seed uint64, clients int) *generator {
	t := &generator{rng: rand.New(rand.NewPCG(seed, 0)), clients: make([]generatorClient, clients)}
	var log [][]byte
	var offsets []uint64
	// Answers point into these, so growing them would keep every old copy alive.
	t.reserve = func(calls int) { log, offsets = make([][]byte, 0, calls*3/5), make([]uint64, 0, calls*3/5) }
	first := 0
	recent := func(n int) int { return max(0, len(log)-n) }
	read := func(from int) history.Event {
		from = max(from, first)
		return history.Event{Records: log[from:len(log):len(log)], Offsets: offsets[from:len(log):len(log)]}
	}
	t.begin = func(int) (history.Event, func() history.Event) {
		from := recent(t.rng.IntN(3))
		switch n := t.rng.IntN(20); {
		case n < 10:
			batch := [][]byte{t.name("r")}
			if n == 0 {
				batch = append(batch, t.name("r"))
			}
			return history.Event{Kind: history.AppendCalled, Records: batch}, func() history.Event {
				answer := history.Event{Offset: uint64(len(log))}
				for _, record := range batch {
					offsets, log = append(offsets, uint64(len(log))), append(log, record)
				}
				return answer
			}
		case n < 19:
			return history.Event{Kind: history.ReadCalled, Offset: uint64(from)}, func() history.Event { return read(from) }
		default:
			return history.Event{Kind: history.TrimCalled, Offset: uint64(from)}, func() history.Event {
				first = max(first, from)
				return history.Event{}
			}
		}
	}
	t.restart = func() (history.Event, history.Event) {
		from := recent(2*clients + 2)
		return history.Event{Kind: history.ReadCalled, Offset: uint64(from)}, read(from)
	}
	return t
}

func queueOf(record string) string {
	queue, _, _ := strings.Cut(record, "/")
	return queue
}

// queueGenerator keeps two queues short, so that sessions compete for items.
func queueGenerator(seed uint64, clients int) *generator {
	t := &generator{rng: rand.New(rand.NewPCG(seed, 0)), clients: make([]generatorClient, clients)}
	var free []string
	held := map[int][]string{}
	t.begin = func(client int) (history.Event, func() history.Event) {
		queue := fmt.Sprint("q", t.rng.IntN(2))
		switch n := t.rng.IntN(10); {
		case n < 5:
			return history.Event{Kind: history.TakeCalled, Name: queue}, func() history.Event {
				i := slices.IndexFunc(free, func(record string) bool { return queueOf(record) == queue })
				if i < 0 {
					return history.Event{}
				}
				record := free[i]
				free, held[client] = slices.Delete(free, i, i+1), append(held[client], record)
				return history.Event{Records: [][]byte{[]byte(record)}}
			}
		case n < 8:
			var adds [][]byte
			for range t.rng.IntN(3) {
				if len(free) < 50 {
					adds = append(adds, t.name(queue+"/"))
				}
			}
			return history.Event{Kind: history.CommitCalled, Records: adds}, func() history.Event {
				for _, record := range adds {
					free = append(free, string(record))
				}
				delete(held, client)
				return history.Event{}
			}
		default:
			return history.Event{Kind: history.RollbackCalled}, func() history.Event {
				free = append(free, held[client]...)
				delete(held, client)
				return history.Event{}
			}
		}
	}
	t.restart = func() (request, answer history.Event) {
		for _, client := range slices.Sorted(maps.Keys(held)) {
			free = append(free, held[client]...)
		}
		clear(held)
		for _, record := range free {
			answer.Records = append(answer.Records, []byte(record))
		}
		return history.Event{Kind: history.ListCalled, Records: [][]byte{[]byte("q0"), []byte("q1")}}, answer
	}
	return t
}

// mutate changes one answer, which may or may not make the history illegal.
func (t *generator) mutate() {
	asked := map[int]history.Kind{}
	answers := map[history.Kind][]*history.Event{}
	var all []history.Kind
	for i := range t.history {
		if e := &t.history[i]; e.Kind.IsCall() {
			asked[e.Client] = e.Kind
		} else if kind := asked[e.Client]; e.Kind == history.Returned && slices.Contains([]history.Kind{history.AppendCalled, history.ReadCalled, history.TakeCalled, history.ListCalled}, kind) {
			answers[kind], all = append(answers[kind], e), append(all, kind)
		}
	}
	alike := answers[all[t.rng.IntN(len(all))]]
	e, other := alike[t.rng.IntN(len(alike))], alike[t.rng.IntN(len(alike))]
	switch n, mutation := len(e.Records), t.rng.IntN(4); {
	case n > 0 && mutation == 0:
		e.Records, e.Offsets = e.Records[:n-1], e.Offsets[:min(len(e.Offsets), n-1)]
	case n > 0 && mutation == 1:
		e.Records, e.Offsets = e.Records[1:], e.Offsets[min(len(e.Offsets), 1):]
	default:
		e.Offset, e.Offsets, e.Records = other.Offset, other.Offsets, other.Records
	}
}
