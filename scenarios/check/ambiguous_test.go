package check_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/scenarios/history"
)

// The histories in this file are ones that a reader cannot tell from others. Each is
// paired with a near one in which it can.

func (s *builder) found(file history.FileID, name string, place history.Place, text string) *builder {
	s.sizes[file] = len(text)
	e := history.Event{Kind: history.Found, File: file, Name: name, Place: place, Data: []byte(text)}
	if name == "a.1" {
		e.Text = "a"
	}
	return s.add(e)
}

func TestACopyOfWhatLooksUnchanged(t *testing.T) {
	regrown := func(text string) *builder {
		return shipped().on(history.Truncated).write(a, text).copy(history.Watched).on(history.Truncated).scan().settle()
	}
	// The copy has a third line, and the power fails after its original was truncated and written again.
	cut := func(left string) *builder {
		s := shipped().write(a, "3\n").copy(history.Beside).on(history.Truncated).write(a, left).then(history.PowerLost)
		return s.found(a, "a", history.Watched, left).found(b, "a.1", history.Beside, "1\n2\n3\n").start().scan().on(history.Truncated).settle()
	}
	runCases(t, []testCase{
		{name: "grown back the same, and rotated unseen", events: regrown("1\n2\n"), claims: everything, want: "pass"},
		{name: "grown back otherwise", events: regrown("1\n3\n"), claims: everything, want: "fail no-loss"},
		{name: "a power loss may have undone the truncation", events: cut("1\n2\n"), claims: everything, want: "pass"},
		{name: "it plainly has not", events: cut(""), claims: everything, want: "fail no-loss"},
	})
}

func TestARotationThatAPowerLossRewrote(t *testing.T) {
	cut := func(left string) *builder {
		s := begin().create(a, "1\n").add(history.Event{Kind: history.Placed, File: b, Name: "a.1", Place: history.Beside, Text: "a"}).write(b, "old\n")
		s.start().deliver("1").scan().then(history.PowerLost).found(a, "a", history.Watched, "1\n")
		return s.found(b, "a.1", history.Beside, left).start().deliver(left[:3]).settle()
	}
	runCases(t, []testCase{
		{name: "it looks like a missed generation", events: cut("???\n"), claims: everything, want: "pass"},
		{name: "it is as it was", events: cut("old\n"), claims: everything, want: "fail intact"},
	})
}

func TestAFileThatStartsWithSkippedLines(t *testing.T) {
	another := func(name string) *builder { return skipped().deliver("2").named(b, name).create(b, "1\n").settle() }
	runCases(t, []testCase{
		{name: "it may be a copy", events: another("a.1"), claims: everything, want: "pass"},
		{name: "no name ties the two", events: another("b"), claims: everything, want: "fail no-loss"},
	})
}

func TestMoreAfterASpoolFilesUnendedLine(t *testing.T) {
	added := func(spooled string) *builder {
		return begin().place(a, history.Spool).write(a, spooled).write(a, "3\n").start().deliver("1")
	}
	runCases(t, []testCase{
		{name: "read as one line", events: added("1\n2").deliver("23").settle(), claims: everything, want: "pass"},
		{name: "read as two", events: added("1\n2").deliver("2", "3").settle(), claims: everything, want: "pass"},
		{name: "whole lines joined", events: added("1\n2\n").deliver("23").settle(), claims: everything, want: "fail no-loss intact retires"},
	})
}
