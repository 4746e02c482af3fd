package check_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestWhatIsOwed(t *testing.T) {
	judge(t, []ruling{
		{name: "everything arrives", story: shipped().settle(), want: "pass", counts: spec.Counts{Owed: 2}},
		{name: "an idle subject", story: begin().create(a, "1\n2\n").start().settle(), want: "fail no-loss", counts: spec.Counts{Owed: 2, Lost: 2}},
		{name: "nothing was owed", story: begin().start().settle(), want: "inconclusive"},
		{
			name: "a loss and a repeat do not cancel", story: begin().create(a, "1\n2\n").start().deliver("1", "1").settle(),
			want: "fail no-loss no-repeat", counts: spec.Counts{Owed: 2, Lost: 1, Repeated: 1},
		},
		{name: "one of two equal lines", story: begin().create(a, "x\nx\n").start().deliver("x").settle(), want: "fail no-loss"},
		{name: "both of two equal lines", story: begin().create(a, "x\nx\n").start().deliver("x", "x").settle(), want: "pass"},
		{
			name:  "a repeat cannot stand for a later equal line",
			story: begin().create(a, "x\n").start().deliver("x", "x").write(a, "x\n").settle(), want: "fail no-loss no-repeat",
		},
		{
			name: "removed just short of a scan", story: shipped().write(a, "3\n").after(999*time.Millisecond).place(a, history.Gone).settle(),
			want: "pass", counts: spec.Counts{Owed: 2, Excused: 1},
		},
		{name: "removed after a scan", story: shipped().write(a, "3\n").scan().place(a, history.Gone).settle(), want: "fail no-loss"},
		{
			name: "removed while the subject may still be starting", claims: spec.Claims{Startup: 2 * time.Second}, want: "pass",
			story: shipped().write(a, "3\n").scan().place(a, history.Gone).create(b, "4\n").deliver("4").settle(),
		},
		{name: "an excused line may arrive", story: shipped().write(a, "3\n").place(a, history.Gone).deliver("3").settle(), want: "pass"},
		{name: "but not twice", story: shipped().write(a, "3\n").place(a, history.Gone).deliver("3", "3").settle(), want: "fail no-repeat"},
		{
			name: "time does not count while paused", want: "pass",
			story: shipped().then(history.Paused).write(a, "3\n").scan().place(a, history.Gone).then(history.Resumed).settle(),
		},
		{
			name: "written and removed while down", claims: everything, want: "pass",
			story: shipped().then(history.Stopped).write(a, "3\n").scan().place(a, history.Gone).start().settle(),
		},
		{
			name: "waiting for a line makes it owed", want: "fail no-loss",
			story: shipped().write(a, "3\n").add(history.Event{Kind: history.Awaiting, Name: "a", Offset: 3}).then(history.Overdue).place(a, history.Gone).settle(),
		},
		{name: "an unterminated line is not owed", story: shipped().write(a, "3").settle(), want: "pass"},
		{name: "a spooled one is", story: begin().place(a, history.Spool).write(a, "1\n2").start().deliver("1").settle(), want: "fail no-loss retires"},
	})
}

