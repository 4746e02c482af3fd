package check_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestWhatIsOwed(t *testing.T) {
	runCases(t, []testCase{
		{name: "everything arrives", events: shipped().settle(), want: "pass", counts: spec.Counts{Owed: 2}},
		{name: "an idle subject", events: begin().create(a, "1\n2\n").start().settle(), want: "fail no-loss", counts: spec.Counts{Owed: 2, Lost: 2}},
		{name: "nothing was owed", events: begin().start().settle(), want: "inconclusive"},
		{
			name: "a loss and a repeat do not cancel", events: begin().create(a, "1\n2\n").start().deliver("1", "1").settle(),
			want: "fail no-loss no-repeat", counts: spec.Counts{Owed: 2, Lost: 1, Repeated: 1},
		},
		{name: "one of two equal lines", events: begin().create(a, "x\nx\n").start().deliver("x").settle(), want: "fail no-loss"},
		{name: "both of two equal lines", events: begin().create(a, "x\nx\n").start().deliver("x", "x").settle(), want: "pass"},
		{
			name:   "a repeat cannot stand for a later equal line",
			events: begin().create(a, "x\n").start().deliver("x", "x").write(a, "x\n").settle(), want: "fail no-loss no-repeat",
		},
		{
			name: "removed just short of a scan", events: shipped().write(a, "3\n").after(999*time.Millisecond).place(a, history.Gone).settle(),
			want: "pass", counts: spec.Counts{Owed: 2, Excused: 1},
		},
		{name: "removed after a scan", events: shipped().write(a, "3\n").scan().place(a, history.Gone).settle(), want: "fail no-loss"},
		{
			name: "removed while the subject may still be starting", claims: spec.Claims{Startup: 2 * time.Second}, want: "pass",
			events: shipped().write(a, "3\n").scan().place(a, history.Gone).create(b, "4\n").deliver("4").settle(),
		},
		{name: "an excused line may arrive", events: shipped().write(a, "3\n").place(a, history.Gone).deliver("3").settle(), want: "pass"},
		{name: "but not twice", events: shipped().write(a, "3\n").place(a, history.Gone).deliver("3", "3").settle(), want: "fail no-repeat"},
		{
			name: "time does not count while paused", want: "pass",
			events: shipped().then(history.Paused).write(a, "3\n").scan().place(a, history.Gone).then(history.Resumed).settle(),
		},
		{
			name: "written and removed while down", claims: everything, want: "pass",
			events: shipped().then(history.Stopped).write(a, "3\n").scan().place(a, history.Gone).start().settle(),
		},
		{
			name: "waiting for a line makes it owed", want: "fail no-loss",
			events: shipped().write(a, "3\n").add(history.Event{Kind: history.Awaiting, Name: "a", Offset: 3}).then(history.Overdue).place(a, history.Gone).settle(),
		},
		{name: "an unterminated line is not owed", events: shipped().write(a, "3").settle(), want: "pass"},
		{name: "a spooled one is", events: begin().place(a, history.Spool).write(a, "1\n2").start().deliver("1").settle(), want: "fail no-loss retires"},
	})
}

