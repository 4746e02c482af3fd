package wal_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/wal"
)

// hourly leaves a closed log of four segments, written 4, 3, 2 and 1 hours ago.
func hourly(t *testing.T) (*faults.FS, *clock) {
	t.Helper()
	_, fs := newDisk()
	clock := newClock()
	log := openWith(t, fs, wal.Options{SegmentBytes: 1, Now: clock.Now})
	for _, record := range []string{"a", "b", "c", "d"} {
		commit(t, log, record)
		clock.pass(time.Hour)
	}
	require.NoError(t, log.Close())
	return fs, clock
}

func maintained(t *testing.T, log *wal.Log) []string {
	t.Helper()
	require.NoError(t, log.Maintain())
	return read(t, log, 0)
}

func TestRetentionGoesByItsLimitsAndNotByFileTimes(t *testing.T) {
	const gib = int64(1) << 30
	for retention, kept := range map[wal.Retention]int{
		{}:                               4,
		{Age: 4*time.Hour + 1}:           4,
		{Age: 3 * time.Hour}:             2,
		{Age: time.Hour}:                 0,
		{Bytes: 7 * gib}:                 4,
		{Bytes: 6 * gib}:                 3,
		{Bytes: 2*gib + 1}:               2,
		{Bytes: 1}:                       1,
		{Age: time.Hour, Bytes: gib}:     2,
		{Age: 4 * time.Hour, Bytes: gib}: 3,
		{Age: time.Hour, Bytes: gib, Either: true}:     0,
		{Age: 4 * time.Hour, Bytes: gib, Either: true}: 2,
	} {
		fs, clock := hourly(t)
		for base, year := range []int{2100, 1980, 1970} {
			resize(t, fs, segment(base), 3*gib)
			touched := time.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC)
			require.NoError(t, fs.Chtimes(segment(base), touched, touched))
		}
		log := openWith(t, fs, wal.Options{Retention: retention, Now: clock.Now})
		assert.Len(t, maintained(t, log), kept, "%+v", retention)
	}
}

func TestALogThatHasWhollyExpiredKeepsItsOffsets(t *testing.T) {
	fs, clock := hourly(t)
	options := wal.Options{Retention: wal.Retention{Age: time.Hour}, Now: clock.Now}
	log := openWith(t, fs, options)
	assert.Empty(t, maintained(t, log))
	require.NoError(t, log.Close())
	log = openWith(t, fs, options)
	assert.Empty(t, maintained(t, log))
	assert.EqualValues(t, 4, commit(t, log, "e"))
	assert.Equal(t, []string{"e"}, maintained(t, log))
}

func TestKeepHoldsRetentionBack(t *testing.T) {
	fs, clock := hourly(t)
	var keep uint64
	log := openWith(t, fs, wal.Options{Retention: wal.Retention{Age: 1}, Now: clock.Now, Keep: func() uint64 { return keep }})
	for ; keep <= 4; keep++ {
		assert.Len(t, maintained(t, log), int(4-keep))
	}
}

func TestDamageDoesNotStopRetention(t *testing.T) {
	fs, clock := hourly(t)
	replace(t, fs, segment(1), nil)
	log := openWith(t, fs, wal.Options{Retention: wal.Retention{Age: 90 * time.Minute}, Now: clock.Now})
	commit(t, log, "e")
	require.NoError(t, fs.Remove(segment(2)))
	require.NoError(t, log.Maintain())
	first, _ := log.Bounds()
	assert.Zero(t, first, "a segment whose age is lost counts from the start")
	clock.pass(90 * time.Minute)
	assert.Empty(t, maintained(t, log))
}

func TestUndatedRecordsAgeFromTheFirstOpenWithAClock(t *testing.T) {
	fs, clock := afero.NewMemMapFs(), newClock()
	log := open(t, fs, 1)
	commit(t, log, "a")
	commit(t, log, "b")
	log = openWith(t, fs, wal.Options{Retention: wal.Retention{Age: time.Hour}, SegmentAge: time.Hour, Now: clock.Now})
	clock.pass(time.Hour - 1)
	assert.Len(t, maintained(t, log), 2)
	clock.pass(1)
	assert.Empty(t, maintained(t, log))
}

