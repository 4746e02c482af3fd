package crashtest_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

// edited returns a test with one change.
func edited(test crashtest.Test, edit func(*crashtest.Test)) crashtest.Test {
	edit(&test)
	return test
}

// onLoss is the lossy journal, with a check that meets the loss in its own way.
func onLoss(react func(dir string) error) crashtest.Test {
	return edited(lossyJournal(), func(test *crashtest.Test) {
		test.Check = func(dir string, acked []string) error {
			if checkJournal(dir, acked) != nil {
				return react(dir)
			}
			return nil
		}
	})
}

func TestRunFailsWithTheReason(t *testing.T) {
	t.Parallel()
	const missingSync = `a write to journal is not synced before the program promises "record-1"`
	var locked bool
	for name, c := range map[string]struct {
		test crashtest.Test
		want []string
	}{
		"a missing sync": {lossyJournal(), []string{missingSync, "record-1 is lost", "on ext4", "confirmed", "replay: "}},
		"a long error": {
			onLoss(func(string) error {
				return errors.New(strings.Repeat("line\n", 20) + strings.Repeat("x", 900) + "\x1b[2J\n" + strings.Repeat("line\n", 20))
			}),
			[]string{strings.Repeat("x", 900) + `\x1b[2J`},
		},
		"an error with no text": {onLoss(func(string) error { return errors.New("") }), []string{missingSync}},
		"a panic":               {onLoss(func(string) error { panic("boom") }), []string{missingSync, "panic: boom", "crashtest_test.go:"}},
		"a Goexit":              {onLoss(func(string) error { runtime.Goexit(); return nil }), []string{missingSync, "have it return an error"}},
		"a fault in a mapping":  {onLoss(readPastTheEnd), []string{missingSync, "panic: runtime error: invalid memory address"}},
		"a lock that stays in the process": {
			edited(lossyJournal(), func(test *crashtest.Test) {
				test.Check = func(dir string, acked []string) error {
					if locked {
						return errors.New("already open")
					}
					err := checkJournal(dir, acked)
					locked = err != nil
					return err
				}
			}),
			[]string{"inconclusive", "record-1 is lost", "already open", "replay: "},
		},
		"a check that fails the finished run": {
			edited(soundJournal(), func(test *crashtest.Test) {
				test.Check = func(string, []string) error { return errors.New("never content") }
			}),
			[]string{"with no crash at all", "never content"},
		},
		"a check that demands what was not promised": {
			edited(soundJournal(), func(test *crashtest.Test) {
				test.Check = func(dir string, _ []string) error { return checkJournal(dir, []string{"record-0"}) }
			}),
			[]string{"No program could pass it", "record-0 is lost"},
		},
		"an error of the set-up": {
			edited(soundJournal(), func(test *crashtest.Test) { test.Setup = func(string) error { return errors.New("no seed") } }),
			[]string{"Setup failed", "no seed"},
		},
		"a panic of the workload": {
			edited(soundJournal(), func(test *crashtest.Test) { test.Workload = func(string, func(string)) error { panic("boom") } }),
			[]string{"Workload failed", "panic: boom"},
		},
		"a workload that does nothing": {idleTest(), []string{"changed nothing"}},
		"no check":                     {edited(soundJournal(), func(test *crashtest.Test) { test.Check = nil }), []string{"either Check or Recover"}},
		"no workload":                  {crashtest.Test{}, []string{"no Workload"}},
		"a negative budget":            {edited(soundJournal(), func(test *crashtest.Test) { test.States = -1 }), []string{"negative"}},
		"an unknown fault":             {edited(soundJournal(), func(test *crashtest.Test) { test.Faults = []crashtest.FaultKind{9} }), []string{"no kind of fault"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := observeRun(t, "TestStore", c.test)
			assert.Contains(t, o.errors, c.want[0])
			for _, want := range c.want[1:] {
				assert.Contains(t, o.errors+o.logs, want)
			}
			assert.LessOrEqual(t, len(o.causes), 1)
		})
	}
}

