package broker_test

import (
	"errors"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
)

const advice = `run "shipwreck broker salvage" on /data`

// salvage stops the broker for it, and returns the offsets that are lost.
func (r *rig) salvage() (lost []wal.Range) {
	r.t.Helper()
	_, err := broker.Salvage(r.process, "/data")
	require.ErrorIs(r.t, err, broker.ErrLocked)
	r.stopped(func(fs afero.Fs) error {
		repairs, err := broker.Salvage(fs, "/data")
		assert.NotEmpty(r.t, repairs)
		for _, repair := range repairs {
			lost = append(lost, repair.Lost...)
		}
		return err
	})
	return lost
}

// gaps reads the partition, and requires each record to be at its own number.
func (r *rig) gaps() (gaps []wal.Range) {
	r.t.Helper()
	for from, end := r.bounds()[0], r.bounds()[1]; from < end; {
		_, records, err := r.Fetch(topic, 0, from, math.MaxInt)
		for _, record := range records {
			require.Equal(r.t, padded(from), string(record))
			from++
		}
		if gap, ok := errors.AsType[*broker.GapError](err); ok {
			require.ErrorIs(r.t, err, broker.ErrDamaged)
			from, gaps = gap.Next, append(gaps, gap.Range)
		} else {
			require.NoError(r.t, err)
		}
	}
	return gaps
}

func TestTheLastBatchOfAnIdleBrokerIsNotTakenForATornTail(t *testing.T) {
	r := newRig(t, broker.TopicOptions{})
	r.fill(0, 3)
	require.NoError(t, errors.Join(r.Maintain(), r.Maintain()))
	r.rot(2)
	r.losePower()
	_, err := commit(r.Broker, 0, nobody, "usurper")
	require.ErrorIs(t, err, broker.ErrDamaged)
	require.ErrorContains(t, err, advice)

	assert.Equal(t, []wal.Range{{First: 2, Next: 3}}, r.salvage())
	assert.EqualValues(t, 3, r.send(by("a", 3), padded(3)))
	r.kill()
	assert.EqualValues(t, 3, r.send(by("a", 3), padded(3)), "a producer is remembered across the gap")
	assert.Equal(t, []wal.Range{{First: 2, Next: 3}}, r.gaps())
}

func TestSalvageMendsEveryKindOfFile(t *testing.T) {
	for name, c := range map[string]struct {
		harm func(r *rig, fs afero.Fs) error
		lost []wal.Range
	}{
		"two batches":  {func(r *rig, _ afero.Fs) error { r.rot(4); r.rot(7); return nil }, []wal.Range{{First: 4, Next: 5}, {First: 7, Next: 8}}},
		"a segment":    {func(r *rig, fs afero.Fs) error { return fs.Remove(r.segments()[0]) }, []wal.Range{{First: 3, Next: 6}}},
		"the manifest": {harm: func(r *rig, _ afero.Fs) error { return r.disk.Rot(manifestPath, 2, 1) }},
		"the snapshot": {harm: func(r *rig, _ afero.Fs) error { return r.disk.Rot(snapshotPath, 3, 0) }},
		"all but the snapshot": {func(_ *rig, fs afero.Fs) error {
			snapshot, err := afero.ReadFile(fs, snapshotPath)
			return errors.Join(err, fs.RemoveAll(partitionDir), fs.Mkdir(partitionDir, 0o750), afero.WriteFile(fs, snapshotPath, snapshot, 0o640))
		}, []wal.Range{{Next: 12}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, broker.TopicOptions{SegmentBytes: 400, Retention: wal.Retention{Bytes: 1000}})
			r.fill(0, 12)
			require.NoError(t, r.Maintain())
			require.Equal(t, [2]uint64{3, 12}, r.bounds())
			r.stopped(func(fs afero.Fs) error { return c.harm(r, fs) })
			_, _, readErr := readAll(r.Broker)
			_, produceErr := commit(r.Broker, 0, by("a", 11), padded(11))
			require.ErrorContains(t, errors.Join(readErr, produceErr), advice)

			assert.Equal(t, c.lost, r.salvage())
			assert.EqualValues(t, 12, r.send(by("a", 12), padded(12)))
			assert.Equal(t, c.lost, r.gaps())
		})
	}
}

func TestSalvageRestartsAPartitionThatIsGone(t *testing.T) {
	r := newRig(t, broker.TopicOptions{Partitions: 2})
	var logged strings.Builder
	r.options.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	r.stopped(func(afero.Fs) error { return nil })
	r.fill(0, 2)
	require.Empty(t, logged.String())
	r.stopped(func(fs afero.Fs) error {
		require.NoError(t, fs.RemoveAll(partitionDir))
		repairs, err := broker.Salvage(fs, "/data")
		require.Len(t, repairs, 1)
		require.ErrorContains(t, repairs[0].Damage, "offsets start again from 0")
		return err
	})
	assert.Zero(t, r.send(nobody, "x"))
	assert.Equal(t, 1, strings.Count(logged.String(), "its offsets start from 0"))
	_, err := broker.Salvage(r.process, "/typo")
	require.ErrorContains(t, err, "not a broker's directory")
}
