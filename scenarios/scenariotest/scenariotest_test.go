package scenariotest_test

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/scenariotest"
	"github.com/shipwreck/shipwreck/scenarios/scenariotest/internal/example"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
)

func tailer(delivery spec.Delivery) *subject.Subject {
	return &subject.Subject{
		Name: "tailer", Claims: spec.Claims{Delivery: delivery},
		OpenShipper: func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
			return example.OpenTailer(env.FS, path.Join(env.Logs, setup.Glob), path.Join(env.State, "positions"), func(lines [][]byte) error {
				return sink.Deliver(subject.Batch{Records: lines})
			})
		},
	}
}

// The tailer repeats lines after a crash, so only the first of these is true of it.
var modest, overclaiming = tailer(spec.AtLeastOnce), tailer(spec.ExactlyOnceDelivery)

type brittleLog struct{ subject.Log }

func (brittleLog) Read(uint64) ([]uint64, [][]byte, error) { panic("no \x1b[2Jreads") }

var brittle = &subject.Subject{Name: "brittle", OpenLog: func(subject.Env) (subject.Log, error) { return brittleLog{}, nil }}

// panicky panics on any error of its sink, which it meets only once it is dead.
var panicky = &subject.Subject{Name: "panicky", OpenShipper: func(env subject.Env, setup spec.Setup, sink subject.Sink) (subject.Shipper, error) {
	return modest.OpenShipper(env, setup, panickySink{sink})
}}

type panickySink struct{ subject.Sink }

func (s panickySink) Deliver(batch subject.Batch) error {
	if err := s.Sink.Deliver(batch); err != nil {
		panic(err)
	}
	return nil
}

func suite(subj *subject.Subject, s scenariotest.Suite) func(*testing.T) {
	return func(t *testing.T) {
		t.Helper()
		s.Run(t, subj)
	}
}

func only(subj *subject.Subject, patterns ...string) func(*testing.T) {
	return suite(subj, scenariotest.Suite{Scenarios: patterns, Options: scenarios.Options{States: 40}})
}

func known(subj *subject.Subject, scenario, failure string) func(*testing.T) {
	return suite(subj, scenariotest.Suite{Scenarios: []string{scenario}, KnownFailures: []string{failure}, Options: scenarios.Options{States: 40}})
}

const (
	plain = "basic/existing-lines"
	// saved is relative to the directory of the child process.
	saved = "out/" + plain + ".scenario"
)

// A test can fail only by failing its binary, so each of these runs in a child.
var children = map[string]func(*testing.T){
	"limit":              only(modest, "sink/lost-acknowledgement", "spool/files"),
	"fail":               only(overclaiming, plain),
	"save":               suite(overclaiming, scenariotest.Suite{Scenarios: []string{plain}, SaveDir: "out"}),
	"replay":             func(t *testing.T) { t.Helper(); scenariotest.Replay(t, overclaiming, saved) },
	"sweep":              only(modest, "out/*/*.scenario"),
	"escape":             suite(overclaiming, scenariotest.Suite{Scenarios: []string{"escape.scenario"}, SaveDir: "out"}),
	"inconclusive":       only(modest, "idle.scenario"),
	"known-inconclusive": known(modest, "idle.scenario", "idle"),
	"unsupported":        only(modest, "spool/*"),
	"other-kind":         only(modest, "wal/*"),
	"excluded":           only(modest, plain, "!basic/*"),
	"empty":              only(&subject.Subject{Name: "empty"}),
	"typo":               only(modest, "rotaton/*"),
	"no-file":            only(modest, "gone.scenario"),
	"known":              known(overclaiming, plain, plain),
	"fixed":              known(modest, plain, plain),
	"stale":              known(modest, plain, "basic/existing-line"),
	"panic":              only(brittle, "wal/kill", "wal/trim"),
	"dead-panic":         only(panicky, plain),
	"all":                func(t *testing.T) { t.Helper(); scenariotest.Run(t, modest) },
	"budget":             suite(modest, scenariotest.Suite{Scenarios: []string{"rotation/rename"}, Options: scenarios.Options{States: 10}}),
}

const childVariable = "SCENARIOTEST_CHILD"

// TestChild is the body of a child process, and has nothing to do in any other.
func TestChild(t *testing.T) {
	if play := children[os.Getenv(childVariable)]; play != nil {
		play(t)
	}
}

