package scenarios_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// A follower ships app.log from an offset that it keeps only in memory.
type follower struct {
	env    subject.Env
	sink   subject.Sink
	offset int
}

func (f *follower) Close() error { return nil }

func (f *follower) Step() (bool, error) {
	data, err := afero.ReadFile(f.env.FS, f.env.Logs+"/app.log")
	if err != nil {
		return false, err
	}
	line, _, complete := bytes.Cut(data[min(f.offset, len(data)):], []byte("\n"))
	if !complete {
		return false, nil
	}
	if err := f.sink.Deliver(subject.Batch{Records: [][]byte{line}}); err != nil {
		return false, err
	}
	f.offset += len(line) + 1
	return true, nil
}

func following() *subject.Subject {
	return &subject.Subject{
		Name: "follower", Claims: spec.Claims{Ordered: true},
		OpenShipper: func(env subject.Env, _ spec.Setup, sink subject.Sink) (subject.Shipper, error) {
			return &follower{env: env, sink: sink}, nil
		},
	}
}

func ExampleRun() {
	scenario, err := scenarios.Parse("regrow.scenario", []byte(`
write app.log "one\n"
start
await app.log#1
truncate app.log
write app.log "a longer line\n"
`))
	if err != nil {
		panic(err)
	}
	outcome, err := scenarios.Run(context.Background(), following(), scenario, scenarios.Options{})
	if err != nil {
		panic(err)
	}
	fmt.Println(outcome.Verdict, outcome.Broken)
	fmt.Println(outcome.Breaks[1].Detail)
	// Output:
	// fail [no-loss intact]
	// 1 record arrived that no watched file held: "nger line" (a fragment of app.log#2)
}

func play(t *testing.T, subj *subject.Subject, text string, options scenarios.Options) *scenarios.Outcome {
	t.Helper()
	scenario, err := scenarios.Parse("test", []byte(text))
	require.NoError(t, err)
	outcome, err := scenarios.Run(t.Context(), subj, scenario, options)
	require.NoError(t, err)
	return outcome
}

const plain = "write app.log 2\nstart\nawait app.log#2\n"

func TestWhatProvesNothingIsNotGreen(t *testing.T) {
	for text, reason := range map[string]string{
		"start\nwait":                      "no record was owed",
		plain + "fault EIO read other.log": "line 4, fault EIO read other.log: it never happened",
		plain + "kill at=truncate":         "it never happened",
	} {
		outcome := play(t, subjects.Reference(), text, scenarios.Options{States: 5})
		assert.Equal(t, spec.Inconclusive, outcome.Verdict, text)
		assert.Contains(t, outcome.Reason, reason)
	}
}

func TestAStepThatCannotApplyIsAnErrorUnlessGenerated(t *testing.T) {
	for text, want := range map[string]string{
		plain + "rename ap.log b":   "test:4: cannot rename: there is no file ap.log",
		plain + "await app.log#3":   "test:4: cannot await: that many lines have not been written to app.log",
		plain + "start":             "test:4: cannot start: the subject is running already",
		plain + "write app.log/x 1": "test:4: cannot write: app.log is not a directory",
	} {
		_, err := scenarios.Parse("test", []byte(text))
		require.EqualError(t, err, want)
		assert.Equal(t, spec.Pass, play(t, subjects.Reference(), "generated\n"+text, scenarios.Options{States: 5}).Verdict)
	}
}

func TestTheSweepFindsWhatTheWrittenRunDoesNot(t *testing.T) {
	subj := following()
	outcome := play(t, subj, plain, scenarios.Options{})
	assert.Equal(t, spec.Pass, outcome.Verdict)
	assert.Contains(t, outcome.Coverage, "repeats after an added crash, within its claims")

	subj.Claims.Delivery = spec.ExactlyOnceDelivery
	outcome = play(t, subj, plain, scenarios.Options{})
	assert.Equal(t, spec.Fail, outcome.Verdict)
	assert.Equal(t, []spec.Clause{spec.ExactlyOnce}, outcome.Broken)
}

// The reference makes every claim, so only a modest subject shows that a loss with
// no restart is a fail whatever it claims.
func TestLossWithNoFaultIsAFailForEveryone(t *testing.T) {
	outcome := play(t, following(), plain+"write app.log 2\nrename app.log app.log.1", scenarios.Options{States: 1})
	require.NotEmpty(t, outcome.Breaks)
	assert.Equal(t, spec.NoLoss, outcome.Breaks[0].Clause)
	assert.True(t, outcome.Breaks[0].Claimed)
}

