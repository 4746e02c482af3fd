package command_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// BenchmarkCommand compares whole tests, with their mounts and their recording, to as many bare
// starts of the same check on the finished run in a real directory, with as many workers.
// Its ratio is the first rate over the second.
func BenchmarkCommand(b *testing.B) {
	need(b, mount.Available())
	for _, c := range []struct{ name, needs, setup, program, check string }{
		{
			name: "grep", needs: "grep", setup: `echo 0 >f`,
			program: `for n in $(seq 300); do echo $n >t; sync t; mv t f; sync .; echo $n; done`,
			check:   `grep -q '^[0-9]' f`,
		},
		{
			name: "sqlite3", needs: "sqlite3", setup: `sqlite3 db 'create table t(n)'`,
			program: `for n in $(seq 50); do sqlite3 db "pragma synchronous=extra; insert into t values($n)"; echo $n; done`,
			check:   `[ "$(sqlite3 db 'select count(*) from t')" -ge "$(wc -l <"$SHIPWRECK_OUTPUT")" ]`,
		},
	} {
		b.Run(c.name, func(b *testing.B) {
			_, err := exec.LookPath(c.needs)
			need(b, err)
			dir, workers := b.TempDir(), runtime.GOMAXPROCS(0)
			bare := func(script string) error {
				start := exec.CommandContext(b.Context(), "/bin/sh", "-c", script)
				start.Dir, start.Env = dir, append(os.Environ(), "SHIPWRECK_OUTPUT="+dir+"/output")
				return start.Run()
			}
			require.NoError(b, bare(fmt.Sprintf("%s; (%s) >output", c.setup, c.program)))
			var states int
			var searching, starting time.Duration
			for b.Loop() {
				began := time.Now()
				r, err := command.Run(b.Context(), command.Test{
					Setup: c.setup, Args: sh(c.program), Check: c.check, Options: search.Options{States: 2000, Workers: workers},
				})
				require.NoError(b, err)
				require.False(b, r.Inconclusive() || r.Report.Failed())
				states, searching = states+r.Report.Coverage.States, searching+time.Since(began)

				began = time.Now()
				var group errgroup.Group
				var started atomic.Int64
				for range r.Workers {
					group.Go(func() (err error) {
						for err == nil && started.Add(1) <= int64(r.Report.Coverage.States) {
							err = bare(c.check)
						}
						return err
					})
				}
				require.NoError(b, group.Wait())
				starting += time.Since(began)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(states)/float64(b.N), "states")
			b.ReportMetric(float64(states)/searching.Seconds(), "states/s")
			b.ReportMetric(float64(states)/starting.Seconds(), "bare-starts/s")
			b.ReportMetric(starting.Seconds()/searching.Seconds(), "ratio")
		})
	}
}
