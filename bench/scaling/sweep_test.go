package scaling

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// BenchmarkSweep does what `shipwreck run --shard 0/7` does: every seventh scenario of
// the catalogue, whatever it costs, with the default budget and on every core. Each
// state is played from the start, recovered and judged.
func BenchmarkSweep(b *testing.B) {
	const every = 7
	defer sim.SpaceOutCollections()()
	var cases []scenarios.Case
	for i, c := range scenarios.Cases([]*subject.Subject{subjects.Reference()}, scenarios.Catalog()) {
		if i%every == 0 {
			cases = append(cases, c)
		}
	}
	states := 0
	took := timed(func() {
		for b.Loop() {
			outcomes, err := scenarios.RunAll(b.Context(), cases, scenarios.Options{Seed: 1}, nil)
			require.NoError(b, err)
			for _, outcome := range outcomes {
				require.Equal(b, spec.Pass, outcome.Verdict, outcome.Scenario)
				states += outcome.CrashStates
			}
		}
	})
	b.ReportMetric(float64(states)/float64(b.N), "states")
	b.ReportMetric(float64(states)/took.CPU.Seconds(), "states/CPU-s")
}
