package crashtest

import (
	"cmp"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/shipwreck/shipwreck/faults/crashtest/internal/model"
)

// Claims say where a store promises more or less than the usual. With the zero value it takes
// concurrent calls and values of any bytes, a batch is atomic, and nothing that was
// acknowledged is ever lost. After an error of the disk it may refuse every call until it is
// opened again.
type Claims struct {
	// Serial says that the store takes one call at a time.
	Serial bool
	// SplitsBatches says that a crash or an error may leave part of a batch that had not been
	// acknowledged. For a log, that part is its beginning.
	SplitsBatches bool
	// DurableReads says that no crash takes back what a read has shown. Most stores do not
	// promise it: they show a write before its sync ends, or recover one from the page cache.
	DurableReads bool
	// GoesOnAfterError says that once the disk is well again, calls succeed without a reopen.
	GoesOnAfterError bool
	// NeedsReopenAfterError says that the store's callers must close it at its first error. It
	// is otherwise called again, and must keep whatever it then acknowledges.
	NeedsReopenAfterError bool
	// MinSize and MaxSize bound the length of a value or record. A zero MaxSize is 9,000.
	MinSize, MaxSize int
}

func (c Claims) model() *model.Model {
	return &model.Model{
		Serial: c.Serial, SplitsBatches: c.SplitsBatches, DurableReads: c.DurableReads,
		GoesOnAfterError: c.GoesOnAfterError, NeedsReopenAfterError: c.NeedsReopenAfterError,
		MinSize: c.MinSize, MaxSize: cmp.Or(c.MaxSize, max(modelMaxSize, c.MinSize)),
	}
}

// The defaults of a ready model.
const (
	modelMaxSize = 9000
	modelStates  = 4000
	modelDepth   = 3
	// modelPlans is how many plans share the states, unless some have fewer than their share.
	modelPlans = 8
	// modelLeastStates gets a plan as far as its faults and the crashes of its recoveries.
	modelLeastStates = 200
	// modelShrinkStates is the most for each plan that shrinking tries. Its run and its
	// controls cost about as much as modelStatesPerRun more.
	modelShrinkStates = 60
	modelStatesPerRun = 4
)

// A modelTest is a [LogTest] or a [KeyValueTest].
type modelTest struct {
	*model.Model
	Options
	setup func(dir string) error
}

func (m modelTest) run(tb testing.TB) {
	tb.Helper()
	m.States = cmp.Or(m.States, modelStates)
	// A small budget goes to the seeds alone, since a plan needs some states to get past its first calls.
	m.search(tb, model.Plans(m.Seed), max(m.States/modelPlans, min(m.States/len(model.Seeds()), modelLeastStates), 1))
}

func (m modelTest) fuzz(f *testing.F) {
	f.Helper()
	for _, plan := range model.Seeds() {
		f.Add(plan.Encode())
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		m := m
		switch {
		case m.States != 0:
		case !fuzzWorker():
			m.States = modelStates / modelPlans
		case crc32.ChecksumIEEE(input)%8 == 0:
			// A worker's own budget ends before the faults and the crashes of recovery begin.
			m.States = modelLeastStates
		}
		m.search(t, slices.Values([]model.Plan{model.Decode(input)}), m.States)
	})
}
