package shipper_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// Enough lines to roll, take a snapshot and trim.
const workloadLines = 6

// ship returns a program that ships two sources. Their order differs from one
// life to the next, so reading a line again would give it another number.
func ship(life byte) faults.Program {
	return func(fs afero.Fs, delivered func(string)) error {
		sources := []feed.Source{&counter{name: "a", lines: workloadLines}, &counter{name: "b", lines: workloadLines}}
		if life%2 == 1 {
			slices.Reverse(sources)
		}
		r, err := tryOpen(fs, shipper.Options{Sources: sources, Sink: &receiver{notify: delivered}}, life)
		if err != nil {
			return err
		}
		return errors.Join(r.settle(), r.Close())
	}
}

// exactlyOnce finishes the job, and judges it as a sink that drops repeats would.
func exactlyOnce(maxRepeats int) func(afero.Fs, []string) error {
	return func(fs afero.Fs, delivered []string) error {
		delivered = slices.Clone(delivered)
		if err := ship(3)(fs, func(record string) { delivered = append(delivered, record) }); err != nil {
			return err
		}
		named, taken := map[string]string{}, map[string][]string{}
		latest := 0
		for _, record := range delivered {
			var key, body string
			var first int
			if _, err := fmt.Sscan(record, &key, &body, &first); err != nil {
				return err
			} else if first < latest {
				return fmt.Errorf("a delivery from %d repeats more than the one from %d", first, latest)
			}
			latest = first
			if earlier, seen := named[key]; !seen {
				named[key], taken[body[:1]] = body, append(taken[body[:1]], body)
			} else if earlier != body {
				return fmt.Errorf("%s names both %s and %s", key, earlier, body)
			}
		}
		if !slices.Equal(taken["a"], lines("a", workloadLines)) || !slices.Equal(taken["b"], lines("b", workloadLines)) {
			return fmt.Errorf("the sink took %v", taken)
		}
		if repeats := len(delivered) - len(named); repeats > maxRepeats {
			return fmt.Errorf("%d records were repeated", repeats)
		}
		return nil
	}
}

func TestEachRecordKeepsOneNumberThroughAnyCrash(t *testing.T) {
	// After a restart, the first delivery holds the repeats, the round that was stored
	// while they were under way, and a fresh one.
	const oneDelivery = 4
	for name, experiment := range map[string]faults.Experiment{
		"one crash":   {Check: exactlyOnce(oneDelivery), Limit: faults.Limit{States: 30}},
		"two crashes": {Check: exactlyOnce(oneDelivery + 3*oneDelivery), Recover: ship(1), Kills: true, CrashRecovery: true, Limit: faults.Limit{States: 3}},
	} {
		experiment.Workload = ship(0)
		report, err := faults.Explore(experiment)
		require.NoError(t, err)
		require.NoError(t, report.Err(), name)
		t.Log(name, report)
	}
}

func TestAnyOneFailedCallHealsWithoutARepeat(t *testing.T) {
	rules := []faults.Rule{{Op: faults.OpSync, FailedSync: faults.Revert}, {Op: faults.OpWrite, Short: true}}
	for _, op := range []faults.Op{faults.OpSync, faults.OpSyncDir, faults.OpOpen, faults.OpRead, faults.OpRemove, faults.OpClose} {
		rules = append(rules, faults.Rule{Op: op})
	}
	for _, rule := range rules {
		for ; ; rule.Skip++ {
			disk := faults.New(faults.Options{})
			fs, sink := disk.Process(faults.ProcessOptions{}), &receiver{}
			r := open(t, fs, sink, &counter{name: "a", lines: 20})
			if rule.Op == faults.OpRead || rule.Op == faults.OpOpen || rule.Op == faults.OpClose {
				// The log is read only once the sink has fallen behind.
				sink.refusals = 1
				_, err := r.Step(t.Context())
				require.NoError(t, err)
				_, err = r.Step(t.Context())
				require.ErrorIs(t, err, errOutage)
			}
			fault := disk.Inject(rule)
			reports := errors.Join(r.settle(), r.settle())
			if fault.Heal(); fault.Fired() == 0 {
				require.NoError(t, reports)
				assert.Positive(t, rule.Skip, "%v", rule)
				break
			}
			require.Equal(t, lines("a", 20), sink.bodies, "%v", rule)
			require.NoError(t, r.Close())
			require.Zero(t, fs.OpenHandles(), "%v", rule)

			fs = disk.Crash().AfterKill(faults.Options{}).Process(faults.ProcessOptions{})
			require.NoError(t, open(t, fs, sink, &counter{name: "a", lines: 21}).settle())
			require.Equal(t, lines("a", 21), sink.bodies, "%v", rule)
		}
	}
}

