package peers

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shipwreck/shipwreck/reports/describe"
	"github.com/shipwreck/shipwreck/scenarios"
	"github.com/shipwreck/shipwreck/scenarios/spec"
	"github.com/shipwreck/shipwreck/scenarios/subject"
	"github.com/shipwreck/shipwreck/scenarios/subjects"
)

// Each test here plays a case that a sound program would fail with a poorer manifest or driver.

// bundled returns a copy of a bundled subject, to change at will.
func bundled(tb testing.TB, name string) *subject.Subject {
	tb.Helper()
	all := subjects.All()
	i := slices.IndexFunc(all, func(s *subject.Subject) bool { return s.Name == name })
	require.GreaterOrEqual(tb, i, 0, name)
	s := *all[i]
	s.Program = new(*s.Program)
	s.Program.Command, s.Program.Version = slices.Clone(s.Program.Command), slices.Clone(s.Program.Version)
	return &s
}

// built returns a subject whose program is built from this module.
func built(tb testing.TB, name, pkg string) *subject.Subject {
	tb.Helper()
	s, program := bundled(tb, name), filepath.Join(tb.TempDir(), "program")
	output, err := exec.CommandContext(tb.Context(), "go", "build", "-o", program, pkg).CombinedOutput()
	require.NoError(tb, err, "%s", output)
	s.Program.Command[0], s.Program.Version[0] = program, program
	return s
}

func installed(t *testing.T, name string) *subject.Subject {
	t.Helper()
	s := bundled(t, name)
	if _, err := exec.LookPath(s.Program.Command[0]); err != nil {
		skip(t, err.Error())
	}
	return s
}

func skip(tb testing.TB, why string) {
	tb.Helper()
	require.Empty(tb, os.Getenv("SHIPWRECK_NO_SKIP"), "cannot skip: %s", why)
	tb.Skip(why)
}

func catalogued(tb testing.TB, name string) *scenarios.Scenario {
	tb.Helper()
	all := scenarios.Catalog()
	i := slices.IndexFunc(all, func(s *scenarios.Scenario) bool { return s.Name() == name })
	require.GreaterOrEqual(tb, i, 0, name)
	return all[i]
}

// play adds no crash to the scenario.
func play(t *testing.T, s *subject.Subject, scenario *scenarios.Scenario) spec.Result {
	t.Helper()
	if why := (scenarios.Case{Subject: s, Scenario: scenario}).Unsupported(); why != nil {
		skip(t, describe.Reason(why))
	}
	outcome, err := scenarios.Run(t.Context(), s, scenario, scenarios.Options{Seed: 1, States: scenarios.AsWritten})
	require.NoError(t, err)
	return outcome.Result
}

// assertPasses lets only the tolerated clauses be violated.
func assertPasses(t *testing.T, s *subject.Subject, scenario *scenarios.Scenario, tolerated ...spec.Clause) {
	t.Helper()
	r := play(t, s, scenario)
	assert.Contains(t, []spec.Verdict{spec.Pass, spec.Limit}, r.Verdict, "%s: %s %v", r.Verdict, r.Reason, r.Breaks)
	assert.Subset(t, tolerated, r.Broken, "%v", r.Breaks)
}

func TestDriversSyncWhatTheyRecoverBeforeTheyShowIt(t *testing.T) {
	for _, name := range []string{"etcd-wal", "raft-wal", "tidwall-wal"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assertPasses(t, built(t, name, "./drivers/"+name), catalogued(t, "wal/kill-then-power-loss"))
		})
	}
}

// The library begins to watch a file only once it has read to the end, and misses a line that is
// written in between. That race may spoil a try, but a program that did not resume would pass none.
func TestNxadmTailResumesAfterAnError(t *testing.T) {
	t.Parallel()
	s, scenario := built(t, "nxadm-tail-defaults", "./nxadm-tail"), catalogued(t, "io/read-error")
	r := play(t, s, scenario)
	for tries := 1; r.Verdict != spec.Pass && tries < 12; tries++ {
		r = play(t, s, scenario)
	}
	assert.Equal(t, spec.Pass, r.Verdict, "%s %v", r.Reason, r.Breaks)
}

func TestRsyslogSyncsItsQueue(t *testing.T) {
	t.Parallel()
	assertPasses(t, installed(t, "rsyslog"), catalogued(t, "crash/power-loss-with-only-copy-buffered"), spec.ExactlyOnce)
}

func TestRsyslogGetsPastAFailedReadIfItPolls(t *testing.T) {
	t.Parallel()
	s := installed(t, "rsyslog")
	s.Program.Config = strings.Replace(s.Program.Config, `load="imfile"`, `load="imfile" mode="polling" pollingInterval="1"`, 1)
	assertPasses(t, s, catalogued(t, "io/read-error"), spec.ExactlyOnce)
}

func TestSyslogNGBuffersMoreThanItsWindow(t *testing.T) {
	t.Parallel()
	outage, err := scenarios.Parse("outage.scenario", []byte(`
write app.log 1
start
await app.log#1
sink down
write app.log 5000 size=14
wait 5s
truncate app.log
wait
sink up
settle
`))
	require.NoError(t, err)
	assertPasses(t, installed(t, "syslog-ng"), outage, spec.ExactlyOnce)
}

func TestTheCollectorRemembersAFileThatItCannotList(t *testing.T) {
	t.Parallel()
	assertPasses(t, installed(t, "otelcol"), catalogued(t, "io/listing-error"))
}

func TestShippersThatFollowNamesAreNotGivenAFileUnderTwo(t *testing.T) {
	for _, name := range []string{"tail", "nxadm-tail", "telegraf", "telegraf-defaults", "syslog-ng", "syslog-ng-defaults"} {
		for _, scenario := range []string{"rotation/rename-inside-glob", "identity/hard-links"} {
			c := scenarios.Case{Subject: bundled(t, name), Scenario: catalogued(t, scenario)}
			assert.NotEmpty(t, c.Unsupported(), "%s, %s", name, scenario)
		}
	}
}
