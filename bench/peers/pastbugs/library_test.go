package pastbugs

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

var (
	buggy    = flag.Bool("buggy", false, "the libraries are those of buggy.work, so each must show its bug")
	slow     = flag.Bool("slow", false, "also test the pairs that take half a minute each")
	defaults = flag.Bool("defaults", false, "give the ready models their default states, faults and depth, which takes minutes")
)

// segmentBytes is small, so that a short run fills several segments.
const segmentBytes = 16 << 10

func TestBuggyLibraries(t *testing.T) {
	t.Parallel()
	output, err := goWith(t, "buggy.work", "test", "-count=1", "-timeout=0", "-v", "-run=^TestLibrary", ".",
		"-buggy", fmt.Sprint("-slow=", *slow), fmt.Sprint("-defaults=", *defaults))
	t.Logf("%s", output)
	require.NoError(t, err)
}

func skipUnlessSlow(t *testing.T) {
	t.Helper()
	if !*slow {
		t.Skip("it runs only with -slow")
	}
}

// goWith runs the go command in a workspace, or in the module if that is empty.
func goWith(t *testing.T, workspace string, args ...string) ([]byte, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	if workspace != "" {
		path, err := filepath.Abs(workspace)
		require.NoError(t, err)
		cmd.Env = append(os.Environ(), "GOWORK="+path)
	}
	return cmd.CombinedOutput()
}

// quick narrows a ready model's search to one crash at a time and to the given faults. Only the
// states bound it, so that a slow machine checks the same ones.
func quick(states int, faults ...crashtest.FaultKind) crashtest.Options {
	if *defaults {
		return crashtest.Options{Duration: time.Hour}
	}
	return crashtest.Options{States: states, Duration: time.Hour, Depth: 1, Faults: append([]crashtest.FaultKind{}, faults...)}
}

// A collector takes the causes of a crash test, and logs them where the test would fail. Any other
// error still fails it, so that a search which never ran does not pass for one that found nothing.
type collector struct {
	testing.TB
	causes []search.Cause
	// untold says that the next message is the text of the last cause.
	untold bool
}

func (c *collector) CollectCause(cause search.Cause, _ string) {
	c.causes, c.untold = append(c.causes, cause), cause.Standing != search.Excused
}

func (c *collector) Errorf(format string, args ...any) {
	c.Helper()
	c.Error(fmt.Sprintf(format, args...))
}

func (c *collector) Error(args ...any) {
	c.Helper()
	if c.untold {
		c.Log(args...)
	} else {
		c.TB.Error(args...)
	}
	c.untold = false
}

// assertCause runs a crash test. The reported cause must count against a buggy library, and must
// not show at all in a mended one. Either may have other causes.
func assertCause[T any](t *testing.T, run func(testing.TB, T), test T, reported func(search.Cause) bool) {
	t.Helper()
	// The failing states are saved there.
	t.Setenv("TMPDIR", t.TempDir())
	c := &collector{TB: t}
	run(c, test)
	shown := slices.ContainsFunc(c.causes, func(cause search.Cause) bool {
		return reported(cause) && (!*buggy || cause.Standing == search.Counts)
	})
	require.Equal(t, *buggy, shown, "whether the reported cause shows")
}

// unsynced reports whether a cause is a missing sync of a file whose name fits a pattern, and
// whether all of its bad states went once that sync was put in.
func unsynced(c search.Cause, pattern string) bool {
	return c.Kind == search.MissingSync && named(c.Lost.MissingSync.Path, pattern) && c.Cured == c.States
}

func named(path, pattern string) bool {
	ok, _ := filepath.Match(pattern, filepath.Base(path))
	return ok
}
