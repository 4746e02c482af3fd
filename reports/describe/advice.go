package describe

import (
	"slices"

	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// usualFixes has the most telling triggers first. A kill or a restart is part of many causes, and
// says what to change only if nothing else does.
var usualFixes = []struct {
	triggers []spec.Trigger
	fix      string
}{
	{[]spec.Trigger{spec.Regrown, spec.ReusedInode}, "store a hash of the first bytes and of those before the offset, and read from the start if either has changed"},
	{[]spec.Trigger{spec.SameStart}, "know a file by its inode together with its content, and not by its first bytes alone"},
	{[]spec.Trigger{spec.Truncated}, "read from the start when the size falls below the offset, and drop any half line that is held"},
	{[]spec.Trigger{spec.WrittenLate}, "keep reading a rotated file until it has been quiet for a while"},
	{[]spec.Trigger{spec.MovedDir}, "list the glob again on a timer, since a watch stays with the old directory"},
	{[]spec.Trigger{spec.WhileDown}, "at a start, look for each stored file among its rotations, and trust an offset only if the content still matches"},
	{[]spec.Trigger{spec.Renamed, spec.Removed}, "read the open file to its end before closing it, and compare its inode with the name's on a timer"},
	{[]spec.Trigger{spec.HalfLine}, "hold a line until its line feed comes, and store only the offsets of line ends"},
	{[]spec.Trigger{spec.OtherCharset, spec.Multibyte}, "keep the bytes of an unfinished character for the next read"},
	{[]spec.Trigger{spec.NULs}, "pass a line with its length, so that a NUL does not end it"},
	{[]spec.Trigger{spec.Unreadable}, "after a failed open or read, keep the offset and try again on a timer"},
	{[]spec.Trigger{spec.DiskFull, spec.DiskError, spec.FailedSync}, "check each write and sync of its own files, and advance no offset until they succeed"},
	{[]spec.Trigger{spec.Redirected}, "follow a redirect with the same method and body, or count it as a failure"},
	{[]spec.Trigger{spec.Refusal}, "drop only the record that is refused, and send the rest of its batch again"},
	{
		[]spec.Trigger{spec.SinkFault, spec.Outage, spec.Disconnects, spec.SinkBusy, spec.SinkSilent},
		"give each request a timeout, and send it again until the sink acknowledges it",
	},
	{[]spec.Trigger{spec.PowerLost}, "sync lines before the offset that passes them, and replace the state by a write, a sync and a rename"},
	{[]spec.Trigger{spec.Killed, spec.Restarted}, "store an offset only once the sink has acknowledged its lines, and replace the state by a rename"},
}

// UsualFix says what a shipper's author commonly changes for such a cause, or is empty. It has not been tested on that shipper.
func UsualFix(c spec.Cause) string {
	if !c.Shipper || c.Unclear || c.Effect.Harm() > spec.Stall {
		return ""
	}
	for _, usual := range usualFixes {
		if slices.ContainsFunc(usual.triggers, func(t spec.Trigger) bool { return slices.Contains(c.Triggers, t) }) {
			return usual.fix
		}
	}
	return ""
}
