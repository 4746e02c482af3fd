package reports

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// A mark is an event of a timeline, or a run of like ones.
type mark struct {
	// At is in seconds.
	At   float64 `json:"at"`
	Lane string  `json:"lane"`
	// Shape is one of write, rotate, crash, fault, state, deliver and skip.
	Shape string `json:"shape"`
	Text  string `json:"text"`
	// Count is how many events it stands for, if not one.
	Count int `json:"count,omitempty"`
}

// shapes places each kind of saved event. Those that only keep the books have no place.
var shapes = func() map[string]mark {
	all := map[string]mark{}
	place := func(lane, shape string, kinds ...string) {
		for _, kind := range kinds {
			all[kind] = mark{Lane: lane, Shape: shape}
		}
	}
	place("files", "write", "wrote", "probed")
	place("files", "rotate", "placed", "truncated", "copied")
	place("files", "state", "synced", "found", "skipped")
	place("files", "fault", "leftover", "held")
	place("clients", "write", "append", "commit")
	place("clients", "rotate", "trim")
	place("clients", "state", "read", "take", "rollback", "list")
	place("clients", "deliver", "returned")
	place("clients", "fault", "failed")
	place("subject", "crash", "killed", "power-lost", "died")
	place("subject", "state", "started", "stopped", "paused", "resumed", "healed")
	place("subject", "fault", "reported", "impaired", "damaged", "overdue")
	place("sink", "deliver", "delivered")
	place("sink", "fault", "sink-down", "ack-lost")
	place("sink", "state", "sink-up")
	return all
}()

// timeline tells a saved history in a bounded number of marks.
func timeline(history []byte) []mark {
	const shownInARow, longestText = 6, 240
	var marks []mark
	kind, inARow, next, named := "", 0, 0, map[int32]string{}
	for line := range bytes.Lines(history) {
		var e spec.SavedEvent
		if json.Unmarshal(line, &e) != nil || e.Kind == "" {
			continue
		}
		at := float64(e.AtUS) / 1e6
		if e.N > next {
			marks, kind = append(marks, gap(at, e.N-next)), ""
		}
		next = e.N + 1
		m, placed := shapes[e.Kind]
		if !placed {
			continue
		}
		m.At, m.Text = at, e.Says
		if e.Kind == "placed" {
			m.Shape, m.Text = placing(e, named[e.File])
			named[e.File] = e.Name
		}
		if inARow++; e.Kind != kind || m.Shape == "crash" {
			kind, inARow = e.Kind, 1
		}
		if inARow > shownInARow {
			m.Count = inARow - shownInARow + 1
			m.Text, marks = fmt.Sprintf("%s more, the last: %s", grouped(m.Count), m.Text), marks[:len(marks)-1]
		}
		m.Text = clipped(fmt.Sprintf("%.*s", longestText, m.Text))
		marks = append(marks, m)
	}
	return abridge(marks)
}

// placing tells a new file from one that is rotated or removed.
func placing(e spec.SavedEvent, before string) (shape, text string) {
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

func gap(at float64, events int) mark {
	return mark{At: at, Shape: "skip", Text: plural(events, "event") + " left out", Count: events}
}

// abridge keeps both ends, and from the middle the first crashes with what came just before.
func abridge(marks []mark) (kept []mark) {
	const ends, lead, most = 50, 8, 220
	if len(marks) <= most {
		return marks
	}
	for i, m := range marks {
		beforeCrash := slices.ContainsFunc(marks[i:min(i+lead, len(marks))], func(m mark) bool { return m.Shape == "crash" })
		switch last := len(kept) - 1; {
		case i < ends || i >= len(marks)-ends || beforeCrash && len(kept) < most-ends:
			kept = append(kept, m)
		case kept[last].Shape == "skip":
			kept[last] = gap(kept[last].At, kept[last].Count+max(m.Count, 1))
		default:
			kept = append(kept, gap(m.At, max(m.Count, 1)))
		}
	}
	return kept
}
