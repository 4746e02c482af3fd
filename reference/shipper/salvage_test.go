package shipper_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/feed"
	"github.com/shipwreck/shipwreck/reference/shipper"
)

// A stalled shipper has delivered the first lines of a source, and has the next in its
// backlog. The source has gained more since.
const deliveredLines, stalledLines, grownLines = 10, 30, 34

// stall returns the sink, which refuses to see a stream and a number name two records.
func stall(t *testing.T, fs afero.Fs) *receiver {
	t.Helper()
	named := map[string]string{}
	sink, source := &receiver{}, &counter{name: "a", lines: deliveredLines}
	sink.notify = func(told string) {
		fields := strings.Fields(told)
		if was, seen := named[fields[0]]; seen {
			require.Equal(t, was, fields[1], fields[0])
		}
		named[fields[0]] = fields[1]
	}
	r := open(t, fs, sink, source)
	require.NoError(t, r.settle())
	sink.down, source.lines = true, stalledLines
	require.ErrorIs(t, r.settle(), errOutage)
	require.NoError(t, r.Close())
	sink.down = false
	return sink
}

func salvage(fs afero.Fs, sources ...feed.Source) (shipper.Salvaged, error) {
	return shipper.Salvage(fs, shipper.Options{StateDir: stateDir, Sink: &receiver{}, Sources: sources, SegmentBytes: 400, Rand: rand.NewChaCha8([32]byte{7})})
}

func resume(fs afero.Fs, sink shipper.Sink, sources ...feed.Source) error {
	r, err := tryOpen(fs, shipper.Options{Sink: sink, Sources: sources}, 9)
	if err != nil {
		return err
	}
	return errors.Join(r.settle(), r.Close())
}

func (r *receiver) lacks(count int) []string {
	return slices.DeleteFunc(lines("a", count), func(line string) bool { return slices.Contains(r.bodies, line) })
}

// eachHarm damages each segment of the state that stall leaves, in every way in turn.
func eachHarm(t *testing.T, stall func(*testing.T, afero.Fs) *receiver, check func(about string, fs afero.Fs, sink *receiver)) {
	t.Helper()
	model := afero.NewMemMapFs()
	stall(t, model)
	segments, err := afero.Glob(model, stateDir+"/wal/*.wal")
	require.NoError(t, err)
	require.Greater(t, len(segments), 1)
	for _, path := range segments {
		sound, err := afero.ReadFile(model, path)
		require.NoError(t, err)
		harms := map[string][]byte{"removed": nil, "emptied": {}}
		for at := 0; at < len(sound); at += 53 {
			flipped, zeroed := slices.Clone(sound), slices.Clone(sound)
			flipped[at] ^= 4
			clear(zeroed[at:min(at+100, len(sound))])
			harms[fmt.Sprint("flipped at ", at)], harms[fmt.Sprint("zeroed at ", at)], harms[fmt.Sprint("cut at ", at)] = flipped, zeroed, sound[:at:at]
		}
		for name, data := range harms {
			fs := afero.NewMemMapFs()
			sink := stall(t, fs)
			require.NoError(t, fs.Remove(path))
			if data != nil {
				require.NoError(t, afero.WriteFile(fs, path, data, 0o640))
			}
			check(path+", "+name, fs, sink)
		}
	}
}

func TestSalvageReadsAgainWhatTheSourceStillHas(t *testing.T) {
	exact, runs := 0, 0
	eachHarm(t, stall, func(about string, fs afero.Fs, sink *receiver) {
		_, err := salvage(fs, &counter{name: "a", lines: grownLines})
		require.NoError(t, err, about)
		require.NoError(t, resume(fs, sink, &counter{name: "a", lines: grownLines}), about)
		require.Empty(t, sink.lacks(grownLines), about)
		if runs++; slices.Equal(sink.bodies, lines("a", grownLines)) {
			exact++
		}
	})
	assert.Greater(t, exact, runs*3/4, "only damage to a position or an acknowledgement repeats records")
}

func TestASalvagedLogCanBeSalvagedAgain(t *testing.T) {
	salvaged := func(t *testing.T, fs afero.Fs) *receiver {
		t.Helper()
		sink := stall(t, fs)
		segments, err := afero.Glob(fs, stateDir+"/wal/*.wal")
		require.NoError(t, err)
		require.NoError(t, fs.Remove(segments[2]))
		_, err = salvage(fs, &counter{name: "a", lines: stalledLines})
		require.NoError(t, err)
		return sink
	}
	eachHarm(t, salvaged, func(about string, fs afero.Fs, sink *receiver) {
		// A stream id that was drawn from the same seed would name other records.
		sink.notify = nil
		_, err := salvage(fs, &counter{name: "a", lines: grownLines})
		require.NoError(t, err, about)
		require.NoError(t, resume(fs, sink, &counter{name: "a", lines: grownLines}), about)
		require.Empty(t, sink.lacks(grownLines), about)
	})
}

