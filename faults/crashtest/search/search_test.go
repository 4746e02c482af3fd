package search_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/faults/crashtest/search"
)

func soundLog(records int) *program {
	return &program{setup: "write /log", workload: repeated(records, "append /log #,; sync /log; ack #,"), check: holdsAcked}
}

func TestACheckThatFailsWithNoCrashProvesNothing(t *testing.T) {
	for want, check := range map[search.Control]func(*process, []string) error{
		{Failure: "always"}: func(*process, []string) error { return errors.New("always") },
		{Failure: `the log holds ""`, BeforeStart: true}: func(p *process, _ []string) error { return holdsAcked(p, []string{"1,"}) },
	} {
		p := soundLog(1)
		p.check = check
		report, _ := p.search(t, search.Options{})
		assert.Equal(t, &want, report.Control)
		assert.True(t, report.Inconclusive())
		assert.False(t, report.Failed())
	}
}

func TestARunWithNoCallsProvesNothing(t *testing.T) {
	report, _ := soundLog(0).search(t, search.Options{})
	assert.True(t, report.Inconclusive())
}

func TestCoverageIsCalledWholeOnlyIfItIs(t *testing.T) {
	report, words := soundLog(10).search(t, search.Options{})
	// Each record is absent, NULs or whole before its sync, and then whole and promised.
	assert.Equal(t, search.Coverage{FirstCall: 3, Profile: "ext4", Points: 21, Reached: 21, Exhausted: 21, Kinds: 4, KindsReached: 4, States: 31, Kills: 21}, report.Coverage)
	assert.Contains(t, words.Coverage(report.Coverage), "That is every state that one crash can leave on ext4.")
	assert.Contains(t, words.Coverage(report.Coverage)[2], "The profile posix")

	for states := 1; states < 31; states++ {
		report, words := soundLog(10).search(t, search.Options{States: states, Workers: 1 + states%3})
		assert.Equal(t, states, report.Coverage.States)
		assert.Less(t, report.Coverage.Exhausted, 21)
		assert.Contains(t, words.Coverage(report.Coverage)[1], "Left out, because the budget of states was spent")
	}
	report, _ = soundLog(10).search(t, search.Options{States: 1, EachKind: true})
	assert.Equal(t, 4, report.Coverage.KindsReached)
}

func TestACheckThatTripsOverItselfAccusesNobody(t *testing.T) {
	for name, fails := range map[string]func(runs int) bool{
		"once":     func(runs int) bool { return runs == 7 },
		"for good": func(runs int) bool { return runs >= 7 },
	} {
		p, runs := soundLog(10), 0
		p.check = func(*process, []string) error {
			if runs++; fails(runs) {
				return errors.New("the port is in use")
			}
			return nil
		}
		report, _ := p.search(t, search.Options{})
		assert.False(t, report.Failed(), name)
		assert.True(t, report.Inconclusive(), name)
	}
}

// hangsOnNULs is a subject whose recovery waits for good on a torn log.
func hangsOnNULs(p *program) search.Subject {
	sound := p.subject().Check
	return search.Subject{Check: func(ctx context.Context, trial search.Trial) (search.Outcome, error) {
		if strings.Contains((&process{Fs: trial.Disk.Process(faults.ProcessOptions{})}).read("/log"), "\x00") {
			<-ctx.Done()
			return search.Outcome{}, ctx.Err()
		}
		return sound(ctx, trial)
	}}
}

func TestACheckThatHangsIsNeverAPass(t *testing.T) {
	for _, c := range []struct {
		timeout, duration time.Duration
		want              search.Standing
	}{
		{time.Second, time.Hour, search.Counts},
		{0, time.Hour, search.Unproved},
		{0, 5 * time.Second, search.Unproved},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, o := soundLog(10), search.Options{Timeout: c.timeout, Deadline: time.Now().Add(c.duration)}
			report, err := search.Run(t.Context(), p.firstRun(t, faults.Profile{}), hangsOnNULs(p), o)
			require.NoError(t, err)
			require.Len(t, report.Causes, 1)
			assert.Equal(t, search.Hang, report.Causes[0].Kind)
			assert.Equal(t, c.want, report.Causes[0].Standing)
			assert.Less(t, report.Coverage.Exhausted, report.Coverage.Points)
		})
	}
}

func TestTheSearchKeepsToItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Some of these deadlines fall while the first bad state is being explained.
		for seconds := 3; seconds < 30; seconds++ {
			p := &program{setup: "write /log", workload: repeated(20, "append /log #,; ack #,")}
			var failed atomic.Bool
			p.check = func(running *process, acked []string) error {
				time.Sleep(time.Second)
				return holdsAcked(running, acked)
			}
			deadline := time.Now().Add(time.Duration(seconds)*time.Second + time.Millisecond)
			report, _ := p.search(t, search.Options{Deadline: deadline, Progress: func(p search.Progress) { failed.Store(p.Causes > 0) }})
			assert.WithinRange(t, time.Now(), deadline.Add(-4*time.Second), deadline.Add(time.Second))
			assert.Equal(t, search.OutOfTime, report.Coverage.Ended)
			assert.Equal(t, report.Coverage.Bad > 0, report.Failed(), "after %d s", seconds)
			assert.Equal(t, failed.Load(), report.Failed())
		}
	})
}