func TestSampledIsNeverCalledExhaustive(t *testing.T) {
	whole := play(t, subjects.Reference(), plain, scenarios.Options{States: 1000})
	assert.True(t, whole.Exhaustive, whole.Coverage)
	part := play(t, subjects.Reference(), plain, scenarios.Options{States: 10})
	assert.False(t, part.Exhaustive, part.Coverage)
	assert.Equal(t, 10, part.CrashStates)
}

type stepper func() (bool, error)

func (s stepper) Step() (bool, error) { return s() }
func (stepper) Close() error          { return nil }

func TestAWildSubjectGetsAVerdict(t *testing.T) {
	for want, step := range map[string]func(subject.Sink) (bool, error){
		"panic: oops":   func(subject.Sink) (bool, error) { panic("oops") },
		"never arrived": func(subject.Sink) (bool, error) { return true, nil },
		"it flooded the sink": func(s subject.Sink) (bool, error) {
			return true, s.Deliver(subject.Batch{Records: make([][]byte, 100)})
		},
	} {
		subj := &subject.Subject{Name: "wild", OpenShipper: func(_ subject.Env, _ spec.Setup, sink subject.Sink) (subject.Shipper, error) {
			return stepper(func() (bool, error) { return step(sink) }), nil
		}}
		outcome := play(t, subj, plain, scenarios.Options{})
		assert.Equal(t, spec.Fail, outcome.Verdict)
		assert.Contains(t, fmt.Sprint(outcome.Breaks), want)
	}
}

func TestASubjectThatCannotBeRepeatedIsInconclusive(t *testing.T) {
	subj, starts := subjects.Reference(), 0
	open := subj.OpenShipper
	subj.OpenShipper = func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
		starts++
		if err := afero.WriteFile(env.FS, "/outside-the-world", fmt.Append(nil, starts), 0o644); err != nil {
			return nil, err
		}
		return open(env, setup, sink)
	}
	outcome := play(t, subj, plain, scenarios.Options{})
	assert.Equal(t, spec.Inconclusive, outcome.Verdict)
	assert.Contains(t, outcome.Reason, "not deterministic")
}

func TestCorpus(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte("\ufeffone \xff\r\n\r\n\x1f\x8b\x08\r\ntwo"))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	path := filepath.Join(t.TempDir(), "my log.gz")
	require.NoError(t, os.WriteFile(path, packed.Bytes(), 0o644))
	corpus, err := scenarios.LoadCorpus(path)
	require.NoError(t, err)
	assert.Equal(t, [][]byte{[]byte("one \xff"), []byte("two")}, corpus)

	found := play(t, mutantNamed(t, "no-dir-sync"), plain, scenarios.Options{Corpus: corpus})
	assert.Contains(t, strings.Join(found.Transcript, "\n"), `"one \xff\ntwo\n"`)
	saved, err := scenarios.Parse("saved", found.Saved)
	require.NoError(t, err)
	again, err := scenarios.Replay(t.Context(), mutantNamed(t, "no-dir-sync"), saved)
	require.NoError(t, err)
	assert.Equal(t, events(found), events(again), "a saved run carries the lines that it used")

	require.NoError(t, os.WriteFile(path, []byte(" \n\n"), 0o644))
	_, err = scenarios.LoadCorpus(path)
	assert.ErrorContains(t, err, "has no line of text")
}

// One line, used over and over, makes every record and file ambiguous.
func TestARepetitiveCorpusAccusesNobody(t *testing.T) {
	t.Parallel()
	for _, o := range runCatalog(t, subjects.Reference(), scenarios.Options{States: 10, Corpus: [][]byte{[]byte("tick")}}) {
		assert.Empty(t, o.Breaks, "%s\n%s", o.Scenario, o.Saved)
	}
}

func TestAThoroughSweepSeesPastTheFirstFailAndDecidesAlike(t *testing.T) {
	all := subjects.All()
	lossy := all[slices.IndexFunc(all, func(s *subject.Subject) bool { return s.Name == "mutant/early-ack" })]
	scenario, err := scenarios.Parse("three.scenario", []byte("start\nappend 1\nappend 3 batch=3\n"))
	require.NoError(t, err)
	quick, err := scenarios.Run(t.Context(), lossy, scenario, scenarios.Options{States: 60})
	require.NoError(t, err)
	thorough, err := scenarios.Run(t.Context(), lossy, scenario, scenarios.Options{States: 60, Thorough: true})
	require.NoError(t, err)
	assert.Equal(t, quick.Breaks, thorough.Breaks)
	assert.Equal(t, quick.Saved, thorough.Saved)
	assert.Equal(t, spec.Extent{Clause: spec.NoLoss, Claimed: true, Least: 1, Most: 1}, quick.Extents[0])
	assert.Equal(t, spec.Extent{Clause: spec.NoLoss, Claimed: true, Least: 4, Most: 4}, thorough.Extents[0])
}
