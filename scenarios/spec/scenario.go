package spec

// A Capability is something that a scenario needs, and that not every world or subject has.
type Capability string

// The capabilities.
const (
	PowerLosses Capability = "power-losses"
	DiskFaults  Capability = "disk-faults"
	// DiskCalls is a crash at a call to the disk.
	DiskCalls Capability = "disk-calls"
	// SinkFaults is a sink that a subject connects to, and SinkAcks one that also acknowledges.
	SinkFaults Capability = "sink-faults"
	SinkAcks   Capability = "sink-acks"
	// SinkStatuses is a sink that answers with HTTP's statuses, to a subject that can see them.
	SinkStatuses Capability = "sink-statuses"
	// SinkRedirects is one that can also name another place with them.
	SinkRedirects Capability = "sink-redirects"
	// FramedRecords is a sink that can take a record of several lines.
	FramedRecords Capability = "framed-records"
	// ExactTiming is to act between two calls of the subject.
	ExactTiming Capability = "exact-timing"
	// LongWaits take a virtual clock.
	LongWaits Capability = "long-waits"
	Trimming  Capability = "trimming"
	// OwnRotation is a manifest's command that rotates its logs.
	OwnRotation Capability = "own-rotation"
	// Idempotence is a broker's storing once a batch that is sent twice.
	Idempotence Capability = "idempotence"
)

// OfTheDisk reports whether only a simulated disk has the capability.
func (c Capability) OfTheDisk() bool { return c == PowerLosses || c == DiskFaults || c == DiskCalls }

// A Hazard is something that every shipper has to cope with, whatever its documentation
// says, so that no [Disclaimer] excuses it.
type Hazard string

// The hazards.
const (
	InodeReuse      Hazard = "inode-reuse"
	NewDevice       Hazard = "new-device"
	SharedHeaders   Hazard = "shared-headers"
	SplitCharacters Hazard = "split-characters"
	ShortFiles      Hazard = "short-files"
	PassingErrors   Hazard = "passing-errors"
	Regrowth        Hazard = "regrowth"
	UnreadAtRename  Hazard = "unread-at-rename"
	UsualRotation   Hazard = "usual-rotation"
)