func TestIntact(t *testing.T) {
	one := func(written string, delivered ...string) *builder {
		return begin().create(a, written).start().deliver(delivered...).settle()
	}
	normalises := func(n ...spec.Normalisation) spec.Claims { return spec.Claims{Normalises: n} }
	limit := func(then spec.Overflow) spec.Claims { return spec.Claims{MaxLine: spec.MaxLine{Bytes: 8, Then: then}} }
	const mangled = "fail no-loss intact"
	runCases(t, []testCase{
		{name: "cut at an emoji", events: one("上海👃你好\n", "上海"), want: mangled, counts: spec.Counts{Owed: 1, Lost: 1, Corrupt: 1}},
		{name: "a fragment sent early", events: shipped().write(a, "ab").deliver("ab").write(a, "c\n").deliver("abc").settle(), want: "fail intact"},
		{name: "a file outside the glob", events: shipped().place(b, history.Elsewhere).write(b, "x\n").deliver("x").settle(), want: "fail intact"},
		{name: "one that could be a copy", events: shipped().named(b, "old/a.1").place(b, history.Elsewhere).write(b, "1\n2\nx\n").deliver("x").settle(), want: "pass"},
		{name: "one that only starts the same", events: shipped().place(b, history.Beside).write(b, "1\n2\nx\n").deliver("x").settle(), want: "fail intact"},
		{name: "a copy under another name", events: shipped().named(b, "notes").copy(history.Beside).write(b, "x\n").deliver("x").settle(), want: "fail intact"},
		{name: "a skipped line", events: begin().create(a, "1\n").then(history.Skipped).start().write(a, "2\n").deliver("1", "2").settle(), want: "fail intact"},
		{name: "a skipped line, once its file is rotated", events: skipped().place(a, history.Beside).deliver("1", "2").settle(), want: "fail intact"},
		{name: "one whose file comes back", events: skipped().place(a, history.Beside).place(a, history.Watched).deliver("1", "2").settle(), want: "pass"},
		{name: "an invented empty record", events: one("x\n", "x", ""), want: "fail intact"},
		{name: "a repaired byte", events: one("a\xe1b\n", "a\ufffdb"), want: mangled},
		{name: "a repaired byte, declared", events: one("a\xe1b\n", "a\ufffdb"), claims: normalises(spec.RepairsUTF8), want: "pass"},
		{name: "a dropped CR", events: one("x\r\n", "x"), want: mangled},
		{name: "a dropped CR, declared", events: one("x\r\n", "x"), claims: normalises(spec.DropsCR), want: "pass"},
		{name: "a kept CR, though declared", events: one("x\r\n", "x\r"), claims: normalises(spec.DropsCR), want: "pass"},
		{name: "an added space, with trimming declared", events: one("x\n", "x "), claims: normalises(spec.Trims), want: mangled},
		{name: "a BOM dropped in mid-file", events: one("1\n\ufeff2\n", "1", "2"), claims: normalises(spec.DropsBOM), want: mangled},
		{name: "a dropped empty line", events: one("x\n\n", "x"), want: "fail no-loss"},
		{name: "a dropped empty line, declared", events: one("x\n\n", "x"), claims: normalises(spec.DropsEmpty), want: "pass"},
		{name: "a hole passed on", events: shipped().hole(2).write(a, "3\n").deliver("\x00\x003").settle(), want: "pass"},
		{name: "a hole dropped", events: shipped().hole(2).write(a, "3\n").deliver("3").settle(), want: "pass"},
		{name: "a written NUL dropped", events: one("a\x00b\n", "ab"), want: mangled},
		{name: "a split", events: one("abcdefghij\n", "abcdefgh", "ij"), want: mangled},
		{name: "a split, declared", events: one("abcdefghijklmnopq\n", "abcdefgh", "ijklmnop", "q"), claims: limit(spec.Split), want: "pass"},
		{name: "a piece missing", events: one("abcdefghijklmnopq\n", "abcdefgh", "q"), claims: limit(spec.Split), want: mangled},
		{name: "equal lines under way at once", events: one("abcdefghij\nabcdefghij\n", "abcdefgh", "abcdefgh", "ij", "ij"), claims: limit(spec.Split), want: "pass"},
		{name: "a last piece that would fit an overtaken line", events: one("abcdefghijklmnopq\n12345678i\n", "abcdefgh", "12345678", "i", "ijklmnop", "q"), claims: limit(spec.Split), want: "limit linearizable"},
		{name: "a first piece twice", events: one("abcdefghij\n", "abcdefgh", "abcdefgh", "ij"), claims: limit(spec.Split), want: "fail no-repeat"},
		{name: "a piece twice", events: one("abcdefghij\n", "abcdefgh", "ij", "ij"), claims: limit(spec.Split), want: "fail no-repeat"},
		{name: "a split inside a character", events: one("abcdef👃z\n", "abcdef\xf0\x9f", "\x91\x83z"), claims: limit(spec.Split), want: mangled},
		{name: "a split far below the limit", events: one("abcdefghij\n", "abc", "defghij"), claims: limit(spec.Split), want: mangled},
		{
			name: "a piece before the line is finished", claims: limit(spec.Split), want: "pass",
			events: begin().create(a, "abcdefghi").start().deliver("abcdefgh").write(a, "j\n").deliver("ij").settle(),
		},
		{name: "a first piece that equals a later line", events: one("abcdefghij\nabcdefgh\n", "abcdefgh", "ij", "abcdefgh"), claims: limit(spec.Split), want: "pass"},
		{name: "does not stand for that line", events: one("abcdefghij\nabcdefgh\n", "abcdefgh", "ij"), claims: limit(spec.Split), want: "fail no-loss"},
		{
			name: "a first piece that equals a line whose LF was lost", claims: limit(spec.Split), want: "pass",
			events: begin().create(a, "abcdefgh\n").reboot("abcdefgh\x00").write(a, "j\n").deliver("abcdefgh", "\x00j").settle(),
		},
		{name: "a cut that equals another line", events: one("abcdefgh\nabcdefghij\n", "abcdefgh", "abcdefgh"), claims: limit(spec.Cut), want: "pass"},
		{name: "one arrival for both", events: one("abcdefgh\nabcdefghij\n", "abcdefgh"), claims: limit(spec.Cut), want: "fail no-loss"},
		{name: "three for both", events: one("abcdefgh\nabcdefghij\n", "abcdefgh", "abcdefgh", "abcdefgh"), claims: limit(spec.Cut), want: "fail no-repeat"},
		{name: "a cut, declared", events: one("abcdefghij\n", "abcdefgh"), claims: limit(spec.Cut), want: "pass"},
		{name: "a skip, declared", events: one("abcdefghij\nx\n", "x"), claims: limit(spec.Skip), want: "pass"},
	})
}

