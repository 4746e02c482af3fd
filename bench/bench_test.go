package bench_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/bench"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

// fake is a shell script that ships the files in its arguments to standard output.
func fake(script string) *subject.Subject {
	return &subject.Subject{
		Name: "fake", Claims: spec.Claims{Ordered: true, RetryInterval: time.Millisecond},
		Program: &subject.Program{Command: []string{"sh", "-c", script + "\nsleep 600", "sh", "{{.Files}}"}, Sink: "stdout"},
	}
}

// measured gives the figures of one workload, of 100 lines if it is a backlog.
func measured(t *testing.T, o bench.Options, workload string, subjects ...*subject.Subject) []spec.Figure {
	t.Helper()
	o.Dir, o.Workloads, o.Size, o.Repeats = t.TempDir(), []string{workload}, 20_000, 1
	plan, err := bench.NewPlan(t.Context(), subjects, o)
	require.NoError(t, err)
	results, err := plan.Run(t.Context())
	require.NoError(t, err)
	left, err := os.ReadDir(o.Dir)
	require.NoError(t, err)
	require.Empty(t, left)
	return results.Figures
}

func TestOnlyAFaithfulShipperGetsAFigure(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		verdict spec.Verdict
		reason  string
		// waits is set if only the end of patience shows it.
		waits bool
	}{
		"faithful":             {script: `cat "$1"`, verdict: spec.Pass},
		"lossy":                {`sed 50d "$1"`, spec.Fail, "line 49 did not arrive", true},
		"repeating":            {`sed 50p "$1"`, spec.Fail, "line 49 arrived twice", false},
		"a loss and a repeat":  {`sed -e 10d -e 50p "$1"`, spec.Fail, "line 49 arrived twice", false},
		"mangling":             {`sed '50s/.$/~/' "$1"`, spec.Fail, "no line that was written", false},
		"reordering":           {`sed -e '1{h;d;}' -e 2G "$1"`, spec.Fail, "line 0 arrived after a later line", false},
		"repeating as it ends": {`trap 'head -n 1 "$1"; exit' TERM; cat "$1"; while :; do sleep 1 & wait; done`, spec.Fail, "line 0 arrived twice", false},
		"stuck":                {`echo 'out of cheese' >&2; head -n 60 "$1"`, spec.Inconclusive, `after 60 of 100 lines; its last output was "out of cheese"`, true},
		"dying":                {`exit 7`, spec.Inconclusive, "exit status 7", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var o bench.Options
			if c.waits {
				o.Patience = time.Second
			}
			figures := measured(t, o, "ship/backlog-200", fake(c.script))
			assert.Equal(t, c.verdict, figures[0].Verdict, figures[0].Unverified)
			assert.Contains(t, figures[0].Unverified, c.reason)
			assert.Equal(t, c.verdict == spec.Pass, len(figures[0].Measures) > 0)
			require.Len(t, figures, 4)
			for _, limit := range figures[1:] {
				assert.True(t, limit.Limit && limit.Verdict == spec.Pass, limit)
			}
		})
	}
}

func TestAShipperThatRepeatsLateGetsNoFigure(t *testing.T) {
	t.Parallel()
	for name, claims := range map[string]spec.Claims{
		"at its next scan": {ScanInterval: time.Minute, RetryInterval: time.Millisecond}, "at a retry": {ScanInterval: time.Millisecond, RetryInterval: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := fake(`cat "$1"; sleep 2.3; cat "$1"`)
			s.Claims = claims
			figure := measured(t, bench.Options{}, "ship/emoji", s)[0]
			assert.Equal(t, spec.Fail, figure.Verdict)
			assert.Contains(t, figure.Unverified, "line 0 arrived twice")
		})
	}
}

func TestASlowShipperIsCutShortAndNotBlamed(t *testing.T) {
	t.Parallel()
	figure := measured(t, bench.Options{Timeout: 200 * time.Millisecond}, "ship/emoji", fake(`sed 2d "$1"`))[0]
	assert.Equal(t, spec.Inconclusive, figure.Verdict)
	assert.Contains(t, figure.Unverified, "200ms were up")
}

func TestOneShipperCannotChangeTheFilesOfTheNext(t *testing.T) {
	t.Parallel()
	for _, figure := range measured(t, bench.Options{}, "ship/backlog-100", fake(`cat "$1" >copy; : >"$1"; cat copy`), fake(`test -e copy || cat "$1"`)) {
		assert.Equal(t, spec.Pass, figure.Verdict, figure.Unverified)
	}
}

