package jafka_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subjects/classic/jafka"
)

var asWritten = scenarios.Options{Choices: faults.Benign()}

func swept(profile faults.Profile) scenarios.Options {
	return scenarios.Options{Seed: 1, Profile: profile, States: 100}
}

func run(t *testing.T, name string, options scenarios.Options) *scenarios.Outcome {
	t.Helper()
	all := scenarios.Catalog()
	i := slices.IndexFunc(all, func(s *scenarios.Scenario) bool { return s.Name() == name })
	require.GreaterOrEqual(t, i, 0, name)
	o, err := scenarios.Run(t.Context(), jafka.Subject(), all[i], options)
	require.NoError(t, err)
	return o
}

// tells checks that the evidence of an outcome has each phrase, in that order.
func tells(t *testing.T, o *scenarios.Outcome, phrases ...string) {
	t.Helper()
	lines := slices.Concat(o.Transcript, o.Cause)
	for _, b := range o.Breaks {
		lines = append(lines, string(b.Clause)+": "+b.Detail)
	}
	whole := strings.Join(lines, "\n")
	for rest := whole; len(phrases) > 0; phrases = phrases[1:] {
		var found bool
		_, rest, found = strings.Cut(rest, phrases[0])
		require.True(t, found, "no %q in its place in:\n%s", phrases[0], whole)
	}
}

// picking gives one value to the choices whose label starts with prefix.
type picking struct {
	prefix string
	value  int
}

func (p picking) Choose(label string, _, _ int) int {
	if strings.HasPrefix(label, p.prefix) {
		return p.value
	}
	return 0
}

func TestPlainCasesPassInEveryCrashStateOfAJournal(t *testing.T) {
	for _, name := range []string{
		"wal/append-and-reopen", "wal/kill", "wal/segment-roll", "wal/torn-tail", "wal/concurrent-clients",
		"broker/topics-and-partitions", "broker/concurrent-clients", "broker/retention-by-size", "broker/batch-sent-again-after-a-crash",
	} {
		o := run(t, name, swept(faults.Journal))
		assert.Equal(t, spec.Pass, o.Verdict, "%s: %s %+v", name, o.Reason, o.Breaks)
		assert.Greater(t, o.CrashStates, 20, name)
	}
}

func TestWeaknesses(t *testing.T) {
	const started = "start\n"
	flipping := func(bytesBack int) scenarios.Options {
		return scenarios.Options{Choices: picking{"byte to flip", bytesBack - 1}}
	}
	for _, c := range []struct {
		weakness, scenario string
		options            scenarios.Options
		verdict            spec.Verdict
		lost               int
		evidence           []string
	}{
		{
			"NULs after a plausible length stop the start", "broker/nuls-after-a-plausible-length", asWritten, spec.Fail, 0,
			[]string{"tamper 3 nuls", "loading /state/topic-0: invalid magic value 0", "live: "},
		},
		{
			"a failed start leaves the marker, and the next appends after garbage", "broker/failed-start-then-clean-stop", asWritten, spec.Fail, 0,
			[]string{"loading /state/topic-0: read", "heal", "invalid magic value 32", `appends "record 4."`, "is done", "live: ", "consuming"},
		},
		{
			"a bad checksum costs all that follows it", "broker/bad-checksum-in-mid-segment", asWritten, spec.Fail, 4,
			[]string{"no-loss: ", `"record 2.", "record 3.", "record 4.", "record 5."`, "detects: "},
		},
		{
			"a changed attribute passes recovery", "broker/flipped-bit-in-the-framing", flipping(5), spec.Pass, 0,
			[]string{"flip-before", started, "reads from 0", "not compressed with codec 1"},
		},
		{
			"an older segment is not checked at the start", "broker/damage-in-an-older-segment", asWritten, spec.Pass, 0,
			[]string{"tamper 2 flip", started, "reads from 0", "consuming /state/topic-0/00000000000000000000.jafka: invalid message checksum"},
		},
		{
			"the marker comes back, and hides a torn tail", "broker/power-loss-after-a-clean-start", swept(faults.Ext4), spec.Fail, 0,
			[]string{"did not survive", "remove /state/.jafka_cleanshutdown", "leaving NULs", "live: ", "consuming"},
		},
		{
			"a missing segment stops the start", "broker/missing-middle-segment", asWritten, spec.Pass, 0,
			[]string{"loading /state/topic-0: segments do not join: one ends at 1230 and the next starts at 2460"},
		},
		{
			"a short write breaks the framing", "broker/short-write", asWritten, spec.Fail, 4,
			[]string{"no-loss: ", `"record 3. `, `"record 4. `, `"record 5.", "record 6."`},
		},
		{
			"retention drops the first segments, not the expired ones", "broker/retention-with-odd-file-times", asWritten, spec.Fail, 6,
			[]string{"no-loss: ", `"record 4. `, `"record 5. `, `"record 6. `},
		},
		{
			"no directory is synced", "wal/segment-roll", swept(faults.Posix), spec.Fail, 3,
			[]string{"was never synced", "no-loss: ", `"record 1. `},
		},
	} {
		t.Run(c.weakness, func(t *testing.T) {
			o := run(t, c.scenario, c.options)
			assert.Equal(t, c.verdict, o.Verdict)
			assert.Equal(t, c.lost, o.Lost)
			tells(t, o, c.evidence...)
			if c.lost == 0 {
				assert.NotContains(t, o.Broken, spec.Linearizable, "the client's numbering has a fault that the server's lacks")
			}
		})
	}
}

func TestItIsNotHeldToPromisesThatItNeverMade(t *testing.T) {
	o := run(t, "broker/batch-sent-again", asWritten)
	assert.Equal(t, spec.Unsupported, o.Verdict)
	assert.Equal(t, "needs idempotent producers", o.Reason)

	// A journal tears only at 4 KiB, so the batch must be longer than that.
	torn, err := scenarios.Parse("torn", []byte("start\npowerloss at=sync\nappend 5 batch=5 size=1500\nappend 1\n"))
	require.NoError(t, err)
	o, err = scenarios.Run(t.Context(), jafka.Subject(), torn, swept(faults.Journal))
	require.NoError(t, err)
	assert.Equal(t, spec.Limit, o.Verdict, "%+v", o.Breaks)
	assert.Equal(t, []spec.Clause{spec.Atomic}, o.Broken)
}

func TestRetentionMayDropABatchThatWasNeverAcknowledged(t *testing.T) {
	for _, retention := range []string{"age 1h", "bytes 1500"} {
		text := "retain " + retention + "\nstart\nappend 1 size=400\nkill at=sync\nappend 2 batch=2 size=400\n" +
			"append 1\nkill at=sync\nappend 4 batch=4 size=400\nwait 2h\nexpired 1\nread\n"
		s, err := scenarios.Parse("abandoned", []byte(text))
		require.NoError(t, err)
		o, err := scenarios.Run(t.Context(), jafka.Subject(), s, asWritten)
		require.NoError(t, err)
		assert.Equal(t, spec.Pass, o.Verdict, "%s: %s %+v", retention, o.Reason, o.Breaks)
	}
}
