package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/crashtest/command"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

const (
	// promised fails if the program has said "saved", and f is not new.
	promised = `[ ! -s "$SHIPWRECK_OUTPUT" ] || [ "$(cat f)" = new ] || { echo "f is not new" >&2; exit 3; }`
	unsynced = `echo new >t; mv t f; echo saved`
	synced   = `echo new >t; sync t; mv t f; sync .; echo saved`
)

func TestTheDefaultCheck(t *testing.T) {
	t.Parallel()
	test := command.Test{Setup: "echo old >f", Args: sh("tr a-z A-Z <f >f.up; rm f")}
	r := run(t, test)
	require.True(t, r.Report.Failed())
	assert.Equal(t, search.MissingSync, r.Report.Causes[0].Kind)
	assert.Equal(t, [2]int{1, 1}, [2]int{r.OldFiles, r.Replaced})

	dir := t.TempDir()
	require.NoError(t, r.Save(dir, r.Report.Causes[0]))
	replayed, err := command.Replay(t.Context(), dir)
	require.NoError(t, err)
	assert.Equal(t, r.Report.Causes[0].Failure, replayed.Failure)

	test.Args = sh("tr a-z A-Z <f >f.up; sync f.up .; rm f")
	requirePass(t, run(t, test))
}

func TestPromisesBindTheProgram(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		fails  bool
	}{
		"no sync":                      {unsynced, true},
		"fsync":                        {synced, false},
		"sync":                         {`echo new >f; sync; echo saved`, false},
		"syncfs":                       {`echo new >f; sync -f .; echo saved`, false},
		"a promise before its sync":    {`echo new >f; echo saved; sync f`, true},
		"the output opened again":      {`echo new >f; echo saved; : >/dev/stdout; sync f`, true},
		"standard error is no promise": {`echo new >f; echo saved >&2; sync f; echo saved`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// A check that spoils its promises must not spoil those of the next.
			check := `trap 'rm "$SHIPWRECK_OUTPUT"; mkdir "$SHIPWRECK_OUTPUT"' EXIT; ` + promised
			r := run(t, command.Test{Setup: "echo old >f", Args: sh(c.script), Check: check})
			if assert.Equal(t, command.CanFail, r.Sensitivity); !c.fails {
				requirePass(t, r)
				return
			}
			require.True(t, r.Report.Failed())
			cause := r.Report.Causes[0]
			assert.Equal(t, "exit status 3: f is not new", cause.Failure)
			assert.Equal(t, "saved\n", string(r.Promises(cause.Crashes)))
		})
	}
}

func TestEveryStepAndWorkerSeesOneDirectory(t *testing.T) {
	t.Parallel()
	caller, err := os.Getwd()
	require.NoError(t, err)
	here := fmt.Sprintf(`[ "$(cat where)" = "$(pwd -P) $(stat -c %%i where)" ] && [ "$SHIPWRECK_CALLER" = '%s' ] && [ "$HOME" = '%s' ]`, caller, os.Getenv("HOME"))
	supervisors := filepath.Join(t.TempDir(), "supervisors")
	r := run(t, command.Test{
		Setup:   `: >where; echo "$PWD $(stat -c %i where)" >where`,
		Args:    sh(here + ` && for n in 1 2 3 4 5; do echo $n >$n; sync $n; echo $n; done`),
		Check:   `echo $PPID >>` + supervisors + `; ` + here + ` && for n in $(cat "$SHIPWRECK_OUTPUT"); do [ -s $n ] || exit; done`,
		Options: search.Options{Workers: 2},
	})
	requirePass(t, r)
	need(t, r.NoNamespace)
	ids, err := os.ReadFile(supervisors)
	require.NoError(t, err)
	assert.Len(t, slices.Compact(slices.Sorted(strings.FieldsSeq(string(ids)))), 2)
}

