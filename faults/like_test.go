package faults_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/shipwreck/shipwreck/faults"
)

func TestAStateIsLikeItself(t *testing.T) {
	forStates(t, func(_ workload, _ faults.Profile, crash *faults.Crash, state *faults.State) error {
		if like := crash.Like(state); like.Digest() != state.Digest() {
			return fmt.Errorf("the like state is %s", sketch(like.List()))
		}
		return nil
	})
}

// The sync is added at each call in turn, for the whole disk and for each inode that lost something.
func TestAnAddedSyncSavesWhatCameBeforeIt(t *testing.T) {
	forStates(t, func(_ workload, _ faults.Profile, crash *faults.Crash, state *faults.State) error {
		for _, lost := range state.Lost() {
			for _, sync := range []faults.AddedSync{{Before: lost.Call + 1}, {Inode: lost.Inode, Before: lost.Call + 1}} {
				like := crash.Like(state, sync)
				// A later write that is lost can harm an earlier change that shares its sector.
				harmed := slices.Contains(like.Kinds(), faults.DamagedSector)
				for _, still := range like.Lost() {
					covered := still.Call < sync.Before && (sync.Inode == 0 || sync.Inode == still.Inode)
					if covered && lost.Reason != faults.SyncFailed && still.Reason != faults.SyncFailed && !harmed {
						return fmt.Errorf("with %+v, this is still lost: %s", sync, still)
					}
				}
			}
		}
		return nil
	})
}

func TestASyncAtTheEndLeavesWhatAKillDoes(t *testing.T) {
	forStates(t, func(w workload, _ faults.Profile, crash *faults.Crash, state *faults.State) error {
		failsSync := slices.ContainsFunc(w, func(code uint32) bool { return code%stepKinds == failingSync })
		if like := crash.Like(state, faults.AddedSync{Before: crash.Calls() + 1}); !failsSync && like.Digest() != crash.Digest() {
			return fmt.Errorf("it left %s", sketch(like.List()))
		}
		return nil
	})
}

func TestAnEarlierCrashLosesNothingThatItsModelKept(t *testing.T) {
	forStates(t, func(w workload, profile faults.Profile, _ *faults.Crash, state *faults.State) error {
		if len(state.Lost()) > 0 {
			return nil
		}
		for _, loss := range w[:len(w)/2].run(faults.Options{Profile: profile}).Crash().Like(state).Lost() {
			if loss.Reason != faults.SyncFailed && len(state.Choices()) == 0 {
				return fmt.Errorf("it lost %s", loss)
			}
		}
		return nil
	})
}

// walked returns the digests of a crash's states, or nil if it has too many.
func walked(t *testing.T, crash *faults.Crash) map[uint64]bool {
	t.Helper()
	digests := map[uint64]bool{}
	if !crash.Walk(t.Context(), faults.Limit{States: 60}, func(s *faults.State) bool { digests[s.Digest()] = true; return true }) {
		return nil
	}
	return digests
}

func TestAWalkThatIsExhaustiveMissesNoState(t *testing.T) {
	forWorkloads(t, 100, func(w workload, profile faults.Profile) error {
		crash := w.run(faults.Options{Profile: profile}).Crash()
		states, coverage := crash.States(faults.Limit{States: 60})
		digests := walked(t, crash)
		if (digests != nil) != coverage.Exhaustive || digests != nil && len(digests) != len(states) {
			return fmt.Errorf("walked %d states of %s", len(digests), coverage)
		}
		return nil
	})
}

func TestACrashUnderExt4IsWhatExt4WouldHaveLeft(t *testing.T) {
	forWorkloads(t, 300, func(w workload, profile faults.Profile) error {
		if profile == faults.Journal {
			return nil
		}
		want := walked(t, w.run(faults.Options{Profile: faults.Ext4}).Crash())
		if got := walked(t, w.run(faults.Options{Profile: profile}).Crash().Under(faults.Ext4)); !maps.Equal(got, want) {
			return errors.New("the states differ")
		}
		return nil
	})
}
