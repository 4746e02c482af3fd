package wal_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// A policyCase is a log's options and the guarantee that it is held to.
type policyCase struct {
	options wal.Options
	claim   wal.SyncPolicy
}

// policyCases pairs each policy with its own guarantee, with and without padding.
func policyCases() (all []policyCase) {
	for _, policy := range []wal.SyncPolicy{{}, {Records: 5}, {Interval: 3 * time.Second}, {Records: 7, Interval: 3 * time.Second}} {
		for _, preallocate := range []bool{false, true} {
			all = append(all, policyCase{wal.Options{SegmentBytes: 1200, Sync: policy, Preallocate: preallocate}, policy})
		}
	}
	return all
}

func (b policyCase) String() string {
	return fmt.Sprintf("%d records, %v, preallocate %t", b.options.Sync.Records, b.options.Sync.Interval, b.options.Preallocate)
}

// play commits the workload's records, a batch a second, and promises as many as
// the claim says are safe from a power loss.
func (b policyCase) play(fs afero.Fs, promise func(string)) error {
	clock, options := newClock(), b.options
	options.Now, options.Rand = clock.Now, rand.NewChaCha8([32]byte{4})
	log, err := wal.Open(fs, dir, options)
	if err != nil {
		return err
	}
	_, start := log.Bounds()
	for next := int(start) + 2; next <= storyRecords && err == nil; next += 2 {
		if _, err = tryCommit(log, workloadRecord(uint64(next-2)), workloadRecord(uint64(next-1))); err != nil {
			break
		}
		if b.claim.Records > 0 || b.claim.Interval == 0 {
			promise(strconv.Itoa(max(0, next-max(0, b.claim.Records-1))))
		}
		clock.pass(time.Second)
		if err = log.Maintain(); err == nil && b.claim.Interval > 0 {
			younger := int(b.claim.Interval/time.Second) - 1
			promise(strconv.Itoa(max(0, next-2*younger)))
		}
	}
	if err = errors.Join(err, log.Close()); err == nil {
		promise(strconv.Itoa(storyRecords))
	}
	return err
}

func TestEachPolicyKeepsItsGuaranteeThroughNestedCrashes(t *testing.T) {
	for _, b := range policyCases() {
		t.Run(b.String(), func(t *testing.T) {
			explore(t, faults.Experiment{
				Workload: b.play, Recover: recoverWorkload, Check: checkWorkload,
				Kills: true, CrashRecovery: true, Limit: faults.Limit{States: 8},
			})
			explore(t, faults.Experiment{Workload: b.play, Check: checkWorkload, Limit: faults.Limit{States: 200}})
		})
	}
}

func TestATighterGuaranteeIsCaught(t *testing.T) {
	for policy, tighter := range map[wal.SyncPolicy]wal.SyncPolicy{
		{Records: 3}:                {},
		{Records: 5}:                {Records: 4},
		{Interval: 3 * time.Second}: {Interval: 2 * time.Second},
	} {
		for _, preallocate := range []bool{false, true} {
			b := policyCase{wal.Options{SegmentBytes: 1200, Sync: policy, Preallocate: preallocate}, tighter}
			report, err := faults.Explore(faults.Experiment{Workload: b.play, Check: checkWorkload, Limit: faults.Limit{States: 8}})
			require.NoError(t, err)
			require.ErrorContains(t, report.Err(), "after the promises", b)
		}
	}
}

func TestEachPolicyKeepsItsGuaranteeThroughFailedCalls(t *testing.T) {
	for _, b := range policyCases()[1:6] {
		t.Run(b.String(), func(t *testing.T) { failEachCall(t, b.play, syncsAndWrites...) })
	}
}

func TestAKillTakesNothingThatWasAcknowledged(t *testing.T) {
	for _, b := range policyCases() {
		b.claim = wal.SyncPolicy{}
		disk, kills := faults.New(faults.Options{}), 0
		var promises []string
		fs := disk.Process(faults.ProcessOptions{Before: func(next faults.Call) {
			kills++
			survivor := disk.Crash().AfterKill(faults.Options{}).Process(faults.ProcessOptions{})
			assert.NoError(t, checkWorkload(survivor, promises), "%v, before %v", b, next)
		}})
		require.NoError(t, b.play(fs, func(promise string) { promises = append(promises, promise) }))
		assert.Greater(t, kills, storyRecords)
	}
}

func TestALazyLogShowsRecordsOnlyOnceTheyAreSynced(t *testing.T) {
	disk, fs := newDisk()
	clock := newClock()
	log := openWith(t, fs, wal.Options{Sync: wal.SyncPolicy{Records: 3, Interval: time.Minute}, Now: clock.Now})
	for _, step := range []struct {
		name    string
		do      func() error
		visible int
	}{
		{"nothing is due", log.Maintain, 0},
		{"on demand", log.Sync, 2},
		{"by count", func() error { commit(t, log, "third"); return nil }, 5},
		{"by interval", func() error { clock.pass(time.Minute); return log.Maintain() }, 7},
		{"the clock steps back", func() error { clock.pass(-time.Hour); return log.Maintain() }, 9},
	} {
		if step.name != "on demand" {
			commit(t, log, "a", "b")
		}
		require.NoError(t, step.do(), step.name)
		assert.Len(t, read(t, log, 0), step.visible, step.name)
	}
	require.NoError(t, log.Maintain(), "this syncs the marker")
	calls := disk.Calls()
	require.NoError(t, errors.Join(log.Sync(), log.Maintain()))
	assert.Equal(t, calls, disk.Calls(), "an idle log leaves the disk alone")
}

func TestAFailedAppendLeavesNoFragmentAndSavesWhatWasAcknowledged(t *testing.T) {
	disk, fs := newDisk()
	log := openWith(t, fs, wal.Options{Sync: wal.SyncPolicy{Records: 100}})
	commit(t, log, "acknowledged")
	before := contents(t, fs, segment(0))
	disk.Inject(faults.Rule{Op: faults.OpWrite, Short: true, Bytes: 40})
	_, err := tryCommit(log, workloadRecord(1))
	require.ErrorIs(t, err, syscall.ENOSPC)
	assert.Equal(t, before, contents(t, fs, segment(0)))
	assert.Equal(t, []string{"acknowledged"}, read(t, log, 0))
	require.ErrorIs(t, log.Sync(), syscall.ENOSPC)
	require.ErrorIs(t, log.Maintain(), syscall.ENOSPC)
}

func TestPaddingKeepsTheSizeStillAndIsNotLeftBehind(t *testing.T) {
	disk, fs := newDisk()
	clock := newClock()
	options := wal.Options{Preallocate: true, SegmentAge: time.Hour, Now: clock.Now}
	log := openWith(t, fs, options)
	commit(t, log, "a")
	padded := size(t, fs, segment(0))
	commit(t, log, "b")
	assert.Equal(t, padded, size(t, fs, segment(0)))

	log = openWith(t, fs, options)
	_, cut := log.Cut()
	assert.False(t, cut, "padding is no torn tail")
	commit(t, log, "c")
	clock.pass(time.Hour)
	disk.SetCapacity(1000)
	commit(t, log, "a full disk takes records for as long as they fit")
	commit(t, log, "e")
	require.NoError(t, log.Close())
	assert.Less(t, disk.Used(), int64(400))
	assert.Len(t, read(t, open(t, fs, 0), 0), 5)
}
