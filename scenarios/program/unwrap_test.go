package program

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/play"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

const (
	firstLine  = `{"level":"info","msg":"record 1 abcdefgh"}`
	secondLine = `{"level":"info","msg":"record 12 ijkl😀"}`
	trace      = "ERROR record 13 mnop\n\tat frame"
	leftOut    = "(left out)"
)

func unwrapperOf(in subject.Input) (*unwrapper, func(string) string) {
	recorder := play.NewRecorder(spec.Claims{}, func() time.Duration { return 0 })
	recorder.Record(history.Event{Kind: history.Wrote, File: 1, Data: []byte(firstLine + "\n" + secondLine[:9])})
	recorder.Record(history.Event{Kind: history.Wrote, File: 1, Data: []byte(secondLine[9:] + "\nwith no number\n")})
	recorder.Record(history.Event{Kind: history.Wrote, File: 2, Framed: true, Data: []byte(trace + "\n"), Records: [][]byte{[]byte(trace)}})
	u := newUnwrapper(&subject.Pipeline{Inputs: []subject.Input{in}}, recorder)
	return u, func(delivery string) string {
		e := history.Event{Kind: history.Delivered, Data: []byte(delivery)}
		if !u.event(&e) {
			return leftOut
		}
		return string(e.Data)
	}
}

func TestAControlRunShowsHowMuchOfARecordIsKept(t *testing.T) {
	for delivery, want := range map[string]subject.Wrapping{
		firstLine: {Keeps: subject.KeptWhole},
		`{"a":{"b":"{\"level\":\"info\",\"msg\":\"record 1 abcdefgh\"}"}}`: {Keeps: subject.KeptWhole, Path: ".a.b"},
		`{"event":"with no number"}`:                                       {Keeps: subject.KeptWhole, Path: ".event"},
		"<13>Jan  1 host app: " + firstLine:                                {Keeps: subject.KeptLines},
		`{"m":"ERROR record 13 mnop#012#011at frame"}`:                     {Keeps: subject.KeptLines, Path: ".m"},
		`@cee: {"msg":"record 12 ijkl\ud83d\ude00","x":1}`:                 {Keeps: subject.KeptText, Path: ".msg", Bare: true},
		"\x82\xa3msg\xb1record 1 abcdefgh\xa1x\x01":                        {Keeps: subject.KeptText},
	} {
		u, unwrap := unwrapperOf(subject.Input{})
		assert.Contains(t, []string{firstLine, secondLine, trace, "with no number"}, unwrap(delivery))
		inputs, _, _ := u.learnt()
		assert.Equal(t, want, inputs[0].Wrapping, delivery)
	}
}

func TestAWrapperHidesNoDamage(t *testing.T) {
	whole, lines, text := subject.Wrapping{Keeps: subject.KeptWhole, Path: ".e"}, subject.Wrapping{Keeps: subject.KeptLines}, subject.Wrapping{Keeps: subject.KeptText, Path: ".msg", Bare: true}
	for _, c := range []struct {
		wrapping       subject.Wrapping
		delivery, want string
	}{
		{whole, `{"e":"\"msg\":\"record 1 abcdefgh\"}"}`, `"msg":"record 1 abcdefgh"}`},
		{whole, `{"e":"efgh\"}"}`, `efgh"}`},
		{whole, `{"e":"\u0000\u0000"}`, "\x00\x00"},
		{whole, `{"e":""}`, ""},
		{whole, `{"e":"ERROR record 13 mnop"}`, "ERROR record 13 mnop"},
		{whole, `{"e":"the shipper has started"}`, leftOut},
		{whole, `{"metric":"info"}`, leftOut},
		{whole, "\x1f\x8b\x08", "\x1f\x8b\x08"},
		{text, `{"msg":"ERROR record 13 mnop"}`, "ERROR record 13 mnop"},
		{text, `{"msg":"record 13 mnop","stack":["at frame"]}`, trace},
		{lines, "app: " + firstLine, firstLine},
		{lines, "app: " + firstLine[3:], "app: " + firstLine[3:]},
		{lines, "app: ERROR record 13 mnop", "app: ERROR record 13 mnop"},
		{lines, "app: ERROR record 13 mnop at frame record 1 abcdefgh", "app: ERROR record 13 mnop at frame record 1 abcdefgh"},
		{text, `{"msg":"record 1 abcdefgh","copy":"record 1 abcdefgh"}`, firstLine},
		{text, `{"error":"not JSON","raw":"\"msg\":\"record 1 abcdefgh\"}"}`, `"msg":"record 1 abcdefgh"}`},
		{text, `{"msg":"\"msg\":\"record 1 abcdefgh\"}"}`, `"msg":"record 1 abcdefgh"}`},
		{text, fmt.Sprintf(`{"raw":%q}`, "stale"+firstLine), "record 1 abcdefgh"},
		{subject.Wrapping{}, firstLine[3:], firstLine[3:]},
		{text, `{"msg":"record 1 abcdefg"}`, "record 1 abcdefg"},
		{text, `{"msg":"record 12 ijkl\ufffd"}`, "record 12 ijkl\ufffd"},
	} {
		_, unwrap := unwrapperOf(subject.Input{Wrapping: c.wrapping})
		assert.Equal(t, c.want, unwrap(c.delivery), c.delivery)
	}
}

func TestARefusalNamesTheRecordAndNotItsWrapper(t *testing.T) {
	u, _ := unwrapperOf(subject.Input{Wrapping: subject.Wrapping{Keeps: subject.KeptLines}})
	e := history.Event{Kind: history.Discarded, Records: [][]byte{[]byte("app: " + firstLine), []byte("app: started")}}
	require.True(t, u.event(&e))
	assert.Equal(t, [][]byte{[]byte(firstLine)}, e.Records)
}

func TestARecordThatIsNeverFinishedIsNotLeftOut(t *testing.T) {
	u, unwrap := unwrapperOf(subject.Input{Wrapping: subject.Wrapping{Keeps: subject.KeptWhole}})
	u.recorder.Record(history.Event{Kind: history.Wrote, File: 3, Data: []byte("half a line")})
	u.recorder.Record(history.Event{Kind: history.Truncated, File: 3})
	u.recorder.Record(history.Event{Kind: history.Wrote, File: 4, Framed: true, Data: []byte("P fragments\n"), Text: "two fragments"})
	for _, begun := range []string{"half a line", "two fragments"} {
		assert.Equal(t, begun, unwrap(begun))
	}
}
