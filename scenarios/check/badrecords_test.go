package check_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func arriving(written string, arrivals ...string) history.History {
	h := history.History{
		{Kind: history.Placed, File: 1, Name: "a.log", Place: history.Watched}, {Kind: history.Wrote, File: 1, Name: "a.log", Data: []byte(written)},
		{Kind: history.Placed, File: 2, Name: "x.txt", Place: history.Elsewhere}, {Kind: history.Wrote, File: 2, Name: "x.txt", Data: []byte("secret\n")},
		{Kind: history.Started}, {Kind: history.Settling},
	}
	for _, data := range arrivals {
		h = append(h, history.Event{Kind: history.Delivered, Data: []byte(data)})
	}
	return append(h, history.Event{Kind: history.Overdue, Text: "7s"})
}

func TestBadRecordsAreToldApartByKind(t *testing.T) {
	h := arriving("twice\nleft\x00right\ncut short\nbad \xff\n", "twice", "left", "bad \ufffd", "right", "twice", "cut sh", "secret")
	damage, records := check.Delivery.Check(h, spec.Claims{}).BadRecords()
	assert.Equal(t, spec.Damage{Split: 2, Cut: 1, Mangled: 1, Stray: 1}, damage)
	assert.Equal(t, 5, check.Delivery.Check(h, spec.Claims{}).Corrupt)
	assert.Equal(t, []spec.BadRecord{
		{Fate: spec.RecordLost, Line: "a.log#2", Written: `left\x00right`},
		{Fate: spec.RecordLost, Line: "a.log#3", Written: "cut short"},
		{Fate: spec.RecordLost, Line: "a.log#4", Written: `bad \xff`},
		{Fate: spec.RecordRepeated, Line: "a.log#1", Written: "twice"},
		{Fate: spec.RecordSplit, Line: "a.log#2", Written: `left\x00right`, Arrived: []string{"left", "right"}},
		{Fate: spec.RecordCut, Line: "a.log#3", Written: "cut short", Arrived: []string{"cut sh"}},
		{Fate: spec.RecordMangled, Arrived: []string{"bad \ufffd"}},
		{Fate: spec.RecordStray, Line: "x.txt#1", Written: "secret"},
	}, records)
}

func TestEvidenceIsBounded(t *testing.T) {
	h := arriving("line\n", strings.Split(strings.Repeat(strings.Repeat("\x01", 1000)+",", 999)+"end", ",")...)
	damage, records := check.Delivery.Check(h, spec.Claims{}).BadRecords()
	assert.Equal(t, spec.Damage{Mangled: 1000}, damage)
	assert.Len(t, records, 1+100)
	assert.Contains(t, records[1].Arrived[0], `\x01\[600 bytes]\x01`)

	saved := h.Saved(100_000)
	assert.Less(t, len(saved), 110_000)
	lines := bytes.Split(bytes.TrimSpace(saved), []byte("\n"))
	assert.JSONEq(t, `{"format": 1, "events": 1007}`, string(lines[0]))
	var last spec.SavedEvent
	require.NoError(t, json.Unmarshal(lines[len(lines)-1], &last))
	assert.Equal(t, spec.SavedEvent{N: 1006, Kind: "overdue", Text: "7s", Says: "gave up waiting: 7s"}, last)
}

func TestAKeptLineFeedMustBeDeclared(t *testing.T) {
	h := arriving("one\ntwo\n", "one\n", "two")
	assert.Equal(t, spec.Fail, decide(h, spec.Claims{}).Verdict)
	assert.Equal(t, spec.Pass, decide(h, spec.Claims{Normalises: []spec.Normalisation{spec.KeepsLF}}).Verdict)
}
