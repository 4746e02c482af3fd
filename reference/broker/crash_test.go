package broker_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/broker"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// The workload sends numbered records in pairs, so each one's offset must be its number.
const workloadRecords = 8

func openWorkload(fs afero.Fs, seed byte) (*broker.Broker, error) {
	return broker.Open(fs, broker.Options{
		Dir:      "/data",
		Defaults: broker.TopicOptions{SegmentBytes: 400, Retention: wal.Retention{Bytes: 200}},
		Now:      func() time.Time { return epoch },
		Rand:     rand.NewChaCha8([32]byte{seed}),
	})
}

func workload(fs afero.Fs, promise func(string)) error {
	b, err := openWorkload(fs, 1)
	if err != nil {
		return err
	}
	for next := uint64(0); next < workloadRecords; next += 2 {
		send := func() error {
			_, err := commit(b, 0, by("a", next), padded(next), padded(next+1))
			return err
		}
		if err := send(); err != nil && send() != nil {
			return err
		}
		promise(strconv.FormatUint(next+2, 10))
		err = errors.Join(err, b.Maintain())
	}
	return errors.Join(err, b.Close())
}

// checkWorkload sends everything again with one record more, and may itself be crashed.
func checkWorkload(fs afero.Fs, promises []string) error {
	b, err := openWorkload(fs, 2)
	if err != nil {
		return err
	}
	_, next, err := b.Offsets(topic, 0)
	if err != nil {
		return err
	}
	if next%2 != 0 && next != workloadRecords+1 || next/2 < uint64(len(promises)) {
		return fmt.Errorf("%d records are left of %d acknowledged pairs", next, len(promises))
	}
	var want []string
	for number := range uint64(workloadRecords + 1) {
		want = append(want, padded(number))
	}
	if _, err := commit(b, 0, by("a", 0), want...); err != nil {
		return err
	}
	first, got, err := readAll(b)
	if err == nil && !slices.Equal(got, want[first:]) {
		err = fmt.Errorf("from offset %d the partition holds %.3q", first, got)
	}
	return err
}

func explore(t *testing.T, e faults.Experiment) *faults.Report {
	t.Helper()
	e.Workload, e.Check = workload, checkWorkload
	report, err := faults.Explore(e)
	require.NoError(t, err)
	require.NoError(t, report.Err())
	return report
}

func TestEachRecordIsStoredOnceWhereverThePowerFails(t *testing.T) {
	report := explore(t, faults.Experiment{Limit: faults.Limit{States: 30}})
	assert.Greater(t, report.States, 50)
}

func TestEachRecordIsStoredOnceWhenRecoveryCrashesToo(t *testing.T) {
	report := explore(t, faults.Experiment{Limit: faults.Limit{States: 3}, Kills: true, CrashRecovery: true})
	assert.Greater(t, report.States, 200)
}

func TestEachRecordIsStoredOnceAfterADiskError(t *testing.T) {
	for _, rule := range []faults.Rule{
		{Op: faults.OpSync},
		{Op: faults.OpSync, FailedSync: faults.Revert},
		{Op: faults.OpSyncDir},
		{Op: faults.OpWrite, Short: true, Err: syscall.ENOSPC},
	} {
		for rule.Skip = range 12 {
			t.Run(rule.String(), func(t *testing.T) {
				explore(t, faults.Experiment{Limit: faults.Limit{States: 2}, Rules: []faults.Rule{rule}})
			})
		}
	}
}