func child(t *testing.T, dir, name string, flags ...string) (output string, passed bool) {
	t.Helper()
	require.Contains(t, children, name)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, append([]string{"-test.v", "-test.run=^TestChild$"}, flags...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), childVariable+"="+name)
	out, err := cmd.CombinedOutput()
	require.Regexp(t, `(?m)^(PASS|FAIL)$`, string(out), "the test binary did not reach its end")
	return string(out), err == nil
}

func TestVerdictsBecomeSubtests(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "idle.scenario"), []byte("start\nwait\n"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "escape.scenario"), []byte("scenario ../escaped\nwrite a.log 1\nstart\n"), 0o644))
	for name, want := range map[string]struct {
		passes bool
		says   []string
	}{
		"limit":              {true, []string{"--- PASS: TestChild/sink/lost-acknowledgement", "exactly-once (not claimed)", "--- SKIP: TestChild/spool/files", `needs the feature "spool"`}},
		"fail":               {false, []string{"--- FAIL: TestChild/" + plain, "exactly-once: 5 repeats", "write app.log 5", `choose "crash"`}},
		"escape":             {false, []string{"saving the failure in out", `choose "crash"`}},
		"inconclusive":       {false, []string{"INCONCLUSIVE idle", "no record was owed"}},
		"known-inconclusive": {false, []string{"INCONCLUSIVE idle"}},
		"unsupported":        {false, []string{"nothing was exercised"}},
		"other-kind":         {false, []string{"nothing was exercised"}},
		"excluded":           {false, []string{"nothing was exercised"}},
		"empty":              {false, []string{"the subject has nothing to test"}},
		"typo":               {false, []string{`did you mean "rotation/*"?`}},
		"no-file":            {false, []string{"gone.scenario"}},
		"known":              {true, []string{"a known failure", "exactly-once: 5 repeats"}},
		"fixed":              {false, []string{"its verdict is pass: take it off the list"}},
		"stale":              {false, []string{"in KnownFailures", `did you mean "` + plain}},
		"panic":              {false, []string{"--- FAIL: TestChild/wal/kill", "--- FAIL: TestChild/wal/trim", `panic: no \x1b[2Jreads`, "brittleLog.Read", "scenariotest_test.go:"}},
		"dead-panic":         {true, []string{"--- PASS: TestChild/" + plain}},
	} {
		output, passed := child(t, dir, name)
		assert.Equal(t, want.passes, passed, "%s:\n%s", name, output)
		for _, text := range want.says {
			assert.Contains(t, output, text, name)
		}
	}
	assert.NoFileExists(t, filepath.Join(dir, "escaped.scenario"))
}

func TestASavedFailureIsReplayed(t *testing.T) {
	dir := t.TempDir()
	output, passed := child(t, dir, "save")
	require.False(t, passed)
	assert.Contains(t, output, `scenariotest.Replay(t, subj, "`+saved+`")`)

	output, passed = child(t, dir, "replay")
	assert.False(t, passed)
	assert.Contains(t, output, ": write app.log 5")
	assert.Contains(t, output, "exactly-once: 5 repeats")

	output, passed = child(t, dir, "sweep")
	assert.True(t, passed, output)
	assert.Contains(t, output, "--- PASS: TestChild/"+plain)
}

func TestRunFlagSelects(t *testing.T) {
	output, passed := child(t, t.TempDir(), "all", "-test.short", "-test.run=^TestChild$/rotation/^rename")
	assert.True(t, passed, output)
	ran := regexp.MustCompile(`=== RUN +TestChild/(\S+)`).FindAllStringSubmatch(output, -1)
	assert.Greater(t, len(ran), 1)
	for _, match := range ran {
		assert.Regexp(t, "^rotation/rename", match[1])
	}
	output, _ = child(t, t.TempDir(), "all", "-test.run=^TestChild$/^wal$/")
	assert.Contains(t, output, "--- SKIP: TestChild ")
}

func TestShortLowersTheBudget(t *testing.T) {
	full, _ := child(t, t.TempDir(), "budget")
	assert.Regexp(t, ` ([5-9]|10) states of`, full)
	short, _ := child(t, t.TempDir(), "budget", "-test.short")
	assert.Regexp(t, ` 1 states? of`, short)
}
