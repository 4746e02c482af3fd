// Package history is the record of one run: what the workload did, what happened to
// the subject, and what came out of it. A checker may know nothing else of a run.
//
// Its names may change from one release to the next.
package history

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

// A History is everything that the checkers may know of a run, in order. A
// write stands before any delivery that it caused.
type History []Event

// A FileID names one file for good, whatever happens to its path and its inode
// number.
type FileID int32

// A Place says where a file lies, as a reader sees it.
type Place uint8

// The places.
const (
	// Gone is a file with no name left.
	Gone Place = iota
	// Watched is a file that the glob matches.
	Watched
	// Beside is a file outside the glob, in the directory where it, or the file
	// that it is a copy of, was last watched.
	Beside
	// Elsewhere is any other file outside the glob.
	Elsewhere
	// Spool is a durable file in the spool directory, which is finished unless it was [Created].
	Spool
)

// An Event is one thing that happened. Its [Kind] says which fields it uses.
type Event struct {
	// At is the time since the run began.
	At   time.Duration
	Kind Kind

	Place Place
	// Framed says that Data is not plain UTF-8 lines, and that Records holds the
	// records which this write completes. Text is the one that it leaves unfinished.
	// Records of different Clients, which are a container's streams, have no order.
	Framed       bool
	File, Source FileID
	// Name is the path of a file, or the name of a stream, a partition or a queue.
	Name    string
	Data    []byte
	Records [][]byte

	// Offset is a position in a file, a count of lines, a sequence number or an
	// offset in a log.
	Offset  uint64
	Offsets []uint64
	Client  int
	Text    string
}

// A Kind is a type of [Event].
type Kind uint8

// What the workload does to files.
const (
	// Placed: File was created, or its names changed; it is now at Name and Place.
	// If it is named as a rotation of a path that the glob matches, Text is that path.
	Placed Kind = iota + 1
	// Wrote: Data went into File through Name at Offset, which is at or past its end.
	Wrote
	// Probed is like Wrote, for the fresh record that tests liveness.
	Probed
	// Truncated: File was emptied.
	Truncated
	// Copied: the new File holds what Source holds, perhaps compressed.
	Copied
	// Synced: the content and the name of File are durable.
	Synced
	// Found: after a power loss File holds Data at Name and Place. One follows
	// each power loss for every file that still has a name.
	Found
	// Skipped: the subject is told to leave out all that is written so far.
	Skipped
	// Unfinished: File leaves the messages in Records without their last fragments. With
	// Data, it is to get that torn line, which ends in the message Text and is never owed.
	Unfinished
	// Retimed: a file time was set back, or times were made coarse.
	Retimed
	// Created: the empty File is in the spool directory at Name, and open for writing.
	Created
	// Closed: the producer of the created File at Name has closed it.
	Closed
	// Opened: a writer holds the followed File open through Name until Released, whatever
	// becomes of its names.
	Opened
	// Compressing: the archive File at Name is half written until Released. Framed says
	// that it is of a container's log, whose messages can go on in the next generation.
	Compressing
	// Released ends Opened or Compressing.
	Released
	// Sparse: File gets a hole of Offset bytes, which is too large to be sent. Its other
	// events keep only the first page of that, and their offsets leave out the rest.
	Sparse
	// Preallocated: File is filled with NULs to the size Offset, and later writes replace them.
	Preallocated
)

// What the workload waits for, and what it then observes.
const (
	// Awaiting: the workload waits for line Offset of Name, counted from 1, and
	// for the lines before it in its generation.
	Awaiting Kind = iota + 20
	// Settling: the workload waits for every record that is owed or within reach.
	Settling
	// Waited: the wait is over.
	Waited
	// Overdue: the wait was given up, after the time that Text states.
	Overdue
	// Leftover: the spooled File at Name was not retired.
	Leftover
	// Held: the subject still has the deleted file Name open, or still keeps the
	// expired record Name.
	Held
	// Undisturbed: the spooled File at Name need not be retired, and shows no sign
	// of having been.
	Undisturbed
	// Unkept: the sink could never take Records. They have not arrived since, and are not among
	// the dead letters that the subject claims to keep.
	Unkept
)

