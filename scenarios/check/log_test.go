package check_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (s *builder) call(client int, records ...string) *builder {
	return s.add(history.Event{Kind: history.AppendCalled, Client: client, Records: byteSlices(records)})
}

func (s *builder) ack(client int, offset uint64) *builder {
	return s.add(history.Event{Kind: history.Returned, Client: client, Offset: offset})
}

func (s *builder) fail(client int) *builder {
	return s.add(history.Event{Kind: history.Failed, Client: client, Text: "no"})
}

func (s *builder) append(offset uint64, records ...string) *builder {
	return s.call(0, records...).ack(0, offset)
}

func (s *builder) trim(before uint64) *builder {
	return s.add(history.Event{Kind: history.TrimCalled, Offset: before}).ack(0, 0)
}

const reader = 7

func (s *builder) ask() *builder {
	return s.add(history.Event{Kind: history.ReadCalled, Client: reader})
}

// answer ends a read with records at consecutive offsets.
func (s *builder) answer(outcome history.Kind, first uint64, records ...string) *builder {
	offsets := make([]uint64, len(records))
	for i := range offsets {
		offsets[i] = first + uint64(i)
	}
	return s.add(history.Event{Kind: outcome, Client: reader, Offsets: offsets, Records: byteSlices(records), Text: "damage"})
}

func (s *builder) read(first uint64, records ...string) *builder {
	return s.ask().answer(history.Returned, first, records...)
}

func (s *builder) crash() *builder { return s.then(history.Killed, history.Started) }

func TestLog(t *testing.T) {
	log := func() *builder { return begin().start().append(0, "a") }
	two := func() *builder { return log().append(1, "b") }
	runCases(t, []testCase{
		{name: "append and read", events: two().read(0, "a", "b"), want: "pass", counts: spec.Counts{Owed: 2}},
		{name: "an acknowledged append lost", events: two().crash().read(0, "a"), want: "fail no-loss linearizable", counts: spec.Counts{Owed: 2, Lost: 1}},
		{name: "an open append lost", events: log().call(1, "b").crash().read(0, "a"), want: "pass", counts: spec.Counts{Owed: 1, Excused: 1}},
		{name: "an open append kept", events: log().call(1, "b").crash().read(0, "a", "b"), want: "pass"},
		{name: "an open append shown, then lost", events: log().call(1, "b").crash().read(0, "a", "b").crash().read(0, "a"), want: "fail linearizable"},
		{name: "an open append gone, then back", events: log().call(1, "b").crash().read(0, "a").crash().read(0, "a", "b"), want: "fail linearizable"},
		{name: "a failed append kept", events: log().then(history.Impaired).call(1, "b").fail(1).crash().read(0, "a", "b"), want: "pass"},
		{name: "an error for no reason", events: log().call(1, "b", "c").fail(1).read(0, "a"), want: "fail live"},
		{name: "an error from a crash", events: log().call(1, "b").crash().fail(1).read(0, "a"), want: "pass"},
		{name: "an error after the fault healed and a restart", events: log().then(history.Impaired, history.Healed).crash().call(1, "b").fail(1), want: "fail live"},
		{name: "a stale read", events: two().read(0, "a").read(0, "a", "b"), want: "fail linearizable"},
		{name: "damage reported, then cut out", events: two().then(history.Damaged, history.Reported).start().read(0, "a").append(1, "c"), want: "pass"},
		{name: "damage reported, then returned", events: two().then(history.Damaged, history.Reported).start().read(0, "`"), want: "fail intact detects"},
		{name: "half a batch", events: log().call(1, "b", "c").crash().read(0, "a", "b"), want: "fail linearizable atomic"},
		{name: "an invented record", events: log().read(0, "a", "?"), want: "fail intact linearizable"},
		{name: "a record twice", events: log().read(0, "a", "a"), want: "fail no-repeat linearizable"},
		{name: "records swapped", events: two().read(0, "b", "a"), want: "fail linearizable"},
		{name: "one offset given twice", events: log().append(0, "b"), want: "fail linearizable"},
		{name: "offsets against real time", events: begin().start().append(1, "b").append(0, "a").read(0, "a", "b"), want: "fail linearizable"},
		{name: "overlapping appends in either order", events: begin().start().call(1, "b").append(0, "a").ack(1, 1).read(0, "a", "b"), want: "pass"},
		{name: "a read that overlaps an append", events: log().ask().append(1, "b").answer(history.Returned, 0, "a"), want: "pass"},
		{name: "a read that goes back in time", events: log().call(1, "b").read(0, "a", "b").read(0, "a").ack(1, 1), want: "fail linearizable"},
		{name: "trimmed records gone", events: two().trim(1).read(1, "b"), want: "pass"},
		{name: "trimmed records kept", events: two().trim(1).read(0, "a", "b"), want: "pass"},
		{name: "a trim that takes too much", events: two().trim(1).read(2), want: "fail no-loss linearizable"},
		{name: "damage reported", events: two().then(history.Damaged).ask().answer(history.Failed, 0).then(history.Settling), want: "pass"},
		{name: "damage taken for the end", events: two().then(history.Damaged).read(0), want: "fail no-loss linearizable detects"},
		{name: "damage returned", events: two().then(history.Damaged).read(0, "`", "b"), want: "fail no-loss intact linearizable detects"},
		{name: "it will not open again", events: two().then(history.Killed, history.Settling, history.Reported), want: "fail live"},
		{name: "it never opens at all", events: begin().then(history.Opening, history.Killed, history.Settling, history.Opening, history.Reported), want: "fail live"},
		{name: "it opens and works", events: log().then(history.Killed, history.Settling, history.Started).append(1, "b").read(0, "a", "b"), want: "pass"},
	})
}

func TestLogThatSplitsBatches(t *testing.T) {
	open := func() *builder { return begin().start().append(0, "a").call(1, "b", "c", "d") }
	half := func() *builder { return open().crash().read(0, "a", "b") }
	cases := []testCase{
		{name: "a whole batch", events: open().crash().read(0, "a", "b", "c", "d"), want: "pass"},
		{name: "half a batch", events: half(), want: "limit atomic"},
		{name: "the offsets of the other half used again", events: half().append(2, "e").read(0, "a", "b", "e"), want: "limit atomic"},
		{name: "a batch without its middle", events: open().crash().read(0, "a", "b", "d"), want: "limit atomic"},
		{name: "a batch that shows bit by bit", events: open().read(0, "a", "b").ack(1, 1).read(0, "a", "b", "c", "d"), want: "limit atomic"},
		{name: "the offset of the kept half used again", events: half().append(1, "e"), want: "fail linearizable atomic"},
		{name: "the kept half lost later", events: half().crash().read(0, "a"), want: "fail linearizable atomic"},
		{name: "the other half back later", events: half().crash().read(0, "a", "b", "c", "d"), want: "fail linearizable atomic"},
		{name: "a batch out of order", events: open().crash().read(0, "a", "c", "b", "d"), want: "fail linearizable"},
		{name: "half an acknowledged batch", events: open().ack(1, 1).crash().read(0, "a", "b"), want: "fail no-loss linearizable atomic"},
	}
	for i := range cases {
		cases[i].claims.SplitsBatches = true
	}
	runCases(t, cases)
}
