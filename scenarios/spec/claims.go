package spec

import (
	"cmp"
	"slices"
	"time"
)

// Claims are what a subject promises. The zero value promises the least: best
// effort, in any order, with new files noticed within a second.
//
// Their JSON goes into the digest of a manifest, which saved results hold. A claim that is
// added must therefore be left out when it is not made.
type Claims struct {
	Delivery Delivery
	// MaxRepeats bounds the repeats that one crash may cause. Nil is no bound.
	MaxRepeats *int
	// PowerLoss extends the other claims to histories with a power loss.
	PowerLoss bool
	// Ordered promises that the records of a file first arrive in file order.
	Ordered bool
	// ScanInterval is how long a file or a line may go unnoticed. Zero means 1s.
	ScanInterval time.Duration
	// Startup is how long after a start it may take to begin scanning.
	Startup time.Duration
	// RetryInterval is how long it may take to try a sink again. Zero means 30s.
	RetryInterval time.Duration
	// SendTimeout is how long it may wait on a connection that has gone silent, whether it is
	// writing or waiting for any part of an answer. Zero promises nothing.
	SendTimeout time.Duration `json:",omitempty"`
	// RotateGrace is how long, at least, a file that left the glob is still read.
	RotateGrace time.Duration
	// RenewsGrace promises that RotateGrace begins again with each write to such a file, and to
	// one that was removed while it had it open.
	RenewsGrace bool `json:",omitempty"`
	// FindsRotated promises to find files that left the glob while it was down.
	FindsRotated bool
	// FindsCopies promises to finish a truncated or removed file from a plain or
	// compressed copy that lies beside it, outside the glob, and is named as its rotation.
	FindsCopies bool
	// FindsMissed promises to ship a generation that came and was rotated out of the
	// glob while it was down.
	FindsMissed bool
	// FindsEmpty promises that much of a log which was there, and empty, at a clean stop.
	FindsEmpty bool `json:",omitempty"`
	// ShipsEqualFiles promises to ship all of a file that starts as another does, if
	// neither is named as a rotation of the other.
	ShipsEqualFiles bool
	// ShipsLastLine promises to ship a last line with no line feed once its file has been
	// rotated or removed, and the fragments that a removed container log ends in.
	ShipsLastLine bool
	// ReadsInPlace extends the other claims to spool files that are written under their
	// final names, and promises the lines that are appended to a spooled file.
	ReadsInPlace bool
	// SkipsHoles promises not to deliver the NULs of a hole of 512 bytes or more.
	SkipsHoles bool
	// Buffers promises to keep reading while the sink is down.
	Buffers bool
	// KeepsRefused promises to keep the records of a request that the sink refuses with a
	// status which calls for no retry, other than a record that the sink can never take.
	KeepsRefused bool `json:",omitempty"`
	// DeadLetters is a glob, relative to its state directory, of the files in which it promises to
	// keep each record that the sink can never take.
	DeadLetters string `json:",omitempty"`
	// ReadsRemoved promises to go on reading a removed file that it had open, for as long as
	// a writer holds that.
	ReadsRemoved bool `json:",omitempty"`
	// DrainsRemoved promises to finish the removed files that it has open before a clean stop.
	DrainsRemoved bool `json:",omitempty"`
	// OutlivesStderr promises to go on when nothing reads its standard error any more.
	OutlivesStderr bool `json:",omitempty"`
	// ReadsPreallocated extends the other claims to files that are filled with NULs, which
	// their writer then replaces.
	ReadsPreallocated bool `json:",omitempty"`
	// HoldsFiles promises to open new files, and keep its files open, while a full buffer
	// keeps it from reading, so that their removal loses nothing.
	HoldsFiles bool `json:",omitempty"`
	// BudgetsDescriptors extends the other claims to more files than it can have open.
	BudgetsDescriptors bool `json:",omitempty"`
	// RepairsState extends the other claims to a state that was damaged while it was down. It
	// goes on by itself, and reports the damage if that has destroyed records.
	RepairsState bool `json:",omitempty"`
	// RereadsRotated promises that a repair reads the records which its buffer has lost from
	// their file again, also if that has been renamed out of the glob.
	RereadsRotated bool `json:",omitempty"`
	// MaxMemory bounds the resident bytes of all of a program's processes. Zero means 2 GiB.
	MaxMemory int64 `json:",omitempty"`
	// MaxLine declares what happens to long lines. The zero value is no limit.
	MaxLine MaxLine
	// Normalises lists the changes that the subject may make to a record.
	Normalises []Normalisation

	// SplitsBatches declares that a log or a broker may keep only part of a batch
	// that it has not acknowledged.
	SplitsBatches bool
	// KeepsExpired declares that a broker has no retention.
	KeepsExpired bool
}