// What happens to the subject and its sink.
const (
	// Started: the subject is running.
	Started Kind = iota + 40
	// Stopped: the subject ended cleanly, as it was told to.
	Stopped
	// Killed: the subject's process was killed.
	Killed
	// PowerLost: the machine lost power.
	PowerLost
	// Died: the subject ended or hung by itself; Text says how.
	Died
	// Reported: the subject gave the error Text, and may go on.
	Reported
	// Paused: the subject gets no processor time until Resumed.
	Paused
	// Resumed ends Paused.
	Resumed
	// Impaired: the disk fault Text is active until Healed.
	Impaired
	// Healed ends every disk fault.
	Healed
	// Damaged: stored bytes of an acknowledged record were changed.
	Damaged
	// SinkDown: the sink refuses everything, or does what Text says, until SinkUp.
	SinkDown
	// SinkUp ends SinkDown.
	SinkUp
	// Delivered: the sink got the record Data. A stream Name that is not empty makes,
	// with Offset, the subject's key, and a key takes effect only once.
	Delivered
	// Acknowledged: the subject learnt that the last delivery was taken.
	Acknowledged
	// AckLost: the sink took the last delivery, and the subject saw an error.
	AckLost
	// Refused: the sink did not take Records, and by its protocol they are to be sent again.
	// A fault that lasts names a record only once, and an outage that is to be retried names none.
	Refused
	// Rejected is like Refused, where the protocol does not say to send them again.
	Rejected
	// Discarded is like Refused, for records that no sender could be sure to deliver: the sink
	// never takes them, since they have more than Offset bytes; or, with no Offset, did not tell
	// which it left out.
	Discarded
	// Unexplained follows a SinkDown whose failures a sender could as well put down to a record.
	Unexplained
	// Hung: the sink has left one connection open and silent for good, in the way that Text says.
	Hung
	// DescriptorsLimited: in each of its lives the subject can have only as many open as Text says.
	DescriptorsLimited
)

// What the clients of a store do. A client has one call
// open at a time. Each Started is recorded once the subject has opened.
const (
	// AppendCalled: Client appends Records, which are equal to no others, as one
	// batch. In a broker, Name is the partition here and in the next two, and
	// the same Records again are the same batch, sent again.
	AppendCalled Kind = iota + 70
	// ReadCalled: Client reads from Offset to the end.
	ReadCalled
	// TrimCalled: the log may drop what is before Offset.
	TrimCalled
	// TakeCalled: Client's session takes an item from the queue Name. An item is
	// written as its queue, a slash and its bytes, and is equal to no other.
	TakeCalled
	// CommitCalled: Client's session removes all that it took, and adds Records.
	CommitCalled
	// RollbackCalled: Client's session gives back all that it took.
	RollbackCalled
	// ListCalled: with no session open, Client lists the queues that Records name.
	// One follows each Started.
	ListCalled
	// Returned: the call of Client succeeded. An append is durable at Offset; a
	// read gave Records at Offsets; a take or a list gave Records.
	Returned
	// Failed: the call of Client gave the error Text, and its effect is unknown.
	// Unless a crash, a fault or damage explains it, that violates [spec.Live].
	// A read or a list may give what came before the error.
	Failed
	// Opening: the subject is about to be opened. It tells the history of one that
	// never does from a shipper's.
	Opening
	// Called is the call of any other kind of store: Client asks for the operation Text, on
	// Name, with the arguments Records. The answer's Records are its results.
	Called
)

// IsCall reports whether the event opens a client's call.
func (k Kind) IsCall() bool { return k >= AppendCalled && k <= ListCalled || k == Called }

// Index is the place of the first event of a kind, or -1.
func (h History) Index(kind Kind) int {
	for i := range h {
		if h[i].Kind == kind {
			return i
		}
	}
	return -1
}

// Indexes are the places of all the events of a kind.
func (h History) Indexes(kind Kind) (places []int) {
	for i := range h {
		if h[i].Kind == kind {
			places = append(places, i)
		}
	}
	return places
}

// Count is the number of events of a kind.
func (h History) Count(kind Kind) int { return len(h.Indexes(kind)) }

// SHA256 identifies the history: any difference in any event changes it.
func (h History) SHA256() [sha256.Size]byte {
	// Small fields are gathered, since each write to the hash has a price.
	const flushAt = 2 << 10
	hash, buf := sha256.New(), make([]byte, 0, 2*flushAt)
	add := func(data []byte) {
		if buf = binary.AppendUvarint(buf, uint64(len(data))); len(buf)+len(data) < flushAt {
			buf = append(buf, data...)
			return
		}
		hash.Write(buf)
		hash.Write(data)
		buf = buf[:0]
	}
	for i := range h {
		e := &h[i]
		buf = e.appendNumbers(buf)
		for _, record := range e.Records {
			add(record)
		}
		add(e.Data)
		buf = appendSized(appendSized(buf, e.Name), e.Text)
	}
	hash.Write(buf)
	return [sha256.Size]byte(hash.Sum(buf[:0]))
}

func (e *Event) appendNumbers(buf []byte) []byte {
	buf = append(buf, byte(e.Kind), byte(e.Place))
	if e.Framed {
		buf[len(buf)-1] |= 0x80
	}
	for _, n := range [...]uint64{
		uint64(e.At), uint64(e.File), uint64(e.Source), e.Offset, uint64(e.Client),
		uint64(len(e.Records)), uint64(len(e.Offsets)),
	} {
		buf = binary.AppendUvarint(buf, n)
	}
	for _, n := range e.Offsets {
		buf = binary.AppendUvarint(buf, n)
	}
	return buf
}

func appendSized(buf []byte, text string) []byte {
	return append(binary.AppendUvarint(buf, uint64(len(text))), text...)
}

// HasStateDamage reports whether a step has damaged or blanked the subject's state.
func (h History) HasStateDamage() bool {
	return h.Index(StateDamaged) >= 0 || h.Index(StateBlanked) >= 0
}