func idleTest() crashtest.Test {
	return edited(soundJournal(), func(test *crashtest.Test) { test.Workload = func(string, func(string)) error { return nil } })
}

// readPastTheEnd leaves its file open and mapped.
func readPastTheEnd(dir string) error {
	f, err := os.Create(filepath.Join(dir, "empty"))
	if err != nil {
		return err
	}
	mapped, err := syscall.Mmap(int(f.Fd()), 0, 1, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return err
	}
	return fmt.Errorf("read %d", mapped[0])
}

func TestRunPassesAnIdleInputOfAFuzzTest(t *testing.T) {
	t.Parallel()
	assert.Empty(t, observeRun(t, "FuzzStore/seed#0", idleTest()).errors)
}

func TestRunEndsAtAHang(t *testing.T) {
	t.Parallel()
	hang := func(string) error { <-t.Context().Done(); return t.Context().Err() }
	for name, test := range map[string]crashtest.Test{
		"Check hangs": onLoss(hang),
		"Workload failed": edited(soundJournal(), func(test *crashtest.Test) {
			test.Workload = func(dir string, _ func(string)) error { return hang(dir) }
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.Timeout = time.Second
			o := observeRun(t, "TestStore", test)
			assert.Contains(t, o.errors, name)
			assert.Contains(t, o.errors, "has not returned after 1s")
			assert.Contains(t, o.errors, "TestRunEndsAtAHang.func1")
		})
	}
}

// The check is exact both ways: a record that is followed by another was acked before that
// one's write, so an ack that is counted late fails as surely as one that is counted early.
func TestRunCountsAcksExactly(t *testing.T) {
	t.Parallel()
	const writers, each = 4, 4
	var late func(string)
	o := observeRun(t, "TestStore", crashtest.Test{
		Workload: func(dir string, ack func(string)) error {
			j, err := openJournal(dir)
			if err != nil {
				return err
			}
			defer j.file.Close()
			late = ack
			var group errgroup.Group
			for writer := range writers {
				group.Go(func() error {
					for i := range each {
						record := fmt.Sprint(writer, i)
						if err := j.add(record, true); err != nil {
							return err
						}
						ack(record)
					}
					return nil
				})
			}
			return group.Wait()
		},
		Check: func(dir string, acked []string) error {
			late("never written")
			j, err := openJournal(dir)
			if err != nil {
				return err
			}
			j.file.Close()
			for writer := range writers {
				for i := 1; i < each; i++ {
					if slices.Contains(j.records, fmt.Sprint(writer, i)) && !slices.Contains(acked, fmt.Sprint(writer, i-1)) {
						return fmt.Errorf("the ack of %d %d came late", writer, i-1)
					}
				}
			}
			defer clear(acked)
			return checkJournal(dir, acked)
		},
		Options: crashtest.Options{States: 100},
	})
	assert.Empty(t, o.errors)
	assert.Contains(t, o.logs, "at 34 of 34 crash points")
}

func TestRunKeepsOnePathAndNoLock(t *testing.T) {
	t.Parallel()
	var leaked []*os.File
	var dirs []string
	lock := func(dir string) error {
		f, err := os.Open(filepath.Join(dir, "LOCK"))
		if err != nil {
			return err
		}
		leaked, dirs = append(leaked, f), append(dirs, dir)
		return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	}
	sound := soundJournal()
	o := observeRun(t, "TestStore", crashtest.Test{
		Setup: func(dir string) error {
			return errors.Join(os.WriteFile(filepath.Join(dir, "LOCK"), nil, 0o644), lock(dir))
		},
		Workload: func(dir string, ack func(string)) error { return errors.Join(lock(dir), sound.Workload(dir, ack)) },
		Check:    func(dir string, acked []string) error { return errors.Join(lock(dir), sound.Check(dir, acked)) },
		Options:  sound.Options,
	})
	for _, f := range leaked {
		f.Close()
	}
	assert.Empty(t, o.errors)
	assert.Greater(t, len(dirs), 10)
	require.Len(t, slices.Compact(dirs), 1)
	assert.NoDirExists(t, filepath.Dir(dirs[0]))
}

