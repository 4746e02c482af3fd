package faults_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func sketches(states []*faults.State) []string {
	var all []string
	for _, s := range states {
		all = append(all, sketch(s.List()))
	}
	return all
}

// manyCreates has 2^n states.
func manyCreates(t *testing.T, n int) *faults.Crash {
	t.Helper()
	r := newRig(t, faults.Options{})
	for i := range n {
		r.append(string(rune('a'+i)), "")
	}
	return r.disk.Crash()
}

func TestCoverageIsHonestAtTheCap(t *testing.T) {
	crash := manyCreates(t, 6)
	for limit, want := range map[int]string{
		1:  "1 state, not exhaustive: 1 structured, 0 sampled",
		63: "63 states, not exhaustive: 17 structured, 46 sampled",
		64: "64 states, exhaustive",
	} {
		_, coverage := crash.States(faults.Limit{States: limit})
		assert.Equal(t, want, coverage.String())
	}
}

func TestStructuredStatesComeFirst(t *testing.T) {
	states, _ := manyCreates(t, 4).States(faults.Limit{States: 11})
	assert.Equal(t, []string{
		"", "a= b= c= d=", "a= b= c=", "d=", "a= b= d=", "c=", "a= b=", "a= c= d=", "b=", "a=", "b= c= d=",
	}, sketches(states))
}

func TestASmallCapStillShowsManyKinds(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("old=" + strings.Repeat("s", 9000))
	r.ok(r.fs.Remove("old"))
	r.append("tmp", strings.Repeat("a", 9000))
	r.ok(r.fs.Rename("tmp", "f"))
	states, _ := r.disk.Crash().States(faults.Limit{States: 12})
	var kinds []faults.Kind
	for _, s := range states {
		kinds = append(kinds, s.Kinds()...)
	}
	assert.Subset(t, kinds, []faults.Kind{
		faults.LostUnlink, faults.LostRename, faults.EmptyAfterRename, faults.NULTail, faults.Garbage, faults.StaleBytes, faults.TornAppend,
	})
}

func TestSamplesFollowTheSeed(t *testing.T) {
	crash := manyCreates(t, 12)
	sample := func(seed uint64) []string {
		states, _ := crash.States(faults.Limit{States: 60, Seed: seed})
		return sketches(states)
	}
	first := sample(1)
	assert.Equal(t, first, sample(1))
	assert.NotEqual(t, first, sample(2))
}

func TestKindsOfLitmusStates(t *testing.T) {
	shown := map[faults.Kind]bool{faults.LostBeforeSync: true, faults.TruncateLostBeforeSync: true, faults.ReorderedSize: true} // These have tests of their own.
	for _, test := range []struct {
		litmus, state string
		want          []faults.Kind
	}{
		{"append", "f=abc", nil},
		{"append", "f=a", []faults.Kind{faults.LostAppend}},
		{"append", "f=a00", []faults.Kind{faults.NULTail}},
		{"append", "f=???", []faults.Kind{faults.DamagedSector}},
		{"append across a sector", "f=a*511,b", []faults.Kind{faults.TornAppend}},
		{"append across a sector", "f=a*511,0c", []faults.Kind{faults.TornAppend, faults.Hole}},
		{"append over a deleted file's blocks", "f=a?", []faults.Kind{faults.Garbage}},
		{"append over a deleted file's blocks", "f=ay", []faults.Kind{faults.StaleBytes}},
		{"overwrite across a sector", "f=a*512,c", []faults.Kind{faults.TornOverwrite}},
		{"overwrite twice", "f=b", []faults.Kind{faults.LostOverwrite}},
		{"truncate", "f=abc", []faults.Kind{faults.LostTruncate}},
		{"failed sync then retry, keep", "f=a0", []faults.Kind{faults.LostToFailedSync}},
		{"create two", "g=", []faults.Kind{faults.LostCreate, faults.ReorderedNames}},
		{"replace", "f=", []faults.Kind{faults.LostAppend, faults.EmptyAfterRename}},
		{"move across directories", "d/ f=a", []faults.Kind{faults.LostRename}},
		{"move across directories", "d/ d/f=a f=a", []faults.Kind{faults.BothNames}},
		{"move across directories", "d/", []faults.Kind{faults.NeitherName, faults.ReorderedNames}},
		{"remove a tree", "d/", []faults.Kind{faults.LostUnlink}},
	} {
		all := slices.Concat(dataLitmus, nameLitmus)
		var state *faults.State
		for _, profile := range faults.Profiles() {
			r := newRig(t, faults.Options{Profile: profile})
			all[slices.IndexFunc(all, func(l litmus) bool { return l.name == test.litmus })].run(r)
			if state = r.states()[test.state]; state != nil {
				break
			}
		}
		require.NotNil(t, state, test)
		assert.ElementsMatch(t, test.want, state.Kinds(), test)
		for _, kind := range test.want {
			shown[kind] = true
		}
	}
	r := newRig(t, faults.Options{})
	r.ok(r.fs.Chmod("/", 0o700))
	states, _ := r.disk.Crash().States(faults.Limit{States: 1})
	assert.Equal(t, slices.DeleteFunc(faults.Kinds(), func(k faults.Kind) bool { return shown[k] }), states[0].Kinds())
}