func TestRepeats(t *testing.T) {
	crashed := func() *builder { return shipped().then(history.Killed).start() }
	keyed := func() *builder { return begin().create(a, "1\n2\n").start().keyed("s", 0, "1", "2") }
	bounded := spec.Claims{Delivery: spec.AtLeastOnce, MaxRepeats: new(1)}
	runCases(t, []testCase{
		{name: "with no fault", events: shipped().deliver("2").settle(), want: "fail no-repeat"},
		{name: "after a kill", events: crashed().deliver("2").settle(), claims: atLeastOnce, want: "limit exactly-once"},
		{name: "after a kill, claiming none", events: crashed().deliver("2").settle(), claims: everything, want: "fail exactly-once"},
		{name: "at the bound", events: crashed().deliver("2").then(history.Killed).start().deliver("2").settle(), claims: bounded, want: "limit exactly-once"},
		{name: "over the bound", events: crashed().deliver("1", "2").settle(), claims: bounded, want: "fail exactly-once"},
		{name: "of a line newer than the kill", events: crashed().write(a, "3\n").deliver("3", "3").settle(), want: "fail no-repeat"},
		{name: "after a clean restart", events: shipped().then(history.Stopped).start().deliver("2").settle(), claims: atLeastOnce, want: "limit no-repeat"},
		{name: "after a lost acknowledgement", events: shipped().then(history.AckLost).deliver("2").settle(), want: "limit exactly-once"},
		{name: "under the same key", events: keyed().then(history.Killed).start().keyed("s", 1, "2").settle(), claims: everything, want: "pass"},
		{name: "under the same key, with no fault", events: keyed().keyed("s", 1, "2").settle(), claims: everything, want: "fail no-repeat"},
		{name: "under a new key", events: keyed().then(history.Killed).start().keyed("t", 1, "2").settle(), claims: everything, want: "fail exactly-once"},
		{
			name: "a key used for another record", claims: everything, want: "fail no-loss",
			events: keyed().then(history.Killed).start().write(a, "3\n").keyed("s", 1, "3").settle(),
		},
	})
}