func TestSalvageShipsWhatIsSoundAndCountsTheRest(t *testing.T) {
	eachHarm(t, stall, func(about string, fs afero.Fs, sink *receiver) {
		found, err := salvage(fs)
		require.NoError(t, err, about)
		require.NoError(t, resume(fs, sink), about)
		missing := sink.lacks(stalledLines)
		require.LessOrEqual(t, len(missing), 6, "%s: a segment holds no more", about)
		if !found.EndLost {
			require.GreaterOrEqual(t, found.RecordsLost, uint64(len(missing)), about)
		}
	})
}

func TestSalvageLeavesASoundStateAloneAndNeedsTheLock(t *testing.T) {
	disk := faults.New(faults.Options{})
	fs := disk.Process(faults.ProcessOptions{})
	sink := stall(t, fs)
	found, err := salvage(fs)
	require.NoError(t, err)
	assert.Zero(t, found)
	r := open(t, fs, sink)
	_, err = salvage(fs)
	require.ErrorIs(t, err, shipper.ErrLocked)
	require.NoError(t, r.settle())
	assert.Equal(t, lines("a", stalledLines), sink.bodies)
}

func TestSalvageMendsABookmarkBeyondTheLog(t *testing.T) {
	fs := afero.NewMemMapFs()
	sink := stall(t, fs)
	require.NoError(t, fs.Rename(stateDir+"/acked-0-0-0", stateDir+"/acked-900-900-90000"))
	found, err := salvage(fs)
	require.NoError(t, err)
	assert.True(t, found.EndLost)
	require.NoError(t, resume(fs, sink, &counter{name: "a", lines: grownLines}))
	assert.Subset(t, sink.bodies, lines("a", grownLines))
}

func TestSalvageCanBeInterruptedAnywhere(t *testing.T) {
	run := func(fs afero.Fs, _ func(string)) error {
		_, err := salvage(fs, &counter{name: "a", lines: grownLines})
		return err
	}
	report, err := faults.Explore(faults.Experiment{
		Setup: func(fs afero.Fs) error {
			stall(t, fs)
			segments, err := afero.Glob(fs, stateDir+"/wal/*.wal")
			return errors.Join(err, fs.Remove(segments[len(segments)-3]))
		},
		Workload: run, Kills: true, Limit: faults.Limit{States: 6},
		Check: func(crashed afero.Fs, _ []string) error {
			// A check is itself crashed and run again, so it must not drain the backlog.
			fs, sink := afero.NewMemMapFs(), &receiver{}
			if err := afero.Walk(crashed, stateDir, func(path string, info os.FileInfo, err error) error {
				if err != nil || info.IsDir() {
					return errors.Join(err, fs.MkdirAll(path, 0o750))
				}
				data, err := afero.ReadFile(crashed, path)
				return errors.Join(err, afero.WriteFile(fs, path, data, 0o640))
			}); err != nil {
				return err
			}
			err := resume(fs, sink, &counter{name: "a", lines: grownLines})
			if errors.Is(err, shipper.ErrDamaged) {
				err = errors.Join(run(fs, nil), resume(fs, sink, &counter{name: "a", lines: grownLines}))
			}
			if err == nil && !slices.Equal(sink.bodies, lines("a", grownLines)[deliveredLines:]) {
				err = fmt.Errorf("the sink got %v", sink.bodies)
			}
			return err
		},
	})
	require.NoError(t, err)
	require.NoError(t, report.Err())
	t.Log(report)
}

func TestASourceThatCannotBeReadDuringASalvageLosesNothing(t *testing.T) {
	eachHarm(t, stall, func(about string, fs afero.Fs, sink *receiver) {
		_, err := salvage(fs, &counter{name: "a", lines: grownLines, err: os.ErrPermission})
		require.NoError(t, err, about)
		require.NoError(t, resume(fs, sink, &counter{name: "a", lines: grownLines}), about)
		require.Empty(t, sink.lacks(grownLines), about)
	})
}

func TestWhatASalvageHasSeenArrivesThoughTheSourceThenLosesIt(t *testing.T) {
	eachHarm(t, stall, func(about string, fs afero.Fs, sink *receiver) {
		found, err := salvage(fs, &counter{name: "a", lines: grownLines})
		require.NoError(t, err, about)
		require.NoError(t, resume(fs, sink), about)
		if found.RecordsLost > 0 || found.EndLost {
			require.Empty(t, sink.lacks(grownLines), about)
		}
	})
}
