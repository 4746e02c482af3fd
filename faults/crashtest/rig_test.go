package crashtest_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults/crashtest"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
	"github.com/shipwreck/shipwreck/faults/mount"
)

func requireFUSE(tb testing.TB) {
	tb.Helper()
	if err := mount.Available(); err != nil {
		require.Empty(tb, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %v", err)
		tb.Skip(err)
	}
}

// An observedT takes down what a test is told, in place of failing.
type observedT struct {
	testing.TB
	name         string
	errors, logs string
	causes       []search.Cause
}

func (o *observedT) Name() string                      { return o.name }
func (o *observedT) Failed() bool                      { return o.errors != "" }
func (o *observedT) Log(args ...any)                   { o.logs += fmt.Sprintln(args...) }
func (o *observedT) Logf(format string, args ...any)   { o.Log(fmt.Sprintf(format, args...)) }
func (o *observedT) Error(args ...any)                 { o.errors += fmt.Sprintln(args...) }
func (o *observedT) Errorf(format string, args ...any) { o.Error(fmt.Sprintf(format, args...)) }

func (o *observedT) Fatalf(format string, args ...any) {
	o.Errorf(format, args...)
	runtime.Goexit()
}

func (o *observedT) CollectCause(cause search.Cause, _ string) { o.causes = append(o.causes, cause) }

// savedDirs returns the directories of the printed replay commands.
func (o *observedT) savedDirs() (dirs []string) {
	for _, match := range regexp.MustCompile(`SHIPWRECK_REPLAY=(\S+)`).FindAllStringSubmatch(o.errors, -1) {
		dirs = append(dirs, strings.Trim(match[1], "'"))
	}
	return dirs
}

// observeRun runs the tests one after another, as one test of that name would.
func observeRun(t *testing.T, name string, tests ...crashtest.Test) *observedT {
	t.Helper()
	requireFUSE(t)
	o := &observedT{TB: t, name: name}
	var running sync.WaitGroup
	running.Go(func() {
		for _, test := range tests {
			crashtest.Run(o, test)
		}
	})
	running.Wait()
	t.Cleanup(func() {
		for _, dir := range slices.Compact(o.savedDirs()) {
			require.NoError(t, os.RemoveAll(dir[:strings.LastIndex(dir, "/")]))
		}
	})
	return o
}
