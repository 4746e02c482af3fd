package calibrate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func TestKindIsRequiredOnlyIfEveryExplanationShowsIt(t *testing.T) {
	old := []step{appendTo("/f", 200)}
	for name, c := range map[string]struct {
		workload
		// came holds the files that came back, besides the unrelated one.
		came      faults.Listing
		want      []faults.Kind
		uncounted bool
	}{
		"a missing file says nothing of its data": {
			workload: workload{steps: old}, came: faults.Listing{}, want: []faults.Kind{faults.LostCreate},
		},
		"an empty file lost its append": {
			workload: workload{steps: old}, came: faults.Listing{"/f": {}}, want: []faults.Kind{faults.LostAppend},
		},
		"either of two creates may be the lost one": {
			workload: workload{steps: []step{appendTo("/f", 0), remove("/f"), appendTo("/f", 9)}},
			came:     faults.Listing{"/f": {}},
		},
		"a forbidden state counts towards no kind": {
			workload: workload{setup: old, steps: old}, came: faults.Listing{},
		},
		"too many outcomes to be sure": {
			workload: workload{steps: []step{appendTo("/f", 40*block)}}, came: faults.Listing{"/f": {}}, uncounted: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			crash, err := testCase{workload: c.workload}.model(faults.Ext4)
			require.NoError(t, err)
			c.came[unrelated] = faults.Entry{}
			kinds, decided := requiredKinds(crash, c.came)
			assert.ElementsMatch(t, c.want, kinds)
			assert.Equal(t, c.uncounted, !decided)
		})
	}
}
