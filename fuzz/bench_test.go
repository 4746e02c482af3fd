package fuzz_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/fuzz"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

func BenchmarkExplore(b *testing.B) {
	totals, err := fuzz.Explore(b.Context(), subjects.Reference(), fuzz.Campaign{Scenarios: b.N})
	require.NoError(b, err)
	require.Empty(b, totals.Findings)
	b.ReportMetric(float64(totals.CrashStates)/b.Elapsed().Seconds(), "states/s")
}
