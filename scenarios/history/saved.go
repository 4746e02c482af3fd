package history

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// Escape shows bytes with Go's escapes for all that is not printable. Of more than
// most, it shows both ends and, between them, how many it leaves out.
func Escape[T string | []byte](data T, most int) string {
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
	Called: "call", Refused: "refused", Rejected: "rejected", Discarded: "discarded", Unexplained: "unexplained", Hung: "hung",
	DescriptorsLimited: "descriptors-limited", Unkept: "unkept",
	Signalled: "signalled", StateDamaged: "state-damaged", StateBlanked: "state-blanked", StateRemoved: "state-removed", Bounded: "bounded",
	Opened: "opened", Compressing: "compressing", Released: "released", Sparse: "sparse", Preallocated: "preallocated",
}

// Name is the word for the kind in stored files.
func (k Kind) Name() string { return kindNames[k] }

// Saved gives a history as lines of JSON. If they come to more than about
// most bytes, those in the middle are left out.
func (h History) Saved(most int) []byte {
	head := fmt.Appendf(nil, `{"format":%d,"events":%d}`+"\n", spec.EvidenceFormat, len(h))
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
	const dataBytes, recordBytes, mostRecords = 64 << 10, 400, 100
	s := spec.SavedEvent{
		N: n, AtUS: e.At.Microseconds(), Kind: kindNames[e.Kind], File: int32(e.File), Source: int32(e.Source),
		Name: e.Name, Offset: e.Offset, Data: Escape(e.Data, dataBytes), Text: e.Text,
		Offsets: e.Offsets[:min(len(e.Offsets), mostRecords)], Client: e.Client, Says: e.String(),
	}
	for _, text := range []*string{&s.Name, &s.Text, &s.Says} {
		if !utf8.ValidString(*text) {
			*text = Escape(*text, dataBytes)
		}
	}
	if e.Kind == Placed || e.Kind == Found {
		s.Place = [...]string{Gone: "gone", Watched: "watched", Beside: "beside", Elsewhere: "elsewhere", Spool: "spool"}[e.Place]
	}
	for _, record := range e.Records[:min(len(e.Records), mostRecords)] {
		s.Records = append(s.Records, Escape(record, recordBytes))
	}
	line, _ := json.Marshal(s) // It holds only strings and numbers.
	return append(line, '\n')
}
