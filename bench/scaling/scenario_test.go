package scaling

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench/internal/stepped"
	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios/kinds"
	"github.com/shipwreck/shipwreck/scenarios/sim"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// BenchmarkScenario plays and judges one run of the reference, in which a log is rotated again and again.
func BenchmarkScenario(b *testing.B) {
	defer sim.SpaceOutCollections()()
	const round = "start\nrepeat %d\nwrite app.log 5\n%s\nend"
	for _, c := range []struct {
		name     string
		size     int
		rotation string
	}{
		{"one-kept", 300, "wait\nrename app.log app.log.1"},
		{"copied", 300, "wait\ncopy app.log app.log.1\ntruncate app.log\nwait\nremove app.log.1"},
		{"all-kept", 30, "wait\nrename app.log app.log.$i"},
		{"all-kept-unseen", 100, "rename app.log app.log.$i"},
	} {
		b.Run(c.name, func(b *testing.B) {
			reference := subjects.Reference()
			tenfold(b, c.size, func(size int) stepped.Stopwatch {
				parsed, err := kinds.Parse(c.name, fmt.Appendf(nil, round, size, c.rotation))
				require.NoError(b, err)
				return timed(func() {
					run, err := sim.Case{Script: parsed, Subject: reference, Profile: faults.Posix}.Play(b.Context(), sim.CrashFree(1))
					require.NoError(b, err)
					require.Empty(b, kinds.Of(parsed).Checker.Check(run.History, reference.Claims).Violations)
				})
			})
		})
	}
}

// BenchmarkPoller is the least that any poller could do with a log whose rotations are all kept, and
// may all grow: after each, it lists the directory and looks at every file once.
func BenchmarkPoller(b *testing.B) {
	tenfold(b, 30, func(size int) stepped.Stopwatch {
		fs := faults.New(faults.Options{}).Process(faults.ProcessOptions{})
		return timed(func() {
			for i := range size {
				require.NoError(b, appendTo(fs, "/app.log."+strconv.Itoa(i), false))
				files, err := afero.ReadDir(fs, "/")
				require.NoError(b, err)
				require.Len(b, files, i+1)
			}
		})
	})
}
