package spec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

// EvidenceFormat is the version of [Evidence], and of the history beside it.
const EvidenceFormat = 1

// The files in a folder of evidence. The first describes the others.
const (
	EvidenceFile   = "evidence.json"
	HistoryFile    = "history.jsonl"
	TranscriptFile = "transcript.txt"
	ConfigFile     = "config.txt"
	StderrFile     = "stderr.txt"
	ScriptFile     = "reproduce.sh"
)

// Evidence describes the run that decided a verdict.
type Evidence struct {
	Format   int    `json:"format"`
	Subject  string `json:"subject"`
	Scenario string `json:"scenario"`
	Version  string `json:"version"`
	// HistorySHA256 is that of the result, and tells its evidence from another run's.
	HistorySHA256 string `json:"history_sha256"`
	// Command and Env are those of a program's last start.
	Command []string `json:"command"`
	Env     []string `json:"env"`
	Sink    string   `json:"sink"`
	// Complaints are what the sink could not understand.
	Complaints []string  `json:"complaints"`
	Findings   []Finding `json:"findings"`
	// StarvedMS is the time that did not count towards any wait, because the program
	// or the harness was waiting for the machine. LongestStallMS is its longest stretch.
	StarvedMS      int64 `json:"starved_ms"`
	LongestStallMS int64 `json:"longest_stall_ms"`
	// Files names the other files in the folder.
	Files []string `json:"files"`
}

// Findings are the records that a log, a broker or a set of queues lost, repeated or made
// up: a hundred at most of each fate, in the order of their bytes. [Examine] gives a shipper's.
func (j Judgement) Findings() (found []Finding) {
	if j.wrong == nil {
		return nil
	}
	fates := map[*examples]Fate{&j.wrong.lost: FateLost, &j.wrong.repeated: FateRepeated, &j.wrong.twice: FateRepeated, &j.wrong.corrupt: FateMangled}
	records := map[Fate][]string{}
	for wrong := range j.wrong.seen {
		records[fates[wrong.list]] = append(records[fates[wrong.list]], wrong.record)
	}
	for _, fate := range []Fate{FateLost, FateRepeated, FateMangled} {
		slices.Sort(records[fate])
		for _, record := range records[fate][:min(len(records[fate]), findingsPerFate)] {
			if shown := visible(record, findingBytes); fate == FateMangled {
				found = append(found, Finding{Fate: fate, Arrived: []string{shown}})
			} else {
				found = append(found, Finding{Fate: fate, Written: shown})
			}
		}
	}
	return found
}

// visible shows bytes with Go's escapes for all that is not printable. Of more than
// most, it shows both ends and, between them, how many it leaves out.
func visible[T string | []byte](data T, most int) string {
	escape := func(part T) string {
		quoted := strconv.Quote(string(part))
		return quoted[1 : len(quoted)-1]
	}
	if len(data) <= most {
		return escape(data)
	}
	// No escape has this form, so the gap cannot be taken for data.
	return fmt.Sprintf(`%s\[%d bytes]%s`, escape(data[:most/2]), len(data)-most/2*2, escape(data[len(data)-most/2:]))
}

var kindNames = map[Kind]string{
	Placed: "placed", Wrote: "wrote", Probed: "probed", Truncated: "truncated", Copied: "copied", Synced: "synced",
	Found: "found", Skipped: "skipped", Awaiting: "awaiting", Settling: "settling", Waited: "waited", Overdue: "overdue",
	Leftover: "leftover", Held: "held", Started: "started", Stopped: "stopped", Killed: "killed", PowerLost: "power-lost",
	Died: "died", Reported: "reported", Paused: "paused", Resumed: "resumed", Impaired: "impaired", Healed: "healed",
	Damaged: "damaged", SinkDown: "sink-down", SinkUp: "sink-up", Delivered: "delivered", Acknowledged: "acknowledged",
	AckLost: "ack-lost", Undisturbed: "undisturbed", Opening: "opening", AppendCalled: "append", ReadCalled: "read",
	TrimCalled: "trim", TakeCalled: "take", CommitCalled: "commit", RollbackCalled: "rollback", ListCalled: "list",
	Unfinished: "unfinished", Retimed: "retimed", Returned: "returned", Failed: "failed", Created: "created", Closed: "closed",
}

// A SavedEvent is a line of a saved history after the first, which has only the
// format and the number of events. Data and Records are escaped as in Go, and
// abridged in the middle if they are long.
type SavedEvent struct {
	// N counts from 0. A gap shows where a long history was abridged.
	N       int      `json:"n"`
	AtUS    int64    `json:"at_us"`
	Kind    string   `json:"kind"`
	File    FileID   `json:"file,omitempty"`
	Source  FileID   `json:"source,omitempty"`
	Place   string   `json:"place,omitempty"`
	Name    string   `json:"name,omitempty"`
	Offset  uint64   `json:"offset,omitempty"`
	Data    string   `json:"data,omitempty"`
	Records []string `json:"records,omitempty"`
	Offsets []uint64 `json:"offsets,omitempty"`
	Client  int      `json:"client,omitempty"`
	Text    string   `json:"text,omitempty"`
	// Says is the event as a transcript tells it.
	Says string `json:"says"`
}

// Saved gives a history as lines of JSON. If they come to more than about
// most bytes, those in the middle are left out.
func (h History) Saved(most int) []byte {
	head := fmt.Appendf(nil, `{"format":%d,"events":%d}`+"\n", EvidenceFormat, len(h))
	n := 0
	for ; n < len(h) && len(head) < most/2; n++ {
		head = append(head, h[n].saved(n)...)
	}
	var tail [][]byte
	for last, size := len(h)-1, len(head); last >= n && size < most; last-- {
		line := h[last].saved(last)
		tail, size = append(tail, line), size+len(line)
	}
	slices.Reverse(tail)
	return append(head, bytes.Join(tail, nil)...)
}

func (e *Event) saved(n int) []byte {
	const dataBytes = 64 << 10
	s := SavedEvent{
		N: n, AtUS: e.At.Microseconds(), Kind: kindNames[e.Kind], File: e.File, Source: e.Source,
		Name: e.Name, Offset: e.Offset, Data: visible(e.Data, dataBytes), Text: e.Text,
		Offsets: e.Offsets[:min(len(e.Offsets), findingsPerFate)], Client: e.Client, Says: e.String(),
	}
	for _, text := range []*string{&s.Name, &s.Text, &s.Says} {
		if !utf8.ValidString(*text) {
			*text = visible(*text, dataBytes)
		}
	}
	if e.Kind == Placed || e.Kind == Found {
		s.Place = [...]string{Gone: "gone", Watched: "watched", Beside: "beside", Elsewhere: "elsewhere", Spool: "spool"}[e.Place]
	}
	for _, record := range e.Records[:min(len(e.Records), findingsPerFate)] {
		s.Records = append(s.Records, visible(record, findingBytes))
	}
	line, _ := json.Marshal(s) // It holds only strings and numbers.
	return append(line, '\n')
}