func TestIntact(t *testing.T) {
	one := func(written string, delivered ...string) *story {
		return begin().create(a, written).start().deliver(delivered...).settle()
	}
	normalises := func(n ...spec.Normalisation) spec.Claims { return spec.Claims{Normalises: n} }
	limit := func(then spec.Overflow) spec.Claims { return spec.Claims{MaxLine: spec.MaxLine{Bytes: 8, Then: then}} }
	const mangled = "fail no-loss intact"
	judge(t, []ruling{
		{name: "cut at an emoji", story: one("上海👃你好\n", "上海"), want: mangled, counts: spec.Counts{Owed: 1, Lost: 1, Corrupt: 1}},
		{name: "a fragment sent early", story: shipped().write(a, "ab").deliver("ab").write(a, "c\n").deliver("abc").settle(), want: "fail intact"},
		{name: "a file outside the glob", story: shipped().place(b, history.Elsewhere).write(b, "x\n").deliver("x").settle(), want: "fail intact"},
		{name: "one that could be a copy", story: shipped().named(b, "old/a.1").place(b, history.Elsewhere).write(b, "1\n2\nx\n").deliver("x").settle(), want: "pass"},
		{name: "one that only starts the same", story: shipped().place(b, history.Beside).write(b, "1\n2\nx\n").deliver("x").settle(), want: "fail intact"},
		{name: "a copy under another name", story: shipped().named(b, "notes").copy(history.Beside).write(b, "x\n").deliver("x").settle(), want: "fail intact"},
		{name: "a skipped line", story: begin().create(a, "1\n").then(history.Skipped).start().write(a, "2\n").deliver("1", "2").settle(), want: "fail intact"},
		{name: "a skipped line, once its file is rotated", story: skipped().place(a, history.Beside).deliver("1", "2").settle(), want: "fail intact"},
		{name: "one whose file comes back", story: skipped().place(a, history.Beside).place(a, history.Watched).deliver("1", "2").settle(), want: "pass"},
		{name: "an invented empty record", story: one("x\n", "x", ""), want: "fail intact"},
		{name: "a repaired byte", story: one("a\xe1b\n", "a\ufffdb"), want: mangled},
		{name: "a repaired byte, declared", story: one("a\xe1b\n", "a\ufffdb"), claims: normalises(spec.RepairsUTF8), want: "pass"},
		{name: "a dropped CR", story: one("x\r\n", "x"), want: mangled},
		{name: "a dropped CR, declared", story: one("x\r\n", "x"), claims: normalises(spec.DropsCR), want: "pass"},
		{name: "a kept CR, though declared", story: one("x\r\n", "x\r"), claims: normalises(spec.DropsCR), want: "pass"},
		{name: "an added space, with trimming declared", story: one("x\n", "x "), claims: normalises(spec.Trims), want: mangled},
		{name: "a BOM dropped in mid-file", story: one("1\n\ufeff2\n", "1", "2"), claims: normalises(spec.DropsBOM), want: mangled},
		{name: "a dropped empty line", story: one("x\n\n", "x"), want: "fail no-loss"},
		{name: "a dropped empty line, declared", story: one("x\n\n", "x"), claims: normalises(spec.DropsEmpty), want: "pass"},
		{name: "a hole passed on", story: shipped().hole(a, 2).write(a, "3\n").deliver("\x00\x003").settle(), want: "pass"},
		{name: "a hole dropped", story: shipped().hole(a, 2).write(a, "3\n").deliver("3").settle(), want: "pass"},
		{name: "a written NUL dropped", story: one("a\x00b\n", "ab"), want: mangled},
		{name: "a split", story: one("abcdefghij\n", "abcdefgh", "ij"), want: mangled},
		{name: "a split, declared", story: one("abcdefghijklmnopq\n", "abcdefgh", "ijklmnop", "q"), claims: limit(spec.Split), want: "pass"},
		{name: "a piece missing", story: one("abcdefghijklmnopq\n", "abcdefgh", "q"), claims: limit(spec.Split), want: mangled},
		{name: "equal lines under way at once", story: one("abcdefghij\nabcdefghij\n", "abcdefgh", "abcdefgh", "ij", "ij"), claims: limit(spec.Split), want: "pass"},
		{name: "a last piece that would fit an overtaken line", story: one("abcdefghijklmnopq\n12345678i\n", "abcdefgh", "12345678", "i", "ijklmnop", "q"), claims: limit(spec.Split), want: "limit linearizable"},
		{name: "a first piece twice", story: one("abcdefghij\n", "abcdefgh", "abcdefgh", "ij"), claims: limit(spec.Split), want: "fail no-repeat"},
		{name: "a piece twice", story: one("abcdefghij\n", "abcdefgh", "ij", "ij"), claims: limit(spec.Split), want: "fail no-repeat"},
		{name: "a split inside a character", story: one("abcdef👃z\n", "abcdef\xf0\x9f", "\x91\x83z"), claims: limit(spec.Split), want: mangled},
		{name: "a split far below the limit", story: one("abcdefghij\n", "abc", "defghij"), claims: limit(spec.Split), want: mangled},
		{
			name: "a piece before the line is finished", claims: limit(spec.Split), want: "pass",
			story: begin().create(a, "abcdefghi").start().deliver("abcdefgh").write(a, "j\n").deliver("ij").settle(),
		},
		{name: "a first piece that equals a later line", story: one("abcdefghij\nabcdefgh\n", "abcdefgh", "ij", "abcdefgh"), claims: limit(spec.Split), want: "pass"},
		{name: "does not stand for that line", story: one("abcdefghij\nabcdefgh\n", "abcdefgh", "ij"), claims: limit(spec.Split), want: "fail no-loss"},
		{
			name: "a first piece that equals a line whose LF was lost", claims: limit(spec.Split), want: "pass",
			story: begin().create(a, "abcdefgh\n").reboot("abcdefgh\x00").write(a, "j\n").deliver("abcdefgh", "\x00j").settle(),
		},
		{name: "a cut that equals another line", story: one("abcdefgh\nabcdefghij\n", "abcdefgh", "abcdefgh"), claims: limit(spec.Cut), want: "pass"},
		{name: "one arrival for both", story: one("abcdefgh\nabcdefghij\n", "abcdefgh"), claims: limit(spec.Cut), want: "fail no-loss"},
		{name: "three for both", story: one("abcdefgh\nabcdefghij\n", "abcdefgh", "abcdefgh", "abcdefgh"), claims: limit(spec.Cut), want: "fail no-repeat"},
		{name: "a cut, declared", story: one("abcdefghij\n", "abcdefgh"), claims: limit(spec.Cut), want: "pass"},
		{name: "a skip, declared", story: one("abcdefghij\nx\n", "x"), claims: limit(spec.Skip), want: "pass"},
	})
}