// It is not parallel, because a goroutine that another test ends could hide the one that is left.
func TestRunWaitsForAGoroutineThatIsLeftBusy(t *testing.T) {
	o := observeRun(t, "TestStore", edited(soundJournal(), func(test *crashtest.Test) {
		test.Depth, test.Check = 1, func(dir string, _ []string) error {
			if _, err := os.Stat(filepath.Join(dir, "stray")); err == nil {
				return errors.New("an earlier check has written here")
			}
			go func() {
				for range 30 {
					_ = os.WriteFile(filepath.Join(dir, "stray"), nil, 0o644)
				}
			}()
			return nil
		}
	}))
	assert.Empty(t, o.errors)
}

func TestRunRecordsAChildProcess(t *testing.T) {
	t.Parallel()
	test := crashtest.Test{
		Workload: func(dir string, ack func(string)) error {
			cmd := exec.Command("sh", "-c", "echo text >file")
			cmd.Dir = dir
			defer ack("written")
			return cmd.Run()
		},
		Check: func(dir string, acked []string) error {
			if text, _ := os.ReadFile(filepath.Join(dir, "file")); len(acked) > 0 && string(text) != "text\n" {
				return fmt.Errorf("the file holds %q", text)
			}
			return nil
		},
	}
	assert.Contains(t, observeRun(t, "TestStore", test).errors, `is not synced before the program promises "written"`)
	test.KillsOnly = true
	assert.Empty(t, observeRun(t, "TestStore", test).errors)
}

// The journal never syncs its directory, which ext4 forgives.
func TestRunJudgesByTheChosenProfile(t *testing.T) {
	t.Parallel()
	assert.Empty(t, observeRun(t, "TestStore", soundJournal()).errors)
	strict := edited(soundJournal(), func(test *crashtest.Test) { test.Profile = faults.Posix })
	assert.Contains(t, observeRun(t, "TestStore", strict).errors, "fsync the working directory")
}

func TestRunOnlyLogsAnExcusedCause(t *testing.T) {
	t.Parallel()
	o := observeRun(t, "TestStore", crashtest.Test{
		Setup: func(dir string) error { return os.WriteFile(filepath.Join(dir, "journal"), nil, 0o644) },
		// The sync of the journal would commit the earlier name on a real ext4.
		Workload: func(dir string, ack func(string)) error {
			if err := os.Mkdir(filepath.Join(dir, "sub"), 0o755); err != nil {
				return err
			}
			return journalTest(1, 0, -1).Workload(dir, ack)
		},
		Check: func(dir string, acked []string) (err error) {
			if len(acked) > 0 {
				_, err = os.Stat(filepath.Join(dir, "sub"))
			}
			return err
		},
	})
	assert.Empty(t, o.errors)
	assert.Contains(t, o.logs, "not counted")
	require.Len(t, o.causes, 1)
	assert.Equal(t, search.Excused, o.causes[0].Standing)
}

func TestRunHoldsARecoveryToItsPromises(t *testing.T) {
	t.Parallel()
	for _, synced := range []bool{true, false} {
		o := observeRun(t, "TestStore", edited(soundJournal(), func(test *crashtest.Test) {
			test.Check, test.Recover = nil, func(dir string, acked []string, ack func(string)) error {
				if err := checkJournal(dir, acked); err != nil {
					return err
				}
				j, err := openJournal(dir)
				if err != nil {
					return err
				}
				defer j.file.Close()
				defer ack("recovered")
				return j.add("recovered", synced)
			}
		}))
		if synced {
			assert.Empty(t, o.errors)
		} else {
			assert.Contains(t, o.errors, `in recovery, a write to journal is not synced before the program promises "recovered"`)
		}
	}
}

