package reports_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports"
	"github.com/shipwreck/shipwreck/scenarios/spec"
)

func ExampleTerminal_Write() {
	results := []spec.Result{
		{
			Subject: "mine", Scenario: "basic/one", Verdict: spec.Pass, World: spec.WorldSimulated, Profile: "posix", Seed: 1,
			Counts: spec.Counts{Owed: 6}, CrashStates: 1412, Exhaustive: true, HistorySHA256: "…",
		},
		{
			Subject: "mine", Scenario: "crash/two", Verdict: spec.Fail, World: spec.WorldSimulated, Profile: "posix", Seed: 1,
			Counts: spec.Counts{Owed: 6, Lost: 1}, CrashStates: 31, HistorySHA256: "…", Broken: []spec.Clause{spec.NoLoss},
			Replay: "my out/two.scenario", Breaks: []spec.Violation{{
				Clause: spec.NoLoss, Claimed: true, Detail: "app.log#4 never arrived", Suspects: []spec.Suspect{{Triggers: []spec.Trigger{spec.Killed}}},
			}},
		},
		{Subject: "mine", Scenario: "spool/three", Verdict: spec.Unsupported, Reason: "needs a spool"},
	}
	if err := (reports.Terminal{Out: os.Stdout}).Write(results); err != nil {
		panic(err)
	}
	// Output:
	// mine loses data in 1 way
	//   Loss
	//     fail   Loses records when it is killed (crash/two)
	//
	// mine, on a simulated disk (posix, seed 1)
	//   SCENARIO     VERDICT       OWED EXCUSED  LOST REPEATED CORRUPT CRASH STATES
	//   basic/one    pass             6       0     0        0       0        1,412  exhaustive
	//   crash/two    fail             6       0     1        0       0           31  no-loss
	//   spool/three  unsupported   needs a spool
	//
	// FAIL crash/two  mine  posix
	//   no-loss: app.log#4 never arrived
	//   replay: shipwreck replay 'my out/two.scenario'
	//
	// 1 pass, 1 fail, 1 unsupported; crash states checked: 1,443
	// exhaustive in 1 case: every state that one crash can leave was checked. Second crashes are always sampled.
}

func TestASampleIsNotCalledExhaustive(t *testing.T) {
	var out strings.Builder
	require.NoError(t, reports.Terminal{Out: &out}.Write([]spec.Result{{Subject: "mine", Scenario: "basic/one", Verdict: spec.Pass, World: spec.WorldSimulated}}))
	assert.Contains(t, out.String(), "1 pass")
	assert.NotContains(t, out.String(), "exhaustive")
}

func TestTextCannotDriveTheTerminal(t *testing.T) {
	const nasty = "\x1b[2J\r\nPASS\xff\u009b\u202e"
	var out strings.Builder
	require.NoError(t, reports.Terminal{Out: &out}.Write([]spec.Result{{
		Subject: nasty, Scenario: nasty, Profile: nasty, World: spec.WorldSimulated, Verdict: spec.Fail, Reason: nasty, Replay: nasty,
		Broken: []spec.Clause{nasty}, Breaks: []spec.Violation{{Clause: nasty, Detail: nasty}}, Cause: []string{nasty},
	}}))
	for _, raw := range []string{"\x1b", "\r", "\nPASS", "\xff", "\u009b", "\u202e"} {
		assert.NotContains(t, out.String(), raw)
	}
	assert.Contains(t, out.String(), `\x1b[2J\r\nPASS\xff\u009b\u202e`)
}