func TestLossesSayWhatAndWhy(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("state/", "log=a")
	r.sync("log")
	r.append("state/1.tmp", "")
	r.ok(r.fs.Rename("state/1.tmp", "state/1.wal"))
	r.append("log", strings.Repeat("b", 600))
	state := r.states()["log=ab*511 state/"]
	assert.Equal(t, "[5  create /state/1.tmp   (/state was never synced)"+
		" 7  rename /state/1.tmp to /state/1.wal   (it cannot outlive call 5)"+
		" 9  89 bytes of write /log, 600 bytes at 1   (/log was not synced again)]", fmt.Sprint(state.Lost()))
	assert.Equal(t, []faults.Choice{
		{Label: "power-loss-1 create /state/1.tmp", Value: 1},
		{Label: "power-loss-1 size of /log", Value: 1},
	}, state.Choices())
	for _, choice := range state.Choices() {
		assert.True(t, faults.IsPowerLossLabel(choice.Label))
	}
	assert.False(t, faults.IsPowerLossLabel("short write /power-loss-1 "))

	lost := state.Lost()
	stateInode, logInode := r.stat("state").Identity(), r.stat("log").Identity()
	syncState := faults.Call{Op: faults.OpSyncDir, Path: "/state"}
	assert.Equal(t, []faults.Loss{{
		Call: 5, Change: faults.Change{Call: faults.Call{Op: faults.OpCreate, Path: "/state/1.tmp"}},
		Reason: faults.NeverSynced, MissingSync: syncState, Inode: stateInode,
		Effect: "create /state/1.tmp", Why: "/state was never synced",
	}, {
		Call: 7, Change: faults.Change{Call: faults.Call{Op: faults.OpRename, Path: "/state/1.tmp", NewPath: "/state/1.wal"}},
		Reason: faults.EarlierCallLost, WaitsFor: 5, MissingSync: syncState, Inode: stateInode,
		Effect: "rename /state/1.tmp to /state/1.wal", Why: "it cannot outlive call 5",
	}, {
		Call: 9, Change: faults.Change{Call: faults.Call{Op: faults.OpWrite, Path: "/log"}, Offset: 1, Length: 600}, PartLost: 89,
		Reason: faults.NotSyncedAgain, MissingSync: faults.Call{Op: faults.OpSync, Path: "/log"}, Inode: logInode,
		Effect: "89 bytes of write /log, 600 bytes at 1", Why: "/log was not synced again",
	}}, lost)

	lost[2].Change.Path, lost[2].MissingSync.Path = "/N", "/N"
	assert.Equal(t, "9  89 bytes of write /N, 600 bytes at 1   (/N was not synced again)", lost[2].String())
}

func TestLabelsCountPowerLosses(t *testing.T) {
	saved := []faults.Choice{{Label: "power-loss-2 sector 0 of /f", Value: 1}}
	choices := faults.NewChoices(faults.Saved(saved, nil))
	r := newRig(t, faults.Options{Choices: choices})
	for range 3 {
		r.append("f", "a")
		r.disk.PowerLoss()
		r.restart()
	}
	assert.Equal(t, "a\x00a", r.read("f"))
	assert.Equal(t, saved, choices.Made())
}

func TestShrinkKeepsOnlyTheLossesThatMatter(t *testing.T) {
	states, coverage := manyCreates(t, 20).States(faults.Limit{States: 1})
	require.False(t, coverage.Exhaustive)
	require.Len(t, states[0].Lost(), 20)
	shrunk := states[0].Shrink(func(s *faults.State) bool { return !strings.ContainsAny(sketch(s.List()), "ckr") })
	var effects []string
	for _, loss := range shrunk.Lost() {
		effects = append(effects, loss.Effect)
	}
	assert.Equal(t, []string{"create /c", "create /k", "create /r"}, effects)
}

func TestDigestTellsPendingFromDurable(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("f=a")
	r.append("f", "b")
	pending := r.disk.Digest()
	r.read("f")
	r.sync("/")
	r.restart()
	assert.Equal(t, pending, r.disk.Digest())
	r.sync("f")
	synced := r.disk.Digest()
	assert.NotEqual(t, pending, synced)

	direct := newRig(t, faults.Options{})
	direct.given("f=ab")
	assert.Equal(t, synced, direct.disk.Digest())
	assert.Equal(t, r.disk.PowerLoss().Digest(), direct.disk.PowerLoss().Digest())
}

func TestMatchCopesWithHugeCrashes(t *testing.T) {
	r := newRig(t, faults.Options{})
	r.given("kept=a")
	want := faults.Listing{"/kept": {Data: "a"}}
	for i := range 80 {
		name := fmt.Sprint("/", i)
		r.append(name, strings.Repeat("b", 20_000))
		if i%3 == 0 {
			want[name] = faults.Entry{Data: strings.Repeat("b", 512) + strings.Repeat("!", 512) + strings.Repeat("b", 1024)}
		}
	}
	crash := r.disk.Crash()
	state, legal := crash.Match(want)
	require.True(t, legal)
	assert.Contains(t, state.Kinds(), faults.Garbage)

	for name, illegal := range map[string]faults.Entry{"/kept": {Data: "b"}, "/79": {Data: "b"}, "/never": {}, "/no/parent": {}} {
		old, had := want[name]
		want[name] = illegal
		_, legal = crash.Match(want)
		assert.False(t, legal, name)
		if delete(want, name); had {
			want[name] = old
		}
	}
}