func TestRepeats(t *testing.T) {
	crashed := func() *story { return shipped().then(history.Killed).start() }
	keyed := func() *story { return begin().create(a, "1\n2\n").start().keyed("s", 0, "1", "2") }
	bounded := spec.Claims{Delivery: spec.AtLeastOnce, MaxRepeats: new(1)}
	judge(t, []ruling{
		{name: "with no fault", story: shipped().deliver("2").settle(), want: "fail no-repeat"},
		{name: "after a kill", story: crashed().deliver("2").settle(), claims: atLeastOnce, want: "limit exactly-once"},
		{name: "after a kill, claiming none", story: crashed().deliver("2").settle(), claims: everything, want: "fail exactly-once"},
		{name: "at the bound", story: crashed().deliver("2").then(history.Killed).start().deliver("2").settle(), claims: bounded, want: "limit exactly-once"},
		{name: "over the bound", story: crashed().deliver("1", "2").settle(), claims: bounded, want: "fail exactly-once"},
		{name: "of a line newer than the kill", story: crashed().write(a, "3\n").deliver("3", "3").settle(), want: "fail no-repeat"},
		{name: "after a clean restart", story: shipped().then(history.Stopped).start().deliver("2").settle(), claims: atLeastOnce, want: "limit no-repeat"},
		{name: "after a lost acknowledgement", story: shipped().then(history.AckLost).deliver("2").settle(), want: "limit exactly-once"},
		{name: "under the same key", story: keyed().then(history.Killed).start().keyed("s", 1, "2").settle(), claims: everything, want: "pass"},
		{name: "under the same key, with no fault", story: keyed().keyed("s", 1, "2").settle(), claims: everything, want: "fail no-repeat"},
		{name: "under a new key", story: keyed().then(history.Killed).start().keyed("t", 1, "2").settle(), claims: everything, want: "fail exactly-once"},
		{
			name: "a key used for another record", claims: everything, want: "fail no-loss",
			story: keyed().then(history.Killed).start().write(a, "3\n").keyed("s", 1, "3").settle(),
		},
	})
}