func TestClaimsDecideBetweenFailAndLimit(t *testing.T) {
	grace := spec.Claims{RotateGrace: time.Second}
	late := func(by time.Duration) *builder {
		return shipped().place(a, history.Beside).after(by).write(a, "3\n").settle()
	}
	restart := shipped().write(a, "3\n").then(history.Killed).start().settle()
	hidden := shipped().then(history.Stopped).write(a, "3\n").place(a, history.Beside).start().settle()
	outage := shipped().then(history.SinkDown).write(a, "3\n").scan().place(a, history.Gone).then(history.SinkUp).settle()
	copied := shipped().write(a, "3\n").copy(history.Beside).on(history.Truncated).settle()
	runCases(t, []testCase{
		{name: "across a restart", events: restart, want: "limit no-loss"},
		{name: "across a restart, claimed", events: restart, claims: atLeastOnce, want: "fail no-loss"},
		{name: "long after a restart", events: shipped().then(history.Killed).start().scan().write(a, "3\n").settle(), want: "fail no-loss"},
		{name: "unread at the rename", events: shipped().write(a, "3\n").place(a, history.Beside).settle(), want: "fail no-loss"},
		{name: "a last stop hides nothing", events: late(0).then(history.Stopped), claims: grace, want: "fail no-loss"},
		{
			name: "a restart after the wait softens nothing", want: "fail no-loss",
			events: shipped().write(a, "3\n").place(a, history.Beside).then(history.Settling, history.Overdue, history.Killed).start(),
		},
		{name: "late", events: late(0), want: "limit no-loss"},
		{name: "late, within the grace", events: late(time.Second), claims: grace, want: "fail no-loss"},
		{name: "late, beyond the grace", events: late(time.Second + 1), claims: grace, want: "limit no-loss"},
		{name: "rotated while down", events: hidden, claims: atLeastOnce, want: "limit no-loss"},
		{name: "rotated while down, claimed", events: hidden, claims: everything, want: "fail no-loss"},
		{
			name: "came and went while down", claims: everything, want: "pass",
			events: shipped().then(history.Stopped).create(b, "x\n").scan().place(b, history.Beside).start().settle(),
		},
		{
			name: "moved away before a restarted subject could open it", claims: everything, want: "pass",
			events: shipped().then(history.Killed).start().write(a, "3\n").place(a, history.Elsewhere).settle(),
		},
		{name: "moved away while open", events: shipped().write(a, "3\n").place(a, history.Elsewhere).settle(), claims: everything, want: "fail no-loss"},
		{name: "removed in an outage", events: outage, claims: atLeastOnce, want: "limit no-loss"},
		{name: "removed in an outage, claimed", events: outage, claims: everything, want: "fail no-loss"},
		{name: "left only in a copy", events: copied, want: "limit no-loss"},
		{
			name: "added to a copy", claims: everything, want: "pass",
			events: shipped().copy(history.Beside).write(b, "3\n").on(history.Truncated).scan().settle(),
		},
		{name: "left only in a copy, claimed", events: copied, claims: everything, want: "fail no-loss"},
	})
}

