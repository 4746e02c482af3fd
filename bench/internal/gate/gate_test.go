package gate

import (
	"bytes"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/stepped"
)

func small(names ...string) (picked []stepped.Workload) {
	for _, w := range stepped.All() {
		if w.Records = min(w.Records, 400); len(names) == 0 || slices.Contains(names, w.Name) {
			picked = append(picked, w)
		}
	}
	return picked
}

func counted(t *testing.T, workloads []stepped.Workload) []Count {
	t.Helper()
	counts, err := CountAll(workloads)
	require.NoError(t, err)
	return counts
}

func TestCountsRepeat(t *testing.T) {
	require.NoError(t, CheckCounts(counted(t, small()), counted(t, small())))
}

// A plant is a planted bug in how files are used, which stands between the reference and the meter.
type plant struct {
	afero.Fs
	atSync func(afero.File)
	atRead func(data []byte)
}

func (p plant) Open(name string) (afero.File, error) { return p.OpenFile(name, os.O_RDONLY, 0) }

func (p plant) OpenFile(name string, flag int, perm fs.FileMode) (afero.File, error) {
	file, err := p.Fs.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return plantedFile{file, p}, nil
}

type plantedFile struct {
	afero.File
	plant plant
}

func (f plantedFile) Sync() error {
	if f.plant.atSync != nil {
		f.plant.atSync(f.File)
	}
	return f.File.Sync()
}

func (f plantedFile) Read(into []byte) (int, error) {
	n, err := f.File.Read(into)
	if f.plant.atRead != nil && strings.HasSuffix(f.Name(), ".log") {
		f.plant.atRead(into[:n])
	}
	return n, err
}

func (p plant) in(name string) []stepped.Workload {
	w := small(name)[0]
	return []stepped.Workload{{Name: name, Records: w.Records, Run: func(env *stepped.Env, records int) error {
		p.Fs = env.FS
		env.FS = p
		return w.Run(env, records)
	}}}
}

func TestOneExtraSyncFailsTheGate(t *testing.T) {
	for _, name := range []string{"ship/backlog", "wal/append", "broker/produce", "flow/create"} {
		var last afero.File
		once := plant{atSync: func(file afero.File) {
			if info, _ := file.Stat(); !info.IsDir() && file != last {
				last = file
				require.NoError(t, file.Sync())
			}
		}}
		err := CheckCounts(counted(t, plant{}.in(name)), counted(t, once.in(name)))
		require.ErrorIs(t, err, ErrCountsDiffer)
		assert.Regexp(t, `WORSE +`+name+` +syncs`, err.Error())
	}
}

var keptLine []byte

func TestAnAllocationForEachLineFailsTheGate(t *testing.T) {
	copying := plant{atRead: func(data []byte) {
		for line := range bytes.Lines(data) {
			keptLine = bytes.Clone(line)
		}
	}}
	err := CheckCounts(counted(t, plant{}.in("ship/backlog")), counted(t, copying.in("ship/backlog")))
	require.ErrorIs(t, err, ErrCountsDiffer)
	assert.Regexp(t, `^[^\n]*\n +WORSE +ship/backlog +allocations[^\n]*$`, err.Error())
}

func TestTheMeterCountsOnlyWhatIsMeasuredAndNotTheDisk(t *testing.T) {
	data := make([]byte, 100)
	counts := counted(t, []stepped.Workload{{Name: "known", Records: 1000, Run: func(env *stepped.Env, records int) error {
		file, err := env.FS.Create("/file")
		for n := 0; n < 2*records && err == nil; n++ {
			if n == records {
				env.Meter(true)
			}
			_, _ = file.Write(data)
			_, _ = file.ReadAt(data[:10], 0)
			keptLine, err = bytes.Clone(data), file.Sync()
		}
		env.Meter(false)
		return err
	}}})
	require.NoError(t, CheckCounts([]Count{
		{"known", records, 1000}, {"known", syncs, 1000}, {"known", calls, 3000},
		{"known", bytesWritten, 100_000}, {"known", bytesRead, 10_000}, {"known", allocations, 1000},
	}, counts))
}

