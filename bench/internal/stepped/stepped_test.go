package stepped

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
)

func TestEveryWorkloadRunsOnARealDiskAtAnOddSize(t *testing.T) {
	for _, w := range All() {
		took, err := w.Time(23)
		assert.NoError(t, err, w.Name) //nolint:testifylint // The others are still worth running.
		assert.Positive(t, took.Elapsed, w.Name)
	}
}

func TestAnAuditAcceptsOnlyWhatWasWritten(t *testing.T) {
	r := func(number int) []byte { return newBatch(1).from(number, number+1)[0] }
	check := func(records ...[]byte) error {
		a := backlog(4, 2).Audit(true)
		for _, record := range records {
			a.Take(record)
		}
		return a.Finish(nil)
	}
	for name, records := range map[string][][]byte{
		"a lost end":          {r(0), r(1), r(2)},
		"a loss and a repeat": {r(0), r(1), r(2), r(2)},
		"a swap":              {r(1), r(0), r(2), r(3)},
		"a cut record":        {r(0), r(1), r(2), r(3)[:100]},
		"one too many":        {r(0), r(1), r(2), r(3), r(4)},
		"noise":               {r(0), r(1), r(2), r(3), []byte("\x00\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff")},
	} {
		assert.ErrorIs(t, check(records...), measure.ErrWrong, name) //nolint:testifylint // The cases are independent.
	}
	assert.NoError(t, check(r(2), r(0), r(3), r(1)))
}