func TestRunTriesFaults(t *testing.T) {
	t.Parallel()
	test := soundJournal()
	test.Faults = []crashtest.FaultKind{crashtest.IOError, crashtest.ShortWrite, crashtest.FullDisk}
	o := observeRun(t, "TestStore", test)
	assert.Empty(t, o.errors)
	assert.Contains(t, o.logs, "after a fault")

	test.Workload = func(dir string, ack func(string)) error {
		defer ack("record-0")
		return journalTest(1, 0, -1).Workload(dir, func(string) {})
	}
	o = observeRun(t, "TestStore", test)
	require.NotEmpty(t, o.causes)
	assert.Equal(t, search.MishandledFault, o.causes[0].Kind)
}

func TestRunReplaysASavedState(t *testing.T) {
	type sight struct {
		dir, journal string
		acked        []string
	}
	var seen []sight
	test := lossyJournal()
	test.Workload = func(dir string, ack func(string)) error {
		ack("any \xff\n\"bytes\"")
		return lossyJournal().Workload(dir, ack)
	}
	test.Check = func(dir string, acked []string) error {
		journal, _ := os.ReadFile(filepath.Join(dir, "journal"))
		err := checkJournal(dir, acked[min(1, len(acked)):])
		if err != nil {
			seen = append(seen, sight{dir, string(journal), acked})
		}
		return err
	}
	const name = "TestStore/it's_(1)"
	o := observeRun(t, name, soundJournal(), test)
	require.Len(t, o.savedDirs(), 1)
	saved, searched := o.savedDirs()[0], seen
	assert.Contains(t, o.errors, `go test -run '^TestStore$/^it'\''s_\(1\)$'`)

	t.Setenv("SHIPWRECK_REPLAY", saved)
	t.Chdir(t.TempDir())
	seen, test.Workload = nil, func(string, func(string)) error { return errors.New("a replay needs no workload") }
	o = observeRun(t, name, soundJournal(), test)
	assert.Equal(t, "the check fails the state in "+saved+":\n  record-1 is lost\n", o.errors)
	require.Len(t, seen, 1)
	assert.Contains(t, searched, seen[0])

	for list, want := range map[string]string{"format 2\n": "has format 2", "format 1\ntest x": "is damaged", "": "is damaged"} {
		require.NoError(t, os.WriteFile(filepath.Join(saved, "acks.txt"), []byte(list), 0o644))
		assert.Contains(t, observeRun(t, name, test).errors, want)
	}
}

func TestACheckThatFailsTheTestItselfIsToldHow(t *testing.T) {
	requireFUSE(t)
	o, test := &observedT{TB: t, name: "TestJournal"}, lossyJournal()
	test.Check = func(dir string, acked []string) error {
		assert.NoError(o, checkJournal(dir, acked))
		return nil
	}
	t.Setenv("TMPDIR", t.TempDir())
	crashtest.Run(o, test)
	assert.Len(t, o.savedDirs(), 1)
	assert.Contains(t, o.logs, "have it return an error")
}

func TestAStateSavedInFormat1Replays(t *testing.T) {
	t.Setenv("SHIPWRECK_REPLAY", filepath.Join("testdata", "v1"))
	assert.Contains(t, observeRun(t, "TestJournal", lossyJournal()).errors, "record-1 is lost")
}

// BenchmarkSmallStore counts the CPU time of the test process and of its helpers, whose
// start is included.
func BenchmarkSmallStore(b *testing.B) {
	test := journalTest(100, 1000, -1)
	test.States = 0
	benchmarkStates(b, func(o *observedT) { crashtest.Run(o, test) })
}

// benchmarkStates reports how many states a passing search checks in a second of CPU, its helper's included.
func benchmarkStates(b *testing.B, search func(*observedT)) {
	b.Helper()
	requireFUSE(b)
	cpu := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			require.NoError(b, syscall.Getrusage(who, &usage))
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	states, began := 0, cpu()
	for b.Loop() {
		o := &observedT{TB: b}
		search(o)
		require.Empty(b, o.errors)
		var checked int
		_, err := fmt.Sscanf(o.logs[max(strings.Index(o.logs, "Checked"), 0):], "Checked %d", &checked)
		require.NoError(b, err)
		states += checked
	}
	b.ReportMetric(float64(states)/(cpu()-began).Seconds(), "states/cpu-s")
}
