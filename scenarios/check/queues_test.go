package check_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (s *builder) give(client int, items ...string) *builder {
	return s.add(history.Event{Kind: history.Returned, Client: client, Records: byteSlices(items)})
}

func (s *builder) take(client int, items ...string) *builder {
	return s.add(history.Event{Kind: history.TakeCalled, Client: client, Name: "in"}).give(client, items...)
}

func (s *builder) submit(client int, items ...string) *builder {
	return s.add(history.Event{Kind: history.CommitCalled, Client: client, Records: byteSlices(items)})
}

func (s *builder) commit(client int, items ...string) *builder {
	return s.submit(client, items...).give(client)
}

func (s *builder) list(items ...string) *builder {
	return s.add(history.Event{Kind: history.ListCalled, Records: byteSlices([]string{"in", "out"})}).give(0, items...)
}

func TestQueues(t *testing.T) {
	filled := func() *builder { return begin().start().list().commit(0, "in/a") }
	moving := func() *builder { return filled().take(0, "in/a").submit(0, "out/b") }
	withoutIn := func(s *builder) *builder {
		return s.crash().add(history.Event{Kind: history.ListCalled, Records: byteSlices([]string{"out"})}).give(0).crash()
	}
	runCases(t, []testCase{
		{name: "a move", events: moving().give(0).crash().list("out/b"), want: "pass", counts: spec.Counts{Owed: 2}},
		{name: "an acknowledged move undone", events: moving().give(0).crash().list("in/a"), want: "fail no-loss linearizable"},
		{name: "an open move kept", events: moving().crash().list("out/b"), want: "pass"},
		{name: "an open move undone", events: moving().crash().list("in/a"), want: "pass"},
		{name: "taken from an open move that was kept", events: moving().take(1, "in/a").crash().list("out/b"), want: "fail linearizable"},
		{name: "given back by an open move, and dropped", events: moving().take(1, "in/a").submit(1).crash().list(), want: "pass"},
		{name: "only its removal", events: moving().crash().list(), want: "fail linearizable atomic"},
		{name: "only its removal, whatever it declares", events: moving().crash().list(), claims: spec.Claims{SplitsBatches: true}, want: "fail linearizable atomic"},
		{name: "only its addition", events: moving().crash().list("in/a", "out/b"), want: "fail exactly-once linearizable atomic"},
		{name: "undone, and then back", events: moving().crash().list("in/a").crash().list("out/b"), want: "fail no-loss linearizable"},
		{name: "recovered into another queue", events: filled().crash().list("out/a"), want: "fail no-loss intact linearizable"},
		{name: "recovered twice", events: filled().crash().list("in/a", "in/a"), want: "fail no-repeat linearizable"},
		{name: "a dropped item back", events: filled().take(0, "in/a").commit(0).crash().list("in/a"), want: "fail exactly-once linearizable"},
		{name: "two sessions hold one item", events: filled().take(0, "in/a").take(1, "in/a"), want: "fail linearizable"},
		{name: "one after the other's rollback", events: filled().take(0, "in/a").add(history.Event{Kind: history.RollbackCalled}).take(1, "in/a"), want: "pass"},
		{name: "empty while an item is held", events: filled().take(0, "in/a").take(1), want: "pass"},
		{name: "empty while an item waits", events: filled().take(1), want: "fail linearizable"},
		{name: "taken before it was committed", events: filled().take(0, "in/b").commit(1, "in/b"), want: "fail linearizable"},
		{
			name: "a failed commit's item taken again", want: "pass",
			events: filled().then(history.Impaired).take(0, "in/a").submit(0, "out/b").fail(0).take(1, "in/a").crash().list("out/b"),
		},
		{
			name: "a queue left out of a list", want: "pass",
			events: withoutIn(filled()).list("in/a"),
		},
		{name: "an open commit to a queue that is left out, kept", events: withoutIn(filled().submit(0, "in/b")).list("in/a", "in/b"), want: "pass"},
		{name: "the same, undone", events: withoutIn(filled().submit(0, "in/b")).list("in/a"), want: "pass"},
		{name: "an open drop from a queue that is left out", events: withoutIn(filled().take(0, "in/a").submit(0)).list(), want: "pass"},
		{name: "half of an open commit to a queue that is left out", events: withoutIn(filled().take(0, "in/a").submit(0, "in/b")).list(), want: "fail linearizable atomic"},
		{name: "a loss beside a queue that is left out", events: withoutIn(filled().commit(0, "out/c").submit(0, "in/b")).list("in/a", "out/c"), want: "fail no-loss linearizable"},
		{
			name: "a take under way when damage is reported, of an item given back after that", want: "pass",
			events: filled().then(history.Damaged).take(0, "in/a").add(history.Event{Kind: history.TakeCalled, Client: 1, Name: "in"}).
				then(history.Reported).add(history.Event{Kind: history.RollbackCalled}).give(0).give(1, "in/a"),
		},
		{
			name: "two sessions hold one item before damage is reported", want: "fail linearizable",
			events: filled().then(history.Damaged).take(0, "in/a").take(1, "in/a").then(history.Reported),
		},
		{name: "damage skipped", events: filled().then(history.Damaged).crash().list(), want: "fail no-loss linearizable detects"},
	})
}

func TestBroker(t *testing.T) {
	// in moves the latest call to a partition.
	in := func(partition string, s *builder) *builder {
		s.history[len(s.history)-2].Name = partition
		return s
	}
	two := func() *builder { return in("q", in("p", begin().start().append(0, "a")).append(0, "b")) }
	doubt := func() *builder { return begin().start().call(0, "a").crash().read(0, "a") }
	runCases(t, []testCase{
		{name: "partitions have their own offsets", events: in("q", in("p", two().read(0, "a")).read(0, "b")), want: "pass"},
		{name: "a record in the wrong partition", events: in("p", two().read(0, "a", "b")), want: "fail intact linearizable"},
		{name: "sent again and stored once", events: doubt().append(0, "a").read(0, "a"), want: "pass", counts: spec.Counts{Owed: 1}},
		{name: "sent again and given another offset", events: doubt().append(0, "a").append(1, "a"), want: "fail exactly-once"},
		{name: "an expired record kept", events: doubt().append(0, "a").then(history.Held), want: "fail releases"},
		{name: "an expired record kept, as declared", events: doubt().append(0, "a").then(history.Held), claims: spec.Claims{KeepsExpired: true}, want: "limit releases"},
		{name: "sent again and stored twice", events: doubt().append(1, "a").read(0, "a", "a"), want: "fail exactly-once linearizable"},
		{name: "sent again and stored only then", events: begin().start().call(0, "a").crash().read(0).append(0, "a").read(0, "a"), want: "pass"},
	})
}