func TestABaselineHoldsEveryCountBothWays(t *testing.T) {
	baseline := []Count{{"a", records, 100}, {"a", syncs, 10}, {"a", calls, 30}, {"a", allocations, 1000}, {"b", syncs, 1}}
	parsed, err := Parse(Format(baseline))
	require.NoError(t, err)
	require.Equal(t, baseline, parsed)

	now := []Count{{"a", records, 100}, {"a", syncs, 11}, {"a", calls, 29}, {"a", allocations, 1030}, {"c", syncs, 2}}
	assert.Equal(t, `the counts differ from the baseline: WORSE a syncs 11, was 10 0.1100 a record, was 0.1000 `+
		`better a calls 29, was 30 0.2900 a record, was 0.3000 new c syncs 2 gone b syncs was 1`,
		strings.Join(strings.Fields(CheckCounts(baseline, now).Error()), " "))
	updated := Updated(baseline, now)
	require.NoError(t, CheckCounts(updated, now))
	assert.Equal(t, baseline[3], updated[3], "a count within its allowance is left as it is")
	require.Error(t, CheckCounts(baseline[3:4], []Count{{"a", allocations, 1031}}))
}

func TestABadBaselineIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                               `it starts with ""`,
		"format 2\n":                     `only "format 1" is known`,
		"format 1\na syncs\n":            "line 2",
		"format 1\n\na syncs -1\n":       "line 3",
		"format 1\n<<<<<<< HEAD\n":       "line 2",
		"format 1\na syncs 1\na syncs 2": "counted twice",
	} {
		_, err := Parse([]byte(text))
		require.ErrorContains(t, err, want)
	}
}

// conclusions compares many runs on a machine that drifts threefold from round to round, and
// stalls one run in twenty.
func conclusions(slowdown, noise float64) map[Conclusion]int {
	const runs, rounds = 2000, 21
	random, found := rand.New(rand.NewPCG(1, 0)), map[Conclusion]int{}
	for range runs {
		var times [3][rounds]float64
		for round := range rounds {
			drift := 1 + 2*random.Float64()
			for i, cost := range []float64{1, 1, slowdown} {
				if times[i][round] = cost * drift * math.Exp(noise*random.NormFloat64()); random.IntN(20) == 0 {
					times[i][round] *= 3
				}
			}
		}
		found[compareTimes("", "", [3][]float64{times[0][:], times[1][:], times[2][:]}).Conclusion]++
	}
	return found
}

func TestTimeIsComparedWithTheNoise(t *testing.T) {
	assert.Greater(t, conclusions(1, 0.03)[NotSlower], 1950, "equal builds")
	assert.Greater(t, conclusions(0.5, 0.03)[NotSlower], 1950, "a faster build")
	assert.Greater(t, conclusions(1.25, 0.03)[Slower], 1900, "a slower build")
	for _, noise := range []float64{0.03, 0.1, 0.5} {
		assert.LessOrEqual(t, conclusions(1, noise)[Slower], 2, "equal builds, with noise of %v", noise)
		assert.LessOrEqual(t, conclusions(1.5, noise)[NotSlower], 10, "noise of %v must not hide a slowdown", noise)
	}
}

func TestTheChanceOfBeingSlowest(t *testing.T) {
	assert.InDelta(t, 1, chanceOfSlowest(0, 500), 1e-9)
	assert.InDelta(t, 7.0/27, chanceOfSlowest(2, 3), 1e-9)
	assert.Less(t, chanceOfSlowest(FewestRounds, FewestRounds), falseAlarm)
	assert.Greater(t, chanceOfSlowest(FewestRounds-1, FewestRounds-1), falseAlarm)
}
