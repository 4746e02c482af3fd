package fuzz_test

import (
	"math/rand/v2"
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

// BenchmarkTry plays inputs such as a fuzzer makes. With -benchtime=Nx they are the same each time.
func BenchmarkTry(b *testing.B) {
	reference := subjects.Reference()
	for _, kind := range fuzz.Kinds(reference) {
		b.Run(string(kind), func(b *testing.B) {
			source := rand.NewChaCha8([32]byte{})
			rng := rand.New(source)
			for b.Loop() {
				scenario, choices := make([]byte, rng.IntN(75)), make([]byte, rng.IntN(64))
				_, _ = source.Read(scenario) // It never fails.
				_, _ = source.Read(choices)
				_, err := fuzz.Try(b.Context(), reference, kind, scenario, choices)
				require.NoError(b, err)
			}
		})
	}
}
