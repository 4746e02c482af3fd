package check_test

import (
	"testing"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// wrapped adds a line of a container's log to a, which completes those records and leaves begun unfinished.
func (b *builder) wrapped(stream int, begun string, records ...string) *builder {
	return b.add(history.Event{
		Kind: history.Wrote, File: a, Name: "a", Data: []byte("wrapped\n"), Framed: true, Client: stream, Text: begun, Records: byteSlices(records),
	})
}

func TestAContainersLog(t *testing.T) {
	log := func() *builder { return begin().create(a, "").start() }
	torn := func() *builder {
		return log().add(history.Event{Kind: history.Unfinished, File: a, Data: []byte(`{"lo{"log":"x\"y"}` + "\n"), Text: `x"y`}).wrapped(0, "").wrapped(0, "", "next")
	}
	flushed := func() *builder { return log().wrapped(0, "", "1").wrapped(0, "").scan().deliver("1", "begun") }
	ends := history.Event{Kind: history.Unfinished, File: a, Records: byteSlices([]string{"begun"})}
	long := func() *builder { return log().wrapped(0, "123456789").wrapped(0, "", "other").deliver("other") }
	split := spec.Claims{MaxLine: spec.MaxLine{Bytes: 8, Then: spec.Split}}
	runCases(t, []testCase{
		{name: "a torn line dropped", events: torn().deliver("next").settle(), claims: everything, want: "pass"},
		{name: "a torn line as it stands", events: torn().deliver(`{"lo{"log":"x\"y"}`, "next").settle(), claims: everything, want: "pass"},
		{name: "a torn line's message", events: torn().deliver(`x"y`, "next").settle(), claims: everything, want: "pass"},
		{name: "a torn line joined to the next", events: torn().deliver(`x"ynext`, "next").settle(), claims: everything, want: "fail intact"},
		{name: "nothing after a torn line", events: torn().settle(), claims: everything, want: "fail no-loss"},

		{name: "a timer sends what proves to be the last fragment", events: flushed().add(ends).place(a, history.Gone).scan().settle(), claims: everything, want: "pass"},
		{name: "a timer sends what goes on", events: flushed().wrapped(0, "", "begun and ended").deliver("begun and ended").settle(), claims: everything, want: "fail intact"},

		{name: "one stream overtakes the other", events: log().wrapped(1, "", "1").wrapped(0, "", "2").deliver("2", "1").settle(), claims: everything, want: "pass"},
		{name: "a stream is reordered", events: log().wrapped(1, "", "1").wrapped(1, "", "2").deliver("2", "1").settle(), claims: everything, want: "fail linearizable"},

		{name: "a piece before the message ends", events: long().deliver("12345678").wrapped(0, "", "1234567890").deliver("90").settle(), claims: split, want: "pass"},
		{name: "a wrong piece", events: long().deliver("12345679").wrapped(0, "", "1234567890").deliver("12345678", "90").settle(), claims: split, want: "fail intact"},
	})
}
