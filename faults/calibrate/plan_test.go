package calibrate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func TestGeneratedWorkloadsFollowTheSeedAndUseEveryVerb(t *testing.T) {
	workloads := generate(1, 40)
	assert.Equal(t, workloads[:10], generate(1, 10))
	assert.NotEqual(t, workloads[:10], generate(2, 10))
	verbs := map[verb]bool{}
	for _, w := range workloads {
		for _, s := range w.steps {
			verbs[s.verb] = true
		}
	}
	assert.Len(t, verbs, 13)
}

func TestEveryCasePlaysOnTheModel(t *testing.T) {
	plan, err := NewPlan(Options{Generated: 40})
	require.NoError(t, err)
	assert.True(t, plan.allLitmus)
	assert.Len(t, plan.cases, 7*len(litmus())+3*40)
	for _, testCase := range plan.cases {
		_, err := testCase.model(faults.Posix)
		require.NoError(t, err)
	}
}

func TestOptionsNarrowThePlanButOnlyAddProfiles(t *testing.T) {
	plan, err := NewPlan(Options{Generated: 3, Workloads: "^(append|generated/1)$", Filesystem: "xfs", Profile: "journal"})
	require.NoError(t, err)
	assert.Equal(t, 2, plan.workloads)
	assert.False(t, plan.allLitmus)
	require.Len(t, plan.filesystems, 1)
	assert.Equal(t, []faults.Profile{faults.Posix, faults.Journal}, plan.filesystems[0].mustAllow)
}

func TestBadOptionsAreErrors(t *testing.T) {
	for want, opts := range map[string]Options{
		"cannot generate -1":       {Generated: -1},
		"selecting workloads":      {Workloads: "("},
		"no workload matches":      {Workloads: "nonesuch"},
		`unknown filesystem "zfs"`: {Filesystem: "zfs"},
		`unknown profile "kind"`:   {Profile: "kind"},
	} {
		_, err := NewPlan(opts)
		assert.ErrorContains(t, err, want)
	}
}

func TestLastBlockIsTheOneWithTheLastByte(t *testing.T) {
	for size, want := range map[int64]int64{0: 0, 1: 0, block: 0, block + 1: block, 3 * block: 2 * block} {
		offset, length := writeBack{block: -1}.span(size)
		assert.Equal(t, [2]int64{want, block}, [2]int64{offset, length}, "size %d", size)
	}
}
