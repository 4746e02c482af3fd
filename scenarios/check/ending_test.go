package check_test

import (
	"testing"
	"time"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestTheEndOfAFile(t *testing.T) {
	half := func() *builder { return shipped().write(a, "3").scan() }
	rotated := func() *builder { return half().named(a, "a.1").place(a, history.Beside) }
	removed := func() *builder { return half().place(a, history.Gone) }
	crashAfter := func(d time.Duration) *builder { return removed().after(d).then(history.Killed).start().settle() }
	withGrace := func(grace time.Duration) spec.Claims {
		claims := everything
		claims.RotateGrace = grace
		return claims
	}
	beforeSkip := func() *builder {
		return begin().create(a, "1\n2").named(a, "a.1").place(a, history.Watched).after(time.Minute).then(history.Skipped).start()
	}
	fragment := func() *builder {
		return shipped().add(history.Event{Kind: history.Unfinished, File: a, Records: byteSlices([]string{"begun"})})
	}
	runCases(t, []testCase{
		{name: "half a line of a live file", events: half().after(time.Hour).deliver("3").settle(), want: "fail intact"},
		{name: "just after a rotation", events: rotated().scan().deliver("3"), want: "fail intact"},
		{name: "once the writer has had its time", events: rotated().scan().scan().deliver("3").settle(), claims: everything, want: "pass"},
		{name: "early, and it proves to be the end", events: half().deliver("3").place(a, history.Gone).scan().settle(), claims: everything, want: "pass"},
		{name: "twice", events: rotated().scan().scan().deliver("3", "3").settle(), want: "fail no-repeat"},
		{name: "never", events: rotated().scan().scan().settle(), claims: everything, want: "fail no-loss"},
		{name: "never, and not claimed", events: rotated().scan().scan().settle(), want: "limit no-loss"},
		{name: "finished late", events: rotated().scan().scan().write(a, "4\n").deliver("34").settle(), claims: everything, want: "pass"},
		{name: "only its line feed comes late", events: rotated().scan().scan().deliver("3").write(a, "\n").settle(), claims: everything, want: "pass"},
		{name: "and it comes again", events: rotated().scan().scan().deliver("3").write(a, "\n").deliver("3").settle(), claims: everything, want: "pass"},
		{name: "and it never comes", events: rotated().scan().scan().write(a, "\n").settle(), claims: atLeastOnce, want: "limit no-loss"},
		{name: "of a removed file", events: removed().deliver("3").scan().settle(), claims: everything, want: "pass"},
		{name: "lost with its file", events: removed().scan().settle(), claims: everything, want: "fail no-loss"},
		{name: "lost with its file in a crash", events: removed().then(history.Killed).start().scan().settle(), claims: everything, want: "pass"},
		{name: "of a copy", events: half().copy(history.Beside).on(history.Truncated).scan().settle(), claims: everything, want: "fail no-loss"},
		{name: "whose original went on", events: half().copy(history.Beside).write(a, "4\n").deliver("34").on(history.Truncated).scan().settle(), claims: everything, want: "pass"},
		{name: "a crash while a grace may hold it back", events: crashAfter(4 * time.Second), claims: withGrace(5 * time.Second), want: "pass"},
		{name: "a crash once the grace is over", events: crashAfter(7 * time.Second), claims: withGrace(5 * time.Second), want: "fail no-loss"},
		{name: "a crash within a grace too long to wait out", events: crashAfter(4 * time.Second), claims: withGrace(24 * time.Hour), want: "fail no-loss"},
		{name: "a clean stop within the grace", events: removed().scan().then(history.Stopped).start().settle(), claims: withGrace(5 * time.Second), want: "fail no-loss"},
		{name: "there before it skipped to the end", events: beforeSkip().deliver("2").scan().create(b, "3\n").deliver("3").settle(), claims: everything, want: "pass"},
		{name: "but not the whole line before that", events: beforeSkip().deliver("1", "2").settle(), claims: everything, want: "fail intact"},
		{name: "a fragment of a live file", events: fragment().scan().deliver("begun").settle(), want: "fail intact"},
		{name: "a container's last fragment", events: fragment().place(a, history.Gone).deliver("begun").scan().settle(), claims: everything, want: "pass"},
		{name: "that fragment dropped", events: fragment().place(a, history.Gone).scan().settle(), claims: everything, want: "fail no-loss"},
	})
}

func TestARotationThatLooksLikeACopyCutInALine(t *testing.T) {
	rotated := func() *builder {
		return begin().create(a, "1\n2").named(a, "a.1").place(a, history.Watched).named(b, "a")
	}
	wait := func(s *builder) *builder { return s.after(time.Minute).settle() }
	runCases(t, []testCase{
		{name: "the log starts with all of it", events: wait(rotated().create(b, "1\n23\n").start().deliver("1", "23")), claims: everything, want: "pass"},
		{name: "only with its whole lines", events: wait(rotated().create(b, "1\n3\n").start().deliver("1", "3")), claims: everything, want: "fail no-loss"},
		{name: "it was known before", events: wait(rotated().start().deliver("1").scan().create(b, "1\n23\n").deliver("1", "23")), claims: everything, want: "fail no-loss"},
	})
}

func TestTheEndOfAFramedFile(t *testing.T) {
	half := func() *builder {
		return begin().create(a, "").create(b, "1\n").start().deliver("1").scan().wrapped(0, "whole")
	}
	rotated := func(d time.Duration) *builder { return half().named(a, "a.1").place(a, history.Beside).after(d) }
	twoLines := func() *builder {
		return begin().create(a, "").create(b, "1\n").start().deliver("1").scan().wrapped(0, "", "first\n second")
	}
	finish := func(s *builder) *builder {
		return s.add(history.Event{Kind: history.Wrote, File: a, Name: "a", Offset: 8, Data: []byte("\n"), Framed: true, Records: byteSlices([]string{"whole"})})
	}
	runCases(t, []testCase{
		{name: "buffered until after another rename", events: rotated(time.Minute).named(a, "a.2").place(a, history.Beside).deliver("who"), want: "pass"},
		{name: "renamed twice in quick succession", events: rotated(time.Second).named(a, "a.2").place(a, history.Beside).scan().deliver("who"), want: "fail intact"},
		{name: "buffered until its line is finished", events: finish(rotated(time.Minute)).deliver("who", "whole").settle(), claims: everything, want: "pass"},
		{name: "which is then owed whole", events: finish(rotated(time.Minute)).deliver("who").settle(), claims: everything, want: "fail no-loss"},
		{name: "unless it lacked only its line feed", events: finish(rotated(time.Minute)).deliver("whole\r").settle(), claims: everything, want: "pass"},
		{name: "the first line of a record that was destroyed unread", events: twoLines().on(history.Truncated).deliver("first"), want: "pass"},
		{name: "a part of that line", events: twoLines().on(history.Truncated).deliver("fir"), want: "fail intact"},
		{name: "of a record that there was time to read", events: twoLines().scan().on(history.Truncated).deliver("first"), want: "fail no-loss intact"},
		{name: "and it may come again whole", events: finish(rotated(time.Minute)).deliver("whole", "whole").settle(), claims: everything, want: "pass"},
		{name: "but no more often", events: finish(rotated(time.Minute)).deliver("whole", "whole", "whole").settle(), claims: everything, want: "fail no-repeat"},
		{name: "nor if its file never seemed ended", events: finish(rotated(time.Second)).deliver("whole", "whole").settle(), claims: everything, want: "fail no-repeat"},
		{name: "finished before it could seem ended", events: finish(rotated(time.Second)).after(time.Minute).deliver("who", "whole").settle(), want: "fail intact"},
	})
}

func TestACopyThatGetsARotationsNameLate(t *testing.T) {
	copied := func() *builder { return shipped().write(a, "3\n").named(b, "other").copy(history.Beside) }
	rename := func(s *builder) *builder { return s.named(b, "a.1").place(b, history.Beside) }
	runCases(t, []testCase{
		{name: "after the search", events: rename(copied().on(history.Truncated).scan()).settle(), claims: everything, want: "pass"},
		{name: "before the truncation", events: rename(copied()).on(history.Truncated).settle(), claims: everything, want: "fail no-loss"},
		{name: "while the subject is down", events: rename(copied().then(history.Stopped).on(history.Truncated).scan()).start().settle(), claims: everything, want: "fail no-loss"},
	})
}

func TestAnUnreadGenerationThatEqualsAnEarlierCopy(t *testing.T) {
	const c = b + 1
	copiedAgain := func(s *builder) *builder {
		return s.write(a, "3\n").scan().deliver("3").on(history.Truncated).write(a, "1\n2\n").
			named(c, "a.2").place(c, history.Watched).add(history.Event{Kind: history.Copied, File: c, Source: a}).on(history.Truncated).scan().settle()
	}
	copied := func() *builder { return shipped().copy(history.Watched).on(history.Truncated) }
	runCases(t, []testCase{
		{name: "which is gone", events: copiedAgain(copied().place(b, history.Gone)), claims: everything, want: "pass"},
		{name: "which is still there", events: copiedAgain(copied()), claims: everything, want: "fail no-loss"},
	})
}

func TestALogBehindAHalfWrittenArchive(t *testing.T) {
	// The line of the next generation has had its time when it is destroyed.
	destroyed := func(container bool) *builder {
		return shipped().named(b, "a.1.gz").copy(history.Beside).add(history.Event{Kind: history.Compressing, File: b, Framed: container}).
			on(history.Truncated).wrapped(0, "", "next").scan().on(history.Truncated).settle()
	}
	runCases(t, []testCase{
		{name: "a message may have begun there", events: destroyed(true), claims: everything, want: "pass"},
		{name: "not if its log has lost no generation", claims: everything, want: "fail no-loss", events: begin().create(a, "").start().named(b, "a.1.gz").copy(history.Beside).
			add(history.Event{Kind: history.Compressing, File: b, Framed: true}).wrapped(0, "", "next").scan().on(history.Truncated).settle()},
		{name: "an encoded or multiline record cannot", events: destroyed(false), claims: everything, want: "fail no-loss"},
	})
}

func TestAnArchiveThatOutlivesItsLog(t *testing.T) {
	finishedAfter := func(name string, pause time.Duration) *builder {
		return shipped().then(history.Stopped).write(a, "3\n").named(b, name).copy(history.Beside).add(history.Event{Kind: history.Compressing, File: b}).
			place(a, history.Gone).start().after(pause).add(history.Event{Kind: history.Released, File: b}).scan()
	}
	runCases(t, []testCase{
		{name: "waited for", events: finishedAfter("a.1.gz", 24*time.Second).deliver("3").settle(), claims: everything, want: "pass"},
		{name: "given up too soon", events: finishedAfter("a.1.gz", 24*time.Second).settle(), claims: everything, want: "fail no-loss"},
		{name: "not claimed", events: finishedAfter("a.1.gz", 24*time.Second).settle(), claims: atLeastOnce, want: "limit no-loss"},
		{name: "finished too late", events: finishedAfter("a.1.gz", 26*time.Second).settle(), claims: everything, want: "pass"},
		{name: "not named as a rotation", events: finishedAfter("other.gz", time.Second).settle(), claims: everything, want: "pass"},
	})
}

func TestAGenerationThatWasMissed(t *testing.T) {
	missed := func(name string) *builder {
		return shipped().then(history.Stopped).create(b, "3\n").named(b, name).place(b, history.Beside)
	}
	neighboured := func(s *builder) *builder {
		return s.then(history.Stopped).create(b+1, "").named(b+1, "b.1").place(b+1, history.Beside).start().settle()
	}
	copyTruncated := func(text string) *builder {
		return shipped().then(history.Stopped).on(history.Truncated).write(a, text).named(b, "a.1").copy(history.Beside).on(history.Truncated)
	}
	missedOfA := func() *builder {
		return shipped().then(history.Stopped).named(a, "a.2").place(a, history.Beside).named(b, "a").create(b, "3\n").named(b, "a.1").place(b, history.Beside)
	}
	runCases(t, []testCase{
		{name: "found", events: missed("b.1").start().deliver("3").settle(), claims: everything, want: "pass"},
		{name: "not found", events: missed("b.1").start().settle(), claims: everything, want: "fail no-loss"},
		{name: "not claimed", events: missed("b-20260131.gz").start().settle(), claims: atLeastOnce, want: "limit no-loss"},
		{name: "not named as a rotation", events: missed("elsewhere").start().settle(), claims: everything, want: "pass"},
		{name: "with a number out of sequence", events: missed("b.5").start().settle(), claims: everything, want: "pass"},
		{name: "out of sequence before the first scan", events: missed("b.1").start().named(b, "b.5").place(b, history.Beside).settle(), claims: everything, want: "pass"},
		{name: "and only after it", events: missed("b.1").start().scan().named(b, "b.5").place(b, history.Beside).settle(), claims: everything, want: "fail no-loss"},
		{name: "in sequence only after a scan", events: neighboured(missed("b.2").start().scan()), claims: everything, want: "pass"},
		{name: "in sequence before any scan", events: neighboured(missed("b.2").start()), claims: everything, want: "fail no-loss"},
		{name: "of a log that seems intact", events: copyTruncated("3\n").write(a, "1\n2\n").start().settle(), claims: everything, want: "pass"},
		{name: "or does by the first scan", events: copyTruncated("3\n").start().write(a, "1\n2\n").settle(), claims: everything, want: "pass"},
		{name: "of a log that lacks a line", events: copyTruncated("3\n").write(a, "1\n").start().deliver("1").settle(), claims: everything, want: "fail no-loss"},
		{name: "that starts as the log did", events: copyTruncated("1\n2\n3\n").write(a, "1\n2\n").start().settle(), claims: everything, want: "fail no-loss"},
		{name: "of a log that has moved on", events: missedOfA().start().settle(), claims: everything, want: "fail no-loss"},
		{name: "of a log that was put back", events: missedOfA().named(a, "a").place(a, history.Watched).start().settle(), claims: everything, want: "pass"},
		{name: "with times that mislead", events: missed("b.1").then(history.Retimed).start().settle(), claims: everything, want: "pass"},
		{
			name: "before the first start", claims: everything, want: "pass",
			events: begin().create(b, "3\n").named(b, "b.1").place(b, history.Beside).create(a, "1\n").start().deliver("1").settle(),
		},
	})
}

func TestAShortRecordAmongThePiecesOfALongLine(t *testing.T) {
	split := spec.Claims{MaxLine: spec.MaxLine{Bytes: 8, Then: spec.Split}}
	both := begin().create(a, "12345678x2345678end\n").create(b, "x\n").start()
	runCases(t, []testCase{{name: "it fits the line", events: both.deliver("12345678", "x", "x2345678", "end").settle(), claims: split, want: "pass"}})
}