func TestARecoveryIsCrashed(t *testing.T) {
	t.Parallel()
	r := run(t, command.Test{
		Setup: "echo old >f", Args: sh(`touch journal; sync .; rm journal`),
		Check: `[ "$(cat f)" = old ] || exit; if [ -e journal ]; then echo old >f; sync f; rm journal; fi`,
	})
	require.True(t, r.Report.Failed())
	assert.Len(t, r.Report.Causes[0].Crashes, 2)
}

func TestACheckRunsWhereItsDirectoryIsMissing(t *testing.T) {
	t.Parallel()
	r := run(t, command.Test{Setup: "echo old >f", Args: sh(`cd ..; mv dir moved; mv moved dir`), Check: `test -s f`})
	require.True(t, r.Report.Failed())
	assert.Equal(t, search.AfterKill, r.Report.Causes[0].Where)
}

func TestStops(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		test command.Test
		stop command.Stop
	}{
		"the set-up fails": {
			command.Test{Setup: "echo a; echo b >&2; exit 4", Args: sh(":")},
			command.Stop{Step: command.Setup, Reason: command.Failed, Status: "exit status 4", Output: "a\nb"},
		},
		"the program fails": {
			command.Test{Args: sh("echo a; seq 100000 >&2; kill -ABRT $$")},
			command.Stop{Step: command.Program, Reason: command.Failed, Status: "signal: aborted", Output: "1\n2\n…\n99996\n99997\n99998\n99999\n100000"},
		},
		"no shell reads its name": {command.Test{Args: []string{"touch f"}}, command.Stop{Step: command.Program, Reason: command.NotFound}},
		"it may not be run": {
			command.Test{Setup: "echo : >prog", Args: []string{"./prog"}},
			command.Stop{Step: command.Program, Reason: command.NotRunnable, Err: syscall.EACCES},
		},
		"it floods":          {command.Test{Args: sh("yes")}, command.Stop{Step: command.Program, Reason: command.Flooded}},
		"it changes nothing": {command.Test{Setup: "echo old >f", Args: sh("cat f; : >>f; sync")}, command.Stop{Step: command.Program, Reason: command.ChangedNothing}},
		"nothing was there":  {command.Test{Args: sh("echo new >f")}, command.Stop{Step: command.Program, Reason: command.NothingToProtect}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := run(t, c.test)
			assert.Equal(t, &c.stop, r.Stop)
			assert.True(t, r.Inconclusive())
		})
	}
}

func TestChecksThatProveNothing(t *testing.T) {
	t.Parallel()
	r := run(t, command.Test{Args: sh(unsynced), Check: `cat f | wc -c`})
	assert.Equal(t, command.CannotFail, r.Sensitivity)
	assert.True(t, r.Inconclusive())

	r = run(t, command.Test{Args: sh(unsynced), Check: `./no-such-check`})
	assert.Contains(t, r.Report.Control.Failure, "exit status 127")
	assert.True(t, r.Inconclusive())
	assert.False(t, r.Report.Failed())
}

func TestAProgramIsFoundInTheNewDirectoryFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("prog", []byte("#!/bin/sh\necho caller >&2; exit 1"), 0o700))
	assert.Equal(t, "caller", run(t, command.Test{Args: []string{"./prog"}}).Stop.Output)
	setup := `sed s/caller/new/ "$SHIPWRECK_CALLER/prog" >prog; chmod +x prog`
	assert.Equal(t, "new", run(t, command.Test{Setup: setup, Args: []string{"./prog"}}).Stop.Output)

	t.Setenv("PATH", ".:"+os.Getenv("PATH"))
	r := run(t, command.Test{Setup: `cp /bin/sh binary`, Args: []string{"binary", "-c", `tr '\0' '\n' </proc/$$/environ | grep ^PWD= >&2; exit 1`}})
	assert.Equal(t, "PWD="+r.Dir, r.Stop.Output)
}

