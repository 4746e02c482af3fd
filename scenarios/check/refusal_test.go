package check_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func (s *builder) turnAway(kind history.Kind, records ...string) *builder {
	return s.add(history.Event{Kind: kind, Records: byteSlices(records)})
}

// turnedAway is a subject whose third line the sink did not take, and which has a fourth to send.
func turnedAway(kind history.Kind) *builder {
	return shipped().then(history.SinkDown).write(a, "3\n").turnAway(kind, "3").write(a, "4\n").scan()
}

func TestWhatARefusalLeavesOwed(t *testing.T) {
	keeps := spec.Claims{Delivery: spec.AtLeastOnce, KeepsRefused: true, Ordered: true}
	splits := spec.Claims{Delivery: spec.AtLeastOnce, MaxLine: spec.MaxLine{Bytes: 16, Then: spec.Split}}
	const up, first, rest = history.SinkUp, "0123456789abcdef", "ghi"
	stuck := func(kind history.Kind) *builder {
		return turnedAway(kind).add(history.Event{Kind: history.Awaiting, Name: "a", Offset: 4}).then(history.Overdue, up)
	}
	runCases(t, []testCase{
		{name: "to be retried, and dropped", events: turnedAway(history.Refused).then(up).deliver("4").settle(), claims: atLeastOnce, want: "fail no-loss"},
		{name: "by a subject that promises nothing", events: turnedAway(history.Refused).then(up).deliver("4").settle(), want: "limit no-loss"},
		{name: "to be retried, and overtaken", events: turnedAway(history.Refused).then(up).deliver("4", "3").settle(), claims: keeps, want: "fail linearizable"},
		{name: "not to be retried, and dropped", events: turnedAway(history.Rejected).then(up).deliver("4").settle(), claims: atLeastOnce, want: "limit no-loss"},
		{name: "by a subject that claims to keep it", events: turnedAway(history.Rejected).then(up).deliver("4").settle(), claims: keeps, want: "fail no-loss"},
		{name: "dropped with a record that was never refused", events: turnedAway(history.Rejected).then(up).settle(), claims: atLeastOnce, want: "fail no-loss"},
		{name: "kept, and overtaken", events: turnedAway(history.Rejected).then(up).deliver("4", "3").settle(), claims: keeps, want: "pass"},
		{name: "never to be taken", events: turnedAway(history.Discarded).deliver("4").then(up).settle(), claims: keeps, want: "pass", counts: spec.Counts{Owed: 3, Excused: 1}},
		{name: "and in no dead letter", events: turnedAway(history.Discarded).deliver("4").then(up).settle().turnAway(history.Unkept, "3"), claims: keeps, want: "fail no-loss"},
		{name: "rejected, dropped, and in no dead letter", events: turnedAway(history.Rejected).then(up).deliver("4").settle().turnAway(history.Unkept, "3"), claims: atLeastOnce, want: "fail no-loss"},
		{name: "but sent again after all", events: turnedAway(history.Discarded).deliver("4").then(up).deliver("3").settle().turnAway(history.Unkept, "3"), claims: keeps, want: "pass"},
		{name: "which a later rejection does not undo", events: turnedAway(history.Discarded).turnAway(history.Rejected, "3").deliver("4").then(up).settle(), claims: keeps, want: "pass"},
		{name: "what follows it is owed", events: turnedAway(history.Discarded).then(up).settle(), claims: atLeastOnce, want: "fail no-loss"},
		{name: "and may not wait behind it", events: stuck(history.Discarded).deliver("3", "4").settle(), claims: atLeastOnce, want: "fail live"},
		{name: "a request that is sent for ever is no drop", events: stuck(history.Rejected).turnAway(history.Rejected, "4").deliver("3", "4").settle(), claims: atLeastOnce, want: "fail live"},
		{name: "a crash after a refusal excuses no more", events: turnedAway(history.Rejected).then(history.Killed, up).start().deliver("4").settle(), claims: keeps, want: "fail no-loss"},
		{name: "the part that was taken may not take effect again", events: shipped().write(a, "3\n4\n").deliver("3").turnAway(history.Refused, "4").deliver("3", "4").settle(), claims: everything, want: "fail no-repeat"},
		{name: "the rest of a line whose piece is never taken", events: shipped().write(a, first+rest+"\n").turnAway(history.Discarded, first).deliver(rest).settle(), claims: splits, want: "pass"},
		{name: "but not of one that is to be retried", events: shipped().write(a, first+rest+"\n").turnAway(history.Refused, first).deliver(rest).settle(), claims: splits, want: "fail no-loss intact"},
	})
}

func TestNoWaitIsForADiscardedRecord(t *testing.T) {
	model := check.NewDeliveryModel(atLeastOnce)
	events := shipped().write(a, "3\n4\n5\n").turnAway(history.Discarded, "3").then(history.Settling).turnAway(history.Discarded, "4").turnAway(history.Rejected, "5").history
	for i := range events {
		model.Apply(&events[i])
	}
	assert.Equal(t, 1, model.Outstanding())
}
