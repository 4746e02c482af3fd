package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A timelineEntry is an event of a timeline, or a run of like ones.
type timelineEntry struct {
	// At is in seconds.
	At   float64 `json:"at"`
	Lane string  `json:"lane"`
	// Shape is one of write, rotate, crash, fault, state, deliver and skip.
	Shape string `json:"shape"`
	Text  string `json:"text"`
	// Count is how many events it stands for, if not one.
	Count int `json:"count,omitempty"`
	// Wrong names the wrong records that the event holds. Such an entry is never left out.
	Wrong string `json:"wrong,omitempty"`
}

// shapes places each kind of saved event. Those that only the checkers need have no place.
var shapes = func() map[string]timelineEntry {
	all := map[string]timelineEntry{}
	place := func(lane, shape string, kinds ...string) {
		for _, kind := range kinds {
			all[kind] = timelineEntry{Lane: lane, Shape: shape}
		}
	}
	place("files", "write", "wrote", "probed")
	place("files", "rotate", "placed", "truncated", "copied")
	place("files", "state", "synced", "found", "skipped")
	place("files", "fault", "leftover", "held")
	place("clients", "write", "append", "commit", "call")
	place("clients", "rotate", "trim")
	place("clients", "state", "read", "take", "rollback", "list")
	place("clients", "deliver", "returned")
	place("clients", "fault", "failed")
	place("subject", "crash", "killed", "power-lost", "died")
	place("subject", "state", "started", "stopped", "paused", "resumed", "healed")
	place("subject", "fault", "reported", "impaired", "damaged", "overdue")
	place("sink", "deliver", "delivered")
	place("sink", "fault", "sink-down", "ack-lost", "refused", "rejected", "discarded", "unkept")
	place("sink", "state", "sink-up")
	return all
}()

// timeline tells a saved history in a bounded number of entries, among which are the events of
// the wrong records. It also counts the records that the history has no event of.
func timeline(history []byte, wrong []spec.BadRecord) (entries []timelineEntry, unplaced int) {
	const shownInARow, longestText = 6, 240
	var events []spec.SavedEvent
	finder := newWrongRecordFinder(wrong)
	for line := range bytes.Lines(history) {
		var e spec.SavedEvent
		if json.Unmarshal(line, &e) == nil && e.Kind != "" {
			finder.read(e)
			events = append(events, e)
		}
	}
	kind, inARow, next, named := "", 0, 0, map[int32]string{}
	for _, e := range events {
		at := float64(e.AtUS) / 1e6
		if e.N > next {
			entries, kind = append(entries, skipped(at, e.N-next)), ""
		}
		next = e.N + 1
		entry, placed := shapes[e.Kind]
		if !placed {
			continue
		}
		entry.At, entry.Text, entry.Wrong = at, e.Says, finder.note(e.N)
		if e.Kind == "placed" {
			entry.Shape, entry.Text = describePlacement(e, named[e.File])
			named[e.File] = e.Name
		}
		if inARow++; e.Kind != kind || entry.Shape == "crash" || entry.Wrong != "" {
			kind, inARow = e.Kind, 1
		}
		if inARow > shownInARow {
			entry.Count = inARow - shownInARow + 1
			entry.Text, entries = fmt.Sprintf("%s more, the last: %s", grouped(entry.Count), entry.Text), entries[:len(entries)-1]
		}
		entry.Text = clipped(fmt.Sprintf("%.*s", longestText, entry.Text))
		entries = append(entries, entry)
	}
	return abridge(entries), finder.unplaced()
}

// describePlacement tells a new file from one that is rotated or removed.
func describePlacement(e spec.SavedEvent, before string) (shape, text string) {
	switch {
	case e.Place == "gone":
		return "rotate", "remove " + e.Name
	case before == "":
		return "state", "create " + e.Name
	case before != e.Name && (e.Place == "beside" || e.Place == "elsewhere"):
		return "rotate", fmt.Sprintf("%s is now %s, out of the glob", before, e.Name)
	case before != e.Name:
		return "rotate", fmt.Sprintf("%s is now %s", before, e.Name)
	default:
		return "rotate", e.Says
	}
}

func skipped(at float64, events int) timelineEntry {
	return timelineEntry{At: at, Shape: "skip", Text: plural(events, "event") + " left out", Count: events}
}

// abridge keeps both ends, and from the middle the events of wrong records and the first
// crashes with what came just before.
func abridge(entries []timelineEntry) (kept []timelineEntry) {
	const ends, lead, most = 50, 8, 220
	if len(entries) <= most {
		return entries
	}
	wrong := 0
	for i, entry := range entries {
		beforeCrash := slices.ContainsFunc(entries[i:min(i+lead, len(entries))], func(entry timelineEntry) bool { return entry.Shape == "crash" })
		switch last := len(kept) - 1; {
		case entry.Wrong != "":
			kept, wrong = append(kept, entry), wrong+1
		// The entry of a wrong record may bring a gap with it, and neither takes a crash's room.
		case i < ends || i >= len(entries)-ends || beforeCrash && len(kept)-2*wrong < most-ends:
			kept = append(kept, entry)
		case kept[last].Shape == "skip":
			kept[last] = skipped(kept[last].At, kept[last].Count+max(entry.Count, 1))
		default:
			kept = append(kept, skipped(entry.At, max(entry.Count, 1)))
		}
	}
	return kept
}
