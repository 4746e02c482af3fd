package scaling

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/check"
	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// BenchmarkOracle judges what the reference did in a scenario that grows in one way.
// The time is that of [spec.Check], with its porcupine models.
func BenchmarkOracle(b *testing.B) {
	for _, c := range []struct {
		name     string
		size     int
		scenario string
	}{
		{"lines", 10_000, "write app.log %d\nstart"},
		{"equal-lines", 10_000, "write app.log %d same\nstart"},
		{"files", 200, "repeat %d\nwrite $i.log 5\nend\nstart"},
		{"waits", 1_000, "start\nrepeat %d\nwrite app.log 1\nawait app.log#$i\nend"},
		{"settles", 1_000, "start\nrepeat %d\nwrite app.log 1\nsettle\nend"},
		{"kills", 500, "start\nrepeat %d\nwrite app.log 5\nwait\nkill\nstart\nend"},
		{"rotations", 300, "start\nrepeat %d\nwrite app.log 5\nwait\nremove app.log\nend"},
		{"log", 2_000, "start\nclients 8 calls=%d"},
		{"broker", 2_000, "partitions 4\nstart\nclients 8 calls=%d"},
		{"queues", 1_000, "queues a,b\nstart\nclients 8 calls=%d"},
	} {
		b.Run(c.name, func(b *testing.B) {
			reference, histories := subjects.Reference(), map[int]func() history.History{}
			var checker check.Checker
			for _, size := range []int{c.size, 10 * c.size} {
				histories[size] = sync.OnceValue(func() history.History {
					parsed, err := kinds.Parse(c.name, fmt.Appendf(nil, c.scenario, size))
					require.NoError(b, err)
					checker = kinds.Of(parsed).Checker
					run, err := sim.Case{Script: parsed, Subject: reference, Profile: faults.Posix}.Play(b.Context(), sim.CrashFree(1))
					require.NoError(b, err)
					return run.History
				})
			}
			tenfold(b, c.size, func(size int) stepped.Stopwatch {
				events := histories[size]()
				return timed(func() { require.Empty(b, checker.Check(events, reference.Claims).Violations) })
			})
		})
	}
}
