package faults

import "fmt"

// A Loss is a change that did not survive a power loss, or not wholly.
type Loss struct {
	// Call numbers the mutating call that made the change, from one.
	Call int
	// Change is what that call did.
	Change Change
	// PartLost is how many bytes of a write were lost when others survived, and
	// otherwise zero.
	PartLost int64
	// Left is what the disk holds in the change's place.
	Left Remains
	// Reason is what makes losing the change legal.
	Reason LossReason
	// WaitsFor numbers the lost call that this change could not outlive. It is zero
	// unless the Reason is [EarlierCallLost].
	WaitsFor int
	// MissingSync is the call that would have saved the change: an [OpSync] of a file
	// or an [OpSyncDir] of a directory. It is zero if the Reason is [SyncFailed].
	MissingSync Call
	// Inode is the [Disk.Identity] of the file or directory of that sync.
	Inode uint64

	// Effect and Why are the two halves of [Loss.String], as [State.Lost] found
	// them. They do not follow an edit of the other fields.
	Effect, Why string
}

// A Change is the unit that a power loss keeps or loses. Most calls make one.
type Change struct {
	// Call has the operation and its paths. A change to a file's bytes is an [OpWrite],
	// and one to its size alone an [OpTruncate], whichever call made it.
	Call
	// Part tells apart the changes of a call that makes several.
	Part Part
	// Offset and Length are the bytes of an OpWrite. For an OpTruncate, Length is
	// the new size.
	Offset, Length int64
}

// A Part is one of the changes that a rename or a [File.Fallocate] is made of.
type Part uint8

// The parts of a call. Only some profiles split a rename: see [Profile.Rename].
const (
	WholeCall Part = iota
	RemoveTarget
	AddNewName
	RemoveOldName
	PunchHole
)

// Remains is what a lost change to a file leaves on the disk.
type Remains uint8

// What a lost change can leave.
const (
	LeftAsBefore      Remains = iota // What was there before the change, if anything.
	LeftNULs                         // The size reached the disk and the bytes did not.
	LeftGarbage                      // The same, with garbage for the NULs.
	LeftStaleBytes                   // The same, with a deleted file's bytes.
	LeftDamagedSector                // Noise, or a tear inside a sector that was written.
	LeftNoise                        // The change survived, but not the bytes beside it.
)

// A LossReason is why a power loss was free to lose a change.
type LossReason uint8

// The reasons for a loss.
const (
	NeverSynced     LossReason = iota + 1 // The file or directory has had no sync at all.
	NotSyncedAgain                        // Its last sync came before the change.
	EarlierCallLost                       // The change must land after one that was lost.
	SyncFailed                            // The change is a sync, which failed and dropped its pages.
)

// String returns text such as "27  create /state/2.wal   (/state was never synced)".
// It reads neither Effect nor Why, so a caller can edit the paths and then print.
func (l Loss) String() string { return fmt.Sprintf("%d  %s   (%s)", l.Call, l.effect(), l.why()) }

func (l Loss) effect() string {
	text := l.Change.String()
	if l.PartLost > 0 {
		text = fmt.Sprintf("%d bytes of %s", l.PartLost, text)
	}
	return text + leftWords[l.Left]
}

var leftWords = map[Remains]string{
	LeftNULs:          ", leaving NULs",
	LeftGarbage:       ", leaving garbage",
	LeftStaleBytes:    ", leaving a deleted file's bytes",
	LeftDamagedSector: ", damaging its sector",
	LeftNoise:         ", leaving noise where it exposed or cut bytes",
}

func (l Loss) why() string {
	switch l.Reason {
	case NotSyncedAgain:
		return l.MissingSync.Path + " was not synced again"
	case EarlierCallLost:
		return fmt.Sprintf("it cannot outlive call %d", l.WaitsFor)
	case SyncFailed:
		return "it failed, and its pages were marked clean unwritten"
	default:
		return l.MissingSync.Path + " was never synced"
	}
}

// String returns text such as "write /a, 3 bytes at 0". The text of a change to names
// is part of a choice's label, so saved choices depend on it.
func (c Change) String() string {
	switch {
	case c.Part == RemoveTarget:
		return c.Call.String() + ": removing the target"
	case c.Part == AddNewName:
		return c.Call.String() + ": adding the new name"
	case c.Part == RemoveOldName:
		return c.Call.String() + ": removing the old name"
	case c.Part == PunchHole:
		return fmt.Sprintf("punch a hole in %s, %s at %d", c.Path, plural(int(c.Length), "byte"), c.Offset)
	case c.Op == OpWrite:
		return fmt.Sprintf("write %s, %s at %d", c.Path, plural(int(c.Length), "byte"), c.Offset)
	case c.Op == OpTruncate:
		return fmt.Sprintf("truncate %s to %s", c.Path, plural(int(c.Length), "byte"))
	}
	return c.Call.String()
}
