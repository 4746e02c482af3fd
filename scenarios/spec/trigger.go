package spec

import (
	"maps"
	"slices"
)

// A Trigger is something out of the ordinary that a record went through. It is stored in results.
type Trigger string

// What happens to a log.
const (
	Rotated     Trigger = "rotation"
	Copied      Trigger = "copy"
	Compressed  Trigger = "compression"
	Renamed     Trigger = "rename"
	Truncated   Trigger = "truncation"
	Regrown     Trigger = "regrowth"
	Removed     Trigger = "removal"
	WrittenLate Trigger = "late-write"
	ReusedInode Trigger = "inode-reuse"
	MovedDir    Trigger = "directory-move"
	Linked      Trigger = "link"
	Retimed     Trigger = "file-times"
	OtherDevice Trigger = "new-device"
	Unreadable  Trigger = "unreadable-log"
	ShortReads  Trigger = "short-reads"
	SpecialFile Trigger = "special-file"
	HeldOpen    Trigger = "open-writer"
	NewLog      Trigger = "new-log"
	OddName     Trigger = "odd-name"
	NewDir      Trigger = "new-directory"
	ManyLogs    Trigger = "many-logs"
	Spooled     Trigger = "spool"
)

// What a record holds, or how it is written.
const (
	HalfLine     Trigger = "half-line"
	LongRecord   Trigger = "long-record"
	NULs         Trigger = "nuls"
	Blanks       Trigger = "white-space"
	NotUTF8      Trigger = "invalid-utf-8"
	Multibyte    Trigger = "multibyte"
	OtherCharset Trigger = "encoding"
	Multiline    Trigger = "multiline"
	Container    Trigger = "container"
	SameStart    Trigger = "same-start"
	EqualLines   Trigger = "equal-lines"
)

// What happens to the sink.
const (
	SinkFault   Trigger = "sink-fault"
	Outage      Trigger = "outage"
	Disconnects Trigger = "disconnect"
	SinkBusy    Trigger = "retry-status"
	SinkSilent  Trigger = "no-answer"
	Refusal     Trigger = "refusal"
	Redirected  Trigger = "redirect"
	LostAck     Trigger = "lost-ack"
)

// What is asked of a store.
const (
	Trimmed     Trigger = "trim"
	Batched     Trigger = "batch"
	Concurrent  Trigger = "concurrent-calls"
	Resent      Trigger = "resend"
	RolledBack  Trigger = "rollback"
	Retention   Trigger = "retention"
	ResumedRead Trigger = "resumed-read"
)

// What happens to the subject.
const (
	Restarted      Trigger = "restart"
	Killed         Trigger = "kill"
	PowerLost      Trigger = "power-loss"
	Signalled      Trigger = "signal"
	StateDamaged   Trigger = "damaged-state"
	DiskError      Trigger = "disk-error"
	DiskFull       Trigger = "full-disk"
	FailedSync     Trigger = "failed-sync"
	FewDescriptors Trigger = "few-descriptors"
	SmallBuffer    Trigger = "small-buffer"
	SkipsToEnd     Trigger = "skip-to-end"
	Idle           Trigger = "idle"
	Behind         Trigger = "behind"
	// LogUndone is a power loss that takes back something that was done to the logs.
	LogUndone Trigger = "log-undone"
	// WhileDown says that the log was changed while the subject was not running.
	WhileDown Trigger = "while-down"
)

// Regrowth is no kind of truncation here, since what notices the one misses the other.
var broader = map[Trigger]Trigger{
	Copied: Rotated, Compressed: Rotated, Renamed: Rotated, Truncated: Rotated, Regrown: Rotated, Removed: Rotated, WrittenLate: Rotated, MovedDir: Rotated,
	ReusedInode: NewLog, NewDir: NewLog,
	Outage: SinkFault, Disconnects: Outage, SinkBusy: Outage, SinkSilent: SinkFault, Refusal: SinkFault, Redirected: SinkFault, LostAck: SinkFault,
	Killed: Restarted, PowerLost: Killed, LogUndone: PowerLost, WhileDown: Restarted, DiskFull: DiskError, FailedSync: DiskError,
}

// withBroader lists the trigger and those that it is a kind of, as a power loss is a kill and a restart.
func (t Trigger) withBroader() (all []Trigger) {
	for ; t != ""; t = broader[t] {
		all = append(all, t)
	}
	return all
}

// Broadened adds to the triggers those that they are kinds of, and sorts them.
func Broadened(triggers []Trigger) (all []Trigger) {
	for _, t := range triggers {
		all = append(all, t.withBroader()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// IsBroad reports whether other triggers are kinds of this one.
func (t Trigger) IsBroad() bool { return slices.Contains(slices.Collect(maps.Values(broader)), t) }

// Narrowest leaves out the triggers that another of them implies, and sorts the rest.
func Narrowest(triggers []Trigger) []Trigger {
	implied := map[Trigger]bool{}
	for _, t := range triggers {
		for _, b := range broader[t].withBroader() {
			implied[b] = true
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(triggers))), func(t Trigger) bool { return implied[t] })
}

// A Suspect is what some of the records of a violation went through, and so may be its cause.
type Suspect struct {
	Triggers []Trigger `json:"triggers"`
	// Lost are the changes that a power loss took. Shrinking leaves one, if it can tell which did the harm.
	Lost []LostChange `json:"lost,omitempty"`
}

// A LostChange is a kind of change that did not survive a power loss.
type LostChange struct {
	// Path is the file or the directory whose sync would have saved it, with a star for each number.
	Path string `json:"path"`
	Dir  bool   `json:"dir,omitempty"`
	// Torn says that a part of it survived, so that the fault may be in the recovery.
	Torn bool `json:"torn,omitempty"`
}
