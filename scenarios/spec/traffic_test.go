package spec

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// traffic makes up the history of a correct store under concurrent clients. Each
// call takes effect at a random moment while it is open.
type traffic struct {
	rng     *rand.Rand
	history History
	clients []trafficClient
	serial  int
	reserve func(calls int)
	// begin makes a client's next request, and a function that gives it effect.
	begin func(client int) (request Event, effect func() (answer Event))
	// restart forgets what a crash does, and gives the read that follows it.
	restart func() (request, answer Event)
}

type trafficClient struct {
	effect func() Event
	answer *Event
}

func (t *traffic) name(prefix string) []byte {
	t.serial++
	return strconv.AppendInt([]byte(prefix), int64(t.serial), 10)
}

// run makes that many calls, with a crash after one move in crashEvery.
func (t *traffic) run(calls, crashEvery int) History {
	if t.reserve != nil {
		t.reserve(calls)
	}
	t.history = append(make(History, 0, 2*calls+16*calls/crashEvery+64), Event{Kind: Started})
	for calls > 0 {
		id := t.rng.IntN(len(t.clients))
		switch c := &t.clients[id]; {
		case t.rng.IntN(crashEvery) == 0:
			t.crash()
		case c.effect != nil:
			answer := c.effect()
			c.effect, c.answer = nil, &answer
		case c.answer != nil:
			c.answer.Kind, c.answer.Client = Returned, id
			t.history, c.answer = append(t.history, *c.answer), nil
		default:
			var request Event
			request, c.effect = t.begin(id)
			request.Client = id
			t.history = append(t.history, request)
			calls--
		}
	}
	t.crash()
	return t.history
}

func (t *traffic) crash() {
	clear(t.clients)
	request, answer := t.restart()
	answer.Kind = Returned
	t.history = append(t.history, Event{Kind: Killed}, Event{Kind: Started}, request, answer)
}

// logTraffic is half appends, with reads of the last few records and some trims.
func logTraffic(seed uint64, clients int) *traffic {
	t := &traffic{rng: rand.New(rand.NewPCG(seed, 0)), clients: make([]trafficClient, clients)}
	var log [][]byte
	var offsets []uint64
	// Answers point into these, so growing them would keep every old copy alive.
	t.reserve = func(calls int) { log, offsets = make([][]byte, 0, calls*3/5), make([]uint64, 0, calls*3/5) }
	first := 0
	recent := func(n int) int { return max(0, len(log)-n) }
	read := func(from int) Event {
		from = max(from, first)
		return Event{Records: log[from:len(log):len(log)], Offsets: offsets[from:len(log):len(log)]}
	}
	t.begin = func(int) (Event, func() Event) {
		from := recent(t.rng.IntN(3))
		switch n := t.rng.IntN(20); {
		case n < 10:
			batch := [][]byte{t.name("r")}
			if n == 0 {
				batch = append(batch, t.name("r"))
			}
			return Event{Kind: AppendCalled, Records: batch}, func() Event {
				answer := Event{Offset: uint64(len(log))}
				for _, record := range batch {
					offsets, log = append(offsets, uint64(len(log))), append(log, record)
				}
				return answer
			}
		case n < 19:
			return Event{Kind: ReadCalled, Offset: uint64(from)}, func() Event { return read(from) }
		default:
			return Event{Kind: TrimCalled, Offset: uint64(from)}, func() Event {
				first = max(first, from)
				return Event{}
			}
		}
	}
	t.restart = func() (Event, Event) {
		from := recent(2*clients + 2)
		return Event{Kind: ReadCalled, Offset: uint64(from)}, read(from)
	}
	return t
}

func queueOf(record string) string {
	queue, _, _ := strings.Cut(record, "/")
	return queue
}

// queueTraffic keeps two queues short, so that sessions compete for items.
func queueTraffic(seed uint64, clients int) *traffic {
	t := &traffic{rng: rand.New(rand.NewPCG(seed, 0)), clients: make([]trafficClient, clients)}
	var free []string
	held := map[int][]string{}
	t.begin = func(client int) (Event, func() Event) {
		queue := fmt.Sprint("q", t.rng.IntN(2))
		switch n := t.rng.IntN(10); {
		case n < 5:
			return Event{Kind: TakeCalled, Name: queue}, func() Event {
				i := slices.IndexFunc(free, func(record string) bool { return queueOf(record) == queue })
				if i < 0 {
					return Event{}
				}
				record := free[i]
				free, held[client] = slices.Delete(free, i, i+1), append(held[client], record)
				return Event{Records: [][]byte{[]byte(record)}}
			}
		case n < 8:
			var adds [][]byte
			for range t.rng.IntN(3) {
				if len(free) < 50 {
					adds = append(adds, t.name(queue+"/"))
				}
			}
			return Event{Kind: CommitCalled, Records: adds}, func() Event {
				for _, record := range adds {
					free = append(free, string(record))
				}
				delete(held, client)
				return Event{}
			}
		default:
			return Event{Kind: RollbackCalled}, func() Event {
				free = append(free, held[client]...)
				delete(held, client)
				return Event{}
			}
		}
	}
	t.restart = func() (request, answer Event) {
		for _, client := range slices.Sorted(maps.Keys(held)) {
			free = append(free, held[client]...)
		}
		clear(held)
		for _, record := range free {
			answer.Records = append(answer.Records, []byte(record))
		}
		return Event{Kind: ListCalled, Records: [][]byte{[]byte("q0"), []byte("q1")}}, answer
	}
	return t
}

// falsify changes one answer, which may or may not make the history illegal.
func (t *traffic) falsify() {
	asked := map[int]Kind{}
	answers := map[Kind][]*Event{}
	var all []Kind
	for i := range t.history {
		if e := &t.history[i]; e.Kind.IsCall() {
			asked[e.Client] = e.Kind
		} else if kind := asked[e.Client]; e.Kind == Returned && slices.Contains([]Kind{AppendCalled, ReadCalled, TakeCalled, ListCalled}, kind) {
			answers[kind], all = append(answers[kind], e), append(all, kind)
		}
	}
	alike := answers[all[t.rng.IntN(len(all))]]
	e, other := alike[t.rng.IntN(len(alike))], alike[t.rng.IntN(len(alike))]
	switch n, lie := len(e.Records), t.rng.IntN(4); {
	case n > 0 && lie == 0:
		e.Records, e.Offsets = e.Records[:n-1], e.Offsets[:min(len(e.Offsets), n-1)]
	case n > 0 && lie == 1:
		e.Records, e.Offsets = e.Records[1:], e.Offsets[min(len(e.Offsets), 1):]
	default:
		e.Offset, e.Offsets, e.Records = other.Offset, other.Offsets, other.Records
	}
}
