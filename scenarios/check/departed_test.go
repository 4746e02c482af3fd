package check_test

import (
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestARenewedGrace(t *testing.T) {
	fixed := spec.Claims{RotateGrace: 3 * time.Second}
	renews := fixed
	renews.RenewsGrace = true
	busy := func(to history.Place, gap time.Duration) *builder {
		return shipped().on(history.Opened).place(a, to).after(gap).write(a, "3\n").deliver("3").after(2*time.Second).write(a, "4\n").settle()
	}
	runCases(t, []testCase{
		{name: "without the claim", events: busy(history.Elsewhere, 2*time.Second), claims: fixed, want: "limit no-loss"},
		{name: "moved", events: busy(history.Elsewhere, 2*time.Second), claims: renews, want: "fail no-loss"},
		{name: "removed", events: busy(history.Gone, 2*time.Second), claims: renews, want: "fail no-loss"},
		{name: "once quiet for longer", events: busy(history.Elsewhere, 4*time.Second), claims: renews, want: "limit no-loss"},
	})
}

func TestHeldFilesNeedNoBuffer(t *testing.T) {
	holds := spec.Claims{Delivery: spec.AtLeastOnce, HoldsFiles: true}
	unsent := func() *builder { return shipped().then(history.SinkDown).write(a, "3\n").scan() }
	runCases(t, []testCase{
		{name: "without the claim", events: unsent().place(a, history.Gone).then(history.SinkUp).settle(), claims: atLeastOnce, want: "limit no-loss"},
		{name: "removed", events: unsent().place(a, history.Gone).then(history.SinkUp).settle(), claims: holds, want: "fail no-loss"},
		{name: "and restarted", events: unsent().place(a, history.Gone).then(history.Stopped, history.SinkUp).start().settle(), claims: holds, want: "limit no-loss"},
		{name: "truncated", events: unsent().on(history.Truncated).then(history.SinkUp).settle(), claims: holds, want: "limit no-loss"},
	})
}

func TestALogThatWasEmptyAtAStop(t *testing.T) {
	finds := spec.Claims{FindsRotated: true}
	findsEmpty := spec.Claims{FindsRotated: true, FindsEmpty: true}
	rotated := func(end history.Kind) *builder {
		return begin().create(a, "").start().scan().then(end).write(a, "1\n").named(a, "a.1").place(a, history.Beside).start().scan().settle()
	}
	runCases(t, []testCase{
		{name: "without the claim", events: rotated(history.Stopped), claims: finds, want: "limit no-loss"},
		{name: "with it", events: rotated(history.Stopped), claims: findsEmpty, want: "fail no-loss"},
		{name: "a kill may come before it is stored", events: rotated(history.Killed), claims: findsEmpty, want: "limit no-loss"},
	})
}

func TestToFindALineIsNoPromiseToKeepIt(t *testing.T) {
	finds := spec.Claims{FindsRotated: true}
	keeps, buffers := finds, finds
	keeps.Delivery, buffers.Buffers = spec.AtLeastOnce, true
	restart := func(b *builder) *builder { return b.named(a, "a.1").place(a, history.Beside).start().scan() }
	unread := func() *builder { return restart(shipped().then(history.Killed).write(a, "3\n")) }
	inHand := func() *builder { return restart(shipped().write(a, "3\n").then(history.Killed)).settle() }
	outage := func() *builder { return unread().then(history.SinkDown, history.SinkUp).settle() }
	runCases(t, []testCase{
		{name: "written while it was down", events: unread().settle(), claims: finds, want: "fail no-loss"},
		{name: "and stopped for good", events: unread().settle().then(history.Stopped), claims: finds, want: "fail no-loss"},
		{name: "in hand at a kill", events: inHand(), claims: finds, want: "limit no-loss"},
		{name: "in hand at a kill, with delivery", events: inHand(), claims: keeps, want: "fail no-loss"},
		{name: "in hand at a reload", events: unread().then(history.Signalled).settle(), claims: finds, want: "limit no-loss"},
		{name: "in hand in an outage", events: outage(), claims: finds, want: "limit no-loss"},
		{name: "in hand in an outage, with a buffer", events: outage(), claims: buffers, want: "fail no-loss"},
	})
}

func TestDrainingAtAStop(t *testing.T) {
	drains := spec.Claims{Delivery: spec.AtLeastOnce, DrainsRemoved: true}
	removed := func(end history.Kind) *builder {
		return shipped().write(a, "3\n").place(a, history.Gone).then(end).start().settle()
	}
	runCases(t, []testCase{
		{name: "without the claim", events: removed(history.Stopped), claims: atLeastOnce, want: "pass"},
		{name: "with it", events: removed(history.Stopped), claims: drains, want: "fail no-loss"},
		{name: "at a kill", events: removed(history.Killed), claims: drains, want: "pass"},
	})
}

func TestARepairReadsARotatedFile(t *testing.T) {
	repairs := everything
	repairs.RepairsState = true
	rereads := repairs
	rereads.RereadsRotated = true
	damaged := func(hit history.Event) *builder {
		return shipped().then(history.SinkDown).write(a, "3\n").scan().named(a, "a.1").place(a, history.Beside).
			then(history.Stopped, history.SinkUp).add(hit).start().then(history.Reported).settle()
	}
	record := history.Event{Kind: history.StateDamaged, Name: "a", Offset: 3}
	runCases(t, []testCase{
		{name: "without the claim", events: damaged(record), claims: repairs, want: "pass"},
		{name: "with it", events: damaged(record), claims: rereads, want: "fail no-loss"},
		{name: "its position may be what is damaged", events: damaged(history.Event{Kind: history.StateDamaged}), claims: rereads, want: "pass"},
	})
}

func TestACopyThatOnlyARestartFindsIsAStall(t *testing.T) {
	stalled := func() *builder {
		return shipped().write(a, "3\n").copy(history.Beside).on(history.Truncated).then(history.Settling).scan().
			then(history.Overdue, history.Stopped).start().deliver("3").settle()
	}
	runCases(t, []testCase{
		{name: "without the claim", events: stalled(), claims: atLeastOnce, want: "limit live"},
		{name: "with it", events: stalled(), claims: everything, want: "fail live"},
	})
}
