package wal_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// The workload commits batches of two records, two batches at a time. Each commit
// crosses a sector, and the workload rolls twice.
const (
	storyRecords = 12
	storyTrim    = 8
)

func workloadRecord(offset uint64) string {
	return strconv.FormatUint(offset, 10) + strings.Repeat("x", 140)
}

func openSeeded(fs afero.Fs, seed byte) (*wal.Log, error) {
	return wal.Open(fs, dir, wal.Options{SegmentBytes: 700, Rand: rand.NewChaCha8([32]byte{seed})})
}

// workload goes on from wherever the log ends, and promises each durable offset.
func workload(fs afero.Fs, promise func(string)) error {
	log, err := openSeeded(fs, 1)
	if err != nil {
		return err
	}
	for _, next := log.Bounds(); next < storyRecords && err == nil; next += 2 {
		_, err = log.Append([]byte(workloadRecord(next)), []byte(workloadRecord(next+1)))
		if err == nil && next%4 == 2 {
			if err = log.Wait(next); err == nil {
				promise(strconv.FormatUint(next+2, 10))
			}
		}
	}
	if err == nil {
		err = log.Trim(storyTrim)
	}
	return errors.Join(err, log.Close())
}

// recoverWorkload promises what it reads, which must not vanish either.
func recoverWorkload(fs afero.Fs, promise func(string)) error {
	log, err := openSeeded(fs, 2)
	if err != nil {
		return err
	}
	_, next := log.Bounds()
	promise(strconv.FormatUint(next, 10))
	return log.Close()
}

// readWorkload returns the log's bounds, if each record in it is the workload's.
func readWorkload(fs afero.Fs) (first, next uint64, err error) {
	log, err := openSeeded(fs, 3)
	if err != nil {
		return 0, 0, err
	}
	first, next = log.Bounds()
	records, err := tryRead(log, 0)
	for i, record := range records {
		if record != workloadRecord(first+uint64(i)) {
			return 0, 0, fmt.Errorf("record %d is %q", first+uint64(i), record)
		}
	}
	return first, next, err
}

func checkWorkload(fs afero.Fs, promises []string) error {
	summary, verdict := wal.Verify(fs, dir)
	first, next, err := readWorkload(fs)
	if err != nil {
		return err
	}
	// A crash can come before there is any segment to verify.
	if next > 0 && (verdict != nil || summary.First != first || summary.Next != next) {
		return errors.Join(fmt.Errorf("the log holds %d to %d, but Verify found %+v", first, next, summary), verdict)
	}
	lost := slices.ContainsFunc(promises, func(promise string) bool {
		promised, _ := strconv.ParseUint(promise, 10, 64)
		return promised > next
	})
	if lost || first > storyTrim || next%2 != 0 {
		return fmt.Errorf("the log holds %d to %d after the promises %v", first, next, promises)
	}
	return nil
}

func explore(t *testing.T, experiment faults.Experiment) {
	t.Helper()
	report, err := faults.Explore(experiment)
	require.NoError(t, err)
	require.NoError(t, report.Err())
	t.Log(report)
}

func TestCommitsSurviveCrashesNestedInRecovery(t *testing.T) {
	explore(t, faults.Experiment{
		Workload: workload, Recover: recoverWorkload, Check: checkWorkload,
		Kills: true, CrashRecovery: true, Limit: faults.Limit{States: 40},
	})
}

func TestAHostileDiskNeverYieldsWrongBytes(t *testing.T) {
	explore(t, faults.Experiment{
		Profile: faults.Hostile, Workload: workload, Limit: faults.Limit{States: 100},
		Check: func(fs afero.Fs, _ []string) error {
			_, _, err := readWorkload(fs)
			if _, refused := errors.AsType[*wal.DamageError](err); refused {
				return nil
			}
			return err
		},
	})
}

var (
	syncsAndWrites = []faults.Rule{
		{Op: faults.OpSync, FailedSync: faults.Keep},
		{Op: faults.OpSync, FailedSync: faults.Revert},
		{Op: faults.OpWrite, Short: true},
	}
	everyFailure = append([]faults.Rule{
		{Op: faults.OpSyncDir}, {Op: faults.OpCreate}, {Op: faults.OpRename}, {Op: faults.OpRemove}, {Op: faults.OpClose},
	}, syncsAndWrites...)
)

// failEachCall fails in turn every call that a rule matches. The workload is then
// recovered and resumed, and the power is cut at every point of the whole.
func failEachCall(t *testing.T, workload faults.Program, rules ...faults.Rule) {
	t.Helper()
	for _, rule := range rules {
		for rule.Skip = 0; ; rule.Skip++ {
			var resumed error
			report, err := faults.Explore(faults.Experiment{
				Workload: func(fs afero.Fs, promise func(string)) error {
					if workload(fs, promise) != nil {
						resumed = errors.Join(recoverWorkload(fs, promise), workload(fs, promise))
					}
					return nil
				},
				Check: checkWorkload, Rules: []faults.Rule{rule}, Limit: faults.Limit{States: 4},
			})
			require.NoError(t, errors.Join(err, resumed), "%v", rule)
			require.Nil(t, report.Failure, "%v: %v", rule, report)
			if len(report.Unfired) > 0 {
				assert.Positive(t, rule.Skip, "%v", rule)
				break
			}
		}
	}
}

func TestWhatIsReadAfterAFailedCallIsDurable(t *testing.T) {
	failEachCall(t, workload, everyFailure...)
}

func TestAFailedLogWritesNothingButCanBeReadAndTrimmed(t *testing.T) {
	disk := faults.New(faults.Options{})
	fs := disk.Process(faults.ProcessOptions{})
	log := open(t, fs, 1)
	commit(t, log, "a")
	commit(t, log, "b")
	disk.SetCapacity(disk.Used())
	_, err := tryCommit(log, "c")
	require.ErrorIs(t, err, log.Err())

	calls := disk.Calls()
	_, err = log.Append([]byte("d"))
	require.ErrorContains(t, err, "has failed")
	require.NoError(t, log.Wait(1))
	require.Error(t, log.Wait(2))
	assert.Equal(t, []string{"a", "b"}, read(t, log, 0))
	assert.Equal(t, calls, disk.Calls())

	require.NoError(t, log.Trim(2))
	require.Error(t, log.Close())
	assert.Zero(t, fs.OpenHandles())
	disk.SetCapacity(disk.Used())
	assert.Equal(t, []string{"b"}, read(t, open(t, fs, 1), 0), "opening needs no space")
}