func TestEachRunWithAFaultGetsTheInput(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"file", "pipe"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			stdin, w, err := os.Pipe()
			if kind == "file" {
				stdin.Close()
				w.Close()
				stdin, err = os.Create(dir + "/input")
				w = stdin
			}
			require.NoError(t, err)
			defer stdin.Close()
			_, err = w.WriteString("read before\nnew\n")
			require.NoError(t, err)
			if kind == "file" {
				_, err = stdin.Seek(0, 0)
			} else {
				err = w.Close()
			}
			require.NoError(t, err)
			_, err = stdin.Read(make([]byte, len("read before\n")))
			require.NoError(t, err)

			r := run(t, command.Test{
				Setup: "echo old >f", Args: sh(`tee -a ` + dir + `/seen >t; sync t; mv t f`), Stdin: stdin,
				Options: search.Options{Faults: []search.FaultKind{search.FullDisk}, Workers: 2},
			})
			require.True(t, r.Report.Failed(), "it renames a file that it could not write")
			assert.Equal(t, search.MishandledFault, r.Report.Causes[0].Kind)
			seen, err := os.ReadFile(dir + "/seen")
			require.NoError(t, err)
			assert.Equal(t, strings.Repeat("new\n", 2+r.Report.Coverage.FaultRuns), string(seen))
		})
	}
}

func TestTheDefaultCheckLeavesOutFaultsIfRunsDiffer(t *testing.T) {
	t.Parallel()
	r := run(t, command.Test{
		Setup: "echo old >f", Args: sh(`echo $$ >t && sync t && mv t f`),
		Options: search.Options{Faults: []search.FaultKind{search.IOError}},
	})
	requirePass(t, r)
	assert.Equal(t, &command.Difference{Path: "f"}, r.FaultsLeftOut)
	assert.Zero(t, r.Report.Coverage.FaultRuns)
}

func TestASavedFailureReplaysExactly(t *testing.T) {
	t.Parallel()
	r := run(t, command.Test{
		Setup: "echo old >f", Args: sh(unsynced),
		Check: `(` + promised + `) || { echo "$PWD $SHIPWRECK_CALLER"; stat -c '%n %i %y' . f; cat "$SHIPWRECK_OUTPUT"; rm f; exit 1; }`,
	})
	require.True(t, r.Report.Failed())
	cause, dir := r.Report.Causes[0], t.TempDir()
	assert.False(t, command.Saved(dir))
	require.NoError(t, r.Save(dir, cause))
	assert.True(t, command.Saved(dir))
	replayed, err := command.Replay(t.Context(), dir)
	require.NoError(t, err)
	assert.Equal(t, cause.Failure, replayed.Failure)
	assert.Equal(t, cause.Failure, replayed.Saved)

	// What has taken its path since is left alone.
	taken := filepath.Dir(filepath.Dir(r.Dir))
	require.NoError(t, os.Mkdir(taken, 0o700))
	replayed, err = command.Replay(t.Context(), dir)
	require.NoError(t, os.Remove(taken))
	require.NoError(t, err)
	assert.NotEqual(t, r.Dir, replayed.Dir)
	assert.Equal(t, strings.ReplaceAll(cause.Failure, r.Dir, replayed.Dir), replayed.Failure)

	require.NoError(t, os.WriteFile(dir+"/check.sh", []byte("sleep 600"), 0o600))
	require.NoError(t, os.WriteFile(dir+"/check.json", []byte(`{"version": 1, "script": true, "timeout_ns": 1000000}`), 0o600))
	replayed, err = command.Replay(t.Context(), dir)
	require.NoError(t, err)
	assert.True(t, replayed.TimedOut)
	assert.Equal(t, time.Millisecond, replayed.Timeout)

	require.NoError(t, os.Remove(dir+"/output"))
	require.NoError(t, os.Symlink("/etc/passwd", dir+"/output"))
	_, err = command.Replay(t.Context(), dir)
	require.ErrorIs(t, err, syscall.ELOOP)

	require.NoError(t, os.WriteFile(dir+"/check.json", []byte(`{"version": 2, "script": []}`), 0o600))
	_, err = command.Replay(t.Context(), dir)
	assert.ErrorContains(t, err, "check.json has version 2")
}