func TestWhatAShipperDoesNotClaimIsNoFailure(t *testing.T) {
	t.Parallel()
	forgetful, exactlyOnce, shortLines := fake(`cat "$@"`), fake(`cat "$@"`), fake(`cat "$@"`)
	exactlyOnce.Claims.Delivery, shortLines.Claims.MaxLine.Bytes = spec.ExactlyOnceDelivery, 1024
	figures := measured(t, bench.Options{}, "ship/restart", forgetful, exactlyOnce)
	assert.Equal(t, spec.Limit, figures[0].Verdict, figures[0].Unverified)
	assert.Equal(t, spec.Fail, figures[1].Verdict, figures[1].Unverified)
	assert.Equal(t, spec.Unsupported, measured(t, bench.Options{}, "ship/backlog-4k", shortLines)[0].Verdict)
	assert.Equal(t, spec.Unsupported, measured(t, bench.Options{}, "ship/spool", forgetful)[0].Verdict)
}

func TestRepeatsAfterARestartAreCheckedAsInAScenario(t *testing.T) {
	// At its second start it sends three old lines again, and then the new one.
	const again = `for last; do :; done; if [ "$(wc -l <"$last")" -eq 100 ]; then cat "$@"; else head -n 3 "$1"; sleep 0.2; tail -n 1 "$last"%s; fi`
	for name, c := range map[string]struct {
		filter  string
		bound   *int
		verdict spec.Verdict
	}{
		"with no bound":     {"", nil, spec.Limit},
		"within its bound":  {"", new(3), spec.Limit},
		"beyond its bound":  {"", new(2), spec.Fail},
		"beyond, and dying": {" >/dev/null; exit 7", new(2), spec.Fail},
		"and then mangling": {" | tr 0 O", nil, spec.Fail},
	} {
		for _, delivery := range []spec.Delivery{spec.BestEffort, spec.AtLeastOnce} {
			t.Run(string(delivery)+" "+name, func(t *testing.T) {
				t.Parallel()
				s := fake(fmt.Sprintf(again, c.filter))
				s.Claims.Delivery, s.Claims.MaxRepeats = delivery, c.bound
				figure := measured(t, bench.Options{}, "ship/restart", s)[0]
				assert.Equal(t, c.verdict, figure.Verdict, figure.Unverified)
				assert.Empty(t, figure.Measures)
			})
		}
	}
}

func TestLatencyRunsFromTheWriteToTheArrival(t *testing.T) {
	t.Parallel()
	// It holds the whole stream back until the last of its 20 lines has been written.
	late := fake(`head -n 1 "$1"; until [ "$(wc -l <"$1")" -gt 20 ]; do sleep 0.05; done; sleep 0.3; sed 1d "$1"`)
	figure := measured(t, bench.Options{Rate: 100, Duration: 200 * time.Millisecond}, "ship/live", late)[0]
	median, found := figure.Measure("p50 latency")
	require.True(t, found, figure.Unverified)
	tail, _ := figure.Measure("p99 latency")
	assert.GreaterOrEqual(t, median.Median, 300.0)
	assert.GreaterOrEqual(t, tail.Median, median.Median)
}

func TestTheWholeProcessTreeIsCharged(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows what a process has used")
	}
	t.Parallel()
	// Only a child works, and it has ended before anything is shipped. It stops at a
	// tenth of a second of its own time, however busy the machine is.
	figure := measured(t, bench.Options{}, "ship/emoji", fake(`
		(until read -r _ _ _ _ _ _ _ _ _ _ _ _ _ user system _ </proc/self/stat && [ $((user + system)) -ge 10 ]; do :; done); cat "$1"`))[0]
	cpu, found := figure.Measure("CPU time")
	require.True(t, found, figure.Unverified)
	assert.GreaterOrEqual(t, cpu.Median, 0.08)
}

func TestAnInterruptLeavesNoProcessAndNoFile(t *testing.T) {
	t.Parallel()
	dir, note := t.TempDir(), filepath.Join(t.TempDir(), "pid")
	ctx, cancel := context.WithCancel(t.Context())
	var pid int
	go func() {
		defer cancel()
		for ; pid == 0 && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			text, _ := os.ReadFile(note)
			pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		}
	}()
	stubborn := fake(`trap '' TERM; sleep 600 & echo $! >` + strconv.Quote(note))
	plan, err := bench.NewPlan(ctx, []*subject.Subject{stubborn}, bench.Options{Dir: dir, Size: 1000})
	require.NoError(t, err)
	_, err = plan.Run(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
