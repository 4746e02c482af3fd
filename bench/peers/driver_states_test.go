package peers

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/driver"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

// BenchmarkDriverStates takes raft-wal's driver through a scenario that it passes and one that it
// fails, with one process for many recoveries and with a new one for each start. The processor
// time is that of the whole case, in shipwreck and in all its children: the control run, the
// recorded run and the checks that explain a failure count, though they add no state.
func BenchmarkDriverStates(b *testing.B) {
	built := built(b, "raft-wal", "./drivers/raft-wal")
	for _, c := range []struct {
		name, scenario, options string
		verdict                 spec.Verdict
	}{
		{"passes/one-process", "wal/kill", driver.Options, spec.Pass},
		{"fails/one-process", "wal/trim", driver.Options, spec.Fail},
		{"passes/new-processes", "wal/kill", "", spec.Pass},
	} {
		b.Run(c.name, func(b *testing.B) {
			built.Program.Env = map[string]string{driver.OptionsVariable: c.options}
			states, before := 0, cpuTime(b)
			for b.Loop() {
				outcome, err := scenarios.Run(b.Context(), built, catalogued(b, c.scenario), scenarios.Options{Seed: 1, States: 300})
				require.NoError(b, err)
				if outcome.Verdict == spec.Unsupported {
					skip(b, outcome.Reason)
				}
				require.Equal(b, c.verdict, outcome.Verdict, "%s %v", outcome.Reason, outcome.Breaks)
				states += outcome.CrashStates
			}
			b.ReportMetric(float64(states)/(cpuTime(b)-before).Seconds(), "states/cpu-s")
		})
	}
}

// cpuTime is that of this process and of its descendants that have ended.
func cpuTime(b *testing.B) (total time.Duration) {
	b.Helper()
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
