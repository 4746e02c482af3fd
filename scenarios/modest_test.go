package scenarios_test

import (
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

type keylessSink struct{ subject.Sink }

func (s keylessSink) Deliver(batch subject.Batch) error {
	return s.Sink.Deliver(subject.Batch{Records: batch.Records})
}

func TestRepeatsAfterAnAddedCrashAreHeldToTheClaims(t *testing.T) {
	run := func(text string, states int, claims spec.Claims) *scenarios.Outcome {
		keyless := &subject.Subject{Name: "keyless", Claims: claims}
		keyless.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
			return subjects.Reference().OpenShipper(env, setup, keylessSink{sink})
		}
		scenario, err := scenarios.Parse("plain", []byte(text))
		require.NoError(t, err)
		outcome, err := scenarios.Run(t.Context(), keyless, scenario, scenarios.Options{States: states})
		require.NoError(t, err)
		return outcome
	}
	const plain = "write app.log 3\nstart\n"
	atLeastOnce, exactlyOnce := spec.Claims{Delivery: spec.AtLeastOnce}, spec.Claims{Delivery: spec.ExactlyOnceDelivery}

	within := run(plain, 100, atLeastOnce)
	assert.Equal(t, spec.Pass, within.Verdict)
	assert.Regexp(t, `^kills only: .*at most [36]$`, within.Coverage)
	assert.False(t, within.Exhaustive)

	assert.Equal(t, spec.Limit, run("kill at=ack\n"+plain, 100, atLeastOnce).Verdict, "the scenario's own crash")
	assert.Equal(t, spec.Fail, run(plain, 100, spec.Claims{Delivery: spec.AtLeastOnce, MaxRepeats: new(2)}).Verdict)

	beyond := run(plain, 100, exactlyOnce)
	assert.Equal(t, []spec.Verdict{spec.Fail, spec.Pass}, []spec.Verdict{beyond.Verdict, beyond.AsWritten})
	assert.Equal(t, spec.Pass, run(plain, scenarios.AsWritten, exactlyOnce).Verdict)
	assert.Equal(t, spec.Pass, run("control\n"+plain, 100, exactlyOnce).Verdict)
}

type alwaysKill struct{}

func (alwaysKill) Choose(label string, _, _ int) int {
	if label == "crash" {
		return 1
	}
	return 0
}

func TestARunThatCrashesAtEveryPointEnds(t *testing.T) {
	scenario, err := scenarios.Parse("plain", []byte("start\nappend 1\n"))
	require.NoError(t, err)
	outcome, err := scenarios.Run(t.Context(), subjects.Reference(), scenario, scenarios.Options{Choices: alwaysKill{}})
	require.NoError(t, err)
	assert.Equal(t, spec.Pass, outcome.Verdict)
}

func TestAnInodeThatTheSubjectHoldsIsNoPass(t *testing.T) {
	scenario, err := scenarios.Parse("held", []byte("write app.log 2\nstart\nwait\npause\nremove app.log\nwrite app.log 1 reuse"))
	require.NoError(t, err)
	outcome, err := scenarios.Run(t.Context(), subjects.Reference(), scenario, scenarios.Options{States: 5})
	require.NoError(t, err)
	assert.Equal(t, spec.Unsupported, outcome.Verdict)
	assert.Contains(t, outcome.Reason, "inode cannot be reused")
}

func TestATrackedFileIsNotReplacedBeforeItCanBeRead(t *testing.T) {
	const text = "retire track\nstart\nfault EIO write @state\nspool a.log 1\nawait-retired a.log\nspool a.log 2\n"
	_, err := scenarios.Parse("tracked", []byte(text))
	require.ErrorContains(t, err, "tracked:5: cannot await-retired: a fault is active")
}

type reversingSink struct{ subject.Sink }

func (s reversingSink) Deliver(batch subject.Batch) error {
	records := slices.Clone(batch.Records)
	slices.Reverse(records)
	return s.Sink.Deliver(subject.Batch{Records: records})
}

func TestALaterPowerLossDoesNotExcuseAGoShipper(t *testing.T) {
	reversing := &subject.Subject{Name: "reversing", Claims: spec.Claims{Delivery: spec.AtLeastOnce, Ordered: true}}
	reversing.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		return subjects.Reference().OpenShipper(env, setup, reversingSink{sink})
	}
	for text, want := range map[string]spec.Verdict{
		"write app.log 2\nstart\nwait\npowerloss\nstart\n": spec.Fail,
		"start\nwait\npowerloss\nwrite app.log 2\nstart\n": spec.Limit,
	} {
		scenario, err := scenarios.Parse("reversed", []byte(text))
		require.NoError(t, err)
		for _, profile := range []faults.Profile{faults.Posix, faults.Hostile} {
			outcome, err := scenarios.Run(t.Context(), reversing, scenario, scenarios.Options{States: scenarios.AsWritten, Profile: profile})
			require.NoError(t, err)
			assert.Equal(t, want, outcome.Verdict, "%s under %s", text, profile.Name)
			assert.Contains(t, outcome.Broken, spec.Linearizable)
		}
	}
}

// A slurper reads its log to the end, holes and all.
type slurper struct{ env subject.Env }

func (slurper) Close() error { return nil }

func (s slurper) Step() (bool, error) {
	log, err := s.env.FS.Open(path.Join(s.env.Logs, "app.log"))
	if err != nil {
		return false, err
	}
	defer log.Close()
	_, err = io.Copy(io.Discard, log)
	return false, err
}

func TestGoCodeCannotReadThroughAHugeHole(t *testing.T) {
	const text = "write app.log 1\nwrite app.log 1 sparse=500GiB\nstart\nsettle"
	subj := &subject.Subject{Name: "slurper", OpenShipper: func(env subject.Env, _ spec.Setup, _ subject.Sink) (subject.Shipper, error) {
		return slurper{env}, nil
	}}
	outcome := play(t, subj, text, scenarios.Options{States: scenarios.AsWritten})
	assert.Equal(t, spec.Unsupported, outcome.Verdict)
	assert.Contains(t, outcome.Reason, "skips_holes")

	subj.Claims.SkipsHoles = true
	outcome = play(t, subj, text, scenarios.Options{States: scenarios.AsWritten})
	assert.Equal(t, spec.Fail, outcome.Verdict)
	assert.Contains(t, strings.Join(events(outcome), "\n"), "reading through a huge hole")
}

func TestAWriterForgetsARotatedFileInAPowerLoss(t *testing.T) {
	outcome := play(t, subjects.Reference(), `
open app.log
write app.log 1
start
await app.log#1
rename app.log app.log.1
sync app.log.1
powerloss
write app.log 1
start
settle`, scenarios.Options{States: scenarios.AsWritten})
	require.Equal(t, spec.Pass, outcome.Verdict)
	assert.Contains(t, strings.Join(events(outcome), "\n"), "file 2 at app.log is in the glob")
}
