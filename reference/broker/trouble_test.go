package broker_test

import (
	"bytes"
	"errors"
	"log/slog"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const (
	snapshotPath = partitionDir + "/producers"
	manifestPath = "/data/topics/events/manifest"
)

// rot flips a bit of the record with this number.
func (r *rig) rot(number uint64) {
	r.t.Helper()
	for _, path := range r.segments() {
		data, err := afero.ReadFile(r.process, path)
		require.NoError(r.t, err)
		if at := bytes.Index(data, []byte(padded(number))); at >= 0 {
			require.NoError(r.t, r.disk.Rot(path, int64(at)+50, 0))
			return
		}
	}
	require.FailNow(r.t, "the record is not there")
}

func TestAnOffsetKeepsItsBatchThroughAFailedCommit(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	r.send(nobody, "before")
	var offsets [2]uint64
	for i, record := range []string{"told", "still waiting"} {
		var err error
		offsets[i], err = r.Produce(topic, 0, nobody, bodies(record))
		require.NoError(t, err)
	}
	r.disk.Inject(faults.Rule{Op: faults.OpSync, FailedSync: faults.Revert})
	require.ErrorIs(t, r.Wait(topic, 0, offsets[0]), syscall.EIO)
	assert.Equal(t, []string{"before"}, r.all())

	assert.Equal(t, uint64(3), r.send(nobody, "after"))
	require.NoError(t, r.Wait(topic, 0, offsets[1]))
	assert.Equal(t, uint64(1), r.Stats().Reopenings)
	r.losePower()
	assert.Equal(t, []string{"before", "told", "still waiting", "after"}, r.all())
}

func TestAFailedSyncLosesNothingThatWasAcknowledgedEarly(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Sync: wal.SyncPolicy{Records: 2}})
	r.send(nobody, "early")
	r.disk.Inject(faults.Rule{Op: faults.OpSync, FailedSync: faults.Revert})
	_, err := commit(r.Broker, 0, nobody, "failed")
	require.ErrorIs(t, err, syscall.EIO)
	require.NoError(t, r.Maintain())
	assert.Equal(t, []string{"early", "failed"}, r.all())
}

func TestRetentionFreesAFullDisk(t *testing.T) {
	r := newRig(t, broker.TopicOptions{SegmentBytes: 400, Retention: wal.Retention{Bytes: 400}})
	r.fill(0, 20)
	r.disk.SetCapacity(r.disk.Used())
	for range 2 {
		_, err := commit(r.Broker, 0, by("a", 20), padded(20))
		require.ErrorIs(t, err, syscall.ENOSPC)
	}
	assert.Len(t, r.all(), 20)
	require.ErrorIs(t, r.Maintain(), syscall.ENOSPC)
	r.fill(20, 22)
	assert.Equal(t, uint64(22), r.bounds()[1])
}

func TestDamageIsReportedAndCostsOnlyItsBatch(t *testing.T) {
	r := newRig(t, broker.TopicOptions{SegmentBytes: 400})
	r.fill(0, 9)
	r.rot(1)
	// Without a snapshot, recovery has to read across the damage.
	r.stopped(func(fs afero.Fs) error { return fs.Remove(snapshotPath) })

	_, records, err := readAll(r.Broker)
	require.ErrorIs(t, err, broker.ErrDamaged)
	assert.Equal(t, []string{padded(0)}, records)
	r.fill(0, 10)
	_, rest, err := r.Fetch(topic, 0, 8, 1000)
	require.NoError(t, err)
	assert.Equal(t, []string{padded(8), padded(1), padded(9)}, texts(rest))
}

func TestALostPartitionBlocksNoOther(t *testing.T) {
	for name, destroy := range map[string]func(afero.Fs) error{
		"directory": func(fs afero.Fs) error { return fs.RemoveAll(partitionDir) },
		"segment":   func(fs afero.Fs) error { return fs.Remove(partitionDir + "/00000000000000000000.wal") },
		"all but the snapshot": func(fs afero.Fs) error {
			snapshot, err := afero.ReadFile(fs, snapshotPath)
			return errors.Join(err, fs.RemoveAll(partitionDir), fs.Mkdir(partitionDir, 0o750), afero.WriteFile(fs, snapshotPath, snapshot, 0o640))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, broker.TopicOptions{Partitions: 2})
			r.fill(0, 2)
			r.stopped(destroy)
			_, _, readErr := readAll(r.Broker)
			_, produceErr := commit(r.Broker, 0, nobody, "x")
			for _, err := range []error{readErr, produceErr, r.Maintain()} {
				require.ErrorIs(t, err, broker.ErrDamaged)
			}
			_, err := commit(r.Broker, 1, nobody, "x")
			require.NoError(t, err)
			require.NoError(t, r.Close())
		})
	}
}

func TestADamagedSnapshotIsRebuiltOnlyFromAWholeLog(t *testing.T) {
	r := newRig(t, broker.TopicOptions{SegmentBytes: 400, Retention: wal.Retention{Bytes: 400}})
	rot := func(afero.Fs) error { return r.disk.Rot(snapshotPath, 3, 0) }
	r.fill(0, 9)
	r.stopped(rot)
	r.fill(0, 9)
	assert.Equal(t, [2]uint64{0, 9}, r.bounds())

	require.NoError(t, r.Maintain())
	r.stopped(rot)
	_, err := commit(r.Broker, 0, by("a", 0), padded(0))
	require.ErrorIs(t, err, broker.ErrDamaged)
	assert.Contains(t, r.all(), padded(8))

	r.stopped(func(fs afero.Fs) error { return fs.Remove(snapshotPath) })
	r.fill(8, 10)
	assert.Equal(t, uint64(10), r.bounds()[1])
}

func TestADamagedManifestIsReportedUntilItIsRemoved(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Partitions: 3})
	r.send(nobody, "x")
	r.options.Defaults.Partitions = 1
	r.stopped(func(afero.Fs) error { return r.disk.Rot(manifestPath, 2, 1) })
	_, _, err := readAll(r.Broker)
	require.ErrorIs(t, err, broker.ErrDamaged)

	require.NoError(t, r.process.Remove(manifestPath))
	assert.Equal(t, []string{"x"}, r.all())
	assert.Equal(t, []broker.Topic{{Name: topic, Partitions: 3}}, r.Topics())
}

func TestAReadErrorInRecoveryPasses(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	r.fill(0, 2)
	fault := r.disk.Inject(faults.Rule{Op: faults.OpRead, Path: partitionDir + "/*.wal", UntilHealed: true})
	r.kill()
	_, err := commit(r.Broker, 0, by("a", 1), padded(1))
	require.ErrorIs(t, err, syscall.EIO)
	fault.Heal()
	r.fill(0, 3)
	assert.Len(t, r.all(), 3)
}

func TestATailOfNULsIsCutWithAWarning(t *testing.T) {
	var log bytes.Buffer
	r := newRig(t, broker.TopicOptions{})
	r.options.Logger = slog.New(slog.NewTextHandler(&log, nil))
	r.send(nobody, "one")
	r.stopped(func(afero.Fs) error { return nil })
	assert.Empty(t, log.String())
	r.send(nobody, "two")
	r.kill()
	assert.Contains(t, log.String(), "cut a tail of NULs")
	assert.Equal(t, []string{"one", "two"}, r.all())
}