func TestAnErrorOfTheHarnessEndsTheSearch(t *testing.T) {
	p, broken := soundLog(10), errors.New("the mount is gone")
	var runs atomic.Int32
	subject := search.Subject{Check: func(context.Context, search.Trial) (search.Outcome, error) {
		if runs.Add(1) > 5 {
			return search.Outcome{}, broken
		}
		return search.Outcome{}, nil
	}}
	_, err := search.Run(t.Context(), p.firstRun(t, faults.Profile{}), subject, search.Options{Workers: 3})
	assert.ErrorIs(t, err, broken)
}

func TestFileNamesStayText(t *testing.T) {
	p := &program{setup: "write /\x1b[2J old", workload: "write /t%d new; rename /t%d /\x1b[2J", check: oldOrNew("/\x1b[2J")}
	report, words := p.search(t, search.Options{})
	require.Len(t, report.Causes, 1)
	text := words.Summary(report.Causes[0]) + strings.Join(words.Cause(report.Causes[0]), "")
	assert.NotContains(t, text, "\x1b")
	assert.Contains(t, text, `renames /t%d to /\x1b[2J`)
}

func Example() {
	p := &program{setup: "write /config old", workload: "write /tmp new; rename /tmp /config", check: oldOrNew("/config")}
	recording, _ := p.recordWorkload(faults.Profile{})
	report, _ := search.Run(context.Background(), recording, p.subject(), search.Options{})
	words := search.Words{FirstCall: report.Coverage.FirstCall}
	for _, cause := range report.Causes {
		fmt.Println(words.Summary(cause))
		fmt.Println(strings.Join(words.Cause(cause), "\n"))
	}
	// Output:
	// a write to /tmp is not synced before the program renames /tmp to /config
	// check   /config holds ""
	// crash   power was lost after call 3 (rename /tmp to /config), the last, and this did not survive:
	//           2  write /tmp, 3 bytes at 0   (/tmp was never synced)
	// fix     fsync /tmp after call 2, and before it renames /tmp to /config (call 3)
	// real    on ext4, after a power loss; the window is short, since ext4 starts to write the data at such a rename
	// states  2 bad states; confirmed: with that sync put into the recording, none is left
}

func TestNoBudgetTurnsAFailureIntoAWholePass(t *testing.T) {
	spoils := func(p *process, _ []string) error {
		if p.read("/log") == "\x00" {
			return p.do("remove /f")
		}
		return oldOrNew("/f")(p, nil)
	}
	for workload, check := range map[string]func(*process, []string) error{"write /f new": oldOrNew("/f"), "append /log a": spoils} {
		for states := 1; states < 8; states++ {
			failed := false
			p := &program{setup: "write /f old; write /log", workload: workload, check: func(p *process, acked []string) error {
				err := check(p, acked)
				failed = failed || err != nil
				return err
			}}
			report, _ := p.search(t, search.Options{States: states})
			assert.Equal(t, failed, report.Failed(), "%s, %d states", workload, states)
			assert.True(t, failed || report.Coverage.Exhausted < report.Coverage.Points, "%s, %d states", workload, states)
			assert.True(t, states > 1 || report.Inconclusive(), "one state is only the control")
		}
	}
}

func TestAStateThatNeedsTwoSyncsSaysSo(t *testing.T) {
	p := &program{setup: "write /f old; write /log", workload: "append /log a; write /t new; rename /t /f; sync /; ack a"}
	p.check = func(p *process, acked []string) error {
		return errors.Join(holdsAcked(p, acked), oldOrNew("/f")(p, nil))
	}
	report, _ := p.search(t, search.Options{})
	require.Len(t, report.Causes, 2)
	assert.Positive(t, report.Causes[0].Jointly+report.Causes[1].Jointly)
	assert.True(t, report.Causes[0].Confirmed() && report.Causes[1].Confirmed())
}

func TestAFuzzerSkipsFamiliarKindsAndNoNewOne(t *testing.T) {
	o, searched := search.Options{States: 1, EachKind: true, Familiar: &search.Familiar{}}, 0
	for range 100 {
		if report, _ := soundLog(3).search(t, o); report.Coverage.States > 0 {
			searched++
		}
	}
	assert.Equal(t, 32+4, searched, "the first 32, and then every sixteenth")
	p := soundLog(3)
	p.workload = "append /log x; ack x;" + p.workload
	report, _ := p.search(t, o)
	assert.True(t, report.Failed())
}

func TestTheExampleDoesNotDependOnWhichWorkerIsFaster(t *testing.T) {
	example := func(workers int) string {
		var delayed atomic.Bool
		p := &program{setup: "write /old text", workload: "write /new text; sync /; remove /old; sync /"}
		p.check = func(p *process, _ []string) error {
			if p.read("/old") == "text" || p.read("/new") == "text" {
				return nil
			}
			if !delayed.Swap(true) {
				time.Sleep(50 * time.Millisecond)
			}
			return fmt.Errorf("the new file holds %q", p.read("/new"))
		}
		report, _ := p.search(t, search.Options{Workers: workers})
		require.Len(t, report.Causes, 1)
		return report.Causes[0].Failure
	}
	assert.Equal(t, example(1), example(2))
}
