package crashtest

import (
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest/internal/model"
)

// A Log is an open log or queue. It needs Read, and one of Append and AppendAt. A function
// that is nil is never called.
type Log struct {
	// Append adds a batch at the end of a log that numbers its own records, or numbers none.
	Append func(records [][]byte) error
	// AppendAt is for a log whose caller numbers the records, from 1. It is given the index of
	// the batch's first record. Such a log gets one call at a time.
	AppendAt func(index uint64, records [][]byte) error
	// Read returns every record, oldest first, and the index of the first. A record's index must
	// never change, unless Read always gives 0: that is how a log without indexes answers.
	Read func() (first uint64, records [][]byte, err error)
	// Trim lets the log drop the records before an index. It may keep some or all of them.
	// The index counts on from the first of the Read just before, as does that of Cut.
	Trim func(before uint64) error
	// Cut removes the record at an index and all after it, for good.
	Cut func(from uint64) error
	// Sync is for a log whose changes are durable only once Sync has returned. Without it, each
	// must be durable when its own call returns.
	Sync func() error
	// Compact runs the log's own compaction, checkpoint or rotation.
	Compact func() error
	// Close must end the log's goroutines and release its files, even after an error.
	Close func() error
}

// A LogTest says how to open a log, and what the log promises.
type LogTest struct {
	// Open creates or recovers the log in a directory that exists.
	Open func(dir string) (Log, error)
	// Setup, if not nil, prepares the directory, and is not crashed. It may create an empty log.
	Setup func(dir string) error
	// CanEmpty lets Trim and Cut leave no record. Read then gives the index of the next
	// record as the first, or 0 if the log would start again from any index.
	CanEmpty bool
	// ReadConsumes says that Read removes what it returns, as from a queue. A record that
	// was returned may be returned again.
	ReadConsumes bool
	Claims       Claims
	Options
}

// RunLog plays generated operations on a log, and crashes each run as [Run] does. It fails tb
// with each cause that it finds, and the few operations that it takes to show it.
//
// Its Options differ from those of Run. States and Duration bound all the runs together, though
// shrinking may take as many states again. States is 4,000, Depth is 3, and nil Faults mean all.
func RunLog(tb testing.TB, test LogTest) {
	tb.Helper()
	test.model().run(tb)
}

// FuzzLog is [RunLog] for go test -fuzz. Each input is the operations of one run.
func FuzzLog(f *testing.F, test LogTest) {
	f.Helper()
	test.model().fuzz(f)
}

func (test LogTest) model() modelTest {
	m := test.Claims.model()
	m.Log, m.CanEmpty, m.ReadConsumes = true, test.CanEmpty, test.ReadConsumes
	if test.Open != nil {
		m.Open = func(dir string) (model.Store, error) {
			log, err := test.Open(dir)
			return model.Store{
				Append: log.Append, AppendAt: log.AppendAt, Read: log.Read, Trim: log.Trim, Cut: log.Cut,
				Sync: log.Sync, Compact: log.Compact, Close: log.Close,
			}, err
		}
	}
	return modelTest{m, test.Options, test.Setup}
}
