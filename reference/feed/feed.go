// Package feed is the contract between a source of records and the shipper.
//
// A source hands over records together with the positions that follow them.
// The shipper stores both in one atomic append, so a crash can never separate
// a record from the knowledge that it was read.
//
// Packages taildir and spooldir are sources. One of your own needs no storage, but
// must be able to resume from any marks that it has handed over.
package feed

import "context"

// A Record is one line, or one group of lines, without its terminator.
type Record struct {
	Body []byte
	// Offset is where the record starts in its file, in source bytes.
	Offset int64
}

// A Header is a name and a value that travel with records.
type Header struct {
	Name, Value string
}

// A Run is consecutive records of one file, which share their headers.
type Run struct {
	Headers []Header
	// OffsetHeader, when set, names the header that carries each record's Offset.
	OffsetHeader string
	Records      []Record
	// File tells the runs of one file from those of the source's others, until the next Resume.
	// It is not stored. Without it a salvage can miss records whose positions are destroyed too.
	File uint64
}

// Size returns the bytes in the runs' bodies, with overhead more for each record.
func Size(runs []Run, overhead int) (size int) {
	for _, run := range runs {
		for i := range run.Records {
			size += len(run.Records[i].Body) + overhead
		}
	}
	return size
}

// A Mark is one change to a source's stored positions. Only the source knows
// what a key or a value means. A nil Value forgets the key.
type Mark struct {
	Key   string
	Value []byte
}

// A Batch is what a source read in one call, and how that moved its positions.
type Batch struct {
	Runs  []Run
	Marks []Mark
}

// Empty reports whether there is nothing to store.
func (b Batch) Empty() bool { return len(b.Runs) == 0 && len(b.Marks) == 0 }

// A Source turns files into batches. It starts no goroutines, never sleeps and
// is used by one goroutine at a time.
type Source interface {
	// Name tells this source's marks from those of others, across restarts.
	Name() string
	// Resume sets the positions to the marks that were stored. It is called
	// before the first Next, and again whenever a batch could not be stored.
	Resume(marks map[string][]byte) error
	// Next does a bounded amount of reading. The batch is valid until the next
	// Next, Resume or Close, and is to be stored even when the error is not nil:
	// trouble with one file must not hold back the others. more is true when
	// calling again at once would make progress.
	Next() (batch Batch, more bool, err error)
	// Commit says that every batch so far is durable.
	Commit() error
	// Close releases the source's descriptors.
	Close() error
}

// A Watcher is a Source whose files can vanish while they wait to be read.
type Watcher interface {
	// Watch is called in place of Next while the shipper has no room for more
	// records. It notes what happens to the files, and keeps hold of them.
	Watch() (batch Batch, err error)
}

// A Notifier is a Source that can tell when it may have something new. It is asked as often all the
// same, since not every change can be told.
type Notifier interface {
	// AwaitChange returns true once it may have, and false when ctx ends or if it cannot tell. No
	// other method is called meanwhile.
	AwaitChange(ctx context.Context) bool
}

// A Rescuer is a Source that may hold the only way to some records, such as a deleted file's descriptor.
type Rescuer interface {
	// Rescue is called in place of Next before Close, and gives only those records.
	Rescue() (batch Batch, more bool, err error)
}

// A Rewinder is a Source that would not read its finished files again from earlier marks alone.
type Rewinder interface {
	// Rewind is Resume for a salvage, which has lost records that came after the earlier marks.
	// later are the marks that were set since, in order. No Commit follows it. gone names
	// the files that were read since and are no longer there, in the order of their reading.
	Rewind(earlier map[string][]byte, later []Mark) (gone []string, err error)
}

// A Leftover is something in a file that a source has seen and not handed over.
type Leftover struct {
	Path string
	// Bytes is how much is left, and Reason says why, in words for the user.
	Bytes  int64
	Reason string
}

// A Reporter is a Source that can name what it would leave if it stopped now.
type Reporter interface {
	Leftovers() []Leftover
}