// A Claim names one of the [Claims], as a manifest does.
type Claim string

// The claims that decide whether a violation breaks a promise.
const (
	ClaimDelivery           Claim = "delivery"
	ClaimMaxRepeats         Claim = "max_repeats"
	ClaimPowerLoss          Claim = "power_loss"
	ClaimOrdered            Claim = "ordered"
	ClaimRotateGrace        Claim = "rotate_grace"
	ClaimFindsRotated       Claim = "finds_rotated"
	ClaimFindsCopies        Claim = "finds_copies"
	ClaimFindsMissed        Claim = "finds_missed"
	ClaimShipsEqualFiles    Claim = "ships_equal_files"
	ClaimShipsLastLine      Claim = "ships_last_line"
	ClaimReadsInPlace       Claim = "reads_in_place"
	ClaimBuffers            Claim = "buffers"
	ClaimKeepsRefused       Claim = "keeps_refused"
	ClaimReadsRemoved       Claim = "reads_removed"
	ClaimReadsPreallocated  Claim = "reads_preallocated"
	ClaimSkipsHoles         Claim = "skips_holes"
	ClaimHoldsFiles         Claim = "holds_files"
	ClaimRepairsState       Claim = "repairs_state"
	ClaimSendTimeout        Claim = "send_timeout"
	ClaimBudgetsDescriptors Claim = "budgets_descriptors"
	ClaimDeadLetters        Claim = "dead_letters"
	ClaimOutlivesStderr     Claim = "outlives_stderr"
	ClaimSplitsBatches      Claim = "splits_batches"
	ClaimKeepsExpired       Claim = "keeps_expired"
)

// Scan is ScanInterval with its default applied.
func (c Claims) Scan() time.Duration { return cmp.Or(c.ScanInterval, time.Second) }

// Retry is RetryInterval with its default applied.
func (c Claims) Retry() time.Duration { return cmp.Or(c.RetryInterval, 30*time.Second) }

// Memory is MaxMemory with its default applied.
func (c Claims) Memory() int64 { return cmp.Or(c.MaxMemory, 2<<30) }

// Allows reports whether the subject declares a normalisation.
func (c Claims) Allows(n Normalisation) bool { return slices.Contains(c.Normalises, n) }

// A Disclaimer is a shortcoming that a subject's own documentation admits. It
// turns the breaks that it covers from a fail into a limit.
type Disclaimer struct {
	// Scenarios are globs over the names of scenarios, in which * spans families.
	Scenarios []string
	Clauses   []Clause
	Citation
}

// A Citation is what a vendor says, and the address of the page that says it.
type Citation struct {
	Why    string `json:"why"`
	Source string `json:"source"`
}

// Delivery is the guarantee that a subject gives across restarts and sink faults.
// A broker is sent a batch again only if it claims [ExactlyOnceDelivery].
type Delivery string

// The delivery guarantees. The empty string means [BestEffort].
const (
	BestEffort          Delivery = "best-effort"
	AtLeastOnce         Delivery = "at-least-once"
	ExactlyOnceDelivery Delivery = "exactly-once"
)

// KeepsRecords reports whether the guarantee rules out loss.
func (d Delivery) KeepsRecords() bool { return d == AtLeastOnce || d == ExactlyOnceDelivery }

// MaxLine is a declared limit on the length of a record.
type MaxLine struct {
	Bytes int
	Then  Overflow
}

// Overflow is what becomes of a line that is longer than the limit.
type Overflow string

// The ways to treat a long line. None of them may divide a character.
const (
	// Split delivers the line in pieces, which the oracle joins again.
	Split Overflow = "split"
	// Cut delivers the first piece only.
	Cut Overflow = "cut"
	// Skip delivers nothing.
	Skip Overflow = "skip"
)

// A Normalisation is a change that a subject declares it may make. A record
// that arrives exactly as it was written is always intact.
type Normalisation string

// The normalisations.
const (
	// DropsCR drops one carriage return before the line feed.
	DropsCR Normalisation = "cr"
	// DropsBOM drops a byte order mark at the start of a file.
	DropsBOM Normalisation = "bom"
	// Trims drops white space at both ends.
	Trims Normalisation = "trim"
	// DropsEmpty skips empty records.
	DropsEmpty Normalisation = "empty"
	// RepairsUTF8 replaces invalid bytes with U+FFFD.
	RepairsUTF8 Normalisation = "invalid-utf8"
	// DropsNUL drops the leading NULs of a line, or all of them.
	DropsNUL Normalisation = "nul"
	// KeepsLF leaves the final line feed on a record, which only a sink that frames
	// records can see.
	KeepsLF Normalisation = "lf"
)
