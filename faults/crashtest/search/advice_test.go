package search_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// carelessSteps interleaves some sound updates, and leaves out half of their syncs.
func carelessSteps(random *rand.Rand) (steps []string) {
	updates := [][]string{
		strings.Split("write /t new;sync /t;rename /t /f;sync /;ack /f", ";"),
		strings.Split("write /u n;append /u ew;sync /u;rename /u /g;sync /;ack /g", ";"),
		strings.Split("append /log a;sync /log;ack a;append /log b;sync /log;ack b", ";"),
	}
	for len(updates) > 0 {
		i := random.IntN(len(updates))
		if step := updates[i][0]; !strings.HasPrefix(step, "sync") || random.IntN(2) == 0 {
			steps = append(steps, step)
		}
		if updates[i] = updates[i][1:]; len(updates[i]) == 0 {
			updates = slices.Delete(updates, i, i+1)
		}
	}
	return steps
}

func checkCareless(p *process, acked []string) error {
	records := slices.DeleteFunc(slices.Clone(acked), func(ack string) bool { return ack[0] == '/' })
	return errors.Join(oldOrNew("/f", "/g")(p, acked), holdsAcked(p, records))
}

const carelessSetup = "write /f old; write /g old; write /log"

// withFix puts a cause's sync into the steps, as late as its advice allows.
func withFix(t *testing.T, steps []string, c *search.Cause) []string {
	t.Helper()
	disk := faults.New(faults.Options{})
	p := &process{Fs: disk.Process(faults.ProcessOptions{})}
	require.NoError(t, p.do(carelessSetup))
	name := c.Lost.MissingSync.Path
	for i, step := range steps {
		require.NoError(t, p.do(step))
		if c.Opens.Promise && len(p.acked) > c.Opens.From || !c.Opens.Promise && disk.Calls() >= c.Opens.Call.Number {
			return slices.Insert(steps, i, "sync "+name)
		}
		if renamed, ok := strings.CutPrefix(step, "rename "+name+" "); ok {
			name = renamed
		}
	}
	require.FailNow(t, "the cause names no step")
	return nil
}

// The judge is faults.Explore, which shares the disk with the search and nothing else.
func TestFollowingTheAdviceMendsTheProgram(t *testing.T) {
	for seed := range uint64(6) {
		profile := []faults.Profile{faults.Ext4, faults.Posix}[seed%2]
		steps := carelessSteps(rand.New(rand.NewPCG(seed, 0)))
		for fixes := 0; ; fixes++ {
			workload := strings.Join(steps, ";")
			report, words := (&program{setup: carelessSetup, workload: workload, check: checkCareless}).search(t, search.Options{Profile: profile})
			explored, err := faults.Explore(faults.Experiment{
				Profile: profile,
				Setup:   func(fsys afero.Fs) error { return (&process{Fs: fsys}).do(carelessSetup) },
				Check:   func(fsys afero.Fs, acked []string) error { return checkCareless(&process{Fs: fsys}, acked) },
				Workload: func(fsys afero.Fs, ack func(string)) (err error) {
					for _, step := range steps {
						if promise, ok := strings.CutPrefix(step, "ack "); ok {
							ack(promise)
						}
						err = errors.Join(err, (&process{Fs: fsys}).do(step))
					}
					return err
				},
			})
			require.NoError(t, err)
			about := fmt.Sprintf("seed %d, %s: %s", seed, profile, workload)
			require.Equal(t, explored.Failure != nil, report.Failed(), about)
			if !report.Failed() {
				break
			}
			for _, c := range report.Causes {
				require.True(t, c.Kind == search.MissingSync && c.Confirmed(), "%s\n%s", about, words.Summary(c))
			}
			require.Less(t, fixes, 6, "no more than six syncs are missing; %s", about)
			steps = withFix(t, steps, report.Causes[0])
		}
	}
}