func TestClaimsDecideBetweenFailAndLimit(t *testing.T) {
	grace := spec.Claims{RotateGrace: time.Second}
	late := func(by time.Duration) *story {
		return shipped().place(a, history.Beside).after(by).write(a, "3\n").settle()
	}
	restart := shipped().write(a, "3\n").then(history.Killed).start().settle()
	hidden := shipped().then(history.Stopped).write(a, "3\n").place(a, history.Beside).start().settle()
	outage := shipped().then(history.SinkDown).write(a, "3\n").scan().place(a, history.Gone).then(history.SinkUp).settle()
	copied := shipped().write(a, "3\n").copy(history.Beside).on(history.Truncated).settle()
	judge(t, []ruling{
		{name: "across a restart", story: restart, want: "limit no-loss"},
		{name: "across a restart, claimed", story: restart, claims: atLeastOnce, want: "fail no-loss"},
		{name: "long after a restart", story: shipped().then(history.Killed).start().scan().write(a, "3\n").settle(), want: "fail no-loss"},
		{name: "unread at the rename", story: shipped().write(a, "3\n").place(a, history.Beside).settle(), want: "fail no-loss"},
		{name: "a last stop hides nothing", story: late(0).then(history.Stopped), claims: grace, want: "fail no-loss"},
		{
			name: "a restart after the wait softens nothing", want: "fail no-loss",
			story: shipped().write(a, "3\n").place(a, history.Beside).then(history.Settling, history.Overdue, history.Killed).start(),
		},
		{name: "late", story: late(0), want: "limit no-loss"},
		{name: "late, within the grace", story: late(time.Second), claims: grace, want: "fail no-loss"},
		{name: "late, beyond the grace", story: late(time.Second + 1), claims: grace, want: "limit no-loss"},
		{name: "rotated while down", story: hidden, claims: atLeastOnce, want: "limit no-loss"},
		{name: "rotated while down, claimed", story: hidden, claims: everything, want: "fail no-loss"},
		{
			name: "came and went while down", claims: everything, want: "pass",
			story: shipped().then(history.Stopped).create(b, "x\n").scan().place(b, history.Beside).start().settle(),
		},
		{
			name: "moved away before a restarted subject could open it", claims: everything, want: "pass",
			story: shipped().then(history.Killed).start().write(a, "3\n").place(a, history.Elsewhere).settle(),
		},
		{name: "moved away while open", story: shipped().write(a, "3\n").place(a, history.Elsewhere).settle(), claims: everything, want: "fail no-loss"},
		{name: "removed in an outage", story: outage, claims: atLeastOnce, want: "limit no-loss"},
		{name: "removed in an outage, claimed", story: outage, claims: everything, want: "fail no-loss"},
		{name: "left only in a copy", story: copied, want: "limit no-loss"},
		{
			name: "added to a copy", claims: everything, want: "pass",
			story: shipped().copy(history.Beside).write(b, "3\n").on(history.Truncated).scan().settle(),
		},
		{name: "left only in a copy, claimed", story: copied, claims: everything, want: "fail no-loss"},
	})
}

func TestACopyThatComesBack(t *testing.T) {
	copied := func() *story { return shipped().write(a, "3\n").copy(history.Beside) }
	emptied := func(s *story) *story {
		return s.on(history.Truncated).on(history.Synced).add(history.Event{Kind: history.Truncated, File: b}).scan().then(history.PowerLost).
			add(history.Event{Kind: history.Found, File: a, Place: history.Watched}).
			add(history.Event{Kind: history.Found, File: b, Place: history.Beside, Data: []byte("1\n2\n3\n")}).
			start().write(a, "4\n").deliver("4").settle()
	}
	judge(t, []ruling{
		{name: "from a truncation that the reader saw", story: emptied(copied()), claims: everything, want: "pass"},
		{name: "from one while the reader was down", story: emptied(copied().then(history.Stopped)), claims: everything, want: "fail no-loss"},
		{
			name: "from another directory, too late", claims: everything, want: "pass",
			story: copied().place(b, history.Elsewhere).on(history.Truncated).scan().place(b, history.Beside).settle(),
		},
		{
			name: "from another directory, in time", claims: everything, want: "fail no-loss",
			story: copied().place(b, history.Elsewhere).place(b, history.Beside).on(history.Truncated).settle(),
		},
	})
}

