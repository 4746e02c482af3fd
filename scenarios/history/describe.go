package history

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

var placeNames = [...]string{
	Gone: "gone", Watched: "in the glob", Beside: "out of the glob", Elsewhere: "out of the glob", Spool: "spooled",
}

var plainKinds = map[Kind]string{
	Skipped: "the subject is to skip what is written so far", Settling: "wait for all that is owed",
	Retimed: "file times changed", Unfinished: "a file leaves messages unfinished",
	Waited: "the wait is over", Started: "subject started", Stopped: "subject stopped",
	Killed: "subject killed", PowerLost: "power lost", Paused: "subject paused", Resumed: "subject resumed",
	Healed: "disk faults healed", SinkDown: "sink down", SinkUp: "sink up",
	Acknowledged: "acknowledged", AckLost: "acknowledgement lost",
	Died: "subject died", Reported: "subject reported", Impaired: "disk fault",
	Signalled: "subject signalled", StateDamaged: "state damaged", StateBlanked: "state blanked", StateRemoved: "state removed",
	Bounded: "the subject's buffer is small", Unexplained: "the sink does not say that the fault is its own",
	Hung: "a connection hangs", DescriptorsLimited: "the subject's descriptors are limited",
	Opening: "subject opening", Damaged: "stored data damaged", Overdue: "gave up waiting",
}

// String describes the event in one line of a transcript. Long data is
// abridged, and bytes that are not printable are escaped.
func (e Event) String() string {
	switch e.Kind {
	case Placed:
		return fmt.Sprintf("file %d at %s is %s", e.File, e.Name, placeNames[e.Place])
	case Wrote:
		return fmt.Sprintf("write %s at byte %d: %s", e.Name, e.Offset, Quote(e.Data))
	case Probed:
		return fmt.Sprintf("probe %s: %s", e.Name, Quote(e.Data))
	case Created:
		return "create " + e.Name + " and keep it open"
	case Opened:
		return "open " + e.Name + " and keep it open"
	case Compressing:
		return e.Name + " is half written"
	case Closed, Released:
		return "close " + e.Name
	case Sparse:
		return fmt.Sprintf("leave a hole of %d bytes in %s", e.Offset, e.Name)
	case Preallocated:
		return fmt.Sprintf("fill %s with NULs to %d bytes", e.Name, e.Offset)
	case Refused, Rejected, Discarded:
		return fmt.Sprintf("sink %s %s", e.Kind.Name(), QuoteAll(e.Records))
	case Unkept:
		return "no dead letter holds " + QuoteAll(e.Records)
	case Truncated:
		return "truncate " + e.Name
	case Copied:
		return fmt.Sprintf("copy file %d to %s", e.Source, e.Name)
	case Synced:
		return "sync " + e.Name
	case Found:
		return fmt.Sprintf("file %d survives at %s with %d bytes", e.File, e.Name, len(e.Data))
	case Awaiting:
		return fmt.Sprintf("wait for %s#%d", e.Name, e.Offset)
	case Leftover, Undisturbed:
		return e.Name + " is not retired"
	case Held:
		return e.Name + " has not been let go"
	case Delivered:
		if e.Name == "" {
			return "deliver " + Quote(e.Data)
		}
		return fmt.Sprintf("deliver %s as %.8s/%d", Quote(e.Data), e.Name, e.Offset)
	default:
		if e.Kind >= AppendCalled && e.Kind != Opening {
			return strings.TrimSpace(fmt.Sprintf("client %d %s", e.Client, e.describeCall()))
		}
		if e.Text != "" {
			return plainKinds[e.Kind] + ": " + e.Text
		}
		return plainKinds[e.Kind]
	}
}

func (e Event) describeCall() string {
	switch {
	case e.Kind == AppendCalled:
		return fmt.Sprintf("appends %s %s", QuoteAll(e.Records), e.Name)
	case e.Kind == ReadCalled:
		return fmt.Sprintf("reads from %d %s", e.Offset, e.Name)
	case e.Kind == TrimCalled:
		return fmt.Sprintf("trims before %d %s", e.Offset, e.Name)
	case e.Kind == TakeCalled:
		return "takes from " + e.Name
	case e.Kind == CommitCalled:
		return "commits " + QuoteAll(e.Records)
	case e.Kind == RollbackCalled:
		return "rolls back"
	case e.Kind == ListCalled:
		return "lists " + QuoteAll(e.Records)
	case e.Kind == Called:
		return fmt.Sprintf("calls %s %s", strings.TrimSpace(e.Text+" "+e.Name), QuoteAll(e.Records))
	case e.Kind == Failed:
		return "fails: " + e.Text
	case len(e.Offsets) > 0:
		return fmt.Sprintf("gets offsets %d to %d", e.Offsets[0], e.Offsets[len(e.Offsets)-1])
	case len(e.Records) > 0:
		return "gets " + QuoteAll(e.Records)
	case e.Offset > 0:
		return fmt.Sprintf("is done, at offset %d", e.Offset)
	default:
		return "is done"
	}
}

const quotedBytes = 60

// Quote escapes data as Go does, and cuts it short if it is long.
func Quote(data []byte) string {
	if len(data) <= quotedBytes {
		return strconv.Quote(string(data))
	}
	end := quotedBytes
	for end > quotedBytes-utf8.UTFMax && !utf8.RuneStart(data[end]) {
		end--
	}
	return fmt.Sprintf("%q… (%d bytes)", data[:end], len(data))
}

// QuoteAll quotes the first few records, and counts the rest.
func QuoteAll(records [][]byte) string {
	const shown = 4
	var quoted []string
	for _, record := range records[:min(len(records), shown)] {
		quoted = append(quoted, Quote(record))
	}
	text := strings.Join(quoted, ", ")
	if more := len(records) - shown; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
