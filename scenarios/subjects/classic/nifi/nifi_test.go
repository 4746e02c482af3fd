package nifi_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects/classic/nifi"
)

var asWritten = scenarios.Options{Choices: faults.Benign()}

func swept(profile faults.Profile, states int) scenarios.Options {
	return scenarios.Options{Seed: 1, Profile: profile, States: states}
}

func run(t *testing.T, model *subject.Subject, name string, options scenarios.Options) *scenarios.Outcome {
	t.Helper()
	all := scenarios.Catalog()
	i := slices.IndexFunc(all, func(s *scenarios.Scenario) bool { return s.Name() == "flow/"+name })
	require.GreaterOrEqual(t, i, 0, name)
	o, err := scenarios.Run(t.Context(), model, all[i], options)
	require.NoError(t, err)
	return o
}

// evidence is the cause of an outcome, and then its breaks.
func evidence(o *scenarios.Outcome) string {
	lines := slices.Clone(o.Cause)
	for _, b := range o.Breaks {
		lines = append(lines, string(b.Clause)+": "+b.Detail)
	}
	return strings.Join(lines, "\n")
}

// losing adds no crash. A power loss drops all that it may of the files whose path
// has this text in it, and nothing else.
type losing string

func (l losing) Choose(label string, _, of int) int {
	if strings.HasPrefix(label, "power-loss-") && strings.Contains(label, string(l)) {
		return of - 1
	}
	return 0
}

func TestPlainCasesPassInEveryCrashStateOfAJournal(t *testing.T) {
	for _, name := range []string{
		"move-between-queues", "rollback", "fan-out", "content-outlasts-power-loss", "failed-content-sync", "updates-across-power-loss",
	} {
		o := run(t, nifi.Subject(), name, swept(faults.Journal, 100))
		assert.Equal(t, spec.Pass, o.Verdict, "%s: %s %+v", name, o.Reason, o.Breaks)
		assert.Greater(t, o.CrashStates, 20, name)
	}
}

func TestSwappingPassesWithNoCrashAdded(t *testing.T) {
	for _, name := range []string{"queue-missing-at-start", "swap-in-then-rollback", "power-loss-after-swap-out", "checkpoint-during-commits"} {
		o := run(t, nifi.Subject(), name, asWritten)
		assert.Equal(t, spec.Pass, o.Verdict, "%s: %s %+v", name, o.Reason, o.Breaks)
	}
}

// One of the kills falls between the rename of the swap file and its transaction.
func TestASwapFileThatTheLogDoesNotKnowIsIgnored(t *testing.T) {
	s, err := scenarios.Parse("swap", []byte("queues in\nstart\nput in 7 batch=7\n"))
	require.NoError(t, err)
	for point := 0; ; point++ {
		kill := faults.Saved([]faults.Choice{{Label: "crash", Nth: point, Value: 1}}, nil)
		o, err := scenarios.Run(t.Context(), nifi.Subject(), s, scenarios.Options{Choices: kill})
		require.NoError(t, err)
		require.Equal(t, spec.Pass, o.Verdict, evidence(o))
		// At point 0 it has yet to start, and cannot be killed.
		if point > 0 && o.CrashStates == 0 {
			assert.Greater(t, point, 40)
			return
		}
	}
}

func TestWeaknesses(t *testing.T) {
	for _, c := range []struct {
		weakness, scenario string
		options            scenarios.Options
		lost, repeated     int
		// evidence is a regular expression.
		evidence string
	}{
		{
			"a last transaction that ends in NULs is believed", "end-of-a-transaction-is-torn", swept(faults.Ext4, 300), 0, 0,
			`bytes of write /state/journals/0.journal.*leaving NULs.*list of 0 items.*atomic: .*record 1\."$`,
		},
		{
			"a flipped bit in a transaction is believed", "flipped-bit-in-the-journal", asWritten, 1, 0,
			`intact: read back, and never stored there: "in/itel 4\. record 3\."`,
		},
		{
			"garbage after the journal stops the start", "garbage-after-the-journal", asWritten, 0, 0,
			`live: with every fault healed.*replaying /state/journals/0.journal: invalid transaction marker`,
		},
		{
			"a torn first checkpoint stops every start", "first-start-is-interrupted", swept(faults.Ext4, 300), 0, 0,
			`write /state/checkpoint.partial.*leaving NULs.*live: with every fault healed.*loading the checkpoint`,
		},
		{
			"an empty checkpoint costs the journal too", "empty-checkpoint", asWritten, 4, 0,
			`no-loss: .*record 1\..*record 3\..*record 5\..*record 7\..*detects: `,
		},
		{
			"a swap file that only the journal knew is forgotten", "swap-out-known-only-to-the-journal", asWritten, 3, 0,
			`no-loss: .*record 8\..*record 9\..*record 13\.`,
		},
		{
			"a swap file that was read back is read again", "swap-in-then-crash", asWritten, 0, 5,
			`killed before call \d+ \(remove /state/swap/.*no-repeat: twice in one read: .*record 8\..*record 9\..*record 13\.`,
		},
		{
			"a swap file is not synced", "power-loss-after-swap-out", scenarios.Options{Profile: faults.Ext4, Choices: losing("/swap/")}, 6, 0,
			`did not survive:.*/state/swap/.*never synced.*no-loss: 6 of 11 .*record 5\.`,
		},
		{
			"a commit whose sync failed succeeds", "failed-journal-sync", swept(faults.Journal, 100), 1, 0,
			`sync /state/journals/\d+.journal +\(it failed.*no-loss: .*"out/item`,
		},
		{
			"a failed rename hides the swapped items until a restart", "swap-rename-fails", asWritten, 0, 0,
			`^linearizable: .*take from in, which found it empty$`,
		},
		{
			"no directory is synced", "move-between-queues", swept(faults.Posix, 300), 1, 0,
			`/state was never synced.*no-loss: `,
		},
	} {
		t.Run(c.weakness, func(t *testing.T) {
			o := run(t, nifi.Subject(), c.scenario, c.options)
			assert.Equal(t, spec.Fail, o.Verdict)
			assert.Equal(t, c.lost, o.Lost, "lost")
			assert.Equal(t, c.repeated, o.Repeated, "repeated")
			assert.Regexp(t, "(?s)"+c.evidence, evidence(o))
		})
	}
}

func TestByDefaultAPowerLossTakesCommitsOrTheirContent(t *testing.T) {
	o := run(t, nifi.WithDefaults(), "content-outlasts-power-loss", scenarios.Options{Profile: faults.Ext4, Choices: losing("/journals/")})
	assert.Equal(t, spec.Limit, o.Verdict)
	assert.Equal(t, 3, o.Lost, evidence(o))

	o = run(t, nifi.WithDefaults(), "content-outlasts-power-loss", scenarios.Options{Profile: faults.Ext4, Choices: losing("/content/")})
	assert.Equal(t, spec.Limit, o.Verdict)
	assert.Contains(t, evidence(o), `content not found for "item 2."`)
}
