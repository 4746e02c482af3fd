package measure_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/measure"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// playing reports the rates in turn, and then the error.
func playing(subject string, then error, rates ...float64) measure.Contender {
	return measure.Contender{Subject: subject, Run: func(context.Context) ([]measure.Value, error) {
		if len(rates) == 0 {
			return nil, then
		}
		rate := rates[0]
		rates = rates[1:]
		return []measure.Value{measure.Rate("lines/s", rate), measure.Cost("CPU time", "s", 1000/rate)}, nil
	}}
}

func among(contenders ...measure.Contender) func(context.Context, string) ([]measure.Contender, error) {
	return func(context.Context, string) ([]measure.Contender, error) { return contenders, nil }
}

func race(t *testing.T) (results spec.Results, order []string) {
	t.Helper()
	limit := playing("copy", nil, 8000, 8000, 8000)
	limit.Limit = true
	results, err := measure.Run(t.Context(), t.TempDir(), []measure.Benchmark{{
		Name: "ship/race", Workload: "three rounds",
		Prepare: among(
			playing("ours", nil, 1000, 4000, 2000), playing("slow", nil, 10, 10, 10), playing("a|b", nil, 500, 1000, 250), limit,
			playing("lossy", fmt.Errorf("%w: a line was lost", measure.ErrWrong), 1e9, 1e9),
		),
		Targets: []measure.Target{
			{Measure: "lines/s", Subject: "ours", AtLeast: 5},
			{Measure: "CPU time", Subject: "ours", Against: []string{"slow", "lossy"}, AtLeast: 5},
			{Measure: "lines/s", Subject: "ours", Against: []string{"lossy", "absent"}},
		},
	}}, 3, func(_, subject string, _ int) { order = append(order, subject) })
	require.NoError(t, err)
	return results, order
}

func TestRoundsInterleaveAndRatiosAreTakenWithinThem(t *testing.T) {
	results, order := race(t)
	assert.Equal(t, "ours slow a|b copy lossy slow a|b copy lossy ours a|b copy lossy ours slow", strings.Join(order, " "))
	assert.Equal(t, spec.Measure{Name: "lines/s", Unit: "lines/s", HigherIsBetter: true, Median: 2000, Min: 1000, Max: 4000, Samples: []float64{1000, 4000, 2000}},
		results.Figures[0].Measures[0])
	assert.Equal(t, []spec.Ratio{
		{Benchmark: "ship/race", Measure: "lines/s", Subject: "ours", Against: "a|b", Median: 4, Min: 2, Max: 8, Target: 5},
		{Benchmark: "ship/race", Measure: "CPU time", Subject: "ours", Against: "slow", Median: 200, Min: 100, Max: 400, Target: 5},
	}, results.Ratios)
}

func TestOneBadRepeatLeavesNoFigure(t *testing.T) {
	for want, contender := range map[spec.Verdict][]measure.Contender{
		spec.Fail:         {playing("lossy", measure.ErrWrong, 1)},
		spec.Limit:        {playing("forgetful", measure.ErrUnclaimed, 1)},
		spec.Unsupported:  {playing("unable", errors.ErrUnsupported)},
		spec.Inconclusive: {playing("stuck", errors.New("stuck"), 1), playing("instant", nil, 1, math.Inf(1))},
	} {
		results, err := measure.Run(t.Context(), t.TempDir(), []measure.Benchmark{{Name: "a/b", Prepare: among(contender...)}}, 2, nil)
		require.NoError(t, err)
		for _, f := range results.Figures {
			assert.Equal(t, want, f.Verdict, f.Subject)
			assert.Empty(t, f.Measures, f.Subject)
			assert.NotEmpty(t, f.Unverified, f.Subject)
		}
	}
}

func TestAnInterruptKeepsFinishedBenchmarksAndCleansUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	dir := t.TempDir()
	results, err := measure.Run(ctx, dir, []measure.Benchmark{
		{Name: "a/first", Prepare: among(playing("ours", nil, 1))},
		{Name: "a/second", Prepare: func(_ context.Context, own string) ([]measure.Contender, error) {
			cancel()
			return []measure.Contender{playing("ours", nil, 1)}, os.WriteFile(filepath.Join(own, "file"), nil, 0o600)
		}},
	}, 1, nil)
	require.ErrorIs(t, err, context.Canceled)
	assert.Len(t, results.Figures, 1)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestBenchstatCanTellAnySubjectsApart(t *testing.T) {
	words := map[string]string{
		"mine": "mine", "mine-1": `"mine-1"`, "mine-2": `"mine-2"`, "mine 2": `"mine\x202"`,
		"a_b": "a_b", "a/b": `"a\x2fb"`, "c/d": "c_d", "e f": "e-f",
	}
	var results spec.Results
	for subject := range words {
		results.Figures = append(results.Figures, spec.Figure{Benchmark: "b", Subject: subject, Measures: []spec.Measure{{Name: "s", Unit: "s", Samples: []float64{1}}}})
	}
	samples := measure.Benchstat(results)
	for _, word := range words {
		assert.Contains(t, samples, "BenchmarkB/subject="+word+" 1 1 s\n")
	}
}

func TestTablesAndBenchstat(t *testing.T) {
	results, _ := race(t)
	results.Machine = &spec.Machine{OS: "linux/amd64", Cores: 2, Filesystem: "tmpfs", InMemory: true}
	tables := measure.Tables(results)
	for _, want := range []string{
		"IN MEMORY",
		"| ours         | 2,000 (1,000 to 4,000) | 0.500       |\n",
		`| a\|b         | 500 (250 to 1,000)     | 2.00        |`,
		"| copy (limit) | 8,000 ",
		"- lossy has no figure (fail): wrong delivery: a line was lost\n",
		"| 4.00 (2.00 to 8.00) | 5, missed |",
	} {
		assert.Contains(t, tables, want)
	}
	samples := measure.Benchstat(results)
	assert.Contains(t, samples, "Unit CPU-time-s better=lower\nBenchmarkShip/race/subject=ours 1 1000 lines/s 1 CPU-time-s\n")
	assert.NotContains(t, samples, "lossy")
}