func TestACopyThatComesBack(t *testing.T) {
	copied := func() *builder { return shipped().write(a, "3\n").copy(history.Beside) }
	emptied := func(s *builder) *builder {
		return s.on(history.Truncated).on(history.Synced).add(history.Event{Kind: history.Truncated, File: b}).scan().then(history.PowerLost).
			add(history.Event{Kind: history.Found, File: a, Place: history.Watched}).
			add(history.Event{Kind: history.Found, File: b, Place: history.Beside, Data: []byte("1\n2\n3\n")}).
			start().write(a, "4\n").deliver("4").settle()
	}
	runCases(t, []testCase{
		{name: "from a truncation that the reader saw", events: emptied(copied()), claims: everything, want: "pass"},
		{name: "from one while the reader was down", events: emptied(copied().then(history.Stopped)), claims: everything, want: "fail no-loss"},
		{
			name: "from another directory, too late", claims: everything, want: "pass",
			events: copied().place(b, history.Elsewhere).on(history.Truncated).scan().place(b, history.Beside).settle(),
		},
		{
			name: "from another directory, in time", claims: everything, want: "fail no-loss",
			events: copied().place(b, history.Elsewhere).place(b, history.Beside).on(history.Truncated).settle(),
		},
	})
}

func TestCopiesAndTruncation(t *testing.T) {
	sharedHeader := func() *builder { return begin().create(a, "h\n1\n").create(b, "h\n2\n").start() }
	regrown := func(text string) *builder { return shipped().on(history.Truncated).write(a, text) }
	runCases(t, []testCase{
		{name: "a shared header once", events: sharedHeader().deliver("h", "1", "2").settle(), want: "limit no-loss", counts: spec.Counts{Owed: 4, Lost: 1}},
		{name: "once, from one that claims more", events: sharedHeader().deliver("h", "1", "2").settle(), claims: everything, want: "fail no-loss"},
		{
			name: "once, for a file and its rotation", claims: everything, want: "pass", counts: spec.Counts{Owed: 3},
			events: begin().named(b, "a.1").create(a, "h\n1\n").create(b, "h\n2\n").start().deliver("h", "1", "2").settle(),
		},
		{name: "a shared header twice", events: sharedHeader().deliver("h", "2", "h", "1").settle(), claims: everything, want: "pass"},
		{name: "a shared header three times", events: sharedHeader().deliver("h", "h", "h", "1", "2").settle(), want: "fail no-repeat"},
		{name: "a shared header never", events: sharedHeader().deliver("1", "2").settle(), want: "fail no-loss"},
		{name: "a file with the same start ignored", events: sharedHeader().deliver("h", "1").settle(), want: "fail no-loss"},
		{
			name: "equal lines after the files differ", want: "fail no-loss",
			events: begin().create(a, "1\nx\n").create(b, "2\nx\n").start().deliver("1", "x", "2").settle(),
		},
		{name: "a watched copy read again", events: shipped().copy(history.Watched).deliver("1", "2").settle(), want: "pass"},
		{name: "a watched copy's unread line", events: shipped().write(a, "3\n").copy(history.Watched).on(history.Truncated).settle(), want: "fail no-loss"},
		{
			name: "copytruncate's gap", events: shipped().copy(history.Beside).write(a, "3\n").on(history.Truncated).settle(),
			claims: everything, want: "pass", counts: spec.Counts{Owed: 2, Excused: 1},
		},
		{name: "regrown with other bytes", events: regrown("1\n8\n9\n").deliver("8", "9").settle(), want: "fail no-loss"},
		{name: "regrown with other bytes, all read", events: regrown("1\n8\n9\n").deliver("1", "8", "9").settle(), claims: everything, want: "pass"},
		{
			name: "regrown unread, with another file's header", want: "pass",
			events: begin().create(a, "0\n").create(b, "h\n").on(history.Truncated).write(a, "h\n1\n").start().deliver("h", "1").settle(),
		},
		{name: "regrown as a copy of another file", events: shipped().create(b, "h\n").on(history.Truncated).write(a, "h\n").deliver("h").settle(), want: "pass"},
		{
			name: "regrown with its own header, which another file had first", want: "fail no-loss",
			events: begin().create(b, "h\n").create(a, "h\n1\n").start().deliver("h", "1").scan().on(history.Truncated).write(a, "h\n2\n").deliver("2").settle(),
		},
		{name: "truncated twice, and the same bytes", events: regrown("").on(history.Truncated).write(a, "1\n2\n").settle(), want: "pass"},
		{name: "regrown with the same bytes", events: regrown("1\n2\n3\n").deliver("3").settle(), want: "pass"},
		{name: "regrown with the same bytes, read again", events: regrown("1\n2\n3\n").deliver("1", "2", "3").settle(), want: "pass"},
		{name: "seen short, then the same bytes", events: regrown("1\n").scan().write(a, "2\n3\n").deliver("3").settle(), want: "fail no-loss"},
		{
			name: "seen empty, then the same bytes", want: "fail no-loss",
			events: shipped().on(history.Truncated).scan().write(a, "1\n2\n3\n").deliver("3").settle(),
		},
	})
}

