package check_test

import (
	"strings"
	"testing"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func TestFilesThatAreWrittenInPlace(t *testing.T) {
	writing := func() *builder {
		return begin().start().place(a, history.Spool).on(history.Created).write(a, "1\nhal").scan()
	}
	written := func() *builder { return writing().write(a, "f\nend").on(history.Closed) }
	appended := func() *builder {
		return begin().place(a, history.Spool).write(a, "1\n").start().deliver("1").write(a, "2\n")
	}
	claims := spec.Claims{ReadsInPlace: true}
	runCases(t, []testCase{
		{name: "all arrives", events: written().deliver("1", "half", "end").settle(), claims: claims, want: "pass"},
		{name: "a line arrives early", events: writing().deliver("1").write(a, "f\n").on(history.Closed).deliver("half").settle(), claims: claims, want: "pass"},
		{name: "an open file waits", events: writing().scan().settle(), claims: claims, want: "inconclusive"},
		{name: "the last line is left", events: written().deliver("1", "half").settle(), claims: claims, want: "fail no-loss retires"},
		{name: "a line is split", events: writing().deliver("1", "hal").write(a, "f\n").on(history.Closed).deliver("f").settle(), claims: claims, want: "fail no-loss intact retires"},
		{name: "retired early, with no claim", events: writing().deliver("1", "hal").write(a, "f\n").on(history.Closed).settle(), want: "limit no-loss intact retires"},
		{name: "an appended line is missed", events: appended().settle(), claims: claims, want: "fail no-loss retires"},
		{name: "the same with no claim", events: appended().settle(), want: "pass"},
	})
}

func TestHolesInsideALine(t *testing.T) {
	holed := func(size int) *builder { return shipped().write(a, "a\x00b").hole(size).write(a, "c\n") }
	raw := func(size int) string { return "a\x00b" + strings.Repeat("\x00", size) + "c" }
	claims := spec.Claims{SkipsHoles: true}
	runCases(t, []testCase{
		{name: "skipped", events: holed(512).deliver("a\x00bc").settle(), claims: claims, want: "pass"},
		{name: "skipped with no claim", events: holed(512).deliver("a\x00bc").settle(), want: "pass"},
		{name: "sent", events: holed(512).deliver(raw(512)).settle(), claims: claims, want: "fail no-loss intact"},
		{name: "sent with no claim", events: holed(512).deliver(raw(512)).settle(), want: "pass"},
		{name: "too short to count", events: holed(511).deliver(raw(511)).settle(), claims: claims, want: "pass"},
	})
}
