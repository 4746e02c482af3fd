package check_test

import (
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// stall is a fresh line of file a that never arrives.
func (s *builder) stall() *builder {
	return s.put(history.Probed, a, "probe\n").then(history.Settling).scan().then(history.Overdue)
}

func TestReloads(t *testing.T) {
	rotated := func() *builder {
		return shipped().write(a, "3\n").named(a, "a.1").place(a, history.Beside).then(history.Signalled).scan().settle()
	}
	runCases(t, []testCase{
		{name: "deaf afterwards", events: shipped().then(history.Signalled).scan().stall(), want: "fail live"},
		{name: "a line lost in it", events: shipped().write(a, "3\n").then(history.Signalled).scan().settle(), claims: atLeastOnce, want: "fail no-loss"},
		{name: "the same at best effort", events: shipped().write(a, "3\n").then(history.Signalled).scan().settle(), want: "limit no-loss"},
		{name: "a line lost well after it", events: shipped().then(history.Signalled).scan().write(a, "3\n").settle(), want: "fail no-loss"},
		{name: "a repeat is as after a clean restart", events: shipped().then(history.Signalled).deliver("2"), claims: atLeastOnce, want: "limit no-repeat"},
		{name: "a rotated file is closed", events: rotated(), claims: atLeastOnce, want: "limit no-loss"},
		{name: "the same within its grace", events: rotated(), claims: spec.Claims{Delivery: spec.AtLeastOnce, RotateGrace: time.Minute}, want: "fail no-loss"},
	})
}

func TestDamagedState(t *testing.T) {
	repairs := everything
	repairs.RepairsState = true
	// The subject has delivered 1 and 2, and has buffered 3 and, a scan later, 4.
	buffered := func() *builder {
		return shipped().then(history.SinkDown).write(a, "3\n").scan().write(a, "4\n").scan().then(history.Stopped, history.SinkUp)
	}
	after := func(damage history.Kind) *builder { return buffered().then(damage).start() }
	oldRotationAfter := func(damage history.Kind) *builder {
		return begin().add(history.Event{Kind: history.Placed, File: b, Name: "a.1", Place: history.Beside, Text: "a"}).write(b, "old\n").
			create(a, "1\n").start().deliver("1").scan().then(history.Stopped, damage).start().deliver("old").settle()
	}
	onlyCopyHit := func() *builder {
		return buffered().place(a, history.Gone).add(history.Event{Kind: history.StateDamaged, Name: "a", Offset: 3}).start()
	}
	runCases(t, []testCase{
		{name: "all is shipped again", events: after(history.StateRemoved).deliver("1", "2", "3", "4").settle(), claims: everything, want: "pass"},
		{name: "a repeat once it has recovered", events: after(history.StateRemoved).deliver("3", "4").scan().write(a, "5\n").deliver("5", "5"), want: "fail no-repeat"},
		{name: "no state is a first start", events: after(history.StateRemoved).settle(), claims: atLeastOnce, want: "fail no-loss"},
		{name: "blank files, and it starts at the end", events: after(history.StateBlanked).then(history.Reported).settle(), claims: atLeastOnce, want: "fail no-loss"},
		{name: "blank files, and it refuses aloud", events: after(history.StateBlanked).then(history.Killed).stall(), claims: atLeastOnce, want: "limit no-loss live"},
		{name: "blank files, and it hangs in silence", events: after(history.StateBlanked).stall(), claims: atLeastOnce, want: "fail no-loss live"},
		{name: "a flipped bit is delivered", events: after(history.StateDamaged).deliver("x", "4").settle(), claims: everything, want: "limit no-loss intact"},
		{name: "the same with the claim", events: after(history.StateDamaged).deliver("x", "4").settle(), claims: repairs, want: "fail no-loss intact"},
		{name: "a line is read again after later ones", events: after(history.StateDamaged).deliver("4", "3").settle(), claims: repairs, want: "pass"},
		{name: "an old rotation, with part of the state", events: oldRotationAfter(history.StateDamaged), claims: repairs, want: "pass"},
		{name: "and with none of it", events: oldRotationAfter(history.StateRemoved), claims: repairs, want: "fail intact"},
		{name: "what was mangled before", events: shipped().deliver("x").then(history.Stopped, history.StateDamaged).start(), want: "fail intact"},
		{name: "the only copy, reported", events: onlyCopyHit().then(history.Reported).deliver("4").settle(), claims: repairs, want: "pass"},
		{name: "the only copy, in silence", events: onlyCopyHit().deliver("4").settle(), claims: repairs, want: "fail detects"},
		{name: "a crash may have taken the report", events: onlyCopyHit().then(history.Killed).start().deliver("4").settle(), claims: repairs, want: "pass"},
		{name: "the only copy of a line that equals a delivered one", events: shipped().then(history.SinkDown).write(a, "2\n").scan().
			then(history.Stopped, history.SinkUp).place(a, history.Gone).then(history.StateDamaged).start().then(history.Reported).settle(), claims: repairs, want: "pass"},
		{name: "grown back with the same lines", events: shipped().on(history.Truncated).scan().then(history.Stopped, history.StateDamaged).
			write(a, "1\n2\n3\n").start().then(history.Reported).deliver("3").settle(), claims: repairs, want: "pass"},
		{name: "sound records go with it", events: onlyCopyHit().then(history.Reported).settle(), claims: repairs, want: "fail no-loss"},
		{name: "unless earlier damage had them read together", events: after(history.StateBlanked).then(history.Reported).scan().then(history.Stopped).
			place(a, history.Gone).add(history.Event{Kind: history.StateDamaged, Name: "a", Offset: 3}).start().settle(), claims: repairs, want: "pass"},
	})
}

func TestThePiecesOfALongLineAfterDamage(t *testing.T) {
	splits := everything
	splits.RepairsState, splits.MaxLine = true, spec.MaxLine{Bytes: 8, Then: spec.Split}
	const first, second, last = "abcdefgh", "ijklmnop", "qrs"
	buffered := func() *builder {
		return shipped().then(history.SinkDown).write(a, first+second+last+"\n").scan().then(history.Stopped, history.SinkUp)
	}
	kept := func() *builder { return buffered().then(history.StateDamaged).start().then(history.Reported) }
	onlyCopy := func() *builder {
		return buffered().place(a, history.Gone).then(history.StateDamaged).start().then(history.Reported)
	}
	runCases(t, []testCase{
		{name: "in another order", events: kept().deliver(last, first, second).settle(), claims: splits, want: "pass"},
		{name: "the same with no damage", events: buffered().start().deliver(last, first, second).settle(), claims: splits, want: "fail no-loss intact"},
		{name: "one is missing, and its file has it", events: kept().deliver(last, first).settle(), claims: splits, want: "fail no-loss"},
		{name: "the first is destroyed", events: onlyCopy().deliver(second, last).settle(), claims: splits, want: "pass"},
		{name: "a part of a piece", events: onlyCopy().deliver(second[:3], last).settle(), claims: splits, want: "fail intact"},
		{name: "from where no piece starts", events: onlyCopy().deliver("cdefghij").settle(), claims: splits, want: "fail intact"},
		{name: "of a line that is finished later", events: shipped().write(a, first+second+"q").scan().then(history.Stopped, history.StateDamaged).start().
			deliver(second, first).write(a, "rs\n").deliver(last).settle(), claims: splits, want: "pass"},
		{name: "of a line that was written later", events: onlyCopy().create(b, "ABCDEFGHIJ\n").deliver("IJ", "ABCDEFGH").settle(), claims: splits, want: "fail no-loss intact"},
	})
}

func TestAFullBuffer(t *testing.T) {
	holds := everything
	holds.HoldsFiles = true
	unread := func() *builder { return shipped().then(history.Bounded, history.SinkDown).write(a, "3\n").scan() }
	unended := func() *builder {
		return shipped().then(history.Bounded, history.SinkDown).write(a, "3").scan().place(a, history.Gone).scan()
	}
	unseen := func() *builder {
		return shipped().then(history.Bounded, history.SinkDown).create(b, "3\n").scan().place(b, history.Beside).then(history.SinkUp).settle()
	}
	removedAfterWait := func(s *builder) *builder {
		return s.add(history.Event{Kind: history.Awaiting, Name: "a", Offset: 3}).scan().deliver("3").then(history.Waited, history.Stopped).
			place(a, history.Gone).start().settle()
	}
	runCases(t, []testCase{
		{name: "removed while it still drains", events: removedAfterWait(unread().write(a, "4\n").then(history.SinkUp)), claims: holds, want: "pass"},
		{name: "removed with no outage", events: removedAfterWait(shipped().then(history.Bounded).write(a, "3\n4\n")), claims: holds, want: "fail no-loss"},
		{name: "made and rotated meanwhile", events: unseen(), claims: everything, want: "limit no-loss"},
		{name: "made and rotated meanwhile, with the claim", events: unseen(), claims: holds, want: "fail no-loss"},
		{name: "dropped while its file has it", events: unread().then(history.SinkUp).settle(), claims: atLeastOnce, want: "fail no-loss"},
		{name: "removed", events: unread().place(a, history.Gone).then(history.SinkUp).settle(), claims: everything, want: "limit no-loss"},
		{name: "removed, with the claim", events: unread().place(a, history.Gone).then(history.SinkUp).settle(), claims: holds, want: "fail no-loss"},
		{name: "a kill closes the removed file", events: unread().place(a, history.Gone).then(history.Killed, history.SinkUp).start().settle(), claims: holds, want: "pass"},
		{name: "removed after descriptors may have run out", events: unread().then(history.Impaired).place(a, history.Gone).then(history.Healed, history.SinkUp).settle(), claims: holds, want: "pass"},
		{name: "a scan after that was over", events: unread().then(history.Impaired, history.Healed).scan().place(a, history.Gone).then(history.SinkUp).settle(), claims: holds, want: "fail no-loss"},
		{name: "moved away", events: unread().place(a, history.Elsewhere).then(history.SinkUp).settle(), claims: holds, want: "fail no-loss"},
		{name: "and closed by a kill", events: unread().place(a, history.Elsewhere).then(history.Killed, history.SinkUp).start().settle(), claims: holds, want: "pass"},
		{name: "the last line of a removed file", events: unended().then(history.SinkUp).settle(), claims: holds, want: "fail no-loss"},
		{name: "which a stop closes", events: unended().then(history.Stopped, history.SinkUp).start().settle(), claims: holds, want: "pass"},
		{name: "truncated", events: unread().on(history.Truncated).then(history.SinkUp).settle(), claims: holds, want: "pass"},
	})
}