func TestAFullDiskEmptiesOnceTheSinkIsBack(t *testing.T) {
	for capacity := int64(3000); capacity < 3700; capacity += 23 {
		for _, restart := range []bool{false, true} {
			disk := faults.New(faults.Options{})
			disk.SetCapacity(capacity)
			fs, sink := disk.Process(faults.ProcessOptions{}), &receiver{down: true}
			r := open(t, fs, sink, &counter{name: "a", lines: 100})
			require.ErrorContains(t, r.settle(), "no space left")
			disk.SetCapacity(disk.Used())
			if restart {
				fs.Kill()
				r = open(t, disk.Process(faults.ProcessOptions{}), sink, &counter{name: "a", lines: 100})
			}
			sink.down = false
			_ = r.settle()
			require.NoError(t, r.settle())
			require.Equal(t, lines("a", 100), sink.bodies)
		}
	}
}

func TestAcknowledgementsAreKeptWhileTheLogCannotBeWritten(t *testing.T) {
	disk := faults.New(faults.Options{})
	sink := &receiver{down: true}
	r := open(t, disk.Process(faults.ProcessOptions{}), sink, &counter{name: "a", lines: 40})
	require.ErrorIs(t, r.settle(), errOutage)
	fault, used := disk.Inject(faults.Rule{Op: faults.OpWrite, UntilHealed: true}), disk.Used()
	sink.down = false
	require.Error(t, r.settle())
	assert.Less(t, disk.Used(), used/2)

	fault.Heal()
	disk.PowerLoss()
	require.NoError(t, open(t, disk.Process(faults.ProcessOptions{}), sink, &counter{name: "a", lines: 41}).settle())
	assert.Equal(t, lines("a", 41), sink.bodies)
}

func TestAKilledShipperIsNeverBusy(t *testing.T) {
	fs := faults.New(faults.Options{}).Process(faults.ProcessOptions{})
	r := open(t, fs, &receiver{}, &counter{name: "a", lines: 10})
	_, err := r.Step(t.Context())
	require.NoError(t, err)
	fs.Kill()
	busy, err := r.Step(t.Context())
	require.ErrorIs(t, err, faults.ErrKilled)
	assert.False(t, busy)
}

func TestDamagedStateIsRefused(t *testing.T) {
	for name, harm := range map[string]func(disk *faults.Disk, fs afero.Fs, segments []string) error{
		"a flipped bit": func(disk *faults.Disk, _ afero.Fs, segments []string) error { return disk.Rot(segments[1], 60, 3) },
		"a lost first segment": func(_ *faults.Disk, fs afero.Fs, segments []string) error {
			return fs.Remove(segments[0])
		},
		"a lost middle segment": func(_ *faults.Disk, fs afero.Fs, segments []string) error {
			return fs.Remove(segments[1])
		},
		"a lost log": func(_ *faults.Disk, fs afero.Fs, _ []string) error { return fs.RemoveAll(stateDir + "/wal") },
		"an emptied log": func(_ *faults.Disk, fs afero.Fs, _ []string) error {
			return errors.Join(fs.RemoveAll(stateDir+"/wal"), fs.Mkdir(stateDir+"/wal", 0o750))
		},
		"a bookmark beyond the records": func(_ *faults.Disk, fs afero.Fs, _ []string) error {
			return fs.Rename(stateDir+"/acked-0-0-0", stateDir+"/acked-1-31-40")
		},
		"a bookmark beyond the log": func(_ *faults.Disk, fs afero.Fs, _ []string) error {
			return fs.Rename(stateDir+"/acked-0-0-0", stateDir+"/acked-900-900-90000")
		},
	} {
		disk := faults.New(faults.Options{})
		fs, sink := disk.Process(faults.ProcessOptions{}), &receiver{down: true}
		r := open(t, fs, sink, &counter{name: "a", lines: 30})
		require.ErrorIs(t, r.settle(), errOutage)
		require.NoError(t, r.Close())
		segments, err := afero.Glob(fs, stateDir+"/wal/*")
		require.NoError(t, err)
		require.NoError(t, harm(disk, fs, segments))

		_, err = tryOpen(fs, shipper.Options{Sink: sink}, 0)
		require.ErrorIs(t, err, shipper.ErrDamaged, name)
		assert.Zero(t, fs.OpenHandles(), name)
	}
}

func TestTheLogIsNotReadWhileTheSinkKeepsUp(t *testing.T) {
	disk, sink := faults.New(faults.Options{}), &receiver{}
	r := open(t, disk.Process(faults.ProcessOptions{}), sink, &counter{name: "a", lines: 40})
	disk.Inject(faults.Rule{Op: faults.OpRead, UntilHealed: true})
	require.NoError(t, r.settle())
	require.Equal(t, lines("a", 40), sink.bodies)
}

func TestARefusedDeliveryOutlivesItsBatch(t *testing.T) {
	for refused := 1; refused <= 3; refused++ {
		sink, attempts := &receiver{}, 0
		flaky := sinkFunc(func(ctx context.Context, d shipper.Delivery) error {
			if attempts++; attempts == refused {
				return errOutage
			}
			return sink.Deliver(ctx, d)
		})
		r := open(t, faults.New(faults.Options{}).Process(faults.ProcessOptions{}), flaky, &counter{name: "a", lines: 40})
		require.ErrorIs(t, r.settle(), errOutage)
		require.Equal(t, lines("a", 40), sink.bodies)
	}
}
