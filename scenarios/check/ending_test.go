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
		{name: "a fragment of a live file", events: fragment().scan().deliver("begun").settle(), want: "fail intact"},
		{name: "a container's last fragment", events: fragment().place(a, history.Gone).deliver("begun").scan().settle(), claims: everything, want: "pass"},
		{name: "that fragment dropped", events: fragment().place(a, history.Gone).scan().settle(), claims: everything, want: "fail no-loss"},
	})
}

func TestAGenerationThatWasMissed(t *testing.T) {
	missed := func(name string) *builder {
		return shipped().then(history.Stopped).create(b, "3\n").named(b, name).place(b, history.Beside)
	}
	runCases(t, []testCase{
		{name: "found", events: missed("b.1").start().deliver("3").settle(), claims: everything, want: "pass"},
		{name: "not found", events: missed("b.1").start().settle(), claims: everything, want: "fail no-loss"},
		{name: "not claimed", events: missed("b-20260131.gz").start().settle(), claims: atLeastOnce, want: "limit no-loss"},
		{name: "not named as a rotation", events: missed("elsewhere").start().settle(), claims: everything, want: "pass"},
		{name: "with a number out of sequence", events: missed("b.5").start().settle(), claims: everything, want: "pass"},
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