func TestCopiesAndTruncation(t *testing.T) {
	twins := func() *story { return begin().create(a, "h\n1\n").create(b, "h\n2\n").start() }
	regrown := func(text string) *story { return shipped().on(history.Truncated).write(a, text) }
	judge(t, []ruling{
		{name: "a shared header once", story: twins().deliver("h", "1", "2").settle(), want: "limit no-loss", counts: spec.Counts{Owed: 4, Lost: 1}},
		{name: "once, from one that claims more", story: twins().deliver("h", "1", "2").settle(), claims: everything, want: "fail no-loss"},
		{
			name: "once, for a file and its rotation", claims: everything, want: "pass", counts: spec.Counts{Owed: 3},
			story: begin().named(b, "a.1").create(a, "h\n1\n").create(b, "h\n2\n").start().deliver("h", "1", "2").settle(),
		},
		{name: "a shared header twice", story: twins().deliver("h", "2", "h", "1").settle(), claims: everything, want: "pass"},
		{name: "a shared header three times", story: twins().deliver("h", "h", "h", "1", "2").settle(), want: "fail no-repeat"},
		{name: "a shared header never", story: twins().deliver("1", "2").settle(), want: "fail no-loss"},
		{name: "a twin ignored", story: twins().deliver("h", "1").settle(), want: "fail no-loss"},
		{
			name: "equal lines after the files differ", want: "fail no-loss",
			story: begin().create(a, "1\nx\n").create(b, "2\nx\n").start().deliver("1", "x", "2").settle(),
		},
		{name: "a watched copy read again", story: shipped().copy(history.Watched).deliver("1", "2").settle(), want: "pass"},
		{name: "a watched copy's unread line", story: shipped().write(a, "3\n").copy(history.Watched).on(history.Truncated).settle(), want: "fail no-loss"},
		{
			name: "copytruncate's gap", story: shipped().copy(history.Beside).write(a, "3\n").on(history.Truncated).settle(),
			claims: everything, want: "pass", counts: spec.Counts{Owed: 2, Excused: 1},
		},
		{name: "regrown with other bytes", story: regrown("1\n8\n9\n").deliver("8", "9").settle(), want: "fail no-loss"},
		{name: "regrown with other bytes, all read", story: regrown("1\n8\n9\n").deliver("1", "8", "9").settle(), claims: everything, want: "pass"},
		{
			name: "regrown unread, with another file's header", want: "pass",
			story: begin().create(a, "0\n").create(b, "h\n").on(history.Truncated).write(a, "h\n1\n").start().deliver("h", "1").settle(),
		},
		{name: "regrown as a copy of another file", story: shipped().create(b, "h\n").on(history.Truncated).write(a, "h\n").deliver("h").settle(), want: "pass"},
		{
			name: "regrown with its own header, which another file had first", want: "fail no-loss",
			story: begin().create(b, "h\n").create(a, "h\n1\n").start().deliver("h", "1").scan().on(history.Truncated).write(a, "h\n2\n").deliver("2").settle(),
		},
		{name: "truncated twice, and the same bytes", story: regrown("").on(history.Truncated).write(a, "1\n2\n").settle(), want: "pass"},
		{name: "regrown with the same bytes", story: regrown("1\n2\n3\n").deliver("3").settle(), want: "pass"},
		{name: "regrown with the same bytes, read again", story: regrown("1\n2\n3\n").deliver("1", "2", "3").settle(), want: "pass"},
		{name: "seen short, then the same bytes", story: regrown("1\n").scan().write(a, "2\n3\n").deliver("3").settle(), want: "fail no-loss"},
		{
			name: "seen empty, then the same bytes", want: "fail no-loss",
			story: shipped().on(history.Truncated).scan().write(a, "1\n2\n3\n").deliver("3").settle(),
		},
	})
}