func TestPowerLoss(t *testing.T) {
	unread := func() *builder { return shipped().on(history.Synced).write(a, "three\n").scan() }
	truncated := func() *builder {
		return shipped().on(history.Synced).write(a, "3\n").on(history.Truncated).write(a, "new\n")
	}
	runCases(t, []testCase{
		{name: "taken from the source", events: unread().reboot("1\n2\n").settle(), claims: everything, want: "pass", counts: spec.Counts{Owed: 2, Excused: 1}},
		{name: "taken, and delivered from a buffer", events: unread().reboot("1\n2\n").deliver("three").settle(), claims: everything, want: "pass"},
		{name: "still whole", events: unread().reboot("1\n2\nthree\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "still whole, not claimed", events: unread().reboot("1\n2\nthree\n").settle(), claims: atLeastOnce, want: "limit no-loss"},
		{
			name: "synced, read and removed", claims: everything, want: "fail no-loss",
			events: unread().on(history.Synced).place(a, history.Gone).then(history.PowerLost).start().settle(),
		},
		{name: "a rollback read again", events: unread().deliver("three").reboot("1\n2\n").deliver("1").settle(), claims: everything, want: "fail exactly-once"},
		{name: "a half line and the next", events: unread().reboot("1\n2\nth").write(a, "4\n").deliver("th4").settle(), claims: everything, want: "pass"},
		{name: "the next line as written", events: unread().reboot("1\n2\nth").write(a, "4\n").deliver("4").settle(), claims: everything, want: "pass"},
		{name: "the next line both ways", events: unread().reboot("1\n2\nth").write(a, "4\n").deliver("4", "th4").settle(), claims: everything, want: "fail no-repeat"},
		{name: "the next line like an earlier one", events: unread().reboot("1\n2\nth").write(a, "2\n").deliver("2").settle(), claims: everything, want: "pass"},
		{name: "the rest of a line that its writer left half", events: shipped().write(a, "th").reboot("1\n2\nth").write(a, "ree\n").deliver("ree").settle(), claims: everything, want: "fail no-loss intact"},
		{name: "back from another directory", events: shipped().place(a, history.Elsewhere).place(a, history.Watched).deliver("1", "2").settle(), claims: everything, want: "pass"},
		{name: "back, and read twice more", events: shipped().place(a, history.Elsewhere).place(a, history.Watched).deliver("1", "1").settle(), claims: everything, want: "fail no-repeat"},
		{name: "back from beside", events: shipped().place(a, history.Beside).place(a, history.Watched).deliver("1").settle(), claims: everything, want: "fail no-repeat"},
		{name: "moved away while idle", events: shipped().after(2*time.Minute).place(a, history.Elsewhere).write(a, "3\n").settle(), claims: everything, want: "pass"},
		{name: "woken, and moved away at once", events: shipped().after(2*time.Minute).write(a, "3\n").place(a, history.Elsewhere).settle(), claims: everything, want: "pass"},
		{
			name: "woken, and moved away a scan later", claims: everything, want: "fail no-loss",
			events: shipped().after(2*time.Minute).write(a, "3\n").scan().deliver("3").write(a, "4\n").place(a, history.Elsewhere).settle(),
		},
		{
			name: "woken, seen to be read, and moved away", claims: everything, want: "fail no-loss",
			events: shipped().after(2*time.Minute).write(a, "3\n").add(history.Event{Kind: history.Awaiting, Name: "a", Offset: 3}).deliver("3").then(history.Waited).
				write(a, "4\n").place(a, history.Elsewhere).settle(),
		},
		{
			name: "seen to be read in a new directory, and rotated there during a stop", claims: everything, want: "fail no-loss",
			events: shipped().named(a, "d/a").place(a, history.Watched).add(history.Event{Kind: history.Wrote, File: a, Name: "d/a", Offset: 4, Data: []byte("3\n")}).hole(2).
				add(history.Event{Kind: history.Awaiting, Name: "d/a", Offset: 1}).deliver("3").then(history.Waited, history.Stopped).
				write(a, "4\n").named(a, "d/a.1").place(a, history.Beside).start().settle(),
		},
		{
			name: "moved to a new directory unseen, and rotated there during a stop", claims: everything, want: "pass",
			events: shipped().named(a, "d/a").place(a, history.Watched).then(history.Stopped).write(a, "3\n").named(a, "d/a.1").place(a, history.Beside).start().settle(),
		},
		{name: "moved away while busy", events: shipped().place(a, history.Elsewhere).write(a, "3\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "the next line skipped", events: unread().reboot("1\n2\nth").write(a, "4\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "garbage passed on", events: unread().reboot("1\n2\n\x07\n\x00e\n").deliver("\x07", "\x00e").settle(), claims: everything, want: "pass"},
		{name: "garbage invented", events: unread().reboot("1\n2\n").deliver("\x07").settle(), claims: everything, want: "fail intact"},
		{name: "a truncation undone", events: truncated().reboot("1\n2\n3\n").deliver("3").settle(), claims: everything, want: "pass"},
		{name: "undone, and its unread line missed", events: truncated().reboot("1\n2\n3\n").settle(), claims: everything, want: "fail no-loss"},
		{name: "undone, and read again", events: truncated().reboot("1\n2\n3\n").deliver("1", "2", "3").settle(), claims: everything, want: "fail exactly-once"},
		{name: "half undone, and read again", events: truncated().reboot("1\n2\n").deliver("1", "2").settle(), claims: everything, want: "pass"},
	})
}

func TestLiveRetiresReleases(t *testing.T) {
	spooled := func() *builder { return begin().place(a, history.Spool).write(a, "1\n2\n").start() }
	probed := func() *builder { return shipped().settle().put(history.Probed, a, "probe\n") }
	runCases(t, []testCase{
		{name: "the probe arrives", events: probed().deliver("probe").settle(), want: "pass", counts: spec.Counts{Owed: 2}},
		{name: "a second probe arrives", events: probed().then(history.Killed).start().put(history.Probed, a, "again\n").deliver("again").then(history.Settling, history.Overdue), claims: everything, want: "fail no-loss"},
		{name: "a spooled line lost from a file that may stay", events: spooled().deliver("1").then(history.Settling, history.Overdue).add(history.Event{Kind: history.Undisturbed, File: a}), want: "fail no-loss"},
		{name: "the probe does not", events: probed().then(history.Settling, history.Overdue), want: "fail live"},
		{name: "a kill takes the probe", events: probed().then(history.Killed).start().then(history.Settling, history.Overdue), want: "limit no-loss"},
		{name: "the subject dies", events: shipped().settle().then(history.Died), want: "fail live"},
		{name: "a line waits for a later write", events: shipped().write(a, "3\n").then(history.Settling, history.Overdue).deliver("3").settle(), want: "fail live"},
		{name: "retired when done", events: spooled().deliver("1", "2").settle(), want: "pass"},
		{name: "retired early", events: spooled().deliver("1").settle(), want: "fail no-loss retires"},
		{name: "retired unread, and replaced at once", events: spooled().place(a, history.Gone).settle(), want: "fail no-loss retires"},
		{name: "never retired", events: spooled().deliver("1", "2").settle().on(history.Leftover), want: "fail retires"},
		{name: "a descriptor kept", events: shipped().place(a, history.Gone).settle().on(history.Held), want: "fail releases"},
	})
}

func TestLossIsToldFromSlowness(t *testing.T) {
	s := begin().create(a, "1\n2\n3\n").start().deliver("1", "3").then(history.Settling, history.Overdue)
	violations := check.Delivery.Check(s.history, spec.Claims{}).Violations
	require.Len(t, violations, 1)
	assert.Equal(t, "1 of 3 owed records never arrived: a#2 (not delivered within 5s; later records did arrive)", violations[0].Detail)
}

func TestTheDeliveryModelNeverEndsAWaitEarly(t *testing.T) {
	s := begin().create(a, "x\n").start().deliver("x", "x").write(a, "x\n").then(history.Settling)
	model := check.NewDeliveryModel(spec.Claims{})
	for i := range s.history {
		model.Apply(&s.history[i])
	}
	assert.Equal(t, 2, model.Written("a"))
	assert.Equal(t, 1, model.Outstanding(), "the early repeat is not the second line")
	model.Apply(&history.Event{Kind: history.Delivered, Data: []byte("x")})
	assert.Zero(t, model.Outstanding())
}

func TestDigestTellsHistoriesApart(t *testing.T) {
	seen := map[[32]byte]bool{}
	for _, s := range []*builder{begin(), begin().deliver("ab"), begin().deliver("a", "b"), begin().keyed("b", 0, "a"), begin().scan().deliver("ab")} {
		seen[s.history.SHA256()] = true
	}
	assert.Len(t, seen, 5)
	assert.True(t, seen[begin().deliver("ab").history.SHA256()])
}

func TestAViolationNamesTheClaimsThatItNeeds(t *testing.T) {
	needs := func(s *builder, claims spec.Claims) []spec.Claim {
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

func TestNoPromiseIsReadIntoAnother(t *testing.T) {
	hole := func(delivered string) *builder {
		return shipped().add(history.Event{Kind: history.Wrote, File: a, Name: "a", Offset: 604, Data: []byte("3\n")}).deliver(delivered).settle()
	}
	destroyed := func() *builder {
		return shipped().then(history.SinkDown).write(a, "3\n").scan().place(a, history.Gone)
	}
	buffers := spec.Claims{Buffers: true}
	runCases(t, []testCase{
		{name: "part of a hole", events: hole("\x00\x003"), want: "pass"},
		{name: "more than the hole", events: hole(strings.Repeat("\x00", 601) + "3"), want: "fail no-loss intact"},
		{name: "part of a hole that is to be skipped", claims: spec.Claims{SkipsHoles: true}, events: hole("\x00\x003"), want: "fail no-loss intact"},
		{name: "a buffer", claims: buffers, events: destroyed().then(history.SinkUp).settle(), want: "fail no-loss"},
		{name: "a buffer across a kill", claims: buffers, events: destroyed().then(history.Killed).start().then(history.SinkUp).settle(), want: "limit no-loss"},
		{
			name: "a buffer that is to outlive a kill", claims: spec.Claims{Buffers: true, Delivery: spec.AtLeastOnce},
			events: destroyed().then(history.Killed).start().then(history.SinkUp).settle(), want: "fail no-loss",
		},
		{name: "a repeat under a disk fault", events: shipped().then(history.Impaired).write(a, "3\n").deliver("3", "3").settle(), want: "limit exactly-once"},
		{name: "one after it", events: shipped().then(history.Impaired).then(history.Healed).write(a, "3\n").deliver("3", "3").settle(), want: "fail no-repeat"},
	})
}