func TestASegmentRollsAtTheAgeOfItsFirstRecordAcrossRestarts(t *testing.T) {
	for _, closed := range []bool{false, true} {
		_, fs := newDisk()
		clock := newClock()
		options := wal.Options{SegmentAge: time.Hour, Now: clock.Now}
		log := openWith(t, fs, options)
		for _, wait := range []time.Duration{5 * time.Hour, time.Hour - 1, 1} {
			if closed {
				require.NoError(t, log.Close())
			}
			clock.pass(wait)
			log = openWith(t, fs, options)
			commit(t, log, "record")
		}
		for range 2 {
			clock.pass(time.Hour)
			require.NoError(t, log.Maintain())
		}
		segments, err := afero.Glob(fs, dir+"/*.wal")
		require.NoError(t, err)
		assert.Equal(t, []string{segment(0), segment(2), segment(3)}, segments)
	}
}

func TestRetentionNeverTakesAYoungRecord(t *testing.T) {
	const age = time.Hour
	properties := gopter.NewProperties(gopter.DefaultTestParametersWithSeed(1))
	properties.Property("through restarts and steps of the clock", prop.ForAll(func(moves []int) bool {
		_, fs := newDisk()
		clock := newClock()
		options := wal.Options{SegmentBytes: 120, Retention: wal.Retention{Age: age}, Now: clock.Now}
		log, written := openWith(t, fs, options), []time.Time{}
		for _, move := range moves {
			switch amount := move / 4; move % 4 {
			case 0:
				if amount%2 == 0 {
					require.NoError(t, log.Close())
				}
				log = openWith(t, fs, options)
			case 1:
				clock.pass(time.Duration(amount-80) * time.Minute)
			default:
				commit(t, log, "record")
				written = append(written, clock.now)
			}
			before, _ := log.Bounds()
			require.NoError(t, log.Maintain())
			first, _ := log.Bounds()
			if slices.ContainsFunc(written[before:first], func(at time.Time) bool { return clock.now.Sub(at) < age }) {
				return false
			}
		}
		clock.pass(1000 * time.Hour)
		return len(maintained(t, log)) == 0
	}, gen.SliceOfN(40, gen.IntRange(0, 800))))
	properties.TestingRun(t)
}

// expire lets the first records of the workload expire, and then goes on.
func expire(fs afero.Fs, promise func(string)) error {
	clock := newClock()
	log, err := wal.Open(fs, dir, wal.Options{
		SegmentBytes: 500, Preallocate: true, Sync: wal.SyncPolicy{Records: 100}, Retention: wal.Retention{Age: time.Hour},
		Now: clock.Now, Rand: rand.NewChaCha8([32]byte{6}),
	})
	if err != nil {
		return err
	}
	for _, next := log.Bounds(); next < 8 && err == nil; next += 2 {
		if _, err = tryCommit(log, workloadRecord(next), workloadRecord(next+1)); err != nil || next != 4 {
			continue
		}
		clock.pass(time.Hour)
		if err = log.Maintain(); err == nil {
			promise("6")
			if first, _ := log.Bounds(); first != 6 {
				err = fmt.Errorf("retention stopped at %d", first)
			}
		}
	}
	return errors.Join(err, log.Close())
}

func TestRetentionCanBeInterruptedAnywhere(t *testing.T) {
	explore(t, faults.Experiment{
		Workload: expire, Recover: recoverWorkload, Check: checkWorkload,
		Kills: true, CrashRecovery: true, Limit: faults.Limit{States: 12},
	})
	failEachCall(t, expire, everyFailure...)
}

func TestMaintenanceRunsBesideWritersAndReaders(t *testing.T) {
	_, fs := newDisk()
	log := openWith(t, fs, wal.Options{
		SegmentBytes: 2000, Preallocate: true, SegmentAge: time.Millisecond,
		Sync: wal.SyncPolicy{Records: 9, Interval: time.Microsecond}, Retention: wal.Retention{Bytes: 1000},
	})
	const rounds = 200
	var group errgroup.Group
	write := func() error { _, err := tryCommit(log, "record"); return err }
	peek := func() error {
		reader := log.NewReader(0)
		defer reader.Close()
		if _, _, err := reader.Next(); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	}
	for _, step := range []func() error{write, write, write, peek, log.Sync, log.Maintain, log.Maintain} {
		group.Go(func() (err error) {
			for round := 0; round < rounds && err == nil; round++ {
				err = step()
			}
			return err
		})
	}
	require.NoError(t, errors.Join(group.Wait(), log.Maintain(), log.Close()))
	summary, err := wal.Verify(fs, dir)
	require.NoError(t, err)
	assert.Positive(t, summary.First)
	assert.EqualValues(t, 3*rounds, summary.Next)
}
