package faults_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func TestHarshestStatesComeFirst(t *testing.T) {
	r := newRig(t, faults.Options{Profile: faults.Ext4})
	r.given("log=a", "position=1")
	r.append("log", "b")
	r.append("tmp", "2")
	r.ok(r.fs.Rename("tmp", "position"))
	crash := r.disk.Crash()
	all, coverage := crash.States(faults.Limit{})
	require.True(t, coverage.Exhaustive)

	harshest := sketches(crash.Harshest(faults.Limit{}))
	assert.Equal(t, []string{"log=a position=1", "log=a position=", "log=a0 position=0", "log=ab position=", "log=a position=2"}, harshest[:5])
	assert.ElementsMatch(t, sketches(all), append(harshest, "log=ab position=2"))
	assert.Equal(t, harshest[:2], sketches(crash.Harshest(faults.Limit{States: 2})))

	r.disk.Sync()
	assert.Empty(t, r.disk.Crash().Harshest(faults.Limit{}))
}

func TestANameLostInSpiteOfALaterSyncIsAKindOfItsOwn(t *testing.T) {
	r := newRig(t, faults.Options{Profile: faults.Ext4})
	r.given("other=a")
	r.append("early", "e")
	r.append("other", "b")
	r.sync("other")
	r.append("late", "l")
	states := r.disk.Crash().Harshest(faults.Limit{States: 2})
	assert.Equal(t, []string{"other=ab", "early= other=ab"}, sketches(states))
	assert.Contains(t, states[0].Kinds(), faults.LostBeforeSync)
	assert.Equal(t, []faults.Kind{faults.LostAppend, faults.LostCreate}, states[1].Kinds())
}

func TestAJournalKeepsTruncationsInOrderWithNames(t *testing.T) {
	truncate := func(r *rig) { r.truncate("f", 0) }
	for name, test := range map[string]struct {
		run   func(*rig)
		state string
		want  []faults.Kind
	}{
		"nothing follows": {truncate, "f=a g=b", []faults.Kind{faults.LostTruncate}},
		"another file is synced": {
			func(r *rig) { truncate(r); r.overwrite("g", 0, "c"); r.sync("g") },
			"f=a g=c", []faults.Kind{faults.LostTruncate, faults.TruncateLostBeforeSync},
		},
		"a directory is synced": {
			func(r *rig) { truncate(r); r.sync("/") },
			"f=a g=b", []faults.Kind{faults.LostTruncate, faults.TruncateLostBeforeSync},
		},
		"an overwrite's data is synced": {
			func(r *rig) { truncate(r); r.overwrite("g", 0, "c"); r.syncData("g") },
			"f=a g=c", []faults.Kind{faults.LostTruncate},
		},
		"an append's data is synced": {
			func(r *rig) { truncate(r); r.append("g", "c"); r.syncData("g") },
			"f=a g=bc", []faults.Kind{faults.LostTruncate, faults.TruncateLostBeforeSync},
		},
		"a hole is punched before a sync": {
			func(r *rig) { r.fallocate("f", punchHole, 0, 4096); r.sync("/") },
			"f=a g=b", []faults.Kind{faults.LostOverwrite, faults.TruncateLostBeforeSync},
		},
		"a later name survives": {
			func(r *rig) { truncate(r); r.append("h", "") },
			"f=a g=b h=", []faults.Kind{faults.LostTruncate, faults.ReorderedSize},
		},
		"it outlives an earlier name": {
			func(r *rig) { r.append("h", ""); truncate(r) },
			"f= g=b", []faults.Kind{faults.LostCreate, faults.ReorderedSize},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, faults.Options{Profile: faults.Ext4})
			r.given("f=a", "g=b")
			test.run(r)
			require.Contains(t, r.states(), test.state)
			assert.Equal(t, test.want, r.states()[test.state].Kinds())
		})
	}
}
