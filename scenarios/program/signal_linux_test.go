package program

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/verdict"
)

// playScript plays the steps with a shell script for a shipper, in which follow ships app.log.
func playScript(t *testing.T, program, steps string) *Run {
	t.Helper()
	t.Parallel()
	const follow = `follow() { exec tail -s 0.05 -F -n +1 {{.Logs}}/app.log; }; cd {{.State}}; `
	run, err := Case{
		Script: mustParse("write app.log 2\nstart\nawait app.log#2\n" + steps),
		Subject: &subject.Subject{
			Claims:  spec.Claims{ScanInterval: 50 * time.Millisecond, MaxMemory: 32 << 20},
			Program: &subject.Program{Command: []string{"/bin/sh", "-c", follow + program}, Sink: "stdout"},
		},
	}.Play(t.Context())
	require.NoError(t, err)
	return run
}

func TestAProgramThatASignalEndsHasCrashed(t *testing.T) {
	run := playScript(t, "follow", "signal HUP\nwrite app.log 1\nawait app.log#3\nsignal USR1\nstop\nstart")
	assert.Nil(t, run.Process.Death)
	assert.Equal(t, 2, run.History.Count(history.Killed))
	assert.Zero(t, run.History.Count(history.Overdue))
	assert.Positive(t, run.Process.PeakMemory)
}

func TestAProgramMayDieOfAnEarlierSignal(t *testing.T) {
	const slow = `mkdir once || follow; trap '' USR2; trap 'sleep 0.5; trap - USR1; kill $!; kill -USR1 $$' USR1; follow & wait`
	run := playScript(t, slow, "signal USR1\nsignal USR2\nwait 1s")
	assert.Nil(t, run.Process.Death)
	assert.Equal(t, 1, run.History.Count(history.Killed))
}

func TestAProgramThatAReloadBreaksHasDied(t *testing.T) {
	run := playScript(t, "trap 'kill -SEGV $$' HUP; follow & wait", "signal HUP\nwait")
	assert.Equal(t, &verdict.Death{Cause: verdict.Exited, Status: "signal: segmentation fault"}, run.Process.Death)
}

func TestAProgramThatOutlivesASignalHasNot(t *testing.T) {
	run := playScript(t, "trap '' HUP; follow", "signal HUP")
	assert.Equal(t, 1, run.History.Count(history.Signalled))
	assert.Equal(t, 1, run.History.Count(history.Started))
}

func TestASecondSIGTERMMakesAStopACrash(t *testing.T) {
	const slow = `mkdir once || follow; trap 'trap - TERM; while :; do sleep 0.05; done' TERM; follow & wait`
	run := playScript(t, slow, "stop twice\nstart")
	assert.Equal(t, 1, run.History.Count(history.Killed))
	assert.Zero(t, run.Process.KilledAfter)
}

func TestAProgramIsEndedAtItsMemoryCeiling(t *testing.T) {
	run := playScript(t, "(head -c 64000000 /dev/zero; sleep 600) | tail & follow", "wait 30s")
	assert.Equal(t, &verdict.Death{Cause: verdict.TookTooMuchMemory, Status: "32 MiB"}, run.Process.Death)
	assert.Greater(t, run.Process.PeakMemory, int64(32<<20))
}

func TestAProgramMayExitAtADamagedState(t *testing.T) {
	const checks = `[ -e mark ] || echo sound >mark; grep -q sound mark || { echo damaged >&2; rm mark; exit 1; }; follow`
	run := playScript(t, checks, "stop\nstate flip\nstart")
	assert.Nil(t, run.Process.Death)
	assert.Equal(t, 1, run.History.Count(history.Reported))
	assert.Equal(t, 1, run.History.Count(history.Killed))
	assert.Zero(t, run.History.Count(history.Overdue))
}

func TestChatterIsNoReportOfDamage(t *testing.T) {
	run := playScript(t, "echo sound >mark; yes 'the same again' | head -n 20000 >&2; follow", "stop\nstate flip\nstart")
	assert.Contains(t, run.Process.Stderr, "bytes left out")
	assert.Zero(t, run.History.Count(history.Reported))
}

func TestAProgramRestsBeforeTheWritesThatLeadToAKill(t *testing.T) {
	events := playScript(t, "follow", "write app.log 1\nkill\nstart").History
	waited := events.Index(history.Waited)
	written := waited + events[waited:].Index(history.Wrote)
	assert.GreaterOrEqual(t, events[written].At-events[waited].At, 300*time.Millisecond)
}