func TestPowerLoss(t *testing.T) {
	unread := func() *story { return shipped().on(history.Synced).write(a, "three\n").scan() }
	truncated := func() *story {
		return shipped().on(history.Synced).write(a, "3\n").on(history.Truncated).write(a, "new\n")
	}
	judge(t, []ruling{
		{name: "taken from the source", story: unread().reboot("1\n2\n").settle(), claims: everything, want: "pass", counts: spec.Counts{Owed: 2, Excused: 1}},
		{name: "taken, and delivered from a buffer", story: unread().reboot("1\n2\n").deliver("three").settle(), claims: everything, want: "pass"},
		{name: "still whole", story: unread().reboot("1\n2\nthree\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "still whole, not claimed", story: unread().reboot("1\n2\nthree\n").settle(), claims: atLeastOnce, want: "limit no-loss"},
		{
			name: "synced, read and removed", claims: everything, want: "fail no-loss",
			story: unread().on(history.Synced).place(a, history.Gone).then(history.PowerLost).start().settle(),
		},
		{name: "a rollback read again", story: unread().deliver("three").reboot("1\n2\n").deliver("1").settle(), claims: everything, want: "fail exactly-once"},
		{name: "a half line and the next", story: unread().reboot("1\n2\nth").write(a, "4\n").deliver("th4").settle(), claims: everything, want: "pass"},
		{name: "the next line as written", story: unread().reboot("1\n2\nth").write(a, "4\n").deliver("4").settle(), claims: everything, want: "pass"},
		{name: "the next line both ways", story: unread().reboot("1\n2\nth").write(a, "4\n").deliver("4", "th4").settle(), claims: everything, want: "fail no-repeat"},
		{name: "the next line like an earlier one", story: unread().reboot("1\n2\nth").write(a, "2\n").deliver("2").settle(), claims: everything, want: "pass"},
		{name: "the rest of a line that its writer left half", story: shipped().write(a, "th").reboot("1\n2\nth").write(a, "ree\n").deliver("ree").settle(), claims: everything, want: "fail no-loss intact"},
		{name: "back from another directory", story: shipped().place(a, history.Elsewhere).place(a, history.Watched).deliver("1", "2").settle(), claims: everything, want: "pass"},
		{name: "back, and read twice more", story: shipped().place(a, history.Elsewhere).place(a, history.Watched).deliver("1", "1").settle(), claims: everything, want: "fail no-repeat"},
		{name: "back from beside", story: shipped().place(a, history.Beside).place(a, history.Watched).deliver("1").settle(), claims: everything, want: "fail no-repeat"},
		{name: "moved away while idle", story: shipped().after(2*time.Minute).place(a, history.Elsewhere).write(a, "3\n").settle(), claims: everything, want: "pass"},
		{name: "woken, and moved away at once", story: shipped().after(2*time.Minute).write(a, "3\n").place(a, history.Elsewhere).settle(), claims: everything, want: "pass"},
		{
			name: "woken, and moved away a scan later", claims: everything, want: "fail no-loss",
			story: shipped().after(2*time.Minute).write(a, "3\n").scan().deliver("3").write(a, "4\n").place(a, history.Elsewhere).settle(),
		},
		{
			name: "woken, seen to be read, and moved away", claims: everything, want: "fail no-loss",
			story: shipped().after(2*time.Minute).write(a, "3\n").add(history.Event{Kind: history.Awaiting, Name: "a", Offset: 3}).deliver("3").then(history.Waited).
				write(a, "4\n").place(a, history.Elsewhere).settle(),
		},
		{name: "moved away while busy", story: shipped().place(a, history.Elsewhere).write(a, "3\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "the next line skipped", story: unread().reboot("1\n2\nth").write(a, "4\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "garbage passed on", story: unread().reboot("1\n2\n\x07\n\x00e\n").deliver("\x07", "\x00e").settle(), claims: everything, want: "pass"},
		{name: "garbage invented", story: unread().reboot("1\n2\n").deliver("\x07").settle(), claims: everything, want: "fail intact"},
		{name: "a truncation undone", story: truncated().reboot("1\n2\n3\n").deliver("3").settle(), claims: everything, want: "pass"},
		{name: "undone, and its unread line missed", story: truncated().reboot("1\n2\n3\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "undone, and read again", story: truncated().reboot("1\n2\n3\n").deliver("1", "2", "3").settle(), claims: everything, want: "fail exactly-once"},
		{name: "half undone, and read again", story: truncated().reboot("1\n2\n").deliver("1", "2").settle(), claims: everything, want: "pass"},
	})
}

func TestLiveRetiresReleases(t *testing.T) {
	spooled := func() *story { return begin().place(a, history.Spool).write(a, "1\n2\n").start() }
	probed := func() *story { return shipped().settle().put(history.Probed, a, "probe\n") }
	judge(t, []ruling{
		{name: "the probe arrives", story: probed().deliver("probe").settle(), want: "pass", counts: spec.Counts{Owed: 2}},
		{name: "a second probe arrives", story: probed().then(history.Killed).start().put(history.Probed, a, "again\n").deliver("again").then(history.Settling, history.Overdue), claims: everything, want: "fail no-loss"},
		{name: "a spooled line lost from a file that may stay", story: spooled().deliver("1").then(history.Settling, history.Overdue).add(history.Event{Kind: history.Undisturbed, File: a}), want: "fail no-loss"},
		{name: "the probe does not", story: probed().then(history.Settling, history.Overdue), want: "fail live"},
		{name: "a kill takes the probe", story: probed().then(history.Killed).start().then(history.Settling, history.Overdue), want: "limit no-loss"},
		{name: "the subject dies", story: shipped().settle().then(history.Died), want: "fail live"},
		{name: "a line waits for a later write", story: shipped().write(a, "3\n").then(history.Settling, history.Overdue).deliver("3").settle(), want: "fail live"},
		{name: "retired when done", story: spooled().deliver("1", "2").settle(), want: "pass"},
		{name: "retired early", story: spooled().deliver("1").settle(), want: "fail no-loss retires"},
		{name: "retired unread, and replaced at once", story: spooled().place(a, history.Gone).settle(), want: "fail no-loss retires"},
		{name: "never retired", story: spooled().deliver("1", "2").settle().on(history.Leftover), want: "fail retires"},
		{name: "a descriptor kept", story: shipped().place(a, history.Gone).settle().on(history.Held), want: "fail releases"},
	})
}

func TestLossIsToldFromSlowness(t *testing.T) {
	s := begin().create(a, "1\n2\n3\n").start().deliver("1", "3").then(history.Settling, history.Overdue)
	breaks := check.Delivery.Check(s.history, spec.Claims{}).Violations
	require.Len(t, breaks, 1)
	assert.Equal(t, "1 of 3 owed records never arrived: a#2 (not delivered within 5s; later records did arrive)", breaks[0].Detail)
}

func TestLedgerNeverEndsAWaitEarly(t *testing.T) {
	s := begin().create(a, "x\n").start().deliver("x", "x").write(a, "x\n").then(history.Settling)
	ledger := check.NewDeliveryModel(spec.Claims{})
	for i := range s.history {
		ledger.Apply(&s.history[i])
	}
	assert.Equal(t, 2, ledger.Written("a"))
	assert.Equal(t, 1, ledger.Outstanding(), "the early repeat is not the second line")
	ledger.Apply(&history.Event{Kind: history.Delivered, Data: []byte("x")})
	assert.Zero(t, ledger.Outstanding())
}

func TestDigestTellsHistoriesApart(t *testing.T) {
	seen := map[[32]byte]bool{}
	for _, s := range []*story{begin(), begin().deliver("ab"), begin().deliver("a", "b"), begin().keyed("b", 0, "a"), begin().scan().deliver("ab")} {
		seen[s.history.SHA256()] = true
	}
	assert.Len(t, seen, 5)
	assert.True(t, seen[begin().deliver("ab").history.SHA256()])
}

func TestAViolationNamesTheClaimsThatItNeeds(t *testing.T) {
	needs := func(s *story, claims spec.Claims) []spec.Claim {
		violations := check.Delivery.Check(s.history, claims).Violations
		require.Len(t, violations, 1)
		return violations[0].Needs
	}
	lostAtAKill := begin().start().create(a, "1\n").then(history.Killed, history.Started, history.Settling, history.Overdue)
	assert.Equal(t, []spec.Claim{spec.ClaimDelivery}, needs(lostAtAKill, spec.Claims{}))
	assert.Empty(t, needs(lostAtAKill, atLeastOnce))

	repeated := begin().start().create(a, "1\n").deliver("1").then(history.Killed, history.Started).deliver("1").settle()
	assert.Equal(t, []spec.Claim{spec.ClaimDelivery}, needs(repeated, atLeastOnce))
	assert.Equal(t, []spec.Claim{spec.ClaimMaxRepeats}, needs(repeated, spec.Claims{MaxRepeats: new(1)}))
	assert.Empty(t, needs(repeated, spec.Claims{MaxRepeats: new(0)}))

	assert.Equal(t, []spec.Claim{spec.ClaimOrdered}, needs(begin().start().create(a, "1\n2\n").deliver("2", "1").settle(), atLeastOnce))
}
