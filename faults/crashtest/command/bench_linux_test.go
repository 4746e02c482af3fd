package command_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
)

// BenchmarkCommand compares a search to as many bare starts of the same check on the finished run
// in a real directory, with as many workers. Its ratio is the first rate over the second. Its
// whole-ratio also counts the time before the first state, in which the program itself runs.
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
			var whole, searching, starting cost
			for b.Loop() {
				began, firstState := spent(), sync.OnceValue(spent)
				r, err := command.Run(b.Context(), command.Test{
					Setup: c.setup, Args: sh(c.program), Check: c.check,
					Options: search.Options{States: 2000, Workers: workers, Progress: func(search.Progress) { firstState() }},
				})
				require.NoError(b, err)
				require.False(b, r.Inconclusive() || r.Report.Failed())
				states += r.Report.Coverage.States
				whole.addSince(began)
				searching.addSince(firstState())

				began = spent()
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
				starting.addSince(began)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(states)/float64(b.N), "states")
			b.ReportMetric(float64(states)/searching.wall.Seconds(), "states/s")
			b.ReportMetric(float64(states)/starting.wall.Seconds(), "bare-starts/s")
			b.ReportMetric(starting.wall.Seconds()/searching.wall.Seconds(), "ratio")
			b.ReportMetric(starting.wall.Seconds()/whole.wall.Seconds(), "whole-ratio")
			b.ReportMetric(float64(states)/whole.cpu.Seconds(), "states/cpu-s")
		})
	}
}

// A cost is time by the clock, and on a processor for this process and all that it has waited for.
type cost struct{ wall, cpu time.Duration }

func spent() cost {
	c := cost{wall: time.Duration(time.Now().UnixNano())}
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // It fails only for a bad argument.
		c.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return c
}

func (c *cost) addSince(began cost) {
	now := spent()
	c.wall, c.cpu = c.wall+now.wall-began.wall, c.cpu+now.cpu-began.cpu
}
