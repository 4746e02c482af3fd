package faults_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
)

func syncPath(fsys afero.Fs, name string) error {
	f, err := fsys.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// saving replaces /config with "new" and then promises it.
func saving(syncDir bool) faults.Experiment {
	return faults.Experiment{
		Setup: func(fsys afero.Fs) error { return afero.WriteFile(fsys, "/config", []byte("old"), 0o644) },
		Workload: func(fsys afero.Fs, ack func(string)) error {
			err := replace(fsys, "new", true)
			if err == nil && syncDir {
				err = syncPath(fsys, "/")
			}
			if err == nil {
				ack("new")
			}
			return err
		},
		Check: func(fsys afero.Fs, acked []string) error {
			data, err := afero.ReadFile(fsys, "/config")
			if text := string(data); err == nil && text != "new" && (text != "old" || len(acked) > 0) {
				return fmt.Errorf("config holds %q", text)
			}
			return err
		},
	}
}

func explore(t *testing.T, e faults.Experiment) *faults.Report {
	t.Helper()
	report, err := faults.Explore(e)
	require.NoError(t, err)
	return report
}

// The failing image was already checked, and passed, before the promise.
func TestExploreFindsAPromiseMadeTooEarly(t *testing.T) {
	assert.Equal(t, `config holds "old"
power was lost after call 4, at the end, and this did not survive:
  4  rename /config.tmp to /config   (/ was never synced)`, explore(t, saving(false)).String())

	sound := saving(true)
	sound.Kills, sound.CrashRecovery = true, true
	require.NoError(t, explore(t, sound).Err())

	sound.Profile = faults.Hostile
	require.ErrorIs(t, explore(t, sound).Err(), fs.ErrNotExist)
}

func TestExploreFindsRecoveryThatTrustsTheCache(t *testing.T) {
	e := saving(true)
	e.Recover = func(fsys afero.Fs, ack func(string)) error {
		data, err := afero.ReadFile(fsys, "/config")
		if string(data) == "new" {
			ack("new")
		}
		return err
	}
	require.NoError(t, explore(t, e).Err())
	e.Kills = true
	assert.Equal(t, `config holds "old"
the process was killed after call 4, before syncdir /
power was lost after call 4, at the end, and this did not survive:
  4  rename /config.tmp to /config   (/ was never synced)`, explore(t, e).String())
}

func TestExploreFindsRecoveryThatCannotBeCrashed(t *testing.T) {
	e := saving(true)
	e.Recover = func(fsys afero.Fs, _ func(string)) error {
		data, err := afero.ReadFile(fsys, "/config")
		if err != nil {
			return err
		}
		return afero.WriteFile(fsys, "/config", data, 0o644)
	}
	require.NoError(t, explore(t, e).Err())
	e.CrashRecovery = true
	failure := explore(t, e).Failure
	require.NotNil(t, failure)
	require.EqualError(t, failure.Err, `config holds ""`)
	require.Len(t, failure.Crashes, 2)
	assert.Equal(t, faults.Call{Op: faults.OpWrite, Path: "/config"}, failure.Crashes[1].Next)
}

func TestExploreWithRules(t *testing.T) {
	e := saving(true)
	e.Rules = []faults.Rule{{Op: faults.OpSync}}
	require.NoError(t, explore(t, e).Err(), "giving up after a failed sync is safe")

	e.Workload = func(fsys afero.Fs, _ func(string)) error {
		err := afero.WriteFile(fsys, "/tmp", []byte("new"), 0o644)
		for err == nil && errors.Is(syncPath(fsys, "/tmp"), syscall.EIO) {
			t.Log("retrying the sync")
		}
		return errors.Join(err, fsys.Rename("/tmp", "/config"))
	}
	require.ErrorContains(t, explore(t, e).Err(), "3  sync /tmp   (it failed")

	e = saving(true)
	e.Rules = []faults.Rule{{Op: faults.OpSync, Path: "/elsewhere"}}
	assert.Equal(t, `inconclusive: rule "sync /elsewhere: EIO, keep, once" never fired`, explore(t, e).String())
}

func TestExploreSaysWhenItSampled(t *testing.T) {
	e := saving(true)
	e.Limit.States = 2
	assert.Regexp(t, `^ok: \d+ states at 6 crash points, not exhaustive at 2 of them$`, explore(t, e).String())
}

func TestExploreTakesConcurrentWorkloads(t *testing.T) {
	names := []string{"/a", "/b", "/c"}
	var mostAcked int
	report := explore(t, faults.Experiment{
		Workload: func(fsys afero.Fs, ack func(string)) error {
			done := make(chan error)
			for _, name := range names {
				go func() {
					err := errors.Join(afero.WriteFile(fsys, name, nil, 0o644), syncPath(fsys, "/"))
					ack(name)
					done <- err
				}()
			}
			return errors.Join(<-done, <-done, <-done)
		},
		Check: func(fsys afero.Fs, acked []string) error {
			mostAcked = max(mostAcked, len(acked))
			if slices.ContainsFunc(acked, func(name string) bool { return second(fsys.Stat(name)) != nil }) {
				return os.ErrNotExist
			}
			return nil
		},
	})
	require.NoError(t, report.Err())
	assert.Len(t, names, mostAcked)
}

func TestExploreRefusesABrokenExperiment(t *testing.T) {
	for want, breakIt := range map[string]func(*faults.Experiment){
		"needs a Workload": func(e *faults.Experiment) { e.Check = nil },
		"syntax error":     func(e *faults.Experiment) { e.Rules = []faults.Rule{{Path: "["}} },
		"setting up":       func(e *faults.Experiment) { e.Setup = func(afero.Fs) error { return os.ErrInvalid } },
		"with no fault":    func(e *faults.Experiment) { e.Workload = func(afero.Fs, func(string)) error { return os.ErrInvalid } },
	} {
		e := saving(true)
		breakIt(&e)
		require.ErrorContains(t, second(faults.Explore(e)), want)
	}
}
